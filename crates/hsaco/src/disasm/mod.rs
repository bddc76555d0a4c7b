//! What every listing of a code object needs, and the listing for people.
//!
//! [`Program`] says where code, labels and relocations lie. A listing cuts that into pieces, renders each into a
//! byte buffer with no allocation and no `core::fmt` for an instruction, and [`write_in_order`] joins them.

pub mod digits;
pub mod directives;
mod lines;
mod ordered;
mod program;
mod readable;
mod source;
mod step;

pub use lines::{LineTable, SourceFile};
pub use ordered::write_in_order;
pub use program::{Block, CodeSection, Label, Program, Reference, ReferenceReader};
pub use readable::Readable;
pub use source::Source;
pub use step::{Step, steps};
