//! Makes a stencil from one instruction: which operands become holes, and which bits others must share with it.

use hsaco_table::{Coding, Operand, Syntax, Value, Width};

use super::Window;
use super::fillings::{Fillings, HOLES, Hole, LONGEST_FILLING, Sample, UNUSABLE};
use super::stock::{FIXED_TEXT, Part};
use crate::instruction::Origin;
use crate::print::{COMMA, Text, no_expressions};
use crate::{HighVgprs, Instruction, Isa, Stencils, table};

pub struct Cut {
    pub pinned: u128,
    pub size: u8,
    pub budget: u8,
    pub is_branch: bool,
    pub parts: Vec<Part>,
}

/// `None` if these bytes are no instruction that a stencil can print.
pub fn cut(isa: &Isa, window: &Window, only_canonical: bool, fillings: &mut Fillings) -> Option<Cut> {
    let instruction =
        isa.decode_regular(window).filter(|it| it.size() <= Stencils::LONGEST_INSTRUCTION && it.stands_alone())?;
    let changes_later_text = HighVgprs::default().after(&instruction) != HighVgprs::default();
    if changes_later_text || (only_canonical && !isa.is_canonical(&instruction)) {
        return None;
    }
    let (shape, whole) = (instruction.shape(), first_bytes(instruction.size()));
    // An instruction that was canonical only at a closer look stands for no other.
    let is_single = only_canonical && !instruction.is_canonical_at_a_glance();
    let held = if is_single { whole } else { bits_in_common(isa, &instruction) };
    let (mut parts, mut text) = (Parts::default(), Vec::with_capacity(128));
    let (mut free, mut in_text, mut scalars_in_text, mut is_branch) = (0, 0, instruction.scalars, false);
    let mut separator = instruction.print_mnemonic(shape, &mut text);
    for operand in shape.operands() {
        if let Operand::Value(value) = operand
            && value.field.mask() & !held != 0
            && let Some((hole, cost)) = fillings.hole_for(Sample { instruction, value, separator })
        {
            // A text between two holes, such as `vcc`, would start another part.
            match (parts.hole_count > 0 && !text.is_empty()).then(|| fillings.hole_with(&text)).flatten() {
                Some(constant) => parts.push_hole(constant),
                None => parts.push_text(&text),
            }
            parts.push_hole(hole);
            text.clear();
            (free, scalars_in_text) = (free | value.field.mask(), scalars_in_text - cost);
            separator = COMMA;
        } else if let Operand::Immediate(field, Syntax::Branch) = *operand {
            (field.mask() == u16::MAX.into() && shape.operands().len() == 1 && shape.modifiers().next().is_none())
                .then_some(())?;
            text.leading(separator.0, separator.1);
            (free, is_branch) = (field.mask(), true);
        } else {
            separator = instruction.print_operand(operand, separator, &mut text, &no_expressions);
            in_text |= operand.mask();
        }
    }
    instruction.print_any_modifiers(shape, &mut text);
    parts.push_text(&text);
    let budget = if only_canonical && !is_single { shape.safe_scalars - scalars_in_text } else { UNUSABLE };
    (parts.longest <= u8::MAX.into()).then_some(Cut {
        pinned: whole & (!free | held | in_text),
        size: instruction.size() as u8,
        budget: budget.min(UNUSABLE),
        is_branch,
        parts: parts.all,
    })
}

/// The bits that mean more than the value of one operand, though they may lie in its field.
fn bits_in_common(isa: &Isa, instruction: &Instruction) -> u128 {
    let shape = instruction.shape();
    let mut held = shape.checked | shape.essential | shape.watched | shape.modifier_bits;
    for value in instruction.values() {
        held |= value.mask() & !value.field.mask() | parity_bit(value);
    }
    // A form that the decoder tries earlier must fail for all the others as it does for this one.
    let bits = instruction.words.bits();
    let earlier = table::candidates(isa.set(), bits as u32).take_while(|&form| !std::ptr::eq(form, instruction.form));
    for form in earlier.filter(|form| form.has_mode(isa.mode())) {
        let differing = (bits ^ form.fixed()) & form.shape().essential & first_bytes(shape.size.into());
        if differing == 0 {
            held |=
                form.shape().essential | refused_bits(Instruction::new(isa, form, instruction.words, Origin::Decoded));
        } else if differing & (held | !shape.held) == 0 {
            held |= form.shape().essential;
        }
    }
    held
}

fn first_bytes(count: usize) -> u128 {
    u128::MAX >> (128 - 8 * count)
}

fn parity_bit(value: &Value) -> u128 {
    if let Coding::OppositeParity(bit) = value.coding { bit.mask() } else { 0 }
}

/// The bits of an operand that keeps these words from being of this form, or all bits if no one operand does.
fn refused_bits(trial: Instruction) -> u128 {
    let is_refused = |value: &&Value| matches!(value.width, Width::Fixed(_)) && { trial }.read_value(value).is_none();
    trial.values().find(is_refused).map_or(u128::MAX, |value| value.mask() | parity_bit(value))
}

/// Packs texts and holes into as few parts as it can.
#[derive(Default)]
struct Parts {
    all: Vec<Part>,
    /// Of the last part.
    hole_count: usize,
    /// The most text that they can give.
    longest: usize,
}

impl Parts {
    fn push_text(&mut self, mut text: &[u8]) {
        self.longest += text.len();
        while !text.is_empty() {
            if self.all.last().is_none_or(|part| usize::from(part.tail_length) == FIXED_TEXT) {
                self.start_part();
            }
            let Some(part) = self.all.last_mut() else { return };
            let is_in_head = self.hole_count == 0 && usize::from(part.head_length) < FIXED_TEXT;
            let (fixed, length) = if is_in_head {
                (&mut part.head, &mut part.head_length)
            } else {
                (&mut part.tail, &mut part.tail_length)
            };
            let room = &mut fixed[(*length).into()..];
            let (taken, rest) = text.split_at(text.len().min(room.len()));
            room[..taken.len()].copy_from_slice(taken);
            *length += taken.len() as u8;
            text = rest;
        }
    }

    fn push_hole(&mut self, hole: Hole) {
        self.longest += LONGEST_FILLING;
        if self.hole_count == HOLES || self.all.last().is_none_or(|part| part.tail_length > 0) {
            self.start_part();
        }
        let Some(part) = self.all.last_mut() else { return };
        part.holes.set(self.hole_count, hole);
        self.hole_count += 1;
    }

    fn start_part(&mut self) {
        self.all.push(Part::default());
        self.hole_count = 0;
    }
}
