//! Gathers the input sections and the linker's own tables into output sections.

use std::borrow::Cow;

use foldhash::HashMap;
use hsaco_elf::Section;
use object::elf::*;

use super::live::{Live, leader};
use super::merge::{self, Pool};
use super::program::{InputSection, Program, SectionId, shown};
use super::scan::Needs;
use super::script::{Assignment, Command, Description, Sorting};
use super::{Options, Report, Strip, unwind};

/// A section whose name is one of these, a dot and more, joins the first that fits.
#[rustfmt::skip]
const FAMILIES: &[&str] = &[
    ".text", ".rodata", ".data.rel.ro", ".data", ".bss.rel.ro", ".bss", ".ldata", ".lrodata", ".lbss", ".srodata",
    ".sdata", ".sbss", ".gcc_except_table", ".init_array", ".fini_array", ".ctors", ".dtors",
];

pub struct Outline<'a> {
    pub sections: Vec<OutputSection<'a>>,
    pub pools: Vec<Pool>,
    /// For each input section. The indices follow `sections` when those are put in order.
    pub destinations: Vec<Option<Destination>>,
    /// What the script assigns after the last section.
    pub last_assignments: Vec<&'a Assignment>,
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub section: usize,
    /// The pool, and the index among its members.
    pub pool: Option<(usize, usize)>,
}

#[derive(Default)]
pub struct OutputSection<'a> {
    pub name: Cow<'a, [u8]>,
    /// The type, the flags, the alignment and the size of an entry.
    pub header: Section,
    pub parts: Vec<Part<'a>>,
    /// Its index before the sections were put in order.
    pub number: usize,
    pub description: Option<&'a Description>,
    /// What the script assigns between the last section and this one.
    pub earlier_assignments: Vec<&'a Assignment>,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Input(SectionId),
    Pool(usize),
    Table(Table),
    /// The relocations of an input section, for `-r` and `--emit-relocs`.
    Relocations(SectionId),
    Assignment(&'a Assignment),
}

/// What the linker writes itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    BuildId,
    DynamicSymbols,
    GnuHash,
    Hash,
    Dynamic,
    DynamicNames,
    DynamicRelocations,
    Got,
    RelroPadding,
    StackNote,
    Symbols,
    SectionNames,
    SymbolNames,
}

const READ: u32 = SHF_ALLOC;
const WRITE: u32 = SHF_ALLOC | SHF_WRITE;

/// Each with its name, type, flags, alignment and entry size.
#[rustfmt::skip]
const TABLES: &[(Table, &str, u32, u32, u64, u64)] = &[
    (Table::BuildId,            ".note.gnu.build-id", SHT_NOTE,     READ,  4, 0),
    (Table::DynamicSymbols,     ".dynsym",            SHT_DYNSYM,   READ,  8, 24),
    (Table::GnuHash,            ".gnu.hash",          SHT_GNU_HASH, READ,  8, 0),
    (Table::Hash,               ".hash",              SHT_HASH,     READ,  4, 4),
    (Table::Dynamic,            ".dynamic",           SHT_DYNAMIC,  WRITE, 8, 16),
    (Table::DynamicNames,       ".dynstr",            SHT_STRTAB,   READ,  1, 0),
    (Table::DynamicRelocations, ".rela.dyn",          SHT_RELA,     READ,  8, 24),
    (Table::Got,                ".got",               SHT_PROGBITS, WRITE, 8, 0),
    (Table::RelroPadding,       ".relro_padding",     SHT_NOBITS,   WRITE, 1, 0),
    (Table::StackNote,          ".note.GNU-stack",    SHT_PROGBITS, 0,     1, 0),
    (Table::Symbols,            ".symtab",            SHT_SYMTAB,   0,     8, 24),
    (Table::SectionNames,       ".shstrtab",          SHT_STRTAB,   0,     1, 0),
    (Table::SymbolNames,        ".strtab",            SHT_STRTAB,   0,     1, 0),
];

