//! What AMD's HIP runtime loads. This crate is internal to hsaco.

mod pick;
mod release;

pub use pick::{Fit, SPIRV, pick, picks};
pub use release::{COMPRESSED_BUNDLES, COMPRESSED_GENERIC_CODE, Feature, Linked, Release, code_object_version};
