//! Groups the output sections into segments, and gives each section its place in the file.

use std::ops::Range;

use ::object::elf::*;

use super::layout::Layout;
use super::outline::Table;
use super::{Options, Plan, Separation};
use crate::object::{Section, Segment};

pub const HEADER_SIZE: u64 = 64;
pub const SEGMENT_SIZE: u64 = 56;

/// A segment before addresses are known.
pub struct Span {
    pub kind: u32,
    pub flags: u32,
    /// Those that are not loaded do not count.
    pub sections: Range<usize>,
    /// Whether it is the first `PT_LOAD`, which starts with the file's headers if there is room for them.
    pub has_headers: bool,
}

fn permissions(header: &Section) -> u32 {
    PF_R | if header.has_flag(SHF_WRITE) { PF_W } else { 0 } | if header.is_code() { PF_X } else { 0 }
}

pub fn group(Plan { options, outline, .. }: Plan) -> Result<Vec<Span>, String> {
    if options.is_relocatable() {
        return Ok(Vec::new());
    }
    let span = |kind, flags, sections| Span { kind, flags, sections, has_headers: false };
    let loaded = || outline.sections.iter().enumerate().filter(|(_, section)| section.header.is_loaded());
    let mut loads = vec![Span { has_headers: true, ..span(PT_LOAD, PF_R, 0..0) }];
    let (mut relro, mut notes) = (None::<Span>, Vec::<Span>::new());
    let mut previous = None::<usize>;
    for (index, section) in loaded() {
        let (header, before) = (&section.header, previous.map(|previous| &outline.sections[previous]));
        let (is_relro, was_relro) = (section.is_relro(options), before.is_some_and(|it| it.is_relro(options)));
        let follows_zeros = before.is_some_and(|it| it.header.kind == SHT_NOBITS) && header.kind != SHT_NOBITS;
        let is_break = was_relro && !is_relro || follows_zeros && !options.script.places_sections;
        match loads.last_mut() {
            Some(load) if load.flags == permissions(header) && !is_break => load.sections.end = index + 1,
            _ => loads.push(span(PT_LOAD, permissions(header), index..index + 1)),
        }
        match &mut relro {
            _ if !is_relro => {}
            None => relro = Some(span(PT_GNU_RELRO, PF_R, index..index + 1)),
            Some(relro) if was_relro => relro.sections.end = index + 1,
            Some(_) => {
                let name = super::program::shown(&section.name);
                return Err(format!("{name} is not next to the other RELRO sections: move it, or use -z norelro"));
            }
        }
        let is_like_note = before.is_some_and(|it| (it.header.kind, it.header.align) == (SHT_NOTE, header.align));
        match notes.last_mut() {
            _ if header.kind != SHT_NOTE => {}
            Some(note) if is_like_note => note.sections.end = index + 1,
            _ => notes.push(span(PT_NOTE, permissions(header), index..index + 1)),
        }
        previous = Some(index);
    }
    let dynamic = outline.find(Table::Dynamic).map(|(index, _)| span(PT_DYNAMIC, PF_R | PF_W, index..index + 1));
    let (table, stack) = (span(PT_PHDR, PF_R, 0..0), span(PT_GNU_STACK, PF_R | PF_W, 0..0));
    Ok([table].into_iter().chain(loads).chain(dynamic).chain(relro).chain([stack]).chain(notes).collect())
}

/// The address at which a `PT_LOAD` may start when the one before it ends at `end`.
pub fn start_after(end: u64, previous: &Span, next: &Span, options: &Options) -> u64 {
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
pub fn place(layout: &mut Layout, spans: Vec<Span>, plan: Plan) {
    let (headers, base) = (&mut layout.headers, layout.header_address);
    let members = |span: &Span, headers: &[Section]| -> Vec<usize> {
        span.sections.clone().filter(|&index| headers[index].is_loaded()).collect()
    };
    let is_needed = |span: &Span| match (span.kind, members(span, headers).as_slice()) {
        (PT_PHDR, _) => base.is_some(),
        (PT_LOAD, _) if span.has_headers && base.is_some() => true,
        (PT_LOAD, members) => members
            .first()
            .zip(members.last())
            .is_some_and(|(&first, &last)| headers[first].address != headers[last].address + headers[last].size),
        _ => true,
    };
    // An empty segment is dropped too late to give back its room in the table, unless that is not loaded.
    let planned = spans.len();
    let spans: Vec<_> = spans.into_iter().filter(is_needed).collect();
    let table_size = SEGMENT_SIZE * if base.is_some() { planned } else { spans.len() } as u64;
    let align_of = |span: &Span, headers: &[Section]| {
        let least = if span.kind == PT_LOAD { plan.options.max_page_size } else { 0 };
        members(span, headers).into_iter().map(|index| headers[index].align).fold(least, u64::max)
    };

    let (mut offset, mut origin) = (HEADER_SIZE + table_size, None);
    let (loaded, others): (Vec<_>, Vec<_>) = (0..headers.len()).partition(|&index| headers[index].is_loaded());
    for index in loaded.into_iter().chain(others) {
        let Section { address, size, align, kind, .. } = headers[index];
        let holds = |span: &Span| span.kind == PT_LOAD && span.sections.contains(&index) && headers[index].is_loaded();
        let load = spans.iter().position(holds);
        if let Some(load) = load.filter(|&load| spans[load].has_headers) {
            origin = base.map(|base| (load, base)).or(origin);
        }
        offset = match (load, origin) {
            (Some(load), _) if origin.is_none_or(|(started, _)| started != load) => {
                let start = offset + address.wrapping_sub(offset) % align_of(&spans[load], headers);
                origin = Some((load, address.wrapping_sub(start)));
                start
            }
            _ if kind == SHT_NOBITS => offset,
            (Some(_), Some((_, difference))) => address.wrapping_sub(difference),
            _ => offset.next_multiple_of(align),
        };
        headers[index].offset = offset;
        offset = offset.saturating_add(if kind == SHT_NOBITS { 0 } else { size }).min(super::layout::HIGHEST_ADDRESS);
    }
    layout.sections_offset = offset.next_multiple_of(8);

    for span in &spans {
        let (members, align) = (members(span, headers), align_of(span, headers));
        let start = base.map(|address| Section { address, size: HEADER_SIZE + table_size, ..Section::default() });
        let start = match span.kind {
            PT_PHDR => start.map(|it| Section {
                address: it.address + HEADER_SIZE,
                offset: HEADER_SIZE,
                size: table_size,
                ..it
            }),
            _ => start.filter(|_| span.has_headers),
        };
        let first = start.or(members.first().map(|&index| headers[index])).unwrap_or_default();
        let last = members.last().map_or(first, |&index| headers[index]);
        layout.segments.push(Segment {
            index: layout.segments.len(),
            kind: span.kind,
            flags: span.flags,
            offset: first.offset,
            address: first.address,
            physical_address: first.address,
            file_size: last.offset.wrapping_sub(first.offset).wrapping_add(if last.kind == SHT_NOBITS {
                0
            } else {
                last.size
            }),
            memory_size: (last.address + last.size).wrapping_sub(first.address),
            align: match span.kind {
                PT_PHDR => 8,
                PT_GNU_RELRO => 1,
                _ => align,
            },
        });
    }
}
