//! Errors and warnings, as the caller gets them.

use std::fmt;

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// There is no object.
    Error,
    /// The object is made all the same.
    Warning,
}

/// One error or warning. It displays as `FILE:LINE:COLUMN: error: …`, the line, and whatever else helps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it is an error.
    pub severity: Severity,
    /// What is wrong, in one line.
    pub message: String,
    /// What to write instead, if that is known.
    pub help: Option<String>,
    /// Where it is.
    pub location: Location,
    /// The macro calls and includes that led there, innermost first, each with a word on what it is.
    pub(crate) calls: Vec<(&'static str, Location)>,
}

/// A place in a source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The name that was given for the source, or for the included file.
    pub file: String,
    /// From 1. It is 0 for what concerns the whole file.
    pub line: u32,
    /// In bytes, from 1. Inside a macro it counts in the line as expanded.
    pub column: u32,
    /// The line, fit for a terminal, and how many characters of it lie before the column.
    pub(crate) excerpt: (String, usize),
}

impl Location {
    fn write(&self, f: &mut fmt::Formatter, kind: &str, message: &str) -> fmt::Result {
        let Self { file, line, column, excerpt: (text, caret) } = self;
        match line {
            0 => write!(f, "{file}: {kind}: {message}"),
            _ => write!(f, "{file}:{line}:{column}: {kind}: {message}\n{text}\n{:caret$}^", ""),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.location.write(f, if self.severity == Severity::Error { "error" } else { "warning" }, &self.message)?;
        if let Some(help) = &self.help {
            write!(f, "\nhelp: {help}")?;
        }
        for (what, location) in &self.calls {
            writeln!(f)?;
            location.write(f, "note", what)?;
        }
        Ok(())
    }
}

/// Text from a source, with nothing in it that a terminal would act on.
pub(crate) fn printable(text: &[u8]) -> String {
    hsaco_io::text::printable(&String::from_utf8_lossy(text)).into_owned()
}

/// A line with its tabs expanded, cut down to what is near byte `column`, and where that byte ends up.
pub(crate) fn excerpt(line: &[u8], column: usize) -> (String, usize) {
    const REACH: usize = 500;
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let column = column.min(line.len());
    let (mut text, mut width) = (String::new(), 0usize);
    let mut append = |part: &[u8]| {
        for (index, piece) in part.split(|&byte| byte == b'\t').enumerate() {
            let piece = " ".repeat(if index == 0 { 0 } else { 8 - width % 8 }) + &printable(piece);
            width += piece.chars().count();
            text += &piece;
        }
        width
    };
    let caret = append(&line[column.saturating_sub(REACH)..column]);
    append(&line[column..line.len().min(column + REACH)]);
    (text, caret)
}
