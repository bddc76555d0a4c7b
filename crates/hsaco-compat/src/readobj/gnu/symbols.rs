//! Symbols and relocations.

use hsaco_elf::{Elf, Symbol};
use object::elf::*;

use super::digits;
use crate::elf_names::{self as names, VISIBILITIES};
use crate::readobj::text::{Text, put};
use crate::readobj::view::{
    NamedRelocation, NamedSymbol, RelocationRegion, RelocationSection, SymbolTable, UNREADABLE,
};

pub fn table(out: &mut Text, elf: &Elf, table: &SymbolTable, names_sections: bool) {
    if table.symbols.is_empty() {
        return;
    }
    match table.section_name {
        Some(name) => out.raw("\nSymbol table '").raw(name).raw("'"),
        None => out.raw("\nSymbol table for image"),
    };
    put!(out, " contains {} entries:", table.symbols.len()).end();
    let width = digits(elf);
    let has_other = table.symbols.iter().any(|symbol| symbol.entry.other > 3);
    let index_column = 40 + width + if has_other { 13 } else { 0 };
    let name_column = if names_sections { 53 + width } else { 0 };
    let [other, section, version] = if names_sections { ["+Other", "(SecName)", " [+ Version Info]"] } else { [""; 3] };
    put!(out, "   Num:    {:1$}Size Type    Bind   Vis{other}", "Value", width - 1).column(index_column);
    put!(out, "Ndx{section} Name{version}").end();
    for symbol @ NamedSymbol { entry, .. } in &table.symbols {
        put!(out, "{:6}: {:0width$x} {:5}", entry.index, entry.value, entry.size);
        attributes(out, elf, entry, [15, 23, 30]);
        if entry.other > 3 {
            put!(out, " [<other: {:#x}>]", entry.other);
        }
        section_index(out.column(index_column), symbol);
        if let Some((_, name)) = symbol.section.filter(|(_, name)| names_sections && *name != UNREADABLE) {
            out.raw(" (").raw(name).raw(")");
        }
        out.column(name_column).raw(&symbol.name).end();
    }
}

pub fn by_bucket(out: &mut Text, elf: &Elf, is_gnu: bool, buckets: &[Vec<NamedSymbol>]) {
    let width = digits(elf);
    put!(out, "\n Symbol table of {} for image:", if is_gnu { ".gnu.hash" } else { ".hash" }).end();
    put!(out, "  Num Buc:    {:1$}Size   Type   Bind Vis      Ndx Name", "Value", width - 1).end();
    for (bucket, symbols) in buckets.iter().enumerate() {
        for symbol @ NamedSymbol { entry, .. } in symbols {
            put!(out, "{:5} {bucket:3}: {:0width$x} {:5}", entry.index, entry.value, entry.size);
            attributes(out, elf, entry, [17, 26, 33]);
            section_index(out.column(41 + width), symbol);
            out.raw(" ").raw(&symbol.name).end();
        }
    }
}

/// A symbol's type, binding and visibility, at these columns after its value's width.
fn attributes(out: &mut Text, elf: &Elf, symbol: &Symbol, columns: [usize; 3]) {
    let words = [
        (names::symbol_type(symbol.kind(), elf.header.machine).map(|[_, word]| word), symbol.kind()),
        (names::binding(symbol.binding()).map(|[_, word]| word), symbol.binding()),
        (VISIBILITIES.short(symbol.visibility()), symbol.visibility()),
    ];
    for ((word, number), column) in words.into_iter().zip(columns) {
        out.column(column + digits(elf));
        match word {
            Some(word) => out.raw(word),
            None => put!(out, "{number:x}"),
        };
    }
}

fn section_index(out: &mut Text, symbol: &NamedSymbol) {
    match (symbol.section, symbol.entry.section) {
        (Some((index, _)), _) => put!(out, "{index:3}"),
        (_, SHN_UNDEF) => out.raw("UND"),
        (_, SHN_ABS) => out.raw("ABS"),
        (_, SHN_COMMON) => out.raw("COM"),
        (_, index @ SHN_LOPROC..=SHN_HIPROC) => put!(out, "PRC[{index:#x}]"),
        (_, index @ SHN_LOOS..=SHN_HIOS) => put!(out, "OS[{index:#x}]"),
        (_, index) => put!(out, "RSV[{index:#x}]"),
    };
}

pub fn relocation_section(out: &mut Text, elf: &Elf, view: &RelocationSection) {
    let header = &view.section.header;
    out.raw("\nRelocation section '").raw(view.section.name);
    put!(out, "' at offset {:#x} contains {} entries:", header.offset, view.relocations.len()).end();
    if header.kind != SHT_RELR {
        return relocations(out, elf, header.kind == SHT_RELA, &view.relocations);
    }
    let width = digits(elf);
    put!(out, "Index: {:width$} {:width$}  Symbolic Address", "Entry", "Address").end();
    for (index, (packed, symbols)) in view.packed.iter().enumerate() {
        put!(out, "{index:04}:  {:0width$x}", packed.word);
        for (address, symbol) in packed.addresses.iter().zip(symbols) {
            put!(out.column(8 + width), "{address:0width$x}");
            match symbol {
                Some((name, 0)) => out.raw("  ").raw(name),
                Some((name, offset)) => put!(out.raw("  ").raw(name), " + {offset:#x}"),
                None => &mut *out,
            }
            .end();
        }
        if packed.addresses.is_empty() {
            out.end();
        }
    }
}

pub fn relocation_region(out: &mut Text, elf: &Elf, region: &RelocationRegion) {
    let RelocationRegion { title, offset, size, .. } = region;
    put!(out, "\n'{title}' relocation section at offset {offset:#x} contains {size} bytes:").end();
    relocations(out, elf, region.has_addends, &region.relocations);
}

fn relocations(out: &mut Text, elf: &Elf, has_addends: bool, rows: &[NamedRelocation]) {
    out.raw(if elf.encoding.is_64 {
        "    Offset             Info             Type               Symbol's Value  Symbol's Name"
    } else {
        " Offset     Info    Type                Sym. Value  Symbol's Name"
    });
    out.raw(if has_addends { " + Addend" } else { "" }).end();
    let width = digits(elf);
    for NamedRelocation { entry, symbol_name, symbol_value } in rows {
        let kind = names::relocation_name(elf.header.machine, entry.kind);
        put!(out, "{:0width$x}  {:0width$x} {kind}", entry.offset, entry.info(elf.encoding)).column(26 + 2 * width);
        if entry.symbol != 0 {
            put!(out, "{symbol_value:0width$x}");
        }
        out.column(37 + 2 * width).raw(if entry.symbol != 0 && symbol_name.is_empty() {
            b"<null>"
        } else {
            &**symbol_name
        });
        match entry.addend {
            None => &mut *out,
            Some(addend) if entry.symbol == 0 => put!(out, "{addend:x}"),
            Some(addend) => put!(out, " {} {:x}", if addend < 0 { '-' } else { '+' }, addend.unsigned_abs()),
        }
        .end();
    }
}
