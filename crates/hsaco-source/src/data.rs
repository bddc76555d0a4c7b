//! Writes what is not code: plain bytes, pointers, unwind entries and metadata.

use std::ops::Range;

use hsaco_abi::metadata::{Document, Radix};
use hsaco_code::print_data;
use hsaco_elf::bytes_at;

use super::image::Pointer;
use super::marks::Scope;
use super::print::{PieceWriter, Printer};
use super::spelling::{push_offset, push_string, put};

const BYTES_PER_LINE: usize = 32;
const SHORTEST_STRING: usize = 5;

impl PieceWriter<'_> {
    pub fn data(&mut self, Range { mut start, end }: Range<u64>) {
        while start < end {
            self.reach(start, start + 1);
            let next = self.marks.first().map_or(end, |next| next.0.min(end));
            match bytes_at(self.piece.bytes, start - self.piece.range.start, next - start) {
                Some(bytes) => self.bytes(start, bytes),
                None => put!(self.out, "\t.zero {}\n", next - start),
            }
            start = next;
        }
    }

    fn bytes(&mut self, mut address: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
            self.out.push(b'\t');
            let size = if zeros >= BYTES_PER_LINE || zeros == bytes.len() {
                put!(self.out, ".zero {zeros}");
                zeros
            } else if let Some(text) = string(bytes) {
                self.out.extend(b".asciz ");
                push_string(text, &mut self.out);
                text.len() + 1
            } else if address.is_multiple_of(4) && bytes.len() >= 4 {
                let size = bytes.len().min(BYTES_PER_LINE) & !3;
                print_data(&bytes[..size], &mut self.out);
                size
            } else {
                let size = bytes.len().min(4 - address as usize % 4);
                let numbers: Vec<_> = bytes[..size].iter().map(|byte| format!("{byte:#04x}")).collect();
                put!(self.out, ".byte {}", numbers.join(", "));
                size
            };
            self.out.push(b'\n');
            (address, bytes) = (address + size as u64, &bytes[size..]);
        }
    }

    pub fn distance(&mut self, base: u64, target: u64) {
        let Printer { image, marks, .. } = self.printer;
        self.reach(self.piece.range.start, self.piece.range.end);
        self.out.extend(b"\t.long ");
        marks.push_name(image, target, Scope::Fixed, &mut self.out);
        self.out.push(b'-');
        marks.push_name(image, base, Scope::Local, &mut self.out);
        self.out.push(b'\n');
    }

    pub fn pointer(&mut self, pointer: &Pointer) {
        let (image, marks) = (self.printer.image, self.printer.marks);
        self.reach(self.piece.range.start, self.piece.range.end);
        self.out.extend(b"\t.quad ");
        let anchor = self.printer.anchors.of_pointer(pointer.addend as u64);
        match pointer.symbol {
            Some(symbol) => {
                self.out.extend(image.symbols[symbol].name.as_bytes());
                push_offset(pointer.addend, &mut self.out);
            }
            None if image.section_near(anchor).is_none() => {
                self.out.extend(b"__ehdr_start");
                push_offset(pointer.addend, &mut self.out);
            }
            None => {
                marks.push_name(image, anchor, Scope::Fixed, &mut self.out);
                push_offset(pointer.addend.wrapping_sub(anchor as i64), &mut self.out);
            }
        }
        self.out.push(b'\n');
    }

    pub fn unwound(&mut self, start: u64, end: u64) {
        let mut name = Vec::new();
        self.printer.marks.push_name(self.printer.image, start, Scope::Local, &mut name);
        self.reach(self.piece.range.start, self.piece.range.end);
        put!(self.out, "\t.long {0}-., .Lend{end:x}-{0}\n", String::from_utf8_lossy(&name));
    }

    pub fn metadata(&mut self, document: &[u8]) {
        let mut text = b"\t.amdgpu_metadata\n".to_vec();
        let is_written = Document::parse(document).is_ok_and(|it| it.write_yaml(Radix::Decimal, &mut text).is_ok());
        text.extend(b"\t.end_amdgpu_metadata\n");
        if is_written && self.printer.gives(&text, ".note", self.piece.bytes) {
            self.reach(self.piece.range.start, self.piece.range.end);
            self.out.append(&mut text);
        } else {
            put!(self.out, "; Metadata that YAML would not give back byte for byte.\n");
            self.data(self.piece.range.clone());
        }
    }
}

/// The text that `bytes` starts with, if it ends in a zero and is too long to be chance.
fn string(bytes: &[u8]) -> Option<&[u8]> {
    const LONGEST: usize = 4096;
    let length = bytes.iter().take(LONGEST).position(|byte| !matches!(byte, b' '..=b'~' | b'\n' | b'\t'))?;
    let text = &bytes[..length];
    let has_words = 2 * text.iter().filter(|byte| byte.is_ascii_alphabetic()).count() > length;
    (bytes[length] == 0 && length >= SHORTEST_STRING && has_words).then_some(text)
}
