//! Bits that no operand shows and that other assemblers set otherwise than LLVM, spelled out: `v_nop odd_bits:[0x100]`.

use std::io::Write;

use hsaco_table::Rules;

use crate::{Encoding, File, HighVgprs, Instruction, Isa, Numbers};

/// The most words that an instruction has, its literal included.
const WORDS: usize = 8;

/// For each word of an instruction, the bits that are flipped from what its text alone gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OddBits([u32; WORDS]);

impl OddBits {
    /// What stands between an instruction and the list of its masks.
    pub const KEYWORD: &str = "odd_bits:[";

    /// `None` if there are more masks than any instruction has words.
    pub fn new(masks: &[u32]) -> Option<Self> {
        let mut bits = Self::default();
        bits.0.get_mut(..masks.len())?.copy_from_slice(masks);
        Some(bits)
    }

    fn between(ours: &[u8], theirs: &[u8]) -> Self {
        let mut bits = Self::default();
        for (mask, (&ours, &theirs)) in bits.0.iter_mut().zip(ours.as_chunks().0.iter().zip(theirs.as_chunks().0)) {
            *mask = u32::from_le_bytes(ours) ^ u32::from_le_bytes(theirs);
        }
        bits
    }

    /// The masks up to the last that is not zero.
    fn masks(&self) -> &[u32] {
        &self.0[..self.0.iter().rposition(|&mask| mask != 0).map_or(0, |last| last + 1)]
    }

    /// Appends them after an instruction's text, if there are any.
    pub fn print(&self, out: &mut Vec<u8>) {
        let [first, rest @ ..] = self.masks() else { return };
        // A vector takes every write.
        let _ = write!(out, " {}{first:#x}", Self::KEYWORD);
        for mask in rest {
            let _ = write!(out, ",{mask:#x}");
        }
        out.push(b']');
    }
}

impl Isa {
    /// The instruction to print for a decoded one, and what must follow it to give `bytes`. `None` if no text gives them.
    pub fn spell(&self, decoded: &Instruction, bytes: &[u8]) -> Option<(Instruction, OddBits)> {
        let instruction = decoded.without_scalar_selects();
        let plain = self.encode(&self.parse(&self.text_of(&instruction), &mut Numbers).ok()?);
        let bits = OddBits::between(plain.bytes(), bytes);
        let comes_back = plain.bytes() == bytes || self.flip(plain, bits)?.bytes() == bytes;
        comes_back.then_some((instruction, bits))
    }

    /// An encoding with some bits flipped. `None` if that makes another instruction of it, as it may after an edit.
    pub fn flip(&self, plain: Encoding, bits: OddBits) -> Option<Encoding> {
        let mut flipped = plain;
        for (word, mask) in flipped.bytes.as_chunks_mut().0.iter_mut().zip(bits.0) {
            *word = (u32::from_le_bytes(*word) ^ mask).to_le_bytes();
        }
        let (before, after) = (self.decode_compiled(plain.bytes())?, self.decode_compiled(flipped.bytes())?);
        let fits = 4 * bits.masks().len() <= plain.bytes().len() && after.size() == plain.bytes().len();
        (fits && self.text_of(&before) == self.text_of(&after.without_scalar_selects())).then_some(flipped)
    }

    fn text_of(&self, instruction: &Instruction) -> Vec<u8> {
        let mut text = Vec::with_capacity(128);
        self.print(&instruction.with_high_vgprs(HighVgprs::default()), &mut text, &|_, _| {});
        text
    }
}

impl Instruction {
    /// A bit for each source that is a scalar, if it takes packed floats and so has no halves to select among those.
    pub(crate) fn packed_scalars(&self) -> u32 {
        let mut scalars = 0;
        for (index, value) in
            self.values().skip(1).enumerate().filter(|_| self.shape().rules.contains(Rules::PACKED_F32))
        {
            let is_scalar = self.register(value).is_some_and(|register| {
                matches!(register.file, File::Sgpr | File::Named) && Some(register.first) != self.set.null()
            });
            scalars |= u32::from(is_scalar) << index;
        }
        scalars
    }

    /// Other assemblers set `op_sel_hi` for every source.
    fn without_scalar_selects(&self) -> Self {
        let (mut plain, scalars) = (*self, self.packed_scalars());
        for modifier in ["op_sel", "op_sel_hi"].into_iter().filter_map(|keyword| self.find_modifier(keyword)) {
            plain.words.scatter(&modifier.bits, self.words.gather(&modifier.bits) & !scalars);
        }
        plain
    }
}
