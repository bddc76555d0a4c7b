//! Command lines as LLVM's tools read them: long flags with one dash or two, grouped letters, `@file`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap_lex::OsStrExt;

use crate::{Console, Failure, response_file};

/// What follows a flag's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    /// A value: after `=`, as the next word, or straight after a one-letter name.
    Value(&'static str),
    /// The same, but it names a file or a folder, and so need not be UTF-8.
    Path(&'static str),
    /// A value only after `=`.
    OptionalValue(&'static str),
}

/// One row of a tool's option table.
pub struct Flag<Id> {
    pub id: Id,
    /// Spellings, without dashes.
    pub names: &'static [&'static str],
    pub takes: Takes,
    pub help: &'static str,
}

impl<Id> Flag<Id> {
    pub const fn switch(id: Id, names: &'static [&'static str], help: &'static str) -> Self {
        Self { id, names, takes: Takes::Nothing, help }
    }

    pub const fn value(id: Id, names: &'static [&'static str], placeholder: &'static str, help: &'static str) -> Self {
        Self { id, names, takes: Takes::Value(placeholder), help }
    }

    pub const fn path(id: Id, names: &'static [&'static str], placeholder: &'static str, help: &'static str) -> Self {
        Self { id, names, takes: Takes::Path(placeholder), help }
    }

    pub const fn optional(
        id: Id,
        names: &'static [&'static str],
        placeholder: &'static str,
        help: &'static str,
    ) -> Self {
        Self { id, names, takes: Takes::OptionalValue(placeholder), help }
    }
}

/// One thing on a command line. Their order is kept, because the linker's flags depend on it.
#[derive(Debug, PartialEq, Eq)]
pub enum Argument<Id> {
    /// A flag and its value, which is empty if it has none.
    Flag(Id, String),
    /// A flag that [takes a path](Takes::Path).
    Path(Id, PathBuf),
    Input(OsString),
}

/// A tool's command line.
pub struct Options<Id: 'static> {
    /// What follows the program's name in the usage line.
    pub usage: &'static str,
    pub flags: &'static [Flag<Id>],
}

impl<Id: Copy> Options<Id> {
    /// Reads a command line, and answers `--help` and `--version`.
    pub fn parse(&self, words: &[OsString], console: &mut Console) -> Result<Vec<Argument<Id>>, Failure> {
        let mut words = response_file::expand(words)?.into_iter();
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            if word == "--" {
                arguments.extend(words.by_ref().map(Argument::Input));
            } else if word == "-" || !word.as_encoded_bytes().starts_with(b"-") {
                arguments.push(Argument::Input(word));
            } else {
                self.read_flags(&word, &mut words, &mut arguments, console)?;
            }
        }
        Ok(arguments)
    }

    fn find(&self, name: &OsStr) -> Option<&Flag<Id>> {
        self.flags.iter().find(|flag| flag.names.iter().any(|&known| known == name))
    }

    /// Reads a word that starts with a dash: one long flag, or a group of letters.
    fn read_flags(
        &self,
        word: &OsStr,
        rest: &mut impl Iterator<Item = OsString>,
        arguments: &mut Vec<Argument<Id>>,
        console: &mut Console,
    ) -> Result<(), Failure> {
        let body = word.strip_prefix("--").or(word.strip_prefix("-")).unwrap_or(word);
        let (name, joined) = body.split_once("=").map_or((body, None), |(name, value)| (name, Some(value)));
        match self.find(name) {
            Some(flag) if flag.takes != Takes::Nothing => arguments.push(flag.with_value(joined, word, rest)?),
            Some(flag) => match joined.map(OsStr::as_encoded_bytes) {
                None | Some(b"1" | b"true") => arguments.push(Argument::Flag(flag.id, String::new())),
                Some(b"0" | b"false") => {}
                Some(_) => return Err(unknown(word)),
            },
            None if body == "help" => return self.print_help(console),
            None if body == "version" => return print_version(console),
            None if word.starts_with("--") => return Err(unknown(word)),
            None => self.read_letters(word, body, rest, arguments)?,
        }
        Ok(())
    }

    fn read_letters(
        &self,
        word: &OsStr,
        mut letters: &OsStr,
        rest: &mut impl Iterator<Item = OsString>,
        arguments: &mut Vec<Argument<Id>>,
    ) -> Result<(), Failure> {
        while let Some(&letter) = letters.as_encoded_bytes().first() {
            let name = char::from(letter).to_string();
            let (flag, tail) =
                self.find(name.as_ref()).zip(letters.strip_prefix(&name)).ok_or_else(|| unknown(word))?;
            if let Takes::Value(_) | Takes::Path(_) = flag.takes {
                arguments.push(flag.with_value(Some(tail).filter(|tail| !tail.is_empty()), word, rest)?);
                break;
            }
            arguments.push(Argument::Flag(flag.id, String::new()));
            letters = tail;
        }
        Ok(())
    }

    fn print_help(&self, console: &mut Console) -> Result<(), Failure> {
        writeln!(console.out, "USAGE: {} {}\n\nOPTIONS:", console.program, self.usage)?;
        for flag in self.flags {
            let dashed = |name: &&str| format!("{}{name}", if name.len() == 1 { "-" } else { "--" });
            let names = flag.names.iter().map(dashed).collect::<Vec<_>>().join(", ");
            let spelling = match flag.takes {
                Takes::Nothing => names,
                Takes::Value(placeholder) | Takes::Path(placeholder) => format!("{names} <{placeholder}>"),
                Takes::OptionalValue(placeholder) => format!("{names}[=<{placeholder}>]"),
            };
            writeln!(console.out, "  {spelling:<34} {}", flag.help)?;
        }
        Err(Failure::Answered)
    }
}

