//! Prints views in LLVM's own style, which is also the shape of the JSON.

mod dynamic;
mod headers;
mod notes;
mod scopes;
mod symbols;
mod unwind;

use hsaco_elf::Elf;
pub use scopes::{Layout, Scopes};

use super::gnu;
use super::request::{Detail, Request};
use super::view::{OffloadEntry, View};
use crate::elf_names;

pub fn print(out: &mut Scopes, elf: &Elf, request: &Request, view: &View) {
    let machine = elf.header.machine;
    let addend_mask = if elf.encoding.is_64 { u64::MAX } else { u32::MAX.into() };
    let relocations =
        symbols::RelocationStyle { machine, expand: request.wants(Detail::ExpandRelocations), addend_mask };
    match view {
        View::Summary { file, load_name } => summary(out, elf, file, load_name),
        View::Header { section_count, names_index } => headers::file_header(out, elf, section_count, names_index),
        View::Sections(rows) => {
            out.records(["Sections", "Section"], rows, |out, row| headers::section(out, relocations, row));
        }
        View::Segments(rows) => {
            out.records(["ProgramHeaders", "ProgramHeader"], rows, |out, row| headers::segment(out, &row.0));
        }
        View::SectionMapping { .. } | View::HashSymbols { .. } => {}
        View::DynamicTable { entries, .. } => dynamic::table(out, elf, entries),
        View::NeededLibraries(names) => out.lines("NeededLibraries", names),
        View::Relocations(sections) => out.list("Relocations", sections, |out, it| relocations.section(out, it)),
        View::DynamicRelocations(regions) => {
            let all = regions.iter().flat_map(|region| &region.relocations);
            if out.is_json() {
                out.list("DynamicRelocations", all, |out, it| relocations.print(out, it));
            } else {
                out.object("Dynamic Relocations", |out| all.for_each(|it| relocations.print(out, it)));
            }
        }
        View::UnwindIndex { segment, section, index } => unwind::index(out, segment, *section, index),
        View::Frames { section, entries } => unwind::frames(out, section, entries),
        View::Symbols(table) => {
            symbols::list(out, if table.is_dynamic { "DynamicSymbols" } else { "Symbols" }, machine, &table.symbols);
        }
        View::Strings(sections) if out.is_json() => out.list("StringDumps", sections, |out, (section, strings)| {
            out.object("", |out| {
                out.string("Name", section.name);
                out.list("Strings", strings, |out, (offset, text)| out.named_number("", text, *offset as u64));
            });
        }),
        View::Bytes(sections) if out.is_json() => out.list("HexDumps", sections, |out, (section, bytes)| {
            out.object("", |out| {
                out.string("Name", section.name);
                out.bytes("SectionData", bytes);
            });
        }),
        View::Strings(_) | View::Bytes(_) => gnu::print(out, elf, request, view),
        View::HashTable(table) => out.object("HashTable", |out| {
            if let Some(table) = table {
                dynamic::hash(out, table);
            }
        }),
        View::GnuHashTable(table) => out.object("GnuHashTable", |out| {
            if let Some((table, value_count)) = table {
                dynamic::gnu_hash(out, table, *value_count);
            }
        }),
        View::SymbolVersions(section) => dynamic::symbol_versions(out, section.iter().flat_map(|it| &it.entries)),
        View::VersionDefinitions(section) => dynamic::definitions(out, section.iter().flat_map(|it| &it.entries)),
        View::VersionNeeds(section) => dynamic::needs(out, section.iter().flat_map(|it| &it.entries)),
        View::DependentLibraries(sections) => out.lines("DependentLibs", sections.iter().flat_map(|it| &it.1)),
        View::LinkerOptions(options) => {
            out.list("LinkerOptions", options, |out, [key, value]| out.string(&String::from_utf8_lossy(key), value));
        }
        View::Groups(groups) => headers::groups(out, groups),
        View::Histogram { is_gnu, bucket_count, rows } => dynamic::histogram(out, *is_gnu, *bucket_count, rows),
        View::CallGraphProfile(edges) if edges.is_empty() => {}
        View::CallGraphProfile(edges) => out.records(["CGProfile", "CGProfileEntry"], edges, |out, edge| {
            for (label, end) in ["From", "To"].into_iter().zip(&edge.ends) {
                out.named_number(label, &end.symbol_name, end.entry.symbol);
            }
            out.number("Weight", edge.weight);
        }),
        View::AddressSignificant(section) => {
            let symbols = section.iter().flat_map(|(_, symbols)| symbols);
            out.list("Addrsig", symbols, |out, (index, name)| out.named_number("Sym", name, *index));
        }
        View::Notes(groups) => out.records(["NoteSections", "NoteSection"], groups, notes::group),
        View::StackSizes(rows) => out.records(["StackSizes", "Entry"], rows, |out, (functions, size)| {
            out.words("Functions", functions);
            out.hex("Size", *size);
        }),
    }
}

fn summary(out: &mut Scopes, elf: &Elf, file: &str, load_name: &[u8]) {
    if out.is_json() {
        out.object("FileSummary", |out| summary_fields(out, elf, file, load_name));
    } else {
        out.text.end();
        summary_fields(out, elf, file, load_name);
    }
}

fn summary_fields(out: &mut Scopes, elf: &Elf, file: &str, load_name: &[u8]) {
    out.string("File", file);
    out.string("Format", elf_names::format(elf));
    out.string("Arch", elf_names::architecture(elf));
    out.string("AddressSize", if elf.encoding.is_64 { "64bit" } else { "32bit" });
    out.string("LoadName", load_name);
}

/// The text is the same in LLVM's style and in GNU's.
pub fn offloading(out: &mut Scopes, entries: &[OffloadEntry]) {
    if !out.is_json() {
        for entry in entries {
            out.text.raw(&entry.id).raw("\t").raw(&entry.uri).end();
        }
        return;
    }
    out.records(["Offloading", ""], entries, |out, entry| {
        out.string("ID", &entry.id);
        out.string("URI", &entry.uri);
    });
}
