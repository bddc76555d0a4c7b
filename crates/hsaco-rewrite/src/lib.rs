//! Changes what the bundles in a file hold, and leaves a file that still loads. This crate is internal to hsaco, whose
//! `rewrite` module shows a part of it.
//!
//! [`Prune`] and [`replace`] decide what becomes of each entry. The rest is the same for both:
//! 1. `repack` builds each bundle anew, and packs them into one run.
//! 2. `host` or `zip` describes the new file as `pieces`, most of which are ranges of the old one.
//! 3. [`Rewritten::save`] writes those, reads the file back, and only then gives it its name.
//!
//! [`prune_folder`] does that for each library of an install. There and in a wheel, `loose` says which files go whole.

mod budget;
#[cfg(test)]
#[path = "../../hsaco-container/src/fixtures.rs"]
#[allow(dead_code, reason = "these tests use a part")]
mod fixtures;
mod folder;
mod host;
mod interface;
mod loose;
mod new_errors;
mod pieces;
mod plan;
mod prune;
mod repack;
mod replace;
mod save;
mod summary;
#[cfg(test)]
mod tests;
mod zip;

use std::io;
use std::path::{Path, PathBuf};

pub use folder::{FolderOutput, PrunedFolder, prune_folder};
use hsaco_container::{Damage, Origin, Row};
use hsaco_io::{Fault, Region};
pub use prune::Prune;
pub use replace::{Choices, EntryLocation, ReplaceError, replace, replace_with};
pub use save::{Rewritten, report};
pub use summary::{Summary, TargetSummary};

/// Why a file was not rewritten. In a message, `pkg.whl(pkg/libfoo.so)` names a member of a wheel.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A part of the input cannot be read. The message names the file, the offset and the cause.
    #[error("{0}; a damaged file is not rewritten")]
    Damaged(String),
    /// The input is sound, but the change cannot be made, or not safely. The message says why.
    #[error("{0}")]
    Refused(String),
    /// The new file would lose code or fail to load. The message says why, and [`Prune::force`] goes ahead all the same.
    #[error("{0}")]
    NeedsForce(String),
    /// Only [`Rewritten::save_in_place`] changes an input.
    #[error("{}: the output would overwrite an input", .0.display())]
    OutputIsInput(PathBuf),
    /// This file could not be read or written.
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
}

impl Error {
    fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io(path.to_owned(), error)
    }

    fn refused(origin: &Origin, why: impl std::fmt::Display) -> Self {
        Self::Refused(format!("{origin}: {why}"))
    }

    fn unsafe_to_change(origin: &Origin, fault: Fault) -> Self {
        match fault {
            Fault::Io(error) => Self::io(&origin.path)(error),
            fault => Self::refused(origin, format_args!("cannot be rewritten safely: {fault}")),
        }
    }

    /// Speaks of a staged file or folder by the name that it was to get.
    fn naming(self, staged: &Path, target: &Path) -> Self {
        match self {
            Self::Io(path, error) => match path.strip_prefix(staged) {
                Ok(rest) => Self::Io(target.iter().chain(rest).collect(), error),
                Err(_) => Self::Io(path, error),
            },
            other => other,
        }
    }

    fn damaged(damage: Damage) -> Self {
        match damage.fault {
            // A full temporary folder is no damage in the file.
            Fault::Io(error) => Self::io(&damage.origin.path)(error),
            _ => Self::Damaged(damage.to_string()),
        }
    }
}

/// What was done, or would be.
#[derive(Debug, Default)]
pub struct Report {
    /// Each file that holds bundles: the input itself, or members of it.
    pub files: Vec<FileReport>,
    /// The code in files that are nothing else, and that stay or go as a whole.
    pub loose: BundleReport,
    /// The files, links and folders that go, each with its size.
    pub removed: Vec<(Origin, u64)>,
    /// Files with GPU code that is not in bundles that can be rewritten, and why.
    passed_over: Vec<(Origin, &'static str)>,
    pub warnings: Vec<String>,
}

impl Report {
    fn append(&mut self, other: Self) {
        self.files.extend(other.files);
        self.loose.kept.extend(other.loose.kept);
        self.loose.removed.extend(other.loose.removed);
        self.removed.extend(other.removed);
        self.passed_over.extend(other.passed_over);
        self.warnings.extend(other.warnings);
    }

    /// The code of every bundle, and the loose code as one more.
    pub fn bundles(&self) -> impl Iterator<Item = &BundleReport> + Clone {
        self.files.iter().flat_map(|file| &file.bundles).chain([&self.loose])
    }

    /// Why nothing could be done, if there was GPU code.
    fn obstacle(&self) -> Option<Error> {
        if let Some(warning) = self.warnings.first() {
            return Some(Error::Refused(warning.clone()));
        }
        let (origin, why) = self.passed_over.first()?;
        Some(Error::refused(origin, why))
    }
}

#[derive(Debug)]
pub struct FileReport {
    pub origin: Origin,
    pub old_size: u64,
    pub new_size: u64,
    pub bundles: Vec<BundleReport>,
}

/// A bundle's entries for AMD GPUs, as its old table had them.
#[derive(Debug, Default)]
pub struct BundleReport {
    pub kept: Vec<Row>,
    pub removed: Vec<Row>,
}

fn with_others(first: &Origin, others: usize) -> String {
    match others {
        0 => first.to_string(),
        1 => format!("{first} and 1 more file"),
        more => format!("{first} and {more} more files"),
    }
}

fn open(path: &Path) -> Result<(Origin, Region), Error> {
    let origin = Origin::new(path);
    if path.is_dir() {
        return Err(Error::refused(&origin, "this is a folder: name one file in it"));
    }
    Ok((origin, Region::open(path).map_err(Error::io(path))?))
}
