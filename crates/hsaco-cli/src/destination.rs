//! Where `prune` and `replace` put the new file.

use std::io::Write;
use std::path::{Path, PathBuf};

use hsaco::rewrite::{self, Rewritten};
use hsaco_rewrite::FolderOutput;

use crate::progress::Progress;
use crate::terminal::{Error, Terminal};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").args(["output", "in_place", "dry_run"]).multiple(true).required(true))]
pub struct Destination {
    /// Where to write; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Replace the input
    #[arg(long, conflicts_with = "output")]
    in_place: bool,

    /// Say what would be done, and write nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
}

impl Destination {
    /// Whether the file goes to standard output, so that no report can.
    pub fn takes_stdout(&self) -> bool {
        !self.dry_run && self.output.as_deref().is_some_and(|path| ["-", "/dev/stdout"].map(Path::new).contains(&path))
    }

    /// The name of the new file; none in a dry run.
    pub fn path<'a>(&'a self, input: &'a Path) -> Option<&'a Path> {
        (!self.dry_run).then(|| self.output.as_deref().unwrap_or(input))
    }

    pub fn for_folder(&self) -> FolderOutput<'_> {
        match &self.output {
            _ if self.dry_run => FolderOutput::Nowhere,
            Some(path) => FolderOutput::Copy(path),
            None => FolderOutput::InPlace,
        }
    }

    pub fn save(&self, new: &Rewritten, terminal: &mut Terminal) -> Result<(), Error> {
        new.warnings().iter().for_each(|warning| terminal.warn(warning));
        let _progress = Progress::start("writing");
        match &self.output {
            _ if self.dry_run => {}
            _ if self.takes_stdout() => new.write_to(&mut terminal.out).and_then(|()| terminal.out.flush())?,
            Some(path) => new.save(path)?,
            None => new.save_in_place()?,
        }
        Ok(())
    }
}

impl From<rewrite::Error> for Error {
    fn from(error: rewrite::Error) -> Self {
        Self::Message(match error {
            rewrite::Error::OutputIsInput(_) => format!("{error}; only --in-place changes an input"),
            rewrite::Error::NeedsForce(_) => format!("{error}; --force goes ahead all the same"),
            _ => error.to_string(),
        })
    }
}
