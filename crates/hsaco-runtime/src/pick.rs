//! Which entry of a bundle the HIP runtime loads.

use hsaco_container::Row;
use hsaco_gpu::TargetId;

use crate::load::is_matched_when_plain;

/// The target of SPIR-V, which the runtime compiles for any GPU.
pub const SPIRV: &str = "amdgcnspirv";

/// How well code suits a GPU, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Processor,
    Generic,
    SpirV,
}

impl Fit {
    pub fn of(code: &TargetId, gpu: &TargetId) -> Option<Self> {
        if code.runs_on(gpu) {
            Some(if code.processor_name() == gpu.processor_name() { Self::Processor } else { Self::Generic })
        } else {
            (code.processor_name() == SPIRV).then_some(Self::SpirV)
        }
    }
}

/// The index of the row that is loaded on `gpu`: the first for its processor, else for its generic target, else
/// SPIR-V. A feature that `gpu` leaves unstated matches any row; [`picks`] tries each setting.
pub fn pick(rows: &[Row], gpu: &TargetId) -> Option<usize> {
    pick_among(rows, gpu, |_| true)
}

fn pick_among(rows: &[Row], gpu: &TargetId, counts: fn(&Row) -> bool) -> Option<usize> {
    let rows = rows.iter().enumerate().filter(|(_, row)| row.size > 0 && counts(row));
    rows.filter_map(|(index, row)| Some((Fit::of(row.target.as_ref()?, gpu)?, index))).min().map(|(_, index)| index)
}

/// The indices, in order, of every row that is loaded on one of `gpus` under some setting of its unstated features.
pub fn picks(rows: &[Row], gpus: &[TargetId]) -> Vec<usize> {
    let mut picked = Vec::new();
    for gpu in gpus.iter().flat_map(hsaco_gpu::target::settings) {
        // The first that fits may have an ID that some runtimes pass over.
        picked.extend(pick(rows, &gpu).into_iter().chain(pick_among(rows, &gpu, is_matched_when_plain)));
    }
    picked.sort_unstable();
    picked.dedup();
    picked
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(targets: &[&str], gpu: &str) -> Vec<usize> {
        let row = |target: &&str| {
            let id = format!("hipv4-amdgcn-amd-amdhsa--{target}");
            let target = Some(hsaco_gpu::target::from_file(target));
            Row { id, target, offset: 0, size: 1, image: None }
        };
        picks(&targets.iter().map(row).collect::<Vec<_>>(), &[gpu.parse().unwrap()])
    }

    #[test]
    fn the_processor_beats_its_generic_target_which_beats_spirv() {
        let targets = [SPIRV, "gfx11-generic", "gfx1100", "gfx1100"];
        assert_eq!(picked(&targets, "gfx1100"), [2]);
        assert_eq!(picked(&targets, "gfx1151"), [1]);
        assert_eq!(picked(&targets, "gfx90a"), [0]);
        assert_eq!(picked(&targets[1..], "gfx90a"), [0; 0]);
    }

    #[test]
    fn an_entry_that_hip_passes_over_does_not_displace_the_one_that_it_loads() {
        assert_eq!(picked(&["gfx1100:xnack-", "gfx1100"], "gfx1100"), [0, 1]);
    }

    #[test]
    fn an_unstated_feature_can_be_set_either_way() {
        let targets = ["gfx942:xnack+", "gfx942:xnack-", "gfx9-4-generic"];
        assert_eq!(picked(&targets, "gfx942"), [0, 1]);
        assert_eq!(picked(&targets, "gfx942:xnack-"), [1]);
        assert_eq!(picked(&targets[1..], "gfx942"), [0, 1]);
        assert_eq!(picked(&["gfx942", "gfx942:xnack+"], "gfx942"), [0]);
    }
}
