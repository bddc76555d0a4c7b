//! What the tools share: how one is declared, where it prints and how it fails.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use hsaco_io::{FileId, Overwritten};
use hsaco_isa::Dialect;

/// One of LLVM's programs.
pub struct Tool {
    /// Its name as a subcommand of `hsaco`.
    pub command: &'static str,
    /// The program names that it answers to.
    pub llvm_names: &'static [&'static str],
    pub about: &'static str,
    pub run: fn(&[OsString], &mut Console) -> Result<(), Failure>,
}

/// Why a tool ends before its work is done.
#[derive(Debug)]
pub enum Failure {
    /// To be printed as `PROGRAM: error: MESSAGE`. The exit code is 1.
    Message(String),
    /// The errors have been printed. The exit code is 1.
    Reported,
    /// `--help` or `--version` has been answered. The exit code is 0.
    Answered,
    /// Standard output or standard error refused a write.
    Console(io::Error),
}

impl Failure {
    /// A failure that concerns one file, in LLVM's form.
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Message(format!("'{}': {cause}", path.display()))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Console(error)
    }
}

/// Where a tool prints.
pub struct Console<'a> {
    /// The name that starts each message.
    pub program: &'a str,
    /// The release of LLVM that the tool stands in for.
    pub dialect: Dialect,
    /// Buffered.
    pub out: &'a mut (dyn Write + Send),
    pub err: &'a mut (dyn Write + Send),
}

impl Console<'_> {
    pub fn llvm_version(&self) -> String {
        format!("{}.1.0", self.dialect.release())
    }

    /// Prints `PROGRAM: warning: MESSAGE`, after all earlier output.
    pub fn warning(&mut self, message: impl Display) -> io::Result<()> {
        self.message("warning", message)
    }

    /// Prints `PROGRAM: error: MESSAGE`, after all earlier output.
    pub fn error(&mut self, message: impl Display) -> io::Result<()> {
        self.message("error", message)
    }

    fn message(&mut self, severity: &str, message: impl Display) -> io::Result<()> {
        self.out.flush()?;
        self.err.write_all(format!("{}: {severity}: {message}\n", self.program).as_bytes())
    }

    /// Writes a whole output file where it is, as LLVM's tools but lld do; `-` is standard output.
    pub fn write_output(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Failure> {
        if path == Path::new("-") {
            return Ok(self.out.write_all(bytes)?);
        }
        overwrite(path, bytes).map_err(|error| Failure::in_file(path, error))
    }
}

fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut output = Overwritten::create(path)?;
    output.file().write_all(bytes)?;
    output.finish();
    Ok(())
}

/// After a failure, removes the output of an earlier run, as LLVM does. Unlike LLVM, it spares the input.
pub fn discard_output(output: &Path, input: &Path) {
    if output != Path::new("-") && !FileId::is_among(output, [input]) {
        Overwritten::discard(output);
    }
}
