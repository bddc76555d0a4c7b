//! `kernels --limit`.

use std::fmt;
use std::io::{self, Write};
use std::str::FromStr;

use anstyle::AnsiColor;
use clap::ValueEnum;
use hsaco::analysis::Kernel;

use super::{Key, Row, target_name};
use crate::selection::joined;
use crate::table::counted;
use crate::terminal::{Error, Terminal};

/// The least occupancy that a kernel may have, or the most of anything else.
#[derive(Clone, Copy)]
pub struct Bound {
    pub key: Key,
    value: u64,
}

impl FromStr for Bound {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("a limit is a key and a number, as in spills=0")?;
        let Some(key) = Key::from_str(name.trim(), true).ok().filter(|&key| key != Key::Name) else {
            let keys = Key::value_variants().iter().filter(|&&key| key != Key::Name).map(|&key| name_of(key));
            return Err(format!("the keys are {}", joined(keys, ", ")));
        };
        Ok(Self { key, value: value.trim().parse().map_err(|_| format!("'{value}' is no whole number"))? })
    }
}

fn name_of(key: Key) -> String {
    key.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", name_of(self.key), self.value)
    }
}

impl Bound {
    fn is_broken_by(&self, kernel: &Kernel) -> bool {
        match (self.key, self.key.figure(kernel)) {
            // No number bounds a dynamic stack.
            (Key::Scratch, _) if kernel.dynamic_stack => true,
            (_, None) => false,
            (Key::Occupancy, Some(waves)) => waves < self.value,
            (_, Some(figure)) => figure > self.value,
        }
    }
}

pub struct Gate<'a> {
    bounds: &'a [Bound],
    judged: usize,
    /// Whether every kernel tells every figure.
    is_complete: bool,
    pub offenders: Vec<Row<'a>>,
}

impl<'a> Gate<'a> {
    /// Warns of the figures that are not known. It is an error if none is.
    pub fn judge(bounds: &'a [Bound], rows: &[Row<'a>], terminal: &mut Terminal) -> Result<Self, Error> {
        let (mut is_any_known, mut is_complete) = (false, true);
        for bound in bounds {
            let mut unknown = rows.iter().filter(|(_, kernel)| bound.key.figure(kernel).is_none());
            let count = unknown.clone().count();
            is_complete &= count == 0;
            is_any_known |= count < rows.len();
            if let Some((_, first)) = unknown.next() {
                let (kernels, first) = (counted(count, "kernel"), first.demangled());
                terminal
                    .warn(format_args!("{bound} was not checked in {kernels} without that figure, such as {first}"));
            }
        }
        if !is_any_known {
            return Err(Error::Message("--limit has checked nothing".into()));
        }
        let offenders = rows.iter().filter(|(_, kernel)| bounds.iter().any(|bound| bound.is_broken_by(kernel)));
        Ok(Self { bounds, judged: rows.len(), is_complete, offenders: offenders.copied().collect() })
    }

    pub fn warn_of_offenders(&self, terminal: &mut Terminal) {
        for (object, kernel) in &self.offenders {
            let broken = joined(self.bounds.iter().filter(|bound| bound.is_broken_by(kernel)), ", ");
            let (name, target) = (kernel.demangled(), target_name(object.target.as_ref()));
            terminal.warn(format_args!("{}: {name} for {target} is beyond {broken}", object.origin));
        }
    }

    pub fn print_verdict(&self, terminal: &mut Terminal) -> io::Result<()> {
        if self.offenders.is_empty() {
            let caveat = if self.is_complete { "" } else { " that could be checked" };
            return writeln!(terminal.out, "{} within the limits{caveat}", counted(self.judged, "kernel"));
        }
        let mut failures = Vec::new();
        for bound in self.bounds {
            if let count @ 1.. = self.offenders.iter().filter(|(_, kernel)| bound.is_broken_by(kernel)).count() {
                failures.push(format!("{bound} in {count}"));
            }
        }
        let (red, all) = (terminal.style(AnsiColor::Red.on_default().bold()), counted(self.judged, "kernel"));
        writeln!(terminal.out, "{red}beyond the limits:{red:#} {} of {all}", failures.join(", "))
    }
}
