//! Reads statements, and hands each to the directive, macro or instruction that it names.

mod ahead;
mod data;
mod debug;
mod digest;
mod directives;
mod instruction;
mod preprocessor;
mod sections;
mod seen;
mod symbols;

pub use ahead::helpers_for;
pub use data::fits;
pub use directives::nearest;
use hsaco_isa::Habits;
use hsaco_lex::{Cursor, Fault, Number, Result, SourceLoc, bail};
pub use preprocessor::Preprocessor;
pub use symbols::combine_types;

use super::amdgpu::{FunctionInfo, PalMetadata, RegisterCounts};
use super::diagnostic::Severity;
use super::expand::Expansion;
use super::expression::OperatorStack;
use super::listing::{Listing, list};
use super::source::{Sources, Text};
use super::unit::Unit;
use super::{Includes, Job, Product};

/// What creeps into a line that was copied from a web page or a terminal.
const INVISIBLE: [(&str, &str); 2] = [
    ("\u{a0}", "this line has a no-break space, which is not a blank"),
    ("\x1b[", "this line has a terminal's colour codes"),
];

/// Whether to go on reading.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// `.exitm`: leave the innermost macro or repeat.
    Exit,
    Stop,
}

/// Where a statement began.
#[derive(Clone, Copy, Default)]
pub struct StatementStart {
    at: usize,
    /// How long the listing was, if there is one.
    listed: Option<usize>,
}

pub struct Parser<'a> {
    pub unit: Unit,
    pub sources: Sources<'a>,
    pub listing: Option<Listing>,
    /// What `.print` has printed.
    pub printed: Vec<u8>,
    /// Where each one lies and where it was written, if a source map is wanted.
    pub instructions: Option<Vec<(crate::unit::Position, SourceLoc)>>,
    pub flow: Flow,
    pub includes: &'a Includes<'a>,
    pub expansion: Expansion,
    pub operators: OperatorStack,
    pub registers: RegisterCounts,
    pub pal: PalMetadata,
    pub function_infos: Vec<FunctionInfo>,
    pub operands: instruction::Operands,
    seen: seen::Seen,
    /// Dropped once plain lines may mean something else than they did at the start.
    pub ahead: Option<ahead::Ahead<'a>>,
    preprocessor: Preprocessor,
    /// Whether each instruction gets a row in the line table.
    describes_source: bool,
    sections: sections::Stack,
    labels: symbols::Labels,
    /// The bytes that fills and included files have added, which a short source can make many of.
    padded: u64,
}

impl<'a> Parser<'a> {
    pub fn new(job: &'a Job) -> Self {
        let mut unit = Unit::new(job.target.clone(), job.dwarf_version);
        let registers = RegisterCounts::predefine(&mut unit);
        Self {
            unit,
            sources: Sources::default(),
            listing: if let Product::Listing(style) = job.product { Some(Listing::new(style)) } else { None },
            printed: Vec::new(),
            instructions: None,
            flow: Flow::Next,
            includes: job.includes,
            expansion: Expansion::default(),
            operators: OperatorStack::default(),
            registers,
            pal: PalMetadata::None,
            function_infos: Vec::new(),
            operands: instruction::Operands::default(),
            seen: seen::Seen::default(),
            ahead: None,
            preprocessor: job.preprocessor,
            describes_source: job.describes_source,
            sections: sections::Stack::default(),
            labels: symbols::Labels::default(),
            padded: 0,
        }
    }

    /// Reads a whole source, with so many other threads to help.
    pub fn run(&mut self, name: &str, source: &'a [u8], definitions: &[(String, i64)], helpers: usize) {
        let file = self.sources.add(name, Text::Given(source));
        for (name, value) in definitions {
            self.define(name.as_bytes(), *value);
        }
        if !self.unit.target.isa.has(Habits::PARSES_TARGET) {
            self.list_target();
        }
        if helpers > 0 && self.can_take_runs() {
            std::thread::scope(|scope| {
                self.ahead = Some(ahead::Ahead::start(scope, helpers, self.unit.target.isa, source));
                self.read_source(file);
                self.ahead = None;
            });
        } else {
            self.seen = seen::Seen::new(source.len());
            self.read_source(file);
        }
        if self.flow == Flow::Stop && self.sources.failed {
            return;
        }
        self.list_target();
        self.finish_conditions();
        self.finish_function_infos();
        self.finish_labels();
        self.finish_debug();
        self.finish_pal_metadata();
    }

    /// Reads statements to the end of a text, or to one that has another text read first. That one is returned.
    pub fn read(&mut self, cursor: &mut Cursor) -> Option<StatementStart> {
        while !cursor.is_done() && self.flow == Flow::Next {
            if self.take_run(cursor).is_some() {
                continue;
            }
            let start =
                StatementStart { at: cursor.at, listed: self.listing.as_ref().map(|listing| listing.text.len()) };
            let outcome = self.statement(cursor);
            if self.expansion.is_entering() {
                return Some(start);
            }
            self.end_statement(cursor, start, outcome);
        }
        None
    }

    /// Moves past the end of a statement. After a bad one, reading goes on with the next line.
    #[inline(always)]
    pub fn end_statement(&mut self, cursor: &mut Cursor, start: StatementStart, outcome: Result) {
        if let Err(fault) = outcome.and_then(|()| cursor.end()) {
            self.report(Severity::Error, cursor, &fault);
            cursor.skip_statement();
        } else if let Some(listed) = start.listed {
            self.list_line_end(cursor, start.at, listed);
        }
        if self.labels.has_unplaced() {
            self.labels.place(self.sources.keep(cursor.place(start.at)));
        }
        cursor.next_line();
    }

