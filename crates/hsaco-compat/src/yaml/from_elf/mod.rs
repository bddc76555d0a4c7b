//! Describes an ELF file, leaving out whatever `yaml2obj` would choose by itself.

mod content;
mod dwarf;
mod naming;

use hsaco_elf::{Elf, Header, Record, Result, Section, Segment, Symbol, Symbols};
use naming::Naming;
use object::elf::*;

use super::default_entry_size;
use super::tree::{Map, Tree, bits, flags, hex, list, map, named, text, word};
use crate::elf_names::{self as names, MACHINES, OS_ABIS};

struct Describer<'a> {
    elf: Elf<'a>,
    /// In the order of the file, without the null section.
    sections: Vec<Section>,
    segments: Vec<Segment>,
    naming: Naming<'a>,
}

pub fn describe(elf: Elf<'_>) -> Result<Map<'_>> {
    let mut sections: Vec<_> = elf.sections()?.skip(1).collect();
    sections.sort_by_key(|section| section.offset);
    let mut this = Describer { elf, sections, segments: elf.segments()?.collect(), naming: Naming::new(elf)? };
    // The order of these steps decides which of several equal names goes without a suffix.
    let (symbols, dynamic_symbols) = (this.symbols(SHT_SYMTAB)?, this.symbols(SHT_DYNSYM)?);
    let debug = dwarf::describe(&elf);
    let sections = this.sections(&debug)?;
    let segments = this.segments()?;
    let debug = debug.into_iter().fold(map(), |all, (name, tree)| all.with(&name[1..], tree));
    Ok(map()
        .with("FileHeader", Tree::Map(this.header()?))
        .with_some("ProgramHeaders", (!segments.is_empty()).then(|| list(segments)))
        .with_some("Sections", (!sections.is_empty()).then(|| list(sections)))
        .with_some("Symbols", symbols)
        .with_some("DynamicSymbols", dynamic_symbols)
        .with_some("DWARF", (!debug.is_empty()).then_some(Tree::Map(debug))))
}

impl<'a> Describer<'a> {
    fn header(&mut self) -> Result<Map<'a>> {
        let header = self.elf.header;
        let names_table = match usize::from(header.section_names_index) {
            index if index == 0 || index > self.sections.len() => None,
            index => Some(self.naming.section(index)?).filter(|name| **name != *b".shstrtab"),
        };
        let is_count_elsewhere = header.sections_offset != 0 && header.section_count == 0;
        Ok(map()
            .with("Class", named(header.ident[4], &names::CLASSES))
            .with("Data", named(header.ident[5], &names::BYTE_ORDERS))
            .with_nonzero("OSABI", header.os_abi(), os_abi)
            .with_nonzero("ABIVersion", header.abi_version(), hex)
            .with("Type", named(header.kind, &names::FILE_TYPES))
            .with_nonzero("Machine", header.machine, machine)
            .with_nonzero("Flags", header.flags, |_| header_flags(&header))
            .with_nonzero("Entry", header.entry, hex)
            .with_some("SectionHeaderStringTable", names_table.map(text))
            .with_some("EShNum", is_count_elsewhere.then(|| hex(0_u8))))
    }

    fn symbols(&mut self, kind: u32) -> Result<Option<Tree<'a>>> {
        let Some(section) = self.elf.section_of_kind(kind)?.filter(|section| section.size > 0) else { return Ok(None) };
        let table = self.elf.symbols_in(&section)?;
        let symbols = table.iter().skip(1).map(|symbol| self.symbol(&section, &table, &symbol));
        Ok(Some(list(symbols.collect::<Result<Vec<_>>>()?)))
    }

    fn symbol(&mut self, section: &Section, table: &Symbols<'a>, symbol: &Symbol) -> Result<Map<'a>> {
        let name = self.naming.symbol(section, table, symbol)?;
        let is_special = symbol.section >= SHN_LORESERVE;
        let defined_in = (!is_special && !symbol.is_undefined()).then(|| self.naming.section(symbol.section.into()));
        Ok(map()
            .with_some("Name", (!name.is_empty()).then(|| text(name)))
            .with_nonzero("Type", symbol.kind(), |kind| named(kind, &names::SYMBOL_TYPES))
            .with_some("Section", defined_in.transpose()?.map(text))
            .with_some("Index", is_special.then(|| named(symbol.section, &names::SPECIAL_SECTIONS)))
            .with_nonzero("Binding", symbol.binding(), |binding| named(binding, &names::BINDINGS))
            .with_nonzero("Value", symbol.value, hex)
            .with_nonzero("Size", symbol.size, hex)
            .with_nonzero("Other", symbol.other, symbol_other))
    }

    fn sections(&mut self, debug: &[(&str, Tree)]) -> Result<Vec<Map<'a>>> {
        let offsets = self.unexpected_offsets();
        let mut described = Vec::new();
        for section in self.elf.sections()? {
            let name = self.elf.section_name(&section)?;
            let is_in_dwarf = debug.iter().any(|entry| entry.0.as_bytes() == name);
            let common = self.common_keys(&section)?.with_some("Offset", offsets[section.index].map(hex));
            let content = if is_in_dwarf { content::info(&section) } else { self.content(&section)? };
            let is_implied = match section.kind {
                _ if section.index == 0 => section == Section::default(),
                SHT_STRTAB | SHT_SYMTAB | SHT_DYNSYM => !section.is_loaded(),
                _ => is_in_dwarf && dwarf::has_implied_header(&section, name),
            };
            if !is_implied {
                described.push((if section.index == 0 { 0 } else { section.offset }, common.join(content)));
            }
        }
        described.sort_by_key(|(offset, _)| *offset);
        let described = described.into_iter().map(|(_, section)| section);
        Ok(described.chain(self.header_table()?).collect())
    }

    fn common_keys(&mut self, section: &Section) -> Result<Map<'a>> {
        let (name, machine) = (self.naming.section(section.index)?, self.elf.header.machine);
        let link = (section.link != 0).then(|| self.naming.section(section.link as usize)).transpose();
        let link =
            link.map_err(|error| error.within(format_args!("unable to resolve sh_link of section {}", section.index)))?;
        let is_usual_size = section.entry_size == default_entry_size(section.kind, &name, self.elf.encoding);
        Ok(map()
            .with_some("Name", (!name.is_empty()).then(|| text(name)))
            .with("Type", named(section.kind, &names::section_types(machine)))
            .with_nonzero("Flags", section.flags, |flags| bits(flags, &names::section_flags(machine)))
            .with_nonzero("Address", section.address, hex)
            .with_some("Link", link.map(text))
            .with_nonzero("AddressAlign", section.align, hex)
            .with_some("EntSize", (!is_usual_size).then(|| hex(section.entry_size))))
    }

    /// By section index, the offset of each section that does not lie right after the one before it.
    fn unexpected_offsets(&self) -> Vec<Option<u64>> {
        let header = self.elf.header;
        let mut next = match header.segments_offset {
            0 => Header::size(self.elf.encoding) as u64,
            start => start.wrapping_add(u64::from(header.segment_entry_size) * u64::from(header.segment_count)),
        };
        let mut offsets = vec![None; 1 + self.sections.len()];
        for (position, section) in self.sections.iter().enumerate() {
            if next.checked_next_multiple_of(section.align.max(1)) != Some(section.offset) {
                offsets[section.index] = Some(section.offset);
            }
            let takes_room = section.kind != SHT_NOBITS || self.is_padded_into_file(position);
            next = section.offset.wrapping_add(if takes_room { section.size } else { 0 });
        }
        offsets
    }

    /// Whether an `SHT_NOBITS` section takes room in the file, because its segment has data after it.
    fn is_padded_into_file(&self, position: usize) -> bool {
        self.segments.iter().filter(|segment| holds(segment, &self.sections[position])).any(|segment| {
            self.sections[position..].iter().any(|later| later.kind != SHT_NOBITS && holds(segment, later))
        })
    }

    /// The entry that gives the order of the section headers, if that is not the order of the file.
    fn header_table(&mut self) -> Result<Option<Map<'a>>> {
        if self.sections.is_sorted_by_key(|section| section.index) {
            return Ok(None);
        }
        let names = (1..=self.sections.len()).map(|index| Ok(map().with("Name", text(self.naming.section(index)?))));
        let names = list(names.collect::<Result<Vec<_>>>()?);
        Ok(Some(map().with("Type", word("SectionHeaderTable")).with("Sections", names)))
    }

    fn segments(&mut self) -> Result<Vec<Map<'a>>> {
        let mut described = Vec::new();
        for segment in &self.segments {
            let mut inside = self.sections.iter().filter(|section| holds(segment, section));
            let first = inside.next();
            let last = inside.next_back().or(first);
            let first_name = first.map(|section| self.naming.section(section.index)).transpose()?;
            let last_name = last.map(|section| self.naming.section(section.index)).transpose()?;
            let has_other_address = segment.physical_address != segment.address;
            described.push(
                map()
                    .with("Type", named(segment.kind, &names::SEGMENT_TYPES))
                    .with_nonzero("Flags", segment.flags, |flags| bits(flags, &names::SEGMENT_FLAGS))
                    .with_some("FirstSec", first_name.map(text))
                    .with_some("LastSec", last_name.map(text))
                    .with_nonzero("VAddr", segment.address, hex)
                    .with_some("PAddr", has_other_address.then(|| hex(segment.physical_address)))
                    .with_some("Align", (segment.align != 1).then(|| hex(segment.align)))
                    .with("Offset", hex(segment.offset)),
            );
        }
        Ok(described)
    }
}

