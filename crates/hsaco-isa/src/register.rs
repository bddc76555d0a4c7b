//! Operand codes: which register each names, in each instruction set.

use hsaco_table::Set::{self, *};
use hsaco_table::{Accepts, Generation, VCC};

pub const EXEC: u16 = 126;
pub const EXEC_HI: u16 = 127;
pub const SRC_VCCZ: u16 = 251;
pub const SRC_EXECZ: u16 = 252;
pub const SRC_SCC: u16 = 253;
pub const SRC_LDS_DIRECT: u16 = 254;
pub const FIRST_VGPR: u16 = 256;
/// Past the nine bits of an encoding: AGPRs have the codes of VGPRs and a bit elsewhere.
pub const FIRST_AGPR: u16 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    Sgpr,
    Ttmp,
    Vgpr,
    Agpr,
    /// A register that has a name, such as `vcc`. Its number is its operand code.
    Named,
}

/// A register, or several that follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub file: File,
    pub first: u16,
    pub count: u8,
}

/// A register with a name.
pub struct Named {
    pub name: &'static str,
    pub code: u16,
    pub span: Span,
    pub class: Accepts,
    /// The sets that have it.
    sets: (Set, Set),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Span {
    Single,
    /// Two registers, which are `name_lo` and `name_hi` alone.
    Pair,
    /// A value that reads as 32 or 64 bits.
    Either,
    /// Of any width.
    Any,
}

const fn named(name: &'static str, code: u16, span: Span, class: Accepts, first: Set, last: Set) -> Named {
    Named { name, code, span, class, sets: (first, last) }
}

#[rustfmt::skip]
static NAMED: &[Named] = &[
    named("vcc",                      VCC, Span::Pair,   Accepts::VCC,    Set::FIRST,    Set::LAST),
    named("exec",                    EXEC, Span::Pair,   Accepts::EXEC,   Set::FIRST,    Set::LAST),
    named("null",                     124, Span::Any,    Accepts::NULL,   Gfx1100,       Set::LAST),
    named("null",                     125, Span::Any,    Accepts::NULL,   Gfx1010,       Gfx1030),
    named("m0",                       125, Span::Single, Accepts::M0,     Gfx1100,       Set::LAST),
    named("m0",                       124, Span::Single, Accepts::M0,     Set::FIRST,    Gfx1030),
    named("flat_scratch",             102, Span::Pair,   Accepts::VCC,    Gfx801,        Gfx950),
    named("flat_scratch",             104, Span::Pair,   Accepts::VCC,    Gfx700,        Gfx700),
    named("xnack_mask",               104, Span::Pair,   Accepts::VCC,    Gfx801,        Gfx950),
    named("tba",                      108, Span::Pair,   Accepts::VCC,    Set::FIRST,    Gfx810),
    named("tma",                      110, Span::Pair,   Accepts::VCC,    Set::FIRST,    Gfx810),
    named("src_flat_scratch_base_lo", 230, Span::Either, Accepts::STATUS, Gfx125Generic, Set::LAST),
    named("src_flat_scratch_base_hi", 231, Span::Single, Accepts::STATUS, Gfx125Generic, Set::LAST),
    named("src_shared_base",          235, Span::Either, Accepts::STATUS, Gfx9Generic,   Set::LAST),
    named("src_shared_limit",         236, Span::Either, Accepts::STATUS, Gfx9Generic,   Set::LAST),
    named("src_private_base",         237, Span::Either, Accepts::STATUS, Gfx9Generic,   Set::LAST),
    named("src_private_limit",        238, Span::Either, Accepts::STATUS, Gfx9Generic,   Set::LAST),
    named("src_pops_exiting_wave_id", 239, Span::Either, Accepts::STATUS, Gfx9Generic,   Gfx1030),
    named("src_vccz",            SRC_VCCZ, Span::Either, Accepts::STATUS, Set::FIRST,    Gfx1030),
    named("src_execz",          SRC_EXECZ, Span::Either, Accepts::STATUS, Set::FIRST,    Gfx1030),
    named("src_scc",              SRC_SCC, Span::Either, Accepts::STATUS, Set::FIRST,    Set::LAST),
    named("src_lds_direct", SRC_LDS_DIRECT, Span::Single, Accepts::LDS,    Set::FIRST,    Gfx1200),
];

impl Named {
    pub fn all() -> impl Iterator<Item = &'static Named> + Clone {
        NAMED.iter()
    }

