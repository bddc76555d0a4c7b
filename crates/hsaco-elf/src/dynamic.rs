//! The dynamic table, and the tables that a loader finds through it without section headers.

use object::elf::*;

use super::{
    Dynamic, Elf, GnuHashTable, HashTable, Record, Relocation, Result, Strings, Symbol, Table, bytes_at, error,
};

#[derive(Clone, Debug)]
pub struct DynamicTable<'a> {
    elf: Elf<'a>,
    /// In the file.
    pub offset: u64,
    /// Through the first `DT_NULL`. Empty in a file that has no dynamic table.
    pub entries: Vec<Dynamic>,
}

impl<'a> Elf<'a> {
    /// The table in the `PT_DYNAMIC` segment or, if that is missing or unsound, in the `SHT_DYNAMIC` section.
    pub fn dynamic_table(&self) -> Result<DynamicTable<'a>> {
        let segment = self.segments().into_iter().flatten().find(|segment| segment.kind == PT_DYNAMIC);
        let section = self.section_of_kind(SHT_DYNAMIC).ok().flatten();
        let places = [segment.map(|it| (it.offset, it.file_size)), section.map(|it| (it.offset, it.size))];
        let mut found = Ok(DynamicTable::none(*self));
        for (offset, size) in places.into_iter().flatten() {
            let entry_size = Dynamic::size(self.encoding);
            let Some(bytes) = bytes_at(self.bytes, offset, size).filter(|bytes| bytes.len().is_multiple_of(entry_size))
            else {
                found = Err(error!("no valid dynamic table was found: it claims {size:#x} bytes at {offset:#x}"));
                continue;
            };
            let table = Table::<Dynamic>::new(bytes, self.encoding);
            let count =
                table.iter().position(|entry| entry.tag == u64::from(DT_NULL)).map_or(usize::MAX, |last| last + 1);
            return Ok(DynamicTable { elf: *self, offset, entries: table.take(count).collect() });
        }
        found
    }
}

impl<'a> DynamicTable<'a> {
    pub fn none(elf: Elf<'a>) -> Self {
        Self { elf, offset: 0, entries: Vec::new() }
    }

    pub fn value(&self, tag: u32) -> Option<u64> {
        self.entries.iter().rfind(|entry| entry.tag == u64::from(tag)).map(|entry| entry.value)
    }

    /// Where in the file the address under a tag lies.
    pub fn offset_of(&self, tag: u32) -> Result<Option<u64>> {
        self.value(tag).map(|address| self.elf.offset_of_address(address)).transpose()
    }

    /// The bytes at the address under one tag, as many as another tag says.
    pub fn region(&self, address_tag: u32, size_tag: u32) -> Result<Option<&'a [u8]>> {
        let size = self.value(size_tag).unwrap_or(0);
        let Some(offset) = self.offset_of(address_tag)? else { return Ok(None) };
        match bytes_at(self.elf.bytes, offset, size) {
            Some(bytes) => Ok(Some(bytes)),
            None => {
                Err(error!("unable to read data at {offset:#x} of size {size:#x}: it goes past the end of the file"))
            }
        }
    }

    /// Reads something that does not state its size from the rest of the file.
    fn read<T>(&self, tag: u32, read: impl Fn(&'a [u8]) -> Result<T>) -> Result<Option<T>> {
        let Some(offset) = self.offset_of(tag)? else { return Ok(None) };
        match read(&self.elf.bytes[offset as usize..]) {
            Ok(table) => Ok(Some(table)),
            Err(error) => Err(error.within(format!("the table at offset {offset:#x} goes past the end of the file"))),
        }
    }

    pub fn strings(&self) -> Result<Option<Strings<'a>>> {
        Ok(self.region(DT_STRTAB, DT_STRSZ)?.map(Strings))
    }

    /// The symbols, which go on to the end of the file: only [`Self::hash_table`] tells their number.
    pub fn symbols(&self) -> Result<Option<Table<'a, Symbol>>> {
        self.read(DT_SYMTAB, |bytes| Ok(Table::new(bytes, self.elf.encoding)))
    }

    pub fn hash_table(&self) -> Result<Option<HashTable<'a>>> {
        self.read(DT_HASH, |bytes| HashTable::parse(bytes, self.elf.encoding))
    }

    pub fn gnu_hash_table(&self) -> Result<Option<GnuHashTable<'a>>> {
        self.read(DT_GNU_HASH, |bytes| GnuHashTable::parse(bytes, self.elf.encoding))
    }
}

/// One word of a RELR table, and the addresses that it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedRelocation {
    pub word: u64,
    pub addresses: Vec<u64>,
}

impl Elf<'_> {
    /// Unpacks a RELR table: an even word is an address, and an odd one is a bitmap of the places that follow.
    pub fn packed_relocations(&self, bytes: &[u8]) -> Vec<PackedRelocation> {
        let size = self.encoding.address_size() as u64;
        let mut next = 0_u64;
        let words = Table::<u64>::new(bytes, self.encoding);
        let mut unpacked = Vec::with_capacity(words.len());
        for word in words {
            let (first, bitmap, span) = if word & 1 == 0 { (word, 1, 1) } else { (next, word >> 1, 8 * size - 1) };
            next = first.wrapping_add(span * size);
            let bits = (0..span).filter(|bit| bitmap >> bit & 1 != 0);
            unpacked
                .push(PackedRelocation { word, addresses: bits.map(|bit| first.wrapping_add(bit * size)).collect() });
        }
        unpacked
    }

    /// What each address of a RELR table means on this machine.
    pub fn relative_relocation(&self, offset: u64) -> Relocation {
        let kind = match self.header.machine {
            EM_X86_64 => R_X86_64_RELATIVE,
            EM_AARCH64 => R_AARCH64_RELATIVE,
            _ => 0,
        };
        Relocation { offset, kind, symbol: 0, addend: None }
    }
}
