//! Assembling and linking, on the calling thread.

use hsaco::asm::Assembler;
use hsaco::link::{Error, Linked, Linker};
use hsaco_io::read_include;

use crate::input::File;
use crate::options::Options;
use crate::outcome::{Outcome, Refusal};

pub fn assemble(source: &File, options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    let diagnostics = match assembler(options)?.assemble(&source.name, source.bytes) {
        Ok(assembled) => {
            outcome.set_data(assembled.object);
            assembled.warnings
        }
        Err(error) => error.diagnostics,
    };
    diagnostics.iter().for_each(|diagnostic| outcome.add_diagnostic(diagnostic));
    Ok(())
}

pub fn link(files: &[File], options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    record(linker(options).link(&named(files)), outcome);
    Ok(())
}

pub fn build(files: &[File], options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    record(linker(options).build(&assembler(options)?, &named(files)), outcome);
    Ok(())
}

fn assembler(options: &Options) -> Result<Assembler<'_>, Refusal> {
    let mut assembler = Assembler::new().wave64(options.wave64);
    match &options.gpus[..] {
        [] => {}
        [gpu] => assembler = assembler.target(gpu.clone()),
        _ => return Err("a source is assembled for one GPU, and --gpu names several".into()),
    }
    if !options.include_folders.is_empty() {
        assembler = assembler.includes(|name| read_include(name, &options.include_folders));
    }
    if let Some(version) = options.code_object_version {
        assembler = assembler.code_object_version(version);
    }
    Ok(options.definitions.iter().fold(assembler, |assembler, (name, value)| assembler.define(name, *value)))
}

fn linker(options: &Options) -> Linker {
    Linker::new().allow_undefined(options.allow_undefined).gc_sections(options.gc_sections)
}

fn named<'a>(files: &'a [File]) -> Vec<(&'a str, &'a [u8])> {
    files.iter().map(|file| (&*file.name, file.bytes)).collect()
}

fn record(linked: Result<Linked, Error>, outcome: &mut Outcome) {
    let (diagnostics, warnings, errors) = match linked {
        Ok(linked) => {
            outcome.set_data(linked.code_object);
            (linked.diagnostics, linked.warnings, Vec::new())
        }
        Err(error) => (error.diagnostics, error.warnings, error.errors),
    };
    diagnostics.iter().for_each(|diagnostic| outcome.add_diagnostic(diagnostic));
    warnings.iter().for_each(|warning| outcome.warn(warning));
    errors.iter().for_each(|error| outcome.error(error));
}
