//! Compressed sections.

use std::borrow::Cow;
use std::io::{self, Read};

use object::elf::*;

use super::{Elf, Record, Result, Section, Table, error};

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
        let outcome = if size > LARGEST_UNPACKED {
            Err(io::Error::other(format!("it claims {size} bytes, and the limit is {} GiB", LARGEST_UNPACKED >> 30)))
        } else {
            decoder(method, packed).and_then(|it| it.take(size).read_to_end(&mut bytes))
        };
        outcome.map_err(|cause| error!("section [index {}] cannot be unpacked: {cause}", section.index))?;
        Ok(bytes.into())
    }
}

#[cfg(feature = "compressed-sections")]
fn decoder(method: u32, packed: &[u8]) -> io::Result<Box<dyn Read + '_>> {
    match method {
        ELFCOMPRESS_ZLIB => Ok(Box::new(flate2::read::ZlibDecoder::new(packed))),
        ELFCOMPRESS_ZSTD => Ok(Box::new(zstd::Decoder::new(packed)?)),
        _ => Err(io::Error::other(format!("unsupported compression type ({method})"))),
    }
}

#[cfg(not(feature = "compressed-sections"))]
fn decoder(_method: u32, _packed: &[u8]) -> io::Result<io::Empty> {
    Err(io::Error::other("hsaco was built without its feature `compressed-sections`"))
}
