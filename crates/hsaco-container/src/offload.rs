//! Offload binaries: what clang's newer driver and OpenMP pack images in.

use hsaco_io::{Fault, Loaded, Region, invalid};

use super::Row;
use super::limits::OFFLOAD_RECORDS;

pub const MAGIC: &[u8] = hsaco_io::kind::OFFLOAD_BINARY_MAGIC;
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;
const NO_IMAGE: u32 = 1;
/// Far beyond any triple or target, which are all that is read.
const LONGEST_STRING: u64 = 256;

/// What an offload binary says about one of its images.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    /// 1 object, 2 bitcode, 3 cubin, 4 fatbinary, 5 PTX, 6 SPIR-V.
    pub kind: u16,
    /// 1 OpenMP, 2 CUDA, 4 HIP (3 in older files), 8 SYCL.
    pub producer: u16,
    pub triple: String,
    pub arch: String,
}

impl Image {
    pub fn producer_name(&self) -> &'static str {
        match self.producer {
            1 => "openmp",
            2 => "cuda",
            3 | 4 => "hip",
            8 => "sycl",
            _ => "none",
        }
    }
}

/// The offload binary at the start of `rest`, and its images.
pub(crate) fn read(rest: &Region) -> Result<(Region, Vec<Row>), Fault> {
    const WHAT: &str = "the offload binary";
    let header = rest.slice(0, HEADER_SIZE, WHAT)?.rest(4).load()?;
    let mut fields = super::fields(&header);
    let (version, size, entries_offset) = (fields.u32(), fields.u64(), fields.u64());
    let count = match version {
        1 => 1,
        2 => fields.u64(),
        _ => return Err(invalid!("{WHAT} has version {version}, and only 1 and 2 are known")),
    };
    if size < HEADER_SIZE {
        return Err(invalid!("{WHAT} claims {size} bytes, which is less than its header"));
    }
    let binary = rest.slice(0, size, WHAT)?;
    let mut tables = TableReader { binary: &binary, records_left: OFFLOAD_RECORDS };
    let entries = tables.read(entries_offset, count, ENTRY_SIZE, "the offload binary's entry table")?;
    let mut entries = super::fields(&entries);
    let mut rows = Vec::new();
    for _ in 0..count {
        let mut image = Image { kind: entries.u16(), producer: entries.u16(), ..Image::default() };
        let (flags, strings_offset, string_count) = (entries.u32(), entries.u64(), entries.u64());
        let (offset, size) = (entries.u64(), entries.u64());
        let record_size = if version == 1 { 16 } else { 24 };
        let strings = tables.read(strings_offset, string_count, record_size, "the offload binary's string table")?;
        let mut strings = super::fields(&strings);
        for _ in 0..string_count {
            let (key, value) = (strings.u64(), strings.u64());
            let value_size = if version == 1 { LONGEST_STRING } else { strings.u64() };
            match string(&binary, key, LONGEST_STRING)?.as_str() {
                "triple" => image.triple = string(&binary, value, value_size)?,
                "arch" => image.arch = string(&binary, value, value_size)?,
                _ => {}
            }
        }
        let (offset, size) = if flags & NO_IMAGE == 0 { (offset, size) } else { (0, 0) };
        let id = format!("{}-{}--{}", image.producer_name(), image.triple, image.arch);
        let target = (!matches!(&*image.arch, "" | "generic")).then(|| hsaco_gpu::target::from_file(&image.arch));
        rows.push(Row { id, target, offset, size, image: Some(image) });
    }
    Ok((binary, rows))
}

/// Reads the tables of one offload binary, which share a limit on their records.
struct TableReader<'a> {
    binary: &'a Region,
    records_left: u64,
}

impl TableReader<'_> {
    fn read(&mut self, offset: u64, count: u64, record_size: u64, what: &str) -> Result<Loaded, Fault> {
        if count > self.records_left {
            return Err(invalid!("{what} claims {count} records, and the limit for all is {OFFLOAD_RECORDS}"));
        }
        self.records_left -= count;
        Ok(self.binary.slice(offset, count * record_size, what)?.load()?)
    }
}

/// The text at `offset`, up to a NUL or `size` bytes.
fn string(binary: &Region, offset: u64, size: u64) -> Result<String, Fault> {
    binary.slice(offset, size.min(1), "a string of the offload binary")?;
    let bytes = binary.window(offset, size.min(LONGEST_STRING)).load()?;
    Ok(String::from_utf8_lossy(&bytes[..memchr::memchr(0, &bytes).unwrap_or(bytes.len())]).into_owned())
}
