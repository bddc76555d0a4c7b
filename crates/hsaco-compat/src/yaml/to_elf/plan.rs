//! All that can be known before a byte is written: the parts, their indices and the string tables.

use std::collections::HashMap;

use hsaco_elf::{Encoding, Header, StringTable};
use object::elf::*;

use super::dwarf;
use super::segments::PlannedSegment;
use crate::elf_names as names;
use crate::yaml::node::{Node, Result};
use crate::yaml::without_suffix;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// With its `sh_type`.
    Section(u32),
    Fill,
    SectionHeaderTable,
}

/// One stretch of the file.
pub struct Part<'a> {
    pub kind: Kind,
    /// With the suffix that makes it unique.
    pub name: &'a str,
    /// `None` if the description only implies it.
    pub node: Option<&'a Node<'a>>,
    /// A section's index. Those that the header table leaves out come after the others.
    pub index: usize,
}

impl<'a> Part<'a> {
    fn implied(kind: Kind, name: &'a str) -> Self {
        Self { kind, name, node: None, index: 0 }
    }

    fn is_section(&self) -> bool {
        matches!(self.kind, Kind::Section(_))
    }

    pub fn get(&self, key: &str) -> Option<&'a Node<'a>> {
        self.node?.get(key)
    }

    pub fn or<T: TryFrom<u64>>(&self, key: &str, default: T) -> Result<T> {
        self.get(key).map_or(Ok(default), Node::number)
    }
}

/// `Symbols` or `DynamicSymbols`.
pub struct PlannedSymbols<'a> {
    /// `None` if the description lacks the key.
    pub nodes: Option<&'a [Node<'a>]>,
    pub strings: StringTable<'a>,
    indices: HashMap<&'a str, u64>,
}

impl<'a> PlannedSymbols<'a> {
    /// `strings` are the other strings that share the table with the symbols' names.
    fn new(list: Option<&'a Node<'a>>, mut strings: Vec<&'a str>) -> Result<Self> {
        let nodes = list.map(Node::list).transpose()?;
        let mut indices = HashMap::new();
        for (symbol, index) in nodes.unwrap_or_default().iter().zip(1..) {
            let name = symbol.text_or_empty("Name")?;
            if !name.is_empty() && indices.insert(name, index).is_some() {
                return Err(symbol.error(format!("repeated symbol name: '{name}'")));
            }
            strings.push(without_suffix(name));
        }
        Ok(Self { nodes, strings: string_table(strings), indices })
    }

    /// The index of the symbol that `node` names or numbers.
    pub fn index(&self, node: &Node) -> Result<u32> {
        let name = node.text()?;
        let index = node.number_or(self.indices.get(name).copied());
        index.map_err(|_| node.error(format!("unknown symbol referenced: '{name}'")))
    }
}

pub struct Plan<'a> {
    pub root: &'a Node<'a>,
    pub header: Header,
    pub encoding: Encoding,
    /// In the order of the file.
    pub parts: Vec<Part<'a>>,
    pub segments: Vec<PlannedSegment<'a>>,
    pub section_count: usize,
    /// How many sections have a header.
    pub listed_count: usize,
    /// The name of the section that holds the sections' names.
    pub section_names_table: &'a str,
    pub symbols: PlannedSymbols<'a>,
    pub dynamic_symbols: PlannedSymbols<'a>,
    own_section_names: StringTable<'a>,
    /// Each named part's place in `parts`.
    positions: HashMap<&'a str, usize>,
}

