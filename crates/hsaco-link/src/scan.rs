//! Goes through the relocations of loaded sections, for what they need: GOT slots, the loader's help, or an error.

use foldhash::HashMap;
use object::elf::*;

use super::live::Live;
use super::program::{Definition, InputSection, Program, SectionId, SymbolId, shown};
use super::relocation::{Field, Formula, Relocation};
use super::{Options, Report, Unresolved};

/// How many places an error lists for an undefined symbol.
const PLACES_SHOWN: usize = 3;

#[derive(Default)]
pub struct Needs {
    /// The symbols in the GOT, in order.
    pub slots: Vec<SymbolId>,
    pub slot_of: HashMap<SymbolId, usize>,
    pub dynamic: Vec<DynamicRelocation>,
}

pub struct DynamicRelocation {
    /// `None` is the GOT.
    pub section: Option<SectionId>,
    pub offset: u64,
    pub symbol: SymbolId,
    pub addend: i64,
    pub binding: Binding,
}

/// Who works out an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Linker,
    /// The loader adds the load address to the linker's result.
    Relative,
    /// The loader looks the symbol up.
    Symbolic,
}

pub fn binding(program: &Program, symbol: SymbolId, options: &Options) -> Binding {
    let symbol = &program.symbols[symbol];
    if program.is_preemptible(symbol, options) {
        Binding::Symbolic
    } else if options.is_position_independent() && !program.is_absolute(symbol) {
        Binding::Relative
    } else {
        Binding::Linker
    }
}

pub fn scan(program: &Program, live: &Live, options: &Options, report: &mut Report) -> Needs {
    let mut needs = Needs::default();
    if options.is_relocatable() {
        return needs;
    }
    let mut undefined = Vec::new();
    let loaded = program.sections.iter().enumerate().filter(|(id, it)| live.sections[*id] && it.header.is_loaded());
    for (id, section) in loaded {
        for relocation in section.relocations.iter().filter(|relocation| relocation.kind.field != Field::None) {
            let Relocation { offset, kind, symbol, addend } = *relocation;
            // The record of a function that is gone goes too.
            if section.is_unwind_table() && !live.has_home(&program.symbols[symbol]) {
                continue;
            }
            let unresolved = unresolved(program, live, symbol, options);
            if unresolved != Unresolved::Nothing {
                undefined.push((symbol, id, offset));
            }
            let binding = binding(program, symbol, options);
            if kind.formula == Formula::DistanceToSlot {
                needs.slots.push(symbol);
            } else if unresolved == Unresolved::Error {
                continue;
            } else if let Some(cause) = obstacle(program, section, relocation, binding, options) {
                let (kind, name) = (kind.name(), program.describe_symbol(&program.symbols[symbol]));
                report.error_with(|| {
                    let place = program.describe_place(id, offset);
                    format!("relocation {kind} cannot be used against '{name}': {cause}\n>>> referenced by {place}")
                });
            } else if kind.formula == Formula::Address && binding != Binding::Linker {
                needs.dynamic.push(DynamicRelocation { section: Some(id), offset, symbol, addend, binding });
            }
        }
    }
    report_undefined(program, live, undefined, options, report);

    needs.slots.sort_unstable_by_key(|&symbol| (program.symbols[symbol].binding == STB_LOCAL, symbol));
    needs.slots.dedup();
    for (slot, &symbol) in needs.slots.iter().enumerate() {
        needs.slot_of.insert(symbol, slot);
        let binding = binding(program, symbol, options);
        if binding != Binding::Linker {
            needs.dynamic.push(DynamicRelocation {
                section: None,
                offset: 8 * slot as u64,
                symbol,
                addend: 0,
                binding,
            });
        }
    }
    needs
}

/// Why neither the linker nor the loader can apply a relocation.
fn obstacle(
    program: &Program,
    section: &InputSection,
    relocation: &Relocation,
    binding: Binding,
    options: &Options,
) -> Option<&'static str> {
    let symbol = &program.symbols[relocation.symbol];
    match (relocation.kind.formula, binding) {
        (Formula::Address, Binding::Linker) | (Formula::Distance, Binding::Relative) => None,
        (Formula::Address, _) if relocation.kind.field != Field::Whole64 => {
            Some("its address is known only once it is loaded; use @rel32 or @gotpcrel32")
        }
        (Formula::Address, _) if section.header.has_flag(SHF_WRITE) || options.text_relocations => None,
        (Formula::Address, _) => Some("the loader would have to change a read-only section; make it writable"),
        (_, Binding::Symbolic) if symbol.is_defined() => {
            Some("another code object could replace it; make it .protected or .hidden, or use @gotpcrel32")
        }
        (_, Binding::Symbolic) => Some("it is not defined here, so its distance is unknown; use @gotpcrel32"),
        _ if options.is_position_independent() && symbol.definition == Definition::Absolute => {
            Some("it is absolute, so its distance depends on where the code is loaded")
        }
        _ => None,
    }
}

fn unresolved(program: &Program, live: &Live, symbol: SymbolId, options: &Options) -> Unresolved {
    let symbol = &program.symbols[symbol];
    match symbol.definition {
        _ if !live.has_home(symbol) => Unresolved::Error,
        _ if symbol.is_defined() || symbol.is_weak() => Unresolved::Nothing,
        _ if symbol.visibility() != STV_DEFAULT || symbol.binding == STB_LOCAL => Unresolved::Error,
        Definition::Library(_) => Unresolved::Nothing,
        _ => options.unresolved,
    }
}

fn report_undefined(
    program: &Program,
    live: &Live,
    mut references: Vec<(SymbolId, SectionId, u64)>,
    options: &Options,
    report: &mut Report,
) {
    references.sort_unstable();
    let mut by_symbol: Vec<_> = references.chunk_by(|left, right| left.0 == right.0).collect();
    by_symbol.sort_unstable_by_key(|references| (references[0].1, references[0].2));
    for references in by_symbol {
        let symbol = &program.symbols[references[0].0];
        let message = || {
            let name = program.describe_symbol(symbol);
            let mut message = match (symbol.definition, symbol.visibility()) {
                (Definition::Section(id), _) => {
                    let (file, section) = (program.file_name(symbol.file), shown(program.sections[id].name));
                    format!("relocation refers to a discarded section: {name}\n>>> defined at {file}:({section})")
                }
                (_, STV_DEFAULT) => format!("undefined symbol: {name}"),
                (_, STV_PROTECTED) => format!("undefined protected symbol: {name}"),
                _ => format!("undefined hidden symbol: {name}"),
            };
            for &(_, section, offset) in references.iter().take(PLACES_SHOWN) {
                message += &format!("\n>>> referenced by {}", program.describe_place(section, offset));
            }
            if references.len() > PLACES_SHOWN {
                message += &format!("\n>>> referenced {} more times", references.len() - PLACES_SHOWN);
            }
            message
        };
        match unresolved(program, live, references[0].0, options) {
            Unresolved::Warning => report.warning(message()),
            _ => report.error_with(message),
        }
    }
}
