//! The text of `-d`. The loop over instructions here is the hottest in the program.

use std::io::Write;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use hsaco_abi::amdgpu::AmdHeader;
use hsaco_abi::{descriptor, kernel_header};
use hsaco_code::{CodeSection, Label, Program, Reference, Step, branch_target, print_encoding};
use hsaco_io::digits::{self, part_of};
use hsaco_isa::{HighVgprs, Isa, Run, StencilText, Stencilled, Stencils};
use object::elf::SHT_NOBITS;

use super::headers::push_as_text;
use super::options::Settings;
use super::pieces::{Batch, Piece};
use super::source::Source;
use super::symbols::{push_value, relocation_name};

/// Where the comment starts, in bytes from the start of the line.
const COMMENT_COLUMN: usize = 60;
const ADDRESS_COMMENT: [u8; 16] = *b"// 000000000000:";
/// A space and eight digits.
const WORD_TEXT: usize = 9;
const FEWEST_SKIPPED_ZEROS: usize = 8;
const NEWEST_CODE_OBJECT_VERSION: u32 = 6;

/// More than a stencilled line needs.
type LineRoom = [u8; size_of::<StencilText>() + 32];

pub struct Listing<'a> {
    pub program: &'a Program<'a>,
    pub isa: Isa,
    pub settings: &'a Settings,
    pub source: Option<Mutex<Source<'a>>>,
}

impl<'a> Listing<'a> {
    pub fn print(&self, batch: &Batch<'a>, stencils: &mut Stencils<'a>, out: &mut Vec<u8>) {
        batch.for_each_piece(self.settings, |piece| {
            if piece.range.start == batch.opening {
                out.extend([b"\nDisassembly of section ", batch.section.name, b":\n"].concat());
            }
            self.print_piece(piece, stencils, out);
        });
    }

    fn print_piece(&self, piece: &Piece<'a>, stencils: &mut Stencils<'a>, out: &mut Vec<u8>) {
        let section = piece.section;
        if !piece.labels.is_empty() {
            out.push(b'\n');
        }
        for label in piece.labels.iter() {
            self.print_address(label.address.wrapping_add(self.settings.adjustment(&section.header)), b" ", out);
            out.push(b'<');
            out.extend_from_slice(&self.settings.shown(&section.names.of(label)));
            out.extend_from_slice(b">:\n");
        }
        if section.header.kind == SHT_NOBITS {
            return out.extend_from_slice(b"...\n");
        }
        if let Some(label) = piece.record {
            self.print_record(section, label, &section.bytes[piece.range.clone()], out);
        }
        let body = piece.body_start()..piece.range.end;
        if piece.is_data {
            print_data(section, body, out)
        } else {
            self.print_instructions(section, body, stencils, out)
        }
    }

    fn print_address(&self, address: u64, after: &[u8], out: &mut Vec<u8>) {
        if !self.settings.no_addresses {
            digits::push_hex(out, address, 2 * self.program.elf.encoding.address_size());
            out.extend_from_slice(after);
        }
    }

    /// A kernel descriptor or header as directives, or else as bytes with the reason.
    fn print_record(&self, section: &CodeSection, label: &Label, bytes: &[u8], out: &mut Vec<u8>) {
        let (fault, size) = match (section.names.described_kernel(label), bytes.first_chunk(), bytes.first_chunk()) {
            (None, _, Some(header)) => return kernel_header::print(header, out),
            (None, _, None) => ("kernel header is cut short".to_owned(), kernel_header::SIZE),
            (Some(kernel), Some(bytes), _) if label.address.is_multiple_of(descriptor::SIZE as u64) => {
                // LLVM reads the version from the file only from v4 on.
                let version = self.program.elf.header.code_object_version().filter(|&version| version >= 4);
                let version = version.or(self.settings.code_object_version).unwrap_or(NEWEST_CODE_OBJECT_VERSION);
                let record = descriptor::Descriptor { bytes, processor: self.isa.processor() };
                match record.fault() {
                    None => return record.print_as_llvm(kernel, self.isa.xnack(), version, out),
                    Some(fault) => (fault, descriptor::SIZE),
                }
            }
            (Some(_), ..) => ("kernel descriptor must be 64-byte aligned".to_owned(), descriptor::SIZE),
        };
        let name = section.names.of(label);
        let name = self.settings.shown(&name);
        out.extend(
            [b"; error decoding ", &*name, b": ", fault.as_bytes(), b"\n; decoding failed region as bytes\n"].concat(),
        );
        for &byte in bytes.iter().take(size) {
            out.extend_from_slice(b"\t.byte\t 0x");
            out.extend_from_slice(&digits::upper(byte.into())[if byte < 0x10 { 7 } else { 6 }..]);
            out.push(b'\n');
        }
    }

