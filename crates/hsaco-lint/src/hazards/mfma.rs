//! The wait states around an MFMA, which makes D from A, B and C in P passes.

use hsaco_gpu::Set;

use super::row::{Pair, Row, any, row};
use crate::op::{Op, Roles as R, Traits as T};
use crate::rules::*;

/// No MFMA holds a register for more wait states.
const LONGEST: u8 = 20;

pub fn rows(set: Set) -> Vec<Row> {
    match set {
        Set::Gfx908 => gfx908(),
        Set::Gfx90a => unified::<{ Set::Gfx90a as u8 }>(),
        Set::Gfx94Generic | Set::Gfx942 => unified::<{ Set::Gfx942 as u8 }>(),
        Set::Gfx950 => unified::<{ Set::Gfx950 as u8 }>(),
        _ => Vec::new(),
    }
}

#[rustfmt::skip]
fn gfx908() -> Vec<Row> {
    let (mfma, read, write) = (any(T::MATRIX), any(T::ACC_READ), any(T::ACC_WRITE));
    let plain = any(T::VALU).except(T::MATRIX | T::ACC_WRITE);
    let (d, memory) = (mfma.with(R::WRITE_VECTOR), any(T::VMEM | T::LDS).with(R::READ_VECTOR));
    vec![
        row(&MFMA_INPUT,       plain.with(R::WRITE_VECTOR), mfma.with(R::READ_VECTOR)).states(2),
        row(&MFMA_INPUT,       plain.with(R::WRITE_EXEC),   mfma.with(R::READ_EXEC)).states(4),
        row(&MFMA_INPUT,       write.with(R::WRITE_VECTOR), mfma.with(R::ACCUMULATOR)).states(1),
        row(&MFMA_INPUT,       write.with(R::WRITE_VECTOR), mfma.with(R::FACTOR)).states(3),
        row(&MFMA_ACCUMULATOR, d, mfma.with(R::ACCUMULATOR)).states_by(2, |pair| if is_exact(pair) { 0 } else { 2 }),
        row(&MFMA_RESULT,      d, mfma.with(R::FACTOR)).states(4),
        row(&MFMA_RESULT,      d, read.with(R::READ_VECTOR)).states_by(LONGEST, |pair| pair.first.duration + 2),
        row(&MFMA_RESULT,      d, write.with(R::WRITE_VECTOR)).states_by(LONGEST, |pair| pair.first.duration - 1),
        row(&MFMA_ACCUMULATOR, mfma.with(R::ACCUMULATOR), write.with(R::WRITE_VECTOR))
            .states_by(LONGEST, |pair| pair.first.duration.saturating_sub(3)),
        row(&MFMA_OVERTAKEN,   d, read.with(R::READ_VECTOR)).states_by(LONGEST, |pair| overtaking(pair).map_or(0, |passes| passes + 2)),
        row(&MFMA_OVERTAKEN,   d, write.with(R::WRITE_VECTOR)).states_by(LONGEST, |pair| overtaking(pair).map_or(0, |passes| passes - 1)),
        row(&ACCVGPR,          plain.with(R::WRITE_VECTOR), write.with(R::READ_VECTOR)).states(2),
        row(&ACCVGPR,          plain.with(R::WRITE_EXEC),   write.with(R::READ_EXEC)).states(4),
        row(&ACCVGPR,          write.with(R::WRITE_VECTOR), read.with(R::READ_VECTOR)).states(3),
        row(&ACCVGPR,          read.with(R::WRITE_VECTOR),  memory).states(2),
        row(&ACCVGPR,          plain.except(T::ACC_READ).with(R::WRITE_VECTOR), memory).states(2).via(any(T::ACC_READ | T::ACC_WRITE)),
    ]
}

/// The passes of a longer MFMA between the two, by which LLVM times the first.
fn overtaking(pair: &Pair) -> Option<u8> {
    (pair.longest_between > pair.first.duration).then_some(pair.longest_between)
}

