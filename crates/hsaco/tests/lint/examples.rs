//! Runs the example of each rule in `docs/lint.md`, and the edges of the rules.

use hsaco::lint::Rule;

use crate::{assert_finds, kernel, lint};

const PAGE: &str = include_str!("../../../../docs/lint.md");

/// The failing and the fixed source. A `-` directive and the `+` one after it are the two forms of a line of the kernel.
fn sources(diff: &str) -> [String; 2] {
    let mut lines = diff.lines().map(|line| line.split_at(2));
    let target = lines.next().unwrap().1.strip_prefix("; ").unwrap();
    let (mut bodies, mut settings) = ([String::new(), String::new()], Vec::new());
    while let Some((mark, line)) = lines.next() {
        match mark {
            "- " if line.starts_with('.') => settings.push([line, lines.next().unwrap().1]),
            "- " => bodies[0] += &format!("{line}\n"),
            "+ " => bodies[1] += &format!("{line}\n"),
            _ => bodies.iter_mut().for_each(|body| *body += &format!("{line}\n")),
        }
    }
    [0, 1].map(|side| {
        let source = kernel(target, &bodies[side]);
        settings.iter().fold(source, |source, forms| match source.contains(forms[1]) {
            true => source.replace(forms[1], forms[side]),
            false => source.replace(forms[0], forms[side]),
        })
    })
}