    fn print_instructions(
        &self,
        section: &CodeSection<'a>,
        Range { start: mut at, end }: Range<usize>,
        stencils: &mut Stencils<'a>,
        out: &mut Vec<u8>,
    ) {
        let (code, adjustment) = (section.bytes, self.settings.adjustment(&section.header));
        let base = section.header.address.wrapping_add(adjustment);
        let mut source = self.source.as_ref().map(|source| source.lock().unwrap_or_else(PoisonError::into_inner));
        let (mut references, mut high) = (section.references_from(at), HighVgprs::default());
        let is_plain = source.is_none() && base.checked_add(end as u64).is_some_and(|last| last >> 32 == 0);
        while at < end {
            if is_plain && high == HighVgprs::default() {
                let stop = references.first().map_or(end, |next| next.clear_end(end));
                at = self.print_stencilled(section, at..stop, base as u32, stencils, out);
                if at >= end {
                    break;
                }
            }
            if code[at..].starts_with(&[0; FEWEST_SKIPPED_ZEROS]) && !self.settings.zeroes {
                let stop = references.first().map_or(end, |next| next.relocation.offset.min(end as u64) as usize);
                let zeros = code[at..stop].iter().take_while(|&&byte| byte == 0).count();
                if zeros >= FEWEST_SKIPPED_ZEROS {
                    out.extend_from_slice(b"\t\t...\n");
                    at += zeros & !3;
                    continue;
                }
            }
            if let Some(source) = &mut source {
                source.print(section, section.address_of(at), out);
            }
            let address = base.wrapping_add(at as u64);
            at += self.print_step(section, at, address, &mut high, out);
            while let [reference, rest @ ..] = references
                && reference.relocation.offset < at as u64
            {
                self.print_reference(reference, base, out);
                references = rest;
            }
        }
    }

    /// Appends lines as long as stencils give them, and returns the offset of the first that they do not.
    #[inline(never)]
    fn print_stencilled(
        &self,
        section: &CodeSection<'a>,
        Range { start: mut at, end }: Range<usize>,
        base: u32,
        stencils: &mut Stencils<'a>,
        out: &mut Vec<u8>,
    ) -> usize {
        while at < end
            && let Some(run) = stencils.run_to_branch(&section.bytes[at..], end - at)
        {
            let last_line = push_run(&run, base + at as u32, out);
            at += run.size();
            if let Some(last) = run.instructions().next_back()
                && let Some(distance) = last.branch_offset()
            {
                out.truncate(last_line + 1 + last.length());
                self.finish_branch(section, at - last.size()..at, base, distance, last_line, out);
            }
        }
        at
    }

    /// Appends what follows the mnemonic of a branch, to the line that starts at `line`.
    fn finish_branch(
        &self,
        section: &CodeSection,
        range: Range<usize>,
        base: u32,
        distance: i16,
        line: usize,
        out: &mut Vec<u8>,
    ) {
        let target = branch_target(section.address_of(range.start), distance);
        let label = section.branch_label(target);
        match label {
            Some(label) => push_label(&section.names.of(label), out),
            None => digits::push_decimal(out, distance.cast_unsigned().into()),
        }
        push_comment(line, u64::from(base) + range.start as u64, &section.bytes[range], out);
        if label.is_none() {
            self.print_target(section, target, out);
        }
        out.push(b'\n');
    }

    /// Appends the line of the instruction at offset `at`, and returns its size.
    #[inline(never)]
    fn print_step(
        &self,
        section: &CodeSection,
        at: usize,
        address: u64,
        high: &mut HighVgprs,
        out: &mut Vec<u8>,
    ) -> usize {
        let (mut step, line) = (Step::at(&self.isa, section.bytes, at), out.len());
        step.show_high_vgprs(*high);
        *high = step.instruction.as_ref().map_or(HighVgprs::default(), |it| high.after_as_llvm(it));
        let branch = step.target(section.header.address);
        let label = branch.and_then(|target| section.branch_label(target));
        out.push(b'\t');
        match label {
            Some(label) => step.print_naming(&self.isa, None, |out| push_label(&section.names.of(label), out), out),
            None => step.print(&self.isa, out),
        }
        push_comment(line, address, step.bytes, out);
        // LLVM gives no comment on the target where the distance is not the only operand.
        if let Some(target) = branch
            && label.is_none()
            && step.instruction.is_some_and(|it| it.arguments().count() == 1)
        {
            self.print_target(section, target, out);
        }
        out.push(b'\n');
        step.bytes.len()
    }

