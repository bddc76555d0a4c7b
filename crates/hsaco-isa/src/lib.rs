//! The instruction sets of AMD GPUs. This crate is internal to hsaco and does no I/O.

mod expression;
mod instruction;
mod isa;
mod processor;

pub use expression::{Expressions, Extent, Fixup, FixupKind, SyntaxError, Value};
pub use instruction::{Encoding, HighestRegisters, Instruction};
pub use isa::Isa;
pub use processor::{Processor, Version};
