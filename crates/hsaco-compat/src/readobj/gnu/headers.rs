//! The file header and the program headers.

use std::fmt::Display;

use hsaco_elf::{Elf, Segment};
use object::elf::{EV_CURRENT, PF_R, PF_W, PF_X};

use super::digits;
use crate::elf_names::{self as names, MACHINES};
use crate::readobj::text::{Text, put};

fn file_type(kind: u16) -> String {
    let known = [
        "NONE (none)",
        "REL (Relocatable file)",
        "EXEC (Executable file)",
        "DYN (Shared object file)",
        "CORE (Core file)",
    ];
    match kind {
        0..=4 => known[usize::from(kind)].to_owned(),
        0xfe00..=0xfeff => format!("OS Specific: ({kind:x})"),
        0xff00.. => format!("Processor Specific: ({kind:x})"),
        _ => format!("<unknown>: {kind:x}"),
    }
}

pub fn file_header(out: &mut Text, elf: &Elf, section_count: &str, names_index: &str) {
    let header = &elf.header;
    out.raw("ELF Header:\n  Magic:  ");
    for byte in header.ident {
        put!(out, " {byte:02x}");
    }
    out.end();
    let machine = MACHINES.iter().find(|machine| machine.number == header.machine).map(|machine| machine.description);
    let flags: String = names::shown_header_flags(header).iter().flatten().map(|it| format!(", {}", it.word)).collect();
    let (order, version) = (if elf.encoding.is_big_endian { "big" } else { "little" }, header.ident[6]);
    field(out, "Class", &if elf.encoding.is_64 { "ELF64" } else { "ELF32" });
    field(out, "Data", &format_args!("2's complement, {order} endian"));
    field(
        out,
        "Version",
        &format_args!("{version:x}{}", if header.version == u32::from(EV_CURRENT) { " (current)" } else { "" }),
    );
    field(out, "OS/ABI", &name_or_number(names::os_abi(header).map(|[.., name]| name), header.os_abi().into()));
    field(out, "ABI Version", &header.abi_version());
    field(out, "Type", &file_type(header.kind));
    field(out, "Machine", &name_or_number(machine, header.machine));
    field(out, "Version", &format_args!("{:#x}", header.version));
    field(out, "Entry point address", &format_args!("{:#x}", header.entry));
    field(out, "Start of program headers", &format_args!("{} (bytes into file)", header.segments_offset));
    field(out, "Start of section headers", &format_args!("{} (bytes into file)", header.sections_offset));
    field(out, "Flags", &format_args!("{:#x}{flags}", header.flags));
    field(out, "Size of this header", &format_args!("{} (bytes)", header.header_size));
    field(out, "Size of program headers", &format_args!("{} (bytes)", header.segment_entry_size));
    field(out, "Number of program headers", &header.segment_count);
    field(out, "Size of section headers", &format_args!("{} (bytes)", header.section_entry_size));
    field(out, "Number of section headers", &section_count);
    field(out, "Section header string table index", &names_index);
}

fn field(out: &mut Text, label: &str, value: &dyn Display) {
    put!(out, "  {label}:").column(37);
    put!(out, "{value}").end();
}

fn name_or_number(name: Option<&str>, number: u16) -> String {
    name.map_or_else(|| format!("{number:x}"), str::to_owned)
}

pub fn segments(out: &mut Text, elf: &Elf, rows: &[(Segment, Option<&[u8]>)]) {
    let header = &elf.header;
    if header.segment_count == 0 {
        return out.raw("\nThere are no program headers in this file.").end();
    }
    put!(out, "\nElf file type is {}\nEntry point {:#x}", file_type(header.kind), header.entry).end();
    put!(out, "There are {} program headers, starting at offset {}", header.segment_count, header.segments_offset)
        .end();
    let (width, size_width) = (2 + digits(elf), if elf.encoding.is_64 { 8 } else { 7 });
    put!(out, "\nProgram Headers:\n  Type           Offset   {:width$} {:width$} ", "VirtAddr", "PhysAddr");
    put!(out, "{:size_width$} {:size_width$} Flg Align", "FileSiz", "MemSiz").end();
    for (segment, interpreter) in rows {
        match names::SEGMENT_TYPES.short(segment.kind) {
            Some(name) => put!(out, "  {name}"),
            None => put!(out, "  <unknown>: {:#x}", segment.kind),
        };
        let Segment { offset, address, physical_address, file_size, memory_size, align, .. } = segment;
        let flags = [(PF_R, b'R'), (PF_W, b'W'), (PF_X, b'E')];
        put!(out.column(17), "{offset:#08x} {address:#0width$x} {physical_address:#0width$x} ");
        put!(out, "{file_size:#0size_width$x} {memory_size:#0size_width$x} ");
        put!(out.raw(flags.map(|(bit, letter)| if segment.flags & bit == 0 { b' ' } else { letter })), " {align:#x}")
            .end();
        if let Some(path) = interpreter {
            out.raw("      [Requesting program interpreter: ").raw(path).raw("]").end();
        }
    }
}

pub fn mapping(out: &mut Text, by_segment: &[Vec<&[u8]>], unmapped: &[&[u8]]) {
    out.raw("\n Section to Segment mapping:\n  Segment Sections...").end();
    for (index, names) in by_segment.iter().enumerate() {
        mapping_row(out, &format!("{index:02}     "), names);
    }
    if !unmapped.is_empty() {
        // The null section comes first, and its empty name makes up the third space.
        mapping_row(out, "None  ", unmapped);
    }
}

fn mapping_row(out: &mut Text, label: &str, names: &[&[u8]]) {
    put!(out, "   {label}");
    for name in names {
        out.raw(name).raw(" ");
    }
    out.end();
}