    /// Appends ` <kernel+0x84>`.
    fn print_target(&self, section: &CodeSection, target: u64, out: &mut Vec<u8>) {
        let Some(label) = self.program.label_near(section, target) else { return };
        out.extend_from_slice(b" <");
        out.extend_from_slice(&self.settings.shown(&section.names.of(label)));
        if target != label.address {
            out.extend_from_slice(b"+0x");
            digits::push_hex(out, target - label.address, 1);
        }
        out.push(b'>');
    }

    fn print_reference(&self, reference: &Reference, base: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(b"\t\t");
        self.print_address(base.wrapping_add(reference.relocation.offset), b":  ", out);
        out.extend_from_slice(relocation_name(&self.program.elf, reference).as_bytes());
        out.push(b'\t');
        push_value(reference, self.settings, out);
    }
}

fn push_label(name: &[u8], out: &mut Vec<u8>) {
    if name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte)) {
        out.extend_from_slice(name);
    } else {
        let name = String::from_utf8_lossy(name).replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        out.extend_from_slice(format!("\"{name}\"").as_bytes());
    }
}

/// Appends the lines of a run at a short address. Returns the start of the last.
#[inline(never)]
fn push_run(run: &Run, mut address: u32, out: &mut Vec<u8>) -> usize {
    let (instructions, mut start, mut last) = (run.instructions(), out.len(), 0);
    let usual_lines = instructions.len() * (COMMENT_COLUMN + comment_length(0)) + run.size() / 4 * WORD_TEXT;
    let excess = instructions.len() * (1 + run.longest()).saturating_sub(COMMENT_COLUMN);
    out.resize(start + usual_lines + excess + size_of::<LineRoom>(), b' ');
    let text = &mut out[..];
    for instruction in instructions {
        let (line, column): (&mut LineRoom, _) = (part_of(text, start), COMMENT_COLUMN.max(1 + instruction.length()));
        let end = column + comment_length(instruction.size());
        line[0] = b'\t';
        instruction.write(part_of(line, 1));
        put_comment(&instruction, address, part_of(line, column));
        line[end - 1] = b'\n';
        (last, start, address) = (start, start + end, address.wrapping_add(instruction.size() as u32));
    }
    out.truncate(start);
    last
}

/// With the newline.
#[inline(always)]
fn comment_length(size: usize) -> usize {
    ADDRESS_COMMENT.len() + size / 4 % 4 * WORD_TEXT + 1
}

/// As [`push_comment`], over spaces. It always writes three words, as their number is too hard to predict.
#[inline(always)]
fn put_comment(instruction: &Stencilled, address: u32, comment: &mut [u8; 48]) {
    let [first, second, third, address] =
        digits::upper_four([instruction.word(0), instruction.word(1), instruction.word(2), address]);
    *part_of(comment, 0) = ADDRESS_COMMENT;
    *part_of(comment, 7) = address;
    for (index, word) in [first, second, third].into_iter().enumerate() {
        *part_of(comment, ADDRESS_COMMENT.len() + 1 + index * WORD_TEXT) = word;
    }
}

/// Appends `// 000000001900: BF810000` to the line that starts at `line`.
#[inline]
fn push_comment(line: usize, address: u64, bytes: &[u8], out: &mut Vec<u8>) {
    digits::pad(out, line, COMMENT_COLUMN);
    if let Ok(address) = u32::try_from(address) {
        out.extend_from_slice(b"// 0000");
        out.extend_from_slice(&digits::upper(address));
        out.push(b':');
    } else {
        let _ = write!(out, "// {address:012X}:");
    }
    print_encoding(bytes, out);
}

/// Eight bytes to a line, in hexadecimal and as text.
fn print_data(section: &CodeSection, range: Range<usize>, out: &mut Vec<u8>) {
    for (row, bytes) in section.bytes.get(range.clone()).unwrap_or_default().chunks(8).enumerate() {
        out.extend_from_slice(format!("{:8x}:", section.address_of(range.start + 8 * row)).as_bytes());
        let start = out.len();
        for &byte in bytes {
            out.push(b' ');
            digits::push_hex(out, byte.into(), 2);
        }
        digits::pad(out, start, 33);
        push_as_text(bytes, out);
    }
}
