//! The command line of `llvm-mc`.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use hsaco_abi::metadata::scalar;
use hsaco_asm::{CODE_OBJECT_VERSIONS, Os, Style, Target};
use hsaco_gpu::target;
use hsaco_isa::{Dialect, Habits, Isa, Processor};

use crate::options::{Argument, Flag, Options};
use crate::{Console, Failure};

#[derive(Clone, Copy)]
enum Id {
    Assemble,
    Disassemble,
    Hex,
    Output,
    FileType,
    Triple,
    Arch,
    Cpu,
    Features,
    CodeObjectVersion,
    GenericVersion,
    Include,
    Define,
    ShowEncoding,
    CommentColumn,
    PreserveComments,
    NoWarnings,
    FatalWarnings,
    Debug,
    DwarfVersion,
    CompilationFolder,
    NoEffect,
    NoEffectValue,
}

static OPTIONS: Options<Id> = Options {
    usage: "[options] <input file>",
    flags: &[
        Flag::switch(Id::Assemble, &["assemble"], "Assemble (the default)"),
        Flag::switch(Id::Disassemble, &["disassemble"], "Disassemble bytes that are written as numbers"),
        Flag::switch(Id::Hex, &["hex"], "Read the bytes to disassemble as plain hexadecimal digits"),
        Flag::path(Id::Output, &["o"], "file", "Write here, not to standard output"),
        Flag::value(Id::FileType, &["filetype"], "asm|obj|null", "What to write (default: asm)"),
        Flag::value(Id::Triple, &["triple"], "triple", "Such as amdgcn-amd-amdhsa"),
        Flag::value(Id::Arch, &["arch"], "amdgcn", "The architecture, in place of the triple's"),
        Flag::value(Id::Cpu, &["mcpu"], "name", "The processor, such as gfx942"),
        Flag::value(Id::Features, &["mattr"], "+a,-b", "Turn features on or off"),
        Flag::value(
            Id::CodeObjectVersion,
            &["amdhsa-code-object-version"],
            "4|5|6",
            "Unless the source says (default: 6)",
        ),
        Flag::value(Id::GenericVersion, &["amdgpu-force-generic-version"], "number", "For the header's flags"),
        Flag::path(Id::Include, &["I"], "folder", "Look for included files here too"),
        Flag::value(Id::Define, &["defsym"], "name=number", "Set a symbol"),
        Flag::switch(Id::ShowEncoding, &["show-encoding"], "Show each instruction's bytes"),
        Flag::value(Id::CommentColumn, &["comment-column"], "number", "Where comments start (default: 40)"),
        Flag::switch(Id::PreserveComments, &["preserve-comments"], "Keep the source's comments"),
        Flag::switch(Id::NoWarnings, &["no-warn", "W"], "Print no warnings"),
        Flag::switch(Id::FatalWarnings, &["fatal-warnings"], "Take warnings for errors"),
        Flag::switch(Id::Debug, &["g"], "Describe the lines of the source to debuggers, in an object"),
        Flag::value(Id::DwarfVersion, &["dwarf-version"], "2..5", "The version of the debug tables (default: 4)"),
        Flag::value(
            Id::CompilationFolder,
            &["fdebug-compilation-dir"],
            "folder",
            "The folder that the line table names",
        ),
        Flag::switch(Id::NoEffect, &["position-independent", "no-deprecated-warn", "mc-relax-all"], "No effect"),
        Flag::value(Id::NoEffectValue, &["asm-macro-max-nesting-depth"], "number", "No effect: the limit is fixed"),
    ],
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    Assembly,
    Object,
    Null,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Warnings {
    Shown,
    Hidden,
    Fatal,
}

pub struct Settings {
    pub input: PathBuf,
    pub output: PathBuf,
    pub disassemble: bool,
    pub hex: bool,
    pub file_type: FileType,
    pub style: Style,
    pub warnings: Warnings,
    pub include_folders: Vec<PathBuf>,
    pub definitions: Vec<(String, i64)>,
    pub describes_source: bool,
    pub dwarf_version: u16,
    pub compilation_folder: Option<String>,
    triple: String,
    arch: Option<String>,
    cpu: String,
    features: Vec<String>,
    code_object_version: Option<u32>,
    generic_version: u8,
}

fn number(text: &str, range: RangeInclusive<u32>, what: &str) -> Result<u32, Failure> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| {
        Failure::Message(format!("{what} must be from {} to {}, not '{text}'", range.start(), range.end()))
    })
}

fn check_architecture(name: &str, dialect: Dialect) -> Result<(), Failure> {
    let message = match name {
        "amdgcn" => return Ok(()),
        _ if !target::is_gpu_architecture(name) => format!("only amdgcn is supported, not '{name}'"),
        _ if Habits::of(dialect).contains(Habits::PARSES_TARGET) => return Ok(()),
        _ => format!("'{name}' is an architecture of LLVM 23: set HSACO_LLVM_VERSION=23"),
    };
    Err(Failure::Message(message))
}

fn definition(text: &str) -> Result<(String, i64), Failure> {
    let (name, value) = text.split_once('=').unwrap_or_default();
    let value =
        scalar::signed(value.as_bytes()).or_else(|| scalar::unsigned(value.as_bytes()).map(|value| value as i64));
    let definition = value.filter(|_| !name.is_empty()).map(|value| (name.to_owned(), value));
    definition.ok_or_else(|| Failure::Message(format!("--defsym takes NAME=NUMBER, not '{text}'")))
}

