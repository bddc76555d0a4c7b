//! Bundles of text, where comments mark each entry's start and end.

use memchr::memmem;

fn marker(comment: &str, which: &str) -> String {
    format!("\n{comment} __CLANG_OFFLOAD_BUNDLE____{which}__ ")
}

pub fn write(entries: &[(&str, &[u8])], comment: &str) -> Vec<u8> {
    let (start, end) = (marker(comment, "START"), marker(comment, "END"));
    let mut text = Vec::new();
    for (id, contents) in entries {
        text.extend(format!("{start}{id}\n").bytes());
        text.extend_from_slice(contents);
        text.extend(format!("{end}{id}\n").bytes());
    }
    text
}

/// The `(ID, contents)` of each entry.
pub fn read<'a>(mut text: &'a [u8], comment: &str) -> Result<Vec<(String, &'a [u8])>, String> {
    let (start, end) = (marker(comment, "START"), marker(comment, "END"));
    let mut entries = Vec::new();
    while let Some(at) = memmem::find(text, start.as_bytes()) {
        let rest = &text[at + start.len()..];
        let (line, rest) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1));
        let id = String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
        let size = memmem::find(rest, end.as_bytes()).ok_or_else(|| format!("entry '{id}' has no end marker"))?;
        let (contents, after) = rest.split_at(size);
        // In a file with CRLF line ends, the marker's own line end starts a byte sooner.
        entries.push((id, contents.strip_suffix(b"\r").filter(|_| line.ends_with(b"\r\n")).unwrap_or(contents)));
        text = after;
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_it_writes_with_either_line_end() {
        let text = String::from_utf8(write(&[("a", b"one"), ("b", b"")], "#")).unwrap();
        for text in [text.clone(), text.replace('\n', "\r\n")] {
            assert_eq!(read(text.as_bytes(), "#").unwrap(), [("a".to_owned(), &b"one"[..]), ("b".to_owned(), b"")]);
        }
        assert_eq!(read(&text.as_bytes()[..42], "#").unwrap_err(), "entry 'a' has no end marker");
    }
}
