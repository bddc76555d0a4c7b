//! The walk from paths down to bundles.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use hsaco_io::{Fault, Kind, Region};
use rayon::prelude::*;

use super::archive::{self, Member};
use super::split::KpackIndex;
use super::{Bundle, Damage, Format, Found, Origin, host, limits, run};

/// Reading the headers of this many bundles takes about as long as starting a thread.
const LIGHT_STEPS_PER_THREAD: usize = 12;

#[derive(Debug)]
enum Step {
    Open(PathBuf),
    Unpack(Member),
    Yield(Found<Bundle>),
}

/// Yields every bundle under some paths, in order. A file is opened, or a member unpacked, when its turn comes.
/// Code in kpack archives comes last.
#[derive(Debug)]
pub struct Search {
    /// Last first.
    steps: Vec<Step>,
    kpacks: KpackIndex,
}

impl Search {
    /// Files, folders, and `-` for standard input. Folders are listed at once, so later outputs are not seen.
    pub fn new(paths: &[impl AsRef<Path>]) -> Self {
        let mut steps = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            if path != Path::new("-") && path.is_dir() {
                steps.extend(folder_steps(path));
            } else {
                steps.push(Step::Open(path.to_owned()));
            }
        }
        steps.reverse();
        Self { steps, kpacks: KpackIndex::default() }
    }

    /// A file that is already open, or in memory.
    pub fn within(origin: Origin, file: Region) -> Self {
        Self { steps: vec![Step::Unpack(Member::plain(origin, file))], kpacks: KpackIndex::default() }
    }

    /// The files on disk that it has yet to open.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.steps.iter().filter_map(|step| if let Step::Open(path) = step { Some(&**path) } else { None })
    }

    /// Runs `work` on all bundles in parallel, and joins the results in order.
    pub fn map_all<T: Send>(self, work: impl Fn(Bundle) -> Vec<Found<T>> + Sync) -> Vec<Found<T>> {
        self.map_bundles(&work, true)
    }

    /// The same for `work` that reads only headers, where a few plain bundles are not worth threads.
    pub fn map_headers<T: Send>(self, work: impl Fn(Bundle) -> Vec<Found<T>> + Sync) -> Vec<Found<T>> {
        self.map_bundles(&work, false)
    }

    fn map_bundles<T: Send>(
        mut self,
        work: &(impl Fn(Bundle) -> Vec<Found<T>> + Sync),
        is_heavy: bool,
    ) -> Vec<Found<T>> {
        let mut found = map_steps(self.steps.into_iter().rev().collect(), &self.kpacks, work, is_heavy);
        let split = self.kpacks.take_bundles().into_iter().map(Step::Yield).collect();
        found.extend(map_steps(split, &self.kpacks, work, true));
        found
    }
}

impl Iterator for Search {
    type Item = Found<Bundle>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if self.steps.is_empty() {
                self.steps.extend(self.kpacks.take_bundles().into_iter().rev().map(Step::Yield));
            }
            match self.steps.pop()? {
                Step::Yield(found) => return Some(found),
                step => self.steps.extend(step.expand(&self.kpacks).into_iter().rev()),
            }
        }
    }
}

fn map_steps<T: Send>(
    steps: Vec<Step>,
    kpacks: &KpackIndex,
    work: &(impl Fn(Bundle) -> Vec<Found<T>> + Sync),
    work_is_heavy: bool,
) -> Vec<Found<T>> {
    let heavy_steps = steps.iter().filter(|step| step.is_heavy(work_is_heavy)).count();
    if heavy_steps <= 1 && steps.len() <= 2 * LIGHT_STEPS_PER_THREAD {
        return steps.into_iter().flat_map(|step| step.run(kpacks, work, work_is_heavy)).collect();
    }
    let (fewest, most) = if heavy_steps > 1 { (1, 1) } else { (LIGHT_STEPS_PER_THREAD, usize::MAX) };
    let batches = steps.into_par_iter().with_min_len(fewest).with_max_len(most);
    batches.flat_map_iter(|step| step.run(kpacks, work, work_is_heavy)).collect()
}

