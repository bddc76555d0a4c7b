//! Writes the output file.

use hsaco_elf::{Encoding, Header, Section, Writer};
use object::elf::*;

use super::apply::Relocator;
use super::dynamic::Value;
use super::image::Image;
use super::layout::Layout;
use super::live::leader;
use super::outline::{Part, Table};
use super::program::{Definition, SectionId, SymbolId};
use super::segments::{HEADER_SIZE, SEGMENT_SIZE};
use super::symbol_table::{self, Entry};
use super::target::Target;
use super::{Plan, Product, Report, build_id};

const SECTION_SIZE: u64 = 64;

pub fn write<'a>(plan: Plan<'a>, layout: &'a Layout, target: Target, report: &mut Report) -> Image<'a> {
    let output = Output { plan, layout, relocator: Relocator::new(plan, layout) };
    let size = layout.sections_offset + SECTION_SIZE * (1 + layout.headers.len() as u64);
    let input_pieces: usize = plan.program.sections.iter().map(|section| 1 + section.relocations.len()).sum();
    let mut file = Image::new(size as usize, input_pieces + layout.headers.len());
    file.put(0, encoded(|out| output.write_headers(target, out, report)));
    for (index, header) in layout.headers.iter().enumerate().filter(|(_, header)| header.kind != SHT_NOBITS) {
        match header.offset.checked_add(header.size) {
            Some(end) if end <= size => output.write_section(index, &mut file, report),
            _ => report.error("the script places the sections of one segment out of order"),
        }
    }
    file.put(layout.sections_offset, encoded(|out| output.write_section_headers(out)));
    if let Some((kind, (index, part))) = plan.options.build_id.as_ref().zip(plan.outline.find(Table::BuildId))
        && report.go_on().and(Some(layout.headers[index].kind)).is_some_and(|kind| kind != SHT_NOBITS)
    {
        let note = layout.headers[index].offset + layout.part_offsets[index][part];
        file.put(note + build_id::ID_OFFSET as u64, build_id::compute(kind, &file.to_vec()));
    }
    file
}

fn put(bytes: &mut [u8], offset: u64, part: &[u8]) {
    bytes[offset as usize..][..part.len()].copy_from_slice(part);
}

fn encoded(write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut out = Writer::new(Encoding::AMDGCN);
    write(&mut out);
    out.bytes
}

/// The contents of an `SHT_GROUP` section in a relocatable output.
pub fn group(Plan { program, outline, .. }: Plan, id: SectionId) -> Vec<u8> {
    let mut members = Vec::new();
    for &member in &program.sections[id].members {
        let Some(destination) = outline.destinations[member] else { continue };
        members.push(destination.section);
        // Its relocations are the next section, as both stay apart from all others.
        if !program.sections[member].relocations.is_empty() {
            members.push(destination.section + 1);
        }
    }
    let flags = program.sections[id].data.iter().copied().take(4);
    flags.chain(members.into_iter().flat_map(|index| (index as u32 + 1).to_le_bytes())).collect()
}

struct Output<'a> {
    plan: Plan<'a>,
    layout: &'a Layout,
    relocator: Relocator<'a>,
}

impl<'a> Output<'a> {
    /// The index in the file of a table's section; 0 if there is none.
    fn index_of(&self, table: Table) -> u32 {
        self.plan.outline.find(table).map_or(0, |(index, _)| index as u32 + 1)
    }

