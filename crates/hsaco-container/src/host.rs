//! The sections in which host ELF, PE and COFF files keep GPU code.

use hsaco_elf::{Elf, Section};
use hsaco_io::{Fault, Kind, Region, invalid};
use object::elf::SHT_NOBITS;
use object::pe::{ImageNtHeaders32, ImageNtHeaders64};
use object::read::coff::{CoffBigFile, CoffFile};
use object::read::pe::PeFile;
use object::{FileKind, Object, ObjectSection};

use super::split::{self, KpackIndex, Library};
use super::{Bundle, Format, Found, Origin, Row, embedded, plain, run};

const SHT_LLVM_OFFLOADING: u32 = 0x6fff_4c0b;
/// The sections that hold a run of bundles. A PE image cuts names to 8 letters.
const RUN_NAMES: [&str; 4] = [".hip_fatbin", ".hip_fat", ".llvm.offloading", ".llvm.of"];

/// A section of a host file that holds GPU code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostSection {
    /// In the section table: from 0 in ELF, from 1 in PE and COFF.
    pub index: usize,
    pub name: String,
    /// Where it is loaded, which is what the host's wrappers point into.
    pub address: u64,
    pub offset: u64,
    pub size: u64,
}

impl HostSection {
    /// The ID of the entry that it is, in a bundled host object.
    fn entry_id(&self) -> Option<&str> {
        self.name.get(plain::MAGIC.len()..).filter(|_| self.name.as_bytes().starts_with(plain::MAGIC))
    }
}

fn holds_gpu_code(name: &[u8]) -> bool {
    RUN_NAMES.iter().any(|known| known.as_bytes() == name) || name.starts_with(plain::MAGIC)
}

fn is_of_interest(name: &[u8]) -> bool {
    holds_gpu_code(name) || split::SECTION_NAMES.as_flattened().iter().any(|known| known.as_bytes() == name)
}

/// A split library goes on the `kpacks` instead.
pub(crate) fn bundles(origin: &Origin, file: &Region, kind: Kind, kpacks: &KpackIndex) -> Vec<Found<Bundle>> {
    let mut sections = match sections_of_interest(file, kind) {
        Ok(sections) => sections,
        Err(fault) => {
            let mut found = vec![Err(origin.damage(0, fault))];
            found.extend(embedded::bundles(origin, file));
            return found;
        }
    };
    match Library::read(origin, file, &sections) {
        // Its own section for GPU code is still listed, but dead.
        Ok(Some(library)) => {
            kpacks.add_library(library);
            return Vec::new();
        }
        Ok(None) => sections.retain(|section| !split::SECTION_NAMES.as_flattened().contains(&&*section.name)),
        Err(fault) => return vec![Err(origin.damage(0, fault))],
    }
    if sections.is_empty() { embedded::bundles(origin, file) } else { bundles_in_sections(origin, file, sections) }
}

fn bundles_in_sections(origin: &Origin, file: &Region, sections: Vec<HostSection>) -> Vec<Found<Bundle>> {
    let (mut found, mut rows) = (Vec::new(), Vec::new());
    // Sections that overlap could make a small file a very large search.
    let mut room = file.size();
    for section in sections {
        if let Some(id) = section.entry_id() {
            rows.push(Row::with_id(id, section.offset, section.size));
            continue;
        }
        let run = file.window(section.offset, section.size);
        if let Err(cut) = file.slice(section.offset, section.size, format_args!("section {}", section.name)) {
            found.push(Err(origin.damage(section.offset, cut)));
        } else if run.size() > room {
            found.push(Err(origin.damage(section.offset, invalid!("section {} overlaps another", section.name))));
        }
        let run = run.window(0, room);
        room -= run.size();
        let mut bundles = run::bundles(origin, section.offset, &run);
        for bundle in bundles.iter_mut().flatten() {
            bundle.section = Some(section.clone());
        }
        found.extend(bundles);
    }
    if !rows.is_empty() {
        found.push(Ok(Bundle::listed(origin, 0, file.clone(), Format::Sections, rows)));
    }
    found
}

fn sections_of_interest(file: &Region, kind: Kind) -> Result<Vec<HostSection>, Fault> {
    let bytes = file.load()?;
    match kind {
        Kind::HostElf => elf_sections(&bytes).map_err(|error| invalid!("{error}")),
        _ => windows_sections(&bytes).map_err(|error| invalid!("{error}")),
    }
}

fn elf_sections(bytes: &[u8]) -> hsaco_elf::Result<Vec<HostSection>> {
    let elf = Elf::parse(bytes)?;
    let names = elf.section_names()?;
    let mut sections = Vec::new();
    for section in elf.sections()?.filter(|section| section.kind != SHT_NOBITS) {
        let name = names.get(section.name_offset.into()).unwrap_or_default();
        if is_of_interest(name) || section.kind == SHT_LLVM_OFFLOADING {
            let Section { index, address, offset, size, .. } = section;
            sections.push(HostSection {
                index,
                name: String::from_utf8_lossy(name).into_owned(),
                address,
                offset,
                size,
            });
        }
    }
    Ok(sections)
}

fn windows_sections(bytes: &[u8]) -> object::Result<Vec<HostSection>> {
    Ok(match FileKind::parse(bytes) {
        Ok(FileKind::Pe32) => coff_sections(&PeFile::<ImageNtHeaders32>::parse(bytes)?),
        Ok(FileKind::Pe64) => coff_sections(&PeFile::<ImageNtHeaders64>::parse(bytes)?),
        Ok(FileKind::Coff) => coff_sections(&CoffFile::<&[u8]>::parse(bytes)?),
        Ok(FileKind::CoffBig) => coff_sections(&CoffBigFile::<&[u8]>::parse(bytes)?),
        // Two letters are a weak magic: this may be any data.
        _ => Vec::new(),
    })
}

fn coff_sections<'a>(file: &impl Object<'a>) -> Vec<HostSection> {
    let mut sections = Vec::new();
    for section in file.sections() {
        if let Ok(name) = section.name()
            && is_of_interest(name.as_bytes())
            && let Some((offset, size)) = section.file_range()
        {
            let (index, address) = (section.index().0, section.address());
            sections.push(HostSection { index, name: name.to_owned(), address, offset, size });
        }
    }
    sections
}
