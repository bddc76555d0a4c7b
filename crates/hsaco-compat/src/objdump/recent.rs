//! The lines of recent instructions. Half to nine tenths of a compiler's instructions are repeats.

/// Sized so that the slots and the text together stay in a core's own cache.
const SLOT_BITS: u32 = 14;
const MOST_TEXT: usize = 768 << 10;
/// Most lines are no longer, and a copy of a fixed size compiles to a few stores.
const USUAL_LINE: usize = 96;

#[derive(Default)]
pub struct Recent {
    slots: Vec<Slot>,
    text: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    words: u64,
    start: u32,
    length: u8,
    /// Where in the line the digits of the address are.
    address_at: u8,
    /// Of the instruction: 4 or 8 bytes, or 0 for an empty slot.
    size: u8,
}

fn slot_of(words: u64) -> usize {
    (words.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize
}

impl Recent {
    /// Appends the line of the instruction that `code` starts with, if it is known, and returns its size.
    #[inline]
    pub fn repeat(&self, code: &[u8], address: [u8; 8], out: &mut Vec<u8>) -> Option<usize> {
        let both = u64::from_le_bytes(*code.first_chunk()?);
        let first = both & u64::from(u32::MAX);
        let (short, long) = (self.slots.get(slot_of(first))?, self.slots.get(slot_of(both))?);
        let (is_short, is_long) = ((short.words == first) & (short.size == 4), (long.words == both) & (long.size == 8));
        let slot = (is_short | is_long).then_some(if is_short { short } else { long })?;
        let (text, line, length) = (&self.text[slot.start as usize..], out.len(), usize::from(slot.length));
        match text.first_chunk::<USUAL_LINE>().filter(|_| length <= USUAL_LINE) {
            Some(usual) => hsaco_io::digits::push_first(out, usual, length),
            None => out.extend_from_slice(&text[..length]),
        }
        out[line + usize::from(slot.address_at)..][..8].copy_from_slice(&address);
        Some(slot.size.into())
    }

    /// Keeps the line of an instruction, whose text must not depend on where it is but for its address.
    #[inline]
    pub fn keep(&mut self, instruction: &[u8], line: &[u8], address_at: usize) {
        let words = match (instruction.try_into(), instruction.try_into()) {
            (Ok(word), _) => u32::from_le_bytes(word).into(),
            (_, Ok(words)) => u64::from_le_bytes(words),
            _ => return,
        };
        let Ok(length) = u8::try_from(line.len()) else { return };
        if self.slots.is_empty() || self.text.len() > MOST_TEXT {
            self.text.clear();
            self.slots.clear();
            self.slots.resize(1 << SLOT_BITS, Slot::default());
        }
        let (start, size) = (self.text.len() as u32, instruction.len() as u8);
        self.slots[slot_of(words)] = Slot { words, start, length, address_at: address_at as u8, size };
        self.text.extend_from_slice(line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_comes_back_with_the_new_address_and_only_for_the_same_bytes() {
        let (mut recent, mut out) = (Recent::default(), Vec::new());
        recent.keep(b"AAAA", b"short 00000000\n", 6);
        recent.keep(b"BBBB\0\0\0\0", b"long 00000000\n", 5);
        assert_eq!(recent.repeat(b"AAAAxxxx", *b"11111111", &mut out), Some(4));
        assert_eq!(recent.repeat(b"BBBB\0\0\0\0", *b"22222222", &mut out), Some(8));
        assert_eq!([b"BBBBxxxx", &[0; 8]].map(|code| recent.repeat(code, *b"33333333", &mut out)), [None, None]);
        assert_eq!(out, b"short 11111111\nlong 22222222\n");
    }
}
