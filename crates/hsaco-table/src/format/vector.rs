//! Vector arithmetic and interpolation.

use super::*;
use crate::Generation::*;
use crate::vocabulary::Vocabulary;

pub fn all(set: Set) -> Vec<Format> {
    let generation = set.generation();
    // Where the 32-bit families lie among the opcodes of VOP3.
    let (vop1_first, vop1_end) =
        if matches!(generation, Gfx8 | Gfx9 | Cdna2 | Cdna3) { (0x140, 0x1c0) } else { (0x180, 0x200) };
    let mut formats = Vec::new();
    for (short, first, end) in [(vopc(), 0, 0x100), (vop2(), 0x100, 0x140), (vop1(), vop1_first, vop1_end)] {
        let compares = short.family == "VOPC";
        let long = Format { family: short.family, suffixed: true, ..vop3(set) }
            .opcodes(first, end)
            .when(compares && generation >= Gfx10, |format| {
                format.rules(Rules::LONG_COMPARE).preset(bits(7, 0), 126).ignoring(&[bits(7, 0)])
            });
        formats.extend([short.clone(), long.clone()]);
        formats.extend(sdwa(set, &short));
        formats.extend(dpp(set, &short).into_iter().map(|format| Format { suffixed: !compares, ..format }));
        formats.extend(dpp(set, &long));
    }
    formats.extend(dpp(set, &vop3(set)));
    formats.push(vop3(set));
    formats.extend(interpolation(set));
    formats
}

/// Only the first source can come straight from LDS, and only before gfx11.
pub(super) fn first_source(at: u8) -> Value {
    source(at).with(Accepts::LDS)
}

fn short(family: &'static str) -> Format {
    Format::new(family, 4)
        .form("e32")
        .variant(Variant::E32, true)
        .rules(Rules::VECTOR_ALU)
        .operand("src0", first_source(0).half(Half::InField))
}

fn with_destination(format: Format) -> Format {
    format
        .operand("vdst", vgpr(17).written().half(Half::InField))
        .operand("sdst", scalar_source(17).without(Accepts::CONSTANT).written())
}

fn vop1() -> Format {
    with_destination(short("VOP1")).marked(bits(31, 25), 0x3f).opcode(bits(16, 9)).ignoring(&[bits(8, 0)])
}

fn vop2() -> Format {
    with_destination(short("VOP2"))
        .marked(bit(31), 0)
        .opcode(bits(30, 25))
        .opcodes(0, 0x3e)
        .operand("src1", vgpr(9).half(Half::InField))
        .operand("lane", scalar_source(9))
        .operand("carry", Operand::Vcc(false))
        .operand("src2", Operand::Vcc(true))
        .operand("k", Operand::Literal(Number::B32))
}

fn vopc() -> Format {
    short("VOPC")
        .marked(bits(31, 25), 0x3e)
        .opcode(bits(24, 17))
        .operand("src1", vgpr(9).half(Half::InField))
        .operand("sdst", Operand::Vcc(false))
}

fn long_source(index: u8) -> Value {
    let at = 32 + 9 * index;
    let value = if index == 0 { first_source(at) } else { source(at) };
    value.signs(Bit(61 + index), Bit(8 + index), Bit::NONE).half(Half::InBit(Bit(11 + index)))
}

fn vop3_frame(family: &'static str, set: Set) -> Format {
    let generation = set.generation();
    Format::new(family, 8)
        .form("e64")
        .variant(Variant::E64, false)
        .rules(if generation < Gfx10 { Rules::VECTOR_ALU | Rules::NO_LITERAL } else { Rules::VECTOR_ALU })
        .marked(bits(31, 26), if generation < Gfx10 { 0b110100 } else { 0b110101 })
        .opcode(if generation <= Gfx7 { bits(25, 17) } else { bits(25, 16) })
        .operand("vdst", vgpr(0).written().half(Half::InBit(Bit(14))))
        .when(generation >= Gfx10, Format::with_long_sources)
}

