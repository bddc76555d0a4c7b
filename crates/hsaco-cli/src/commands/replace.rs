use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use hsaco_container::Bundle;
use hsaco_io::text::printable;
use hsaco_rewrite::{EntryLocation, ReplaceError};
use serde::Serialize;

use crate::destination::Destination;
use crate::progress::Progress;
use crate::selection::Selection;
use crate::table::bytes;
use crate::terminal::{Error, Outcome, Terminal};

const MOST_PLACES_SHOWN: usize = 10;

/// Put a rebuilt code object back into its library or bundle
#[derive(clap::Args)]
pub struct Options {
    /// A library, program, DLL, bundle or wheel; `-` is standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,

    /// The new code object. It takes the place of the one with its target and its kernels
    #[arg(value_name = "OBJECT")]
    object: PathBuf,

    #[command(flatten)]
    destination: Destination,

    /// Only look in the bundle with this number, as `ls --all` and the names from `extract` give it
    #[arg(long, value_name = "N")]
    bundle: Option<usize>,

    /// Only look in this member of a wheel or zip
    #[arg(long, value_name = "NAME")]
    member: Option<String>,

    #[command(flatten)]
    selection: Selection,

    /// Go ahead though the host code or its runtime could not use the new object, or `lint` finds new errors in it
    #[arg(long)]
    force: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// As JSON it is a promise: fields may be added, never changed.
#[derive(Serialize)]
struct Report<'a> {
    file: String,
    output: Option<String>,
    old_size: u64,
    new_size: u64,
    members: &'a [String],
    bundle: usize,
    id: &'a str,
    target: Option<String>,
    warnings: &'a [String],
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        self.selection.confirm_gpus(std::slice::from_ref(&self.file))?;
        let progress = Progress::start("searching");
        let choices = |bundle: &Bundle| {
            progress.reach_bundle(bundle);
            if self.wants(bundle) { self.selection.entries(bundle) } else { Vec::new() }
        };
        let outcome = hsaco_rewrite::replace(&self.file, &self.object, &choices, self.force);
        drop(progress);
        let (replaced, place) = match outcome {
            Err(ReplaceError::Ambiguous(places)) => return Err(self.ask_for_one_of(&places, terminal)),
            Err(ReplaceError::Failed(error)) => return Err(error.into()),
            Ok(replaced) => replaced,
        };
        self.destination.save(&replaced, terminal)?;
        if self.destination.takes_stdout() {
            return Ok(ExitCode::SUCCESS);
        }
        let output = self.destination.path(&self.file).map(|path| path.to_string_lossy().into_owned());
        let (old_size, new_size) = (replaced.old_size(), replaced.new_size());
        if self.json {
            terminal.json(&Report {
                file: self.file.to_string_lossy().into_owned(),
                output,
                old_size,
                new_size,
                members: &place.origin.members,
                bundle: place.bundle,
                id: &place.row.id,
                target: place.row.target.as_ref().map(ToString::to_string),
                warnings: replaced.warnings(),
            })?;
        } else {
            let line = match output {
                Some(output) => format!("replaced {place}, and wrote {output}"),
                None => format!("would replace {place}"),
            };
            writeln!(terminal.out, "{}: from {} to {}", printable(&line), bytes(old_size), bytes(new_size))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn wants(&self, bundle: &Bundle) -> bool {
        self.bundle.is_none_or(|index| index == bundle.index)
            && self.member.as_ref().is_none_or(|name| bundle.origin.members.contains(name))
    }

    fn ask_for_one_of(&self, places: &[EntryLocation], terminal: &mut Terminal) -> Error {
        for place in places.iter().take(MOST_PLACES_SHOWN) {
            let mut flags = format!("--bundle {}", place.bundle);
            if let Some(member) = place.origin.members.last() {
                flags += &format!(" --member '{member}'");
            }
            if let Some(target) =
                place.row.target.as_ref().filter(|_| places.iter().any(|it| it.row.id != place.row.id))
            {
                flags += &format!(" --gpu {target}");
            }
            terminal.note(format_args!("{flags} would choose {place}"));
        }
        Error::in_file(&self.object, format_args!("it fits {} places equally well: choose one", places.len()))
    }
}
