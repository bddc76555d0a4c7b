//! What the walk hands to the printers: values with their names looked up. What could not be read is `<?>`.

use std::borrow::Cow;
use std::io::{self, Write};

use hsaco_abi::metadata::{Document, Radix};
use hsaco_elf::versions::{Definition, Dependency};
use hsaco_elf::{
    CompressionHeader, Dynamic, GnuHashTable, HashTable, PackedRelocation, Relocation, Section, Segment, Symbol, unwind,
};

pub type Name<'a> = Cow<'a, [u8]>;

pub const UNREADABLE: &[u8] = b"<?>";

pub enum View<'a> {
    Summary {
        file: &'a str,
        load_name: &'a [u8],
    },
    /// With the number of sections and the index of their names, as text: large ones are stored elsewhere.
    Header {
        section_count: String,
        names_index: String,
    },
    Sections(Vec<SectionRow<'a>>),
    /// Each with the path in it, if it is `PT_INTERP`.
    Segments(Vec<(Segment, Option<&'a [u8]>)>),
    SectionMapping {
        by_segment: Vec<Vec<&'a [u8]>>,
        unmapped: Vec<&'a [u8]>,
    },
    DynamicTable {
        offset: u64,
        entries: Vec<(Dynamic, DynamicValue<'a>)>,
    },
    NeededLibraries(Vec<&'a [u8]>),
    Relocations(Vec<RelocationSection<'a>>),
    DynamicRelocations(Vec<RelocationRegion<'a>>),
    UnwindIndex {
        segment: Segment,
        section: Option<&'a [u8]>,
        index: unwind::Index,
    },
    Frames {
        section: Section,
        entries: Vec<unwind::Entry>,
    },
    Symbols(SymbolTable<'a>),
    HashSymbols {
        is_gnu: bool,
        buckets: Vec<Vec<NamedSymbol<'a>>>,
    },
    /// Each section's strings, with their offsets.
    Strings(Vec<(NamedSection<'a>, Vec<(usize, Name<'a>)>)>),
    Bytes(Vec<(NamedSection<'a>, Cow<'a, [u8]>)>),
    HashTable(Option<HashTable<'a>>),
    /// With the number of its hash values.
    GnuHashTable(Option<(GnuHashTable<'a>, usize)>),
    SymbolVersions(Option<VersionSection<'a, SymbolVersion<'a>>>),
    VersionDefinitions(Option<VersionSection<'a, Definition<'a>>>),
    VersionNeeds(Option<VersionSection<'a, Dependency<'a>>>),
    DependentLibraries(Vec<(NamedSection<'a>, Vec<&'a [u8]>)>),
    LinkerOptions(Vec<[&'a [u8]; 2]>),
    Groups(Vec<Group<'a>>),
    Histogram {
        is_gnu: bool,
        bucket_count: usize,
        rows: Vec<HistogramRow>,
    },
    CallGraphProfile(Vec<CallEdge<'a>>),
    AddressSignificant(Option<(NamedSection<'a>, Vec<(u64, Name<'a>)>)>),
    Notes(Vec<NoteGroup<'a>>),
    /// The functions at an address, and the size of their stack.
    StackSizes(Vec<(Vec<Name<'a>>, u64)>),
}

#[derive(Clone, Copy)]
pub struct NamedSection<'a> {
    pub header: Section,
    pub name: &'a [u8],
}

/// A section, and those of its parts that were asked for.
pub struct SectionRow<'a> {
    pub section: NamedSection<'a>,
    /// `None` if it is not compressed, or the header is cut short.
    pub compression: Option<CompressionHeader>,
    pub relocations: Option<Vec<NamedRelocation<'a>>>,
    pub symbols: Option<Vec<NamedSymbol<'a>>>,
    pub data: Option<&'a [u8]>,
}

#[derive(Clone)]
pub struct NamedSymbol<'a> {
    pub entry: Symbol,
    /// Demangled if that was asked for, and with its version.
    pub name: Name<'a>,
    /// The index and name of the section that defines it, unless that is special or cannot be known.
    pub section: Option<(usize, &'a [u8])>,
}

pub struct SymbolTable<'a> {
    pub is_dynamic: bool,
    /// `None` if only the dynamic table tells of it.
    pub section_name: Option<&'a [u8]>,
    pub symbols: Vec<NamedSymbol<'a>>,
}

pub struct NamedRelocation<'a> {
    pub entry: Relocation,
    /// Empty if there is no symbol.
    pub symbol_name: Name<'a>,
    pub symbol_value: u64,
}

pub struct RelocationSection<'a> {
    pub section: NamedSection<'a>,
    pub relocations: Vec<NamedRelocation<'a>>,
    /// Empty unless it is a RELR section.
    pub packed: Vec<PackedRow<'a>>,
}

/// A word of a RELR section, with the symbol and the offset from it of each of its addresses.
pub type PackedRow<'a> = (PackedRelocation, Vec<Option<(Name<'a>, u64)>>);

/// Relocations that the dynamic table points to.
pub struct RelocationRegion<'a> {
    pub title: &'static str,
    pub offset: u64,
    pub size: usize,
    pub has_addends: bool,
    pub relocations: Vec<NamedRelocation<'a>>,
}

/// What the value of a dynamic entry means.
pub enum DynamicValue<'a> {
    Address,
    Size,
    Count,
    Word(&'static str),
    Flags(Vec<&'static str>),
    /// `key` is its name in JSON.
    String {
        label: &'static str,
        key: &'static str,
        text: &'a [u8],
    },
}

pub struct VersionSection<'a, T> {
    pub section: NamedSection<'a>,
    pub link_name: &'a [u8],
    pub entries: Vec<T>,
}

pub struct SymbolVersion<'a> {
    pub index: u16,
    pub is_hidden: bool,
    pub version: &'a [u8],
    pub symbol: Name<'a>,
}

pub struct Group<'a> {
    pub section: NamedSection<'a>,
    pub signature: Name<'a>,
    pub flags: u32,
    pub members: Vec<(u32, &'a [u8])>,
}

impl Group<'_> {
    pub fn kind(&self) -> &'static str {
        if self.flags & object::elf::GRP_COMDAT != 0 { "COMDAT" } else { "(unknown)" }
    }
}

/// The buckets that hold as many symbols as the row's index.
pub struct HistogramRow {
    pub count: usize,
    /// Of all buckets.
    pub percentage: f64,
    /// The share of the symbols that are in these buckets or in shorter ones.
    pub coverage: f64,
}

pub struct CallEdge<'a> {
    /// The caller and the callee.
    pub ends: Vec<NamedRelocation<'a>>,
    pub weight: u64,
}

/// The notes of one section or segment.
pub struct NoteGroup<'a> {
    /// `None` for a segment.
    pub name: Option<&'a [u8]>,
    pub offset: u64,
    pub size: u64,
    pub notes: Vec<NoteRow<'a>>,
}

pub struct NoteRow<'a> {
    pub owner: &'a [u8],
    pub size: usize,
    pub kind: u32,
    pub kind_name: Option<&'static str>,
    pub content: NoteContent<'a>,
}

pub enum NoteContent<'a> {
    Bytes(&'a [u8]),
    /// One of AMD's, which has a title and a text.
    Amd(&'static str, Name<'a>),
    Metadata {
        document: Document<'a>,
        is_valid: bool,
    },
    /// One of GNU's, as labels and values.
    Fields(Vec<(&'static str, String)>),
    Properties(Vec<String>),
}

/// The text of [`NoteContent::Metadata`], which is the same in every style.
pub fn write_metadata(document: &Document, is_valid: bool, out: &mut dyn Write) -> io::Result<()> {
    if !is_valid {
        out.write_all(b"Invalid AMDGPU Metadata\n")?;
    }
    document.write_yaml(Radix::Decimal, out)
}

/// An entry of an offload bundle.
pub struct OffloadEntry {
    pub id: String,
    pub uri: String,
}
