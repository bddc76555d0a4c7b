//! The verdict on one file for one GPU.

use hsaco_gpu::{TargetId, target};
use hsaco_runtime::{Refusal, Release, release};

use super::files::{File, Offer};
use super::{Gap, Verdict};

#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub gpu: &'a TargetId,
    /// The GPUs that come before it in the same machine.
    pub earlier: &'a [TargetId],
}

pub(super) fn judge(file: &File, question: Question) -> Verdict {
    let (gpu, rocm) = (question.gpu, file.runtime.release);
    let settings = target::settings(gpu);
    let mut outcomes = Vec::new();
    for setting in &settings {
        outcomes.push((setting, refusals(file, Question { gpu: setting, ..question }, rocm)));
    }
    let fewest = outcomes.iter().map(|(_, refusals)| refusals.len()).min().unwrap_or_default();
    outcomes.retain(|(_, refusals)| refusals.len() == fewest);
    let best: Vec<&TargetId> = outcomes.iter().map(|&(setting, _)| setting).collect();
    let mut gaps = gaps(&outcomes[0].1, best[0]);
    if let Some(needed) = file.runtime.floor.filter(|&needed| gaps.is_empty() && rocm < needed) {
        gaps.push(refused_whole(file, format!("host code that calls functions of ROCm {needed}")));
    }
    let runs = gaps.is_empty();
    let mut loads = Vec::new();
    for setting in &best {
        loads.extend(file.offers.iter().flat_map(|offer| load(offer, Question { gpu: setting, ..question }, rocm)));
    }
    Verdict {
        origin: file.origin.clone(),
        gpu: gpu.clone(),
        runs,
        only_as: if runs && best.len() < settings.len() { summarised(gpu, &best) } else { Vec::new() },
        bundles: file.offers.len(),
        loads: in_order(loads),
        gaps,
        rocm,
        rocm_source: file.runtime.source,
        oldest_rocm: oldest_release(file, question, &settings),
    }
}

fn load<'a>(offer: &'a Offer, question: Question, release: Release) -> Result<&'a TargetId, Refusal> {
    // The code that is first taken from kpack archives goes to every GPU.
    let earlier = if offer.split.is_some() { question.earlier } else { &[] };
    let own = offer.choices.load(question.gpu, release)?;
    match earlier.iter().find_map(|gpu| offer.choices.load(gpu, release).ok()) {
        Some(first) if first.processor_name() == own.processor_name() => Ok(own),
        Some(first) if first.runs_on(question.gpu) => Ok(first),
        Some(first) => Err(Refusal::KpackForOtherGpu(first.clone())),
        None => Ok(own),
    }
}

fn refusals<'a>(file: &'a File, question: Question, release: Release) -> Vec<(&'a Offer, Refusal)> {
    file.offers.iter().filter_map(|offer| Some((offer, load(offer, question, release).err()?))).collect()
}

fn oldest_release(file: &File, question: Question, settings: &[TargetId]) -> Option<Release> {
    release::steps_from(file.runtime.oldest).into_iter().find(|&release| {
        settings.iter().any(|gpu| file.offers.iter().all(|it| load(it, Question { gpu, ..question }, release).is_ok()))
    })
}

fn gaps(refusals: &[(&Offer, Refusal)], setting: &TargetId) -> Vec<Gap> {
    let mut gaps: Vec<Gap> = Vec::new();
    for (offer, refusal) in refusals {
        let gap = gap(offer, refusal, setting);
        match gaps.iter_mut().find(|other| other.holds == gap.holds && other.refusal == gap.refusal) {
            Some(alike) => alike.bundles.push(offer.index),
            None => gaps.push(gap),
        }
    }
    gaps
}

fn gap(offer: &Offer, refusal: &Refusal, setting: &TargetId) -> Gap {
    let lacks_code = *refusal == Refusal::NoCode;
    let missing_archives = match &offer.split {
        Some(split) if lacks_code || *refusal == Refusal::SpirVInKpack => {
            split.missing_archives(setting.processor_name())
        }
        _ => Vec::new(),
    };
    Gap {
        bundles: vec![offer.index],
        holds: in_order(offer.choices.targets()),
        offload_arch: (lacks_code && missing_archives.is_empty()).then(|| offload_arch(offer, setting)),
        missing_archives,
        table_too_long: *refusal == Refusal::TableTooLong,
        refusal: (!lacks_code).then(|| refusal.to_string()),
    }
}

/// For one processor, clang wants each feature stated in every target or in none.
fn offload_arch(offer: &Offer, setting: &TargetId) -> TargetId {
    let sibling = offer.choices.targets().find(|target| target.processor_name() == setting.processor_name());
    let sramecc = sibling.and_then(TargetId::sramecc).and(setting.sramecc());
    let xnack = sibling.and_then(TargetId::xnack).and(setting.xnack());
    target::with_features(setting, sramecc, xnack)
}

/// A gap for something that keeps all of a file from running.
pub(super) fn refused_whole(file: &File, refusal: String) -> Gap {
    Gap {
        bundles: file.offers.iter().map(|offer| offer.index).collect(),
        holds: in_order(file.targets()),
        offload_arch: None,
        missing_archives: Vec::new(),
        table_too_long: false,
        refusal: Some(refusal),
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

pub(super) fn in_order<'a>(targets: impl IntoIterator<Item = &'a TargetId>) -> Vec<TargetId> {
    let mut targets: Vec<TargetId> = targets.into_iter().cloned().collect();
    targets.sort_by_cached_key(hsaco_gpu::target::listing_order);
    targets.dedup();
    targets
}
