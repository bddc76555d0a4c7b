//! The `hsaco` program. It also answers to the names of LLVM's tools.

mod compat;

use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    compat::run_if_named(&words).unwrap_or_else(|| {
        eprintln!("hsaco: error: no such command");
        ExitCode::from(2)
    })
}
