//! What a source comes to: sections of bytes, symbols, and what must wait until addresses are known.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_abi::descriptor::Bits;
use hsaco_lex::SourceLoc;
use object::elf;

use super::assertion::Assertion;
use super::dwarf::{Frames, Lines};
use super::expression::{Expr, Nodes};
use super::symbol::{Definition, SymbolId, Symbols};
use super::target::Target;

/// `s_nop 0`, which is the same on every processor.
const NOP: [u8; 4] = [0, 0, 0x80, 0xbf];

pub struct Unit {
    pub target: Target,
    pub symbols: Symbols,
    pub nodes: Nodes,
    /// In the order of their first use.
    pub sections: Vec<Section>,
    by_key: HashMap<SectionKey, usize>,
    pub fragments: Vec<Fragment>,
    /// The fragment that takes the next bytes.
    current: usize,
    pub fixups: Vec<Fixup>,
    /// The fixups of branches that may need an `s_nop` in the empty gap after them.
    pub fragile_branches: Vec<usize>,
    /// Where each symbol whose value or size was not known at once got it.
    pub places: Vec<(SymbolId, SourceLoc)>,
    /// The symbols whose addresses matter, and whether the source asks for the table of them.
    pub significant: Vec<SymbolId>,
    pub wants_significant: bool,
    pub lines: Lines,
    pub frames: Frames,
    pub assertions: Vec<Assertion>,
}

/// What tells one section from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SectionKey {
    pub name: Vec<u8>,
    pub group: Option<SymbolId>,
    pub linked: Option<SymbolId>,
    pub unique: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attributes {
    pub kind: u32,
    pub flags: u32,
    pub entry_size: u64,
}

impl Attributes {
    pub const fn data(flags: u32) -> Self {
        Self { kind: elf::SHT_PROGBITS, flags, entry_size: 0 }
    }

    pub const STRINGS: Self = Self { entry_size: 1, ..Self::data(elf::SHF_MERGE | elf::SHF_STRINGS) };
}

pub struct Section {
    pub key: SectionKey,
    pub attributes: Attributes,
    pub comdat: bool,
    pub align: u64,
    pub symbol: SymbolId,
    /// The fragments of each subsection.
    pub subsections: BTreeMap<u32, Vec<usize>>,
    pub place: SourceLoc,
}

impl Section {
    pub fn fragments(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.subsections.values().flatten().copied()
    }

    pub fn is_nobits(&self) -> bool {
        self.attributes.kind == elf::SHT_NOBITS
    }
}

