//! How the time of `lint` grows with the length of a kernel that has nested loops.

use std::fmt::Write;
use std::time::Instant;

use hsaco::analysis::Inputs;
use hsaco::asm::Assembler;
use hsaco::lint::Linter;

const DEPTH: usize = 8;

/// Nests of loops, one after another. Each level has a load that is in flight when its loop goes round.
fn source(instructions: usize) -> String {
    let mut text = String::new();
    for nest in 0..instructions / (DEPTH * 8) {
        for level in 0..DEPTH {
            let (loaded, sum) = (8 + level, 32 + (nest + level) % 200);
            let _ = writeln!(text, ".L{nest}_{level}: s_waitcnt vmcnt(0)\nv_add_f32 v{sum}, {nest}, v{loaded}");
            let _ = writeln!(text, "v_cmp_lt_f32 vcc, 0, v{sum}\ns_cbranch_vccz .L{nest}_{level}_end");
        }
        for level in (0..DEPTH).rev() {
            let _ = writeln!(text, "global_load_dword v{}, v0, s[0:1]\n.L{nest}_{level}_end:", 8 + level);
            let _ = writeln!(text, "s_sub_u32 s4, s4, 1\ns_cmp_lg_u32 s4, 0\ns_cbranch_scc1 .L{nest}_{level}");
        }
    }
    text + "s_endpgm\n"
}

fn main() {
    let assembler = Assembler::new().target("gfx942".parse().unwrap());
    for instructions in [10_000, 100_000, 1_000_000] {
        let object = assembler.assemble("nests.s", source(instructions).as_bytes()).unwrap().object;
        let inputs = Inputs::bytes("nests.o", object);
        let mut times = Vec::new();
        for _ in 0..9 {
            let start = Instant::now();
            let report = Linter::new().check(&inputs);
            times.push(start.elapsed());
            assert!(report.passes() && report.unchecked.is_empty());
        }
        println!("{instructions:>9} instructions: {:.2?}", times.iter().min().unwrap());
    }
}
