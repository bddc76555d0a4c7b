//! What changed between two builds, kernel by kernel.
//!
//! 1. Each side is read: the kernels' resources, and a digest of their bytes.
//! 2. Its kernels are paired with those of the other side.
//! 3. Only where the digests differ is the code read again, and decoded.

mod code;
mod hunks;
mod listing;
mod measure;
mod pair;
mod side;

use hsaco_container::Origin;
use hsaco_gpu::TargetId;
pub use measure::Measure;
use serde::Serialize;
use side::{Member, Side};

use super::{Error, Inputs, Kernel};

/// How to compare. The default compares each target with itself, and lists no instructions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Compares only the old code for the first GPU with the new code for the second.
    pub across: Option<(TargetId, TargetId)>,
    /// Fills in [`Change::instructions`].
    pub instructions: bool,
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
    /// If asked for, the lines of a unified diff of its instructions and those of the functions that it calls.
    pub instructions: Vec<String>,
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
    if let Some((inputs, _)) = saved.filter(|_| options.instructions) {
        return Err(Error(format!("{inputs}: saved JSON has no instructions to compare")));
    }
    let pairs = pair::pair(old_side.members().collect(), new_side.members().collect(), options.across.is_none());
    if pairs.is_empty() {
        return Err(Error(format!("neither {old} nor {new} has a kernel to compare")));
    }
    let to_decode = if saved.is_some() { Vec::new() } else { pairs_to_decode(&pairs, options.instructions) };
    let mut differing = code::compare(to_decode, options.instructions)?;
    let mut changes = Vec::new();
    for (number, &(old, new)) in pairs.iter().enumerate() {
        let instructions = differing.remove(&number);
        let (old_kernel, new_kernel) = (old.map(Member::kernel), new.map(Member::kernel));
        let differs = instructions.is_some() || old_kernel.map(Kernel::figures) != new_kernel.map(Kernel::figures);
        if differs && let Some(Member { object, .. }) = new.or(old) {
            changes.push(Change {
                origin: object.origin.clone(),
                target: object.target.clone(),
                old: old_kernel.cloned(),
                new: new_kernel.cloned(),
                instructions: instructions.unwrap_or_default(),
            });
        }
    }
    changes.sort_by_cached_key(|change| change.target.as_ref().map(hsaco_gpu::target::listing_order));
    Ok(Diff { unchanged: pairs.len() - changes.len(), changes, code_compared: saved.is_none() })
}

/// The pairs whose bytes may differ. If their figures do too, only a listing needs their instructions.
fn pairs_to_decode<'a>(pairs: &[pair::Pair<'a>], wants_lines: bool) -> Vec<code::Job<'a>> {
    let mut jobs = Vec::new();
    for (number, &pair) in pairs.iter().enumerate() {
        let (Some(old), Some(new)) = pair else { continue };
        if !old.has_same_bytes(&new) && (wants_lines || old.kernel().figures() == new.kernel().figures()) {
            jobs.push(code::Job { number, old, new });
        }
    }
    jobs
}
