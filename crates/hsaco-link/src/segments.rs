//! Groups the output sections into segments, and gives each section its place in the file.

use std::ops::Range;

use hsaco_elf::{Section, Segment};
use object::elf::*;

use super::layout::{HIGHEST_ADDRESS, Layout};
use super::outline::{Outline, OutputSection, Table};
use super::{Options, Plan, Separation};

pub const HEADER_SIZE: u64 = 64;
pub const SEGMENT_SIZE: u64 = 56;

/// A segment before addresses are known.
pub struct SegmentPlan {
    pub kind: u32,
    pub flags: u32,
    /// Those that are not loaded do not count.
    pub sections: Range<usize>,
    /// Whether it is the first `PT_LOAD`, which starts with the file's headers if there is room for them.
    pub has_headers: bool,
}

impl SegmentPlan {
    fn new(kind: u32, flags: u32, sections: Range<usize>) -> Self {
        Self { kind, flags, sections, has_headers: false }
    }

    /// The sections in it.
    fn members<'h>(&self, headers: &'h [Section]) -> impl DoubleEndedIterator<Item = &'h Section> {
        headers[self.sections.clone()].iter().filter(|header| header.is_loaded())
    }

    fn align(&self, headers: &[Section], options: &Options) -> u64 {
        let least = match self.kind {
            PT_PHDR => return 8,
            PT_GNU_RELRO => return 1,
            PT_LOAD => options.max_page_size,
            _ => 0,
        };
        self.members(headers).map(|header| header.align).fold(least, u64::max)
    }

    /// Whether the output has it. A `PT_LOAD` with nothing in it is left out.
    fn is_needed(&self, layout: &Layout) -> bool {
        let loads_headers = layout.header_address.is_some();
        match self.kind {
            PT_PHDR => loads_headers,
            PT_LOAD if self.has_headers && loads_headers => true,
            PT_LOAD => match (self.members(&layout.headers).next(), self.members(&layout.headers).next_back()) {
                (Some(first), Some(last)) => first.address != last.address + last.size,
                _ => false,
            },
            _ => true,
        }
    }
}

fn permissions(header: &Section) -> u32 {
    PF_R | if header.has_flag(SHF_WRITE) { PF_W } else { 0 } | if header.is_code() { PF_X } else { 0 }
}

fn size_in_file(header: &Section) -> u64 {
    if header.kind == SHT_NOBITS { 0 } else { header.size }
}

pub fn group(Plan { options, outline, .. }: Plan) -> Result<Vec<SegmentPlan>, String> {
    if options.is_relocatable() {
        return Ok(Vec::new());
    }
    let mut segments = vec![SegmentPlan::new(PT_PHDR, PF_R, 0..0)];
    segments.extend(load_segments(outline, options));
    if let Some((index, _)) = outline.find(Table::Dynamic) {
        segments.push(SegmentPlan::new(PT_DYNAMIC, PF_R | PF_W, index..index + 1));
    }
    segments.extend(relro_segment(outline, options)?);
    segments.push(SegmentPlan::new(PT_GNU_STACK, PF_R | PF_W, 0..0));
    segments.extend(note_segments(outline));
    Ok(segments)
}

fn loaded_sections<'o>(outline: &'o Outline) -> impl Iterator<Item = (usize, &'o OutputSection<'o>)> {
    outline.sections.iter().enumerate().filter(|(_, section)| section.header.is_loaded())
}

/// A new one starts where permissions change, where RELRO ends, and where contents follow zeros.
fn load_segments(outline: &Outline, options: &Options) -> Vec<SegmentPlan> {
    let mut loads = vec![SegmentPlan { has_headers: true, ..SegmentPlan::new(PT_LOAD, PF_R, 0..0) }];
    let (mut was_relro, mut was_nobits) = (false, false);
    for (index, section) in loaded_sections(outline) {
        let (is_relro, is_nobits) = (section.is_relro(options), section.header.kind == SHT_NOBITS);
        let is_break = was_relro && !is_relro || was_nobits && !is_nobits && !options.script.places_sections;
        let flags = permissions(&section.header);
        match loads.last_mut() {
            Some(load) if load.flags == flags && !is_break => load.sections.end = index + 1,
            _ => loads.push(SegmentPlan::new(PT_LOAD, flags, index..index + 1)),
        }
        (was_relro, was_nobits) = (is_relro, is_nobits);
    }
    loads
}

fn relro_segment(outline: &Outline, options: &Options) -> Result<Option<SegmentPlan>, String> {
    let (mut relro, mut has_ended) = (None, false);
    for (index, section) in loaded_sections(outline) {
        if !section.is_relro(options) {
            has_ended = relro.is_some();
        } else if has_ended {
            let name = super::program::shown(&section.name);
            return Err(format!("{name} is not next to the other RELRO sections: move it, or use -z norelro"));
        } else {
            relro.get_or_insert(SegmentPlan::new(PT_GNU_RELRO, PF_R, index..index)).sections.end = index + 1;
        }
    }
    Ok(relro)
}

