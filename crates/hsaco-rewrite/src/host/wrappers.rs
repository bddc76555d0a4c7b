//! The records by which a host file registers its bundles with the HIP runtime.

use hsaco_io::{Fault, invalid};

use crate::repack::Run;

/// The magic and version 1. The pointer to the bundle follows.
const WRAPPER_START: &[u8; 8] = b"FPIH\x01\0\0\0";
const KPACK_MAGIC: &[u8] = b"HIPK";

/// Where the pointers to bundles are in a section of wrappers. Sanitizers pad them, so there is no fixed stride.
pub(super) fn pointer_offsets(section: &[u8]) -> Result<Vec<u64>, Fault> {
    let mut offsets = Vec::new();
    let mut at = 0;
    while let Some(wrapper) = section.get(at..at + 16) {
        if wrapper.starts_with(WRAPPER_START) {
            offsets.push(at as u64 + 8);
            at += 16;
        } else if wrapper.starts_with(&WRAPPER_START[..4]) {
            return Err(invalid!("one of its wrappers has an unknown version"));
        } else if wrapper.starts_with(KPACK_MAGIC) {
            return Err(invalid!("its GPU code is loaded from kpack archives, and not from its own bundles"));
        } else {
            at += 8;
        }
    }
    Ok(offsets)
}

/// Refuses unless every bundle can be followed to its new place. `targets` are the offsets in the old run that
/// wrappers point at.
pub(super) fn check_all_follow(run: &Run, mut targets: Vec<u64>, run_stays: bool) -> Result<(), Fault> {
    if let Some(target) = targets.iter().find(|&&target| run.move_from(target).is_none()) {
        return Err(invalid!("a wrapper points {target:#x} bytes into the section of bundles, where no bundle starts"));
    }
    targets.sort_unstable();
    let mut moves = run.moves.iter();
    match moves.position(|it| !(run_stays && it.from == it.to) && targets.binary_search(&it.from).is_err()) {
        Some(index) => Err(invalid!("bundle {index} would move, but no wrapper leads to it, so its user is not known")),
        None => Ok(()),
    }
}
