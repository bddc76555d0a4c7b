use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hsaco::rewrite::{Prune, Rewritten};
use hsaco::{TargetId, UnknownTarget};
use hsaco_io::text::printable;
use hsaco_rewrite::FileReport;
use serde::Serialize;

use crate::destination::Destination;
use crate::progress::Progress;
use crate::selection::confirm_gpus;
use crate::table::Column::{Left, Right};
use crate::table::{self, bytes};
use crate::terminal::{Error, Outcome, Terminal};

/// Cut a library down to the code that some GPUs would load
#[derive(clap::Args)]
#[command(override_usage = "hsaco prune [OPTIONS] <FILE> --keep <GPU>... <--output <OUT>|--in-place|--dry-run>")]
pub struct Options {
    /// A library, program, DLL, bundle or wheel; `-` is standard input
    #[arg(value_name = "FILE")]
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
    old_size: u64,
    new_size: u64,
    targets: Vec<Target>,
    files: Vec<File<'a>>,
    warnings: &'a [String],
}

/// The entries for one target that were all kept, or all removed.
#[derive(Serialize)]
struct Target {
    target: String,
    kept: bool,
    objects: usize,
    size: u64,
}

#[derive(Serialize)]
struct File<'a> {
    members: &'a [String],
    bundles: usize,
    empty_bundles: usize,
    old_size: u64,
    new_size: u64,
}

impl Options {
    pub fn run(mut self, terminal: &mut Terminal) -> Outcome {
        let (file, gpus) = self.file_and_gpus()?;
        confirm_gpus(&gpus, std::slice::from_ref(&file))?;
        let progress = Progress::start("pruning");
        let prune = Prune::keeping(gpus).compress(self.compress).force(self.force);
        let pruned = prune.plan_with_progress(&file, |file, size| progress.reach(file, size));
        drop(progress);
        let pruned = pruned?;
        self.destination.save(&pruned, terminal)?;
        match self.report(&file, &pruned) {
            _ if self.destination.takes_stdout() => {}
            report if self.json => terminal.json(&report)?,
            report => report.print(terminal)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    /// In `--keep gfx942 lib.so`, the flag takes the file as well.
    fn file_and_gpus(&mut self) -> Result<(PathBuf, Vec<TargetId>), Error> {
        let file = self.file.take().or_else(|| self.keep.pop().map(PathBuf::from)).filter(|_| !self.keep.is_empty());
        let file = file.ok_or_else(|| Error::Message("name a FILE, and a GPU to keep".into()))?;
        let names = self.keep.join(OsStr::new(","));
        let gpus =
            names.to_string_lossy().split(',').map(hsaco_gpu::target::parse_any).collect::<Result<_, UnknownTarget>>();
        Ok((file, gpus.map_err(|error| Error::Message(format!("--keep: {error}")))?))
    }

    fn report<'a>(&self, input: &Path, pruned: &'a Rewritten) -> Report<'a> {
        let file = |file: &'a FileReport| File {
            members: &file.origin.members,
            bundles: file.bundles.len(),
            empty_bundles: file.bundles.iter().filter(|bundle| bundle.kept.is_empty()).count(),
            old_size: file.old_size,
            new_size: file.new_size,
        };
        Report {
            file: input.to_string_lossy().into_owned(),
            output: self.destination.path(input).map(|path| path.to_string_lossy().into_owned()),
            old_size: pruned.old_size(),
            new_size: pruned.new_size(),
            targets: targets(&hsaco_rewrite::report(pruned).files),
            files: hsaco_rewrite::report(pruned).files.iter().map(file).collect(),
            warnings: pruned.warnings(),
        }
    }
}

/// Those that were kept come first.
fn targets(files: &[FileReport]) -> Vec<Target> {
    let mut targets = BTreeMap::new();
    for bundle in files.iter().flat_map(|file| &file.bundles) {
        for (kept, rows) in [(true, &bundle.kept), (false, &bundle.removed)] {
            for (target, size) in rows.iter().filter_map(|row| Some((row.target.as_ref()?, row.size))) {
                let new = || Target { target: target.to_string(), kept, objects: 0, size: 0 };
                let sum = targets.entry((!kept, hsaco_gpu::target::listing_order(target))).or_insert_with(new);
                (sum.objects, sum.size) = (sum.objects + 1, sum.size.saturating_add(size));
            }
        }
    }
    targets.into_values().collect()
}

impl Report<'_> {
    fn print(&self, terminal: &mut Terminal) -> io::Result<()> {
        let heading = match &self.output {
            Some(output) => format!("wrote {output}"),
            None => format!("{} would go", self.file),
        };
        let share = 100.0 * self.new_size as f64 / self.old_size as f64;
        let (old, new) = (bytes(self.old_size), bytes(self.new_size));
        let joint = if self.output.is_some() { ":" } else { "" };
        writeln!(terminal.out, "{}{joint} from {old} to {new} ({share:.0}%)", printable(&heading))?;
        let row = |it: &Target| {
            [it.target.clone(), if it.kept { "kept" } else { "removed" }.into(), it.objects.to_string(), bytes(it.size)]
        };
        let rows: Vec<_> = self.targets.iter().map(row).collect();
        table::print(terminal, [Left("TARGET"), Left("CODE"), Right("OBJECTS"), Right("SIZE")], &rows)?;
        let members = self.files.iter().filter(|file| !file.members.is_empty() && file.old_size != file.new_size);
        let rows: Vec<_> = members.map(|it| [it.members.join(": "), bytes(it.old_size), bytes(it.new_size)]).collect();
        if rows.is_empty() {
            return Ok(());
        }
        table::print(terminal, [Left("MEMBER"), Right("FROM"), Right("TO")], &rows)
    }
}
