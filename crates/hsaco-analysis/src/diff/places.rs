//! What lies at a place in a code object: its name, and how far it goes.

use std::cell::OnceCell;

use foldhash::HashMap;
use hsaco_abi::{AddressMap, Function, SectionOffset};
use hsaco_code::{CodeSection, Label, Program, Reference, ReferenceReader};
use hsaco_elf::{Result, demangle};
use object::elf::{SHT_NOBITS, SHT_PROGBITS, SHT_REL, SHT_RELA};

use super::names::without_build_hash;
use crate::CodeObject;

pub struct Places<'a> {
    pub program: Program<'a>,
    addresses: AddressMap,
    /// Every kernel and callee, in the order of their places.
    pub functions: Vec<Function<'a>>,
    by_name: OnceCell<HashMap<Vec<u8>, SectionOffset>>,
}

/// The function or variable that covers a place.
pub struct Owner {
    pub name: String,
    pub start: SectionOffset,
    pub size: usize,
    pub kind: OwnerKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnerKind {
    Code,
    Data,
    /// Nothing to compare: a kernel's descriptor, or memory that starts as zeros.
    Opaque,
}

impl<'a> Places<'a> {
    /// Each section's references are its relocations: static ones before linking, and dynamic ones after.
    pub fn new(object: &CodeObject<'a>) -> Result<Self> {
        let mut program = Program::new(object.elf)?;
        let loaded: Vec<_> = object.elf.sections()?.filter(|section| section.is_loaded()).collect();
        for section in loaded.iter().filter(|section| section.kind == SHT_PROGBITS) {
            program.load(section.index)?;
        }
        let addresses = AddressMap::new(loaded.iter().copied());
        if program.is_relocatable() {
            program.load_references()?;
        } else {
            let mut reader = ReferenceReader::new(object.elf);
            for table in loaded.iter().filter(|table| matches!(table.kind, SHT_RELA | SHT_REL)) {
                for mut reference in reader.read(table)? {
                    let Some(place) = addresses.place_of(reference.relocation.offset) else { continue };
                    reference.relocation.offset = place.offset as u64;
                    program.sections[place.section].references.push(reference);
                }
            }
            for section in &mut program.sections {
                section.references.sort_by_key(|reference| reference.relocation.offset);
            }
        }
        let mut functions: Vec<_> = object.sites.iter().filter_map(|site| site.body).collect();
        functions.extend(&object.callees);
        functions.sort_by_key(|function| function.start);
        Ok(Self { program, addresses, functions, by_name: OnceCell::new() })
    }

    /// In a linked file.
    pub fn at_address(&self, address: u64) -> Option<SectionOffset> {
        self.addresses.place_of(address)
    }

    /// Where a symbol or a section starts.
    pub fn named(&self, name: &[u8]) -> Option<SectionOffset> {
        self.by_name.get_or_init(|| self.starts_by_name()).get(name).copied()
    }

    fn starts_by_name(&self) -> HashMap<Vec<u8>, SectionOffset> {
        let mut starts = HashMap::default();
        for (index, section) in self.program.sections.iter().enumerate().filter(|(_, it)| it.header.is_loaded()) {
            starts.insert(section.name.to_vec(), SectionOffset { section: index, offset: 0 });
            for label in &section.labels {
                let offset = label.address.wrapping_sub(section.header.address) as usize;
                starts.insert(section.names.of(label).into_owned(), SectionOffset { section: index, offset });
            }
        }
        starts
    }

    /// The relocation that fills the slot at a place, if that is in the GOT.
    pub fn got_slot(&self, place: SectionOffset) -> Option<&Reference<'a>> {
        let section = Some(&self.program.sections[place.section]).filter(|section| section.name == b".got")?;
        section.references_from(place.offset).first().filter(|slot| slot.relocation.offset == place.offset as u64)
    }

    /// A symbol without a size goes on until the next. `None` if no symbol covers the place.
    pub fn owner(&self, place: SectionOffset) -> Option<Owner> {
        let earlier = &self.functions[..self.functions.partition_point(|function| function.start <= place)];
        if let Some(&Function { name, start, code }) = earlier.last()
            && start.section == place.section
            && place.offset - start.offset < code.len()
        {
            return Some(Owner { name: stable_name(name), start, size: code.len(), kind: OwnerKind::Code });
        }
        let section = &self.program.sections[place.section];
        let address = section.address_of(place.offset);
        let label = section.labels_before(address).iter().max_by_key(|label| label.size)?;
        let start = SectionOffset { offset: label.address.checked_sub(section.header.address)? as usize, ..place };
        let size = if label.size == 0 { self.unlabelled_size(start) } else { label.size as usize };
        let kind = self.kind_of(place.section, label);
        (place == start || place.offset.wrapping_sub(start.offset) < size).then(|| Owner {
            name: stable_name(&section.names.of(label)),
            start,
            size,
            kind,
        })
    }

    fn kind_of(&self, section: usize, label: &Label) -> OwnerKind {
        let CodeSection { header, names, .. } = &self.program.sections[section];
        if header.kind == SHT_NOBITS || names.described_kernel(label).is_some() {
            OwnerKind::Opaque
        } else if header.is_code() && !label.is_data() {
            OwnerKind::Code
        } else {
            OwnerKind::Data
        }
    }

    /// The bytes from a place to the next label, or to the end of its section.
    pub fn unlabelled_size(&self, place: SectionOffset) -> usize {
        let section = &self.program.sections[place.section];
        let address = section.address_of(place.offset);
        let to_end = (section.header.size as usize).saturating_sub(place.offset);
        let next = section.labels.get(section.labels.partition_point(|label| label.address <= address));
        next.map_or(to_end, |next| to_end.min((next.address - address) as usize))
    }
}

/// A symbol's readable name, without what differs from build to build.
pub fn stable_name(symbol: &[u8]) -> String {
    let symbol = String::from_utf8_lossy(symbol);
    // The compiler numbers its string constants, `.str.1` and so on, in the order in which it meets them.
    if symbol.starts_with(".str.") {
        ".str".to_owned()
    } else {
        demangle(without_build_hash(&symbol).as_bytes()).into_owned()
    }
}
