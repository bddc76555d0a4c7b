//! The files that were read, places in them, and the diagnostics about those places.

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;

use hsaco_lex::{Cursor, SourceLoc};

use super::diagnostic::{Diagnostic, Location, Severity, excerpt, printable};
use super::{Outcome, limits};

/// The most macro calls shown under one diagnostic.
const CALLS_SHOWN: usize = 20;

#[derive(Clone)]
pub enum Text<'a> {
    Given(&'a [u8]),
    Included(Rc<Vec<u8>>),
}

impl Deref for Text<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Given(bytes) => bytes,
            Self::Included(bytes) => bytes,
        }
    }
}

struct File<'a> {
    name: String,
    text: Text<'a>,
    line_starts: OnceCell<Vec<usize>>,
    /// What a preprocessor's `# 12 "name"` says, in order: the next line, and its number and file.
    markers: Vec<(u32, u32, String)>,
}

#[derive(Default)]
pub struct Sources<'a> {
    files: Vec<File<'a>>,
    calls: Vec<(&'static str, SourceLoc)>,
    /// How many of the calls a stored place may refer to.
    kept_calls: usize,
    pub diagnostics: Vec<Diagnostic>,
    pub failed: bool,
}

impl<'a> Sources<'a> {
    pub fn add(&mut self, name: &str, text: Text<'a>) -> u32 {
        self.files.push(File {
            name: printable(name.as_bytes()),
            text,
            line_starts: OnceCell::new(),
            markers: Vec::new(),
        });
        self.files.len() as u32 - 1
    }

    pub fn main_name(&self) -> &str {
        &self.files[0].name
    }

    pub fn text(&self, file: u32) -> Text<'a> {
        self.files[file as usize].text.clone()
    }

    /// Gives the line after `place` a number, in a file of another name.
    pub fn renumber(&mut self, place: SourceLoc, line: u32, name: &[u8]) {
        let markers = &mut self.files[place.file as usize].markers;
        if markers.last().is_none_or(|last| last.0 <= place.line) {
            markers.push((place.line + 1, line, printable(name)));
        }
    }

    /// Notes a macro call or an include, for the places inside it to refer to.
    pub fn enter(&mut self, what: &'static str, place: SourceLoc) -> u32 {
        self.calls.push((what, place));
        self.calls.len() as u32
    }

    /// Forgets a call that has ended, unless a place in it was kept.
    pub fn leave(&mut self, call: u32) {
        self.calls.truncate(self.kept_calls.max(call as usize - 1));
    }

    /// Makes a place last until the end.
    pub fn keep(&mut self, place: SourceLoc) -> SourceLoc {
        self.kept_calls = self.kept_calls.max(place.call as usize);
        place
    }

    /// The line of the main file that a place lies in, or was called or included from.
    pub fn main_line(&self, mut place: SourceLoc) -> u32 {
        while let Some(&(_, caller)) = self.calls.get((place.call as usize).wrapping_sub(1)) {
            place = caller;
        }
        place.line
    }

    pub fn is_full(&self) -> bool {
        self.diagnostics.len() > limits::DIAGNOSTICS
    }

    pub fn error(&mut self, place: SourceLoc, message: impl AsRef<str>) {
        self.report(Severity::Error, place, None, message.as_ref(), None);
    }

    /// `line` is the text to show, if that is not the file's.
    pub fn report(
        &mut self,
        severity: Severity,
        place: SourceLoc,
        line: Option<&[u8]>,
        message: &str,
        help: Option<&str>,
    ) {
        self.failed |= severity == Severity::Error;
        if self.is_full() {
            return;
        }
        let calls = self.callers(place);
        let (message, help) = (printable(message.as_bytes()), help.map(|help| printable(help.as_bytes())));
        self.diagnostics.push(Diagnostic { severity, message, help, location: self.locate(place, line), calls });
        if self.diagnostics.len() == limits::DIAGNOSTICS {
            self.error(SourceLoc::default(), format!("stopping after {} errors and warnings", limits::DIAGNOSTICS));
        }
    }

    /// The macro calls and includes that led to a place, innermost first.
    pub fn callers(&self, place: SourceLoc) -> Vec<(&'static str, Location)> {
        let mut calls = Vec::new();
        let mut call = place.call;
        while let Some(&(what, caller)) = self.calls.get((call as usize).wrapping_sub(1)) {
            call = caller.call;
            if calls.len() < CALLS_SHOWN - 1 || call == 0 {
                calls.push((what, self.locate(caller, None)));
            }
        }
        calls
    }

    /// A copy of what locates places, which borrows no text.
    pub fn files_and_calls(&self) -> Sources<'static> {
        let mut copy = Sources { calls: self.calls.clone(), ..Sources::default() };
        for File { name, text, markers, .. } in &self.files {
            let text = match text {
                Text::Given(bytes) => Text::Included(Rc::new(bytes.to_vec())),
                Text::Included(bytes) => Text::Included(bytes.clone()),
            };
            copy.files.push(File { name: name.clone(), text, line_starts: OnceCell::new(), markers: markers.clone() });
        }
        copy
    }

    pub fn locate(&self, place: SourceLoc, line: Option<&[u8]>) -> Location {
        let file = &self.files[place.file as usize];
        let excerpt = excerpt(line.unwrap_or_else(|| file.line(place.line)), place.column as usize);
        let (name, line) = match file.markers[..file.markers.partition_point(|marker| marker.0 <= place.line)].last() {
            Some((first, number, name)) => (name, number.saturating_add(place.line - first)),
            None => (&file.name, place.line),
        };
        Location { file: name.clone(), line, column: place.column.saturating_add(1), excerpt }
    }
}

impl File<'_> {
    fn line(&self, number: u32) -> &[u8] {
        let starts = || std::iter::once(0).chain(memchr::memchr_iter(b'\n', &self.text).map(|at| at + 1)).collect();
        let starts: &Vec<usize> = self.line_starts.get_or_init(starts);
        let Some(&start) = starts.get((number as usize).wrapping_sub(1)) else { return &[] };
        &self.text[start..starts.get(number as usize).map_or(self.text.len(), |next| next - 1)]
    }
}

/// Diagnostics in the assembler's form, about a text that is not assembly source.
pub struct Remarks<'a> {
    sources: Sources<'a>,
    cursor: Cursor<'a>,
}

impl<'a> Remarks<'a> {
    pub fn new(name: &str, text: &'a [u8]) -> Self {
        let mut sources = Sources::default();
        let file = sources.add(name, Text::Given(text));
        Self { sources, cursor: Cursor::new(text, SourceLoc { file, line: 1, ..SourceLoc::default() }) }
    }

    pub fn add(&mut self, severity: Severity, at: usize, message: &str) {
        self.sources.report(severity, self.cursor.place(at), None, message, None);
    }

    pub fn outcome(self, product: Vec<u8>) -> Outcome {
        Outcome { product, printed: Vec::new(), diagnostics: self.sources.diagnostics, failed: self.sources.failed }
    }
}
