//! From source to a loadable code object. This crate is internal to hsaco, whose `link` module shows it.

mod lint;

use std::borrow::Cow;
use std::fmt;

use hsaco_asm::{Assembler, Diagnostic, SourceMap};
use hsaco_io::Kind;
use hsaco_link::{Input, Options, Unresolved};
use hsaco_lint::Finding;
pub use lint::{assemble_and_lint, lint_source};

/// Settings for linking. One value can serve many links and many threads.
///
/// By default it links as `ld.lld -shared --no-undefined` does, which is how clang runs it.
#[derive(Clone, Debug, Default)]
pub struct Linker {
    options: Options,
}

/// What a sound link gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Linked {
    /// An ELF file that the runtime can load.
    pub code_object: Vec<u8>,
    /// The linker's warnings, and those of `findings` that are not among `diagnostics`.
    pub warnings: Vec<String>,
    /// If there were sources, the assembler's warnings, and the `findings` about their instructions.
    pub diagnostics: Vec<Diagnostic>,
    /// The errors and warnings of `lint`, after [`Linker::build`].
    pub findings: Vec<Finding>,
}

/// Why there is no code object. It displays as all of its messages.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// The linker's errors. There are none if a source did not assemble.
    pub errors: Vec<String>,
    /// The linker's warnings.
    pub warnings: Vec<String>,
    /// The assembler's errors and warnings, if there were sources.
    pub diagnostics: Vec<Diagnostic>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let warnings = self.warnings.iter().map(|warning| format!("warning: {warning}"));
        let errors = self.errors.iter().map(|error| format!("error: {error}"));
        let lines: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).chain(warnings).chain(errors).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Error {}

impl Error {
    fn of(message: impl ToString) -> Self {
        Self { errors: vec![message.to_string()], warnings: Vec::new(), diagnostics: Vec::new() }
    }
}

impl Linker {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves the symbols that no input defines for the loader to find.
    #[must_use]
    pub fn allow_undefined(mut self, allow: bool) -> Self {
        self.options.unresolved = if allow { Unresolved::Nothing } else { Unresolved::Error };
        self
    }

    /// Leaves out the sections that no exported symbol needs.
    #[must_use]
    pub fn gc_sections(mut self, collect: bool) -> Self {
        self.options.gc_sections = collect;
        self
    }

    /// Links object files and archives. Each comes with the name that messages call it.
    pub fn link(&self, inputs: &[(&str, &[u8])]) -> Result<Linked, Error> {
        if inputs.is_empty() {
            return Err(Error::of("there is nothing to link"));
        }
        let inputs: Vec<_> = inputs.iter().map(|&(name, bytes)| Input::new(name, bytes)).collect();
        match hsaco_link::link(&inputs, &self.options) {
            Ok(hsaco_link::Linked { code_object, warnings }) => {
                Ok(Linked { code_object, warnings, diagnostics: Vec::new(), findings: Vec::new() })
            }
            Err(hsaco_link::Error { errors, warnings }) => Err(Error { errors, warnings, diagnostics: Vec::new() }),
        }
    }

    /// Assembles the inputs that are source, links them with the rest, and warns of what would fail on a GPU.
    pub fn build(&self, assembler: &Assembler, inputs: &[(&str, &[u8])]) -> Result<Linked, Error> {
        let (mut objects, mut maps, mut diagnostics) = (Vec::new(), Vec::new(), Vec::new());
        for &(name, bytes) in inputs {
            if Kind::of(bytes) != Kind::Unknown {
                objects.push((name, Cow::Borrowed(bytes)));
                continue;
            }
            match SourceMap::assemble(assembler, name, bytes) {
                Ok((assembled, map)) => {
                    objects.push((name, assembled.object.into()));
                    maps.push(map);
                    diagnostics.extend(assembled.warnings);
                }
                Err(error) => diagnostics.extend(error.diagnostics),
            }
        }
        if objects.len() < inputs.len() {
            return Err(Error { errors: Vec::new(), warnings: Vec::new(), diagnostics });
        }
        let objects: Vec<_> = objects.iter().map(|(name, bytes)| (*name, &**bytes)).collect();
        match self.link(&objects) {
            Ok(mut linked) => {
                let allows_undefined = matches!(self.options.unresolved, Unresolved::Nothing);
                let findings =
                    lint::warn(&linked.code_object, &maps, allows_undefined, &mut diagnostics, &mut linked.warnings);
                Ok(Linked { diagnostics, findings, ..linked })
            }
            Err(error) => Err(Error { diagnostics, ..error }),
        }
    }
}
