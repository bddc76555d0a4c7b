//! The texts of recent instructions. Half to nine tenths of a compiler's instructions are repeats.

use hsaco_io::digits;
use hsaco_isa::{Instruction, likely_size};

use crate::Step;

/// A slot for so many bytes of code, within these bounds. Each page of them costs as much as a dozen decodings.
const CODE_PER_SLOT: usize = 64;
const SLOT_COUNTS: (usize, usize) = (1 << 4, 1 << 15);
const SLOT_TEXT: usize = 55;
/// Above this many bytes of longer texts, all is forgotten.
const MOST_LONG_TEXT: usize = 1 << 20;
/// The code whose slots are fetched at a time.
const LOOKAHEAD: usize = 256;

/// For one instruction set in one mode, and one way of printing.
pub struct RecentTexts {
    /// A power of two of them.
    slots: Vec<Slot>,
    long_texts: Vec<u8>,
    /// The address in memory of the code up to which slots have been fetched.
    fetched: usize,
}

/// One line of the processor's cache.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Slot {
    words: u64,
    /// If the text is too long for this, it starts with the offset of that.
    text: [u8; SLOT_TEXT],
    /// 0 if the slot is empty.
    length: u8,
}

pub struct Known<'r> {
    pub words: u64,
    pub size: usize,
    slot: &'r Slot,
    long_texts: &'r [u8],
}

impl Known<'_> {
    /// Its text and spaces after that, unless the text is longer.
    #[inline(always)]
    pub fn padded_text(&self) -> Option<&[u8; SLOT_TEXT]> {
        (usize::from(self.slot.length) <= SLOT_TEXT).then_some(&self.slot.text)
    }

    #[inline(always)]
    pub fn push_text(&self, out: &mut Vec<u8>) {
        match (self.padded_text(), self.slot.text.first_chunk(), usize::from(self.slot.length)) {
            (None, Some(&start), length) => {
                out.extend_from_slice(&self.long_texts[usize::from_ne_bytes(start)..][..length])
            }
            (.., length) => digits::push_first(out, &self.slot.text, length),
        }
    }
}

const EMPTY: Slot = Slot { words: 0, text: [0; SLOT_TEXT], length: 0 };

/// The words that an instruction at the start of `code` most likely has, and their size.
#[inline]
fn key_of(code: &[u8]) -> Option<(u64, usize)> {
    let both = u64::from_le_bytes(*code.first_chunk()?);
    let size = likely_size(both as u32);
    Some((both & u64::MAX >> (64 - 8 * size), size))
}

impl RecentTexts {
    pub fn for_code(size: usize) -> Self {
        let count = (size / CODE_PER_SLOT).next_power_of_two().clamp(SLOT_COUNTS.0, SLOT_COUNTS.1);
        Self { slots: vec![EMPTY; count], long_texts: Vec::new(), fetched: 0 }
    }

    #[inline]
    fn index_of(&self, words: u64) -> usize {
        (words.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize & (self.slots.len() - 1)
    }

    /// The instruction that `code` starts with, if it is known.
    #[inline(always)]
    pub fn find(&mut self, code: &[u8]) -> Option<Known<'_>> {
        if self.fetched.wrapping_sub(code.as_ptr().addr() + 1) >= 2 * LOOKAHEAD {
            self.fetch(code);
        }
        let (words, size) = key_of(code)?;
        let slot = &self.slots[self.index_of(words)];
        (slot.words == words && slot.length != 0).then_some(Known { words, size, slot, long_texts: &self.long_texts })
    }

    /// Touches the slots of the next instructions. In so short a loop, the processor waits for many of them at once.
    #[inline(never)]
    fn fetch(&mut self, code: &[u8]) {
        let (mut at, mut touched) = (0, 0);
        while let Some((words, size)) = key_of(&code[at..]).filter(|_| at < LOOKAHEAD) {
            touched ^= self.slots[self.index_of(words)].length;
            at += size;
        }
        std::hint::black_box(touched);
        self.fetched = code.as_ptr().addr() + at;
    }

    /// Keeps the text of a step, which must not depend on where that is.
    #[inline]
    pub fn keep(&mut self, step: &Step, text: &[u8]) {
        let words = match (step.bytes.try_into(), step.bytes.try_into()) {
            (Ok(word), _) => u32::from_le_bytes(word).into(),
            (_, Ok(words)) => u64::from_le_bytes(words),
            _ => return,
        };
        let Ok(length) = u8::try_from(text.len()) else { return };
        if likely_size(words as u32) != step.bytes.len()
            || !step.instruction.as_ref().is_some_and(Instruction::stands_alone)
        {
            return;
        }
        if self.long_texts.len() > MOST_LONG_TEXT {
            self.long_texts.clear();
            self.slots.fill(EMPTY);
        }
        let index = self.index_of(words);
        let slot = &mut self.slots[index];
        *slot = Slot { words, text: [b' '; SLOT_TEXT], length };
        if let Some(room) = slot.text.get_mut(..text.len()) {
            room.copy_from_slice(text);
        } else {
            slot.text[..size_of::<usize>()].copy_from_slice(&self.long_texts.len().to_ne_bytes());
            self.long_texts.extend_from_slice(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::tests::with_steps;

    #[test]
    fn a_text_comes_back_only_for_the_same_bytes() {
        with_steps("gfx942", "s_nop 1; v_mov_b32 v0, 0x1234; v_mov_b32 v0, 0x1235; s_nop 2", |steps| {
            let (mut recent, mut out, long) = (RecentTexts::for_code(1 << 20), Vec::new(), "long ".repeat(20));
            recent.keep(&steps[0], b"short ");
            recent.keep(&steps[1], long.as_bytes());
            let mut sizes = Vec::new();
            for step in steps {
                let known = recent.find(&[step.bytes, b"next"].concat());
                sizes.push(known.inspect(|known| known.push_text(&mut out)).map(|known| known.size));
            }
            assert_eq!(sizes, [Some(4), Some(8), None, None]);
            assert_eq!(out, format!("short {long}").as_bytes());
        });
    }
}
