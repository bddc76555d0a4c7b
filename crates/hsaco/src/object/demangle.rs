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

static RESPELLINGS: [(&str, &str); 4] = [
    ("std::basic_istream<char, std::char_traits<char>>", "std::istream"),
    ("std::basic_iostream<char, std::char_traits<char>>", "std::iostream"),
    ("operator<< <", "operator<<<"),
    // An empty pack of arguments.
    (", >", ">"),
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
    let mut text = as_llvm_spells_it(&text.0);
    for (theirs, ours) in RESPELLINGS {
        if text.contains(theirs) {
            text = text.replace(theirs, ours);
        }
    }
    Some(with_qualifiers_last(text))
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
    while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'(' | b'>' | b'{' | b'#')) {
        text += &rest[..at];
        rest = &rest[at..];
        let cast =
            INTEGER_SUFFIXES.iter().find_map(|(cast, suffix)| Some((integer(rest.strip_prefix(cast)?)?, suffix)));
        let closure =
            [("{lambda", "'lambda"), ("{unnamed type", "'unnamed")].into_iter().find(|it| rest.starts_with(it.0));
        let number = rest.strip_prefix('#').and_then(integer).filter(|(_, after)| after.starts_with('}'));
        let lanes = rest.strip_prefix('(').and_then(integer).filter(|_| text.ends_with(" __vector"));
        if let Some(((digits, after), suffix)) = cast {
            text.extend([digits, suffix]);
            rest = after;
        } else if let Some((digits, after)) = lanes {
            text.truncate(text.len() - "__vector".len());
            text.extend(["vector[", digits, "]"]);
            rest = after.strip_prefix(')').unwrap_or(after);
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

/// `cpp_demangle` writes `T::type*` as `int*::type` where `T` is a template's parameter or an earlier name.
fn with_qualifiers_last(mut text: String) -> String {
    let mut from = 0;
    while let Some(colons) = memchr::memchr(b':', &text.as_bytes()[from..]).map(|length| from + length) {
        from = colons + 1;
        let qualifier = ["&&", "&", "*", " const"].into_iter().find(|qualifier| text[..colons].ends_with(qualifier));
        let start = colons - qualifier.map_or(0, str::len);
        // `f() const::x` is a name inside a method.
        if start == colons || text[..start].trim_end_matches(" const").trim_end().ends_with(')') {
            continue;
        }
        let mut depth = 0;
        let is_past_name = |character: char| {
            depth += i32::from(character == '<') - i32::from(character == '>');
            depth < 0 || depth == 0 && !character.is_alphanumeric() && !"_:>".contains(character)
        };
        let end = text[colons..].find(is_past_name).map_or(text.len(), |length| colons + length);
        text.replace_range(start..end, &[&text[colons..end], &text[start..colons]].concat());
        from = end;
    }
    text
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
        assert_eq!(demangle(b"_Z1fPDv4_f"), "f(float vector[4]*)");
        assert_eq!(demangle(b"_ZTVSd"), "vtable for std::iostream");
        assert_eq!(demangle(b"_ZZ1fvENKUliE_clEi"), "f()::'lambda'(int)::operator()(int) const");
        assert_eq!(demangle(b"_ZZ1fvENKUlvE1_clEv"), "f()::'lambda1'()::operator()() const");
    }

    #[test]
    fn keeps_a_qualifier_with_its_type() {
        assert_eq!(demangle(b"_Z1fI1AEvPNT_4typeE"), "void f<A>(A::type*)");
        assert_eq!(demangle(b"_Z1fI1AEvRKNT_2ofIiE4typeEi"), "void f<A>(A::of<int>::type const&, int)");
        assert_eq!(demangle(b"_ZZNK1A1fEvE1x"), "A::f() const::x");
    }

    #[test]
    fn leaves_a_name_that_explodes() {
        let doublings: String =
            "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().map(|at| format!("S_IS{at}_S{at}_E")).collect();
        let name = format!("_Z1f1AIiE{doublings}");
        assert_eq!(demangle(name.as_bytes()), name);
    }
}
