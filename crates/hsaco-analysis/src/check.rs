//! Would the HIP runtime find code for a GPU?

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use hsaco_container::{Bundle, Format, Found, Origin, Row, Split, plain};
use hsaco_gpu::{TargetId, target};
use hsaco_runtime::Fit;
use serde::Serialize;

use super::{Error, Inputs, sound_and_damaged};

/// The runtime reads no more than this of a plain bundle's table.
const LONGEST_TABLE: usize = 4096;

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
    /// Whether every bundle has code for it, under some setting of the features that `gpu` leaves unstated.
    pub runs: bool,
    /// If it runs under only some of those settings, these.
    pub only_as: Vec<TargetId>,
    /// How many bundles the file has.
    pub bundles: usize,
    /// The targets of the code that would be loaded.
    pub loads: Vec<TargetId>,
    /// The bundles that lack code. Those that hold the same share one gap.
    pub gaps: Vec<Gap>,
}

/// Bundles in which the runtime would find nothing.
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

/// Finds out whether every bundle has code that the HIP runtime would load on each of `gpus`.
///
/// Only the bundles' tables are read. All of `inputs` counts, however it has been narrowed.
pub fn check(inputs: &Inputs, gpus: &[TargetId]) -> Check {
    let found = inputs.search().map_headers(|bundle| {
        inputs.reach(&bundle);
        Offer::of(&bundle).transpose().into_iter().collect()
    });
    let damaged: BTreeSet<Origin> =
        found.iter().filter_map(|found| Some(found.as_ref().err()?.origin.clone())).collect();
    let (mut offers, damage) = sound_and_damaged(found);
    let roots = inputs.roots();
    let without_code = roots_without_code(&roots, &offers, &damaged);
    offers.retain(|offer| !damaged.contains(&offer.origin));
    let files = by_file(offers, &roots);
    let verdicts = files.iter().flat_map(|file| gpus.iter().map(|gpu| judge(file, gpu))).collect();
    Check { verdicts, without_code, damage }
}

/// The inputs under which neither GPU code nor damage was found.
fn roots_without_code(roots: &[&Path], offers: &[Offer], damaged: &BTreeSet<Origin>) -> Vec<PathBuf> {
    let mut found: BTreeSet<&Path> = damaged.iter().map(|origin| &*origin.path).collect();
    for offer in offers {
        found.insert(&offer.origin.path);
        found.extend(offer.split.iter().flat_map(Split::archives).map(|archive| &*archive.path));
    }
    let mut without_code = Vec::new();
    for &root in roots {
        if found.range(root..).next().is_none_or(|path| !path.starts_with(root)) {
            without_code.push(root.to_path_buf());
        }
    }
    without_code
}

/// The code from which one piece is chosen.
struct Offer {
    origin: Origin,
    index: usize,
    targets: Vec<TargetId>,
    /// Whether it is a code object outside any bundle.
    is_bare: bool,
    /// Whether it starts its file, and so is in no host file.
    is_file: bool,
    split: Option<Split>,
    table_too_long: bool,
}

impl Offer {
    /// `None` for a bundle that is for other makers' GPUs.
    fn of(bundle: &Bundle) -> Found<Option<Self>> {
        let (format, rows) = (bundle.format(), bundle.table()?);
        let table_too_long =
            format == Format::Plain && plain::table_size(rows.iter().map(|row| &*row.id)) > LONGEST_TABLE;
        let rows: Vec<Row> = rows.into_iter().filter(|row| row.size > 0 && !row.id.starts_with("host-")).collect();
        if !matches!(format, Format::Compressed(_) | Format::Kpack) {
            for row in &rows {
                row.data_in(&bundle.data).map_err(|cut| bundle.damage(cut))?;
            }
        }
        let is_empty = rows.is_empty();
        // Where the table does not name a target, the code does.
        let rows = match rows.iter().all(|row| row.target.is_some()) {
            true => rows,
            false => bundle.entries().into_iter().map(|entry| Ok(entry?.row)).collect::<Found<_>>()?,
        };
        let is_bare = format == Format::Bare;
        let ours: Vec<Row> = rows.into_iter().filter(|row| is_bare || row.is_for_amdgpu()).collect();
        Ok((is_empty || !ours.is_empty()).then(|| Self {
            origin: bundle.origin.clone(),
            index: bundle.index,
            targets: ours.into_iter().filter_map(|row| row.target).collect(),
            is_bare,
            is_file: bundle.offset == 0 && !matches!(format, Format::Kpack | Format::Sections),
            split: bundle.split().cloned(),
            table_too_long,
        }))
    }

    fn pick(&self, gpu: &TargetId) -> Option<&TargetId> {
        let fitting = self.targets.iter().filter_map(|target| Some((Fit::of(target, gpu)?, target)));
        fitting.min_by_key(|&(fit, _)| fit).map(|(_, target)| target).filter(|_| !self.table_too_long)
    }

