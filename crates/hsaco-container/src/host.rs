//! The sections in which host ELF, PE and COFF files keep GPU code.

use hsaco_elf::Elf;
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
    let mut sections = file.load().map_err(Fault::from).and_then(|bytes| match kind {
        Kind::HostElf => elf_sections(&bytes).map_err(|error| invalid!("{error}")),
        _ => windows_sections(&bytes).map_err(|error| invalid!("{error}")),
    });
    if let Ok(sections) = &mut sections {
        match Library::read(origin, file, sections) {
            // Its own section for GPU code is still listed, but dead.
            Ok(Some(library)) => {
                kpacks.add_library(library);
                return Vec::new();
            }
            Ok(None) => sections.retain(|section| !split::SECTION_NAMES.as_flattened().contains(&&*section.name)),
            Err(fault) => return vec![Err(origin.damage(0, fault))],
        }
    }
    let sections = match sections {
        Ok(sections) if !sections.is_empty() => sections,
        none => {
            let damage = none.err().map(|fault| Err(origin.damage(0, fault)));
            return damage.into_iter().chain(embedded::bundles(origin, file)).collect();
        }
    };
    let (mut found, mut rows) = (Vec::new(), Vec::new());
    // Sections that overlap could make a small file a very large search.
    let mut room = file.size();
    for section in sections {
        if let Some(id) = section.entry_id() {
            rows.push(Row::with_id(id, section.offset, section.size));
            continue;
        }
        let cut = file.slice(section.offset, section.size, format_args!("section {}", section.name)).err();
        let run = file.window(section.offset, section.size);
        let overlap = (run.size() > room).then(|| invalid!("section {} overlaps another", section.name));
        found.extend(cut.or(overlap).map(|fault| Err(origin.damage(section.offset, fault))));
        let run = run.window(0, room);
        room -= run.size();
        let in_section = |bundle: Found<Bundle>| {
            bundle.map(|mut bundle| {
                bundle.section = Some(section.clone());
                bundle
            })
        };
        found.extend(run::bundles(origin, section.offset, &run).into_iter().map(in_section));
    }
    if !rows.is_empty() {
        found.push(Ok(Bundle::listed(origin, 0, file.clone(), Format::Sections, rows)));
    }
    found
}

fn elf_sections(bytes: &[u8]) -> hsaco_elf::Result<Vec<HostSection>> {
    let elf = Elf::parse(bytes)?;
    let names = elf.section_names()?;
    let sections = elf.sections()?.filter(|section| section.kind != SHT_NOBITS).filter_map(|section| {
        let name = names.get(section.name_offset.into()).unwrap_or_default();
        (is_of_interest(name) || section.kind == SHT_LLVM_OFFLOADING).then(|| HostSection {
            index: section.index,
            name: String::from_utf8_lossy(name).into_owned(),
            address: section.address,
            offset: section.offset,
            size: section.size,
        })
    });
    Ok(sections.collect())
}

fn windows_sections(bytes: &[u8]) -> object::Result<Vec<HostSection>> {
    fn of<'a>(file: &impl Object<'a>) -> Vec<HostSection> {
        let sections = file.sections().filter_map(|section| {
            let name = section.name().ok().filter(|name| is_of_interest(name.as_bytes()))?.to_owned();
            let (offset, size) = section.file_range()?;
            Some(HostSection { index: section.index().0, name, address: section.address(), offset, size })
        });
        sections.collect()
    }
    Ok(match FileKind::parse(bytes) {
        Ok(FileKind::Pe32) => of(&PeFile::<ImageNtHeaders32>::parse(bytes)?),
        Ok(FileKind::Pe64) => of(&PeFile::<ImageNtHeaders64>::parse(bytes)?),
        Ok(FileKind::Coff) => of(&CoffFile::<&[u8]>::parse(bytes)?),
        Ok(FileKind::CoffBig) => of(&CoffBigFile::<&[u8]>::parse(bytes)?),
        // Two letters are a weak magic: this may be any data.
        _ => Vec::new(),
    })
}
