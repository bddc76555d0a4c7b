mod summary;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::slice;

use hsaco::analysis::{self, Inputs, Inventory, Kernel, Object, Origin};
use hsaco::explain::Explanation;
use hsaco::lint::Report;
use hsaco_analysis::explain::{assemble, explain_each, write_dot, write_page};
use hsaco_analysis::is_text;
use hsaco_asm::SourceMap;
use hsaco_io::Region;
use hsaco_io::text::{json, printable};
use serde::Serialize;

use super::asm::show;
use super::kernels::{Launch, no_kernels, target_name};
use super::lint::SourceFlags;
use crate::page;
use crate::selection::Selection;
use crate::table::{counted, shortened};
use crate::terminal::{Error, Outcome, Terminal};

/// How many kernels are named when several match.
const MOST_LISTED: usize = 30;
const WIDEST_NAME: usize = 160;

/// Show where one kernel's instructions and registers go: its loops, spills and live registers
#[derive(clap::Args)]
pub struct Options {
    /// Assembly source, or a code object, bundle, library, archive, wheel or folder; `-` is standard input
    path: PathBuf,

    #[command(flatten)]
    selection: Selection,

    /// Write a page with the graph, a chart of live registers and the listing; `-` is standard output
    #[arg(short, long, value_name = "OUT.html", conflicts_with_all = ["dot", "json"])]
    output: Option<PathBuf>,

    /// Print the control-flow graph for Graphviz
    #[arg(long, conflicts_with = "json")]
    dot: bool,

    /// Print everything as JSON, for each kernel that matches
    #[arg(long)]
    json: bool,

    /// Cut no list short
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    launch: Launch,

    #[command(flatten)]
    source: SourceFlags,
}

/// The input, in a form that can be read more than once.
struct Opened {
    inputs: Inputs<'static>,
    /// If it is assembly source, its text and its lines.
    source: Option<(Vec<u8>, SourceMap)>,
}

