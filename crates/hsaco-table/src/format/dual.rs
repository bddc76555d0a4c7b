//! Two vector operations in one instruction. Each half is a format of its own, `x` or `y`.

use super::*;
use crate::Generation::*;

pub fn all(set: Set) -> Vec<Format> {
    let mut formats = Vec::new();
    if set.generation() >= Gfx11 {
        formats.extend(vopd());
    }
    if set.generation() >= Gfx125 {
        formats.extend(vopd3());
    }
    formats
}

fn vopd() -> [Format; 2] {
    let half = |form, opcode, vdst: Value, at| {
        Format::new("VOPD", 8)
            .form(form)
            .rules(Rules::VECTOR_ALU | Rules::DUAL)
            .marked(bits(31, 26), 0b110010)
            .opcode(opcode)
            .operand("vdst", vdst.written())
            .operand("src0", source(at).with(Accepts::LDS))
            .operand("src1", vgpr(at + 9))
            .operand("k", Operand::Literal(Number::B32))
            .loose_source(vgpr(at + 9).field)
    };
    let second = value(bits(55, 49), Coding::OppositeParity(Bit(56)), Accepts::VGPR);
    [half("x", bits(25, 22), vgpr(56), 0), half("y", bits(21, 17), second, 32)]
}

fn vopd3() -> [Format; 2] {
    let half = |form, opcode, [vdst, src0, src1, src2, neg]: [u8; 5]| {
        let negated = |value: Value, index| value.signs(Bit(neg + index), Bit::NONE, Bit::NONE);
        Format::new("VOPD3", 12)
            .form(form)
            .variant(Variant::E64, false)
            .rules(Rules::VECTOR_ALU | Rules::DUAL | Rules::NO_LITERAL | Rules::SHADOWED)
            .marked(bits(31, 24), 0xcf)
            .opcode(opcode)
            .operand("vdst", vgpr(vdst).written())
            .operand("src0", negated(source(src0), 0))
            .operand("src1", negated(vgpr(src1), 1))
            .operand("src2", negated(vgpr(src2), 2))
            .operand("condition", scalar_source(src2).without(Accepts::CONSTANT))
            .listed("bitop3", bits(src2 + 7, src2), Style::TruthTable)
            .ignoring(&[bits(11, 9), bit(47)])
            .loose_source(vgpr(src1).field)
            .loose_source(vgpr(src2).field)
    };
    [half("x", bits(23, 18), [64, 0, 48, 56, 41]), half("y", bits(17, 12), [88, 32, 72, 80, 44])]
}
