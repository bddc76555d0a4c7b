//! Would the HIP runtime load code for a GPU?
//!
//! `files` reads what each file offers, `runtime` says which release it meets, and `judge` gives one file's verdict.
//! `sets` decides which files count for a GPU, since a program picks among those that are named for GPUs.

mod files;
mod judge;
mod runtime;
mod sets;

use std::path::PathBuf;

use files::Survey;
use foldhash::HashMap;
use hsaco_container::Origin;
use hsaco_gpu::{TargetId, target};
use hsaco_runtime::{Release, release};
use judge::Question;
use serde::Serialize;

use super::{Error, Inputs, Machine};

/// The answer of [`check`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// For each file that holds GPU code, one for each GPU. A damaged file has none.
    pub verdicts: Vec<Verdict>,
    /// The inputs in which there is no code for any AMD GPU.
    #[serde(serialize_with = "paths_as_text")]
    pub without_code: Vec<PathBuf>,
    /// The parts that could not be read.
    pub damage: Vec<Error>,
    /// The databases that were not read. A library compiles a kernel that it does not find in one, so they do not count.
    pub unread: Vec<Error>,
    /// For a GPU that lacks code, another as which all files would run on it.
    pub overrides: Vec<Override>,
}

/// A way to have the runtime take a GPU for one whose instructions it has. Nobody has tested that code on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Override {
    /// The GPU that was asked about.
    pub gpu: TargetId,
    /// The one whose code would be loaded.
    pub sibling: TargetId,
    /// The value for `HSA_OVERRIDE_GFX_VERSION`, such as `10.3.0`.
    pub version: String,
}

/// Why a [`Verdict`] is for its release of ROCm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RocmSource {
    /// It was named.
    Asked,
    /// The file is linked to a copy of that runtime which comes with it.
    OwnCopy,
    /// This machine has it.
    Machine,
    /// It is the newest of the major version that the file is linked to.
    Linked,
    /// The file is loose code, and the nearest library has that release.
    Neighbour,
    /// It is the newest that hsaco knows.
    Newest,
}

/// Whether one file runs on one GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Files that are each named for their GPU are judged together, under a name with `*` in it.
    #[serde(flatten)]
    pub origin: Origin,
    /// The GPU that was asked about.
    pub gpu: TargetId,
    /// Whether the runtime loads code for it from every bundle, under some setting of the features that `gpu` leaves unstated.
    pub runs: bool,
    /// If it runs under only some of those settings, these.
    pub only_as: Vec<TargetId>,
    /// How many bundles the file has.
    pub bundles: usize,
    /// The targets of the code that would be loaded.
    pub loads: Vec<TargetId>,
    /// The bundles that lack code. Those that hold the same share one gap.
    pub gaps: Vec<Gap>,
    /// The release whose runtime this is the verdict of.
    pub rocm: Release,
    /// Why it is that release.
    pub rocm_source: RocmSource,
    /// The oldest release that loads the code, if any does. Whether that release drives the GPU is not judged.
    pub oldest_rocm: Option<Release>,
}

/// Bundles in which the runtime would load nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// Their numbers in the file.
    pub bundles: Vec<usize>,
    /// What each holds instead.
    pub holds: Vec<TargetId>,
    /// The `--offload-arch` that would fill the gap, if the code is what is lacking.
    pub offload_arch: Option<TargetId>,
    /// The kpack archives in which the code would be, and which are not there.
    #[serde(serialize_with = "paths_as_text")]
    pub missing_archives: Vec<PathBuf>,
    /// Whether the table is too long for the runtime, so that it finds nothing for any GPU.
    pub table_too_long: bool,
    /// If the trouble is not that code for the GPU is lacking, what each has that the runtime refuses.
    pub refusal: Option<String>,
}

fn paths_as_text<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

impl Check {
    /// Whether every input was read whole, holds GPU code, and runs on every GPU.
    pub fn passes(&self) -> bool {
        let all_run = !self.verdicts.is_empty() && self.verdicts.iter().all(|verdict| verdict.runs);
        all_run && self.without_code.is_empty() && self.damage.is_empty()
    }
}

/// Finds out whether the HIP runtime would load code from every bundle on each of `gpus`. It is [`check_on`] for
/// [`Machine::with_gpus`].
pub fn check(inputs: &Inputs, gpus: &[TargetId]) -> Check {
    check_on(inputs, &Machine::with_gpus(gpus))
}

/// Finds out whether the HIP runtime would load code from every bundle on each GPU of `machine`.
///
/// Only the bundles' tables and the headers of their entries are read. A program is judged with the libraries that it
/// needs. All of `inputs` counts, however it has been narrowed.
///
/// ```
/// use hsaco::analysis::{Inputs, Machine, check_on};
///
/// let library = Inputs::paths(["../../examples/libsaxpy.so"]);
/// let machine = Machine::with_gpus(&["MI300X".parse()?]);
/// assert!(check_on(&library, &machine).passes());
/// assert!(!check_on(&library, &machine.rocm("5.0".parse()?)).passes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn check_on(inputs: &Inputs, machine: &Machine) -> Check {
    let survey = Survey::of(inputs, machine);
    let releases = survey.files.iter().filter(|file| !file.offers.is_empty()).map(|file| file.runtime.release);
    let gpus = machine.gpus(releases.max().unwrap_or_else(release::newest));
    let (mut verdicts, mut overrides) = (Vec::new(), Vec::new());
    for (number, gpu) in gpus.iter().enumerate() {
        let earlier = if machine.is_one { &gpus[..number] } else { &[] };
        let own = sets::verdicts(&survey, Question { gpu, earlier });
        if !all_run(&own) {
            overrides.extend(working_override(&survey, gpu));
        }
        verdicts.extend(own);
    }
    let Survey { without_code, damage, unread, .. } = survey;
    Check { verdicts: by_file(verdicts), without_code, damage, unread, overrides }
}

fn all_run(verdicts: &[Verdict]) -> bool {
    verdicts.iter().all(|verdict| verdict.runs)
}

/// An override holds for the whole process, so every file must run under it.
fn working_override(survey: &Survey, gpu: &TargetId) -> Option<Override> {
    let mut siblings = hsaco_runtime::siblings(gpu).into_iter();
    let sibling = siblings.find(|gpu| all_run(&sets::verdicts(survey, Question { gpu, earlier: &[] })))?;
    let version = target::processor(&sibling)?.version;
    let version = format!("{}.{}.{}", version.major, version.minor, version.stepping);
    Some(Override { gpu: gpu.clone(), sibling, version })
}

/// Puts each file's verdicts together.
fn by_file(mut verdicts: Vec<Verdict>) -> Vec<Verdict> {
    let mut places = HashMap::<Origin, usize>::default();
    for (place, verdict) in verdicts.iter().enumerate() {
        places.entry(verdict.origin.clone()).or_insert(place);
    }
    verdicts.sort_by_cached_key(|verdict| places[&verdict.origin]);
    verdicts
}
