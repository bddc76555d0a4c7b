//! The binary toolchain for AMD GPUs as a library: bytes in, values out. It never prints.

pub mod analysis;
pub mod asm;
#[doc(hidden)]
pub mod container;
#[doc(hidden)]
pub mod disasm;
#[doc(hidden)]
pub mod file;
pub mod link;
#[doc(hidden)]
pub mod object;
mod product;
mod target;
#[doc(hidden)]
pub mod text;

/// Makes libraries smaller: see [`Prune`](rewrite::Prune).
pub mod rewrite {
    #[doc(inline)]
    pub use crate::container::rewrite::{Error, Prune, Rewritten};
}

pub use target::{TargetId, UnknownTarget};