/// Bytes that are known, then maybe a gap whose size is not. Most sections are one fragment.
pub struct Fragment {
    pub section: usize,
    pub subsection: u32,
    /// Its offset in the section. Before layout it is known only if no gap of unknown size comes earlier.
    pub address: Option<u64>,
    pub bytes: Vec<u8>,
    pub gap: Option<(Gap, SourceLoc)>,
    pub gap_size: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Gap {
    /// Padding of at most `most` bytes.
    Align {
        align: u64,
        most: u64,
        padding: Padding,
    },
    /// `count` times a value.
    Fill {
        count: Expr,
        padding: Padding,
    },
    /// Padding up to an offset in the section.
    Origin {
        offset: Expr,
        padding: Padding,
    },
    Leb128 {
        value: Expr,
        signed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    Nops,
    /// A value of `size` bytes, from 1 to 8, over and over.
    Value {
        value: u64,
        size: u8,
    },
}

impl Padding {
    pub const fn byte(value: u8) -> Self {
        Self::Value { value: value as u64, size: 1 }
    }

    /// What a run of this padding is a multiple of.
    pub fn unit(self) -> u64 {
        if let Self::Value { size, .. } = self { size.into() } else { 1 }
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Value { value: 0, .. })
    }

    pub fn write(self, length: usize, out: &mut Vec<u8>) {
        match self {
            Self::Value { value, size } if value == 0 || size == 1 => out.resize(out.len() + length, value as u8),
            Self::Value { value, size } => out.extend(value.to_le_bytes()[..size.into()].iter().cycle().take(length)),
            Self::Nops => {
                out.resize(out.len() + length % 4, 0);
                out.extend(NOP.iter().cycle().take(length & !3));
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub fragment: u32,
    pub offset: usize,
}

/// A value to be stored, or left to the linker, after layout.
pub struct Fixup {
    pub position: Position,
    pub kind: FixupKind,
    pub value: Expr,
    pub place: SourceLoc,
}

#[derive(Clone, Copy, Debug)]
pub enum FixupKind {
    Data {
        size: u8,
        relative: bool,
    },
    /// 16 bits: the distance in words from the end of a 4-byte instruction.
    Branch,
    /// A field of the record at the position, by its name. It must come to a number that fits.
    Field(&'static str, Bits),
    /// From `.reloc`: a relocation of this type at an offset, whatever the value comes to.
    Relocation {
        kind: u32,
        offset: Expr,
    },
}

impl Unit {
    /// A unit that stands at the start of `.text`.
    pub fn new(target: Target, dwarf_version: u16) -> Self {
        let mut unit = Self {
            target,
            symbols: Symbols::default(),
            nodes: Nodes::default(),
            sections: Vec::new(),
            by_key: HashMap::default(),
            fragments: Vec::new(),
            current: 0,
            fixups: Vec::new(),
            fragile_branches: Vec::new(),
            places: Vec::new(),
            significant: Vec::new(),
            wants_significant: false,
            lines: Lines::new(dwarf_version),
            frames: Frames::default(),
            assertions: Vec::new(),
        };
        let text = unit.plain_section(".text", Attributes::data(elf::SHF_ALLOC | elf::SHF_EXECINSTR));
        unit.sections[text].align = 4;
        unit
    }

    /// How many things it holds, besides plain bytes.
    pub fn records(&self) -> usize {
        self.symbols.len() + self.nodes.len() + self.fragments.len() + self.fixups.len()
    }

    pub fn find_section(&self, key: &SectionKey) -> Option<usize> {
        self.by_key.get(key).copied()
    }

    /// The section with this name and no group, made if it is new.
    pub fn plain_section(&mut self, name: &str, attributes: Attributes) -> usize {
        let key = SectionKey { name: name.into(), ..SectionKey::default() };
        self.find_section(&key).unwrap_or_else(|| self.add_section(key, attributes, SourceLoc::default()))
    }

    pub fn add_section(&mut self, key: SectionKey, attributes: Attributes, place: SourceLoc) -> usize {
        let section = self.sections.len();
        if let Some(group) = key.group {
            self.symbols.mention(group);
        }
        // The section's name stands for its start, unless it stands for something else already.
        let mut symbol = self.symbols.named(&key.name);
        if self.symbols[symbol].definition != Definition::Undefined || key.group == Some(symbol) {
            symbol = self.symbols.add(&key.name, false);
        }
        self.by_key.insert(key.clone(), section);
        let subsections = BTreeMap::new();
        self.sections.push(Section { key, attributes, comdat: false, align: 1, symbol, subsections, place });
        let fragment = self.add_fragment(section, 0, Some(0)) as u32;
        let symbol = self.symbols.mention(symbol);
        symbol.definition = Definition::Label(Position { fragment, offset: 0 });
        symbol.kind = elf::STT_SECTION;
        section
    }

    fn add_fragment(&mut self, section: usize, subsection: u32, address: Option<u64>) -> usize {
        self.sections[section].subsections.entry(subsection).or_default().push(self.fragments.len());
        self.fragments.push(Fragment { section, subsection, address, bytes: Vec::new(), gap: None, gap_size: 0 });
        self.fragments.len() - 1
    }

    /// The section and subsection that take the next bytes.
    pub fn here(&self) -> (usize, u32) {
        (self.fragments[self.current].section, self.fragments[self.current].subsection)
    }

    pub fn section(&self) -> &Section {
        &self.sections[self.here().0]
    }

    pub fn switch(&mut self, (section, subsection): (usize, u32)) {
        let last = self.sections[section].subsections.get(&subsection).and_then(|fragments| fragments.last().copied());
        self.current = last.unwrap_or_else(|| self.add_fragment(section, subsection, None));
    }

    /// Appends to another section, and comes back.
    pub fn within<T>(&mut self, section: usize, append: impl FnOnce(&mut Self) -> T) -> T {
        let here = self.here();
        self.switch((section, 0));
        let result = append(self);
        self.switch(here);
        result
    }

    #[inline]
    pub fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.fragments[self.current].bytes
    }

    /// Appends the low `size` bytes of a number.
    #[inline]
    pub fn integer(&mut self, value: u64, size: u8) {
        let bytes = self.bytes();
        let end = bytes.len() + usize::from(size);
        bytes.extend_from_slice(&value.to_le_bytes());
        bytes.truncate(end);
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position { fragment: self.current as u32, offset: self.fragments[self.current].bytes.len() }
    }

    /// The offset of a position in its section, if that is known yet.
    pub fn address(&self, position: Position) -> Option<u64> {
        Some(self.fragments[position.fragment as usize].address?.wrapping_add(position.offset as u64))
    }

    pub fn section_of(&self, position: Position) -> usize {
        self.fragments[position.fragment as usize].section
    }

    /// `to` less `from`, if that is known yet.
    pub fn distance(&self, from: Position, to: Position) -> Option<i64> {
        if from.fragment == to.fragment {
            return Some(to.offset.wrapping_sub(from.offset) as i64);
        }
        let distance = self.address(to)?.wrapping_sub(self.address(from)?);
        (self.section_of(from) == self.section_of(to)).then_some(distance as i64)
    }

    /// A section's size, after layout.
    pub fn size(&self, section: &Section) -> u64 {
        let last = section.fragments().next_back().map(|last| &self.fragments[last]);
        last.map_or(0, |last| last.address.unwrap_or(0) + last.bytes.len() as u64 + last.gap_size)
    }

    /// Ends the current fragment with a gap, whose size may be known already.
    pub fn add_gap(&mut self, gap: Gap, size: Option<u64>, place: SourceLoc) {
        let next = self.address(self.position()).zip(size).and_then(|(address, size)| address.checked_add(size));
        let (section, subsection) = self.here();
        self.fragments[self.current].gap = Some((gap, place));
        self.current = self.add_fragment(section, subsection, next);
    }

    /// Pads with zeros to a small power of two.
    pub fn align(&mut self, align: u64) {
        let (section, _) = self.here();
        self.sections[section].align = self.sections[section].align.max(align);
        let padding = Padding::byte(0);
        match self.address(self.position()) {
            Some(address) => padding.write((address.wrapping_neg() % align) as usize, self.bytes()),
            None => self.add_gap(Gap::Align { align, most: align, padding }, None, SourceLoc::default()),
        }
    }

    /// Appends `size` bytes that will hold a value.
    pub fn deferred(&mut self, value: Expr, size: u8, relative: bool, place: SourceLoc) {
        self.fixups.push(Fixup { position: self.position(), kind: FixupKind::Data { size, relative }, value, place });
        self.integer(0, size);
    }

    /// Appends the address of a position, as the linker will know it.
    pub fn reference(&mut self, position: Position, size: u8, relative: bool) {
        let label = self.symbols.add(b"", true);
        self.symbols[label].definition = Definition::Label(position);
        let value = self.nodes.symbol(label);
        self.deferred(value, size, relative, SourceLoc::default());
    }
}

/// Appends a number in LEB128, in at least `least` bytes.
pub fn leb128(value: i64, signed: bool, least: usize, out: &mut Vec<u8>) {
    let mut rest = if signed { i128::from(value) } else { i128::from(value as u64) };
    for length in 1.. {
        let byte = rest as u8 & 0x7f;
        rest >>= 7;
        let done = rest == -i128::from(signed && byte & 0x40 != 0) && length >= least;
        out.push(if done { byte } else { byte | 0x80 });
        if done {
            break;
        }
    }
}
