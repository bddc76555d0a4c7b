//! Cuts a file down to the code that some GPUs would load.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hsaco_container::{Origin, Row};
use hsaco_gpu::TargetId;
use hsaco_io::{Region, Spool};
use hsaco_runtime::{pick, picks};

use super::plan::{self, Job};
use super::repack::EntryEdit;
use super::{BundleReport, Error, FileReport, Report, Rewritten, open, with_others};

/// Keeps in each bundle of a library, program, DLL, bundle or wheel what the HIP runtime would pick for some GPUs. A
/// wheel also loses the files that are only for other GPUs.
///
/// ```
/// use hsaco::rewrite::Prune;
///
/// # let library = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/libsaxpy.so");
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path().join("small.so");
/// let pruned = Prune::keeping(["MI300X".parse()?]).plan(library)?;
/// assert!(pruned.new_size() < pruned.old_size() && pruned.warnings().is_empty());
/// pruned.save(output)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prune {
    pub(crate) keep: Vec<TargetId>,
    pub(crate) compress: bool,
    pub(crate) force: bool,
}

impl Prune {
    /// For a file that must go on running on all of `gpus`. A feature that one leaves unstated may be set either way.
    pub fn keeping(gpus: impl IntoIterator<Item = TargetId>) -> Self {
        Self { keep: gpus.into_iter().collect(), compress: false, force: false }
    }

    /// Whether plain bundles are compressed as well. Those that were compressed always stay so.
    #[must_use]
    pub fn compress(self, compress: bool) -> Self {
        Self { compress, ..self }
    }

    /// Whether to go ahead where the answer would be [`Error::NeedsForce`]: a GPU finds code in no bundle, or the file's
    /// runtime may be too old for compressed bundles. It also empties the libraries of a wheel that have nothing to keep.
    #[must_use]
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Works out the pruned form of the file at `path`, and writes nothing.
    pub fn plan(&self, path: impl AsRef<Path>) -> Result<Rewritten, Error> {
        self.plan_with_progress(path, |_, _| {})
    }

    /// The same, but `progress` is told each bundle's file and size when its turn comes, on any thread.
    pub fn plan_with_progress(
        &self,
        path: impl AsRef<Path>,
        progress: impl Fn(&Origin, u64) + Sync,
    ) -> Result<Rewritten, Error> {
        let (origin, file) = open(path.as_ref())?;
        self.plan_region(&origin, &file, progress)
    }

    pub(crate) fn plan_region(
        &self,
        origin: &Origin,
        file: &Region,
        progress: impl Fn(&Origin, u64) + Sync,
    ) -> Result<Rewritten, Error> {
        self.check_names_a_gpu(origin)?;
        let mut pruned = self.plan_as_part(origin, file, &progress)?;
        let report = &mut pruned.report;
        if report.files.is_empty() && report.loose.kept.is_empty() && report.removed.is_empty() {
            return Err(report.obstacle().unwrap_or_else(|| Error::refused(origin, "it holds no AMD GPU code")));
        }
        self.check_all_find_code(origin, report.bundles())?;
        self.add_warnings(report);
        Ok(pruned)
    }

    /// For a file that may well have nothing to prune, or no code for one of the GPUs.
    pub(crate) fn plan_as_part(
        &self,
        origin: &Origin,
        file: &Region,
        progress: &(dyn Fn(&Origin, u64) + Sync),
    ) -> Result<Rewritten, Error> {
        let job = Job {
            edits: &|bundle, rows| {
                progress(&bundle.origin, bundle.data.size());
                self.edits(rows)
            },
            keep: Some(&self.keep),
            only: None,
            compress: self.compress,
            need: None,
            force: self.force,
            spool: Spool::default(),
        };
        Rewritten::plan(&job, origin, file)
    }

    pub(crate) fn check_names_a_gpu(&self, origin: &Origin) -> Result<(), Error> {
        if self.keep.is_empty() { Err(Error::refused(origin, "name at least one GPU to keep")) } else { Ok(()) }
    }

