//! C++ names as people wrote them.

use std::borrow::Cow;
use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// A name can refer to its own parts, and so double in length with every few bytes.
const LONGEST_NAME: usize = 1 << 18;

/// How many rules of the grammar `cpp_demangle` may recurse through. A template inside a template takes six or more.
/// A name that is deeper is left as it is.
const PARSING_DEPTH: u32 = 96;
const PRINTING_DEPTH: u32 = 128;
/// Twice the stack that such a name takes: a fixed part, and one for each of its bytes, since some walks over a chain of
/// scopes are bounded only by its length.
const STACK: [usize; 2] = if cfg!(debug_assertions) { [8 << 20, 512] } else { [1 << 20, 128] };

/// How GNU's tools and LLVM begin the name of a type that has none.
static UNNAMED_TYPES: [(&str, &str); 2] = [("{lambda", "'lambda"), ("{unnamed type", "'unnamed")];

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
    let mut text = as_llvm_spells_it(&as_gnu_spells_it(mangled)?);
    for (theirs, ours) in RESPELLINGS {
        if text.contains(theirs) {
            text = text.replace(theirs, ours);
        }
    }
    Some(with_qualifiers_last(text))
}

/// On a thread with too little stack, this borrows some from the heap.
fn as_gnu_spells_it(mangled: &[u8]) -> Option<String> {
    let stack = STACK[0] + STACK[1] * Some(mangled.len()).filter(|&length| length <= LONGEST_NAME)?;
    stacker::maybe_grow(stack, stack, || {
        let symbol = Symbol::new_with_options(mangled, &ParseOptions::default().recursion_limit(PARSING_DEPTH)).ok()?;
        let mut text = Bounded(String::with_capacity(4 * mangled.len()));
        symbol.structured_demangle(&mut text, &DemangleOptions::new().recursion_limit(PRINTING_DEPTH)).ok()?;
        Some(text.0)
    })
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
    let mut out = Respelling { text: String::with_capacity(rest.len()), unnumbered: Vec::new() };
    while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'(' | b'>' | b'{' | b'#')) {
        out.text += &rest[..at];
        rest = &rest[at..];
        let after = match rest.as_bytes()[0] {
            b'(' => out.typed_integer(rest).or_else(|| out.vector_size(rest)),
            b'{' => out.unnamed_type(rest),
            b'#' => out.unnamed_type_number(rest),
            _ => out.closing_brackets(rest),
        };
        if let Some(after) = after {
            rest = after;
        } else {
            out.text += &rest[..1];
            rest = &rest[1..];
        }
    }
    out.text + rest
}

/// Each method respells one thing if `rest` starts with it, and returns what follows it.
struct Respelling {
    text: String,
    /// Where the number of each open unnamed type goes. It comes after a closure's parameters, which can hold others.
    unnumbered: Vec<usize>,
}

impl Respelling {
    /// `(long)1` is `1l`.
    fn typed_integer<'t>(&mut self, rest: &'t str) -> Option<&'t str> {
        let (cast, suffix) = INTEGER_SUFFIXES.iter().find(|(cast, _)| rest.starts_with(cast))?;
        let (digits, after) = integer(&rest[cast.len()..])?;
        self.text.extend([digits, suffix]);
        Some(after)
    }

    /// `float __vector(4)` is `float vector[4]`.
    fn vector_size<'t>(&mut self, rest: &'t str) -> Option<&'t str> {
        let (lanes, after) = integer(rest.strip_prefix('(')?)?;
        let element_end = self.text.strip_suffix(" __vector")?.len();
        self.text.truncate(element_end);
        self.text.extend([" vector[", lanes, "]"]);
        Some(after.strip_prefix(')').unwrap_or(after))
    }

    /// `{lambda` is `'lambda'`.
    fn unnamed_type<'t>(&mut self, rest: &'t str) -> Option<&'t str> {
        let (gnu, llvm) = UNNAMED_TYPES.iter().find(|(gnu, _)| rest.starts_with(gnu))?;
        self.text += llvm;
        self.unnumbered.push(self.text.len());
        self.text.push('\'');
        Some(&rest[gnu.len()..])
    }

    /// `#2}` is a `0` inside the type's quotes. The first of its kind has no number.
    fn unnamed_type_number<'t>(&mut self, rest: &'t str) -> Option<&'t str> {
        let (digits, after) = integer(rest.strip_prefix('#')?)?;
        let after = after.strip_prefix('}')?;
        let at = self.unnumbered.pop()?;
        if let Ok(number @ 2..) = digits.parse::<u64>() {
            self.text.insert_str(at, &(number - 2).to_string());
        }
        Some(after)
    }

    /// `> >` is `>>`. The second bracket is left, as it may be the first of another pair.
    fn closing_brackets<'t>(&mut self, rest: &'t str) -> Option<&'t str> {
        if !rest.starts_with("> >") {
            return None;
        }
        self.text.push('>');
        Some(&rest[2..])
    }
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
        let end = colons + qualified_name_length(&text[colons..]);
        text.replace_range(start..end, &[&text[colons..end], &text[start..colons]].concat());
        from = end;
    }
    text
}

/// How long the `::a<b>::c` at the start of `text` is.
fn qualified_name_length(text: &str) -> usize {
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '<') - i32::from(character == '>');
        if depth < 0 || depth == 0 && !character.is_alphanumeric() && !"_:>".contains(character) {
            return at;
        }
    }
    text.len()
}

/// Splits off the integer at the start of `text`.
fn integer(text: &str) -> Option<(&str, &str)> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let after = digits.trim_start_matches(|character: char| character.is_ascii_digit());
    (after.len() < digits.len()).then(|| text.split_at(text.len() - after.len()))
}

/// A demangled name without the list of parameters at its end.
pub fn without_parameters(name: &str) -> &str {
    if !name.ends_with(')') {
        return name;
    }
    let mut depth = 0;
    for (at, character) in name.char_indices().rev() {
        match character {
            ')' => depth += 1,
            '(' => depth -= 1,
            _ => {}
        }
        if depth == 0 && at > 0 {
            return &name[..at];
        }
    }
    name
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
