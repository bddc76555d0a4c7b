//! `lint` over containers and sources.

use std::io;
use std::path::{Path, PathBuf};

use hsaco_asm::Assembler;
use hsaco_container::{Entry, Found, Origin, Payload, Search};
use hsaco_elf::Elf;
use hsaco_gpu::TargetId;
use hsaco_io::{Kind, Region, read_include, text};
use hsaco_lint::{Report, Rule, Settings, set_file, unchecked};

use crate::Inputs;
use crate::inputs::Files;

const TARGET_DIRECTIVE: &[u8] = b".amdgcn_target";

/// Settings for finding missing waits, hazards, unset registers and what keeps a kernel from launching.
#[derive(Clone, Debug)]
pub struct Linter {
    settings: Settings,
    include_folders: Option<Vec<PathBuf>>,
    definitions: Vec<(String, i64)>,
    wave64: bool,
}

impl Default for Linter {
    fn default() -> Self {
        Self::new()
    }
}

impl Linter {
    /// The default settings: errors and warnings, by every rule.
    pub fn new() -> Self {
        let settings = Settings { uses_threads: true, ..Settings::default() };
        Self { settings, include_folders: None, definitions: Vec::new(), wave64: false }
    }

    /// Reports notes too.
    #[must_use]
    pub fn pedantic(mut self, pedantic: bool) -> Self {
        self.settings.pedantic = pedantic;
        self
    }

    /// Silences a rule, unless it is also denied.
    #[must_use]
    pub fn allow(mut self, rule: &'static Rule) -> Self {
        self.settings.allowed.push(rule);
        self
    }

    /// Makes every finding of a rule an error.
    #[must_use]
    pub fn deny(mut self, rule: &'static Rule) -> Self {
        self.settings.denied.push(rule);
        self
    }

    /// Lets sources include files, from the current folder and then from these.
    #[must_use]
    pub fn include_folders(self, folders: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        Self { include_folders: Some(folders.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets a symbol in sources.
    #[must_use]
    pub fn define(mut self, name: &str, value: i64) -> Self {
        self.definitions.push((name.into(), value));
        self
    }

    /// Assembles sources for waves of 64 lanes on the GPUs whose default is 32.
    #[must_use]
    pub fn wave64(self, wave64: bool) -> Self {
        Self { wave64, ..self }
    }

    /// Checks the code in some files, on all cores.
    ///
    /// A file that is given by itself and is text counts as assembly source. If it has no `.amdgcn_target`, it is
    /// checked for each GPU of [`Inputs::only_gpus`].
    pub fn check(&self, inputs: &Inputs) -> Report {
        let mut report = Report::default();
        let paths = match &inputs.files {
            Files::Open(origin, file) => return self.check_file(origin, Ok(file.clone()), inputs),
            Files::Paths(paths) => paths,
        };
        // Containers are searched together, because the code of one may lie in another.
        let are_containers: Vec<_> = paths.iter().map(|path| (path, is_container(path))).collect();
        for run in are_containers.chunk_by(|a, b| a.1 && b.1) {
            report.extend([match run {
                [(path, false)] => self.check_file(&Origin::new(path), Region::open(path), inputs),
                _ => self.check_search(Search::new(&Vec::from_iter(run.iter().map(|it| it.0))), inputs),
            }]);
        }
        report
    }

    fn check_file(&self, origin: &Origin, file: io::Result<Region>, inputs: &Inputs) -> Report {
        let outcome = file.and_then(|file| match is_text(&file)? {
            true => file.with_bytes(|source| self.check_source(&source_name(origin), source, inputs)),
            false => Ok(self.check_search(Search::within(origin.clone(), file), inputs)),
        });
        outcome.unwrap_or_else(|error| damaged(format!("{origin}: {error}")))
    }

    fn check_search(&self, search: Search, inputs: &Inputs) -> Report {
        let found = search.map_all(|bundle| {
            inputs.reach(&bundle);
            let mut entries = bundle.entries();
            entries.retain(|entry| entry.as_ref().map_or(true, |it| inputs.wants_target(it.row.target.as_ref())));
            entries.into_iter().map(|entry| self.check_entry(&entry?, inputs)).collect()
        });
        let mut report = Report::default();
        report.extend(found.into_iter().map(|found| found.unwrap_or_else(damaged)));
        report
    }

    fn check_entry(&self, entry: &Entry, inputs: &Inputs) -> Found<Report> {
        let mut report = Report::default();
        match entry.payload {
            Payload::CodeObject => {
                report =
                    entry.read(|bytes| hsaco_lint::lint_only(bytes, &self.settings, &|it| inputs.wants_kernel(it)))?;
            }
            Payload::Bitcode | Payload::SpirV => {
                let reason = "it is not machine code yet, but bitcode or SPIR-V".into();
                report.unchecked.push(unchecked(Some(entry.row.target_name()), None, reason));
            }
        }
        set_file(&mut report, &entry.origin.path.to_string_lossy(), &entry.origin.members);
        Ok(report)
    }

    fn check_source(&self, name: &str, source: &[u8], inputs: &Inputs) -> Report {
        let mut report = Report::default();
        for gpu in gpus_for(source, &inputs.gpus) {
            let assembler = self.assembler(gpu);
            match hsaco_build::lint_source(&assembler, (name, source), &self.settings, &|it| inputs.wants_kernel(it)) {
                Ok((found, object)) if inputs.wants_target(target_of(&object).as_ref()) => report.extend([found]),
                Ok(_) => {}
                Err(error) => report.extend([damaged(error)]),
            }
        }
        report
    }

    pub(crate) fn assembler(&self, gpu: Option<&TargetId>) -> Assembler<'_> {
        let mut assembler = Assembler::new().wave64(self.wave64);
        if let Some(gpu) = gpu {
            assembler = assembler.target(gpu.clone());
        }
        if let Some(folders) = &self.include_folders {
            assembler = assembler.includes(|name| read_include(name, folders));
        }
        self.definitions.iter().fold(assembler, |assembler, (name, value)| assembler.define(name, *value))
    }
}

/// Those to assemble a source for. `None` leaves it to the source.
pub(crate) fn gpus_for<'a>(source: &[u8], wanted: &'a [TargetId]) -> Vec<Option<&'a TargetId>> {
    let names_target = text::decode(source).windows(TARGET_DIRECTIVE.len()).any(|it| it == TARGET_DIRECTIVE);
    if names_target || wanted.is_empty() { vec![None] } else { wanted.iter().map(Some).collect() }
}

/// A pipe can be opened only once, so it is not looked into here.
fn is_container(path: &Path) -> bool {
    path != Path::new("-")
        && (path.is_dir() || path.is_file() && Region::open(path).and_then(|it| is_text(&it)).is_ok_and(|text| !text))
}

/// As `asm` calls it.
fn source_name(origin: &Origin) -> String {
    if *origin.path == *Path::new("-") { "<stdin>".into() } else { origin.to_string() }
}

/// Whether a file is taken to be assembly source.
pub fn is_text(file: &Region) -> io::Result<bool> {
    let start = file.window(0, Kind::START_SIZE).load()?;
    Ok(Kind::of(&start) == Kind::Unknown && !text::decode(&start).contains(&0))
}

fn target_of(code_object: &[u8]) -> Option<TargetId> {
    hsaco_abi::target_of(&Elf::parse(code_object).ok()?)
}

fn damaged(cause: impl ToString) -> Report {
    let mut report = Report::default();
    report.damage.push(cause.to_string());
    report
}
