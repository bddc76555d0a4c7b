//! Jobs that LLVM 22 can do too, timed beside it.

use std::fs;
use std::process::Command;

use super::measure::{Bench, LIBRARY, OUTPUT};
use crate::Result;

pub const GPU: &str = "gfx906";
const SMALL_SOURCE: &str = include_str!("../../../examples/scale.s");

pub fn containers(bench: &Bench) -> Result {
    bench.run(bench.command("ln", "-s").arg(bench.library(LIBRARY)?).arg("library"))?;
    race(bench, "ls", bench.hsaco("ls library"), bench.command("llvm-readobj-22", "--offloading library"))?;
    // LLVM writes the objects beside the library.
    let unpack = format!("mkdir {OUTPUT} && cd {OUTPUT} && ln -s ../library && llvm-objdump-22 --offloading library");
    race(bench, "extract", bench.hsaco(&format!("extract library -o {OUTPUT}")), shell(bench, &unpack))?;
    let notes = format!("{unpack} && llvm-readelf-22 --notes library.*gfx*");
    race(bench, "kernels --json", bench.hsaco("kernels --json library"), shell(bench, &notes))
}

pub fn dumps(bench: &Bench) -> Result {
    println!("  the code object has {} bytes", bench.take_largest_object(GPU, "object")?);
    let mut pinned = bench.command("taskset", "-c 0");
    pinned.arg(bench.hsaco("").get_program()).args(["objdump", "-d", "object"]);
    race(bench, "objdump -d, one core", pinned, bench.command("taskset", "-c 0 llvm-objdump-22 -d object"))?;
    for native in ["disasm", "lint"] {
        race(bench, native, bench.hsaco(&format!("{native} object")), bench.command("llvm-objdump-22", "-d object"))?;
    }
    for (tool, theirs, flags) in [
        ("objdump", "llvm-objdump-22", "-d"),
        ("objdump", "llvm-objdump-22", "-x -s"),
        ("readelf", "llvm-readelf-22", "--notes"),
        ("readelf", "llvm-readelf-22", "-a"),
        ("readobj", "llvm-readobj-22", "-a"),
        ("obj2yaml", "obj2yaml-22", ""),
    ] {
        let (label, line) = (format!("{tool} {flags}"), format!("{flags} object"));
        race(bench, &label, bench.hsaco(&format!("{tool} {line}")), bench.command(theirs, &line))?;
    }
    Ok(())
}

/// Makes `object`, its source `large.s`, `large.o` from that, and `small.s`. Returns `mc`'s words up to its output.
pub fn prepare_sources(bench: &Bench) -> Result<String> {
    bench.take_largest_object(GPU, "object")?;
    bench.run(bench.hsaco("disasm --source object").stdout(fs::File::create(bench.path("large.s"))?))?;
    println!("  the source has {} bytes", fs::metadata(bench.path("large.s"))?.len());
    let assemble = format!("-triple=amdgcn-amd-amdhsa -mcpu={GPU} -mattr=-xnack -filetype=obj large.s -o");
    bench.run(&mut bench.hsaco(&format!("mc {assemble} large.o")))?;
    fs::write(bench.path("small.s"), SMALL_SOURCE)?;
    Ok(assemble)
}

pub fn building(bench: &Bench) -> Result {
    let assemble = prepare_sources(bench)?;
    let (assemble, link) = (format!("{assemble} {OUTPUT}"), format!("-shared large.o -o {OUTPUT}"));
    race(bench, "mc", bench.hsaco(&format!("mc {assemble}")), bench.command("llvm-mc-22", &assemble))?;
    race(bench, "ld", bench.hsaco(&format!("ld {link}")), bench.command("ld.lld-22", &link))?;

    let both =
        "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx90a -filetype=obj small.s -o small.o && ld.lld-22 -shared";
    let theirs = shell(bench, &format!("{both} small.o -o {OUTPUT}"));
    race(bench, "asm, one small kernel", bench.hsaco(&format!("asm small.s -o {OUTPUT}")), theirs)
}

fn shell(bench: &Bench, script: &str) -> Command {
    let mut command = bench.command("sh", "-c");
    command.arg(script);
    command
}

fn race(bench: &Bench, label: &str, mut ours: Command, mut theirs: Command) -> Result {
    let [ours, theirs] = bench.compare([(label, &mut ours), ("  LLVM", &mut theirs)])?;
    println!("{:44}{:>8.1} x", "", theirs.time.div_duration_f64(ours.time));
    Ok(())
}
