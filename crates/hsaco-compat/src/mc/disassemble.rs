//! `-disassemble`: instructions from bytes that are written as numbers.

use hsaco_abi::metadata::scalar;
use hsaco_asm::{Listing, Outcome, Remarks, Severity};
use hsaco_isa::Isa;

use super::settings::Settings;

/// What LLVM passes over when it cannot decode an instruction.
const WORD: usize = 4;

struct Disassembler<'a> {
    isa: &'a Isa,
    listing: Listing,
    remarks: Remarks<'a>,
    /// The bytes since the last bracket, and the offset in the text of each.
    bytes: Vec<u8>,
    offsets: Vec<usize>,
    /// Whether the bytes stand between `[` and `]`, and so must all be instructions.
    grouped: bool,
    broken_group: bool,
}

fn is_separator(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b','
}

pub fn run(isa: &Isa, name: &str, source: &[u8], settings: &Settings) -> Outcome {
    let text = source;
    let (listing, remarks) = (Listing::new(settings.style), Remarks::new(name, text));
    let mut disassembler = Disassembler {
        isa,
        listing,
        remarks,
        bytes: Vec::new(),
        offsets: Vec::new(),
        grouped: false,
        broken_group: false,
    };
    let line_end = |at: usize| memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
    let mut at = 0;
    while let Some(&first) = text.get(at) {
        at = match first {
            _ if is_separator(first) => at + 1,
            b'#' => line_end(at),
            b'[' | b']' => {
                disassembler.bracket(first == b'[', at);
                at + 1
            }
            _ => match byte(&text[at..], settings.hex) {
                Some((value, length)) => {
                    disassembler.bytes.push(value);
                    disassembler.offsets.push(at);
                    at + length
                }
                None => {
                    disassembler.remarks.add(Severity::Error, at, "expected a number from 0 to 255");
                    disassembler.clear();
                    line_end(at)
                }
            },
        };
    }
    disassembler.decode();
    if disassembler.grouped {
        disassembler.remarks.add(Severity::Error, at, "expected ']'");
    }
    let mut outcome = disassembler.remarks.outcome(disassembler.listing.text);
    outcome.failed |= disassembler.broken_group;
    outcome
}

/// The byte that the text starts with, and the length of its spelling.
fn byte(text: &[u8], hex: bool) -> Option<(u8, usize)> {
    if hex {
        let digit = |index: usize| char::from(*text.get(index)?).to_digit(16);
        return Some(((digit(0)? << 4 | digit(1)?) as u8, 2));
    }
    let length = text.iter().take_while(|&&byte| !is_separator(byte) && !b"#[]".contains(&byte)).count();
    Some((u8::try_from(scalar::unsigned(&text[..length])?).ok()?, length))
}

impl Disassembler<'_> {
    fn bracket(&mut self, opens: bool, at: usize) {
        self.decode();
        if std::mem::replace(&mut self.grouped, opens) == opens {
            let message = if opens { "a '[' is open already" } else { "there is no '[' for this to close" };
            self.remarks.add(Severity::Error, at, message);
        }
    }

    fn decode(&mut self) {
        let mut at = 0;
        while at < self.bytes.len() {
            if let Some(instruction) = self.isa.decode(&self.bytes[at..]) {
                if let Some(warning) = instruction.warning() {
                    self.remarks.add(Severity::Warning, self.offsets[at], warning);
                }
                self.listing.instruction(self.isa, &instruction);
                at += instruction.size();
                continue;
            }
            self.remarks.add(Severity::Warning, self.offsets[at], "invalid instruction encoding");
            self.broken_group |= self.grouped;
            at = if self.grouped { self.bytes.len() } else { at + WORD };
        }
        self.clear();
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.offsets.clear();
    }
}
