//! Plain bundles: a table of IDs, offsets and sizes, then the entries.

use std::io::{self, BufReader, Read};

use hsaco_elf::Encoding;
use hsaco_io::{Fault, invalid};

use super::Row;
use super::limits::TABLE_SIZE;

pub const MAGIC: &[u8] = hsaco_io::kind::PLAIN_BUNDLE_MAGIC;
const HEADER_SIZE: usize = 32;
const ROW_SIZE: usize = 24;

/// The bytes that a table of these IDs takes, with the header.
pub fn table_size<'a>(ids: impl Iterator<Item = &'a str>) -> usize {
    HEADER_SIZE + ids.map(|id| ROW_SIZE + id.len()).sum::<usize>()
}

/// A bundle's table.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub rows: Vec<Row>,
    /// With the header.
    pub size: u64,
}

impl Table {
    /// Reads no more than the table from the start of a bundle that has at most `available` bytes.
    pub fn read(bundle: impl Read, available: u64) -> Result<Self, Fault> {
        let mut reader = TableReader { bundle: BufReader::with_capacity(1024, bundle), offset: 0, available };
        let header = reader.read(HEADER_SIZE as u64)?;
        let count = header.strip_prefix(MAGIC).ok_or_else(|| invalid!("a bundle does not start with its magic"))?;
        let mut rows = Vec::new();
        for _ in 0..Encoding::AMDGCN.fields(count).u64() {
            let row = reader.read(ROW_SIZE as u64)?;
            let mut fields = Encoding::AMDGCN.fields(&row);
            let (offset, size, id_size) = (fields.u64(), fields.u64(), fields.u64());
            let id = reader.read(id_size)?;
            if id.is_empty() {
                return Err(invalid!("entry {} of the bundle has no ID", rows.len()));
            }
            rows.push(Row::with_id(String::from_utf8_lossy(&id).trim_end_matches('\0'), offset, size));
        }
        Ok(Self { rows, size: reader.offset })
    }
}

/// Reads the parts of a table in turn, and checks each size before it allocates.
struct TableReader<R> {
    bundle: BufReader<R>,
    offset: u64,
    available: u64,
}

impl<R: Read> TableReader<R> {
    fn read(&mut self, size: u64) -> Result<Vec<u8>, Fault> {
        let Self { offset, available, .. } = *self;
        if size > available - offset {
            return Err(Fault::Cut { what: "the bundle's table".into(), offset, size, available });
        }
        let end = offset + size;
        if end > TABLE_SIZE {
            return Err(invalid!("the bundle's table claims {end} bytes or more, and the limit is {TABLE_SIZE}"));
        }
        let mut bytes = vec![0; size as usize];
        self.bundle.read_exact(&mut bytes)?;
        self.offset = end;
        Ok(bytes)
    }
}

/// The table of a bundle of `(ID, size)` entries, each at a multiple of `align`, and the padding before each entry.
pub fn lay_out(entries: &[(&str, u64)], align: u64) -> (Vec<u8>, Vec<u64>) {
    let table_size = table_size(entries.iter().map(|&(id, _)| id));
    let mut table = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut end = table_size as u64;
    let mut paddings = Vec::new();
    for &(id, size) in entries {
        let offset = end.next_multiple_of(align.max(1));
        paddings.push(offset - end);
        end = offset + size;
        table.extend([offset, size, id.len() as u64].into_iter().flat_map(u64::to_le_bytes));
        table.extend(id.bytes());
    }
    (table, paddings)
}

/// Writes a bundle of `(ID, contents)` entries, each at a multiple of `align`, as clang does.
pub fn write(entries: &[(&str, &[u8])], align: u64, out: &mut impl io::Write) -> io::Result<()> {
    let sizes: Vec<_> = entries.iter().map(|&(id, contents)| (id, contents.len() as u64)).collect();
    let (table, paddings) = lay_out(&sizes, align);
    out.write_all(&table)?;
    for ((_, contents), padding) in entries.iter().zip(paddings) {
        io::copy(&mut io::repeat(0).take(padding), out)?;
        out.write_all(contents)?;
    }
    Ok(())
}
