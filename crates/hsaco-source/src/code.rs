//! Writes instructions, with names in place of the addresses that they hold.

use hsaco_abi::distance::Relation;
use hsaco_code::{FILLERS, Form, NOP, Step, print_data, show_high_vgprs, steps};
use hsaco_isa::{Isa, OddBits};

use super::Verify;
use super::guards::push_assertion;
use super::marks::Scope;
use super::print::{PieceWriter, Printer};
use super::spelling::{push_offset, put};
use super::trace::{LOST, Reference, Trace};

/// On gfx10.1 the assembler pads a branch to a label that is this many words away.
const FRAGILE_DISTANCE: u64 = 0x3f;

impl PieceWriter<'_> {
    pub fn padding(&mut self, align: u64, word: Option<u32>) {
        self.reach(self.piece.range.start, self.piece.range.end);
        match word.unwrap_or(NOP) {
            NOP => put!(self.out, "\t.p2align {}\n", align.ilog2()),
            word => put!(self.out, "\t.p2alignl {}, {word:#x}\n", align.ilog2()),
        }
    }

    pub fn code(&mut self, isa: &Isa, is_in_function: bool, trace: &Trace) {
        let (bytes, start) = (self.piece.bytes, self.piece.range.start);
        let (mut references, mut lost) = (trace.references.iter().peekable(), trace.lost.iter().peekable());
        let mut bases: Vec<_> =
            trace.references.iter().filter(|it| it.form != Form::Branch).map(|it| it.base).collect();
        bases.sort_unstable();
        bases.dedup();
        let mut steps: Vec<_> = steps(isa, bytes, 0..bytes.len()).collect();
        show_high_vgprs(isa, &mut steps);
        let (mut bases, mut written) = (bases.into_iter().peekable(), 0);
        for step in &mut steps {
            if step.offset < written {
                continue;
            }
            let (address, end) = (start + step.offset as u64, start + step.end() as u64);
            self.reach(address, end);
            if let Some(size) = (!is_in_function).then(|| self.fill(isa, step.offset)).flatten() {
                written = step.offset + size;
                continue;
            }
            let reference = references.next_if(|reference| reference.address == address);
            while references.next_if(|reference| reference.address <= address).is_some() {}
            self.out.push(b'\t');
            self.instruction(isa, step, reference.filter(|reference| reference.is_expression));
            if lost.next_if_eq(&&address).is_some() {
                put!(self.out, " ; warning: {LOST}");
            }
            self.out.push(b'\n');
            if let Some(reference) = reference {
                self.assertion(reference);
            }
            if bases.next_if_eq(&end).is_some() {
                put!(self.out, ".Lpc{end:x}:\n");
            }
        }
    }

    fn instruction(&mut self, isa: &Isa, step: &mut Step, reference: Option<&Reference>) {
        let odd_bits =
            if self.printer.verify == Verify::EachPiece { step.spell(isa) } else { Some(OddBits::default()) };
        let is_exact = odd_bits == Some(OddBits::default());
        match (reference, odd_bits) {
            (Some(reference), _) if reference.form == Form::Branch => self.branch(isa, step, reference, is_exact),
            (Some(reference), _) => self.sum(isa, step, reference, is_exact),
            (None, Some(odd_bits)) => {
                step.print(isa, &mut self.out);
                odd_bits.print(&mut self.out);
            }
            (None, None) => {
                print_data(step.bytes, &mut self.out);
                self.remark(isa, step);
            }
        }
    }

    /// Asserts what the parts of an address that stay numbers take for granted.
    fn assertion(&mut self, reference: &Reference) {
        let (Some(bound), mut anchor) = (reference.bound, Vec::new()) else { return };
        self.printer.marks.push_name(self.printer.image, reference.anchor, Scope::of(reference.form), &mut anchor);
        let reason = match bound.relation {
            Relation::Exactly => "the line above holds this distance as a number",
            _ => "the upper half of the address above is a constant",
        };
        push_assertion(&anchor, format!(".Lpc{:x}", reference.base).as_bytes(), bound, reason, &mut self.out);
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
            isa.processor().hardware.has_branch_3f_fault && reference.anchor == reference.base + 4 * FRAGILE_DISTANCE;
        if is_exact && !is_fragile {
            return step.print_naming(
                isa,
                None,
                |out| marks.push_name(image, reference.anchor, Scope::Local, out),
                &mut self.out,
            );
        }
        self.out.extend(b".short (");
        marks.push_name(image, reference.anchor, Scope::Local, &mut self.out);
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
        print_data(opcode, &mut self.out);
        self.out.extend(if literal.len() == 4 { b"\n\t.long " } else { b"\n\t.quad " });
        let form = if is_narrowed { Form::Low } else { reference.form };
        printer.distance(&Reference { form, ..*reference }, &mut self.out);
        self.remark(isa, step);
    }
}

impl Printer<'_> {
    fn distance(self, &Reference { base, anchor, offset, form, .. }: &Reference, out: &mut Vec<u8>) {
        if form == Form::NegatedLow {
            put!(out, ".Lpc{base:x}-");
        }
        self.marks.push_name(self.image, anchor, Scope::of(form), out);
        match form {
            Form::Low => out.extend(b"@rel32@lo"),
            Form::High => out.extend(b"@rel32@hi"),
            Form::Whole => out.extend(b"@rel64"),
            Form::Less(constant) => push_offset(-i64::from(constant), out),
            Form::NegatedLow | Form::NegatedHigh | Form::NegatedWhole | Form::Branch => return,
        }
        push_offset(offset, out);
        put!(out, "-.Lpc{base:x}");
    }
}
