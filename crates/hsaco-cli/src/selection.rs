//! `--gpu` and `--kernel`, which narrow every command that reads containers.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command};
use hsaco::TargetId;
use hsaco::analysis::Inputs;
use hsaco_analysis::patterns::{any_matches, has_kernel};
use hsaco_container::{Bundle, Entry, Found, Search};
use hsaco_gpu::target;

use crate::progress::Progress;
use crate::terminal::Error;

/// The GPUs of every `--gpu`. clap cannot split these at commas, since a name can hold one.
pub struct Gpus(Vec<TargetId>);

impl Gpus {
    pub const ID: &str = "gpus";
}

impl clap::Args for Gpus {
    fn augment_args(command: Command) -> Command {
        let help =
            "Only code that runs on this GPU, such as gfx90a:xnack- or MI300X. Repeat it, or separate with commas";
        let flag = Arg::new(Self::ID).long("gpu").value_name("GPU").help(help);
        command.arg(flag.action(ArgAction::Append).value_parser(target::parse_list))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Gpus {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.get_many::<Vec<TargetId>>(Self::ID).into_iter().flatten().flatten().cloned().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Deref for Gpus {
    type Target = Vec<TargetId>;

    fn deref(&self) -> &Vec<TargetId> {
        &self.0
    }
}

#[derive(clap::Args)]
pub struct Selection {
    #[command(flatten)]
    pub gpus: Gpus,

    /// Only kernels whose name, mangled or not, holds this text or matches this glob. Repeat it for more
    #[arg(long = "kernel", value_name = "NAME")]
    pub kernels: Vec<String>,
}

/// `--ignore`, which leaves kernels out of a gate.
#[derive(clap::Args, Default)]
pub struct Ignored {
    /// Leave out kernels whose name, mangled or not, holds this text or matches this glob. Repeat it for more
    #[arg(long = "ignore", value_name = "PATTERN")]
    pub patterns: Vec<String>,
}

impl Selection {
    pub fn confirm_gpus(&self, paths: &[PathBuf]) -> Result<(), Error> {
        confirm_gpus(&self.gpus, paths)
    }

    pub fn wants_target(&self, target: Option<&TargetId>) -> bool {
        self.gpus.is_empty() || target.is_some_and(|target| self.gpus.iter().any(|gpu| target.runs_on(gpu)))
    }

    pub fn wants_kernel(&self, mangled: &[u8]) -> bool {
        self.kernels.is_empty() || any_matches(&self.kernels, mangled)
    }

    /// The wanted entries of a bundle, and its damage.
    pub fn entries(&self, bundle: &Bundle) -> Vec<Found<Entry>> {
        let wanted = |entry: &Entry| self.wants_target(entry.row.target.as_ref()) && has_kernel(&self.kernels, entry);
        bundle.entries().into_iter().filter(|found| found.as_ref().map_or(true, wanted)).collect()
    }

    /// Runs `work` on the wanted code in each of several lists of paths, and shows its progress.
    pub fn read<const N: usize, T>(&self, paths: [&[PathBuf]; N], work: impl FnOnce([Inputs; N]) -> T) -> T {
        self.read_without(&Ignored::default(), paths, work)
    }

    pub fn read_without<const N: usize, T>(
        &self,
        ignored: &Ignored,
        paths: [&[PathBuf]; N],
        work: impl FnOnce([Inputs; N]) -> T,
    ) -> T {
        let progress = Progress::start("reading");
        let (watcher, wanted) = (
            |origin: &_, size| progress.reach(origin, size),
            |name: &str| self.wants_kernel(name.as_bytes()) && !any_matches(&ignored.patterns, name.as_bytes()),
        );
        work(paths.map(|paths| {
            let inputs = Inputs::paths(paths).only_gpus(&self.gpus).watched_by(&watcher);
            if self.kernels.is_empty() && ignored.patterns.is_empty() { inputs } else { inputs.only_kernels(&wanted) }
        }))
    }

    pub fn is_everything(&self) -> bool {
        self.gpus.is_empty() && self.kernels.is_empty()
    }

    /// Says that nothing was found under `paths`, and what is there instead.
    pub fn nothing_in(&self, paths: &[PathBuf]) -> String {
        let mut message = format!("no AMD GPU code in {}", joined(paths.iter().map(|path| path.display()), ", "));
        if !self.gpus.is_empty() {
            message += &format!(" for {}", joined(self.gpus.iter(), " or "));
        }
        if !self.kernels.is_empty() {
            message += &format!(" with a kernel like '{}'", self.kernels.join("' or '"));
        } else if !self.gpus.is_empty() {
            // A pipe cannot be read again.
            let files: Vec<_> = paths.iter().filter(|path| is_stored(path)).collect();
            let (mut targets, mut archives) = (BTreeSet::new(), BTreeSet::new());
            for bundle in Search::new(&files).flatten() {
                targets.extend(targets_of(&bundle));
                let missing = |gpu: &TargetId| Some(bundle.split()?.missing_archives(gpu.processor_name()));
                archives.extend(self.gpus.iter().filter_map(missing).flatten());
            }
            if !targets.is_empty() {
                message += &format!("; there is code for {}", joined(targets, ", "));
            }
            if !archives.is_empty() {
                message += &format!("; missing: {}", joined(archives.iter().map(|path| path.display()), ", "));
            }
        }
        message
    }
}

/// Refuses a GPU that hsaco does not know, unless the files have code under that name.
pub fn confirm_gpus(gpus: &[TargetId], paths: &[PathBuf]) -> Result<(), Error> {
    let mut unknown: Vec<_> = gpus.iter().filter(|gpu| target::processor(gpu).is_none()).collect();
    // A pipe cannot be read twice, so there the command itself finds that nothing matches.
    if unknown.is_empty() || paths.iter().any(|path| path == Path::new("-") || path.exists() && !is_stored(path)) {
        return Ok(());
    }
    let mut targets = BTreeSet::new();
    for bundle in Search::new(paths).flatten() {
        for found in targets_of(&bundle) {
            unknown.retain(|gpu| gpu.processor_name() != found.processor_name());
            targets.insert(found);
        }
        if unknown.is_empty() {
            return Ok(());
        }
    }
    let Err(error) = unknown[0].processor_name().parse::<TargetId>() else { return Ok(()) };
    let present =
        if targets.is_empty() { String::new() } else { format!(" (there is code for {})", joined(targets, ", ")) };
    Err(Error::Message(format!("{error}{present}")))
}

/// Unpacks nothing if the bundle's table names them. That of a loose code object does not.
fn targets_of(bundle: &Bundle) -> Vec<TargetId> {
    let named: Vec<_> = bundle.table().into_iter().flatten().filter_map(|row| row.target).collect();
    if named.is_empty() {
        bundle.entries().into_iter().flatten().filter_map(|it| it.row.target).collect()
    } else {
        named
    }
}

fn is_stored(path: &Path) -> bool {
    path.is_file() || path.is_dir()
}

pub fn joined(items: impl IntoIterator<Item: ToString>, between: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(between)
}
