//! Finds GPU code in whatever it is packed in. Kinds are told by content, never by name. This crate is internal to hsaco.
//!
//! There are two steps, so that each job pays only for what it reads:
//! 1. [`Search`] goes through folders, packages, archives and host files, and yields each [`Bundle`]: where it lies and
//!    how it is packed. That reads headers only, unless a package is compressed.
//! 2. [`Bundle::table`] lists a bundle's targets, from its start alone. [`Bundle::entries`] unpacks it.
//!
//! A damaged part becomes a [`Damage`] in its place among the results, and the search goes on.

#[cfg(test)]
extern crate self as hsaco_container;

pub mod archive;
mod bundle;
pub mod compressed;
mod embedded;
#[cfg(test)]
mod fixtures;
mod folder;
mod handle;
mod host;
mod kpack;
pub mod limits;
mod offload;
mod package;
pub mod plain;
mod run;
mod search;
mod split;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

pub use bundle::{Bundle, Entry, Format, Payload, Row};
pub use handle::BundleHandle;
pub use host::HostSection;
use hsaco_io::{Fault, Kind};
pub use offload::Image;
pub use search::{Noted, Search};
pub use split::Split;

/// Which file something is in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Origin {
    /// The file on disk; `-` is standard input.
    pub path: Arc<Path>,
    /// The way from there through packages, archives and bundles, outermost first. The names are the file's, so untrusted.
    pub members: Arc<[String]>,
}

impl Origin {
    /// A file on disk, or what stands for one in messages.
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), members: Arc::new([]) }
    }

    /// The member of this name inside it.
    #[must_use]
    pub fn member(&self, name: &str) -> Self {
        Self { path: self.path.clone(), members: self.members.iter().cloned().chain([name.to_owned()]).collect() }
    }

    /// The name of the innermost file, without its folder.
    pub fn file_name(&self) -> Cow<'_, str> {
        match self.members.last() {
            Some(member) => member.rsplit(['/', '\\']).next().unwrap_or(member).into(),
            None if &*self.path == Path::new("-") => "stdin".into(),
            None => self.path.file_name().unwrap_or_default().to_string_lossy(),
        }
    }

    /// Says that the file as a whole cannot be read.
    pub fn unreadable(&self, fault: impl Into<Fault>) -> Damage {
        Damage { origin: self.clone(), offset: None, fault: fault.into() }
    }

    fn damage(&self, offset: u64, fault: impl Into<Fault>) -> Damage {
        Damage { origin: self.clone(), offset: Some(offset), fault: fault.into() }
    }
}

pub fn origin(path: Arc<Path>, members: Arc<[String]>) -> Origin {
    Origin { path, members }
}

/// As `ar` and linkers write it: `pkg.whl(pkg/libfoo.a)(foo.o)`.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.members.iter().try_for_each(|member| write!(f, "({member})"))
    }
}

/// As the fields `file` and `members`.
impl serde::Serialize for Origin {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        struct Fields<'a> {
            file: &'a str,
            members: &'a [String],
        }
        Fields { file: &self.path.to_string_lossy(), members: &self.members }.serialize(serializer)
    }
}

/// As much as tells the kind.
fn start_of(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(Kind::START_SIZE as usize);
    reader.take(Kind::START_SIZE).read_to_end(&mut start)?;
    Ok(start)
}

/// Reads little-endian fields from the start of `bytes`.
fn fields(bytes: &[u8]) -> hsaco_elf::Fields<'_> {
    hsaco_elf::Encoding::AMDGCN.fields(bytes)
}

/// A part that could not be read, and so is missing from the results.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: {}{fault}", offset.map(|offset| format!("offset {offset:#x}: ")).unwrap_or_default())]
pub struct Damage {
    pub origin: Origin,
    /// Where the part starts in that file; `None` if the file could not be opened.
    pub offset: Option<u64>,
    pub fault: Fault,
}

/// What was found at one place.
pub type Found<T> = Result<T, Damage>;
