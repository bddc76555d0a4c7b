//! `yaml2obj`: makes a binary file from its description.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hsaco_abi::metadata::scalar;
use hsaco_io::{Region, text};

use super::node::{self, Document};
use super::{coff, offload, to_elf};
use crate::options::{Argument, Flag, Options};
use crate::tool::discard_output;
use crate::{Console, Failure, Tool};

const DEFAULT_MAX_SIZE: u64 = 10 << 20;

pub const YAML2OBJ: Tool = Tool {
    command: "yaml2obj",
    llvm_names: &["yaml2obj"],
    about: "Make an object file from its description in YAML",
    run,
};

#[derive(Clone, Copy)]
enum Id {
    Define,
    Preprocess,
    DocumentNumber,
    MaxSize,
    Output,
}

static OPTIONS: Options<Id> = Options {
    usage: "[options] <input file>",
    flags: &[
        Flag::value(Id::Define, &["D"], "macro=text", "Replace [[macro]] by the text"),
        Flag::switch(Id::Preprocess, &["E"], "Only print the input with its macros replaced"),
        Flag::value(Id::DocumentNumber, &["docnum"], "number", "Which document to read (default 1)"),
        Flag::value(
            Id::MaxSize,
            &["max-size"],
            "bytes",
            "The largest ELF file to make; 0 is no limit (default 10 MiB)",
        ),
        Flag::path(Id::Output, &["o"], "file", "Where to write (default: standard output)"),
    ],
};

fn run(words: &[OsString], console: &mut Console) -> Result<(), Failure> {
    let (mut input, mut output) = (None, PathBuf::from("-"));
    let (mut macros, mut only_preprocess, mut number, mut max_size) = (Vec::new(), false, 1, DEFAULT_MAX_SIZE);
    for argument in OPTIONS.parse(words, console)? {
        match argument {
            Argument::Flag(Id::Define, definition) => define(&definition, &mut macros).map_err(Failure::Message)?,
            Argument::Flag(Id::Preprocess, _) => only_preprocess = true,
            Argument::Flag(Id::DocumentNumber, text) => number = whole_number(&text)? as usize,
            Argument::Flag(Id::MaxSize, text) => max_size = whole_number(&text)?,
            Argument::Path(_, path) => output = path,
            Argument::Flag(Id::Output, _) => {}
            Argument::Input(path) => super::set_only_input(&mut input, path)?,
        }
    }
    let input = input.unwrap_or_else(|| "-".into());
    let product = read_text(&input).and_then(|text| {
        let text = expand(&text, &macros);
        if only_preprocess { Ok(text.as_bytes().to_vec()) } else { convert(&input, &text, number, max_size) }
    });
    console.write_output(&output, &product.inspect_err(|_| discard_output(&output, &input))?)
}

fn whole_number(text: &str) -> Result<u64, Failure> {
    scalar::unsigned(text.as_bytes()).ok_or_else(|| Failure::Message(format!("'{text}' is not a number")))
}

fn located(input: &Path, node::Error { line, column, message }: node::Error) -> Failure {
    Failure::Message(format!("{}:{line}:{column}: {message}", input.display()))
}

fn read_text(path: &Path) -> Result<String, Failure> {
    let bytes = Region::open(path).and_then(|file| file.with_bytes(|bytes| text::decode(bytes).into_owned()));
    let bytes = bytes.map_err(|error| Failure::in_file(path, error))?;
    String::from_utf8(bytes).map_err(|error| Failure::in_file(path, format_args!("not UTF-8: {error}")))
}

/// The file that document `number` of `text` describes.
fn convert(input: &Path, text: &str, number: usize, max_size: u64) -> Result<Vec<u8>, Failure> {
    let document = Document::parse(text, number).map_err(|error| located(input, error))?;
    let document = document.ok_or_else(|| Failure::in_file(input, format_args!("there is no document {number}")))?;
    build(&document, if max_size == 0 { u64::MAX } else { max_size }).map_err(|error| located(input, error))
}

fn build(Document { tag, root }: &Document, max_size: u64) -> node::Result<Vec<u8>> {
    let binary = match tag.as_str() {
        "ELF" => to_elf::build(root, max_size)?,
        "Offload" => offload::build(root)?,
        "COFF" => coff::build(root)?,
        "mach-o" => mach_o_header(root)?,
        _ => return Err(root.error("the document's tag must be !ELF, !Offload, !COFF or !mach-o")),
    };
    root.check_all_read()?;
    Ok(binary)
}

/// Mach-O carries no AMD GPU code: a bare header is enough to test that a tool says so.
fn mach_o_header(root: &node::Node) -> node::Result<Vec<u8>> {
    let header = root.require("FileHeader")?;
    let is_64 = header.require("magic")?.number::<u32>()? == 0xfeed_facf;
    let keys = ["magic", "cputype", "cpusubtype", "filetype", "ncmds", "sizeofcmds", "flags", "reserved"];
    let mut bytes = Vec::new();
    for key in &keys[..7 + usize::from(is_64)] {
        bytes.extend(header.require(key)?.number::<u32>()?.to_le_bytes());
    }
    Ok(bytes)
}

fn define(definition: &str, macros: &mut Vec<(String, String)>) -> Result<(), String> {
    match definition.split_once('=') {
        None | Some(("", _)) => Err(format!("invalid syntax for -D: {definition}")),
        Some((name, _)) if macros.iter().any(|known| known.0 == name) => Err(format!("'{name}' redefined")),
        Some((name, text)) => {
            macros.push((name.to_owned(), text.to_owned()));
            Ok(())
        }
    }
}

/// Replaces each `[[NAME]]` and `[[NAME=DEFAULT]]`. One with neither a definition nor a default stays.
fn expand<'a>(text: &'a str, macros: &[(String, String)]) -> Cow<'a, str> {
    let (mut expanded, mut copied, mut from) = (String::new(), 0, 0);
    while let Some(found) = memchr::memmem::find(&text.as_bytes()[from..], b"[[") {
        let start = from + found;
        from = start + 1;
        let inside = &text[start + 2..];
        let (body, rest) = inside.split_at(inside.find(['[', ']']).unwrap_or(inside.len()));
        let (name, default) = body.split_once('=').map_or((body, None), |(name, default)| (name, Some(default)));
        let defined = macros.iter().find(|known| known.0 == name).map(|known| known.1.as_str());
        if let Some(replacement) = defined.or(default).filter(|_| rest.starts_with("]]")) {
            expanded.extend([&text[copied..start], replacement]);
            copied = start + body.len() + 4;
            from = copied;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(expanded + &text[copied..]) }
}
