//! The wait states of gfx8 and gfx9, but for those of the matrix unit.

use hsaco_gpu::Generation;
use hsaco_isa::Isa;

use super::row::{Pair, Row, any, anything, row};
use crate::op::{Roles as R, Traits as T};
use crate::rules::*;

/// A run of memory instructions is not followed for longer.
const LONGEST_CLAUSE: u8 = 16;

#[rustfmt::skip]
pub fn rows(isa: &Isa) -> Vec<Row> {
    let generation = isa.processor().set.generation();
    let is_cdna3 = generation == Generation::Cdna3;
    let valu = any(T::VALU);
    let (scalar_result, vector_result, exec_result) =
        (valu.with(R::WRITE_SCALAR), valu.with(R::WRITE_VECTOR), valu.with(R::WRITE_EXEC));
    let (m0_result, wide_store) = (any(T::SALU).with(R::WRITE_M0), any(T::STORE).with(R::WIDE_DATA));
    let loaded = any(T::VMEM | T::LDS).with(R::WRITE_VECTOR);

    let mut rows = vec![
        row(&SGPR_TO_MEMORY, scalar_result, any(T::VMEM).with(R::READ_SCALAR)).states(5),
        row(&EXEC_TO_MEMORY, exec_result,   any(T::VMEM).with(R::READ_EXEC)).states(5),
        row(&LANE_SELECT,    scalar_result, valu.with(R::LANE_SELECT)).states(4),
        row(&DIV_FMAS,       valu.with(R::WRITE_VCC), any(T::DIV_FMAS).with(R::READ_VCC)).states(4),
        row(&ZERO_FLAG,      valu.with(R::WRITE_VCC | R::WRITE_EXEC), valu.with(R::ZERO_FLAG)).states(5),
        row(&DPP_SOURCE,     vector_result, any(T::DPP).with(R::FIRST_SOURCE)).states(2).with_slack(),
        row(&DPP_SOURCE,     exec_result,   any(T::DPP).with(R::READ_EXEC)).states(5),
        row(&DPP_OPERAND,    vector_result, any(T::DPP).with(R::LATER_SOURCE)).states(2),
        row(&DPP_OPERAND,    loaded,        any(T::DPP).with(R::FIRST_SOURCE | R::LATER_SOURCE)).states(2),
        row(&SETREG,         any(T::SETREG).with(R::HARDWARE), any(T::SALU).with(R::HARDWARE)).states(2),
        row(&M0_USE,         m0_result,     any(T::SENDS_M0).with(R::READ_M0)).states(1),
        row(&STORE_DATA,     wide_store.except(T::SGPR_OFFSET), vector_result).states(if is_cdna3 { 2 } else { 1 }),
    ];
    if generation >= Generation::Gfx9 {
        rows.extend([
            row(&M0_USE,           m0_result, any(T::INDEXES_BY_M0).with(R::READ_M0)).states(1),
            row(&M0_TO_GLOBAL_LDS, m0_result, any(T::TO_LDS).except(T::BUFFER).with(R::READ_M0)).states(1),
            row(&M0_TO_BUFFER_LDS, m0_result, any(T::TO_LDS).that_is(T::BUFFER).with(R::READ_M0)).states(1),
        ]);
    }
    if generation >= Generation::Cdna2 {
        let user = any(T::VALU | T::VMEM | T::LDS | T::EXPORT).with(R::VECTOR);
        rows.push(row(&DOT_USE, any(T::DOT).with(R::WRITE_VECTOR), user).states_by(3, after_dot));
    }
    if is_cdna3 {
        let lanes = any(T::READ_LANE | T::WRITE_LANE);
        let (operand, placed) = (valu.with(R::SCALAR_OPERAND), valu.with(R::PLACED_RESULT));
        rows.extend([
            row(&STORE_DATA,       wide_store.that_is(T::SGPR_OFFSET), vector_result).states(1)
                .excused("LLVM 22 does not pad this either"),
            row(&SGPR_TO_VALU,     scalar_result.except(T::READ_LANE), operand).states_by(2, plain_operand),
            row(&READLANE_TO_VALU, scalar_result.that_is(T::READ_LANE), operand).states_by(2, plain_operand),
            row(&SGPR_TO_MASK,     scalar_result, valu.with(R::MASK)).states(2),
            row(&SGPR_TO_VALU,     exec_result, operand).states_by(2, plain_operand),
            row(&LANE_ACCESS,      exec_result, lanes).states(4).saying("a lane is accessed too soon after EXEC is written"),
            row(&LANE_ACCESS,      vector_result, any(T::READ_LANE).with(R::FIRST_SOURCE)).states(1),
            row(&TRANS_USE,        any(T::TRANS).with(R::WRITE_VECTOR), valu.except(T::TRANS).with(R::READ_VECTOR)).states(1),
            row(&PARTIAL_WRITE,    placed, valu.with(R::READ_VECTOR)).states(1),
            row(&PARTIAL_WRITE,    placed, valu.except(T::BYTE_RESULT).with(R::WRITE_VECTOR)).states(1),
            row(&PARTIAL_WRITE,    placed, any(T::BYTE_RESULT).with(R::WRITE_VECTOR)).states(1)
                .excused("many shipped kernels fill a register with FP4 values like this"),
            row(&PACKED_USE,       any(T::SELECTS_HIGH).with(R::WRITE_VECTOR), valu.with(R::VECTOR)).states(1),
            row(&PERMLANE,         vector_result, any(T::SWAP_LANES).with(R::READ_VECTOR)).states(2).with_slack(),
            row(&PERMLANE,         exec_result, any(T::SWAP_LANES).with(R::READ_EXEC)).states(4),
        ]);
    }
    rows.extend(clauses(isa, T::SMEM));
    rows.extend(clauses(isa, T::VMEM));
    rows
}

