//! From a caller's pointers to a job's arguments.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::slice;

use crate::guard;
use crate::options::{Names, Options};
use crate::outcome::{Outcome, Refusal};

/// A file in memory.
#[repr(C)]
pub struct Input {
    /// What messages call it. It may be NULL.
    pub name: *const c_char,
    /// Its bytes, at any alignment. Source needs no zero at its end.
    pub data: *const c_void,
    /// How many there are.
    pub size: usize,
}

pub struct File<'a> {
    pub name: Cow<'a, str>,
    pub bytes: &'a [u8],
}

type Job<Files> = fn(&Files, &Options, &mut Outcome) -> Result<(), Refusal>;

/// Each pointer must be null, or as the header describes it.
pub unsafe fn run_on_one<'a>(
    input: *const Input,
    options: *const *const c_char,
    names: Names,
    job: Job<File<'a>>,
) -> *mut Outcome {
    guard::catching(|outcome| {
        // SAFETY: the conditions are this function's.
        let (files, words) = unsafe { (files(input, 1)?, words(options)?) };
        job(&files[0], &Options::parse(&words, names)?, outcome)
    })
}

/// Each pointer must be null, or as the header describes it.
pub unsafe fn run_on_all<'a>(
    inputs: *const Input,
    count: usize,
    options: *const *const c_char,
    names: Names,
    job: Job<[File<'a>]>,
) -> *mut Outcome {
    guard::catching(|outcome| {
        // SAFETY: the conditions are this function's.
        let (files, words) = unsafe { (files(inputs, count)?, words(options)?) };
        job(&files, &Options::parse(&words, names)?, outcome)
    })
}

unsafe fn files<'a>(inputs: *const Input, count: usize) -> Result<Vec<File<'a>>, Refusal> {
    let mut files = Vec::new();
    // SAFETY: there are so many inputs.
    for (index, input) in unsafe { array(inputs, count, "the list of inputs") }?.iter().enumerate() {
        let name = if input.name.is_null() {
            format!("<input {index}>").into()
        } else {
            // SAFETY: a name is a C string.
            unsafe { CStr::from_ptr(input.name) }.to_string_lossy()
        };
        // SAFETY: there are so many bytes.
        let bytes = unsafe { array(input.data.cast::<u8>(), input.size, &name) }?;
        files.push(File { name, bytes });
    }
    Ok(files)
}

unsafe fn array<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T], Refusal> {
    if count == 0 {
        return Ok(&[]);
    }
    if start.is_null() {
        return Err(format!("{name}: the pointer is NULL").into());
    }
    if std::alloc::Layout::array::<T>(count).is_err() {
        return Err(format!("{name}: {count} cannot be its size").into());
    }
    // SAFETY: the caller has so many there, and leaves them alone during the call.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

unsafe fn words<'a>(options: *const *const c_char) -> Result<Vec<&'a str>, Refusal> {
    let mut words = Vec::new();
    // SAFETY: the array holds C strings, and then a null pointer.
    unsafe {
        while !options.is_null() && !options.add(words.len()).read().is_null() {
            let word = CStr::from_ptr(options.add(words.len()).read());
            words.push(word.to_str().map_err(|_| format!("the option {word:?} is not UTF-8"))?);
        }
    }
    Ok(words)
}
