//! What changed between two builds, kernel by kernel.
//!
//! 1. Each side is read: the kernels' resources, and digests of their bytes.
//! 2. Its kernels are paired with those of the other side.
//! 3. Only where the digests differ is the code object read again, and its code decoded.

mod align;
mod code;
mod digest;
mod graph;
mod hunks;
mod interface;
mod listing;
mod measure;
mod names;
mod pair;
mod places;
mod side;

use std::fmt;

use hsaco_container::Origin;
use hsaco_gpu::TargetId;
pub use measure::Measure;
use pair::Pair;
pub use pair::Pairing;
use serde::Serialize;
use side::{Member, Side};

use super::{Error, Inputs, Kernel};
use crate::explain::Mix;

/// How to compare. The default compares each target with itself, and lists no instructions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Compares only the old code for the first GPU with the new code for the second.
    pub across: Option<(TargetId, TargetId)>,
    /// Fills in [`Change::instructions`].
    pub instructions: bool,
    /// Fills in [`Change::old_hottest_loop`] and [`Change::new_hottest_loop`].
    pub loops: bool,
}

/// The answer of [`diff`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// By target, then in the order of the new side, with the removed kernels last.
    pub changes: Vec<Change>,
    /// How many kernels are the same on both sides.
    pub unchanged: usize,
    /// False if a side is saved JSON, which has no code.
    pub code_compared: bool,
    /// The kernels, changed or not, that were paired though their names differ.
    pub renamed: Vec<Renamed>,
}

/// Two names that are taken to be one kernel's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Renamed {
    /// Its mangled name on the old side.
    pub old: String,
    /// And on the new.
    pub new: String,
    /// Its target on the new side.
    pub target: Option<TargetId>,
    /// Why they were paired.
    pub paired_by: Pairing,
}

/// A kernel that was added, removed or changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Its file on the new side, or on the old if it was removed.
    #[serde(flatten)]
    pub origin: Origin,
    /// Its target on that side.
    pub target: Option<TargetId>,
    /// `None` if it was added.
    pub old: Option<Kernel>,
    /// `None` if it was removed.
    pub new: Option<Kernel>,
    /// If asked for, the lines of a unified diff of its instructions, and of the functions and constants
    /// that it reaches.
    pub instructions: Vec<String>,
    /// What differs beside its figures. Where those differ too, code and constants are compared only for a listing.
    pub differences: Vec<Difference>,
    /// Why the two were paired, if their names differ.
    pub paired_by: Option<Pairing>,
    /// If asked for, and both sides have the kernel, the mix of the old one's hottest loop. Of the loops with none
    /// inside, that is the one with most matrix instructions, then the deepest, then the longest.
    pub old_hottest_loop: Option<Mix>,
    /// And of the new one's.
    pub new_hottest_loop: Option<Mix>,
}

/// One thing in which two kernels differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Where it is.
    pub part: Part,
    /// A field of the descriptor, or an argument as in `argument 2`. Empty for instructions and constants.
    pub name: String,
    /// What that was, if it was there.
    pub old: Option<String>,
    /// What it is now.
    pub new: Option<String>,
}

/// What a kernel is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Its own, and those of the functions that it reaches.
    Instructions,
    /// The data in the file that those refer to.
    Constants,
    /// How the hardware starts it.
    Descriptor,
    /// What it is passed.
    Arguments,
}

impl Difference {
    fn between(part: Part, name: &str, [old, new]: [Option<String>; 2]) -> Self {
        Self { part, name: name.to_owned(), old, new }
    }
}

/// `float_round_mode_32 0 → 1`, or `other constants`.
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [old, new] = [&self.old, &self.new].map(|value| value.as_deref().unwrap_or("none"));
        match self.part {
            Part::Instructions => f.write_str("other instructions"),
            Part::Constants => f.write_str("other constants"),
            Part::Descriptor => write!(f, "{} {old} → {new}", self.name),
            Part::Arguments => write!(f, "{}: {old} → {new}", self.name),
        }
    }
}

impl Change {
    /// The new kernel, or the old if it was removed.
    pub fn kernel(&self) -> &Kernel {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has a side")
    }
}

/// Compares the kernels of two builds. Either may also be one file with the output of `hsaco kernels --json`.
///
/// It is an error if any part is damaged, since its kernels would seem to be gone, or if there is nothing to compare.
pub fn diff(old: &Inputs, new: &Inputs, options: &DiffOptions) -> Result<Diff, Error> {
    let (old_gpu, new_gpu) = options.across.as_ref().map(|(old, new)| (old, new)).unzip();
    let (old_side, new_side) = (Side::read(old, old_gpu)?, Side::read(new, new_gpu)?);
    let saved = [(old, &old_side), (new, &new_side)].into_iter().find(|(_, side)| side.is_saved);
    if let Some((inputs, _)) = saved.filter(|_| options.instructions || options.loops) {
        return Err(Error(format!("{inputs}: saved JSON has no instructions to compare")));
    }
    let pairs = pair::pair(old_side.members().collect(), new_side.members().collect(), options.across.is_none());
    if pairs.is_empty() {
        return Err(Error(format!("neither {old} nor {new} has a kernel to compare")));
    }
    let mut findings = code::compare(jobs(&pairs, options))?;
    let (mut changes, mut renamed) = (Vec::new(), Vec::new());
    for (number, &Pair { old, new, by }) in pairs.iter().enumerate() {
        let Some(Member { object, .. }) = new.or(old) else { continue };
        let (old, new) = (old.map(Member::kernel), new.map(Member::kernel));
        if let (Some(old), Some(new), Some(paired_by)) = (old, new, by) {
            let target = object.target.clone();
            renamed.push(Renamed { old: old.name.clone(), new: new.name.clone(), target, paired_by });
        }
        let code::Finding { differences, lines, hottest_loops } = findings.remove(&number).unwrap_or_default();
        let has_new_name = by.is_some_and(|by| by != Pairing::BuildHash);
        if has_new_name || !differences.is_empty() || old.map(Kernel::figures) != new.map(Kernel::figures) {
            changes.push(Change {
                origin: object.origin.clone(),
                target: object.target.clone(),
                old: old.cloned(),
                new: new.cloned(),
                instructions: lines,
                differences,
                paired_by: by,
                old_hottest_loop: hottest_loops[0],
                new_hottest_loop: hottest_loops[1],
            });
        }
    }
    changes.sort_by_cached_key(|change| change.target.as_ref().map(hsaco_gpu::target::listing_order));
    Ok(Diff { unchanged: pairs.len() - changes.len(), changes, code_compared: saved.is_none(), renamed })
}

/// The pairs that need a closer look. If their figures differ, only a listing needs their instructions.
fn jobs<'a>(pairs: &[Pair<'a>], options: &DiffOptions) -> Vec<code::Job<'a>> {
    let (wants_lines, wants_loops) = (options.instructions, options.loops);
    let mut jobs = Vec::new();
    for (number, pair) in pairs.iter().enumerate() {
        let Some((old, new)) = pair.old.zip(pair.new) else { continue };
        let Some((old_digests, new_digests)) = old.digests().zip(new.digests()) else { continue };
        let has_same_figures = old.kernel().figures() == new.kernel().figures();
        let decodes = !old_digests.has_same_code(&new_digests) && (wants_lines || has_same_figures);
        if decodes
            || wants_loops && (!has_same_figures || pair.by.is_some())
            || old_digests.interface != new_digests.interface
        {
            jobs.push(code::Job { number, old, new, has_same_figures, decodes, wants_lines, wants_loops });
        }
    }
    jobs
}
