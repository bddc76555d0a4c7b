//! What lies around the bundles of a host ELF file, and so what may be done with their space.

use std::ops::Range;

use ::object::elf::*;

use crate::container::rewrite::host::{is_zero, overlap};
use crate::container::{Fault, invalid};
use crate::object::{Elf, Section, Segment};

const SMALLEST_PAGE: u64 = 4096;
const LARGEST_PAGE: u64 = 65536;
const LARGEST_ALIGNMENT: u64 = 16 << 20;
/// No processor maps more, and below it no sum of addresses overflows.
const ADDRESS_LIMIT: u64 = 1 << 57;
const HEADER_SIZE: u64 = 64;
pub(super) const SEGMENT_SIZE: u64 = 56;
/// A table that we move has this much room after it, because `patchelf` makes it longer where it is.
pub(super) const SPARE_SIZE: u64 = 8 * SEGMENT_SIZE;
const SECTION_SIZE: u64 = 64;

pub(super) struct Survey<'a> {
    pub elf: Elf<'a>,
    pub fatbin: Section,
    /// Without unused entries, and without the segment of a table that lies in `space`.
    pub segments: Vec<Segment>,
    /// The segment that loads the bundles. An object has none.
    pub load: Option<Segment>,
    /// Whether that goes on after `space`.
    pub has_tail: bool,
    /// The part of the file that may be filled anew: the section, and padding or a table of ours after it.
    pub space: Range<u64>,
    /// How many program headers fit where they are.
    pub slots: usize,
    /// How many bytes of address space are free from the section's address on.
    pub room: u64,
    /// Parts of the file may move by multiples of this.
    pub page: u64,
    /// Where the last part that a header describes ends.
    pub known_end: u64,
}

impl<'a> Survey<'a> {
    pub fn of(elf: Elf<'a>, fatbin: Section) -> Result<Self, Fault> {
        let header = &elf.header;
        let mut slots = elf.segments()?.len();
        let mut segments = sound_segments(&elf)?;
        let mut space = fatbin.offset..fatbin.offset + elf.section_data(&fatbin)?.len() as u64;
        let loads_it = |it: &&Segment| it.kind == PT_LOAD && it.offset <= space.start && space.end <= file_end(it);
        let load = segments.iter().find(loads_it).copied();
        let is_at_its_address = |load: Segment| bias(&load) == fatbin.address.wrapping_sub(fatbin.offset);
        if !load.map_or(header.kind == ET_REL && segments.is_empty() && fatbin.address == 0, is_at_its_address) {
            return Err(invalid!("no segment loads its bundles at their address"));
        }
        if load.is_some_and(|load| load.memory_size != load.file_size) {
            return Err(invalid!("its bundles share a segment with data that is not in the file"));
        }

        let table = header.segments_offset..header.segments_offset.saturating_add(slots as u64 * SEGMENT_SIZE);
        let section_table =
            header.sections_offset..header.sections_offset + elf.sections()?.len() as u64 * SECTION_SIZE;
        let mut parts = vec![0..HEADER_SIZE, table.clone(), section_table];
        for section in elf.sections()?.filter(|it| it.index != fatbin.index && it.kind != SHT_NULL) {
            parts.push(section.offset..section.offset + elf.section_data(&section)?.len() as u64);
        }
        parts.extend(segments.iter().filter(|&&it| Some(it) != load).map(|it| it.offset..file_end(it)));
        parts.retain(|part| !part.is_empty());
        if let Some(part) = parts.iter().find(|part| overlap(part, &space)) {
            return Err(invalid!("its bundles overlap another part of it, at offset {:#x}", part.start));
        }
        let load_end = load.as_ref().map_or(0, file_end);
        let known_end = parts.iter().map(|part| part.end).fold(space.end.max(load_end), u64::max);

        let next = parts.iter().map(|part| part.start).filter(|&start| start >= space.end).fold(load_end, u64::min);
        if next > space.end && is_zero(elf.bytes, space.end..next) {
            space.end = next;
        }
        let has_tail = load_end > space.end;
        let is_own_table =
            |it: &Segment| it.kind == PT_LOAD && (it.offset..file_end(it)) == (table.start..table.end + SPARE_SIZE);
        let is_alone =
            || !has_tail && table.start == space.end && is_zero(elf.bytes, table.end..table.end + SPARE_SIZE);
        if let Some(index) = segments.iter().position(is_own_table).filter(|_| is_alone()) {
            segments.remove(index);
            (space.end, slots) = (table.end + SPARE_SIZE, 0);
        }

        let page = page_size(&elf, &segments)?;
        let above = segments.iter().filter(|it| it.kind == PT_LOAD && it.address > fatbin.address);
        let room = match above.map(|it| it.address / page * page).min() {
            _ if has_tail => space.end - space.start,
            Some(limit) => limit.saturating_sub(fatbin.address).max(space.end - space.start),
            None => u64::MAX,
        };
        Ok(Self { elf, fatbin, segments, load, has_tail, space, slots, room, page, known_end })
    }

    pub fn is_program(&self) -> bool {
        let flags = self.elf.dynamic_table().ok().and_then(|table| table.value(DT_FLAGS_1)).unwrap_or(0);
        self.elf.header.kind == ET_EXEC
            || flags & u64::from(DF_1_PIE) != 0
            || self.segments.iter().any(|segment| segment.kind == PT_INTERP)
    }
}

fn sound_segments(elf: &Elf) -> Result<Vec<Segment>, Fault> {
    let segments = elf.segments()?;
    // Each rewrite may add three.
    if segments.len() + 3 >= usize::from(PN_XNUM) {
        return Err(invalid!("it has {} segments", segments.len()));
    }
    let check = |segment: Segment| {
        elf.segment_data(&segment)?;
        let is_too_large = segment.address.saturating_add(segment.memory_size) >= ADDRESS_LIMIT;
        if is_too_large || segment.kind == PT_LOAD && segment.file_size > segment.memory_size {
            return Err(invalid!("segment {} has an impossible address or size", segment.index));
        }
        Ok(segment)
    };
    segments.filter(|segment| segment.kind != PT_NULL).map(check).collect()
}

/// Old linkers align the segments for x86-64 to 2 MiB, though its pages are small. Elsewhere their size varies.
fn page_size(elf: &Elf, segments: &[Segment]) -> Result<u64, Fault> {
    let loads = segments.iter().filter(|segment| segment.kind == PT_LOAD && elf.header.machine != EM_X86_64);
    let page = loads.map(|load| load.align.min(LARGEST_PAGE)).fold(SMALLEST_PAGE, u64::max);
    match elf.sections()?.map(|section| section.align).fold(page, u64::max) {
        page if page.is_power_of_two() && page <= LARGEST_ALIGNMENT => Ok(page),
        align => Err(invalid!("a part of it is aligned to {align} bytes")),
    }
}

pub(super) fn file_end(segment: &Segment) -> u64 {
    segment.offset + segment.file_size
}

/// By how much a segment's addresses exceed its offsets.
pub(super) fn bias(segment: &Segment) -> u64 {
    segment.address.wrapping_sub(segment.offset)
}
