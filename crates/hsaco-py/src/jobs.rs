//! `check`, `diff`, `lint` and `prune`.

use std::path::PathBuf;

use hsaco::TargetId;
use hsaco::analysis::{self, Change, DiffOptions, Inputs, Machine, Measure, Release};
use hsaco::lint::{Linter, Rule};
use hsaco::rewrite::{self, Prune};
use hsaco_rewrite::FolderOutput;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::json;

use crate::threads::on_all_cores;
use crate::{PruneError, ReadError, UnknownGpuError, gpu};

/// What results and errors call a file in memory.
pub const IN_MEMORY: &str = "<bytes>";

#[derive(FromPyObject)]
pub enum Source {
    Bytes(PyBackedBytes),
    Paths(Vec<PathBuf>),
}

impl Source {
    fn inputs(&self) -> Inputs<'static> {
        match self {
            Self::Bytes(bytes) => Inputs::bytes(IN_MEMORY, bytes.to_vec()),
            Self::Paths(paths) => Inputs::paths(paths),
        }
    }
}

fn targets(names: &[String]) -> PyResult<Vec<TargetId>> {
    names.iter().map(|name| gpu(name)).collect()
}

#[pyfunction]
pub fn check(py: Python, source: Source, gpus: Option<Vec<String>>, rocm: Option<String>) -> PyResult<String> {
    let mut machine = match gpus {
        Some(names) => Machine::with_gpus(&targets(&names)?),
        None => Machine::this().map_err(|error| UnknownGpuError::new_err(format!("{error}; name one")))?,
    };
    if let Some(release) = rocm {
        machine = machine.rocm(release.parse::<Release>().map_err(|error| PyValueError::new_err(error.to_string()))?);
    }
    on_all_cores(py, || {
        let check = analysis::check_on(&source.inputs(), &machine);
        Ok(json!([check, check.passes()]).to_string())
    })
}

#[pyfunction]
pub fn diff(
    py: Python,
    old: Source,
    new: Source,
    gpus: Vec<String>,
    across: Option<(String, String)>,
    instructions: bool,
) -> PyResult<String> {
    let (gpus, mut options) = (targets(&gpus)?, DiffOptions::default());
    options.instructions = instructions;
    if let Some((old, new)) = across {
        options.across = Some((gpu(&old)?, gpu(&new)?));
    }
    let worse = |change: &Change| -> Vec<_> {
        Measure::ALL.iter().filter(|&&measure| change.is_worse(measure)).map(|measure| measure.name()).collect()
    };
    on_all_cores(py, || {
        let diff = analysis::diff(&old.inputs().only_gpus(&gpus), &new.inputs().only_gpus(&gpus), &options);
        let diff = diff.map_err(|error| ReadError::new_err(error.to_string()))?;
        Ok(json!([diff, diff.changes.iter().map(worse).collect::<Vec<_>>()]).to_string())
    })
}

/// The report, each finding as it is drawn, and whether it passes.
#[pyfunction]
pub fn lint(
    py: Python,
    source: Source,
    gpus: Vec<String>,
    levels: (bool, Vec<String>, Vec<String>),
    definitions: Vec<(String, i64)>,
    include_folders: Option<Vec<PathBuf>>,
    wave64: bool,
) -> PyResult<String> {
    let (pedantic, allow, deny) = levels;
    let (gpus, mut linter) = (targets(&gpus)?, Linter::new().pedantic(pedantic).wave64(wave64));
    linter = rules(&allow)?.into_iter().fold(linter, Linter::allow);
    linter = rules(&deny)?.into_iter().fold(linter, Linter::deny);
    linter = definitions.iter().fold(linter, |linter, (name, value)| linter.define(name, *value));
    if let Some(folders) = include_folders {
        linter = linter.include_folders(folders);
    }
    on_all_cores(py, || {
        let report = linter.check(&source.inputs().only_gpus(&gpus));
        let drawn: Vec<_> = report.findings.iter().map(ToString::to_string).collect();
        Ok(json!([report, drawn, report.passes()]).to_string())
    })
}

fn rules(names: &[String]) -> PyResult<Vec<&'static Rule>> {
    names.iter().map(|name| Rule::named(name).map_err(|error| PyValueError::new_err(error.to_string()))).collect()
}

/// The old size, the new size and the warnings.
#[pyfunction]
pub fn prune(
    py: Python,
    file: PathBuf,
    keep: Vec<String>,
    output: Option<PathBuf>,
    in_place: bool,
    compress: bool,
    force: bool,
) -> PyResult<(u64, u64, Vec<String>)> {
    let prune = Prune::keeping(targets(&keep)?).compress(compress).force(force);
    let work = || {
        if file.is_dir() {
            let in_folder = if in_place { FolderOutput::InPlace } else { FolderOutput::Nowhere };
            let output = output.as_deref().map_or(in_folder, FolderOutput::Copy);
            let pruned = hsaco_rewrite::prune_folder(&prune, &file, output, &|_, _| {})?;
            return Ok((pruned.old_size, pruned.new_size, pruned.report.warnings));
        }
        let pruned = prune.plan(&file)?;
        match &output {
            Some(output) => pruned.save(output)?,
            None if in_place => pruned.save_in_place()?,
            None => {}
        }
        Ok((pruned.old_size(), pruned.new_size(), pruned.warnings().to_vec()))
    };
    let exception = |error: rewrite::Error| match error {
        rewrite::Error::Damaged(_) => ReadError::new_err((error.to_string(), file.clone().into_os_string())),
        rewrite::Error::Io(path, cause) => os_error(&cause, path),
        rewrite::Error::NeedsForce(_) => PruneError::new_err(format!("{error}; force=True goes ahead all the same")),
        _ => PruneError::new_err(error.to_string()),
    };
    on_all_cores(py, || work().map_err(exception))
}

/// Python picks the subclass, such as `PermissionError`, by the number.
pub fn os_error(cause: &std::io::Error, path: PathBuf) -> PyErr {
    match cause.raw_os_error() {
        Some(number) if cfg!(unix) => PyOSError::new_err((number, cause.kind().to_string(), path.into_os_string())),
        _ => std::io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into(),
    }
}
