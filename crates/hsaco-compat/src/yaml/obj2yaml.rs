//! `obj2yaml`: describes a binary file.

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;

use hsaco_elf::Elf;
use hsaco_io::Region;

use super::{coff, from_elf, offload};
use crate::options::{Argument, Flag, Options};
use crate::tool::discard_output;
use crate::{Console, Failure, Tool};

pub const OBJ2YAML: Tool =
    Tool { command: "obj2yaml", llvm_names: &["obj2yaml"], about: "Describe an object file in YAML", run };

const LIKELY_TEXT_PER_BYTE: usize = 3;

static OPTIONS: Options<()> = Options {
    usage: "[options] <input file>",
    flags: &[Flag::path((), &["o"], "file", "Where to write (default: standard output)")],
};

fn run(words: &[OsString], console: &mut Console) -> Result<(), Failure> {
    let (mut input, mut output) = (None, PathBuf::from("-"));
    for argument in OPTIONS.parse(words, console)? {
        match argument {
            Argument::Path((), path) => output = path,
            Argument::Flag(..) => {}
            Argument::Input(path) => super::set_only_input(&mut input, path)?,
        }
    }
    let input = input.unwrap_or_else(|| "-".into());
    match Region::open(&input).and_then(|file| file.with_bytes(describe)).unwrap_or_else(|error| Err(error.into())) {
        Ok(text) => console.write_output(&output, &text),
        Err(cause) => {
            discard_output(&output, &input);
            writeln!(console.err, "Error reading file: {}: {cause}", input.display())?;
            Err(Failure::Reported)
        }
    }
}

fn describe(bytes: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let likely_length = LIKELY_TEXT_PER_BYTE * bytes.len();
    if Elf::has_magic(bytes) {
        Ok(from_elf::describe(Elf::parse(bytes)?)?.to_yaml("ELF", likely_length))
    } else if bytes.starts_with(offload::MAGIC) {
        Ok(offload::describe(bytes)?.to_yaml("Offload", likely_length))
    } else if coff::has_magic(bytes) {
        Ok(coff::describe(bytes)?.to_yaml("COFF", likely_length))
    } else {
        Err("The file was not recognized as a valid object file: it is not ELF, COFF or an offload binary".into())
    }
}
