//! Prints views as the tables of GNU's `readelf`. A view that GNU lacks is printed in LLVM's style.

mod dynamic;
mod headers;
mod sections;
mod symbols;

pub use dynamic::rows as dynamic_rows;
use hsaco_elf::Elf;

use super::request::{Detail, Request};
use super::structured::{self, Scopes};
use super::text::{Text, put};
use super::view::{Group, NoteContent, NoteGroup, NoteRow, View, write_metadata};

/// The number of hexadecimal digits in an address.
fn digits(elf: &Elf) -> usize {
    2 * elf.encoding.address_size()
}

pub fn print(scopes: &mut Scopes, elf: &Elf, request: &Request, view: &View) {
    let out = &mut scopes.text;
    match view {
        View::Summary { file, .. } => put!(out, "\nFile: {file}").end(),
        View::Header { section_count, names_index } => headers::file_header(out, elf, section_count, names_index),
        View::Sections(rows) => sections::table(out, elf, rows, request.wants(Detail::SectionDetails)),
        View::Segments(rows) => headers::segments(out, elf, rows),
        View::SectionMapping { by_segment, unmapped } => headers::mapping(out, by_segment, unmapped),
        View::DynamicTable { entries, .. } if entries.is_empty() => {}
        View::DynamicTable { offset, entries } => {
            put!(out, "Dynamic section at offset {offset:#x} contains {} entries:", entries.len()).end();
            dynamic::rows(out, elf, entries, true);
        }
        View::Relocations(sections) if sections.is_empty() => out.raw("\nThere are no relocations in this file.").end(),
        View::Relocations(sections) => {
            for it in sections {
                symbols::relocation_section(out, elf, it);
            }
        }
        View::DynamicRelocations(regions) => {
            for it in regions {
                symbols::relocation_region(out, elf, it);
            }
        }
        View::Symbols(table) => symbols::table(out, elf, table, request.wants(Detail::ExtraSymbolInfo)),
        View::HashSymbols { is_gnu, buckets } => symbols::by_bucket(out, elf, *is_gnu, buckets),
        View::Strings(sections) => {
            for (section, strings) in sections {
                out.raw("\nString dump of section '").raw(section.name).raw("':").end();
                for (offset, text) in strings {
                    put!(out, "[{offset:6x}] ").printable(text).end();
                }
            }
        }
        View::Bytes(sections) => {
            for (section, bytes) in sections {
                out.raw("\nHex dump of section '").raw(section.name).raw("':").end();
                for (row, offset) in bytes.chunks(16).zip((0..).step_by(16)) {
                    put!(out, "{:#010x} ", section.header.address.wrapping_add(offset));
                    out.hex_row(row, b"0123456789abcdef").raw(" ").printable(row).end();
                }
            }
        }
        View::SymbolVersions(Some(section)) => dynamic::symbol_versions(out, section),
        View::VersionDefinitions(Some(section)) => dynamic::definitions(out, section),
        View::VersionNeeds(Some(section)) => dynamic::needs(out, section),
        View::SymbolVersions(None) | View::VersionDefinitions(None) | View::VersionNeeds(None) => {}
        View::DependentLibraries(sections) => {
            for (section, names) in sections {
                out.raw("Dependent libraries section ").raw(section.name);
                put!(out, " at offset {:#x} contains {} entries:", section.header.offset, names.len()).end();
                let mut offset = 0;
                for name in names {
                    put!(out, "  [{offset:6x}]  ").raw(name).end();
                    offset += name.len() + 1;
                }
                out.end();
            }
        }
        View::Groups(groups) if groups.is_empty() => out.raw("There are no section groups in this file.").end(),
        View::Groups(groups) => {
            for it in groups {
                group(out, it);
            }
        }
        View::Histogram { is_gnu, bucket_count, rows } => dynamic::histogram(out, *is_gnu, *bucket_count, rows),
        View::AddressSignificant(None) => {}
        View::AddressSignificant(Some((section, symbols))) => {
            out.raw("\nAddress-significant symbols section '").raw(section.name);
            put!(out, "' contains {} entries:\n   Num: Name", symbols.len()).end();
            for ((_, name), number) in symbols.iter().zip(1..) {
                put!(out, "{number:6}: ").raw(name).end();
            }
        }
        View::Notes(groups) => {
            for (index, group) in groups.iter().enumerate() {
                notes(out.raw(if index == 0 { "" } else { "\n" }), group);
            }
        }
        View::StackSizes(rows) if rows.is_empty() => {}
        View::StackSizes(rows) => {
            out.raw("\nStack Sizes:\n         Size     Functions").end();
            for (functions, size) in rows {
                put!(out, "  {size:11}").column(18).raw(functions.join(&b", "[..])).end();
            }
        }
        View::NeededLibraries(_)
        | View::UnwindIndex { .. }
        | View::Frames { .. }
        | View::HashTable(_)
        | View::GnuHashTable(_)
        | View::LinkerOptions(_)
        | View::CallGraphProfile(_) => structured::print(scopes, elf, request, view),
    }
}

fn group(out: &mut Text, group: &Group) {
    put!(out, "\n{} group section [{:5}] `", group.kind(), group.section.header.index).raw(group.section.name);
    out.raw("' [").raw(&group.signature);
    put!(out, "] contains {} sections:\n   [Index]    Name", group.members.len()).end();
    for (index, name) in &group.members {
        put!(out, "   [{index:5}]   ").raw(name).end();
    }
}

fn notes(out: &mut Text, NoteGroup { name, offset, size, notes }: &NoteGroup) {
    match name {
        Some(name) => out.raw("Displaying notes found in: ").raw(name),
        None => put!(out, "Displaying notes found at file offset {offset:#010x} with length {size:#010x}:"),
    };
    out.raw("\n  Owner                Data size \tDescription").end();
    for it in notes {
        note(out, it);
    }
}

fn note(out: &mut Text, note: &NoteRow) {
    out.raw("  ").raw(note.owner).spaces(20_usize.saturating_sub(note.owner.len()));
    match note.kind_name {
        Some(name) => put!(out, " {:#010x}\t{name}", note.size),
        None => put!(out, " {:#010x}\tUnknown note type: ({:#010x})", note.size, note.kind),
    }
    .end();
    match &note.content {
        NoteContent::Bytes([]) => return,
        NoteContent::Bytes(bytes) => {
            out.raw("   description data:");
            for byte in *bytes {
                put!(out, " {byte:02x}");
            }
        }
        NoteContent::Amd(title, text) => _ = put!(out, "    {title}:\n        ").raw(text),
        NoteContent::Metadata { document, is_valid } => {
            out.raw("    AMDGPU Metadata:\n        ").stream(|out| write_metadata(document, *is_valid, out));
        }
        NoteContent::Fields(fields) => {
            let fields: Vec<_> = fields.iter().map(|(label, value)| format!("{label}: {value}")).collect();
            out.raw("    ").raw(fields.join(", "));
        }
        NoteContent::Properties(properties) => {
            out.raw("    Properties:");
            for property in properties {
                out.raw("    ").raw(property).end();
            }
        }
    }
    out.end();
}