type Row<'a> = (&'a Object, &'a Kernel);

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        let paths = slice::from_ref(&self.path);
        if let Some(output) = &self.output {
            page::spare_inputs(output, paths)?;
        }
        self.selection.confirm_gpus(paths)?;
        let Opened { inputs, source } = self.open()?;
        let inputs = inputs.only_gpus(&self.selection.gpus).launched_with(self.launch.lds, self.launch.workgroup);
        self.explain(
            &inputs.only_kernels(&|name| self.selection.wants_kernel(name.as_bytes())),
            source.as_ref(),
            terminal,
        )
    }

    fn explain(&self, inputs: &Inputs, source: Option<&(Vec<u8>, SourceMap)>, terminal: &mut Terminal) -> Outcome {
        let (paths, (text, map)) = (slice::from_ref(&self.path), source.map(|(text, map)| (&text[..], map)).unzip());
        let inventory = analysis::kernels(inputs);
        for damage in &inventory.damage {
            terminal.damage(damage);
        }
        let rows = self.matches(&inventory);
        match rows.len() {
            0 => return Err(Error::Message(no_kernels(&inventory, paths, &self.selection))),
            2.. if !self.json => return Err(self.list(&rows, terminal)),
            _ => self.launch.warn_if_too_large(rows.iter().map(|(_, kernel)| *kernel), terminal),
        }
        let failures = match self.json {
            true => print_json(inputs, &rows, map, terminal)?,
            false => explain_each(inputs, &rows, map, |object, explained, code| {
                self.print(object, explained, text.unwrap_or(code), terminal)
            })?,
        };
        for failure in failures {
            terminal.damage(failure);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn open(&self) -> Result<Opened, Error> {
        let (name, is_stdin) = (self.path.to_string_lossy(), self.path == Path::new("-"));
        let on_disk = Opened { inputs: Inputs::paths([&self.path]), source: None };
        if !is_stdin && self.path.is_dir() {
            return Ok(on_disk);
        }
        let file = Region::open(&self.path).map_err(|error| Error::in_file(&self.path, error))?;
        let is_source = is_text(&file).map_err(|error| Error::in_file(&self.path, error))?;
        if !is_source && !is_stdin && self.path.is_file() {
            return Ok(on_disk);
        }
        let bytes = file.with_bytes(<[u8]>::to_vec).map_err(|error| Error::in_file(&self.path, error))?;
        if !is_source {
            return Ok(Opened { inputs: Inputs::bytes(&name, bytes), source: None });
        }
        let (object, map) = assemble(&self.source.linter(), &name, &bytes, &self.selection.gpus).map_err(|error| {
            show(&error.diagnostics);
            Error::in_file(&self.path, "it is no binary file with GPU code, and does not assemble")
        })?;
        Ok(Opened { inputs: Inputs::bytes(&name, object), source: Some((bytes, map)) })
    }

    /// A kernel with just the name that was asked for goes before those that only hold it. Equal copies count once.
    fn matches<'a>(&self, inventory: &'a Inventory) -> Vec<Row<'a>> {
        let mut rows: Vec<Row> = inventory.kernels().collect();
        if let [name] = &self.selection.kernels[..]
            && rows.iter().any(|(_, kernel)| is_named(kernel, name))
        {
            rows.retain(|(_, kernel)| is_named(kernel, name));
        }
        let mut seen = HashSet::new();
        rows.retain(|&(object, kernel)| seen.insert((&object.origin, &object.target, kernel)));
        rows
    }

    fn list(&self, rows: &[Row], terminal: &mut Terminal) -> Error {
        let most = if self.all { usize::MAX } else { MOST_LISTED };
        let has_several_files = rows.iter().any(|(object, _)| object.origin != rows[0].0.origin);
        let mut lines = Vec::new();
        for (object, kernel) in rows.iter().take(most) {
            let name = kernel.demangled();
            let mut line = format!("  {}  {}", target_name(object.target.as_ref()), shortened(&name, WIDEST_NAME));
            line.extend(has_several_files.then(|| format!("  in {}", object.origin)));
            lines.push(printable(&line).into_owned());
        }
        if rows.len() > most {
            lines.push(format!("  and {} more, which --all shows", rows.len() - most));
        }
        if let Err(error) = writeln!(terminal.out, "{}", lines.join("\n")) {
            return error.into();
        }
        let remedy = match rows[0] {
            (_, first) if rows.iter().any(|(_, kernel)| kernel.name != first.name) => "pick one with --kernel",
            (first, _) if rows.iter().any(|(object, _)| object.target != first.target) => "pick one with --gpu",
            _ => "name the file of one, or take it out with 'hsaco extract'",
        };
        Error::Message(format!("{} match: {remedy}", counted(rows.len(), "kernel")))
    }

    /// `code` is the kernel's code object, or its source, whose comments may silence `lint`.
    fn print(
        &self,
        object: &Object,
        explained: Explanation,
        code: &[u8],
        terminal: &mut Terminal,
    ) -> Result<(), Error> {
        match &self.output {
            Some(output) => {
                let name = shortened(&explained.kernel.demangled(), WIDEST_NAME).into_owned();
                let findings = self.lint(&explained, code);
                page::save(output, &name, terminal, |out| write_page(explained, &findings, out))
            }
            None if self.dot => Ok(write_dot(&explained, &mut terminal.out)?),
            None => Ok(summary::print(&explained, &object.origin, self.all, terminal)?),
        }
    }

    fn lint(&self, explained: &Explanation, code: &[u8]) -> Report {
        let inputs = Inputs::bytes(&self.path.to_string_lossy(), code.to_vec()).only_gpus(explained.target.as_slice());
        self.source.linter().check(&inputs.only_kernels(&|name| name == explained.kernel.name))
    }
}

/// By its symbol, or in C++ with or without its parameters.
fn is_named(kernel: &Kernel, name: &str) -> bool {
    let demangled = kernel.demangled();
    let short = hsaco_elf::without_parameters(&demangled);
    [&*kernel.name, &demangled, short, short.strip_prefix("void ").unwrap_or(short)].contains(&name)
}

/// Each kernel takes one line, and is printed before the next is read.
fn print_json(
    inputs: &Inputs,
    rows: &[Row],
    map: Option<&SourceMap>,
    terminal: &mut Terminal,
) -> io::Result<Vec<analysis::Error>> {
    #[derive(Serialize)]
    struct Entry<'a> {
        #[serde(flatten)]
        explained: &'a Explanation,
        demangled: &'a str,
        #[serde(flatten)]
        origin: &'a Origin,
        bundle: usize,
    }
    write!(terminal.out, "{{\n  \"kernels\": [")?;
    let mut comma = "";
    let failures = explain_each(inputs, rows, map, |object, explained, _| {
        let demangled = &explained.kernel.demangled();
        let entry = Entry { explained: &explained, demangled, origin: &object.origin, bundle: object.bundle };
        write!(terminal.out, "{}\n    {}", std::mem::replace(&mut comma, ","), json(&entry))
    })?;
    writeln!(terminal.out, "\n  ]\n}}")?;
    Ok(failures)
}