impl Table {
    pub fn align(self) -> u64 {
        TABLES.iter().find(|row| row.0 == self).map_or(1, |row| row.4)
    }
}

impl Outline<'_> {
    pub fn named(&self, name: &[u8]) -> Option<usize> {
        self.sections.iter().position(|section| *section.name == *name)
    }

    /// The section that holds a table, and the table's index among its parts.
    pub fn find(&self, table: Table) -> Option<(usize, usize)> {
        for (index, section) in self.sections.iter().enumerate() {
            if let Some(part) =
                section.parts.iter().position(|part| matches!(*part, Part::Table(held) if held == table))
            {
                return Some((index, part));
            }
        }
        None
    }
}

impl OutputSection<'_> {
    /// Whether the loader may make it read-only once it is relocated.
    pub fn is_relro(&self, options: &Options) -> bool {
        #[rustfmt::skip]
        const NAMES: &[&str] = &[
            ".got", ".dynamic", ".data.rel.ro", ".bss.rel.ro", ".relro_padding", ".ctors", ".dtors", ".jcr", ".eh_frame",
            ".preinit_array", ".init_array", ".fini_array",
        ];
        let is_array = matches!(self.header.kind, SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY);
        let is_writable = self.header.is_loaded() && self.header.has_flag(SHF_WRITE);
        options.relro && is_writable && (is_array || NAMES.iter().any(|name| *name.as_bytes() == *self.name))
    }
}

pub fn gather<'a>(
    program: &'a Program,
    live: &Live,
    needs: &Needs,
    options: &'a Options,
    report: &mut Report,
) -> Outline<'a> {
    let mut gatherer =
        Gatherer { program, options, sections: Vec::new(), by_name: HashMap::default(), filed: Vec::new() };
    for description in options.script.descriptions() {
        let index = gatherer.open(description.name.as_bytes().into());
        gatherer.by_name.entry((description.name.as_bytes().into(), None)).or_insert(index);
        gatherer.sections[index].description = Some(description);
    }
    let (mut common, mut rest, mut unwind_tables) = (Vec::new(), Vec::new(), Vec::new());
    for (id, input) in program.sections.iter().enumerate().filter(|&(id, _)| live.sections[id]) {
        if input.name == b"COMMON" {
            common.push(id);
        } else if is_joined(input, options) && !gatherer.passes_on(input) {
            unwind_tables.push(id);
        } else {
            rest.push(id);
        }
    }
    for id in [common, rest, unwind_tables].concat() {
        gatherer.add_input(id);
    }
    for &(table, name, kind, flags, align, entry_size) in TABLES {
        if gatherer.wants(table, needs) {
            let header = Section { kind, flags: flags.into(), align, entry_size, ..Section::default() };
            gatherer.file(Part::Table(table), None, name.as_bytes(), &header);
        }
    }

    let (mut sections, mut pools) = (gatherer.finish(), Vec::new());
    for section in &mut sections {
        pool_parts(section, &mut pools, program, live, options, report);
    }
    let destinations = destinations(&sections, &pools, program);
    Outline { sections, pools, destinations, last_assignments: Vec::new() }
}

/// Where each input section has gone.
fn destinations(sections: &[OutputSection], pools: &[Pool], program: &Program) -> Vec<Option<Destination>> {
    let mut destinations = vec![None; program.sections.len()];
    for section in sections {
        for part in &section.parts {
            match *part {
                Part::Input(id) => destinations[id] = Some(Destination { section: section.number, pool: None }),
                Part::Pool(pool) => {
                    for (member, &id) in pools[pool].members.iter().enumerate() {
                        destinations[id] = Some(Destination { section: section.number, pool: Some((pool, member)) });
                    }
                }
                _ => {}
            }
        }
    }
    destinations
}

/// Whether it is an unwind table that is joined with the others, entry by entry.
fn is_joined(input: &InputSection, options: &Options) -> bool {
    input.is_unwind_table() && !options.is_relocatable()
}

