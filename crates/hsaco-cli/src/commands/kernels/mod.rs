mod gate;
mod key;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use hsaco::TargetId;
use hsaco::analysis::{self, Inventory, Kernel, Object};
use hsaco_io::text::printable;

use self::gate::{Bound, Gate};
use self::key::Key;
use crate::selection::{Ignored, Selection, joined};
use crate::table::Column::{self, Left, Right};
use crate::table::{self, counted, shortened};
use crate::terminal::{Outcome, Terminal, answer};

/// With less room than this beside the figures, a name gets a line of its own.
const NARROWEST_NAME: usize = 36;

/// Show each kernel's registers, spills, memory and occupancy
///
/// Exits with 1 if a kernel is beyond a --limit, with 2 if a file cannot be read, and otherwise with 0.
#[derive(clap::Args)]
pub struct Options {
    /// Code objects, bundles, libraries, packages, images or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Put the worst first: the lowest occupancy, or the most of anything else
    #[arg(long, value_name = "KEY", ignore_case = true)]
    sort: Option<Key>,

    /// Show only the first N kernels. Without --sort, those that spill most
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Exit with 1 if a kernel has more than this, or less occupancy, as in spills=0,occupancy=2. Keys are those of
    /// --sort
    #[arg(long, value_name = "KEY=N", value_delimiter = ',')]
    limit: Vec<Bound>,

    #[command(flatten)]
    launch: Launch,

    /// Decode the kernels, and show their matrix instructions and their spills and reloads inside loops
    #[arg(long)]
    loops: bool,

    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    /// Print JSON, which `diff` can compare with a later build
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    ignored: Ignored,
}

type Row<'a> = (&'a Object, &'a Kernel);

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        self.selection.confirm_gpus(&self.paths)?;
        // The program ends next, and freeing it kernel by kernel would take a twentieth of the time, on one core.
        let inventory = ManuallyDrop::new(self.read(terminal));
        let mut rows: Vec<Row> = inventory.kernels().collect();
        if rows.is_empty() && !terminal.is_incomplete() {
            terminal.note(self.why_no_kernels(&inventory));
        }
        if let Some(key) = self.sort.or(self.top.map(|_| Key::Spills)) {
            sort(&mut rows, key);
        }
        if self.limit.is_empty() {
            self.print(rows, &inventory, terminal)?;
            return Ok(ExitCode::SUCCESS);
        }
        let gate = Gate::judge(&self.limit, &rows, terminal)?;
        let printed = if self.json || self.csv {
            gate.warn_of_offenders(terminal);
            self.print(rows, &inventory, terminal)
        } else {
            self.print(gate.offenders.clone(), &inventory, terminal).and_then(|()| gate.print_verdict(terminal))
        };
        answer(gate.offenders.is_empty(), printed)
    }

    fn read(&self, terminal: &mut Terminal) -> Inventory {
        let decodes = self.loops || self.limit.iter().map(|bound| bound.key).chain(self.sort).any(Key::needs_decoding);
        let inventory = self.selection.read_without(&self.ignored, [&self.paths], |[inputs]| {
            analysis::kernels(&inputs.launched_with(self.launch.lds, self.launch.workgroup).decoding(decodes))
        });
        for damage in &inventory.damage {
            terminal.damage(damage);
        }
        self.launch.warn_if_too_large(inventory.kernels().map(|(_, kernel)| kernel), terminal);
        inventory
    }

    fn why_no_kernels(&self, inventory: &Inventory) -> String {
        let reason = no_kernels(inventory, &self.paths, &self.selection);
        if self.ignored.patterns.is_empty() { reason } else { reason + ", but for any that --ignore leaves out" }
    }

    fn print(&self, mut rows: Vec<Row>, inventory: &Inventory, terminal: &mut Terminal) -> io::Result<()> {
        let copies = if self.json || self.csv { Vec::new() } else { fold_copies(&mut rows) };
        rows.truncate(self.top.unwrap_or(usize::MAX));
        if self.json {
            hsaco_analysis::write_json(&rows, &inventory.damage, &mut terminal.out)
        } else if self.csv {
            print_csv(terminal, &rows)
        } else if rows.is_empty() {
            Ok(())
        } else {
            print_table(terminal, &rows, &copies)
        }
    }
}

/// The launch that occupancy is worked out for.
#[derive(clap::Args)]
pub struct Launch {
    /// Give the occupancy if a launch adds this much LDS to each work-group
    #[arg(long, value_name = "BYTES")]
    pub lds: Option<u32>,

    /// Give the occupancy for work-groups of this many work-items
    #[arg(long, value_name = "SIZE", value_parser = clap::value_parser!(u32).range(1..=1024))]
    pub workgroup: Option<u32>,
}

impl Launch {
    pub fn warn_if_too_large<'a>(&self, kernels: impl Iterator<Item = &'a Kernel>, terminal: &mut Terminal) {
        let Some(size) = self.workgroup else { return };
        if let count @ 1.. = kernels.filter(|kernel| kernel.max_workgroup_size.is_some_and(|most| most < size)).count()
        {
            let kernels = counted(count, "kernel");
            terminal.warn(format_args!("{kernels} must be compiled again to take work-groups of {size} work-items"));
        }
    }
}

