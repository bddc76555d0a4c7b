//! Findings for one code object. This crate is internal to hsaco.

mod launch;

pub use launch::check_launch;
