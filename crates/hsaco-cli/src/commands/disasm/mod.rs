mod lister;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ColorChoice;
use hsaco::TargetId;
use hsaco_container::{Payload, Search};
use hsaco_source::Source;
use lister::Lister;

use crate::selection::Selection;
use crate::terminal::{Error, Outcome, Terminal};

/// Disassemble the GPU code in files
#[derive(clap::Args)]
pub struct Options {
    /// Code objects, bundles, libraries, packages, images or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    selection: Selection,

    /// Print complete source for one code object, which `asm` turns back into it
    #[arg(long, conflicts_with_all = ["encoding", "live", "lines"])]
    source: bool,

    /// End each line with the instruction's words
    #[arg(long)]
    encoding: bool,

    /// Show how many VGPRs, AGPRs and SGPRs are live at each instruction
    #[arg(long)]
    live: bool,

    /// Put the lines of source between the instructions, from the debug information
    #[arg(long)]
    lines: bool,

    /// When to use colour
    #[arg(long, alias = "colour", value_name = "WHEN", default_value_t)]
    color: ColorChoice,
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        self.selection.confirm_gpus(&self.paths)?;
        if self.source {
            return self.print_source(terminal);
        }
        terminal.colour = self.color == ColorChoice::Always || self.color == ColorChoice::Auto && terminal.colour;
        Lister::new(&self).list_all(terminal)
    }

    fn print_source(&self, terminal: &mut Terminal) -> Outcome {
        let (mut first, mut count, mut targets) = (None, 0, BTreeSet::new());
        for bundle in Search::new(&self.paths) {
            let entries = bundle
                .map_or_else(|damage| vec![Err(damage)], |bundle| self.selection.entries(&bundle.checking_hashes()));
            for entry in terminal.sound(entries).into_iter().filter(|entry| entry.payload == Payload::CodeObject) {
                targets.extend(entry.row.target.as_ref().map(TargetId::to_string));
                first.get_or_insert(entry);
                count += 1;
            }
        }
        let entry = first.ok_or_else(|| Error::Message(self.selection.nothing_in(&self.paths)))?;
        if count > 1 {
            return Err(Error::Message(format!(
                "--source takes one code object, and there are {count}, for {}: \
                 narrow them with --gpu and --kernel, or take one out with 'hsaco extract'",
                Vec::from_iter(targets).join(", ")
            )));
        }
        let failed = |cause: &dyn Display| Error::Message(format!("{}: {cause}", entry.origin));
        let source =
            entry.data.with_bytes(Source::of).map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        terminal.out.write_all(&source.text)?;
        source.warnings.iter().for_each(|warning| terminal.warn(format_args!("{}: {warning}", entry.origin)));
        if let Some(mismatch) = source.mismatch {
            terminal
                .damage(format_args!("{}: this source does not give the code object back: {mismatch}", entry.origin));
        }
        Ok(ExitCode::SUCCESS)
    }
}