impl Step {
    /// Whether it is worth a thread of its own.
    fn is_heavy(&self, work_is_heavy: bool) -> bool {
        match self {
            Self::Yield(Ok(bundle)) => work_is_heavy || matches!(bundle.format(), Format::Compressed(_)),
            _ => true,
        }
    }

    /// Runs `work` on each bundle that it leads to.
    fn run<T: Send>(
        self,
        kpacks: &KpackIndex,
        work: &(impl Fn(Bundle) -> Vec<Found<T>> + Sync),
        work_is_heavy: bool,
    ) -> Vec<Found<T>> {
        match self {
            Self::Yield(Ok(bundle)) => work(bundle),
            Self::Yield(Err(damage)) => vec![Err(damage)],
            step => map_steps(step.expand(kpacks), kpacks, work, work_is_heavy),
        }
    }

    fn of_member(member: Found<Member>) -> Self {
        match member {
            Ok(member) => Self::Unpack(member),
            Err(damage) => Self::Yield(Err(damage)),
        }
    }

    /// The steps that this one leads to, in order.
    fn expand(self, kpacks: &KpackIndex) -> Vec<Step> {
        let (origin, file) = match self {
            Self::Open(path) => (Origin::new(&path), Region::open(&path).map(Some).map_err(Fault::from)),
            Self::Unpack(member) => (member.origin.clone(), member.unpack()),
            Self::Yield(_) => return vec![self],
        };
        let steps = match file {
            Ok(Some(file)) => verified_steps(&origin, &file, kpacks),
            Ok(None) => Ok(Vec::new()),
            Err(fault) => Err(fault),
        };
        steps.unwrap_or_else(|fault| vec![unreadable(origin, fault)])
    }
}

fn unreadable(origin: Origin, fault: impl Into<Fault>) -> Step {
    Step::Yield(Err(Damage { origin, offset: None, fault: fault.into() }))
}

fn verified_steps(origin: &Origin, file: &Region, kpacks: &KpackIndex) -> Result<Vec<Step>, Fault> {
    let steps = file_steps(origin, file.clone(), kpacks);
    file.verify()?;
    steps
}

fn file_steps(origin: &Origin, file: Region, kpacks: &KpackIndex) -> Result<Vec<Step>, Fault> {
    limits::check_nesting(origin.members.len())?;
    let mut bundles = match Kind::of(&file.window(0, Kind::START_SIZE).load()?) {
        kind @ (Kind::Archive | Kind::Zip) => {
            return Ok(archive::members(origin, &file, kind).into_iter().map(Step::of_member).collect());
        }
        Kind::CodeObject => vec![Ok(Bundle::bare(origin, 0, file))],
        Kind::PlainBundle | Kind::CompressedBundle | Kind::OffloadBinary => run::bundles(origin, 0, &file),
        kind @ (Kind::HostElf | Kind::Pe | Kind::Coff) => host::bundles(origin, &file, kind, kpacks),
        Kind::Kpack => {
            kpacks.add_archive(origin, file);
            Vec::new()
        }
        Kind::Bitcode | Kind::SpirV | Kind::Unknown => Vec::new(),
    };
    for (index, bundle) in bundles.iter_mut().flatten().enumerate() {
        bundle.index = index;
    }
    Ok(bundles.into_iter().map(Step::Yield).collect())
}

/// The files under a folder, by name. A link counts only if it leads to a file that is not there already, as
/// `libfoo.so` beside `libfoo.so.1` does not.
fn folder_steps(folder: &Path) -> Vec<Step> {
    let inside = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let mut linked = HashSet::new();
    let mut steps = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_file() => steps.push(Step::Open(entry.into_path())),
            Ok(entry) if entry.file_type().is_symlink() => {
                let Ok(target) = fs::canonicalize(entry.path()) else { continue };
                if !target.starts_with(&inside) && target.is_file() && linked.insert(target) {
                    steps.push(Step::Open(entry.into_path()));
                }
            }
            Ok(_) => {}
            Err(error) => {
                let origin = Origin::new(error.path().unwrap_or(folder));
                if let Some(error) = error.into_io_error() {
                    steps.push(unreadable(origin, error));
                }
            }
        }
    }
    steps
}