/// From gfx90a on, where any instruction can name an AGPR. `SET` is the number of a [`Set`].
#[rustfmt::skip]
fn unified<const SET: u8>() -> Vec<Row> {
    let (mfma, plain) = (any(T::MATRIX), any(T::VALU).except(T::MATRIX));
    let (d, other) = (mfma.with(R::WRITE_VECTOR), any(T::VALU | T::VMEM | T::LDS | T::EXPORT).except(T::MATRIX));
    let mut rows = vec![
        row(&MFMA_INPUT,       plain.except(T::DOT).with(R::WRITE_VECTOR), mfma.with(R::READ_VECTOR)).states(2).with_slack(),
        row(&MFMA_INPUT,       plain.with(R::WRITE_EXEC), mfma.with(R::READ_EXEC)).states(4),
        row(&MFMA_ACCUMULATOR, d, mfma.with(R::ACCUMULATOR)).states_by(LONGEST, as_accumulator::<SET>),
        row(&MFMA_RESULT,      d, mfma.with(R::FACTOR)).states_by(LONGEST, as_result::<SET>),
        row(&MFMA_RESULT,      d, other.with(R::VECTOR)).states_by(LONGEST, as_result::<SET>).with_slack(),
        row(&MFMA_ACCUMULATOR, mfma.with(R::ACCUMULATOR), other.with(R::WRITE_VECTOR)).states_by(LONGEST, while_read::<SET>),
        row(&DOUBLE_MFMA,      mfma.that_is(T::DOUBLE), any(T::FMA_F64)).states(2).saying("v_fma_f64 is too soon after an f64 MFMA"),
    ];
    if SET == Set::Gfx90a as u8 {
        let memory = any(T::VMEM | T::LDS).with(R::READ_VECTOR);
        rows.push(row(&DOUBLE_MFMA, plain.with(R::WRITE_VECTOR), memory).states(2).via(mfma.that_is(T::DOUBLE)));
    } else {
        let xdl = mfma.except(T::SINGLE | T::DOUBLE).with(R::ACCUMULATOR);
        rows.push(
            row(&MFMA_ACCUMULATOR, d.that_is(T::SINGLE), xdl)
                .states_by(LONGEST, |pair| if is_exact(pair) { 0 } else { pair.first.duration })
                .excused("AMD's manual asks for this, and LLVM does not"),
        );
    }
    rows
}

/// Whether the second takes just the registers that the first writes.
fn is_exact(pair: &Pair) -> bool {
    pair.conflict.is_some_and(|found| found.earlier.span == found.later.span)
}

/// Whether it runs on the XDL unit. gfx90a has f32 there too.
fn is_xdl<const SET: u8>(op: &Op) -> bool {
    !op.is(T::DOUBLE) && (SET == Set::Gfx90a as u8 || !op.is(T::SINGLE))
}

/// D is the C of another MFMA.
fn as_accumulator<const SET: u8>(pair: &Pair) -> u8 {
    let (passes, into_xdl) = (pair.first.duration, is_xdl::<SET>(pair.second));
    if pair.first.is(T::DOUBLE) {
        return match passes {
            4 if is_exact(pair) && pair.second.is(T::DOUBLE) && pair.second.duration == 4 => 4,
            _ if is_exact(pair) || into_xdl => 0,
            4 => 4,
            _ if SET == Set::Gfx950 as u8 => 17,
            _ => 9,
        };
    }
    match is_xdl::<SET>(pair.first) {
        _ if is_exact(pair) => {
            if passes == 2 && SET != Set::Gfx90a as u8 {
                2
            } else {
                0
            }
        }
        _ if SET == Set::Gfx90a as u8 => passes + u8::from(!into_xdl),
        true if SET == Set::Gfx950 as u8 && (passes > 2 || into_xdl) => passes + 2,
        true => passes + 1,
        false if into_xdl => 0,
        false => passes,
    }
}

/// D is read in any other way, or is overwritten by something that is no MFMA.
fn as_result<const SET: u8>(pair: &Pair) -> u8 {
    let (passes, is_gfx950) = (pair.first.duration, SET == Set::Gfx950 as u8);
    if pair.first.is(T::DOUBLE) {
        let is_read = pair.conflict.is_some_and(|found| !found.later.is_write());
        return match (passes, is_read, pair.second.is(T::VALU)) {
            (4, true, false) => 9,
            (4, ..) => 6,
            (_, true, false) => 18,
            (_, true, true) if is_gfx950 => 19,
            _ => 11,
        };
    }
    if is_xdl::<SET>(pair.first) { passes + 3 + u8::from(is_gfx950 && passes > 2) } else { passes + 2 }
}

/// C is overwritten.
fn while_read<const SET: u8>(pair: &Pair) -> u8 {
    if is_xdl::<SET>(pair.first) { pair.first.duration - 1 } else { 0 }
}
