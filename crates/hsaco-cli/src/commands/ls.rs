use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::Style;
use hsaco_container::{Entry, Origin, Payload, Search};
use hsaco_io::text::printable;
use serde::Serialize;

use crate::progress::Progress;
use crate::selection::Selection;
use crate::table::Column::{Left, Right};
use crate::table::{self, bytes, counted};
use crate::terminal::{Outcome, Terminal};

/// List the GPU code in files, by target
#[derive(clap::Args)]
pub struct Options {
    /// Code objects, bundles, libraries, packages, images or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// List each code object
    #[arg(short, long)]
    all: bool,

    /// Print JSON, with an entry for each code object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    selection: Selection,
}

/// An [`Entry`] without its bytes. As JSON it is a promise: fields may be added, never changed.
#[derive(Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub origin: Origin,
    pub bundle: usize,
    container: &'static str,
    id: String,
    kind: &'static str,
    pub target: Option<String>,
    offset: Option<u64>,
    pub size: u64,
}

const CODE_OBJECT: &str = Payload::CodeObject.name();

impl From<Entry> for Item {
    fn from(entry: Entry) -> Self {
        let (container, kind) = (entry.format.name(), entry.payload.name());
        let Entry { origin, bundle, row, file_offset: offset, .. } = entry;
        let target = row.target.map(|target| target.to_string());
        Self { origin, bundle, container, id: row.id, kind, target, offset, size: row.size }
    }
}

impl Item {
    pub fn target_name(&self) -> &str {
        self.target.as_deref().unwrap_or("unknown")
    }

    /// Shorter names first, which puts gfx90a before gfx1030, and generic targets last.
    fn order(&self) -> (usize, &str, &str) {
        let target = self.target_name();
        (target.find(':').unwrap_or(target.len()), target, self.kind)
    }

    fn label(&self) -> String {
        let target = self.target_name();
        if self.kind == CODE_OBJECT { target.to_owned() } else { format!("{target} ({})", self.kind) }
    }
}

#[derive(Serialize)]
struct Report {
    objects: Vec<Item>,
    /// Bitcode and SPIR-V.
    other: Vec<Item>,
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        self.selection.confirm_gpus(&self.paths)?;
        let progress = Progress::start("reading");
        let found = Search::new(&self.paths).map_headers(|bundle| {
            progress.reach_bundle(&bundle);
            self.selection.entries(&bundle).into_iter().map(|entry| entry.map(Item::from)).collect()
        });
        drop(progress);
        let items = terminal.sound(found);
        if items.is_empty() && !terminal.is_incomplete() {
            terminal.note(self.selection.nothing_in(&self.paths));
        }
        if self.json {
            let (objects, other) = items.into_iter().partition(|item| item.kind == CODE_OBJECT);
            terminal.json(&Report { objects, other })?;
            return Ok(ExitCode::SUCCESS);
        }
        for (number, items) in items.chunk_by(|a, b| a.origin == b.origin).enumerate() {
            if number > 0 {
                writeln!(terminal.out)?;
            }
            print_heading(terminal, items)?;
            if self.all { print_each(terminal, items) } else { print_by_target(terminal, items) }?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn total_size<'a>(items: impl IntoIterator<Item = &'a Item>) -> String {
    bytes(items.into_iter().map(|item| item.size).sum())
}

fn print_heading(terminal: &mut Terminal, items: &[Item]) -> io::Result<()> {
    let bold = terminal.style(Style::new().bold());
    let name = items[0].origin.to_string();
    let bundles = items.chunk_by(|a, b| a.bundle == b.bundle).filter(|bundle| bundle[0].container != "none").count();
    let packing = match items.iter().all(|item| item.offset.is_none()) {
        true if items[0].container == "kpack" => "kpack bundle",
        true => "compressed bundle",
        false => "bundle",
    };
    let packing = if bundles > 0 { format!(" in {}", counted(bundles, packing)) } else { String::new() };
    let objects = counted(items.len(), "object");
    writeln!(terminal.out, "{bold}{}{bold:#}: {objects}{packing}, {}", printable(&name), total_size(items))
}

fn print_by_target(terminal: &mut Terminal, items: &[Item]) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<&Item>>::new();
    for item in items {
        groups.entry(item.order()).or_default().push(item);
    }
    let mut rows = Vec::new();
    for group in groups.into_values() {
        rows.push([group[0].label(), group.len().to_string(), total_size(group)]);
    }
    table::print(terminal, [Left("TARGET"), Right("OBJECTS"), Right("SIZE")], &rows)
}

fn print_each(terminal: &mut Terminal, items: &[Item]) -> io::Result<()> {
    let mut rows = Vec::new();
    for item in items {
        let offset = item.offset.map_or("-".to_owned(), |offset| format!("{offset:#x}"));
        rows.push([item.bundle.to_string(), item.label(), item.size.to_string(), offset, item.container.to_owned()]);
    }
    let columns = [Right("BUNDLE"), Left("TARGET"), Right("BYTES"), Right("OFFSET"), Left("CONTAINER")];
    table::print(terminal, columns, &rows)
}
