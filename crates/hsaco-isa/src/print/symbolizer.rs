//! Names in the place of numbers: the caller decides while an instruction is printed.

use hsaco_table::{Operand, Syntax};

use super::no_expressions;
use crate::{Argument, Instruction};

/// Says what to print for the operands that may stand for an address.
///
/// A method appends its text and returns true, or appends nothing and returns false to have the number printed.
pub trait Symbolizer {
    /// The target of the instruction, which lies at [`Instruction::branch_offset`].
    fn branch_target(&mut self, _out: &mut Vec<u8>) -> bool {
        false
    }

    /// A literal, an inline constant or an immediate of a whole word: number `index` of [`Instruction::arguments`].
    /// Sign modifiers are printed around the text.
    fn constant(&mut self, _index: usize, _constant: Argument, _out: &mut Vec<u8>) -> bool {
        false
    }
}

impl Instruction {
    /// Appends the operand at `position` of its shape, if the symbolizer has a say in it.
    pub(super) fn print_symbolic(&self, position: usize, symbolizer: &mut dyn Symbolizer, out: &mut Vec<u8>) -> bool {
        let (earlier, rest) = self.shape().operands().split_at(position);
        let index = earlier.iter().flat_map(|operand| self.arguments_of(operand)).count();
        match (&rest[0], self.arguments_of(&rest[0]).next()) {
            (Operand::Immediate(_, Syntax::Branch), _) => symbolizer.branch_target(out),
            (Operand::Immediate(field, _), Some(word)) if field.width == 32 => symbolizer.constant(index, word, out),
            (Operand::Literal(_), Some(literal)) => symbolizer.constant(index, literal, out),
            (Operand::Value(value), Some(constant @ (Argument::Literal(_) | Argument::Inline(_)))) => {
                self.print_with_signs(value, out, &no_expressions, |out| symbolizer.constant(index, constant, out));
                true
            }
            _ => false,
        }
    }
}
