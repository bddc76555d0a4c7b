//! The C library. `include/hsaco.h` is made from this crate, so the comments on what is public are written for C.
//!
//! The jobs in `toolchain` and `inspect` are safe code: `input` has read the pointers for them.
#![allow(unsafe_code)]
// The header states the conditions once, for every function.
#![allow(clippy::missing_safety_doc)]

mod guard;
mod input;
mod inspect;
mod options;
mod outcome;
mod records;
mod toolchain;

use std::ffi::c_char;
use std::ptr;

use input::{Input, run_on_all, run_on_one};
use outcome::{Outcome, Status};
use records::{Diagnostic, Kernel, Object};

/// The library's version, such as "0.1.0". It is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn hsaco_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Assembles one source. The data is an object file, for hsaco_link.
///
/// Options: --gpu=GPU, if the source has no .amdgcn_target; --defsym=NAME=NUMBER; --wave64; --code-object-version=N;
/// --include=DIR, without which a source can read no file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_assemble(source: *const Input, options: *const *const c_char) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_one(source, options, options::ASSEMBLE, toolchain::assemble) }
}

/// Links object files and archives. The data is a code object that the runtime can load.
///
/// Options: --allow-undefined, --gc-sections.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_link(inputs: *const Input, count: usize, options: *const *const c_char) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_all(inputs, count, options, options::LINK, toolchain::link) }
}

/// Assembles the inputs that are source, links them with the rest, and warns of what would fail on a GPU. The data is
/// a code object that the runtime can load.
///
/// Options: those of hsaco_assemble and hsaco_link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_build(
    inputs: *const Input,
    count: usize,
    options: *const *const c_char,
) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_all(inputs, count, options, options::BUILD, toolchain::build) }
}

/// Finds the code objects in a code object, bundle, library, archive or package. The result has objects.
///
/// Options: --gpu=GPU, for only the code that runs on one of these.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_list(file: *const Input, options: *const *const c_char) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_one(file, options, options::LIST, inspect::list) }
}

/// The same as hsaco_list, and each object has its data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_extract(file: *const Input, options: *const *const c_char) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_one(file, options, options::LIST, inspect::extract) }
}

/// Lists the instructions in any file that hsaco_list takes. The data is the text of `hsaco disasm`.
///
/// Options: --gpu=GPU; --kernel=NAME, for only the functions with these mangled names; --encoding; --threads=N.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_disassemble(file: *const Input, options: *const *const c_char) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_one(file, options, options::DISASSEMBLE, inspect::disassemble) }
}

/// Reads what each kernel uses, in any file that hsaco_list takes. The result has kernels, and the data is the JSON of
/// `hsaco kernels`.
///
/// Options: --gpu=GPU, --kernel=NAME, --threads=N.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_kernels(file: *const Input, options: *const *const c_char) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_one(file, options, options::KERNELS, inspect::kernels) }
}

/// Tells by its status whether the HIP runtime would load a file's code on some GPUs. The data is the JSON of
/// `hsaco check`.
///
/// Options: --gpu=GPU, at least once; --rocm=RELEASE; --threads=N.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_check(file: *const Input, options: *const *const c_char) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_one(file, options, options::CHECK, inspect::check) }
}

/// Finds missing waits, hazards and launch faults, in a source or in any file that hsaco_list takes. Each finding is a
/// diagnostic, and the data is the JSON of `hsaco lint`.
///
/// Options: --gpu=GPU, --kernel=NAME, --pedantic, --allow=RULE, --deny=RULE, --threads=N, and for a source
/// --defsym=NAME=NUMBER, --wave64 and --include=DIR.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_lint(file: *const Input, options: *const *const c_char) -> *mut Outcome {
    // SAFETY: the caller keeps to the header.
    unsafe { run_on_one(file, options, options::LINT, inspect::lint) }
}

/// How the job went.
#[unsafe(no_mangle)]
pub extern "C" fn hsaco_result_status(result: Option<&Outcome>) -> Status {
    result.map_or(Status::Failed, |result| result.status)
}

/// All errors and warnings, as the command prints them. It is "" if there are none.
#[unsafe(no_mangle)]
pub extern "C" fn hsaco_result_messages(result: Option<&Outcome>) -> *const c_char {
    result.map_or(c"".as_ptr(), Outcome::messages)
}

/// What the job made, aligned for any ELF structure, or NULL. A zero byte follows it, so text is a C string. Unless
/// `size` is NULL, it gets the length without that byte.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsaco_result_data(result: Option<&Outcome>, size: *mut usize) -> *const std::ffi::c_void {
    let data = result.and_then(Outcome::data);
    if !size.is_null() {
        // SAFETY: the caller gives room for a number, which need not be set yet.
        unsafe { size.write(data.map_or(0, <[u8]>::len)) };
    }
    data.map_or(ptr::null(), |data| data.as_ptr().cast())
}

/// An error, warning or finding, counted from 0. It is NULL after the last.
#[unsafe(no_mangle)]
pub extern "C" fn hsaco_result_diagnostic(result: Option<&Outcome>, index: usize) -> Option<&Diagnostic> {
    result?.diagnostics.get(index)
}

/// A code object, counted from 0. It is NULL after the last.
#[unsafe(no_mangle)]
pub extern "C" fn hsaco_result_object(result: Option<&Outcome>, index: usize) -> Option<&Object> {
    result?.objects.get(index)
}

/// A kernel, counted from 0. It is NULL after the last.
#[unsafe(no_mangle)]
pub extern "C" fn hsaco_result_kernel(result: Option<&Outcome>, index: usize) -> Option<&Kernel> {
    result?.kernels.get(index)
}

/// Frees a result and all that it points to. NULL does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn hsaco_free(result: Option<Box<Outcome>>) {
    drop(result);
}
