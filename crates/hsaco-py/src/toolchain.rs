//! Assembling and linking. Each returns its product, if there is one, and its messages.

use std::path::PathBuf;

use hsaco::asm::{Assembler, Diagnostic, Severity};
use hsaco::link::Linker;
use hsaco_io::{Kind, read_include};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// The fields of Python's `Diagnostic`.
type Fields = (&'static str, String, u32, u32, String, Option<String>, String);

fn fields(diagnostic: Diagnostic) -> Fields {
    let text = diagnostic.to_string();
    let Diagnostic { severity, message, help, location, .. } = diagnostic;
    let severity = if severity == Severity::Error { "error" } else { "warning" };
    (severity, location.file, location.line, location.column, message, help, text)
}

#[pyfunction]
pub fn assemble(
    py: Python,
    source: (String, PyBackedBytes),
    gpu: Option<&str>,
    definitions: Vec<(String, i64)>,
    include_folders: Option<Vec<PathBuf>>,
    wave64: bool,
    code_object_version: Option<u32>,
) -> PyResult<(Option<Vec<u8>>, Vec<Fields>)> {
    let mut assembler = Assembler::new().wave64(wave64);
    if let Some(gpu) = gpu {
        assembler = assembler.target(crate::gpu(gpu)?);
    }
    if let Some(folders) = include_folders {
        assembler = assembler.includes(move |name| read_include(name, &folders));
    }
    if let Some(version) = code_object_version {
        assembler = assembler.code_object_version(version);
    }
    let assembler = definitions.iter().fold(assembler, |assembler, (name, value)| assembler.define(name, *value));
    let (object, diagnostics) = match py.detach(|| assembler.assemble(&source.0, &source.1)) {
        Ok(assembled) => (Some(assembled.object), assembled.warnings),
        Err(error) => (None, error.diagnostics),
    };
    Ok((object, diagnostics.into_iter().map(fields).collect()))
}

/// The code object, the errors and the warnings.
#[pyfunction]
pub fn link(
    py: Python,
    inputs: Vec<(String, PyBackedBytes)>,
    allow_undefined: bool,
    gc_sections: bool,
) -> (Option<Vec<u8>>, Vec<String>, Vec<String>) {
    let linker = Linker::new().allow_undefined(allow_undefined).gc_sections(gc_sections);
    let inputs: Vec<(&str, &[u8])> = inputs.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
    // `build` also warns of what would fail on a GPU, but it would take a stray file for source.
    let outcome = py.detach(|| match inputs.iter().any(|(_, bytes)| Kind::of(bytes) == Kind::Unknown) {
        true => linker.link(&inputs),
        false => linker.build(&Assembler::new(), &inputs),
    });
    match outcome {
        Ok(linked) => (Some(linked.code_object), Vec::new(), linked.warnings),
        Err(error) => (None, error.errors, error.warnings),
    }
}
