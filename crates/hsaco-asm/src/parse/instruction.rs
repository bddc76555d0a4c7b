//! Hands an instruction to the instruction set, and takes its bytes.

use std::io::Write as _;

use hsaco_gpu::WaveSize;
use hsaco_isa::{Encoding, FixupKind as LiteralKind, Instruction, Isa, OddBits, RegisterEnds};
use hsaco_lex::{Cursor, Fault, Result, SourceLoc, bail};

use super::Parser;
use crate::expression::{Deferred, Known};
use crate::host;
use crate::listing::{fixup_size, list};
use crate::symbol::SymbolId;
use crate::unit::{Fixup, FixupKind, Gap, Padding, Position};

/// The instruction set tries several forms, and so reads operands more than once, and some that prove to be no
/// expressions. While it does, reading one must leave no trace.
#[derive(Default)]
pub struct Operands {
    pub are_open: bool,
    pub has_expression: bool,
    /// What `.` stands for in this instruction.
    pub here: Option<SymbolId>,
}

impl Parser<'_> {
    pub fn set_isa(&mut self, isa: Isa) {
        if !isa.assembles_like(&self.unit.target.isa) {
            self.seen.clear();
            self.ahead = None;
        }
        self.unit.target.isa = isa;
    }

    /// Sets the wave size of the instructions that follow.
    pub(super) fn wave_size(&mut self, cursor: &mut Cursor) -> Result {
        let (at, processor) = (cursor.start(), self.unit.target.processor());
        let lanes = self.number(cursor)?;
        if lanes != 64 && (lanes != 32 || !processor.hardware.has_wave32) {
            bail!(at, "{} has no waves of {lanes} lanes", processor.name);
        }
        let size = if lanes == 64 { WaveSize::Wave64 } else { WaveSize::Wave32 };
        self.set_isa(self.unit.target.isa.with_wave_size(size));
        list!(self, "\t.hsaco_wave_size {lanes}\n");
        Ok(())
    }

    /// Sets whether 16-bit operands are halves of registers.
    pub(super) fn true16(&mut self, cursor: &mut Cursor) -> Result {
        let setting = self.number_in(cursor, 0..=1, "the setting")?;
        let mut isa = self.unit.target.isa;
        let _known = isa.set_feature("real-true16", setting == 1);
        self.set_isa(isa);
        list!(self, "\t.hsaco_true16 {setting}\n");
        Ok(())
    }

    /// Sets whether the sources that an instruction does not read get the constant 0.
    pub(super) fn zero_unused_sources(&mut self, cursor: &mut Cursor) -> Result {
        let setting = match cursor.eat_word("default") {
            true => None,
            false => Some(self.number_in(cursor, 0..=1, "the setting")?),
        };
        self.set_isa(self.unit.target.isa.with_zero_sources(setting.map(|setting| setting == 1)));
        list!(self, "\t.hsaco_zero_unused_sources {}\n", setting.map_or("default".into(), |it| it.to_string()));
        Ok(())
    }

    /// The mnemonic starts at offset `start` and ends at `operands`.
    pub(super) fn instruction(&mut self, cursor: &mut Cursor, start: usize, operands: usize) -> Result {
        cursor.at = operands;
        let blanked = cursor.skip_statement().then(|| without_comments(&cursor.text[start..cursor.at]));
        let text = blanked.as_deref().unwrap_or(&cursor.text[start..cursor.at]).trim_ascii_end();
        let hash = self.seen.hash(text);
        if let Some(&line) = self.seen.find(text, hash) {
            self.begin_instruction(line.registers, cursor, start)?;
            line.append_bytes(self.unit.bytes());
            return Ok(());
        }
        let (encoding, registers) = self.new_instruction(text, hash, cursor, start)?;
        self.begin_instruction(registers, cursor, start)?;
        self.unit.bytes().extend_from_slice(encoding.bytes());
        if let Some(fixup) = encoding.fixup() {
            self.add_fixup(fixup, encoding.bytes(), cursor, start);
        }
        Ok(())
    }

    /// Takes note of an instruction whose bytes come next.
    #[inline(always)]
    fn begin_instruction(&mut self, registers: RegisterEnds, cursor: &mut Cursor, start: usize) -> Result {
        self.registers.count(registers, &mut self.unit, start)?;
        if self.describes_source {
            self.unit.lines.locate_in_source(self.sources.main_line(cursor.place(start)));
        }
        self.unit.mark_line();
        if let Some(instructions) = &mut self.instructions {
            instructions.push((self.unit.position(), self.sources.keep(cursor.place(start))));
        }
        Ok(())
    }

    fn new_instruction(
        &mut self,
        text: &[u8],
        hash: u64,
        cursor: &mut Cursor,
        start: usize,
    ) -> Result<(Encoding, RegisterEnds)> {
        if self.unit.target.is_host {
            bail!(start, "{}, and this is no directive or macro", host::ONLY_DATA);
        }
        let (isa, nodes) = (self.unit.target.isa, self.unit.nodes.len());
        self.operands.are_open = true;
        self.operands.has_expression = false;
        let parsed = match isa.parse(text, self) {
            Ok(instruction) => Ok((instruction, isa.encode(&instruction), OddBits::default())),
            Err(error) => self.with_odd_bits(text, Box::new(error)),
        };
        let Operands { has_expression, .. } = std::mem::take(&mut self.operands);
        let (instruction, encoding, odd_bits) = parsed.map_err(|mut fault| {
            fault.at += start;
            fault
        })?;
        let registers = instruction.register_ends();
        self.list_target();
        if let Some(listing) = &mut self.listing {
            let deferred = |index, out: &mut Vec<u8>| _ = write!(out, "{}", self.unit.show(Deferred(index)));
            listing.text.push(b'\t');
            isa.print(&instruction, &mut listing.text, &deferred);
            odd_bits.print(&mut listing.text);
            listing.end_instruction(&encoding, &deferred, &|index| self.unit.nodes.is_relative(index));
        }
        if encoding.fixup().is_none() {
            self.unit.nodes.truncate(nodes);
        }
        if let Some(warning) = instruction.warning() {
            self.warn(cursor, start, warning);
        } else if !has_expression && self.listing.is_none() {
            self.seen.add(text, hash, encoding.bytes(), registers);
        }
        Ok((encoding, registers))
    }

    /// Reads an instruction that ends in `odd_bits:[…]`. Any other has the fault that was found.
    #[cold]
    fn with_odd_bits(&mut self, text: &[u8], fault: Fault) -> Result<(Instruction, Encoding, OddBits)> {
        let Some(at) = memchr::memmem::rfind(text, OddBits::KEYWORD.as_bytes()) else { return Err(fault) };
        let (isa, mut list, mut masks) = (self.unit.target.isa, Cursor::new(text, SourceLoc::default()), Vec::new());
        list.at = at + OddBits::KEYWORD.len();
        self.each(&mut list, |parser, list| {
            parser.number_in(list, 0..=u32::MAX.into(), "the mask").map(|mask| masks.push(mask as u32))
        })?;
        list.expect(b']')?;
        list.end()?;
        let instruction = isa.parse(text[..at].trim_ascii_end(), self)?;
        match OddBits::new(&masks).and_then(|bits| Some((isa.flip(isa.encode(&instruction), bits)?, bits))) {
            Some((encoding, bits)) => Ok((instruction, encoding, bits)),
            None => bail!(at, "flipping these bits would make another instruction of this one"),
        }
    }

    /// `bytes` is the instruction, which has just been added.
    fn add_fixup(&mut self, fixup: hsaco_isa::Fixup, bytes: &[u8], cursor: &mut Cursor, start: usize) {
        let (place, unit) = (self.keep_place(cursor, start), &mut self.unit);
        let kind = match fixup.kind {
            LiteralKind::Branch => FixupKind::Branch,
            kind => FixupKind::Data { size: fixup_size(kind), relative: unit.nodes.is_relative(fixup.expression) },
        };
        let offset = unit.position().offset - bytes.len() + usize::from(fixup.offset);
        let position = Position { offset, ..unit.position() };
        let value = Deferred(fixup.expression);
        unit.nodes.visit(value, &mut |id| _ = unit.symbols.mention(id));
        unit.fixups.push(Fixup { position, kind, value, place });
        let is_sopp = matches!(bytes, [_, _, 0x80..=0xff, 0xbf]);
        if unit.target.processor().hardware.has_branch_3f_fault && is_sopp {
            unit.fragile_branches.push(unit.fixups.len() - 1);
            unit.add_gap(Gap::Fill { count: Known(0), padding: Padding::Nops }, None, place);
        }
    }
}

/// A statement with spaces in place of its block comments.
fn without_comments(statement: &[u8]) -> Vec<u8> {
    let mut text = statement.to_vec();
    let mut cursor = Cursor::new(statement, SourceLoc::default());
    while !cursor.is_done() {
        let start = cursor.at;
        match cursor.ahead(0) {
            b'"' => cursor.skip_quoted(),
            _ if cursor.skip_block_comment() => text[start..cursor.at].fill(b' '),
            _ => cursor.at += 1,
        }
    }
    text
}
