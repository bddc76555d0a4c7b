//! The hazards of gfx10 and later, few of which `s_nop` cures.

use hsaco_gpu::{Generation, Set};
use hsaco_isa::Isa;

use super::gcn::clauses;
use super::row::{Pattern, Primer, Row, any, anything, row};
use crate::op::{Roles as R, Traits as T};
use crate::rules::*;

pub fn rows(isa: &Isa) -> Vec<Row> {
    let set = isa.processor().set;
    let mut rows = match set.generation() {
        Generation::Gfx10 if set == Set::Gfx1030 => return vec![denorm_mode()],
        Generation::Gfx10 => [gfx101(), clauses(isa, T::SMEM)].concat(),
        Generation::Gfx11 => gfx11(isa),
        Generation::Gfx12 => gfx120(),
        _ => gfx125(),
    };
    rows.push(
        row(&PERMLANE, any(T::VALU).with(R::WRITE_EXEC), any(T::PERMLANE))
            .cured_by(any(T::VALU).except(T::V_NOP))
            .fix("v_mov_b32 v0, v0")
            .saying("lanes are permuted by the next vector instruction after EXEC is written"),
    );
    if matches!(set.generation(), Generation::Gfx11 | Generation::Gfx12) {
        let nop_first = row(&DEALLOC_NOP, anything().except(T::NOP), any(T::FREES_VGPRS)).states(1);
        rows.push(nop_first.fix("s_nop 0").saying("the VGPRs are freed without an s_nop just before"));
        rows.push(row(&WMMA_OVERLAP, any(T::MATRIX).with(R::WRITE_VECTOR), any(T::MATRIX).with(R::FACTOR)).valus(1));
    }
    rows
}

pub fn primer(isa: &Isa) -> Option<Primer> {
    match isa.processor().set.generation() {
        Generation::Gfx11 if !isa.wave32() => Some(Primer {
            by: any(T::VALU).with(R::MASK),
            cleared_by: vec![any(T::VALU).with(R::MASK | R::SCALAR_OPERAND), any(T::LITERAL | T::ZERO_SA_SDST)],
            spans_calls: false,
        }),
        Generation::Gfx12 => {
            Some(Primer { by: any(T::VALU).with(R::READ_SCALAR), cleared_by: Vec::new(), spans_calls: true })
        }
        _ => None,
    }
}

fn denorm_mode() -> Row {
    row(&DENORM_MODE, any(T::VMEM).that_is(T::FLOAT_ATOMIC), any(T::DENORM_MODE))
        .states(3)
        .cured_by(any(T::VALU | T::COUNTER_WAIT))
        .saying("s_denorm_mode is too soon after a float atomic")
}

#[rustfmt::skip]
fn gfx101() -> Vec<Row> {
    let (reads, writes) = (R::READ - R::READ_VECTOR - R::READ_STATE, R::WRITE - R::WRITE_VECTOR - R::WRITE_STATE);
    let (valu, lds, flat, segment) = (any(T::VALU), any(T::LDS), any(T::FLAT), any(T::VMEM).except(T::FLAT));
    let mut rows = vec![
        denorm_mode(),
        row(&SCALAR_OVERWRITE, any(T::VMEM | T::LDS).with(reads), any(T::SALU | T::SMEM).with(writes))
            // Compilers have never waited before `s_and_saveexec` and its like, which write EXEC without naming it.
            .only_if(|pair| pair.conflict.is_some_and(|found| !found.later.roles.contains(R::IMPLICIT)).into())
            .cured_by(any(T::VALU | T::ZERO_VM_VSRC | T::ZERO_ALL))
            .fix("s_waitcnt_depctr depctr_vm_vsrc(0)"),
        row(&SCALAR_OVERWRITE, any(T::SMEM).with(R::READ_SCALAR), valu.with(R::WRITE_SCALAR))
            .cured_by(any(T::SALU | T::ZERO_LGKMCNT))
            .fix("s_mov_b32 null, 0"),
        row(&SCALAR_OVERWRITE, anything().except(T::VALU).with(R::READ_EXEC), valu.with(R::WRITE_EXEC))
            .cured_by(any(T::ZERO_SA_SDST)).cured_by(valu.with(writes))
            .fix("s_waitcnt_depctr depctr_sa_sdst(0)"),
        row(&NSA_TO_BUFFER, any(T::LONG_IMAGE), any(T::ODD_OFFSET)).states(1)
            .saying("a buffer access with this offset follows a long image instruction at once"),
    ];
    for (first, second) in [(lds, segment), (segment, lds)] {
        rows.push(across_branch(first, second));
    }
    for (first, second) in [(lds, flat), (flat, lds)] {
        rows.push(across_branch(first, second).excused("older releases of LLVM do not wait for FLAT here"));
    }
    rows
}

fn across_branch(first: Pattern, second: Pattern) -> Row {
    row(&LDS_BRANCH_MEMORY, first, second)
        .via(any(T::BRANCH).except(T::INDIRECT_JUMP))
        .cured_by(any(T::LDS | T::VMEM | T::ZERO_VSCNT))
        .fix("s_waitcnt_vscnt null, 0")
        .saying("an LDS access and a vector memory access may swap their order across a branch")
}

