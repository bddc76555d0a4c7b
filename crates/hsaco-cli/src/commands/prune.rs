use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hsaco::TargetId;
use hsaco::rewrite::Prune;
use hsaco_container::Origin;
use hsaco_io::text::printable;
use hsaco_rewrite::{Summary, prune_folder};
use serde::Serialize;

use crate::destination::Destination;
use crate::progress::Progress;
use crate::selection::confirm_gpus;
use crate::table::Column::{Left, Right};
use crate::table::{self, bytes, counted};
use crate::terminal::{Error, Outcome, Terminal};

/// Cut a library or a whole install down to the code that some GPUs would load
#[derive(clap::Args)]
#[command(override_usage = "hsaco prune [OPTIONS] <PATH> --keep <GPU>... <--output <OUT>|--in-place|--dry-run>")]
pub struct Options {
    /// A library, program, DLL, bundle, wheel or folder; `-` is standard input
    #[arg(value_name = "PATH")]
    file: Option<PathBuf>,

    /// The GPUs to keep code for, such as gfx942 or MI300X: every one that the machine will have
    #[arg(long, required = true, num_args = 1.., value_name = "GPU")]
    keep: Vec<OsString>,

    /// Also compress plain bundles, which takes ROCm 6.2 or later
    #[arg(long)]
    compress: bool,

    /// Go ahead though a GPU finds no code, or the file's runtime may be too old for --compress
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    destination: Destination,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// As JSON it is a promise: fields may be added, never changed.
#[derive(Serialize)]
struct Report<'a> {
    file: String,
    output: Option<String>,
    #[serde(flatten)]
    summary: Summary<'a>,
}

impl Options {
    pub fn run(mut self, terminal: &mut Terminal) -> Outcome {
        let (file, gpus) = self.file_and_gpus()?;
        confirm_gpus(&gpus, std::slice::from_ref(&file))?;
        crate::memory::return_large_blocks();
        let progress = Progress::start("pruning");
        let prune = Prune::keeping(gpus).compress(self.compress).force(self.force);
        if file != Path::new("-") && file.is_dir() {
            let pruned =
                prune_folder(&prune, &file, self.destination.for_folder(), &|it, size| progress.reach(it, size));
            drop(progress);
            let pruned = pruned?;
            pruned.report.warnings.iter().for_each(|warning| terminal.warn(warning));
            return self.print(terminal, &self.report(&file, pruned.old_size, pruned.new_size, &pruned.report));
        }
        let pruned = prune.plan_with_progress(&file, |file, size| progress.reach(file, size));
        drop(progress);
        let pruned = pruned?;
        self.destination.save(&pruned, terminal)?;
        self.print(terminal, &self.report(&file, pruned.old_size(), pruned.new_size(), hsaco_rewrite::report(&pruned)))
    }

    fn print(&self, terminal: &mut Terminal, report: &Report) -> Outcome {
        if !self.destination.takes_stdout() {
            if self.json { terminal.json(report) } else { report.print(terminal) }?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// In `--keep gfx942 lib.so`, the flag takes the file as well.
    fn file_and_gpus(&mut self) -> Result<(PathBuf, Vec<TargetId>), Error> {
        let file = self.file.take().or_else(|| self.keep.pop().map(PathBuf::from)).filter(|_| !self.keep.is_empty());
        let file = file.ok_or_else(|| Error::Message("name a PATH, and a GPU to keep".into()))?;
        let names = self.keep.join(OsStr::new(","));
        let gpus = hsaco_gpu::target::parse_list(&names.to_string_lossy());
        Ok((file, gpus.map_err(|error| Error::Message(format!("--keep: {error}")))?))
    }

    fn report<'a>(&self, input: &Path, old_size: u64, new_size: u64, done: &'a hsaco_rewrite::Report) -> Report<'a> {
        Report {
            file: input.to_string_lossy().into_owned(),
            output: self.destination.path(input).map(|path| path.to_string_lossy().into_owned()),
            summary: Summary::of(old_size, new_size, done),
        }
    }
}

impl Report<'_> {
    fn print(&self, terminal: &mut Terminal) -> io::Result<()> {
        let heading = match &self.output {
            Some(output) => format!("wrote {output}"),
            None => format!("{} would go", self.file),
        };
        let share = 100.0 * self.summary.new_size as f64 / self.summary.old_size as f64;
        let (old, new) = (bytes(self.summary.old_size), bytes(self.summary.new_size));
        let joint = if self.output.is_some() { ":" } else { "" };
        writeln!(terminal.out, "{}{joint} from {old} to {new} ({share:.0}%)", printable(&heading))?;
        let row = |it: &hsaco_rewrite::TargetSummary| {
            [it.target.clone(), if it.kept { "kept" } else { "removed" }.into(), it.objects.to_string(), bytes(it.size)]
        };
        let rows: Vec<_> = self.summary.targets.iter().map(row).collect();
        table::print(terminal, [Left("TARGET"), Left("CODE"), Right("OBJECTS"), Right("SIZE")], &rows)?;
        self.print_steps(terminal)
    }

    /// A dry run lists each step, and a real one counts them.
    fn print_steps(&self, terminal: &mut Terminal) -> io::Result<()> {
        let changed = self.summary.files.iter().filter(|file| file.old_size != file.new_size);
        let mut steps = Vec::new();
        for file in changed.filter(|file| !self.name_of(file.origin).is_empty()) {
            steps.push(["rewrite".into(), bytes(file.old_size), bytes(file.new_size), self.name_of(file.origin)]);
        }
        let rewritten = counted(steps.len(), "file");
        for removed in &self.summary.removed {
            steps.push(["remove".into(), bytes(removed.size), "-".into(), self.name_of(removed.origin)]);
        }
        match self.output {
            _ if steps.is_empty() => Ok(()),
            None => table::print(terminal, [Left("STEP"), Right("FROM"), Right("TO"), Left("FILE")], &steps),
            Some(_) => writeln!(terminal.out, "rewrote {rewritten}, and removed {}", self.summary.removed.len()),
        }
    }

    /// The way to a part from the input, which is empty for the input itself.
    fn name_of(&self, part: &Origin) -> String {
        let path = part.path.to_string_lossy();
        let below = path.strip_prefix(&self.file).unwrap_or(&path).trim_start_matches(['/', '\\']);
        let names = [below].into_iter().filter(|path| !path.is_empty()).chain(part.members.iter().map(String::as_str));
        names.collect::<Vec<_>>().join(": ")
    }
}
