//! How far each job is from the least that it could cost, and how much of it more cores do not share.

use std::fs::{self, File};
use std::path::Path;

use hsaco_elf::Elf;
use hsaco_io::Loaded;

use super::beside::{GPU, prepare_sources};
use super::measure::{Bench, LIBRARY, OUTPUT};
use crate::Result;

/// What names and describes kernels.
const TABLES: &[&str] = &[".note", ".symtab", ".strtab", ".rodata"];
/// An ELF header, a bundle's entry and the note with the target.
const BYTES_TO_LIST: u64 = 256;

pub fn floors(bench: &Bench) -> Result {
    fs::write(bench.path("floor.c"), include_str!("floor.c"))?;
    bench.run(&mut bench.command("cc", "-O2 -Wall -Wextra -Werror floor.c -o floor"))?;
    bench.run(bench.command("ln", "-s").arg(bench.library(LIBRARY)?).arg("library"))?;
    bench.run(&mut bench.hsaco("extract library -o all"))?;
    let (mut tables, mut count) = (0, 0);
    for object in fs::read_dir(bench.path("all"))? {
        (tables, count) = (tables + section_bytes(&object?.path(), TABLES)?, count + 1);
    }
    fs::remove_dir_all(bench.path("all"))?;
    let assemble = prepare_sources(bench)?;
    println!("  the object is the largest for {GPU}");
    let (code, notes) = (size(&bench.path("object"))?, section_bytes(&bench.path("object"), &[".note"])?);
    for (line, input, read) in [
        ("ls library", "library", count * BYTES_TO_LIST),
        // The system reads the objects as it writes them.
        (&format!("extract library -o {OUTPUT}"), "library", count * BYTES_TO_LIST),
        ("kernels --json library", "library", tables),
        ("disasm library", "library", size(&bench.path("library"))?),
        ("objdump -d object", "object", code),
        ("disasm object", "object", code),
        ("lint object", "object", code),
        ("readelf --notes object", "object", notes),
        (&format!("mc {assemble} {OUTPUT}"), "large.s", size(&bench.path("large.s"))?),
        (&format!("ld -shared large.o -o {OUTPUT}"), "large.o", size(&bench.path("large.o"))?),
        (&format!("asm small.s -o {OUTPUT}"), "small.s", size(&bench.path("small.s"))?),
    ] {
        compare(bench, line, input, read)?;
    }
    Ok(())
}

/// `read` is how many bytes of its input the job must look at.
fn compare(bench: &Bench, line: &str, input: &str, read: u64) -> Result {
    let output = if line.contains(OUTPUT) { OUTPUT } else { "" };
    let mut floor = bench.command(bench.path("floor"), &format!("{input} {read} {} {output}", written(bench, line)?));
    let mut alone = bench.hsaco(line);
    alone.env("RAYON_NUM_THREADS", "1");
    let label: String = line.split(' ').take_while(|word| !word.contains('=')).take(3).collect::<Vec<_>>().join(" ");
    let [all, alone, floor] =
        bench.compare([(&label, &mut bench.hsaco(line)), ("  one thread", &mut alone), ("  floor", &mut floor)])?;
    let (gain, threads) = (alone.time.div_duration_f64(all.time), rayon::current_num_threads() as f64);
    // Amdahl's law, solved for the part that is not shared.
    let serial = ((threads / gain - 1.0) / (threads - 1.0)).clamp(0.0, 1.0);
    let distance = alone.time.div_duration_f64(floor.time);
    println!("    threads gain {gain:.2} x, serial share {:.0}%, one thread is {distance:.1} floors", 100.0 * serial);
    Ok(())
}

/// The bytes that a job prints and writes.
fn written(bench: &Bench, line: &str) -> Result<u64> {
    bench.remove_output()?;
    bench.run(bench.hsaco(line).stdout(File::create(bench.path("printed"))?))?;
    let files = walkdir::WalkDir::new(bench.path(OUTPUT)).into_iter().flatten().filter(|it| it.file_type().is_file());
    let mut total = size(&bench.path("printed"))?;
    for file in files {
        total += size(file.path())?;
    }
    fs::remove_file(bench.path("printed"))?;
    Ok(total)
}

fn size(file: &Path) -> Result<u64> {
    Ok(fs::metadata(file)?.len())
}

fn section_bytes(object: &Path, names: &[&str]) -> Result<u64> {
    // Mapped, as a command would otherwise inherit the peak of this program's memory.
    let bytes = Loaded::open(object)?;
    let (elf, mut total) = (Elf::parse(&bytes)?, 0);
    for section in elf.sections()? {
        let name = elf.section_name(&section)?;
        total += if names.iter().any(|wanted| wanted.as_bytes() == name) { section.size } else { 0 };
    }
    Ok(total)
}