#[test]
fn each_rule_has_an_example_that_fails_and_its_fix() {
    assert_eq!(PAGE.matches("\n#### ").count(), Rule::all().len());
    let mut faults = Vec::new();
    for &rule in Rule::all() {
        let (_, section) = PAGE.split_once(&format!("#### `{}`\n\n", rule.name)).expect(rule.name);
        let (words, rest) = section.split_once("```diff\n").unwrap();
        assert!(words.replace('\n', " ").starts_with(&format!("{:?}. {}.", rule.severity, rule.summary)), "{words}");
        let diff = rest.split_once("```").unwrap().0;
        let [failing, fixed] = sources(diff).map(lint);
        let own = failing.findings.iter().find(|finding| finding.rule == rule && finding.severity == rule.severity);
        let added = diff.lines().find_map(|line| line.strip_prefix("+ ")).filter(|_| !diff.contains("\n- "));
        let wait = added.filter(|line| line.starts_with("s_wait") || line.contains("_nop"));
        if own.is_none_or(|own| wait.is_some_and(|wait| !own.help.as_ref().unwrap().contains(wait))) {
            faults.push(format!("{} fails with {:#?}", rule.name, failing.findings));
        }
        faults.extend(fixed.findings.iter().map(|finding| format!("{} is fixed but for {finding}", rule.name)));
        assert!(fixed.passes() || !faults.is_empty());
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn counters_know_what_returns_in_order() {
    let (load, store) = ("global_load_dword v1, v0, s[4:5]", "global_store_dword v0, v2, s[4:5]");
    for (target, body, wanted) in [
        ("gfx906", format!("{load}|{store}|s_waitcnt vmcnt(1)|v_mov_b32 v3, v1"), ""),
        ("gfx1030", format!("{load}|{store}|s_waitcnt vmcnt(1)|v_mov_b32 v3, v1"), "vmcnt(0)"),
        ("gfx906", format!("{load}|{load}"), ""),
        ("gfx1201", "global_load_b32 v1, v0, s[4:5]|global_load_b32 v1, v0, s[4:5]".into(), "warning load-overwrite"),
        (
            "gfx906",
            "ds_read_b32 v1, v0|s_load_dword s6, s[4:5], 0|s_waitcnt lgkmcnt(1)|v_mov_b32 v3, v1".into(),
            "lgkmcnt(0)",
        ),
        (
            "gfx906",
            "ds_read_b32 v1, v0|s_load_dword s6, s[4:5], 0|v_add_u32 v3, s6, v1".into(),
            "`s_waitcnt lgkmcnt(0)`",
        ),
        ("gfx942", "ds_read_b32 v1, v0|.rept 14|ds_write_b32 v0, v2|.endr|v_mov_b32 v3, v1".into(), "lgkmcnt(14)"),
        ("gfx942", "ds_read_b32 v1, v0|.rept 15|ds_write_b32 v0, v2|.endr|v_mov_b32 v3, v1".into(), ""),
        ("gfx803", "flat_load_dword v1, v[2:3]|s_waitcnt vmcnt(0)|v_mov_b32 v3, v1".into(), ""),
        (
            "gfx1030",
            "flat_load_dword v1, v[2:3]|v_mov_b32 v3, v1".into(),
            "error load-use: add `s_waitcnt vmcnt(0) lgkmcnt(0)`",
        ),
        ("gfx1201", "flat_load_b32 v1, v[2:3]|s_wait_loadcnt_dscnt 0|v_mov_b32 v3, v1".into(), ""),
        ("gfx1100", "ds_load_u16_d16 v1, v0|v_mov_b16 v1.h, 0".into(), ""),
        ("gfx1201", "ds_load_u16_d16_hi v1, v0|ds_store_b16 v0, v1|v_add_f16 v2, v1, v1".into(), ""),
        ("gfx1201", "ds_load_u16_d16_hi v1, v0|ds_store_b16_d16_hi v0, v1".into(), "load-use"),
        ("gfx90a", format!("{load}|v_pk_add_f32 v[2:3], v[0:1], v[4:5] op_sel_hi:[0,1]"), ""),
        (
            "gfx906",
            format!("{load}|ds_read_b32 v2, v0|v_mov_b32 v3, v2|s_waitcnt vmcnt(0)|v_mov_b32 v3, v1"),
            "lgkmcnt(0)",
        ),
    ] {
        assert_finds(&format!("{target}{}", if target.starts_with("gfx9") { ":xnack-" } else { "" }), &body, wanted);
    }
}

#[test]
fn a_load_does_not_follow_a_branch_that_its_condition_rules_out() {
    let load = "s_cmp_eq_u32 s6, 0|s_cbranch_scc1 .Lskip|ds_read_b32 v1, v0|.Lskip:";
    let exit = "s_cbranch_scc1 .Lexit|s_waitcnt lgkmcnt(0)|.Lexit: v_mov_b32 v1, 0";
    for (between, wanted) in [
        ("", ""),
        ("s_add_u32 s7, s7, 1|s_cmp_eq_u32 s6, 0", ""),
        ("s_add_u32 s7, s7, 1", "load-overwrite"),
        ("s_cmp_eq_u32 s6, 1", "load-overwrite"),
        ("s_mov_b32 s6, s7|s_cmp_eq_u32 s6, 0", "load-overwrite"),
        ("v_readfirstlane_b32 s6, v0|s_cmp_eq_u32 s6, 0", "load-overwrite"),
    ] {
        assert_finds("gfx906", &format!("{load}|{between}|{exit}"), wanted);
    }
}

#[test]
fn time_makes_a_warning_of_an_error() {
    let long = "v_mfma_f32_32x32x2_f32 v[16:31], v0, v1, 0";
    let mfma = "v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[6:7], 0";
    for (body, wanted) in [
        ("ds_read_b32 v1, v0|s_nop 15|s_nop 14|v_mov_b32 v2, v1".into(), "error load-use"),
        ("ds_read_b32 v1, v0|s_nop 15|s_nop 15|v_mov_b32 v2, v1".into(), "warning load-use"),
        ("ds_read_b32 v1, v0|s_barrier|v_mov_b32 v2, v1".into(), "warning load-use"),
        (
            "global_load_dword v1, v0, s[4:5]|s_load_dword s6, s[4:5], 0|s_waitcnt lgkmcnt(0)|v_mov_b32 v2, v1".into(),
            "error",
        ),
        (format!("{mfma}|s_nop 2|v_mov_b32 v2, v8"), "error mfma-result: add 4 more"),
        (format!("{long}|s_cbranch_execz .Lend|s_nop 15|s_nop 7|.Lend: v_mov_b32 v2, v16"), "warning mfma-result"),
        (format!(".Lagain: v_mov_b32 v2, v16|{long}|s_cbranch_execz .Lagain"), "error mfma-result"),
        (format!("{mfma}|s_nop 3|v_mov_b32 v2, v8"), "warning mfma-result: add 3 more"),
    ] {
        assert_finds("gfx942", &body, wanted);
    }
}

#[test]
fn an_mfma_holds_its_result_by_its_passes_and_type() {
    for (target, mfma, states) in [
        ("gfx90a", "v_mfma_f32_4x4x1f32 v[16:19], v0, v1, 0", 5),
        ("gfx90a", "v_mfma_f32_32x32x8f16 v[16:31], v[0:1], v[2:3], 0", 19),
        ("gfx90a", "v_mfma_f64_16x16x4f64 v[16:23], v[0:1], v[2:3], 0", 11),
        ("gfx942", "v_mfma_f32_16x16x4_f32 v[16:19], v0, v1, 0", 10),
        ("gfx942", "v_mfma_f32_16x16x8_xf32 v[16:19], v[0:1], v[2:3], 0", 7),
        ("gfx942", "v_mfma_f32_16x16x4_4b_f16 v[16:31], v[0:1], v[2:3], 0", 11),
        ("gfx950", "v_mfma_f32_4x4x4_16b_f16 v[16:19], v[0:1], v[2:3], 0", 5),
        ("gfx950", "v_mfma_f64_16x16x4_f64 v[16:23], v[0:1], v[2:3], 0", 19),
        ("gfx950", "v_mfma_f32_32x32x64_f8f6f4 v[16:31], v[0:7], v[0:7], 0", 20),
        ("gfx950", "v_mfma_f32_32x32x64_f8f6f4 v[16:31], v[0:3], v[0:3], 0 cbsz:4 blgp:4", 12),
    ] {
        assert_finds(target, &format!("{mfma}|v_mov_b32 v1, v16"), &format!("add {states} more wait states"));
        assert_finds(target, &format!("{mfma}|.rept {states}|s_nop 0|.endr|v_mov_b32 v1, v16"), "");
    }
}

#[test]
fn modes_hold_along_paths() {
    let expert = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2)";
    let high = "s_set_vgpr_msb 0x40|ds_load_b32 v1, v0";
    assert_finds("gfx1201", &format!("{expert}, 2|{expert}, 0|v_mov_b32 v1, 0|ds_store_b32 v0, v1"), "");
    let mixed = "v_mov_b32 v1, 0|v_exp_f32 v2, v3|s_wait_alu depctr_va_vdst(1)|ds_store_b32 v0, v1";
    assert_finds("gfx1201", &format!("{expert}, 2|{mixed}"), "warning mode2-result");
    assert_finds("gfx1250", &format!("{high}|s_set_vgpr_msb 0|v_mov_b32 v2, v1"), "error register-count");
    let report = lint(kernel("gfx1250", &format!("{high}\ns_set_vgpr_msb 1\nv_mov_b32 v2, v1").replace('|', "\n")));
    assert!(report.findings.iter().any(|it| it.rule.name == "load-use" && it.register.as_deref() == Some("v257")));
    let meeting = "s_cbranch_execz .Ljoin|s_set_vgpr_msb 4|.Ljoin:";
    assert_finds("gfx1250", &format!("{meeting}|v_mov_b32 v1, v2"), "");
    assert_finds("gfx1250", &format!("{meeting}|v_add_f32 v1, v2, v3"), "different s_set_vgpr_msb");
}

#[test]
fn an_unset_value_is_an_error_where_it_matters() {
    for (target, body, wanted) in [
        ("gfx906", "v_add_u32 v1, 1, v40|global_load_dword v2, v1, s[4:5]", "error unset-register"),
        ("gfx906", "v_mov_b32 v1, v40|global_store_dword v0, v1, s[4:5]", "error unset-register"),
        ("gfx906", "v_add_u32 v1, 1, v40", "warning unset-register"),
        ("gfx906", "s_cbranch_vccz 0", "error unset-register"),
        ("gfx906", "s_cbranch_execz .Ljoin|v_mov_b32 v40, 0|.Ljoin: v_add_u32 v1, 1, v40", ""),
        ("gfx906", "v_writelane_b32 v40, s4, 0", ""),
        ("gfx803", "ds_write_b32 v0, v1", "error unset-register"),
    ] {
        assert_finds(target, body, wanted);
    }
}
