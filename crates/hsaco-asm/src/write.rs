//! Writes the relocatable ELF file, with everything in the order in which LLVM has it.

use std::borrow::Cow;

use foldhash::HashMap;
use hsaco_elf::{Encoding, Header, Relocation, Section, StringTable, Symbol, Writer};
use hsaco_lex::{SourceLoc, shown};
use object::elf;

use super::expression::Evaluator;
use super::layout::write_fragment;
use super::limits;
use super::relocate::Relocations;
use super::source::Sources;
use super::symbol::{Definition, SymbolId};
use super::symbol_table::{SymbolSection, SymbolTable};
use super::unit::{self, Fragment, Gap, Unit};

const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
const ENCODING: Encoding = Encoding { is_64: true, is_big_endian: false };
const HEADER_SIZE: u16 = 64;

/// What a section of the file holds. Their contents follow one another in the order of the variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Contents {
    Section(usize),
    /// The group with this index among the groups.
    Group(usize),
    Symbols,
    Relocations(usize),
    Significant,
    Strings,
}

/// The sections of the file, and the index that everything has there.
#[derive(Default)]
struct Plan {
    /// The null section is not among them.
    contents: Vec<Contents>,
    sections: Vec<u32>,
    groups: Vec<Group>,
    group_indices: HashMap<SymbolId, usize>,
    symbols: Vec<u32>,
}

struct Group {
    index: u32,
    signature: SymbolId,
    /// Its flags, then its members.
    words: Vec<u32>,
}

impl Plan {
    fn new(unit: &Unit, relocations: &Relocations, symbols: &SymbolTable) -> Self {
        let mut plan = Self { symbols: vec![0; unit.symbols.len()], ..Self::default() };
        plan.add(Contents::Strings);
        for (number, section) in unit.sections.iter().enumerate() {
            let group = section.key.group.map(|signature| plan.group(signature, section.comdat));
            let first = plan.add(Contents::Section(number));
            plan.sections.push(first);
            let last =
                if relocations.sections[number].is_empty() { first } else { plan.add(Contents::Relocations(number)) };
            if let Some(group) = group {
                plan.groups[group].words.extend(first..=last);
            }
        }
        plan.contents.extend(unit.wants_significant.then_some(Contents::Significant));
        plan.add(Contents::Symbols);
        for (entry, index) in symbols.entries.iter().zip(1..) {
            plan.symbols[entry.id.index()] = index;
        }
        plan
    }

    fn add(&mut self, contents: Contents) -> u32 {
        self.contents.push(contents);
        self.contents.len() as u32
    }

    fn group(&mut self, signature: SymbolId, comdat: bool) -> usize {
        let number = *self.group_indices.entry(signature).or_insert(self.groups.len());
        if number == self.groups.len() {
            let index = self.add(Contents::Group(number));
            self.groups.push(Group { index, signature, words: vec![if comdat { elf::GRP_COMDAT } else { 0 }] });
        }
        number
    }
}

struct ObjectWriter<'a> {
    unit: &'a Unit,
    relocations: &'a Relocations,
    symbols: &'a SymbolTable,
    plan: Plan,
    evaluator: Evaluator<'a>,
    out: Writer,
}

