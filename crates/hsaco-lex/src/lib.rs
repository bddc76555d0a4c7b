//! Reads words, numbers and strings straight from assembly source. There are no tokens, so nothing is stored.
//!
//! This crate is internal to hsaco. It lies below the assembler because the YAML of metadata has the same comments.

mod scan;

use std::borrow::Cow;

use hsaco_isa::SyntaxError;
pub use scan::is_word;
use scan::starts_word;

/// A place in a file. Text from a macro has the place of its line in the macro's definition.
#[derive(Clone, Copy, Debug, Default)]
pub struct SourceLoc {
    pub file: u32,
    /// From 1; 0 stands for the whole file.
    pub line: u32,
    /// From 0.
    pub column: u32,
    /// The call that led here, from 1; 0 if there is none.
    pub call: u32,
}

/// What is wrong with a statement, and its offset in the text being read.
pub type Fault = Box<SyntaxError>;
pub type Result<T = ()> = std::result::Result<T, Fault>;

#[cold]
pub fn fault(at: usize, message: impl Into<String>) -> Fault {
    Box::new(SyntaxError { at, message: message.into(), help: None })
}

/// Returns a fault at an offset, with a formatted message.
#[macro_export]
macro_rules! bail {
    ($at:expr, $($message:tt)*) => { return Err($crate::fault($at, format!($($message)*))) };
}

/// Source text in a message.
pub fn shown(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&text[..text.len().min(200)])
}

pub enum Number {
    Integer(u128),
    Real(f64),
    /// `1b` or `1f`.
    Label {
        number: u64,
        forward: bool,
    },
}

pub struct Cursor<'t> {
    pub text: &'t [u8],
    pub at: usize,
    /// The place of the line that holds offset `counted`. Lines are counted only when a place is asked for.
    place: SourceLoc,
    counted: usize,
}

/// A cursor without its text, to go on from later.
#[derive(Clone, Copy)]
pub struct Bookmark {
    at: usize,
    place: SourceLoc,
    counted: usize,
}

impl Bookmark {
    /// The start of a text, whose first line is at `place`.
    pub fn start(place: SourceLoc) -> Self {
        Self { at: 0, place, counted: 0 }
    }
}

impl<'t> Cursor<'t> {
    /// `start` is the place of the text's first line.
    pub fn new(text: &'t [u8], start: SourceLoc) -> Self {
        Self { text, at: 0, place: start, counted: 0 }
    }

    pub fn resume(text: &'t [u8], Bookmark { at, place, counted }: Bookmark) -> Self {
        Self { text, at, place, counted }
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark { at: self.at, place: self.place, counted: self.counted }
    }

