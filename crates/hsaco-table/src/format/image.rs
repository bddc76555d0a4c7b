//! Image instructions, and the tensor instructions that share their encoding.

use super::memory::{CacheBits, acc_bit, with_cache_policy};
use super::*;
use crate::Generation::*;
use crate::vocabulary::Vocabulary;

pub fn all(set: Set) -> Vec<Format> {
    match set.generation() {
        // The addresses after the first may follow in words of their own.
        Gfx10 => (0..4).map(|words| with_listed_addresses(gfx10(set), bits(2, 1), words)).collect(),
        Gfx11 => (0..2).map(|words| with_listed_addresses(gfx11(set), bit(0), words)).collect(),
        Gfx12 | Gfx13 => vec![gfx12(set, false), gfx12(set, true)],
        Gfx125 => vec![tensor(set)],
        _ => vec![gfx6(set)],
    }
}

fn address(positions: impl IntoIterator<Item = u8>) -> Operand {
    let mut address = ImageAddress { fields: [0; 13], field_count: 0, parts: AddressParts::AnyOf(0) };
    for at in positions {
        address.fields[usize::from(address.field_count)] = at;
        address.field_count += 1;
    }
    Operand::ImageAddress(address)
}

fn with_listed_addresses(format: Format, count: Field, words: u8) -> Format {
    Format { size: 8 + 4 * words, ..format }
        .marked(count, words.into())
        .operand("vaddr", address([32].into_iter().chain((0..4 * words).map(|index| 64 + 8 * index))))
}

fn frame(set: Set, opcode: impl Into<Spread>, sampler: u8) -> Format {
    Format::new("MIMG", 8)
        .form("mimg")
        .marked(bits(31, 26), 0b111100)
        .opcode(opcode)
        .operand("vdata", vgpr(40).width(Width::ImageData).acc(acc_bit(set, 16)))
        .operand("vaddr", address([32]))
        .operand("srsrc", sgpr_tuple(48, 2).without(Accepts::NULL))
        .operand("ssamp", sgpr_tuple(sampler, 2).without(Accepts::NULL))
        .listed("dmask", bits(11, 8), Style::Hex)
}

fn with_dimension(format: Format, field: Field) -> Format {
    format.listed("dim", field, Style::Named(Vocabulary::Dimension)).presence(Presence::Required)
}

fn gfx6(set: Set) -> Format {
    let format = frame(set, Spread::of(&[bits(24, 18), bit(0)]), 53).flag("unorm", 12);
    with_cache_policy(format, set, CacheBits { glc: 13, slc: 25, third: 7 })
        .flag(if set.generation() >= Gfx9 { "a16" } else { "r128" }, 15)
        .when(!acc_bit(set, 16).exists(), |format| format.flag("tfe", 16))
        .flag("lwe", 17)
        .flag("da", 14)
        .flag("d16", 63)
        .ignoring(&[bits(7, 1), bits(62, 58)])
}

fn gfx10(set: Set) -> Format {
    let format = with_dimension(frame(set, Spread::of(&[bits(24, 18), bit(0)]), 53), bits(5, 3)).flag("unorm", 12);
    with_cache_policy(format, set, CacheBits { glc: 13, slc: 25, third: 7 })
        .flag("r128", 15)
        .flag("a16", 62)
        .flag("tfe", 16)
        .flag("lwe", 17)
        .flag("d16", 63)
        .ignoring(&[bit(6), bit(14), bits(61, 58)])
}

fn gfx11(set: Set) -> Format {
    let format = with_dimension(frame(set, bits(25, 18), 58), bits(4, 2)).flag("unorm", 7);
    with_cache_policy(format, set, CacheBits { glc: 14, slc: 12, third: 13 })
        .flag("r128", 15)
        .flag("a16", 16)
        .flag("tfe", 53)
        .flag("lwe", 54)
        .flag("d16", 17)
        .ignoring(&[bit(1), bits(6, 5), bits(57, 55), bit(63)])
}

fn gfx12(set: Set, sampled: bool) -> Format {
    let format = Format::new("MIMG", 12)
        .form(if sampled { "vsample" } else { "vimage" })
        .marked(bits(31, 26), if sampled { 0b111001 } else { 0b110100 })
        .opcode(bits(21, 14))
        .operand("vdata", vgpr(32).width(Width::ImageData))
        .operand("vaddr", address([64, 72, 80, 88].into_iter().chain((!sampled).then_some(56))))
        .operand("srsrc", sgpr(41).without(Accepts::NULL))
        .when(sampled, |format| format.operand("ssamp", sgpr(55).without(Accepts::NULL)))
        .listed("dmask", bits(25, 22), Style::Hex);
    let format = with_dimension(format, bits(2, 0)).when(sampled, |format| format.flag("unorm", 13));
    with_cache_policy(format, set, CacheBits { glc: 0, slc: 0, third: 0 })
        .flag("r128", 4)
        .flag("a16", 6)
        .flag("tfe", if sampled { 3 } else { 55 })
        .when(sampled, |format| format.flag("lwe", 40))
        .flag("d16", 5)
        .ignoring(&[bit(3), bits(13, 7), bit(40), bits(49, 48)])
}

fn tensor(set: Set) -> Format {
    let groups = [("group0", 64), ("group1", 72), ("group2", 80), ("group3", 88)];
    let format = Format::new("TENSOR", 12).marked(bits(31, 26), 0b110100).opcode(bits(21, 14));
    let format = groups.into_iter().fold(format, |format, (name, at)| {
        format.operand(name, sgpr(at).without(Accepts::NULL)).preset(bits(at + 7, at), 124)
    });
    with_cache_policy(format, set, CacheBits { glc: 0, slc: 0, third: 0 })
        .flag("r128", 4)
        .presence(Presence::Refused)
        .preset(bits(2, 0), 1)
        .preset(bits(25, 22), 1)
        .preset(bits(63, 56), 124)
        .tolerating(&[bits(2, 0), bits(25, 22), bits(63, 56)])
        .ignoring(&[bits(13, 7), bit(3), bit(40)])
}
