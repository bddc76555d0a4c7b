//! `ld.lld`: links object files.

mod flags;
mod settings;

use std::ffi::OsString;

use hsaco::file::Input;
use hsaco::link;

use crate::{Console, Failure, Tool};
use settings::{Settings, Warnings};

pub const LD: Tool =
    Tool { command: "ld", llvm_names: &["ld.lld", "lld"], about: "Link object files, like ld.lld", run };

fn run(words: &[OsString], console: &mut Console) -> Result<(), Failure> {
    let settings = Settings::read(words, console)?;
    let mut files = Vec::new();
    for wanted in &settings.inputs {
        let path = settings.find(wanted)?;
        let unreadable = |error| Failure::Message(format!("cannot open {}: {error}", path.display()));
        files.push((path.display().to_string(), Input::open(&path).map_err(unreadable)?));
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
    match settings.warnings {
        Warnings::Shown => warnings.iter().try_for_each(|warning| console.warning(warning))?,
        Warnings::Fatal => errors.append(&mut warnings),
        Warnings::Hidden => {}
    }
    errors.iter().try_for_each(|error| console.error(error))?;
    if errors.is_empty() { console.write_output(&settings.output, &output) } else { Err(Failure::Reported) }
}
