//! Where the new bundles go, in the file and in memory, and the headers that say so.
//!
//! Bundles that fit stay at their address. What follows them in the file moves by whole pages and keeps its own
//! address, so a load segment that goes on past the bundles is split in two. Bundles that do not fit get a new
//! segment above all others.
//!
//! More segments can push a section out of the file's start: see [`TableRoom`]. It goes to the start of the segment
//! that was added, so that nothing follows the bundles in theirs, and the next rewrite adds none.

use hsaco_elf::{Header, Section, Segment, Writer};
use hsaco_io::{Fault, Region, invalid};
use object::elf::{PF_R, PT_LOAD, PT_PHDR};

use super::survey::{HEADER_SIZE, SEGMENT_SIZE, Survey, bias, file_end};
use super::table_room::{self, TableRoom};
use crate::pieces::{Pieces, Splices};

pub(super) struct Layout<'a> {
    old: &'a Survey<'a>,
    /// What becomes of the size of [`Survey::space`].
    space_size: u64,
    /// Where the new segment starts, if the bundles go to the end of the file.
    appendix: Option<u64>,
    pub fatbin: Section,
    /// As they are before `room` is made.
    segments: Vec<Segment>,
    /// `None` if the program header table has enough entries where it is.
    room: Option<TableRoom>,
    /// The section that `room` evicts, at its new place.
    evicted: Option<Section>,
}

impl<'a> Layout<'a> {
    /// For bundles of `size` bytes.
    pub fn plan(old: &'a Survey<'a>, size: u64, warnings: &mut Vec<String>) -> Result<Self, Fault> {
        let mut layout = Self {
            old,
            space_size: old.space_size(),
            appendix: None,
            fatbin: Section { size, ..old.fatbin },
            segments: old.segments.clone(),
            room: None,
            evicted: None,
        };
        if size > old.room {
            layout.move_above_all()?;
        } else if !old.has_tail {
            layout.resize_space(size, 0, old.padded(size));
        } else if old.padded(size) < old.space_size() && layout.split_segment().is_err() {
            warnings.push("it keeps its size, because it has no room for one more program header".into());
        }
        Ok(layout)
    }

    fn split_segment(&mut self) -> Result<(), Fault> {
        let (old, size) = (self.old, self.fatbin.size);
        let room = old.room_for(old.segments.len() + 1)?;
        let evicted = room.as_ref().and_then(|room| room.evicted);
        let tail_address = old.fatbin.address + old.space_size();
        let lead = evicted.map_or(0, |it| it.size + tail_address.wrapping_sub(it.size) % it.align.max(1));
        let space_size = old.padded(size + lead);
        // Halves that free no page would share one, and the later mapping would hide the earlier.
        if space_size < old.space_size() {
            self.resize_space(size, lead, space_size);
            let (offset, address) = (old.space.start + space_size - lead, tail_address - lead);
            (self.room, self.evicted) = (room, evicted.map(|section| Section { offset, address, ..section }));
        }
        Ok(())
    }

    fn move_above_all(&mut self) -> Result<(), Fault> {
        let old = self.old;
        if !old.has_tail || old.padded(0) < old.space_size() {
            self.resize_space(0, 0, old.padded(0));
        }
        self.room = old.room_for(self.segments.len() + 1)?;
        let loads = old.segments.iter().filter(|segment| segment.kind == PT_LOAD);
        let address = loads.map(|load| load.address + load.memory_size).max().unwrap_or(0).next_multiple_of(old.page);
        let offset = self.shifted(old.elf.bytes.len() as u64).next_multiple_of(old.page);
        self.appendix = Some(offset);
        self.evicted = self.room.as_ref().and_then(|room| Some(Section { offset, address, ..room.evicted? }));
        let lead = self.evicted.map_or(0, |section| section.size.next_multiple_of(old.fatbin.align.max(1)));
        (self.fatbin.offset, self.fatbin.address) = (offset + lead, address + lead);

        let size = lead + self.fatbin.size;
        let load = Segment { kind: PT_LOAD, flags: PF_R, align: old.page, ..Segment::default() };
        let load = Segment { offset, address, physical_address: address, file_size: size, memory_size: size, ..load };
        // Load segments are listed by address.
        let last = self.segments.iter().rposition(|segment| segment.kind == PT_LOAD);
        self.segments.insert(last.map_or(self.segments.len(), |last| last + 1), load);
        Ok(())
    }

