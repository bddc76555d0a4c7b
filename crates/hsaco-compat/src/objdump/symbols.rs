//! `-t`, `-T`, `-r` and `-R`.

use std::collections::BTreeMap;
use std::io::Write;

use hsaco_code::{Reference, ReferenceReader};
use hsaco_elf::{Elf, Section, Symbol, Symbols};
use hsaco_io::digits;
use object::elf::*;

use super::options::{Settings, View};
use super::versions::SymbolVersions;
use super::{Dump, failure};
use crate::{Failure, elf_names};

impl<'a> Dump<'a, '_> {
    pub(super) fn print_symbols(&mut self) -> Result<(), Failure> {
        writeln!(self.console.out, "\nSYMBOL TABLE:")?;
        self.print_symbol_table(SHT_SYMTAB)
    }

    pub(super) fn print_dynamic_symbols(&mut self) -> Result<(), Failure> {
        writeln!(self.console.out, "\nDYNAMIC SYMBOL TABLE:")?;
        self.print_symbol_table(SHT_DYNSYM)
    }

    fn print_symbol_table(&mut self, table: u32) -> Result<(), Failure> {
        let symbols = self.check(self.elf.symbols(table))?;
        let versions = if table == SHT_DYNSYM { self.check(SymbolVersions::of(&self.elf))? } else { None };
        let mut line = Vec::new();
        for symbol in symbols.iter().skip(1) {
            line.clear();
            self.check(self.symbol_line(&symbols, &symbol, table == SHT_DYNSYM, versions.as_ref(), &mut line))?;
            self.console.out.write_all(&line)?;
        }
        Ok(())
    }

    fn symbol_line(
        &self,
        symbols: &Symbols<'a>,
        symbol: &Symbol,
        is_dynamic: bool,
        versions: Option<&SymbolVersions>,
        line: &mut Vec<u8>,
    ) -> hsaco_elf::Result<()> {
        let section = symbols.section_index(symbol)?.map(|index| self.elf.section(index)).transpose()?;
        let section_name = match (&section, symbol.section) {
            (Some(section), _) => self.elf.section_name(section)?,
            (None, SHN_ABS) => b"*ABS*",
            (None, SHN_COMMON) => b"*COM*",
            (None, _) => b"*UND*",
        };
        let is_common = symbol.section == SHN_COMMON;
        let base = section.filter(|_| self.elf.header.kind == ET_REL).map_or(0, |section| section.address);
        let adjustment = section.map_or(0, |section| self.settings.adjustment(&section));
        let address = if is_common { symbol.size } else { symbol.value.wrapping_add(base).wrapping_add(adjustment) };
        if !self.settings.addresses().contains(&address) && address != self.settings.addresses().end {
            return Ok(());
        }
        digits::push_hex(line, address, self.address_width());
        line.extend_from_slice(&flags(symbol, section.is_some() || symbol.section == SHN_ABS, is_dynamic));
        line.extend_from_slice(section_name);
        line.push(b'\t');
        digits::push_hex(line, if is_common { symbol.value } else { symbol.size }, self.address_width());
        if let Some(versions) = versions {
            versions.print(symbol, line);
        }
        match symbol.other {
            STV_DEFAULT => {}
            STV_INTERNAL => line.extend_from_slice(b" .internal"),
            STV_HIDDEN => line.extend_from_slice(b" .hidden"),
            STV_PROTECTED => line.extend_from_slice(b" .protected"),
            other => line.extend_from_slice(format!(" 0x{other:02x}").as_bytes()),
        }
        let name =
            if symbol.kind() == STT_SECTION && section.is_some() { section_name } else { symbols.name(symbol)? };
        line.push(b' ');
        let demangled = self.settings.demangle.then(|| self.demangler.borrow_mut().demangle(name)).flatten();
        line.extend_from_slice(demangled.as_ref().map_or(name, String::as_bytes));
        line.push(b'\n');
        Ok(())
    }

    pub(super) fn print_relocations(&mut self) -> Result<(), Failure> {
        if self.settings.shows(View::Code) {
            return Ok(());
        }
        // By relocated section, in the order in which those are first met.
        let mut groups = BTreeMap::<u32, Vec<Section>>::new();
        for (table, _) in self.sections()? {
            if is_relocation_table(&table) && !table.is_loaded() && table.size > 0 {
                groups.entry(table.info).or_default().push(table);
            }
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, tables)| tables[0].index);
        let mut reader = ReferenceReader::new(self.elf);
        for (relocated, tables) in groups {
            let name =
                self.check(self.elf.section(relocated as usize).and_then(|section| self.elf.section_name(&section)))?;
            self.console.out.write_all(&[b"\nRELOCATION RECORDS FOR [", name, b"]:\n"].concat())?;
            self.print_records(&mut reader, &tables)?;
        }
        Ok(())
    }

    pub(super) fn print_dynamic_relocations(&mut self) -> Result<(), Failure> {
        let sections = self.check(self.elf.sections())?;
        if !sections.iter().any(|section| section.kind == SHT_DYNAMIC) {
            return Err(failure(self.origin, "not a dynamic object"));
        }
        let entries = self.check(self.dynamic_table())?;
        let starts = entries.iter().filter(|entry| [DT_REL, DT_RELA, DT_JMPREL].map(u64::from).contains(&entry.tag));
        let starts: Vec<u64> = starts.map(|entry| entry.value).collect();
        let tables: Vec<_> =
            sections.filter(|table| is_relocation_table(table) && starts.contains(&table.address)).collect();
        if tables.is_empty() {
            return Ok(());
        }
        writeln!(self.console.out, "\nDYNAMIC RELOCATION RECORDS")?;
        self.print_records(&mut ReferenceReader::new(self.elf), &tables)
    }

    fn print_records(&mut self, reader: &mut ReferenceReader<'a>, tables: &[Section]) -> Result<(), Failure> {
        let (width, range) = (self.address_width(), self.settings.addresses());
        writeln!(self.console.out, "{:width$} {:24} VALUE", "OFFSET", "TYPE")?;
        let mut line = Vec::new();
        for table in tables {
            for reference in self.check(reader.read(table))? {
                let offset = reference.relocation.offset;
                if !table.is_loaded() && !(range.start..=range.end).contains(&offset) {
                    continue;
                }
                line.clear();
                digits::push_hex(&mut line, offset, width);
                write!(line, " {:24} ", relocation_name(&self.elf, &reference))?;
                push_value(&reference, self.settings, &mut line);
                self.console.out.write_all(&line)?;
            }
        }
        Ok(())
    }
}

