//! What a job is asked about, and which of its code counts.

use std::path::PathBuf;

use hsaco::TargetId;
use hsaco::analysis::Inputs;
use hsaco_analysis::patterns::{any_matches, has_kernel};
use hsaco_container::Entry;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// What results and errors call a file in memory.
pub const IN_MEMORY: &str = "<bytes>";

#[derive(FromPyObject)]
pub enum Source {
    Bytes(PyBackedBytes),
    Paths(Vec<PathBuf>),
}

impl Source {
    pub fn inputs(&self) -> Inputs<'static> {
        match self {
            Self::Bytes(bytes) => Inputs::bytes(IN_MEMORY, bytes.to_vec()),
            Self::Paths(paths) => Inputs::paths(paths),
        }
    }
}

/// The commands' `--gpu`, `--kernel` and `--ignore`.
#[pyclass(frozen, module = "_hsaco.native")]
pub struct Selection {
    gpus: Vec<TargetId>,
    kernels: Vec<String>,
    ignored: Vec<String>,
}

#[pymethods]
impl Selection {
    #[new]
    fn new(gpus: Vec<String>, kernels: Vec<String>, ignored: Vec<String>) -> PyResult<Self> {
        Ok(Self { gpus: targets(&gpus)?, kernels, ignored })
    }

    fn wants_kernel(&self, mangled: &str) -> bool {
        (self.kernels.is_empty() || any_matches(&self.kernels, mangled.as_bytes()))
            && !any_matches(&self.ignored, mangled.as_bytes())
    }
}

impl Selection {
    pub fn wants(&self, entry: &Entry) -> bool {
        let runs = entry.row.target.as_ref().is_some_and(|target| self.gpus.iter().any(|gpu| target.runs_on(gpu)));
        (self.gpus.is_empty() || runs) && has_kernel(&self.kernels, entry)
    }

    /// Runs `work` on the wanted code in a source.
    pub fn read<T>(&self, source: &Source, work: impl FnOnce(Inputs) -> T) -> T {
        let inputs = source.inputs().only_gpus(&self.gpus);
        if self.kernels.is_empty() && self.ignored.is_empty() {
            return work(inputs);
        }
        work(inputs.only_kernels(&|name| self.wants_kernel(name)))
    }
}

pub fn targets(names: &[String]) -> PyResult<Vec<TargetId>> {
    names.iter().map(|name| crate::gpu(name)).collect()
}
