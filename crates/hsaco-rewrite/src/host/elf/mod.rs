//! Gives `.hip_fatbin` in a host ELF file new contents. Code and data keep their addresses.

mod layout;
mod pointers;
mod survey;
mod table_room;

use hsaco_container::HostSection;
use hsaco_elf::{Elf, Encoding, Section};
use hsaco_io::{Fault, Region, invalid};
use layout::Layout;
use object::elf::{ET_DYN, ET_EXEC, ET_REL, PT_LOAD, SHT_NOBITS, SHT_NULL};
use pointers::Pointers;
use survey::Survey;

use super::{Anchor, Format, Part};
use crate::pieces::Splices;
use crate::repack::Run;

pub(super) struct HostElf;

impl Format for HostElf {
    fn rewrite(
        &self,
        file: &Region,
        section: &HostSection,
        run: Run,
        warnings: &mut Vec<String>,
    ) -> Result<Splices, Fault> {
        let bytes = file.load()?;
        let (elf, fatbin) = parse(&bytes, section)?;
        let survey = Survey::of(elf, fatbin)?;
        warnings.extend(super::trailer_warning(&bytes, survey.known_end..file.size()));
        let mut splices = Splices::default();
        let layout = Layout::plan(&survey, run.pieces.size(), warnings)?;
        let pointers = Pointers::find(&elf, &fatbin)?;
        pointers.check_none_into(&layout.moved_sections()?)?;
        pointers.redirect(&run, layout.fatbin.address, &mut splices)?;
        layout.write(file, run.pieces, &mut splices)?;
        Ok(splices)
    }

    fn wrapper_targets(&self, file: &[u8], section: &HostSection) -> Result<Vec<Option<u64>>, Fault> {
        let (elf, fatbin) = parse(file, section)?;
        Ok(Pointers::find(&elf, &fatbin)?.wrapper_targets().map(|target| file_offset(&elf, &fatbin, target?)).collect())
    }

    fn parts(&self, file: &[u8], section: &HostSection) -> Result<Vec<Part>, Fault> {
        let (elf, fatbin) = parse(file, section)?;
        let mut parts = Vec::new();
        for section in elf.sections()? {
            if section.index == fatbin.index || section.size == 0 || matches!(section.kind, SHT_NULL | SHT_NOBITS) {
                continue;
            }
            elf.section_data(&section)?;
            let is_loaded_there = [0, section.size - 1]
                .iter()
                .all(|&at| elf.offset_of_address(section.address.wrapping_add(at)) == Ok(section.offset + at));
            if section.is_loaded() && elf.header.kind != ET_REL && !is_loaded_there {
                return Err(invalid!("no segment loads section {} at its address", section.index));
            }
            let anchor = match table_room::can_move(&elf, &section) {
                true => Anchor::Headers(referrers(&elf, &section)?),
                false => Anchor::Address(section.address),
            };
            parts.push(Part { anchor, in_file: section.offset..section.offset + section.size });
        }
        Ok(parts)
    }
}

/// An object has no segments, so there an address counts from the bundles' section.
fn file_offset(elf: &Elf, fatbin: &Section, address: u64) -> Option<u64> {
    match elf.header.kind {
        ET_REL => fatbin.offset.checked_add(address.wrapping_sub(fatbin.address)),
        _ => elf.offset_of_address(address).ok(),
    }
}

/// The types of the program headers, and the dynamic tags, that hold a section's address.
fn referrers(elf: &Elf, section: &Section) -> Result<Vec<u64>, Fault> {
    let segments = elf.segments()?.filter(|it| (it.address, it.offset) == (section.address, section.offset));
    let mut referrers: Vec<u64> = segments.filter(|it| it.kind != PT_LOAD).map(|it| it.kind.into()).collect();
    let dynamic = elf.dynamic_table()?;
    let tags = table_room::ADDRESS_TAGS.into_iter().filter(|&tag| dynamic.value(tag) == Some(section.address));
    referrers.extend(tags.map(u64::from));
    Ok(referrers)
}

fn parse<'a>(bytes: &'a [u8], section: &HostSection) -> Result<(Elf<'a>, Section), Fault> {
    let elf = Elf::parse(bytes)?;
    if elf.encoding != Encoding::AMDGCN {
        return Err(invalid!("it is not for a 64-bit, little-endian host"));
    }
    if ![ET_REL, ET_EXEC, ET_DYN].contains(&elf.header.kind) {
        return Err(invalid!("it is no library, program or object, but has the ELF type {}", elf.header.kind));
    }
    Ok((elf, elf.section(section.index)?))
}
