//! C++ names as people wrote them.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

/// The readable form of an Itanium C++ name, or the name itself if it is not one.
pub fn demangle(name: &[u8]) -> Cow<'_, str> {
    demangled(name).map_or_else(|| String::from_utf8_lossy(name), Cow::Owned)
}

fn demangled(name: &[u8]) -> Option<String> {
    if !name.starts_with(b"_Z") {
        return None;
    }
    let (mangled, suffix) = name.split_at(memchr::memchr(b'.', name).unwrap_or(name.len()));
    let text = Symbol::new(mangled).ok()?.demangle(&DemangleOptions::new()).ok()?;
    Some(if suffix.is_empty() { text } else { format!("{text} ({})", String::from_utf8_lossy(suffix)) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_and_leaves_the_rest() {
        assert_eq!(demangle(b"_Z5scalePfi"), "scale(float*, int)");
        assert_eq!(demangle(b"_Z5scalePfi.kd"), "scale(float*, int) (.kd)");
        assert_eq!(demangle(b"i"), "i");
        assert_eq!(demangle(b"_Z9"), "_Z9");
    }
}
