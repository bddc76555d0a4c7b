//! One of the two builds: its kernels, and the way back to their code.

use std::collections::BTreeSet;
use std::sync::Arc;

use hsaco_container::BundleHandle;
use hsaco_gpu::TargetId;
use hsaco_runtime::Fit;

use super::digest::Digests;
use crate::inputs::Files;
use crate::inventory::survey;
use crate::{CodeObject, Error, Inputs, Inventory, Kernel, Object, saved, sound_and_damaged};

/// Enough of a file to tell JSON by.
const START_SIZE: u64 = 256;

pub struct Side {
    /// Saved JSON has no code.
    objects: Vec<(Object, Option<Code>)>,
    pub is_saved: bool,
}

pub struct Code {
    pub handle: Arc<BundleHandle>,
    /// Its number among the handle's entries.
    pub entry: usize,
    /// One for each kernel.
    digests: Vec<Digests>,
}

/// One kernel of a side.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub object: &'a Object,
    pub code: Option<&'a Code>,
    pub index: usize,
}

impl<'a> Member<'a> {
    pub fn kernel(self) -> &'a Kernel {
        &self.object.kernels[self.index]
    }

    pub fn digests(self) -> Option<Digests> {
        Some(self.code?.digests[self.index])
    }
}

impl Side {
    /// With a `gpu`, only the one target that suits it best is kept.
    pub fn read(inputs: &Inputs, gpu: Option<&TargetId>) -> Result<Self, Error> {
        let inputs = inputs.opened()?;
        let mut side = match saved_inventory(&inputs).map_err(|cause| Error(format!("{inputs}: {cause}")))? {
            Some(inventory) => Self::of_saved(inventory, &inputs)?,
            None => Self::of_code(&inputs)?,
        };
        if let Some(gpu) = gpu {
            let target = side.target_for(gpu).map_err(|cause| Error(format!("{inputs} {cause}")))?;
            side.objects.retain(|(object, _)| object.target.as_ref() == Some(&target));
        }
        Ok(side)
    }

    fn of_saved(Inventory { mut objects, damage }: Inventory, inputs: &Inputs) -> Result<Self, Error> {
        if let Some(first) = damage.first() {
            return Err(Error(format!("{inputs} was saved from a damaged input: {first}")));
        }
        if objects.is_empty() {
            return Err(Error(format!("{inputs} lists no kernels")));
        }
        objects.retain(|object| inputs.wants_target(object.target.as_ref()));
        if let Some(wanted) = inputs.kernel_filter() {
            for object in &mut objects {
                object.kernels.retain(|kernel| wanted(&kernel.name));
            }
        }
        Ok(Self { objects: objects.into_iter().map(|object| (object, None)).collect(), is_saved: true })
    }

    fn of_code(inputs: &Inputs) -> Result<Self, Error> {
        let (objects, damage) = sound_and_damaged(survey(inputs, |bundle| {
            let handle = Arc::new(BundleHandle::of(bundle, matches!(inputs.files, Files::Paths(_))));
            move |entry, object: &CodeObject| {
                Some(Code { handle: handle.clone(), entry, digests: Digests::of_kernels(object) })
            }
        }));
        // A side that lacks only the wanted targets has lost or gained their kernels.
        match &damage[..] {
            [] if objects.is_empty() && (inputs.wants_target(None) || inputs.search().next().is_none()) => {
                Err(Error(format!("no compiled AMD GPU code in {inputs}")))
            }
            [] => Ok(Self { objects, is_saved: false }),
            [only] => Err(only.clone()),
            [first, ..] => Err(Error(format!("{first} (the first of {} damaged parts)", damage.len()))),
        }
    }

    fn target_for(&self, gpu: &TargetId) -> Result<TargetId, String> {
        let targets: BTreeSet<&TargetId> =
            self.objects.iter().filter_map(|(object, _)| object.target.as_ref()).collect();
        let Some(best) = targets.iter().filter_map(|target| rank(target, gpu)).min() else {
            return Err(format!("has no code for {gpu}; it has {}", list(targets)));
        };
        let winners: Vec<_> = targets.into_iter().filter(|target| rank(target, gpu) == Some(best)).collect();
        match winners[..] {
            [only] => Ok(only.clone()),
            _ => Err(format!("has more than one target for {gpu}; name one of {}", list(winners))),
        }
    }

    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        self.objects.iter().flat_map(|(object, code)| {
            (0..object.kernels.len()).map(move |index| Member { object, code: code.as_ref(), index })
        })
    }
}

/// Lower is better, and the GPU's own target is best. `None` if it would not load.
fn rank(target: &TargetId, gpu: &TargetId) -> Option<(bool, Fit)> {
    Some((target != gpu, Fit::of(target, gpu)?))
}

fn list<'a>(targets: impl IntoIterator<Item = &'a TargetId>) -> String {
    targets.into_iter().map(TargetId::to_string).collect::<Vec<_>>().join(", ")
}

/// `None` if the input is not JSON.
fn saved_inventory(inputs: &Inputs) -> Result<Option<Inventory>, Error> {
    match &inputs.files {
        Files::Open(_, file) if saved::is_json(&file.window(0, START_SIZE).load().map_err(Error::new)?) => {
            file.with_bytes(saved::read_baseline).map_err(Error::new)?.map(Some)
        }
        _ => Ok(None),
    }
}
