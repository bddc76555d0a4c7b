//! `_hsaco.native`, on which the Python package is built. It is no API: `python/hsaco` is.
//!
//! Each function takes plain values, works without the GIL, and returns plain values. A report crosses as JSON, with
//! the fields that the commands print. `python/_hsaco/native.pyi` gives the types.
#![cfg(feature = "python")]

mod code;
mod jobs;
mod metadata;
mod rewrite;
mod selection;
mod threads;
mod toolchain;

use std::path::PathBuf;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

pyo3::import_exception!(hsaco, PruneError);
pyo3::import_exception!(hsaco, ReadError);
pyo3::import_exception!(hsaco, UnknownGpuError);

fn gpu(name: &str) -> PyResult<hsaco::TargetId> {
    name.parse().map_err(|error: hsaco::UnknownTarget| UnknownGpuError::new_err(error.to_string()))
}

/// Python picks the subclass, such as `PermissionError`, by the number.
fn os_error(cause: &std::io::Error, path: PathBuf) -> PyErr {
    match cause.raw_os_error() {
        Some(number) if cfg!(unix) => PyOSError::new_err((number, cause.kind().to_string(), path.into_os_string())),
        _ => std::io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into(),
    }
}

#[pymodule]
mod native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::code::{Code, search};
    #[pymodule_export]
    use crate::jobs::{check, diff, kernels, lint, report};
    #[pymodule_export]
    use crate::rewrite::{prune, replace};
    #[pymodule_export]
    use crate::selection::Selection;
    #[pymodule_export]
    use crate::toolchain::{assemble, link};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn demangle(name: &str) -> String {
        hsaco_elf::demangle(name.as_bytes()).into_owned()
    }
}
