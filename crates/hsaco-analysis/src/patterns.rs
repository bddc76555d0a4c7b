//! Kernels by a part of their name, mangled or not, or by a glob.

use hsaco_abi::Functions;
use hsaco_container::{Entry, Payload};
use hsaco_elf::{Elf, demangle};
use wildmatch::WildMatch;

pub fn any_matches(patterns: &[String], mangled: &[u8]) -> bool {
    !patterns.is_empty()
        && (any_matches_text(patterns, &String::from_utf8_lossy(mangled))
            || any_matches_text(patterns, &demangle(mangled)))
}

/// Both readings of a pattern are tried, because demangled names are full of `*`.
fn any_matches_text(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|it| name.contains(it) || it.contains(['*', '?']) && WildMatch::new(it).matches(name))
}

/// Whether one of its functions matches. Without patterns, every entry counts.
pub fn has_kernel(patterns: &[String], entry: &Entry) -> bool {
    if patterns.is_empty() || entry.payload != Payload::CodeObject {
        return patterns.is_empty();
    }
    let found = entry.read(|bytes| {
        Functions::read(Elf::parse(bytes)?).map(|functions| functions.names().any(|name| any_matches(patterns, name)))
    });
    // An object whose symbols cannot be read may well have the kernel.
    found.unwrap_or(true)
}