/// Notes share one if they are neighbours, and have the same alignment.
fn note_segments(outline: &Outline) -> Vec<SegmentPlan> {
    let mut notes = Vec::<SegmentPlan>::new();
    let mut previous_align = None;
    for (index, OutputSection { header, .. }) in loaded_sections(outline) {
        if header.kind != SHT_NOTE {
            previous_align = None;
            continue;
        }
        match notes.last_mut() {
            Some(note) if previous_align == Some(header.align) => note.sections.end = index + 1,
            _ => notes.push(SegmentPlan::new(PT_NOTE, permissions(header), index..index + 1)),
        }
        previous_align = Some(header.align);
    }
    notes
}

/// The address at which a `PT_LOAD` may start when the one before it ends at `end`.
pub fn start_after(end: u64, previous: &SegmentPlan, next: &SegmentPlan, options: &Options) -> u64 {
    let page = options.max_page_size;
    let is_apart = match options.separation {
        Separation::None => false,
        Separation::Code => (previous.flags ^ next.flags) & PF_X != 0,
        Separation::Segments => true,
    };
    // Unless asked otherwise, segments share a page of the file, and so need no padding in it.
    end.next_multiple_of(page) + if is_apart { 0 } else { end % page }
}

/// Sets the sections' offsets and makes the segments.
pub fn place(layout: &mut Layout, mut segments: Vec<SegmentPlan>, plan: Plan) {
    let planned = segments.len();
    segments.retain(|segment| segment.is_needed(layout));
    // An empty segment is dropped too late to give back its room in the table, unless that is not loaded.
    let table_size = SEGMENT_SIZE * if layout.header_address.is_some() { planned } else { segments.len() } as u64;
    assign_offsets(layout, &segments, table_size, plan.options);
    for segment in &segments {
        layout.segments.push(program_header(segment, layout, table_size, plan.options));
    }
}

/// A `PT_LOAD` whose place in the file is settled.
#[derive(Clone, Copy)]
struct Mapping {
    /// An index into the planned segments.
    load: usize,
    /// An address in it, less the offset of that byte in the file.
    bias: u64,
}

/// Puts the loaded sections after the program headers, then the others, and then the section headers.
fn assign_offsets(layout: &mut Layout, segments: &[SegmentPlan], table_size: u64, options: &Options) {
    let headers = &mut layout.headers;
    let mut offset = HEADER_SIZE + table_size;
    let mut mapping = None;
    let (loaded, others): (Vec<_>, Vec<_>) = (0..headers.len()).partition(|&index| headers[index].is_loaded());
    for index in loaded.into_iter().chain(others) {
        let header = headers[index];
        let load = load_of(&header, index, segments);
        if let (Some(load), Some(bias)) = (load, layout.header_address)
            && segments[load].has_headers
        {
            mapping = Some(Mapping { load, bias });
        }
        match (load, mapping) {
            (Some(load), Some(mapping)) if mapping.load == load => {
                if header.kind != SHT_NOBITS {
                    offset = header.address.wrapping_sub(mapping.bias);
                }
            }
            // A segment's offset and its address must be equal modulo its alignment.
            (Some(load), _) => {
                offset += header.address.wrapping_sub(offset) % segments[load].align(headers, options);
                mapping = Some(Mapping { load, bias: header.address.wrapping_sub(offset) });
            }
            (None, _) if header.kind == SHT_NOBITS => {}
            (None, _) => offset = offset.next_multiple_of(header.align),
        }
        headers[index].offset = offset;
        offset = offset.saturating_add(size_in_file(&header)).min(HIGHEST_ADDRESS);
    }
    layout.sections_offset = offset.next_multiple_of(8);
}

/// The `PT_LOAD` that holds the section with this index.
fn load_of(header: &Section, index: usize, segments: &[SegmentPlan]) -> Option<usize> {
    if !header.is_loaded() {
        return None;
    }
    segments.iter().position(|segment| segment.kind == PT_LOAD && segment.sections.contains(&index))
}

fn program_header(segment: &SegmentPlan, layout: &Layout, table_size: u64, options: &Options) -> Segment {
    // The file's own headers count as a section here.
    let first = match layout.header_address {
        Some(base) if segment.kind == PT_PHDR => {
            Section { address: base + HEADER_SIZE, offset: HEADER_SIZE, size: table_size, ..Section::default() }
        }
        Some(base) if segment.has_headers => {
            Section { address: base, size: HEADER_SIZE + table_size, ..Section::default() }
        }
        _ => segment.members(&layout.headers).next().copied().unwrap_or_default(),
    };
    let last = segment.members(&layout.headers).next_back().unwrap_or(&first);
    Segment {
        index: layout.segments.len(),
        kind: segment.kind,
        flags: segment.flags,
        offset: first.offset,
        address: first.address,
        physical_address: first.address,
        file_size: last.offset.wrapping_sub(first.offset).wrapping_add(size_in_file(last)),
        memory_size: (last.address + last.size).wrapping_sub(first.address),
        align: segment.align(&layout.headers, options),
    }
}
