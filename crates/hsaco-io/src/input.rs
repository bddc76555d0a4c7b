//! Files that are open for reading, and how to tell one from another.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use crate::fault::system_error;

/// A regular file that another process may change while it is read, as a running build does.
#[derive(Debug)]
pub struct OpenFile {
    pub file: File,
    /// As it was when opened. A file of our own has none.
    version: Option<Version>,
    /// Set when a mapped page could not be read, and zeros have taken its place.
    pub has_lost_pages: AtomicBool,
}

#[derive(Debug, PartialEq, Eq)]
struct Version {
    size: u64,
    modified: Option<SystemTime>,
}

impl Version {
    fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: metadata.modified().ok() }
    }
}

impl OpenFile {
    pub fn input(file: File, metadata: &Metadata) -> Self {
        Self { version: Some(Version::of(metadata)), ..Self::own(file) }
    }

    pub fn own(file: File) -> Self {
        Self { file, version: None, has_lost_pages: AtomicBool::new(false) }
    }

    /// Checks that all that has been read so far was the file as it was opened.
    pub fn verify(&self) -> io::Result<()> {
        if let Some(opened) = &self.version
            && *opened != Version::of(&self.file.metadata()?)
        {
            return Err(changed());
        }
        if self.has_lost_pages.load(Ordering::Acquire) {
            return Err(system_error(io::ErrorKind::Other, "the system could not read a part of the file"));
        }
        Ok(())
    }

    /// Reads from a place at which the file had bytes when it was opened.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&self.file, buffer, offset)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(&self.file, buffer, offset)?;
        if count == 0 && !buffer.is_empty() { Err(changed()) } else { Ok(count) }
    }
}

fn changed() -> io::Error {
    system_error(io::ErrorKind::Other, "the file was changed or cut short while it was being read")
}

/// What a regular file is under all of its names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] PathBuf);

impl FileId {
    /// `None` if `path` leads to no regular file.
    #[cfg(unix)]
    pub fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;

        let metadata = fs::metadata(path).ok().filter(Metadata::is_file)?;
        Some(Self((metadata.dev(), metadata.ino())))
    }

    /// `None` if `path` leads to no regular file.
    #[cfg(not(unix))]
    pub fn of(path: &Path) -> Option<Self> {
        fs::canonicalize(path).ok().filter(|file| file.is_file()).map(Self)
    }

    /// Letters that tell it from the other files in its folder, in every run.
    pub fn as_name_part(&self) -> String {
        #[cfg(unix)]
        return self.0.1.to_string();
        #[cfg(not(unix))]
        return self.0.file_name().unwrap_or_default().to_string_lossy().into_owned();
    }

    /// The same as [`FileId::of`] for an input, where `-` is the file that standard input comes from.
    pub fn of_input(path: &Path) -> Option<Self> {
        Self::of(if path == Path::new("-") { Path::new("/dev/stdin") } else { path })
    }

    /// Whether writing to `output` would replace one of `inputs`.
    pub fn is_among(output: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> bool {
        let Some(output) = Self::of(output) else { return false };
        inputs.into_iter().any(|input| Self::of_input(input.as_ref()).as_ref() == Some(&output))
    }
}

/// Finds a file that a source includes. It looks in the current folder, then in those of `-I`.
pub fn find_include(name: &str, folders: &[PathBuf]) -> io::Result<PathBuf> {
    let mut paths = std::iter::once(name.into()).chain(folders.iter().map(|folder| folder.join(name)));
    let found = paths.find(|path: &PathBuf| path.is_file());
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no such file here or in any folder given with -I"))
}

/// Finds and reads a file that a source includes. It comes with the name that messages call it.
pub fn read_include(name: &str, folders: &[PathBuf]) -> io::Result<(String, Vec<u8>)> {
    let path = find_include(name, folders)?;
    Ok((path.display().to_string(), fs::read(&path)?))
}
