//! Answers about GPU code. This crate is internal to hsaco, whose `analysis` module shows a part of it.

mod check;
mod code_object;
pub mod details;
mod diff;
pub mod explain;
mod extract;
mod html;
mod inputs;
mod instructions;
mod inventory;
mod kernel;
mod launch;
mod lint;
mod machine;
mod occupancy;
pub mod patterns;
pub(crate) mod report;
mod saved;

pub use check::{Check, Gap, Override, RocmSource, Verdict, check, check_on};
pub use code_object::CodeObject;
pub use diff::{Change, Diff, DiffOptions, Difference, Measure, Pairing, Part, Renamed, diff};
pub use extract::{Extracted, code_objects, extract};
pub use hsaco_runtime::release::{Release, UnknownRelease};
pub use inputs::Inputs;
pub use instructions::Instruction;
pub use inventory::{Inventory, Object, kernels};
pub use kernel::Kernel;
pub use launch::parse_file;
pub use lint::{Linter, is_text};
pub use machine::{Machine, OVERRIDE_VARIABLE, TOPOLOGY, machine_gpus, machine_notes, with_topology};
pub use report::Overview;
pub use saved::write_json;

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
fn sound_and_damaged<T>(found: Vec<hsaco_container::Found<T>>) -> (Vec<T>, Vec<Error>) {
    let mut damaged = Vec::new();
    let sound = found.into_iter().filter_map(|found| found.map_err(|damage| damaged.push(Error::new(damage))).ok());
    (sound.collect(), damaged)
}
