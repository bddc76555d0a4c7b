use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::slice;

use anstyle::{AnsiColor, Style};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hsaco::TargetId;
use hsaco::analysis::{self, Change, Diff, DiffOptions, Kernel, Measure, Pairing, Part};
use hsaco_io::text::printable;
use serde::Serialize;

use super::kernels::target_name;
use crate::markdown;
use crate::selection::{Ignored, Selection, joined};
use crate::table::{counted, shortened};
use crate::terminal::{Error, Outcome, Terminal, answer};

/// GitHub refuses a comment of more than 65,536 characters. This leaves room for the closing lines.
const LONGEST_COMMENT: usize = 60_000;
const WIDEST_NAME_IN_COMMENT: usize = 120;

/// Compare two builds, kernel by kernel
///
/// Exits with 1 if something that --fail-on names got worse, with 2 if a file cannot be read or --fail-on has no
/// pair of kernels to judge, and otherwise with 0.
#[derive(clap::Args)]
pub struct Options {
    /// A code object, bundle, library, archive, wheel or folder, or the saved output of `kernels --json`
    old: PathBuf,

    /// The same; it may be left out to compare two targets of OLD
    #[arg(required_unless_present = "old_gpu")]
    new: Option<PathBuf>,

    /// Compare the code for this GPU in OLD...
    #[arg(long, value_name = "GPU", requires = "new_gpu", conflicts_with = "gpus")]
    old_gpu: Option<TargetId>,

    /// ...with the code for this GPU in NEW
    #[arg(long, value_name = "GPU", requires = "old_gpu")]
    new_gpu: Option<TargetId>,

    /// Also show the instructions that differ
    #[arg(short, long)]
    instructions: bool,

    /// Also show how the instruction mix of each kernel's hottest loop changed
    #[arg(long)]
    loops: bool,

    /// Exit with 1 if this got worse in any kernel. Repeat it, or separate with commas
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = measure_parser())]
    fail_on: Vec<Measure>,

    /// Show only the kernels that got worse: in what --fail-on names, or without that in anything
    #[arg(long)]
    worse: bool,

    /// Print a comment for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    ignored: Ignored,
}

fn measure_parser() -> impl TypedValueParser<Value = Measure> {
    PossibleValuesParser::new(Measure::ALL.iter().map(|measure| measure.name())).try_map(measure_named)
}

fn measure_named(name: String) -> Result<Measure, &'static str> {
    Measure::ALL.iter().copied().find(|measure| measure.name() == name).ok_or("unknown measure")
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        let new = self.new.as_ref().unwrap_or(&self.old);
        if self.old == Path::new("-") && *new == self.old {
            return Err(Error::Message("standard input can be only one of the two sides".into()));
        }
        self.selection.confirm_gpus(&[self.old.clone(), new.clone()])?;
        let mut options = DiffOptions::default();
        (options.across, options.instructions) = (self.old_gpu.clone().zip(self.new_gpu.clone()), self.instructions);
        options.loops = self.loops;
        let sides = [&self.old, new].map(slice::from_ref);
        let diff = self.selection.read_without(&self.ignored, sides, |[old, new]| analysis::diff(&old, &new, &options));
        let diff = diff.map_err(|error| Error::Message(error.to_string()))?;
        let view = View::new(&diff, &self);
        if options.across.is_none() && view.shares_no_target() {
            terminal.note("the two sides have no target in common; --old-gpu and --new-gpu compare one with another");
        }
        let printed = match self {
            Self { json: true, .. } => view.print_json(terminal),
            Self { markdown: true, .. } => terminal.out.write_all(view.markdown().as_bytes()),
            _ => view.print(terminal),
        };
        let passes = view.failures().is_empty();
        if passes && !self.fail_on.is_empty() && !view.has_pairs() {
            return Err(Error::Message(
                "no old kernel could be paired with a new one, so --fail-on has compared nothing".into(),
            ));
        }
        answer(passes, printed)
    }
}