#[rustfmt::skip]
fn gfx11(isa: &Isa) -> Vec<Row> {
    let (valu, mut rows) = (any(T::VALU), Vec::new());
    let results_written = any(T::VMEM | T::LDS | T::EXPORT | T::ZERO_VA_VDST);
    let wait_for_results = "s_waitcnt_depctr depctr_va_vdst(0)";
    if isa.processor().set == Set::Gfx1100 {
        let trans = row(&TRANS_USE, any(T::TRANS).with(R::WRITE_VECTOR), valu.with(R::READ_VECTOR));
        rows.push(Row { transcendentals: Some(2), ..trans.valus(6).cured_by(results_written).fix(wait_for_results) });
    }
    if !isa.wave32() {
        let split = row(&SPLIT_FORWARDING, valu.with(R::WRITE_VECTOR), valu.with(R::READ_VECTOR))
            .valus(8).via(any(T::SALU).with(R::WRITE_EXEC)).cured_by(results_written).fix(wait_for_results)
            .saying("{} and another operand were written on either side of a change of EXEC");
        let reader = any(T::SALU | T::CONTROL | T::VALU).with(R::READ_SCALAR);
        rows.extend([
            Row { needs_second_operand: true, ..split },
            row(&MASK_REWRITE, any(T::SALU).with(R::WRITE_SCALAR), reader).primed()
                .cured_by(any(T::ZERO_SA_SDST)).fix("s_waitcnt_depctr depctr_sa_sdst(0)"),
            row(&MASK_REWRITE, valu.with(R::WRITE_SGPR), reader).primed()
                .cured_by(any(T::ZERO_VA_SDST)).fix("s_waitcnt_depctr depctr_va_sdst(0)"),
            row(&MASK_REWRITE, valu.with(R::WRITE_VCC), reader).primed()
                .cured_by(any(T::ZERO_VA_VCC)).fix("s_waitcnt_depctr depctr_va_vcc(0)"),
        ]);
    }
    rows
}

#[rustfmt::skip]
fn gfx120() -> Vec<Row> {
    let (valu, scalar) = (any(T::VALU), any(T::SALU | T::CONTROL));
    let either = any(T::SALU | T::CONTROL | T::VALU);
    // The writer, who must wait to read, the wait, and what else ends it.
    let writes = [
        (scalar.with(R::WRITE_SGPR), either, (T::ZERO_SA_SDST, "s_wait_alu depctr_sa_sdst(0)"), None),
        (scalar.with(R::WRITE_VCC),  either, (T::ZERO_SA_SDST, "s_wait_alu depctr_sa_sdst(0)"), Some(valu.with(R::WRITE_VCC))),
        (valu.with(R::WRITE_SGPR),   valu,   (T::ZERO_VA_SDST, "s_wait_alu depctr_va_sdst(0)"), None),
        (valu.with(R::WRITE_VCC),    valu,   (T::ZERO_VA_VCC,  "s_wait_alu depctr_va_vcc(0)"),  Some(scalar.with(R::READ_VCC | R::WRITE_VCC))),
    ];
    let mut rows = Vec::new();
    for (writer, reader, (wait, fix), cure) in writes {
        let leaving = row(&SGPR_REWRITE, writer, any(T::CALL | T::INDIRECT_JUMP))
            .saying("the function is left while the write of an SGPR is pending");
        for row in [row(&SGPR_REWRITE, writer, reader.with(R::READ_SCALAR)), leaving] {
            let mut row = row.primed().cured_by(any(wait | T::SMEM | T::BUFFER | T::IMAGE)).fix(fix);
            row.cures.extend(cure);
            rows.push(Row { is_cured_by_primed_read: wait == T::ZERO_VA_SDST, ..row });
        }
    }
    rows
}

#[rustfmt::skip]
fn gfx125() -> Vec<Row> {
    let (trans, wmma) = (any(T::TRANS), any(T::MATRIX));
    let (beside_trans, beside_wmma) = (any(T::VALU).except(T::TRANS), any(T::VALU).except(T::MATRIX));
    let (d, factors) = (wmma.with(R::WRITE_VECTOR), wmma.with(R::FACTOR));
    let (overwriter, unpadded) = (beside_wmma.with(R::WRITE_VECTOR), T::DUAL | T::TRANS);
    vec![
        row(&TRANS_USE,    trans.with(R::WRITE_VECTOR), beside_trans.with(R::READ_VECTOR)).valus(1),
        row(&TRANS_USE,    trans.with(R::READ_VECTOR),  beside_trans.except(T::DUAL).with(R::WRITE_VECTOR)).valus(1),
        row(&EARLY_OVERWRITE, trans.with(R::READ_VECTOR), any(T::DUAL).with(R::WRITE_VECTOR)).valus(1),
        row(&WMMA_OVERLAP, d,                    beside_wmma.with(R::VECTOR)).valus_by(8, |pair| pair.first.duration),
        row(&WMMA_OVERLAP, factors,              overwriter.except(unpadded)).valus_by(8, |pair| pair.first.duration),
        row(&EARLY_OVERWRITE, factors,           any(unpadded).with(R::WRITE_VECTOR)).valus_by(8, |pair| pair.first.duration),
        row(&WMMA_OVERLAP, d,                    wmma.with(R::FACTOR)).valus_by(9, |pair| pair.first.duration + 1),
    ]
}
