//! An instruction as a value. The table has no rows yet, so nothing decodes or parses.

use crate::{Expressions, Fixup, Isa, SyntaxError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    size: u8,
}

/// The highest numbered register of each file that an instruction names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HighestRegisters {
    pub sgpr: Option<u16>,
    pub vgpr: Option<u16>,
    pub agpr: Option<u16>,
}

/// An instruction's bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoding {
    bytes: [u8; 20],
    size: u8,
    fixup: Option<Fixup>,
}

impl Encoding {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.size.into()]
    }

    pub fn fixup(&self) -> Option<Fixup> {
        self.fixup
    }
}

impl Instruction {
    /// Its length in bytes.
    pub fn size(&self) -> usize {
        self.size.into()
    }

    pub fn highest_registers(&self) -> HighestRegisters {
        HighestRegisters::default()
    }
}

impl Isa {
    /// The instruction at the start of `bytes`, if there is one.
    pub fn decode(&self, _bytes: &[u8]) -> Option<Instruction> {
        None
    }

    /// Reads one instruction: from its mnemonic to the end of the statement, with no comment.
    pub fn parse(&self, _statement: &[u8], _expressions: &mut dyn Expressions) -> Result<Instruction, SyntaxError> {
        Err(SyntaxError { at: 0, message: "unknown instruction".into(), help: None })
    }

    pub fn encode(&self, _instruction: &Instruction) -> Encoding {
        Encoding::default()
    }

    /// Appends LLVM's text, with no indent and no newline. `deferred` appends an expression.
    pub fn print(&self, _instruction: &Instruction, _out: &mut Vec<u8>, _deferred: &dyn Fn(u32, &mut Vec<u8>)) {}
}
