//! Runs commands in a scratch folder, and reads their time and memory.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use wait4::Wait4;

use super::Options;
use crate::Result;

/// What a timed command may write: a file or a folder, which is removed before each run.
pub const OUTPUT: &str = "output";
const MESSAGES: &str = "messages";

/// The largest library of the corpus.
pub const LIBRARY: &str = "librocsparse.so";

pub struct Bench<'a> {
    pub options: &'a Options,
    pub hsaco: PathBuf,
    scratch: TempDir,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    pub cpu: Duration,
    /// The most that was resident, in bytes.
    pub memory: u64,
}

impl<'a> Bench<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let hsaco = fs::canonicalize(&options.hsaco);
        let hsaco =
            hsaco.map_err(|error| format!("{}: {error}; build it, or give --hsaco", options.hsaco.display()))?;
        Ok(Self { options, hsaco, scratch: tempfile::tempdir()? })
    }

    /// A path in the scratch folder, which is where commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The file of the corpus whose name starts with `name`.
    pub fn library(&self, name: &str) -> Result<PathBuf> {
        let corpus = self.options.corpus.as_deref().ok_or(format!("give --corpus, with a folder that holds {name}"))?;
        let has_name = |path: &Path| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(name));
        let mut files = walkdir::WalkDir::new(corpus).sort_by_file_name().into_iter().flatten();
        let file = files.find(|file| has_name(file.path())).ok_or(format!("no {name} in {}", corpus.display()))?;
        Ok(fs::canonicalize(file.path())?)
    }

    /// Puts the largest of [`LIBRARY`]'s code objects for a GPU in the scratch folder as `name`. Returns its size.
    pub fn take_largest_object(&self, gpu: &str, name: &str) -> Result<u64> {
        self.run(self.hsaco(&format!("extract --gpu {gpu} -o objects")).arg(self.library(LIBRARY)?))?;
        let objects = fs::read_dir(self.path("objects"))?.flatten();
        let sizes = objects.filter_map(|object| Some((object.metadata().ok()?.len(), object.path())));
        let (size, object) = sizes.max().ok_or("the library has no code object")?;
        fs::rename(object, self.path(name))?;
        Ok(size)
    }

    /// A program, with the words of `line` as its first arguments.
    pub fn command(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(self.scratch.path()).stdout(Stdio::null());
        command
    }

    pub fn hsaco(&self, line: &str) -> Command {
        self.command(&self.hsaco, line)
    }

    /// Runs a command once, which must succeed. Its messages are shown only if it does not.
    pub fn run(&self, command: &mut Command) -> Result<Cost> {
        command.stderr(fs::File::create(self.path(MESSAGES))?);
        let start = Instant::now();
        let ended = command.spawn().map_err(|error| format!("{command:?}: {error}"))?.wait4()?;
        if !ended.status.success() {
            let messages = fs::read(self.path(MESSAGES))?;
            return Err(format!("{command:?}: {}\n{}", ended.status, String::from_utf8_lossy(&messages)).into());
        }
        Ok(Cost { time: start.elapsed(), cpu: ended.rusage.utime + ended.rusage.stime, memory: ended.rusage.maxrss })
    }

    pub fn remove_output(&self) -> Result {
        let output = self.path(OUTPUT);
        if output.exists() {
            if output.is_dir() { fs::remove_dir_all(output) } else { fs::remove_file(output) }?;
        }
        Ok(())
    }

    /// Prints and returns the median cost of each command. They take turns, so that a busy spell slows all alike, and
    /// a first round that fills the caches does not count.
    pub fn compare<const N: usize>(&self, mut commands: [(&str, &mut Command); N]) -> Result<[Cost; N]> {
        let mut costs = [const { Vec::new() }; N];
        for round in 0..=self.options.runs {
            for ((_, command), costs) in commands.iter_mut().zip(&mut costs) {
                self.remove_output()?;
                costs.extend(Some(self.run(command)?).filter(|_| round > 0));
            }
        }
        let costs = costs.map(|runs| Cost {
            time: median(&runs, |run| run.time),
            cpu: median(&runs, |run| run.cpu),
            memory: median(&runs, |run| run.memory),
        });
        for ((label, _), Cost { time, cpu, memory }) in commands.iter().zip(costs) {
            let (time, cpu, memory) = (time.as_secs_f64(), cpu.as_secs_f64(), memory as f64 / f64::from(1 << 20));
            println!("  {label:<42}{time:>8.4} s{cpu:>8.3} s{memory:>8.1} MiB");
        }
        Ok(costs)
    }
}

fn median<T: Ord>(runs: &[Cost], part: impl Fn(&Cost) -> T) -> T {
    let mut values: Vec<_> = runs.iter().map(part).collect();
    values.sort_unstable();
    values.swap_remove(values.len() / 2)
}
