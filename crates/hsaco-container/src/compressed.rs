//! Compressed bundles (`CCOB`): a short header, then one plain bundle in zlib or zstd.

use std::io::{self, BufReader, Read, Write};

use hsaco_io::{Fault, Kind, Region, invalid};
use md5::{Digest, Md5};
use zstd::zstd_safe::{self, CParameter};

use super::Row;

pub const MAGIC: &[u8] = hsaco_io::kind::COMPRESSED_BUNDLE_MAGIC;
/// A header ends with this much of the plain bundle's MD5.
const HASH_SIZE: usize = 8;
const SKIPPED_AT_ONCE: usize = 64 << 10;
/// clang compresses with a window as large as the bundle, and so does `zstd --long`. Only the part in use takes memory.
const LARGEST_WINDOW_LOG: u32 = if usize::BITS == 64 { 31 } else { 30 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Zlib = 0,
    Zstd = 1,
}

/// How a bundle is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    /// 1, 2 or 3.
    pub version: u16,
    pub method: Method,
}

impl Compression {
    fn header_size(self) -> u64 {
        [20, 24, 32][usize::from(self.version) - 1]
    }

    /// Packs a plain bundle. Version 1 is only for rewriting a bundle that had it: HIP misreads its length.
    pub fn pack(self, plain: &[u8], level: i32) -> io::Result<Vec<u8>> {
        let packed = match self.method {
            Method::Zlib => {
                let level = flate2::Compression::new(level.clamp(0, 9) as u32);
                let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), level);
                encoder.write_all(plain)?;
                encoder.finish()?
            }
            Method::Zstd => {
                // The entries are much alike and far apart.
                let mut compressor = zstd::bulk::Compressor::new(level)?;
                compressor.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
                compressor.compress(plain)?
            }
        };
        let mut bundle = [MAGIC, &self.version.to_le_bytes(), &(self.method as u16).to_le_bytes()].concat();
        let total = (self.version > 1).then(|| self.header_size() + packed.len() as u64);
        for size in total.into_iter().chain([plain.len() as u64]) {
            match (self.version, u32::try_from(size)) {
                (1 | 2, Ok(size)) => bundle.extend(size.to_le_bytes()),
                (3, _) => bundle.extend(size.to_le_bytes()),
                (version, _) => return Err(io::Error::other(format!("version {version} cannot hold this bundle"))),
            }
        }
        bundle.extend_from_slice(&hash_of(plain));
        bundle.extend_from_slice(&packed);
        Ok(bundle)
    }
}

/// What is inside the compressed bundle that starts `file`, which may be a bundle of text.
pub fn unpack(file: &Region) -> Result<Region, Fault> {
    Packed::read(file)?.unpack(true)
}

fn hash_of(plain: &[u8]) -> [u8; HASH_SIZE] {
    truncated(Md5::new_with_prefix(plain))
}

fn truncated(hasher: Md5) -> [u8; HASH_SIZE] {
    super::fields(&hasher.finalize()).bytes()
}

/// Decompresses zstd with a window of any size.
pub(crate) fn zstd_reader(packed: &Region) -> io::Result<impl Read + use<>> {
    let mut decoder = zstd::Decoder::new(packed.clone())?;
    decoder.window_log_max(LARGEST_WINDOW_LOG)?;
    Ok(decoder)
}

/// A compressed bundle whose header has been read.
#[derive(Clone, Debug)]
pub(crate) struct Packed {
    pub compression: Compression,
    pub plain_size: u64,
    stream: Region,
    hash: [u8; HASH_SIZE],
}

