//! From rows of text to instruction forms. This crate is internal to hsaco.
//!
//! A [`Row`] names an instruction, its operands and its opcodes. A [`Format`] says where each field
//! lies in one encoding. [`expand`] joins the two into the [`Shape`] that `hsaco-isa` decodes,
//! prints, parses and encodes. The joining happens when `hsaco-isa` is built.

mod bits;
mod effect_line;
mod effects;
mod expand;
mod format;
mod habits;
mod row;
mod shape;
pub mod snapshot;
pub mod vocabulary;

pub use bits::{Bit, Field, Spread, Words};
pub use effect_line::EffectLine;
pub use effects::{AccessWidth, Arithmetic, Class, Effects, Flow, Masking, Memory, Uses};
pub use expand::{
    Expanded, Signs, expand, expand_all, expand_pair, is_known_trait, modifier_group, possible_accepts, usual_elements,
};
pub use format::{Format, formats};
pub use habits::Habits;
pub use hsaco_gpu::{Dialect, Generation, Mode, Set};
pub use row::{Alias, OperandSpec, Row, SPAN_LENGTH_BITS, name_hash, read_sets};
pub use shape::*;