    #[inline(always)]
    fn statement(&mut self, cursor: &mut Cursor) -> Result {
        loop {
            let start = cursor.start();
            let Some(word) = cursor.word_here() else {
                match self.unusual_start(cursor)? {
                    true => continue,
                    false => return Ok(()),
                }
            };
            if self.expansion.is_skipping() {
                return self.skip(word, cursor, start);
            }
            match cursor.peek() {
                b':' => {
                    cursor.at += 1;
                    self.label(word, start)?;
                    continue;
                }
                b'=' if cursor.ahead(1) != b'=' => {
                    cursor.at += 1;
                    return self.assign(word, cursor, true, start);
                }
                _ => {}
            }
            if let Some(definition) = self.expansion.find_macro(word) {
                return self.call_macro(&definition, cursor, start);
            }
            let result = match word[0] {
                b'.' => self.directive(word, cursor, start),
                _ => self.instruction(cursor, start, start + word.len()),
            };
            return result.map_err(|fault| self.suggest_macro(word, start, fault));
        }
    }

    /// Helps with a statement whose first word is at fault, and is nearly the name of a macro.
    #[cold]
    fn suggest_macro(&self, word: &[u8], start: usize, mut fault: Fault) -> Fault {
        // Each search reads the name of every macro.
        const MOST_SEARCHES: usize = 100;
        if fault.at == start && fault.message.starts_with("unknown") && self.sources.diagnostics.len() < MOST_SEARCHES {
            fault.help = nearest(word, self.expansion.macro_names()).or(fault.help);
        }
        fault
    }

    /// Reads what does not start with a word. True if it was a label, after which the statement goes on.
    fn unusual_start(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let start = cursor.at;
        match cursor.ahead(0) {
            _ if cursor.at_end() => return Ok(false),
            b'#' => self.hash_line(cursor)?,
            _ if self.expansion.is_skipping() => _ = cursor.skip_statement(),
            b'"' => {
                let name = cursor.name()?;
                if cursor.eat(b'=') {
                    return self.assign(&name, cursor, true, start).map(|()| false);
                }
                cursor.expect(b':')?;
                return self.label(&name, start).map(|()| true);
            }
            b'0'..=b'9' => match (cursor.number()?, cursor.eat(b':')) {
                (Number::Integer(number @ ..0x8000_0000_0000_0000), true) => {
                    self.define_numeric_label(number as u64);
                    return Ok(true);
                }
                _ => bail!(start, "a statement cannot start with a number, unless it is a label"),
            },
            _ => return Err(cursor.unexpected("a label, an instruction or a directive")),
        }
        Ok(false)
    }

    /// Keeps an empty line in the listing, and a comment if it is asked to.
    fn list_line_end(&mut self, cursor: &Cursor, start: usize, listed: usize) {
        let Some(listing) = &mut self.listing else { return };
        match cursor.rest_of_line() {
            [] if cursor.text[start..cursor.at].trim_ascii().is_empty() && !cursor.is_done() => {
                listing.text.push(b'\n')
            }
            [] => {}
            comment if listing.style.preserve_comments => listing.preserve(comment, listing.text.len() > listed),
            _ => {}
        }
    }

    /// LLVM lists an empty line after some directives, unless a comment follows them.
    pub fn list_gap(&mut self, cursor: &mut Cursor) {
        if matches!(cursor.peek(), b'\n' | b'\r') {
            list!(self, "\n");
        }
    }

    /// The place of an offset, for an error that can only be found later.
    pub fn keep_place(&mut self, cursor: &mut Cursor, at: usize) -> SourceLoc {
        self.sources.keep(cursor.place(at))
    }

    #[cold]
    pub fn report(&mut self, severity: Severity, cursor: &mut Cursor, fault: &Fault) {
        let line = cursor.line_around(fault.at);
        let has = |text: &str| memchr::memmem::find(line, text.as_bytes()).is_some();
        let invisible = INVISIBLE.iter().find(|(text, _)| has(text)).map(|(_, help)| *help);
        self.sources.report(
            severity,
            cursor.place(fault.at),
            Some(line),
            &fault.message,
            invisible.or(fault.help.as_deref()),
        );
        if self.sources.is_full() {
            self.sources.failed = true;
            self.flow = Flow::Stop;
        }
    }

    pub fn warn(&mut self, cursor: &mut Cursor, at: usize, message: impl Into<String>) {
        self.report(Severity::Warning, cursor, &hsaco_lex::fault(at, message));
    }

    /// A fault after which reading on would only repeat it.
    pub fn fatal(&mut self, at: usize, message: String) -> Fault {
        self.flow = Flow::Stop;
        hsaco_lex::fault(at, message)
    }

    /// Reads what stands between commas, to the end of the statement.
    #[inline]
    pub fn each(&mut self, cursor: &mut Cursor, mut read: impl FnMut(&mut Self, &mut Cursor) -> Result) -> Result {
        let mut more = !cursor.at_end();
        while more {
            read(self, cursor)?;
            more = cursor.eat(b',');
        }
        Ok(())
    }
}