    pub fn place(&mut self, at: usize) -> SourceLoc {
        let at = at.min(self.text.len());
        if at < self.counted {
            self.place.line = self.place.line.wrapping_sub(scan::newlines(self.text, at..self.counted).0);
            self.place.column = (at - memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |newline| newline + 1)) as u32;
        } else {
            // Looking back no farther than the last place keeps many places on one long line cheap.
            let (count, line_start) = scan::newlines(self.text, self.counted..at);
            self.place.line = self.place.line.wrapping_add(count);
            self.place.column = match line_start {
                Some(start) => (at - start) as u32,
                None if self.counted == 0 => at as u32,
                None => self.place.column.wrapping_add((at - self.counted) as u32),
            };
        }
        self.counted = at;
        self.place
    }

    /// The line of [`Self::place`].
    #[inline]
    pub fn line_at(&mut self, at: usize) -> u32 {
        self.place(at).line
    }

    /// Moves to the start of a line whose number is known, so that those before it need no counting.
    #[inline]
    pub fn jump_to_line(&mut self, at: usize, line: u32) {
        (self.at, self.counted, self.place.line, self.place.column) = (at, at, line, 0);
    }

    /// The line that holds an offset.
    pub fn line_around(&self, at: usize) -> &'t [u8] {
        let at = at.min(self.text.len());
        let start = memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |newline| newline + 1);
        &self.text[start..self.line_end(at)]
    }

    #[inline]
    fn line_end(&self, from: usize) -> usize {
        scan::line_end(self.text, from)
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The byte at a distance from here. The text ends as if with newlines.
    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.text.get(self.at + distance).copied().unwrap_or(b'\n')
    }

    /// Skips blanks and block comments, and tells the next byte.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        let mut byte = self.ahead(0);
        if byte == b' ' || byte == b'\t' {
            self.at += 1;
            byte = self.ahead(0);
        }
        if matches!(byte, b' ' | b'\t' | b'/') { self.peek_past_blanks() } else { byte }
    }

    fn peek_past_blanks(&mut self) -> u8 {
        loop {
            // Compilers pad with long runs of spaces up to their comments.
            self.at = scan::blanks_end(self.text, self.at);
            match self.ahead(0) {
                b'/' if self.skip_block_comment() => {}
                byte => return byte,
            }
        }
    }

    /// Skips the `/* */` that starts here. One that is never closed is left for [`Self::unexpected`] to name.
    pub fn skip_block_comment(&mut self) -> bool {
        let Some(rest) = self.text[self.at..].strip_prefix(b"/*") else { return false };
        memchr::memmem::find(rest, b"*/").inspect(|length| self.at += length + 4).is_some()
    }

    /// Where the next thing starts.
    #[inline]
    pub fn start(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// Whether only blanks and comments are left of the statement.
    #[inline]
    pub fn at_end(&mut self) -> bool {
        match self.peek() {
            b'\n' | b'\r' | b';' => true,
            byte => byte == b'/' && self.ahead(1) == b'/',
        }
    }

    #[inline(always)]
    pub fn end(&mut self) -> Result {
        if self.at_end() { Ok(()) } else { Err(self.unexpected("the end of the line")) }
    }

    #[cold]
    pub fn unexpected(&mut self, wanted: &str) -> Fault {
        let at = self.start();
        if self.text[at..].starts_with(b"/*") {
            self.at = self.text.len();
            return fault(at, "this comment is never closed");
        }
        let rest = &self.text[at..self.line_end(at)];
        let length = rest.iter().take_while(|&&byte| is_word(byte) || byte >= 0x80).count().max(1);
        match self.at_end() {
            true => fault(at, format!("expected {wanted}")),
            false => fault(at, format!("expected {wanted}, not '{}'", shown(&rest[..length]))),
        }
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        // Not `+= usize::from(found)`, which Rust 1.95 miscompiles: see .ci/miscompiled.py.
        if found {
            self.at += 1;
        }
        found
    }

    pub fn expect(&mut self, byte: u8) -> Result {
        if self.eat(byte) { Ok(()) } else { Err(self.unexpected(&format!("'{}'", char::from(byte)))) }
    }

    /// Skips what is left of the line, unread, and its end.
    #[inline(always)]
    pub fn next_line(&mut self) {
        if self.ahead(0) != b'\n' {
            self.at = self.line_end(self.at);
            self.at += usize::from(self.ahead(0) == b'\r' && self.ahead(1) == b'\n');
        }
        self.at = self.text.len().min(self.at + 1);
    }

    /// As [`Self::next_line`], if the line ends in a newline. Otherwise it moves to the line's end.
    #[inline(always)]
    pub fn take_newline(&mut self) -> bool {
        if self.ahead(0) != b'\n' {
            self.at = self.line_end(self.at);
        }
        match self.text[self.at..] {
            [b'\n', ..] => self.at += 1,
            [b'\r', b'\n', ..] => self.at += 2,
            _ => return false,
        }
        true
    }

    /// The rest of the line, comments and all.
    pub fn rest_of_line(&self) -> &'t [u8] {
        &self.text[self.at..self.line_end(self.at)]
    }

    /// Skips empty lines and those that hold only a comment.
    pub fn skip_blank_lines(&mut self) {
        while !self.is_done() && (self.at_end() || self.peek() == b'#') {
            self.next_line();
        }
    }

    /// Moves to the end of the statement, and tells whether a block comment lay on the way.
    #[inline]
    pub fn skip_statement(&mut self) -> bool {
        let mut commented = false;
        loop {
            self.at = scan::next_stop(self.text, self.at);
            match self.ahead(0) {
                b'"' | b'\'' => self.skip_quoted(),
                b'/' if self.skip_block_comment() => commented = true,
                b'/' if self.ahead(1) == b'*' => self.at = self.text.len(),
                b'/' if self.ahead(1) != b'/' => self.at += 1,
                _ => return commented,
            }
        }
    }

    /// The rest of the statement, without the blanks around it.
    pub fn rest(&mut self) -> &'t [u8] {
        let start = self.start();
        self.skip_statement();
        self.text[start..self.at].trim_ascii_end()
    }

    /// Skips the string or character that starts here. A string that is not closed takes the rest of its line.
    pub fn skip_quoted(&mut self) {
        match self.quoted_length() {
            Some(length) => self.at += length,
            None if self.ahead(0) == b'"' => self.at = self.line_end(self.at),
            None => self.at += 1,
        }
    }

    fn quoted_length(&self) -> Option<usize> {
        if self.ahead(0) == b'\'' {
            let length = if self.ahead(1) == b'\\' { 4 } else { 3 };
            return (self.ahead(length - 1) == b'\'' && self.ahead(length - 2) != b'\n').then_some(length);
        }
        let mut length = 1;
        loop {
            length = scan::next_string_stop(self.text, self.at + length) - self.at;
            match self.ahead(length) {
                b'"' => return Some(length + 1),
                b'\\' if !matches!(self.ahead(length + 1), b'\n' | b'\r') => length += 2,
                _ => return None,
            }
        }
    }

    /// An identifier, if one comes next.
    #[inline]
    pub fn word(&mut self) -> Option<&'t [u8]> {
        self.peek();
        self.word_here()
    }

    /// The same, where no blank can come first.
    #[inline(always)]
    pub fn word_here(&mut self) -> Option<&'t [u8]> {
        let first = self.ahead(0);
        if !starts_word(first) || first == b'.' && self.at_fraction() {
            return None;
        }
        let start = self.at;
        self.at = scan::word_end(self.text, start);
        Some(&self.text[start..self.at])
    }

    /// `.5` is a number, but `.5x` and `.2byte` are words.
    #[inline]
    fn at_fraction(&self) -> bool {
        self.ahead(1).is_ascii_digit() && {
            let after = self.ahead(self.digits_from(1, 10));
            !is_word(after) || after | 0x20 == b'e'
        }
    }

    /// Takes this word if it comes next.
    pub fn eat_word(&mut self, wanted: &str) -> bool {
        let start = self.at;
        let found = self.word() == Some(wanted.as_bytes());
        self.at = if found { self.at } else { start };
        found
    }

    /// An identifier, or any name in quotes.
    #[inline]
    pub fn name(&mut self) -> Result<Cow<'t, [u8]>> {
        match self.word() {
            Some(word) => Ok(Cow::Borrowed(word)),
            None => self.quoted_name(),
        }
    }

    fn quoted_name(&mut self) -> Result<Cow<'t, [u8]>> {
        if self.peek() != b'"' {
            return Err(self.unexpected("a name"));
        }
        let mut bytes = self.raw_string()?.iter().copied().peekable();
        let mut name = Vec::new();
        while let Some(byte) = bytes.next() {
            name.push(bytes.next_if(|next| byte == b'\\' && b"\\\"".contains(next)).unwrap_or(byte));
        }
        Ok(Cow::Owned(name))
    }

    /// What stands between two quotes, as it is written.
    pub fn raw_string(&mut self) -> Result<&'t [u8]> {
        if self.peek() != b'"' {
            return Err(self.unexpected("a string"));
        }
        let Some(length) = self.quoted_length() else { bail!(self.at, "this string is not closed on its line") };
        self.at += length;
        Ok(&self.text[self.at - length + 1..self.at - 1])
    }

    /// The bytes that a string stands for.
    pub fn string(&mut self) -> Result<Cow<'t, [u8]>> {
        let mut rest = self.raw_string()?;
        let mut bytes = Vec::new();
        while let Some(backslash) = memchr::memchr(b'\\', rest) {
            bytes.extend_from_slice(&rest[..backslash]);
            let Some((byte, length)) = escape(&rest[backslash + 1..]) else {
                bail!(self.at - 1 - rest.len() + backslash, "this is not an escape sequence");
            };
            bytes.push(byte);
            rest = &rest[backslash + 1 + length..];
        }
        if bytes.is_empty() {
            return Ok(Cow::Borrowed(rest));
        }
        bytes.extend_from_slice(rest);
        Ok(Cow::Owned(bytes))
    }

    /// The value of `'a'` or `'\n'`.
    pub fn character(&mut self) -> Result<u8> {
        let Some(length) = self.quoted_length() else { bail!(self.at, "expected one character between the quotes") };
        let byte = self.ahead(length - 2);
        self.at += length;
        Ok(if length == 4 { control_character(byte).unwrap_or(byte) } else { byte })
    }

    /// The distance to the first byte from `distance` on that is not a digit.
    fn digits_from(&self, mut distance: usize, radix: u32) -> usize {
        while char::from(self.ahead(distance)).is_digit(radix) {
            distance += 1;
        }
        distance
    }

    /// A plain decimal number, which is what most numbers are.
    #[inline(always)]
    pub fn small_decimal(&mut self) -> Option<i64> {
        let (mut length, mut value) = (0, 0);
        while let digit @ b'0'..=b'9' = self.ahead(length)
            && length < 18
        {
            value = value * 10 + i64::from(digit - b'0');
            length += 1;
        }
        let plain = length > 0 && !is_word(self.ahead(length)) && (length == 1 || self.ahead(0) != b'0');
        plain.then(|| {
            self.at += length;
            value
        })
    }

    /// The number that starts here, with a digit or a point.
    pub fn number(&mut self) -> Result<Number> {
        let start = self.at;
        let (radix, prefix) = match (self.ahead(0), self.ahead(1) | 0x20) {
            (b'0', b'x') => (16, 2),
            (b'0', b'b') if self.ahead(2).is_ascii_digit() => (2, 2),
            (b'0', _) if self.ahead(1).is_ascii_digit() => (8, 0),
            _ => (10, 0),
        };
        let length = self.digits_from(prefix, radix.max(10));
        match (radix, self.ahead(length)) {
            (10, b'.' | b'e' | b'E') | (16, b'.' | b'p' | b'P') => return self.real(radix, length).map(Number::Real),
            _ => self.at += length,
        }
        let digits = std::str::from_utf8(&self.text[start + prefix..self.at]).unwrap_or_default();
        let Ok(value) = u128::from_str_radix(digits, radix) else {
            bail!(start, "'{}' is not a number in base {radix}, or too large", shown(&self.text[start..self.at]));
        };
        if let (letter @ (b'b' | b'f'), Ok(number)) = (self.ahead(0), u64::try_from(value))
            && !is_word(self.ahead(1))
        {
            self.at += 1;
            return Ok(Number::Label { number, forward: letter == b'f' });
        }
        for suffix in *b"ull" {
            self.at += usize::from(self.ahead(0) | 0x20 == suffix);
        }
        Ok(Number::Integer(value))
    }

    /// A real number whose whole part is `whole` bytes long.
    fn real(&mut self, radix: u32, whole: usize) -> Result<f64> {
        let mantissa = if self.ahead(whole) == b'.' { self.digits_from(whole + 1, radix) } else { whole };
        let mut length = mantissa;
        if self.ahead(length) | 0x20 == if radix == 16 { b'p' } else { b'e' } {
            length = self.digits_from(length + 1 + usize::from(matches!(self.ahead(length + 1), b'+' | b'-')), 10);
        }
        let start = self.at;
        self.at += length;
        let text = std::str::from_utf8(&self.text[start..self.at]).unwrap_or_default();
        let value =
            if radix == 10 { text.parse().ok() } else { hexadecimal_real(&text[2..mantissa], &text[mantissa..]) };
        value.ok_or_else(|| fault(start, format!("'{text}' is not a real number")))
    }
}

