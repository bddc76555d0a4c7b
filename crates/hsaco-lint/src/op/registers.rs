//! Registers as numbers in one range, and the roles in which an instruction uses them.

use bitflags::bitflags;
use hsaco_isa::{File, Isa, Location, Register};

/// Scalar registers have their operand codes.
const FIRST_TTMP: u16 = 108;
const AFTER_SCALARS: u16 = 128;
pub const SCC: u16 = 128;
const FIRST_HARDWARE: u16 = 192;
pub const FIRST_VGPR: u16 = 256;
/// A tuple may run past the last of the 1024 VGPRs.
pub const FIRST_AGPR: u16 = FIRST_VGPR + 1088;
const WORDS: usize = (FIRST_AGPR as usize + 256) / 64 + 1;

/// Registers that follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: u16,
    pub count: u8,
}

impl Span {
    /// `None` for a value that nothing can write, such as `src_shared_base`.
    pub fn of(location: Location) -> Option<Self> {
        let (first, count) = match location {
            Location::Scc => (SCC, 1),
            Location::Hardware(id) => (FIRST_HARDWARE + u16::from(id), 1),
            Location::Register(Register { file, first, count }) => match file {
                File::Named if first >= AFTER_SCALARS => return None,
                File::Sgpr | File::Named => (first, count),
                File::Ttmp => (FIRST_TTMP + first, count),
                File::Vgpr => (FIRST_VGPR + first, count),
                File::Agpr => (FIRST_AGPR + first, count),
            },
        };
        (count > 0).then_some(Self { first, count })
    }

    pub fn end(self) -> u16 {
        self.first + u16::from(self.count)
    }

    #[inline]
    pub fn shared_with(self, other: Self) -> Option<Self> {
        let (first, end) = (self.first.max(other.first), self.end().min(other.end()));
        (first < end).then(|| Self { first, count: (end - first) as u8 })
    }

    pub fn name(self, isa: &Isa) -> String {
        let (file, base) = match self.first {
            FIRST_AGPR.. => (File::Agpr, FIRST_AGPR),
            FIRST_VGPR.. => (File::Vgpr, FIRST_VGPR),
            FIRST_HARDWARE.. => return format!("hwreg({})", self.first - FIRST_HARDWARE),
            SCC.. => return "scc".into(),
            FIRST_TTMP..124 => (File::Ttmp, FIRST_TTMP),
            106.. => (File::Named, 0),
            _ => (File::Sgpr, 0),
        };
        isa.register_name(Register { file, first: self.first - base, count: self.count })
    }
}

/// A set of registers.
#[derive(Clone)]
pub struct Registers([u8; 8 * WORDS]);

impl Registers {
    pub const NONE: Self = Self([0; 8 * WORDS]);
    pub const ALL: Self = Self([u8::MAX; 8 * WORDS]);

    /// The offset and the value of eight bytes that hold a span, and its bits in them. None has over 32 registers.
    #[inline]
    fn word_with(&self, span: Span) -> (usize, u64, u64) {
        let at = usize::from(span.first / 8);
        let word = self.0[at..].first_chunk().expect("a spare word follows the last register");
        (at, u64::from_le_bytes(*word), ((1 << span.count) - 1) << (span.first % 8))
    }

    #[inline]
    pub fn contains(&self, span: Span) -> bool {
        let (_, word, bits) = self.word_with(span);
        bits & !word == 0
    }

    pub fn insert(&mut self, span: Span) {
        self.set(span, true);
    }

    pub fn set(&mut self, span: Span, is_member: bool) {
        let (at, word, bits) = self.word_with(span);
        let word = if is_member { word | bits } else { word & !bits };
        self.0[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }

    /// Whether that added any.
    pub fn extend(&mut self, other: &Self) -> bool {
        let mut added = 0;
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            added |= other & !*own;
            *own |= other;
        }
        added != 0
    }

    /// The first run of a span's registers that are not in the set.
    pub fn first_missing(&self, span: Span) -> Option<Span> {
        let each = (span.first..span.end()).map(|first| Span { first, count: 1 });
        let mut missing = each.skip_while(|&one| self.contains(one)).take_while(|&one| !self.contains(one));
        Some(Span { first: missing.next()?.first, count: 1 + missing.count() as u8 })
    }
}

/// A summary of some registers. Two that share no bit share no register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// A bit for each aligned pair, exactly.
    pub scalar_pairs: u64,
    /// A bit for each four of the others, many to a bit.
    others: u64,
}

impl Signature {
    pub fn of(span: Span) -> Self {
        let last = span.end() - 1;
        if span.first < AFTER_SCALARS {
            return Self { scalar_pairs: run_of_bits(span.first / 2, last / 2), others: 0 };
        }
        Self { scalar_pairs: 0, others: run_of_bits(span.first / 4, last / 4) }
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.scalar_pairs & other.scalar_pairs | self.others & other.others != 0
    }
}

