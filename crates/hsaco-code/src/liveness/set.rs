//! A set of registers, in which the halves of a vector register count apart.

use hsaco_isa::{File, Register, RegisterHalf};

use super::Pressure;

/// Where each file lies among the slots. Each starts at a whole word.
const FILES: [(File, usize, usize); 3] = [(File::Vgpr, 0, 1024), (File::Agpr, 1024, 256), (File::Sgpr, 1280, 128)];
pub const SLOTS: usize = 1408;
const WORDS: usize = SLOTS / 64;

/// A bit for each slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slots([u64; WORDS]);

/// The low halves, and the high ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet([Slots; 2]);

/// Some registers in a row, or one half of each.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    first: u16,
    count: u16,
    half: Option<RegisterHalf>,
}

impl Span {
    /// `None` unless it is a numbered SGPR, a VGPR or an AGPR.
    pub fn of(register: Register, half: Option<RegisterHalf>) -> Option<Self> {
        let &(_, start, size) = FILES.iter().find(|row| row.0 == register.file)?;
        let count = usize::from(register.count).min(size.checked_sub(register.first.into())?);
        Some(Self { first: start as u16 + register.first, count: count as u16, half })
    }

    pub fn slots(self) -> std::ops::Range<usize> {
        self.first.into()..usize::from(self.first + self.count)
    }

    fn halves(self) -> std::ops::Range<usize> {
        match self.half {
            None => 0..2,
            Some(RegisterHalf::Low) => 0..1,
            Some(RegisterHalf::High) => 1..2,
        }
    }
}

pub fn register_in(slot: usize) -> Register {
    let &(file, start, _) = FILES.iter().rfind(|row| row.1 <= slot).unwrap_or(&FILES[0]);
    Register { file, first: (slot - start) as u16, count: 1 }
}

impl RegisterSet {
    pub const ALL: Self = Self([Slots([u64::MAX; WORDS]); 2]);

    pub fn insert(&mut self, span: Span) {
        for half in &mut self.0[span.halves()] {
            for slot in span.slots() {
                half.0[slot / 64] |= 1 << (slot % 64);
            }
        }
    }

    pub fn remove(&mut self, span: Span) {
        for half in &mut self.0[span.halves()] {
            for slot in span.slots() {
                half.0[slot / 64] &= !(1 << (slot % 64));
            }
        }
    }

    /// True if that has added any.
    pub fn add(&mut self, other: &Self) -> bool {
        let mut added = 0;
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            for (word, other) in own.0.iter_mut().zip(other.0) {
                added |= other & !*word;
                *word |= other;
            }
        }
        added != 0
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The registers of which a half is in both sets.
    pub fn shared_with(&self, other: &Self) -> Slots {
        let ([low, high], [other_low, other_high]) = (&self.0, &other.0);
        Slots(std::array::from_fn(|word| low.0[word] & other_low.0[word] | high.0[word] & other_high.0[word]))
    }
}

impl Slots {
    pub fn contains(&self, slot: usize) -> bool {
        self.0[slot / 64] >> (slot % 64) & 1 != 0
    }

    pub fn pressure(&self) -> Pressure {
        let [vgprs, agprs, sgprs] = FILES.map(|(_, start, size)| {
            let words = self.0[start / 64..(start + size) / 64].iter().filter(|&&word| word != 0);
            words.map(|word| word.count_ones() as u16).sum()
        });
        Pressure { vgprs, agprs, sgprs }
    }

    /// The slots that are in only one of the two.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = usize> {
        self.0.iter().zip(&other.0).enumerate().flat_map(|(index, (own, other))| {
            let rests = std::iter::successors(Some(own ^ other), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
        })
    }
}
