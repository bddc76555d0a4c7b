//! Sections, segments, and the sections that hold simple lists.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use hsaco_abi::metadata::scalar;
use hsaco_elf::llvm::SHT_LLVM_LINKER_OPTIONS;
use hsaco_elf::{Section, Segment, Strings, llvm, unwind};
use object::elf::*;

use super::Walk;
use crate::readobj::request::{Detail, Style};
use crate::readobj::view::{Group, NamedSection, NamedSymbol, SectionRow, UNREADABLE, View};

const UNWIND_CONTEXT: &str = "unable to read the unwind information";

impl<'a> Walk<'a> {
    pub(super) fn section_rows(&self) -> View<'a> {
        let mut symbols_by_section: HashMap<usize, Vec<NamedSymbol>> = HashMap::new();
        if self.shows_in_section(Detail::SectionSymbols) {
            for symbol in self.symbols_of(SHT_SYMTAB) {
                if let Some((index, _)) = symbol.section {
                    symbols_by_section.entry(index).or_default().push(symbol);
                }
            }
        }
        let mut rows = Vec::new();
        for header in self.sections.iter() {
            let mut row = SectionRow {
                section: self.named(header),
                compression: None,
                relocations: None,
                symbols: None,
                data: None,
            };
            if self.request.wants(Detail::SectionDetails) && header.has_flag(SHF_COMPRESSED) {
                row.compression = self.read("the compression header of", &header, self.elf.compression_header(&header));
            }
            if self.shows_in_section(Detail::SectionRelocations) {
                row.relocations = Some(self.relocations_in(&header));
            }
            if self.shows_in_section(Detail::SectionSymbols) {
                row.symbols = Some(symbols_by_section.remove(&header.index).unwrap_or_default());
            }
            if self.shows_in_section(Detail::SectionData) && header.kind != SHT_NOBITS {
                row.data = self.data(&header);
            }
            rows.push(row);
        }
        View::Sections(rows)
    }

    /// GNU's table of sections has no room for what they hold.
    fn shows_in_section(&self, detail: Detail) -> bool {
        self.request.style != Style::Gnu && self.request.wants(detail)
    }

    pub(super) fn segment_rows(&self) -> View<'a> {
        View::Segments(self.segments().map(|segment| (segment, self.interpreter(&segment))).collect())
    }

    fn interpreter(&self, segment: &Segment) -> Option<&'a [u8]> {
        if segment.kind != PT_INTERP {
            return None;
        }
        let bytes = self.ok("unable to read program interpreter name", self.elf.segment_data(segment))?;
        Strings(bytes).get(0)
    }

    pub(super) fn section_mapping(&self) -> View<'a> {
        let sections: Vec<_> = self.sections.iter().map(|header| self.named(header)).collect();
        let mut is_mapped = vec![false; sections.len()];
        let mut by_segment = Vec::new();
        for segment in self.segments() {
            let mut names = Vec::new();
            for section in sections.iter().filter(|section| maps(&segment, &section.header)) {
                is_mapped[section.header.index] = true;
                names.push(section.name);
            }
            by_segment.push(names);
        }
        let unmapped = sections.iter().filter(|section| !is_mapped[section.header.index]);
        View::SectionMapping { by_segment, unmapped: unmapped.map(|section| section.name).collect() }
    }

    /// The sections that `-x` or `-p` names or numbers, in the file's order, with their bytes.
    fn chosen(&self, words: &[String]) -> Vec<(NamedSection<'a>, Cow<'a, [u8]>)> {
        let mut sections: Vec<_> = self.sections.iter().map(|header| self.named(header)).collect();
        sections.retain(|section| words.iter().any(|word| selects(word, section)));
        for word in words.iter().filter(|word| !sections.iter().any(|section| selects(word, section))) {
            let quote = if scalar::unsigned(word.as_bytes()).is_some() { "" } else { "'" };
            self.warn(format_args!("could not find section {quote}{word}{quote}"));
        }
        sections.into_iter().map(|section| (section, self.dumped_bytes(&section.header))).collect()
    }

    fn dumped_bytes(&self, header: &Section) -> Cow<'a, [u8]> {
        if self.request.wants(Detail::Decompress)
            && let Some(unpacked) = self.read("the unpacked content of", header, self.elf.unpacked_data(header))
        {
            return unpacked;
        }
        self.data(header).unwrap_or_default().into()
    }

    pub(super) fn bytes(&self) -> View<'a> {
        View::Bytes(self.chosen(&self.request.hex_sections))
    }

    pub(super) fn strings(&self) -> View<'a> {
        let sections = self.chosen(&self.request.string_sections);
        View::Strings(sections.into_iter().map(|(section, bytes)| (section, split_strings(&bytes))).collect())
    }

    pub(super) fn groups(&self) -> View<'a> {
        View::Groups(self.sections_of(SHT_GROUP).map(|header| self.group(header)).collect())
    }

    fn group(&self, header: Section) -> Group<'a> {
        let table = self.linked_symbols(&header);
        let signature = self.read("the signature of", &header, table.symbols.get(header.info));
        let mut words = self.read("the content of", &header, self.elf.table::<u32>(&header)).into_iter().flatten();
        Group {
            section: self.named(header),
            signature: signature.map_or(UNREADABLE.into(), |symbol| self.plain_name(&table, &symbol)),
            flags: words.next().unwrap_or(0),
            members: words.map(|index| (index, self.section_name(index as usize))).collect(),
        }
    }

    pub(super) fn dependent_libraries(&self) -> View<'a> {
        let mut sections = Vec::new();
        for header in self.sections_of(SHT_LLVM_DEPENDENT_LIBRARIES) {
            let names = self.elf.section_data(&header).and_then(llvm::string_list);
            let names = self.read("the content of", &header, names).unwrap_or_default();
            sections.push((self.named(header), names));
        }
        View::DependentLibraries(sections)
    }

    pub(super) fn linker_options(&self) -> View<'a> {
        let mut options = Vec::new();
        for header in self.sections_of(SHT_LLVM_LINKER_OPTIONS) {
            let pairs = self.elf.section_data(&header).and_then(llvm::linker_options);
            options.extend(self.read("the content of", &header, pairs).unwrap_or_default());
        }
        View::LinkerOptions(options)
    }

    pub(super) fn unwind(&self) -> Vec<View<'a>> {
        let mut views = Vec::from_iter(self.unwind_index());
        for section in self.sections.iter().filter(|header| self.named(*header).name == b".eh_frame") {
            let bytes =
                self.ok(UNWIND_CONTEXT, hsaco_abi::relocated_data(&self.elf, &section, |_| 0)).unwrap_or_default();
            let entries = unwind::entries(&bytes, section.address, self.elf.encoding);
            let entries = entries.into_iter().filter_map(|entry| self.ok(UNWIND_CONTEXT, entry)).collect();
            views.push(View::Frames { section, entries });
        }
        views
    }

    fn unwind_index(&self) -> Option<View<'a>> {
        let segment = self.segments().find(|segment| segment.kind == PT_GNU_EH_FRAME)?;
        let bytes = self.ok(UNWIND_CONTEXT, self.elf.segment_data(&segment))?;
        let index = self.ok(UNWIND_CONTEXT, unwind::Index::parse(bytes, segment.address, self.elf.encoding))?;
        let section = self.sections.iter().find(|section| section.address == segment.address);
        Some(View::UnwindIndex { segment, section: section.map(|header| self.named(header).name), index })
    }
}