/// The file, or `None` after an error.
pub fn write(unit: &Unit, relocations: &Relocations, symbols: &SymbolTable, sources: &mut Sources) -> Option<Vec<u8>> {
    let plan = Plan::new(unit, relocations, symbols);
    let size = check(unit, &plan, relocations, sources);
    if sources.failed {
        return None;
    }
    let mut writer =
        ObjectWriter { unit, relocations, symbols, plan, evaluator: Evaluator::new(unit), out: Writer::new(ENCODING) };
    let contents = writer.plan.contents.clone();
    let names: Vec<_> = contents.iter().map(|&contents| writer.name(contents)).collect();
    let symbol_names = symbols.entries.iter().map(|entry| symbol_name(unit, entry.id));
    let strings = StringTable::new(names.iter().map(|name| &**name).chain(symbol_names));
    let records = symbols.entries.len() + relocations.sections.iter().map(Vec::len).sum::<usize>();
    writer.out.bytes.reserve(size as usize + strings.bytes.len() + 32 * records + 128 * contents.len());
    writer.out.raw(&[0; HEADER_SIZE as usize]);

    let mut headers = vec![Section::default(); contents.len() + 1];
    let mut order: Vec<usize> = (0..contents.len()).collect();
    order.sort_by_key(|&index| contents[index]);
    for index in order {
        let mut header = writer.describe(contents[index]);
        header.name_offset = strings.offset(&names[index]);
        header.offset = writer.out.align(header.align as usize).offset();
        writer.contents(contents[index], &strings);
        header.size = header.size.max(writer.out.offset() - header.offset);
        headers[index + 1] = header;
    }
    let sections_offset = writer.out.align(8).offset();
    headers.iter().for_each(|header| writer.out.section(header));
    writer.out.bytes[..HEADER_SIZE.into()].copy_from_slice(&file_header(unit, sections_offset, headers.len() as u16));
    Some(writer.out.bytes)
}

/// Reports what an ELF file cannot hold, and returns the room that the unit's sections take.
fn check(unit: &Unit, plan: &Plan, relocations: &Relocations, sources: &mut Sources) -> u64 {
    let mut size = u64::from(HEADER_SIZE);
    for (section, relocations) in unit.sections.iter().zip(&relocations.sections) {
        size = size.next_multiple_of(section.align) + if section.is_nobits() { 0 } else { unit.size(section) };
        if size > limits::OBJECT_SIZE {
            sources.error(
                section.place,
                format!("the object file would be larger than {} MiB", limits::OBJECT_SIZE >> 20),
            );
            break;
        }
        if section.is_nobits()
            && !(relocations.is_empty() && section.fragments().all(|index| holds_only_zeros(&unit.fragments[index])))
        {
            let name = shown(&section.key.name);
            sources.error(section.place, format!("'{name}' takes no room in the file, so it can hold only zeros"));
        }
    }
    if plan.contents.len() >= usize::from(elf::SHN_LORESERVE) - 1 {
        sources
            .error(SourceLoc::default(), format!("the object file would have {} sections or more", elf::SHN_LORESERVE));
    }
    size
}

fn symbol_name(unit: &Unit, id: SymbolId) -> &[u8] {
    match unit.symbols.name(id) {
        _ if unit.symbols[id].kind == elf::STT_SECTION => b"",
        b"" => b".L0 ",
        name => name,
    }
}

