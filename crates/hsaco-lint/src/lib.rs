//! Findings for one code object. This crate is internal to hsaco, whose `lint` module shows a part of it.
//!
//! [`lint`] goes through these steps for each function:
//! 1. `function` decodes it, `graph` finds its blocks, and `modes` what MODE holds in each.
//! 2. `op` reduces each instruction to its traits and its registers, which are all that the checks look at.
//! 3. `counters`, `hazards` and `unset` each carry a state over the blocks until `solver` finds that nothing changes.
//! 4. `exits` and `launch` look at where the code ends, and at what the runtime is told of it.
//!
//! `rules.rs` names the rules, and `docs/lint.md` has an example of each.

mod counters;
mod exits;
mod fault;
mod finding;
mod function;
mod graph;
mod hazards;
mod launch;
mod modes;
mod object;
mod op;
mod relocations;
mod render;
mod rules;
mod settings;
mod solver;
mod steps;
mod unset;

pub use counters::drains;
pub use finding::{Finding, Report, Site, SourceLine, Unchecked, set_file, source_line, unchecked};
pub use object::{lint, lint_only};
pub use render::coloured;
pub use rules::{Kind, Rule, Severity, UnknownRule};
pub use settings::Settings;
