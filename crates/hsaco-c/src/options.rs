//! A job's options, which are spelled as the commands' flags are.

use std::path::PathBuf;

use hsaco::TargetId;
use hsaco::analysis::Release;
use hsaco::lint::Rule;
use hsaco_link::parse_definition;

use crate::outcome::Refusal;

/// The options that a job takes, in groups. One that has a value ends with `=`.
pub type Names = &'static [&'static [&'static str]];

const SOURCE: &[&str] = &["--defsym=", "--include=", "--wave64"];
const ASSEMBLER: &[&str] = &["--gpu=", "--code-object-version="];
const LINKER: &[&str] = &["--allow-undefined", "--gc-sections"];
const READER: &[&str] = &["--gpu=", "--kernel=", "--threads="];

pub(crate) const ASSEMBLE: Names = &[ASSEMBLER, SOURCE];
pub(crate) const LINK: Names = &[LINKER];
pub(crate) const BUILD: Names = &[ASSEMBLER, SOURCE, LINKER];
pub(crate) const LIST: Names = &[&["--gpu="]];
pub(crate) const DISASSEMBLE: Names = &[READER, &["--encoding"]];
pub(crate) const KERNELS: Names = &[READER];
pub(crate) const CHECK: Names = &[&["--gpu=", "--rocm=", "--threads="]];
pub(crate) const LINT: Names = &[READER, SOURCE, &["--pedantic", "--allow=", "--deny="]];

#[derive(Default)]
pub struct Options {
    pub gpus: Vec<TargetId>,
    pub definitions: Vec<(String, i64)>,
    pub include_folders: Vec<PathBuf>,
    pub wave64: bool,
    pub code_object_version: Option<u32>,
    pub allow_undefined: bool,
    pub gc_sections: bool,
    pub kernels: Vec<String>,
    pub encoding: bool,
    pub rocm: Option<Release>,
    pub pedantic: bool,
    pub allowed: Vec<&'static Rule>,
    pub denied: Vec<&'static Rule>,
    /// 0 is one for each core.
    pub threads: usize,
}

impl Options {
    pub fn parse(words: &[&str], names: Names) -> Result<Self, Refusal> {
        let mut options = Self { threads: 1, ..Self::default() };
        for word in words {
            let (name, value) = word.split_at(word.find('=').map_or(word.len(), |sign| sign + 1));
            if !names.iter().any(|group| group.contains(&name)) {
                return Err(
                    format!("'{word}' is no option of this job, which takes {}", names.concat().join(" ")).into()
                );
            }
            options.set(name, value).map_err(|cause| format!("{word}: {cause}"))?;
        }
        Ok(options)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Refusal> {
        match name {
            "--allow=" => self.allowed.push(Rule::named(value)?),
            "--allow-undefined" => self.allow_undefined = true,
            "--code-object-version=" => self.code_object_version = Some(value.parse()?),
            "--defsym=" => self.definitions.push(parse_definition(value)?),
            "--deny=" => self.denied.push(Rule::named(value)?),
            "--encoding" => self.encoding = true,
            "--gc-sections" => self.gc_sections = true,
            "--gpu=" => self.gpus.push(value.parse()?),
            "--include=" => self.include_folders.push(value.into()),
            "--kernel=" => self.kernels.push(value.into()),
            "--pedantic" => self.pedantic = true,
            "--rocm=" => self.rocm = Some(value.parse()?),
            "--threads=" => self.threads = value.parse::<u8>()?.into(),
            "--wave64" => self.wave64 = true,
            _ => unreachable!("{name} is listed, but not read"),
        }
        Ok(())
    }

    pub fn wants_kernel(&self, mangled: &[u8]) -> bool {
        self.kernels.is_empty() || self.kernels.iter().any(|name| name.as_bytes() == mangled)
    }
}