    fn write_headers(&self, target: Target, out: &mut Writer, report: &mut Report) {
        let segments = &self.layout.segments;
        let mut ident = [0; 16];
        put(&mut ident, 0, &ELFMAG);
        put(&mut ident, 4, &[ELFCLASS64, ELFDATA2LSB, EV_CURRENT, target.os_abi, target.abi_version]);
        out.header(&Header {
            ident,
            kind: match self.plan.options.product {
                Product::Shared | Product::Pie => ET_DYN,
                Product::Executable => ET_EXEC,
                Product::Relocatable => ET_REL,
            },
            machine: EM_AMDGPU,
            version: EV_CURRENT.into(),
            entry: self.entry(report),
            segments_offset: if segments.is_empty() { 0 } else { HEADER_SIZE },
            sections_offset: self.layout.sections_offset,
            flags: target.flags,
            header_size: HEADER_SIZE as u16,
            segment_entry_size: if segments.is_empty() { 0 } else { SEGMENT_SIZE as u16 },
            segment_count: segments.len() as u16,
            section_entry_size: SECTION_SIZE as u16,
            section_count: self.layout.headers.len() as u16 + 1,
            section_names_index: self.index_of(Table::SectionNames) as u16,
        });
        segments.iter().for_each(|segment| out.segment(segment));
    }

    fn entry(&self, report: &mut Report) -> u64 {
        let Plan { program, options, .. } = self.plan;
        let Some(name) = options.entry_name() else { return 0 };
        let symbol = program.global(name).and_then(|id| self.layout.locate_symbol(self.plan, &program.symbols[id], 0));
        symbol.map(|location| location.address).or(super::parse_number(name)).unwrap_or_else(|| {
            if options.product != Product::Shared || options.entry.is_some() {
                report.warning(format_args!("cannot find entry symbol {name}; not setting start address"));
            }
            0
        })
    }

    fn write_section(&self, index: usize, file: &mut Image<'a>, report: &mut Report) {
        let Plan { program, outline, .. } = self.plan;
        let (section, header) = (&outline.sections[index], &self.layout.headers[index]);
        for (part, offset) in section.parts.iter().zip(&self.layout.part_offsets[index]) {
            let offset = header.offset + offset;
            match *part {
                Part::Input(id) if section.header.kind == SHT_GROUP => file.put(offset, group(self.plan, id)),
                Part::Input(id) => {
                    file.put(offset, &*program.sections[id].data);
                    self.relocator.relocate(id, header, file, report);
                }
                Part::Pool(pool) => {
                    file.put(offset, &outline.pools[pool].bytes);
                    outline.pools[pool]
                        .members
                        .iter()
                        .for_each(|&id| self.relocator.relocate(id, header, file, report));
                }
                Part::Table(table) => file.put(offset, encoded(|out| self.write_table(table, out))),
                Part::Relocations(id) => {
                    let with_addends = section.header.kind == SHT_RELA;
                    file.put(offset, encoded(|out| self.relocator.write_relocations(id, with_addends, out)));
                }
                Part::Assignment(_) => {}
            }
        }
    }

    fn write_table(&self, table: Table, out: &mut Writer) {
        let Plan { program, options, outline, symbols, dynamic, .. } = self.plan;
        match table {
            Table::BuildId => out.bytes.extend(options.build_id.iter().flat_map(build_id::blank_note)),
            Table::DynamicSymbols => {
                out.bytes.reserve(24 * (1 + dynamic.symbols.len()));
                out.symbol(&hsaco_elf::Symbol::default());
                dynamic.symbols.iter().for_each(|&(id, name)| out.symbol(&self.symbol(id, name)));
            }
            Table::GnuHash => out.bytes.extend(&dynamic.gnu_hash),
            Table::Hash => out.bytes.extend(&dynamic.hash),
            Table::DynamicNames => out.bytes.extend(&dynamic.names),
            Table::Dynamic => {
                for &(tag, value) in &dynamic.tags {
                    out.u64(tag.into()).u64(match value {
                        Value::Number(number) => number,
                        Value::AddressOfTable(table) => self.layout.address_of_table(self.plan, table),
                        Value::AddressOfSection(index) => self.layout.headers[index].address,
                        Value::SizeOfSection(index) => self.layout.headers[index].size,
                        Value::AddressOfSymbol(id) => self.relocator.address_of(id, 0),
                    });
                }
            }
            Table::DynamicRelocations => self.relocator.write_dynamic_relocations(out),
            Table::Got => self.relocator.write_got(out),
            Table::RelroPadding | Table::StackNote => {}
            Table::Symbols => self.write_symbols(out),
            Table::SectionNames => {
                out.u8(0);
                for section in &outline.sections {
                    out.string(&section.name);
                }
            }
            Table::SymbolNames => {
                out.u8(0).bytes.reserve(symbols.names_size as usize);
                for entry in &symbols.entries {
                    if let Entry::Symbol(id) = *entry
                        && !program.symbols[id].name.is_empty()
                    {
                        out.string(program.symbols[id].name);
                    }
                }
            }
        }
    }

