//! Places in an instruction's bits, and the bits themselves.

/// Adjacent bits inside one 32-bit word. Bits count from the start of the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub at: u8,
    pub width: u8,
}

/// A single bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bit(pub u8);

/// A number whose bits lie in several fields, the lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spread(pub [Field; 4]);

impl Field {
    pub const EMPTY: Field = Field { at: 0, width: 0 };

    /// Bits `high` down to `low`, as the manuals write them.
    pub const fn new(high: u8, low: u8) -> Self {
        Self { at: low, width: high - low + 1 }
    }

    /// The largest value that it holds.
    #[inline]
    pub const fn largest(self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    /// Its bits, as far as they lie in the first four words.
    pub fn mask(self) -> u128 {
        self.place(self.largest())
    }

    pub fn place(self, value: u32) -> u128 {
        u128::from(value & self.largest()).checked_shl(self.at.into()).unwrap_or(0)
    }
}

impl Bit {
    /// A bit that the format lacks. It lies past the end of every instruction and reads as zero.
    pub const NONE: Bit = Bit(255);
    /// For a flag that LLVM accepts and prints, but does not encode. It lies past every instruction too.
    pub const SPARE: Bit = Bit(254);

    #[inline]
    pub fn exists(self) -> bool {
        self != Self::NONE
    }

    #[inline]
    pub const fn field(self) -> Field {
        Field { at: self.0, width: 1 }
    }

    pub fn mask(self) -> u128 {
        self.field().mask()
    }
}

impl Spread {
    pub fn of(fields: &[Field]) -> Self {
        Self(std::array::from_fn(|index| fields.get(index).copied().unwrap_or(Field::EMPTY)))
    }

    #[inline]
    pub fn width(self) -> u8 {
        self.0.iter().map(|field| field.width).sum()
    }

    pub fn largest(self) -> u32 {
        Field { at: 0, width: self.width() }.largest()
    }

    pub fn mask(self) -> u128 {
        self.place(u32::MAX)
    }

    pub fn place(self, value: u32) -> u128 {
        self.split(value).fold(0, |bits, (field, part)| bits | field.place(part))
    }

    /// Each field with its part of `value`.
    #[inline]
    pub fn split(self, value: u32) -> impl Iterator<Item = (Field, u32)> {
        let mut rest = u64::from(value);
        self.0.into_iter().take_while(|field| field.width > 0).map(move |field| {
            let part = rest as u32 & field.largest();
            rest >>= field.width;
            (field, part)
        })
    }
}

impl From<Field> for Spread {
    fn from(field: Field) -> Self {
        Self::of(&[field])
    }
}

/// An instruction's bits. There are eight words so that every `u8` is a position in range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Words(pub [u32; 8]);

impl Words {
    #[inline]
    pub fn from_bits(bits: u128) -> Self {
        Self([bits as u32, (bits >> 32) as u32, (bits >> 64) as u32, (bits >> 96) as u32, 0, 0, 0, 0])
    }

    /// The first four words.
    #[inline]
    pub fn bits(&self) -> u128 {
        self.0[..4].iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word))
    }

    #[inline]
    pub fn get(&self, field: Field) -> u32 {
        self.0[usize::from(field.at / 32)] >> (field.at % 32) & field.largest()
    }

    #[inline]
    pub fn has(&self, bit: Bit) -> bool {
        self.0[usize::from(bit.0 / 32)] >> (bit.0 % 32) & 1 != 0
    }

    #[inline]
    pub fn gather(&self, spread: &Spread) -> u32 {
        let [first, second, ..] = spread.0;
        if second.width == 0 {
            return self.get(first);
        }
        spread.0.iter().rev().fold(0, |value, &field| value << field.width | self.get(field))
    }

    pub fn scatter(&mut self, spread: &Spread, mut value: u32) {
        for field in spread.0.into_iter().filter(|field| field.width != 0) {
            self.set(field, value);
            value = value.unbounded_shr(field.width.into());
        }
    }

    #[inline]
    pub fn set(&mut self, field: Field, value: u32) {
        if field.at != Bit::NONE.0 {
            let (word, shift) = (&mut self.0[usize::from(field.at / 32)], field.at % 32);
            *word = *word & !(field.largest() << shift) | (value & field.largest()) << shift;
        }
    }
}
