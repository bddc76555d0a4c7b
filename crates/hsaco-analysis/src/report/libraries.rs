//! The libraries of an install, and what pruning them would save.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use hsaco_container::{Bundle, Format, Origin, Row, Split};
use hsaco_gpu::{TargetId, target};
use hsaco_runtime::{Fit, picks};
use serde::Serialize;

use crate::Object;

/// What a bundle takes in its file.
pub(super) struct StoredBundle {
    format: Format,
    is_loose: bool,
    is_in_section: bool,
    /// Each with its share of the bundle's bytes as its size.
    rows: Vec<Row>,
}

impl StoredBundle {
    pub fn of(bundle: &Bundle) -> Self {
        let mut rows = bundle.table().unwrap_or_default();
        if let Some(split) = bundle.split() {
            rows.iter_mut().zip(split.places()).for_each(|(row, (_, place))| row.size = place.end - place.start);
        } else {
            let share = bundle.data.size() as f64 / rows.iter().map(|row| row.size as f64).sum::<f64>();
            rows.iter_mut().for_each(|row| row.size = (row.size as f64 * share).ceil() as u64);
        }
        let is_loose = bundle.host.is_none() && !bundle.split().is_some_and(Split::has_library);
        Self { format: bundle.format(), is_loose, is_in_section: bundle.section.is_some(), rows }
    }

    fn size(&self) -> u64 {
        self.rows.iter().map(|row| row.size).sum()
    }

    /// The bytes that pruning for `gpu` removes. `object` is its first, and `is_in_set` says that its file is named
    /// for a GPU.
    fn saving(&self, gpu: &TargetId, object: &Object, is_in_set: bool) -> u64 {
        let kept = match self.format {
            Format::Bare if is_in_set && !fits(object.target.as_ref(), gpu) => 0,
            Format::Kpack => self.rows.iter().filter(|row| fits(row.target.as_ref(), gpu)).map(|row| row.size).sum(),
            Format::Plain | Format::Compressed(_) if self.is_loose || self.is_in_section => {
                picks(&self.rows, std::slice::from_ref(gpu)).into_iter().map(|index| self.rows[index].size).sum()
            }
            _ => self.size(),
        };
        self.size() - kept
    }
}

fn fits(code: Option<&TargetId>, gpu: &TargetId) -> bool {
    code.is_some_and(|code| Fit::of(code, gpu).is_some())
}

/// What pruning to one GPU would do.
#[derive(Serialize)]
pub(super) struct Saving {
    gpu: TargetId,
    /// The bytes of all GPU code, as it is stored.
    size: u64,
    saved: u64,
    /// How many libraries have no code for it, and so are left as they are.
    lacking: usize,
}

/// A library is a file, or all the loose files of one folder that are named for their GPUs.
pub(super) struct Libraries {
    pub names: Vec<Origin>,
    /// For each object, the number of its library.
    pub of_object: Vec<usize>,
}

impl Libraries {
    pub fn of(objects: &[Object], bundles: &[Arc<StoredBundle>], roots: &[&Path]) -> Self {
        let roots: BTreeSet<_> = roots.iter().copied().collect();
        let (mut names, mut of_object, mut numbers) = (Vec::new(), Vec::new(), HashMap::default());
        for (object, bundle) in objects.iter().zip(bundles) {
            let name = bundle.is_loose.then(|| set_of(&object.origin, &roots)).flatten();
            let name = name.unwrap_or_else(|| object.origin.clone());
            let number = *numbers.entry(name.clone()).or_insert(names.len());
            if number == names.len() {
                names.push(name);
            }
            of_object.push(number);
        }
        Self { names, of_object }
    }

    /// For each processor that has code of its own.
    pub fn savings(&self, objects: &[Object], bundles: &[Arc<StoredBundle>]) -> Vec<Saving> {
        let targets = objects.iter().filter_map(|object| object.target.as_ref()).filter(|it| !target::is_generic(it));
        let gpus: BTreeSet<_> = targets.map(|it| target::with_features(it, None, None)).collect();
        let mut gpus: Vec<_> = gpus.into_iter().filter(|gpu| target::processor(gpu).is_some()).collect();
        gpus.sort_by_cached_key(target::listing_order);
        gpus.into_iter().map(|gpu| self.saving(gpu, objects, bundles)).collect()
    }

    fn saving(&self, gpu: TargetId, objects: &[Object], bundles: &[Arc<StoredBundle>]) -> Saving {
        let mut has_code = vec![false; self.names.len()];
        for (object, &library) in objects.iter().zip(&self.of_object) {
            has_code[library] |= fits(object.target.as_ref(), &gpu);
        }
        let (mut size, mut saved) = (0, 0);
        for (number, (bundle, object)) in bundles.iter().zip(objects).enumerate() {
            if number > 0 && Arc::ptr_eq(bundle, &bundles[number - 1]) {
                continue;
            }
            let library = self.of_object[number];
            size += bundle.size();
            if has_code[library] {
                saved += bundle.saving(&gpu, object, self.names[library] != object.origin);
            }
        }
        Saving { gpu, size, saved, lacking: has_code.iter().filter(|&&has_code| !has_code).count() }
    }
}

/// The innermost folder whose files are named for GPUs. A small archive of them, as AOTriton has, belongs to its folder.
fn set_of(file: &Origin, roots: &BTreeSet<&Path>) -> Option<Origin> {
    let root = file.path.ancestors().find(|folder| roots.contains(folder))?;
    let mut labels = hsaco_runtime::labels(file, root);
    hsaco_runtime::drop_repeated(&mut labels);
    let in_folder = labels.iter().rfind(|label| label.set.members.last().is_none_or(|member| member != "*"));
    Some(in_folder.or(labels.last())?.set.clone())
}
