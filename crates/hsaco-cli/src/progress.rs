//! A line on the terminal that shows long work going on.
//!
//! `indicatif` would do this, but it links the maths library, and loading that adds a fifth to every start.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hsaco_container::{Bundle, Origin};
use hsaco_io::text::printable;

use crate::table::bytes;

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(120);
/// How much of the end of a file's name is shown, so that the line fits 80 columns.
const NAME_WIDTH: usize = 48;

/// Cleared when dropped. Without a terminal it costs nothing.
pub struct Progress(Option<Arc<Mutex<Line>>>);

#[derive(Default)]
struct Line {
    file: String,
    bytes: u64,
    is_drawn: bool,
    is_finished: bool,
}

impl Line {
    fn draw(&mut self, spinner: char, verb: &str) {
        let start = self.file.char_indices().nth_back(NAME_WIDTH - 1).map_or(0, |(at, _)| at);
        let place =
            if self.bytes > 0 { format!("{}: {}", bytes(self.bytes), &self.file[start..]) } else { String::new() };
        let text = format!("\r\x1b[K{spinner} {verb} {place}");
        self.is_drawn = io::stderr().write_all(text.as_bytes()).is_ok();
    }

    fn clear(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            let _ = io::stderr().write_all(b"\r\x1b[K");
        }
    }
}

impl Progress {
    pub fn start(verb: &'static str) -> Self {
        if !io::stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
            return Self::none();
        }
        let line = Arc::new(Mutex::new(Line::default()));
        let progress = Self(Some(line.clone()));
        thread::spawn(move || {
            thread::sleep(PATIENCE);
            for spinner in r"|/-\".chars().cycle() {
                match line.lock() {
                    Ok(mut line) if !line.is_finished => line.draw(spinner, verb),
                    _ => return,
                }
                thread::sleep(TICK);
            }
        });
        progress
    }

    /// No line, for when the output itself fills the terminal.
    pub fn none() -> Self {
        Self(None)
    }

    fn line(&self) -> Option<std::sync::MutexGuard<'_, Line>> {
        self.0.as_ref()?.lock().ok()
    }

    pub fn reach_bundle(&self, bundle: &Bundle) {
        self.reach(&bundle.origin, bundle.data.size());
    }

    pub fn reach(&self, file: &Origin, size: u64) {
        if let Some(mut line) = self.line() {
            line.file = printable(&file.to_string()).into_owned();
            line.bytes += size;
        }
    }

    /// Takes the line away while something else prints.
    pub fn aside(&self, print: impl FnOnce()) {
        let mut line = self.line();
        line.iter_mut().for_each(|line| line.clear());
        print();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(mut line) = self.line() {
            line.clear();
            line.is_finished = true;
        }
    }
}
