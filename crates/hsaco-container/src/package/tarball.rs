//! Tarballs, compressed or not.

use std::cell::Cell;
use std::io::{self, Read};

use hsaco_io::kind::Unread;
use hsaco_io::{Fault, Kind, Region};
use tar::{Archive, Entries, Entry, EntryType};

use super::{Data, Item, Node, Visitor, codec, normalised};
use crate::limits::TAR_HEADERS;

/// The folder under which a sparse file is stored in the pax format, with a map before its data.
const PAX_SPARSE_FOLDER: &str = "GNUSparseFile.";

/// Zeros do not end it: tarballs can follow one another, and a compressed one has its checksum at the very end.
pub(super) fn walk(file: &Region, visit: Visitor) -> Result<(), Fault> {
    let allowance = Cell::new(TAR_HEADERS);
    if file.kind()? == Kind::Tar {
        let mut archive = Archive::new(file.cursor());
        archive.set_ignore_zeros(true);
        return visit_all(archive.entries_with_seek()?, file, true, &allowance, visit);
    }
    let mut archive = Archive::new(Rationed { reader: file.within_limits(codec::whole(file)?), allowance: &allowance });
    archive.set_ignore_zeros(true);
    visit_all(archive.entries()?, file, false, &allowance, visit)
}

fn visit_all(
    entries: Entries<impl Read>,
    file: &Region,
    is_stored: bool,
    allowance: &Cell<u64>,
    visit: Visitor,
) -> Result<(), Fault> {
    for entry in entries {
        let mut entry = entry.map_err(|error| Fault::from(error).while_unpacking("the tarball"))?;
        allowance.set(entry.size().saturating_add(TAR_HEADERS));
        let name = normalised(&entry.path_bytes())?;
        let node = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => Node::Folder,
            EntryType::Symlink => Node::Symlink(String::from_utf8_lossy(&link_of(&entry)).into_owned()),
            EntryType::Link => Node::HardLink(normalised(&link_of(&entry))?),
            EntryType::Char | EntryType::Block | EntryType::Fifo => Node::Special,
            _ if name.contains(PAX_SPARSE_FOLDER) => {
                Node::File(Data::Unreadable(Fault::Unread(Unread::Other("a sparse file in the pax format"))))
            }
            kind if is_stored && kind != EntryType::GNUSparse => {
                let data = file.slice(entry.raw_file_position(), entry.size(), format_args!("member {name}"))?;
                Node::File(Data::Stored(data))
            }
            _ => {
                let (offset, size) = (entry.raw_file_position(), entry.size());
                Node::File(Data::Streamed { reader: &mut entry, packed: file, offset, size })
            }
        };
        visit(Item { name, node })?;
    }
    Ok(())
}

fn link_of(entry: &Entry<impl Read>) -> Vec<u8> {
    entry.link_name_bytes().unwrap_or_default().into_owned()
}

/// The `tar` crate holds a long name in memory, whatever size it claims. This bounds what it reads between two files.
struct Rationed<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let Some(left) = self.allowance.get().checked_sub(count as u64) else {
            let limit = TAR_HEADERS >> 20;
            return Err(io::Error::other(format!("the limit for the headers between two files is {limit} MiB")));
        };
        self.allowance.set(left);
        Ok(count)
    }
}
