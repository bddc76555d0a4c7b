//! Whether the text of a decoded instruction says all that its bytes do.

use hsaco_table::{Dialect, Habits, Rules};

use crate::{HighVgprs, Instruction, Isa};

impl Isa {
    /// Whether the text of an instruction that this `Isa` decoded assembles back to exactly its bytes,
    /// in one of the dialects and [with leniency](Isa::with_leniency).
    ///
    /// For the usual instruction this compares a few bits. Only a doubtful one is printed and parsed.
    #[inline]
    pub fn is_canonical(&self, instruction: &Instruction) -> bool {
        instruction.is_canonical_at_a_glance() || self.bears_a_closer_look(instruction)
    }

    #[inline(never)]
    fn bears_a_closer_look(&self, instruction: &Instruction) -> bool {
        let shape = instruction.shape();
        if instruction.is_plain() && !shape.rules.contains(Rules::SHADOWED) {
            return self.with_leniency(true).allows(instruction);
        }
        // Of the bits that no text shows, the dialects differ only in those of unused sources.
        let unused_sources = shape.loose | u128::from(shape.zero_sources) << 32;
        instruction.stray_bits() & !shape.held & !unused_sources == 0 && self.comes_back(instruction)
    }

    fn comes_back(&self, instruction: &Instruction) -> bool {
        let (size, mut bytes) = (usize::from(instruction.shape().size), [0; 32]);
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(instruction.words.0) {
            *chunk = word.to_le_bytes();
        }
        bytes[size..][..8].copy_from_slice(&instruction.literal.value.to_le_bytes());
        let (plain, bytes) = (instruction.with_high_vgprs(HighVgprs::default()), &bytes[..instruction.size()]);
        Dialect::ALL.into_iter().rev().any(|dialect| self.as_reader_of(dialect).reproduces(&plain, bytes))
    }
}

impl Instruction {
    #[inline]
    pub(crate) fn is_canonical_at_a_glance(&self) -> bool {
        self.is_plain() && self.scalars < self.shape().safe_scalars
    }

    /// Whether the text of each operand and modifier brings back its bits, and no other bit is unusual.
    #[inline]
    fn is_plain(&self) -> bool {
        // Unused sources may be as the first dialect of the set leaves them, or as the later ones do.
        let zeros = self.shape().usual_zero_sources();
        let has_plain_bits = match self.stray_bits() {
            0 => zeros == 0 || !Habits::of(self.set.first_dialect()).contains(Habits::ZERO_SOURCES),
            stray => stray == u128::from(zeros) << 32,
        };
        has_plain_bits && !self.is_doubtful
    }

    #[inline]
    fn stray_bits(&self) -> u128 {
        (self.words.bits() ^ self.form.fixed()) & self.shape().watched
    }
}
