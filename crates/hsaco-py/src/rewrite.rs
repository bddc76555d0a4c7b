//! `prune` and `replace`.

use std::path::{Path, PathBuf};

use hsaco::rewrite::{Error, Prune, Rewritten};
use hsaco_container::{Bundle, Entry, Found, Origin};
use hsaco_rewrite::{EntryLocation, FolderOutput, ReplaceError, Summary};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::json;

use crate::selection::{IN_MEMORY, Selection, targets};
use crate::threads::on_all_cores;
use crate::{PruneError, ReadError, os_error};

/// The path of the output, and whether to work in place. With neither, nothing is written.
#[derive(FromPyObject)]
pub struct Destination(Option<PathBuf>, bool);

impl Destination {
    fn save(&self, rewritten: &Rewritten) -> Result<(), Error> {
        match self {
            Self(Some(output), _) => rewritten.save(output),
            Self(None, true) => rewritten.save_in_place(),
            Self(None, false) => Ok(()),
        }
    }

    fn for_folder(&self) -> FolderOutput<'_> {
        match self {
            Self(Some(output), _) => FolderOutput::Copy(output),
            Self(None, true) => FolderOutput::InPlace,
            Self(None, false) => FolderOutput::Nowhere,
        }
    }
}

#[derive(FromPyObject)]
pub enum NewObject {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

#[pyfunction]
pub fn prune(
    py: Python,
    file: PathBuf,
    keep: Vec<String>,
    destination: Destination,
    compress: bool,
    force: bool,
) -> PyResult<String> {
    let prune = Prune::keeping(targets(&keep)?).compress(compress).force(force);
    on_all_cores(py, || run_prune(&prune, &file, &destination).map_err(|it| exception(it, &file, PruneError::new_err)))
}

fn run_prune(prune: &Prune, file: &Path, destination: &Destination) -> Result<String, Error> {
    if file.is_dir() {
        let pruned = hsaco_rewrite::prune_folder(prune, file, destination.for_folder(), &|_, _| {})?;
        return Ok(json!(Summary::of(pruned.old_size, pruned.new_size, &pruned.report)).to_string());
    }
    let pruned = prune.plan(file)?;
    destination.save(&pruned)?;
    Ok(json!(Summary::of(pruned.old_size(), pruned.new_size(), hsaco_rewrite::report(&pruned))).to_string())
}

#[pyfunction]
pub fn replace(
    py: Python,
    file: PathBuf,
    object: NewObject,
    destination: Destination,
    selection: &Selection,
    place: (Option<usize>, Option<String>),
    force: bool,
) -> PyResult<String> {
    on_all_cores(py, || {
        let choices: hsaco_rewrite::Choices = &|bundle| entries(bundle, selection, place.0, place.1.as_ref());
        let outcome = match &object {
            NewObject::Path(path) => hsaco_rewrite::replace(&file, path, choices, force),
            NewObject::Bytes(bytes) => {
                let object = (Origin::new(IN_MEMORY.as_ref()), bytes.to_vec().into());
                hsaco_rewrite::replace_with(&file, object, choices, force)
            }
        };
        let (replaced, place) = outcome.map_err(|error| match error {
            ReplaceError::Ambiguous(places) => ambiguous(&places),
            ReplaceError::Failed(error) => exception(error, &file, raised::ReplaceError::new_err),
        })?;
        destination.save(&replaced).map_err(|error| exception(error, &file, raised::ReplaceError::new_err))?;
        let report = json!({
            "old_size": replaced.old_size(),
            "new_size": replaced.new_size(),
            "members": *place.origin.members,
            "bundle": place.bundle,
            "id": place.row.id,
            "target": place.row.target,
            "warnings": replaced.warnings(),
        });
        Ok(report.to_string())
    })
}

mod raised {
    pyo3::import_exception!(hsaco, ReplaceError);
}

fn entries(bundle: &Bundle, selection: &Selection, index: Option<usize>, member: Option<&String>) -> Vec<Found<Entry>> {
    if index.is_some_and(|it| it != bundle.index) || member.is_some_and(|it| !bundle.origin.members.contains(it)) {
        return Vec::new();
    }
    bundle.entries().into_iter().filter(|found| found.as_ref().map_or(true, |it| selection.wants(it))).collect()
}

fn ambiguous(places: &[EntryLocation]) -> PyErr {
    let places: Vec<_> = places.iter().map(ToString::to_string).collect();
    let advice = "choose one with bundle, member or gpu";
    raised::ReplaceError::new_err(format!(
        "it fits {} places equally well; {advice}: {}",
        places.len(),
        places.join("; ")
    ))
}

fn exception(error: Error, file: &Path, refusal: fn(String) -> PyErr) -> PyErr {
    match error {
        Error::Damaged(_) => ReadError::new_err((error.to_string(), file.as_os_str().to_owned())),
        Error::Io(path, cause) => os_error(&cause, path),
        Error::NeedsForce(_) => refusal(format!("{error}; force=True goes ahead all the same")),
        _ => refusal(error.to_string()),
    }
}
