//! YAML scalars as LLVM reads and writes them.

use super::Token;

/// The column, after a key's own start, at which LLVM lines up values.
const VALUE_COLUMN: usize = 17;

/// An integer with an optional prefix: `0x`, `0b`, `0o`, or `0` for octal.
pub fn unsigned(text: &[u8]) -> Option<u64> {
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', b'o', digits @ ..] => (8, digits),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    digits.first().filter(|&&first| first != b'+')?;
    u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

/// As [`unsigned`], with an optional minus sign.
pub fn signed(text: &[u8]) -> Option<i64> {
    match text {
        [b'-', magnitude @ ..] => 0_i64.checked_sub_unsigned(unsigned(magnitude)?),
        _ => unsigned(text)?.try_into().ok(),
    }
}

/// The number or boolean that LLVM takes this text for, unless it is tagged `!str`.
#[inline]
pub fn non_string(text: &[u8]) -> Option<Token<'static>> {
    match text {
        b"true" => Some(Token::Bool(true)),
        b"false" => Some(Token::Bool(false)),
        [b'.', b'a'..=b'z', ..] => None,
        // Of all words, only `inf`, `infinity` and `nan` are numbers.
        [first, ..] if *first > b'9' && !matches!(first | 0x20, b'i' | b'n') => None,
        _ => {
            let integer = unsigned(text).map(Token::UInt).or_else(|| signed(text).map(Token::Int));
            integer.or_else(|| c_float(text).map(Token::Float))
        }
    }
}

/// What C's `strtod` gives, if it reads all of the text. That includes no text at all.
fn c_float(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text.split(|&byte| byte == 0).next()?).ok()?;
    if text.is_empty() {
        return Some(0.0);
    }
    let text = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    if let Some(payload) = strip_prefix_ignore_case(magnitude, "nan(") {
        let is_word = payload.strip_suffix(')')?.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        return is_word.then_some(f64::NAN);
    }
    let Some(hex) = strip_prefix_ignore_case(magnitude, "0x") else { return text.parse().ok() };
    let (digits, exponent) = hex.split_once(['p', 'P']).unwrap_or((hex, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits = whole.chars().chain(fraction.chars()).peekable();
    digits.peek()?;
    let mantissa = digits.try_fold(0.0, |sum, digit| Some(sum * 16.0 + f64::from(digit.to_digit(16)?)))?;
    let scale = exponent.parse::<i32>().ok()?.saturating_sub(i32::try_from(4 * fraction.len()).ok()?);
    Some(
        mantissa * 2f64.powi(scale / 2) * 2f64.powi(scale - scale / 2) * if text.starts_with('-') { -1.0 } else { 1.0 },
    )
}

fn strip_prefix_ignore_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

fn are_digits(text: &[u8], radix: u32) -> bool {
    !text.is_empty() && text.iter().all(|&byte| char::from(byte).is_digit(radix))
}

/// Whether the YAML standard reads this text as null, a boolean or a number.
fn looks_typed(text: &[u8]) -> bool {
    match text {
        b"null" | b"Null" | b"NULL" | b"true" | b"True" | b"TRUE" | b"false" | b"False" | b"FALSE" => true,
        b".nan" | b".NaN" | b".NAN" | b".inf" | b".Inf" | b".INF" => true,
        [b'0', b'x', digits @ ..] => are_digits(digits, 16),
        [b'0', b'o', digits @ ..] => are_digits(digits, 8),
        [b'0'..=b'9' | b'.', ..] => str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok()),
        _ => false,
    }
}

const SINGLE_QUOTES: u8 = 1;
const DOUBLE_QUOTES: u8 = 2;

/// The quotes that each byte calls for.
static QUOTES: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'-' | b'^' | b'.' | b',' | b' ' | b'\t' => 0,
            b'!'..=b'~' => SINGLE_QUOTES,
            _ => DOUBLE_QUOTES,
        };
        byte += 1;
    }
    table
};

/// Appends a string, quoted if it could be taken for anything else.
#[inline]
pub fn push_string(text: &[u8], out: &mut Vec<u8>) {
    push_quoted(text, looks_typed(text), out);
}

/// The same for the letters and digits that `out` already has from `start` on.
pub fn quote_word(start: usize, out: &mut Vec<u8>) {
    if out.len() == start || looks_typed(&out[start..]) {
        out.insert(start, b'\'');
        out.push(b'\'');
    }
}

/// Appends a map's key and its colon. Keys are never taken for numbers.
#[inline]
pub fn push_key(text: &[u8], out: &mut Vec<u8>) {
    push_quoted(text, false, out);
    out.push(b':');
}

/// The spaces between the colon of a key of this length and a value on its line.
#[inline]
pub fn padding(key_length: usize) -> usize {
    VALUE_COLUMN.saturating_sub(key_length + 1).max(1)
}

#[inline]
fn push_quoted(text: &[u8], always: bool, out: &mut Vec<u8>) {
    let quotes = text.iter().fold(0, |quotes, &byte| quotes | QUOTES[usize::from(byte)]);
    let bad_edge = matches!(text, [] | [b' ' | b'\t' | b'-' | b',', ..] | [.., b' ' | b'\t']);
    if quotes & DOUBLE_QUOTES != 0 {
        push_double_quoted(text, out);
    } else if quotes != 0 || bad_edge || always {
        out.push(b'\'');
        for part in text.split_inclusive(|&byte| byte == b'\'') {
            out.extend_from_slice(part);
            out.extend(part.last().filter(|&&last| last == b'\''));
        }
        out.push(b'\'');
    } else {
        out.extend_from_slice(text);
    }
}

/// As in LLVM, the string ends, with U+FFFD, at the first byte that is not UTF-8.
#[cold]
fn push_double_quoted(text: &[u8], out: &mut Vec<u8>) {
    const ESCAPED: &str = "\\\"\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{a0}\u{2028}\u{2029}";
    const LETTERS: &str = "\\\"0abtnvfreN_LP";
    let mut quoted = String::from('"');
    if let Some(chunk) = text.utf8_chunks().next() {
        for character in chunk.valid().chars() {
            let code = u32::from(character);
            match ESCAPED.chars().zip(LETTERS.chars()).find(|&(escaped, _)| escaped == character) {
                Some((_, letter)) => quoted.extend(['\\', letter]),
                None if is_printable(character) => quoted.push(character),
                None if code <= 0xff => quoted += &format!("\\x{code:02X}"),
                None if code <= 0xffff => quoted += &format!("\\u{code:04X}"),
                None => quoted += &format!("\\U{code:08X}"),
            }
        }
        quoted.extend(chunk.invalid().first().map(|_| char::REPLACEMENT_CHARACTER));
    }
    quoted.push('"');
    out.extend(quoted.bytes());
}

fn is_printable(character: char) -> bool {
    match character {
        ..' ' => false,
        ' '..='\x7f' | '\u{ad}' => true,
        // Rust escapes what Unicode calls unprintable, and a combining mark only at the start of a string.
        _ => character.is_whitespace() || format!("a{character}").escape_debug().count() == 2,
    }
}
