//! C++ names as people wrote them.

use std::borrow::Cow;
use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// A name can refer to its own parts, and so double in length with every few bytes.
const LONGEST_NAME: usize = 1 << 18;

/// The casts that LLVM writes as a suffix when an integer follows.
static INTEGER_SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

/// The readable form of an Itanium C++ name, or the name itself if it is not one.
pub fn demangle(name: &[u8]) -> Cow<'_, str> {
    with_suffix(name, demangled).map_or_else(|| String::from_utf8_lossy(name), Cow::Owned)
}

/// Demangles many names, each once: a kernel's name recurs in both symbol tables, with several suffixes.
#[derive(Debug, Default)]
pub struct Demangler<'a>(foldhash::HashMap<&'a [u8], Option<String>>);

impl<'a> Demangler<'a> {
    /// `None` if it is no C++ name.
    pub fn demangle(&mut self, name: &'a [u8]) -> Option<String> {
        with_suffix(name, |mangled| self.0.entry(mangled).or_insert_with(|| demangled(mangled)).clone())
    }
}

/// What follows a dot, such as `.kd`, is no part of the mangled name, and is shown after it.
fn with_suffix<'a>(name: &'a [u8], demangle: impl FnOnce(&'a [u8]) -> Option<String>) -> Option<String> {
    let (mangled, suffix) = name.split_at(memchr::memchr(b'.', name).unwrap_or(name.len()));
    let text = mangled.starts_with(b"_Z").then(|| demangle(mangled))??;
    Some(if suffix.is_empty() { text } else { format!("{text} ({})", String::from_utf8_lossy(suffix)) })
}

fn demangled(mangled: &[u8]) -> Option<String> {
    let mut text = Bounded(String::new());
    Symbol::new(mangled).ok()?.structured_demangle(&mut text, &DemangleOptions::new()).ok()?;
    Some(as_llvm_spells_it(&text.0))
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}

/// `cpp_demangle` writes as GNU's tools do: `f<(long)1, A<B> >::{lambda(int)#2}`, for `f<1l, A<B>>::'lambda0'(int)`.
fn as_llvm_spells_it(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    // A closure's number comes after its parameters, which can hold other closures.
    let mut open_closures = Vec::new();
    while let Some(at) = rest.find(['(', '>', '{', '#']) {
        text += &rest[..at];
        rest = &rest[at..];
        let cast =
            INTEGER_SUFFIXES.iter().find_map(|(cast, suffix)| Some((integer(rest.strip_prefix(cast)?)?, suffix)));
        let closure =
            [("{lambda", "'lambda"), ("{unnamed type", "'unnamed")].into_iter().find(|it| rest.starts_with(it.0));
        let number = rest.strip_prefix('#').and_then(integer).filter(|(_, after)| after.starts_with('}'));
        if let Some(((digits, after), suffix)) = cast {
            text.extend([digits, suffix]);
            rest = after;
        } else if let Some((theirs, ours)) = closure {
            text += ours;
            open_closures.push(text.len());
            text.push('\'');
            rest = &rest[theirs.len()..];
        } else if let Some(((digits, after), place)) = number.and_then(|number| Some((number, open_closures.pop()?))) {
            let later = digits.parse::<u64>().ok().and_then(|number| number.checked_sub(2));
            text.insert_str(place, &later.map(|number| number.to_string()).unwrap_or_default());
            rest = &after[1..];
        } else {
            text += &rest[..1];
            rest = &rest[if rest.starts_with("> >") { 2 } else { 1 }..];
        }
    }
    text + rest
}

/// Splits off the integer at the start of `text`.
fn integer(text: &str) -> Option<(&str, &str)> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let after = digits.trim_start_matches(|character: char| character.is_ascii_digit());
    (after.len() < digits.len()).then(|| text.split_at(text.len() - after.len()))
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

    #[test]
    fn spells_as_llvm_does() {
        assert_eq!(demangle(b"_Z1fILj256ELln1E1AIS0_IiEEEvv"), "void f<256u, -1l, A<A<int>>>()");
        assert_eq!(demangle(b"_ZZ1fvENKUliE_clEi"), "f()::'lambda'(int)::operator()(int) const");
        assert_eq!(demangle(b"_ZZ1fvENKUlvE1_clEv"), "f()::'lambda1'()::operator()() const");
    }

    #[test]
    fn leaves_a_name_that_explodes() {
        let doublings: String =
            "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().map(|at| format!("S_IS{at}_S{at}_E")).collect();
        let name = format!("_Z1f1AIiE{doublings}");
        assert_eq!(demangle(name.as_bytes()), name);
    }
}
