//! Which files count for a GPU.
//!
//! Where files or folders are named for GPUs, a program takes the one for its own. So what lies under another GPU's
//! name does not count, but each such set must have something for this one. A set gets one verdict, as `FOLDER/*`.

use std::collections::BTreeSet;

use foldhash::HashMap;
use hsaco_container::Origin;
use hsaco_gpu::{TargetId, target};
use hsaco_runtime::{Choices, Release, tensile};

use super::Verdict;
use super::files::{File, Offer, Survey};
use super::judge::{Question, in_order, judge, refused_whole};
use super::runtime::Runtime;

struct Set<'a> {
    origin: &'a Origin,
    /// The number of its first file.
    place: usize,
    runtime: Runtime,
    /// Those of all its files.
    targets: BTreeSet<&'a TargetId>,
    /// Those of the files that are for the GPU.
    choices: BTreeSet<&'a TargetId>,
    /// The oldest release that loads all of those.
    oldest: Option<Release>,
    /// The folders of those that are Tensile's code, each with `*` after it.
    tensile_folders: BTreeSet<Origin>,
}

/// In the order of the files.
pub(super) fn verdicts(survey: &Survey, question: Question) -> Vec<Verdict> {
    let (mut verdicts, mut sets) = (Vec::new(), HashMap::<&Origin, Set>::default());
    for (place, file) in survey.files.iter().enumerate() {
        verdicts.extend(add_file(file, place, question, &mut sets).map(|verdict| (place, verdict)));
    }
    verdicts.extend(sets.values().map(|set| (set.place, set.judge(survey, question))));
    verdicts.sort_by(|a, b| (a.0, &a.1.origin).cmp(&(b.0, &b.1.origin)));
    verdicts.into_iter().map(|(_, verdict)| verdict).collect()
}

/// Enters a file in the sets that it is in. It gets a verdict of its own unless theirs say all.
fn add_file<'a>(
    file: &'a File,
    place: usize,
    question: Question,
    sets: &mut HashMap<&'a Origin, Set<'a>>,
) -> Option<Verdict> {
    let gpu = question.gpu;
    let is_generic = file.targets().any(|target| target::is_generic(target) && target.runs_on(gpu));
    let chosen = file.labels.iter().take_while(|label| is_generic || label.names.cover(gpu)).count();
    let is_chosen = chosen == file.labels.len();
    let is_misnamed = !is_chosen && file.targets().any(|it| it.runs_on(gpu) && !file.labels[chosen].names.cover(it));
    if file.labels.is_empty() || is_misnamed {
        return (!file.offers.is_empty()).then(|| judge(file, question));
    }
    // Files for the settings of one processor stand in for each other, so the set judges those.
    let processor = target::with_features(gpu, None, None);
    let question = if file.is_host { question } else { Question { gpu: &processor, ..question } };
    let verdict = (is_chosen && !file.offers.is_empty()).then(|| judge(file, question));
    for (depth, label) in file.labels.iter().enumerate().take(chosen + 1) {
        let set = sets.entry(&label.set).or_insert_with(|| Set::new(&label.set, place, file.runtime));
        set.targets.extend(file.targets());
        if depth < chosen {
            set.choices.extend(file.targets());
        }
        if let Some(verdict) = &verdict {
            set.oldest = set.oldest.max(verdict.oldest_rocm);
            if depth + 1 == chosen && tensile::is_its_file(&file.origin.file_name()) {
                set.tensile_folders.insert(beside(&file.origin, "*"));
            }
        }
    }
    let verdict = verdict.filter(|verdict| file.is_host || !verdict.runs)?;
    Some(Verdict { gpu: gpu.clone(), ..verdict })
}

impl<'a> Set<'a> {
    fn new(origin: &'a Origin, place: usize, runtime: Runtime) -> Self {
        let runtime = Runtime { floor: None, oldest: None, ..runtime };
        let (targets, choices, tensile_folders) = Default::default();
        Self { origin, place, runtime, targets, choices, oldest: None, tensile_folders }
    }

    fn judge(&self, survey: &Survey, question: Question) -> Verdict {
        let offers = vec![Offer { index: 0, choices: Choices::of_targets(self.choices.iter().copied()), split: None }];
        let whole =
            File { origin: self.origin.clone(), offers, is_host: false, labels: Vec::new(), runtime: self.runtime };
        let mut verdict = judge(&whole, question);
        for gap in &mut verdict.gaps {
            gap.holds = in_order(self.targets.iter().copied());
        }
        verdict.oldest_rocm = self.oldest.filter(|_| verdict.runs);
        if verdict.runs
            && let Some(index) = self.missing_index(survey, &verdict)
        {
            verdict.gaps.push(refused_whole(&whole, format!("Tensile's code for it, but not the index {index}")));
            (verdict.runs, verdict.oldest_rocm, verdict.only_as) = (false, None, Vec::new());
        }
        verdict
    }

    /// The usual name of Tensile's index, if there is code of Tensile's and no index where the library looks.
    fn missing_index(&self, survey: &Survey, verdict: &Verdict) -> Option<String> {
        let processor = verdict.gpu.processor_name();
        let loaded = verdict.loads.iter().map(TargetId::processor_name);
        let names: Vec<_> = [processor].into_iter().chain(loaded).flat_map(tensile::index_names).collect();
        self.tensile_folders.first()?;
        if has_folder(survey, &beside(self.origin, processor)) {
            let paths: Vec<_> = names.iter().map(|name| format!("{processor}/{name}")).collect();
            return paths.iter().all(|path| !has_file(survey, &beside(self.origin, path))).then(|| paths[0].clone());
        }
        let mut places = self.tensile_folders.iter().flat_map(|folder| names.iter().map(|name| beside(folder, name)));
        places.all(|place| !has_file(survey, &place)).then(|| names[0].clone())
    }
}

/// What has the path `name` from the folder that `file` is in.
fn beside(file: &Origin, name: &str) -> Origin {
    match file.members.split_last() {
        Some((member, outer)) => {
            let folder = &member[..member.rfind('/').map_or(0, |slash| slash + 1)];
            hsaco_container::origin(file.path.clone(), outer.into()).member(&format!("{folder}{name}"))
        }
        None => Origin::new(&file.path.with_file_name(name)),
    }
}

/// A search passes over links on disk, and these count here.
fn has_file(survey: &Survey, file: &Origin) -> bool {
    if file.members.is_empty() { file.path.is_file() } else { survey.tensile_files.contains(file) }
}

fn has_folder(survey: &Survey, folder: &Origin) -> bool {
    let Some(name) = folder.members.last() else { return folder.path.is_dir() };
    let start = beside(folder, &format!("{}/", folder.file_name()));
    let next = survey.tensile_files.range(start..).next().filter(|file| file.path == folder.path);
    next.and_then(|file| file.members.last()?.strip_prefix(name)).is_some_and(|rest| rest.starts_with('/'))
}
