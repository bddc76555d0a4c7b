//! Files that are not meant to last: data that is too large for memory, and outputs that have no name yet.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use crate::fault::system_error;

/// A file without a name, in the system's temporary folder.
pub fn file() -> io::Result<File> {
    tempfile::tempfile().map_err(in_folder)
}

/// Names the temporary folder in an error from making or writing a [`file`].
pub fn in_folder(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    system_error(error.kind(), format_args!("cannot write to the temporary folder {}: {error}", folder.display()))
}

/// A file or a folder under a hidden name in an output's folder. It is removed when dropped.
#[derive(Debug)]
pub struct Staged(Option<PathBuf>);

impl Staged {
    pub fn create(folder: &Path) -> io::Result<(File, Self)> {
        // This gives ordinary permissions, where `tempfile` would give 0600.
        Self::make(folder, |path| File::create_new(path))
    }

    /// Makes a folder at `path`, in the place of any that a killed run has left there.
    pub fn folder(path: &Path) -> io::Result<Self> {
        let mut listed = list();
        if path.symlink_metadata().is_ok_and(|left| left.is_dir()) {
            fs::remove_dir_all(path)?;
        }
        fs::create_dir(path)?;
        if let Some(listed) = &mut listed {
            listed.insert(path.to_owned());
        }
        Ok(Self(Some(path.to_owned())))
    }

    /// Calls `make` with free names until one has been taken.
    pub(crate) fn make<F>(folder: &Path, make: impl FnMut(&Path) -> io::Result<F>) -> io::Result<(F, Self)> {
        let mut listed = list();
        let (file, path) = tempfile::Builder::new().prefix(".hsaco").make_in(folder, make)?.keep()?;
        if let Some(listed) = &mut listed {
            listed.insert(path.clone());
        }
        Ok((file, Self(Some(path))))
    }

    pub fn rename(mut self, target: &Path) -> io::Result<()> {
        if let Some(path) = &self.0 {
            replace(path, target)?;
            list().map(|mut listed| listed.remove(path));
        }
        self.0 = None;
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            remove(path);
            list().map(|mut listed| listed.remove(path));
        }
    }
}

fn replace(new: &Path, target: &Path) -> io::Result<()> {
    match fs::rename(new, target) {
        Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied && is_writable(target) => {
            move_aside_and_replace(new, target)
        }
        renamed => renamed,
    }
}

fn is_writable(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|it| it.is_file() && !it.permissions().readonly())
}

/// Windows may refuse to replace a file that is open or mapped, as an input is, but it lets such a file be renamed.
fn move_aside_and_replace(new: &Path, target: &Path) -> io::Result<()> {
    let mut aside = new.as_os_str().to_owned();
    aside.push(".old");
    fs::rename(target, &aside)?;
    if let Err(error) = fs::rename(new, target) {
        let kept = fs::rename(&aside, target).map_or(aside.as_ref(), |()| target);
        return Err(system_error(error.kind(), format_args!("{error}; the old file is {}", kept.display())));
    }
    // It goes when it is closed. Only a library that a running program has loaded stays.
    let _ = fs::remove_file(&aside);
    Ok(())
}

fn remove(path: &Path) {
    if fs::remove_file(path).is_err() {
        // Other threads may still add files to a folder, until they find it gone.
        while fs::remove_dir_all(path).is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty) {}
    }
}

static ON_FIRST_STAGED: OnceLock<fn()> = OnceLock::new();
static STAGED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Keeps a list of the staged files for [`remove_all_and`], and calls `prepare` before the first is made. This is for
/// a program, which owns its signals. A library leaves them to its host.
pub fn track_staged(prepare: fn()) {
    ON_FIRST_STAGED.get_or_init(|| prepare);
}

/// `None` if no list is kept.
fn list() -> Option<MutexGuard<'static, BTreeSet<PathBuf>>> {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(ON_FIRST_STAGED.get()?);
    Some(STAGED.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Removes every staged file, and lets no other be made until `exit` returns.
pub fn remove_all_and(exit: impl FnOnce()) {
    let listed = list();
    for path in listed.iter().flat_map(|listed| listed.iter()) {
        remove(path);
    }
    exit();
}
