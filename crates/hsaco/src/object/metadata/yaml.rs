//! A document as the YAML that LLVM prints.

use std::io::{self, Write};

use super::{Reader, Token, scalar};

/// Text is handed on in pieces of about this size, so that the buffer stays in the cache.
const PIECE_SIZE: usize = 1 << 16;

/// How unsigned numbers are written. The assembler's PAL metadata is in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radix {
    Decimal,
    Hexadecimal,
}

/// What comes before a value.
#[derive(Clone, Copy)]
enum After {
    /// A dash or the start of a line: a collection begins right here.
    Dash,
    /// A key of this length: a collection begins on the next line.
    Key(usize),
}

struct Printer<'a, 'o> {
    reader: Reader<'a>,
    radix: Radix,
    text: Vec<u8>,
    out: &'o mut dyn Write,
}

pub(super) fn write(reader: Reader, radix: Radix, out: &mut dyn Write) -> io::Result<()> {
    let mut printer = Printer { reader, radix, text: Vec::with_capacity(PIECE_SIZE + PIECE_SIZE / 8), out };
    printer.text.extend(b"---\n");
    printer.value(After::Dash, 0)?;
    printer.text.extend(b"\n...\n");
    printer.out.write_all(&printer.text)
}

impl<'a> Printer<'a, '_> {
    #[inline(always)]
    fn token(&mut self) -> io::Result<Token<'a>> {
        self.reader.token().map_err(io::Error::other)
    }

    #[inline(always)]
    fn value(&mut self, after: After, indent: usize) -> io::Result<()> {
        match (self.token()?, after) {
            (Token::Array(count @ 1..), _) => return self.collection(count, false, after, indent),
            (Token::Map(count @ 1..), _) => return self.collection(count, true, after, indent),
            (scalar, After::Key(length)) => {
                self.spaces(scalar::padding(length));
                self.scalar(scalar);
            }
            (scalar, After::Dash) => self.scalar(scalar),
        }
        Ok(())
    }

    fn collection(&mut self, count: u32, is_map: bool, after: After, indent: usize) -> io::Result<()> {
        for index in 0..count {
            if index > 0 || matches!(after, After::Key(_)) {
                self.text.push(b'\n');
                self.spaces(indent);
            }
            let after = if is_map {
                After::Key(self.key()?)
            } else {
                self.text.extend(b"- ");
                After::Dash
            };
            self.value(after, indent + 2)?;
            if self.text.len() >= PIECE_SIZE {
                self.out.write_all(&self.text)?;
                self.text.clear();
            }
        }
        Ok(())
    }

    /// Prints a key, and gives its length without quotes.
    #[inline(always)]
    fn key(&mut self) -> io::Result<usize> {
        let spelled;
        let key = match self.token()? {
            Token::String(key) => key,
            other => {
                spelled = self.spelling(other);
                spelled.as_bytes()
            }
        };
        scalar::push_key(key, &mut self.text);
        Ok(key.len())
    }

    #[inline(always)]
    fn scalar(&mut self, token: Token) {
        match token {
            Token::String(text) => {
                if scalar::non_string(text).is_some() {
                    self.text.extend(b"!str ");
                }
                scalar::push_string(text, &mut self.text);
            }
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
        // A copy of fixed size is one instruction, where any other is a call.
        let end = self.text.len() + count;
        self.text.extend_from_slice(&[b' '; 16]);
        self.text.resize(end, b' ');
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