impl<'a> Plan<'a> {
    pub fn new(root: &'a Node<'a>, header: Header, encoding: Encoding) -> Result<Self> {
        let names_key = root.require("FileHeader")?.get("SectionHeaderStringTable");
        let section_names_table = names_key.map_or(Ok(".shstrtab"), Node::text)?;
        let mut parts = parts(root, header.machine, section_names_table)?;
        let mut positions = HashMap::new();
        for (position, part) in parts.iter().enumerate().filter(|(_, part)| !part.name.is_empty()) {
            if positions.insert(part.name, position).is_some() {
                return Err(part.node.unwrap_or(root).error(format!("repeated section/fill name: '{}'", part.name)));
            }
        }
        let listed_count = number_sections(&mut parts, &positions)?;
        let listed = parts.iter().filter(|part| part.is_section() && part.index < listed_count);
        let section_names: Vec<_> = listed.map(|part| without_suffix(part.name)).collect();
        // The sections' names may share a table with those of symbols.
        let (strings, mut dynamic_strings) = match section_names_table {
            ".strtab" => (section_names.clone(), Vec::new()),
            ".dynstr" => (Vec::new(), section_names.clone()),
            _ => (Vec::new(), Vec::new()),
        };
        dynamic_strings.extend(version_strings(&parts)?);
        let segments = root.list_or_empty("ProgramHeaders")?.iter().map(|node| PlannedSegment::new(node, &positions));
        Ok(Self {
            root,
            header,
            encoding,
            segments: segments.collect::<Result<_>>()?,
            section_count: parts.iter().filter(|part| part.is_section()).count(),
            listed_count,
            section_names_table,
            symbols: PlannedSymbols::new(root.get("Symbols"), strings)?,
            dynamic_symbols: PlannedSymbols::new(root.get("DynamicSymbols"), dynamic_strings)?,
            own_section_names: string_table(section_names),
            parts,
            positions,
        })
    }

    /// The strings that go in the section of this name, if it is one of the string tables that we make.
    pub fn strings_in(&self, section: &str) -> Option<&StringTable<'a>> {
        match section {
            ".strtab" => Some(&self.symbols.strings),
            ".dynstr" => Some(&self.dynamic_symbols.strings),
            _ => (section == self.section_names_table).then_some(&self.own_section_names),
        }
    }

    pub fn section_name_offset(&self, name: &str) -> u32 {
        self.strings_in(self.section_names_table).map_or(0, |strings| strings.offset(name.as_bytes()))
    }

    fn section_named(&self, name: &str) -> Option<&Part<'a>> {
        Some(&self.parts[*self.positions.get(name)?]).filter(|part| part.is_section())
    }

    /// The index of a section that exists and has a header.
    pub fn listed_index(&self, name: &str) -> Option<u32> {
        self.section_named(name).filter(|part| part.index < self.listed_count).map(|part| part.index as u32)
    }

    /// The index of the section that `node` names or numbers.
    pub fn section_index(&self, node: &Node) -> Result<u32> {
        let name = node.text()?;
        match (self.listed_index(name), self.section_named(name)) {
            (Some(index), _) => Ok(index),
            (None, Some(_)) => Err(node.error(format!("excluded section referenced: '{name}'"))),
            (None, None) => node.number().map_err(|_| node.error(format!("unknown section referenced: '{name}'"))),
        }
    }

    /// Whether an `SHT_NOBITS` section takes room in the file, because its segment has data after it.
    pub fn is_padded_into_file(&self, position: usize) -> bool {
        self.segments.iter().filter(|segment| segment.parts.contains(&position)).any(|segment| {
            self.parts[position..segment.parts.end].iter().any(|part| part.kind != Kind::Section(SHT_NOBITS))
        })
    }
}

fn string_table(strings: Vec<&str>) -> StringTable<'_> {
    StringTable::new(strings.into_iter().map(str::as_bytes))
}

