//! Inputs, outputs and text. This crate is internal to hsaco.

pub mod cancel;
pub mod digits;
mod expansion;
mod fault;
mod input;
pub mod kind;
mod mapping;
mod ordered;
mod output;
mod region;
mod spool;
pub mod temporary;
pub mod text;
pub mod threads;

pub use fault::Fault;
pub use input::{FileId, find_include, read_include};
pub use kind::Kind;
pub use ordered::{write_in_order, write_in_order_with};
pub use output::{Output, Overwritten};
pub use region::{Cursor, Loaded, Region};
pub use spool::Spool;
