//! An instruction to LLVM's text.

mod modifier;
mod symbolizer;
mod text;
mod value;

use hsaco_table::{Field, Habits, Number, Operand, Rules, Syntax};

pub use symbolizer::Symbolizer;
pub use text::Text;
pub use value::print_register;

use crate::symbolic::{counters, delay, event, export, gpr_index, hwreg, interpolation, sendmsg, version};
use crate::table::Shape;
use crate::{Instruction, Isa, constant};

/// Appends the expression that the assembler knows by a number.
type Deferred<'a> = &'a dyn Fn(u32, &mut Vec<u8>);

pub(crate) fn no_expressions(_: u32, _: &mut Vec<u8>) {}

/// Each variant's suffix, padded, and its length.
const SUFFIXES: [([u8; 8], usize); 5] =
    [(*b"_e32    ", 4), (*b"_e64    ", 4), (*b"_sdwa   ", 5), (*b"_dpp    ", 4), (*b"_e64_dpp", 8)];

impl Isa {
    /// Appends LLVM's text, with no indent and no newline. `deferred` appends an expression.
    #[inline]
    pub fn print(&self, instruction: &Instruction, out: &mut Vec<u8>, deferred: Deferred) {
        let shape = instruction.shape();
        let mut separator = instruction.print_mnemonic(shape, out);
        for operand in shape.operands() {
            separator = instruction.print_operand(operand, separator, out, deferred);
        }
        instruction.print_any_modifiers(shape, out);
    }

    /// As [`Isa::print`] for a decoded instruction, with the symbolizer's text for a branch's target and for constants.
    pub fn print_with(&self, instruction: &Instruction, symbolizer: &mut dyn Symbolizer, out: &mut Vec<u8>) {
        let shape = instruction.shape();
        let mut separator = instruction.print_mnemonic(shape, out);
        for (position, operand) in shape.operands().iter().enumerate() {
            let start = out.len();
            out.leading(separator.0, separator.1);
            if instruction.print_symbolic(position, symbolizer, out) {
                separator = COMMA;
            } else {
                // Some operands have a separator of their own, or none.
                out.truncate(start);
                separator = instruction.print_operand(operand, separator, out, &no_expressions);
            }
        }
        instruction.print_any_modifiers(shape, out);
    }
}

/// What stands before an operand: two bytes, and how many of them count.
pub(crate) type Separator = (&'static [u8; 2], usize);
const SPACE: Separator = (b"  ", 1);
pub(crate) const COMMA: Separator = (b", ", 2);

impl Instruction {
    /// Returns what goes before the first operand.
    #[inline(always)]
    pub(crate) fn print_mnemonic(&self, shape: &Shape, out: &mut Vec<u8>) -> Separator {
        let (name, length) = self.form.padded_name();
        out.leading(name, length);
        let (suffix, length) = &SUFFIXES[shape.variant as usize];
        out.leading(suffix, length * usize::from(self.form.suffixed));
        (b"  ", 1 + usize::from(shape.rules.contains(Rules::GAP)))
    }

    /// Returns what goes before the next operand.
    #[inline(always)]
    pub(crate) fn print_operand(
        &self,
        operand: &Operand,
        separator: Separator,
        out: &mut Vec<u8>,
        deferred: Deferred,
    ) -> Separator {
        let Operand::Value(value) = operand else { return self.print_other(operand, separator, out, deferred) };
        out.leading(separator.0, separator.1);
        self.print_value(value, out, deferred);
        COMMA
    }

    #[inline(always)]
    pub(crate) fn print_any_modifiers(&self, shape: &Shape, out: &mut Vec<u8>) {
        if shape.shows_modifiers || (self.words.bits() ^ self.form.fixed()) & shape.modifier_bits != 0 {
            if shape.operands().is_empty() && shape.rules.contains(Rules::GAP) {
                out.push(b' ');
            }
            self.print_modifiers(out);
        }
    }

    /// Appends an operand that is not a register or a constant. Returns what goes before the next.
    fn print_other(&self, operand: &Operand, separator: Separator, out: &mut Vec<u8>, deferred: Deferred) -> Separator {
        match *operand {
            Operand::Immediate(field, Syntax::Omissible) if self.words.get(field) == 0 => return separator,
            Operand::Partner(name) => {
                out.text(" :: ");
                out.leading(&name.bytes, name.length.into());
                return SPACE;
            }
            _ => out.leading(separator.0, separator.1),
        }
        match *operand {
            Operand::Vcc(_) => out.leading(b"vcc_lo", if self.wave32 { 6 } else { 3 }),
            Operand::Off => out.text("off"),
            Operand::Literal(number) => self.print_attached_literal(number, out, deferred),
            Operand::Immediate(_, Syntax::Branch) if self.literal.is_deferred => {
                deferred(self.literal.value as u32, out)
            }
            Operand::Immediate(field, syntax) => self.print_immediate(field, syntax, out),
            Operand::Exported(index, compressed) => match self.exported(index, compressed) {
                Some(register) => value::print_register(register, self.set, out),
                None => out.text("off"),
            },
            Operand::ImageAddress(address) => {
                let registers = self.address_registers(&address);
                let is_list = registers.clone().nth(1).is_some();
                out.leading(b"[", is_list.into());
                out.joined(", ", registers, |out, register| value::print_register(register, self.set, out));
                out.leading(b"]", is_list.into());
            }
            Operand::Value(_) | Operand::Partner(_) => {}
        }
        let is_target = matches!(operand, Operand::Immediate(_, Syntax::ExportTarget));
        if is_target && !self.has(Habits::EXPORT_COMMA) { SPACE } else { COMMA }
    }

    fn print_immediate(&self, field: Field, syntax: Syntax, out: &mut Vec<u8>) {
        let (value, set) = (self.words.get(field), self.set);
        match syntax {
            Syntax::Count => {
                let written = if self.is_parsed() { self.literal.value } else { value.into() };
                match constant::inline_code(set, written, Number::B32) {
                    Some(code) => value::print_inline(code, Number::B32, out),
                    None => out.hex((written as u32).into()),
                }
            }
            Syntax::Pattern | Syntax::UnsignedPattern | Syntax::UnsignedOffset => out.hex(value.into()),
            Syntax::Branch if self.is_parsed() => out.decimal(self.literal.value as i64),
            Syntax::Omissible | Syntax::Branch => out.decimal(value.into()),
            Syntax::SignedOffset => {
                let offset = sign_extended(value, field.width);
                out.leading(b"-", (offset < 0).into());
                out.hex(offset.unsigned_abs());
            }
            Syntax::Waitcnt => counters::print_waitcnt(value, set, out),
            Syntax::Depctr => counters::print_depctr(value, set, out),
            Syntax::DelayAlu => delay::print(value, out),
            Syntax::Sendmsg => sendmsg::print(value, set, self.dialect, out),
            Syntax::Event => event::print(value, set, out),
            Syntax::Hwreg => hwreg::print(value, set, out),
            Syntax::GprIdx => gpr_index::print(value, out),
            Syntax::Version if self.is_parsed() => out.hex(value.into()),
            Syntax::Version => version::print(value, out),
            Syntax::Attribute => interpolation::print_attribute(value >> 2, value & 3, out),
            Syntax::SwappedAttribute => interpolation::print_attribute(value & 63, value >> 6, out),
            Syntax::InterpSlot => interpolation::print_slot(value, out),
            Syntax::ExportTarget => export::print(value, set, out),
        }
    }
}

fn sign_extended(value: u32, width: u8) -> i64 {
    i64::from(value) << (64 - width) >> (64 - width)
}