impl Packed {
    /// Reads the header at the start of `rest`.
    pub fn read(rest: &Region) -> Result<Self, Fault> {
        const WHAT: &str = "the compressed bundle";
        let header = rest.window(4, 28).load()?;
        let mut fields = super::fields(&header);
        rest.slice(0, 8, WHAT)?;
        let (version, method) = (fields.u16(), fields.u16());
        let (size, plain_size) = match version {
            1 => (rest.size(), fields.u32().into()),
            2 => (fields.u32().into(), fields.u32().into()),
            3 => (fields.u64(), fields.u64()),
            _ => return Err(invalid!("{WHAT} has version {version}, and only 1 to 3 are known")),
        };
        let method = match method {
            0 => Method::Zlib,
            1 => Method::Zstd,
            _ => return Err(invalid!("{WHAT} has the unknown method {method}")),
        };
        let compression = Compression { version, method };
        rest.slice(0, compression.header_size(), WHAT)?;
        if size < compression.header_size() {
            return Err(invalid!("{WHAT} claims {size} bytes, which is less than its header"));
        }
        let mut stream = rest.slice(0, size, WHAT)?.rest(compression.header_size());
        if version == 1 {
            stream = stream.window(0, stream_size(&stream, method, plain_size).map_err(corrupt)?);
        }
        Ok(Self { compression, plain_size, stream, hash: fields.bytes() })
    }

    /// With the header.
    pub fn size(&self) -> u64 {
        self.compression.header_size() + self.stream.size()
    }

    /// The plain bundle, decompressed as far as it is read.
    pub fn reader(&self) -> io::Result<Box<dyn Read>> {
        Ok(match self.compression.method {
            Method::Zlib => Box::new(flate2::read::ZlibDecoder::new(self.stream.clone())),
            Method::Zstd => Box::new(zstd_reader(&self.stream)?),
        })
    }

    /// The start of each of these entries, in one pass.
    pub fn starts(&self, rows: &[&Row]) -> Result<Vec<Vec<u8>>, Fault> {
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&index| rows[index].offset);
        let mut reader = BufReader::with_capacity(SKIPPED_AT_ONCE, self.stream.within_limits(self.reader()?));
        // The bytes from `position` on that have been read: entries may lie closer than their starts are long.
        let (mut position, mut ahead) = (0, Vec::new());
        let mut starts = vec![Vec::new(); rows.len()];
        for index in order {
            let Row { offset, size, id, .. } = rows[index];
            let known = (offset - position).min(ahead.len() as u64);
            ahead.drain(..known as usize);
            io::copy(&mut reader.by_ref().take(offset - position - known), &mut io::sink())?;
            reader.by_ref().take(Kind::START_SIZE - ahead.len() as u64).read_to_end(&mut ahead)?;
            position = *offset;
            let start = ahead.get(..Kind::START_SIZE.min(*size) as usize);
            let start = start.filter(|_| offset.saturating_add(*size) <= self.plain_size);
            starts[index] = start.ok_or_else(|| invalid!("entry '{id}' is cut short"))?.to_vec();
        }
        Ok(starts)
    }

    /// The whole plain bundle.
    pub fn unpack(&self, checks_hash: bool) -> Result<Region, Fault> {
        let plain = self.stream.unpack(self.reader()?, self.plain_size).map_err(corrupt)?;
        if checks_hash {
            let mut hasher = Md5::new();
            io::copy(&mut plain.clone(), &mut hasher)?;
            if truncated(hasher) != self.hash {
                return Err(invalid!(
                    "the compressed bundle is damaged: its contents do not fit the hash in its header"
                ));
            }
        }
        Ok(plain)
    }
}

pub(crate) fn corrupt(cause: impl Into<Fault>) -> Fault {
    cause.into().while_unpacking("the compressed bundle")
}

/// Where the stream at the start of `rest` ends, which version 1 does not say.
fn stream_size(rest: &Region, method: Method, plain_size: u64) -> io::Result<u64> {
    match method {
        Method::Zlib => {
            let mut decoder = flate2::bufread::ZlibDecoder::new(BufReader::new(rest.clone()));
            io::copy(&mut decoder.by_ref().take(plain_size + 1), &mut io::sink())?;
            Ok(decoder.total_in())
        }
        Method::Zstd => match zstd_safe::find_frame_compressed_size(&rest.load()?) {
            Ok(size) => Ok(size as u64),
            Err(code) => Err(io::Error::other(zstd_safe::get_error_name(code))),
        },
    }
}
