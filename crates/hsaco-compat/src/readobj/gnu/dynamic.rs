//! The dynamic table, symbol versions and hash histograms.

use hsaco_elf::versions::{Definition, Dependency, NeededVersion};
use hsaco_elf::{Dynamic, Elf};

use super::digits;
use crate::elf_names::{Names, dynamic_tag_name};
use crate::readobj::text::{Text, put};
use crate::readobj::view::{DynamicValue, HistogramRow, SymbolVersion, VersionSection};

/// LLVM's style has this table too, with capital digits and no brackets.
pub fn rows(out: &mut Text, elf: &Elf, entries: &[(Dynamic, DynamicValue)], is_gnu: bool) {
    let name_width = entries.iter().map(|(entry, _)| tag_cell(entry.tag, is_gnu).len()).max().unwrap_or(0);
    put!(out.raw("  Tag").spaces(digits(elf)), "{:name_width$} Name/Value", "Type").end();
    for (Dynamic { tag, value }, meaning) in entries {
        put!(out, "  {} {:name_width$} ", hex(*tag, digits(elf), is_gnu), tag_cell(*tag, is_gnu));
        match meaning {
            DynamicValue::Address => out.raw(hex(*value, 0, is_gnu)),
            DynamicValue::Size => out.decimal(*value).raw(" (bytes)"),
            DynamicValue::Count => out.decimal(*value),
            DynamicValue::Word(word) => out.raw(word),
            DynamicValue::Flags(names) => names.iter().fold(&mut *out, |out, name| out.raw(name).raw(" ")),
            DynamicValue::String { label, text, .. } => out.raw(label).raw(": [").raw(text).raw("]"),
        }
        .end();
    }
}

fn tag_cell(tag: u64, is_gnu: bool) -> String {
    if is_gnu { format!("({})", dynamic_tag_name(tag)) } else { dynamic_tag_name(tag) }
}

fn hex(number: u64, width: usize, is_gnu: bool) -> String {
    if is_gnu { format!("0x{number:0width$x}") } else { format!("0x{number:0width$X}") }
}

fn heading<T>(out: &mut Text, title: &str, view: &VersionSection<T>) {
    let header = &view.section.header;
    put!(out, "{title} section '").raw(view.section.name);
    put!(out, "' contains {} entries:", view.entries.len()).end();
    put!(out, " Addr: {:016x}  Offset: {:#08x}  Link: {} (", header.address, header.offset, header.link);
    out.raw(view.link_name).raw(")").end();
}

fn flags(flags: u16) -> String {
    const NAMES: Names = Names::new("", &[(1, "BASE"), (2, "WEAK"), (4, "INFO"), (!7, "<unknown>")]);
    let names: Vec<_> = NAMES.short_bits(flags.into()).map(|(_, name)| name).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(" | ") }
}

pub fn symbol_versions(out: &mut Text, view: &VersionSection<SymbolVersion>) {
    heading(out, "Version symbols", view);
    for (index, row) in view.entries.chunks(4).enumerate() {
        put!(out, "  {:03x}:", 4 * index);
        for entry in row {
            put!(out, "{:4x}{}(", entry.index, if entry.is_hidden { 'h' } else { ' ' });
            out.raw(entry.version).raw(")").spaces(11_usize.saturating_sub(entry.version.len()));
        }
        out.end();
    }
    out.end();
}

pub fn definitions(out: &mut Text, view: &VersionSection<Definition>) {
    heading(out, "Version definition", view);
    for entry @ Definition { offset, revision, index, names, .. } in &view.entries {
        put!(out, "  {offset:#06x}: Rev: {revision}  Flags: {}  Index: {index}  ", flags(entry.flags));
        put!(out, "Cnt: {}  Name: ", names.len()).raw(names.first().map_or(&[][..], |own| own.1)).end();
        for (number, (offset, name)) in names.iter().enumerate().skip(1) {
            put!(out, "  {offset:#06x}: Parent {number}: ").raw(name).end();
        }
    }
    out.end();
}

pub fn needs(out: &mut Text, view: &VersionSection<Dependency>) {
    heading(out, "Version needs", view);
    for Dependency { offset, revision, file, versions } in &view.entries {
        put!(out, "  {offset:#06x}: Version: {revision}  File: ").raw(file);
        put!(out, "  Cnt: {}", versions.len()).end();
        for version @ NeededVersion { offset, name, index, .. } in versions {
            put!(out, "  {offset:#06x}:   Name: ").raw(name);
            put!(out, "  Flags: {}  Version: {index}", flags(version.flags)).end();
        }
    }
    out.end();
}

pub fn histogram(out: &mut Text, is_gnu: bool, bucket_count: usize, rows: &[HistogramRow]) {
    let table = if is_gnu { "`.gnu.hash' " } else { "" };
    put!(out, "Histogram for {table}bucket list length (total of {bucket_count} buckets)").end();
    out.raw(" Length  Number     % of total  Coverage").end();
    for (length, HistogramRow { count, percentage, coverage }) in rows.iter().enumerate() {
        put!(out, "{length:7}  {count:<10} ({percentage:5.1}%)     {coverage:5.1}%").end();
    }
}