fn vop3(set: Set) -> Format {
    let old = set.generation() <= Gfx7;
    vop3_frame("VOP3", set)
        .operand("sdst", scalar_source(0).without(Accepts::CONSTANT).written())
        .operand("carry", sgpr(8).written())
        .operand("src0", long_source(0))
        .operand("src1", long_source(1))
        .operand("src2", long_source(2))
        .listed("bitop3", Spread::of(&[bits(63, 61), bits(10, 8), bits(60, 59)]), Style::TruthTable)
        .when(!old, |format| format.listed("op_sel", list(&[11, 12, 13, 14]), Style::List(0)))
        .listed("byte_sel", bits(14, 13), Style::Unsigned(2))
        .choice("source-byte_sel", modifier("byte_sel", list(&[12, 11]), Style::Unsigned(2)))
        .listed("scale_sel", bits(14, 11), Style::Unsigned(4))
        .listed("bound_ctrl", bit(12), Style::BoundControl)
        .listed("fi", bit(11), Style::Unsigned(1))
        .flag("clamp", if old { 11 } else { 15 })
        .listed("omod", bits(60, 59), Style::OutputScale)
        .ignoring(&[bits(14, 11), bits(58, 32)])
}

/// Gives an operand of a 32-bit format other bits, if the format has that operand.
fn moved(mut format: Format, name: &str, change: impl FnOnce(Value) -> Value) -> Format {
    if let Some((_, Operand::Value(value))) = format.operands.iter_mut().find(|entry| entry.0 == name) {
        *value = change(*value);
    }
    format
}

/// A format with one more word, which holds its first source: `marker` stands in the old place.
fn extended(base: &Format, marker: Field, code: u32) -> Format {
    let source = vgpr(8 * base.size).field;
    let mut format = Format { size: base.size + 4, ..base.clone() }.marked(marker, code).ignoring(&[source]);
    format.operands.retain(|entry| !matches!(entry.0, "k" | "lane"));
    moved(format, "src0", |old| Value { field: source, coding: Coding::Vector, accepts: Accepts::VGPR, ..old })
}

fn sdwa(set: Set, base: &Format) -> Option<Format> {
    let generation = set.generation();
    if !(Gfx8..=Gfx10).contains(&generation) {
        return None;
    }
    let takes_scalars = generation > Gfx8;
    let widened = |at: u8| {
        move |value: Value| {
            let value = value.signs(Bit(at + 4), Bit(at + 5), Bit(at + 3));
            let either =
                Value { coding: Coding::ScalarIf(Bit(at + 7)), ..value.with(Accepts::SCALAR | Accepts::INLINE) };
            if takes_scalars { either } else { value }
        }
    };
    let select = |format: Format, keyword, at| {
        format
            .listed(keyword, bits(at + 2, at), Style::Named(Vocabulary::SdwaSelect))
            .default(6)
            .always(Presence::Shown)
    };
    let format = extended(base, bits(8, 0), 0xf9).form("sdwa").variant(Variant::Sdwa, true);
    let format = moved(moved(format, "src0", widened(48)), "src1", widened(56));
    let format = match base.family {
        "VOPC" if takes_scalars => format
            .operand("sdst", Value { coding: Coding::VccUnless(Bit(47)), ..sgpr(40).written() })
            .ignoring(&[bits(46, 40)]),
        "VOPC" => {
            Format { suffixed: false, ..format }.flag("clamp", 45).always(Presence::Optional).ignoring(&[bits(47, 40)])
        }
        _ => {
            let format = format.flag("clamp", 45).always(Presence::Optional);
            let format = format.when(takes_scalars, |format| format.listed("omod", bits(47, 46), Style::OutputScale));
            let format = select(format, "dst_sel", 40);
            format
                .listed("dst_unused", bits(44, 43), Style::Named(Vocabulary::SdwaUnused))
                .default(2)
                .always(Presence::Shown)
        }
    };
    let format = select(format, "src0_sel", 48).ignoring(&[bits(44, 43), bit(54), bit(62)]);
    let format = format.when(!takes_scalars, |format| format.ignoring(&[bits(47, 46), bit(55), bit(63)]));
    Some(format.when(base.family != "VOP1", |format| select(format, "src1_sel", 56)))
}

