//! The VGPRs past v255 on gfx12.5. MODE holds two more bits of the number for each of four operands.

use hsaco_table::{Flow, Generation, Habits, Operand, Port, Syntax, Uses};

use crate::symbolic::hwreg;
use crate::{Instruction, Isa};

/// Where MODE has the eight bits. There those of the destination come first.
const MODE_SHIFT: u32 = 12;

/// The high bits of VGPR numbers at one place in the code. By default they are zero, as at the start of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HighVgprs(u8);

impl HighVgprs {
    /// Whether they are ever other than zero.
    pub fn exist_in(isa: &Isa) -> bool {
        isa.set().generation() == Generation::Gfx125
    }

    /// The bits after an instruction has run, wherever it goes on.
    #[inline]
    #[must_use]
    pub fn after(self, instruction: &Instruction) -> Self {
        if instruction.set.generation() != Generation::Gfx125 {
            return self;
        }
        instruction.high_vgprs_set().unwrap_or(self)
    }

    /// The bits that `llvm-objdump` assumes for the next line: zero after whatever ends a block.
    /// It also starts from zero at each symbol, and after words that do not decode.
    #[inline]
    #[must_use]
    pub fn after_as_llvm(self, instruction: &Instruction) -> Self {
        if instruction.set.generation() != Generation::Gfx125 {
            return self;
        }
        let follows = instruction.renumbers_registers() || instruction.has(Habits::FOLLOWS_MODE);
        match instruction.flow() {
            Flow::Jump | Flow::ConditionalJump | Flow::IndirectJump | Flow::End | Flow::Illegal => Self::default(),
            _ if follows => self.after(instruction),
            _ => self,
        }
    }

    /// The bits that both have, and those that either has. An operand is the same under both if it is under these.
    pub fn bounds(self, other: Self) -> (Self, Self) {
        (Self(self.0 & other.0), Self(self.0 | other.0))
    }

    /// What is added to the number of a VGPR in such an operand.
    #[inline]
    pub(crate) fn offset(self, port: Port) -> u16 {
        (u16::from(self.0) >> (2 * port as u8) & 3) << 8
    }
}

impl Instruction {
    /// The same instruction, printed with the register that each operand really is: `v1 /*v257*/`.
    #[inline]
    #[must_use]
    pub fn with_high_vgprs(self, high_vgprs: HighVgprs) -> Self {
        Self { high_vgprs, ..self }
    }

    /// The bits that it sets, if they can be known. A value from a register cannot.
    pub fn high_vgprs_set(&self) -> Option<HighVgprs> {
        match *self.shape().operands() {
            [Operand::Immediate(field, _)] if self.renumbers_registers() => {
                Some(HighVgprs(self.words.get(field) as u8))
            }
            // This sets them from their place in the constant, whichever bits of MODE it names.
            [Operand::Immediate(target, Syntax::Hwreg), Operand::Immediate(constant, _)]
                if self.form.effects(self.set).uses.contains(Uses::WRITES_HWREG)
                    && hwreg::split(self.words.get(target)).0 == hwreg::MODE =>
            {
                Some(HighVgprs(((self.words.get(constant) >> MODE_SHIFT) as u8).rotate_right(2)))
            }
            _ => None,
        }
    }
}
