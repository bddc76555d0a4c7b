//! The bytes of each kind of section.

use hsaco_abi::metadata::scalar;
use hsaco_elf::llvm::*;
use hsaco_elf::{Relocation, Section, Symbol, Writer};
use object::elf::*;

use super::dwarf;
use super::plan::{Part, Plan, PlannedSymbols};
use crate::elf_names::{self as names, Names};
use crate::yaml::node::{Node, Result};
use crate::yaml::without_suffix;

/// Appends a section's content and gives its size. It also sets the `sh_info` that the content implies.
pub fn write(plan: &Plan, part: &Part, section: &mut Section, out: &mut Writer) -> Result<u64> {
    let start = out.offset();
    let raw = part.get("Content").filter(|_| section.kind != SHT_NOBITS);
    // Given as bytes or as a size, a section holds nothing else: any other key stays unread, and is refused.
    let is_raw = raw.is_some() || part.get("Size").is_some();
    if let Some(content) = raw {
        out.raw(&content.bytes()?);
    }
    let symbols = match part.get("Link").map(Node::text).transpose()? {
        Some(".dynsym") => &plan.dynamic_symbols,
        _ => &plan.symbols,
    };
    section.info = match (section.kind, part.get("Info")) {
        (SHT_REL | SHT_RELA, Some(target)) => plan.section_index(target)?,
        (SHT_GROUP, Some(signature)) => symbols.index(signature)?,
        _ => 0,
    };
    let mut content = Content { plan, symbols, section, out };
    match (part.name, part.node) {
        (".symtab", _) => content.symbol_table(&plan.symbols, is_raw)?,
        (".dynsym", _) => content.symbol_table(&plan.dynamic_symbols, is_raw)?,
        _ if is_raw => {}
        (name, node) => match (plan.strings_in(name), dwarf::description(plan.root, name), node) {
            (Some(strings), ..) => drop(content.out.raw(&strings.bytes)),
            (_, Some(description), _) => dwarf::write(name, description, content.out)?,
            (.., Some(node)) => content.by_type(name, node)?,
            _ => {}
        },
    }
    Ok(out.offset() - start)
}

struct Content<'a, 'p> {
    plan: &'a Plan<'p>,
    /// The table that the section links to.
    symbols: &'a PlannedSymbols<'p>,
    section: &'a mut Section,
    out: &'a mut Writer,
}

