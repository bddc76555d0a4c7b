//! The code objects of an open file. Their bytes are read when they are asked for, so memory follows what is in use.

use std::error::Error;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex};

use hsaco::TargetId;
use hsaco::analysis::{CodeObject, Inputs};
use hsaco::lint::Linter;
use hsaco_analysis::details;
use hsaco_analysis::explain::{write_dot, write_page};
use hsaco_container::{BundleHandle, Damage, Entry, Format, Found, Origin, Payload, Row, Search};
use hsaco_disasm::Listing;
use hsaco_elf::Elf;
use hsaco_io::{Loaded, Region};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::selection::{IN_MEMORY, Selection, Source};
use crate::threads::on_all_cores;
use crate::{ReadError, metadata, os_error};

/// The code objects that a search found, by number.
#[pyclass(frozen, module = "_hsaco.native")]
pub struct Code {
    places: Vec<ObjectLocation>,
    /// A loop over the objects of a bundle unpacks it once.
    unpacked: Recent<usize, Vec<Found<Entry>>>,
    /// A loop over the kernels of an object parses it once.
    parsed: Recent<usize, Parsed>,
}

self_cell::self_cell!(
    struct Parsed {
        owner: Loaded,
        #[covariant]
        dependent: CodeObject,
    }
);

/// Where a code object is.
struct ObjectLocation {
    handle: Arc<BundleHandle>,
    /// Its number among the handle's entries.
    entry: usize,
    origin: Origin,
    bundle: usize,
    row: Row,
    offset: Option<u64>,
    format: Format,
    payload: Payload,
}

/// The fields of Python's `CodeObject`.
type Fields = (Option<String>, u64, OsString, Vec<String>, usize, Option<u64>, String, &'static str, &'static str);
/// The arguments of Python's `ReadError`.
type Complaint = (String, OsString, Option<u64>);
/// The fields of Python's `Instruction`.
type Instruction = (u64, Vec<u8>, String, Option<u64>, Vec<Operand>);
/// The fields of Python's `Operand`.
type Operand = (&'static str, Option<String>, u64, u8, bool, bool);

#[pyfunction]
pub fn search(py: Python, source: Source, selection: &Selection) -> PyResult<(Code, Vec<Fields>, Vec<Complaint>)> {
    on_all_cores(py, || {
        let (search, is_folder) = match &source {
            Source::Bytes(bytes) => (Search::within(Origin::new(IN_MEMORY.as_ref()), bytes.to_vec().into()), false),
            Source::Paths(paths) => match &paths[..] {
                [path] if !path.is_dir() => {
                    let file = Region::open(path).map_err(|error| os_error(&error, path.clone()))?;
                    (Search::within(Origin::new(path), file), false)
                }
                _ => (Search::new(paths), true),
            },
        };
        let found = search.map_headers(|bundle| {
            let handle = Arc::new(BundleHandle::of(&bundle, is_folder));
            let mut places = Vec::new();
            for (entry, found) in bundle.checking_hashes().entries().into_iter().enumerate() {
                if found.as_ref().map_or(true, |found| selection.wants(found)) {
                    places.push(found.map(
                        |Entry { origin, bundle, row, file_offset: offset, format, payload, .. }| ObjectLocation {
                            handle: handle.clone(),
                            entry,
                            origin,
                            bundle,
                            row,
                            offset,
                            format,
                            payload,
                        },
                    ));
                }
            }
            places
        });
        let damage = found.iter().filter_map(|found| found.as_ref().err()).map(complaint).collect();
        let places: Vec<ObjectLocation> = found.into_iter().flatten().collect();
        let fields = places.iter().map(ObjectLocation::fields).collect();
        Ok((Code { places, unpacked: Recent::new(), parsed: Recent::new() }, fields, damage))
    })
}

fn complaint(damage: &Damage) -> Complaint {
    (damage.to_string(), damage.origin.path.as_os_str().into(), damage.offset)
}

impl ObjectLocation {
    fn parse<'a>(&self, bytes: &'a [u8]) -> Result<CodeObject<'a>, hsaco::analysis::Error> {
        let is_whole_file = self.offset == Some(0) && *self.origin.path != *Path::new(IN_MEMORY);
        if is_whole_file { hsaco_analysis::parse_file(bytes, &self.origin) } else { CodeObject::parse(bytes) }
    }

    fn page(&self, bytes: &[u8], kernel: &str) -> Outcome<Vec<u8>> {
        let inputs = Inputs::bytes(&self.origin.path.to_string_lossy(), bytes.to_vec());
        let (findings, mut page) = (Linter::new().check(&inputs.only_kernels(&|name| name == kernel)), Vec::new());
        write_page(self.parse(bytes)?.explain(kernel)?, &findings, &mut page)?;
        Ok(page)
    }

    fn fields(&self) -> Fields {
        let Self { origin: Origin { path, members, .. }, row, bundle, offset, .. } = self;
        let target = row.target.as_ref().map(TargetId::to_string);
        let (container, kind) = (self.format.name(), self.payload.name());
        (target, row.size, path.as_os_str().into(), members.to_vec(), *bundle, *offset, row.id.clone(), container, kind)
    }
}

type Outcome<T> = Result<T, Box<dyn Error>>;

impl Code {
    /// Gives an error the place of the code object.
    fn at<T>(&self, number: usize, outcome: Outcome<T>) -> PyResult<T> {
        outcome.map_err(|cause| {
            let ObjectLocation { origin, row, offset, .. } = &self.places[number];
            ReadError::new_err(complaint(&Damage { origin: origin.clone(), offset: *offset, fault: row.fault(cause) }))
        })
    }

