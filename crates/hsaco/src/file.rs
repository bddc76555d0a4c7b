//! Reading inputs without copying them, and writing outputs all or nothing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use tempfile::NamedTempFile;

/// The bytes of a file: mapped if it is a regular one, read if it is a pipe or a device.
#[derive(Debug)]
pub enum Input {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Input {
    /// Opens `path`; `-` is standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Self::read(io::stdin().lock());
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() == 0 {
            return Self::read(file);
        }
        // SAFETY: the map is read-only, and hsaco replaces files by renaming, never in place.
        // Another process that truncates the file meanwhile ends this one, as with any linker.
        #[allow(unsafe_code)]
        unsafe { Mmap::map(&file) }.map(Self::Mapped)
    }

    fn read(mut source: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        source.read_to_end(&mut bytes)?;
        Ok(Self::Read(bytes))
    }
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Read(bytes) => bytes,
        }
    }
}

/// Reads a file that a source includes. It looks in the current folder, then in those of `-I`.
pub fn read_include(name: &str, folders: &[PathBuf]) -> io::Result<(String, Vec<u8>)> {
    let mut paths = std::iter::once(name.into()).chain(folders.iter().map(|folder| folder.join(name)));
    let Some(path) = paths.find(|path: &PathBuf| path.is_file()) else {
        return Err(io::Error::new(io::ErrorKind::NotFound, "no such file here or in any folder given with -I"));
    };
    Ok((path.display().to_string(), fs::read(&path)?))
}

/// A file being written. It takes its name at [`Output::finish`]; dropped earlier, it leaves nothing.
#[derive(Debug)]
pub enum Output {
    /// Written in the target's folder with no name at all, so that not even a kill leaves anything.
    #[cfg(target_os = "linux")]
    Unnamed(File, PathBuf),
    /// Written beside the target, then renamed over it.
    Staged(NamedTempFile, PathBuf),
    /// A device or a pipe, which cannot be replaced.
    Direct(File),
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Self> {
        let target = match fs::metadata(path) {
            Ok(existing) if !existing.is_file() => return File::create(path).map(Self::Direct),
            // Through a link, it is the file behind the link that is replaced.
            Ok(_) => fs::canonicalize(path)?,
            Err(_) => path.to_owned(),
        };
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder_of(&target)) {
            return Ok(Self::Unnamed(file, target));
        }
        // `File::create_new` gives ordinary permissions, where `tempfile` would give 0600.
        Ok(Self::Staged(beside(&target, |path| File::create_new(path))?, target))
    }

    /// Writes a whole file.
    pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut output = Self::create(path)?;
        output.file().write_all(bytes)?;
        output.finish()
    }

    pub fn file(&mut self) -> &mut File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file, _) => file,
            Self::Staged(staged, _) => staged.as_file_mut(),
            Self::Direct(file) => file,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            // A link cannot take the place of another file, so a rename follows.
            #[cfg(target_os = "linux")]
            Self::Unnamed(file, target) => beside(&target, |path| unnamed::link(&file, path))?.persist(target)?,
            Self::Staged(staged, target) => drop(staged.persist(target)?),
            Self::Direct(_) => {}
        }
        Ok(())
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a file under a free, hidden name in the folder of `target`.
fn beside<F>(target: &Path, make: impl FnMut(&Path) -> io::Result<F>) -> io::Result<NamedTempFile<F>> {
    tempfile::Builder::new().prefix(".hsaco").make_in(folder_of(target), make)
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    /// The way to an open file that has no name.
    const OPEN_FILES: &str = "/proc/self/fd";

    /// `None` where the file system cannot do this, or the file could not be given a name later.
    pub fn create(folder: &Path) -> Option<File> {
        let file = rustix::fs::open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::from(0o666));
        file.ok().filter(|_| Path::new(OPEN_FILES).exists()).map(File::from)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, format!("{OPEN_FILES}/{}", file.as_raw_fd()), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_output_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        Output::write(&path, b"old").unwrap();
        let mut output = Output::create(&path).unwrap();
        output.file().write_all(b"new").unwrap();
        drop(output);
        assert_eq!(&*Input::open(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn an_input_outlives_being_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("both");
        Output::write(&path, b"old").unwrap();
        let input = Input::open(&path).unwrap();
        Output::write(&path, b"new").unwrap();
        assert_eq!(&*input, b"old");
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }
}
