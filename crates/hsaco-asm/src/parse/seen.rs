//! The results for instructions that have no expression in them. Two in three of a compiler's lines are repeats.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hsaco_isa::RegisterEnds;

/// It starts again after so many, to stay in the processor's cache.
const MOST_LINES: usize = 14_000;
/// A guess at how much source there is for each different instruction.
const SOURCE_PER_LINE: usize = 64;

#[derive(Default)]
pub struct Seen {
    lines: HashTable<Line>,
    text: Vec<u8>,
    hasher: RandomState,
}

#[derive(Clone, Copy)]
pub struct Line {
    start: u32,
    length: u8,
    size: u8,
    bytes: [u8; 12],
    pub registers: RegisterEnds,
}

impl Line {
    #[inline]
    fn text<'t>(&self, all: &'t [u8]) -> &'t [u8] {
        &all[self.start as usize..][..self.length.into()]
    }

    #[inline]
    pub fn append_bytes(&self, out: &mut Vec<u8>) {
        hsaco_io::digits::push_first(out, &self.bytes, self.size.into());
    }
}

impl Seen {
    /// With room for the lines of a source of this size.
    pub fn new(source_size: usize) -> Self {
        let lines = (source_size / SOURCE_PER_LINE).min(MOST_LINES);
        Self { lines: HashTable::with_capacity(lines), text: Vec::with_capacity(32 * lines), ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.text.clear();
    }

    #[inline]
    pub fn hash(&self, text: &[u8]) -> u64 {
        self.hasher.hash_one(text)
    }

    #[inline]
    pub fn find(&self, text: &[u8], hash: u64) -> Option<&Line> {
        self.lines.find(hash, |line| line.text(&self.text) == text)
    }

    /// The few lines that are very long, as text or as bytes, are left out.
    pub fn add(&mut self, text: &[u8], hash: u64, encoding: &[u8], registers: RegisterEnds) {
        let mut bytes = [0; 12];
        let (Ok(length), Some(used)) = (u8::try_from(text.len()), bytes.get_mut(..encoding.len())) else { return };
        used.copy_from_slice(encoding);
        if self.lines.len() == MOST_LINES {
            self.clear();
        }
        let line = Line { start: self.text.len() as u32, length, size: encoding.len() as u8, bytes, registers };
        self.text.extend_from_slice(text);
        self.lines.insert_unique(hash, line, |line| self.hasher.hash_one(line.text(&self.text)));
    }
}
