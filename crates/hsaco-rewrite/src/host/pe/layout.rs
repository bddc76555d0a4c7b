//! Where the new bundles go in a Windows image, and the headers that say so.
//!
//! Windows wants no gaps between sections in memory, so the section keeps its extent there and only its bytes in the
//! file get fewer. Bundles that outgrow it go to a new last section, and the old one stays as a range of zeros.

use std::io::{self, Read};
use std::mem::offset_of;
use std::ops::Range;

use hsaco_io::{Fault, Region, invalid};
use object::pe::*;
use object::pod::{self, bytes_of, bytes_of_slice};
use object::{LittleEndian as LE, U32};

use super::{Image, in_file, in_memory, range};
use crate::host::{is_zero, overlap, trailer_warning};
use crate::pieces::{Pieces, Splices};

const PAGE: u64 = 4096;
const LARGEST_FILE_ALIGNMENT: u64 = 65536;
const LARGEST_IMAGE: u64 = 1 << 31;
const VACATED_NAME: [u8; 8] = *b".vacated";
const SECTION_SIZE: u64 = size_of::<ImageSectionHeader>() as u64;
/// Every other field of the headers that changes comes before it.
const CHECKSUM_OFFSET: u64 = offset_of!(ImageNtHeaders64, optional_header.check_sum) as u64;

/// Plans all changes but those to pointers and the checksum, and returns the new address of the bundles.
pub(super) fn place(
    image: &Image,
    mut bundles: Pieces,
    splices: &mut Splices,
    warnings: &mut Vec<String>,
) -> Result<u64, Fault> {
    let (file_alignment, memory_alignment) = image.alignments()?;
    let (mut headers, mut sections) = (*image.file.nt_headers(), image.sections.to_vec());
    let old = sections[image.fatbin];
    let space = image.space()?;
    let size = bundles.size();
    bundles.pad_to(size.next_multiple_of(file_alignment));
    let raw_size = bundles.size();

    let top = sections.iter().map(|it| in_memory(it).end).max().unwrap_or(0).next_multiple_of(memory_alignment);
    let above = sections.iter().map(|it| in_memory(it).start).filter(|&start| start > in_memory(&old).start);
    let stays = above.min().is_none_or(|limit| in_memory(&old).start + size <= limit);
    let (address, memory_size) =
        if stays { (in_memory(&old).start, size.max(old.virtual_size.get(LE).into())) } else { (top, size) };
    let top = top.max((address + memory_size).next_multiple_of(memory_alignment));
    if top > LARGEST_IMAGE {
        return Err(invalid!("it would take {top} bytes of memory, and Windows loads no image of over 2 GiB"));
    }

    let data_end = sections.iter().map(|it| in_file(it).end).max().unwrap_or(0);
    let offset = if stays { space.start } else { data_end };
    if !offset.is_multiple_of(file_alignment) {
        return Err(invalid!("its sections are not aligned in the file"));
    }
    let Range { start: table_start, end: mut table_end } = image.section_table();
    let mut new_table_end = table_end;
    if stays {
        splices.replace(space.start, space.end - space.start, bundles);
    } else {
        (table_end, new_table_end) = image.headers_with_room(file_alignment)?;
        set(&mut headers.optional_header.size_of_headers, new_table_end)?;
        splices.replace(space.start, space.end - space.start, Pieces::default());
        splices.replace(data_end, 0, bundles);
    }
    image.remove_signature(data_end, splices, warnings);

    let mut moves = splices.clone();
    moves.replace(table_end, 0, Pieces::zeros(new_table_end - table_end));
    for section in &mut sections {
        follow(&mut section.pointer_to_raw_data, &moves)?;
    }
    follow(&mut headers.file_header.pointer_to_symbol_table, &moves)?;
    image.follow_debug_data(&moves, splices)?;
    let mut new = sections[image.fatbin];
    set(&mut new.virtual_address, address)?;
    set(&mut new.virtual_size, memory_size)?;
    set(&mut new.size_of_raw_data, raw_size)?;
    if stays {
        sections[image.fatbin] = new;
    } else {
        set(&mut new.pointer_to_raw_data, moves.shifted(data_end) - raw_size)?;
        sections[image.fatbin] = vacated(old);
        sections.push(new);
    }

    let initialized = &mut headers.optional_header.size_of_initialized_data;
    set(initialized, (u64::from(initialized.get(LE)) + raw_size).saturating_sub(space.end - space.start))?;
    set(&mut headers.optional_header.size_of_image, top)?;
    headers.file_header.number_of_sections.set(LE, sections.len() as u16);
    splices.overwrite(image.headers_offset(), &bytes_of(&headers)[..CHECKSUM_OFFSET as usize]);
    let mut table = Pieces::from(bytes_of_slice(&sections).to_vec());
    table.pad_to(new_table_end - table_start);
    splices.replace(table_start, table_end - table_start, table);
    Ok(address)
}

/// An image that has a checksum gets a new one: the sum of its 16-bit words with carry, plus its size.
pub(super) fn renew_checksum(image: &Image, old: &Region, splices: &mut Splices) -> Result<(), Fault> {
    if image.optional_header().check_sum.get(LE) == 0 {
        return Ok(());
    }
    let offset = image.headers_offset() + CHECKSUM_OFFSET;
    let mut without = splices.clone();
    without.overwrite(offset, [0; 4]);
    let file = without.apply(old)?;
    let mut sum = 0u64;
    for (index, byte) in io::BufReader::with_capacity(1 << 16, file.reader()).bytes().enumerate() {
        sum += u64::from(byte?) << (8 * (index % 2));
    }
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    splices.overwrite(offset, ((sum + file.size()) as u32).to_le_bytes());
    Ok(())
}

