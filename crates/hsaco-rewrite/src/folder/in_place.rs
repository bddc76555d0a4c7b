//! Changes a folder itself. After a kill each file is the old one or the new one, and another run finishes the job.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hsaco_io::FileId;

use super::tree::EntryKind;
use super::{Outcome, Work};
use crate::{Error, Rewritten};

/// Starts the name of a new file until it takes the old one's. A later run knows it by that.
pub(super) const STAGED_PREFIX: &str = ".hsaco-pruning-";

/// The removals come first, since they make room.
pub(super) fn prune(work: &Work, removals: &[usize]) -> Result<Vec<Outcome>, Error> {
    for &entry in removals {
        let path = work.tree.path(entry);
        let removed = match work.tree.entries[entry].kind {
            EntryKind::Folder => fs::remove_dir(&path),
            _ => fs::remove_file(&path),
        };
        removed.map_err(Error::io(&path))?;
    }
    let outcomes = work.for_each_file(|names, new| match new {
        Some(new) => replace(&names.iter().map(|&name| work.tree.path(name)).collect::<Vec<_>>(), new),
        None => Ok(()),
    })?;
    for leftover in &work.tree.leftovers {
        remove_if_there(leftover).map_err(Error::io(leftover))?;
    }
    Ok(outcomes)
}

/// Gives the new file each name of the old one.
///
/// It is staged beside the last name, under one that the old file decides, and that stays until the very end. So a run
/// that follows a kill takes the same new file for the names that are left, and they remain links to one another.
fn replace(names: &[PathBuf], new: &Rewritten) -> Result<(), Error> {
    let Some((last, others)) = names.split_last() else { return Ok(()) };
    let old = FileId::of(last).ok_or_else(|| Error::Io(last.clone(), ErrorKind::NotFound.into()))?;
    let staged = last.with_file_name(format!("{STAGED_PREFIX}{}", old.as_name_part()));
    if !new.is_saved_as(&staged) {
        remove_if_there(&staged).map_err(Error::io(&staged))?;
        new.save_as_successor(&staged, true).map_err(|error| error.naming(&staged, last))?;
    }
    for name in others {
        let link = name.with_file_name(format!("{STAGED_PREFIX}{}-link", old.as_name_part()));
        let linked = remove_if_there(&link).and_then(|()| fs::hard_link(&staged, &link));
        linked.and_then(|()| fs::rename(&link, name)).map_err(Error::io(name))?;
    }
    fs::rename(&staged, last).map_err(Error::io(last))
}

fn remove_if_there(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
