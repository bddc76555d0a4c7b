//! Growth on code objects of unusual shapes, which invite quadratic time. Each has a second build, where `NEW` is 1.

use std::fs;

use super::growth::{SCALES, compare_scales, write_metadata};
use super::measure::{Bench, OUTPUT};
use crate::Result;

/// The text of a shape's code, and how many kernels are in it.
type Shape = fn(usize) -> (String, usize);

/// One kernel, whose two builds have little in common.
pub fn long_kernel(bench: &Bench) -> Result {
    build(bench, 9000, |count| {
        let [old, new] = [1, 2].map(|seed| random_moves(seed, count));
        (typed_kernel(0, &format!(".if NEW\n{new}.else\n{old}.endif")), 1)
    })?;
    compare_scales(bench, &["diff -i @ @.new"])
}

/// One kernel with loops side by side, each with a branch under a mask, in one loop around them all.
pub fn many_loops(bench: &Bench) -> Result {
    build(bench, 500, |count| {
        let mut body = String::from("9:\n");
        for seed in 0..count as u64 {
            let moves = random_moves(seed, 22);
            body += &format!("1: {moves}s_and_saveexec_b64 s[4:5], vcc\ns_cbranch_execz 2f\n{moves}");
            body += "2: s_or_b64 exec, exec, s[4:5]\ns_cbranch_scc0 1b\n";
        }
        let back = "s_getpc_b64 s[6:7]\n8: s_sub_u32 s6, s6, 8b - 9b\ns_subb_u32 s7, s7, 0\ns_setpc_b64 s[6:7]";
        (typed_kernel(0, &format!("{body}s_cbranch_scc1 7f\n{back}\n7:")), 1)
    })?;
    compare_scales(bench, &["explain @", &format!("explain @ -o {OUTPUT}")])
}

/// Kernels whose symbols have no type and no size.
pub fn untyped_kernels(bench: &Bench) -> Result {
    build(bench, 2000, |count| ((0..count).map(|number| kernel(number, "s_nop NEW", "")).collect(), count))?;
    compare_scales(bench, &[&format!("asm @.s --gpu gfx942 --defsym NEW=0 -o {OUTPUT}"), "diff @ @.new"])
}

/// Kernels that all call one chain of functions. Only a function that none calls differs.
pub fn shared_callees(bench: &Bench) -> Result {
    build(bench, 1000, |count| {
        let mut text = function("unused", "s_nop NEW") + &function(&format!("f{count}"), "");
        for number in 0..count {
            text += &function(&format!("f{number}"), &call(&format!("f{}", number + 1)));
            text += &typed_kernel(number, &call("f0"));
        }
        (text, count)
    })?;
    compare_scales(bench, &["diff @ @.new"])
}

/// Kernels whose code and constant each have a section of their own.
pub fn many_sections(bench: &Bench) -> Result {
    build(bench, 1000, |count| {
        let mut text = String::new();
        for number in 0..count {
            text += &format!(".section constants{number},\"a\",@progbits\nc{number}: .long {number}\n");
            text += &format!(".section code{number},\"ax\",@progbits\n");
            text += &typed_kernel(number, &format!("s_nop NEW\n{}", address_of(&format!("c{number}"))));
        }
        (text, count)
    })?;
    let asm = format!("asm @.s --gpu gfx942 --defsym NEW=0 -o {OUTPUT}");
    compare_scales(bench, &[&asm, "disasm --source @", "diff @ @.new"])
}

fn build(bench: &Bench, usual: usize, shape: Shape) -> Result {
    for (name, scale) in SCALES {
        let (text, kernels) = shape(usual * scale);
        let mut source = text.into_bytes();
        write_metadata(&mut source, kernels)?;
        fs::write(bench.path(&format!("{name}.s")), source)?;
        for (value, suffix) in [(0, ""), (1, ".new")] {
            bench
                .run(&mut bench.hsaco(&format!("asm {name}.s --gpu gfx942 --defsym NEW={value} -o {name}{suffix}")))?;
        }
    }
    Ok(())
}

fn random_moves(mut seed: u64, count: usize) -> String {
    let mut text = String::new();
    for _ in 0..count {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        text += &format!("v_mov_b32 v{}, v{}\n", seed >> 60, seed >> 56 & 15);
    }
    text
}

fn kernel(number: usize, body: &str, directives: &str) -> String {
    format!(
        ".globl k{number}\n.protected k{number}\n.p2align 8\nk{number}:\n{body}\ns_endpgm\n{directives}\n\
         .pushsection .rodata\n.p2align 6\n.amdhsa_kernel k{number}\n.amdhsa_next_free_vgpr 16\n\
         .amdhsa_next_free_sgpr 32\n.amdhsa_accum_offset 16\n.end_amdhsa_kernel\n.popsection\n"
    )
}

fn typed_kernel(number: usize, body: &str) -> String {
    kernel(number, body, &format!(".type k{number},@function\n.size k{number}, . - k{number}"))
}

fn function(name: &str, body: &str) -> String {
    format!(".type {name},@function\n{name}:\n{body}\ns_setpc_b64 s[30:31]\n.size {name}, . - {name}\n")
}

fn address_of(name: &str) -> String {
    format!("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {name}@rel32@lo+4\ns_addc_u32 s5, s5, {name}@rel32@hi+12")
}

fn call(name: &str) -> String {
    address_of(name) + "\ns_swappc_b64 s[30:31], s[4:5]"
}
