//! The members of static archives and zips.

use std::io::Read;

use bzip2::read::BzDecoder;
use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use hsaco_io::{Fault, Kind, Region, invalid};
use liblzma::read::XzDecoder;
use liblzma::stream::{Filters, Stream};
use object::read::archive::ArchiveFile;
use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord};

use super::{Found, Origin, compressed, limits, start_of};

const ZIP_LOCAL_HEADER_SIZE: u64 = 30;
const ZIP_ENCRYPTED: u16 = 1;

/// A file in an archive, not yet unpacked.
#[derive(Debug)]
pub struct Member {
    pub origin: Origin,
    stored: Region,
    zip: Option<ZipRecord>,
}

/// What a zip's directory says about a member, whose `stored` then starts at its local header.
#[derive(Debug)]
struct ZipRecord {
    method: CompressionMethod,
    packed_size: u64,
    size: u64,
    crc: u32,
}

impl Member {
    pub fn plain(origin: Origin, stored: Region) -> Self {
        Self { origin, stored, zip: None }
    }

    pub fn in_zip(origin: &Origin, zip: &Region, entry: &ZipFileHeaderRecord) -> Self {
        let (packed_size, size) = (entry.compressed_size_hint(), entry.uncompressed_size_hint());
        Self {
            origin: origin.member(&String::from_utf8_lossy(entry.file_path().as_ref())),
            stored: zip.rest(entry.local_header_offset()),
            zip: Some(ZipRecord { method: entry.compression_method(), packed_size, size, crc: entry.crc32() }),
        }
    }

    pub(crate) fn stored_size(&self) -> u64 {
        self.zip.as_ref().map_or(self.stored.size(), |record| record.packed_size)
    }

    /// Its bytes; `None` if their start shows that they hold no GPU code.
    pub fn unpack(&self) -> Result<Option<Region>, Fault> {
        self.unpack_if(Kind::may_hold_code)
    }

    /// Its bytes; `None` if they are compressed, and their start shows a kind that is not wanted.
    pub fn unpack_if(&self, is_wanted: fn(Kind) -> bool) -> Result<Option<Region>, Fault> {
        let packed = self.packed()?;
        let Some(record) = &self.zip else { return Ok(Some(packed)) };
        let reader: Box<dyn Read> = match record.method {
            CompressionMethod::STORE => return Ok(Some(packed)),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(packed.clone())),
            CompressionMethod::BZIP2 => Box::new(BzDecoder::new(packed.clone())),
            CompressionMethod::LZMA => Box::new(lzma_reader(&packed, record.size)?),
            CompressionMethod::XZ => Box::new(XzDecoder::new(packed.clone())),
            CompressionMethod::ZSTD => Box::new(compressed::zstd_reader(&packed)?),
            method => {
                return Err(invalid!(
                    "its zip method is {method}, and only deflate, bzip2, LZMA, xz and zstd are known"
                ));
            }
        };
        record.inflate(&packed, reader, is_wanted).map_err(|fault| fault.while_unpacking("it"))
    }

    /// Its bytes as the archive holds them, without their header.
    pub fn packed(&self) -> Result<Region, Fault> {
        let Some(record) = &self.zip else { return Ok(self.stored.clone()) };
        let header = self.stored.slice(0, ZIP_LOCAL_HEADER_SIZE, "its zip header")?.load()?;
        if Kind::of(&header) != Kind::Zip {
            return Err(invalid!("the zip's directory does not point to this member's header"));
        }
        let flags = super::fields(&header[6..]).u16();
        if flags & ZIP_ENCRYPTED != 0 {
            return Err(invalid!("it is encrypted"));
        }
        let mut sizes = super::fields(&header[26..]);
        let (name_size, extra_size) = (u64::from(sizes.u16()), u64::from(sizes.u16()));
        self.stored.slice(ZIP_LOCAL_HEADER_SIZE + name_size + extra_size, record.packed_size, "its data")
    }
}

/// In a zip, LZMA data starts with the packer's version and the size of its properties, two bytes each. The properties
/// are a byte for the model, and the size of the dictionary.
fn lzma_reader(packed: &Region, size: u64) -> Result<impl Read + use<>, Fault> {
    let header = packed.slice(0, 9, "its LZMA header")?.load()?;
    let dictionary_size = u64::from(super::fields(&header[5..]).u32()).min(size) as u32;
    let properties = [&header[4..5], &dictionary_size.to_le_bytes()].concat();
    let stream = Filters::new().lzma1_properties(&properties).and_then(|filters| Stream::new_raw_decoder(filters));
    let stream = stream.map_err(|error| invalid!("its LZMA header is damaged: {error}"))?;
    Ok(XzDecoder::new_stream(packed.rest(9), stream))
}

impl ZipRecord {
    fn inflate(
        &self,
        packed: &Region,
        reader: impl Read,
        is_wanted: fn(Kind) -> bool,
    ) -> Result<Option<Region>, Fault> {
        let mut reader = CrcReader::new(reader.take(self.size));
        let start = start_of(&mut reader)?;
        if !is_wanted(Kind::of(&start)) {
            return Ok(None);
        }
        let data = packed.unpack(start.chain(&mut reader), self.size)?;
        if reader.crc().sum() != self.crc {
            return Err(invalid!("its checksum is not the one in the zip's directory"));
        }
        Ok(Some(data))
    }
}

pub fn members(origin: &Origin, file: &Region, kind: Kind) -> Vec<Found<Member>> {
    let mut members = Vec::new();
    let mut at = 0;
    let list = if kind == Kind::Zip { list_zip } else { list_archive };
    let outcome = list(origin, file, &mut at, &mut members);
    let mut found: Vec<_> = members.into_iter().map(Ok).collect();
    if let Err(fault) = outcome {
        found.push(Err(origin.damage(at, fault)));
    }
    found
}

fn list_archive(origin: &Origin, file: &Region, at: &mut u64, members: &mut Vec<Member>) -> Result<(), Fault> {
    // Read, not mapped: the headers are spread over the whole file.
    let cache = object::ReadCache::new(file.cursor());
    let archive = ArchiveFile::parse(&cache).map_err(damaged_archive)?;
    if archive.is_thin() {
        return Err(invalid!("a thin archive holds only the names of its members: give those files instead"));
    }
    for member in archive.members() {
        let member = member.map_err(damaged_archive)?;
        limits::check_name(member.name())?;
        let (name, (offset, size)) = (String::from_utf8_lossy(member.name()), member.file_range());
        members.push(Member::plain(origin.member(&name), file.window(offset, size)));
        *at = offset;
        file.slice(offset, size, format_args!("member {name}"))?;
        *at += size;
    }
    Ok(())
}

fn list_zip(origin: &Origin, file: &Region, at: &mut u64, members: &mut Vec<Member>) -> Result<(), Fault> {
    let bytes = file.load()?;
    let archive = ZipArchive::from_slice(&*bytes).map_err(damaged_zip)?;
    *at = archive.directory_offset();
    // Members that overlap could make a small file a very large search.
    let mut room = file.size();
    for entry in archive.entries() {
        let entry = entry.map_err(damaged_zip)?;
        let left = room.checked_sub(entry.compressed_size_hint());
        room = left.ok_or_else(|| invalid!("the zip's members are larger than the zip"))?;
        if entry.uncompressed_size_hint() > 0 {
            members.push(Member::in_zip(origin, file, &entry));
        }
    }
    Ok(())
}

fn damaged_archive(error: object::Error) -> Fault {
    invalid!("the archive is damaged: {error}")
}

pub fn damaged_zip(error: rawzip::Error) -> Fault {
    invalid!("the zip is damaged: {error}")
}