fn os_abi<'a>(abi: u8) -> Tree<'a> {
    OS_ABIS.iter().find(|row| row.0 == abi).map_or(hex(abi), |row| word(row.1[0]))
}

fn machine<'a>(number: u16) -> Tree<'a> {
    MACHINES.iter().find(|row| row.number == number).map_or(hex(number), |row| word(row.name))
}

fn header_flags<'a>(header: &Header) -> Tree<'a> {
    flags(names::header_flags(header).into_iter().filter(|flag| flag.is_in(header)).map(|flag| flag.name))
}

/// `st_other`: the visibility by name, and any other bits as a number.
fn symbol_other<'a>(other: u8) -> Tree<'a> {
    let (visibility, rest) = (other & 3, other & !3);
    let mut items = Vec::new();
    if visibility != 0 {
        items.push(named(visibility, &names::VISIBILITIES));
    }
    if rest != 0 {
        items.push(word(rest));
    }
    Tree::Row(items)
}

/// Whether a section lies in a segment. One that is empty and on the segment's edge, or has no bytes, goes by address.
fn holds(segment: &Segment, section: &Section) -> bool {
    let file_end = segment.offset.wrapping_add(segment.file_size);
    let is_in_memory = (segment.address..=segment.address.wrapping_add(segment.memory_size)).contains(&section.address);
    let is_in_file = section.offset >= segment.offset && section.offset.wrapping_add(section.size) <= file_end;
    let is_on_edge = section.size == 0 && (section.offset == segment.offset || section.offset == file_end);
    match section.kind {
        SHT_NULL => false,
        _ if is_in_file => !is_on_edge || is_in_memory,
        kind => kind == SHT_NOBITS && is_in_memory,
    }
}