    /// Ends the segment that loads the bundles `kept` bytes into their space. If it went on after that space, another
    /// starts `lead` bytes before the end.
    fn resize_space(&mut self, kept: u64, lead: u64, space_size: u64) {
        let old = self.old;
        self.space_size = space_size;
        self.segments.clear();
        for &segment in &old.segments {
            if Some(segment) != old.load {
                self.segments.push(with_offset(segment, self.shifted(segment.offset)));
                continue;
            }
            let head = part_of(segment, segment.offset, old.space.start + kept);
            self.segments.extend(Some(head).filter(|head| head.file_size > 0));
            if old.has_tail {
                let tail = part_of(segment, old.space.end - lead, file_end(&segment));
                self.segments.push(with_offset(tail, self.shifted(old.space.end) - lead));
            }
        }
    }

    /// Where the change of the bundles' space takes a place in the old file.
    fn shifted(&self, offset: u64) -> u64 {
        match offset.checked_sub(self.old.space.end) {
            Some(distance) => distance.saturating_add(self.old.space.start + self.space_size),
            None => offset.min(self.old.space.start),
        }
    }

    fn pushed_by(&self, offset: u64) -> u64 {
        self.room.as_ref().map_or(0, |room| room.distance_at(offset))
    }

    fn new_section(&self, old: Section) -> Section {
        let placed = [Some(self.fatbin), self.evicted].into_iter().flatten().find(|new| new.index == old.index);
        let distance = if old.is_loaded() { self.pushed_by(old.offset) } else { 0 };
        let (offset, address) = (self.shifted(old.offset) + distance, old.address.wrapping_add(distance));
        placed.unwrap_or(Section { offset, address, ..old })
    }

    /// The sections but the bundles' that get a new address, as they were.
    pub fn moved_sections(&self) -> Result<Vec<Section>, Fault> {
        let sections = self.old.elf.sections()?.filter(|section| section.index != self.fatbin.index);
        Ok(sections.filter(|section| self.new_section(*section).address != section.address).collect())
    }

    /// Adds all changes but those to the pointers to bundles, which `splices` must hold already.
    pub fn write(&self, file: &Region, bundles: Pieces, splices: &mut Splices) -> Result<(), Fault> {
        for section in self.moved_sections()? {
            table_room::redirect(&self.old.elf, &section, self.new_section(section).address, splices)?;
        }
        let evicted = match self.room.as_ref().and_then(|room| room.evicted) {
            Some(section) => splices.take_part(file, section.offset, section.size)?,
            None => Pieces::default(),
        };
        self.write_contents(bundles, evicted, splices);
        self.write_segments(splices);
        self.write_sections(splices)?;

        let old = self.old.elf.header;
        let mut header = Writer::new(self.old.elf.encoding);
        header.header(&Header {
            segments_offset: self.table_offset(),
            segment_count: self.segments.len() as u16,
            sections_offset: self.shifted(old.sections_offset),
            ..old
        });
        splices.overwrite(0, header.bytes);
        Ok(())
    }

    fn write_contents(&self, bundles: Pieces, evicted: Pieces, splices: &mut Splices) {
        let mut space = Pieces::default();
        if let Some(start) = self.appendix {
            let old_end = self.old.elf.bytes.len() as u64;
            let mut appendix = Pieces::zeros(start - self.shifted(old_end));
            appendix.append(evicted);
            appendix.pad_to(self.fatbin.offset - self.shifted(old_end));
            appendix.append(bundles);
            splices.replace(old_end, 0, appendix);
        } else {
            space.append(bundles);
            space.pad_to(self.evicted.map_or(0, |section| section.offset - self.old.space.start));
            space.append(evicted);
        }
        space.pad_to(self.space_size);
        splices.replace(self.old.space.start, self.old.space_size(), space);
    }

