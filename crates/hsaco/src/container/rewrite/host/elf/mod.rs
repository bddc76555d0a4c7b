//! Gives `.hip_fatbin` in a host ELF file new contents. Everything else keeps its address.

mod layout;
mod pointers;
mod survey;

use ::object::elf::{DT_NEEDED, ET_DYN, ET_EXEC, ET_REL, SHT_NOBITS, SHT_NULL};

use super::{Format, Part};
use crate::container::rewrite::pieces::Splices;
use crate::container::rewrite::repack::Run;
use crate::container::{Fault, HostSection, Region, invalid};
use crate::object::{Elf, Encoding, Section};
use pointers::Pointers;
use survey::Survey;

/// The first version of the HIP runtime that reads compressed bundles is no older than this.
const OLDEST_RUNTIME_WITH_COMPRESSION: u32 = 6;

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
        let address = layout::place(&survey, run.pieces.clone(), &mut splices, warnings)?;
        Pointers::find(&elf, &fatbin)?.redirect(&run, address, &mut splices)?;
        Ok(splices)
    }

    fn wrapper_targets(&self, file: &[u8], section: &HostSection) -> Result<Vec<Option<u64>>, Fault> {
        let (elf, fatbin) = parse(file, section)?;
        let offset_of = |address: u64| match elf.header.kind {
            ET_REL => fatbin.offset.checked_add(address.wrapping_sub(fatbin.address)),
            _ => elf.offset_of_address(address).ok(),
        };
        Ok(Pointers::find(&elf, &fatbin)?.wrapper_targets().map(|target| offset_of(target?)).collect())
    }

    fn parts(&self, file: &[u8], section: &HostSection) -> Result<Vec<Part>, Fault> {
        let (elf, fatbin) = parse(file, section)?;
        let has_contents =
            |it: &Section| it.index != fatbin.index && it.size > 0 && !matches!(it.kind, SHT_NULL | SHT_NOBITS);
        let part = |section: Section| {
            elf.section_data(&section)?;
            let is_found_at =
                |at: u64| elf.offset_of_address(section.address.wrapping_add(at)) == Ok(section.offset + at);
            if section.is_loaded() && elf.header.kind != ET_REL && !(is_found_at(0) && is_found_at(section.size - 1)) {
                return Err(invalid!("no segment loads section {} at its address", section.index));
            }
            Ok(Part { address: section.address, in_file: section.offset..section.offset + section.size })
        };
        elf.sections()?.filter(has_contents).map(part).collect()
    }
}

/// A warning if the file is linked against a runtime that cannot read compressed bundles.
pub fn compression_warning(file: &Region) -> Option<String> {
    let bytes = file.load().ok()?;
    let dynamic = Elf::parse(&bytes).ok()?.dynamic_table().ok()?;
    let strings = dynamic.strings().ok()??;
    let needed = dynamic.entries.iter().filter(|entry| entry.tag == u64::from(DT_NEEDED));
    let is_too_old = |name: &&str| {
        // A wheel's own copy has a hash in its name, and its whole version.
        let version = name.strip_prefix("libamdhip64").and_then(|rest| rest.split_once(".so.")?.1.split('.').next());
        version.and_then(|major| major.parse().ok()).is_some_and(|major: u32| major < OLDEST_RUNTIME_WITH_COMPRESSION)
    };
    let name = needed.filter_map(|entry| str::from_utf8(strings.get(entry.value)?).ok()).find(is_too_old)?;
    Some(format!("it is linked against {name}, which cannot load compressed bundles"))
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