/// After a page fault, a whole run of accesses of one `unit` is run again, so none may spoil what another reads.
pub fn clauses(isa: &Isa, unit: T) -> Vec<Row> {
    if !isa.xnack().unwrap_or(isa.processor().has_xnack) {
        return Vec::new();
    }
    let load = any(unit).that_is(T::LOAD);
    let spoiler = any(unit).that_is(T::OVERWRITES_SOURCE);
    let rows = [
        row(&XNACK_CLAUSE, load.with(R::READ), load.with(R::WRITE))
            .saying("{} is overwritten in a run of loads that reads it, which XNACK may replay"),
        row(&XNACK_CLAUSE, load, any(unit).that_is(T::STORE))
            .saying("a store is in one run with a load, which XNACK may replay"),
        row(&XNACK_CLAUSE, load, spoiler)
            .saying("a load overwrites its own source in a run of loads, which XNACK may replay"),
        row(&XNACK_CLAUSE, spoiler, any(unit))
            .saying("a run of accesses, which XNACK may replay, goes on after a load that overwrites its own source"),
    ];
    rows.map(|row| row.states(LONGEST_CLAUSE).cured_by(anything().except(unit)).fix("s_nop 0")).into()
}

/// A chain of one opcode forwards its sum.
fn after_dot(pair: &Pair) -> u8 {
    let is_sum = pair.conflict.is_some_and(|it| !it.later.roles.contains(R::FACTOR));
    if pair.first.mnemonic == pair.second.mnemonic && is_sum { 0 } else { 3 }
}

/// Longer rules have these operands.
fn plain_operand(pair: &Pair) -> u8 {
    let Some(found) = pair.conflict else { return 0 };
    let is_divisor = pair.second.is(T::DIV_FMAS) && found.later.roles.contains(R::READ_VCC);
    if is_divisor || found.later.roles.intersects(R::LANE_SELECT | R::ZERO_FLAG) { 0 } else { 2 }
}
