//! The C library beside AMD's comgr, in one process.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use super::measure::Bench;
use crate::Result;

/// Takes the C library from the folder of the program that is timed.
pub fn compare(bench: &Bench) -> Result {
    let Some(rocm) = &bench.options.rocm else {
        println!("  skipped: give --rocm, with a folder that holds comgr's header and library");
        return Ok(());
    };
    let (rocm, root) = (fs::canonicalize(rocm)?, Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let built = bench.hsaco.parent().ok_or("the program is in no folder")?;
    bench.run(bench.command(root.join("crates/hsaco-c/install"), "prefix --from").arg(built))?;
    let mut cc = bench.command("cc", "-O2 -pthread -o comgr");
    cc.arg(root.join("crates/hsaco-c/benches/comgr.c")).args(["-lhsaco", "-lamd_comgr"]);
    for prefix in [bench.path("prefix"), rocm] {
        cc.arg("-I").arg(prefix.join("include")).arg("-L").arg(prefix.join("lib"));
        cc.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(prefix.join("lib"));
    }
    bench.run(&mut cc)?;
    let mut run = bench.command(bench.path("comgr"), "");
    // From its cache, comgr would build nothing.
    run.arg(root.join("examples/scale.s")).arg("gfx90a").env("AMD_COMGR_CACHE", "0");
    bench.run(run.stdout(Stdio::inherit())).map(drop)
}
