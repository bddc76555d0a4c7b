use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::Style;
use clap::ColorChoice;
use hsaco::TargetId;
use hsaco_container::{Entry, Format, Found, Payload, Search};
use hsaco_disasm::{Listing, SourceLines};
use hsaco_elf::Elf;
use hsaco_io::text::printable;
use hsaco_source::Source;

use crate::progress::Progress;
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
        let progress = if io::stdout().is_terminal() { Progress::none() } else { Progress::start("disassembling") };
        let (mut listed, mut uncompiled) = (0, 0);
        for bundle in Search::new(&self.paths) {
            let entries = bundle.map(|bundle| {
                progress.reach_bundle(&bundle);
                self.selection.entries(&bundle)
            });
            for entry in entries.unwrap_or_else(|damage| vec![Err(damage)]) {
                let outcome = match entry {
                    Ok(entry) if entry.payload == Payload::CodeObject => self.list(&entry, listed == 0, terminal)?,
                    Ok(_) => {
                        uncompiled += 1;
                        continue;
                    }
                    Err(damage) => Err(damage),
                };
                match outcome {
                    Ok(()) => listed += 1,
                    Err(damage) => progress.aside(|| terminal.damage(damage)),
                }
            }
        }
        match (listed, uncompiled) {
            (0, 0) if !terminal.is_incomplete() => Err(Error::Message(self.selection.nothing_in(&self.paths))),
            (0, 1..) => Err(Error::Message("there is only bitcode or SPIR-V, which takes a compiler".into())),
            _ => Ok(ExitCode::SUCCESS),
        }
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

    fn list(&self, entry: &Entry, is_first: bool, terminal: &mut Terminal) -> io::Result<Found<()>> {
        let written = entry.read(|bytes| {
            let elf = Elf::parse(bytes)?;
            let mut listing = Listing::new(elf, |name| self.selection.wants_kernel(name))?;
            match self.lines.then(|| SourceLines::new(&elf)).transpose() {
                Ok(lines) => listing.source_lines = lines,
                Err(reason) => terminal.warn(format_args!("{}: {}: {reason}", entry.origin, entry.row.target_name())),
            }
            hsaco_elf::Result::Ok(self.write(entry, listing, is_first, terminal))
        });
        written.map_or_else(|damage| Ok(Err(damage)), |written| written.map(Ok))
    }

    fn write(&self, entry: &Entry, mut listing: Listing, is_first: bool, terminal: &mut Terminal) -> io::Result<()> {
        (listing.colour, listing.encodings, listing.liveness) = (terminal.colour, self.encoding, self.live);
        let place = if entry.format == Format::Bare { String::new() } else { format!(", bundle {}", entry.bundle) };
        let remark = if listing.is_empty() { " (no code)" } else { "" };
        let heading = format!("; {}{place}: {}{remark}", entry.origin, entry.row.target_name());
        let (style, gap) = (terminal.style(Style::new().bold().underline()), if is_first { "" } else { "\n" });
        writeln!(terminal.out, "{gap}{style}{}{style:#}", printable(&heading))?;
        listing.write(&mut terminal.out)?;
        for path in listing.source_lines.iter().flat_map(SourceLines::missing_files) {
            terminal
                .note(format_args!("{} cannot be read, so only the numbers of its lines are shown", path.display()));
        }
        Ok(())
    }
}
