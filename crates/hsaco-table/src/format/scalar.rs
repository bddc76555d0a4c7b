//! Scalar arithmetic, control flow and scalar memory.

use super::*;
use crate::Generation::*;
use crate::vocabulary::Vocabulary;

pub fn all(set: Set) -> Vec<Format> {
    let mut formats = arithmetic();
    formats.extend(if set.generation() <= Gfx7 { smrd(set) } else { smem(set) });
    formats
}

fn arithmetic() -> Vec<Format> {
    let sdst = sgpr(16).written();
    let simm16 = Operand::Immediate(bits(15, 0), Syntax::Count);
    let sopk = |size| {
        Format::new("SOPK", size)
            .marked(bits(31, 28), 0b1011)
            .opcode(bits(27, 23))
            .opcodes(0, 0x1d)
            .operand("sdst", sdst)
            .operand("simm16", simm16)
            .ignoring(&[sdst.field])
    };
    vec![
        Format::new("SOP1", 4)
            .marked(bits(31, 23), 0x17d)
            .opcode(bits(15, 8))
            .operand("sdst", sdst)
            .operand("src0", scalar_source(0))
            .operand("simm8", Operand::Immediate(bits(7, 0), Syntax::Count))
            .ignoring(&[sdst.field, bits(7, 0)]),
        Format::new("SOP2", 4)
            .marked(bits(31, 30), 0b10)
            .opcode(bits(29, 23))
            .opcodes(0, 0x60)
            .operand("sdst", sdst)
            .operand("src0", scalar_source(0))
            .operand("src1", scalar_source(8))
            .operand("k", Operand::Literal(Number::B32))
            .ignoring(&[sdst.field]),
        Format::new("SOPC", 4)
            .marked(bits(31, 23), 0x17e)
            .opcode(bits(22, 16))
            .operand("src0", scalar_source(0))
            .operand("src1", scalar_source(8))
            .operand("simm8", Operand::Immediate(bits(15, 8), Syntax::Count)),
        sopk(4),
        Format { family: "SOPK32", ..sopk(8) }.operand("simm32", Operand::Immediate(bits(63, 32), Syntax::Count)),
        Format::new("SOPP", 4).marked(bits(31, 23), 0x17f).opcode(bits(22, 16)).operand("simm16", simm16),
    ]
}

fn loaded(at: u8) -> Value {
    sgpr(at).without(Accepts::M0 | Accepts::EXEC).written()
}

/// Scalar memory of gfx6 and gfx7, whose offsets count words.
fn smrd(set: Set) -> Vec<Format> {
    let base = |size| {
        Format::new("SMEM", size)
            .rules(Rules::SCALAR_MEMORY)
            .marked(bits(31, 27), 0b11000)
            .opcode(bits(26, 22))
            .operand("sdata", loaded(15))
            .operand("sbase", sgpr_tuple(9, 1))
    };
    let offset = |field| Operand::Immediate(field, Syntax::UnsignedOffset);
    let register = Value { field: bits(7, 0), ..sgpr(0) }.with(Accepts::STATUS);
    let mut formats = vec![
        base(4).form("imm").marked(bit(8), 1).operand("offset", offset(bits(7, 0))),
        base(4).form("sgpr").marked(bit(8), 0).operand("offset", register),
        Format { family: "SMEM_PLAIN", ..base(4) }.marked(bit(8), 0).ignoring(&[bits(21, 0)]),
    ];
    if set.generation() == Gfx7 {
        formats.push(
            base(8)
                .form("literal")
                .rules(Rules::SHADOWED)
                .marked(bits(8, 0), 0xff)
                .operand("offset", offset(bits(63, 32))),
        );
    }
    formats
}

fn smem(set: Set) -> Vec<Format> {
    let generation = set.generation();
    let base = Format::new("SMEM", 8)
        .rules(Rules::SCALAR_MEMORY)
        .marked(bits(31, 26), if generation < Gfx10 { 0b110000 } else { 0b111101 })
        .opcode(if generation < Gfx12 { bits(25, 18) } else { bits(18, 13) })
        .operand("sdata", loaded(6))
        .operand("sbase", sgpr_tuple(0, 1))
        .operand("simm7", Operand::Immediate(bits(if generation < Gfx12 { 12 } else { 10 }, 6), Syntax::Count))
        .ignoring(&[bits(25, 0), bits(63, 32)]);
    let cache_policy = |format: Format| match generation {
        Gfx10 => format.flag("glc", 16).flag("dlc", 14),
        Gfx11 => format.flag("glc", 14).flag("dlc", 13),
        Gfx12 | Gfx125 | Gfx13 => format
            .when(generation >= Gfx125, |format| format.flag("scale_offset", 56))
            .listed("th", bits(24, 23), Style::TemporalHint)
            .listed("scope", bits(22, 21), Style::Named(Vocabulary::Scope))
            .when(generation >= Gfx125, |format| format.flag("nv", 20)),
        _ => format.flag("glc", 16),
    };
    let (field, syntax) = match generation {
        Gfx8 => (bits(51, 32), Syntax::UnsignedOffset),
        Gfx12 | Gfx125 | Gfx13 => (bits(55, 32), Syntax::SignedOffset),
        _ => (bits(52, 32), Syntax::SignedOffset),
    };
    let immediate = base.clone().form("imm").operand("offset", Operand::Immediate(field, syntax));
    let register = |at| base.clone().form("sgpr").operand("offset", sgpr(at));
    let both = |presence| {
        register(57).form("both").choice("and-offset", modifier("offset", field, Style::Like(syntax))).always(presence)
    };
    let null = set.null().map_or(0, u32::from);
    let (is_immediate, has_register) = (bit(17), bit(14));
    let formats = match generation {
        Gfx8 => vec![immediate.marked(is_immediate, 1), register(32).marked(is_immediate, 0)],
        Gfx10 | Gfx11 => {
            vec![immediate.marked(bits(63, 57), null), register(57).marked(field, 0), both(Presence::Required)]
        }
        Gfx12 | Gfx125 | Gfx13 => vec![
            immediate.marked(bits(63, 57), null),
            both(Presence::Shown),
            Format { family: "SMEM_PREFETCH", ..base.clone() }
                .operand("offset", Operand::Immediate(field, syntax))
                .operand("length", sgpr(57)),
        ],
        _ => vec![
            immediate.marked(is_immediate, 1).marked(has_register, 0),
            register(32).marked(is_immediate, 0).marked(has_register, 0),
            both(Presence::Required).marked(is_immediate, 1).marked(has_register, 1),
            register(57).marked(is_immediate, 0).marked(has_register, 1).rules(Rules::SHADOWED),
        ],
    };
    let plain =
        Format { family: "SMEM_PLAIN", ..base }.when(generation < Gfx10, |format| format.marked(is_immediate, 0));
    formats.into_iter().map(cache_policy).chain([plain]).collect()
}
