//! Jobs that turn a code object into source and back.

use std::fs;

use super::Result;
use super::measure::{Bench, OUTPUT};

/// The largest code object of the corpus is in rocSPARSE, for gfx803.
pub fn round_trip(bench: &Bench) -> Result {
    bench.run(bench.hsaco("extract --gpu gfx803 -o objects").arg(bench.library("librocsparse.so")?))?;
    let objects = fs::read_dir(bench.path("objects"))?.flatten();
    let sizes = objects.filter_map(|object| Some((object.metadata().ok()?.len(), object.path())));
    let (size, object) = sizes.max().ok_or("the library has no code object")?;
    bench.run(bench.hsaco("disasm --source").arg(&object).stdout(fs::File::create(bench.path("source.s"))?))?;
    bench.compare([
        ("disasm --source", bench.hsaco("disasm --source").arg(&object)),
        ("asm", bench.hsaco("asm source.s -o").arg(OUTPUT)),
    ])?;
    println!("  {size} bytes of code object, {} of source", fs::metadata(bench.path("source.s"))?.len());
    Ok(())
}
