//! Decides which sections reach the output: all that are wanted or, with `--gc-sections`, all that are reachable.

use foldhash::HashMap;
use object::elf::*;

use super::Options;
use super::program::{Definition, InputSection, Program, SectionId, Symbol, SymbolId, Synthetic};
use super::script::Retention;

pub struct Live {
    pub sections: Vec<bool>,
    /// What garbage collection reached, if it ran.
    reached: Option<Reached>,
}

#[derive(Default)]
struct Reached {
    symbols: Vec<bool>,
    /// For each section of constants, the offsets that something refers to, in order.
    offsets: HashMap<SectionId, Vec<u64>>,
}

impl Live {
    /// Whether a symbol's section, if it has one, is in the output.
    pub fn has_home(&self, symbol: &Symbol) -> bool {
        !matches!(symbol.definition, Definition::Section(section) if !self.sections[section])
    }

    /// Whether what remains may refer to a symbol.
    pub fn uses(&self, symbol: SymbolId) -> bool {
        self.reached.as_ref().is_none_or(|reached| reached.symbols[symbol])
    }

    /// Whether what remains may refer to these bytes of a loaded section of constants.
    pub fn uses_bytes(&self, section: SectionId, start: u64, end: u64) -> bool {
        let Some(reached) = &self.reached else { return true };
        let offsets = reached.offsets.get(&section).map_or(&[][..], Vec::as_slice);
        offsets.get(offsets.partition_point(|&offset| offset < start)).is_some_and(|&offset| offset < end)
    }
}

pub fn find(program: &Program, options: &Options) -> Live {
    let retentions: Vec<_> =
        program.sections.iter().map(|section| options.script.retention(program, section)).collect();
    let is_allowed = |id: SectionId| program.sections[id].is_wanted && retentions[id] != Retention::Discarded;
    let allowed =
        (0..retentions.len()).map(|id| is_allowed(id) && leader(&program.sections[id]).is_none_or(is_allowed));
    let allowed: Vec<_> = allowed.collect();
    if !options.gc_sections {
        return Live { sections: allowed, reached: None };
    }
    let reached = Reached { symbols: vec![false; program.symbols.len()], ..Reached::default() };
    let mut marker = Marker { program, unvisited: allowed.clone(), queue: Vec::new(), reached };
    let companions = companions(program);
    for (id, section) in program.sections.iter().enumerate() {
        if retentions[id] == Retention::Kept || is_root(section, &companions) {
            marker.mark_section(id, 0);
        }
    }
    let named = options.entry_name().into_iter().chain(["_init", "_fini"]).chain(options.script.used_symbols());
    let named = named.chain(options.wanted.iter().map(String::as_str)).filter_map(|name| program.global(name));
    for &id in &program.globals {
        let symbol = &program.symbols[id];
        if matches!(symbol.definition, Definition::Section(_)) && program.is_dynamic(symbol, options) {
            marker.mark_symbol(id, 0);
        }
    }
    for id in named {
        marker.mark_symbol(id, 0);
    }
    while let Some(id) = marker.queue.pop() {
        marker.follow_relocations(&program.sections[id]);
        let related = program.sections[id].group.into_iter().chain([id]).filter_map(|id| companions.get(&id));
        related.flatten().for_each(|&companion| marker.mark_section(companion, 0));
    }
    let Marker { unvisited, mut reached, .. } = marker;
    reached.offsets.values_mut().for_each(|offsets| offsets.sort_unstable());
    let sections = allowed.iter().zip(unvisited).map(|(&allowed, unvisited)| allowed && !unvisited).collect();
    Live { sections, reached: Some(reached) }
}

/// The section that one with `SHF_LINK_ORDER` describes.
pub fn leader(section: &InputSection) -> Option<SectionId> {
    (section.is_wanted && section.header.link != 0).then_some(section.header.link as usize)
}

/// What lives with a section: those that describe it or, for a group with a loaded member, the whole group.
fn companions(program: &Program) -> HashMap<SectionId, Vec<SectionId>> {
    let mut companions = HashMap::<_, Vec<_>>::default();
    for section in program.sections.iter().filter(|section| section.header.is_loaded()) {
        companions.extend(section.group.map(|group| (group, vec![group])));
    }
    for (id, section) in program.sections.iter().enumerate() {
        if let Some(members) = section.group.and_then(|group| companions.get_mut(&group)) {
            members.push(id);
        }
        if let Some(leader) = leader(section) {
            companions.entry(leader).or_default().push(id);
        }
    }
    companions
}

fn is_root(section: &InputSection, companions: &HashMap<SectionId, Vec<SectionId>>) -> bool {
    let is_grouped = section.group.is_some_and(|group| companions.contains_key(&group));
    match section.header.kind {
        _ if section.header.has_flag(SHF_GNU_RETAIN) => true,
        _ if section.header.has_flag(SHF_LINK_ORDER) => false,
        SHT_GROUP => false,
        SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY => true,
        kind if kind == SHT_NOTE || !section.header.is_loaded() => !is_grouped,
        _ => {
            matches!(section.name, b".init" | b".fini" | b".jcr" | b".eh_frame")
                || [".init_array", ".ctors", ".dtors"].iter().any(|name| section.name.starts_with(name.as_bytes()))
        }
    }
}

struct Marker<'p, 'a> {
    program: &'p Program<'a>,
    unvisited: Vec<bool>,
    queue: Vec<SectionId>,
    reached: Reached,
}

impl Marker<'_, '_> {
    fn follow_relocations(&mut self, section: &InputSection) {
        // Debug and unwind information describes code, and is no reason to keep it.
        if !section.header.is_loaded() {
            return;
        }
        for relocation in &section.relocations {
            let definition = self.program.symbols[relocation.symbol].definition;
            let is_code = matches!(definition, Definition::Section(id) if self.program.sections[id].header.is_code());
            if !(is_code && section.is_unwind_table()) {
                self.mark_symbol(relocation.symbol, relocation.addend);
            }
        }
    }

    fn mark_symbol(&mut self, id: SymbolId, addend: i64) {
        let (program, symbol) = (self.program, &self.program.symbols[id]);
        let is_first = !std::mem::replace(&mut self.reached.symbols[id], true);
        match symbol.definition {
            Definition::Section(section) if symbol.kind == STT_SECTION => {
                self.mark_section(section, symbol.value.wrapping_add_signed(addend));
            }
            Definition::Section(section) => self.mark_section(section, symbol.value),
            Definition::Synthetic(synthetic) if is_first => {
                if let Synthetic::Start(name) | Synthetic::End(name) = program.synthetics[synthetic] {
                    let bounded = (0..program.sections.len()).filter(|&id| program.sections[id].name == name);
                    bounded.for_each(|id| self.mark_section(id, 0));
                }
            }
            _ => {}
        }
    }

    fn mark_section(&mut self, id: SectionId, offset: u64) {
        if self.program.sections[id].header.has_flag(SHF_MERGE) {
            self.reached.offsets.entry(id).or_default().push(offset);
        }
        if std::mem::take(&mut self.unvisited[id]) {
            self.queue.push(id);
        }
    }
}
