//! Writes instructions, with names in place of the addresses that they hold.

use hsaco_asm::unused;
use hsaco_code::{Form, Step};
use hsaco_gpu::{Set, WaveSize};
use hsaco_isa::Isa;

use super::Verify;
use super::image::Image;
use super::marks::Scope;
use super::print::{PieceWriter, Printer};
use super::spelling::{push_offset, put};
use super::trace::{LOST, Reference, Trace};

const NOP: u32 = 0xbf80_0000;
/// What lies between functions: zeros, `s_nop 0` and `s_code_end`.
pub const FILLERS: [u32; 3] = [0, NOP, 0xbf9f_0000];
/// On gfx10.1 the assembler pads a branch to a label that is this many words away.
const FRAGILE_DISTANCE: u64 = 0x3f;

/// Whether the source names halves of registers where LLVM 22 by default does not, and so cannot name the high ones.
pub fn needs_true16(image: &Image) -> bool {
    image.isa.processor().set >= Set::Gfx1200
}

pub fn isa(image: &Image, wave_size: WaveSize) -> Isa {
    let mut isa = image.isa;
    if needs_true16(image) {
        let _known = isa.set_feature("real-true16", true);
    }
    isa.with_wave_size(wave_size)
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

impl PieceWriter<'_> {
    pub fn padding(&mut self, align: u64, word: Option<u32>) {
        self.reach(self.piece.range.start, self.piece.range.end);
        match word.unwrap_or(NOP) {
            NOP => put!(self.out, "\t.p2align {}\n", align.ilog2()),
            word => put!(self.out, "\t.p2alignl {}, {word:#x}\n", align.ilog2()),
        }
    }

    pub fn code(&mut self, wave_size: WaveSize, is_in_function: bool, trace: &Trace) {
        let (isa, bytes, start) = (isa(self.printer.image, wave_size), self.piece.bytes, self.piece.range.start);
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
            let is_exact = self.printer.verify == Verify::WholeObject
                || comes_back(&isa, &step, trace.zeroes_unused == Some(true));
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
        let Printer { image, marks, .. } = self.printer;
        let is_fragile =
            isa.processor().hardware.has_branch_3f_fault && reference.target == reference.base + 4 * FRAGILE_DISTANCE;
        if is_exact && !is_fragile {
            return step.print_naming(
                isa,
                None,
                |out| marks.push_name(image, reference.target, Scope::Local, out),
                &mut self.out,
            );
        }
        self.out.extend(b".short (");
        marks.push_name(image, reference.target, Scope::Local, &mut self.out);
        put!(self.out, "-.)/4-1, {:#x}", u16::from_le_bytes([step.bytes[2], step.bytes[3]]));
        self.remark(isa, step);
    }

    /// Writes a scalar instruction whose literal is a distance.
    fn sum(&mut self, isa: &Isa, step: &Step, reference: &Reference, is_exact: bool) {
        let (opcode, literal) = step.bytes.split_at(4);
        // The assembler gives an expression in a 64-bit operand a 64-bit literal.
        let is_narrowed = reference.form == Form::Whole && literal.len() == 4;
        let printer = self.printer;
        if is_exact && !is_narrowed {
            return step.print_naming(isa, reference.argument, |out| printer.distance(reference, out), &mut self.out);
        }
        self.words(opcode);
        self.out.extend(if literal.len() == 4 { b"\n\t.long " } else { b"\n\t.quad " });
        let form = if is_narrowed { Form::Low } else { reference.form };
        printer.distance(&Reference { form, ..*reference }, &mut self.out);
        self.remark(isa, step);
    }
}

impl Printer<'_> {
    fn distance(self, &Reference { base, target, form, .. }: &Reference, out: &mut Vec<u8>) {
        if form == Form::NegatedLow {
            put!(out, ".Lpc{base:x}-");
        }
        self.marks.push_name(self.image, target, Scope::of(form), out);
        match form {
            Form::Low => out.extend(b"@rel32@lo"),
            Form::High => out.extend(b"@rel32@hi"),
            Form::Whole => out.extend(b"@rel64"),
            Form::Less(constant) => push_offset(-i64::from(constant), out),
            Form::NegatedLow | Form::NegatedHigh | Form::NegatedWhole | Form::Branch => return,
        }
        put!(out, "-.Lpc{base:x}");
    }
}
