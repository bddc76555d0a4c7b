//! Reads what a request asks for. A bad field becomes a warning, and the walk goes on.

mod dynamic;
mod notes;
mod offloading;
mod relocations;
mod sections;
mod symbols;

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::fmt::Display;

use hsaco_elf::{Demangler, DynamicTable, Elf, Error, Section, Segment, Table};
use object::elf::*;
pub use offloading::offloading;

use super::request::{Request, Show, Style};
use super::view::{NamedSection, UNREADABLE, View};
use crate::elf_names;

pub struct Walk<'a> {
    elf: Elf<'a>,
    request: &'a Request,
    sections: Table<'a, Section>,
    dynamic_table: OnceCell<DynamicTable<'a>>,
    /// By section index, read once: many relocation sections share one.
    symbol_tables: RefCell<symbols::Tables<'a>>,
    demangler: RefCell<Demangler<'a>>,
    warnings: RefCell<Warnings>,
}

#[derive(Default)]
struct Warnings {
    pending: Vec<String>,
    seen: HashSet<String>,
}

impl<'a> Walk<'a> {
    /// A file whose section headers cannot be read is walked as one that has none.
    pub fn new(elf: Elf<'a>, request: &'a Request) -> Self {
        Self {
            elf,
            request,
            sections: elf.sections().unwrap_or_else(|_| Table::empty()),
            dynamic_table: OnceCell::new(),
            symbol_tables: RefCell::default(),
            demangler: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    pub fn summary(&self, file: &'a str) -> View<'a> {
        let load_name =
            self.dynamic_table().value(DT_SONAME).map(|offset| self.string_in(self.dynamic_strings(), offset));
        View::Summary { file, load_name: load_name.unwrap_or(b"<Not found>") }
    }

    pub fn views(&self, show: Show) -> Vec<View<'a>> {
        let is_gnu = self.request.style == Style::Gnu;
        vec![match show {
            Show::Header => self.header(),
            Show::Sections => self.section_rows(),
            Show::HashSymbols => return self.hash_symbols(),
            Show::Segments => self.segment_rows(),
            Show::SectionMapping => self.section_mapping(),
            Show::DynamicTable => self.dynamic_entries(),
            Show::NeededLibraries => self.needed_libraries(),
            Show::Relocations => self.relocation_sections(),
            Show::DynamicRelocations => self.dynamic_relocations(),
            Show::Unwind => return self.unwind(),
            Show::Symbols if is_gnu => return vec![self.symbol_table(SHT_DYNSYM), self.symbol_table(SHT_SYMTAB)],
            Show::Symbols => self.symbol_table(SHT_SYMTAB),
            Show::DynamicSymbols if is_gnu && self.request.has(Show::Symbols) => return Vec::new(),
            Show::DynamicSymbols => self.symbol_table(SHT_DYNSYM),
            Show::Strings => self.strings(),
            Show::Bytes => self.bytes(),
            Show::HashTable => View::HashTable(self.hash_table()),
            Show::GnuHashTable => View::GnuHashTable(self.gnu_hash_table()),
            Show::Versions => return self.versions(),
            Show::DependentLibraries => self.dependent_libraries(),
            Show::LinkerOptions => self.linker_options(),
            Show::Groups => self.groups(),
            Show::Histograms => return self.histograms(),
            Show::CallGraphProfile => self.call_graph_profile(),
            Show::AddressSignificant => self.address_significant(),
            Show::Notes => self.notes(),
            Show::StackSizes => self.stack_sizes(),
            Show::Attributes if self.sections_of(SHT_ARM_ATTRIBUTES).next().is_some() => {
                self.warn("the build attributes of host files are not shown");
                return Vec::new();
            }
            Show::Attributes | Show::Offloading => return Vec::new(),
        }]
    }

    /// The warnings since the last call. None comes twice.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.borrow_mut().pending)
    }

    fn warn(&self, message: impl Display) {
        let (mut warnings, message) = (self.warnings.borrow_mut(), message.to_string());
        if warnings.seen.insert(message.clone()) {
            warnings.pending.push(message);
        }
    }

    /// The value, or else a warning that says what was being done.
    fn ok<T>(&self, context: impl Display, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.warn(error.within(context))).ok()
    }

    /// As [`Self::ok`], for something that is read from a section.
    fn read<T>(&self, what: &str, section: &Section, result: Result<T, Error>) -> Option<T> {
        if let Err(error) = result {
            let kind = elf_names::section_types(self.elf.header.machine).name(section.kind).unwrap_or("Unknown".into());
            self.warn(error.within(format!("unable to read {what} {kind} section with index {}", section.index)));
            return None;
        }
        result.ok()
    }

    fn sections_of(&self, kind: u32) -> impl Iterator<Item = Section> + use<'a> {
        self.sections.iter().filter(move |section| section.kind == kind)
    }

    fn named(&self, header: Section) -> NamedSection<'a> {
        let name = self.read("the name of", &header, self.elf.section_name(&header));
        NamedSection { header, name: name.unwrap_or(UNREADABLE) }
    }

    fn section_name(&self, index: usize) -> &'a [u8] {
        self.elf.section(index).map_err(|error| self.warn(error)).map_or(UNREADABLE, |header| self.named(header).name)
    }

    fn data(&self, section: &Section) -> Option<&'a [u8]> {
        self.read("the content of", section, self.elf.section_data(section))
    }

    fn segments(&self) -> Table<'a, Segment> {
        self.ok("unable to read program headers", self.elf.segments()).unwrap_or_else(Table::empty)
    }

    fn header(&self) -> View<'a> {
        let header = self.elf.header;
        let first = self.sections.get(0);
        let section_count = match (header.section_count, first) {
            (0, Some(first)) => format!("0 ({})", first.size),
            (count, _) => count.to_string(),
        };
        let names_index = match (header.section_names_index, first) {
            (SHN_XINDEX, Some(first)) => format!("{SHN_XINDEX} ({})", first.link),
            (SHN_XINDEX, None) => format!("{SHN_XINDEX} (corrupt: out of range)"),
            (index, _) => index.to_string(),
        };
        View::Header { section_count, names_index }
    }
}
