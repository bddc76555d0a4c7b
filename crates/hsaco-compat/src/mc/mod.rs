//! `llvm-mc`: assembles, lists or disassembles.

mod disassemble;
mod settings;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use hsaco_asm::{Job, Outcome, Preprocessor, Product, Severity, Target};
use hsaco_io::{Loaded, read_include, text};
pub use settings::Settings;
use settings::{FileType, Warnings};

use crate::tool::discard_output;
use crate::{Console, Failure, Tool};

pub const MC: Tool = Tool {
    command: "mc",
    llvm_names: &["llvm-mc"],
    about: "Assemble, or disassemble bytes given as text, like llvm-mc",
    run,
};

fn run(words: &[OsString], console: &mut Console) -> Result<(), Failure> {
    let settings = Settings::read(words, console)?;
    let target = settings.target(console)?;
    let outcome = translate(&settings, target, &open(&settings.input)?, Preprocessor::Ignored, console)?;
    // What was sound of a listing is still shown, but a file is written only if all is well.
    let to_terminal = settings.output == Path::new("-") && settings.file_type == FileType::Assembly;
    if !outcome.failed || to_terminal {
        console.write_output(
            &settings.output,
            if settings.file_type == FileType::Null { &[] } else { &outcome.product },
        )?;
    }
    if outcome.failed {
        discard_output(&settings.output, &settings.input);
        return Err(Failure::Reported);
    }
    Ok(())
}

pub fn open(input: &Path) -> Result<Loaded, Failure> {
    Loaded::open(input).map_err(|error| Failure::in_file(input, error))
}

/// Makes the product of an input, and prints the diagnostics.
pub fn translate(
    settings: &Settings,
    target: Target,
    file: &Loaded,
    preprocessor: Preprocessor,
    console: &mut Console,
) -> Result<Outcome, Failure> {
    let source = text::decode(file);
    let name = if settings.input == Path::new("-") { "<stdin>".into() } else { settings.input.to_string_lossy() };
    let mut outcome = if settings.disassemble {
        disassemble::run(&target.isa, &name, &source, settings)
    } else {
        let job = Job {
            target,
            definitions: &settings.definitions,
            includes: &|name| read_include(name, &settings.include_folders),
            product: match settings.file_type {
                FileType::Assembly => Product::Listing(settings.style),
                FileType::Object => Product::Object,
                FileType::Null => Product::Nothing,
            },
            dwarf_version: settings.dwarf_version,
            directory: &settings.compilation_folder.clone().unwrap_or_else(current_folder),
            describes_source: settings.describes_source,
            preprocessor,
            uses_threads: true,
        };
        job.run(&name, &source)
    };
    file.verify().map_err(|error| Failure::in_file(&settings.input, error))?;
    report(&mut outcome, settings.warnings, console)?;
    Ok(outcome)
}

fn current_folder() -> String {
    std::env::current_dir().map(|path| path.display().to_string()).unwrap_or_default()
}

fn report(outcome: &mut Outcome, warnings: Warnings, console: &mut Console) -> io::Result<()> {
    let mut text = String::new();
    for diagnostic in &mut outcome.diagnostics {
        match (diagnostic.severity, warnings) {
            (Severity::Warning, Warnings::Hidden) => continue,
            (Severity::Warning, Warnings::Fatal) => (diagnostic.severity, outcome.failed) = (Severity::Error, true),
            _ => {}
        }
        text += &format!("{diagnostic}\n");
    }
    console.err.write_all(text.as_bytes())?;
    console.out.write_all(&outcome.printed)
}