fn is_relocation_table(section: &Section) -> bool {
    matches!(section.kind, SHT_REL | SHT_RELA)
}

/// The seven letters of a symbol, with a space on each side.
fn flags(symbol: &Symbol, is_defined: bool, is_dynamic: bool) -> [u8; 9] {
    let scope = match symbol.binding() {
        STB_GNU_UNIQUE => b'u',
        binding if binding == STB_WEAK || !is_defined => b' ',
        STB_LOCAL => b'l',
        _ => b'g',
    };
    let kind = match symbol.kind() {
        STT_FILE => b'f',
        STT_FUNC => b'F',
        STT_OBJECT | STT_COMMON => b'O',
        _ => b' ',
    };
    let table = match symbol.kind() {
        _ if is_dynamic => b'D',
        STT_SECTION | STT_FILE => b'd',
        _ => b' ',
    };
    let weak = if symbol.binding() == STB_WEAK { b'w' } else { b' ' };
    let indirect = if symbol.kind() == STT_GNU_IFUNC { b'i' } else { b' ' };
    [b' ', scope, weak, b' ', b' ', indirect, table, kind, b' ']
}

pub fn relocation_name(elf: &Elf, reference: &Reference) -> String {
    elf_names::relocation_types(elf.header.machine).name(reference.relocation.kind).unwrap_or_else(|| "Unknown".into())
}

/// Ends a relocation's line with its symbol and addend.
pub fn push_value(reference: &Reference, settings: &Settings, line: &mut Vec<u8>) {
    line.extend_from_slice(&settings.shown(reference.symbol.unwrap_or(b"*ABS*")));
    reference.print_addend(line);
    line.push(b'\n');
}
