//! Where `report` and `explain` put their HTML.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use hsaco_io::text::printable;
use hsaco_io::{FileId, Kind, Output, Region};

use crate::terminal::{Error, Terminal};

/// An input can also be a file in a folder, or an archive that a library names.
pub fn spare_inputs(output: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    if output != Path::new("-") && (FileId::is_among(output, inputs) || output.is_file() && is_binary_code(output)) {
        return Err(Error::in_file(output, "the page would replace an input, or another file of binary code"));
    }
    Ok(())
}

fn is_binary_code(path: &Path) -> bool {
    let start = Region::open(path).and_then(|file| file.window(0, Kind::START_SIZE).load());
    start.is_ok_and(|start| Kind::of(&start) != Kind::Unknown)
}

/// Unless the page goes to standard output, that is told `what` was written.
pub fn save(
    output: &Path,
    what: &str,
    terminal: &mut Terminal,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    if output == Path::new("-") {
        return Ok(write(&mut terminal.out)?);
    }
    write_file(output, write).map_err(|error| Error::in_file(output, error))?;
    Ok(writeln!(terminal.out, "wrote {} to {}", printable(what), printable(&output.to_string_lossy()))?)
}

fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = Output::create(path)?;
    let mut out = BufWriter::new(output.file());
    write(&mut out)?;
    out.into_inner()?;
    output.finish()
}
