//! Writes a pruned copy of a folder, as `cp -a` would copy it. It is made under a hidden name, and renamed when whole.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use hsaco_container::Origin;
use hsaco_io::Region;
use hsaco_io::temporary::Staged;

use super::tree::EntryKind;
use super::{Outcome, Work};
use crate::save::take_permissions;
use crate::{Error, Report, Rewritten};

const STAGED_ENDING: &str = ".hsaco-pruning";

pub(super) fn check_target(folder: &Path, target: &Path) -> Result<(), Error> {
    let (real_folder, real_target) = (fs::canonicalize(folder).map_err(Error::io(folder))?, real_path(target)?);
    if real_target.starts_with(&real_folder) || real_folder.starts_with(staged_path(&real_target)) {
        return Err(Error::OutputIsInput(target.to_owned()));
    }
    let is_empty = fs::read_dir(target).is_ok_and(|mut entries| entries.next().is_none());
    if target == Path::new("-") || target.symlink_metadata().is_ok() && !is_empty {
        return Err(Error::refused(&Origin::new(target), "the copy of a folder needs a new or empty folder"));
    }
    Ok(())
}

/// Its last part need not be there.
fn real_path(path: &Path) -> Result<PathBuf, Error> {
    let real = fs::canonicalize(path).or_else(|error| {
        let path = std::path::absolute(path)?;
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(error)?;
        Ok(fs::canonicalize(folder)?.join(name))
    });
    real.map_err(Error::io(path))
}

fn staged_path(target: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([target.file_name().unwrap_or_default(), STAGED_ENDING.as_ref()]);
    target.with_file_name(name)
}

pub(super) fn prune(work: &Work, target: &Path, report: &mut Report) -> Result<Vec<Outcome>, Error> {
    let real_target = real_path(target)?;
    let top = staged_path(&real_target);
    let staged = Staged::folder(&top).map_err(Error::io(target))?;
    let outcomes = fill(work, &top, report).map_err(|error| error.naming(&top, target))?;
    staged.rename(&real_target).map_err(Error::io(target))?;
    Ok(outcomes)
}

fn fill(work: &Work, top: &Path, report: &mut Report) -> Result<Vec<Outcome>, Error> {
    let tree = work.tree;
    let mut folders = vec![(top.to_owned(), fs::metadata(&tree.root).map_err(Error::io(&tree.root))?)];
    close_to_others(top).map_err(Error::io(top))?;
    for (index, entry) in tree.entries.iter().enumerate().filter(|&(index, _)| work.stays[index]) {
        let path = top.join(&entry.path);
        match entry.kind {
            EntryKind::Folder => {
                fs::create_dir(&path).map_err(Error::io(&path))?;
                folders.push((path, entry.metadata.clone()));
            }
            EntryKind::Link(_) => copy_link(&tree.path(index), &path, &entry.metadata).map_err(Error::io(&path))?,
            EntryKind::Special => {
                report.warnings.push(format!("{}: a device or a pipe is not copied", tree.origin(index)))
            }
            EntryKind::File(_) => {}
        }
    }
    let outcomes = work.for_each_file(|names, new| write_file(work, top, names, new))?;
    // Last, because a folder may be closed to writing, and writing changes its time.
    for (path, old) in folders.iter().rev() {
        finish_folder(path, old).map_err(Error::io(path))?;
    }
    Ok(outcomes)
}

fn write_file(work: &Work, top: &Path, names: &[usize], new: Option<&Rewritten>) -> Result<(), Error> {
    let (old, entry) = (work.tree.path(names[0]), &work.tree.entries[names[0]]);
    let path = top.join(&entry.path);
    if let Some(new) = new {
        new.save_as_successor(&path, false)?;
    } else {
        let contents = Region::open(&old).map_err(Error::io(&old))?;
        let copied = copy_file(&contents, &path, &entry.metadata);
        contents.verify().map_err(Error::io(&old))?;
        copied.map_err(Error::io(&path))?;
    }
    for link in names[1..].iter().map(|&name| top.join(&work.tree.entries[name].path)) {
        fs::hard_link(&path, &link).map_err(Error::io(&link))?;
    }
    Ok(())
}

/// The time matters: Python compares that of a source with what its compiled file says.
fn copy_file(contents: &Region, path: &Path, old: &Metadata) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    contents.copy_to(&mut file)?;
    file.set_modified(old.modified()?)?;
    take_permissions(&file, old, true)
}

/// Until each file and folder has its own mode, nobody else may look at them.
#[cfg(unix)]
fn close_to_others(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
}

#[cfg(unix)]
fn finish_folder(path: &Path, old: &Metadata) -> io::Result<()> {
    let folder = File::open(path)?;
    folder.set_modified(old.modified()?)?;
    take_permissions(&folder, old, true)?;
    // A folder's other bits give nobody the owner's rights.
    folder.set_permissions(old.permissions())
}

#[cfg(unix)]
fn copy_link(link: &Path, path: &Path, old: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, lchown, symlink};

    symlink(fs::read_link(link)?, path)?;
    _ = lchown(path, Some(old.uid()), Some(old.gid()));
    Ok(())
}

#[cfg(windows)]
fn close_to_others(_folder: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(windows)]
fn finish_folder(path: &Path, old: &Metadata) -> io::Result<()> {
    fs::set_permissions(path, old.permissions())
}

#[cfg(windows)]
fn copy_link(link: &Path, path: &Path, _old: &Metadata) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};

    if link.is_dir() { symlink_dir(fs::read_link(link)?, path) } else { symlink_file(fs::read_link(link)?, path) }
}
