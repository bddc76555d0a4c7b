//! The file header, segments, sections and groups.

use hsaco_elf::{Elf, Header, Segment};

use super::Scopes;
use super::symbols::{self, RelocationStyle};
use crate::elf_names::{self as names, MACHINES};
use crate::readobj::view::{Group, SectionRow};

pub fn file_header(out: &mut Scopes, elf: &Elf, section_count: &str, names_index: &str) {
    let header = &elf.header;
    out.object("ElfHeader", |out| {
        out.object("Ident", |out| {
            out.short_bytes("Magic", &header.ident[..4]);
            out.named_hex("Class", Some(if elf.encoding.is_64 { "64-bit" } else { "32-bit" }), header.ident[4]);
            let order = if elf.encoding.is_big_endian { "BigEndian" } else { "LittleEndian" };
            out.named_hex("DataEncoding", Some(order), header.ident[5]);
            out.number("FileVersion", header.ident[6]);
            out.named_hex("OS/ABI", names::os_abi(header).map(|[_, name, _]| name), header.os_abi());
            out.number("ABIVersion", header.abi_version());
            out.short_bytes("Unused", &header.ident[9..]);
        });
        let kind = match header.kind {
            kind @ 0..=4 => ["None", "Relocatable", "Executable", "SharedObject", "Core"][usize::from(kind)],
            0xfe00..=0xfeff => "OS Specific",
            0xff00.. => "Processor Specific",
            _ => "Unknown",
        };
        out.string("Type", format!("{kind} ({:#x})", header.kind));
        let machine = MACHINES.iter().find(|machine| machine.number == header.machine);
        out.named_hex("Machine", machine.map(|machine| machine.name), header.machine);
        out.number("Version", header.version);
        out.hex("Entry", header.entry);
        out.hex("ProgramHeaderOffset", header.segments_offset);
        out.hex("SectionHeaderOffset", header.sections_offset);
        header_flags(out, header, elf.is_amdgpu());
        out.number("HeaderSize", header.header_size);
        out.number("ProgramHeaderEntrySize", header.segment_entry_size);
        out.number("ProgramHeaderCount", header.segment_count);
        out.number("SectionHeaderEntrySize", header.section_entry_size);
        out.string("SectionHeaderCount", section_count);
        out.string("StringTableSectionIndex", names_index);
    });
}

fn header_flags(out: &mut Scopes, header: &Header, is_amdgpu: bool) {
    match names::shown_header_flags(header) {
        Some(set) => out.flags("Flags", header.flags, set.into_iter().map(|flag| (flag.value.into(), flag.name))),
        None if is_amdgpu => out.hex("Flags", header.flags),
        None => {
            let bits = (0..32).map(|bit| 1 << bit).filter(|bit| u64::from(header.flags) & bit != 0);
            out.flags("Flags", header.flags, bits.map(|bit| (bit, String::new())));
        }
    }
}

pub fn segment(out: &mut Scopes, segment: &Segment) {
    out.named_hex("Type", names::SEGMENT_TYPES.name(segment.kind).or(Some("Unknown".into())), segment.kind);
    out.hex("Offset", segment.offset);
    out.hex("VirtualAddress", segment.address);
    out.hex("PhysicalAddress", segment.physical_address);
    out.number("FileSize", segment.file_size);
    out.number("MemSize", segment.memory_size);
    out.flags("Flags", segment.flags, names::SEGMENT_FLAGS.bits(segment.flags.into()));
    out.number("Alignment", segment.align);
}

pub fn section(out: &mut Scopes, style: RelocationStyle, row: &SectionRow) {
    let (section, machine) = (&row.section.header, style.machine);
    out.number("Index", section.index as u64);
    out.named_number("Name", row.section.name, section.name_offset);
    out.named_hex("Type", names::section_types(machine).name(section.kind).or(Some("Unknown".into())), section.kind);
    out.flags("Flags", section.flags, names::section_flags(machine).bits(section.flags));
    out.hex("Address", section.address);
    out.hex("Offset", section.offset);
    out.number("Size", section.size);
    out.number("Link", section.link);
    out.number("Info", section.info);
    out.number("AddressAlignment", section.align);
    out.number("EntrySize", section.entry_size);
    if let Some(relocations) = &row.relocations {
        out.list("Relocations", relocations, |out, relocation| style.print(out, relocation));
    }
    if let Some(symbols) = &row.symbols {
        symbols::list(out, "Symbols", machine, symbols);
    }
    if let Some(data) = row.data {
        out.bytes("SectionData", data);
    }
}

pub fn groups(out: &mut Scopes, groups: &[Group]) {
    out.object("Groups", |out| {
        for it in groups {
            out.object("Group", |out| group(out, it));
        }
        if groups.is_empty() && !out.is_json() {
            out.string("", "There are no group sections in the file.");
        }
    });
}

fn group(out: &mut Scopes, group: &Group) {
    let header = &group.section.header;
    out.named_number("Name", group.section.name, header.name_offset);
    out.number("Index", header.index as u64);
    out.number("Link", header.link);
    out.number("Info", header.info);
    out.named_hex("Type", Some(group.kind()), group.flags);
    out.string("Signature", &group.signature);
    if out.is_json() {
        out.records(["GroupSections", ""], &group.members, |out, (index, name)| {
            out.string("Name", name);
            out.number("Index", *index);
        });
    } else {
        out.list("Section(s) in group", &group.members, |out, (index, name)| out.named_number("", name, *index));
    }
}
