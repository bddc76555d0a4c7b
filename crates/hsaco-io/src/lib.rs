//! Inputs, outputs and text. This crate is internal to hsaco, and knows nothing of GPUs.

mod expansion;
mod fault;
mod input;
mod mapping;
mod output;
mod region;
pub mod temporary;
pub mod text;

pub use fault::Fault;
pub use input::{FileId, find_include, read_include};
pub use output::{Output, Overwritten};
pub use region::{Cursor, Loaded, Region};
