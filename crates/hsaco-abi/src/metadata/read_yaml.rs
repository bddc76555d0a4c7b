//! Reads the YAML of a metadata block, in place.
//!
//! A general YAML parser will not do: the block has the assembler's comments in it, and kernels that people wrote
//! rely on LLVM's taking any indentation inside brackets.

use std::borrow::Cow;

use hsaco_lex::{Cursor, Result, SourceLoc, bail, fault, shown};

use super::writer::{OpenMap, Opening, Scalar};
use super::{Document, Token, scalar};

/// Collections inside one another.
const DEEPEST: usize = 64;

/// The document in `text` from offset `start` on.
pub fn read_yaml(text: &[u8], start: usize) -> Result<Document<'static>> {
    let out = Vec::with_capacity((text.len() - start) / 2);
    let mut reader = Reader { cursor: Cursor::new(text, SourceLoc::default()), line: start, depth: 0, out };
    reader.cursor.at = start;
    reader.skip_space();
    if reader.at_marker(b"---") {
        reader.cursor.at += 3;
    }
    reader.block(0, false)?;
    reader.skip_space();
    if !reader.at_end() {
        bail!(reader.cursor.at, "this line is not indented like those before it");
    }
    Ok(Document { bytes: reader.out.into() })
}

struct Reader<'t> {
    cursor: Cursor<'t>,
    /// Where the current line starts.
    line: usize,
    depth: usize,
    /// What has been read, as MessagePack.
    out: Vec<u8>,
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

fn is_flow_indicator(byte: u8) -> bool {
    matches!(byte, b',' | b'[' | b']' | b'{' | b'}')
}

#[inline]
fn ends_plain_scalar(text: &[u8], at: usize, in_flow: bool) -> bool {
    match text[at] {
        b'a'..=b'z' | b'_' => false,
        b'\n' | b'\r' | b';' => true,
        b':' => text.get(at + 1).is_none_or(|&next| is_blank(next) || in_flow && is_flow_indicator(next)),
        b'/' => matches!(text.get(at + 1), Some(b'/' | b'*')),
        b'#' => is_blank(text[at - 1]),
        byte => in_flow && is_flow_indicator(byte),
    }
}

impl<'t> Reader<'t> {
    fn column(&self) -> usize {
        self.cursor.at - self.line
    }

    /// Moves to the next thing, past comments and line ends. True if it is on another line.
    #[inline]
    fn skip_space(&mut self) -> bool {
        let line = self.line;
        while (self.cursor.at_end() || self.cursor.ahead(0) == b'#') && !self.cursor.is_done() {
            self.cursor.next_line();
            self.line = self.cursor.at;
        }
        self.line != line
    }

    fn at_marker(&self, marker: &[u8; 3]) -> bool {
        self.cursor.text[self.cursor.at..].starts_with(marker) && is_blank(self.cursor.ahead(3))
    }

    fn at_end(&self) -> bool {
        self.cursor.is_done() || self.at_marker(b"...") || self.at_marker(b"---")
    }

