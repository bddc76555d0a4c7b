//! `clang-offload-bundler`'s command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use clap_lex::OsStrExt;

use super::id::Id;
use crate::options::{Argument, Flag, Options};
use crate::{Console, Failure};

/// Padding is held in memory, so it is bounded. Pages are far smaller.
const LARGEST_ALIGN: u64 = 1 << 26;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    /// With what starts a comment.
    Text(&'static str),
    #[default]
    Binary,
    Object,
    Archive,
}

const FILE_TYPES: &[(&str, FileType)] = &[
    ("i", FileType::Text("//")),
    ("ii", FileType::Text("//")),
    ("cui", FileType::Text("//")),
    ("hipi", FileType::Text("//")),
    ("d", FileType::Text("#")),
    ("ll", FileType::Text(";")),
    ("s", FileType::Text("#")),
    ("bc", FileType::Binary),
    ("gch", FileType::Binary),
    ("ast", FileType::Binary),
    ("o", FileType::Object),
    ("a", FileType::Archive),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Bundle,
    Unbundle,
    List,
}

#[derive(Default)]
pub struct Settings {
    pub mode: Mode,
    pub file_type: FileType,
    pub inputs: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    pub targets: Vec<Id>,
    pub align: u64,
    pub compress: bool,
    pub level: Option<i32>,
    pub allow_missing: bool,
    pub check_archive: bool,
    pub hip_is_openmp: bool,
}

#[derive(Clone, Copy)]
enum Name {
    Do(Mode),
    Type,
    Input,
    Inputs,
    Output,
    Outputs,
    Targets,
    Align,
    Compress,
    Level,
    AllowMissing,
    CheckArchive,
    HipIsOpenMp,
    Verbose,
}

static OPTIONS: Options<Name> = Options {
    usage: "[options]",
    flags: &[
        Flag::switch(Name::Do(Mode::Unbundle), &["unbundle"], "Write an entry for each target"),
        Flag::switch(Name::Do(Mode::List), &["list"], "Print the IDs of the entries"),
        Flag::value(Name::Type, &["type"], "type", "o, a, bc, gch, ast, or text: s, ll, d, i, ii, cui, hipi"),
        Flag::path(Name::Input, &["input"], "file", "An input; when bundling, one for each target"),
        Flag::path(Name::Inputs, &["inputs"], "files", "Inputs, with commas between"),
        Flag::path(Name::Output, &["output"], "file", "An output; when unbundling, one for each target"),
        Flag::path(Name::Outputs, &["outputs"], "files", "Outputs, with commas between"),
        Flag::value(Name::Targets, &["targets"], "ids", "Such as hipv4-amdgcn-amd-amdhsa--gfx942, with commas between"),
        Flag::value(Name::Align, &["bundle-align"], "bytes", "Start each entry at a multiple of this"),
        Flag::switch(Name::Compress, &["compress"], "Compress the bundle with zstd"),
        Flag::value(Name::Level, &["compression-level"], "level", "The zstd level"),
        Flag::switch(Name::AllowMissing, &["allow-missing-bundles"], "Write an empty file for a missing target"),
        Flag::switch(Name::CheckArchive, &["check-input-archive"], "Refuse a member whose targets conflict"),
        Flag::switch(Name::HipIsOpenMp, &["hip-openmp-compatible"], "Let HIP and OpenMP entries serve each other"),
        Flag::switch(Name::Verbose, &["verbose"], "No effect"),
    ],
};

fn number<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("'{text}' is not a valid number"))
}

impl Settings {
    pub fn parse(words: &[OsString], console: &mut Console) -> Result<Self, Failure> {
        Self::from_arguments(OPTIONS.parse(words, console)?).and_then(Self::checked).map_err(Failure::Message)
    }

    fn from_arguments(arguments: Vec<Argument<Name>>) -> Result<Self, String> {
        let (mut settings, mut file_type) = (Self::default(), None);
        for argument in arguments {
            let (name, value) = match argument {
                Argument::Flag(name, value) => (name, value),
                Argument::Path(name, path) => {
                    settings.add_paths(name, path);
                    continue;
                }
                Argument::Input(word) => {
                    return Err(format!("unexpected '{}'; name files with -input", word.display()));
                }
            };
            match name {
                Name::Do(mode) if ![Mode::Bundle, mode].contains(&settings.mode) => {
                    return Err("-unbundle and -list cannot be used together".into());
                }
                Name::Do(mode) => settings.mode = mode,
                Name::Type => file_type = Some(value),
                Name::Targets => {
                    settings.targets.extend(value.split(',').map(Id::parse).collect::<Result<Vec<_>, _>>()?)
                }
                Name::Align => settings.align = number(&value)?,
                Name::Compress => settings.compress = true,
                Name::Level => settings.level = Some(number(&value)?),
                Name::AllowMissing => settings.allow_missing = true,
                Name::CheckArchive => settings.check_archive = true,
                Name::HipIsOpenMp => settings.hip_is_openmp = true,
                Name::Verbose | Name::Input | Name::Inputs | Name::Output | Name::Outputs => {}
            }
        }
        let name = file_type.ok_or("-type must be given")?;
        let known = FILE_TYPES.iter().find(|(known, _)| *known == name);
        settings.file_type = known.ok_or_else(|| format!("'{name}': invalid file type specified"))?.1;
        Ok(settings)
    }

    fn add_paths(&mut self, flag: Name, value: PathBuf) {
        let paths = if let Name::Input | Name::Inputs = flag { &mut self.inputs } else { &mut self.outputs };
        match flag {
            Name::Inputs | Name::Outputs => paths.extend(value.as_os_str().split(",").map(PathBuf::from)),
            _ => paths.push(value),
        }
    }

    fn checked(self) -> Result<Self, String> {
        let (inputs, outputs, targets) = (self.inputs.len(), self.outputs.len(), &self.targets);
        let hosts = targets.iter().filter(|target| target.is_host()).count();
        let fault = match self.mode {
            Mode::List | Mode::Unbundle if inputs != 1 => "exactly one -input is needed",
            Mode::List if outputs + targets.len() > 0 => "-list takes no -output and no -targets",
            Mode::List => return Ok(self),
            _ if targets.is_empty() => "-targets must be given",
            _ if targets.iter().enumerate().any(|(at, id)| targets[..at].contains(id)) => {
                "Duplicate targets are not allowed"
            }
            _ if self.check_archive && self.file_type != FileType::Archive => "-check-input-archive needs -type=a",
            _ if self.align > LARGEST_ALIGN => "-bundle-align is larger than 64 MiB",
            Mode::Unbundle if outputs != targets.len() => {
                "number of output files and targets should match in unbundling mode"
            }
            Mode::Unbundle if hosts > 1 => "expecting at most one host target",
            Mode::Bundle if self.file_type == FileType::Archive => "Archive files are only supported for unbundling",
            Mode::Bundle if outputs != 1 => "exactly one -output is needed",
            Mode::Bundle if inputs != targets.len() => {
                "number of input files and targets should match in bundling mode"
            }
            Mode::Bundle if hosts > 1 || hosts == 0 && !targets.iter().all(Id::is_hip) => {
                return Err(format!("expecting exactly one host target but got {hosts}"));
            }
            _ => match Id::first_conflict(targets) {
                Some((a, b)) => return Err(format!("Cannot bundle inputs with conflicting targets: '{a}' and '{b}'")),
                None => return Ok(self),
            },
        };
        Err(fault.into())
    }
}