/// The parts that the description lists, and those that it implies.
fn parts<'a>(root: &'a Node<'a>, machine: u16, section_names_table: &'a str) -> Result<Vec<Part<'a>>> {
    let mut parts: Vec<Part> = Vec::new();
    for node in root.list_or_empty("Sections")? {
        let kind = node.require("Type")?;
        let kind = match kind.text()? {
            "Fill" => Kind::Fill,
            "SectionHeaderTable" if header_table(&parts).is_some() => {
                return Err(node.error("multiple section header tables are not allowed"));
            }
            "SectionHeaderTable" => Kind::SectionHeaderTable,
            _ => Kind::Section(kind.named(&names::section_types(machine))?),
        };
        parts.push(Part { kind, name: node.text_or_empty("Name")?, node: Some(node), index: 0 });
    }
    if parts.first().is_none_or(|first| first.kind != Kind::Section(SHT_NULL)) {
        parts.insert(0, Part::implied(Kind::Section(SHT_NULL), ""));
    }
    if header_table(&parts).is_none() {
        parts.push(Part::implied(Kind::SectionHeaderTable, ""));
    }

    let mut implied = Vec::new();
    if root.get("DynamicSymbols").is_some() {
        implied.extend([(".dynsym", SHT_DYNSYM), (".dynstr", SHT_STRTAB)]);
    }
    implied.extend(root.get("Symbols").map(|_| (".symtab", SHT_SYMTAB)));
    let described = crate::yaml::DWARF_SECTIONS.into_iter().filter(|name| dwarf::description(root, name).is_some());
    implied.extend(described.map(|name| (name, SHT_PROGBITS)));
    implied.push((".strtab", SHT_STRTAB));
    if !has_no_headers(&parts)? {
        implied.push((section_names_table, SHT_STRTAB));
    }
    for (name, kind) in implied {
        if parts.iter().all(|part| part.name != name) {
            // A header table that ends the file stays last.
            let ends_with_table = parts.last().is_some_and(|last| last.kind == Kind::SectionHeaderTable);
            parts.insert(parts.len() - usize::from(ends_with_table), Part::implied(Kind::Section(kind), name));
        }
    }
    Ok(parts)
}

fn header_table<'a, 'p>(parts: &'p [Part<'a>]) -> Option<&'p Part<'a>> {
    parts.iter().find(|part| part.kind == Kind::SectionHeaderTable)
}

fn has_no_headers(parts: &[Part]) -> Result<bool> {
    header_table(parts).and_then(|table| table.get("NoHeaders")).map_or(Ok(false), Node::boolean)
}

/// Gives each section its index, and tells how many have a header.
fn number_sections(parts: &mut [Part], positions: &HashMap<&str, usize>) -> Result<usize> {
    let no_headers = has_no_headers(parts)?;
    let table = header_table(parts).and_then(|table| table.node);
    let Some(table) = table.filter(|table| table.get("Sections").or(table.get("Excluded")).is_some()) else {
        let mut count = 0;
        for part in parts.iter_mut().filter(|part| part.is_section()) {
            part.index = count;
            count += 1;
        }
        return Ok(if no_headers { 0 } else { count });
    };
    if no_headers {
        return Err(table.error("NoHeaders can't be used together with Sections or Excluded"));
    }
    let listed = table.list_or_empty("Sections")?;
    for (entry, index) in listed.iter().chain(table.list_or_empty("Excluded")?).zip(1..) {
        let name = entry.require("Name")?.text()?;
        match positions.get(name).map(|&position| &mut parts[position]) {
            Some(part) if part.is_section() && part.index == 0 => part.index = index,
            Some(part) if part.is_section() => return Err(entry.error(format!("repeated section name: '{name}'"))),
            _ => return Err(entry.error(format!("section header contains undefined section '{name}'"))),
        }
    }
    if parts[0].index != 0 {
        return Err(table.error("the null section is always first, and cannot be listed"));
    }
    match parts[1..].iter().find(|part| part.is_section() && part.index == 0) {
        Some(part) => Err(table.error(format!("section '{}' should be in 'Sections' or 'Excluded'", part.name))),
        None => Ok(1 + listed.len()),
    }
}

/// The names of versions and of the files that define them, which go in `.dynstr`.
fn version_strings<'a>(parts: &[Part<'a>]) -> Result<Vec<&'a str>> {
    let mut strings = Vec::new();
    for (kind, node) in parts.iter().filter_map(|part| Some((part.kind, part.node?))) {
        if kind == Kind::Section(SHT_GNU_VERDEF) {
            for definition in node.list_or_empty("Entries")? {
                for name in definition.list_or_empty("Names")? {
                    strings.push(name.text()?);
                }
            }
        } else if kind == Kind::Section(SHT_GNU_VERNEED) {
            for dependency in node.list_or_empty("Dependencies")? {
                strings.push(dependency.text_or_empty("File")?);
                for version in dependency.list_or_empty("Entries")? {
                    strings.push(version.text_or_empty("Name")?);
                }
            }
        }
    }
    Ok(strings)
}