    fn load(&self, number: usize) -> Outcome<Loaded> {
        let place = &self.places[number];
        let entries = self.unpacked.get(Arc::as_ptr(&place.handle).addr(), || Ok(place.handle.entries()))?;
        match entries.get(place.entry) {
            Some(Ok(entry)) if entry.row == place.row => Ok(entry.data.verify().and_then(|()| entry.data.load())?),
            Some(Err(damage)) => Err(damage.fault.to_string().into()),
            _ => Err("its file has changed since it was opened".into()),
        }
    }

    /// What `work` makes of the bytes, unless the file has changed under it.
    fn with_bytes<T>(&self, number: usize, work: impl FnOnce(&[u8]) -> Outcome<T>) -> PyResult<T> {
        self.at(number, self.load(number).and_then(|bytes| verified(work(&bytes), &bytes)))
    }

    fn with_object<T>(&self, number: usize, work: impl FnOnce(&CodeObject) -> Outcome<T>) -> PyResult<T> {
        self.at(number, self.parse(number).and_then(|it| verified(work(it.borrow_dependent()), it.borrow_owner())))
    }

    fn parse(&self, number: usize) -> Outcome<Arc<Parsed>> {
        let place = &self.places[number];
        self.parsed.get(number, || Ok(Parsed::try_new(self.load(number)?, |bytes| place.parse(bytes))?))
    }
}

fn verified<T>(outcome: Outcome<T>, bytes: &Loaded) -> Outcome<T> {
    bytes.verify()?;
    outcome
}

#[pymethods]
impl Code {
    fn data<'py>(&self, py: Python<'py>, number: usize) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = py.detach(|| self.at(number, self.load(number)))?;
        self.at(number, verified(Ok(PyBytes::new(py, &bytes)), &bytes))
    }

    fn metadata<'py>(&self, py: Python<'py>, number: usize) -> PyResult<Bound<'py, PyAny>> {
        metadata::to_python(py, py.detach(|| self.with_bytes(number, metadata::read))?)
    }

    fn kernels(&self, py: Python, number: usize) -> PyResult<String> {
        py.detach(|| self.with_object(number, |object| Ok(serde_json::to_string(object.kernels())?)))
    }

    /// Those of every kernel, by its name.
    fn arguments(&self, py: Python, number: usize) -> PyResult<String> {
        py.detach(|| self.with_object(number, |object| Ok(serde_json::to_string(&details::arguments(object)?)?)))
    }

    fn descriptor(&self, py: Python, number: usize, kernel: &str) -> PyResult<Vec<(String, i64)>> {
        let settings = py.detach(|| self.with_object(number, |object| Ok(details::descriptor(object, kernel))))?;
        Ok(settings.into_iter().map(|setting| (setting.name.into(), setting.value)).collect())
    }

    /// The text, the warnings, and why the text does not give the code object back.
    fn source(&self, py: Python, number: usize) -> PyResult<(Vec<u8>, Vec<String>, Option<String>)> {
        let source = on_all_cores(py, || self.with_bytes(number, hsaco_source::Source::of))?;
        Ok((source.text, source.warnings, source.mismatch))
    }

    fn instructions(&self, py: Python, number: usize, kernel: &str) -> PyResult<Vec<Instruction>> {
        let instructions =
            py.detach(|| self.with_object(number, |object| Ok(details::instructions(object, kernel)?)))?;
        Ok(instructions.into_iter().map(instruction_fields).collect())
    }

    fn explain(&self, py: Python, number: usize, kernel: &str) -> PyResult<String> {
        py.detach(|| self.with_object(number, |object| Ok(serde_json::to_string(&object.explain(kernel)?)?)))
    }

    fn graph(&self, py: Python, number: usize, kernel: &str) -> PyResult<Vec<u8>> {
        let mut graph = Vec::new();
        py.detach(|| self.with_object(number, |object| Ok(write_dot(&object.explain(kernel)?, &mut graph)?)))?;
        Ok(graph)
    }

    fn page(&self, py: Python, number: usize, kernel: &str) -> PyResult<Vec<u8>> {
        on_all_cores(py, || self.with_bytes(number, |bytes| self.places[number].page(bytes, kernel)))
    }

    fn disassemble(&self, py: Python, number: usize, kernel: Option<&str>, encoding: bool) -> PyResult<String> {
        on_all_cores(py, || self.with_bytes(number, |bytes| listing(bytes, kernel, encoding)))
    }
}

fn instruction_fields((instruction, operands): (hsaco::analysis::Instruction, Vec<details::Operand>)) -> Instruction {
    let operands = operands.into_iter().map(|it| (it.kind, it.register, it.value, it.count, it.is_read, it.is_written));
    (instruction.address, instruction.bytes, instruction.text, instruction.branch_target, operands.collect())
}

fn listing(bytes: &[u8], kernel: Option<&str>, encoding: bool) -> Outcome<String> {
    let mut listing = Listing::new(Elf::parse(bytes)?, |name| kernel.is_none_or(|kernel| kernel.as_bytes() == name))?;
    listing.encodings = encoding;
    let mut text = Vec::new();
    listing.write(&mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The value that was made last. No one waits for it: after a fork, the thread that has it locked may be gone.
struct Recent<K, V>(Mutex<Option<(K, Arc<V>)>>);

impl<K: PartialEq, V> Recent<K, V> {
    fn new() -> Self {
        Self(Mutex::new(None))
    }

    fn get(&self, key: K, make: impl FnOnce() -> Outcome<V>) -> Outcome<Arc<V>> {
        if let Ok(Some((known, value))) = self.0.try_lock().as_deref()
            && *known == key
        {
            return Ok(value.clone());
        }
        let value = Arc::new(make()?);
        if let Ok(mut recent) = self.0.try_lock() {
            *recent = Some((key, value.clone()));
        }
        Ok(value)
    }
}