    /// If this is a file for one processor, and named for it, a name for all such files beside it.
    fn family(&self) -> Option<Origin> {
        let processor = self.targets.first().filter(|_| self.is_file)?.processor_name();
        let own = self.origin.members.last().cloned().unwrap_or_else(|| self.origin.path.to_string_lossy().into());
        let own = Path::new(&own);
        // The name may be that of the folder, as in `kernels/gfx942/gemm.co`.
        let family = own.ancestors().take(2).filter(|path| is_named_for(path, processor)).last()?.with_file_name("*");
        let is_for_one = self.targets.iter().all(|target| target.processor_name() == processor);
        is_for_one.then(|| match self.origin.members.split_last() {
            Some((_, outer)) => {
                hsaco_container::origin(self.origin.path.clone(), outer.into()).member(&family.to_string_lossy())
            }
            None => Origin::new(&family),
        })
    }
}

fn is_named_for(path: &Path, processor: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(processor))
}

/// Groups offers by file. A program chooses for itself among the bare code objects that it carries, and among files
/// that are named for their GPUs, so each of those sets becomes one offer. A file that was asked about stays itself.
fn by_file(offers: Vec<Offer>, roots: &[&Path]) -> Vec<Vec<Offer>> {
    let mut files: Vec<Vec<Offer>> = Vec::new();
    let mut numbers = HashMap::<Origin, usize>::default();
    for mut offer in offers {
        let is_root = offer.origin.members.is_empty() && roots.contains(&&*offer.origin.path);
        if let Some(family) = offer.family().filter(|_| !is_root) {
            (offer.origin, offer.is_bare) = (family, true);
        }
        let number = *numbers.entry(offer.origin.clone()).or_insert(files.len());
        files.resize_with(files.len().max(number + 1), Vec::new);
        match files[number].iter_mut().find(|other| offer.is_bare && other.is_bare) {
            Some(choices) => choices.targets.extend(offer.targets),
            None => files[number].push(offer),
        }
    }
    files
}

fn judge(file: &[Offer], gpu: &TargetId) -> Verdict {
    let settings = target::settings(gpu);
    let fewest = settings.iter().map(|setting| without_code_for(file, setting).count()).min().unwrap_or_default();
    let best: Vec<&TargetId> =
        settings.iter().filter(|setting| without_code_for(file, setting).count() == fewest).collect();
    let mut gaps: Vec<Gap> = Vec::new();
    for offer in without_code_for(file, best[0]) {
        let gap = gap(offer, best[0]);
        match gaps.iter_mut().find(|other| other.holds == gap.holds && other.table_too_long == gap.table_too_long) {
            Some(alike) => alike.bundles.push(offer.index),
            None => gaps.push(gap),
        }
    }
    let runs = gaps.is_empty();
    let only_as = if runs && best.len() < settings.len() { summarised(gpu, &best) } else { Vec::new() };
    let loads = in_order(best.iter().flat_map(|setting| file.iter().filter_map(|offer| offer.pick(setting))));
    Verdict { origin: file[0].origin.clone(), gpu: gpu.clone(), runs, only_as, bundles: file.len(), loads, gaps }
}

fn without_code_for<'a>(file: &'a [Offer], setting: &TargetId) -> impl Iterator<Item = &'a Offer> {
    file.iter().filter(|offer| offer.pick(setting).is_none())
}

fn gap(offer: &Offer, setting: &TargetId) -> Gap {
    // For one processor, clang wants each feature stated in every target or in none.
    let sibling = offer.targets.iter().find(|target| target.processor_name() == setting.processor_name());
    let sramecc = sibling.and_then(TargetId::sramecc).and(setting.sramecc());
    let xnack = sibling.and_then(TargetId::xnack).and(setting.xnack());
    let offload_arch = target::with_features(setting, sramecc, xnack);
    let missing_archives = match &offer.split {
        Some(split) => split.missing_archives(setting.processor_name()),
        None => Vec::new(),
    };
    Gap {
        bundles: vec![offer.index],
        holds: in_order(&offer.targets),
        offload_arch: (missing_archives.is_empty() && !offer.table_too_long).then_some(offload_arch),
        missing_archives,
        table_too_long: offer.table_too_long,
    }
}

/// Some of the settings of `gpu`, with a feature left out where either way will do.
fn summarised(gpu: &TargetId, settings: &[&TargetId]) -> Vec<TargetId> {
    let mut summary = Vec::new();
    for &setting in settings {
        let shorter = [
            target::with_features(gpu, gpu.sramecc(), setting.xnack()),
            target::with_features(gpu, setting.sramecc(), gpu.xnack()),
        ];
        let covered =
            shorter.into_iter().find(|shorter| target::settings(shorter).iter().all(|it| settings.contains(&it)));
        summary.push(covered.unwrap_or_else(|| setting.clone()));
    }
    in_order(&summary)
}

fn in_order<'a>(targets: impl IntoIterator<Item = &'a TargetId>) -> Vec<TargetId> {
    let mut targets: Vec<TargetId> = targets.into_iter().cloned().collect();
    targets.sort_by_cached_key(hsaco_gpu::target::listing_order);
    targets.dedup();
    targets
}
