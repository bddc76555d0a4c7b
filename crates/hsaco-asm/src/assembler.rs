//! The public face of the assembler.

use std::{fmt, io};

use hsaco_gpu::{TargetId, WaveSize};
use hsaco_isa::{Isa, Processor};
use hsaco_lex::{Cursor, SourceLoc};

use super::source::{Sources, Text};
use super::{CODE_OBJECT_VERSIONS, Diagnostic, Includes, Job, Preprocessor, Product, SourceMap, Target, format};

const HSA_TRIPLE: &str = "amdgcn-amd-amdhsa";
const FIRST_LINE: SourceLoc = SourceLoc { file: 0, line: 1, column: 0, call: 0 };

/// Settings for assembling. One value can serve many sources and many threads.
#[derive(Default)]
pub struct Assembler<'a> {
    target: Option<TargetId>,
    wave64: bool,
    code_object_version: Option<u32>,
    definitions: Vec<(String, i64)>,
    includes: Option<Box<Includes<'a>>>,
}

impl fmt::Debug for Assembler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Assembler").field("target", &self.target).finish_non_exhaustive()
    }
}

/// What a sound source gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assembled {
    /// A relocatable ELF file.
    pub object: Vec<u8>,
    /// In the order in which they were found.
    pub warnings: Vec<Diagnostic>,
}

/// What is wrong with a source. It displays as all of its diagnostics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// At least one error, and the warnings too.
    pub diagnostics: Vec<Diagnostic>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}

impl<'a> Assembler<'a> {
    /// The default settings, under which the source must name its GPU and can include no file.
    pub fn new() -> Self {
        Self::default()
    }

    /// The GPU to assemble for. Without one, the source must name it with `.amdgcn_target`.
    #[must_use]
    pub fn target(self, target: TargetId) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Assembles for waves of 64 lanes on the GPUs whose default is 32, which are those from gfx10 on.
    #[must_use]
    pub fn wave64(self, wave64: bool) -> Self {
        Self { wave64, ..self }
    }

    /// From 4 to 6, which is the default. The source's `.amdhsa_code_object_version` overrides it.
    #[must_use]
    pub fn code_object_version(self, version: u32) -> Self {
        Self { code_object_version: Some(version), ..self }
    }

    /// Sets a symbol, which the source cannot set again.
    #[must_use]
    pub fn define(mut self, name: &str, value: i64) -> Self {
        self.definitions.push((name.into(), value));
        self
    }

    /// Serves `.include` and `.incbin`, which fail without it.
    ///
    /// `read` gets the name as the source has it. It returns the name to show in diagnostics, and the contents.
    #[must_use]
    pub fn includes(self, read: impl Fn(&str) -> io::Result<(String, Vec<u8>)> + Send + Sync + 'a) -> Self {
        Self { includes: Some(Box::new(read)), ..self }
    }

    /// Assembles one source, which is UTF-8, or UTF-16 with a byte order mark. `name` is what diagnostics call it.
    ///
    /// It reads what LLVM 22 or 23 does, and writes as 23. A source that needs the C preprocessor is refused.
    pub fn assemble(&self, name: &str, source: &[u8]) -> Result<Assembled, Error> {
        Ok(self.assemble_mapping(name, source, false)?.0)
    }

    pub(crate) fn assemble_mapping(
        &self,
        name: &str,
        source: &[u8],
        wants_map: bool,
    ) -> Result<(Assembled, Option<SourceMap>), Error> {
        let source = &*hsaco_io::text::decode(source);
        let target = self.choose_target(source).map_err(|(place, message)| {
            let mut sources = Sources::default();
            sources.add(name, Text::Given(source));
            sources.error(place, message);
            Error { diagnostics: sources.diagnostics }
        })?;
        let none = |_: &str| Err(io::Error::other("the assembler was given no way to read files"));
        let job = Job {
            target,
            definitions: &self.definitions,
            includes: self.includes.as_deref().unwrap_or(&none),
            product: Product::Object,
            dwarf_version: 4,
            directory: "",
            describes_source: false,
            preprocessor: Preprocessor::for_file(name),
            uses_threads: false,
        };
        let (outcome, map) = job.run_mapping(name, source, wants_map, 0);
        match outcome.failed {
            true => Err(Error { diagnostics: outcome.diagnostics }),
            false => Ok((Assembled { object: outcome.product, warnings: outcome.diagnostics }, map)),
        }
    }

    fn choose_target(&self, source: &[u8]) -> Result<Target, (SourceLoc, String)> {
        let dialect = format::dialect_of(source).map_err(|message| (FIRST_LINE, message))?;
        let (triple, id) = match (declared_target(source), &self.target) {
            (declared, Some(id)) => (declared.map_or(HSA_TRIPLE.into(), |(_, triple, _)| triple), id.clone()),
            (Some((place, triple, id)), None) => (triple, id.parse().map_err(|error| (place, format!("{error}")))?),
            (None, None) => return Err(in_file("no GPU is named, and the source has no '.amdgcn_target'".into())),
        };
        let known = Isa::of(&id).filter(|_| Processor::named(id.processor_name()).is_some());
        let mut isa: Isa = known.ok_or_else(|| in_file(format!("cannot assemble for {id}")))?;
        if let Some(dialect) = dialect {
            isa = isa.with_dialect(dialect);
        }
        if self.wave64 {
            isa = isa.with_wave_size(WaveSize::Wave64);
        }
        let mut target = Target::new(&triple, isa);
        target.keeps_features = true;
        match self.code_object_version {
            Some(version) if CODE_OBJECT_VERSIONS.contains(&version) => target.code_object_version = version,
            Some(version) => return Err(in_file(format!("code object version {version} cannot be written"))),
            None => {}
        }
        Ok(target)
    }
}

fn in_file(message: String) -> (SourceLoc, String) {
    (SourceLoc::default(), message)
}

/// The place, triple and target ID of the first line that is an `.amdgcn_target`.
fn declared_target(source: &[u8]) -> Option<(SourceLoc, String, String)> {
    let mut cursor = Cursor::new(source, FIRST_LINE);
    while !cursor.eat_word(".amdgcn_target") {
        if cursor.is_done() {
            return None;
        }
        cursor.skip_statement();
        cursor.next_line();
    }
    let at = cursor.start();
    let text = String::from_utf8_lossy(cursor.raw_string().ok()?);
    let (triple, id) = hsaco_gpu::target::split_triple(&text)?;
    Some((cursor.place(at), triple.trim_end_matches('-').into(), id.into()))
}