fn print_version(console: &mut Console) -> Result<(), Failure> {
    // Scripts take the first number or the first line's last word for LLVM's version, and look for the target.
    let version = console.llvm_version();
    writeln!(console.out, "hsaco, compatible with LLVM version {version}\n  hsaco {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(console.out, "\n  Registered Targets:\n    amdgcn - AMD GCN GPUs")?;
    Err(Failure::Answered)
}

impl<Id: Copy> Flag<Id> {
    /// With the value that was joined to it in `word`, or else with the next word if it needs one.
    fn with_value(
        &self,
        joined: Option<&OsStr>,
        word: &OsStr,
        rest: &mut impl Iterator<Item = OsString>,
    ) -> Result<Argument<Id>, Failure> {
        let value = match (joined, self.takes) {
            (Some(value), _) => value.to_owned(),
            (None, Takes::OptionalValue(_)) => OsString::new(),
            (None, _) => rest.next().ok_or_else(|| Failure::Message(format!("'{}' needs a value", word.display())))?,
        };
        match self.takes {
            Takes::Path(_) => Ok(Argument::Path(self.id, value.into())),
            _ => match value.into_string() {
                Ok(text) => Ok(Argument::Flag(self.id, text)),
                Err(value) => Err(Failure::Message(format!("argument '{}' is not UTF-8", value.display()))),
            },
        }
    }
}

fn unknown(word: &OsStr) -> Failure {
    Failure::Message(format!("unknown argument '{}'", word.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    static OPTIONS: Options<char> = Options {
        usage: "[options] <files>",
        flags: &[
            Flag::switch('d', &["d", "disassemble"], ""),
            Flag::switch('r', &["r"], ""),
            Flag::path('I', &["I", "include"], "dir", ""),
        ],
    };

    fn parse(line: &str) -> Result<String, String> {
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        let mut console = Console {
            program: "tool",
            dialect: hsaco_isa::Dialect::Llvm22,
            out: &mut Vec::new(),
            err: &mut Vec::new(),
        };
        let shown = |argument| match argument {
            Argument::Flag(id, value) => format!("{id}({value})"),
            Argument::Path(id, path) => format!("{id}({})", path.display()),
            Argument::Input(path) => OsString::into_string(path).unwrap(),
        };
        match OPTIONS.parse(&words, &mut console) {
            Ok(arguments) => Ok(arguments.into_iter().map(shown).collect::<Vec<_>>().join(" ")),
            Err(failure) => Err(format!("{failure:?}")),
        }
    }

    #[test]
    fn reads_every_spelling() {
        assert_eq!(parse("-dr -disassemble --disassemble=false a -").unwrap(), "d() r() d() a -");
        assert_eq!(parse("-Ia=b -I c --include=d -include e -dIf").unwrap(), "I(a=b) I(c) I(d) I(e) d() I(f)");
        assert_eq!(parse("-- -d").unwrap(), "-d");
    }

    #[test]
    fn refuses_by_name() {
        assert!(parse("--dr").unwrap_err().contains("unknown argument '--dr'"));
        assert!(parse("-dx").unwrap_err().contains("unknown argument '-dx'"));
        assert!(parse("-I").unwrap_err().contains("'-I' needs a value"));
    }
}
