//! Metadata as Python's own dicts, lists and scalars.

use hsaco_abi::metadata::{Key, Value, documents};
use hsaco_elf::Elf;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The lists that the runtime joins when a link has left a note for each input.
const KERNEL_LISTS: [&str; 2] = ["amdhsa.kernels", "Kernels"];

/// One map for all of a code object's notes. But for the kernels, the first note with a key gives its value.
pub fn read(code_object: &[u8]) -> Result<Value, Box<dyn std::error::Error>> {
    let mut joined = std::collections::BTreeMap::new();
    for document in documents(&Elf::parse(code_object)?) {
        let Value::Map(entries) = Value::from_msgpack(&document?)? else { return Err("its metadata is no map".into()) };
        for (key, value) in entries {
            match (joined.get_mut(&key), value) {
                (None, value) => _ = joined.insert(key, value),
                (Some(Value::Array(all)), Value::Array(more)) if KERNEL_LISTS.map(Key::from).contains(&key) => {
                    all.extend(more);
                }
                _ => {}
            }
        }
    }
    Ok(Value::Map(joined))
}

/// The reader has bounded the depth.
pub fn to_python<'py>(py: Python<'py>, value: Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Int(number) => number.into_bound_py_any(py),
        Value::UInt(number) => number.into_bound_py_any(py),
        Value::Nil => Ok(py.None().into_bound(py)),
        Value::Bool(value) => value.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::String(text) => String::from_utf8_lossy(&text).into_bound_py_any(py),
        Value::Binary(bytes) => bytes.into_bound_py_any(py),
        Value::Array(items) => {
            items.into_iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Map(entries) => {
            let dict = PyDict::new(py);
            for (key, value) in entries {
                dict.set_item(to_python(py, value_of(key))?, to_python(py, value)?)?;
            }
            Ok(dict.into_any())
        }
    }
}

fn value_of(key: Key) -> Value {
    match key {
        Key::Int(number) => Value::Int(number),
        Key::UInt(number) => Value::UInt(number),
        Key::Nil => Value::Nil,
        Key::Bool(value) => Value::Bool(value),
        Key::Float(bits) => Value::Float(f64::from_bits(bits)),
        Key::String(text) => Value::String(text),
    }
}
