//! Runs a tool in this process.

use std::ffi::OsString;

use hsaco_compat::{Console, Failure, TOOLS};

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub out: Vec<u8>,
    /// The warnings, and the error if it failed.
    pub err: String,
    pub succeeded: bool,
}

/// Runs a command line on a file with these bytes, which the output then calls `name`.
pub fn run_on(name: &str, line: &str, input: &[u8]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), input).unwrap();
    let path = file.path().to_str().unwrap();
    let words: Vec<OsString> = line.split_whitespace().chain([path]).map(OsString::from).collect();
    let tool = TOOLS.iter().find(|tool| words[0] == tool.command).unwrap();
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let outcome = (tool.run)(&words[1..], &mut Console { program: "tool", out: &mut out, err: &mut err });
    if let Err(Failure::Message(message)) = &outcome {
        err.extend(message.bytes());
    }
    // These two may write an object file.
    if !matches!(tool.command, "mc" | "yaml2obj") {
        out = String::from_utf8_lossy(&out).replace(path, name).into();
    }
    Ran { out, err: String::from_utf8_lossy(&err).replace(path, name), succeeded: outcome.is_ok() }
}
