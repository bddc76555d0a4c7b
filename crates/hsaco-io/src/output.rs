//! Writing outputs, all or nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::temporary::Staged;

/// A file that takes its name at [`Output::finish`]. Dropped earlier, it leaves nothing, and any old file as it was.
#[derive(Debug)]
pub struct Output {
    file: File,
    naming: Naming,
}

#[derive(Debug)]
enum Naming {
    /// It is in the target's folder with no name at all, so that not even a kill leaves anything.
    #[cfg(target_os = "linux")]
    Unnamed(PathBuf),
    Staged(Staged, PathBuf),
    /// A device, a pipe or an open file, which cannot be replaced.
    Direct,
}

impl Output {
    /// Through a link, it is the file behind the link that is replaced.
    pub fn create(path: &Path) -> io::Result<Self> {
        if path.is_symlink() && !is_stream(path) && path.exists() {
            return Self::replacing_link(&fs::canonicalize(path)?);
        }
        Self::replacing_link(path)
    }

    /// As lld does it: a link to a regular file is itself replaced.
    pub fn replacing_link(path: &Path) -> io::Result<Self> {
        if is_stream(path) {
            return Ok(Self { file: File::create(path)?, naming: Naming::Direct });
        }
        let folder = folder_of(path);
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder) {
            return Ok(Self { file, naming: Naming::Unnamed(path.to_owned()) });
        }
        let (file, staged) = Staged::create(folder)?;
        Ok(Self { file, naming: Naming::Staged(staged, path.to_owned()) })
    }

    /// Writes a whole file.
    pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut output = Self::create(path)?;
        output.file.write_all(bytes)?;
        output.finish()
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// Whether what is written has its effect at once, and cannot be read back.
    pub fn is_direct(&self) -> bool {
        matches!(self.naming, Naming::Direct)
    }

    /// Lets those run the new file who may read it, which keeps to the umask.
    pub fn make_executable(&mut self) -> io::Result<()> {
        #[cfg(unix)]
        if !self.is_direct() {
            use std::os::unix::fs::PermissionsExt;

            let mode = self.file.metadata()?.permissions().mode();
            self.file.set_permissions(PermissionsExt::from_mode(mode | (mode & 0o444) >> 2))?;
        }
        Ok(())
    }

    /// As lld does it: any old file is removed first. Renaming over one makes ext4 write the new file out at once.
    pub fn finish_in_two_steps(self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if let Naming::Unnamed(target) = &self.naming {
            let _ = fs::remove_file(target);
        }
        self.finish()
    }

    pub fn finish(self) -> io::Result<()> {
        match self.naming {
            #[cfg(target_os = "linux")]
            Naming::Unnamed(target) => match unnamed::link(&self.file, &target) {
                // A link cannot take the place of another file, but a rename can.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    Staged::make(folder_of(&target), |path| unnamed::link(&self.file, path))?.1.rename(&target)
                }
                linked => linked,
            },
            Naming::Staged(staged, target) => staged.rename(&target),
            Naming::Direct => Ok(()),
        }
    }
}

/// A file that is written where it is, as most of LLVM's tools do it: whoever holds it open sees the new bytes, and its
/// mode stays. Dropped before [`Overwritten::finish`], it is emptied and removed.
#[derive(Debug)]
pub struct Overwritten {
    file: File,
    unfinished: Option<PathBuf>,
}

impl Overwritten {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create(path)?, unfinished: Some(path.to_owned()) })
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    pub fn finish(mut self) {
        self.unfinished = None;
    }

    /// What a failed run does to an output from an earlier one, which a build could take for the new.
    pub fn discard(path: &Path) {
        if path.is_file() {
            drop(Self::create(path));
        }
    }
}

impl Drop for Overwritten {
    fn drop(&mut self) {
        if let Some(path) = &self.unfinished {
            let _ = self.file.set_len(0);
            if !is_stream(path) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Whether `path` is a device or a pipe, or stands for a file that this process has open.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/fd", "/proc"].iter().any(|folder| path.starts_with(folder))
        && folder_of(path).ends_with("fd")
        || ["/dev/stdout", "/dev/stderr"].map(Path::new).contains(&path);
    is_descriptor || fs::metadata(path).is_ok_and(|existing| !existing.is_file())
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use rustix::io::Errno;

    use super::{File, Path, io};

    /// The way to an open file that has no name.
    const OPEN_FILES: &str = "/proc/self/fd";

    /// `None` where the file system cannot do this, or the file could not be given a name later.
    pub fn create(folder: &Path) -> Option<File> {
        let file = rustix::fs::open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::from(0o666));
        file.ok().map(File::from).filter(|file| has_direct_way(file) || Path::new(OPEN_FILES).exists())
    }

    /// Linux allows it to all since 6.10. The first look into `/proc` is a fiftieth of a short job.
    fn link_directly(file: &File, name: &Path) -> rustix::io::Result<()> {
        rustix::fs::linkat(file, "", CWD, name, AtFlags::EMPTY_PATH)
    }

    /// The root is taken, which the system says only to those who may link.
    fn has_direct_way(file: &File) -> bool {
        link_directly(file, Path::new("/")) == Err(Errno::EXIST)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(match link_directly(file, name) {
            Err(error) if error != Errno::EXIST && !has_direct_way(file) => rustix::fs::linkat(
                CWD,
                format!("{OPEN_FILES}/{}", file.as_raw_fd()),
                CWD,
                name,
                AtFlags::SYMLINK_FOLLOW,
            ),
            linked => linked,
        }?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Loaded;

    #[test]
    fn an_unfinished_output_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        Output::write(&path, b"old").unwrap();
        let mut output = Output::create(&path).unwrap();
        output.file().write_all(b"new").unwrap();
        drop(output);
        assert_eq!(&*Loaded::open(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn an_input_outlives_being_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("both");
        // So large that it is mapped.
        let old = vec![7; 1 << 20];
        Output::write(&path, &old).unwrap();
        let input = Loaded::open(&path).unwrap();
        Output::write(&path, b"new").unwrap();
        assert!(*input == old);
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }
}
