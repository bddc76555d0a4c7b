//! Where the inputs' bytes and symbols are in the output.

use ::object::elf::*;

use super::Plan;
use super::layout::Layout;
use super::outline::Table;
use super::program::{Home, Mark, SectionId, Symbol};
use crate::object::Section;

/// An address, and the output section that it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spot {
    pub section: Option<usize>,
    pub address: u64,
}

impl Layout {
    /// `None` if that byte is not in the output.
    #[inline]
    pub fn spot_of_byte(&self, plan: Plan, id: SectionId, offset: u64) -> Option<Spot> {
        let destination = plan.outline.destinations[id]?;
        let offset = match destination.pool {
            None => self.input_offsets[id].wrapping_add(offset),
            Some((pool, member)) => {
                self.pool_offsets[pool].wrapping_add(plan.outline.pools[pool].place_of(member, offset)?)
            }
        };
        let address = self.headers[destination.section].address.wrapping_add(offset);
        Some(Spot { section: Some(destination.section), address })
    }

    /// `None` if the symbol is undefined, or its section is left out.
    #[inline]
    pub fn spot_of(&self, plan: Plan, symbol: &Symbol, addend: i64) -> Option<Spot> {
        let spot = match symbol.home {
            // Here the addend chooses the piece of a merged section.
            Home::Section(id) if symbol.kind == STT_SECTION => {
                return self.spot_of_byte(plan, id, symbol.value.wrapping_add_signed(addend));
            }
            Home::Section(id) => self.spot_of_byte(plan, id, symbol.value)?,
            Home::Absolute | Home::Common => Spot { section: None, address: symbol.value },
            Home::Mark(mark) => self.spot_of_mark(plan, mark),
            Home::Undefined | Home::Member(_) | Home::Library(_) => return None,
        };
        Some(Spot { address: spot.address.wrapping_add_signed(addend), ..spot })
    }

    /// 0 if the output has no such table.
    pub fn address_of_table(&self, plan: Plan, table: Table) -> u64 {
        plan.outline.find(table).map_or(0, |(index, part)| self.headers[index].address + self.part_offsets[index][part])
    }

    fn spot_of_mark(&self, plan: Plan, mark: usize) -> Spot {
        let spot = match plan.program.marks[mark] {
            Mark::Header => None,
            Mark::Start(name) => plan.outline.named(name).map(|index| self.start_of(index)),
            Mark::End(name) => plan.outline.named(name).map(|index| self.end_of(index)),
            Mark::EndOfReadOnly => self.end_of_last(|header| !header.has_flag(SHF_WRITE)),
            Mark::EndOfData => self.end_of_last(|header| header.kind != SHT_NOBITS),
            Mark::EndOfImage => self.end_of_last(|_| true),
            Mark::Assigned { is_absolute: true } => Some(Spot { section: None, ..self.assigned[mark] }),
            Mark::Assigned { .. } => {
                Some(Spot { section: self.assigned[mark].section.or(Some(0)), ..self.assigned[mark] })
            }
        };
        spot.unwrap_or(Spot { section: Some(0), address: self.header_address.unwrap_or(0) })
    }

    fn start_of(&self, section: usize) -> Spot {
        Spot { section: Some(section), address: self.headers[section].address }
    }

    fn end_of(&self, section: usize) -> Spot {
        Spot { section: Some(section), address: self.headers[section].address + self.headers[section].size }
    }

    /// The end of the last loaded section of some kind.
    fn end_of_last(&self, is_of_kind: fn(&Section) -> bool) -> Option<Spot> {
        let section = self.headers.iter().rposition(|header| header.is_loaded() && is_of_kind(header))?;
        Some(self.end_of(section))
    }
}
