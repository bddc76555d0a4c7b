//! The walk from paths down to bundles.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hsaco_io::{Fault, Kind, Region};
use rayon::prelude::*;

use super::archive::{self, Member};
use super::folder::{self, Listed};
use super::package::{self, Contents, Stream};
use super::split::KpackIndex;
use super::{Bundle, Format, Found, Origin, host, limits, run};

/// Reading the headers of this many bundles takes about as long as starting a thread.
const LIGHT_STEPS_PER_THREAD: usize = 12;

#[derive(Debug)]
enum Step {
    Open(PathBuf),
    Unpack(Member),
    /// A folder that holds a container image.
    OpenImage(PathBuf),
    /// The members that a package has yet to give.
    Pull(Stream),
    Yield(Found<Bundle>),
}

/// Yields every bundle under some paths, in order. A file is opened, or a member unpacked, when its turn comes.
/// Code in kpack archives comes last.
#[derive(Debug)]
pub struct Search {
    /// Last first.
    steps: Vec<Step>,
    index: Index,
}

/// What a search keeps of the files that it has passed.
#[derive(Debug, Default)]
struct Index {
    kpacks: KpackIndex,
    noted: Option<Noted>,
}

/// The files with certain names that a search has met, whatever they hold.
#[derive(Clone, Debug)]
pub struct Noted {
    is_wanted: fn(&str) -> bool,
    files: Arc<Mutex<Vec<Origin>>>,
}

impl Noted {
    /// `is_wanted` gets a file's name without its folder.
    pub fn named(is_wanted: fn(&str) -> bool) -> Self {
        Self { is_wanted, files: Arc::default() }
    }

    /// In no order.
    pub fn take(&self) -> Vec<Origin> {
        std::mem::take(&mut self.files.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn note(&self, file: &Origin) {
        if (self.is_wanted)(&file.file_name()) {
            self.files.lock().unwrap_or_else(PoisonError::into_inner).push(file.clone());
        }
    }
}

impl Search {
    /// Files, folders, and `-` for standard input. Folders are listed at once, so later outputs are not seen.
    pub fn new(paths: &[impl AsRef<Path>]) -> Self {
        let mut steps = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            if path != Path::new("-") && path.is_dir() {
                steps.extend(folder::list(path).into_iter().map(Step::of_listed));
            } else {
                steps.push(Step::Open(path.to_owned()));
            }
        }
        steps.reverse();
        Self { steps, index: Index::default() }
    }

    /// A file that is already open, or in memory.
    pub fn within(origin: Origin, file: Region) -> Self {
        Self { steps: vec![Step::Unpack(Member::plain(origin, file))], index: Index::default() }
    }

    /// Has it tell `noted` of each file.
    #[must_use]
    pub fn noting(mut self, noted: &Noted) -> Self {
        self.index.noted = Some(noted.clone());
        self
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
        let mut found = map_steps(self.steps.into_iter().rev().collect(), &self.index, work, is_heavy);
        let split = self.index.kpacks.take_bundles().into_iter().map(Step::Yield).collect();
        found.extend(map_steps(split, &self.index, work, true));
        found
    }
}

impl Iterator for Search {
    type Item = Found<Bundle>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if self.steps.is_empty() {
                self.steps.extend(self.index.kpacks.take_bundles().into_iter().rev().map(Step::Yield));
            }
            match self.steps.pop()? {
                Step::Yield(found) => return Some(found),
                step => self.steps.extend(step.expand(&self.index).into_iter().rev()),
            }
        }
    }
}