fn file_header(unit: &Unit, sections_offset: u64, section_count: u16) -> Vec<u8> {
    let mut ident = [0; 16];
    ident[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    ident[7..9].copy_from_slice(&unit.target.abi());
    let mut out = Writer::new(ENCODING);
    out.header(&Header {
        ident,
        kind: elf::ET_REL,
        machine: unit.target.machine(),
        version: 1,
        sections_offset,
        flags: unit.target.elf_flags(),
        header_size: HEADER_SIZE,
        section_entry_size: 64,
        section_count,
        section_names_index: 1,
        ..Header::default()
    });
    out.bytes
}

impl<'a> ObjectWriter<'a> {
    fn name(&self, contents: Contents) -> Cow<'a, [u8]> {
        Cow::Borrowed(match contents {
            Contents::Section(number) => &self.unit.sections[number].key.name,
            Contents::Relocations(number) => {
                let prefix: &[u8] = if self.unit.target.has_addends() { b".rela" } else { b".rel" };
                return [prefix, &self.unit.sections[number].key.name].concat().into();
            }
            Contents::Group(_) => b".group",
            Contents::Symbols => b".symtab",
            Contents::Significant => b".llvm_addrsig",
            Contents::Strings => b".strtab",
        })
    }

    /// A section's header, but for its name and its place in the file.
    fn describe(&self, contents: Contents) -> Section {
        let (unit, plan) = (self.unit, &self.plan);
        let symbol_table = plan.contents.len() as u32;
        let table =
            |kind, align, entry_size| Section { kind, align, entry_size, link: symbol_table, ..Section::default() };
        match contents {
            Contents::Section(number) => {
                let section = &unit.sections[number];
                let unit::Attributes { kind, flags, entry_size } = section.attributes;
                let link = match section.key.linked.map(|id| unit.symbols[id].definition) {
                    Some(Definition::Label(position)) => plan.sections[unit.section_of(position)],
                    _ => 0,
                };
                Section {
                    flags: flags.into(),
                    link,
                    size: unit.size(section),
                    ..table(kind, section.align, entry_size)
                }
            }
            Contents::Relocations(number) => {
                let flags = if unit.sections[number].key.group.is_some() { elf::SHF_GROUP } else { elf::SHF_INFO_LINK };
                let base = if self.unit.target.has_addends() {
                    table(elf::SHT_RELA, 8, 24)
                } else {
                    table(elf::SHT_REL, 8, 16)
                };
                Section { flags: flags.into(), info: plan.sections[number], ..base }
            }
            Contents::Group(number) => {
                Section { info: plan.symbols[plan.groups[number].signature.index()], ..table(elf::SHT_GROUP, 4, 4) }
            }
            Contents::Symbols => {
                let locals = self.symbols.entries.partition_point(|entry| entry.binding == elf::STB_LOCAL);
                Section { link: 1, info: locals as u32 + 1, ..table(elf::SHT_SYMTAB, 8, 24) }
            }
            Contents::Significant => Section { flags: elf::SHF_EXCLUDE.into(), ..table(SHT_LLVM_ADDRSIG, 1, 0) },
            Contents::Strings => Section { link: 0, ..table(elf::SHT_STRTAB, 1, 0) },
        }
    }

    fn contents(&mut self, contents: Contents, strings: &StringTable) {
        let (unit, has_addends) = (self.unit, self.unit.target.has_addends());
        let Self { plan, out, .. } = self;
        match contents {
            Contents::Section(number) if unit.sections[number].is_nobits() => {}
            Contents::Section(number) => {
                for index in unit.sections[number].fragments() {
                    write_fragment(&unit.fragments[index], &mut self.evaluator, &mut out.bytes);
                }
            }
            Contents::Group(number) => plan.groups[number].words.iter().for_each(|&word| _ = out.u32(word)),
            Contents::Symbols => {
                out.symbol(&Symbol::default());
                for entry in &self.symbols.entries {
                    out.symbol(&Symbol {
                        index: 0,
                        name_offset: strings.offset(symbol_name(unit, entry.id)),
                        info: entry.binding << 4 | entry.kind,
                        other: unit.symbols[entry.id].visibility,
                        section: match entry.section {
                            SymbolSection::Section(number) => plan.sections[number] as u16,
                            SymbolSection::Group => plan.groups[plan.group_indices[&entry.id]].index as u16,
                            SymbolSection::Special(index) => index,
                        },
                        value: entry.value,
                        size: entry.size,
                    });
                }
            }
            Contents::Relocations(number) => {
                for relocation in &self.relocations.sections[number] {
                    let symbol = relocation.symbol.map_or(0, |id| plan.symbols[id.index()]);
                    let addend = has_addends.then_some(relocation.addend);
                    out.relocation(&Relocation { offset: relocation.offset, kind: relocation.kind, symbol, addend });
                }
            }
            Contents::Significant => {
                self.symbols.significant.iter().for_each(|id| _ = out.uleb128(plan.symbols[id.index()].into()));
            }
            Contents::Strings => _ = out.raw(&strings.bytes),
        }
    }
}

fn holds_only_zeros(fragment: &Fragment) -> bool {
    let fills = matches!(fragment.gap, Some((Gap::Fill { padding, .. }, _)) if !padding.is_zero());
    !fills && fragment.bytes.iter().all(|&byte| byte == 0)
}