    fn write_symbols(&self, out: &mut Writer) {
        out.bytes.reserve(24 * (1 + self.plan.symbols.entries.len()));
        out.symbol(&hsaco_elf::Symbol::default());
        let mut next_name = 1;
        for entry in &self.plan.symbols.entries {
            out.symbol(&match *entry {
                Entry::Symbol(id) if self.plan.program.symbols[id].name.is_empty() => self.symbol(id, 0),
                Entry::Symbol(id) => {
                    let name = next_name;
                    next_name += self.plan.program.symbols[id].name.len() as u32 + 1;
                    self.symbol(id, name)
                }
                Entry::Section(index) => {
                    let (section, value) = (index as u16 + 1, self.layout.headers[index].address);
                    hsaco_elf::Symbol { info: STT_SECTION, section, value, ..hsaco_elf::Symbol::default() }
                }
            });
        }
    }

    fn symbol(&self, id: SymbolId, name_offset: u32) -> hsaco_elf::Symbol {
        let symbol = &self.plan.program.symbols[id];
        let (section, value, size) = match self.layout.locate_symbol(self.plan, symbol, 0) {
            _ if symbol.definition == Definition::Common => (SHN_COMMON, symbol.value, symbol.size),
            Some(location) => {
                (location.section.map_or(SHN_ABS, |index| index as u16 + 1), location.address, symbol.size)
            }
            None => (SHN_UNDEF, 0, 0),
        };
        let info = symbol_table::binding(symbol, self.plan.options) << 4 | symbol.kind;
        hsaco_elf::Symbol { index: 0, name_offset, info, other: symbol.other, section, value, size }
    }

    fn write_section_headers(&self, out: &mut Writer) {
        let Plan { program, outline, symbols, .. } = self.plan;
        let index_of_input = |id: SectionId| outline.destinations[id].map_or(0, |it| it.section as u32 + 1);
        let (symbol_table, dynamic_symbols) = (self.index_of(Table::Symbols), self.index_of(Table::DynamicSymbols));
        let mut name_offset = 1;
        out.section(&Section::default());
        for (section, header) in outline.sections.iter().zip(&self.layout.headers) {
            let (link, info) = match section.parts.iter().find(|part| !matches!(part, Part::Assignment(_))) {
                Some(Part::Table(Table::Symbols)) => {
                    (self.index_of(Table::SymbolNames), symbols.local_count as u32 + 1)
                }
                Some(Part::Table(Table::DynamicSymbols)) => (self.index_of(Table::DynamicNames), 1),
                Some(Part::Table(Table::Dynamic)) => (self.index_of(Table::DynamicNames), 0),
                Some(Part::Table(Table::GnuHash | Table::Hash | Table::DynamicRelocations)) => (dynamic_symbols, 0),
                Some(&Part::Relocations(id)) => (symbol_table, index_of_input(id)),
                Some(&Part::Input(id)) => match program.sections[id].signature {
                    Some(signature) => (symbol_table, self.index_of_symbol(signature)),
                    None => (leader(&program.sections[id]).map_or(0, index_of_input), 0),
                },
                _ => (0, 0),
            };
            out.section(&Section { name_offset, link, info, ..*header });
            name_offset += section.name.len() as u32 + 1;
        }
    }

    fn index_of_symbol(&self, id: SymbolId) -> u32 {
        let symbol = &self.plan.program.symbols[id];
        match self.layout.locate_symbol(self.plan, symbol, 0).and_then(|location| location.section) {
            Some(section) if symbol.kind == STT_SECTION => self.plan.symbols.index_of_section[section],
            _ => self.plan.symbols.index_of_symbol[id],
        }
    }
}
