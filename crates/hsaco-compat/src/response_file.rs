//! `@file`, which stands for the words in that file.

use std::ffi::OsString;
use std::path::Path;

use clap_lex::OsStrExt;
use hsaco_io::text;

use crate::Failure;

/// Response files may name others, but not for ever.
const DEEPEST: usize = 16;

/// How words are quoted. LLVM takes the host's way, and lld also `--rsp-quoting`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    /// A backslash escapes any character, and both kinds of quote group.
    Posix,
    /// A backslash is part of a path unless it leads up to a quote, and only double quotes group.
    Windows,
}

/// Replaces each `@file` by the words in that file.
pub fn expand(words: &[OsString]) -> Result<Vec<OsString>, Failure> {
    let mut quoting = if cfg!(windows) { Quoting::Windows } else { Quoting::Posix };
    for (at, word) in words.iter().enumerate() {
        let Some(rest) = word.strip_prefix("--rsp-quoting").or(word.strip_prefix("-rsp-quoting")) else { continue };
        let style = rest.strip_prefix("=").or(words.get(at + 1).map(OsString::as_os_str));
        quoting = if style.is_some_and(|style| style == "windows") { Quoting::Windows } else { Quoting::Posix };
    }
    let mut expanded = Vec::with_capacity(words.len());
    expand_into(words, quoting, 0, &mut expanded)?;
    Ok(expanded)
}

fn expand_into(words: &[OsString], quoting: Quoting, depth: usize, out: &mut Vec<OsString>) -> Result<(), Failure> {
    for word in words {
        let Some(path) = word.strip_prefix("@").map(Path::new).filter(|path| path.exists()) else {
            out.push(word.clone());
            continue;
        };
        if depth == DEEPEST {
            return Err(Failure::in_file(path, format_args!("response files nest more than {depth} deep")));
        }
        let file = std::fs::read(path).map_err(|error| Failure::in_file(path, error))?;
        let inner =
            split(&text::decode(&file), quoting).ok_or_else(|| Failure::in_file(path, "a quote is not closed"))?;
        expand_into(&inner.into_iter().map(os_string).collect::<Vec<_>>(), quoting, depth + 1, out)?;
    }
    Ok(())
}

#[cfg(unix)]
fn os_string(word: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(word)
}

#[cfg(not(unix))]
fn os_string(word: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&word).into_owned().into()
}

/// `None` if a quote is not closed.
fn split(mut text: &[u8], quoting: Quoting) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut open_quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some((&byte, rest)) = text.split_first() {
        text = rest;
        match byte {
            b'\\' if quoting == Quoting::Posix => text = read_escaped(text, &mut word),
            b'\\' => text = read_backslashes(text, word.get_or_insert_default()),
            _ if open_quote == Some(byte) => open_quote = None,
            _ if open_quote.is_some() => word.get_or_insert_default().push(byte),
            b'\'' if quoting == Quoting::Windows => word.get_or_insert_default().push(byte),
            b'"' | b'\'' => (open_quote, _) = (Some(byte), word.get_or_insert_default()),
            _ if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    open_quote.is_none().then_some(words)
}

/// Takes what follows a backslash, and returns the rest. An escaped line end only joins two lines.
fn read_escaped<'a>(text: &'a [u8], word: &mut Option<Vec<u8>>) -> &'a [u8] {
    match text {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => rest,
        [byte, rest @ ..] => {
            word.get_or_insert_default().push(*byte);
            rest
        }
        [] => text,
    }
}

/// Takes a run of backslashes after its first. Before a quote each pair stands for one, and an odd one escapes it.
fn read_backslashes<'a>(text: &'a [u8], word: &mut Vec<u8>) -> &'a [u8] {
    let count = 1 + text.iter().take_while(|&&byte| byte == b'\\').count();
    let rest = &text[count - 1..];
    let before_quote = rest.starts_with(b"\"");
    word.extend(std::iter::repeat_n(b'\\', if before_quote { count / 2 } else { count }));
    if before_quote && count % 2 == 1 {
        word.push(b'"');
        return &rest[1..];
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str, quoting: Quoting) -> Option<String> {
        Some(String::from_utf8(split(text.as_bytes(), quoting)?.join(&b'|')).unwrap())
    }

    #[test]
    fn posix_quoting_escapes_with_backslashes() {
        let text = "a\\ b 'c \"d' \"\" e\\\\f#g \\\r\n#h\r\n";
        assert_eq!(words(text, Quoting::Posix).unwrap(), r#"a b|c "d||e\f#g|#h"#);
        assert_eq!(words("a 'b", Quoting::Posix), None);
    }

    #[test]
    fn windows_quoting_keeps_paths_whole() {
        let text = r#"C:\a\b.o "\\host\it's here\\" -Dx=\"y\" it's"#;
        assert_eq!(words(text, Quoting::Windows).unwrap(), r#"C:\a\b.o|\\host\it's here\|-Dx="y"|it's"#);
    }
}
