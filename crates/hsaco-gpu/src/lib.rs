//! What hsaco knows of each GPU, but for its instructions. This crate is internal to hsaco.
//!
//! `table.rs` has a row for each [`Processor`], and `hardware.rs` the figures that processors share. Everything else
//! asks these.

mod hardware;
pub mod occupancy;
mod processor;
mod product;
mod set;
mod table;
pub mod target;

pub use hardware::{Hardware, SgprFile, WaveSize};
pub use processor::{Processor, Version};
pub use set::{Dialect, Generation, Mode, Set};
pub use target::{TargetId, UnknownTarget};
