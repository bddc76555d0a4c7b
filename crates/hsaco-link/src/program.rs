//! The inputs once their symbols are resolved, which every later phase reads.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use hsaco_elf::{Header, Section, demangle};
use hsaco_io::text::printable;
use object::elf::*;

use super::relocation::Relocation;
use super::{Options, Product};

/// An index into [`Program::sections`].
pub type SectionId = usize;
/// An index into [`Program::symbols`].
pub type SymbolId = usize;

#[derive(Default)]
pub struct Program<'a> {
    pub files: Vec<File>,
    pub libraries: Vec<Library<'a>>,
    pub sections: Vec<InputSection<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    /// In the order in which the inputs first name them, which is that of the output's tables.
    pub globals: Vec<SymbolId>,
    pub names: HashMap<&'a [u8], SymbolId>,
    /// What the symbols that the linker defines stand for.
    pub synthetics: Vec<Synthetic<'a>>,
}

/// An object file that is part of the link.
pub struct File {
    pub name: String,
    pub header: Header,
    pub locals: Range<SymbolId>,
}

/// A linked code object among the inputs.
pub struct Library<'a> {
    /// That by which the loader is to find it.
    pub name: &'a [u8],
    pub os_abi: u8,
    pub is_needed: bool,
}

#[derive(Default)]
pub struct InputSection<'a> {
    pub name: &'a [u8],
    /// `None` for what the linker adds.
    pub file: Option<usize>,
    /// With the size and alignment of the unpacked data. `link` is a [`SectionId`] where the flags give it a meaning.
    pub header: Section,
    pub data: Cow<'a, [u8]>,
    pub relocations: Vec<Relocation>,
    /// The type of the section that they came from.
    pub relocations_kind: u32,
    /// False for the tables that the linker consumes, and for what it is told to leave out.
    pub is_wanted: bool,
    /// The `SHT_GROUP` section that lists it.
    pub group: Option<SectionId>,
    /// In an `SHT_GROUP` section, the symbol that names the group.
    pub signature: Option<SymbolId>,
    /// In an `SHT_GROUP` section, the sections that it lists.
    pub members: Vec<SectionId>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    /// The file that defines it or, if none does, the first that names it.
    pub file: Option<usize>,
    pub definition: Definition,
    /// For a common symbol, its alignment.
    pub value: u64,
    pub size: u64,
    pub binding: u8,
    pub kind: u8,
    pub other: u8,
    /// Whether a linked object names it, and not only a library or an unused member of an archive.
    pub is_named_by_object: bool,
    pub is_named_by_library: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    Undefined,
    /// The archive member with this number would define it.
    Member(usize),
    /// An index into [`Program::libraries`].
    Library(usize),
    Common,
    Absolute,
    Section(SectionId),
    /// An index into [`Program::synthetics`].
    Synthetic(usize),
}

/// What a symbol that the linker defines stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Synthetic<'a> {
    Header,
    /// Of the output section with a name. Without such a section, the header stands in.
    Start(&'a [u8]),
    End(&'a [u8]),
    EndOfReadOnly,
    EndOfData,
    EndOfImage,
    /// The script computes it.
    Assigned {
        is_absolute: bool,
    },
}

impl InputSection<'_> {
    pub fn is_debug(&self) -> bool {
        !self.header.is_loaded() && self.name.starts_with(b".debug")
    }

    pub fn is_unwind_table(&self) -> bool {
        self.name == b".eh_frame" && self.header.is_loaded()
    }
}

impl Symbol<'_> {
    pub fn visibility(&self) -> u8 {
        self.other & 3
    }

    pub fn is_weak(&self) -> bool {
        self.binding == STB_WEAK
    }

    /// Whether the output defines it.
    pub fn is_defined(&self) -> bool {
        !matches!(self.definition, Definition::Undefined | Definition::Member(_) | Definition::Library(_))
    }

    /// Whether nothing outside the output can see it.
    pub fn is_private(&self) -> bool {
        self.binding == STB_LOCAL || matches!(self.visibility(), STV_HIDDEN | STV_INTERNAL)
    }

    /// Keeps the stricter of two visibilities.
    pub fn restrict(&mut self, visibility: u8) {
        if visibility != STV_DEFAULT && (self.visibility() == STV_DEFAULT || visibility < self.visibility()) {
            self.other = self.other & !3 | visibility;
        }
    }
}

impl<'a> Program<'a> {
    pub fn global(&self, name: &str) -> Option<SymbolId> {
        self.names.get(name.as_bytes()).copied()
    }

    /// The global symbol with a name, which starts out undefined.
    pub fn intern(&mut self, name: &'a [u8]) -> SymbolId {
        *self.names.entry(name).or_insert_with(|| {
            self.globals.push(self.symbols.len());
            self.symbols.push(Symbol { name, binding: STB_GLOBAL, ..Symbol::default() });
            self.symbols.len() - 1
        })
    }

    pub fn has_dynamic_tables(&self, options: &Options) -> bool {
        options.is_position_independent() || !self.libraries.is_empty()
    }

    /// Whether the loader can see a symbol.
    pub fn is_dynamic(&self, symbol: &Symbol, options: &Options) -> bool {
        let is_shared = match symbol.is_defined() {
            true => options.export_dynamic || symbol.is_named_by_library,
            false => !self.libraries.is_empty(),
        };
        self.has_dynamic_tables(options) && !symbol.is_private() && (is_shared || options.product == Product::Shared)
    }

    /// Whether the loader decides what a symbol stands for.
    pub fn is_preemptible(&self, symbol: &Symbol, options: &Options) -> bool {
        let symbolic = options.symbolic;
        let of_kind = if symbol.kind == STT_FUNC { symbolic.functions } else { symbolic.data };
        let is_bound = options.product != Product::Shared || of_kind && (symbolic.weak || !symbol.is_weak());
        symbol.visibility() == STV_DEFAULT && self.is_dynamic(symbol, options) && !(symbol.is_defined() && is_bound)
    }

    /// Whether a symbol's value stays the same wherever the output is loaded.
    pub fn is_absolute(&self, symbol: &Symbol) -> bool {
        match symbol.definition {
            Definition::Absolute | Definition::Undefined | Definition::Member(_) => true,
            Definition::Synthetic(synthetic) => self.synthetics[synthetic] == Synthetic::Assigned { is_absolute: true },
            _ => false,
        }
    }

    pub fn file_name(&self, file: Option<usize>) -> &str {
        file.map_or("<linker>", |file| &self.files[file].name)
    }

    /// A symbol as messages name it.
    pub fn describe_symbol(&self, symbol: &Symbol) -> String {
        match symbol.definition {
            Definition::Section(section) if symbol.kind == STT_SECTION => shown(self.sections[section].name),
            _ => printable(&demangle(symbol.name)).into_owned(),
        }
    }

    /// `FILE:(SECTION+OFFSET)`, and the function or variable that is there.
    pub fn describe_place(&self, id: SectionId, offset: u64) -> String {
        let section = &self.sections[id];
        let place = format!("{}:({}+{offset:#x})", self.file_name(section.file), shown(section.name));
        for symbol in &self.symbols {
            if symbol.definition == Definition::Section(id)
                && offset >= symbol.value
                && offset - symbol.value < symbol.size
            {
                return format!("{place} in {}", self.describe_symbol(symbol));
            }
        }
        place
    }
}

/// A name from a file, fit for a message.
pub fn shown(name: &[u8]) -> String {
    printable(&String::from_utf8_lossy(name)).into_owned()
}
