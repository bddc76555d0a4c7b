//! Bundles one after another, with zeros between: a section for GPU code, or a file of its own.

use std::io;

use hsaco_io::{Fault, Kind, Region};

use super::{Bundle, Found, Origin, embedded};

/// Bundles are aligned to this, so one read usually crosses the padding.
const PADDING: u64 = 4096;

/// The bundles in `run`, which is at `offset` in its file.
pub(crate) fn bundles(origin: &Origin, offset: u64, run: &Region) -> Vec<Found<Bundle>> {
    let mut found = Vec::new();
    let mut at = 0;
    if let Err(error) = read_all(origin, offset, run, &mut at, &mut found) {
        found.push(Err(origin.damage(offset + at, error)));
    }
    found
}

fn read_all(
    origin: &Origin,
    offset: u64,
    run: &Region,
    at: &mut u64,
    found: &mut Vec<Found<Bundle>>,
) -> io::Result<()> {
    // A bundle's magic can occur inside a payload, so only after damage is the next one searched for.
    let mut lost = false;
    while let Some((start, kind)) =
        if lost { embedded::next_bundle(origin, run, *at)? } else { after_padding(run, *at)? }
    {
        let bundle: Result<Bundle, Fault> = Bundle::read(origin, offset + start, &run.rest(start), kind);
        lost = bundle.as_ref().map_or(true, Bundle::is_cut);
        *at = start + bundle.as_ref().map_or(1, |bundle| bundle.data.size());
        found.push(bundle.map_err(|fault| origin.damage(offset + start, fault)));
    }
    Ok(())
}

/// The first place from `at` that is not zero, and what is there.
fn after_padding(run: &Region, at: u64) -> io::Result<Option<(u64, Kind)>> {
    for at in (at..run.size()).step_by(PADDING as usize) {
        let bytes = run.window(at, PADDING + Kind::START_SIZE).load()?;
        let zero_blocks = bytes.chunks_exact(32).take_while(|block| *block == [0; 32]).count();
        let zeros = zero_blocks * 32 + bytes[zero_blocks * 32..].iter().take_while(|&&byte| byte == 0).count();
        if zeros < bytes.len().min(PADDING as usize) {
            return Ok(Some((at + zeros as u64, Kind::of(&bytes[zeros..]))));
        }
    }
    Ok(None)
}
