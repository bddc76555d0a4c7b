//! A document as the YAML that LLVM prints.

use std::io::{self, Write};

use super::reader::Collection;
use super::repeats::{LIST_DEPTH, OpenList, Repeats};
use super::{Reader, Token, is_same, scalar};

/// Text is handed on in pieces of about this size, so that the buffer stays in the cache.
const PIECE_SIZE: usize = 1 << 16;

/// How unsigned numbers are written. The assembler's PAL metadata is in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radix {
    Decimal,
    Hexadecimal,
}

struct Printer<'a, 'o> {
    reader: Reader<'a>,
    radix: Radix,
    text: Vec<u8>,
    keys: Memo<'a>,
    strings: Memo<'a>,
    lists: Repeats<'a, Vec<u8>>,
    /// The list that will be kept, with the start of its text.
    open_list: Option<(OpenList<'a>, usize)>,
    out: &'o mut dyn Write,
}

/// How some short strings were last written. A few dozen keys and words make up most of a document.
struct Memo<'a>([Spelling<'a>; 128]);

#[derive(Clone, Copy)]
struct Spelling<'a> {
    of: Option<&'a [u8]>,
    text: [u8; 32],
    length: usize,
}

impl<'a> Memo<'a> {
    fn new() -> Self {
        Self([Spelling { of: None, text: [0; 32], length: 0 }; 128])
    }

    /// Appends what `spell` appends for this string.
    #[inline(always)]
    fn push(&mut self, string: &'a [u8], out: &mut Vec<u8>, spell: fn(&[u8], &mut Vec<u8>)) {
        let slot = (string.len() * 11 + usize::from(*string.last().unwrap_or(&0))) % self.0.len();
        let (known, start) = (&mut self.0[slot], out.len());
        if known.of.is_some_and(|known| is_same(known, string)) {
            return push_start_of(&known.text, known.length, out);
        }
        spell(string, out);
        if let Some(text) = known.text.get_mut(..out.len() - start) {
            text.copy_from_slice(&out[start..]);
            (known.of, known.length) = (Some(string), text.len());
        }
    }
}

/// A copy of fixed size is one instruction, where any other is a call.
#[inline(always)]
fn push_start_of<const N: usize>(bytes: &[u8; N], length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

fn push_tagged_string(text: &[u8], out: &mut Vec<u8>) {
    if scalar::non_string(text).is_some() {
        out.extend(b"!str ");
    }
    scalar::push_string(text, out);
}

pub(super) fn write(reader: Reader, radix: Radix, out: &mut dyn Write) -> io::Result<()> {
    let text = Vec::with_capacity(PIECE_SIZE + PIECE_SIZE / 8);
    let (keys, strings, lists) = (Memo::new(), Memo::new(), Repeats::new());
    let mut printer = Printer { reader, radix, text, keys, strings, lists, open_list: None, out };
    printer.text.extend(b"---\n");
    printer.document()?;
    printer.text.extend(b"\n...\n");
    printer.out.write_all(&printer.text)
}

impl<'a> Printer<'a, '_> {
    #[inline(always)]
    fn token(&mut self) -> io::Result<Token<'a>> {
        self.reader.token().map_err(io::Error::other)
    }

    fn document(&mut self) -> io::Result<()> {
        let root = self.token()?;
        let Some(mut current) = Collection::opened_by(root) else {
            self.scalar(root);
            return Ok(());
        };
        let mut outer = Vec::new();
        // A collection begins right after a dash, but on the line after a key.
        let mut continues_line = true;
        loop {
            if current.remaining == 0 {
                let Some(parent) = outer.pop() else { return Ok(()) };
                current = parent;
                if outer.len() + 1 == LIST_DEPTH {
                    self.keep_list();
                }
                continue;
            }
            current.remaining -= 1;
            if !continues_line {
                self.text.push(b'\n');
                self.spaces(2 * outer.len());
            }
            continues_line = false;
            let inner = self.entry(current.is_map)?;
            let may_repeat = current.is_map && outer.len() + 1 == LIST_DEPTH;
            if let Some(inner) = inner.filter(|it| !(may_repeat && !it.is_map && self.repeat_list(it.remaining))) {
                continues_line = !current.is_map;
                outer.push(current);
                current = inner;
            } else if self.text.len() >= PIECE_SIZE {
                self.out.write_all(&self.text)?;
                self.text.clear();
                self.open_list = None;
            }
        }
    }

    /// Prints the list that has just been entered, if it is a repeat.
    fn repeat_list(&mut self, length: u32) -> bool {
        let known = self.lists.take(length, &mut self.reader);
        match known {
            Some(text) => self.text.extend_from_slice(text),
            None => self.open_list = Some((OpenList { length, start: self.reader }, self.text.len())),
        }
        known.is_some()
    }

    fn keep_list(&mut self) {
        if let Some((list, start)) = self.open_list.take() {
            self.text[start..].clone_into(self.lists.keep(list, &self.reader));
        }
    }

    /// Prints a key or a dash, and the value after it. A value that has entries of its own is returned instead.
    #[inline(always)]
    fn entry(&mut self, has_key: bool) -> io::Result<Option<Collection>> {
        let mut padding = 0;
        if has_key {
            padding = scalar::padding(self.key()?);
        } else {
            self.text.extend(b"- ");
        }
        let value = self.token()?;
        let collection = Collection::opened_by(value);
        if collection.is_none() {
            self.spaces(padding);
            self.scalar(value);
        }
        Ok(collection)
    }

    /// Prints a key, and gives its length without quotes.
    #[inline(always)]
    fn key(&mut self) -> io::Result<usize> {
        match self.token()? {
            Token::String(key) => {
                self.keys.push(key, &mut self.text, scalar::push_key);
                Ok(key.len())
            }
            other => {
                let key = self.spelling(other);
                scalar::push_key(key.as_bytes(), &mut self.text);
                Ok(key.len())
            }
        }
    }

    #[inline(always)]
    fn scalar(&mut self, token: Token<'a>) {
        match token {
            Token::String(text) => self.strings.push(text, &mut self.text, push_tagged_string),
            Token::UInt(number) if self.radix == Radix::Decimal => {
                self.text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
            }
            Token::Nil => self.text.extend(b"!nil ''"),
            other => self.text.extend(self.spelling(other).bytes()),
        }
    }

    /// The text of a token, without tag or quotes.
    fn spelling(&self, token: Token) -> String {
        match token {
            Token::UInt(number @ 1..) if self.radix == Radix::Hexadecimal => format!("{number:#x}"),
            Token::UInt(number) => number.to_string(),
            Token::Int(number) => number.to_string(),
            Token::Nil => String::new(),
            Token::Bool(value) => value.to_string(),
            Token::Float(number) => exponent_form(number),
            Token::String(text) => String::from_utf8_lossy(text).into_owned(),
            Token::Binary(bytes) => format!("{bytes:?}"),
            Token::Array(_) => "[]".to_owned(),
            Token::Map(_) => "{}".to_owned(),
        }
    }

    #[inline(always)]
    fn spaces(&mut self, count: usize) {
        match count {
            ..=16 => push_start_of(&[b' '; 16], count, &mut self.text),
            _ => self.text.resize(self.text.len() + count, b' '),
        }
    }
}

/// As C's `%e`, with LLVM's words for what is not finite.
fn exponent_form(number: f64) -> String {
    let text = format!("{number:.6e}");
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => "nan".to_owned(),
        None => text.to_uppercase(),
    }
}