/// Why an inventory has no kernels.
pub fn no_kernels(inventory: &Inventory, paths: &[PathBuf], selection: &Selection) -> String {
    if !selection.kernels.is_empty() || inventory.objects.is_empty() && !selection.gpus.is_empty() {
        return selection.nothing_in(paths);
    }
    format!("no compiled AMD GPU kernels in {}", joined(paths.iter().map(|path| path.display()), ", "))
}

fn sort(rows: &mut [Row], key: Key) {
    if key == Key::Name {
        return rows.sort_by_cached_key(|(_, kernel)| kernel.demangled());
    }
    rows.sort_by_cached_key(|(_, kernel)| Reverse((key.badness(kernel), kernel.vgprs)));
}

/// Keeps one of the equal copies that a file has of a kernel, and counts them. Each source file that uses a template
/// adds one.
fn fold_copies(rows: &mut Vec<Row>) -> Vec<usize> {
    let (mut numbers, mut copies) = (HashMap::new(), Vec::new());
    rows.retain(|&(object, kernel)| {
        let number = *numbers.entry((&object.origin, &object.target, kernel)).or_insert(copies.len());
        copies.resize(copies.len().max(number + 1), 0);
        copies[number] += 1;
        copies[number] == 1
    });
    copies
}

/// Demangles each name once, however many targets have it.
#[derive(Default)]
struct Names<'a>(HashMap<&'a str, String>);

impl<'a> Names<'a> {
    fn of(&mut self, kernel: &'a Kernel) -> &str {
        self.0.entry(&kernel.name).or_insert_with(|| printable(&kernel.demangled()).into_owned())
    }
}

fn known(figure: Option<u32>, otherwise: &str) -> String {
    figure.map_or(otherwise.into(), |figure| figure.to_string())
}

pub fn target_name(target: Option<&TargetId>) -> String {
    target.map_or("unknown".into(), TargetId::to_string)
}

type Cell = fn(Row) -> String;

/// New columns go last, so that scripts keep working.
static CSV_COLUMNS: &[(&str, Cell)] = &[
    ("file", |(object, _)| object.origin.to_string()),
    ("bundle", |(object, _)| object.bundle.to_string()),
    ("target", |(object, _)| target_name(object.target.as_ref())),
    ("vgprs", |(_, kernel)| kernel.vgprs.to_string()),
    ("agprs", |(_, kernel)| known(kernel.agprs, "")),
    ("sgprs", |(_, kernel)| known(kernel.sgprs, "")),
    ("vgpr_spills", |(_, kernel)| known(kernel.vgpr_spills, "")),
    ("sgpr_spills", |(_, kernel)| known(kernel.sgpr_spills, "")),
    ("scratch_bytes", |(_, kernel)| kernel.scratch_bytes.to_string()),
    ("dynamic_stack", |(_, kernel)| kernel.dynamic_stack.to_string()),
    ("lds_bytes", |(_, kernel)| kernel.lds_bytes.to_string()),
    ("code_bytes", |(_, kernel)| kernel.code_bytes.to_string()),
    ("wave_size", |(_, kernel)| kernel.wave_size.to_string()),
    ("max_workgroup_size", |(_, kernel)| known(kernel.max_workgroup_size, "")),
    ("occupancy", |(_, kernel)| known(kernel.occupancy, "")),
    ("max_occupancy", |(_, kernel)| known(kernel.max_occupancy, "")),
    ("limits", |(_, kernel)| joined(&kernel.limits, ", ")),
    ("dynamic_lds_bytes", |(_, kernel)| known(kernel.dynamic_lds_bytes, "")),
    ("workgroup_size", |(_, kernel)| known(kernel.workgroup_size, "")),
    ("matrix_instructions", |(_, kernel)| known(kernel.matrix_instructions, "")),
    ("loop_spills", |(_, kernel)| known(kernel.loop_spills, "")),
];

fn print_csv(terminal: &mut Terminal, rows: &[Row]) -> io::Result<()> {
    let (mut csv, mut names) = (csv::Writer::from_writer(&mut terminal.out), Names::default());
    csv.write_record(["name", "demangled"].into_iter().chain(CSV_COLUMNS.iter().map(|column| column.0)))
        .map_err(io_error)?;
    for &row in rows {
        let cells = [row.1.name.clone(), names.of(row.1).into()].into_iter();
        let cells = cells.chain(CSV_COLUMNS.iter().map(|(_, cell)| cell(row)));
        csv.write_record(cells.map(|cell| as_text(&cell))).map_err(io_error)?;
    }
    csv.flush()
}

/// The conversion that `csv` offers would hide that a pipe was closed.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> String {
    let guard = if cell.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    [guard, &printable(cell)].concat()
}

