//! Where the inputs' bytes and symbols are in the output.

use hsaco_elf::Section;
use object::elf::*;

use super::Plan;
use super::layout::Layout;
use super::outline::Table;
use super::program::{Definition, SectionId, Symbol, Synthetic};

/// An address, and the output section that it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SectionedAddress {
    pub section: Option<usize>,
    pub address: u64,
}

impl Layout {
    /// `None` if that byte is not in the output.
    #[inline]
    pub fn locate_byte(&self, plan: Plan, id: SectionId, offset: u64) -> Option<SectionedAddress> {
        let destination = plan.outline.destinations[id]?;
        let offset = match destination.pool {
            None => self.input_offsets[id].wrapping_add(offset),
            Some((pool, member)) => {
                self.pool_offsets[pool].wrapping_add(plan.outline.pools[pool].output_offset(member, offset)?)
            }
        };
        let address = self.headers[destination.section].address.wrapping_add(offset);
        Some(SectionedAddress { section: Some(destination.section), address })
    }

    /// `None` if the symbol is undefined, or its section is left out.
    #[inline]
    pub fn locate_symbol(&self, plan: Plan, symbol: &Symbol, addend: i64) -> Option<SectionedAddress> {
        let location = match symbol.definition {
            // Here the addend chooses the piece of a merged section.
            Definition::Section(id) if symbol.kind == STT_SECTION => {
                return self.locate_byte(plan, id, symbol.value.wrapping_add_signed(addend));
            }
            Definition::Section(id) => self.locate_byte(plan, id, symbol.value)?,
            Definition::Absolute | Definition::Common => SectionedAddress { section: None, address: symbol.value },
            Definition::Synthetic(synthetic) => self.locate_synthetic(plan, synthetic),
            Definition::Undefined | Definition::Member(_) | Definition::Library(_) => return None,
        };
        Some(SectionedAddress { address: location.address.wrapping_add_signed(addend), ..location })
    }

    /// 0 if the output has no such table.
    pub fn address_of_table(&self, plan: Plan, table: Table) -> u64 {
        plan.outline.find(table).map_or(0, |(index, part)| self.headers[index].address + self.part_offsets[index][part])
    }

    fn locate_synthetic(&self, plan: Plan, synthetic: usize) -> SectionedAddress {
        let location = match plan.program.synthetics[synthetic] {
            Synthetic::Header => None,
            Synthetic::Start(name) => plan.outline.named(name).map(|index| self.start_of(index)),
            Synthetic::End(name) => plan.outline.named(name).map(|index| self.end_of(index)),
            Synthetic::EndOfReadOnly => self.end_of_last(|header| !header.has_flag(SHF_WRITE)),
            Synthetic::EndOfData => self.end_of_last(|header| header.kind != SHT_NOBITS),
            Synthetic::EndOfImage => self.end_of_last(|_| true),
            Synthetic::Assigned { is_absolute: true } => {
                Some(SectionedAddress { section: None, ..self.assigned[synthetic] })
            }
            Synthetic::Assigned { .. } => Some(SectionedAddress {
                section: self.assigned[synthetic].section.or(Some(0)),
                ..self.assigned[synthetic]
            }),
        };
        location.unwrap_or(SectionedAddress { section: Some(0), address: self.header_address.unwrap_or(0) })
    }

    fn start_of(&self, section: usize) -> SectionedAddress {
        SectionedAddress { section: Some(section), address: self.headers[section].address }
    }

    fn end_of(&self, section: usize) -> SectionedAddress {
        SectionedAddress { section: Some(section), address: self.headers[section].address + self.headers[section].size }
    }

    /// The end of the last loaded section of some kind.
    fn end_of_last(&self, is_of_kind: fn(&Section) -> bool) -> Option<SectionedAddress> {
        let section = self.headers.iter().rposition(|header| header.is_loaded() && is_of_kind(header))?;
        Some(self.end_of(section))
    }
}
