//! Constants: which values have an operand code of their own, and what a literal's bytes mean.

use hsaco_table::{Number, Set, ZERO};

/// The operand code that says a 32-bit literal follows the instruction.
pub const LITERAL: u16 = 255;
/// The same for 64 bits, in the sets that have such literals.
pub const WIDE_LITERAL: u16 = 254;

/// The last inline float, which gfx6 and gfx7 lack.
pub const INVERSE_TWO_PI: u16 = 248;

const MINUS_SIXTEEN: u16 = 208;
const FIRST_FLOAT: u16 = 240;

/// An inline float: its text, and its bits as a half, a brain float, a single and a double.
struct Float(&'static str, u16, u16, u32, u64);

#[rustfmt::skip]
static FLOATS: [Float; 9] = [
    Float("0.5",        0x3800, 0x3f00, 0x3f00_0000, 0x3fe0_0000_0000_0000),
    Float("-0.5",       0xb800, 0xbf00, 0xbf00_0000, 0xbfe0_0000_0000_0000),
    Float("1.0",        0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0_0000_0000_0000),
    Float("-1.0",       0xbc00, 0xbf80, 0xbf80_0000, 0xbff0_0000_0000_0000),
    Float("2.0",        0x4000, 0x4000, 0x4000_0000, 0x4000_0000_0000_0000),
    Float("-2.0",       0xc000, 0xc000, 0xc000_0000, 0xc000_0000_0000_0000),
    Float("4.0",        0x4400, 0x4080, 0x4080_0000, 0x4010_0000_0000_0000),
    Float("-4.0",       0xc400, 0xc080, 0xc080_0000, 0xc010_0000_0000_0000),
    // 1 / 2π, from gfx8 on.
    Float("0.15915494", 0x3118, 0x3e22, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

impl Float {
    fn bits(&self, number: Number) -> u64 {
        match number {
            Number::F16 | Number::PackedF16 | Number::LiteralF16 => self.1.into(),
            Number::SplatF16 => u64::from(self.1) * 0x1_0001,
            Number::Bf16 | Number::PackedBf16 => self.2.into(),
            Number::I16 | Number::B32 => self.3.into(),
            Number::I64 | Number::F64 => self.4,
        }
    }
}

fn floats(set: Set, number: Number) -> &'static [Float] {
    match number {
        _ if set >= Set::Gfx801 => &FLOATS,
        Number::F16 => &[],
        _ => &FLOATS[..8],
    }
}

#[inline]
pub fn is_inline(code: u16) -> bool {
    matches!(code, ZERO..=MINUS_SIXTEEN | FIRST_FLOAT..=INVERSE_TWO_PI)
}

/// The integer that an operand code stands for.
#[inline]
pub const fn inline_integer(code: u16) -> Option<i64> {
    match code {
        ZERO..=192 => Some(code as i64 - ZERO as i64),
        193..=MINUS_SIXTEEN => Some(192 - code as i64),
        _ => None,
    }
}

/// The bits that an inline constant gives an operand.
pub fn inline_value(code: u16, number: Number) -> u64 {
    inline_integer(code).map_or_else(|| FLOATS[usize::from(code - FIRST_FLOAT)].bits(number), |integer| integer as u64)
}

pub fn float_text(code: u16, number: Number) -> &'static str {
    match FLOATS[usize::from(code - FIRST_FLOAT)].0 {
        "0.15915494" if number.bits() == 64 => "0.15915494309189532",
        text => text,
    }
}

/// The operand code for a value, if it has one.
#[inline]
pub fn inline_code(set: Set, value: u64, number: Number) -> Option<u16> {
    let (signed, bits) = match number {
        Number::LiteralF16 => return None,
        Number::F16 | Number::Bf16 => ((value as i16).into(), (value as u16).into()),
        Number::I64 | Number::F64 => (value as i64, value),
        _ => ((value as i32).into(), (value as u32).into()),
    };
    match signed {
        0..=64 => Some(ZERO + signed as u16),
        -16..0 => Some((192 - signed) as u16),
        _ => floats(set, number)
            .iter()
            .position(|float| float.bits(number) == bits)
            .map(|index| FIRST_FLOAT + index as u16),
    }
}

/// The value that a 32-bit literal gives an operand: a double takes it as its high half.
#[inline]
pub fn from_short_literal(word: u32, number: Number) -> u64 {
    if number == Number::F64 { u64::from(word) << 32 } else { word.into() }
}

/// The 32-bit literal for a value.
pub fn to_short_literal(value: u64, number: Number) -> u32 {
    match number {
        Number::F64 => (value >> 32) as u32,
        Number::F16 | Number::Bf16 => (value as u16).into(),
        _ => value as u32,
    }
}

/// Whether LLVM gives a value a 64-bit literal where there is the choice.
pub fn wants_wide_literal(value: u64, number: Number) -> bool {
    match number {
        Number::F64 => value as u32 != 0,
        Number::I64 => value > i32::MAX as u64,
        _ => false,
    }
}

/// A double rounded to the nearest float with these field widths; none if it is out of range.
fn narrow(value: f64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let sign = value.to_bits() >> 63 << (exponent_bits + fraction_bits);
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    if value.is_infinite() {
        return Some(sign | infinity);
    }
    let least_exponent = 2 - (1 << (exponent_bits - 1));
    let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(least_exponent);
    let scaled = value.abs() * 2f64.powi(fraction_bits as i32 - exponent);
    // The leading one, or a carry out of the fraction, adds to the exponent's field.
    let bits = (((exponent - least_exponent) as u64) << fraction_bits) + scaled.round_ties_even() as u64;
    let underflows = bits >> fraction_bits == 0 && scaled.fract() != 0.0;
    (bits < infinity && !underflows).then_some(sign | bits)
}

/// The bits of a float as an operand reads it, unless it is out of that operand's range.
pub fn from_float(value: f64, number: Number) -> Option<u64> {
    match number {
        Number::I64 | Number::F64 => Some(value.to_bits()),
        Number::B32 => narrow(value, 8, 23),
        // A 16-bit integer operand reads a single, but LLVM holds it to the range of a half.
        Number::I16 => narrow(value, 5, 10).and(narrow(value, 8, 23)),
        // The inline 1 / 2π is cut short, not rounded.
        Number::Bf16 | Number::PackedBf16 if value == 0.15915494 => Some(FLOATS[8].bits(number)),
        Number::Bf16 => narrow(value, 5, 10).and(narrow(value, 8, 7)),
        Number::PackedBf16 => narrow(value, 8, 7),
        Number::F16 | Number::PackedF16 | Number::SplatF16 | Number::LiteralF16 => narrow(value, 5, 10),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn halves_round_to_even_and_keep_to_their_range() {
        let half = |value| from_float(value, Number::F16);
        assert_eq!([1.0, -2.5, 65504.0, 2049.0, 2051.0].map(half), [0x3c00, 0xc100, 0x7bff, 0x6800, 0x6802].map(Some));
        assert_eq!(half(2f64.powi(-24)), Some(1));
        assert_eq!([65520.0, 1e-10].map(half), [None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn singles_round_as_the_host_does(value in -1e38..1e38f64, scale in -60..0) {
            let value = value * 10f64.powi(scale);
            prop_assert_eq!(from_float(value, Number::B32), Some((value as f32).to_bits().into()));
        }
    }
}
