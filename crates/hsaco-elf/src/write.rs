//! Encodes ELF's structures, in either class and byte order.

use std::cmp::Ordering;

use foldhash::{HashMap, HashMapExt};

use super::{Encoding, Header, Relocation, Section, Segment, Symbol};

/// Appends fields and records to a buffer.
#[derive(Clone, Debug)]
pub struct Writer {
    pub bytes: Vec<u8>,
    pub encoding: Encoding,
}

impl Writer {
    pub fn new(encoding: Encoding) -> Self {
        Self { bytes: Vec::new(), encoding }
    }

    pub fn offset(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// A string and its closing NUL.
    pub fn string(&mut self, text: &[u8]) -> &mut Self {
        self.raw(text).u8(0)
    }

    /// Appends zeros up to a multiple of `align`.
    pub fn align(&mut self, align: usize) -> &mut Self {
        self.bytes.resize(self.bytes.len().next_multiple_of(align), 0);
        self
    }

    /// The low `size` bytes of a number; `size` is at most 8.
    pub fn integer(&mut self, value: u64, size: usize) -> &mut Self {
        if self.encoding.is_big_endian {
            self.raw(&value.to_be_bytes()[8 - size..])
        } else {
            self.raw(&value.to_le_bytes()[..size])
        }
    }

    pub fn u8(&mut self, value: u8) -> &mut Self {
        self.raw(&[value])
    }

    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.integer(value.into(), 2)
    }

    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.integer(value.into(), 4)
    }

    pub fn u64(&mut self, value: u64) -> &mut Self {
        self.integer(value, 8)
    }

    /// A field as wide as the file's addresses.
    pub fn address(&mut self, value: u64) -> &mut Self {
        self.integer(value, self.encoding.address_size())
    }

    pub fn uleb128(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.u8(value as u8)
    }

    pub fn header(&mut self, header: &Header) {
        self.raw(&header.ident).u16(header.kind).u16(header.machine).u32(header.version).address(header.entry);
        self.address(header.segments_offset).address(header.sections_offset).u32(header.flags);
        self.u16(header.header_size).u16(header.segment_entry_size).u16(header.segment_count);
        self.u16(header.section_entry_size).u16(header.section_count).u16(header.section_names_index);
    }

    pub fn segment(&mut self, segment: &Segment) {
        self.u32(segment.kind);
        if self.encoding.is_64 {
            self.u32(segment.flags);
        }
        self.address(segment.offset).address(segment.address).address(segment.physical_address);
        self.address(segment.file_size).address(segment.memory_size);
        if !self.encoding.is_64 {
            self.u32(segment.flags);
        }
        self.address(segment.align);
    }

    pub fn section(&mut self, section: &Section) {
        self.u32(section.name_offset).u32(section.kind).address(section.flags);
        self.address(section.address).address(section.offset).address(section.size);
        self.u32(section.link).u32(section.info).address(section.align).address(section.entry_size);
    }

    pub fn symbol(&mut self, symbol: &Symbol) {
        self.u32(symbol.name_offset);
        if self.encoding.is_64 {
            self.u8(symbol.info).u8(symbol.other).u16(symbol.section).u64(symbol.value).u64(symbol.size);
        } else {
            self.address(symbol.value).address(symbol.size).u8(symbol.info).u8(symbol.other).u16(symbol.section);
        }
    }

    pub fn relocation(&mut self, relocation: &Relocation) {
        let info = relocation.info(self.encoding);
        self.address(relocation.offset).address(info);
        if let Some(addend) = relocation.addend {
            self.address(addend as u64);
        }
    }
}

/// A string table laid out as LLVM does it: a string that ends another shares its bytes.
#[derive(Clone, Debug)]
pub struct StringTable<'a> {
    pub bytes: Vec<u8>,
    offsets: HashMap<&'a [u8], u32>,
}

impl<'a> StringTable<'a> {
    pub fn new(strings: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut strings: Vec<_> = strings.into_iter().filter(|text| !text.is_empty()).collect();
        // From the last byte and downwards, so that each string comes right after those that it ends.
        strings.sort_unstable_by(|left, right| compare_backwards(right, left));
        let mut table = Self { bytes: vec![0], offsets: HashMap::with_capacity(strings.len()) };
        let mut previous: &[u8] = &[];
        for text in strings {
            if !previous.ends_with(text) {
                table.bytes.extend_from_slice(text);
                table.bytes.push(0);
                previous = text;
            }
            table.offsets.insert(text, (table.bytes.len() - 1 - text.len()) as u32);
        }
        table
    }

    /// Where a string starts. The empty one, and any that the table was not given, are at 0.
    pub fn offset(&self, text: &[u8]) -> u32 {
        self.offsets.get(text).copied().unwrap_or(0)
    }
}

/// The order of two strings that are read from their ends.
fn compare_backwards(mut left: &[u8], mut right: &[u8]) -> Ordering {
    while let (Some((left_start, left_end)), Some((right_start, right_end))) =
        (left.split_last_chunk(), right.split_last_chunk())
    {
        if left_end != right_end {
            return u64::from_le_bytes(*left_end).cmp(&u64::from_le_bytes(*right_end));
        }
        (left, right) = (left_start, right_start);
    }
    left.iter().rev().cmp(right.iter().rev())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Record, Table};

    #[test]
    fn strings_share_their_ends() {
        let table = StringTable::new([".text", ".rela.text", "", "a", ".text"].map(str::as_bytes));
        assert_eq!(table.bytes, b"\0.rela.text\0a\0");
        assert_eq!([".text", "a", ""].map(|text| table.offset(text.as_bytes())), [6, 12, 0]);
    }

    #[test]
    fn strings_are_compared_from_their_last_bytes() {
        let texts =
            ["", "a", "b.num_vgpr", "a.num_vgpr", "ab.num_sgpr", ".num_vgpr", "kernel_a.num_vgpr", "za.num_vgpr"];
        for (left, right) in texts.iter().flat_map(|left| texts.map(|right| (left.as_bytes(), right.as_bytes()))) {
            assert_eq!(compare_backwards(left, right), left.iter().rev().cmp(right.iter().rev()));
        }
    }

    #[test]
    fn records_read_back_in_every_encoding() {
        fn check<R: Record + PartialEq + std::fmt::Debug>(record: R, write: fn(&mut Writer, &R)) {
            for (is_64, is_big_endian) in [(false, false), (false, true), (true, false), (true, true)] {
                let mut writer = Writer::new(Encoding { is_64, is_big_endian });
                write(&mut writer, &record);
                assert_eq!(writer.bytes.len(), R::size(writer.encoding));
                assert_eq!(Table::<R>::new(&writer.bytes, writer.encoding).get(0).as_ref(), Some(&record));
            }
        }
        check(Header { kind: 1, entry: 2, flags: 3, section_names_index: 4, ..Header::default() }, Writer::header);
        check(Segment { kind: 1, flags: 2, offset: 3, align: 4, ..Segment::default() }, Writer::segment);
        check(Section { kind: 1, flags: 2, link: 3, entry_size: 4, ..Section::default() }, Writer::section);
        check(Symbol { index: 0, name_offset: 1, info: 2, other: 3, section: 4, value: 5, size: 6 }, Writer::symbol);
        check(Relocation { offset: 1, kind: 2, symbol: 3, addend: Some(-4) }, Writer::relocation);
    }
}
