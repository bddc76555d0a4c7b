//! The binary toolchain for AMD GPUs as a library: bytes in, values out. It never prints.
//!
//! - [`analysis`] finds the code in libraries, wheels and bundles, and answers questions about it.
//! - [`asm`] and [`link`] turn source into a code object that the runtime can load.
//! - [`rewrite`] cuts a library down to some GPUs.
//! - [`TargetId`] names a GPU for all of them.
//!
//! What these pages show keeps working in every later release, but for the words of messages. Reports implement serde's
//! `Serialize`, with the fields of the commands' JSON.
//!
//! Items marked `#[doc(hidden)]` serve the `hsaco` command and the Python package. They are no part of the API, and any
//! release may change them.
#![warn(missing_docs)]

pub mod analysis;
pub mod asm;
#[doc(hidden)]
pub mod container;
#[doc(hidden)]
pub mod disasm;
pub mod link;
#[doc(hidden)]
pub mod object;
mod product;
mod runtime;
mod target;

/// Makes libraries smaller: see [`Prune`](rewrite::Prune).
pub mod rewrite {
    #[doc(inline)]
    pub use crate::container::rewrite::{Error, Prune, Rewritten};
}

pub use target::{TargetId, UnknownTarget};
