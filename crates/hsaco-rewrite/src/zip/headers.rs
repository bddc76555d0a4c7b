//! The headers of a zip, written again with new sizes and offsets.
//!
//! `rawzip` could write them, but it must be fed every byte, puts sizes in data descriptors, which not all readers of
//! wheels take, and cannot keep a member's time and attributes as they are.

use hsaco_elf::{Encoding, Fields, Writer};
use hsaco_io::{Fault, Region, invalid};
use rawzip::{CompressionMethod, ZipFileHeaderRecord};

use crate::pieces::Pieces;

const LOCAL: &[u8] = b"PK\x03\x04";
const CENTRAL: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const END_64: &[u8] = b"PK\x06\x06";
const END_64_LOCATOR: &[u8] = b"PK\x06\x07";
const CENTRAL_SIZE: u64 = 46;
/// What follows the size field of the 64-bit end record.
const END_64_REST: u64 = 44;
const METHOD_OPTIONS: u16 = 6;
const HAS_DESCRIPTOR: u16 = 8;
const EXTRA_64: u16 = 1;
const VERSION_64: u16 = 45;
/// In a 32-bit field, this says that the value is in the 64-bit one.
const ESCAPE: u64 = u32::MAX as u64;

/// What the directory says of a member, but for where it is and how large when packed.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Headers {
    pub method: CompressionMethod,
    pub crc: u32,
    pub size: u64,
    made_by: u16,
    flags: u16,
    time: u32,
    attributes: (u16, u32),
    name: Vec<u8>,
    /// Without the field for 64-bit sizes.
    extra: Vec<u8>,
    comment: Vec<u8>,
}

impl Headers {
    pub fn read(zip: &Region, entry: &ZipFileHeaderRecord) -> Result<Self, Fault> {
        let fixed = zip.slice(entry.central_directory_offset(), CENTRAL_SIZE, "its directory entry")?.load()?;
        let mut extra = writer();
        for (id, data) in entry.extra_fields().filter(|(id, _)| id.as_u16() != EXTRA_64) {
            extra.u16(id.as_u16()).u16(data.len() as u16).raw(data);
        }
        Ok(Self {
            method: entry.compression_method(),
            crc: entry.crc32(),
            size: entry.uncompressed_size_hint(),
            made_by: fields_at(&fixed, 4).u16(),
            flags: fields_at(&fixed, 8).u16() & !HAS_DESCRIPTOR,
            time: fields_at(&fixed, 12).u32(),
            attributes: (fields_at(&fixed, 36).u16(), entry.external_attributes()),
            name: entry.file_path().as_ref().to_vec(),
            extra: extra.bytes,
            comment: entry.comment().as_bytes().to_vec(),
        })
    }

    pub fn set_deflated(&mut self) {
        if self.method != CompressionMethod::DEFLATE {
            (self.method, self.flags) = (CompressionMethod::DEFLATE, self.flags & !METHOD_OPTIONS);
        }
    }

    /// The part that both headers have, and the extra fields: first that for 64-bit values, if one is needed.
    fn common(&self, packed_size: u64, offset: u64, other_extra: &[u8]) -> Result<(Vec<u8>, Vec<u8>), Fault> {
        let sizes_are_large = packed_size.max(self.size) >= ESCAPE;
        let mut large = if sizes_are_large { vec![self.size, packed_size] } else { Vec::new() };
        large.extend((offset >= ESCAPE).then_some(offset));
        let mut extra = writer();
        if !large.is_empty() {
            extra.u16(EXTRA_64).u16(8 * large.len() as u16);
            for &value in &large {
                extra.u64(value);
            }
        }
        extra.raw(other_extra);
        let extra_size = extra.offset().try_into().map_err(|_| invalid!("a member's extra fields are too long"))?;
        let version = match self.method {
            CompressionMethod::STORE | CompressionMethod::DEFLATE if large.is_empty() => 20,
            CompressionMethod::STORE | CompressionMethod::DEFLATE => VERSION_64,
            _ => 63,
        };
        let (packed_size, size) = if sizes_are_large { (ESCAPE, ESCAPE) } else { (packed_size, self.size) };
        let mut common = writer();
        common.u16(version).u16(self.flags).u16(self.method.as_u16()).u32(self.time).u32(self.crc);
        common.u32(packed_size as u32).u32(size as u32).u16(self.name.len() as u16).u16(extra_size);
        Ok((common.bytes, extra.bytes))
    }
}

/// A zip of members that are packed already.
pub(super) fn archive<'a>(
    members: impl Iterator<Item = (&'a Headers, &'a Region)>,
    comment: &[u8],
) -> Result<Pieces, Fault> {
    let (mut zip, mut directory, mut count) = (Pieces::default(), writer(), 0u64);
    for (headers, packed) in members {
        let offset = zip.size();
        let (common, extra) = headers.common(packed.size(), 0, &[])?;
        zip.push([LOCAL, &common, &headers.name, &extra].concat());
        zip.push(packed.clone());
        let (common, extra) = headers.common(packed.size(), offset, &headers.extra)?;
        directory.raw(CENTRAL).u16(headers.made_by).raw(&common).u16(headers.comment.len() as u16).u16(0);
        directory.u16(headers.attributes.0).u32(headers.attributes.1).u32(offset.min(ESCAPE) as u32);
        directory.raw(&headers.name).raw(&extra).raw(&headers.comment);
        count += 1;
    }
    let (start, size) = (zip.size(), directory.offset());
    if start.max(size) >= ESCAPE || count >= u16::MAX.into() {
        directory.raw(END_64).u64(END_64_REST).u16(VERSION_64).u16(VERSION_64).u32(0).u32(0);
        directory.u64(count).u64(count).u64(size).u64(start);
        directory.raw(END_64_LOCATOR).u32(0).u64(start + size).u32(1);
    }
    let count = count.min(u16::MAX.into()) as u16;
    directory.raw(END).u16(0).u16(0).u16(count).u16(count).u32(size.min(ESCAPE) as u32).u32(start.min(ESCAPE) as u32);
    directory.u16(comment.len() as u16).raw(comment);
    zip.push(directory.bytes);
    Ok(zip)
}

fn writer() -> Writer {
    Writer::new(Encoding::AMDGCN)
}

fn fields_at(header: &[u8], offset: usize) -> Fields<'_> {
    Encoding::AMDGCN.fields(&header[offset..])
}
