//! What `prune` did, as the command and the bindings tell it.

use std::collections::BTreeMap;

use hsaco_container::Origin;
use serde::Serialize;

use crate::{BundleReport, FileReport, Report};

/// As JSON it is a promise: fields may be added, never changed.
#[derive(Serialize)]
pub struct Summary<'a> {
    pub old_size: u64,
    pub new_size: u64,
    pub targets: Vec<TargetSummary>,
    pub files: Vec<FileSummary<'a>>,
    pub removed: Vec<Removed<'a>>,
    pub warnings: &'a [String],
}

impl<'a> Summary<'a> {
    pub fn of(old_size: u64, new_size: u64, done: &'a Report) -> Self {
        Self {
            old_size,
            new_size,
            targets: targets(done.bundles()),
            files: done.files.iter().map(FileSummary::of).collect(),
            removed: done.removed.iter().map(|(origin, size)| Removed { origin, size: *size }).collect(),
            warnings: &done.warnings,
        }
    }
}

/// The entries for one target that were all kept, or all removed.
#[derive(Serialize)]
pub struct TargetSummary {
    pub target: String,
    pub kept: bool,
    pub objects: usize,
    pub size: u64,
}

#[derive(Serialize)]
pub struct Removed<'a> {
    #[serde(flatten)]
    pub origin: &'a Origin,
    pub size: u64,
}

#[derive(Serialize)]
pub struct FileSummary<'a> {
    #[serde(flatten)]
    pub origin: &'a Origin,
    pub bundles: usize,
    pub empty_bundles: usize,
    pub old_size: u64,
    pub new_size: u64,
}

impl<'a> FileSummary<'a> {
    fn of(file: &'a FileReport) -> Self {
        Self {
            origin: &file.origin,
            bundles: file.bundles.len(),
            empty_bundles: file.bundles.iter().filter(|bundle| bundle.kept.is_empty()).count(),
            old_size: file.old_size,
            new_size: file.new_size,
        }
    }
}

/// Those that were kept come first.
fn targets<'a>(bundles: impl Iterator<Item = &'a BundleReport>) -> Vec<TargetSummary> {
    let mut targets = BTreeMap::new();
    for bundle in bundles {
        for (kept, rows) in [(true, &bundle.kept), (false, &bundle.removed)] {
            for (target, size) in rows.iter().filter_map(|row| Some((row.target.as_ref()?, row.size))) {
                let new = || TargetSummary { target: target.to_string(), kept, objects: 0, size: 0 };
                let sum = targets.entry((!kept, hsaco_gpu::target::listing_order(target))).or_insert_with(new);
                (sum.objects, sum.size) = (sum.objects + 1, sum.size.saturating_add(size));
            }
        }
    }
    targets.into_values().collect()
}