impl Content<'_, '_> {
    fn by_type(&mut self, name: &str, node: &Node) -> Result<()> {
        let address_size = self.out.encoding.address_size();
        match self.section.kind {
            SHT_REL | SHT_RELA => self.each(node, "Relocations", Self::relocation),
            SHT_NOTE => self.each(node, "Notes", Self::note),
            SHT_GROUP => self.each(node, "Members", Self::group_member),
            SHT_DYNAMIC => self.each(node, "Entries", |this, entry| {
                this.out.address(entry.require("Tag")?.named(&names::DYNAMIC_TAGS)?);
                this.integer(entry.require("Value")?, address_size)
            }),
            SHT_RELR => self.integers(node, "Entries", address_size),
            SHT_SYMTAB_SHNDX => self.integers(node, "Entries", 4),
            SHT_GNU_VERSYM => self.integers(node, "Entries", 2),
            SHT_HASH => self.hash(node),
            SHT_GNU_HASH => self.gnu_hash(node),
            SHT_GNU_VERDEF => self.version_definitions(node.list_or_empty("Entries")?),
            SHT_GNU_VERNEED => self.version_needs(node.list_or_empty("Dependencies")?),
            SHT_LLVM_ADDRSIG => self.each(node, "Symbols", |this, symbol| {
                this.out.uleb128(this.symbols.index(symbol)?.into());
                Ok(())
            }),
            SHT_LLVM_LINKER_OPTIONS => self.each(node, "Options", |this, option| {
                this.string(option.require("Name")?)?;
                this.string(option.require("Value")?)
            }),
            SHT_LLVM_DEPENDENT_LIBRARIES => self.each(node, "Libraries", Self::string),
            SHT_LLVM_CALL_GRAPH_PROFILE => {
                self.each(node, "Entries", |this, entry| this.integer(entry.require("Weight")?, 8))
            }
            _ if without_suffix(name) == STACK_SIZES => self.each(node, "Entries", |this, entry| {
                this.out.address(entry.or("Address", 0)?).uleb128(entry.require("Size")?.number()?);
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    fn each(&mut self, node: &Node, key: &str, write: impl Fn(&mut Self, &Node) -> Result<()>) -> Result<()> {
        node.list_or_empty(key)?.iter().try_for_each(|item| write(self, item))
    }

    fn integer(&mut self, node: &Node, size: usize) -> Result<()> {
        self.out.integer(node.number()?, size);
        Ok(())
    }

    fn integers(&mut self, node: &Node, key: &str, size: usize) -> Result<()> {
        self.each(node, key, |this, item| this.integer(item, size))
    }

    fn string(&mut self, node: &Node) -> Result<()> {
        self.out.string(node.text()?.as_bytes());
        Ok(())
    }

    fn symbol_table(&mut self, table: &PlannedSymbols, is_raw: bool) -> Result<()> {
        match table.nodes {
            Some(_) if is_raw => return Err(self.plan.root.error("a symbol table has both symbols and raw content")),
            None if is_raw => {}
            _ => self.out.symbol(&Symbol::default()),
        }
        let (mut locals, mut is_leading) = (0, true);
        for node in table.nodes.unwrap_or_default() {
            let symbol = self.symbol(node, table)?;
            is_leading &= symbol.binding() == STB_LOCAL;
            locals += u32::from(is_leading);
            self.out.symbol(&symbol);
        }
        self.section.info = 1 + locals;
        Ok(())
    }

    fn symbol(&self, node: &Node, table: &PlannedSymbols) -> Result<Symbol> {
        let name = without_suffix(node.text_or_empty("Name")?);
        let kind: u8 = node.named_or_zero("Type", &names::SYMBOL_TYPES)?;
        let binding: u8 = node.named_or_zero("Binding", &names::BINDINGS)?;
        Ok(Symbol {
            index: 0,
            name_offset: node.or("StName", table.strings.offset(name.as_bytes()))?,
            info: binding << 4 | kind & 0xf,
            other: node.get("Other").map_or(Ok(0), |other| other.bits(&names::VISIBILITIES))?,
            section: match node.get("Section") {
                Some(section) => self.plan.section_index(section)? as u16,
                None => node.named_or_zero("Index", &names::SPECIAL_SECTIONS)?,
            },
            value: node.or("Value", 0)?,
            size: node.or("Size", 0)?,
        })
    }

    fn relocation(&mut self, node: &Node) -> Result<()> {
        let addend = match node.get("Addend") {
            Some(addend) => addend.number_or::<u64>(scalar::signed(addend.text()?.as_bytes()).map(|it| it as u64))?,
            None => 0,
        };
        self.out.relocation(&Relocation {
            offset: node.or("Offset", 0)?,
            kind: node.require("Type")?.named(&names::relocation_types(self.plan.header.machine))?,
            symbol: node.get("Symbol").map_or(Ok(0), |symbol| self.symbols.index(symbol))?,
            addend: (self.section.kind == SHT_RELA).then_some(addend as i64),
        });
        Ok(())
    }

    fn note(&mut self, node: &Node) -> Result<()> {
        let align = match self.section.align {
            0 | 4 => 4,
            8 => 8,
            align => return Err(node.error(format!("invalid alignment for a note section: {align:#x}"))),
        };
        if !self.out.bytes.len().is_multiple_of(align) {
            return Err(node.error(format!("a note at {:#x} is not aligned to {align}", self.out.offset())));
        }
        let (owner, data) = (node.text_or_empty("Name")?, node.bytes_or_empty("Desc")?);
        let owner = if owner.is_empty() { String::new() } else { format!("{owner}\0") };
        self.out.u32(owner.len() as u32).u32(data.len() as u32).u32(node.require("Type")?.named(&names::NOTE_TYPES)?);
        self.out.raw(owner.as_bytes()).align(align).raw(&data).align(align);
        Ok(())
    }

    fn group_member(&mut self, node: &Node) -> Result<()> {
        const GROUP_FLAGS: Names = Names::new("GRP_", &[(GRP_COMDAT, "COMDAT")]);
        let member = node.require("SectionOrType")?;
        self.out.u32(self.plan.section_index(member).or_else(|error| member.named(&GROUP_FLAGS).or(Err(error)))?);
        Ok(())
    }

    fn hash(&mut self, node: &Node) -> Result<()> {
        let Some(buckets) = node.get("Bucket") else { return Ok(()) };
        self.out.u32(node.or("NBucket", buckets.list()?.len() as u32)?);
        self.out.u32(node.or("NChain", node.require("Chain")?.list()?.len() as u32)?);
        self.integers(node, "Bucket", 4)?;
        self.integers(node, "Chain", 4)
    }

    fn gnu_hash(&mut self, node: &Node) -> Result<()> {
        let Some(header) = node.get("Header") else { return Ok(()) };
        let bucket_count = node.require("HashBuckets")?.list()?.len() as u32;
        self.out.u32(header.or("NBuckets", bucket_count)?).u32(header.require("SymNdx")?.number()?);
        let word_count = node.require("BloomFilter")?.list()?.len() as u32;
        self.out.u32(header.or("MaskWords", word_count)?).u32(header.require("Shift2")?.number()?);
        self.integers(node, "BloomFilter", self.out.encoding.address_size())?;
        self.integers(node, "HashBuckets", 4)?;
        self.integers(node, "HashValues", 4)
    }

    fn dynamic_string(&self, node: &Node) -> Result<u32> {
        Ok(self.plan.dynamic_symbols.strings.offset(node.text()?.as_bytes()))
    }

    fn version_definitions(&mut self, definitions: &[Node]) -> Result<()> {
        const SIZE: usize = 20;
        const NAME_SIZE: usize = 8;
        self.section.info = definitions.len() as u32;
        for (index, node) in definitions.iter().enumerate() {
            let names = node.require("Names")?.list()?;
            self.out.u16(node.or("Version", 1)?).u16(node.or("Flags", 0)?).u16(node.or("VersionNdx", 0)?);
            self.out.u16(names.len() as u16).u32(node.or("Hash", 0)?).u32(node.or("VDAux", SIZE as u32)?);
            self.out.u32(step(index, definitions, SIZE + NAME_SIZE * names.len()));
            for (index, name) in names.iter().enumerate() {
                let name = self.dynamic_string(name)?;
                self.out.u32(name).u32(step(index, names, NAME_SIZE));
            }
        }
        Ok(())
    }

    fn version_needs(&mut self, files: &[Node]) -> Result<()> {
        const SIZE: usize = 16;
        self.section.info = files.len() as u32;
        for (index, node) in files.iter().enumerate() {
            let (file, versions) = (self.dynamic_string(node.require("File")?)?, node.require("Entries")?.list()?);
            self.out.u16(node.require("Version")?.number()?).u16(versions.len() as u16).u32(file);
            self.out.u32(SIZE as u32).u32(step(index, files, SIZE * (1 + versions.len())));
            for (index, node) in versions.iter().enumerate() {
                let name = self.dynamic_string(node.require("Name")?)?;
                self.out.u32(node.require("Hash")?.number()?).u16(node.require("Flags")?.number()?);
                self.out.u16(node.require("Other")?.number()?).u32(name).u32(step(index, versions, SIZE));
            }
        }
        Ok(())
    }
}

/// The distance from an entry of a linked list to the next; 0 from the last.
fn step(index: usize, list: &[Node], size: usize) -> u32 {
    if index + 1 == list.len() { 0 } else { size as u32 }
}
