//! Where the new bundles go, in the file and in memory, and the headers that say so.
//!
//! Bundles that fit stay at their address. What follows them in the file moves by whole pages and keeps its own
//! address, so a load segment that goes on past the bundles is split in two. Bundles that do not fit get a new
//! segment above all others.
//!
//! More segments need a longer program header table. It gets a segment of its own, directly after the bundles:
//! GNU `strip` lays a file out anew, and keeps such a segment loadable only there.

use ::object::elf::{PF_R, PT_LOAD, PT_PHDR};

use super::survey::{SEGMENT_SIZE, SPARE_SIZE, Survey, bias, file_end};
use crate::container::Fault;
use crate::container::rewrite::pieces::{Pieces, Splices};
use crate::object::{Header, Section, Segment, Writer};

const TABLE_ALIGNMENT: u64 = 8;
/// How far beyond the end of its file a program's memory may reach, if the file is to be padded that far.
const MOST_PADDING: u64 = 64 << 20;

struct Layout {
    /// What becomes of the size of [`Survey::space`].
    space_size: u64,
    /// Whether the bundles are in that space, or at the end of the file.
    stays: bool,
    fatbin: Section,
    segments: Vec<Segment>,
    /// The segment of the program header table, if that moves.
    table: Option<Segment>,
}

/// Plans all changes but those to pointers, and returns the new address of the bundles.
pub(super) fn place(
    old: &Survey,
    bundles: Pieces,
    splices: &mut Splices,
    warnings: &mut Vec<String>,
) -> Result<u64, Fault> {
    let new = old.in_place(bundles.size()).unwrap_or_else(|| old.above_all(bundles.size()));
    if old.is_program() && new.table.is_some_and(|table| bias(&table) != old.header_bias()) {
        warnings.push("its program headers had to move to where only Linux 5.18 and later find them".into());
    }
    old.write(&new, bundles, splices)?;
    Ok(new.fatbin.address)
}

