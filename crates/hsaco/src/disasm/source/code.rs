//! Writes instructions, with names in place of the addresses that they hold.

use hsaco_isa::{Argument, Isa};

use super::Care;
use super::image::Image;
use super::marks::Need;
use super::print::Pen;
use super::spelling::{push_offset, put};
use super::trace::{Form, LOST, Reference, Trace};
use crate::asm::unused;
use crate::disasm::Step;

const NOP: u32 = 0xbf80_0000;
/// What lies between functions: zeros, `s_nop 0` and `s_code_end`.
pub const FILLERS: [u32; 3] = [0, NOP, 0xbf9f_0000];
/// On gfx10.1 the assembler pads a branch to a label that is this many words away.
const FRAGILE_DISTANCE: u64 = 0x3f;

/// Whether the source names halves of registers where LLVM 22 by default does not, and so cannot name the high ones.
pub fn needs_true16(image: &Image) -> bool {
    image.isa.processor().version.major >= 12
}

pub fn isa(image: &Image, wave64: bool) -> Isa {
    let mut isa = image.isa;
    if needs_true16(image) {
        let _known = isa.set_feature("real-true16", true);
    }
    let _known = isa.set_feature("wavefrontsize64", wave64 || !isa.wave32());
    isa
}

/// Whether the text of a step assembles to its bytes.
fn comes_back(isa: &Isa, step: &Step, zeroes_unused: bool) -> bool {
    let Some(instruction) = &step.instruction else { return true };
    if !zeroes_unused {
        return isa.reproduces(instruction, step.bytes);
    }
    let plain = isa.encode(instruction);
    let mut bytes = plain.bytes().to_vec();
    unused::set_bits(&mut bytes, unused::zero_sources(isa, plain.bytes()));
    bytes == step.bytes && isa.reproduces(instruction, plain.bytes())
}

