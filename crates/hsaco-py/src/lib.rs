//! `_hsaco.native`, on which the Python package is built. It is no API: `python/hsaco` is.
//!
//! Each function takes plain values, works without the GIL, and returns plain values. A report crosses as JSON, with
//! the fields that the commands print. `python/_hsaco/native.pyi` gives the types.
#![cfg(feature = "python")]

mod code;
mod jobs;
mod metadata;
mod threads;
mod toolchain;

use pyo3::prelude::*;

pyo3::import_exception!(hsaco, PruneError);
pyo3::import_exception!(hsaco, ReadError);
pyo3::import_exception!(hsaco, UnknownGpuError);

fn gpu(name: &str) -> PyResult<hsaco::TargetId> {
    name.parse().map_err(|error: hsaco::UnknownTarget| UnknownGpuError::new_err(error.to_string()))
}

#[pymodule]
mod native {
    use std::ffi::OsString;
    use std::process::ExitCode;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::code::{Code, search};
    #[pymodule_export]
    use crate::jobs::{check, diff, lint, prune};
    #[pymodule_export]
    use crate::toolchain::{assemble, link};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn demangle(name: &str) -> String {
        hsaco_elf::demangle(name.as_bytes()).into_owned()
    }

    /// Runs the `hsaco` command, and returns its exit code.
    #[pyfunction]
    fn run(py: Python, words: Vec<OsString>) -> u8 {
        let code = py.detach(|| hsaco_cli::run_as_script(words));
        // An `ExitCode` does not tell its number.
        (0..u8::MAX).find(|&number| code == ExitCode::from(number)).unwrap_or(u8::MAX)
    }
}
