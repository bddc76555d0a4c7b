//! Writes a planned file, all or nothing.

use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hsaco_container::Origin;
use hsaco_io::{Fault, FileId, Output, Region, invalid};

use super::pieces::are_equal;
use super::plan::{Job, Plan};
use super::{Error, Report};

/// A new file, planned to the byte. Nothing is written until it is saved, so dropping it makes a dry run.
///
/// It holds the input open, and most of its bytes are still there. Saving writes beside the target, reads that back,
/// checks it and renames it, so a failure leaves every file as it was.
pub struct Rewritten {
    pub(crate) report: Report,
    input: PathBuf,
    old: Region,
    pub(crate) other_input: Option<(PathBuf, Region)>,
    is_changed: bool,
    plan: Plan,
}

/// How far a new file takes the input's place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Succession {
    None,
    Owner,
    /// It has the owner, and the input will be gone.
    OnlyCopy,
}

/// What was done to each bundle.
pub fn report(rewritten: &Rewritten) -> &Report {
    &rewritten.report
}

impl fmt::Debug for Rewritten {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Rewritten({:?}, {} to {} bytes)", self.input, self.old_size(), self.new_size())
    }
}

impl Rewritten {
    pub(crate) fn plan(job: &Job, origin: &Origin, file: &Region) -> Result<Self, Error> {
        let mut report = Report::default();
        let plan = job.plan(origin, file, &mut report);
        file.verify().map_err(Error::io(&origin.path))?;
        let plan = plan?;
        let is_changed = plan.is_some();
        let plan = plan.unwrap_or_else(|| Plan::copy_of(file));
        Ok(Self { report, input: origin.path.to_path_buf(), other_input: None, old: file.clone(), is_changed, plan })
    }

    /// `false` if there was nothing to do, so that the new file is a copy of the input.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// The size of the input, in bytes.
    pub fn old_size(&self) -> u64 {
        self.old.size()
    }

    /// The size of the new file, in bytes.
    pub fn new_size(&self) -> u64 {
        self.plan.pieces.size()
    }

    /// What a person should know before using the new file, such as a GPU that it has no code for.
    pub fn warnings(&self) -> &[String] {
        &self.report.warnings
    }

    /// Writes the new file, with the input's permissions. `path` must not lead to the input.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        if FileId::is_among(path, self.inputs().map(|(input, _)| input)) {
            return Err(Error::OutputIsInput(path.to_owned()));
        }
        self.write(path, Succession::None)
    }

    /// Replaces the input, or the file behind it if it is a link.
    pub fn save_in_place(&self) -> Result<(), Error> {
        if self.input_metadata().is_none() {
            return Err(Error::refused(&Origin::new(&self.input), "only a regular file can be changed in place"));
        }
        if self.is_changed { self.write(&self.input, Succession::OnlyCopy) } else { Ok(()) }
    }

    /// Writes the new file to a stream. That cannot be read back, so the file is first made and checked elsewhere.
    pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        let mut whole = self.plan.pieces.joined()?;
        self.check(&whole)?;
        self.verify_inputs().map_err(io::Error::other)?;
        io::copy(&mut whole, out).map(drop)
    }

    /// Writes the new file with the input's owner too. `is_only_copy` says that the input is about to go.
    pub(crate) fn save_as_successor(&self, path: &Path, is_only_copy: bool) -> Result<(), Error> {
        self.write(path, if is_only_copy { Succession::OnlyCopy } else { Succession::Owner })
    }

    /// Whether the file at `path` is the new one.
    pub(crate) fn is_saved_as(&self, path: &Path) -> bool {
        let Ok(saved) = Region::open(path) else { return false };
        self.plan.pieces.joined().and_then(|new| are_equal(&new, &saved)).unwrap_or(false)
    }

    fn write(&self, path: &Path, succession: Succession) -> Result<(), Error> {
        let mut output = Output::create(path).map_err(Error::io(path))?;
        let filled =
            if output.is_direct() { self.write_to(output.file()) } else { self.fill(output.file(), succession) };
        // An input that has changed is the cause of whatever else went wrong.
        self.verify_inputs()?;
        filled.and_then(|()| output.finish()).map_err(Error::io(path))
    }

    fn fill(&self, file: &mut File, succession: Succession) -> io::Result<()> {
        if let Some(input) = self.input_metadata() {
            take_permissions(file, &input, succession != Succession::None)?;
        }
        self.plan.pieces.write_to(file)?;
        self.check(&Region::of_own_file(file.try_clone()?, file.metadata()?.len()))?;
        if succession == Succession::OnlyCopy {
            // After the rename there is no other copy, so this one must outlive a power cut.
            file.sync_all()?;
        }
        Ok(())
    }

    fn inputs(&self) -> impl Iterator<Item = (&PathBuf, &Region)> {
        self.other_input.iter().map(|(path, file)| (path, file)).chain([(&self.input, &self.old)])
    }

    fn verify_inputs(&self) -> Result<(), Error> {
        self.inputs().try_for_each(|(path, file)| file.verify().map_err(Error::io(path)))
    }

    pub(crate) fn check(&self, written: &Region) -> io::Result<()> {
        let (size, planned) = (written.size(), self.new_size());
        let outcome = if size == planned {
            (self.plan.check)(written)
        } else {
            Err(invalid!("it has {size} of {planned} bytes"))
        };
        outcome.map_err(|fault| match fault {
            Fault::Io(error) => error,
            fault => io::Error::other(format!("the new file was dropped, because it is wrong when read back: {fault}")),
        })
    }

    fn input_metadata(&self) -> Option<Metadata> {
        fs::metadata(&self.input).ok().filter(|metadata| metadata.is_file() && self.input != Path::new("-"))
    }
}

/// Set-user-ID and its like are passed on only together with the owner.
#[cfg(unix)]
pub(crate) fn take_permissions(file: &File, input: &Metadata, with_owner: bool) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let has_owner = with_owner && fchown(file, Some(input.uid()), Some(input.gid())).is_ok();
    file.set_permissions(PermissionsExt::from_mode(input.mode() & if has_owner { 0o7777 } else { 0o777 }))
}

#[cfg(not(unix))]
pub(crate) fn take_permissions(file: &File, input: &Metadata, _with_owner: bool) -> io::Result<()> {
    file.set_permissions(input.permissions())
}
