//! What AMD's HIP runtime loads, and where programs look for their code. This crate is internal to hsaco.

pub mod libraries;
mod linked;
mod load;
mod names;
mod pick;
pub mod release;
pub mod tensile;

pub use linked::{Linked, RuntimeLink};
pub use load::{Choices, Loader, Refusal, siblings};
pub use names::{GpuNames, Label, drop_repeated, labels};
pub use pick::{Fit, SPIRV, pick, picks};
pub use release::{COMPRESSED_BUNDLES, COMPRESSED_GENERIC_CODE, Feature, Release, code_object_version};