/// `.text` for `.text.f`, and so on. Any other name stays.
fn family_name(name: &[u8]) -> &[u8] {
    for family in FAMILIES {
        if let Some([] | [b'.', ..]) = name.strip_prefix(family.as_bytes()) {
            return family.as_bytes();
        }
    }
    name
}

struct Gatherer<'a> {
    program: &'a Program<'a>,
    options: &'a Options,
    sections: Vec<OutputSection<'a>>,
    /// With a number for the sections that share a name and yet stay apart.
    by_name: HashMap<(Cow<'a, [u8]>, Option<usize>), usize>,
    /// For each section, its parts, with the index of the script's command that took each.
    filed: Vec<Vec<(usize, Part<'a>)>>,
}

impl<'a> Gatherer<'a> {
    fn open(&mut self, name: Cow<'a, [u8]>) -> usize {
        let number = self.sections.len();
        self.sections.push(OutputSection { name, number, ..OutputSection::default() });
        self.filed.push(Vec::new());
        number
    }

    fn section(&mut self, name: Cow<'a, [u8]>, apart: Option<usize>) -> usize {
        let key = (name, apart);
        self.by_name.get(&key).copied().unwrap_or_else(|| {
            let index = self.open(key.0.clone());
            self.by_name.insert(key, index);
            index
        })
    }

    /// Whether an input's relocations go into the output.
    fn passes_on(&self, input: &InputSection) -> bool {
        let is_thinned = input.is_unwind_table() && self.options.gc_sections && !self.options.is_relocatable();
        self.options.keeps_relocations() && !input.relocations.is_empty() && !is_thinned
    }

    fn add_input(&mut self, id: SectionId) {
        let input = &self.program.sections[id];
        let target = self.file(Part::Input(id), Some(id), input.name, &input.header);
        if self.passes_on(input) {
            let (kind, group) = (input.relocations_kind, input.header.flags & u64::from(SHF_GROUP));
            let (prefix, entry_size) = if kind == SHT_RELA { (".rela", 24) } else { (".rel", 16) };
            let index = self.section([prefix.as_bytes(), &self.sections[target].name].concat().into(), Some(target));
            let header =
                Section { kind, flags: group | u64::from(SHF_INFO_LINK), align: 8, entry_size, ..input.header };
            self.push(index, usize::MAX, Part::Relocations(id), &header);
        }
    }

    /// Puts a part where the script says or else where its name does, and returns the output section.
    fn file(&mut self, part: Part<'a>, id: Option<SectionId>, name: &'a [u8], header: &Section) -> usize {
        let file = self.program.file_name(id.and_then(|id| self.program.sections[id].file));
        let (index, command) = self.options.script.claim(file, name).unwrap_or_else(|| {
            let is_apart = self.options.is_relocatable()
                && (header.kind == SHT_GROUP || header.has_flag(SHF_GROUP | SHF_LINK_ORDER));
            (self.section(self.output_name(name).into(), id.filter(|_| is_apart)), usize::MAX)
        });
        self.push(index, command, part, header);
        index
    }

    fn output_name(&self, name: &'a [u8]) -> &'a [u8] {
        match name {
            _ if self.options.is_relocatable() => name,
            b"COMMON" => b".bss",
            _ if self.options.script.places_sections || self.options.arranged(name).is_some() => name,
            _ => family_name(name),
        }
    }

    fn push(&mut self, index: usize, command: usize, part: Part<'a>, new: &Section) {
        let header = &mut self.sections[index].header;
        if self.filed[index].is_empty() {
            (header.kind, header.entry_size) = (new.kind, new.entry_size);
        }
        header.kind = if header.kind == new.kind { new.kind } else { SHT_PROGBITS };
        header.entry_size = if header.entry_size == new.entry_size { new.entry_size } else { 0 };
        header.flags |= if self.options.is_relocatable() { new.flags } else { new.flags & !u64::from(SHF_GROUP) };
        header.align = header.align.max(new.align);
        self.filed[index].push((command, part));
    }

    fn wants(&self, table: Table, needs: &Needs) -> bool {
        let (options, is_dynamic) = (self.options, self.program.has_dynamic_tables(self.options));
        match table {
            Table::BuildId => options.build_id.is_some(),
            Table::DynamicSymbols | Table::Dynamic | Table::DynamicNames => is_dynamic,
            Table::GnuHash => is_dynamic && options.gnu_hash,
            Table::Hash => is_dynamic && options.sysv_hash,
            Table::DynamicRelocations => !needs.dynamic.is_empty(),
            Table::Got => {
                !needs.slots.is_empty()
                    || !options.is_relocatable() && self.program.global("_GLOBAL_OFFSET_TABLE_").is_some()
            }
            Table::RelroPadding => {
                let pads = options.relro_padding && !options.is_relocatable() && !options.script.places_sections;
                pads && self.sections.iter().any(|section| section.is_relro(options))
            }
            Table::StackNote => options.is_relocatable(),
            Table::Symbols | Table::SymbolNames => options.strip != Strip::All,
            Table::SectionNames => true,
        }
    }

    /// Puts the parts of each section in order.
    fn finish(mut self) -> Vec<OutputSection<'a>> {
        for (section, mut filed) in self.sections.iter_mut().zip(self.filed) {
            let commands = section.description.map_or(&[][..], |description| &description.commands);
            for (index, command) in commands.iter().enumerate() {
                if let Command::Assign(assignment) = command {
                    filed.push((index, Part::Assignment(assignment)));
                }
            }
            let by_default = match &*section.name {
                _ if self.options.script.places_sections || self.options.is_relocatable() => Sorting::None,
                b".init_array" | b".fini_array" => Sorting::Priority,
                b".ctors" | b".dtors" => Sorting::Name,
                _ => Sorting::None,
            };
            filed.sort_by_key(|(command, part)| {
                let sorting = match commands.get(*command) {
                    Some(Command::Take(pattern)) => pattern.sorting,
                    _ => by_default,
                };
                let Part::Input(id) = *part else { return (*command, Sorting::LAST) };
                let input = &self.program.sections[id];
                (*command, (sorting.key(input), leader(input)))
            });
            section.parts = filed.into_iter().map(|(_, part)| part).collect();
        }
        self.sections
    }
}

/// Replaces the inputs that are cut into pieces by their pools, each where its first member was.
fn pool_parts(
    section: &mut OutputSection,
    pools: &mut Vec<Pool>,
    program: &Program,
    live: &Live,
    options: &Options,
    report: &mut Report,
) {
    let mut groups = Vec::<Vec<SectionId>>::new();
    for part in std::mem::take(&mut section.parts) {
        let id = match part {
            Part::Input(id) if is_pooled(&program.sections[id], options) => id,
            _ => {
                section.parts.push(part);
                continue;
            }
        };
        let input = &program.sections[id];
        match groups.iter_mut().find(|group| share_a_pool(&program.sections[group[0]], input, options)) {
            Some(group) => group.push(id),
            None => {
                section.parts.push(Part::Pool(pools.len() + groups.len()));
                groups.push(vec![id]);
            }
        }
    }
    for members in groups {
        let pool = if is_joined(&program.sections[members[0]], options) {
            unwind::join(members, program, live)
        } else {
            merge::merge(members, program, live, options)
        };
        if let Err(cause) = &pool {
            report.error(format_args!("cannot make {}: {cause}", shown(&section.name)));
        }
        pools.push(pool.unwrap_or_default());
    }
}

fn is_pooled(input: &InputSection, options: &Options) -> bool {
    is_joined(input, options) || merge::is_mergeable(input, options)
}

fn share_a_pool(first: &InputSection, other: &InputSection, options: &Options) -> bool {
    is_joined(first, options) == is_joined(other, options) && merge::are_alike(first, other)
}
