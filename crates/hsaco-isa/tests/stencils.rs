//! Holds stencils to decoding and printing, on variations of every instruction.

mod common;

use std::collections::BTreeMap;

use hsaco_isa::{HighVgprs, Isa, Numbers, Processor, StencilText, Stencils};
use proptest::test_runner::{RngAlgorithm, TestRng};

use common::{altered, assert_none, isa_of, snapshot_lines};

/// The size and text that the stencils give, with the distance of a branch as LLVM prints it.
fn stencilled(stencils: &mut Stencils, bytes: &[u8]) -> Option<(usize, String)> {
    let mut room: StencilText = [0; size_of::<StencilText>()];
    let printed = stencils.print(&[bytes, &[0xa5; 20]].concat(), &mut room)?;
    let distance = printed.branch_offset.map(|offset| offset.cast_unsigned().to_string()).unwrap_or_default();
    Some((printed.size, format!("{}{distance}", String::from_utf8_lossy(&room[..printed.length.into()]))))
}

/// `None` where the stencils must give nothing.
fn decoded(isa: &Isa, bytes: &[u8], only_canonical: bool) -> Option<(usize, String)> {
    let instruction = isa.decode_compiled(&[bytes, &[0xa5; 20]].concat())?;
    let keeps_high_vgprs = HighVgprs::default().after(&instruction) == HighVgprs::default();
    (keeps_high_vgprs && (!only_canonical || isa.is_canonical(&instruction))).then_some(())?;
    let mut text = Vec::new();
    isa.print(&instruction, &mut text, &|_, _| {});
    Some((instruction.size(), String::from_utf8(text).unwrap()))
}

#[test]
fn a_stencil_gives_the_text_of_the_decoded_instruction() {
    let rounds = std::env::var("HSACO_TEST_ROUNDS").map_or(2, |text| text.parse().unwrap());
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, &[1; 16]);
    let (mut all, mut faults, mut counts) = (BTreeMap::new(), Vec::new(), [0; 2]);
    for (index, (dialect, line)) in snapshot_lines().into_iter().enumerate() {
        let only_canonical = (index + rounds) % 2 == 0;
        for (set, seed) in &line.encodings {
            let isa = isa_of(&line, *set, dialect);
            let new = if only_canonical { Stencils::of_canonical } else { Stencils::new };
            let stencils = all.entry((*set, dialect, line.needs.bits(), only_canonical)).or_insert_with(|| new(isa));
            for round in 0..=rounds {
                let bytes = if round == 0 { seed.clone() } else { altered(seed, &mut rng) };
                let found = stencilled(stencils, &bytes);
                counts[usize::from(found.is_some())] += 1;
                if found.is_some() && found != decoded(&isa, &bytes, only_canonical) {
                    let words = hsaco_table::snapshot::show_words(&bytes);
                    faults.push(format!("{} in {dialect:?}: {words}: {found:?}", set.processor()));
                }
            }
        }
    }
    assert_none(&faults, "wrong texts");
    assert!(counts[1] > counts[0] && counts[0] > 10_000, "{counts:?}");
}

#[test]
fn usual_instructions_have_stencils_also_after_all_were_forgotten() {
    let isa = Isa::new(Processor::named("gfx1201").unwrap());
    let mut stencils = Stencils::of_canonical(isa);
    let usual = [
        "v_fma_f32 v1, -v2, |s3|, 1.0",
        "v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, v2, v6",
        "global_load_b128 v[4:7], v[0:1], off offset:-16",
        "v_add_co_ci_u32_e64 v1, s0, v2, v3, s4",
        "s_cbranch_execz 65533",
    ];
    let literals = (100..20_000).map(|value| format!("v_add3_u32 v{}, v1, {value:#x}, v2", value % 256));
    for text in usual.map(String::from).into_iter().chain(literals).chain(usual.map(String::from)) {
        let encoding = isa.encode(&isa.parse(text.as_bytes(), &mut Numbers).unwrap());
        assert_eq!(stencilled(&mut stencils, encoding.bytes()), Some((encoding.bytes().len(), text)));
    }
}
