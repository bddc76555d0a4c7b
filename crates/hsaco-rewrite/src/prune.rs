//! Cuts a file down to the code that some GPUs would load.

use std::collections::BTreeSet;
use std::path::Path;

use hsaco_container::{Bundle, Origin, Row};
use hsaco_gpu::TargetId;
use hsaco_io::{Region, Spool};
use hsaco_runtime::{pick, picks};

use super::plan::Job;
use super::repack::EntryEdit;
use super::{BundleReport, Error, FileReport, Report, Rewritten, open};

/// Keeps in each bundle of a library, program, DLL, bundle or wheel what the HIP runtime would pick for some GPUs.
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
    keep: Vec<TargetId>,
    compress: bool,
    force: bool,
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
        if self.keep.is_empty() {
            return Err(Error::refused(origin, "name at least one GPU to keep"));
        }
        let edits = |bundle: &Bundle, rows: &[Row]| {
            progress(&bundle.origin, bundle.data.size());
            self.edits(rows)
        };
        let job = Job {
            edits: &edits,
            only: None,
            compress: self.compress,
            need: None,
            force: self.force,
            spool: Spool::default(),
        };
        let mut pruned = Rewritten::plan(&job, origin, file)?;
        let report = &mut pruned.report;
        if report.files.is_empty() {
            return Err(report.obstacle().unwrap_or_else(|| Error::refused(origin, "it holds no AMD GPU code")));
        }
        if !self.force {
            check_all_find_code(origin, &report.files, &self.keep)?;
        }
        report.warnings.extend(unpruned_code(report));
        report.warnings.extend(self.keep.iter().filter_map(|gpu| lack_of_code(&report.files, gpu)));
        Ok(pruned)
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

/// A GPU without any code is most likely a slip, and the code for the one that was meant would be lost.
fn check_all_find_code(origin: &Origin, files: &[FileReport], gpus: &[TargetId]) -> Result<(), Error> {
    let bundles = files.iter().flat_map(|file| &file.bundles);
    let lacking = gpus.iter().filter(|gpu| bundles.clone().all(|bundle| pick(&bundle.kept, gpu).is_none()));
    let lacking: Vec<_> = lacking.map(TargetId::to_string).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    let there = match targets_in(bundles) {
        none if none.is_empty() => "none at all".to_owned(),
        targets => format!("code for {targets}"),
    };
    Err(Error::NeedsForce(format!("{origin}: no bundle has code for {}: there is {there}", lacking.join(" or "))))
}

/// What some bundles were built for, as a list.
fn targets_in<'a>(bundles: impl Iterator<Item = &'a BundleReport>) -> String {
    let rows = bundles.flat_map(|bundle| bundle.kept.iter().chain(&bundle.removed));
    let targets: BTreeSet<_> = rows.filter_map(|row| row.target.as_ref()).collect();
    let mut targets = Vec::from_iter(targets);
    targets.sort_by_key(|target| hsaco_gpu::target::listing_order(target));
    targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// One warning for all: a wheel can hold thousands of single code objects.
fn unpruned_code(report: &Report) -> Option<String> {
    let (first, why) = report.passed_over.first()?;
    Some(format!("{}: GPU code is left as it is: {why}", with_others(first, report.passed_over.len() - 1)))
}

fn with_others(first: &Origin, others: usize) -> String {
    match others {
        0 => first.to_string(),
        1 => format!("{first} and 1 more file"),
        more => format!("{first} and {more} more files"),
    }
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