/// A figure that can differ, with the measure that it counts for.
type Figure = (&'static str, Option<Measure>, fn(&Kernel) -> Option<u64>);

static FIGURES: &[Figure] = &[
    ("occupancy", Some(Measure::Occupancy), |kernel| kernel.occupancy.map(u64::from)),
    ("vgprs", Some(Measure::Vgprs), |kernel| Some(kernel.vgprs.into())),
    ("agprs", Some(Measure::Vgprs), |kernel| kernel.agprs.map(u64::from)),
    ("sgprs", Some(Measure::Sgprs), |kernel| kernel.sgprs.map(u64::from)),
    ("vgpr spills", Some(Measure::Spills), |kernel| kernel.vgpr_spills.map(u64::from)),
    ("sgpr spills", Some(Measure::Spills), |kernel| kernel.sgpr_spills.map(u64::from)),
    ("scratch", Some(Measure::Scratch), |kernel| Some(kernel.scratch_bytes.into())),
    ("dynamic stack", Some(Measure::Scratch), |kernel| Some(kernel.dynamic_stack.into())),
    ("lds", Some(Measure::Lds), |kernel| Some(kernel.lds_bytes.into())),
    ("dynamic lds", Some(Measure::Lds), |kernel| kernel.dynamic_lds_bytes.map(u64::from)),
    ("size", Some(Measure::Size), |kernel| Some(kernel.code_bytes)),
    ("wave size", None, |kernel| Some(kernel.wave_size.into())),
    ("work-group size", None, |kernel| kernel.max_workgroup_size.map(u64::from)),
];

#[derive(Clone, Copy, PartialEq)]
enum Trend {
    Worse,
    Better,
    Neither,
    /// Neither, and with text from a file.
    Quoted,
}

/// What there is to say of a change, a phrase for each figure.
fn phrases(change: &Change) -> Vec<(String, Trend)> {
    let (Some(old), Some(new)) = (&change.old, &change.new) else { return notable_figures(change.kernel()) };
    let mut phrases = changed_figures(old, new);
    let has_same_figures = phrases.is_empty();
    if has_same_figures {
        phrases.push(("same resources".into(), Trend::Neither));
    }
    // Other figures come with other instructions as a rule.
    for difference in change.differences.iter().filter(|it| has_same_figures || it.part != Part::Instructions) {
        phrases.push((difference.to_string(), if difference.name.is_empty() { Trend::Neither } else { Trend::Quoted }));
    }
    phrases.extend(loop_phrase(change).map(|phrase| (phrase, Trend::Neither)));
    if let Some(pairing) = change.paired_by.filter(|&pairing| pairing != Pairing::BuildHash) {
        let name = old.demangled();
        phrases
            .push((format!("was {} ({})", shortened(&name, WIDEST_NAME_IN_COMMENT), reason(pairing)), Trend::Quoted));
    }
    phrases
}

/// The classes whose counts differ, or else that there is the same mix.
fn loop_phrase(change: &Change) -> Option<String> {
    let (old, new) = match (change.old_hottest_loop, change.new_hottest_loop) {
        (None, None) => return None,
        (old, new) => (old.unwrap_or_default(), new.unwrap_or_default()),
    };
    let differing = old.counts().zip(new.counts()).filter(|(old, new)| old != new);
    let classes = joined(differing.map(|((class, old), (_, new))| format!("{class} {old} → {new}")), ", ");
    Some(match classes.is_empty() {
        true => "same mix in the hottest loop".into(),
        false => format!("hottest loop {} → {} instructions ({classes})", old.total(), new.total()),
    })
}

fn reason(pairing: Pairing) -> &'static str {
    match pairing {
        Pairing::BuildHash => "paired without the build hash",
        Pairing::Signature => "paired without the parameters",
        _ => "paired by equal code",
    }
}

/// Of a kernel that was added or removed.
fn notable_figures(kernel: &Kernel) -> Vec<(String, Trend)> {
    let mut phrases = Vec::new();
    for (name, measure, figure) in FIGURES {
        if measure.is_some()
            && let Some(value @ 1..) = figure(kernel)
        {
            phrases.push((format!("{name} {value}"), Trend::Neither));
        }
    }
    phrases
}

fn changed_figures(old: &Kernel, new: &Kernel) -> Vec<(String, Trend)> {
    let mut phrases = Vec::new();
    for &(name, measure, figure) in FIGURES {
        let (old, new) = (figure(old), figure(new));
        if old == new {
            continue;
        }
        let trend = match (measure, old, new) {
            (Some(measure), Some(old), Some(new)) if (new > old) != (measure == Measure::Occupancy) => Trend::Worse,
            (Some(_), Some(_), Some(_)) => Trend::Better,
            _ => Trend::Neither,
        };
        phrases.push((format!("{name} {} → {}", shown(old), shown(new)), trend));
    }
    phrases
}

fn shown(figure: Option<u64>) -> String {
    figure.map_or("?".into(), |figure| figure.to_string())
}

/// Every measure in which a change is for the worse.
fn worse_measures(change: &Change) -> impl Iterator<Item = Measure> {
    Measure::ALL.iter().copied().filter(|&measure| change.is_worse(measure))
}

fn status(change: &Change) -> &'static str {
    match (&change.old, &change.new) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    }
}

struct View<'a> {
    diff: &'a Diff,
    options: &'a Options,
    has_several_files: bool,
}

impl<'a> View<'a> {
    fn new(diff: &'a Diff, options: &'a Options) -> Self {
        let has_several_files = diff.changes.iter().any(|Change { origin, .. }| {
            let is_an_input = *origin.path == options.old || Some(&*origin.path) == options.new.as_deref();
            !origin.members.is_empty() || !is_an_input && diff.code_compared
        });
        Self { diff, options, has_several_files }
    }