    fn table_offset(&self) -> u64 {
        if self.room.is_some() { HEADER_SIZE } else { self.shifted(self.old.elf.header.segments_offset) }
    }

    fn write_segments(&self, splices: &mut Splices) {
        let size = self.segments.len() as u64 * SEGMENT_SIZE;
        let mut table = Writer::new(self.old.elf.encoding);
        for &segment in &self.segments {
            table.segment(&match segment.kind {
                PT_LOAD => segment,
                PT_PHDR if self.room.is_some() => {
                    let first_load = self.segments.iter().find(|it| it.kind == PT_LOAD).unwrap_or(&segment);
                    let Segment { kind, flags, align, .. } = segment;
                    Segment { kind, flags, align, ..part_of(*first_load, HEADER_SIZE, HEADER_SIZE + size) }
                }
                PT_PHDR => Segment { file_size: size, memory_size: size, ..segment },
                _ => match self.pushed_by(segment.offset) {
                    0 => segment,
                    distance => part_of(segment, segment.offset + distance, file_end(&segment) + distance),
                },
            });
        }
        match &self.room {
            None => splices.overwrite(self.old.elf.header.segments_offset, table.bytes),
            Some(room) if room.distance == 0 => splices.overwrite(HEADER_SIZE, table.bytes),
            Some(room) => {
                let (old_size, vacated) = (room.pushed.start.saturating_sub(HEADER_SIZE), room.vacated());
                let mut table = Pieces::from(table.bytes);
                table.pad_to(old_size + room.distance);
                splices.replace(HEADER_SIZE, old_size, table);
                let size = vacated.end - vacated.start;
                splices.replace(vacated.start, size, Pieces::zeros(size - room.distance));
            }
        }
    }

    fn write_sections(&self, splices: &mut Splices) -> Result<(), Fault> {
        let mut table = Writer::new(self.old.elf.encoding);
        for section in self.old.elf.sections()? {
            table.section(&self.new_section(section));
        }
        splices.overwrite(self.old.elf.header.sections_offset, table.bytes);
        Ok(())
    }
}

impl Survey<'_> {
    fn space_size(&self) -> u64 {
        self.space.end - self.space.start
    }

    /// The least size for the space that holds `size` bytes, and moves what follows by whole pages.
    fn padded(&self, size: u64) -> u64 {
        size + self.space_size().wrapping_sub(size) % self.page
    }

    /// `None` if the table holds `count` program headers as it is.
    fn room_for(&self, count: usize) -> Result<Option<TableRoom>, Fault> {
        if count <= self.slots {
            return Ok(None);
        }
        TableRoom::find(self, count).map(Some).ok_or_else(|| invalid!("it has no room for more program headers"))
    }
}

/// What maps the file from `start` to `end` as `segment` maps its own part.
fn part_of(segment: Segment, start: u64, end: u64) -> Segment {
    let distance = start.wrapping_sub(segment.offset);
    Segment {
        offset: start,
        address: segment.address.wrapping_add(distance),
        physical_address: segment.physical_address.wrapping_add(distance),
        file_size: end - start,
        memory_size: end - start,
        ..segment
    }
}

/// A loader checks that a segment's offset and address agree up to its alignment, so that may have to be less.
fn with_offset(segment: Segment, offset: u64) -> Segment {
    let moved = Segment { offset, ..segment };
    let most = 1u64.checked_shl(bias(&moved).trailing_zeros()).unwrap_or(u64::MAX);
    if offset == segment.offset { segment } else { Segment { align: segment.align.min(most), ..moved } }
}
