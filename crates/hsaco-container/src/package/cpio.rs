//! cpio archives in the "new ASCII" form, and the RPM packages whose payload they are.

use std::io::{self, Read};

use hsaco_io::kind::{CPIO_HEADER_SIZE, Unread, is_cpio};
use hsaco_io::{Fault, Kind, Region, invalid};

use super::{Data, Item, Node, Visitor, codec, normalised};
use crate::limits;

const RPM_LEAD_SIZE: u64 = 96;
const RPM_HEADER_MAGIC: &[u8] = b"\x8e\xad\xe8\x01";
/// A header's start, and each record of its index.
const RPM_RECORD_SIZE: u64 = 16;

const LAST_NAME: &[u8] = b"TRAILER!!!";
/// The numbers of a header that are used, by their place after the magic.
const MODE: usize = 1;
const FILE_SIZE: usize = 6;
const NAME_SIZE: usize = 11;
const FILE_TYPE: u64 = 0o170_000;
const REGULAR_FILE: u64 = 0o100_000;

/// What follows the lead, the signature and the header.
pub(super) fn rpm_payload(rpm: &Region) -> Result<Region, Fault> {
    let signature_end = rpm_header_end(rpm, RPM_LEAD_SIZE)?;
    let payload = rpm.rest(rpm_header_end(rpm, signature_end.next_multiple_of(8))?);
    match codec::kind_inside(&payload)? {
        Kind::Cpio => Ok(payload),
        _ if payload.size() < Kind::START_SIZE && !matches!(payload.kind()?, Kind::Compressed(_)) => {
            Err(invalid!("the RPM is cut short before its files"))
        }
        _ => Err(Fault::Unread(Unread::Other("an RPM in format 6, with a file above 4 GiB, or with LZMA"))),
    }
}

fn rpm_header_end(rpm: &Region, offset: u64) -> Result<u64, Fault> {
    let start = rpm.slice(offset, RPM_RECORD_SIZE, "the RPM's header")?.load()?;
    if !start.starts_with(RPM_HEADER_MAGIC) {
        return Err(invalid!("the RPM has no header at +{offset:#x}"));
    }
    let words = start.as_chunks::<4>().0;
    let [records, data_size] = [words[2], words[3]].map(|word| u64::from(u32::from_be_bytes(word)));
    let size = (1 + records) * RPM_RECORD_SIZE + data_size;
    rpm.slice(offset, size, "the RPM's header")?;
    Ok(offset + size)
}

pub(super) fn walk(file: &Region, visit: Visitor) -> Result<(), Fault> {
    let mut archive = Archive { reader: file.within_limits(codec::whole(file)?), position: 0 };
    while let Some(Header { name, is_file, size }) = archive.next_header().map_err(damaged)? {
        let offset = archive.position;
        let mut reader = archive.by_ref().take(size);
        let data = Data::Streamed { reader: &mut reader, packed: file, offset, size };
        visit(Item { name, node: if is_file { Node::File(data) } else { Node::Special } })?;
        archive.skip_to((offset + size).next_multiple_of(4)).map_err(damaged)?;
    }
    // The checksum of compressed data is at its end.
    io::copy(&mut archive, &mut io::sink()).map(drop).map_err(|error| damaged(error.into()))
}

fn damaged(fault: Fault) -> Fault {
    fault.while_unpacking("the cpio archive")
}

struct Header {
    name: String,
    is_file: bool,
    size: u64,
}

struct Archive<R> {
    reader: R,
    position: u64,
}

impl<R: Read> Read for Archive<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl<R: Read> Archive<R> {
    /// `None` at the last, which stands for no file.
    fn next_header(&mut self) -> Result<Option<Header>, Fault> {
        let (offset, mut header) = (self.position, [0; CPIO_HEADER_SIZE]);
        self.read_exact(&mut header)?;
        if !is_cpio(&header) {
            return Err(invalid!("there is no header at +{offset:#x}"));
        }
        let name_size = number(&header, NAME_SIZE);
        limits::check_name_size(name_size)?;
        let mut name = vec![0; name_size as usize];
        self.read_exact(&mut name)?;
        self.skip_to(self.position.next_multiple_of(4))?;
        let name = name.strip_suffix(b"\0").unwrap_or(&name);
        if name == LAST_NAME {
            return Ok(None);
        }
        let is_file = number(&header, MODE) & FILE_TYPE == REGULAR_FILE;
        Ok(Some(Header { name: normalised(name)?, is_file, size: number(&header, FILE_SIZE) }))
    }

    fn skip_to(&mut self, position: u64) -> Result<(), Fault> {
        let distance = position - self.position;
        if io::copy(&mut self.by_ref().take(distance), &mut io::sink())? < distance {
            return Err(invalid!("it is cut short at +{:#x}", self.position));
        }
        Ok(())
    }
}

fn number(header: &[u8; CPIO_HEADER_SIZE], place: usize) -> u64 {
    let digits = String::from_utf8_lossy(&header[6 + 8 * place..][..8]);
    u64::from_str_radix(&digits, 16).unwrap_or_default()
}
