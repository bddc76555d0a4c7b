//! Which symbols the object file has, and what it says of each.

use foldhash::{HashMap, HashSet};
use hsaco_abi::amdgpu::SHN_AMDGPU_LDS;
use hsaco_lex::shown;
use object::elf;

use super::expression::{Evaluator, Expr};
use super::parse::combine_types;
use super::relocate::{Relocations, Use};
use super::source::Sources;
use super::symbol::{Definition, SymbolId};
use super::unit::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolSection {
    /// One of the unit's sections.
    Section(usize),
    /// The section that lists the group which this symbol names.
    Group,
    /// A reserved section index.
    Special(u16),
}

pub struct Entry {
    pub id: SymbolId,
    pub section: SymbolSection,
    pub value: u64,
    pub size: u64,
    pub binding: u8,
    pub kind: u8,
}

pub struct SymbolTable {
    /// The local ones come first. The null symbol is not among them.
    pub entries: Vec<Entry>,
    /// The contents of `.llvm_addrsig`.
    pub significant: Vec<SymbolId>,
}

pub fn build(unit: &Unit, relocations: &mut Relocations, sources: &mut Sources) -> SymbolTable {
    let mut evaluator = Evaluator::new(unit);
    let mut significant = Vec::new();
    for &id in unit.significant.iter().filter(|&&id| unit.symbols[id].rank != 0) {
        let label = evaluator.position(id).filter(|_| unit.symbols[id].temporary);
        let id = label.map_or(id, |position| unit.sections[unit.section_of(position)].symbol);
        relocations.uses[id.index()] = relocations.uses[id.index()].max(Use::Direct);
        significant.push(id);
    }
    let signatures: HashSet<_> = unit.sections.iter().filter_map(|section| section.key.group).collect();
    let (mut entries, mut faults) = (Vec::new(), Vec::new());
    for id in unit.symbols.ids() {
        let (symbol, usage) = (&unit.symbols[id], relocations.uses[id.index()]);
        let needed = usage != Use::None || !signatures.is_empty() && signatures.contains(&id);
        if !needed && (symbol.rank == 0 || symbol.temporary || symbol.kind == elf::STT_SECTION) {
            continue;
        }
        match entry(unit, id, usage, signatures.contains(&id), &mut evaluator) {
            Ok(None) if needed => faults.push((id, "it stands for nothing that this file defines".into())),
            Ok(entry) => entries.extend(entry),
            Err(message) => faults.push((id, message)),
        }
    }
    if !faults.is_empty() {
        let places: HashMap<_, _> = unit.places.iter().copied().collect();
        for (id, message) in faults {
            let message = format!("'{}' cannot be in the symbol table: {message}", shown(unit.symbols.name(id)));
            sources.error(places.get(&id).copied().unwrap_or_default(), message);
        }
    }
    entries.sort_by_key(|entry| (entry.binding != elf::STB_LOCAL, unit.symbols[entry.id].rank.wrapping_sub(1)));
    SymbolTable { entries, significant }
}

/// `None` for a symbol that is only another name for one of another file.
fn entry(
    unit: &Unit,
    id: SymbolId,
    usage: Use,
    is_signature: bool,
    evaluator: &mut Evaluator,
) -> Result<Option<Entry>, String> {
    let symbol = &unit.symbols[id];
    let mut entry = Entry {
        id,
        section: SymbolSection::Special(elf::SHN_UNDEF),
        value: 0,
        size: 0,
        binding: elf::STB_LOCAL,
        kind: symbol.kind,
    };
    let mut size = symbol.size;
    match (symbol.definition, evaluator.position(id)) {
        (_, Some(position)) => {
            let section = unit.section_of(position);
            (entry.section, entry.value) = (SymbolSection::Section(section), unit.address(position).unwrap_or(0));
            // Another name for a label is like that label, in whatever it does not say itself.
            let mut base = id;
            while let Definition::Variable(value) = unit.symbols[base].definition
                && let Some(next) = evaluator.sum(value).ok().and_then(|sum| sum.add)
            {
                base = next;
                size = size.or(unit.symbols[base].size);
            }
            if unit.symbols[base].kind != elf::STT_SECTION {
                entry.kind = combine_types(unit.symbols[base].kind, entry.kind);
                if unit.sections[section].attributes.flags & elf::SHF_TLS != 0 {
                    entry.kind = elf::STT_TLS;
                }
            }
        }
        (Definition::Variable(value), None) => {
            let sum = evaluator.variable(id, value).map_err(|unknown| evaluator.explain(unknown))?;
            if sum.add.is_some() && sum.subtract.is_none() {
                return Ok(None);
            }
            entry.value = sum.as_number().map_err(|unknown| evaluator.explain(unknown))? as u64;
            entry.section = SymbolSection::Special(elf::SHN_ABS);
        }
        (Definition::Common { size: bytes, align, lds }, _) => {
            entry.section = SymbolSection::Special(if lds { SHN_AMDGPU_LDS } else { elf::SHN_COMMON });
            (entry.value, size) = (align.into(), size.or(Some(Expr::Known(bytes as i64))));
        }
        (Definition::WeakReference(_), _) => return Ok(None),
        _ if is_signature && usage == Use::None => entry.section = SymbolSection::Group,
        _ => entry.binding = if usage == Use::Weak { elf::STB_WEAK } else { elf::STB_GLOBAL },
    }

    entry.binding = symbol.binding.unwrap_or(entry.binding);
    if let Some(size) = size {
        entry.size =
            evaluator.number(size).map_err(|unknown| format!("for its size, {}", evaluator.explain(unknown)))? as u64;
    }
    Ok(Some(entry))
}