/// Whether a word of the command line is a section's index or name.
fn selects(word: &str, section: &NamedSection) -> bool {
    match scalar::unsigned(word.as_bytes()) {
        Some(index) => index == section.header.index as u64,
        None => word.as_bytes() == section.name,
    }
}

/// The strings between NULs, with their offsets.
fn split_strings<'a>(bytes: &[u8]) -> Vec<(usize, Cow<'a, [u8]>)> {
    let (mut strings, mut offset) = (Vec::new(), 0);
    for text in bytes.split(|&byte| byte == 0) {
        if !text.is_empty() {
            strings.push((offset, text.to_vec().into()));
        }
        offset += text.len() + 1;
    }
    strings
}

/// Whether `readelf` counts a section as part of a segment.
fn maps(segment: &Segment, section: &Section) -> bool {
    let (has_bytes, is_thread_local) = (section.kind != SHT_NOBITS, section.has_flag(SHF_TLS));
    let fits_kind = match segment.kind {
        PT_TLS => is_thread_local,
        PT_LOAD | PT_GNU_RELRO => !is_thread_local || has_bytes,
        _ => !is_thread_local,
    };
    // An empty section belongs to what follows it, though never to the dynamic table.
    let margin = u64::from(section.size == 0 && segment.kind == PT_DYNAMIC && segment.memory_size > 0);
    let size = section.size.max(1);
    let is_in_file = fits_in(section.offset.checked_sub(segment.offset), size, margin..segment.file_size);
    let is_in_memory = fits_in(section.address.checked_sub(segment.address), size, margin..segment.memory_size);
    section.kind != SHT_NULL && fits_kind && (!has_bytes || is_in_file) && (!section.is_loaded() || is_in_memory)
}

fn fits_in(offset: Option<u64>, size: u64, room: Range<u64>) -> bool {
    let Some(offset) = offset else { return false };
    offset >= room.start && offset.checked_add(size).is_some_and(|end| end <= room.end)
}
