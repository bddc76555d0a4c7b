//! Jobs that write a library anew.

use super::measure::{Bench, LIBRARY, OUTPUT};
use crate::Result;

/// The aim is to take no longer than a copy, within 256 MiB.
pub fn prune(bench: &Bench) -> Result {
    let library = bench.library(LIBRARY)?;
    let [prune, copy] = bench.compare([
        ("rocSPARSE to gfx1030", bench.hsaco("prune --keep gfx1030").arg(&library).args(["-o", OUTPUT])),
        ("cp --reflink=never", bench.command("cp", "--reflink=never").arg(&library).arg(OUTPUT)),
    ])?;
    println!("  prune takes {:.2} of the copy's time", prune.time.div_duration_f64(copy.time));
    Ok(())
}
