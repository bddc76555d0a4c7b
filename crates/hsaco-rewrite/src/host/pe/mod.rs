//! Gives `.hip_fat` in a Windows image new contents. Everything else keeps its address.

mod layout;

use std::ops::Range;

use hsaco_container::HostSection;
use hsaco_elf::{Encoding, bytes_at};
use hsaco_io::{Fault, Region, invalid};
use object::LittleEndian as LE;
use object::pe::*;
use object::read::pe::{ImageNtHeaders, PeFile64};

use super::{Anchor, Format, MovedRun, Part, wrappers};
use crate::pieces::Splices;
use crate::repack::Run;

/// MinGW keeps the whole name.
const WRAPPER_SECTIONS: [&[u8]; 2] = [b".hipFatB", b".hipFatBinSegment"];

pub(super) struct Pe;

impl Format for Pe {
    fn rewrite(
        &self,
        file: &Region,
        section: &HostSection,
        run: Run,
        warnings: &mut Vec<String>,
    ) -> Result<Splices, Fault> {
        let bytes = file.load()?;
        let image = Image::parse(&bytes, section)?;
        let mut splices = Splices::default();
        let address = layout::place(&image, run.pieces.clone(), &mut splices, warnings)?;
        image.redirect(&run, address, &mut splices)?;
        layout::renew_checksum(&image, file, &mut splices)?;
        Ok(splices)
    }

    fn wrapper_targets(&self, file: &[u8], section: &HostSection) -> Result<Vec<Option<u64>>, Fault> {
        let image = Image::parse(file, section)?;
        Ok(image.wrapper_fields()?.into_iter().map(|field| image.offset_of(image.pointer_at(field))).collect())
    }

    fn parts(&self, file: &[u8], section: &HostSection) -> Result<Vec<Part>, Fault> {
        let image = Image::parse(file, section)?;
        let mut parts = Vec::new();
        for (index, section) in image.sections.iter().enumerate() {
            if index != image.fatbin && !in_file(section).is_empty() {
                parts.push(Part { anchor: Anchor::Address(in_memory(section).start), in_file: in_file(section) });
            }
        }
        Ok(parts)
    }
}

/// Addresses here count from the image's base.
struct Image<'a> {
    bytes: &'a [u8],
    file: PeFile64<'a>,
    sections: &'a [ImageSectionHeader],
    /// Which of them holds the bundles.
    fatbin: usize,
}

impl<'a> Image<'a> {
    fn parse(bytes: &'a [u8], section: &HostSection) -> Result<Self, Fault> {
        let file = PeFile64::parse(bytes).map_err(|error| invalid!("it is no 64-bit Windows image: {error}"))?;
        let sections = file.section_table().iter().as_slice();
        if let Some(index) = sections.iter().position(|section| in_file(section).end > bytes.len() as u64) {
            return Err(invalid!("section {} goes past the end of the file", index + 1));
        }
        Ok(Self { bytes, file, sections, fatbin: section.index - 1 })
    }

    fn optional_header(&self) -> &'a ImageOptionalHeader64 {
        &self.file.nt_headers().optional_header
    }

    /// The file offset of each wrapper's pointer, in order.
    fn wrapper_fields(&self) -> Result<Vec<u64>, Fault> {
        let names = self.file.nt_headers().symbols(self.bytes).unwrap_or_default().strings();
        let mut fields = Vec::new();
        for section in
            self.sections.iter().filter(|it| it.name(names).is_ok_and(|name| WRAPPER_SECTIONS.contains(&name)))
        {
            let offsets = wrappers::pointer_offsets(section.pe_data(self.bytes).map_err(damaged)?)?;
            fields.extend(offsets.into_iter().map(|at| in_file(section).start + at));
        }
        fields.sort_unstable();
        Ok(fields)
    }

    fn offset_of(&self, address: u64) -> Option<u64> {
        Some(self.file.section_table().pe_file_range_at(address.try_into().ok()?)?.0.into())
    }

    fn pointer_at(&self, offset: u64) -> u64 {
        let pointer = Encoding::AMDGCN.fields(bytes_at(self.bytes, offset, 8).unwrap_or_default()).u64();
        pointer.wrapping_sub(self.optional_header().image_base.get(LE))
    }

    /// Points each wrapper at its bundle's new place, with the run loaded at `start`.
    fn redirect(&self, run: &Run, start: u64, splices: &mut Splices) -> Result<(), Fault> {
        let old = in_memory(&self.sections[self.fatbin]);
        let fields = self.wrapper_fields()?;
        let targets = fields.iter().map(|&field| self.pointer_at(field)).filter(|target| old.contains(target));
        wrappers::check_all_follow(run, targets.map(|target| target - old.start).collect(), start == old.start)?;
        let moved = MovedRun { run, old_start: old.start, new_start: start };
        if let Some(target) =
            self.other_pointers(&fields)?.find(|it| old.contains(it) && moved.bundle_address(*it) != Some(*it))
        {
            return Err(invalid!("something other than a wrapper points into its bundles, at {target:#x}"));
        }
        for field in fields {
            if let Some(address) = moved.bundle_address(self.pointer_at(field)) {
                splices.overwrite(field, address.wrapping_add(self.optional_header().image_base.get(LE)).to_le_bytes());
            }
        }
        Ok(())
    }

    /// Where exports, directories and relocated pointers lead, but for those in `wrappers`.
    fn other_pointers(&self, wrappers: &[u64]) -> Result<impl Iterator<Item = u64>, Fault> {
        let directories = self.file.data_directories();
        // That of the signature is a file offset.
        let loaded = directories.enumerate().filter(|&(index, _)| index != IMAGE_DIRECTORY_ENTRY_SECURITY);
        let mut targets: Vec<u64> = loaded.map(|(_, directory)| directory.virtual_address.get(LE).into()).collect();
        if let Some(exports) = self.file.export_table().map_err(damaged)? {
            targets.extend(exports.addresses().iter().map(|address| u64::from(address.get(LE))));
        }
        let mut blocks =
            directories.relocation_blocks(self.bytes, &self.file.section_table()).map_err(damaged)?.unwrap_or_default();
        while let Some(block) = blocks.next().map_err(damaged)? {
            for place in block.map(|relocation| u64::from(relocation.virtual_address)) {
                if in_memory(&self.sections[self.fatbin]).contains(&place) {
                    return Err(invalid!("a relocation changes its bundles at {place:#x}"));
                }
                let field = self.offset_of(place).filter(|field| wrappers.binary_search(field).is_err());
                targets.extend(field.map(|field| self.pointer_at(field)));
            }
        }
        Ok(targets.into_iter())
    }
}

fn in_file(section: &ImageSectionHeader) -> Range<u64> {
    range(section.pointer_to_raw_data.get(LE), section.size_of_raw_data.get(LE))
}

fn in_memory(section: &ImageSectionHeader) -> Range<u64> {
    range(section.virtual_address.get(LE), section.virtual_size.get(LE))
}

fn range(start: u32, size: u32) -> Range<u64> {
    start.into()..u64::from(start) + u64::from(size)
}

fn damaged(error: object::Error) -> Fault {
    invalid!("{error}")
}
