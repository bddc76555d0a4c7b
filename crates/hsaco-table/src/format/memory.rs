//! Vector memory: LDS, flat, global, scratch, buffers and exports.

use super::*;
use crate::Generation::*;
use crate::vocabulary::Vocabulary;

pub fn all(set: Set) -> Vec<Format> {
    let mut formats = vec![ds(set), export(set), buffer(set, false), buffer(set, true)];
    formats.extend(flat(set));
    formats
}

/// The bit that moves an instruction's data to AGPRs, on the processors that have one.
pub(super) fn acc_bit(set: Set, at: u8) -> Bit {
    if matches!(set.generation(), Cdna2 | Cdna3) { Bit(at) } else { Bit::NONE }
}

/// Where a format keeps its cache controls before gfx12.
#[derive(Clone, Copy)]
pub(super) struct CacheBits {
    pub glc: u8,
    pub slc: u8,
    /// `dlc` from gfx10 on, `scc` on CDNA.
    pub third: u8,
}

pub(super) fn with_cache_policy(format: Format, set: Set, at: CacheBits) -> Format {
    let flags = |format: Format, [glc, slc]: [&'static str; 2]| format.flag(glc, at.glc).flag(slc, at.slc);
    match set.generation() {
        Cdna2 => flags(format, ["glc", "slc"]).flag("scc", at.third),
        Cdna3 => flags(format, ["sc0", "nt"]).flag("sc1", at.third),
        Gfx10 | Gfx11 => flags(format, ["glc", "slc"]).flag("dlc", at.third),
        Gfx12 | Gfx125 | Gfx13 => format
            .listed("th", bits(54, 52), Style::TemporalHint)
            .listed("scope", bits(51, 50), Style::Named(Vocabulary::Scope))
            .when(set.generation() >= Gfx125, |format| format.flag("nv", 7)),
        _ => flags(format, ["glc", "slc"]),
    }
}

fn ds(set: Set) -> Format {
    let generation = set.generation();
    let (opcode, gds) = if (Gfx8..Gfx10).contains(&generation) { (bits(24, 17), 16) } else { (bits(25, 18), 17) };
    let acc = acc_bit(set, 25);
    Format::new("DS", 8)
        .marked(bits(31, 26), 0b110110)
        .opcode(opcode)
        .operand("addr", vgpr(32))
        .operand("gws-data", vgpr(32).acc(acc))
        .operand("data0", vgpr(40).acc(acc))
        .operand("data1", vgpr(48).acc(acc))
        .operand("vdst", vgpr(56).written().acc(acc))
        .listed("offset", bits(15, 0), Style::Unsigned(16))
        .choice("swizzle", modifier("offset", bits(15, 0), Style::Swizzle))
        .listed("offset0", bits(7, 0), Style::Unsigned(8))
        .listed("offset1", bits(15, 8), Style::Unsigned(8))
        .when(generation < Gfx12, |format| format.flag("gds", gds))
        // These have no GDS, but the instructions that synchronise waves still say it.
        .when(set == Set::Unnamed || acc.exists(), |format| format.presence(Presence::Required))
        .when(acc.exists(), |format| format.ignoring(&[bit(gds)]))
        .ignoring(&[if gds == 16 { bit(25) } else { bit(16) }])
}

fn export(set: Set) -> Format {
    let generation = set.generation();
    let compressed = if generation < Gfx11 { Bit(10) } else { Bit::NONE };
    let format = Format::new("EXP", 8)
        .marked(bits(31, 26), if (Gfx8..Gfx10).contains(&generation) { 0b110001 } else { 0b111110 })
        .operand("target", Operand::Immediate(bits(9, 4), Syntax::ExportTarget))
        .flag("done", 11)
        .when(generation < Gfx11, |format| format.flag("compr", 10).flag("vm", 12))
        .when(generation >= Gfx11, |format| format.flag("row_en", 13))
        .ignoring(&[bits(25, 10)]);
    let sources = ["src0", "src1", "src2", "src3"].into_iter().zip(0..);
    sources.fold(format, |format, (name, index)| format.operand(name, Operand::Exported(index, compressed)))
}

/// Flat, global and scratch, in each way that they have to give an address: `v` for a vector
/// register, `s` for a scalar one, `sv` for both and `none` for the offset alone.
fn flat(set: Set) -> Vec<Format> {
    let generation = set.generation();
    let mut forms = Vec::new();
    if generation >= Gfx7 {
        forms.push(("FLAT", "v"));
    }
    if generation >= Gfx125 {
        forms.push(("FLAT", "sv"));
    }
    if generation >= Gfx9 {
        forms.extend([("GLOBAL", "v"), ("GLOBAL", "sv"), ("SCRATCH", "v"), ("SCRATCH", "s")]);
    }
    if generation == Cdna3 || generation >= Gfx11 {
        forms.push(("SCRATCH", "sv"));
    }
    if generation == Cdna3 || generation >= Gfx10 {
        forms.push(("SCRATCH", "none"));
    }
    forms.into_iter().map(|(family, form)| flat_form(set, family, form)).collect()
}

fn flat_form(set: Set, family: &'static str, form: &'static str) -> Format {
    let generation = set.generation();
    let (has_scalar, has_vector) = (form.contains('s'), form.contains('v'));
    let scratch = family == "SCRATCH";
    let segment = ["FLAT", "SCRATCH", "GLOBAL"].iter().position(|name| *name == family).unwrap_or(0) as u32;
    let (format, [vaddr, data, vdst, saddr]) = if generation >= Gfx12 {
        let format = Format::new(family, 12).marked(bits(31, 26), 0b111011).marked(bits(25, 24), segment);
        (
            format.opcode(bits(21, 14)).ignoring(&[
                bits(23, 22),
                bits(13, 7),
                bits(48, 32),
                bits(63, 55),
                bits(95, 64),
            ]),
            [64, 55, 32, 0],
        )
    } else {
        let format = Format::new(family, 8).marked(bits(31, 26), 0b110111).opcode(bits(24, 18));
        let segment_bits = if generation == Gfx11 { bits(17, 16) } else { bits(15, 14) };
        (format.marked(segment_bits, segment).ignoring(&[bit(25), bits(47, 32), bits(63, 56)]), [32, 40, 56, 48])
    };
    let vector_enable = match generation {
        Cdna3 => Bit(13),
        Gfx11 => Bit(55),
        Gfx12 | Gfx125 | Gfx13 => Bit(49),
        _ => Bit::NONE,
    };
    let no_scalar = match set.null() {
        None if family == "FLAT" => 0,
        None => 0x7f,
        Some(125) if form == "none" => 0x7f,
        Some(null) => null.into(),
    };
    let (offset, sign_bit) = match generation {
        Gfx10 => (bits(11, 0), 11),
        Gfx12 | Gfx125 | Gfx13 => (bits(95, 72), 23),
        _ => (bits(12, 0), 12),
    };
    let offset_style = if family == "FLAT" && generation < Gfx12 { Style::Unsigned(sign_bit) } else { Style::Signed };
    let address = vgpr(vaddr).width(Width::Fixed(if scratch || has_scalar { 1 } else { 2 }));
    let base = if scratch { sgpr(saddr) } else { sgpr(saddr).without(Accepts::NULL).width(Width::Fixed(2)) };
    let acc = acc_bit(set, 55);
    let format = format
        .form(form)
        .when(scratch, |format| format.rules(Rules::SCRATCH))
        .operand("vdst", vgpr(vdst).written().acc(acc))
        .operand("vaddr", if has_vector { address.into() } else { Operand::Off })
        .operand("data", vgpr(data).acc(acc))
        .when(has_scalar, |format| format.operand("saddr", base))
        .when(!has_scalar, |format| format.marked(base.field, no_scalar))
        .when(!has_scalar && family != "FLAT", |format| format.operand("saddr", Operand::Off))
        .when(scratch && vector_enable.exists(), |format| format.marked(vector_enable.field(), has_vector.into()))
        .when(generation >= Gfx9, |format| format.listed("offset", offset, offset_style))
        .when(generation < Gfx9, |format| format.listed("offset", offset, Style::Unsigned(0)))
        .when(generation >= Gfx125 && has_vector && (has_scalar || scratch), |format| format.flag("scale_offset", 48));
    let cache = match generation {
        Gfx10 => CacheBits { glc: 16, slc: 17, third: 12 },
        Gfx11 => CacheBits { glc: 14, slc: 15, third: 13 },
        _ => CacheBits { glc: 16, slc: 17, third: 25 },
    };
    with_cache_policy(format, set, cache)
        .when(matches!(generation, Gfx9 | Cdna2 | Gfx10), |format| format.flag("lds", 13))
}

/// Buffer instructions; `typed` ones carry a data format.
fn buffer(set: Set, typed: bool) -> Format {
    let generation = set.generation();
    let family = if typed { "MTBUF" } else { "MUBUF" };
    let acc = acc_bit(set, 55);
    let (offen, idxen, tfe) = match generation {
        Gfx11 => (54, 55, Bit(53)),
        Gfx12 | Gfx125 | Gfx13 => (62, 63, Bit(22)),
        _ => (12, 13, if acc.exists() { Bit::NONE } else { Bit(55) }),
    };
    let addr64 = if generation <= Gfx7 { Bit(15) } else { Bit::NONE };
    let address = Width::BufferAddress(Bit(offen), Bit(idxen), addr64);
    let data = Width::WithStatus(1, tfe);
    let first_typed = if generation >= Gfx13 { 0xe0 } else { 0x80 };
    let format = if generation >= Gfx12 {
        Format::new(family, 12)
            .marked(bits(31, 26), 0b110001)
            .opcode(bits(21, 14))
            .when(typed, |format| format.opcodes(first_typed, first_typed + 16))
            .operand("vdata", vgpr(32).width(data))
            .operand("vaddr", vgpr(64).width(address))
            .operand("srsrc", sgpr(41).without(Accepts::NULL))
            .operand("soffset", sgpr(0))
            .preset(bits(61, 55), 1)
            .ignoring(&[bits(25, 22), bits(13, 0), bits(63, 32), bits(94, 64)])
    } else {
        let opcode = match (typed, generation) {
            (true, Gfx6 | Gfx7) => bits(18, 16).into(),
            (true, Gfx10) => Spread::of(&[bits(18, 16), bit(53)]),
            (true, _) => bits(18, 15).into(),
            (false, Gfx10 | Gfx11) => bits(25, 18).into(),
            (false, _) => bits(24, 18).into(),
        };
        Format::new(family, 8)
            .marked(bits(31, 26), if typed { 0b111010 } else { 0b111000 })
            .opcode(opcode)
            .operand("vdata", vgpr(40).width(data).acc(acc))
            .operand("vaddr", vgpr(32).width(address))
            .operand("srsrc", sgpr_tuple(48, 2).without(Accepts::NULL))
            .operand("soffset", scalar_source(56).without(Accepts::LITERAL))
            .ignoring(&[bit(25), bit(17), bits(15, 14), bits(11, 0), bits(54, 32), bits(63, 56)])
            .when(generation == Gfx11, |format| format.ignoring(&[bit(16), bit(12)]))
    };
    let format_bits = if generation >= Gfx12 { bits(61, 55) } else { bits(25, 19) };
    let (offset, style) =
        if generation >= Gfx12 { (bits(94, 72), Style::Unsigned(23)) } else { (bits(11, 0), Style::Unsigned(12)) };
    let format = format
        .when(typed, |format| {
            format.listed("format", format_bits, Style::BufferFormat).default(1).always(Presence::Optional)
        })
        .when(!typed && generation >= Gfx12, |format| {
            format.listed("format", bit(55), Style::Unsigned(1)).default(1).always(Presence::Hidden)
        })
        .flag("idxen", idxen)
        .flag("offen", offen)
        .when(addr64.exists(), |format| format.flag("addr64", addr64.0))
        .listed("offset", offset, style);
    let cache = match generation {
        Gfx11 => CacheBits { glc: 14, slc: 12, third: 13 },
        Gfx6 | Gfx7 | Gfx10 => CacheBits { glc: 14, slc: 54, third: 15 },
        _ if typed => CacheBits { glc: 14, slc: 54, third: 53 },
        _ => CacheBits { glc: 14, slc: 17, third: 15 },
    };
    // The one store from LDS writes `lds` before its cache controls; the loads write it after.
    let has_lds = !typed && generation < Gfx11;
    let format = format.when(has_lds, |format| format.choice("from-lds", modifier("lds", bit(16), Style::Flag)));
    with_cache_policy(format, set, cache)
        .when(has_lds, |format| format.flag("lds", 16))
        .when(tfe.exists(), |format| format.flag("tfe", tfe.0))
}
