//! The arguments of macros and of `.irp`: where each ends, and how they take the place of parameters.

use std::io::Write as _;
use std::ops::Range;

use hsaco_lex::{Cursor, Result, bail, is_word};

use crate::limits;
use crate::parse::Parser;

/// Values, one after another in one buffer.
#[derive(Default)]
pub struct Arguments {
    pub text: Vec<u8>,
    pub values: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Parameter {
    pub name: Vec<u8>,
    pub default: Vec<u8>,
    pub required: bool,
    /// Whether it takes the rest of the call.
    pub variadic: bool,
}

/// What the names in a body stand for.
pub struct Substitution<'a> {
    pub parameters: &'a [Parameter],
    /// The value of each parameter, which stands for its default if it is empty.
    pub values: &'a [Range<usize>],
    /// The text that the values are parts of.
    pub text: &'a [u8],
    /// `\@`, where it has a meaning.
    pub calls: Option<u64>,
    /// `\+`.
    pub round: u64,
    /// Whether a parameter needs no backslash.
    pub alternate: bool,
}

fn name_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')).count()
}

/// Where the first thing is that may have to be replaced.
pub fn find_reference(text: &[u8], alternate: bool) -> Option<usize> {
    if alternate {
        return text.iter().position(|&byte| byte == b'\\' || name_length(&[byte]) == 1);
    }
    memchr::memchr(b'\\', text)
}

impl Substitution<'_> {
    /// Writes the body as it is to be read. False if it grows too much.
    pub fn apply(&self, mut body: &[u8], out: &mut Vec<u8>) -> bool {
        out.clear();
        let most = body.len() + limits::SUBSTITUTION;
        while let Some(start) = find_reference(body, self.alternate) {
            out.extend_from_slice(&body[..start]);
            body = &body[start..];
            body = &body[self.replace(body, out)..];
            if out.len() > most {
                return false;
            }
        }
        out.extend_from_slice(body);
        true
    }

    fn value_of(&self, name: &[u8]) -> Option<&[u8]> {
        let index = self.parameters.iter().position(|parameter| parameter.name == name)?;
        let value = &self.text[self.values[index].clone()];
        Some(if value.is_empty() { &self.parameters[index].default } else { value })
    }

    /// Appends what the start of `text` stands for, and tells how long that start is.
    fn replace(&self, text: &[u8], out: &mut Vec<u8>) -> usize {
        let counter = match text {
            [b'\\', b'(', b')', ..] => return 3,
            [b'\\', b'@', ..] => self.calls,
            [b'\\', b'+', ..] => Some(self.round),
            _ => None,
        };
        if let Some(counter) = counter {
            let _ = write!(out, "{counter}");
            return 2;
        }
        let start = usize::from(text[0] == b'\\');
        let end = start + name_length(&text[start..]);
        let value = self.value_of(&text[start..end]);
        out.extend_from_slice(value.unwrap_or(&text[..end]));
        end + usize::from(self.alternate && value.is_some() && text.get(end) == Some(&b'&'))
    }
}

/// The length of the operator that comes next. An argument goes on past blanks that touch one.
fn operator_length(cursor: &Cursor) -> usize {
    match (cursor.ahead(0), cursor.ahead(1)) {
        (b'/', b'/' | b'*') => 0,
        (b'.', next) => usize::from(!is_word(next)),
        (b'+' | b'-' | b'~' | b'/' | b'*' | b'=' | b'|' | b'^' | b'&' | b'!' | b'<' | b'>', _) => 1,
        _ => 0,
    }
}

/// Appends one argument. It ends at a comma or a blank outside parentheses, and its strings lose their quotes.
pub fn plain_argument(cursor: &mut Cursor, out: &mut Vec<u8>) -> Result {
    let (start, mut depth) = (cursor.start(), 0usize);
    loop {
        let before = cursor.at;
        if cursor.at_end() || depth == 0 && cursor.ahead(0) == b',' {
            break;
        }
        if depth > 0 {
            out.extend(cursor.text[before..cursor.at].iter().map(|&byte| if byte == b'\t' { byte } else { b' ' }));
        } else if operator_length(cursor) > 0 {
            out.push(cursor.ahead(0));
            cursor.at += 1;
            cursor.peek();
            continue;
        } else if cursor.at > before {
            break;
        }
        let token = cursor.at;
        match cursor.ahead(0) {
            b'"' => {
                out.extend_from_slice(cursor.raw_string()?);
                continue;
            }
            b'\'' => cursor.skip_quoted(),
            byte if is_word(byte) => {
                cursor.at += cursor.text[token..].iter().take_while(|&&byte| is_word(byte)).count()
            }
            byte => {
                depth = (depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
                cursor.at += 1;
            }
        }
        out.extend_from_slice(&cursor.text[token..cursor.at]);
    }
    if depth > 0 {
        bail!(start, "this argument has a '(' that is not closed");
    }
    Ok(())
}

/// Appends what stands between `<` and `>`, in which `!` escapes a character, if that is what comes next.
fn bracketed_argument(cursor: &mut Cursor, out: &mut Vec<u8>) -> bool {
    let (line, start) = (cursor.rest_of_line(), out.len());
    let mut bytes = line.iter().copied().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'>' => {
                cursor.at += index + 1;
                return true;
            }
            b'!' => out.extend(bytes.next().map(|(_, escaped)| escaped)),
            _ => out.push(byte),
        }
    }
    out.truncate(start);
    false
}

impl Parser<'_> {
    /// Appends one argument, or with `all` the rest of the statement, and tells where it went.
    pub(super) fn argument(&mut self, cursor: &mut Cursor, all: bool, out: &mut Vec<u8>) -> Result<Range<usize>> {
        let start = out.len();
        match cursor.peek() {
            b'%' if self.expansion.alternate => {
                cursor.at += 1;
                let _ = write!(out, "{}", self.number(cursor)?);
            }
            b'<' if self.expansion.alternate && bracketed_argument(cursor, out) => {}
            _ if all => out.extend_from_slice(cursor.rest()),
            _ => plain_argument(cursor, out)?,
        }
        Ok(start..out.len())
    }
}
