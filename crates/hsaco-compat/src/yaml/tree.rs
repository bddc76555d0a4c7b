//! A description on its way out, and the layout that LLVM gives it.

use std::borrow::Cow;

use hsaco_abi::metadata::scalar;

use crate::elf_names::Names;

/// A list in brackets goes on to a new line once it is past this column.
const WRAP_COLUMN: usize = 70;

pub enum Tree<'a> {
    /// Written as it is: a number or a constant's name.
    Word(String),
    /// Quoted if need be.
    Text(Cow<'a, [u8]>),
    Bytes(&'a [u8]),
    /// In brackets.
    Row(Vec<Tree<'a>>),
    /// With dashes.
    List(Vec<Tree<'a>>),
    Map(Map<'a>),
}

#[derive(Default)]
pub struct Map<'a>(Vec<(&'static str, Tree<'a>)>);

pub fn hex<'a>(number: impl Into<u64>) -> Tree<'a> {
    Tree::Word(format!("0x{:X}", number.into()))
}

pub fn word<'a>(value: impl ToString) -> Tree<'a> {
    Tree::Word(value.to_string())
}

pub fn text<'a>(text: impl Into<Cow<'a, [u8]>>) -> Tree<'a> {
    Tree::Text(text.into())
}

/// A number's name, or else the number.
pub fn named<'a>(number: impl Into<u64> + Copy, names: &Names) -> Tree<'a> {
    names.name(number).map_or_else(|| hex(number), Tree::Word)
}

/// The names of some bits, on one line however long.
pub fn flags<'a>(names: impl Iterator<Item = String>) -> Tree<'a> {
    Tree::Word(format!("[ {} ]", names.collect::<Vec<_>>().join(", ")))
}

pub fn bits<'a>(value: impl Into<u64>, names: &Names) -> Tree<'a> {
    flags(names.bits(value.into()).map(|(_, name)| name))
}

pub fn row<'a>(items: impl Iterator<Item = Tree<'a>>) -> Tree<'a> {
    Tree::Row(items.collect())
}

pub fn list<'a>(items: impl IntoIterator<Item = Map<'a>>) -> Tree<'a> {
    Tree::List(items.into_iter().map(Tree::Map).collect())
}

pub fn map<'a>() -> Map<'a> {
    Map::default()
}

impl<'a> Map<'a> {
    pub fn with(self, key: &'static str, value: Tree<'a>) -> Self {
        self.with_some(key, Some(value))
    }

    pub fn with_some(mut self, key: &'static str, value: Option<Tree<'a>>) -> Self {
        self.0.extend(value.map(|value| (key, value)));
        self
    }

    /// Adds a number, as `show` writes it, unless it is zero.
    pub fn with_nonzero<T: Default + PartialEq>(
        self,
        key: &'static str,
        value: T,
        show: impl Fn(T) -> Tree<'a>,
    ) -> Self {
        self.with_some(key, (value != T::default()).then(|| show(value)))
    }

    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// This map as a whole document.
    pub fn to_yaml(&self, tag: &str, likely_length: usize) -> Vec<u8> {
        let mut out = format!("--- !{tag}\n").into_bytes();
        let _grows_instead = out.try_reserve(likely_length);
        self.write(0, &mut out);
        out.extend(b"\n...\n");
        out
    }

    fn write(&self, indent: usize, out: &mut Vec<u8>) {
        for (index, (key, value)) in self.0.iter().enumerate() {
            if index > 0 {
                new_line(indent, out);
            }
            scalar::push_key(key.as_bytes(), out);
            match value {
                Tree::List(items) if !items.is_empty() => new_line(indent + 2, out),
                Tree::Map(map) if !map.is_empty() => new_line(indent + 2, out),
                _ => out.resize(out.len() + scalar::padding(key.len()), b' '),
            }
            value.write(indent + 2, out);
        }
    }
}

impl Tree<'_> {
    fn write(&self, indent: usize, out: &mut Vec<u8>) {
        match self {
            Self::Word(word) => out.extend_from_slice(word.as_bytes()),
            Self::Text(text) => scalar::push_string(text, out),
            Self::Bytes(bytes) => write_bytes(bytes, out),
            Self::Row(items) => write_row(items, out),
            Self::List(items) if items.is_empty() => out.extend(b"[]"),
            Self::Map(map) if map.is_empty() => out.extend(b"{}"),
            Self::Map(map) => map.write(indent, out),
            Self::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        new_line(indent, out);
                    }
                    out.extend(b"- ");
                    item.write(indent + 2, out);
                }
            }
        }
    }
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    hex::encode_to_slice(bytes, &mut out[start..]).expect("there are two digits for each byte");
    out[start..].make_ascii_uppercase();
    scalar::quote_word(start, out);
}

fn write_row(items: &[Tree], out: &mut Vec<u8>) {
    let mut line_start = memchr::memrchr(b'\n', out).map_or(0, |newline| newline + 1);
    let indent = out.len() - line_start + 2;
    out.extend(b"[ ");
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.extend(b", ");
        }
        if out.len() - line_start > WRAP_COLUMN {
            line_start = out.len() + 1;
            new_line(indent, out);
        }
        item.write(indent, out);
    }
    out.extend(b" ]");
}

fn new_line(indent: usize, out: &mut Vec<u8>) {
    out.push(b'\n');
    out.resize(out.len() + indent, b' ');
}
