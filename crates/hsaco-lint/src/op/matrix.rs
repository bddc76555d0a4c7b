//! How long a matrix instruction takes.

use hsaco_gpu::Generation;
use hsaco_isa::Instruction;

use super::Traits;

/// The values of `cbsz`, `blgp` and `matrix_a_fmt` below this are formats of 8 bits.
const FIRST_NARROW_FORMAT: u32 = 2;

/// The passes of an MFMA, or the vector instructions that a WMMA of gfx12.5 overlaps with.
pub fn duration(instruction: &Instruction, traits: Traits, generation: Generation) -> u8 {
    let name = instruction.name();
    if generation >= Generation::Gfx10 {
        let is_slow = name.contains("_iu") || has_wide_format(instruction, ["matrix_a_fmt", "matrix_b_fmt"]);
        return match traits {
            _ if traits.intersects(Traits::SINGLE | Traits::DOUBLE) => 0,
            _ => 4 << u8::from(is_slow) >> u8::from(traits.contains(Traits::SPARSE)),
        };
    }
    let passes = match name {
        _ if name.contains("_4x4x") => 2 << u8::from(traits.contains(Traits::DOUBLE)),
        _ if name.contains("_16x16x") => 8,
        _ => 16,
    };
    let is_halved = generation == Generation::Cdna3
        && !traits.intersects(Traits::SINGLE | Traits::DOUBLE)
        && !["_2b_", "_4b_", "_16b_"].iter().any(|blocks| name.contains(blocks))
        && !has_wide_format(instruction, ["cbsz", "blgp"]);
    passes >> u8::from(is_halved)
}

/// Whether A or B of an instruction that takes several formats has 8 bits.
fn has_wide_format(instruction: &Instruction, formats: [&str; 2]) -> bool {
    instruction.name().ends_with("f8f6f4")
        && formats.iter().any(|format| instruction.modifier(format) < FIRST_NARROW_FORMAT)
}
