//! Calls, objects that are not linked, what is unchecked, and the lines of findings.

use hsaco::analysis::Inputs;
use hsaco::asm::Assembler;
use hsaco::link::Linker;
use hsaco::lint::{Linter, Rule, Severity};

use crate::{assert_finds, kernel, lint};

const RACE: &str = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1";

fn address_of(label: &str) -> String {
    format!("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {label}@rel32@lo+4\ns_addc_u32 s5, s5, {label}@rel32@hi+12")
}

fn rules(file: impl Into<Vec<u8>>) -> Vec<&'static str> {
    let report = lint(file);
    assert_eq!(report.unchecked, []);
    report.findings.iter().map(|finding| finding.rule.name).collect()
}

#[test]
fn what_cannot_be_followed_is_unchecked() {
    assert_finds("gfx942", "s_setpc_b64 s[4:5]", "to an address that the code does not tell");
    assert_finds("gfx942", ".long 0xffffffff", "no instruction");
    assert_finds("gfx942", "s_endpgm|.long 0xffffffff", "");
    for gpu in ["gfx700", "gfx1170", "gfx1310"] {
        assert_finds(gpu, "", "no rules");
        assert!(!lint(kernel(gpu, "")).passes());
    }
}

#[test]
fn loops_that_never_settle_are_unchecked() {
    let rung = |at: usize| {
        format!(".L{at}: global_load_dword v{}, v0, s[4:5]|s_cbranch_execz .L{}|", 1 + at % 60, at.max(1) - 1)
    };
    assert_finds("gfx906:xnack-", &(0..20).map(rung).collect::<String>(), "");
    assert_finds("gfx906:xnack-", &(0..1000).map(rung).collect::<String>(), "too tangled");
}

#[test]
fn a_called_function_is_checked_with_or_without_a_symbol() {
    let call =
        format!("ds_read_b32 v1, v0\n{}\ns_swappc_b64 s[30:31], s[4:5]\nv_mov_b32 v2, v1\ns_endpgm", address_of(".Lf"));
    for end in ["", ".size k, . - k"] {
        assert_eq!(rules(kernel("gfx942", &format!("{call}\n{end}\n.Lf: s_setpc_b64 s[30:31]"))), [""; 0]);
        assert_eq!(rules(kernel("gfx942", &format!("{call}\n{end}\n.Lf: {RACE}\ns_setpc_b64 s[30:31]"))), ["load-use"]);
    }
    let callee = "s_endpgm|.type f, @function|f: s_waitcnt 0|ds_read_b32 v0, v0|s_setpc_b64 s[30:31]";
    assert_finds("gfx942", callee, "warning call-wait: add `s_waitcnt lgkmcnt(0)`");
}

#[test]
fn a_callee_may_leave_only_for_other_code() {
    let callee = "s_endpgm|.type f, @function|f: s_waitcnt 0";
    assert_finds("gfx942", &format!("{callee}|s_branch g|.type g, @function|g: s_setpc_b64 s[30:31]"), "");
    assert_finds("gfx942", &format!("{callee}|s_branch 9000"), "error branch-target");
    assert_finds(
        "gfx942",
        &format!("{callee}|s_cbranch_execz g|s_endpgm|.type g, @function|g:"),
        "error branch-target",
    );
}

#[test]
fn an_object_file_has_the_branches_of_its_linked_form() {
    for jump in ["s_branch there".into(), format!("{}\ns_setpc_b64 s[4:5]", address_of("there"))] {
        let body = format!(
            "ds_read_b32 v1, v0\n{jump}\ns_waitcnt lgkmcnt(0)\n.globl there\n.hidden there\nthere: v_mov_b32 v2, v1"
        );
        let source = kernel("gfx942", &body);
        assert_eq!(rules(Assembler::new().assemble("k.s", source.as_bytes()).unwrap().object), ["load-use"]);
        assert_eq!(rules(source), ["load-use"]);
    }
    let call = format!("{}\ns_swappc_b64 s[30:31], s[4:5]", address_of("elsewhere"));
    assert_eq!(rules(kernel("gfx942", &call)), [""; 0]);
}

#[test]
fn a_comment_silences_its_line_or_its_call_of_a_macro() {
    let with =
        |inside: &str, call: &str| kernel("gfx942", &format!(".macro race\n{RACE} {inside}\n.endm\nrace {call}\nrace"));
    assert_eq!(rules(with("; lint: allow(dot-use)", "")), ["load-use"; 2]);
    assert_eq!(rules(with("", "// lint: allow(dot-use, load-use)")), ["load-use"]);
    assert_eq!(rules(with("; lint: allow(load-use)", "")), [""; 0]);
    let source = with("", "");
    let lines = &lint(source.clone()).findings[0].site.clone().unwrap().lines;
    let texts: Vec<_> = lines.iter().map(|at| source.lines().nth(at.line as usize - 1).unwrap().trim()).collect();
    assert_eq!(texts, ["v_mov_b32 v2, v1", "race"]);
}

#[test]
fn denying_a_rule_shows_each_finding_as_an_error() {
    let wmma = "v_wmma_f32_16x16x32_f16 v[24:31], v[8:15], v[16:23], v[24:31]";
    let source = kernel("gfx1250", &format!("{wmma}\nv_dual_mov_b32 v8, 0 :: v_dual_mov_b32 v1, 0\n").repeat(3));
    assert!(matches!(&lint(source.clone()).findings[..], [only] if only.message.ends_with("2 more such places")));
    let rule = Rule::named("early-overwrite").unwrap();
    let report = Linter::new().allow(rule).deny(rule).check(&Inputs::bytes("k.s", source.into()));
    assert_eq!(report.count(Severity::Error), 3);
}

#[test]
fn a_build_warns_at_the_line_in_the_right_source() {
    let (sound, racing) = (kernel("gfx942", ""), kernel("gfx942", RACE));
    let other = racing.replace(" k\n", " j\n").replace(" k,", " j,").replace("\nk:", "\nj:").replace("k.kd", "j.kd");
    let built =
        Linker::new().build(&Assembler::new(), &[("k.s", sound.as_bytes()), ("j.s", other.as_bytes())]).unwrap();
    let ([warning], [finding], []) = (&built.diagnostics[..], &built.findings[..], &built.warnings[..]) else {
        panic!("{:?} {:?}", built.diagnostics, built.warnings)
    };
    assert_eq!((&*warning.location.file, finding.rule.name), ("j.s", "load-use"));
    assert_eq!(other.lines().nth(warning.location.line as usize - 1), Some("v_mov_b32 v2, v1"));
    assert!(warning.to_string().contains("note: loaded here"), "{warning}");
}
