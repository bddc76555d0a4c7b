//! `.debug_frame` and `.eh_frame`, from `.cfi_*`.

use hsaco_lex::SourceLoc;
use object::elf;

use super::WORD;
use crate::unit::{Attributes, Position, Unit};

/// The unit of offsets from the frame's address.
const DATA_ALIGNMENT: i64 = 4;
/// The DWARF number of the program counter.
const PC: u32 = 16;
/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`.
const RELATIVE_32: u8 = 0x1b;

const DW_CFA_ADVANCE_LOC: u8 = 0x40;
const DW_CFA_OFFSET: u8 = 0x80;
const DW_CFA_RESTORE: u8 = 0xc0;
const DW_CFA_ADVANCE_LOC1: u8 = 2;
const DW_CFA_ADVANCE_LOC2: u8 = 3;
const DW_CFA_ADVANCE_LOC4: u8 = 4;
const DW_CFA_OFFSET_EXTENDED: u8 = 5;
const DW_CFA_RESTORE_EXTENDED: u8 = 6;
const DW_CFA_REMEMBER_STATE: u8 = 0x0a;
const DW_CFA_RESTORE_STATE: u8 = 0x0b;
const DW_CFA_DEF_CFA_OFFSET: u8 = 0x0e;
const DW_CFA_OFFSET_EXTENDED_SF: u8 = 0x11;
const DW_CFA_VAL_OFFSET: u8 = 0x14;
const DW_CFA_VAL_OFFSET_SF: u8 = 0x15;

#[derive(Clone, Copy)]
pub enum Operand {
    Register,
    Number,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// An opcode, then this many operands as they are.
    Simple(u8, usize),
    /// The same, and the operand at this index is the frame's new offset.
    DefineFrame(u8, usize, usize),
    AdjustFrame,
    Offset,
    RelativeOffset,
    ValueOffset,
    Restore,
    RememberState,
    RestoreState,
}

/// The directives that add a rule, by what follows `.cfi_`.
#[rustfmt::skip]
pub static RULES: &[(&str, Kind, &[Operand])] = {
    use {Kind::*, Operand::*};
    &[
        ("def_cfa",             DefineFrame(0x0c, 2, 1), &[Register, Number]),
        ("def_cfa_offset",      DefineFrame(DW_CFA_DEF_CFA_OFFSET, 1, 0), &[Number]),
        ("llvm_def_aspace_cfa", DefineFrame(0x30, 3, 1), &[Register, Number, Number]),
        ("def_cfa_register",    Simple(0x0d, 1),         &[Register]),
        ("adjust_cfa_offset",   AdjustFrame,             &[Number]),
        ("offset",              Offset,                  &[Register, Number]),
        ("rel_offset",          RelativeOffset,          &[Register, Number]),
        ("val_offset",          ValueOffset,             &[Register, Number]),
        ("restore",             Restore,                 &[Register]),
        ("undefined",           Simple(0x07, 1),         &[Register]),
        ("same_value",          Simple(0x08, 1),         &[Register]),
        ("register",            Simple(0x09, 2),         &[Register, Register]),
        ("remember_state",      RememberState,           &[]),
        ("restore_state",       RestoreState,            &[]),
    ]
};

pub enum Rule {
    Plain(Kind, [i64; 3]),
    Escape(Vec<u8>),
}

/// What lies between `.cfi_startproc` and `.cfi_endproc`.
pub struct Frame {
    pub start: Position,
    pub end: Position,
    pub rules: Vec<(Position, Rule)>,
    pub return_column: u32,
    pub is_signal: bool,
    is_simple: bool,
    pub place: SourceLoc,
}

impl Frame {
    pub fn new(start: Position, is_simple: bool, place: SourceLoc) -> Self {
        Self { start, end: start, rules: Vec::new(), return_column: PC, is_signal: false, is_simple, place }
    }

    /// Frames that agree in this share a common entry.
    fn common(&self) -> (bool, bool, u32) {
        (self.is_signal, self.is_simple, self.return_column)
    }
}

#[derive(Default)]
pub struct Frames {
    pub open: Option<Frame>,
    pub done: Vec<Frame>,
    pub without_eh_frame: bool,
    pub debug_frame: bool,
}

pub fn generate(unit: &mut Unit) {
    let mut frames = std::mem::take(&mut unit.frames);
    frames.done.sort_by_key(Frame::common);
    if !frames.done.is_empty() && !frames.without_eh_frame {
        table(unit, &frames.done, true);
    }
    if !frames.done.is_empty() && frames.debug_frame {
        table(unit, &frames.done, false);
    }
}

/// `eh` asks for the form of `.eh_frame`.
fn table(unit: &mut Unit, frames: &[Frame], eh: bool) {
    let (name, flags) = if eh { (".eh_frame", elf::SHF_ALLOC) } else { (".debug_frame", 0) };
    let section = unit.plain_section(name, Attributes::data(flags));
    unit.sections[section].align = unit.sections[section].align.max(8);
    unit.switch((section, 0));
    let mut common = unit.position();
    for (index, frame) in frames.iter().enumerate() {
        if index == 0 || frames[index - 1].common() != frame.common() {
            common = unit.position();
            unit.with_length(|unit| {
                common_entry(unit, frame, eh);
                pad(unit, if eh { 4 } else { 8 });
            });
        }
        unit.with_length(|unit| {
            let (size, here) = (if eh { 4 } else { 8 }, unit.position());
            match eh {
                true => unit.integer((here.offset - common.offset) as u64, 4),
                false => unit.reference(common, 4, false),
            }
            unit.reference(frame.start, size, eh);
            unit.integer(unit.distance(frame.start, frame.end).unwrap_or(0) as u64, size);
            unit.bytes().extend(eh.then_some(0));
            rules(unit, frame);
            pad(unit, if index + 1 == frames.len() { 8 } else { size.into() });
        });
    }
}

fn common_entry(unit: &mut Unit, frame: &Frame, eh: bool) {
    let version = if eh || unit.lines.version == 2 { 1 } else { unit.lines.version.min(4) as u8 };
    unit.integer(if eh { 0 } else { u64::MAX }, 4);
    unit.bytes().push(version);
    unit.bytes().extend_from_slice(match (eh, frame.is_signal) {
        (true, true) => b"zRS\0",
        (true, false) => b"zR\0",
        (false, _) => b"\0",
    });
    if version >= 4 {
        unit.bytes().extend([8, 0]);
    }
    unit.unsigned(WORD);
    unit.signed(DATA_ALIGNMENT);
    if version == 1 {
        unit.integer(frame.return_column.into(), 1)
    } else {
        unit.unsigned(frame.return_column.into())
    }
    if eh {
        unit.bytes().extend([1, RELATIVE_32]);
    }
}

fn rules(unit: &mut Unit, frame: &Frame) {
    let (mut last, mut frame_offset, mut remembered) = (frame.start, 0i64, Vec::new());
    for (position, rule) in &frame.rules {
        advance(unit, unit.distance(last, *position).unwrap_or(0) as u64 / WORD);
        last = *position;
        let (kind, operands @ [register, offset, _]) = match *rule {
            Rule::Plain(kind, operands) => (kind, operands),
            Rule::Escape(ref bytes) => {
                unit.bytes().extend(bytes);
                continue;
            }
        };
        match kind {
            Kind::Simple(opcode, count) => emit(unit, opcode, &operands[..count]),
            Kind::DefineFrame(opcode, count, index) => {
                frame_offset = operands[index];
                emit(unit, opcode, &operands[..count]);
            }
            Kind::AdjustFrame => {
                frame_offset = frame_offset.wrapping_add(operands[0]);
                emit(unit, DW_CFA_DEF_CFA_OFFSET, &[frame_offset]);
            }
            Kind::Offset | Kind::RelativeOffset | Kind::ValueOffset => {
                let base = if let Kind::RelativeOffset = kind { frame_offset } else { 0 };
                let (offset, is_value) =
                    (offset.wrapping_sub(base) / DATA_ALIGNMENT, matches!(kind, Kind::ValueOffset));
                if offset < 0 {
                    emit(unit, if is_value { DW_CFA_VAL_OFFSET_SF } else { DW_CFA_OFFSET_EXTENDED_SF }, &[register]);
                    unit.signed(offset);
                } else if register < 64 && !is_value {
                    emit(unit, DW_CFA_OFFSET | register as u8, &[offset]);
                } else {
                    emit(unit, if is_value { DW_CFA_VAL_OFFSET } else { DW_CFA_OFFSET_EXTENDED }, &[register, offset]);
                }
            }
            Kind::Restore if register < 64 => emit(unit, DW_CFA_RESTORE | register as u8, &[]),
            Kind::Restore => emit(unit, DW_CFA_RESTORE_EXTENDED, &[register]),
            Kind::RememberState => {
                remembered.push(frame_offset);
                emit(unit, DW_CFA_REMEMBER_STATE, &[]);
            }
            Kind::RestoreState => {
                frame_offset = remembered.pop().unwrap_or(frame_offset);
                emit(unit, DW_CFA_RESTORE_STATE, &[]);
            }
        }
    }
}

fn advance(unit: &mut Unit, words: u64) {
    let (opcode, size) = match words {
        0 => return,
        1..0x40 => (DW_CFA_ADVANCE_LOC | words as u8, 0),
        0x40..0x100 => (DW_CFA_ADVANCE_LOC1, 1),
        0x100..0x10000 => (DW_CFA_ADVANCE_LOC2, 2),
        _ => (DW_CFA_ADVANCE_LOC4, 4),
    };
    unit.bytes().push(opcode);
    unit.integer(words, size);
}

fn pad(unit: &mut Unit, align: usize) {
    let bytes = unit.bytes();
    bytes.resize(bytes.len().next_multiple_of(align), 0);
}

/// Writes an instruction whose operands are ULEB128.
fn emit(unit: &mut Unit, opcode: u8, operands: &[i64]) {
    unit.bytes().push(opcode);
    for &operand in operands {
        unit.unsigned(operand as u64);
    }
}