fn hexadecimal_real(mantissa: &str, exponent: &str) -> Option<f64> {
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i32::from(exponent.get(1..)?.parse::<i16>().ok()?) - 4 * i32::try_from(fraction.len()).ok()?;
    // In two steps, because the whole power may be out of range where the product is not.
    Some(digits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

fn control_character(letter: u8) -> Option<u8> {
    b"bfnrt".iter().position(|&known| known == letter).map(|index| b"\x08\x0c\n\r\t"[index])
}

/// The byte that an escape sequence stands for, and its length after the backslash.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let number = |digits: &[u8], radix| {
        let values = digits.iter().map_while(|&digit| char::from(digit).to_digit(radix));
        values.fold((0u32, 0), |(value, length), digit| (value.wrapping_mul(radix).wrapping_add(digit), length + 1))
    };
    match *text.first()? {
        b'x' | b'X' => {
            Some(number(&text[1..], 16)).filter(|found| found.1 > 0).map(|(value, length)| (value as u8, length + 1))
        }
        b'0'..=b'7' => {
            let (value, length) = number(&text[..text.len().min(3)], 8);
            Some((u8::try_from(value).ok()?, length))
        }
        byte @ (b'"' | b'\\') => Some((byte, 1)),
        letter => Some((control_character(letter)?, 1)),
    }
}
