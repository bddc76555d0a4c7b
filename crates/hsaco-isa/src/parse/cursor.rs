//! A place in a statement, and the tokens that can be read there.

use crate::{Expressions, Extent, SyntaxError, Value};

/// Why a statement is not one form. It is cheap, because another form may yet fit.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub at: usize,
    /// Empty if the cause is the cursor's `expression_error`.
    pub cause: &'static str,
}

pub type Parse<T> = Result<T, Fault>;

/// It always rests on a token: each step also passes the spaces that follow.
pub struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
    expressions: &'a mut dyn Expressions,
    pub expression_error: Option<SyntaxError>,
}

#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'@');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// A decimal or hexadecimal integer at the start of `text`, perhaps negative, and its length.
#[inline]
pub fn plain_integer(text: &[u8]) -> Option<(i64, usize)> {
    let sign = usize::from(text.first() == Some(&b'-'));
    let (value, end) = match text[sign..] {
        [b'0', b'x', ..] => digits::<16>(text, sign + 2)?,
        // Octal.
        [b'0', b'0'..=b'9', ..] => return None,
        _ => digits::<10>(text, sign)?,
    };
    let goes_on = text.get(end).is_some_and(|&byte| is_name_byte(byte));
    (!goes_on).then(|| (if sign == 1 { value.wrapping_neg() } else { value } as i64, end))
}

/// The number at `start`, and its end.
#[inline(always)]
fn digits<const RADIX: u32>(text: &[u8], start: usize) -> Option<(u64, usize)> {
    let (mut value, mut end) = (0u64, start);
    while let Some(digit) = text.get(end).and_then(|&byte| char::from(byte).to_digit(RADIX)) {
        (value, end) = (value.checked_mul(RADIX.into())?.checked_add(digit.into())?, end + 1);
    }
    (end > start).then_some((value, end))
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a [u8], expressions: &'a mut dyn Expressions) -> Self {
        let mut cursor = Self { text, at: 0, expressions, expression_error: None };
        cursor.seek(0);
        cursor
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.at
    }

    #[inline]
    pub fn seek(&mut self, mut at: usize) {
        while matches!(self.text.get(at), Some(b' ' | b'\t' | b'\r')) {
            at += 1;
        }
        self.at = at;
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// The next byte; 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(0)
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline]
    pub fn fault(&self, cause: &'static str) -> Fault {
        self.fault_at(self.at, cause)
    }

    #[inline]
    pub fn fault_at(&self, at: usize, cause: &'static str) -> Fault {
        Fault { at, cause }
    }

    #[inline]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.seek(self.at + 1);
        }
        found
    }

    /// As [`Cursor::take`], where a space is not allowed to follow.
    pub fn take_adjacent(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        // Not `+= usize::from(found)`, which Rust 1.95 miscompiles: see .ci/miscompiled.py.
        if found {
            self.at += 1;
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Parse<()> {
        if self.take(byte) {
            return Ok(());
        }
        Err(self.fault(match byte {
            b'(' => "expected `(`",
            b')' => "expected `)`",
            b'[' => "expected `[`",
            b']' => "expected `]`",
            b'}' => "expected `}`",
            b':' => "expected `:`",
            b'|' => "expected `|`",
            b'"' => "expected `\"`",
            _ => "expected `,`",
        }))
    }

    /// The letters and digits here, which may be none.
    #[inline]
    pub fn word(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len())]
    }

    /// What comes before the next blank or control character.
    #[inline]
    pub fn up_to_blank(&self) -> &'a [u8] {
        const ONES: u64 = u64::MAX / 0xff;
        let rest = self.rest();
        let (chunks, tail) = rest.as_chunks();
        for (index, &chunk) in chunks.iter().enumerate() {
            // The first byte that borrows is the first that is a blank or less.
            let bytes = u64::from_le_bytes(chunk);
            let blanks = bytes.wrapping_sub(ONES * u64::from(b'!')) & !bytes & (ONES * 0x80);
            if blanks != 0 {
                return &rest[..8 * index + blanks.trailing_zeros() as usize / 8];
            }
        }
        &rest[..8 * chunks.len() + tail.iter().take_while(|&&byte| byte > b' ').count()]
    }

    #[inline]
    pub fn identifier(&mut self) -> Option<&'a [u8]> {
        self.take_name(Some)
    }

    /// Takes the word here if `lookup` knows it.
    #[inline]
    pub fn take_name<T>(&mut self, lookup: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let word = self.word();
        let found = Some(word).filter(|word| !word.is_empty()).and_then(lookup)?;
        self.seek(self.at + word.len());
        Some(found)
    }

    #[inline]
    pub fn name<T>(&mut self, lookup: impl FnOnce(&'a [u8]) -> Option<T>, cause: &'static str) -> Parse<T> {
        self.take_name(lookup).ok_or(self.fault(cause))
    }

    #[inline]
    pub fn take_word(&mut self, word: &str) -> bool {
        self.take_name(|name| (name == word.as_bytes()).then_some(())).is_some()
    }

    /// Takes `word` and `byte`, or neither.
    #[inline]
    fn take_pair(&mut self, word: &str, byte: u8) -> bool {
        let start = self.at;
        let found = self.rest().starts_with(word.as_bytes()) && self.take_word(word) && self.take(byte);
        self.at = if found { self.at } else { start };
        found
    }

    /// Takes `name(`.
    #[inline]
    pub fn take_call(&mut self, name: &str) -> bool {
        self.take_pair(name, b'(')
    }

    /// Takes `keyword:`.
    pub fn take_keyword(&mut self, keyword: &str) -> bool {
        self.take_pair(keyword, b':')
    }

    /// Whether a name and `(` come next.
    pub fn is_at_call(&self) -> bool {
        let word = self.word();
        word.first().is_some_and(|first| !first.is_ascii_digit())
            && self.rest()[word.len()..].trim_ascii_start().starts_with(b"(")
    }

    #[inline]
    pub fn expression(&mut self, extent: Extent) -> Parse<Value> {
        match self.take_plain_integer(extent) {
            Some(value) => Ok(Value::Known(value)),
            None => self.full_expression(extent),
        }
    }

    /// Takes an integer that is all of an expression.
    pub fn take_plain_integer(&mut self, extent: Extent) -> Option<i64> {
        let start = self.at;
        let (value, length) = plain_integer(self.rest())?;
        self.seek(start + length);
        let next = self.peek();
        if extent == Extent::Primary || matches!(next, 0 | b',' | b':' | b']' | b')') || next.is_ascii_alphabetic() {
            return Some(value);
        }
        self.at = start;
        None
    }

    fn full_expression(&mut self, extent: Extent) -> Parse<Value> {
        if self.is_at_end() {
            return Err(self.fault("an operand is missing"));
        }
        match self.expressions.parse(self.text, self.at, extent) {
            Ok((value, end)) => {
                self.seek(end);
                Ok(value)
            }
            Err(error) => Err(Fault { at: self.expression_error.insert(error).at, cause: "" }),
        }
    }

    /// An expression whose value must be known now.
    #[inline]
    pub fn integer(&mut self) -> Parse<i64> {
        let at = self.at;
        match self.expression(Extent::Whole)? {
            Value::Known(value) => Ok(value),
            Value::Deferred(_) => {
                Err(self.fault_at(at, "this value must be known here: it cannot be an address or be defined later"))
            }
        }
    }

    /// The low 32 bits of an integer from `least` to `most`.
    #[inline]
    pub fn in_range(&mut self, least: i64, most: i64, cause: &'static str) -> Parse<u32> {
        let (at, value) = (self.at, self.integer()?);
        if (least..=most).contains(&value) { Ok(value as u32) } else { Err(self.fault_at(at, cause)) }
    }

    /// An integer that fits `width` bits, as a signed or an unsigned one.
    pub fn bits(&mut self, width: u8) -> Parse<u32> {
        let largest = (1 << width) - 1;
        Ok(self.in_range(-(1 << (width - 1)), largest, "this number does not fit the instruction's field")?
            & largest as u32)
    }

    /// Takes a floating-point number, with its sign.
    pub fn take_float(&mut self) -> Option<f64> {
        let start = self.at;
        let sign = if self.take(b'-') { -1.0 } else { 1.0 };
        let found = float(self.rest());
        self.seek(found.map_or(start, |(_, length)| self.at + length));
        found.map(|(value, _)| sign * value)
    }
}

