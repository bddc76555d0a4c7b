//! Where native commands print, and how their outcome becomes an exit code.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};
use std::path::Path;
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use hsaco_container::Found;
use hsaco_io::text::{pretty_json, printable};

/// Why a job could not be done. The exit code is 2.
#[derive(Debug)]
pub enum Error {
    Message(String),
    /// Standard output refused a write.
    Output(io::Error),
}

impl Error {
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Message(format!("{}: {cause}", path.display()))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// The exit code of a job that was done: 0, or 1 if its answer is no.
pub type Outcome = Result<ExitCode, Error>;

/// The outcome of a question. A reader that has closed the pipe does not turn a no into a yes.
pub fn answer(is_yes: bool, printed: io::Result<()>) -> Outcome {
    unless_closed(printed)?;
    Ok(ExitCode::from(u8::from(!is_yes)))
}

fn unless_closed(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

pub struct Terminal {
    pub out: BufWriter<Stdout>,
    /// Whether standard output takes colours.
    pub colour: bool,
    incomplete: bool,
}

impl Terminal {
    pub fn new(out: BufWriter<Stdout>) -> Self {
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self { out, colour, incomplete: false }
    }

    /// `style` where standard output takes it, else none.
    pub fn style(&self, style: Style) -> Style {
        if self.colour { style } else { Style::new() }
    }

    /// How many columns standard output has: `COLUMNS`, else the terminal's. A file or a pipe has no limit.
    pub fn width(&self) -> Option<usize> {
        let stated = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).filter(|&width| width > 0);
        stated.or_else(|| terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()))
    }

    pub fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        writeln!(self.out, "{}", pretty_json(value)?)
    }

    pub fn note(&mut self, message: impl Display) {
        self.message("note", AnsiColor::Cyan, message);
    }

    /// A warning that leaves the result whole.
    pub fn warn(&mut self, message: impl Display) {
        self.message("warning", AnsiColor::Yellow, message);
    }

    /// Warns that a part of the input is missing from the result, which makes the exit code 2.
    pub fn damage(&mut self, message: impl Display) {
        self.incomplete = true;
        self.warn(message);
    }

    /// An error whose later lines say where it comes from.
    pub fn error_lines(&mut self, message: &str) {
        let mut lines = message.lines();
        self.message("error", AnsiColor::Red, lines.next().unwrap_or_default());
        lines.for_each(|line| _ = writeln!(io::stderr(), "{}", printable(line)));
    }

    pub fn is_incomplete(&self) -> bool {
        self.incomplete
    }

    /// Reports what is damaged, and returns the rest.
    pub fn sound<T>(&mut self, found: impl IntoIterator<Item = Found<T>>) -> Vec<T> {
        found.into_iter().filter_map(|found| found.map_err(|damage| self.damage(damage)).ok()).collect()
    }

    fn message(&mut self, severity: &str, colour: AnsiColor, message: impl Display) {
        // A failure here shows again at the last flush.
        let _ = self.out.flush();
        let style = colour.on_default().bold();
        let line = format!("hsaco: {style}{severity}:{style:#} {}\n", printable(&message.to_string()));
        let _ = anstream::stderr().write_all(line.as_bytes());
    }

    pub fn finish(mut self, outcome: Outcome) -> ExitCode {
        let message = match outcome.and_then(|code| Ok(unless_closed(self.out.flush()).map(|()| code)?)) {
            Ok(_) if self.incomplete => return ExitCode::from(2),
            Ok(code) => return code,
            Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
            Err(Error::Output(error)) => format!("cannot write the output: {error}"),
            Err(Error::Message(message)) => message,
        };
        self.message("error", AnsiColor::Red, message);
        ExitCode::from(2)
    }
}
