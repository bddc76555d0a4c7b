//! The text of a snapshot: instructions with the bytes that LLVM gave them, as `text | traits | sets=words`.

use std::fmt;

use crate::expand::flag;
use crate::row::{read_lines, read_sets, show_sets};
use crate::{Dialect, Mode, Set};

const ASSEMBLED_ONLY: &str = "assembled-only";

/// One text on every set that has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub text: String,
    /// The features that it needs and that are not those of [`mode`] anyway.
    pub needs: Mode,
    /// Whether its bytes decode to another instruction.
    pub is_assembled_only: bool,
    /// In the order of the sets.
    pub encodings: Vec<(Set, Vec<u8>)>,
}

/// The mode in which a line is read: 32 lanes and halves of registers where the set has them, unless it `needs` others.
pub fn mode(set: Set, dialect: Dialect, needs: Mode) -> Mode {
    let mut mode = set.modes_in(dialect)[0];
    for choice in [Mode::WAVE32 | Mode::WAVE64, Mode::TRUE16 | Mode::FAKE16] {
        if needs.intersects(choice) {
            mode = (mode - choice) | (needs & choice);
        }
    }
    mode
}

impl Line {
    pub fn read_all(text: &str) -> Result<Vec<Line>, String> {
        read_lines(text, Self::read, "text | traits | sets=WORD.WORD")
    }

    fn read(line: &str) -> Option<Line> {
        let [encodings, traits, text] = line.rsplitn(3, '|').collect::<Vec<_>>()[..] else { return None };
        let text = text.trim().to_owned();
        let mut line = Line { text, needs: Mode::empty(), is_assembled_only: false, encodings: Vec::new() };
        for word in traits.split_whitespace() {
            match word {
                ASSEMBLED_ONLY => line.is_assembled_only = true,
                _ => line.needs |= flag(word)?,
            }
        }
        for encoding in encodings.split_whitespace() {
            let (sets, words) = encoding.split_once('=')?;
            let mut bytes = Vec::new();
            for word in words.split('.') {
                bytes.extend(u32::from_str_radix(word, 16).ok()?.to_le_bytes());
            }
            line.encodings.extend(read_sets(sets)?.into_iter().map(|set| (set, bytes.clone())));
        }
        line.encodings.sort();
        Some(line)
    }
}

/// The first 16 bytes, to compare with a shape's bits.
pub fn leading_bits(bytes: &[u8]) -> u128 {
    bytes.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

/// Bytes as a line has them.
pub fn show_words(bytes: &[u8]) -> String {
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| format!("{:08x}", u32::from_le_bytes(word))).collect();
    words.join(".")
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} |", self.text)?;
        for (name, _) in self.needs.iter_names() {
            write!(f, " {}", name.to_ascii_lowercase())?;
        }
        if self.is_assembled_only {
            write!(f, " {ASSEMBLED_ONLY}")?;
        }
        write!(f, " |")?;
        let mut groups: Vec<(&[u8], Vec<Set>)> = Vec::new();
        for (set, bytes) in &self.encodings {
            match groups.iter_mut().find(|group| group.0 == bytes) {
                Some(group) => group.1.push(*set),
                None => groups.push((bytes, vec![*set])),
            }
        }
        for (bytes, sets) in groups {
            write!(f, " {}={}", show_sets(&sets), show_words(bytes))?;
        }
        Ok(())
    }
}
