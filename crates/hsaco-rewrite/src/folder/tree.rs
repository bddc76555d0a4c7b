//! All that is in a folder, as it is on disk. No link is followed out of it.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use hsaco_container::Origin;
use hsaco_io::FileId;
use walkdir::WalkDir;

use super::in_place::STAGED_PREFIX;
use crate::Error;

pub(super) struct Tree {
    pub root: PathBuf,
    /// By name, so each folder comes before what is in it.
    pub entries: Vec<Entry>,
    /// For each regular file, the numbers of its entries: several if it has hard links.
    pub files: Vec<Vec<usize>>,
    /// What a run that was killed has left.
    pub leftovers: Vec<PathBuf>,
}

pub(super) struct Entry {
    /// From the root.
    pub path: PathBuf,
    pub metadata: Metadata,
    pub kind: EntryKind,
}

pub(super) enum EntryKind {
    /// With its number among the tree's files.
    File(usize),
    Folder,
    /// With the path from the root of what it leads to in the end, if that is in the tree.
    Link(Option<PathBuf>),
    Special,
}

impl Tree {
    pub fn list(root: &Path) -> Result<Self, Error> {
        let real_root = fs::canonicalize(root).map_err(Error::io(root))?;
        let mut tree = Self { root: root.to_owned(), entries: Vec::new(), files: Vec::new(), leftovers: Vec::new() };
        let mut numbers = HashMap::new();
        for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
            let entry = entry.map_err(unlisted)?;
            let (metadata, path) = (entry.metadata().map_err(unlisted)?, entry.path());
            if metadata.is_file() && entry.file_name().as_encoded_bytes().starts_with(STAGED_PREFIX.as_bytes()) {
                tree.leftovers.push(entry.into_path());
                continue;
            }
            let kind = match FileId::of(path).filter(|_| metadata.is_file()) {
                Some(id) => {
                    let number = *numbers.entry(id).or_insert(tree.files.len());
                    tree.files.resize_with(numbers.len(), Vec::new);
                    tree.files[number].push(tree.entries.len());
                    EntryKind::File(number)
                }
                None if metadata.is_dir() => EntryKind::Folder,
                None if metadata.is_symlink() => EntryKind::Link(target_in(&real_root, path)),
                None => EntryKind::Special,
            };
            tree.entries.push(Entry { path: path.strip_prefix(root).unwrap_or(path).to_owned(), metadata, kind });
        }
        Ok(tree)
    }

    pub fn path(&self, entry: usize) -> PathBuf {
        self.root.join(&self.entries[entry].path)
    }

    pub fn origin(&self, entry: usize) -> Origin {
        Origin::new(&self.path(entry))
    }
}

fn unlisted(error: walkdir::Error) -> Error {
    let path = error.path().unwrap_or(Path::new("")).to_owned();
    Error::Io(path, error.into_io_error().unwrap_or_else(|| std::io::ErrorKind::Other.into()))
}

/// The most links that Linux follows for one path.
const LONGEST_CHAIN: usize = 40;

/// An absolute link of a tree that is not yet installed leads into that tree once it is, so the longest end of its
/// path that the tree has counts as its target.
fn target_in(root: &Path, link: &Path) -> Option<PathBuf> {
    let mut link = link.to_owned();
    for _ in 0..LONGEST_CHAIN {
        if let Some(inside) = fs::canonicalize(&link).ok().and_then(|it| Some(it.strip_prefix(root).ok()?.to_owned())) {
            return Some(inside);
        }
        let target = fs::read_link(&link).ok()?;
        link = if target.is_absolute() {
            let mut ends =
                (1..target.iter().count()).map(|skipped| root.join(PathBuf::from_iter(target.iter().skip(skipped))));
            ends.find(|end| end.symlink_metadata().is_ok())?
        } else {
            link.with_file_name(target)
        };
    }
    None
}
