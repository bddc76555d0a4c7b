//! Answers about GPU code: will it run, what does each kernel use, and what changed.
//!
//! [`extract`], [`check`], [`kernels`] and [`diff`] read [`Inputs`], which may be any container. [`CodeObject`] reads
//! one ELF file that is already in memory, down to its instructions.
//!
//! ```
//! use hsaco::analysis::{Inputs, check, kernels};
//!
//! let library = Inputs::paths(["../../examples/libsaxpy.so"]);
//! assert!(check(&library, &["MI300X".parse()?]).passes());
//! for (object, kernel) in kernels(&library).kernels() {
//!     println!("{}: {} VGPRs on {:?}", kernel.demangled(), kernel.vgprs, object.target);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod code_object;
mod diff;
mod extract;
mod functions;
mod inputs;
mod inventory;
mod kernel;
mod listing;
mod machine;
pub(crate) mod metadata;
pub(crate) mod occupancy;
#[doc(hidden)]
mod pick;
mod report;
mod saved;

pub use check::{Check, Gap, Verdict, check};
pub use code_object::CodeObject;
pub use diff::{Change, Diff, DiffOptions, Measure, diff};
pub use extract::{Extracted, extract};
pub use inputs::Inputs;
pub use inventory::{Inventory, Object, kernels};
pub use kernel::{Kernel, Limit, Resource};
pub use listing::Instruction;
pub use machine::machine_gpus;
#[doc(hidden)]
pub use {
    machine::{OVERRIDE_VARIABLE, TOPOLOGY, gpus_in},
    metadata::metadata_documents,
    pick::{Fit, SPIRV, pick, picks},
    report::write_report,
    saved::write_json,
};

#[doc(inline)]
pub use crate::container::Origin;

/// Why an input, or a part of one, cannot be read. The message names the file, the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(message: impl ToString) -> Self {
        Self(message.to_string())
    }
}

/// Parts the results of a search into what is sound and what is damaged.
fn sound_and_damaged<T>(found: Vec<crate::container::Found<T>>) -> (Vec<T>, Vec<Error>) {
    let mut damaged = Vec::new();
    let sound = found.into_iter().filter_map(|found| found.map_err(|damage| damaged.push(Error::new(damage))).ok());
    (sound.collect(), damaged)
}
