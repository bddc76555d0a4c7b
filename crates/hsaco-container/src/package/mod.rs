//! Software as it is shipped: tarballs, RPMs, images and single compressed files. A deb is a static archive of
//! tarballs, and a conda package a zip of them.
//!
//! These can only be read from the start, so each format has a `walk` that shows its files to a visitor in turn. A
//! [`Stream`] runs that on a thread of its own, and hands out the members a few at a time.

mod aks2;
mod codec;
mod cpio;
mod image;
mod layers;
mod stream;
mod tarball;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;

use hsaco_io::{Fault, Kind, Region};
pub(crate) use image::is_image_folder;
use stream::Outlet;
pub(crate) use stream::Stream;

use super::archive::Member;
use super::{Found, Origin, limits, start_of};

pub(crate) enum Contents {
    Known(Vec<Member>),
    Streamed(Stream),
}

type Reader = fn(&Origin, &Region, &mut Outlet) -> Result<(), Fault>;

pub(crate) fn open(origin: &Origin, file: Region, kind: Kind) -> Result<Contents, Fault> {
    let read: Reader = match (kind, codec::kind_inside(&file)?) {
        (Kind::Aks2, _) => return aks2::members(origin, &file).map(Contents::Known),
        (Kind::Rpm, _) => read_rpm,
        (_, Kind::Tar) => read_tarball,
        (_, Kind::Cpio) => read_cpio,
        (_, inside) if inside.may_hold_code() => return Ok(Contents::Known(vec![decompressed(origin, &file)?])),
        _ => return Ok(Contents::Known(Vec::new())),
    };
    let stream = Stream::start(origin.clone(), move |origin, outlet| {
        let outcome = read(origin, &file, outlet);
        file.verify()?;
        outcome
    });
    stream.map(Contents::Streamed)
}

pub(crate) fn image_in_folder(folder: &Path) -> Result<Stream, Fault> {
    Stream::start(Origin::new(folder), image::read_folder)
}

/// `libfoo.so.gz` holds `libfoo.so`.
fn decompressed(origin: &Origin, file: &Region) -> Result<Member, Fault> {
    let name = origin.file_name();
    let name = [".gz", ".zst", ".xz", ".bz2"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    let contents = file.unpack_all(codec::whole(file)?).map_err(|fault| fault.while_unpacking("it"))?;
    Ok(Member::plain(origin.member(name), contents))
}

fn read_rpm(origin: &Origin, file: &Region, outlet: &mut Outlet) -> Result<(), Fault> {
    read_cpio(origin, &cpio::rpm_payload(file)?, outlet)
}

fn read_cpio(origin: &Origin, file: &Region, outlet: &mut Outlet) -> Result<(), Fault> {
    cpio::walk(file, &mut |item| outlet.send(item.into_member(origin)))
}

/// Whether it is an image shows only at its end, so the files that could be part of one wait until then.
fn read_tarball(origin: &Origin, file: &Region, outlet: &mut Outlet) -> Result<(), Fault> {
    let mut parts = image::Parts::default();
    let outcome = tarball::walk(file, &mut |item| match image::may_be_part(&item) {
        true => parts.add(item),
        false => outlet.send(item.into_member(origin)),
    });
    parts.read(origin, outlet).and(outcome)
}

type Visitor<'a> = &'a mut dyn FnMut(Item) -> Result<(), Fault>;

/// An entry of an archive, while it is that one's turn.
struct Item<'a> {
    name: String,
    node: Node<'a>,
}

enum Node<'a> {
    File(Data<'a>),
    Folder,
    /// With its target, which starts from its own folder.
    Symlink(String),
    /// With the name of an earlier file.
    HardLink(String),
    /// A device or a pipe.
    Special,
}

enum Data<'a> {
    Stored(Region),
    /// The `size` bytes at `offset` in what `packed` holds.
    Streamed {
        reader: &'a mut dyn Read,
        packed: &'a Region,
        offset: u64,
        size: u64,
    },
    Unreadable(Fault),
}

impl Data<'_> {
    fn size(&self) -> u64 {
        match self {
            Self::Stored(data) => data.size(),
            Self::Streamed { size, .. } => *size,
            Self::Unreadable(_) => 0,
        }
    }

    /// Its bytes, but none if they would have to be copied and their start shows a kind that is not wanted.
    fn unpack_if(self, is_wanted: fn(Kind) -> bool) -> Result<Region, Fault> {
        match self {
            Self::Stored(data) => Ok(data),
            Self::Streamed { reader, packed, offset, size } => {
                let unpacked =
                    start_of(&mut *reader).map_err(Fault::from).and_then(|start| match is_wanted(Kind::of(&start)) {
                        true => packed.unpack_part(start.chain(reader), offset, size),
                        false => Ok(Vec::new().into()),
                    });
                unpacked.map_err(|fault| fault.while_unpacking("it"))
            }
            Self::Unreadable(fault) => Err(fault),
        }
    }
}

impl Item<'_> {
    /// One that cannot hold GPU code is empty, and stands only for its name.
    fn into_member(self, package: &Origin) -> Found<Member> {
        let origin = package.member(&self.name);
        let contents = match self.node {
            Node::File(data) => data.unpack_if(Kind::may_hold_code).map_err(|fault| origin.unreadable(fault))?,
            _ => Vec::new().into(),
        };
        Ok(Member::plain(origin, contents))
    }
}

/// A path from an archive as it would be installed: `./usr//lib/` is `usr/lib`. It names a member, and never a file on
/// disk.
fn normalised(path: &[u8]) -> Result<String, Fault> {
    limits::check_name(path)?;
    let path = String::from_utf8_lossy(path);
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    Ok(parts.join("/"))
}

/// The folder, which is empty at the top, and the name in it.
fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn joined_path(folder: &str, path: &str) -> Result<String, Fault> {
    normalised(format!("{folder}/{path}").as_bytes())
}
