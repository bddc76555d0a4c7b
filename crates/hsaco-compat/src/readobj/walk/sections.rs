//! Sections, segments, and the sections that hold simple lists.

use std::borrow::Cow;
use std::collections::HashMap;

use hsaco_abi::metadata::scalar;
use hsaco_elf::llvm::SHT_LLVM_LINKER_OPTIONS;
use hsaco_elf::{Section, Segment, Strings, llvm, unwind};
use object::elf::*;

use super::Walk;
use crate::readobj::request::{Detail, Style};
use crate::readobj::view::{Group, NamedSection, NamedSymbol, SectionRow, UNREADABLE, View};

impl<'a> Walk<'a> {
    pub(super) fn section_rows(&self) -> View<'a> {
        let wants = |detail| self.request.style != Style::Gnu && self.request.wants(detail);
        let mut symbols_by_section: HashMap<usize, Vec<NamedSymbol>> = HashMap::new();
        if wants(Detail::SectionSymbols) {
            for symbol in self.symbols_of(SHT_SYMTAB) {
                symbol.section.inspect(|(index, _)| symbols_by_section.entry(*index).or_default().push(symbol.clone()));
            }
        }
        let rows = self.sections.iter().map(|header| SectionRow {
            section: self.named(header),
            compression: (header.has_flag(SHF_COMPRESSED) && self.request.wants(Detail::SectionDetails))
                .then(|| self.read("the compression header of", &header, self.elf.compression_header(&header)))
                .flatten(),
            relocations: wants(Detail::SectionRelocations).then(|| self.relocations_in(&header)),
            symbols: wants(Detail::SectionSymbols)
                .then(|| symbols_by_section.remove(&header.index).unwrap_or_default()),
            data: (wants(Detail::SectionData) && header.kind != SHT_NOBITS).then(|| self.data(&header)).flatten(),
        });
        View::Sections(rows.collect())
    }

    pub(super) fn segment_rows(&self) -> View<'a> {
        let interpreter = |segment: &Segment| {
            let bytes = self.ok("unable to read program interpreter name", self.elf.segment_data(segment))?;
            Strings(bytes).get(0)
        };
        let row = |segment: Segment| (segment, (segment.kind == PT_INTERP).then(|| interpreter(&segment)).flatten());
        View::Segments(self.segments().map(row).collect())
    }

    pub(super) fn section_mapping(&self) -> View<'a> {
        let sections: Vec<_> = self.sections.iter().map(|header| self.named(header)).collect();
        let mut is_mapped = vec![false; sections.len()];
        let names_in = |segment: Segment| {
            let inside = sections.iter().filter(|section| maps(&segment, &section.header));
            inside.inspect(|section| is_mapped[section.header.index] = true).map(|section| section.name).collect()
        };
        let by_segment = self.segments().map(names_in).collect();
        let unmapped = sections.iter().filter(|section| !is_mapped[section.header.index]);
        View::SectionMapping { by_segment, unmapped: unmapped.map(|section| section.name).collect() }
    }

    /// The sections that `-x` or `-p` names or numbers, in the file's order, with their bytes.
    fn chosen(&self, words: &[String]) -> Vec<(NamedSection<'a>, Cow<'a, [u8]>)> {
        let selects = |word: &String, section: &NamedSection| match scalar::unsigned(word.as_bytes()) {
            Some(index) => index == section.header.index as u64,
            None => word.as_bytes() == section.name,
        };
        let mut sections: Vec<_> = self.sections.iter().map(|header| self.named(header)).collect();
        sections.retain(|section| words.iter().any(|word| selects(word, section)));
        for word in words.iter().filter(|word| !sections.iter().any(|section| selects(word, section))) {
            let quote = if scalar::unsigned(word.as_bytes()).is_some() { "" } else { "'" };
            self.warn(format_args!("could not find section {quote}{word}{quote}"));
        }
        let bytes = |header: &Section| {
            let unpack = || self.read("the unpacked content of", header, self.elf.unpacked_data(header));
            let unpacked = self.request.wants(Detail::Decompress).then(unpack).flatten();
            unpacked.unwrap_or_else(|| self.data(header).unwrap_or_default().into())
        };
        sections.into_iter().map(|section| (section, bytes(&section.header))).collect()
    }

    pub(super) fn bytes(&self) -> View<'a> {
        View::Bytes(self.chosen(&self.request.hex_sections))
    }

    pub(super) fn strings(&self) -> View<'a> {
        let split = |bytes: &[u8]| {
            let mut next = 0;
            let pieces = bytes.split(|&byte| byte == 0).map(|text| {
                next += text.len() + 1;
                (next - text.len() - 1, text)
            });
            pieces.filter(|(_, text)| !text.is_empty()).map(|(offset, text)| (offset, text.to_vec().into())).collect()
        };
        let sections = self.chosen(&self.request.string_sections);
        View::Strings(sections.into_iter().map(|(section, bytes)| (section, split(&bytes))).collect())
    }

    pub(super) fn groups(&self) -> View<'a> {
        let group = |header: Section| {
            let table = self.linked_symbols(&header);
            let signature = self.read("the signature of", &header, table.symbols.get(header.info));
            let mut words = self.read("the content of", &header, self.elf.table::<u32>(&header)).into_iter().flatten();
            Group {
                section: self.named(header),
                signature: signature.map_or(UNREADABLE.into(), |symbol| self.plain_name(&table, &symbol)),
                flags: words.next().unwrap_or(0),
                members: words.map(|index| (index, self.section_name(index as usize))).collect(),
            }
        };
        View::Groups(self.sections_of(SHT_GROUP).map(group).collect())
    }

    pub(super) fn dependent_libraries(&self) -> View<'a> {
        let libraries = |header: Section| {
            let names =
                self.read("the content of", &header, self.elf.section_data(&header).and_then(llvm::string_list));
            (self.named(header), names.unwrap_or_default())
        };
        View::DependentLibraries(self.sections_of(SHT_LLVM_DEPENDENT_LIBRARIES).map(libraries).collect())
    }

    pub(super) fn linker_options(&self) -> View<'a> {
        let options = |header: Section| {
            self.read("the content of", &header, self.elf.section_data(&header).and_then(llvm::linker_options))
        };
        View::LinkerOptions(self.sections_of(SHT_LLVM_LINKER_OPTIONS).filter_map(options).flatten().collect())
    }

    pub(super) fn unwind(&self) -> Vec<View<'a>> {
        const CONTEXT: &str = "unable to read the unwind information";
        let encoding = self.elf.encoding;
        let index = self.segments().find(|segment| segment.kind == PT_GNU_EH_FRAME).and_then(|segment| {
            let bytes = self.ok(CONTEXT, self.elf.segment_data(&segment))?;
            let index = self.ok(CONTEXT, unwind::Index::parse(bytes, segment.address, encoding))?;
            let section = self.sections.iter().find(|section| section.address == segment.address);
            Some(View::UnwindIndex { segment, section: section.map(|header| self.named(header).name), index })
        });
        let frames = self.sections.iter().filter(|header| self.named(*header).name == b".eh_frame").map(|section| {
            let bytes = self.ok(CONTEXT, hsaco_abi::relocated_data(&self.elf, &section, |_| 0)).unwrap_or_default();
            let entries = unwind::entries(&bytes, section.address, encoding);
            View::Frames { section, entries: entries.into_iter().filter_map(|entry| self.ok(CONTEXT, entry)).collect() }
        });
        index.into_iter().chain(frames).collect()
    }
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
    let lies_in = |place: u64, start: u64, size: u64| {
        let end = place.checked_sub(start).filter(|&offset| offset >= margin);
        end.and_then(|offset| offset.checked_add(section.size.max(1))).is_some_and(|end| end <= size)
    };
    section.kind != SHT_NULL
        && fits_kind
        && (!has_bytes || lies_in(section.offset, segment.offset, segment.file_size))
        && (!section.is_loaded() || lies_in(section.address, segment.address, segment.memory_size))
}
