//! `ld.lld`: links object files.

mod flags;
mod settings;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Write;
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
    let linked = link::link_into(&inputs.collect::<Vec<_>>(), &settings.options, |image, warnings| {
        report(Vec::new(), warnings, &settings, console)?;
        write_output(image, &files, &settings, console)
    });
    linked.unwrap_or_else(|error| {
        verify(&files)?;
        report(error.errors, error.warnings, &settings, console)?;
        Err(Failure::Reported)
    })
}

/// Checks that no input has changed since it was opened.
fn verify(files: &[(String, Loaded)]) -> Result<(), Failure> {
    for (name, bytes) in files {
        bytes.verify().map_err(|error| Failure::Message(format!("cannot read {name}: {error}")))?;
    }
    Ok(())
}

/// Prints the messages, and fails if one is an error.
fn report(
    mut errors: Vec<String>,
    mut warnings: Vec<String>,
    settings: &Settings,
    console: &mut Console,
) -> Result<(), Failure> {
    match settings.warnings {
        Warnings::Shown => warnings.iter().try_for_each(|warning| console.warning(warning))?,
        Warnings::Fatal => errors.append(&mut warnings),
        Warnings::Hidden => {}
    }
    errors.iter().try_for_each(|error| console.error(error))?;
    if errors.is_empty() { Ok(()) } else { Err(Failure::Reported) }
}

/// lld makes a new file, which can be run unless it is an object.
fn write_output(
    image: &link::Image,
    inputs: &[(String, Loaded)],
    settings: &Settings,
    console: &mut Console,
) -> Result<(), Failure> {
    // The image borrows from the inputs, so they are checked after it is read, and before the output has any effect.
    let whole = || {
        let bytes = image.to_vec();
        verify(inputs).map(|()| bytes)
    };
    if settings.output == Path::new("-") {
        return Ok(console.out.write_all(&whole()?)?);
    }
    let failed = |error| Failure::in_file(&settings.output, error);
    let mut output = Output::replacing_link(&settings.output).map_err(failed)?;
    if output.is_direct() {
        output.file().write_all(&whole()?).map_err(failed)?;
    } else {
        if !settings.is_relocatable {
            output.make_executable().map_err(failed)?;
        }
        image.write_to(output.file()).map_err(failed)?;
        verify(inputs)?;
    }
    output.finish_in_two_steps().map_err(failed)
}