    /// A GPU without any code is most likely a slip, and the code for the one that was meant would be lost.
    pub(crate) fn check_all_find_code<'a>(
        &self,
        origin: &Origin,
        bundles: impl Iterator<Item = &'a BundleReport> + Clone,
    ) -> Result<(), Error> {
        let lacking = self.keep.iter().filter(|gpu| bundles.clone().all(|bundle| pick(&bundle.kept, gpu).is_none()));
        let lacking: Vec<_> = lacking.map(TargetId::to_string).collect();
        if lacking.is_empty() || self.force {
            return Ok(());
        }
        let there = match targets_in(bundles) {
            none if none.is_empty() => "none at all".to_owned(),
            targets => format!("code for {targets}"),
        };
        Err(Error::NeedsForce(format!("{origin}: no bundle has code for {}: there is {there}", lacking.join(" or "))))
    }

    pub(crate) fn add_warnings(&self, report: &mut Report) {
        report.warnings.extend(unpruned_code(report));
        report.warnings.extend(self.keep.iter().filter_map(|gpu| lack_of_code(&report.files, gpu)));
    }

    fn edits(&self, rows: &[Row]) -> Vec<EntryEdit> {
        let mut edits = Vec::with_capacity(rows.len());
        let picked = picks(rows, &self.keep);
        for (index, row) in rows.iter().enumerate() {
            // The host's entry, and those for other makers' GPUs, are not the runtime's to pick.
            let stays = picked.contains(&index) || row.target.is_none() || !row.is_for_amdgpu();
            edits.push(if stays { EntryEdit::Keep } else { EntryEdit::Remove });
        }
        edits
    }
}

/// What some bundles were built for, as a list.
fn targets_in<'a>(bundles: impl Iterator<Item = &'a BundleReport>) -> String {
    let rows = bundles.flat_map(|bundle| bundle.kept.iter().chain(&bundle.removed));
    let targets: BTreeSet<_> = rows.filter_map(|row| row.target.as_ref()).collect();
    let mut targets = Vec::from_iter(targets);
    targets.sort_by_key(|target| hsaco_gpu::target::listing_order(target));
    targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// One warning for each reason: an install can hold many static archives.
fn unpruned_code(report: &Report) -> Vec<String> {
    let mut by_reason = BTreeMap::<&str, Vec<&Origin>>::new();
    // The archives of a split library are pruned as files of their own.
    for (origin, why) in report.passed_over.iter().filter(|&&(_, why)| why != plan::IS_SPLIT) {
        by_reason.entry(why).or_default().push(origin);
    }
    let mut warnings = Vec::new();
    for (why, files) in by_reason {
        warnings.push(format!("{}: GPU code is left as it is: {why}", with_others(files[0], files.len() - 1)));
    }
    warnings
}

/// A warning if any bundle has no code for `gpu`.
fn lack_of_code(files: &[FileReport], gpu: &TargetId) -> Option<String> {
    let all = files.iter().flat_map(|file| file.bundles.iter().map(move |bundle| (&file.origin, bundle)));
    let lacking: Vec<(_, &BundleReport)> = all.clone().filter(|(_, it)| pick(&it.kept, gpu).is_none()).collect();
    let (first, _) = lacking.first()?;
    let place = with_others(first, lacking.chunk_by(|left, right| left.0 == right.0).count() - 1);
    let mut warning = format!("{place}: no code for {gpu} in {} of {} bundles", lacking.len(), all.count());
    let targets = targets_in(lacking.iter().map(|&(_, bundle)| bundle));
    if !targets.is_empty() {
        warning += &format!(" (built for {targets})");
    }
    if let empty @ 1.. = lacking.iter().filter(|(_, bundle)| bundle.kept.is_empty()).count() {
        warning += &format!("; {empty} left empty");
    }
    Some(format!(
        "{warning}. On that GPU, a kernel of such a bundle fails when it is first used. Before ROCm 5.7, or with \
         HIP_ENABLE_DEFERRED_LOADING=0, the program cannot launch anything"
    ))
}
