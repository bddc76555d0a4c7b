//! What the fuzz targets share.

use std::ffi::OsString;
use std::io;

use hsaco_compat::{Console, TOOLS};
use hsaco_isa::Dialect;
use tempfile::NamedTempFile;

pub fn file_with(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    io::Write::write_all(&mut file, bytes).unwrap();
    file
}

/// Runs one of the LLVM-compatible tools on a file with these bytes. Returns its output if it succeeds.
pub fn run(line: &str, input: &[u8]) -> Option<Vec<u8>> {
    let file = file_with(input);
    let words: Vec<OsString> = line.split(' ').map(OsString::from).chain([file.path().into()]).collect();
    let tool = TOOLS.iter().find(|tool| words[0] == tool.command).unwrap();
    let mut out = Vec::new();
    let mut console = Console { program: "tool", dialect: Dialect::Llvm22, out: &mut out, err: &mut io::sink() };
    (tool.run)(&words[1..], &mut console).ok()?;
    Some(out)
}
