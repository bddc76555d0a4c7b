//! Symbols, with their names, sections and versions.

use std::collections::HashMap;
use std::rc::Rc;

use hsaco_elf::llvm::SHT_LLVM_ADDRSIG;
use hsaco_elf::versions::{definitions, dependencies};
use hsaco_elf::{Elf, Error, Section, Symbol, Symbols, Table, llvm};
use object::elf::*;

use super::Walk;
use crate::readobj::request::Detail;
use crate::readobj::view::{Name, NamedSymbol, SymbolTable, SymbolVersion, UNREADABLE, VersionSection, View};

/// As much of a symbol table as could be read.
#[derive(Default)]
pub struct ReadSymbols<'a> {
    pub symbols: Symbols<'a>,
    /// How many of the entries are known to be symbols.
    pub count: usize,
    versions: Option<Versions<'a>>,
}

pub type Tables<'a> = HashMap<usize, Rc<ReadSymbols<'a>>>;

struct Versions<'a> {
    /// One for each dynamic symbol.
    indices: Table<'a, u16>,
    /// Each version's name, and whether this file defines it.
    names: HashMap<u16, (&'a [u8], bool)>,
}

impl<'a> Walk<'a> {
    fn symbols_in(&self, section: &Section) -> Rc<ReadSymbols<'a>> {
        if let Some(table) = self.symbol_tables.borrow().get(&section.index) {
            return table.clone();
        }
        let (elf, entries) = (self.elf, self.read("symbols from the", section, self.elf.table(section)));
        let indices = self.read("the extended indices of the", section, elf.large_section_indices(section));
        let symbols = Symbols {
            entries: entries.unwrap_or_else(Table::empty),
            names: self.read("the string table of the", section, elf.linked_strings(section)).unwrap_or_default(),
            large_section_indices: indices.unwrap_or_else(Table::empty),
        };
        let versions = (section.kind == SHT_DYNSYM).then(|| self.read_versions()).flatten();
        let table = Rc::new(ReadSymbols { count: symbols.entries.len(), symbols, versions });
        self.symbol_tables.borrow_mut().insert(section.index, table.clone());
        table
    }

    /// The symbol table that a section's `sh_link` names.
    pub(super) fn linked_symbols(&self, section: &Section) -> Rc<ReadSymbols<'a>> {
        let table = self.read("the symbol table of", section, self.elf.section(section.link as usize));
        table.filter(|table| table.index > 0).map(|table| self.symbols_in(&table)).unwrap_or_default()
    }

    /// The file's `SHT_SYMTAB` or `SHT_DYNSYM`. The dynamic table can stand in for the latter's header.
    pub(super) fn table_of(&self, kind: u32) -> Rc<ReadSymbols<'a>> {
        match self.sections_of(kind).next() {
            Some(section) => self.symbols_in(&section),
            None if kind == SHT_DYNSYM => {
                let entries = self.ok("unable to parse DT_SYMTAB", self.dynamic_table().symbols()).flatten();
                let entries = entries.unwrap_or_else(Table::empty);
                let count = self.hash_table().map_or(0, |table| table.chains.len().min(entries.len()));
                let symbols = Symbols { entries, names: self.dynamic_strings(), ..Symbols::default() };
                Rc::new(ReadSymbols { symbols, count, versions: None })
            }
            None => Rc::default(),
        }
    }

    /// A symbol's name without its version. A section's symbol goes by the section's name.
    pub(super) fn plain_name(&self, table: &ReadSymbols<'a>, symbol: &Symbol) -> Name<'a> {
        match table.symbols.name(symbol) {
            Ok(b"") if symbol.kind() == STT_SECTION => {
                self.section_of(table, symbol).map_or(UNREADABLE, |(_, name)| name).into()
            }
            Ok(name) if self.request.wants(Detail::Demangle) => {
                self.demangler.borrow_mut().demangle(name).map_or(name.into(), |text| text.into_bytes().into())
            }
            Ok(name) => name.into(),
            Err(error) => {
                self.warn(error);
                UNREADABLE.into()
            }
        }
    }

    pub(super) fn full_name(&self, table: &ReadSymbols<'a>, symbol: &Symbol) -> Name<'a> {
        let name = self.plain_name(table, symbol);
        let Some(versions) = &table.versions else { return name };
        let index = versions.indices.get(symbol.index).unwrap_or(0);
        match versions.names.get(&(index & VERSYM_VERSION)) {
            _ if index & VERSYM_VERSION <= VER_NDX_GLOBAL => name,
            Some(&(version, is_own)) => {
                let is_default = is_own && index & VERSYM_HIDDEN == 0 && !symbol.is_undefined();
                [&*name, if is_default { b"@@" } else { b"@" }, version].concat().into()
            }
            None => {
                self.warn(format_args!("SHT_GNU_versym section refers to a version index {index} which is missing"));
                [&*name, b"@<corrupt>"].concat().into()
            }
        }
    }

    fn section_of(&self, table: &ReadSymbols<'a>, symbol: &Symbol) -> Option<(usize, &'a [u8])> {
        let index = table.symbols.section_index(symbol).map_err(|error| self.warn(error)).ok()??;
        // Without section headers an index means nothing, and that is no fault.
        Some((index, if self.sections.is_empty() { UNREADABLE } else { self.section_name(index) }))
    }

    pub(super) fn named_symbol(&self, table: &ReadSymbols<'a>, entry: Symbol) -> NamedSymbol<'a> {
        NamedSymbol { entry, name: self.full_name(table, &entry), section: self.section_of(table, &entry) }
    }

    pub(super) fn symbols_of(&self, kind: u32) -> Vec<NamedSymbol<'a>> {
        let table = self.table_of(kind);
        table.symbols.iter().take(table.count).map(|entry| self.named_symbol(&table, entry)).collect()
    }

    pub(super) fn symbol_table(&self, kind: u32) -> View<'a> {
        if self.request.wants(Detail::SortSymbols) {
            self.warn("--sort-symbols is not supported yet for this format");
        }
        let section_name = self.sections_of(kind).next().map(|header| self.named(header).name);
        View::Symbols(SymbolTable { is_dynamic: kind == SHT_DYNSYM, section_name, symbols: self.symbols_of(kind) })
    }

    pub(super) fn address_significant(&self) -> View<'a> {
        let Some(header) = self.sections_of(SHT_LLVM_ADDRSIG).next() else { return View::AddressSignificant(None) };
        let table = self.table_of(SHT_SYMTAB);
        let section = self.named(header);
        let indices = self.elf.section_data(&header).and_then(llvm::address_significant);
        let Some(indices) = self.read("the content of", &header, indices) else {
            return View::AddressSignificant(None);
        };
        let mut symbols = Vec::new();
        for index in indices {
            let symbol = self.read("a symbol of", &header, table.symbols.get(index.try_into().unwrap_or(u32::MAX)));
            symbols.push((index, symbol.map_or(UNREADABLE.into(), |symbol| self.plain_name(&table, &symbol))));
        }
        View::AddressSignificant(Some((section, symbols)))
    }

    fn read_versions(&self) -> Option<Versions<'a>> {
        let section = self.sections_of(SHT_GNU_VERSYM).next()?;
        let own = self.version_section(SHT_GNU_VERDEF, definitions).into_iter().flat_map(|it| it.entries);
        let own = own.filter_map(|it| Some((it.index & VERSYM_VERSION, (it.names.first()?.1, true))));
        let needed = self.version_section(SHT_GNU_VERNEED, dependencies).into_iter().flat_map(|it| it.entries);
        let needed = needed.flat_map(|file| file.versions).map(|it| (it.index & VERSYM_VERSION, (it.name, false)));
        let indices = self.read("the content of", &section, self.elf.table(&section))?;
        Some(Versions { indices, names: own.chain(needed).collect() })
    }

    fn version_section<T>(
        &self,
        kind: u32,
        read: impl Fn(&Elf<'a>, &Section) -> Result<Vec<T>, Error>,
    ) -> Option<VersionSection<'a, T>> {
        let header = self.sections_of(kind).next()?;
        let entries = self.read("the content of", &header, read(&self.elf, &header)).unwrap_or_default();
        Some(VersionSection {
            section: self.named(header),
            link_name: self.section_name(header.link as usize),
            entries,
        })
    }

    fn symbol_versions(&self, table: &ReadSymbols<'a>, header: &Section) -> Result<Vec<SymbolVersion<'a>>, Error> {
        let mut rows = Vec::new();
        for (position, stored) in self.elf.table::<u16>(header)?.enumerate() {
            let index = stored & VERSYM_VERSION;
            let version: &[u8] = match index {
                VER_NDX_LOCAL => b"*local*",
                VER_NDX_GLOBAL => b"*global*",
                _ => table.versions.as_ref().and_then(|it| it.names.get(&index)).map_or(b"<corrupt>", |it| it.0),
            };
            let symbol = table.symbols.entries.get(position).map_or(UNREADABLE.into(), |it| self.full_name(table, &it));
            rows.push(SymbolVersion { index, is_hidden: stored & VERSYM_HIDDEN != 0, version, symbol });
        }
        Ok(rows)
    }

    pub(super) fn versions(&self) -> Vec<View<'a>> {
        let table = self.table_of(SHT_DYNSYM);
        vec![
            View::SymbolVersions(
                self.version_section(SHT_GNU_VERSYM, |_, header| self.symbol_versions(&table, header)),
            ),
            View::VersionDefinitions(self.version_section(SHT_GNU_VERDEF, definitions)),
            View::VersionNeeds(self.version_section(SHT_GNU_VERNEED, dependencies)),
        ]
    }
}