impl Survey<'_> {
    fn in_place(&self, size: u64) -> Option<Layout> {
        let (start, old_size) = (self.space.start, self.space_size());
        let table_size = self.table_size(self.segments.len() + usize::from(self.has_tail));
        let kept = if table_size > 0 { (start + size).next_multiple_of(TABLE_ALIGNMENT) - start } else { size };
        let space_size = self.padded(kept + table_size);
        // Halves that free no page would share one, and the later mapping would hide the earlier.
        if self.has_tail && space_size >= old_size {
            let (fatbin, segments) = (Section { size, ..self.fatbin }, self.segments.clone());
            return (size <= old_size).then_some(Layout {
                space_size: old_size,
                stays: true,
                fatbin,
                segments,
                table: None,
            });
        }
        let fatbin = Section { size: kept, ..self.fatbin };
        let mut new = Layout { space_size, stays: true, fatbin, segments: self.split(kept, space_size), table: None };
        new.add_table(table_size, self.load.map_or(PF_R, |load| load.flags), self.page);
        (kept + table_size <= self.room).then_some(new)
    }

    fn above_all(&self, size: u64) -> Layout {
        let space_size = self.padded(0);
        let is_whole = self.has_tail && space_size == self.space_size();
        let mut segments = if is_whole { self.segments.clone() } else { self.split(0, space_size) };
        // A library needs no such entry, and `patchelf` gives that of a table this far out a wrong address.
        segments.retain(|segment| segment.kind != PT_PHDR || self.is_program());
        let loads = self.segments.iter().filter(|segment| segment.kind == PT_LOAD);
        let top = loads.map(|load| load.address + load.memory_size).max().unwrap_or(0).next_multiple_of(self.page);
        let old_end = self.elf.bytes.len() as u64;
        let end = self.shifted(old_end, space_size).next_multiple_of(self.page);
        let table_size = self.table_size(segments.len() + 1);
        // Before 5.18, Linux takes a program's table to be as far from the ELF header in memory as in the file.
        let top_in_file = top.wrapping_sub(self.header_bias());
        let (offset, address) = if self.is_program() && table_size > 0 && top_in_file <= old_end + MOST_PADDING {
            (end.max(top_in_file), top + end.saturating_sub(top_in_file))
        } else {
            (end, top)
        };
        let fatbin = Section { offset, address, size: size.next_multiple_of(TABLE_ALIGNMENT), ..self.fatbin };
        let mut new = Layout { space_size, stays: false, fatbin, segments, table: None };
        new.add_load(offset, address, fatbin.size, PF_R, self.page);
        new.add_table(table_size, PF_R, self.page);
        new
    }

    /// The segments, with the one that loads the bundles ending `kept` bytes into their space, and going on after it.
    fn split(&self, kept: u64, space_size: u64) -> Vec<Segment> {
        let parts = |&segment: &Segment| {
            if Some(segment) != self.load {
                return [Some(self.moved(segment, space_size)), None];
            }
            let part = |start: u64, end: u64| Segment {
                offset: start,
                address: segment.address + (start - segment.offset),
                physical_address: segment.physical_address.wrapping_add(start - segment.offset),
                file_size: end - start,
                memory_size: end - start,
                ..segment
            };
            let head = Some(part(segment.offset, self.space.start + kept)).filter(|head| head.file_size > 0);
            [head, self.has_tail.then(|| self.moved(part(self.space.end, file_end(&segment)), space_size))]
        };
        self.segments.iter().flat_map(parts).flatten().collect()
    }

    fn moved(&self, segment: Segment, space_size: u64) -> Segment {
        let offset = self.shifted(segment.offset, space_size);
        if offset == segment.offset { segment } else { aligned_within(Segment { offset, ..segment }) }
    }

    /// Where a place in the old file will be.
    fn shifted(&self, offset: u64, space_size: u64) -> u64 {
        match offset.checked_sub(self.space.end) {
            Some(distance) => distance.saturating_add(self.space.start + space_size),
            None => offset.min(self.space.start),
        }
    }

    fn space_size(&self) -> u64 {
        self.space.end - self.space.start
    }

    /// The least size for the space that holds `size` bytes, and moves what follows by whole pages.
    fn padded(&self, size: u64) -> u64 {
        size + self.space_size().wrapping_sub(size) % self.page
    }

    /// The size of a new table for `count` segments and its own; 0 if the old table has room.
    fn table_size(&self, count: usize) -> u64 {
        if count > self.slots { (count as u64 + 1) * SEGMENT_SIZE + SPARE_SIZE } else { 0 }
    }

    fn header_bias(&self) -> u64 {
        self.segments.iter().find(|segment| segment.kind == PT_LOAD).map_or(0, bias)
    }

    fn write(&self, new: &Layout, mut bundles: Pieces, splices: &mut Splices) -> Result<(), Fault> {
        let old = self.elf.header;
        let shifted = |offset| self.shifted(offset, new.space_size);
        let writer = || Writer::new(self.elf.encoding);

        let count = if new.table.is_some() { new.segments.len() } else { self.slots };
        let mut table = writer();
        (0..count).for_each(|index| table.segment(&new.segments.get(index).copied().unwrap_or_default()));
        bundles.pad_to(new.fatbin.size);
        if new.table.is_some() {
            bundles.push(table.bytes);
            bundles.append(Pieces::zeros(SPARE_SIZE));
        } else if count > 0 {
            splices.overwrite(old.segments_offset, table.bytes);
        }

        let mut space = Pieces::default();
        if new.stays {
            space.append(bundles);
        } else {
            let (old_end, mut appendix) = (self.elf.bytes.len() as u64, Pieces::default());
            appendix.pad_to(new.fatbin.offset - shifted(old_end));
            appendix.append(bundles);
            splices.replace(old_end, 0, appendix);
        }
        space.pad_to(new.space_size);
        splices.replace(self.space.start, self.space_size(), space);

        let mut sections = writer();
        for section in self.elf.sections()? {
            let is_fatbin = section.index == new.fatbin.index;
            sections.section(&if is_fatbin {
                new.fatbin
            } else {
                Section { offset: shifted(section.offset), ..section }
            });
        }
        splices.overwrite(old.sections_offset, sections.bytes);

        let mut header = writer();
        header.header(&Header {
            segments_offset: new.table.map_or(shifted(old.segments_offset), |table| table.offset),
            segment_count: count as u16,
            sections_offset: shifted(old.sections_offset),
            ..old
        });
        splices.overwrite(0, header.bytes);
        Ok(())
    }
}

/// A loader checks that a segment's offset and address agree up to its alignment, so that may have to be less.
fn aligned_within(segment: Segment) -> Segment {
    let most = 1u64.checked_shl(bias(&segment).trailing_zeros()).unwrap_or(u64::MAX);
    Segment { align: segment.align.min(most), ..segment }
}

impl Layout {
    /// Load segments are listed by address.
    fn add_load(&mut self, offset: u64, address: u64, size: u64, flags: u32, align: u64) -> Segment {
        let load = aligned_within(Segment {
            kind: PT_LOAD,
            flags,
            offset,
            address,
            physical_address: address,
            file_size: size,
            memory_size: size,
            align,
            ..Segment::default()
        });
        let below = self.segments.iter().rposition(|it| it.kind == PT_LOAD && it.address < address);
        self.segments.insert(below.map_or(self.segments.len(), |below| below + 1), load);
        load
    }

    /// The table shares a page with the bundles, and so needs their `flags`.
    fn add_table(&mut self, size: u64, flags: u32, page: u64) {
        if size > 0 {
            let Section { offset, address, size: distance, .. } = self.fatbin;
            let table = self.add_load(offset + distance, address + distance, size, flags, page);
            for segment in self.segments.iter_mut().filter(|segment| segment.kind == PT_PHDR) {
                let (flags, file_size, memory_size) = (segment.flags, size - SPARE_SIZE, size - SPARE_SIZE);
                *segment = Segment { kind: PT_PHDR, flags, file_size, memory_size, align: TABLE_ALIGNMENT, ..table };
            }
            self.table = Some(table);
        }
    }
}