    pub fn is_in(&self, set: Set) -> bool {
        set.within(self.sets.0, self.sets.1)
    }

    /// The register that `count` words from `code` are. Like LLVM, this names one that only
    /// other sets have, if nothing else has the code.
    pub fn at(set: Set, code: u16, count: u8) -> Option<&'static Named> {
        let fits = |named: &&Named| match named.span {
            Span::Single => code == named.code && count == 1,
            Span::Pair => (code == named.code && count <= 2) || (code == named.code + 1 && count == 1),
            Span::Either => code == named.code && count <= 2,
            Span::Any => code == named.code,
        };
        let is_taken = Self::all().any(|named| named.code == code && named.is_in(set));
        let own = Self::all().filter(fits).find(|named| named.is_in(set));
        own.or_else(|| Self::all().filter(fits).find(|_| !is_taken))
    }
}

/// How many numbered scalar registers a set has.
#[inline]
pub fn sgpr_count(set: Set) -> u16 {
    match set.generation() {
        Generation::Gfx6 | Generation::Gfx7 => 104,
        generation if generation < Generation::Gfx10 => 102,
        _ => 106,
    }
}

/// The code of `ttmp0`. The trap registers run from there to 123.
#[inline]
pub fn first_ttmp(set: Set) -> u16 {
    if set >= Gfx9Generic { 108 } else { 112 }
}

/// The multiple at which a tuple of scalar registers starts.
#[inline]
pub fn scalar_alignment(count: u8) -> u16 {
    u16::from(count).next_power_of_two().min(4)
}

impl Register {
    /// What `count` words from `code` are, if they are registers.
    ///
    /// A scalar tuple that starts out of line is moved down, as the hardware does.
    #[inline]
    pub(crate) fn at(set: Set, code: u16, count: u8) -> Option<Self> {
        let numbered =
            |file, first: u16, end: u16| (first + u16::from(count) <= end).then_some(Self { file, first, count });
        let aligned = |number: u16| number & !(scalar_alignment(count) - 1);
        match code {
            FIRST_AGPR.. => numbered(File::Agpr, code - FIRST_AGPR, 256),
            FIRST_VGPR.. => numbered(File::Vgpr, code - FIRST_VGPR, if set.has_high_vgprs() { 1024 } else { 256 }),
            _ if code < sgpr_count(set) => numbered(File::Sgpr, aligned(code), VCC + 2),
            _ if (first_ttmp(set)..124).contains(&code) => numbered(File::Ttmp, aligned(code - first_ttmp(set)), 16),
            _ => Named::at(set, code, count).map(|_| Self { file: File::Named, first: code, count }),
        }
    }

    #[inline]
    pub(crate) fn code(self, set: Set) -> u16 {
        self.first
            + match self.file {
                File::Sgpr | File::Named => 0,
                File::Ttmp => first_ttmp(set),
                File::Vgpr => FIRST_VGPR,
                File::Agpr => FIRST_AGPR,
            }
    }

    #[inline]
    pub(crate) fn class(self, set: Set) -> Accepts {
        match self.file {
            File::Sgpr | File::Ttmp => Accepts::SGPR,
            File::Vgpr => Accepts::VGPR,
            File::Agpr => Accepts::AGPR,
            File::Named => Named::at(set, self.first, self.count).map_or(Accepts::empty(), |named| named.class),
        }
    }

    pub fn is_vector(self) -> bool {
        matches!(self.file, File::Vgpr | File::Agpr)
    }

    /// Whether it is a tuple of SGPRs whose last words are those of `vcc`.
    #[inline]
    pub(crate) fn runs_into_vcc(self) -> bool {
        self.file == File::Sgpr && self.last() >= VCC
    }

    pub fn last(self) -> u16 {
        self.first + u16::from(self.count) - 1
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.file == other.file && self.first <= other.last() && other.first <= self.last()
    }
}