/// A number with a point or an exponent at the start of `text`, and its length.
fn float(text: &[u8]) -> Option<(f64, usize)> {
    let is_hex = text.starts_with(b"0x") || text.starts_with(b"0X");
    let (start, radix, marker) = if is_hex { (2, 16, b'p') } else { (0, 10, b'e') };
    let digits_from =
        |at: usize, radix| at + text[at..].iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let whole_end = digits_from(start, radix);
    let fraction_end = if text.get(whole_end) == Some(&b'.') { digits_from(whole_end + 1, radix) } else { whole_end };
    let has_exponent = text.get(fraction_end).is_some_and(|byte| byte.to_ascii_lowercase() == marker);
    let has_digit = whole_end > start || fraction_end > whole_end + 1;
    if !has_digit || !(has_exponent || (fraction_end > whole_end && !is_hex)) {
        return None;
    }
    let signed = matches!(text.get(fraction_end + 1), Some(b'+' | b'-'));
    let end = if has_exponent { digits_from(fraction_end + 1 + usize::from(signed), 10) } else { fraction_end };
    let token = std::str::from_utf8(&text[..end]).ok()?;
    if !is_hex {
        return Some((token.parse().ok()?, end));
    }
    let digits = token[start..fraction_end].chars().filter_map(|digit| digit.to_digit(16));
    let places = (fraction_end - whole_end).saturating_sub(1) as i32;
    let exponent = token[fraction_end + 1..].parse::<i32>().ok()?.saturating_sub(places.saturating_mul(4));
    Some((digits.fold(0.0, |value, digit| 16.0 * value + f64::from(digit)) * 2f64.powi(exponent), end))
}
