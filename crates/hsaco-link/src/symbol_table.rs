//! Chooses and orders the entries of `.symtab`.

use object::elf::*;

use super::live::Live;
use super::outline::{Destination, Outline, Part};
use super::program::{Definition, Program, Symbol, SymbolId};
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
    let (mut globals, mut private, mut public) = (Vec::new(), Vec::new(), Vec::new());
    for &id in &program.globals {
        let symbol = &program.symbols[id];
        if symbol.is_named_by_object && is_in_output(id, program, live, outline) {
            globals.push(id);
            if binding(symbol, options) == STB_LOCAL { private.push(id) } else { public.push(id) }
        }
    }

    let is_relocated = relocated_symbols(program, options);
    let mut locals = Vec::new();
    for id in program.files.iter().flat_map(|file| file.locals.clone()) {
        let symbol = &program.symbols[id];
        let is_wanted = is_relocated[id] || !is_discarded(program, symbol, options.discard);
        if is_wanted && is_ordinary_definition(symbol) && is_in_output(id, program, live, outline) {
            locals.push((symbol.file, Entry::Symbol(id)));
        }
    }
    if options.keeps_relocations() {
        locals.extend(section_entries(program, outline));
    }
    for id in private {
        locals.push((program.symbols[id].file, Entry::Symbol(id)));
    }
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

/// Whether what defines a symbol is in the output or, if no input does, whether something there uses it.
fn is_in_output(id: SymbolId, program: &Program, live: &Live, outline: &Outline) -> bool {
    let symbol = &program.symbols[id];
    match symbol.definition {
        Definition::Section(section) => match outline.destinations[section] {
            Some(Destination { pool: Some((pool, member)), .. }) => {
                outline.pools[pool].output_offset(member, symbol.value).is_some()
            }
            destination => destination.is_some(),
        },
        Definition::Undefined | Definition::Member(_) | Definition::Library(_) => live.uses(id),
        Definition::Synthetic(_) if symbol.name.starts_with(b"__start_") || symbol.name.starts_with(b"__stop_") => {
            live.uses(id)
        }
        _ => true,
    }
}

/// For each symbol, whether a relocation that is passed on to the output names it.
fn relocated_symbols(program: &Program, options: &Options) -> Vec<bool> {
    let mut is_relocated = vec![false; program.symbols.len()];
    if options.keeps_relocations() {
        for relocation in program.sections.iter().flat_map(|section| &section.relocations) {
            is_relocated[relocation.symbol] = true;
        }
    }
    is_relocated
}

/// Neither a section's symbol nor an input's null entry, which the output has its own of.
fn is_ordinary_definition(symbol: &Symbol) -> bool {
    let is_null = symbol.name.is_empty() && symbol.definition == Definition::Absolute && symbol.kind == STT_NOTYPE;
    symbol.kind != STT_SECTION && symbol.is_defined() && !is_null
}

fn is_discarded(program: &Program, symbol: &Symbol, discard: Discard) -> bool {
    let is_merged =
        matches!(symbol.definition, Definition::Section(id) if program.sections[id].header.has_flag(SHF_MERGE));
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
    let mut entries = Vec::new();
    for index in indices {
        for part in &outline.sections[index].parts {
            let file = match *part {
                Part::Input(id) if *outline.sections[index].name != *b"COMMON" => program.sections[id].file,
                Part::Pool(pool) if !program.sections[outline.pools[pool].members[0]].is_unwind_table() => None,
                _ => continue,
            };
            entries.push((file, Entry::Section(index)));
            break;
        }
    }
    entries
}
