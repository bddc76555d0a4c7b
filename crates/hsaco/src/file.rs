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

/// A file being written. It takes its name at [`Output::finish`]; dropped earlier, it leaves nothing.
#[derive(Debug)]
pub enum Output {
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
        let folder = target.parent().unwrap_or(Path::new(""));
        // `File::create_new` gives ordinary permissions, where `tempfile` would give 0600.
        let staged = tempfile::Builder::new().prefix(".hsaco").make_in(folder, |path| File::create_new(path))?;
        Ok(Self::Staged(staged, target))
    }

    /// Writes a whole file.
    pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut output = Self::create(path)?;
        output.file().write_all(bytes)?;
        output.finish()
    }

    pub fn file(&mut self) -> &mut File {
        match self {
            Self::Staged(staged, _) => staged.as_file_mut(),
            Self::Direct(file) => file,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        if let Self::Staged(staged, target) = self {
            staged.persist(target)?;
        }
        Ok(())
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
