use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hsaco::TargetId;
use hsaco::asm::{Assembler, Diagnostic};
use hsaco::link::Linker;
use hsaco_io::{FileId, Loaded, Output, find_include, read_include};
use hsaco_link::parse_definition;

use crate::terminal::{Error, Outcome, Terminal};

const OVERWRITES_INPUT: &str = "the output would overwrite this input";

/// Assemble and link sources to a code object that the runtime can load
#[derive(clap::Args, Debug, Default, PartialEq)]
pub struct Options {
    /// Sources, object files or archives; `-` is standard input
    #[arg(required = true, value_name = "SRC")]
    paths: Vec<PathBuf>,

    /// The file to write; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The GPU, such as gfx90a:xnack- or MI300X, if the source has no `.amdgcn_target`
    #[arg(long)]
    gpu: Option<TargetId>,

    /// Only assemble one source, to an object file
    #[arg(short = 'c', long)]
    no_link: bool,

    /// Look for included files here, after the current folder
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    include_folders: Vec<PathBuf>,

    /// Set a symbol
    #[arg(long = "defsym", value_name = "NAME=NUMBER", value_parser = parse_definition)]
    definitions: Vec<(String, i64)>,

    /// Assemble for waves of 64 lanes on gfx10 and later, whose default is 32
    #[arg(long)]
    wave64: bool,

    /// 4, 5 or 6, unless the source says [default: 6]
    #[arg(long, value_name = "N")]
    code_object_version: Option<u32>,

    /// Leave undefined symbols for the loader to find
    #[arg(long, conflicts_with = "no_link")]
    allow_undefined: bool,
}

impl Options {
    /// Reads `SRC -o OUT`. A compiler may run that for each kernel, and clap would take a tenth of the time.
    pub fn of_usual(arguments: &[OsString]) -> Option<Self> {
        let is_path = |word: &OsString| word.as_encoded_bytes().first().is_some_and(|&first| first != b'-');
        let [source, flag, output] = arguments else { return None };
        let is_usual = is_path(source) && flag == "-o" && is_path(output);
        is_usual.then(|| Self { paths: vec![source.into()], output: output.into(), ..Self::default() })
    }

    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        if self.is_output(&self.paths) {
            return Err(Error::in_file(&self.output, OVERWRITES_INPUT));
        }
        let mut files = Vec::new();
        for path in &self.paths {
            let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy() };
            files.push((name, Loaded::open(path).map_err(|error| Error::in_file(path, error))?));
        }
        let inputs: Vec<(&str, &[u8])> = files.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
        let product = match inputs[..] {
            _ if !self.no_link => self.build(&inputs, terminal),
            [(name, source)] => self.assemble(name, source, terminal),
            _ => return Err(Error::Message("-c takes one source".into())),
        };
        for (path, (_, bytes)) in self.paths.iter().zip(&files) {
            bytes.verify().map_err(|error| Error::in_file(path, error))?;
        }
        let Some(bytes) = product else { return Ok(ExitCode::from(2)) };
        if self.output == Path::new("-") {
            terminal.out.write_all(&bytes)?;
        } else {
            Output::write(&self.output, &bytes).map_err(|error| Error::in_file(&self.output, error))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn is_output(&self, inputs: &[PathBuf]) -> bool {
        self.output != Path::new("-") && FileId::is_among(&self.output, inputs)
    }

    fn include(&self, name: &str) -> io::Result<(String, Vec<u8>)> {
        if self.is_output(&[find_include(name, &self.include_folders)?]) {
            return Err(io::Error::other(OVERWRITES_INPUT));
        }
        read_include(name, &self.include_folders)
    }

    fn assembler(&self) -> Assembler<'_> {
        let mut assembler = Assembler::new().wave64(self.wave64).includes(|name| self.include(name));
        if let Some(gpu) = &self.gpu {
            assembler = assembler.target(gpu.clone());
        }
        if let Some(version) = self.code_object_version {
            assembler = assembler.code_object_version(version);
        }
        self.definitions.iter().fold(assembler, |assembler, (name, value)| assembler.define(name, *value))
    }

    fn assemble(&self, name: &str, source: &[u8], terminal: &mut Terminal) -> Option<Vec<u8>> {
        let outcome = hsaco_build::assemble_and_lint(&self.assembler(), name, source);
        let (assembled, warnings) = outcome.map_err(|error| show(&error.diagnostics)).ok()?;
        show(&assembled.warnings);
        warnings.iter().for_each(|warning| terminal.warn(warning));
        Some(assembled.object)
    }

    fn build(&self, inputs: &[(&str, &[u8])], terminal: &mut Terminal) -> Option<Vec<u8>> {
        let outcome = Linker::new().allow_undefined(self.allow_undefined).build(&self.assembler(), inputs);
        let (code_object, diagnostics, warnings, errors) = match outcome {
            Ok(linked) => (Some(linked.code_object), linked.diagnostics, linked.warnings, Vec::new()),
            Err(error) => (None, error.diagnostics, error.warnings, error.errors),
        };
        show(&diagnostics);
        warnings.iter().for_each(|warning| terminal.warn(warning));
        errors.iter().for_each(|error| terminal.error_lines(error));
        code_object
    }
}

pub fn show(diagnostics: &[Diagnostic]) {
    let text: String = diagnostics.iter().map(|diagnostic| format!("{diagnostic}\n")).collect();
    let _ = io::stderr().write_all(text.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::parse_alone;

    #[test]
    fn the_usual_command_line_means_what_it_does_to_clap() {
        let words = ["asm", "a.s", "-o", "a.co"].map(OsString::from);
        assert_eq!(Options::of_usual(&words[1..]).unwrap(), parse_alone(&words).unwrap());
        for other in [["-c", "-o", "a.co"], ["a.s", "-o", "-c"], ["a.s", "-I", "b"], ["a.s", "-o", ""]] {
            assert_eq!(Options::of_usual(&other.map(OsString::from)), None);
        }
    }
}
