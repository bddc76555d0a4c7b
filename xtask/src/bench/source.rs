//! Jobs that turn a code object into source and back.

use std::fs;

use super::measure::{Bench, OUTPUT};
use crate::Result;

/// The largest code object of the corpus is in rocSPARSE, for gfx803.
pub fn round_trip(bench: &Bench) -> Result {
    let size = bench.take_largest_object("gfx803", "object")?;
    bench.run(bench.hsaco("disasm --source object").stdout(fs::File::create(bench.path("source.s"))?))?;
    bench.compare([
        ("disasm --source", &mut bench.hsaco("disasm --source object")),
        ("asm", bench.hsaco("asm source.s -o").arg(OUTPUT)),
    ])?;
    println!("  {size} bytes of code object, {} of source", fs::metadata(bench.path("source.s"))?.len());
    Ok(())
}