impl Pen<'_> {
    pub fn padding(&mut self, align: u64, word: Option<u32>) {
        self.reach(self.piece.range.start, self.piece.range.end);
        match word.unwrap_or(NOP) {
            NOP => put!(self.out, "\t.p2align {}\n", align.ilog2()),
            word => put!(self.out, "\t.p2alignl {}, {word:#x}\n", align.ilog2()),
        }
    }

    pub fn code(&mut self, wave64: bool, is_in_function: bool, trace: &Trace) {
        let (isa, bytes, start) = (isa(self.printer.image, wave64), self.piece.bytes, self.piece.range.start);
        let (mut references, mut lost) = (trace.references.iter().peekable(), trace.lost.iter().peekable());
        let mut bases: Vec<_> =
            trace.references.iter().filter(|it| it.form != Form::Branch).map(|it| it.base).collect();
        bases.sort_unstable();
        bases.dedup();
        let (mut bases, mut offset) = (bases.into_iter().peekable(), 0);
        while offset < bytes.len() {
            let (step, address) = (Step::at(&isa, bytes, offset), start + offset as u64);
            let end = start + step.end() as u64;
            self.reach(address, end);
            if let Some(size) = (!is_in_function).then(|| self.fill(&isa, offset)).flatten() {
                offset += size;
                continue;
            }
            self.out.push(b'\t');
            let is_exact =
                self.printer.care == Care::Whole || comes_back(&isa, &step, trace.zeroes_unused == Some(true));
            match references.next_if(|reference| reference.address == address) {
                Some(reference) if reference.form == Form::Branch => self.branch(&isa, &step, reference, is_exact),
                Some(reference) => self.sum(&isa, &step, reference, is_exact),
                None if is_exact => step.print(&isa, &mut self.out),
                None => {
                    self.words(step.bytes);
                    self.remark(&isa, &step);
                }
            }
            while references.next_if(|reference| reference.address <= address).is_some() {}
            if lost.next_if_eq(&&address).is_some() {
                put!(self.out, " ; warning: {LOST}");
            }
            self.out.push(b'\n');
            if bases.next_if_eq(&end).is_some() {
                put!(self.out, ".Lpc{end:x}:\n");
            }
            offset = step.end();
        }
    }

    /// Writes a run of fillers up to the next mark as one line, and returns its size.
    fn fill(&mut self, isa: &Isa, offset: usize) -> Option<usize> {
        let Self { piece, marks, .. } = *self;
        let end = marks.first().map_or(piece.range.end, |next| next.0.min(piece.range.end)) - piece.range.start;
        let words = piece.bytes[offset..end as usize].as_chunks().0;
        let word = Some(u32::from_le_bytes(*words.first()?)).filter(|word| FILLERS.contains(word))?;
        let count = Some(words.iter().take_while(|other| **other == words[0]).count()).filter(|&count| count > 1)?;
        put!(self.out, "\t.fill {count}, 4, {word:#x}");
        if word != 0 {
            self.remark(isa, &Step::at(isa, piece.bytes, offset));
        }
        self.out.push(b'\n');
        Some(4 * count)
    }

    /// Says in a comment which instruction some data is.
    fn remark(&mut self, isa: &Isa, step: &Step) {
        self.out.extend(b" ; ");
        step.print(isa, &mut self.out);
    }

    fn branch(&mut self, isa: &Isa, step: &Step, reference: &Reference, is_exact: bool) {
        let (printer, version) = (self.printer, isa.processor().version);
        let is_fragile =
            (version.major, version.minor) == (10, 1) && reference.target == reference.base + 4 * FRAGILE_DISTANCE;
        if is_exact && !is_fragile {
            step.print(isa, &mut self.out);
            Step::unprint_distance(&mut self.out);
            return printer.marks.push_name(printer.image, reference.target, Need::Local, &mut self.out);
        }
        self.out.extend(b".short (");
        printer.marks.push_name(printer.image, reference.target, Need::Local, &mut self.out);
        put!(self.out, "-.)/4-1, {:#x}", u16::from_le_bytes([step.bytes[2], step.bytes[3]]));
        self.remark(isa, step);
    }

    /// Writes a scalar instruction whose literal is a distance.
    fn sum(&mut self, isa: &Isa, step: &Step, reference: &Reference, is_exact: bool) {
        let (opcode, literal) = step.bytes.split_at(4);
        // The assembler gives an expression in a 64-bit operand a 64-bit literal.
        let is_narrowed = reference.form == Form::Whole && literal.len() == 4;
        let operand = step.instruction.and_then(|it| it.arguments().position(|it| matches!(it, Argument::Literal(_))));
        let Some(operand) = operand.filter(|_| is_exact && !is_narrowed) else {
            self.words(opcode);
            self.out.extend(if literal.len() == 4 { b"\n\t.long " } else { b"\n\t.quad " });
            self.distance(&Reference { form: if is_narrowed { Form::Low } else { reference.form }, ..*reference });
            return self.remark(isa, step);
        };
        let mut text = Vec::new();
        step.print(isa, &mut text);
        // The mnemonic, then each operand with its comma.
        for (index, word) in text.split_inclusive(|&byte| byte == b' ').enumerate() {
            if index == operand + 1 {
                self.distance(reference);
                self.out.extend(if word.ends_with(b" ") { &b", "[..] } else { b"" });
            } else {
                self.out.extend(word);
            }
        }
    }

    fn distance(&mut self, &Reference { base, target, form, .. }: &Reference) {
        if form == Form::Backwards {
            put!(self.out, ".Lpc{base:x}-");
        }
        self.printer.marks.push_name(self.printer.image, target, Need::of(form), &mut self.out);
        match form {
            Form::Low => self.out.extend(b"@rel32@lo"),
            Form::High => self.out.extend(b"@rel32@hi"),
            Form::Whole => self.out.extend(b"@rel64"),
            Form::Less(constant) => push_offset(-i64::from(constant), &mut self.out),
            Form::Backwards | Form::Branch => return,
        }
        put!(self.out, "-.Lpc{base:x}");
    }
}
