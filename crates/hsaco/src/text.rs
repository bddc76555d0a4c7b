//! Names from a file, made safe for where they are going.

use std::borrow::Cow;

/// The most bytes of a name that go into a file name, of which file systems allow 255.
const LONGEST_NAME_PART: usize = 100;

/// `text` with its control characters escaped, so that it cannot drive a terminal or fake a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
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
    fn names_stay_text() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}é"), "a\\u{1b}[2J\\n\\u{9b}é");
        assert_eq!(file_name_part("../..\\a:b c+", ""), "_.._a_b_c+");
        assert_eq!(file_name_part("gfx90a:xnack-/", ":"), "gfx90a:xnack-_");
        assert_eq!(file_name_part(&"x".repeat(999), "").len(), LONGEST_NAME_PART);
    }
}