fn map_steps<T: Send>(
    steps: Vec<Step>,
    index: &Index,
    work: &(impl Fn(Bundle) -> Vec<Found<T>> + Sync),
    work_is_heavy: bool,
) -> Vec<Found<T>> {
    let heavy_steps = steps.iter().filter(|step| step.is_heavy(work_is_heavy)).count();
    if heavy_steps <= 1 && steps.len() <= 2 * LIGHT_STEPS_PER_THREAD {
        return steps.into_iter().flat_map(|step| step.run(index, work, work_is_heavy)).collect();
    }
    let (fewest, most) = if heavy_steps > 1 { (1, 1) } else { (LIGHT_STEPS_PER_THREAD, usize::MAX) };
    hsaco_io::threads::start();
    let batches = steps.into_par_iter().with_min_len(fewest).with_max_len(most);
    batches.flat_map_iter(|step| step.run(index, work, work_is_heavy)).collect()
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
        index: &Index,
        work: &(impl Fn(Bundle) -> Vec<Found<T>> + Sync),
        work_is_heavy: bool,
    ) -> Vec<Found<T>> {
        match self {
            Self::Yield(Ok(bundle)) => work(bundle),
            Self::Yield(Err(damage)) => vec![Err(damage)],
            Self::Pull(stream) => {
                stream.flat_map(|members| map_steps(Self::of_members(members), index, work, work_is_heavy)).collect()
            }
            step => map_steps(step.expand(index), index, work, work_is_heavy),
        }
    }

    fn of_listed(listed: Found<Listed>) -> Self {
        match listed {
            Ok(Listed::File(path)) => Self::Open(path),
            Ok(Listed::Image(path)) => Self::OpenImage(path),
            Err(damage) => Self::Yield(Err(damage)),
        }
    }

    fn of_member(member: Found<Member>) -> Self {
        match member {
            Ok(member) => Self::Unpack(member),
            Err(damage) => Self::Yield(Err(damage)),
        }
    }

    fn of_members(members: Vec<Found<Member>>) -> Vec<Self> {
        members.into_iter().map(Self::of_member).collect()
    }

    /// The steps that this one leads to, in order.
    fn expand(self, index: &Index) -> Vec<Step> {
        let (origin, file) = match self {
            Self::Open(path) => (Origin::new(&path), Region::open(&path).map(Some).map_err(Fault::from)),
            Self::Unpack(member) => (member.origin.clone(), member.unpack()),
            Self::OpenImage(path) => {
                let stream = package::image_in_folder(&path).map(Self::Pull);
                return vec![stream.unwrap_or_else(|fault| Self::Yield(Err(Origin::new(&path).unreadable(fault))))];
            }
            Self::Pull(mut stream) => {
                let Some(members) = stream.next() else { return Vec::new() };
                let mut steps = Self::of_members(members);
                steps.push(Self::Pull(stream));
                return steps;
            }
            Self::Yield(_) => return vec![self],
        };
        if let Some(noted) = &index.noted {
            noted.note(&origin);
        }
        let steps = match file {
            Ok(Some(file)) => verified_steps(&origin, &file, &index.kpacks),
            Ok(None) => Ok(Vec::new()),
            Err(fault) => Err(fault),
        };
        steps.unwrap_or_else(|fault| vec![Self::Yield(Err(origin.unreadable(fault)))])
    }
}

fn verified_steps(origin: &Origin, file: &Region, kpacks: &KpackIndex) -> Result<Vec<Step>, Fault> {
    let steps = file_steps(origin, file.clone(), kpacks);
    file.verify()?;
    steps
}

fn file_steps(origin: &Origin, file: Region, kpacks: &KpackIndex) -> Result<Vec<Step>, Fault> {
    limits::check_nesting(origin.members.len())?;
    let mut bundles = match file.kind()? {
        kind @ (Kind::Archive | Kind::Zip) => return Ok(Step::of_members(archive::members(origin, &file, kind))),
        kind @ (Kind::Compressed(_) | Kind::Tar | Kind::Cpio | Kind::Rpm | Kind::Aks2) => {
            return Ok(match package::open(origin, file, kind)? {
                Contents::Known(members) => members.into_iter().map(Step::Unpack).collect(),
                Contents::Streamed(stream) => vec![Step::Pull(stream)],
            });
        }
        Kind::Unread(what) => return Err(Fault::Unread(what)),
        Kind::CodeObject => vec![Ok(Bundle::bare(origin, 0, file))],
        Kind::PlainBundle | Kind::CompressedBundle | Kind::OffloadBinary => run::bundles(origin, 0, &file),
        kind @ (Kind::HostElf | Kind::Pe | Kind::Coff) => {
            let mut bundles = host::bundles(origin, &file, kind, kpacks);
            bundles.iter_mut().flatten().for_each(|bundle| bundle.host = Some(file.clone()));
            bundles
        }
        Kind::Kpack => {
            kpacks.add_archive(origin, file)?;
            Vec::new()
        }
        Kind::Bitcode | Kind::SpirV | Kind::Unknown => Vec::new(),
    };
    for (index, bundle) in bundles.iter_mut().flatten().enumerate() {
        bundle.index = index;
    }
    Ok(bundles.into_iter().map(Step::Yield).collect())
}
