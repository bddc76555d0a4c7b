//! Command lines as LLVM's tools read them: long flags with one dash or two, grouped letters, `@file`.

use std::ffi::OsString;
use std::path::Path;

use crate::{Console, Failure};

/// The release that the tools stand in for.
pub const LLVM_VERSION: &str = "22.1.0";

/// Response files may name others, but not for ever.
const RESPONSE_FILE_DEPTH: usize = 16;

/// What follows a flag's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    /// A value: after `=`, as the next word, or straight after a one-letter name.
    Value(&'static str),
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
        let mut words = expand_response_files(words.to_vec(), 0)?.into_iter();
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            if word == "--" {
                arguments.extend(words.by_ref().map(Argument::Input));
            } else if word == "-" || !word.as_encoded_bytes().starts_with(b"-") {
                arguments.push(Argument::Input(word));
            } else {
                self.read_flags(&text(word)?, &mut words, &mut arguments, console)?;
            }
        }
        Ok(arguments)
    }

    fn find(&self, name: &str) -> Option<&Flag<Id>> {
        self.flags.iter().find(|flag| flag.names.contains(&name))
    }

    /// Reads a word that starts with a dash: one long flag, or a group of letters.
    fn read_flags(
        &self,
        word: &str,
        rest: &mut impl Iterator<Item = OsString>,
        arguments: &mut Vec<Argument<Id>>,
        console: &mut Console,
    ) -> Result<(), Failure> {
        let mut next_word = || match rest.next() {
            Some(value) => text(value),
            None => Err(Failure::Message(format!("'{word}' needs a value"))),
        };
        let unknown = || Failure::Message(format!("unknown argument '{word}'"));
        let body = word.strip_prefix("--").unwrap_or(&word[1..]);
        let (name, joined) = body.split_once('=').map_or((body, None), |(name, value)| (name, Some(value)));
        if let Some(flag) = self.find(name) {
            let value = match (flag.takes, joined) {
                (Takes::Nothing, Some("0" | "false")) => return Ok(()),
                (Takes::Nothing, Some("1" | "true")) | (Takes::Nothing | Takes::OptionalValue(_), None) => {
                    String::new()
                }
                (Takes::Nothing, Some(_)) => return Err(unknown()),
                (_, Some(value)) => value.to_owned(),
                (Takes::Value(_), None) => next_word()?,
            };
            arguments.push(Argument::Flag(flag.id, value));
            return Ok(());
        }
        match body {
            "help" => return self.print_help(console),
            "version" => return print_version(console),
            _ if word.starts_with("--") => return Err(unknown()),
            _ => {}
        }
        for (at, letter) in body.char_indices() {
            let (name, tail) = body[at..].split_at(letter.len_utf8());
            let flag = self.find(name).ok_or_else(unknown)?;
            if let Takes::Value(_) = flag.takes {
                let value = if tail.is_empty() { next_word()? } else { tail.to_owned() };
                arguments.push(Argument::Flag(flag.id, value));
                break;
            }
            arguments.push(Argument::Flag(flag.id, String::new()));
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
                Takes::Value(placeholder) => format!("{names} <{placeholder}>"),
                Takes::OptionalValue(placeholder) => format!("{names}[=<{placeholder}>]"),
            };
            writeln!(console.out, "  {spelling:<34} {}", flag.help)?;
        }
        Err(Failure::Answered)
    }
}

fn print_version(console: &mut Console) -> Result<(), Failure> {
    // Scripts take the first number or the first line's last word for LLVM's version, and look for the target.
    writeln!(console.out, "hsaco, compatible with LLVM version {LLVM_VERSION}\n  hsaco {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(console.out, "\n  Registered Targets:\n    amdgcn - AMD GCN GPUs")?;
    Err(Failure::Answered)
}

fn text(word: OsString) -> Result<String, Failure> {
    word.into_string().map_err(|word| Failure::Message(format!("argument '{}' is not UTF-8", word.display())))
}

/// Replaces each `@file` by the words in that file.
fn expand_response_files(words: Vec<OsString>, depth: usize) -> Result<Vec<OsString>, Failure> {
    let mut expanded = Vec::with_capacity(words.len());
    for word in words {
        let path = word.to_str().and_then(|word| word.strip_prefix('@')).map(Path::new);
        let Some(path) = path.filter(|path| path.exists()) else {
            expanded.push(word);
            continue;
        };
        if depth == RESPONSE_FILE_DEPTH {
            return Err(Failure::in_file(path, format_args!("response files nest more than {depth} deep")));
        }
        let contents = std::fs::read_to_string(path).map_err(|error| Failure::in_file(path, error))?;
        let contents = contents.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let inner = shlex::split(&contents).ok_or_else(|| Failure::in_file(path, "a quote is not closed"))?;
        expanded.extend(expand_response_files(inner.into_iter().map(OsString::from).collect(), depth + 1)?);
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    static OPTIONS: Options<char> = Options {
        usage: "[options] <files>",
        flags: &[
            Flag::switch('d', &["d", "disassemble"], ""),
            Flag::switch('r', &["r"], ""),
            Flag::value('I', &["I", "include"], "dir", ""),
        ],
    };

    fn parse(line: &str) -> Result<String, String> {
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        let mut console = Console { program: "tool", out: &mut Vec::new(), err: &mut Vec::new() };
        let shown = |argument| match argument {
            Argument::Flag(id, value) => format!("{id}({value})"),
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
