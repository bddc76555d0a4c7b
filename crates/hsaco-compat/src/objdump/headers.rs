//! `-a`, `-f`, `-p`, `-h` and `-s`.

use std::io::{self, Write};

use hsaco_elf::{Dynamic, Encoding, Fields, Section, Segment, Strings, Table};
use hsaco_io::digits;
use object::elf::*;
use object::pe::{IMAGE_FILE_MACHINE_AMD64, IMAGE_FILE_MACHINE_ARM64, IMAGE_FILE_MACHINE_I386};
use object::read::archive::ArchiveMember;

use super::{Dump, is_bss};
use crate::{Failure, elf_names};

const STRING_TAGS: [u32; 6] = [DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME, DT_AUXILIARY, DT_FILTER];

pub fn coff_format(bytes: &[u8]) -> &'static str {
    let machine = match bytes {
        [b'M', b'Z', ..] => fields_at(bytes, 0x3c).u32() as usize + 4,
        [0, 0, ..] => 6,
        _ => 0,
    };
    match fields_at(bytes, machine).u16() {
        IMAGE_FILE_MACHINE_AMD64 => "coff-x86-64",
        IMAGE_FILE_MACHINE_ARM64 => "coff-arm64",
        IMAGE_FILE_MACHINE_I386 => "coff-i386",
        _ => "coff-<unknown arch>",
    }
}

fn fields_at(bytes: &[u8], offset: usize) -> Fields<'_> {
    Encoding::AMDGCN.fields(bytes.get(offset..).unwrap_or_default())
}

pub fn print_member(member: &ArchiveMember, out: &mut dyn Write) -> io::Result<()> {
    let mode = member.mode().unwrap_or(0);
    let mode: String =
        "rwxrwxrwx".char_indices().map(|(bit, c)| if mode << bit & 0o400 != 0 { c } else { '-' }).collect();
    let (owner, group, date) = (member.uid().unwrap_or(0), member.gid().unwrap_or(0), member.date().unwrap_or(0));
    let date = time::OffsetDateTime::from_unix_timestamp(date as i64).unwrap_or(time::OffsetDateTime::UNIX_EPOCH);
    let (hour, minute, second) = date.to_hms();
    write!(
        out,
        "{mode} {owner}/{group} {:6} {:.3} {:.3} {:2} ",
        member.size(),
        date.weekday(),
        date.month(),
        date.day()
    )?;
    writeln!(out, "{hour:02}:{minute:02}:{second:02} {} {}", date.year(), String::from_utf8_lossy(member.name()))
}

impl Dump<'_, '_> {
    pub(super) fn print_file_header(&mut self) -> Result<(), Failure> {
        let (architecture, entry, width) =
            (elf_names::architecture(&self.elf), self.elf.header.entry, self.address_width());
        Ok(writeln!(self.console.out, "architecture: {architecture}\nstart address: 0x{entry:0width$x}")?)
    }

    pub(super) fn print_private_headers(&mut self) -> Result<(), Failure> {
        writeln!(self.console.out, "\nProgram Header:")?;
        match self.elf.segments() {
            Ok(segments) => {
                for segment in segments {
                    self.print_segment(&segment)?;
                }
            }
            Err(error) => self.warn(format_args!("unable to read program headers: {error}"))?,
        }
        match self.dynamic_table() {
            Ok(entries) => self.print_dynamic_table(&entries)?,
            Err(error) => self.warn(error)?,
        }
        self.print_versions()
    }

    fn print_segment(&mut self, segment: &Segment) -> io::Result<()> {
        let Segment { offset, address, physical_address, file_size, memory_size, .. } = *segment;
        let kind = elf_names::SEGMENT_TYPES.short(segment.kind).filter(|kind| !matches!(*kind, "NULL" | "SHLIB"));
        let kind = kind.unwrap_or("UNKNOWN").trim_start_matches("GNU_");
        let [read, write, execute] = [(PF_R, 'r'), (PF_W, 'w'), (PF_X, 'x')]
            .map(|(bit, letter)| if segment.flags & bit != 0 { letter } else { '-' });
        let (width, align) = (self.address_width(), segment.align.trailing_zeros());
        let out = &mut self.console.out;
        let kind_width = if segment.kind == PT_TLS { 7 } else { 8 };
        write!(out, "{kind:>kind_width$} off    0x{offset:0width$x} vaddr 0x{address:0width$x} ")?;
        writeln!(out, "paddr 0x{physical_address:0width$x} align 2**{align}")?;
        write!(out, "         filesz 0x{file_size:0width$x} memsz 0x{memory_size:0width$x} ")?;
        writeln!(out, "flags {read}{write}{execute}")
    }

    /// From its segment, or else its section.
    pub(super) fn dynamic_table(&self) -> hsaco_elf::Result<Vec<Dynamic>> {
        let bytes = match self.elf.segments()?.find(|segment| segment.kind == PT_DYNAMIC) {
            Some(segment) => self.elf.segment_data(&segment)?,
            None => {
                self.elf.section_of_kind(SHT_DYNAMIC)?.map_or(Ok(&[][..]), |table| self.elf.section_data(&table))?
            }
        };
        Ok(Table::new(bytes, self.elf.encoding).collect())
    }