impl std::ops::BitOrAssign for Signature {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.scalar_pairs |= other.scalar_pairs;
        self.others |= other.others;
    }
}

fn run_of_bits(first: u16, last: u16) -> u64 {
    (u64::MAX >> (63 - (last - first))).rotate_left(first.into())
}

bitflags! {
    /// How an instruction uses a register. A use has one of the first twelve, and any of the rest.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Roles: u32 {
        const READ_VECTOR = 1 << 0;
        /// Any scalar register but the next three.
        const READ_SGPR = 1 << 1;
        const READ_VCC = 1 << 2;
        const READ_EXEC = 1 << 3;
        const READ_M0 = 1 << 4;
        /// SCC or a hardware register.
        const READ_STATE = 1 << 5;
        const WRITE_VECTOR = 1 << 6;
        const WRITE_SGPR = 1 << 7;
        const WRITE_VCC = 1 << 8;
        const WRITE_EXEC = 1 << 9;
        const WRITE_M0 = 1 << 10;
        const WRITE_STATE = 1 << 11;

        /// What `s_getreg` or `s_setreg` names.
        const HARDWARE = 1 << 12;
        /// A carry, or the mask of a select.
        const MASK = 1 << 13;
        /// A scalar source of vector arithmetic that is no mask, and not the implied EXEC.
        const SCALAR_OPERAND = 1 << 14;
        const LANE_SELECT = 1 << 15;
        /// `src_vccz` or `src_execz`.
        const ZERO_FLAG = 1 << 16;
        /// The vector register that is the first source of vector arithmetic.
        const FIRST_SOURCE = 1 << 17;
        /// Any other that it reads, or that DPP may leave as it was.
        const LATER_SOURCE = 1 << 18;
        /// Matrix A or B, or their index or scale.
        const FACTOR = 1 << 19;
        /// What a matrix or dot product is added to.
        const ACCUMULATOR = 1 << 20;
        /// What a store or an atomic takes to memory.
        const STORED = 1 << 25;
        /// The same, if it is more than 64 bits.
        const WIDE_DATA = 1 << 21;
        /// A result that SDWA or `op_sel` places in a part of its register.
        const PLACED_RESULT = 1 << 22;
        /// No operand names it.
        const IMPLICIT = 1 << 23;
        /// It stands for a register that is picked at run time.
        const INDEXED = 1 << 24;

        const READ_SCALAR = Self::READ_SGPR.bits() | Self::READ_VCC.bits();
        const WRITE_SCALAR = Self::WRITE_SGPR.bits() | Self::WRITE_VCC.bits();
        const VECTOR = Self::READ_VECTOR.bits() | Self::WRITE_VECTOR.bits();
        const READ = 0x3f;
        const WRITE = 0x3f << 6;
    }
}

impl Roles {
    pub fn of(location: Location, is_write: bool) -> Self {
        let read = match location {
            Location::Scc | Location::Hardware(_) => Self::READ_STATE,
            Location::Register(register) => match register.file {
                File::Vgpr | File::Agpr => Self::READ_VECTOR,
                File::Named if location.is_exec() => Self::READ_EXEC,
                File::Named if location.is_vcc() => Self::READ_VCC,
                File::Named if location.is_m0() => Self::READ_M0,
                _ => Self::READ_SGPR,
            },
        };
        if is_write { Self::from_bits_retain(read.bits() << 6) } else { read }
    }
}

pub const LOW_HALF: u8 = 1;
pub const HIGH_HALF: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub span: Span,
    /// [`LOW_HALF`], [`HIGH_HALF`] or both.
    pub halves: u8,
    pub roles: Roles,
}

impl Use {
    pub fn is_write(&self) -> bool {
        self.roles.intersects(Roles::WRITE)
    }
}

/// Two uses of the same registers.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub shared: Span,
    pub earlier: Use,
    pub later: Use,
}

/// The first registers that two instructions share in these roles. Reading them goes before writing them.
#[inline]
pub fn conflict((earlier, held): (&[Use], Roles), (later, touched): (&[Use], Roles)) -> Option<Conflict> {
    let mut found = None;
    for &later in later.iter().filter(|later| later.roles.intersects(touched)) {
        for &earlier in earlier.iter().filter(|it| it.roles.intersects(held) && it.halves & later.halves != 0) {
            let Some(shared) = earlier.span.shared_with(later.span) else { continue };
            if !later.is_write() {
                return Some(Conflict { shared, earlier, later });
            }
            found = found.or(Some(Conflict { shared, earlier, later }));
        }
    }
    found
}
