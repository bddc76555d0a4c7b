//! The comments that say which register an operand really is. They are those of llvm-objdump.

use hsaco_isa::{Dialect, HighVgprs, Instruction, Isa, Numbers, Processor};

type Step = fn(HighVgprs, &Instruction) -> HighVgprs;

/// The text of the last of `lines`, after the others.
fn last_line(gpu: &str, dialect: Dialect, step: Step, lines: &[&str]) -> String {
    let isa = Isa::new(Processor::named(gpu).unwrap()).with_dialect(dialect);
    let (mut state, mut text) = (HighVgprs::default(), Vec::new());
    for line in lines {
        let encoding = isa.encode(&isa.parse(line.as_bytes(), &mut Numbers).unwrap());
        let instruction = isa.decode(encoding.bytes()).unwrap().with_high_vgprs(state);
        assert!(isa.is_canonical(&instruction), "{line}");
        text.clear();
        isa.print(&instruction, &mut text, &|_, _| {});
        state = step(state, &instruction);
    }
    String::from_utf8(text).unwrap()
}

/// A line without its comments.
fn bare(line: &str) -> String {
    line.split(" /*").map(|part| part.split_once("*/").map_or(part, |(_, rest)| rest)).collect()
}

#[test]
fn each_operand_takes_its_own_bits() {
    for line in [
        "v_fma_f32 v1 /*v769*/, v2, v3 /*v259*/, v4 /*v516*/",
        "v_fmamk_f32 v1 /*v769*/, v2, 0x1234, v3 /*v515*/",
        "v_add_f64_e64 v[2:3] /*v[770:771]*/, -v[4:5], |v[6:7] /*v[262:263]*/|",
        "v_add_f16_e32 v1.h /*v769.h*/, v2.l, v3.h /*v259.h*/",
        "v_dual_mov_b32 v1 /*v769*/, v2 :: v_dual_fmac_f32 v2 /*v770*/, v5, v6 /*v262*/",
        "ds_cmpstore_rtn_b32 v1 /*v769*/, v2, v3 /*v259*/, v4 /*v516*/",
        "global_store_b32 v[0:1], v2 /*v258*/, off",
        "buffer_store_b32 v1 /*v769*/, v2, s[0:3], s4 offen",
        "v_wmma_ld_scale_paired_b32 v1, v2",
    ] {
        assert_eq!(
            last_line("gfx1250", Dialect::Llvm23, HighVgprs::after, &["s_set_vgpr_msb 0xe4", &bare(line)]),
            line
        );
    }
}

#[test]
fn the_bits_last_until_they_are_set_again() {
    const LOW: &str = "v_mov_b32_e32 v0, v1";
    const KEPT: &str = "v_mov_b32_e32 v0, v1 /*v257*/";
    const SET: &str = "v_mov_b32_e32 v0 /*v768*/, v1 /*v513*/";
    for (between, really, in_22, in_23) in [
        ("s_nop 0", KEPT, KEPT, KEPT),
        ("s_set_vgpr_msb 0x100", LOW, LOW, LOW),
        ("s_cbranch_scc0 1", KEPT, LOW, LOW),
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 2), 0xb000", SET, KEPT, SET),
        // LLVM 23 forgets the bits here.
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE), 0xb000", KEPT, KEPT, KEPT),
    ] {
        let lines = ["s_set_vgpr_msb 1", between, LOW];
        assert_eq!(last_line("gfx1250", Dialect::Llvm22, HighVgprs::after, &lines), really);
        assert_eq!(last_line("gfx1250", Dialect::Llvm22, HighVgprs::after_as_llvm, &lines), in_22);
        assert_eq!(last_line("gfx1250", Dialect::Llvm23, HighVgprs::after_as_llvm, &lines), in_23);
    }
    let lines = ["s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE), 0xff000", LOW];
    assert_eq!(last_line("gfx1200", Dialect::Llvm23, HighVgprs::after, &lines), LOW);
}
