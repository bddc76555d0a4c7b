//! Symbols and relocations.

use object::elf::*;

use super::Scopes;
use crate::elf_names::{self as names, VISIBILITIES};
use crate::readobj::text::put;
use crate::readobj::view::{NamedRelocation, NamedSymbol, RelocationSection};

pub fn list(out: &mut Scopes, label: &str, machine: u16, symbols: &[NamedSymbol]) {
    out.records([label, "Symbol"], symbols, |out, it| symbol(out, machine, it));
}

fn symbol(out: &mut Scopes, machine: u16, NamedSymbol { entry, name, section }: &NamedSymbol) {
    out.named_number("Name", name, entry.name_offset);
    out.hex("Value", entry.value);
    out.number("Size", entry.size);
    out.named_hex("Binding", names::binding(entry.binding()).map(|[name, _]| name), entry.binding());
    out.named_hex("Type", names::symbol_type(entry.kind(), machine).map(|[name, _]| name), entry.kind());
    if entry.other == 0 && !out.is_json() {
        out.number("Other", entry.other);
    } else {
        let visibility = Some(entry.visibility()).filter(|&visibility| visibility != STV_DEFAULT);
        out.flags("Other", entry.other, visibility.and_then(|it| Some((it.into(), VISIBILITIES.name(it)?))));
    }
    let special = match entry.section {
        SHN_UNDEF => "Undefined",
        SHN_LOPROC..=SHN_HIPROC => "Processor Specific",
        SHN_LOOS..=SHN_HIOS => "Operating System Specific",
        SHN_ABS => "Absolute",
        SHN_COMMON => "Common",
        _ => "Reserved",
    };
    let (index, name) = section.unwrap_or((entry.section.into(), special.as_bytes()));
    out.named_hex("Section", Some(name), index as u64);
}

#[derive(Clone, Copy)]
pub struct RelocationStyle {
    pub machine: u16,
    pub expand: bool,
    /// A negative addend is shown as an unsigned number of the file's width.
    pub addend_mask: u64,
}

impl RelocationStyle {
    pub fn section(self, out: &mut Scopes, RelocationSection { section, relocations, .. }: &RelocationSection) {
        let index = section.header.index as u64;
        if out.is_json() {
            out.object("", |out| {
                out.number("SectionIndex", index);
                out.list("Relocs", relocations, |out, relocation| self.print(out, relocation));
            });
        } else {
            let label = format!("Section ({index}) {}", String::from_utf8_lossy(section.name));
            out.object(&label, |out| relocations.iter().for_each(|relocation| self.print(out, relocation)));
        }
    }

    pub fn print(self, out: &mut Scopes, NamedRelocation { entry, symbol_name, .. }: &NamedRelocation) {
        let kind = names::relocation_name(self.machine, entry.kind);
        let symbol: &[u8] = if symbol_name.is_empty() { b"-" } else { symbol_name };
        if self.expand || out.is_json() {
            return out.object("Relocation", |out| {
                out.hex("Offset", entry.offset);
                out.named_number("Type", kind, entry.kind);
                out.named_number("Symbol", symbol, entry.symbol);
                if let Some(addend) = entry.addend {
                    out.hex("Addend", addend as u64 & self.addend_mask);
                }
            });
        }
        put!(out.line(), "0x{:X} {kind} ", entry.offset).raw(symbol);
        if let Some(addend) = entry.addend {
            put!(out.text, " 0x{:X}", addend as u64 & self.addend_mask);
        }
        out.text.end();
    }
}
