//! `ld.lld`: links object files.

mod flags;
mod settings;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hsaco_io::{Loaded, Output};
use hsaco_link as link;
use settings::{Settings, Warnings};

use crate::{Console, Failure, Tool};

pub const LD: Tool =
    Tool { command: "ld", llvm_names: &["ld.lld", "lld"], about: "Link object files, like ld.lld", run };

fn run(words: &[OsString], console: &mut Console) -> Result<(), Failure> {
    link_with(words, HashMap::default(), console)
}

/// Runs a command line. An input whose name is in `assembled` is that object, and no file.
pub fn link_with(
    words: &[OsString],
    mut assembled: HashMap<PathBuf, Vec<u8>>,
    console: &mut Console,
) -> Result<(), Failure> {
    let settings = Settings::read(words, console)?;
    let mut files = Vec::new();
    for wanted in &settings.inputs {
        let path = settings.find(wanted)?;
        let bytes = assembled.remove(&path).map_or_else(|| Loaded::open(&path), |object| Ok(object.into()));
        let bytes = bytes.map_err(|error| Failure::Message(format!("cannot open {}: {error}", path.display())))?;
        files.push((path.display().to_string(), bytes));
    }
    let inputs = files.iter().zip(&settings.inputs).map(|((name, bytes), wanted)| link::Input {
        name,
        bytes,
        inclusion: wanted.inclusion,
        as_needed: wanted.as_needed,
    });
    let (output, mut errors, mut warnings) = match link::link(&inputs.collect::<Vec<_>>(), &settings.options) {
        Ok(linked) => (linked.code_object, Vec::new(), linked.warnings),
        Err(error) => (Vec::new(), error.errors, error.warnings),
    };
    for (name, bytes) in &files {
        bytes.verify().map_err(|error| Failure::Message(format!("cannot read {name}: {error}")))?;
    }
    match settings.warnings {
        Warnings::Shown => warnings.iter().try_for_each(|warning| console.warning(warning))?,
        Warnings::Fatal => errors.append(&mut warnings),
        Warnings::Hidden => {}
    }
    errors.iter().try_for_each(|error| console.error(error))?;
    if !errors.is_empty() {
        return Err(Failure::Reported);
    }
    if settings.output == Path::new("-") {
        return Ok(console.out.write_all(&output)?);
    }
    write_output(&settings, &output).map_err(|error| Failure::in_file(&settings.output, error))
}

/// lld makes a new file, which can be run unless it is an object.
fn write_output(settings: &Settings, bytes: &[u8]) -> io::Result<()> {
    let mut output = Output::replacing_link(&settings.output)?;
    if !settings.is_relocatable {
        output.make_executable()?;
    }
    output.file().write_all(bytes)?;
    output.finish_in_two_steps()
}
