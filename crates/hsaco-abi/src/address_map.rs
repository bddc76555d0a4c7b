//! From an address in a linked file to its section.

use hsaco_elf::Section;

use crate::SectionOffset;

/// Some sections, by address.
#[derive(Debug, Default)]
pub struct AddressMap(Vec<Section>);

impl AddressMap {
    pub fn new(sections: impl IntoIterator<Item = Section>) -> Self {
        let mut sections: Vec<Section> = sections.into_iter().filter(|section| section.size > 0).collect();
        sections.sort_by_key(|section| section.address);
        Self(sections)
    }

    /// `None` if the address is in none of them.
    pub fn place_of(&self, address: u64) -> Option<SectionOffset> {
        let section = self.0[..self.0.partition_point(|section| section.address <= address)].last()?;
        let offset = address - section.address;
        (offset < section.size).then_some(SectionOffset { section: section.index, offset: offset as usize })
    }
}
