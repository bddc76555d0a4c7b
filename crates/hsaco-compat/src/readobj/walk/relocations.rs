//! Relocations, and the sections that mean nothing without theirs.

use std::collections::HashMap;

use hsaco_elf::llvm::{SHT_LLVM_CALL_GRAPH_PROFILE, STACK_SIZES};
use hsaco_elf::{Encoding, Relocation, Section, Table, llvm};
use object::elf::*;

use super::Walk;
use super::dynamic::{DT_RELR, DT_RELRSZ};
use super::symbols::ReadSymbols;
use crate::readobj::view::{CallEdge, Name, NamedRelocation, PackedRow, RelocationRegion, RelocationSection, View};

impl<'a> Walk<'a> {
    /// `None`, after a warning, if the symbol does not exist.
    fn named_relocation(
        &self,
        table: &ReadSymbols<'a>,
        entry: Relocation,
        with_version: bool,
    ) -> Option<NamedRelocation<'a>> {
        if entry.symbol == 0 {
            return Some(NamedRelocation { entry, symbol_name: Name::default(), symbol_value: 0 });
        }
        let symbol = table.symbols.get(entry.symbol);
        let symbol = self.ok(format_args!("unable to print the relocation at {:#x}", entry.offset), symbol)?;
        let symbol_name = if with_version { self.full_name(table, &symbol) } else { self.plain_name(table, &symbol) };
        Some(NamedRelocation { entry, symbol_name, symbol_value: symbol.value })
    }

    fn unpacked(&self, bytes: &[u8]) -> Vec<Relocation> {
        let addresses = self.elf.packed_relocations(bytes).into_iter().flat_map(|packed| packed.addresses);
        addresses.map(|address| self.elf.relative_relocation(address)).collect()
    }

    /// Empty for a section that is not one of relocations.
    pub(super) fn relocations_in(&self, section: &Section) -> Vec<NamedRelocation<'a>> {
        let entries = match section.kind {
            SHT_REL | SHT_RELA => {
                self.read("relocations from", section, self.elf.relocations(section)).into_iter().flatten().collect()
            }
            SHT_RELR => self.unpacked(self.data(section).unwrap_or_default()),
            _ => return Vec::new(),
        };
        let table = self.linked_symbols(section);
        entries.into_iter().filter_map(|entry| self.named_relocation(&table, entry, true)).collect()
    }

    pub(super) fn relocation_sections(&self) -> View<'a> {
        for section in self.sections_of(SHT_CREL) {
            self.warn(format_args!("section {} holds CREL relocations, which are not shown", section.index));
        }
        let mut sections = Vec::new();
        for header in self.sections.iter().filter(|section| matches!(section.kind, SHT_REL | SHT_RELA | SHT_RELR)) {
            sections.push(RelocationSection {
                section: self.named(header),
                relocations: self.relocations_in(&header),
                packed: if header.kind == SHT_RELR { self.packed_with_symbols(&header) } else { Vec::new() },
            });
        }
        View::Relocations(sections)
    }

    fn packed_with_symbols(&self, section: &Section) -> Vec<PackedRow<'a>> {
        let symbols = self.symbols_of(SHT_SYMTAB).into_iter().filter(|symbol| symbol.entry.value != 0);
        let mut symbols: Vec<_> = symbols.map(|symbol| (symbol.entry.value, symbol.name)).collect();
        symbols.sort();
        let mut rows = Vec::new();
        for packed in self.elf.packed_relocations(self.data(section).unwrap_or_default()) {
            let names = packed.addresses.iter().map(|&address| symbolize(&symbols, address)).collect();
            rows.push((packed, names));
        }
        rows
    }

    pub(super) fn dynamic_relocations(&self) -> View<'a> {
        let (dynamic, table) = (self.dynamic_table(), self.table_of(SHT_DYNSYM));
        let kinds = [
            ("RELA", DT_RELA, DT_RELASZ, true),
            ("REL", DT_REL, DT_RELSZ, false),
            ("RELR", DT_RELR, DT_RELRSZ, false),
            ("PLT", DT_JMPREL, DT_PLTRELSZ, dynamic.value(DT_PLTREL) == Some(DT_RELA.into())),
        ];
        let mut regions = Vec::new();
        for (title, address_tag, size_tag, has_addends) in kinds {
            let bytes =
                self.ok(format_args!("unable to read the {title} relocations"), dynamic.region(address_tag, size_tag));
            let Some(bytes) = bytes.flatten().filter(|bytes| !bytes.is_empty()) else { continue };
            let entries = match address_tag {
                DT_RELR => self.unpacked(bytes),
                _ => self.elf.relocations_in(bytes, has_addends).collect(),
            };
            let relocations = entries.into_iter().filter_map(|it| self.named_relocation(&table, it, false)).collect();
            if let Ok(Some(offset)) = dynamic.offset_of(address_tag) {
                regions.push(RelocationRegion { title, offset, size: bytes.len(), has_addends, relocations });
            }
        }
        View::DynamicRelocations(regions)
    }

    /// By the index of a section, the section of its relocations.
    fn relocation_sections_by_target(&self) -> HashMap<usize, Section> {
        let sections = self.sections.iter().filter(|section| matches!(section.kind, SHT_REL | SHT_RELA));
        sections.map(|section| (section.info as usize, section)).collect()
    }

    pub(super) fn call_graph_profile(&self) -> View<'a> {
        let (by_target, mut edges) = (self.relocation_sections_by_target(), Vec::new());
        for section in self.sections_of(SHT_LLVM_CALL_GRAPH_PROFILE) {
            let ends = by_target.get(&section.index).map(|table| self.relocations_in(table));
            let mut ends = ends.into_iter().flatten();
            let encoding = Encoding { is_64: true, ..self.elf.encoding };
            let weights = Table::new(self.data(&section).unwrap_or_default(), encoding);
            edges.extend(weights.map(|weight| CallEdge { ends: ends.by_ref().take(2).collect(), weight }));
        }
        View::CallGraphProfile(edges)
    }

    pub(super) fn stack_sizes(&self) -> View<'a> {
        // In an object file an address counts within its section, and a relocation gives it.
        let is_object = self.elf.header.kind == ET_REL;
        let mut functions: HashMap<_, Vec<Name>> = HashMap::new();
        for symbol in self.symbols_of(SHT_SYMTAB).into_iter().filter(|symbol| symbol.entry.kind() == STT_FUNC) {
            let section = symbol.section.filter(|_| is_object).map(|(index, _)| index);
            functions.entry((section, symbol.entry.value)).or_default().push(symbol.name);
        }
        let (by_target, mut rows) = (self.relocation_sections_by_target(), Vec::new());
        for section in self.sections.iter().filter(|header| self.named(*header).name == STACK_SIZES.as_bytes()) {
            let relocations = by_target.get(&section.index).map(|table| self.relocations_in(table));
            let by_offset: HashMap<_, _> = relocations.iter().flatten().map(|it| (it.entry.offset, it)).collect();
            let entries = self.elf.section_data(&section).and_then(|bytes| llvm::stack_sizes(bytes, self.elf.encoding));
            for entry in self.read("the stack sizes in", &section, entries).into_iter().flatten() {
                let address = by_offset.get(&entry.offset).filter(|_| is_object).map_or(entry.address, |it| {
                    it.symbol_value.wrapping_add(it.entry.addend.map_or(entry.address, |addend| addend as u64))
                });
                let names = functions.get(&(is_object.then_some(section.link as usize), address)).cloned();
                if names.is_none() {
                    self.warn(format_args!("could not identify function symbol for stack size entry at {address:#x}"));
                }
                rows.push((names.unwrap_or_else(|| vec![b"?".into()]), entry.size));
            }
        }
        View::StackSizes(rows)
    }
}

/// The last of the sorted `symbols` that is not above `address`, and the distance from it.
fn symbolize<'a>(symbols: &[(u64, Name<'a>)], address: u64) -> Option<(Name<'a>, u64)> {
    let (value, name) = symbols[..symbols.partition_point(|symbol| symbol.0 <= address)].last()?;
    Some((name.clone(), address - value))
}