    fn at_indicator(&self, indicator: u8) -> bool {
        self.cursor.ahead(0) == indicator && is_blank(self.cursor.ahead(1))
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result) -> Result {
        if self.depth == DEEPEST {
            bail!(self.cursor.at, "the metadata nests more than {} deep", self.depth);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// A value that is indented by `least` at least. That of a key may be a list that is indented like the key.
    fn block(&mut self, least: usize, after_key: bool) -> Result {
        let on_new_line = self.skip_space();
        let (start, column, is_list) = (self.cursor.at, self.column(), self.at_indicator(b'-'));
        if self.at_end() || on_new_line && column + usize::from(is_list && after_key) < least {
            return self.write(Scalar::Text(Cow::default()));
        }
        let may_open = on_new_line || !after_key;
        match self.cursor.ahead(0) {
            _ if is_list && may_open => self.nested(|reader| reader.block_list(column)),
            b'[' | b'{' => self.flow(),
            b'|' | b'>' | b'&' | b'*' => {
                bail!(start, "block scalars, anchors and aliases are not supported in metadata")
            }
            _ => {
                let scalar = self.scalar(false)?;
                self.cursor.peek();
                match self.at_indicator(b':') {
                    false => self.write(scalar),
                    true if may_open => self.nested(|reader| reader.block_map(column, scalar, start)),
                    true => bail!(self.cursor.at, "a value cannot hold ': ' unless it is in quotes"),
                }
            }
        }
    }

    fn write(&mut self, scalar: Scalar) -> Result {
        scalar.write(&mut self.out);
        Ok(())
    }

    /// Reads the rest of a map's entry, whose key was at offset `at`.
    fn entry(
        &mut self,
        map: &mut OpenMap<'t>,
        key: Scalar<'t>,
        at: usize,
        value: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let start = self.out.len();
        key.write(&mut self.out);
        self.cursor.expect(b':')?;
        value(self)?;
        if !map.add(key, start..self.out.len()) {
            bail!(at, "this key is already in the map");
        }
        Ok(())
    }

    /// Moves to the next entry of a collection whose entries start in `column`, if there is one.
    fn next_entry(&mut self, column: usize) -> Result<bool> {
        self.skip_space();
        if self.column() > column && !self.at_end() {
            bail!(self.cursor.at, "this is not indented like the entries before it");
        }
        Ok(self.column() == column && !self.at_end())
    }

    fn block_list(&mut self, column: usize) -> Result {
        let (opening, mut count) = (Opening::new(&mut self.out), 0);
        while self.next_entry(column)? && self.at_indicator(b'-') {
            self.cursor.at += 1;
            self.block(column + 1, false)?;
            count += 1;
        }
        opening.close(Token::Array(count), &mut self.out);
        Ok(())
    }

    /// The first key has been read, at offset `at`.
    fn block_map(&mut self, column: usize, mut key: Scalar<'t>, mut at: usize) -> Result {
        let mut map = OpenMap::new(&mut self.out);
        loop {
            self.entry(&mut map, key, at, |reader| reader.block(column + 1, true))?;
            if !self.next_entry(column)? {
                map.close(&mut self.out);
                return Ok(());
            }
            at = self.cursor.at;
            key = self.scalar(false)?;
        }
    }

    /// A value in or between brackets.
    fn flow(&mut self) -> Result {
        self.skip_space();
        match self.cursor.ahead(0) {
            b'[' => self.nested(Self::flow_list),
            b'{' => self.nested(Self::flow_map),
            _ => self.scalar(true).and_then(|scalar| self.write(scalar)),
        }
    }

    fn flow_list(&mut self) -> Result {
        let (opening, mut count) = (Opening::new(&mut self.out), 0);
        self.flow_entries(b']', |reader| reader.flow().map(|()| count += 1))?;
        opening.close(Token::Array(count), &mut self.out);
        Ok(())
    }

    fn flow_map(&mut self) -> Result {
        let mut map = OpenMap::new(&mut self.out);
        self.flow_entries(b'}', |reader| {
            let (at, key) = (reader.cursor.at, reader.scalar(true)?);
            reader.entry(&mut map, key, at, Self::flow)
        })?;
        map.close(&mut self.out);
        Ok(())
    }

    fn flow_entries(&mut self, close: u8, mut read: impl FnMut(&mut Self) -> Result) -> Result {
        let (open, mut separated) = (self.cursor.at, true);
        self.cursor.at += 1;
        loop {
            self.skip_space();
            if self.cursor.eat(close) {
                return Ok(());
            } else if self.at_end() {
                bail!(open, "this bracket is not closed");
            } else if self.cursor.eat(b',') {
                separated = true;
            } else if std::mem::take(&mut separated) {
                read(self)?;
            } else {
                return Err(self.cursor.unexpected(&format!("',' or '{}'", char::from(close))));
            }
        }
    }

    fn scalar(&mut self, in_flow: bool) -> Result<Scalar<'t>> {
        let at = self.cursor.at;
        let tag = if self.cursor.ahead(0) == b'!' {
            self.cursor.at += 1 + usize::from(self.cursor.ahead(1) == b'!');
            self.cursor.word()
        } else {
            None
        };
        let text = match self.cursor.peek() {
            b'\'' => self.single_quoted()?.into(),
            b'"' => self.double_quoted()?.into(),
            _ => Cow::Borrowed(self.plain(in_flow)),
        };
        match (tag, scalar::non_string(&text)) {
            (Some(b"str"), _) | (None, None) => Ok(Scalar::Text(text)),
            (None, Some(token))
            | (Some(b"int"), Some(token @ (Token::Int(_) | Token::UInt(_))))
            | (Some(b"bool"), Some(token @ Token::Bool(_))) => Ok(Scalar::Other(token)),
            (Some(b"nil"), _) => Ok(Scalar::Other(Token::Nil)),
            (Some(tag), _) => match (tag, shown(&text).parse()) {
                (b"float", Ok(number)) => Ok(Scalar::Other(Token::Float(number))),
                _ => bail!(at, "'{}' is not a value of the type '!{}'", shown(&text), shown(tag)),
            },
        }
    }

    fn plain(&mut self, in_flow: bool) -> &'t [u8] {
        let (text, start) = (self.cursor.text, self.cursor.at);
        // Nothing in a word ends it, and most are one word.
        self.cursor.word_here();
        self.cursor.at =
            (self.cursor.at..text.len()).find(|&at| ends_plain_scalar(text, at, in_flow)).unwrap_or(text.len());
        text[start..self.cursor.at].trim_ascii_end()
    }

    fn single_quoted(&mut self) -> Result<Vec<u8>> {
        let (open, mut text) = (self.cursor.at, Vec::new());
        loop {
            self.cursor.at += 1;
            let rest = &self.cursor.text[self.cursor.at..];
            let length = memchr::memchr2(b'\'', b'\n', rest).filter(|&length| rest[length] == b'\'');
            let length = length.ok_or_else(|| fault(open, "this string is not closed on its line"))?;
            text.extend_from_slice(&rest[..length]);
            self.cursor.at += length + 1;
            if self.cursor.ahead(0) != b'\'' {
                return Ok(text);
            }
            text.push(b'\'');
        }
    }

    fn double_quoted(&mut self) -> Result<Vec<u8>> {
        const LETTERS: &[u8] = b"0abtnvfre \"/\\N_LP";
        const MEANINGS: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b \"/\\\u{85}\u{a0}\u{2028}\u{2029}";
        let (at, mut text) = (self.cursor.at, Vec::new());
        let mut rest = self.cursor.raw_string()?;
        while let Some(backslash) = memchr::memchr(b'\\', rest) {
            text.extend_from_slice(&rest[..backslash]);
            let (letter, after) = (rest[backslash + 1], &rest[backslash + 2..]);
            let digits = b"xuU".iter().position(|&known| known == letter).map_or(0, |index| 2 << index);
            let character = match after.get(..digits) {
                Some([]) => LETTERS.iter().zip(MEANINGS.chars()).find(|pair| *pair.0 == letter).map(|pair| pair.1),
                digits => {
                    digits.and_then(|digits| u32::from_str_radix(&shown(digits), 16).ok()).and_then(char::from_u32)
                }
            };
            let character = character.ok_or_else(|| fault(at, "this string has an escape that YAML does not know"))?;
            text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            rest = &after[digits..];
        }
        text.extend_from_slice(rest);
        Ok(text)
    }
}
