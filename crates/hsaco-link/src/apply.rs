//! Applies the inputs' relocations, or passes them on to the loader or to a later link.

use hsaco_abi::amdgpu::{R_AMDGPU_ABS64, R_AMDGPU_NONE, R_AMDGPU_RELATIVE64};
use hsaco_elf::{Section, Writer};
use object::elf::*;

use super::image::Image;
use super::layout::Layout;
use super::outline::Table;
use super::program::{Definition, InputSection, SectionId, SymbolId};
use super::relocation::{Field, Formula, Relocation};
use super::scan::{self, Binding, DynamicRelocation};
use super::{Plan, Report};

pub struct Relocator<'a> {
    plan: Plan<'a>,
    layout: &'a Layout,
    got: u64,
}

impl<'a> Relocator<'a> {
    pub fn new(plan: Plan<'a>, layout: &'a Layout) -> Self {
        Self { plan, layout, got: layout.address_of_table(plan, Table::Got) }
    }

    /// Changes an input section, which has been put into `file`, in the section with this `header`.
    pub fn relocate(&self, id: SectionId, header: &Section, file: &mut Image, report: &mut Report) {
        let Self { plan, layout, .. } = *self;
        let section = &plan.program.sections[id];
        for relocation in &section.relocations {
            let Some(location) = layout.locate_byte(plan, id, relocation.offset) else { continue };
            let offset = location.address - location.section.map_or(0, |index| layout.headers[index].address);
            let field = relocation.kind.field;
            let stored = match section.relocations_kind {
                _ if offset.saturating_add(field.size() as u64) > header.size => {
                    Err("runs past the end of its entry".into())
                }
                _ if !plan.options.is_relocatable() => self
                    .value(section, relocation, location.address)
                    .and_then(|value| value.map(|value| field.encode(value)).transpose()),
                SHT_REL => field.encode_addend(self.passed_on(id, relocation).addend.unwrap_or(0)).map(Some),
                _ => Ok(None),
            };
            if let Ok(Some(bytes)) = stored {
                file.put_field(header.offset + offset, bytes, field.size());
            }
            if let Err(cause) = stored {
                report.error_with(|| {
                    let (place, kind) = (plan.program.describe_place(id, relocation.offset), relocation.kind.name());
                    let name = plan.program.describe_symbol(&plan.program.symbols[relocation.symbol]);
                    format!("{place}: relocation {kind} {cause}; it refers to '{name}'")
                });
            }
        }
    }

    /// What to store at the address `place`; `None` if that is left to the loader.
    #[inline]
    fn value(&self, section: &InputSection, relocation: &Relocation, place: u64) -> Result<Option<i64>, String> {
        let Relocation { kind, symbol, addend, .. } = *relocation;
        let Plan { program, options, needs, .. } = self.plan;
        let address = || self.address_of(symbol, addend);
        let value = match kind.formula {
            _ if kind.field == Field::None => return Ok(None),
            Formula::Address if section.header.is_loaded() => match scan::binding(program, symbol, options) {
                Binding::Linker => address(),
                Binding::Relative if options.apply_dynamic_relocations => address(),
                Binding::Symbolic if options.apply_dynamic_relocations && addend != 0 => addend as u64,
                _ => return Ok(None),
            },
            Formula::Address => match self.layout.locate_symbol(self.plan, &program.symbols[symbol], addend) {
                Some(location) => location.address,
                None if section.is_debug() => tombstone(section, kind.field),
                None => addend as u64,
            },
            Formula::Distance => address().wrapping_sub(place),
            Formula::DistanceToSlot => {
                let slot = needs.slot_of.get(&symbol).filter(|_| section.header.is_loaded());
                let slot = *slot.ok_or("is in a section that is not loaded")? as u64;
                (self.got + 8 * slot).wrapping_add_signed(addend).wrapping_sub(place)
            }
        };
        Ok(Some(value as i64))
    }

    /// An undefined symbol counts as 0.
    pub fn address_of(&self, symbol: SymbolId, addend: i64) -> u64 {
        self.layout
            .locate_symbol(self.plan, &self.plan.program.symbols[symbol], addend)
            .map_or(addend as u64, |it| it.address)
    }

    pub fn write_got(&self, out: &mut Writer) {
        let Plan { program, options, needs, .. } = self.plan;
        for &symbol in &needs.slots {
            out.u64(match scan::binding(program, symbol, options) {
                Binding::Linker => self.address_of(symbol, 0),
                Binding::Relative if options.apply_dynamic_relocations => self.address_of(symbol, 0),
                _ => 0,
            });
        }
    }

    pub fn write_dynamic_relocations(&self, out: &mut Writer) {
        let mut index_of = vec![0; self.plan.program.symbols.len()];
        for (&(id, _), index) in self.plan.dynamic.symbols.iter().zip(1..) {
            index_of[id] = index;
        }
        let entry = |&DynamicRelocation { section, offset, symbol, addend, binding }: &DynamicRelocation| {
            let offset = match section {
                Some(id) => self.layout.locate_byte(self.plan, id, offset).unwrap_or_default().address,
                None => self.got + offset,
            };
            let (kind, symbol, addend) = match binding {
                Binding::Symbolic => (R_AMDGPU_ABS64, index_of[symbol], addend),
                _ => (R_AMDGPU_RELATIVE64, 0, self.address_of(symbol, addend) as i64),
            };
            hsaco_elf::Relocation { offset, kind, symbol, addend: Some(addend) }
        };
        let mut entries: Vec<_> = self.plan.needs.dynamic.iter().map(entry).collect();
        entries.sort_by_key(|entry| (entry.symbol, entry.offset));
        entries.iter().for_each(|entry| out.relocation(entry));
    }

    /// Writes the relocations of an input section, in terms of the output.
    pub fn write_relocations(&self, id: SectionId, with_addends: bool, out: &mut Writer) {
        for relocation in &self.plan.program.sections[id].relocations {
            let entry = self.passed_on(id, relocation);
            out.relocation(&hsaco_elf::Relocation { addend: entry.addend.filter(|_| with_addends), ..entry });
        }
    }

    fn passed_on(&self, id: SectionId, relocation: &Relocation) -> hsaco_elf::Relocation {
        let Self { plan, layout, .. } = *self;
        let (symbol, addend) = (&plan.program.symbols[relocation.symbol], relocation.addend);
        let place = layout.locate_byte(plan, id, relocation.offset);
        let target = match (symbol.definition, layout.locate_symbol(plan, symbol, addend)) {
            (Definition::Section(_), None) => None,
            (Definition::Section(_), Some(location)) if symbol.kind == STT_SECTION => location.section.map(|index| {
                (
                    plan.symbols.index_of_section[index],
                    location.address.wrapping_sub(layout.headers[index].address) as i64,
                )
            }),
            _ => Some((plan.symbols.index_of_symbol[relocation.symbol], addend)),
        };
        let (kind, (symbol, addend)) =
            place.and(target).map_or((R_AMDGPU_NONE, (0, addend)), |it| (relocation.kind.number, it));
        hsaco_elf::Relocation { offset: place.unwrap_or_default().address, kind, symbol, addend: Some(addend) }
    }
}

/// What debug information says for an address that is gone. In some lists, 0 would mean their end.
fn tombstone(section: &InputSection, field: Field) -> u64 {
    match section.name {
        b".debug_loc" | b".debug_ranges" => 1,
        b".debug_names" if field == Field::Whole64 => u64::MAX,
        b".debug_names" => u32::MAX.into(),
        _ => 0,
    }
}
