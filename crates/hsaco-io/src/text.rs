//! Text from a file, and names from one made safe for where they are going.

use std::borrow::Cow;
use std::io;

use encoding_rs::{Encoding, UTF_8};
use serde::Serialize;

/// The most bytes of a name that go into a file name, of which file systems allow 255.
const LONGEST_NAME_PART: usize = 100;

/// A text file without its byte order mark, and in UTF-8 if that said UTF-16. Any other bytes stay as they are: in a
/// source's strings and in file names, they are data.
pub fn decode(file: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(file) {
        None => file.into(),
        Some((encoding, mark)) if encoding == UTF_8 => file[mark..].into(),
        Some((encoding, _)) => encoding.decode(file).0.into_owned().into_bytes().into(),
    }
}

/// Whether a character can drive a terminal, start a line, or reorder the text around it.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether `text` is only printable ASCII.
pub fn is_plain(text: &[u8]) -> bool {
    // Without an early exit, this takes many bytes at a time.
    text.iter().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
}

/// `text` with every character escaped that a terminal would act on.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain(text.as_bytes()) || !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) { escaped.extend(character.escape_default()) } else { escaped.push(character) }
    }
    escaped.into()
}

/// The same for bytes that need not be UTF-8.
pub fn printable_bytes(text: &[u8]) -> String {
    printable(&String::from_utf8_lossy(text)).into_owned()
}

/// JSON for `value`, on one line, that is as safe on a terminal as [`printable`] text.
pub fn json(value: &impl Serialize) -> String {
    escape_in_json(serde_json::to_string(value).expect("every key is text"))
}

/// The same, indented.
pub fn pretty_json(value: &impl Serialize) -> io::Result<String> {
    Ok(escape_in_json(serde_json::to_string_pretty(value)?))
}

/// JSON itself escapes only ASCII's control characters. The others can stand only in strings.
fn escape_in_json(json: String) -> String {
    if json.is_ascii() {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if is_unsafe(character) && !character.is_ascii() {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// `name` as a part of a file name: short, not hidden, and with only letters, digits, `._+-` and those in `also`.
pub fn file_name_part(name: &str, also: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c) || also.contains(c);
    let safe = name.trim_start_matches('.').chars().map(|c| if is_kept(c) { c } else { '_' });
    safe.take(LONGEST_NAME_PART).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_names_the_encoding() {
        for file in [&b"\xff\xfea\0\xe9\0"[..], b"\xfe\xff\0a\0\xe9", b"\xef\xbb\xbfa\xc3\xa9", b"a\xc3\xa9"] {
            assert_eq!(*decode(file), *"aé".as_bytes());
        }
        assert_eq!(*decode(b"\xef\xbb\xbf\xe9"), *b"\xe9");
    }

    #[test]
    fn direction_overrides_are_escaped() {
        assert_eq!(printable("a\u{202e}b\u{2066}é"), "a\\u{202e}b\\u{2066}é");
        assert_eq!(json(&"a\u{202e}\u{9b}\né"), r#""a\u202e\u009b\né""#);
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}é"), "a\\u{1b}[2J\\n\\u{9b}é");
        assert_eq!(file_name_part("../..\\a:b c+", ""), "_.._a_b_c+");
        assert_eq!(file_name_part("gfx90a:xnack-/", ":"), "gfx90a:xnack-_");
        assert_eq!(file_name_part(&"x".repeat(999), "").len(), LONGEST_NAME_PART);
    }
}
