//! How time and memory grow from a usual input to one that is ten times as large. The inputs are made here.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use super::measure::{Bench, OUTPUT};
use crate::Result;

/// As many as the largest libraries have.
const BUNDLES: usize = 1000;
/// With [`REPEATS`], an object of 10 MB.
const KERNELS: usize = 2000;
const REPEATS: usize = 170;
const GPUS: [&str; 2] = ["gfx942", "gfx90a"];
/// The inputs, and how large each is.
pub const SCALES: [(&str, usize); 2] = [("usual", 1), ("tenfold", 10)];

pub fn many_bundles(bench: &Bench) -> Result {
    write_source(bench, "small.s", 2, 20)?;
    for gpu in GPUS {
        bench.run(&mut bench.hsaco(&format!("asm small.s --gpu {gpu} -o {gpu}")))?;
    }
    let targets = GPUS.map(|gpu| format!("hipv4-amdgcn-amd-amdhsa--{gpu}")).join(",");
    let inputs = GPUS.map(|gpu| format!("-input={gpu}")).join(" ");
    bench.run(&mut bench.hsaco(&format!("bundler -type=bc -targets={targets} {inputs} -output=bundle")))?;
    let bundle = fs::read(bench.path("bundle"))?;
    for (name, scale) in SCALES {
        let mut file = File::create(bench.path(name))?;
        (0..BUNDLES * scale).try_for_each(|_| file.write_all(&bundle))?;
    }
    let replace = format!("replace @ gfx942 --bundle 9 -o {OUTPUT}");
    let (extract, prune) = (format!("extract @ -o {OUTPUT}"), format!("prune @ --keep gfx942 -o {OUTPUT}"));
    compare_scales(bench, &["ls @", "check @ --gpu gfx942", "kernels @", "disasm @", &extract, &prune, &replace])
}

pub fn huge_object(bench: &Bench) -> Result {
    for (name, scale) in SCALES {
        write_source(bench, &format!("{name}.s"), KERNELS * scale, REPEATS)?;
        bench.run(&mut bench.hsaco(&format!("asm {name}.s --gpu gfx942 -o {name}")))?;
    }
    let (asm, report) = (format!("asm @.s --gpu gfx942 -o {OUTPUT}"), format!("report @ -o {OUTPUT}"));
    compare_scales(bench, &["kernels @", "readelf --notes @", "objdump -d @", "disasm @", "diff @ @", &report, &asm])
}

/// In each command line, `@` stands for the input.
pub fn compare_scales(bench: &Bench, lines: &[&str]) -> Result {
    let sizes = SCALES.map(|(name, _)| fs::metadata(bench.path(name)).map_or(0.0, |file| file.len() as f64 / 1e6));
    println!("  usual has {:.1} MB, and tenfold {:.1} MB", sizes[0], sizes[1]);
    for line in lines {
        let [usual, tenfold] = SCALES.map(|(name, _)| line.replace('@', name));
        let [usual, tenfold] =
            bench.compare([(&usual, &mut bench.hsaco(&usual)), (&tenfold, &mut bench.hsaco(&tenfold))])?;
        let (cpu, memory) = (tenfold.cpu.div_duration_f64(usual.cpu), tenfold.memory as f64 / usual.memory as f64);
        println!("{:54}{cpu:>8.1} x{memory:>8.1} x", "");
    }
    Ok(())
}

/// Kernels with descriptors and metadata, each a loop of `repeats` blocks whose constants differ.
fn write_source(bench: &Bench, name: &str, kernels: usize, repeats: usize) -> Result {
    let mut out = BufWriter::new(File::create(bench.path(name))?);
    for kernel in 0..kernels {
        writeln!(out, ".text\n.globl k{kernel}\n.type k{kernel},@function\n.p2align 8\nk{kernel}:\n.Lloop{kernel}:")?;
        for block in 0..repeats {
            let (constant, register) = (1000 + kernel * repeats + block, block % 8);
            writeln!(out, "s_add_u32 s4, s4, {constant}\nv_fma_f32 v{register}, v1, s4, v2")?;
            writeln!(out, "global_load_dword v3, v{register}, s[2:3] offset:{}\ns_waitcnt vmcnt(0)", 4 * block)?;
        }
        writeln!(out, "s_cbranch_scc1 .Lloop{kernel}\ns_endpgm\n.size k{kernel}, . - k{kernel}")?;
        writeln!(out, ".rodata\n.p2align 6\n.amdhsa_kernel k{kernel}")?;
        writeln!(out, ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8")?;
        writeln!(out, ".amdhsa_accum_offset 8\n.end_amdhsa_kernel")?;
    }
    write_metadata(&mut out, kernels)?;
    Ok(out.flush()?)
}

/// For the kernels `k0`, `k1` and so on.
pub fn write_metadata(out: &mut impl Write, kernels: usize) -> Result {
    writeln!(out, ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:")?;
    for kernel in 0..kernels {
        writeln!(
            out,
            "- {{.name: k{kernel}, .symbol: k{kernel}.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 8, \
             .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 8, \
             .vgpr_count: 8, .max_flat_workgroup_size: 256}}"
        )?;
    }
    Ok(writeln!(out, ".end_amdgpu_metadata")?)
}
