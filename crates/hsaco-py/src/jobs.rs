//! The questions about whole files: `kernels`, `report`, `check`, `diff` and `lint`.

use std::path::PathBuf;

use hsaco::analysis::{self, Change, DiffOptions, Machine, Measure, Release};
use hsaco::lint::{Linter, Rule};
use hsaco_analysis::Overview;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;

use crate::selection::{Selection, Source, targets};
use crate::threads::on_all_cores;
use crate::{ReadError, UnknownGpuError, gpu};

#[pyfunction]
pub fn kernels(
    py: Python,
    source: Source,
    selection: &Selection,
    launch: (Option<u32>, Option<u32>),
    loops: bool,
) -> PyResult<Vec<u8>> {
    on_all_cores(py, || {
        let inventory =
            selection.read(&source, |it| analysis::kernels(&it.launched_with(launch.0, launch.1).decoding(loops)));
        let mut json = Vec::new();
        inventory.write_json(&mut json)?;
        Ok(json)
    })
}

/// The page, which is empty if there are no kernels, and the damage.
#[pyfunction]
pub fn report(py: Python, source: Source, selection: &Selection, title: &str) -> PyResult<(Vec<u8>, Vec<String>)> {
    on_all_cores(py, || {
        let (overview, mut page) = (selection.read(&source, |inputs| Overview::of(&inputs)), Vec::new());
        if overview.inventory.kernels().next().is_some() {
            overview.write_page(title, &mut page)?;
        }
        Ok((page, overview.inventory.damage.iter().map(ToString::to_string).collect()))
    })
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
    selection: &Selection,
    across: Option<(String, String)>,
    instructions: bool,
    loops: bool,
) -> PyResult<String> {
    let mut options = DiffOptions::default();
    (options.instructions, options.loops) = (instructions, loops);
    if let Some((old, new)) = across {
        options.across = Some((gpu(&old)?, gpu(&new)?));
    }
    let worse = |change: &Change| -> Vec<_> {
        Measure::ALL.iter().filter(|&&measure| change.is_worse(measure)).map(|measure| measure.name()).collect()
    };
    on_all_cores(py, || {
        let diff = selection.read(&old, |old| selection.read(&new, |new| analysis::diff(&old, &new, &options)));
        let diff = diff.map_err(|error| ReadError::new_err(error.to_string()))?;
        Ok(json!([diff, diff.changes.iter().map(worse).collect::<Vec<_>>()]).to_string())
    })
}

/// The report, each finding as it is drawn, and whether it passes.
#[pyfunction]
pub fn lint(
    py: Python,
    source: Source,
    selection: &Selection,
    levels: (bool, Vec<String>, Vec<String>),
    definitions: Vec<(String, i64)>,
    include_folders: Option<Vec<PathBuf>>,
    wave64: bool,
) -> PyResult<String> {
    let (pedantic, allow, deny) = levels;
    let mut linter = Linter::new().pedantic(pedantic).wave64(wave64);
    linter = rules(&allow)?.into_iter().fold(linter, Linter::allow);
    linter = rules(&deny)?.into_iter().fold(linter, Linter::deny);
    linter = definitions.iter().fold(linter, |linter, (name, value)| linter.define(name, *value));
    if let Some(folders) = include_folders {
        linter = linter.include_folders(folders);
    }
    on_all_cores(py, || {
        let report = selection.read(&source, |inputs| linter.check(&inputs));
        let drawn: Vec<_> = report.findings.iter().map(ToString::to_string).collect();
        Ok(json!([report, drawn, report.passes()]).to_string())
    })
}

fn rules(names: &[String]) -> PyResult<Vec<&'static Rule>> {
    names.iter().map(|name| Rule::named(name).map_err(|error| PyValueError::new_err(error.to_string()))).collect()
}
