//! What lies around the bundles of a host ELF file, and so what may be done with their space.

use std::ops::Range;

use hsaco_elf::{Elf, Header, Section, Segment};
use hsaco_io::{Fault, invalid};
use object::elf::*;

use crate::host::{is_zero, overlap};

const SMALLEST_PAGE: u64 = 4096;
const LARGEST_PAGE: u64 = 65536;
const LARGEST_ALIGNMENT: u64 = 16 << 20;
/// No processor maps more, and below it no sum of addresses overflows.
const ADDRESS_LIMIT: u64 = 1 << 57;
pub(super) const HEADER_SIZE: u64 = 64;
pub(super) const SEGMENT_SIZE: u64 = 56;
const SECTION_SIZE: u64 = 64;

pub(super) struct Survey<'a> {
    pub elf: Elf<'a>,
    pub fatbin: Section,
    /// Without unused entries.
    pub segments: Vec<Segment>,
    /// The segment that loads the bundles. An object has none.
    pub load: Option<Segment>,
    /// Whether that goes on after `space`.
    pub has_tail: bool,
    /// The part of the file that may be filled anew: the section, and the padding after it.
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
        let segments = sound_segments(&elf)?;
        let mut space = fatbin.offset..fatbin.offset + elf.section_data(&fatbin)?.len() as u64;
        let load = segment_that_loads(&elf, &fatbin, &segments)?;
        let load_end = load.as_ref().map_or(0, file_end);

        let mut parts = other_parts(&elf, &fatbin)?;
        parts.extend(segments.iter().filter(|&&it| Some(it) != load).map(|it| it.offset..file_end(it)));
        parts.retain(|part| !part.is_empty());
        if let Some(part) = parts.iter().find(|part| overlap(part, &space)) {
            return Err(invalid!("its bundles overlap another part of it, at offset {:#x}", part.start));
        }
        let known_end = parts.iter().map(|part| part.end).fold(space.end.max(load_end), u64::max);
        let next = parts.iter().map(|part| part.start).filter(|&start| start >= space.end).fold(load_end, u64::min);
        if next > space.end && is_zero(elf.bytes, space.end..next) {
            space.end = next;
        }

        let (has_tail, page) = (load_end > space.end, page_size(&elf, &segments)?);
        let above = segments.iter().filter(|it| it.kind == PT_LOAD && it.address > fatbin.address);
        let room = match above.map(|it| it.address / page * page).min() {
            _ if has_tail => space.end - space.start,
            Some(limit) => limit.saturating_sub(fatbin.address).max(space.end - space.start),
            None => u64::MAX,
        };
        Ok(Self { elf, fatbin, slots: elf.segments()?.len(), segments, load, has_tail, space, room, page, known_end })
    }
}

/// `None` in an object, which has no segments.
fn segment_that_loads(elf: &Elf, fatbin: &Section, segments: &[Segment]) -> Result<Option<Segment>, Fault> {
    if elf.header.kind == ET_REL && segments.is_empty() && fatbin.address == 0 {
        return Ok(None);
    }
    let mut loads = segments.iter().filter(|segment| segment.kind == PT_LOAD);
    match loads.find(|load| load.offset <= fatbin.offset && fatbin.offset + fatbin.size <= file_end(load)) {
        Some(load) if bias(load) != fatbin.address.wrapping_sub(fatbin.offset) => {}
        Some(load) if load.memory_size != load.file_size => {
            return Err(invalid!("its bundles share a segment with data that is not in the file"));
        }
        Some(load) => return Ok(Some(*load)),
        None => {}
    }
    Err(invalid!("no segment loads its bundles at their address"))
}

/// Where the headers and the other sections lie in the file.
fn other_parts(elf: &Elf, fatbin: &Section) -> Result<Vec<Range<u64>>, Fault> {
    let Header { segments_offset, sections_offset, .. } = elf.header;
    let mut parts = vec![
        0..HEADER_SIZE,
        segments_offset..segments_offset.saturating_add(elf.segments()?.len() as u64 * SEGMENT_SIZE),
        sections_offset..sections_offset + elf.sections()?.len() as u64 * SECTION_SIZE,
    ];
    for section in elf.sections()?.filter(|it| it.index != fatbin.index && it.kind != SHT_NULL) {
        parts.push(section.offset..section.offset + elf.section_data(&section)?.len() as u64);
    }
    Ok(parts)
}

fn sound_segments(elf: &Elf) -> Result<Vec<Segment>, Fault> {
    let segments = elf.segments()?;
    // Each rewrite may add two.
    if segments.len() + 2 >= usize::from(PN_XNUM) {
        return Err(invalid!("it has {} segments", segments.len()));
    }
    let segments: Vec<_> = segments.filter(|segment| segment.kind != PT_NULL).collect();
    for segment in &segments {
        elf.segment_data(segment)?;
        let is_too_large = segment.address.saturating_add(segment.memory_size) >= ADDRESS_LIMIT;
        if is_too_large || segment.kind == PT_LOAD && segment.file_size > segment.memory_size {
            return Err(invalid!("segment {} has an impossible address or size", segment.index));
        }
    }
    Ok(segments)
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
