//! Room for more program headers.
//!
//! The table must stay behind the ELF header: anywhere else it lies in no section, and tools such as `eu-strip` and
//! `objcopy` drop it or cannot place it. The loader's own tables follow it there, and only headers refer to those. So
//! they move up a little, and the smallest one that frees enough bytes goes elsewhere. Notes stay in the first page,
//! where a core dump looks for the build ID.

use std::ops::Range;

use hsaco_elf::{Elf, Section, Symbol, Writer};
use hsaco_io::Fault;
use object::elf::*;

use super::survey::{HEADER_SIZE, SEGMENT_SIZE, Survey, file_end};
use crate::pieces::Splices;

/// The dynamic tags that hold the address of a section that may move.
pub(super) const ADDRESS_TAGS: [u32; 7] =
    [DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM, DT_VERNEED, DT_VERDEF];
const DYNAMIC_ENTRY_SIZE: u64 = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct TableRoom {
    /// The part of the old file that moves up.
    pub pushed: Range<u64>,
    pub distance: u64,
    /// The section after that part, if it has to make way.
    pub evicted: Option<Section>,
}

/// Whether only program headers, dynamic tags and symbols refer to a section.
pub(super) fn can_move(elf: &Elf, section: &Section) -> bool {
    let is_interpreter = section.kind == SHT_PROGBITS && elf.section_name(section) == Ok(b".interp");
    section.is_loaded() && (can_go_anywhere(section) || matches!(section.kind, SHT_NOTE | SHT_STRTAB) || is_interpreter)
}

/// Not the string table, from whose place `patchelf` tells how much of a program it may rearrange.
fn can_go_anywhere(section: &Section) -> bool {
    matches!(section.kind, SHT_HASH | SHT_GNU_HASH | SHT_DYNSYM | SHT_GNU_VERSYM | SHT_GNU_VERNEED | SHT_GNU_VERDEF)
}

impl TableRoom {
    /// For a table of `count` headers behind the ELF header. `None` if there is no way.
    pub fn find(old: &Survey, count: usize) -> Option<Self> {
        let first_load = old.segments.iter().find(|segment| segment.kind == PT_LOAD).filter(|load| load.offset == 0)?;
        let mut sections: Vec<_> = old.elf.sections().ok()?.filter(|it| it.size > 0 && it.kind != SHT_NOBITS).collect();
        sections.retain(|section| section.kind != SHT_NULL && section.offset < file_end(first_load));
        sections.sort_by_key(|section| section.offset);
        let load_end = file_end(first_load);
        let start = sections.first().map_or(load_end, |section| section.offset);

        let lacking = (HEADER_SIZE + count as u64 * SEGMENT_SIZE).saturating_sub(start);
        if lacking == 0 {
            return Some(Self::default());
        }
        let (mut best, mut distance) = (None::<Self>, lacking);
        for (index, section) in sections.iter().enumerate().take_while(|(_, section)| can_move(&old.elf, section)) {
            let end = section.offset + section.size;
            let next = sections.get(index + 1).map_or(load_end, |next| next.offset);
            let is_smaller = best.as_ref().and_then(|best| best.evicted).is_none_or(|other| section.size < other.size);
            if can_go_anywhere(section) && end <= next && section.offset + distance <= next && is_smaller {
                best = Some(Self { pushed: start..section.offset, distance, evicted: Some(*section) });
            }
            distance = distance.next_multiple_of(section.align.max(1));
            if end + distance <= next {
                // An earlier rewrite, or `patchelf`, has left a gap.
                return Some(Self { pushed: start..end, distance, evicted: None });
            }
        }
        best
    }

    /// How far what was at `offset` moves up.
    pub fn distance_at(&self, offset: u64) -> u64 {
        if self.pushed.contains(&offset) { self.distance } else { 0 }
    }

    /// The part of the old file that the pushed part takes, or that the evicted section leaves.
    pub fn vacated(&self) -> Range<u64> {
        self.pushed.end..self.pushed.end + self.evicted.map_or(0, |section| section.size).max(self.distance)
    }
}

/// Points the dynamic tags and the symbols that lead into a section at its new address.
pub(super) fn redirect(elf: &Elf, old: &Section, address: u64, splices: &mut Splices) -> Result<(), Fault> {
    let dynamic = elf.dynamic_table()?;
    for (index, entry) in dynamic.entries.iter().enumerate() {
        if entry.value == old.address && ADDRESS_TAGS.iter().any(|&tag| u64::from(tag) == entry.tag) {
            splices.overwrite(dynamic.offset + index as u64 * DYNAMIC_ENTRY_SIZE + 8, address.to_le_bytes());
        }
    }
    for table in elf.sections()?.filter(|section| matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM)) {
        for symbol in elf.table::<Symbol>(&table)?.filter(|symbol| usize::from(symbol.section) == old.index) {
            // Both are asked, because patchelf reorders sections and leaves their old numbers in `.symtab`.
            let Some(inside) = symbol.value.checked_sub(old.address).filter(|&at| at < old.size) else { continue };
            let mut writer = Writer::new(elf.encoding);
            writer.symbol(&Symbol { value: address + inside, ..symbol });
            splices.overwrite(table.offset + symbol.index as u64 * table.entry_size, writer.bytes);
        }
    }
    Ok(())
}
