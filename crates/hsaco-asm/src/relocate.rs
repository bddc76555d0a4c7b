//! Settles each fixup after layout: it becomes a number to store, a relocation for the linker, or both.

use hsaco_abi::amdgpu::*;
use hsaco_abi::descriptor::{Bits, bits};
use hsaco_lex::shown;
use object::elf;

use super::expression::{Evaluator, Sum};
use super::host;
use super::layout::{local_distance, offset_in};
use super::parse::fits;
use super::source::Sources;
use super::symbol::{Definition, SymbolId};
use super::unit::{Fixup, FixupKind, Position, Unit};

pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: Option<SymbolId>,
    pub addend: i64,
}

/// How relocations use a symbol.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    None,
    /// Only through `.weakref`.
    Weak,
    Direct,
}

pub struct Relocations {
    /// For each section.
    pub sections: Vec<Vec<Relocation>>,
    /// For each symbol.
    pub uses: Vec<Use>,
}

/// Stores what is known in the unit's bytes, and returns the rest.
pub fn relocate(unit: &mut Unit, sources: &mut Sources) -> Relocations {
    let mut relocator = Relocator {
        unit,
        evaluator: Evaluator::new(unit),
        relocations: Relocations {
            sections: unit.sections.iter().map(|_| Vec::new()).collect(),
            uses: vec![Use::None; unit.symbols.len()],
        },
        stores: Vec::with_capacity(unit.fixups.len()),
    };
    for fixup in &unit.fixups {
        if let Err(message) = relocator.settle(fixup) {
            sources.error(fixup.place, message);
        }
    }
    let Relocator { mut relocations, stores, .. } = relocator;
    for (position, bits, value) in stores {
        bits.set(&mut unit.fragments[position.fragment as usize].bytes[position.offset..], value as u64);
    }
    for (section, relocations) in unit.sections.iter().zip(&mut relocations.sections) {
        if section.subsections.len() > 1 {
            relocations.sort_by_key(|relocation| relocation.offset);
        }
    }
    relocations
}

struct Relocator<'u> {
    unit: &'u Unit,
    evaluator: Evaluator<'u>,
    relocations: Relocations,
    stores: Vec<(Position, Bits, i64)>,
}

