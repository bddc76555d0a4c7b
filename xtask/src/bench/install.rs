//! Jobs on a whole install, beside the tools that only unpack or copy it.

use std::fs;

use super::measure::{Bench, LIBRARY, OUTPUT};
use crate::Result;

/// A Debian package of rocBLAS.
const PACKAGE: &str = "librocblas";
/// Each program with its flags for packing, and the ending that it gives.
const PACKERS: [(&str, &str, &str); 4] =
    [("gzip", "-1", "gz"), ("zstd", "-3", "zst"), ("xz", "-1 -T0", "xz"), ("bzip2", "-9", "bz2")];
/// bzip2 would take minutes for the whole library.
const BZIP2_OBJECTS: &str = "--gpu gfx1030";

/// The aim is at most 1.3 times the time of decompressing alone.
pub fn packages(bench: &Bench) -> Result {
    bench.run(bench.command("cp", "").arg(bench.library(LIBRARY)?).arg("library"))?;
    bench.run(&mut bench.hsaco(&format!("extract library {BZIP2_OBJECTS} -o objects")))?;
    for (program, flags, ending) in PACKERS {
        let contents = if program == "bzip2" { "objects" } else { "library" };
        let name = format!("a.tar.{ending}");
        bench.run(bench.command("tar", &format!("-cf {name} {contents} -I")).arg(format!("{program} {flags}")))?;
        let threads = if program == "xz" { "-T0" } else { "" };
        beside(bench, &name, program, &format!("-dc {threads} {name}"))?;
        fs::remove_file(bench.path(&name))?;
    }
    bench.run(bench.command("ln", "-s").arg(bench.library(PACKAGE)?).arg("rocblas.deb"))?;
    beside(bench, "rocblas.deb", "dpkg-deb", "--fsys-tarfile rocblas.deb")
}

fn beside(bench: &Bench, package: &str, program: &str, flags: &str) -> Result {
    let [ours, theirs] = bench.compare([
        (&format!("ls {package}"), &mut bench.hsaco(&format!("ls {package}"))),
        (&format!("  {program}"), &mut bench.command(program, flags)),
    ])?;
    println!("  ls takes {:.2} of the time of decompressing", ours.time.div_duration_f64(theirs.time));
    Ok(())
}

/// The aim is to take no longer than a copy, within 512 MiB.
pub fn prune(bench: &Bench) -> Result {
    bench.run(bench.command("dpkg-deb", "-x").arg(bench.library(PACKAGE)?).arg("install"))?;
    let [prune, copy] = bench.compare([
        ("rocBLAS to gfx1100", &mut bench.hsaco(&format!("prune install --keep gfx1100 -o {OUTPUT}"))),
        ("cp -a --reflink=never", &mut bench.command("cp", &format!("-a --reflink=never install {OUTPUT}"))),
    ])?;
    println!("  prune takes {:.2} of the copy's time", prune.time.div_duration_f64(copy.time));
    Ok(())
}
