//! Names and strings as the assembler reads them.

use hsaco_io::text::printable;
use hsaco_isa::{Isa, Numbers};

/// Appends formatted text to a buffer, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::io::Write as _;
        let _ = write!($out, $($format)*);
    }};
}
pub(crate) use put;

/// A name from a file, fit for a message or a comment.
pub fn shown(name: &[u8]) -> String {
    printable(&String::from_utf8_lossy(name)).into_owned()
}

pub fn is_plain(name: &str) -> bool {
    name.strip_prefix('.').unwrap_or(name).starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
}

/// The name of a symbol or a section, in quotes if it needs them. `None` if no source can hold it.
pub fn name(name: &[u8]) -> Option<String> {
    match str::from_utf8(name).ok().filter(|name| !name.is_empty() && printable(name) == *name)? {
        name if is_plain(name) => Some(name.into()),
        name => Some(format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))),
    }
}

/// Whether an instruction would read a name as a symbol, and not as a register or a modifier.
pub fn is_operand(name: &str, isa: &Isa) -> bool {
    const STEMS: [&str; 11] = ["v", "s", "a", "acc", "ttmp", "m", "abs", "neg", "sext", "lit", "off"];
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(|it: char| it.is_ascii_digit());
    let may_be_register = name.starts_with(|it: char| it.is_ascii_lowercase());
    is_plain(name) && !(may_be_register && (STEMS.contains(&stem) || is_scalar_register(name, isa)))
}

fn is_scalar_register(name: &str, isa: &Isa) -> bool {
    [32, 64].iter().any(|size| isa.parse(format!("s_cmp_eq_u{size} {name}, 0").as_bytes(), &mut Numbers).is_ok())
}

/// Appends bytes as a string in quotes.
pub fn push_string(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            b' '..=b'~' => out.push(byte),
            _ => put!(out, "\\{byte:03o}"),
        }
    }
    out.push(b'"');
}

/// Appends `+4` or `-8`, or nothing for 0.
pub fn push_offset(offset: i64, out: &mut Vec<u8>) {
    if offset != 0 {
        put!(out, "{offset:+}");
    }
}