    fn print_dynamic_table(&mut self, entries: &[Dynamic]) -> io::Result<()> {
        let name_width = entries.iter().map(|entry| elf_names::dynamic_tag_name(entry.tag).len()).max().unwrap_or(0);
        let strings = entries.iter().find(|entry| entry.tag == u64::from(DT_STRTAB));
        let strings = strings.and_then(|entry| self.elf.offset_of_address(entry.value).ok());
        let strings = strings.map_or(Strings::default(), |offset| Strings(&self.elf.bytes[offset as usize..]));
        let width = self.address_width();
        writeln!(self.console.out, "\nDynamic Section:")?;
        for entry in entries.iter().filter(|entry| entry.tag != u64::from(DT_NULL)) {
            write!(self.console.out, "  {:name_width$} ", elf_names::dynamic_tag_name(entry.tag))?;
            match strings.get(entry.value).filter(|_| STRING_TAGS.map(u64::from).contains(&entry.tag)) {
                Some(text) => self.console.out.write_all(&[text, b"\n"].concat())?,
                None => writeln!(self.console.out, "0x{:0width$x}", entry.value)?,
            }
        }
        Ok(())
    }

    pub(super) fn print_sections(&mut self) -> Result<(), Failure> {
        let (sections, width) = (self.sections()?, self.address_width());
        let segments: Vec<Segment> =
            self.elf.segments().into_iter().flatten().filter(|load| load.kind == PT_LOAD).collect();
        let show_lma = self.settings.show_lma
            || sections.iter().any(|(section, _)| load_address(section, &segments) != section.address);
        let name_width = sections.iter().map(|(_, name)| name.len()).fold(13, usize::max);
        let lma = if show_lma { format!("{:width$} ", "LMA") } else { String::new() };
        writeln!(self.console.out, "\nSections:\nIdx {:name_width$} Size     {:width$} {lma}Type", "Name", "VMA")?;
        for (section, _) in &sections {
            let name = String::from_utf8_lossy(self.check(self.elf.section_name(section))?);
            let address = section.address.wrapping_add(self.settings.adjustment(section));
            let lma = if show_lma { format!("{:0width$x} ", load_address(section, &segments)) } else { String::new() };
            let kinds = [
                (section.is_code(), "TEXT"),
                (section.is_loaded() && !section.is_code() && section.kind != SHT_NOBITS, "DATA"),
                (is_bss(section), "BSS"),
                (name.starts_with(".debug") || name.starts_with(".zdebug") || name == ".gdb_index", "DEBUG"),
            ];
            let kinds = kinds.iter().filter(|(is, _)| *is).map(|(_, kind)| *kind).collect::<Vec<_>>().join(", ");
            let Section { index, size, .. } = section;
            writeln!(self.console.out, "{index:3} {name:name_width$} {size:08x} {address:0width$x} {lma}{kinds}")?;
        }
        Ok(())
    }

    pub(super) fn print_contents(&mut self) -> Result<(), Failure> {
        let mut line = Vec::new();
        for (section, name) in self.sections()?.into_iter().filter(|(section, _)| section.size > 0) {
            self.console.out.write_all(&[b"Contents of section ", name, b":\n"].concat())?;
            if is_bss(&section) {
                let (start, end) = (section.address, section.address.wrapping_add(section.size));
                writeln!(self.console.out, "<skipping contents of bss section at [{start:04x}, {end:04x})>")?;
                continue;
            }
            for (row, bytes) in self.check(self.elf.section_data(&section))?.chunks(16).enumerate() {
                line.clear();
                line.push(b' ');
                digits::push_hex(&mut line, section.address.wrapping_add(16 * row as u64), 4);
                let start = line.len();
                for group in bytes.chunks(4) {
                    line.push(b' ');
                    let value = group.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
                    digits::push_hex(&mut line, value, 2 * group.len());
                }
                digits::pad(&mut line, start, 38);
                push_as_text(bytes, &mut line);
                self.console.out.write_all(&line)?;
            }
        }
        Ok(())
    }
}

/// The LMA: a section's physical address in the first of `loads` that holds it.
fn load_address(section: &Section, loads: &[Segment]) -> u64 {
    if !section.is_loaded() {
        return section.address;
    }
    for load in loads {
        if let Some(offset) = section.address.checked_sub(load.address)
            && offset.saturating_add(section.size) <= load.memory_size
        {
            return load.physical_address.wrapping_add(offset);
        }
    }
    section.address
}

/// Ends a line of a hexadecimal dump.
pub fn push_as_text(bytes: &[u8], line: &mut Vec<u8>) {
    line.extend(bytes.iter().map(|&byte| if (b' '..=b'~').contains(&byte) { byte } else { b'.' }));
    line.push(b'\n');
}