/// On a terminal, the columns marked `true` are left out while they hold nothing but zeros.
static TABLE_COLUMNS: &[(Column, bool, Cell)] = &[
    (Left("TARGET"), false, |(object, _)| target_name(object.target.as_ref())),
    (Right("VGPR"), false, |(_, kernel)| kernel.vgprs.to_string()),
    (Right("AGPR"), true, |(_, kernel)| known(kernel.agprs, "?")),
    (Right("SGPR"), false, |(_, kernel)| known(kernel.sgprs, "?")),
    (Right("SPILL"), false, |(_, kernel)| spills(kernel)),
    (Right("SCRATCH"), true, |(_, it)| format!("{}{}", it.scratch_bytes, if it.dynamic_stack { "+" } else { "" })),
    (Right("LDS"), true, |(_, kernel)| lds(kernel)),
    (Right("CODE"), false, |(_, kernel)| kernel.code_bytes.to_string()),
    (Right("WAVE"), false, |(_, kernel)| kernel.wave_size.to_string()),
    (Right("OCC"), false, |(_, kernel)| {
        format!("{}/{}", known(kernel.occupancy, "?"), known(kernel.max_occupancy, "?"))
    }),
    (
        Left("LIMIT"),
        false,
        |(_, kernel)| if kernel.limits.is_empty() { "-".into() } else { joined(&kernel.limits, ", ") },
    ),
];

/// These come before the last of those, if the kernels were decoded.
static DECODED_COLUMNS: &[(Column, bool, Cell)] = &[
    (Right("MATRIX"), false, |(_, kernel)| known(kernel.matrix_instructions, "?")),
    (Right("LOOP-SPILL"), false, |(_, kernel)| known(kernel.loop_spills, "?")),
];

/// Such as `512+32768`, where a launch adds the second.
fn lds(kernel: &Kernel) -> String {
    match kernel.dynamic_lds_bytes {
        Some(dynamic @ 1..) => format!("{}+{dynamic}", kernel.lds_bytes),
        _ => kernel.lds_bytes.to_string(),
    }
}

/// Such as `4v+2s`.
fn spills(kernel: &Kernel) -> String {
    match (kernel.vgpr_spills, kernel.sgpr_spills) {
        (None, None) => "?".into(),
        (Some(vgprs @ 1..), Some(sgprs @ 1..)) => format!("{vgprs}v+{sgprs}s"),
        (Some(vgprs @ 1..), _) => format!("{vgprs}v"),
        (_, Some(sgprs @ 1..)) => format!("{sgprs}s"),
        _ => "0".into(),
    }
}

/// A line without trailing spaces, cut to the terminal's width.
fn fitted(line: &str, width: Option<usize>) -> String {
    line.trim_end().chars().take(width.unwrap_or(usize::MAX)).collect()
}

fn print_table(terminal: &mut Terminal, rows: &[Row], copies: &[usize]) -> io::Result<()> {
    let width = terminal.width();
    let (mut columns, mut cells) = (Vec::new(), Vec::new());
    let decoded = if rows.iter().any(|(_, kernel)| kernel.loop_spills.is_some()) { DECODED_COLUMNS } else { &[] };
    let (figures, limit) = TABLE_COLUMNS.split_at(TABLE_COLUMNS.len() - 1);
    for &(column, is_optional, cell) in figures.iter().chain(decoded).chain(limit) {
        if width.is_none() || !is_optional || rows.iter().any(|&row| !matches!(&*cell(row), "0" | "?")) {
            columns.push(column);
            cells.push(cell);
        }
    }
    let figures: Vec<Vec<String>> = rows.iter().map(|&row| cells.iter().map(|cell| cell(row)).collect()).collect();
    let mut lines = table::lines(&columns, &figures);
    let heading = lines.next().unwrap_or_default();
    let beside = width.map_or(usize::MAX, |width| width.saturating_sub(heading.len() + 2));
    let name_width = if beside < NARROWEST_NAME { width.unwrap_or_default().saturating_sub(2) } else { beside };
    let [dim, bold, spilling] =
        [Style::new().dimmed(), Style::new().bold(), AnsiColor::Yellow.on_default()].map(|it| terminal.style(it));
    let heading = if beside < NARROWEST_NAME { fitted(&heading, width) } else { heading + "  KERNEL" };
    writeln!(terminal.out, "{dim}{heading}{dim:#}")?;
    // Files are named as the rows pass from one to another.
    let mut file = rows.iter().all(|row| row.0.origin == rows[0].0.origin).then_some(&rows[0].0.origin);
    let mut names = Names::default();
    for ((&(object, kernel), line), &copies) in rows.iter().zip(lines).zip(copies) {
        if file.replace(&object.origin) != Some(&object.origin) {
            writeln!(terminal.out, "{bold}{}{bold:#}", printable(&object.origin.to_string()))?;
        }
        let copies = if copies > 1 { format!(" ×{copies}") } else { String::new() };
        let name = shortened(names.of(kernel), name_width.saturating_sub(copies.chars().count())) + &*copies;
        let style = if kernel.spills() > 0 { spilling } else { Style::new() };
        match beside < NARROWEST_NAME {
            true => writeln!(terminal.out, "  {bold}{name}{bold:#}\n{style}{}{style:#}", fitted(&line, width))?,
            false => writeln!(terminal.out, "{style}{line}{style:#}  {name}")?,
        }
    }
    Ok(())
}
