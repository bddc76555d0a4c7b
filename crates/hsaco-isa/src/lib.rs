//! The instruction sets of AMD GPUs. This crate is internal to hsaco and does no I/O.
//!
//! The rows in `table/` say what each instruction is. The code here knows only operand kinds:
//! [`Isa::decode`] and [`Isa::parse`] make an [`Instruction`], which [`Isa::print`] and
//! [`Isa::encode`] turn back into text and bytes. `table/effects.txt` says what each one does, for
//! [`Instruction::class`], [`Instruction::flow`] and [`Instruction::accesses`]. Where releases of LLVM differ,
//! the [`Dialect`] of the `Isa` decides. [`Stencils`] give the same text for long runs of code, several times as fast.

mod canonical;
mod constant;
mod decode;
mod effects;
mod encode;
mod expression;
mod high_vgprs;
mod image;
mod instruction;
mod isa;
mod odd_bits;
mod parse;
mod print;
mod register;
mod stencil;
mod symbolic;
mod table;

pub use effects::{Access, AccessKind, Accesses, Location, RegisterHalf};
pub use encode::Encoding;
pub use expression::{Expressions, Extent, Fixup, FixupKind, Numbers, SyntaxError, Value};
pub use high_vgprs::HighVgprs;
pub use hsaco_gpu::{Dialect, Processor, Version};
pub use hsaco_table::{Arithmetic, Class, Flow, Habits, Masking, Memory};
pub use instruction::{Argument, Instruction, RegisterEnds};
pub use isa::Isa;
pub use odd_bits::OddBits;
pub use print::Symbolizer;
pub use register::{File, Register};
pub use stencil::{Run, StencilLoan, StencilPool, StencilText, Stencilled, Stencils};
