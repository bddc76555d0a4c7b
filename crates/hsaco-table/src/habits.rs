//! How the dialects differ, other than in their rows.

use bitflags::bitflags;

use crate::Dialect;

bitflags! {
    /// What some releases of LLVM do and others do not. Code asks for one of these, never for a release.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Habits: u32 {
        /// The sources that a long vector instruction does not read hold the constant 0, not `s0`.
        const ZERO_SOURCES = 1 << 0;
        /// 16-bit operands name halves of registers by default on gfx12, as they do on gfx11.
        const HALVES_ON_GFX12 = 1 << 1;
        /// Where 16-bit operands name halves, whole registers are understood too.
        const WHOLE_AMONG_HALVES = 1 << 2;
        /// Both operations of a pair may read one VGPR through the same port, on gfx12 as on gfx12.5.
        const SHARED_DUAL_SOURCE = 1 << 3;
        /// `lit()` asks for 32 bits in a 64-bit operand too.
        const SHORT_LIT = 1 << 4;
        /// `lit64()` puts 64 bits after a long encoding, which no GPU reads.
        const OVERLONG_LIT64 = 1 << 5;
        /// A 64-bit operand's literal that could be an inline constant is printed with a mark, not as that constant.
        const MARKS_INLINE_DOUBLES = 1 << 6;
        /// Listings follow the high bits of VGPR numbers through a write to MODE.
        const FOLLOWS_MODE = 1 << 7;
        /// An inline float in a 16-bit integer operand is printed as the bits of a half.
        const FLOATS_AS_BITS = 1 << 8;
        /// A comma follows the target of an export.
        const EXPORT_COMMA = 1 << 9;
        /// A tuple of SGPRs may run into `vcc`: `[s104,s105,vcc_lo,vcc_hi]`.
        const TUPLES_INTO_VCC = 1 << 10;
        /// A pair, or a load of scales, decodes whatever the sources that it does not read hold.
        const LOOSE_SOURCES = 1 << 11;
        /// A flat atomic may have the hint that returns a value and name no result, which then lands in v0.
        const UNNAMED_RETURN = 1 << 12;
        /// The formats of a product's scales must suit those of its matrices.
        const CHECKS_SCALES = 1 << 13;
        /// `.amdgcn_target` is read part by part, and sets xnack and sramecc. A triple may name the processor.
        const PARSES_TARGET = 1 << 14;
        /// A listing of code starts with `.amdgcn_target`.
        const LISTS_TARGET = 1 << 15;
        /// A descriptor may ask for no more user SGPRs than the hardware fills.
        const LIMITS_USER_SGPRS = 1 << 16;
    }
}

impl Habits {
    #[inline]
    pub fn of(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Llvm22 => {
                Self::WHOLE_AMONG_HALVES | Self::OVERLONG_LIT64 | Self::FLOATS_AS_BITS | Self::UNNAMED_RETURN
            }
            Dialect::Llvm23 => {
                Self::ZERO_SOURCES
                    | Self::HALVES_ON_GFX12
                    | Self::SHARED_DUAL_SOURCE
                    | Self::SHORT_LIT
                    | Self::MARKS_INLINE_DOUBLES
                    | Self::FOLLOWS_MODE
                    | Self::EXPORT_COMMA
                    | Self::TUPLES_INTO_VCC
                    | Self::LOOSE_SOURCES
                    | Self::CHECKS_SCALES
                    | Self::PARSES_TARGET
                    | Self::LISTS_TARGET
                    | Self::LIMITS_USER_SGPRS
            }
        }
    }
}
