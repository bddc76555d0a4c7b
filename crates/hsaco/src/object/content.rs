//! What must be done to a section's bytes before they mean something: unpacking and relocating.

use std::borrow::Cow;
use std::io::{self, Read};

use ::object::elf::*;

use super::amdgpu::{R_AMDGPU_ABS32, R_AMDGPU_ABS64, R_AMDGPU_REL32};
use super::{Elf, Record, Result, Section, Table, Writer, bytes_at, error};

/// A section is unpacked in memory.
const LARGEST_UNPACKED: u64 = 1 << 30;

/// The start of a section with `SHF_COMPRESSED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompressionHeader {
    /// One of `ELFCOMPRESS_`.
    pub method: u32,
    pub size: u64,
    pub align: u64,
}

impl Record for CompressionHeader {
    const SIZES: [usize; 2] = [12, 24];

    fn read(_: usize, mut fields: super::Fields) -> Self {
        let method = fields.u32();
        if fields.encoding.is_64 {
            fields.u32();
        }
        Self { method, size: fields.address(), align: fields.address() }
    }
}

impl<'a> Elf<'a> {
    pub fn compression_header(&self, section: &Section) -> Result<CompressionHeader> {
        let header = Table::new(self.section_data(section)?, self.encoding).get(0);
        header.ok_or_else(|| error!("corrupted compressed section header at {:#x}", section.offset))
    }

    /// The bytes of a section, unpacked if it is compressed.
    pub fn unpacked_data(&self, section: &Section) -> Result<Cow<'a, [u8]>> {
        let stored = self.section_data(section)?;
        if !section.has_flag(SHF_COMPRESSED) {
            return Ok(stored.into());
        }
        let CompressionHeader { method, size, .. } = self.compression_header(section)?;
        let packed = &stored[CompressionHeader::size(self.encoding)..];
        let mut bytes = Vec::new();
        let outcome = match method {
            _ if size > LARGEST_UNPACKED => Err(io::Error::other(format!(
                "it claims {size} bytes, and the limit is {} GiB",
                LARGEST_UNPACKED >> 30
            ))),
            ELFCOMPRESS_ZLIB => flate2::read::ZlibDecoder::new(packed).take(size).read_to_end(&mut bytes),
            ELFCOMPRESS_ZSTD => zstd::Decoder::new(packed).and_then(|it| it.take(size).read_to_end(&mut bytes)),
            _ => Err(io::Error::other(format!("unsupported compression type ({method})"))),
        };
        outcome.map_err(|cause| error!("section [index {}] cannot be unpacked: {cause}", section.index))?;
        Ok(bytes.into())
    }

    /// The unpacked bytes of a section, with the addresses that an object file leaves to the linker filled in.
    /// That is all that debug and unwind sections need.
    pub fn relocated_data(&self, section: &Section) -> Result<Cow<'a, [u8]>> {
        self.relocated_data_at(section, |_| 0)
    }

    /// The same, as if each section were at the address that `address_of` gives for its index.
    pub fn relocated_data_at(&self, section: &Section, address_of: fn(usize) -> u64) -> Result<Cow<'a, [u8]>> {
        let mut bytes = self.unpacked_data(section)?;
        let applies = |table: &Section| {
            self.header.kind == ET_REL
                && matches!(table.kind, SHT_REL | SHT_RELA)
                && table.info as usize == section.index
        };
        for table in self.sections()?.filter(applies) {
            let symbols = self.symbols_in(&self.section(table.link as usize)?)?;
            for relocation in self.relocations(&table)? {
                let offset = relocation.offset;
                let (size, base) = match (self.header.machine, relocation.kind) {
                    (EM_AMDGPU, R_AMDGPU_ABS32) | (EM_X86_64, R_X86_64_32) | (EM_AARCH64, R_AARCH64_ABS32) => (4, 0),
                    (EM_AMDGPU, R_AMDGPU_ABS64) | (EM_X86_64, R_X86_64_64) | (EM_AARCH64, R_AARCH64_ABS64) => (8, 0),
                    (EM_AMDGPU, R_AMDGPU_REL32) | (EM_X86_64, R_X86_64_PC32) | (EM_AARCH64, R_AARCH64_PREL32) => {
                        (4, address_of(section.index).wrapping_add(offset))
                    }
                    _ => continue,
                };
                let place = bytes_at(&bytes, offset, size as u64);
                let place =
                    place.ok_or_else(|| error!("a relocation at {offset:#x} is past the end of its section"))?;
                let mut place = self.encoding.fields(place);
                let stored = if size == 8 { place.u64() } else { place.u32().into() };
                let addend = relocation.addend.map_or(stored, |addend| addend as u64);
                let mut value = Writer::new(self.encoding);
                let symbol = symbols.get(relocation.symbol)?;
                let address = symbols.section_index(&symbol)?.map_or(0, address_of).wrapping_add(symbol.value);
                value.integer(address.wrapping_add(addend).wrapping_sub(base), size);
                bytes.to_mut()[offset as usize..][..size].copy_from_slice(&value.bytes);
            }
        }
        Ok(bytes)
    }
}
