//! Holds stencils to decoding and printing, on variations of every instruction.

mod common;

use std::collections::BTreeMap;

use hsaco_isa::{HighVgprs, Isa, Numbers, Processor, Run, StencilPool, StencilText};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use common::{altered, assert_none, isa_of, snapshot_lines};

/// The size and the text of each instruction, with the distance of a branch as LLVM prints it.
fn texts_of(run: &Run) -> Vec<(usize, String)> {
    let mut texts = Vec::new();
    for instruction in run.instructions() {
        let mut room: StencilText = [b' '; size_of::<StencilText>()];
        instruction.write(&mut room);
        let (text, rest) = room.split_at(instruction.length());
        assert!(rest.trim_ascii().is_empty() && text.len() <= run.longest());
        let distance = instruction.branch_offset().map(|it| it.cast_unsigned().to_string()).unwrap_or_default();
        texts.push((instruction.size(), format!("{}{distance}", String::from_utf8_lossy(text))));
    }
    texts
}

/// `None` where the stencils must give nothing.
fn decoded(isa: &Isa, code: &[u8], only_canonical: bool) -> Option<(usize, String)> {
    let instruction = isa.decode_compiled(code)?;
    let keeps_high_vgprs = HighVgprs::default().after(&instruction) == HighVgprs::default();
    (keeps_high_vgprs && (!only_canonical || isa.is_canonical(&instruction))).then_some(())?;
    let mut text = Vec::new();
    isa.print(&instruction, &mut text, &|_, _| {});
    Some((instruction.size(), String::from_utf8(text).unwrap()))
}

/// For each instruction set and mode, code with each of its instructions and some variations of that.
fn varied_code(rounds: usize, rng: &mut TestRng) -> Vec<(Isa, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for (dialect, line) in snapshot_lines() {
        for (set, seed) in &line.encodings {
            let isa = isa_of(&line, *set, dialect);
            let (_, code) = all.entry((*set, dialect, line.needs.bits())).or_insert((isa, Vec::new()));
            code.extend(seed);
            for _ in 0..rounds {
                let bytes = altered(seed, rng);
                code.extend(&bytes[..isa.decode_compiled(&bytes).map_or(4, |it| it.size())]);
            }
        }
    }
    all.into_values().collect()
}

#[test]
fn a_stencil_gives_the_text_of_the_decoded_instruction() {
    let rounds = std::env::var("HSACO_TEST_ROUNDS").map_or(2, |text| text.parse().unwrap());
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, &[1; 16]);
    let (mut faults, mut stencilled, mut left) = (Vec::new(), 0, 0);
    for (isa, code) in varied_code(rounds, &mut rng) {
        let (only_canonical, mut at) = (rng.random(), 0);
        let pool = if only_canonical { StencilPool::of_canonical() } else { StencilPool::of_all() };
        let mut loan = pool.loan();
        let stencils = loan.of(isa);
        while at < code.len() {
            let length = rng.random_range(1..400);
            let (Some(run), end) = (stencils.run(&code[at..], length), at + length) else {
                (at, left) = (at + isa.decode_compiled(&code[at..]).map_or(4, |it| it.size()), left + 1);
                continue;
            };
            for found in texts_of(&run) {
                if at >= end || decoded(&isa, &code[at..], only_canonical).as_ref() != Some(&found) {
                    let words = hsaco_table::snapshot::show_words(&code[at..][..found.0]);
                    faults.push(format!("{} in {:?}: {words}: {}", isa.processor().name, isa.dialect(), found.1));
                }
                (at, stencilled) = (at + found.0, stencilled + 1);
            }
        }
    }
    assert_none(&faults, "wrong texts");
    assert!(stencilled > left && left > 10_000, "{stencilled} and {left}");
}

#[test]
fn usual_instructions_have_stencils_also_after_all_were_forgotten() {
    let isa = Isa::new(Processor::named("gfx1201").unwrap());
    let usual = [
        "v_fma_f32 v1, -v2, |s3|, 1.0",
        "v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, v2, v6",
        "global_load_b128 v[4:7], v[0:1], off offset:-16",
        "v_add_co_ci_u32_e64 v1, s0, v2, v3, s4",
        "s_cbranch_execz 65533",
    ];
    let literals = (100..20_000).map(|value| format!("v_add3_u32 v{}, v1, {value:#x}, v2", value % 256));
    let lines: Vec<_> = usual.map(String::from).into_iter().chain(literals).chain(usual.map(String::from)).collect();
    let mut code = Vec::new();
    for line in &lines {
        code.extend(isa.encode(&isa.parse(line.as_bytes(), &mut Numbers).unwrap()).bytes());
    }
    let pool = StencilPool::of_canonical();
    let mut loan = pool.loan();
    let (stencils, mut at, mut printed) = (loan.of(isa), 0, Vec::new());
    while let Some(run) = stencils.run_to_branch(&code[at..], code.len() - at) {
        assert!(run.instructions().rev().skip(1).all(|it| it.branch_offset().is_none()));
        printed.extend(texts_of(&run).into_iter().map(|(_, text)| text));
        at += run.size();
    }
    assert!(printed == lines, "{} of {}", printed.len(), lines.len());
    assert!(stencils.run(&code[..7], 7).is_none());
}
