//! The two hash tables by which a loader finds dynamic symbols.

use super::{Encoding, Result, Table, error};

/// The content of `.hash`.
#[derive(Clone, Debug)]
pub struct HashTable<'a> {
    pub buckets: Table<'a, u32>,
    pub chains: Table<'a, u32>,
}

impl<'a> HashTable<'a> {
    /// Reads the table at the start of `bytes`.
    pub fn parse(bytes: &'a [u8], encoding: Encoding) -> Result<Self> {
        let mut fields = encoding.fields(bytes);
        let (bucket_count, chain_count) = (fields.u32(), fields.u32());
        match (fields.table(bucket_count), fields.table(chain_count)) {
            (Some(buckets), Some(chains)) if bytes.len() >= 8 => Ok(Self { buckets, chains }),
            _ => Err(error!("nbucket = {bucket_count}, nchain = {chain_count}")),
        }
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        4 * (2 + self.buckets.len() + self.chains.len())
    }

    /// The indices of the symbols in each bucket.
    pub fn symbols_by_bucket(&self) -> Result<Vec<Vec<u32>>> {
        let mut seen = vec![false; self.chains.len()];
        let mut buckets = Vec::new();
        for mut index in self.buckets.iter() {
            let mut symbols = Vec::new();
            while index != 0
                && let Some(next) = self.chains.get(index as usize)
            {
                if std::mem::replace(&mut seen[index as usize], true) {
                    return Err(error!(
                        ".hash section is invalid: bucket {index}: a cycle was detected in the linked chain"
                    ));
                }
                symbols.push(index);
                index = next;
            }
            buckets.push(symbols);
        }
        Ok(buckets)
    }
}

/// The content of `.gnu.hash`.
#[derive(Clone, Debug)]
pub struct GnuHashTable<'a> {
    /// The index of the first symbol that is in the table.
    pub first_symbol: u32,
    pub shift: u32,
    pub bloom_filter: Table<'a, u64>,
    pub buckets: Table<'a, u32>,
    /// A hash for each symbol. The table does not state its size, so these go on to the end of the bytes.
    pub values: Table<'a, u32>,
}

impl<'a> GnuHashTable<'a> {
    /// Reads the table at the start of `bytes`.
    pub fn parse(bytes: &'a [u8], encoding: Encoding) -> Result<Self> {
        let mut fields = encoding.fields(bytes);
        let (bucket_count, first_symbol, word_count, shift) = (fields.u32(), fields.u32(), fields.u32(), fields.u32());
        match (fields.table(word_count), fields.table(bucket_count)) {
            (Some(bloom_filter), Some(buckets)) if bytes.len() >= 16 => {
                let values = Table::new(&bytes[bytes.len() - fields.left()..], encoding);
                Ok(Self { first_symbol, shift, bloom_filter, buckets, values })
            }
            _ => Err(error!("nbuckets = {bucket_count}, maskwords = {word_count}")),
        }
    }

    /// The indices of the symbols in each bucket, in a file with this many dynamic symbols.
    pub fn symbols_by_bucket(&self, symbol_count: usize) -> Result<Vec<Vec<u32>>> {
        let mut room = symbol_count;
        let mut buckets = Vec::new();
        for first in self.buckets.iter() {
            let mut symbols = Vec::new();
            for index in (first..symbol_count as u32).take_while(|_| first != 0) {
                let value = index.checked_sub(self.first_symbol).and_then(|at| self.values.get(at as usize));
                let value =
                    value.ok_or_else(|| error!("unable to read the hash value for symbol with index {index}"))?;
                room = room.checked_sub(1).ok_or_else(|| error!("the buckets overlap at symbol {index}"))?;
                symbols.push(index);
                // The low bit marks the last symbol of a bucket.
                if value & 1 != 0 {
                    break;
                }
            }
            buckets.push(symbols);
        }
        Ok(buckets)
    }
}