/// The forms of `base` that take their first source from another lane.
pub(super) fn dpp(set: Set, base: &Format) -> Vec<Format> {
    let generation = set.generation();
    let long = base.size == 8;
    if generation < if long { Gfx11 } else { Gfx8 } {
        return Vec::new();
    }
    let (marker, at) = if long { (32, 64) } else { (0, 32) };
    let start = |form, marker, code| {
        let mut format =
            extended(base, marker, code).form(form).variant(if long { Variant::E64Dpp } else { Variant::Dpp }, true);
        format.modifiers.retain(|entry| !matches!(entry.0, "bound_ctrl" | "fi"));
        let second = if set >= Set::Gfx1150 { Accepts::LITERAL } else { Accepts::SCALAR | Accepts::CONSTANT };
        moved(moved(format, "src1", |value| value.without(second)), "src2", |value| value.without(Accepts::LITERAL))
    };
    let signs = |at| move |value: Value| if long { value } else { value.signs(Bit(at), Bit(at + 1), Bit::NONE) };
    let rows = start(if long { "e64dpp" } else { "dpp" }, bits(marker + 8, marker), 0xfa);
    let rows = moved(moved(rows, "src0", signs(52)), "src1", signs(54))
        .listed("dpp_ctrl", bits(at + 16, at + 8), Style::LaneControl)
        .always(Presence::Required)
        .listed("row_mask", bits(at + 31, at + 28), Style::Hex)
        .default(15)
        .always(Presence::Shown)
        .listed("bank_mask", bits(at + 27, at + 24), Style::Hex)
        .default(15)
        .always(Presence::Shown)
        .listed("bound_ctrl", bit(at + 19), Style::BoundControl)
        .always(Presence::Optional)
        .when(generation >= Gfx10, |format| {
            format.listed("fi", bit(at + 18), Style::Unsigned(1)).always(Presence::Optional)
        })
        .always_ignoring(&[bits(at + 18, at + 17)])
        .when(long, |format| format.always_ignoring(&[bits(87, 84)]));
    let lanes = start(if long { "e64dpp8" } else { "dpp8" }, bits(marker + 8, marker + 2), 0xe8 >> 2)
        .listed("dpp8", bits(at + 31, at + 8), Style::LaneList)
        .always(Presence::Required)
        .listed("fi", bits(marker + 1, marker), Style::FetchInactive)
        .default(1)
        .always(Presence::Optional);
    if generation >= Gfx10 { vec![rows, lanes] } else { vec![rows] }
}

fn interpolation(set: Set) -> Vec<Format> {
    let generation = set.generation();
    let attribute = Operand::Immediate(bits(15, 8), Syntax::Attribute);
    if generation >= Gfx11 {
        let source = |index| {
            long_source(index).without(Accepts::all() - Accepts::VGPR).signs(Bit(61 + index), Bit::NONE, Bit::NONE)
        };
        let registers = Format::new("VINTERP", 8)
            .rules(Rules::QUIET_SELECT)
            .variant(Variant::E64, false)
            .marked(bits(31, 24), 0xcd)
            .opcode(bits(20, 16))
            .operand("vdst", vgpr(0).written().half(Half::InBit(Bit(14))))
            .operand("src0", source(0))
            .operand("src1", source(1))
            .operand("src2", source(2))
            .flag("clamp", 15)
            .listed("op_sel", list(&[11, 12, 13, 14]), Style::List(0))
            .listed("wait_exp", bits(10, 8), Style::Unsigned(3))
            .always(Presence::Shown)
            .ignoring(&[bits(23, 21), bits(60, 59)]);
        let direct = Format::new("LDSDIR", 4)
            .marked(bits(31, 24), 0xce)
            .opcode(bits(21, 20))
            .operand("vdst", vgpr(0).written())
            .operand("attr", attribute)
            .listed(if generation == Gfx11 { "wait_vdst" } else { "wait_va_vdst" }, bits(19, 16), Style::Unsigned(4))
            .always(Presence::Shown)
            .when(generation > Gfx11, |format| {
                format.listed("wait_vm_vsrc", bit(23), Style::Unsigned(1)).always(Presence::Shown)
            })
            .ignoring(&[bits(23, 22), bits(15, 8)]);
        return vec![registers, direct];
    }
    let short = Format::new("VINTRP", 4)
        .variant(Variant::E32, set == Set::Unnamed || generation >= Gfx8)
        .marked(bits(31, 26), if (Gfx8..Gfx10).contains(&generation) { 0b110101 } else { 0b110010 })
        .opcode(bits(17, 16))
        .operand("vdst", vgpr(18).written())
        .operand("src0", vgpr(0))
        .operand("slot", Operand::Immediate(bits(7, 0), Syntax::InterpSlot))
        .operand("attr", attribute);
    let long = vop3_frame("VOP3_INTERP", set)
        .rules(Rules::READS_M0)
        .operand("src0", long_source(1))
        .operand("src2", long_source(2))
        .operand("slot", Operand::Immediate(bits(49, 41), Syntax::InterpSlot))
        .operand("attr", Operand::Immediate(bits(39, 32), Syntax::SwappedAttribute))
        .flag("high", 40)
        .flag("clamp", 15)
        .listed("omod", bits(60, 59), Style::OutputScale)
        .listed("op_sel", list(&[11, 12, 13, 14]), Style::List(0))
        .ignoring(&[bits(14, 11), bits(58, 50)]);
    if generation >= Gfx8 { vec![short, long] } else { vec![short] }
}
