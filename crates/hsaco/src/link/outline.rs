//! Gathers the input sections and the linker's own tables into output sections.

use std::borrow::Cow;

use ::object::elf::*;
use foldhash::HashMap;

use super::live::{Live, leader};
use super::merge::{self, Pool};
use super::program::{InputSection, Program, SectionId, shown};
use super::scan::Needs;
use super::script::{Assignment, Command, Description, Sorting};
use super::{Options, Report, Strip, unwind};
use crate::object::Section;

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
        let is_it = |part: &Part| matches!(part, Part::Table(other) if *other == table);
        self.sections
            .iter()
            .enumerate()
            .find_map(|(index, section)| Some((index, section.parts.iter().position(is_it)?)))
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
    let ids = (0..program.sections.len()).filter(|&id| live.sections[id]);
    let (common, rest): (Vec<_>, Vec<_>) = ids.partition(|&id| program.sections[id].name == b"COMMON");
    let comes_last = |&id: &SectionId| {
        let section = &program.sections[id];
        section.is_unwind_table() && !options.is_relocatable() && !gatherer.passes_on(section)
    };
    let (unwind_tables, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(comes_last);
    for id in common.into_iter().chain(rest).chain(unwind_tables) {
        gatherer.add_input(id);
    }
    for &(table, name, kind, flags, align, entry_size) in TABLES {
        if gatherer.wants(table, needs) {
            let header = Section { kind, flags: flags.into(), align, entry_size, ..Section::default() };
            gatherer.file(Part::Table(table), None, name.as_bytes(), &header);
        }
    }

    let (mut pools, mut destinations) = (Vec::new(), vec![None; program.sections.len()]);
    let mut sections = gatherer.finish();
    for section in &mut sections {
        pool_parts(section, &mut pools, program, live, options, report);
        for part in &section.parts {
            let destination = |pool| Some(Destination { section: section.number, pool });
            match *part {
                Part::Input(id) => destinations[id] = destination(None),
                Part::Pool(pool) => {
                    let members = pools[pool].members.iter().enumerate();
                    members.for_each(|(member, &id)| destinations[id] = destination(Some((pool, member))));
                }
                _ => {}
            }
        }
    }
    Outline { sections, pools, destinations, last_assignments: Vec::new() }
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
        let is_of = |family: &&[u8]| name.strip_prefix(*family).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
        match name {
            _ if self.options.is_relocatable() => name,
            b"COMMON" => b".bss",
            _ if self.options.script.places_sections || self.options.arranged(name).is_some() => name,
            _ => FAMILIES.iter().map(|family| family.as_bytes()).find(is_of).unwrap_or(name),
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
        let input = |part: &Part| if let Part::Input(id) = *part { Some(&self.program.sections[id]) } else { None };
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
                (*command, input(part).map(|input| (sorting.key(input), leader(input))).unwrap_or(Sorting::LAST))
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
    let is_joined = |input: &InputSection| input.is_unwind_table() && !options.is_relocatable();
    let mut groups = Vec::<Vec<SectionId>>::new();
    section.parts.retain_mut(|part| {
        let Part::Input(id) = *part else { return true };
        let input = &program.sections[id];
        if !is_joined(input) && !merge::is_mergeable(input, options) {
            return true;
        }
        let fits = |first: &InputSection| is_joined(first) == is_joined(input) && merge::are_alike(first, input);
        if let Some(group) = groups.iter_mut().find(|group| fits(&program.sections[group[0]])) {
            group.push(id);
            return false;
        }
        *part = Part::Pool(pools.len() + groups.len());
        groups.push(vec![id]);
        true
    });
    for members in groups {
        let pool = match is_joined(&program.sections[members[0]]) {
            true => unwind::join(members, program, live),
            false => merge::merge(members, program, live, options),
        };
        let fail = |cause| report.error(format_args!("cannot make {}: {cause}", shown(&section.name)));
        pools.push(pool.map_err(fail).unwrap_or_default());
    }
}
