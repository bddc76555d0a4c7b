//! Collects the errors and warnings of one link.

use std::fmt::Display;

const ERRORS_SHOWN: usize = 20;

/// What a sound link gives.
#[derive(Debug)]
pub struct Linked {
    pub code_object: Vec<u8>,
    pub warnings: Vec<String>,
}

/// Why there is no code object.
#[derive(Debug)]
pub struct Error {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Report {
    errors: Vec<String>,
    errors_left_out: usize,
    warnings: Vec<String>,
}

impl Report {
    pub fn error(&mut self, message: impl Display) {
        self.error_with(|| message.to_string());
    }

    /// For a message that takes a search to write, and so is written only if it will be shown.
    pub fn error_with(&mut self, message: impl FnOnce() -> String) {
        if self.errors.len() < ERRORS_SHOWN {
            self.errors.push(message());
        } else {
            self.errors_left_out += 1;
        }
    }

    pub fn warning(&mut self, message: impl Display) {
        self.warnings.push(message.to_string());
    }

    /// `None` once there is an error.
    pub fn go_on(&self) -> Option<()> {
        self.errors.is_empty().then_some(())
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    pub fn into_error(self) -> Error {
        let Self { mut errors, errors_left_out, warnings } = self;
        if errors_left_out > 0 {
            errors.push(format!("and {errors_left_out} more"));
        }
        Error { errors, warnings }
    }
}
