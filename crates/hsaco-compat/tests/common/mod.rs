//! Runs a tool in this process.

use std::ffi::OsString;

use hsaco_compat::{Console, Failure, TOOLS};
use hsaco_isa::Dialect;

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub out: Vec<u8>,
    /// The warnings, and the error if it failed.
    pub err: String,
    pub succeeded: bool,
}

/// Runs a command line on a file with these bytes, which the output then calls `name`. `mc-23` stands in for LLVM 23.
pub fn run_on(name: &str, line: &str, input: &[u8]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), input).unwrap();
    let path = file.path().to_str().unwrap();
    let words: Vec<OsString> = line.split_whitespace().chain([path]).map(OsString::from).collect();
    let command = words[0].to_str().unwrap();
    let (command, dialect) = command.strip_suffix("-23").map_or((command, Dialect::Llvm22), |it| (it, Dialect::Llvm23));
    let tool = TOOLS.iter().find(|tool| command == tool.command).unwrap();
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let outcome = (tool.run)(&words[1..], &mut Console { program: "tool", dialect, out: &mut out, err: &mut err });
    if let Err(Failure::Message(message)) = &outcome {
        err.extend(message.bytes());
    }
    // These two may write an object file.
    if !matches!(tool.command, "mc" | "yaml2obj") {
        out = String::from_utf8_lossy(&out).replace(path, name).into();
    }
    Ran { out, err: String::from_utf8_lossy(&err).replace(path, name), succeeded: outcome.is_ok() }
}