impl Relocator<'_> {
    fn settle(&mut self, fixup: &Fixup) -> Result<(), String> {
        let unit = self.unit;
        let (section, address) = (unit.section_of(fixup.position), unit.address(fixup.position).unwrap_or(0));
        let mut sum = self.evaluator.sum(fixup.value).map_err(|unknown| self.evaluator.explain(unknown))?;
        let mut relative = match fixup.kind {
            FixupKind::Data { relative, .. } => relative,
            FixupKind::Branch => true,
            FixupKind::Field(name, bits) => {
                let value = sum.as_number().map_err(|unknown| self.evaluator.explain(unknown))?;
                if value as u64 > bits.max() {
                    return Err(format!("'{name}' needs {value} in a field of {} bits", bits.width));
                }
                self.stores.push((fixup.position, bits, value));
                return Ok(());
            }
            FixupKind::Relocation { kind, offset } => {
                let offset = self.evaluator.sum(offset).map_err(|unknown| self.evaluator.explain(unknown))?;
                let place = offset.add.and_then(|label| self.evaluator.position(label)).unwrap_or(fixup.position);
                let section = unit.section_of(place);
                let offset = offset_in(section, offset, unit, &mut self.evaluator).filter(|_| sum.subtract.is_none());
                let offset = offset.ok_or("a relocation needs a place in a section, and one symbol at most")?;
                return self.add(section, offset, kind, sum).map(drop);
            }
        };
        if let Some(subtracted) = sum.subtract {
            // Less a label of this section is the same as relative to the fixup, but for a constant.
            let base = self.evaluator.position(subtracted).filter(|_| !relative);
            let distance = base.and_then(|base| unit.distance(base, fixup.position));
            let distance = distance.ok_or_else(|| self.cannot_subtract(subtracted))?;
            (sum.constant, sum.subtract, relative) = (sum.constant.wrapping_add(distance), None, true);
        } else if let Some(value) = self.known(sum, relative, fixup.position) {
            return self.store(fixup, value, sum.add.is_some());
        }
        let kind = self.relocation_type(fixup.kind, sum, relative)?;
        let addend = self.add(section, address, kind, sum)?;
        self.store(fixup, if unit.target.has_addends() { 0 } else { addend }, true)
    }

    fn cannot_subtract(&self, symbol: SymbolId) -> String {
        let name = shown(self.unit.symbols.name(symbol));
        match self.unit.symbols[symbol].definition {
            Definition::Undefined => format!("'{name}' is not defined, so it cannot be subtracted"),
            _ => format!("no relocation can subtract '{name}' here: it is in another section"),
        }
    }

    /// The value, if the linker cannot change it.
    fn known(&mut self, sum: Sum, relative: bool, here: Position) -> Option<i64> {
        let Some(symbol) = sum.add else { return Some(sum.constant) };
        if let Some(specifier) = sum.specifier {
            let Definition::Variable(value) = self.unit.symbols[symbol].definition else { return None };
            let value = self
                .evaluator
                .number(value)
                .ok()
                .filter(|_| specifier.absolute && self.unit.symbols[symbol].is_local())?;
            let value = value.wrapping_add(sum.constant);
            return Some(match specifier.relocation {
                R_AMDGPU_ABS32_LO => (value as u32).into(),
                R_AMDGPU_ABS32_HI => value >> 32,
                _ => value,
            });
        }
        local_distance(self.unit, &mut self.evaluator, here, sum).filter(|_| relative)
    }

    /// `is_distance` tells a branch to a label from one by a number of words.
    fn store(&mut self, fixup: &Fixup, mut value: i64, is_distance: bool) -> Result<(), String> {
        let size = if let FixupKind::Data { size, .. } = fixup.kind { size } else { 2 };
        if matches!(fixup.kind, FixupKind::Branch) && is_distance {
            if value % 4 != 0 {
                return Err("the branch's target is not a whole number of words away".into());
            }
            value = value / 4 - 1;
            if i16::try_from(value).is_err() {
                return Err(format!("the branch's target is {value} words away, more than 16 bits can hold"));
            }
        }
        if !fits(value, size) {
            return Err(format!("{value} does not fit in {} bits", 8 * size));
        }
        self.stores.push((fixup.position, bits(0, 0, 8 * u32::from(size)), value));
        Ok(())
    }

    fn relocation_type(&self, kind: FixupKind, sum: Sum, relative: bool) -> Result<u32, String> {
        let name = sum.add.map_or(&[][..], |symbol| self.unit.symbols.name(symbol));
        let undefined = sum.add.is_some_and(|symbol| self.unit.symbols[symbol].definition == Definition::Undefined);
        Ok(match (kind, sum.specifier, relative) {
            (FixupKind::Data { size, .. }, None, _) if self.unit.target.is_host => {
                host::relocation_type(size, relative)
            }
            (_, Some(specifier), _) if self.unit.target.is_host => {
                return Err(format!("'@{}' is only for GPUs", specifier.name));
            }
            (FixupKind::Data { size: size @ ..4, .. }, ..) => {
                return Err(format!("'{}' is not a number, and no relocation has {} bits", shown(name), 8 * size));
            }
            // Mesa's loader fills these in by name.
            _ if matches!(name, b"SCRATCH_RSRC_DWORD0" | b"SCRATCH_RSRC_DWORD1") => R_AMDGPU_ABS32_LO,
            (_, Some(specifier), _) => specifier.relocation,
            (FixupKind::Data { size: 4, .. }, _, true) => R_AMDGPU_REL32,
            (FixupKind::Data { size: 4, .. }, _, false) => R_AMDGPU_ABS32,
            (FixupKind::Data { .. }, _, true) => R_AMDGPU_REL64,
            (FixupKind::Data { .. }, _, false) => R_AMDGPU_ABS64,
            _ if undefined => return Err(format!("the label '{}' is not defined", shown(name))),
            _ => R_AMDGPU_REL16,
        })
    }

    /// Adds a relocation, against the section of a local symbol where that means the same. Returns its addend.
    fn add(&mut self, section: usize, offset: u64, kind: u32, sum: Sum) -> Result<i64, String> {
        let unit = self.unit;
        let (mut symbol, mut addend) = (sum.add, sum.constant);
        if let Some(mut id) = symbol {
            let mut usage = Use::Direct;
            if let Definition::WeakReference(target) = unit.symbols[id].definition {
                (id, usage) = (target, Use::Weak);
            }
            if unit.symbols[id].temporary && unit.symbols[id].definition == Definition::Undefined {
                return Err(format!("the label '{}' is not defined", shown(unit.symbols.name(id))));
            }
            if let Some(position) = self.evaluator.position(id).filter(|_| unit.symbols[id].is_local()) {
                let home = &unit.sections[unit.section_of(position)];
                // The linker finds a merged piece by the offset, which an addend would lead astray.
                let merged = home.attributes.flags & elf::SHF_MERGE != 0 && addend != 0;
                if !merged && home.attributes.flags & elf::SHF_TLS == 0 {
                    (id, addend) = (home.symbol, addend.wrapping_add(unit.address(position).unwrap_or(0) as i64));
                }
            }
            self.relocations.uses[id.index()] = self.relocations.uses[id.index()].max(usage);
            symbol = Some(id);
        }
        self.relocations.sections[section].push(Relocation { offset, kind, symbol, addend });
        Ok(addend)
    }
}
