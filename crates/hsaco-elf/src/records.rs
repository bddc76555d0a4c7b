//! ELF's structures as plain values, the same for every class and byte order.

use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHN_UNDEF};

use super::{Encoding, Fields, Record};

/// The file header. The counts are as stored; [`super::Elf::sections`] follows the escape for large ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub ident: [u8; 16],
    /// `e_type`.
    pub kind: u16,
    pub machine: u16,
    pub version: u32,
    pub entry: u64,
    pub segments_offset: u64,
    pub sections_offset: u64,
    pub flags: u32,
    pub header_size: u16,
    pub segment_entry_size: u16,
    pub segment_count: u16,
    pub section_entry_size: u16,
    pub section_count: u16,
    pub section_names_index: u16,
}

impl Header {
    pub fn os_abi(&self) -> u8 {
        self.ident[7]
    }

    pub fn abi_version(&self) -> u8 {
        self.ident[8]
    }
}

impl Record for Header {
    const SIZES: [usize; 2] = [52, 64];

    fn read(_: usize, mut fields: Fields) -> Self {
        Self {
            ident: fields.bytes(),
            kind: fields.u16(),
            machine: fields.u16(),
            version: fields.u32(),
            entry: fields.address(),
            segments_offset: fields.address(),
            sections_offset: fields.address(),
            flags: fields.u32(),
            header_size: fields.u16(),
            segment_entry_size: fields.u16(),
            segment_count: fields.u16(),
            section_entry_size: fields.u16(),
            section_count: fields.u16(),
            section_names_index: fields.u16(),
        }
    }
}

/// A program header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub index: usize,
    /// `p_type`.
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

impl Record for Segment {
    const SIZES: [usize; 2] = [32, 56];

    fn read(index: usize, mut fields: Fields) -> Self {
        let kind = fields.u32();
        let early_flags = fields.encoding.is_64.then(|| fields.u32());
        Self {
            index,
            kind,
            offset: fields.address(),
            address: fields.address(),
            physical_address: fields.address(),
            file_size: fields.address(),
            memory_size: fields.address(),
            flags: early_flags.unwrap_or_else(|| fields.u32()),
            align: fields.address(),
        }
    }
}

/// A section header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Section {
    pub index: usize,
    pub name_offset: u32,
    /// `sh_type`.
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
}

impl Section {
    /// Whether any of these `SHF_` bits is set.
    pub fn has_flag(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }

    pub fn is_loaded(&self) -> bool {
        self.has_flag(SHF_ALLOC)
    }

    pub fn is_code(&self) -> bool {
        self.has_flag(SHF_EXECINSTR)
    }
}

impl Record for Section {
    const SIZES: [usize; 2] = [40, 64];

    #[inline]
    fn read(index: usize, mut fields: Fields) -> Self {
        Self {
            index,
            name_offset: fields.u32(),
            kind: fields.u32(),
            flags: fields.address(),
            address: fields.address(),
            offset: fields.address(),
            size: fields.address(),
            link: fields.u32(),
            info: fields.u32(),
            align: fields.address(),
            entry_size: fields.address(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    pub index: usize,
    pub name_offset: u32,
    pub info: u8,
    pub other: u8,
    /// `st_shndx` as stored; [`super::Symbols::section_index`] interprets it.
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

impl Symbol {
    /// One of `STT_`.
    pub fn kind(&self) -> u8 {
        self.info & 0xf
    }

    /// One of `STB_`.
    pub fn binding(&self) -> u8 {
        self.info >> 4
    }

    /// One of `STV_`.
    pub fn visibility(&self) -> u8 {
        self.other & 3
    }

    pub fn is_undefined(&self) -> bool {
        self.section == SHN_UNDEF
    }
}

impl Record for Symbol {
    const SIZES: [usize; 2] = [16, 24];

    #[inline(always)]
    fn read(index: usize, mut fields: Fields) -> Self {
        let name_offset = fields.u32();
        let early_extent = (!fields.encoding.is_64).then(|| (fields.address(), fields.address()));
        let (info, other, section) = (fields.u8(), fields.u8(), fields.u16());
        let (value, size) = early_extent.unwrap_or_else(|| (fields.address(), fields.address()));
        Self { index, name_offset, info, other, section, value, size }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    /// An index into the symbol table that the section links to; 0 is no symbol.
    pub symbol: u32,
    /// `None` in a REL section, where the addend is in the relocated place.
    pub addend: Option<i64>,
}

impl Relocation {
    /// `r_info`, which holds the symbol and the type.
    pub fn info(&self, encoding: Encoding) -> u64 {
        let (symbol, kind) = (u64::from(self.symbol), u64::from(self.kind));
        if encoding.is_64 { symbol << 32 | kind } else { symbol << 8 | kind & 0xff }
    }
}

impl Record for Relocation {
    /// With an addend. A REL entry is one address shorter.
    const SIZES: [usize; 2] = [12, 24];

    #[inline]
    fn read(_: usize, mut fields: Fields) -> Self {
        let has_addend = fields.left() >= Self::size(fields.encoding);
        let (offset, info) = (fields.address(), fields.address());
        let (symbol, kind, addend) = if fields.encoding.is_64 {
            (info >> 32, info as u32, fields.u64() as i64)
        } else {
            (info >> 8, info as u32 & 0xff, i64::from(fields.u32() as i32))
        };
        Self { offset, kind, symbol: symbol as u32, addend: has_addend.then_some(addend) }
    }
}

/// An entry of the dynamic table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dynamic {
    pub tag: u64,
    pub value: u64,
}

impl Record for Dynamic {
    const SIZES: [usize; 2] = [8, 16];

    fn read(_: usize, mut fields: Fields) -> Self {
        Self { tag: fields.address(), value: fields.address() }
    }
}
