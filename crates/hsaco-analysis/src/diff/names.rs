//! The parts of a name that stay the same from build to build.

use std::borrow::Cow;

use hsaco_elf::demangle;

/// What compilers put between a name that is local to a source file and the hash that makes it unique.
const HASH_MARKS: &[&str] = &[".intern.", ".static.", ".anon.", ".llvm.", ".__uniq.", "__intern__", "__static__"];
/// Clang prints 64 bits without leading zeros. Fewer digits than this are more likely a part of the name.
const SHORTEST_HASH: usize = 8;

pub fn without_build_hash(name: &str) -> Cow<'_, str> {
    let mut name = Cow::Borrowed(name);
    for mark in HASH_MARKS {
        if let Some((before, after)) = name.rsplit_once(mark) {
            let rest = after.trim_start_matches(|letter: char| letter.is_ascii_hexdigit());
            if after.len() - rest.len() >= SHORTEST_HASH && (rest.is_empty() || rest.starts_with('.')) {
                name = [before, rest].concat().into();
            }
        }
    }
    name
}

/// The demangled name with its template arguments.
pub fn without_parameters(mangled: &str) -> String {
    hsaco_elf::without_parameters(&demangle(mangled.as_bytes())).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_hash_after_a_known_mark_is_dropped() {
        for (name, expected) in [
            ("_ZL1kv.intern.3f9c2a7b1d4e8f60", "_ZL1kv"),
            ("_ZL1kv.intern.3f9c2a7b1d4e8f6.kd", "_ZL1kv.kd"),
            ("k.__uniq.1234567890123.llvm.9876543210", "k"),
            ("k.static.12", "k.static.12"),
            ("gemm_3f9c2a7b1d4e8f60", "gemm_3f9c2a7b1d4e8f60"),
        ] {
            assert_eq!(without_build_hash(name), expected);
        }
    }
}
