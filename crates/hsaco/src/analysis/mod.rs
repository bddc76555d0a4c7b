//! Answers about GPU code: will it run, what does each kernel use, and what changed.

mod pick;

pub use pick::{Fit, pick, picks};
