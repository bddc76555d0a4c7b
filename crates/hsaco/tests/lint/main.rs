//! `lint` through the public API.

mod examples;
mod paths;
mod program;

use hsaco::analysis::Inputs;
use hsaco::lint::{Linter, Report};

/// The source of a kernel `k` whose first 16 SGPRs and 32 VGPRs are set. `target` may end in `, wave64`.
fn kernel(target: &str, body: &str) -> String {
    let (gpu, wave64) = target.strip_suffix(", wave64").map_or((target, false), |gpu| (gpu, true));
    let (lanes, family) = match gpu {
        _ if gpu.starts_with("gfx1") => {
            (if wave64 { 64 } else { 32 }, format!(".amdhsa_wavefront_size32 {}", u8::from(!wave64)))
        }
        _ if ["gfx90a", "gfx942", "gfx950"].contains(&&gpu[..6]) => (64, ".amdhsa_accum_offset 64".into()),
        _ => (64, String::new()),
    };
    let scalars = (0..16).map(|number| format!("s_mov_b32 s{number}, 0\n"));
    let setup: String = scalars.chain((0..32).map(|number| format!("v_mov_b32 v{number}, 0\n"))).collect();
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n.hsaco_wave_size {lanes}\ns_nop 0\n.globl k\n.p2align 8\n\
         .type k, @function\nk:\n{setup}s_nop 7\n{body}\ns_endpgm\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 32\n{family}\n\
         .amdhsa_group_segment_fixed_size 0\n.amdhsa_private_segment_fixed_size 0\n.end_amdhsa_kernel\n\
         .amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n- {{.name: k, .symbol: k.kd, .sgpr_count: 38, \
         .vgpr_count: 68, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .group_segment_fixed_size: 0, \
         .private_segment_fixed_size: 0, .wavefront_size: {lanes}, .max_flat_workgroup_size: 256, \
         .args: [{{.offset: 0, .size: 8, .value_kind: by_value}}]}}\n.end_amdgpu_metadata\n"
    )
}

#[track_caller]
fn lint(file: impl Into<Vec<u8>>) -> Report {
    let report = Linter::new().pedantic(true).check(&Inputs::bytes("k.s", file.into()));
    assert_eq!(report.damage, [""; 0]);
    report
}

/// Each finding as `severity rule: fix`, then why anything is unchecked. `|` parts the lines of `body`.
#[track_caller]
fn found(target: &str, body: &str) -> Vec<String> {
    let report = lint(kernel(target, &body.replace('|', "\n")));
    let findings =
        report.findings.iter().map(|it| format!("{} {}: {}", it.severity, it.rule.name, it.help.as_ref().unwrap()));
    findings.chain(report.unchecked.iter().map(|unchecked| unchecked.reason.clone())).collect()
}

/// There is one finding, which has `wanted` in it, or none if that is empty.
#[track_caller]
fn assert_finds(target: &str, body: &str, wanted: &str) {
    let found = found(target, body);
    let is_right = if wanted.is_empty() { found.is_empty() } else { found.len() == 1 && found[0].contains(wanted) };
    assert!(is_right, "{target}: {body}\nwanted {wanted:?}, found {found:?}");
}
