//! What AMD GPUs keep in an ELF file. This crate is internal to hsaco.
//!
//! Each record is described once, for reading, writing and printing. A [`Kernel`] joins the three that tell of one: its
//! symbols, its descriptor and its entry in the metadata.

mod address_map;
mod amd_note;
pub mod amdgpu;
pub mod descriptor;
pub mod distance;
mod functions;
mod kernel;
pub mod kernel_header;
pub mod metadata;
mod relocate;
mod setup;
mod target;

pub use address_map::AddressMap;
pub use amd_note::{AmdNote, IsaVersion, amd_notes, padded_notes};
pub use functions::{Function, Functions, KernelSymbol, SectionOffset};
pub use kernel::Kernel;
pub use relocate::relocated_data;
pub use setup::{Allocation, InitialRegisters, Setting, Setup};
pub use target::{isa_of, target_in_header, target_of};
