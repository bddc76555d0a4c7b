//! A line on the terminal that shows long work going on.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use hsaco::container::Bundle;
use hsaco::text::printable;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(400);

/// Cleared when dropped. Without a terminal it costs nothing.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn start(verb: &'static str) -> Self {
        if !io::stderr().is_terminal() {
            return Self(None);
        }
        let style = ProgressStyle::with_template("{spinner} {prefix}: {binary_bytes} in {elapsed}  {wide_msg}");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid")).with_prefix(verb);
        let later = bar.downgrade();
        thread::spawn(move || {
            thread::sleep(PATIENCE);
            if let Some(bar) = later.upgrade() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(100));
            }
        });
        Self(Some(bar))
    }

    /// No line, for when the output itself fills the terminal.
    pub fn none() -> Self {
        Self(None)
    }

    /// Takes the line away while something else prints.
    pub fn aside(&self, print: impl FnOnce()) {
        match &self.0 {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub fn reach(&self, bundle: &Bundle) {
        if let Some(bar) = &self.0 {
            bar.set_message(printable(&bundle.origin.to_string()).into_owned());
            bar.inc(bundle.data.size());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
