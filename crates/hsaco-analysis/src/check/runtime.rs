//! The release of ROCm that each file is judged for.

use std::collections::BTreeMap;

use hsaco_container::Origin;
use hsaco_runtime::{Release, RuntimeLink, release};

use super::RocmSource;
use super::files::File;
use crate::Machine;

#[derive(Clone, Copy)]
pub(super) struct Runtime {
    pub release: Release,
    pub source: RocmSource,
    /// Before this release, the host code lacks functions that it calls.
    pub floor: Option<Release>,
    /// The oldest that the host code can be linked to.
    pub oldest: Option<Release>,
}

impl Runtime {
    pub fn of(link: Option<RuntimeLink>, machine: &Machine) -> Self {
        let installed = machine.installed_release;
        let installed = installed.filter(|&it| link.is_none_or(|link| release::is_same_major(link.release, it)));
        let (release, source) = match (machine.asked_release, link, installed) {
            (Some(asked), ..) => (asked, RocmSource::Asked),
            (_, Some(link), _) if link.is_own_copy => (link.release, RocmSource::OwnCopy),
            (_, _, Some(installed)) => (installed, RocmSource::Machine),
            (_, Some(link), _) => (release::newest_like(link.release), RocmSource::Linked),
            _ => (release::newest(), RocmSource::Newest),
        };
        let floor = link.and_then(|link| link.newest_call);
        Self { release, source, floor, oldest: link.map(|link| link.release).max(floor) }
    }
}

/// Loose code is loaded by a library of its install, so it meets the runtime of the nearest that is linked to one.
pub(super) fn share_with_loose_code(files: &mut [File]) {
    let mut below = BTreeMap::<String, Release>::new();
    for file in files.iter().filter(|file| file.is_host && file.runtime.oldest.is_some()) {
        for folder in folders_around(&file.origin) {
            let release = below.entry(folder).or_insert(file.runtime.release);
            *release = file.runtime.release.max(*release);
        }
    }
    if below.is_empty() {
        return;
    }
    for file in files.iter_mut().filter(|file| !file.is_host && file.runtime.source != RocmSource::Asked) {
        let nearest = folders_around(&file.origin).iter().find_map(|folder| below.get(folder));
        if let Some(&release) = nearest.filter(|&&release| release != file.runtime.release) {
            file.runtime = Runtime { release, source: RocmSource::Neighbour, ..file.runtime };
        }
    }
}

/// The folders and packages that a file is in, the innermost first.
fn folders_around(file: &Origin) -> Vec<String> {
    let path = file.to_string();
    path.rmatch_indices(['/', '\\', '(']).map(|(end, _)| path[..end].to_owned()).collect()
}