impl Image<'_> {
    /// Of sections in the file, and in memory.
    fn alignments(&self) -> Result<(u64, u64), Fault> {
        let header = self.optional_header();
        let (file, memory) = (u64::from(header.file_alignment.get(LE)), u64::from(header.section_alignment.get(LE)));
        // An image with sections smaller than pages is mapped as it lies in the file.
        if !file.is_power_of_two() || file > LARGEST_FILE_ALIGNMENT || !memory.is_power_of_two() || memory < PAGE {
            return Err(invalid!("its sections are aligned to {file} bytes in the file and {memory} in memory"));
        }
        Ok((file, memory))
    }

    /// The part of the file that holds the bundles, and nothing else.
    fn space(&self) -> Result<Range<u64>, Fault> {
        let space = in_file(&self.sections[self.fatbin]);
        let others = self.sections.iter().enumerate().filter(|&(index, _)| index != self.fatbin);
        let headers = 0..self.section_table().end.max(self.optional_header().size_of_headers.get(LE).into());
        match others.map(|(_, section)| in_file(section)).chain([headers]).find(|part| overlap(part, &space)) {
            Some(part) => Err(invalid!("its bundles overlap another part of it, at offset {:#x}", part.start)),
            None => Ok(space),
        }
    }

    fn headers_offset(&self) -> u64 {
        self.file.dos_header().nt_headers_offset().into()
    }

    fn section_table(&self) -> Range<u64> {
        let optional_size = self.file.nt_headers().file_header.size_of_optional_header.get(LE);
        let start =
            self.headers_offset() + offset_of!(ImageNtHeaders64, optional_header) as u64 + u64::from(optional_size);
        start..start + self.sections.len() as u64 * SECTION_SIZE
    }

    /// Where the headers end: now, and with one more section in their table.
    fn headers_with_room(&self, file_alignment: u64) -> Result<(u64, u64), Fault> {
        let (size, end) = (u64::from(self.optional_header().size_of_headers.get(LE)), self.section_table().end);
        let new_size = size.max((end + SECTION_SIZE).next_multiple_of(file_alignment));
        let first = self.sections.iter().map(|section| in_memory(section).start).min().unwrap_or(0);
        if new_size > first || self.sections.len() >= u16::MAX.into() || !is_zero(self.bytes, end..size) {
            return Err(invalid!("its headers have no room for one more section"));
        }
        Ok((size, new_size))
    }

    /// Windows trusts a file with a wrong signature less than one with none.
    fn remove_signature(&self, data_end: u64, splices: &mut Splices, warnings: &mut Vec<String>) {
        let mut trailer = data_end..self.bytes.len() as u64;
        if let Some(directory) = self.file.data_directory(IMAGE_DIRECTORY_ENTRY_SECURITY) {
            let signature = range(directory.virtual_address.get(LE), directory.size.get(LE));
            if signature.start >= data_end && signature.end == trailer.end {
                splices.replace(signature.start, signature.end - signature.start, Pieces::default());
                trailer.end = signature.start;
            }
            let entry = size_of::<ImageNtHeaders64>() + IMAGE_DIRECTORY_ENTRY_SECURITY * size_of_val(directory);
            splices.overwrite(self.headers_offset() + entry as u64, [0; size_of::<ImageDataDirectory>()]);
            warnings.push("its Authenticode signature no longer holds, and was removed: sign the new file".into());
        }
        // MinGW keeps its symbols there.
        if self.file.nt_headers().file_header.pointer_to_symbol_table.get(LE) == 0 {
            warnings.extend(trailer_warning(self.bytes, trailer));
        }
    }

    /// The debug directory, which names the PDB file, has file offsets of its own.
    fn follow_debug_data(&self, moves: &Splices, splices: &mut Splices) -> Result<(), Fault> {
        let Some(directory) = self.file.data_directory(IMAGE_DIRECTORY_ENTRY_DEBUG) else { return Ok(()) };
        let table = self.file.section_table();
        let entries = pod::slice_from_all_bytes::<ImageDebugDirectory>(
            directory.data(self.bytes, &table).map_err(super::damaged)?,
        );
        let mut entries = entries.map_err(|()| invalid!("its debug directory is cut short"))?.to_vec();
        for entry in &mut entries {
            follow(&mut entry.pointer_to_raw_data, moves)?;
        }
        splices.overwrite(directory.file_range(&table).map_err(super::damaged)?.0.into(), bytes_of_slice(&entries));
        Ok(())
    }
}

fn vacated(section: ImageSectionHeader) -> ImageSectionHeader {
    ImageSectionHeader {
        name: VACATED_NAME,
        size_of_raw_data: U32::default(),
        pointer_to_raw_data: U32::default(),
        characteristics: U32::new(LE, IMAGE_SCN_CNT_UNINITIALIZED_DATA | IMAGE_SCN_MEM_READ),
        ..section
    }
}

/// Makes a file offset lead to the same bytes in the new file.
fn follow(offset: &mut U32<LE>, moves: &Splices) -> Result<(), Fault> {
    set(offset, moves.shifted(offset.get(LE).into()))
}

fn set(field: &mut U32<LE>, value: u64) -> Result<(), Fault> {
    field.set(LE, value.try_into().map_err(|_| invalid!("it would be over 4 GiB long"))?);
    Ok(())
}
