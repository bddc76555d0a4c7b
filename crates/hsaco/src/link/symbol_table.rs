//! Chooses and orders the entries of `.symtab`.

use ::object::elf::*;

use super::live::Live;
use super::outline::{Outline, Part};
use super::program::{Home, Program, Symbol, SymbolId};
use super::{Discard, Options};

#[derive(Default)]
pub struct SymbolTable {
    /// Without the null entry. The local ones come first.
    pub entries: Vec<Entry>,
    pub local_count: usize,
    pub names_size: u64,
    /// The global symbols that the output has, in the order in which the inputs first name them.
    pub globals: Vec<SymbolId>,
    /// The index of each symbol's entry, and of each output section's; 0 if there is none.
    pub index_of_symbol: Vec<u32>,
    pub index_of_section: Vec<u32>,
}

#[derive(Clone, Copy)]
pub enum Entry {
    Symbol(SymbolId),
    /// An index into [`Outline::sections`].
    Section(usize),
}

/// The binding that a symbol has in the output.
pub fn binding(symbol: &Symbol, options: &Options) -> u8 {
    if symbol.is_private() && !options.is_relocatable() { STB_LOCAL } else { symbol.binding }
}

pub fn plan(program: &Program, live: &Live, outline: &Outline, options: &Options) -> SymbolTable {
    let is_present = |&id: &SymbolId| match program.symbols[id].home {
        Home::Section(section) => outline.destinations[section].is_some_and(|destination| {
            let offset = program.symbols[id].value;
            destination.pool.is_none_or(|(pool, member)| outline.pools[pool].place_of(member, offset).is_some())
        }),
        Home::Undefined | Home::Member(_) | Home::Library(_) => live.uses(id),
        Home::Mark(_) if program.symbols[id].name.starts_with(b"__start_") => live.uses(id),
        Home::Mark(_) if program.symbols[id].name.starts_with(b"__stop_") => live.uses(id),
        _ => true,
    };
    let named = program.globals.iter().copied().filter(|&id| program.symbols[id].is_named_by_object);
    let globals: Vec<_> = named.filter(is_present).collect();
    let (private, public): (Vec<_>, Vec<_>) =
        globals.iter().partition(|&&id| binding(&program.symbols[id], options) == STB_LOCAL);

    let mut is_relocated = vec![false; program.symbols.len()];
    if options.keeps_relocations() {
        let relocations = program.sections.iter().flat_map(|section| &section.relocations);
        relocations.for_each(|relocation| is_relocated[relocation.symbol] = true);
    }
    let is_kept = |&id: &SymbolId| {
        let symbol = &program.symbols[id];
        let is_null = symbol.name.is_empty() && symbol.home == Home::Absolute && symbol.kind == STT_NOTYPE;
        let is_wanted = is_relocated[id] || !is_discarded(program, symbol, options.discard);
        symbol.kind != STT_SECTION && symbol.is_defined() && !is_null && is_wanted
    };
    let with_file = |id: SymbolId| (program.symbols[id].file, Entry::Symbol(id));
    let locals = program.files.iter().flat_map(|file| file.locals.clone()).filter(is_kept).filter(is_present);
    let mut locals: Vec<_> = locals.map(with_file).collect();
    if options.keeps_relocations() {
        locals.extend(section_entries(program, outline));
    }
    locals.extend(private.into_iter().map(with_file));
    // An `STT_FILE` symbol speaks for the local ones that follow it.
    locals.sort_by_key(|(file, _)| file.unwrap_or(usize::MAX));

    let mut table = SymbolTable {
        local_count: locals.len(),
        entries: locals.into_iter().map(|(_, entry)| entry).chain(public.into_iter().map(Entry::Symbol)).collect(),
        names_size: 1,
        globals,
        index_of_symbol: vec![0; program.symbols.len()],
        index_of_section: vec![0; outline.sections.len()],
    };
    for (entry, index) in table.entries.iter().zip(1..) {
        match *entry {
            Entry::Section(section) => table.index_of_section[section] = index,
            Entry::Symbol(id) => {
                let name = program.symbols[id].name;
                table.index_of_symbol[id] = index;
                table.names_size += name.len() as u64 + u64::from(!name.is_empty());
            }
        }
    }
    table
}

fn is_discarded(program: &Program, symbol: &Symbol, discard: Discard) -> bool {
    let is_merged = matches!(symbol.home, Home::Section(id) if program.sections[id].header.has_flag(SHF_MERGE));
    match discard {
        Discard::Nothing => false,
        Discard::MergedTemporaries => is_merged && symbol.name.starts_with(b".L"),
        Discard::Temporaries => symbol.name.starts_with(b".L"),
        Discard::All => true,
    }
}

/// An entry for each section that a relocation could refer to, with the file of its first part.
fn section_entries(program: &Program, outline: &Outline) -> Vec<(Option<usize>, Entry)> {
    let mut indices: Vec<_> = (0..outline.sections.len()).collect();
    indices.sort_by_key(|&index| outline.sections[index].number);
    let file_of = |part: &Part| match *part {
        Part::Input(id) if *outline.sections[outline.destinations[id]?.section].name == *b"COMMON" => None,
        Part::Input(id) => Some(program.sections[id].file),
        Part::Pool(pool) => (!program.sections[outline.pools[pool].members[0]].is_unwind_table()).then_some(None),
        _ => None,
    };
    let entry = |index: usize| Some((outline.sections[index].parts.iter().find_map(file_of)?, Entry::Section(index)));
    indices.into_iter().filter_map(entry).collect()
}
