//! Packed arithmetic and the matrix instructions, which share one encoding.

use super::vector::{dpp, first_source};
use super::*;
use crate::Generation::*;
use crate::vocabulary::Vocabulary;

pub fn all(set: Set) -> Vec<Format> {
    if set.generation() < Gfx9 {
        return Vec::new();
    }
    let packed = vop3p(set);
    let mut formats = dpp(set, &packed);
    formats.push(packed);
    if set.has_agprs() {
        formats.push(mfma(set, frame("MFMA", set, 0), 0));
    }
    if set == Set::Gfx950 {
        formats.push(scaled_mfma(set));
    }
    if set.generation() == Gfx125 {
        formats.extend([scaled_wmma("WMMA_SCALE", set, 0x35), scaled_wmma("WMMA_SCALE16", set, 0x3a)]);
    }
    formats
}

/// The bits that mark VOP3P, in the two words from bit `at`.
fn marked(format: Format, set: Set, at: u8) -> Format {
    match set.generation() {
        generation if generation < Gfx10 => format.marked(bits(at + 31, at + 23), 0x1a7),
        Gfx125 | Gfx13 => format.marked(bits(at + 31, at + 24), 0xcc),
        _ => format.marked(bits(at + 31, at + 24), 0xcc).ignoring(&[bit(at + 23)]),
    }
}

fn frame(family: &'static str, set: Set, at: u8) -> Format {
    let generation = set.generation();
    marked(Format::new(family, 8 + at / 8), set, at)
        .form("e64")
        .variant(Variant::E64, false)
        .rules(if generation < Gfx10 { Rules::VECTOR_ALU | Rules::NO_LITERAL } else { Rules::VECTOR_ALU })
        .opcode(bits(at + if generation >= Gfx125 { 23 } else { 22 }, at + 16))
}

fn with_operands(format: Format, at: u8) -> Format {
    // The mixed-precision instructions write `neg_lo` and `neg_hi` as signs on the operands.
    let signed = |value: Value, index| value.signs(Bit(at + 61 + index), Bit(at + 8 + index), Bit::NONE);
    format
        .operand("vdst", vgpr(at).written())
        .operand("src0", signed(first_source(at + 32), 0))
        .operand("src1", signed(source(at + 41), 1))
        .operand("src2", signed(source(at + 50), 2))
}

fn with_selects(format: Format) -> Format {
    format
        .listed("op_sel", list(&[11, 12, 13]), Style::List(0))
        .listed("op_sel_hi", list(&[59, 60, 14]), Style::List(0))
        .default(7)
}

fn with_matrix_formats(format: Format, at: u8) -> Format {
    let style = Style::Named(Vocabulary::MatrixFormat);
    format.listed("matrix_a_fmt", bits(at + 13, at + 11), style).listed(
        "matrix_b_fmt",
        Spread::of(&[bits(at + 60, at + 59), bit(at + 14)]),
        style,
    )
}

fn with_scales(format: Format) -> Format {
    format
        .listed("matrix_a_scale", bit(11), Style::Named(Vocabulary::MatrixScale))
        .listed("matrix_b_scale", bit(59), Style::Named(Vocabulary::MatrixScale))
        .listed("matrix_a_scale_fmt", bits(62, 61), Style::Named(Vocabulary::MatrixScaleFormat))
        .listed("matrix_b_scale_fmt", bits(9, 8), Style::Named(Vocabulary::MatrixScaleFormat))
        .flag("matrix_a_reuse", 13)
        .flag("matrix_b_reuse", 14)
}

fn with_negations(format: Format, at: u8) -> Format {
    format.listed("neg_lo", list(&[at + 61, at + 62, at + 63]), Style::List(0)).listed(
        "neg_hi",
        list(&[at + 8, at + 9, at + 10]),
        Style::List(0),
    )
}

fn vop3p(set: Set) -> Format {
    let format = with_selects(with_operands(frame("VOP3P", set, 0), 0))
        .choice("mix-op_sel_hi", modifier("op_sel_hi", list(&[59, 60, 14]), Style::List(0)))
        .listed("index_key", bits(12, 11), Style::Unsigned(2))
        .choice("short-index_key", modifier("index_key", bit(11), Style::Unsigned(1)))
        .preset(bits(60, 59), 3)
        .preset(bit(14), 1)
        .ignoring(&[bits(60, 41), bit(14)])
        .when(set.generation() >= Gfx10, Format::with_long_sources)
        .when(set.generation() == Gfx125, |format| {
            format.loose_source(bits(58, 50)).tolerating(&[bits(60, 59), bit(14)])
        })
        .when(set.has_agprs(), |format| format.ignoring(&[bit(15)]));
    with_negations(with_scales(with_matrix_formats(format, 0)), 0).flag("clamp", 15)
}

fn mfma(set: Set, format: Format, at: u8) -> Format {
    // On gfx908 the accumulator is always in AGPRs.
    let accumulator = |value: Value| match set {
        Set::Gfx908 => value.without(Accepts::VGPR).with(Accepts::AGPR),
        _ => value.acc(Bit(at + 15)),
    };
    format
        .operand("vdst", accumulator(vgpr(at).written()))
        .operand("src0", source(at + 32).acc(Bit(at + 59)))
        .operand("src1", source(at + 41).acc(Bit(at + 60)))
        .operand("src2", accumulator(source(at + 50)))
        .listed("cbsz", bits(at + 10, at + 8), Style::Unsigned(3))
        .listed("abid", bits(at + 14, at + 11), Style::Unsigned(4))
        .listed("blgp", bits(at + 63, at + 61), Style::Unsigned(3))
        .listed("neg", list(&[at + 61, at + 62, at + 63]), Style::List(0))
        .ignoring(&[bit(at + 15)])
}

/// A matrix instruction behind the one that loads its scales, written as a single instruction.
fn scaled(family: &'static str, set: Set, prefix_opcode: u32) -> Format {
    marked(frame(family, set, 64), set, 0)
        .marked(bits(22, 16), prefix_opcode)
        .rules(Rules::NO_LITERAL)
        .operand("scale0", source(32))
        .operand("scale1", source(41))
}

fn scaled_mfma(set: Set) -> Format {
    let format = with_selects(scaled("MFMA_SCALE", set, 0x2c)).default(0).presence(Presence::Shown);
    mfma(set, format, 64).marked(bits(78, 75), 1).ignoring(&[bits(15, 0), bits(63, 50)])
}

fn scaled_wmma(family: &'static str, set: Set, prefix_opcode: u32) -> Format {
    let format = with_operands(scaled(family, set, prefix_opcode), 64)
        // No instruction reads a third scale, but a row may say what the field holds.
        .operand("scale2", source(50))
        .preset(bits(58, 50), 0x100)
        .loose_source(bits(58, 50))
        .tolerating(&[bit(60), bit(78), bits(124, 123)])
        .ignoring(&[bits(58, 50), bit(60)])
        .always_ignoring(&[bits(7, 0)]);
    with_negations(with_scales(with_matrix_formats(format, 64)), 64)
}
