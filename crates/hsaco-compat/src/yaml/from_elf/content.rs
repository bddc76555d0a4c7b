//! The keys that describe what is in a section. Content that does not have its type's form is given as bytes.

use hsaco_elf::llvm::*;
use hsaco_elf::{Dynamic, GnuHashTable, HashTable, Note, Result, Section, Symbols, Table, llvm, versions};
use object::elf::*;

use super::Describer;
use crate::elf_names as names;
use crate::yaml::tree::{Map, Tree, hex, list, map, named, row, text, word};

pub fn info<'a>(section: &Section) -> Map<'a> {
    map().with_nonzero("Info", section.info, hex)
}

fn raw<'a>(section: &Section, bytes: &'a [u8]) -> Map<'a> {
    map().with_some("Content", (!bytes.is_empty()).then_some(Tree::Bytes(bytes))).join(info(section))
}

fn entries(entries: Tree<'_>) -> Map<'_> {
    map().with("Entries", entries)
}

impl<'a> Describer<'a> {
    pub(super) fn content(&mut self, section: &Section) -> Result<Map<'a>> {
        let elf = self.elf;
        Ok(match section.kind {
            SHT_NOBITS => map().with_nonzero("Size", section.size, hex),
            SHT_NULL if section.index == 0 => map().with_nonzero("Size", section.size, hex).join(info(section)),
            SHT_SYMTAB | SHT_DYNSYM => map().with_some("Size", (section.size == 0).then(|| hex(section.size))),
            SHT_STRTAB => map(),
            SHT_REL | SHT_RELA => self.relocations(section)?,
            SHT_GROUP => self.group(section)?,
            SHT_DYNAMIC => entries(list(elf.table(section)?.map(|Dynamic { tag, value }| {
                map().with("Tag", named(tag, &names::DYNAMIC_TAGS)).with("Value", hex(value))
            }))),
            SHT_SYMTAB_SHNDX => entries(row(elf.table::<u32>(section)?.map(word))),
            SHT_GNU_VERSYM => entries(row(elf.table::<u16>(section)?.map(word))),
            SHT_GNU_VERDEF => entries(list(versions::definitions(&elf, section)?.iter().map(definition))),
            SHT_GNU_VERNEED => {
                map().with("Dependencies", list(versions::dependencies(&elf, section)?.iter().map(dependency)))
            }
            _ => {
                let bytes = elf.section_data(section)?;
                self.structured(section, bytes).unwrap_or_else(|| raw(section, bytes))
            }
        })
    }

    fn structured(&mut self, section: &Section, bytes: &'a [u8]) -> Option<Map<'a>> {
        let (elf, encoding) = (self.elf, self.elf.encoding);
        Some(match section.kind {
            SHT_NOTE => {
                let notes = elf.section_notes(section).ok()?.map(|found| found.ok().map(note));
                map().with("Notes", list(notes.collect::<Option<Vec<_>>>()?))
            }
            SHT_HASH => {
                let table = HashTable::parse(bytes, encoding).ok().filter(|table| table.size() == bytes.len())?;
                map().with("Bucket", row(table.buckets.map(word))).with("Chain", row(table.chains.map(word)))
            }
            SHT_GNU_HASH => {
                let table = GnuHashTable::parse(bytes, encoding).ok().filter(|_| bytes.len().is_multiple_of(4))?;
                let header = map().with("SymNdx", hex(table.first_symbol)).with("Shift2", hex(table.shift));
                map()
                    .with("Header", Tree::Map(header))
                    .with("BloomFilter", row(table.bloom_filter.map(hex)))
                    .with("HashBuckets", row(table.buckets.map(hex)))
                    .with("HashValues", row(table.values.map(hex)))
            }
            SHT_RELR if !bytes.is_empty() => entries(row(elf.table::<u64>(section).ok()?.map(hex))),
            SHT_LLVM_ADDRSIG => {
                let (indices, symbols) = (llvm::address_significant(bytes).ok()?, self.linked_symbols(section).ok());
                let names = indices.into_iter().map(|index| self.symbol_name_or_index(symbols.as_ref(), index));
                map().with("Symbols", row(names))
            }
            SHT_LLVM_LINKER_OPTIONS if !bytes.is_empty() => {
                map().with("Options", list(llvm::linker_options(bytes).ok()?.into_iter().map(linker_option)))
            }
            SHT_LLVM_DEPENDENT_LIBRARIES => {
                map().with("Libraries", row(llvm::string_list(bytes).ok()?.into_iter().map(text)))
            }
            SHT_LLVM_CALL_GRAPH_PROFILE if !bytes.is_empty() && bytes.len().is_multiple_of(8) => {
                let weights = Table::<u64>::new(bytes, hsaco_elf::Encoding { is_64: true, ..encoding });
                entries(list(weights.map(|weight| map().with("Weight", word(weight)))))
            }
            _ if !bytes.is_empty() && elf.section_name(section).ok()? == STACK_SIZES.as_bytes() => {
                entries(list(llvm::stack_sizes(bytes, encoding).ok()?.into_iter().map(stack_size)))
            }
            _ => return None,
        })
    }

    fn linked_symbols(&mut self, section: &Section) -> Result<(Section, Symbols<'a>)> {
        self.naming.symbol_table(section.link as usize)
    }

    fn symbol_name(&mut self, (section, table): &(Section, Symbols<'a>), index: u32) -> Result<Tree<'a>> {
        self.naming.symbol(section, table, &table.get(index)?).map(text)
    }

    fn symbol_name_or_index(&mut self, symbols: Option<&(Section, Symbols<'a>)>, index: u64) -> Tree<'a> {
        if let Some(symbols) = symbols
            && let Ok(index @ 1..) = u32::try_from(index)
            && let Ok(name) = self.symbol_name(symbols, index)
        {
            return name;
        }
        word(index)
    }

    fn relocations(&mut self, section: &Section) -> Result<Map<'a>> {
        let target = (section.info != 0).then(|| self.naming.section(section.info as usize)).transpose()?;
        let (kinds, symbols) = (names::relocation_types(self.elf.header.machine), self.linked_symbols(section));
        let mut described = Vec::new();
        for relocation in self.elf.relocations(section)? {
            let symbol = match relocation.symbol {
                0 => None,
                index => Some(self.symbol_name(symbols.as_ref().map_err(Clone::clone)?, index)?),
            };
            let entry = map().with_nonzero("Offset", relocation.offset, hex).with_some("Symbol", symbol);
            let entry = entry.with("Type", named(relocation.kind, &kinds));
            described.push(entry.with_nonzero("Addend", relocation.addend.unwrap_or(0), word));
        }
        let described = (!described.is_empty()).then(|| list(described));
        Ok(map().with_some("Info", target.map(text)).with_some("Relocations", described))
    }

    fn group(&mut self, section: &Section) -> Result<Map<'a>> {
        let symbols = self.linked_symbols(section)?;
        let signature = self.symbol_name(&symbols, section.info)?;
        let mut members = Vec::new();
        for (position, member) in self.elf.table::<u32>(section)?.enumerate() {
            let name = match (position, member) {
                (0, GRP_COMDAT) => word("GRP_COMDAT"),
                _ => text(self.naming.section(member as usize)?),
            };
            members.push(map().with("SectionOrType", name));
        }
        Ok(map().with("Info", signature).with("Members", list(members)))
    }
}

fn linker_option([name, value]: [&[u8]; 2]) -> Map<'_> {
    map().with("Name", text(name)).with("Value", text(value))
}

fn stack_size<'a>(entry: StackSize) -> Map<'a> {
    map().with_nonzero("Address", entry.address, hex).with("Size", hex(entry.size))
}

fn note(note: Note<'_>) -> Map<'_> {
    map()
        .with("Name", text(note.owner))
        .with("Desc", Tree::Bytes(note.data))
        .with("Type", named(note.kind, &names::NOTE_TYPES))
}

fn definition<'a>(definition: &versions::Definition<'a>) -> Map<'a> {
    map()
        .with_nonzero("Flags", definition.flags, word)
        .with_nonzero("VersionNdx", definition.index, word)
        .with_nonzero("Hash", definition.hash, word)
        .with("Names", Tree::List(definition.names.iter().map(|&(_, name)| text(name)).collect()))
}

fn dependency<'a>(dependency: &versions::Dependency<'a>) -> Map<'a> {
    let versions = dependency.versions.iter().map(|version| {
        let entry = map().with("Name", text(version.name)).with("Hash", word(version.hash));
        entry.with("Flags", word(version.flags)).with("Other", word(version.index))
    });
    map().with("Version", word(dependency.revision)).with("File", text(dependency.file)).join(entries(list(versions)))
}
