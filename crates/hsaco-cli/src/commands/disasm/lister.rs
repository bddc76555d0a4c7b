//! Lists code objects a batch at a time, so that small ones keep all cores busy too.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anstyle::Style;
use hsaco_container::{Bundle, Entry, Format, Found, Payload, Search};
use hsaco_disasm::{Listing, Printer, SourceLines};
use hsaco_elf::Elf;
use hsaco_io::text::printable;
use hsaco_io::threads;

use super::Options;
use crate::progress::Progress;
use crate::terminal::{Error, Outcome, Terminal};

/// A batch ends with the item that reaches either. All of it is open and in memory at once.
const BATCH_BYTES: u64 = 4 << 20;
const BATCH_ITEMS: usize = 64;
/// A smaller batch is read before threads would have started.
const LEAST_SHARED: u64 = 256 << 10;

pub struct Lister<'a> {
    options: &'a Options,
    printer: Printer,
    progress: Progress,
    listed: usize,
}

/// A listing, with the reason why it lacks the lines of source that were asked for.
type Prepared<'a> = (Listing<'a>, Option<String>);

impl<'a> Lister<'a> {
    pub fn new(options: &'a Options) -> Self {
        let progress = if io::stdout().is_terminal() { Progress::none() } else { Progress::start("disassembling") };
        Self { options, printer: Printer::default(), progress, listed: 0 }
    }

    pub fn list_all(mut self, terminal: &mut Terminal) -> Outcome {
        let Options { paths, selection, .. } = self.options;
        let (mut search, mut uncompiled) = (Search::new(paths), 0);
        while let Some((bundles, size)) = take_batch(&mut search, |found| found.as_ref().map_or(0, likely_size)) {
            let entries = threads::map(size >= LEAST_SHARED, bundles, |bundle| self.unpack(bundle));
            let (objects, others): (Vec<_>, Vec<_>) = self
                .sound(entries.into_iter().flatten(), terminal)
                .into_iter()
                .partition(|entry| entry.payload == Payload::CodeObject);
            uncompiled += others.len();
            let mut objects = objects.into_iter();
            while let Some((objects, size)) = take_batch(&mut objects, |entry| entry.data.size()) {
                self.list(&objects, size >= LEAST_SHARED, terminal)?;
            }
        }
        match (self.listed, uncompiled) {
            (0, 0) if !terminal.is_incomplete() => Err(Error::Message(selection.nothing_in(paths))),
            (0, 1..) => Err(Error::Message("there is only bitcode or SPIR-V, which takes a compiler".into())),
            _ => Ok(ExitCode::SUCCESS),
        }
    }

    fn unpack(&self, bundle: Found<Bundle>) -> Vec<Found<Entry>> {
        match bundle {
            Ok(bundle) => {
                self.progress.reach_bundle(&bundle);
                self.options.selection.entries(&bundle)
            }
            Err(damage) => vec![Err(damage)],
        }
    }

    fn list(&mut self, objects: &[Entry], at_once: bool, terminal: &mut Terminal) -> io::Result<()> {
        let loaded = self.sound(objects.iter().map(|entry| Ok((entry, entry.load()?))), terminal);
        let prepared = threads::map(at_once, loaded.iter().collect(), |(entry, bytes)| {
            entry.checked(self.prepare(bytes)).map(|prepared| (*entry, prepared))
        });
        let (mut entries, mut listings) = (Vec::new(), Vec::new());
        for (entry, (mut listing, no_lines)) in self.sound(prepared, terminal) {
            if let Some(reason) = no_lines {
                let target = entry.row.target_name();
                self.progress.aside(|| terminal.warn(format_args!("{}: {target}: {reason}", entry.origin)));
            }
            (listing.heading, listing.colour) = (self.heading(entry, &listing, terminal), terminal.colour);
            self.listed += 1;
            entries.push(entry);
            listings.push(listing);
        }
        self.printer.write(&listings, &mut terminal.out)?;
        for path in listings.iter().flat_map(|listing| &listing.source_lines).flat_map(SourceLines::missing_files) {
            let note = format!("{} cannot be read, so only the numbers of its lines are shown", path.display());
            self.progress.aside(|| terminal.note(note));
        }
        self.sound(entries.into_iter().map(Entry::verify), terminal);
        Ok(())
    }

    fn prepare<'b>(&self, bytes: &'b [u8]) -> hsaco_elf::Result<Prepared<'b>> {
        let (elf, options) = (Elf::parse(bytes)?, self.options);
        let mut listing = Listing::new(elf, |name| options.selection.wants_kernel(name))?;
        (listing.encodings, listing.liveness) = (options.encoding, options.live);
        match options.lines.then(|| SourceLines::new(&elf)).transpose() {
            Ok(lines) => listing.source_lines = lines,
            Err(reason) => return Ok((listing, Some(reason))),
        }
        Ok((listing, None))
    }

    fn heading(&self, entry: &Entry, listing: &Listing, terminal: &Terminal) -> String {
        let remark = if listing.is_empty() { " (no code)" } else { "" };
        let heading = format!("; {}{remark}", entry.title());
        let (style, gap) = (terminal.style(Style::new().bold().underline()), if self.listed == 0 { "" } else { "\n" });
        format!("{gap}{style}{}{style:#}\n", printable(&heading))
    }

    /// Reports what is damaged, and returns the rest.
    fn sound<T>(&self, found: impl IntoIterator<Item = Found<T>>, terminal: &mut Terminal) -> Vec<T> {
        let mut sound = Vec::new();
        for found in found {
            match found {
                Ok(it) => sound.push(it),
                Err(damage) => self.progress.aside(|| terminal.damage(damage)),
            }
        }
        sound
    }
}

/// Of code in kpack archives, the size is not known before it is unpacked.
fn likely_size(bundle: &Bundle) -> u64 {
    if bundle.format() == Format::Kpack { BATCH_BYTES } else { bundle.unpacked_size() }
}

/// The next items, with the sum of their sizes.
fn take_batch<T>(items: &mut impl Iterator<Item = T>, size_of: impl Fn(&T) -> u64) -> Option<(Vec<T>, u64)> {
    let (mut batch, mut size) = (Vec::new(), 0u64);
    while size < BATCH_BYTES
        && batch.len() < BATCH_ITEMS
        && let Some(item) = items.next()
    {
        size = size.saturating_add(size_of(&item));
        batch.push(item);
    }
    (!batch.is_empty()).then_some((batch, size))
}
