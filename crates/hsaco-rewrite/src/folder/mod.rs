//! Prunes a whole install.
//!
//! `tree` lists it and `survey` reads the tables of its files, which is enough to refuse the job or to say what goes.
//! Then each library is planned and written in turn, `in_place` or into a `copy`.

mod copy;
mod in_place;
mod survey;
mod tree;

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use hsaco_container::Origin;
use hsaco_io::Region;
use rayon::prelude::*;
use survey::Holding;
use tree::{EntryKind, Tree};

use super::loose::{self, Node, Part};
use super::{BundleReport, Error, Prune, Report, Rewritten};

/// Each holds descriptors, and memory for what it has compressed. Its bundles go on all cores.
const FILES_AT_ONCE: usize = 8;

/// Where a pruned folder goes.
#[derive(Clone, Copy, Debug)]
pub enum FolderOutput<'a> {
    /// A dry run.
    Nowhere,
    InPlace,
    /// A folder that is not there yet, or is empty.
    Copy(&'a Path),
}

/// What was done to a folder, or would be.
#[derive(Debug)]
pub struct PrunedFolder {
    /// Of all its files, each once however many names it has.
    pub old_size: u64,
    pub new_size: u64,
    pub report: Report,
}

type Progress<'a> = &'a (dyn Fn(&Origin, u64) + Sync);

/// Prunes the libraries under `folder`, and removes its loose files for other GPUs. `progress` is told each bundle's
/// file and size when its turn comes, on any thread.
pub fn prune_folder(
    prune: &Prune,
    folder: &Path,
    output: FolderOutput,
    progress: Progress,
) -> Result<PrunedFolder, Error> {
    let origin = Origin::new(folder);
    prune.check_names_a_gpu(&origin)?;
    if let FolderOutput::Copy(target) = output {
        copy::check_target(folder, target)?;
    }
    let tree = Tree::list(folder)?;
    let surveyed: Vec<_> = tree.files.par_iter().map(|names| survey::file(prune, &tree.origin(names[0]))).collect();
    let holdings = surveyed.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut report = Report::default();
    let removals = loose::removals(&parts(&tree, &holdings), &prune.keep, prune.force, &mut report);
    check_finds_code(prune, &origin, &holdings)?;
    let mut stays = vec![true; tree.entries.len()];
    removals.iter().for_each(|&index| stays[index] = false);
    let work = Work { prune, tree: &tree, holdings: &holdings, stays: &stays, progress };
    let outcomes = match output {
        FolderOutput::Nowhere => work.for_each_file(|_, _| Ok(()))?,
        FolderOutput::InPlace => in_place::prune(&work, &removals)?,
        FolderOutput::Copy(target) => copy::prune(&work, target, &mut report)?,
    };
    let mut new_size = 0;
    for outcome in outcomes {
        new_size += outcome.new_size;
        report.append(outcome.report);
    }
    prune.add_warnings(&mut report);
    let old_size = tree.files.iter().map(|names| tree.entries[names[0]].metadata.len()).sum();
    Ok(PrunedFolder { old_size, new_size, report })
}

fn parts<'a>(tree: &'a Tree, holdings: &'a [Holding]) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for (index, entry) in tree.entries.iter().enumerate() {
        let node = match &entry.kind {
            EntryKind::File(file) => match &holdings[*file] {
                Holding::Loose(code) => Node::Code(code),
                Holding::Nothing => Node::OtherFile,
                _ => Node::Fixed,
            },
            EntryKind::Folder => Node::Folder,
            EntryKind::Link(target) => Node::Link(target.as_deref()),
            EntryKind::Special => Node::Fixed,
        };
        let size = if entry.metadata.is_file() { entry.metadata.len() } else { 0 };
        parts.push(Part { origin: tree.origin(index), path: &entry.path, size, node });
    }
    parts
}

fn check_finds_code(prune: &Prune, folder: &Origin, holdings: &[Holding]) -> Result<(), Error> {
    let all = BundleReport { kept: holdings.iter().flat_map(Holding::rows).cloned().collect(), removed: Vec::new() };
    if all.kept.is_empty() {
        return Err(Error::refused(folder, "it holds no AMD GPU code that can be pruned"));
    }
    prune.check_all_find_code(folder, [&all].into_iter())
}

struct Work<'a> {
    prune: &'a Prune,
    tree: &'a Tree,
    /// For each of the tree's files.
    holdings: &'a [Holding],
    /// For each of the tree's entries.
    stays: &'a [bool],
    progress: Progress<'a>,
}

/// What became of one file.
#[derive(Default)]
struct Outcome {
    new_size: u64,
    report: Report,
}

impl Work<'_> {
    /// Plans each file that stays. `write` gets its entries that stay, and its new form if it has one.
    fn for_each_file(
        &self,
        write: impl Fn(&[usize], Option<&Rewritten>) -> Result<(), Error> + Sync,
    ) -> Result<Vec<Outcome>, Error> {
        let (waiting, has_failed) = (Mutex::new(0..self.tree.files.len()), AtomicBool::new(false));
        let workers = (0..FILES_AT_ONCE).into_par_iter().with_max_len(1);
        let mut outcomes: Vec<_> = workers.flat_map_iter(|_| self.take_turns(&waiting, &has_failed, &write)).collect();
        outcomes.sort_by_key(|&(file, _)| file);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    fn take_turns(
        &self,
        waiting: &Mutex<std::ops::Range<usize>>,
        has_failed: &AtomicBool,
        write: &impl Fn(&[usize], Option<&Rewritten>) -> Result<(), Error>,
    ) -> Vec<(usize, Result<Outcome, Error>)> {
        let mut outcomes = Vec::new();
        while !has_failed.load(Ordering::Relaxed)
            && let Some(file) = waiting.lock().ok().and_then(|mut waiting| waiting.next())
        {
            let outcome = self.prune_file(file, write);
            has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
            outcomes.push((file, outcome));
        }
        outcomes
    }

    fn prune_file(
        &self,
        file: usize,
        write: &impl Fn(&[usize], Option<&Rewritten>) -> Result<(), Error>,
    ) -> Result<Outcome, Error> {
        let names: Vec<usize> = self.tree.files[file].iter().copied().filter(|&name| self.stays[name]).collect();
        let Some(&first) = names.first() else { return Ok(Outcome::default()) };
        let (origin, mut report) = (self.tree.origin(first), Report::default());
        let new = match &self.holdings[file] {
            Holding::Nothing => None,
            Holding::Loose(code) if !code.is_for_rewriting(&self.prune.keep) => None,
            Holding::Left { why, .. } => {
                report.warnings.extend(why.clone());
                None
            }
            Holding::Loose(_) | Holding::Library(_) => self.plan(&origin, &mut report)?,
        };
        let new = new.filter(Rewritten::is_changed);
        let new_size = new.as_ref().map_or(self.tree.entries[first].metadata.len(), Rewritten::new_size);
        if new.is_none() {
            (self.progress)(&origin, new_size);
        }
        write(&names, new.as_ref())?;
        Ok(Outcome { new_size, report })
    }

    /// One file that cannot be rewritten must not stop the others.
    fn plan(&self, origin: &Origin, report: &mut Report) -> Result<Option<Rewritten>, Error> {
        let file = Region::open(&origin.path).map_err(Error::io(&origin.path))?;
        match self.prune.plan_as_part(origin, &file, self.progress) {
            Ok(mut new) => {
                *report = std::mem::take(&mut new.report);
                Ok(Some(new))
            }
            Err(Error::Damaged(why) | Error::Refused(why) | Error::NeedsForce(why)) => {
                report.warnings.push(format!("{why}; it is left as it is"));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}
