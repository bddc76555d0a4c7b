//! The model of a code object's code. This crate is internal to hsaco.
//!
//! Each part is worked out only when it is asked for, so a plain listing pays for none but the first two:
//! 1. [`Program`] says where code, labels and relocations lie, and [`hsaco_abi::Functions`] where each function does.
//! 2. [`steps`] decodes a function. Each instruction tells what it reads and writes, and where it goes.
//! 3. [`addresses`] finds the branches and the addresses that are built from the program counter.
//! 4. [`ControlFlow`] has the basic blocks, their edges and the calls.
//! 5. [`Loops`] nests the cycles among those, and [`Liveness`] tells which registers hold a value that is still needed.

mod addresses;
mod counter;
mod flow;
mod high_vgprs;
#[cfg(feature = "dwarf")]
mod inlining;
mod label;
#[cfg(feature = "dwarf")]
mod lines;
mod liveness;
mod loops;
mod program;
mod step;

pub use addresses::{Address, Form, Part, Usage, addresses};
pub use flow::{Block, BlockId, Call, ControlFlow, Exit};
pub use high_vgprs::{high_vgprs, show_high_vgprs};
pub use label::{Label, LabelNames};
#[cfg(feature = "dwarf")]
pub use lines::{Frame, LineTable, SourceFile};
pub use liveness::{Entry, LiveRange, Liveness, Pressure};
pub use loops::{Loop, Loops};
pub use program::{CodeSection, LabelledRange, Program, Reference, ReferenceReader};
pub use step::{FILLERS, NOP, Step, branch_target, index_at, print_data, print_encoding, steps};
