//! Symbol versions in `-p` and `-T`, which host files have.

use std::collections::HashMap;

use hsaco_elf::versions::{definitions, dependencies};
use hsaco_elf::{Elf, Result, Section, Symbol, Table};
use object::elf::{SHT_GNU_VERDEF, SHT_GNU_VERNEED, SHT_GNU_VERSYM, VER_NDX_GLOBAL, VERSYM_HIDDEN, VERSYM_VERSION};

use super::Dump;
use crate::Failure;

impl Dump<'_, '_> {
    pub(super) fn print_versions(&mut self) -> std::result::Result<(), Failure> {
        for section in self.check(self.elf.sections())? {
            let text = match section.kind {
                SHT_GNU_VERDEF => defined(&self.elf, &section),
                SHT_GNU_VERNEED => needed(&self.elf, &section),
                _ => continue,
            };
            match text {
                Ok(text) => self.console.out.write_all(text.as_bytes())?,
                Err(error) => self.warn(error)?,
            }
        }
        Ok(())
    }
}

fn defined(elf: &Elf, section: &Section) -> Result<String> {
    let mut text = "\nVersion definitions:\n".to_owned();
    for version in definitions(elf, section)? {
        let names: Vec<_> = version.names.iter().map(|(_, name)| String::from_utf8_lossy(name)).collect();
        let Some((name, parents)) = names.split_first() else { continue };
        text += &format!("{} {:#04x} {:#010x} {name}\n", version.index, version.flags, version.hash);
        if !parents.is_empty() {
            text += &format!("\t{}\n", parents.join(" "));
        }
    }
    Ok(text)
}

fn needed(elf: &Elf, section: &Section) -> Result<String> {
    let mut text = "\nVersion References:\n".to_owned();
    for dependency in dependencies(elf, section)? {
        text += &format!("  required from {}:\n", String::from_utf8_lossy(dependency.file));
        for version in dependency.versions {
            let name = String::from_utf8_lossy(version.name);
            text += &format!("    {:#010x} {:#04x} {:02} {name}\n", version.hash, version.flags, version.index);
        }
    }
    Ok(text)
}

/// The version of each dynamic symbol.
pub struct SymbolVersions<'a> {
    indices: Table<'a, u16>,
    /// With each name, whether this file defines it.
    names: HashMap<u16, (&'a [u8], bool)>,
}

impl<'a> SymbolVersions<'a> {
    pub fn of(elf: &Elf<'a>) -> Result<Option<Self>> {
        let Some(indices) = elf.section_of_kind(SHT_GNU_VERSYM)? else { return Ok(None) };
        let mut names = HashMap::new();
        if let Some(section) = elf.section_of_kind(SHT_GNU_VERDEF)? {
            let versions = definitions(elf, &section)?.into_iter();
            names.extend(versions.filter_map(|version| Some((version.index, (version.names.first()?.1, true)))));
        }
        if let Some(section) = elf.section_of_kind(SHT_GNU_VERNEED)? {
            let versions = dependencies(elf, &section)?.into_iter().flat_map(|dependency| dependency.versions);
            names.extend(versions.map(|version| (version.index, (version.name, false))));
        }
        Ok(Some(Self { indices: elf.table(&indices)?, names }))
    }

    /// Appends the column. All but a symbol's default version are in brackets.
    pub fn print(&self, symbol: &Symbol, line: &mut Vec<u8>) {
        let (start, index) = (line.len(), self.indices.get(symbol.index).unwrap_or(0));
        match self.names.get(&(index & VERSYM_VERSION)).filter(|_| index & VERSYM_VERSION > VER_NDX_GLOBAL) {
            Some((name, true)) if index & VERSYM_HIDDEN == 0 && !symbol.is_undefined() => {
                line.extend([b"  ", *name].concat())
            }
            Some((name, _)) => line.extend([b" (", *name, b")"].concat()),
            None => {}
        }
        hsaco_io::digits::pad(line, start, 13);
    }
}