impl Settings {
    pub fn read(words: &[OsString], console: &mut Console) -> Result<Self, Failure> {
        let mut settings = Self {
            input: "-".into(),
            output: "-".into(),
            disassemble: false,
            hex: false,
            file_type: FileType::Assembly,
            style: Style { show_encoding: false, comment_column: 40, preserve_comments: false },
            warnings: Warnings::Shown,
            include_folders: Vec::new(),
            definitions: Vec::new(),
            describes_source: false,
            dwarf_version: 4,
            compilation_folder: None,
            triple: String::new(),
            arch: None,
            cpu: String::new(),
            features: Vec::new(),
            code_object_version: None,
            generic_version: 0,
        };
        let mut has_input = false;
        for argument in OPTIONS.parse(words, console)? {
            match argument {
                Argument::Flag(id, value) => settings.set(id, value)?,
                Argument::Path(Id::Output, path) => settings.output = path,
                Argument::Path(_, folder) => settings.include_folders.push(folder),
                Argument::Input(_) if has_input => {
                    return Err(Failure::Message("there can be only one input file".into()));
                }
                Argument::Input(path) => (settings.input, has_input) = (path.into(), true),
            }
        }
        if settings.disassemble && settings.file_type == FileType::Object {
            return Err(Failure::Message("-disassemble cannot write an object file".into()));
        }
        if settings.describes_source && settings.file_type == FileType::Assembly {
            return Err(Failure::Message("-g needs -filetype=obj".into()));
        }
        Ok(settings)
    }

    fn set(&mut self, id: Id, value: String) -> Result<(), Failure> {
        match id {
            Id::Assemble => self.disassemble = false,
            Id::Disassemble => self.disassemble = true,
            Id::Hex => self.hex = true,
            Id::FileType => {
                self.file_type = match &*value {
                    "asm" => FileType::Assembly,
                    "obj" => FileType::Object,
                    "null" => FileType::Null,
                    _ => return Err(Failure::Message(format!("-filetype takes asm, obj or null, not '{value}'"))),
                }
            }
            Id::Triple => self.triple = value,
            Id::Arch => self.arch = Some(value),
            Id::Cpu => self.cpu = value,
            Id::Features => self.features.extend(value.split(',').filter(|name| !name.is_empty()).map(String::from)),
            Id::CodeObjectVersion => {
                self.code_object_version = Some(number(&value, CODE_OBJECT_VERSIONS, "the code object version")?);
            }
            Id::GenericVersion => self.generic_version = number(&value, 0..=255, "the generic version")? as u8,
            Id::Define => self.definitions.push(definition(&value)?),
            Id::ShowEncoding => self.style.show_encoding = true,
            Id::CommentColumn => self.style.comment_column = number(&value, 0..=1000, "the comment column")? as usize,
            Id::PreserveComments => self.style.preserve_comments = true,
            Id::NoWarnings => self.warnings = Warnings::Hidden,
            Id::FatalWarnings if self.warnings == Warnings::Shown => self.warnings = Warnings::Fatal,
            Id::Debug => self.describes_source = true,
            Id::DwarfVersion => self.dwarf_version = number(&value, 2..=5, "the DWARF version")? as u16,
            Id::CompilationFolder => self.compilation_folder = Some(value),
            Id::Output | Id::Include | Id::FatalWarnings | Id::NoEffect | Id::NoEffectValue => {}
        }
        Ok(())
    }

    /// `system` is the triple without its architecture.
    fn host(&self, system: &str) -> Result<Target, Failure> {
        let is_elf = system.is_empty() || ["-linux", "-elf", "-freebsd"].iter().any(|name| system.contains(name));
        if !is_elf || system.ends_with("x32") || self.disassemble || self.file_type == FileType::Assembly {
            return Err(Failure::Message(
                "for x86_64, only ELF objects of data can be made, with -filetype=obj".into(),
            ));
        }
        Ok(Target::host())
    }

    /// Like LLVM, this warns of a processor or feature that it does not know, and goes on without it.
    pub fn target(&self, console: &mut Console) -> Result<Target, Failure> {
        let (arch, rest) = self.triple.split_at(self.triple.find('-').unwrap_or(self.triple.len()));
        let arch = self.arch.as_deref().unwrap_or(arch);
        match arch {
            "x86_64" | "x86-64" => return self.host(rest),
            "" => return Err(Failure::Message("name a target, as in -triple=amdgcn-amd-amdhsa -mcpu=gfx942".into())),
            _ => check_architecture(arch, console.dialect)?,
        }
        let (triple, named) = (format!("{arch}{rest}"), Processor::named(&self.cpu));
        if named.is_none() && !self.cpu.is_empty() {
            writeln!(console.err, "'{}' is not a recognized processor for this target (ignoring processor)", self.cpu)?;
        }
        let unnamed = Processor::unnamed(Os::of_triple(&triple) == Os::Hsa);
        let processor = named.or(target::implied_by(arch)).unwrap_or(unnamed);
        let mut isa = Isa::new(processor).with_dialect(console.dialect);
        for feature in &self.features {
            let (name, on) = (feature.trim_start_matches(['+', '-']), !feature.starts_with('-'));
            if name == "xnack" && !processor.has_xnack || name == "sramecc" && !processor.has_sramecc {
                let setting = if on { "On" } else { "Off" };
                writeln!(
                    console.err,
                    "warning: {name} '{setting}' was requested for a processor that does not support it!"
                )?;
            }
            if !isa.set_feature(name, on) {
                writeln!(console.err, "'{feature}' is not a recognized feature for this target (ignoring feature)")?;
            }
        }
        let mut target = Target::new(&triple, isa);
        target.code_object_version = self.code_object_version.unwrap_or(target.code_object_version);
        target.generic_version = Some(self.generic_version).filter(|&version| version != 0);
        Ok(target)
    }
}
