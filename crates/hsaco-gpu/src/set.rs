//! The instruction sets: processors that have the very same instructions share one.

use bitflags::bitflags;

/// Sets whose fields lie in the same places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Cdna2,
    Cdna3,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx125,
    Gfx13,
}

/// The release of LLVM whose text and bytes are meant, where releases differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dialect {
    Llvm22,
    Llvm23,
}

impl Dialect {
    /// The oldest first.
    pub const ALL: [Dialect; 2] = [Self::Llvm22, Self::Llvm23];
    pub const NEWEST: Dialect = Self::ALL[Self::ALL.len() - 1];

    /// The major number of its release.
    pub fn release(self) -> u32 {
        22 + self as u32
    }

    pub fn of_release(release: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.release() == release)
    }

    /// The flag by which a row says that it holds in this dialect alone.
    #[inline]
    pub fn mode(self) -> Mode {
        Mode::from_bits_retain(Mode::LLVM22.bits() << self as u8)
    }
}

macro_rules! sets {
    ($($set:ident $label:literal $processor:literal $generation:ident,)*) => {
        /// An instruction set. The order is that of the ranges in the table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Set { $($set),* }

        impl Set {
            pub const ALL: &[Set] = &[$(Set::$set),*];

            /// Its name in the table.
            pub fn label(self) -> &'static str {
                [$($label),*][self as usize]
            }

            /// One processor that has it.
            pub fn processor(self) -> &'static str {
                [$($processor),*][self as usize]
            }

            #[inline]
            pub fn generation(self) -> Generation {
                [$(Generation::$generation),*][self as usize]
            }
        }
    };
}

sets! {
    Unnamed "none" "generic" Gfx6,
    Gfx600 "600" "gfx600" Gfx6,
    Gfx700 "700" "gfx700" Gfx7,
    Gfx801 "801" "gfx801" Gfx8,
    Gfx810 "810" "gfx810" Gfx8,
    Gfx9Generic "9g" "gfx9-generic" Gfx9,
    Gfx900 "900" "gfx900" Gfx9,
    Gfx904 "904" "gfx904" Gfx9,
    Gfx906 "906" "gfx906" Gfx9,
    Gfx908 "908" "gfx908" Gfx9,
    Gfx90a "90a" "gfx90a" Cdna2,
    Gfx94Generic "94g" "gfx9-4-generic" Cdna3,
    Gfx942 "942" "gfx942" Cdna3,
    Gfx950 "950" "gfx950" Cdna3,
    Gfx1010 "1010" "gfx1010" Gfx10,
    Gfx1011 "1011" "gfx1011" Gfx10,
    Gfx1013 "1013" "gfx1013" Gfx10,
    Gfx1030 "1030" "gfx1030" Gfx10,
    Gfx1100 "1100" "gfx1100" Gfx11,
    Gfx1150 "1150" "gfx1150" Gfx11,
    Gfx1170 "1170" "gfx1170" Gfx11,
    Gfx1200 "1200" "gfx1200" Gfx12,
    Gfx125Generic "125g" "gfx12-5-generic" Gfx125,
    Gfx1250 "1250" "gfx1250" Gfx125,
    Gfx1251 "1251" "gfx1251" Gfx125,
    Gfx1310 "1310" "gfx1310" Gfx13,
}

impl Set {
    pub const FIRST: Set = Set::ALL[0];
    pub const LAST: Set = Set::ALL[Set::ALL.len() - 1];

    #[inline]
    pub fn within(self, first: Set, last: Set) -> bool {
        first <= self && self <= last
    }

    pub fn has_agprs(self) -> bool {
        self.within(Set::Gfx908, Set::Gfx950)
    }

    /// Whether a tuple of vector registers must start at an even one.
    pub fn aligns_vectors(self) -> bool {
        matches!(self.generation(), Generation::Cdna2 | Generation::Cdna3 | Generation::Gfx125)
    }

    /// Whether there are vector registers past the 256 that a field can name, for a tuple to run into.
    pub fn has_high_vgprs(self) -> bool {
        self >= Set::Gfx125Generic
    }

    /// Whether a 64-bit operand can take a 64-bit literal.
    pub fn has_wide_literals(self) -> bool {
        self >= Set::Gfx125Generic
    }

    /// The code of the register `null`, which reads as zero.
    pub fn null(self) -> Option<u16> {
        match self.generation() {
            Generation::Gfx10 => Some(125),
            generation => (generation > Generation::Gfx10).then_some(124),
        }
    }

    pub fn m0(self) -> u16 {
        if self >= Set::Gfx1100 { 125 } else { 124 }
    }

    /// The first dialect that knows it. In an earlier one, it is read and written as in this one.
    pub fn first_dialect(self) -> Dialect {
        match self {
            Set::Gfx1170 | Set::Gfx125Generic | Set::Gfx1310 => Dialect::Llvm23,
            _ => Dialect::Llvm22,
        }
    }

    /// The modes in which its instructions can differ.
    pub fn modes(self) -> Vec<Mode> {
        let dialects = Dialect::ALL.into_iter().filter(|&dialect| dialect >= self.first_dialect());
        dialects.flat_map(|dialect| self.modes_in(dialect)).collect()
    }

    /// Those of one dialect; none if that does not know the set.
    pub fn modes_in(self, dialect: Dialect) -> Vec<Mode> {
        if dialect < self.first_dialect() {
            return Vec::new();
        }
        let mut lacking = Mode::empty();
        lacking.set(Mode::WAVE32, self < Set::Gfx1010);
        lacking.set(Mode::TRUE16, self < Set::Gfx1100);
        Mode::each().filter(|mode| !mode.intersects(lacking)).map(|mode| mode | dialect.mode()).collect()
    }
}

bitflags! {
    /// The features that change which instructions a set has.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Mode: u8 {
        const WAVE32 = 1;
        const WAVE64 = 2;
        /// 16-bit operands name half a register: `v1.h`.
        const TRUE16 = 4;
        const FAKE16 = 8;
        const LLVM22 = 16;
        const LLVM23 = 32;
    }
}

impl Mode {
    pub const DIALECTS: Mode = Self::LLVM22.union(Self::LLVM23);

    /// Every pairing of a wave size with a way to name 16-bit operands, in no dialect.
    pub fn each() -> impl Iterator<Item = Mode> {
        [Self::WAVE32, Self::WAVE64].into_iter().flat_map(|wave| [wave | Self::TRUE16, wave | Self::FAKE16])
    }

    #[inline]
    pub fn dialect(self) -> Dialect {
        if self.contains(Self::LLVM23) { Dialect::Llvm23 } else { Dialect::Llvm22 }
    }

    /// A number for such a pairing in one dialect: four for each dialect.
    #[inline]
    pub fn index(self) -> u8 {
        4 * self.dialect() as u8 + 2 * u8::from(self.contains(Self::WAVE64)) + u8::from(self.contains(Self::TRUE16))
    }
}
