//! Assembles the lines that mean the same wherever they stand: instructions and data without symbols, and comments.
//!
//! They are most of what a compiler writes. Every other line, and every one with a fault, is left to the parser.

use std::ops::Range;

use hsaco_isa::{Expressions, Extent, Isa, RegisterEnds, SyntaxError, Value};
use hsaco_lex::{Cursor, SourceLoc};

use super::data::{INTEGERS, fits};
use super::seen::Seen;

/// What a piece of a source comes to. Its offsets and lines count from the start of the piece.
#[derive(Default)]
pub struct Digest {
    /// Whole lines of the source.
    pub piece: Range<usize>,
    pub line_count: u32,
    pub runs: Vec<Run>,
    pub bytes: Vec<u8>,
}

/// Such lines that follow one another.
#[derive(Clone, Default)]
pub struct Run {
    pub text: Range<u32>,
    /// How many lines of the piece come before the end of this.
    pub end_line: u32,
    pub bytes: Range<u32>,
    /// `None` if there is no instruction among them.
    pub registers: Option<RegisterEnds>,
}

/// Notes that an instruction has an expression, whose value only the parser knows.
struct Unread(bool);

impl Expressions for Unread {
    fn parse(&mut self, text: &[u8], _: usize, _: Extent) -> Result<(Value, usize), SyntaxError> {
        self.0 = true;
        // An error would have more forms tried, and a message made.
        Ok((Value::Deferred(0), text.len()))
    }
}

pub struct Digester<'a> {
    isa: Isa,
    source: &'a [u8],
    seen: Seen,
}

impl<'a> Digester<'a> {
    pub fn new(isa: Isa, source: &'a [u8]) -> Self {
        Self { isa, source, seen: Seen::new(source.len()) }
    }

    /// `piece` must be shorter than 4 GiB.
    pub fn digest(&mut self, piece: Range<usize>) -> Digest {
        let mut cursor = Cursor::new(&self.source[piece.clone()], SourceLoc::default());
        let (mut runs, mut bytes) = (Vec::new(), Vec::new());
        while !cursor.is_done() {
            let run = self.run(&mut cursor, &mut bytes);
            if !run.text.is_empty() {
                runs.push(Run { end_line: cursor.line_at(run.text.end as usize), ..run });
            }
            cursor.next_line();
        }
        Digest { line_count: cursor.line_at(piece.len()), piece, runs, bytes }
    }

    /// Reads on into the first line that is for the parser.
    #[inline]
    fn run(&mut self, cursor: &mut Cursor, bytes: &mut Vec<u8>) -> Run {
        let (at, size) = (cursor.at as u32, bytes.len() as u32);
        let mut run = Run { text: at..at, bytes: size..size, ..Run::default() };
        let mut registers = None;
        while self.statement(cursor, bytes, &mut registers).is_some() && cursor.at_end() && cursor.take_newline() {
            (run.text.end, run.bytes.end, run.registers) = (cursor.at as u32, bytes.len() as u32, registers);
        }
        run
    }

    #[inline(always)]
    fn statement(
        &mut self,
        cursor: &mut Cursor,
        out: &mut Vec<u8>,
        registers: &mut Option<RegisterEnds>,
    ) -> Option<()> {
        let start = cursor.start();
        match cursor.ahead(0) {
            b'a'..=b'z' => {
                let named = self.instruction(cursor, start, out)?;
                *registers = Some(named.max(registers.unwrap_or_default()));
                Some(())
            }
            b'.' => data(cursor, out),
            _ => Some(()),
        }
    }

    #[inline(always)]
    fn instruction(&mut self, cursor: &mut Cursor, start: usize, out: &mut Vec<u8>) -> Option<RegisterEnds> {
        if cursor.skip_statement() {
            return None;
        }
        let text = cursor.text[start..cursor.at].trim_ascii_end();
        let hash = self.seen.hash(text);
        let Some(line) = self.seen.find(text, hash) else { return self.new_instruction(text, hash, out) };
        line.append_bytes(out);
        Some(line.registers)
    }

    #[inline(never)]
    fn new_instruction(&mut self, text: &[u8], hash: u64, out: &mut Vec<u8>) -> Option<RegisterEnds> {
        let mut first = Cursor::new(text, SourceLoc::default());
        first.word_here();
        // A label or an assignment.
        if matches!(first.peek(), b':' | b'=') {
            return None;
        }
        let mut expressions = Unread(false);
        let instruction = self.isa.parse(text, &mut expressions).ok()?;
        if expressions.0 || instruction.warning().is_some() {
            return None;
        }
        let (encoding, registers) = (self.isa.encode(&instruction), instruction.register_ends());
        self.seen.add(text, hash, encoding.bytes(), registers);
        out.extend_from_slice(encoding.bytes());
        Some(registers)
    }
}

/// A directive with one decimal number, or one string that is not empty.
#[inline(always)]
fn data(cursor: &mut Cursor, out: &mut Vec<u8>) -> Option<()> {
    let name = cursor.word_here()?;
    if let Some(index) = INTEGERS.iter().position(|known| known.as_bytes() == name) {
        cursor.peek();
        let size = 1 << index;
        let value = cursor.small_decimal().filter(|&value| fits(value, size))?;
        hsaco_io::digits::push_first(out, &value.to_le_bytes(), usize::from(size));
    } else if matches!(name, b".ascii" | b".asciz") {
        out.extend_from_slice(&cursor.string().ok().filter(|text| !text.is_empty())?);
        out.extend((name == b".asciz").then_some(0));
    } else {
        return None;
    }
    Some(())
}