    fn shares_no_target(&self) -> bool {
        let added: HashSet<_> = self.with_status("added").map(|change| &change.target).collect();
        let removed: HashSet<_> = self.with_status("removed").map(|change| &change.target).collect();
        !self.has_pairs() && !added.is_empty() && !removed.is_empty() && added.is_disjoint(&removed)
    }

    fn has_pairs(&self) -> bool {
        self.diff.unchanged > 0 || self.with_status("changed").next().is_some()
    }

    /// The changes to list. The summary counts them all.
    fn listed(&self) -> impl Iterator<Item = &'a Change> {
        let measures = if self.options.fail_on.is_empty() { Measure::ALL } else { &self.options.fail_on };
        let changes = self.diff.changes.iter();
        changes.filter(move |change| !self.options.worse || measures.iter().any(|&measure| change.is_worse(measure)))
    }

    fn with_status(&self, wanted: &str) -> impl Iterator<Item = &'a Change> {
        self.diff.changes.iter().filter(move |change| status(change) == wanted)
    }

    /// Those of `--fail-on` in which a change is for the worse.
    fn failed(&self, change: &Change) -> Vec<&'static str> {
        let chosen = Measure::ALL.iter().filter(|measure| self.options.fail_on.contains(measure));
        chosen.filter(|&&measure| change.is_worse(measure)).map(|measure| measure.name()).collect()
    }

    /// Each of `--fail-on` that fails, and in how many kernels.
    fn failures(&self) -> Vec<(&'static str, usize)> {
        let mut failures = Vec::new();
        for &measure in Measure::ALL.iter().filter(|measure| self.options.fail_on.contains(measure)) {
            let count = self.diff.changes.iter().filter(|change| change.is_worse(measure)).count();
            if count > 0 {
                failures.push((measure.name(), count));
            }
        }
        failures
    }

    fn heading(&self, change: &Change) -> String {
        match self.options.old_gpu.as_ref().zip(self.options.new_gpu.as_ref()) {
            Some((old, new)) => format!("{old} → {new}"),
            None => target_name(change.target.as_ref()),
        }
    }

    /// The name of the innermost file, where a side has more than one.
    fn file_of(&self, change: &Change) -> Option<String> {
        let path = change.origin.members.last().map_or(&*change.origin.path, Path::new);
        path.file_name().filter(|_| self.has_several_files).map(|name| name.to_string_lossy().into_owned())
    }

    fn summary(&self) -> String {
        let same = if self.diff.code_compared { "unchanged" } else { "with the same resources" };
        let [changed, added, removed] = ["changed", "added", "removed"].map(|it| (self.with_status(it).count(), it));
        let counts = [changed, added, removed, (self.diff.unchanged, same)];
        let total = counted(self.diff.changes.len() + self.diff.unchanged, "kernel");
        let counts = counts.iter().filter(|it| it.0 > 0).map(|(count, word)| format!("{count} {word}"));
        let mut summary = format!("{total}: {}", joined(counts, ", "));
        for pairing in [Pairing::BuildHash, Pairing::Signature, Pairing::Code] {
            if let count @ 1.. = self.diff.renamed.iter().filter(|renamed| renamed.paired_by == pairing).count() {
                summary += &format!("; {count} {}", reason(pairing));
            }
        }
        summary
    }

    fn verdict(&self) -> Option<String> {
        let failures =
            self.failures().into_iter().map(|(name, count)| format!("{name} in {}", counted(count, "kernel")));
        Some(joined(failures, ", ")).filter(|list| !list.is_empty())
    }

    fn print(&self, terminal: &mut Terminal) -> io::Result<()> {
        let [red, green, cyan] =
            [AnsiColor::Red, AnsiColor::Green, AnsiColor::Cyan].map(|it| terminal.style(it.on_default()));
        let (bold, width) = (terminal.style(Style::new().bold()), terminal.width());
        let mut last_heading = String::new();
        for change in self.listed() {
            let heading = self.heading(change);
            if heading != last_heading {
                writeln!(terminal.out, "{bold}{}{bold:#}", printable(&heading))?;
                last_heading = heading;
            }
            let name = change.kernel().demangled();
            let name = printable(&name);
            writeln!(
                terminal.out,
                "  {:7}  {}",
                status(change),
                shortened(&name, width.map_or(usize::MAX, |it| it.saturating_sub(11)))
            )?;
            let coloured = phrases(change).into_iter().map(|(phrase, trend)| match trend {
                Trend::Worse => format!("{red}{phrase}{red:#}"),
                Trend::Better => format!("{green}{phrase}{green:#}"),
                Trend::Neither | Trend::Quoted => printable(&phrase).into_owned(),
            });
            write!(terminal.out, "           {}", joined(coloured, ", "))?;
            if let Some(file) = self.file_of(change) {
                write!(terminal.out, " (in {})", printable(&file))?;
            }
            match &self.failed(change)[..] {
                [] => writeln!(terminal.out)?,
                failed => writeln!(terminal.out, "  {bold}{red}[fails {}]{red:#}", failed.join(", "))?,
            }
            for line in &change.instructions {
                let style = match line.chars().next() {
                    Some('-') => red,
                    Some('+') => green,
                    Some('@') => cyan,
                    _ => Style::new(),
                };
                writeln!(terminal.out, "    {style}{}{style:#}", printable(line))?;
            }
        }
        writeln!(terminal.out, "{}", self.summary())?;
        if let Some(verdict) = self.verdict() {
            writeln!(terminal.out, "{bold}{red}worse:{red:#} {verdict}")?;
        }
        Ok(())
    }

    fn print_json(&self, terminal: &mut Terminal) -> io::Result<()> {
        #[derive(Serialize)]
        struct Entry<'a> {
            status: &'static str,
            name: &'a str,
            demangled: std::borrow::Cow<'a, str>,
            worse: Vec<&'static str>,
            #[serde(flatten)]
            change: &'a Change,
        }
        #[derive(Serialize)]
        struct Report<'a> {
            failed: Vec<&'static str>,
            unchanged: usize,
            code_compared: bool,
            renamed: &'a [analysis::Renamed],
            changes: Vec<Entry<'a>>,
        }
        let mut changes = Vec::new();
        for change in self.listed() {
            let (kernel, worse) = (change.kernel(), worse_measures(change).map(Measure::name).collect());
            changes.push(Entry {
                status: status(change),
                name: &kernel.name,
                demangled: kernel.demangled(),
                worse,
                change,
            });
        }
        let Diff { unchanged, code_compared, renamed, .. } = self.diff;
        let failed = self.failures().into_iter().map(|(name, _)| name).collect();
        terminal.json(&Report { failed, unchanged: *unchanged, code_compared: *code_compared, renamed, changes })
    }

    /// What fails comes first, then what got worse, so that a comment that has to be cut keeps it.
    fn markdown(&self) -> String {
        let mut text = format!("### GPU kernels\n\n{}.\n", self.summary());
        text.extend(self.verdict().map(|verdict| format!("\n❌ **Worse:** {verdict}.\n")));
        let mut changes: Vec<&Change> = self.listed().collect();
        changes.sort_by_cached_key(|change| {
            let is_worse = worse_measures(change).any(|measure| measure != Measure::Size);
            (self.failed(change).is_empty(), !is_worse)
        });
        if !changes.is_empty() {
            text += "\n| | Target | Kernel | Change |\n|---|---|---|---|\n";
        }
        push_while_room(&mut text, changes.iter().map(|change| self.markdown_row(change)), "kernel");
        changes.retain(|change| !change.instructions.is_empty());
        push_while_room(&mut text, changes.iter().map(|change| self.markdown_listing(change)), "listing");
        text
    }

    fn markdown_row(&self, change: &Change) -> String {
        let mark = if self.failed(change).is_empty() { "" } else { "❌ " };
        let target = markdown::code_in_table(&self.heading(change));
        let mut name = markdown::code_in_table(&shortened(&change.kernel().demangled(), WIDEST_NAME_IN_COMMENT));
        name.extend(self.file_of(change).map(|file| format!(" in {}", markdown::code_in_table(&file))));
        let phrases = phrases(change).into_iter().map(|(phrase, trend)| match trend {
            Trend::Worse => format!("**{phrase}**"),
            Trend::Quoted => markdown::code_in_table(&phrase),
            Trend::Better | Trend::Neither => phrase,
        });
        format!("| {mark}{} | {target} | {name} | {} |\n", status(change), joined(phrases, ", "))
    }

    fn markdown_listing(&self, change: &Change) -> String {
        let name = markdown::code(&shortened(&change.kernel().demangled(), WIDEST_NAME_IN_COMMENT));
        // No line is only backticks, so none can close the fence.
        let lines = joined(change.instructions.iter().map(|line| printable(line)), "\n");
        let target = markdown::code(&self.heading(change));
        format!(
            "\n{name} on {target}\n<details><summary>Instructions</summary>\n\n```diff\n{lines}\n```\n\n</details>\n"
        )
    }
}

/// Appends as many pieces as a comment has room for, and says how many of `what` are left out.
fn push_while_room(comment: &mut String, pieces: impl ExactSizeIterator<Item = String>, what: &str) {
    let count = pieces.len();
    for (number, piece) in pieces.enumerate() {
        if comment.len() + piece.len() > LONGEST_COMMENT {
            *comment += &format!("\nLeft out for length: {}.\n", counted(count - number, what));
            return;
        }
        *comment += &piece;
    }
}
