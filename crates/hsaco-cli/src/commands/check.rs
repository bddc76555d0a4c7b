use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use hsaco::analysis::{Check, Gap, Inputs, Machine, Override, Release, RocmSource, Verdict};
use hsaco::{TargetId, analysis};
use hsaco_analysis::OVERRIDE_VARIABLE;
use hsaco_io::text::printable;
use serde::Serialize;

use crate::progress::Progress;
use crate::selection::{Gpus, confirm_gpus, joined};
use crate::table::counted;
use crate::terminal::{Error, Outcome, Terminal, answer};

const GPU_HELP: &str =
    "A GPU such as gfx90a:xnack- or MI300X. Repeat it, or separate with commas [default: those of this machine]";
/// How many runs of bundles a line names. The JSON has all.
const MOST_RUNS: usize = 8;
/// How many files of an install are shown for a GPU on which they fail, and how many gaps of each.
const MOST_FAILURES: usize = 6;
const MOST_GAPS: usize = 2;

/// Tell whether files, packages or installs would run on a GPU
///
/// Exits with 0 if the HIP runtime would load code for every GPU from every bundle, with 1 if not, and with 2 if a file
/// cannot be read.
#[derive(clap::Args)]
#[command(mut_arg(Gpus::ID, |flag| flag.help(GPU_HELP)))]
pub struct Options {
    /// Programs, libraries, code objects, packages, images or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    gpus: Gpus,

    /// The release whose runtime is to load them, such as 6.4 [default: the newest that each file is linked to]
    #[arg(long, value_name = "VERSION")]
    rocm: Option<Release>,

    /// A copy of the folder in which the driver lists a machine's GPUs
    #[arg(long, value_name = "DIR", conflicts_with = Gpus::ID)]
    topology: Option<PathBuf>,

    /// Show every file of a package or folder, and not only the first that fail
    #[arg(short, long)]
    all: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    passes: bool,
    #[serde(flatten)]
    check: &'a Check,
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        confirm_gpus(&self.gpus, &self.paths)?;
        let machine = self.machine()?;
        hsaco_analysis::machine_notes(&machine).iter().for_each(|note| terminal.note(note));
        let progress = Progress::start("reading");
        let check = analysis::check_on(
            &Inputs::paths(&self.paths).watched_by(&|file: &_, size| progress.reach(file, size)),
            &machine,
        );
        drop(progress);
        check.damage.iter().for_each(|damage| terminal.damage(damage));
        check.unread.iter().for_each(|database| terminal.note(database));
        let passes = check.passes();
        answer(
            passes,
            if self.json { terminal.json(&Report { passes, check: &check }) } else { self.print(terminal, &check) },
        )
    }

    fn machine(&self) -> Result<Machine, Error> {
        let machine = match &self.topology {
            _ if !self.gpus.is_empty() => Ok(Machine::with_gpus(&self.gpus)),
            Some(nodes) if nodes != Path::new(hsaco_analysis::TOPOLOGY) => hsaco_analysis::with_topology(nodes),
            _ => Machine::this(),
        };
        let machine = machine.map_err(|error| Error::Message(format!("{error}; name one with --gpu")))?;
        Ok(if let Some(release) = self.rocm { machine.rocm(release) } else { machine })
    }

    fn print(&self, terminal: &mut Terminal, check: &Check) -> io::Result<()> {
        let files: Vec<_> = check.verdicts.chunk_by(|a, b| a.origin == b.origin).collect();
        if self.all || files.len() <= self.paths.len() {
            files.iter().try_for_each(|verdicts| print_file(terminal, verdicts))?;
        } else {
            gpus_of(check).into_iter().try_for_each(|gpu| print_install(terminal, check, gpu))?;
        }
        for path in &check.without_code {
            print_name(terminal, &path.to_string_lossy())?;
            writeln!(terminal.out, "  {}, there is no AMD GPU code in it", word(terminal, false))?;
        }
        let lines = check.overrides.iter().map(override_advice).chain(assumed_runtimes(&check.verdicts));
        lines.into_iter().try_for_each(|line| writeln!(terminal.out, "{}", printable(&line)))
    }
}

fn gpus_of(check: &Check) -> Vec<&TargetId> {
    let mut seen = BTreeSet::new();
    check.verdicts.iter().map(|verdict| &verdict.gpu).filter(|&gpu| seen.insert(gpu)).collect()
}

fn word(terminal: &Terminal, is_yes: bool) -> String {
    let (colour, word) = if is_yes { (AnsiColor::Green, "yes") } else { (AnsiColor::Red, "no") };
    let style = terminal.style(colour.on_default().bold());
    format!("{style}{word}{style:#}")
}

fn print_name(terminal: &mut Terminal, name: &str) -> io::Result<()> {
    let bold = terminal.style(Style::new().bold());
    writeln!(terminal.out, "{bold}{}{bold:#}", printable(name))
}

fn print_file(terminal: &mut Terminal, verdicts: &[Verdict]) -> io::Result<()> {
    print_name(terminal, &verdicts[0].origin.to_string())?;
    for verdict in verdicts {
        writeln!(terminal.out, "  {}: {}, {}", verdict.gpu, word(terminal, verdict.runs), printable(&reason(verdict)))?;
        for line in verdict.gaps.iter().map(|gap| contents(verdict, gap)).chain(remedies(&verdict.gaps)) {
            writeln!(terminal.out, "    {}", printable(&line))?;
        }
    }
    Ok(())
}

/// One line, and then the first files that fail.
fn print_install(terminal: &mut Terminal, check: &Check, gpu: &TargetId) -> io::Result<()> {
    let verdicts = check.verdicts.iter().filter(|verdict| verdict.gpu == *gpu);
    let (running, failing): (Vec<_>, Vec<_>) = verdicts.partition(|verdict| verdict.runs);
    let parts = format!("{} with GPU code", counted(running.len() + failing.len(), "part"));
    if !failing.is_empty() {
        writeln!(terminal.out, "{gpu}: {}, {} of {parts} would fail", word(terminal, false), failing.len())?;
    } else if check.damage.is_empty() {
        writeln!(terminal.out, "{gpu}: {}, {parts} would load", word(terminal, true))?;
    } else {
        writeln!(terminal.out, "{gpu}: not known, since not all was read; {parts} would load")?;
    }
    let limited = running.iter().filter(|verdict| !verdict.only_as.is_empty());
    let shown: Vec<_> = failing.iter().chain(limited).collect();
    for verdict in shown.iter().take(MOST_FAILURES) {
        writeln!(terminal.out, "  {}", printable(&format!("{}: {}", verdict.origin, reason(verdict))))?;
        for gap in verdict.gaps.iter().take(MOST_GAPS) {
            writeln!(terminal.out, "    {}", printable(&contents(verdict, gap)))?;
        }
    }
    if shown.len() > MOST_FAILURES {
        writeln!(terminal.out, "  and {} more; --all shows each", shown.len() - MOST_FAILURES)?;
    }
    for remedy in remedies(failing.iter().take(MOST_FAILURES).flat_map(|verdict| &verdict.gaps)) {
        writeln!(terminal.out, "  {}", printable(&remedy))?;
    }
    Ok(())
}

fn reason(verdict: &Verdict) -> String {
    let Verdict { runs, only_as, bundles, loads, gaps, .. } = verdict;
    if !runs {
        let lacking: usize = gaps.iter().map(|gap| gap.bundles.len()).sum();
        return match (*bundles, gaps.iter().any(|gap| gap.refusal.is_some())) {
            (1, false) => "there is no code for it".to_owned(),
            (1, true) => "it would not load".to_owned(),
            (_, false) => {
                format!("{lacking} of {bundles} bundles {} no code for it", if lacking == 1 { "has" } else { "have" })
            }
            (_, true) => format!("{lacking} of {bundles} bundles would not load"),
        };
    }
    let mut reason =
        if only_as.is_empty() { String::new() } else { format!("but only as {}: ", joined(only_as, " or ")) };
    reason += &format!("it loads {}", joined(loads, " or "));
    if *bundles > 1 {
        reason += &format!(" from each of {bundles} bundles");
    }
    if loads.iter().any(|target| target.processor_name() == hsaco_runtime::SPIRV) {
        reason += "; the runtime must compile the SPIR-V";
    }
    reason
}

/// `bundles 0-3, 7 have only gfx90a`.
fn contents(verdict: &Verdict, gap: &Gap) -> String {
    let held = match (&gap.refusal, &gap.holds[..]) {
        (Some(refusal), _) => refusal.clone(),
        (None, []) => "no GPU code".to_owned(),
        (None, targets) => format!("only {}", joined(targets, ", ")),
    };
    if verdict.origin.file_name() == "*" {
        return format!("these files have {held}");
    }
    let mut runs: Vec<String> = gap.bundles.chunk_by(|a, b| a + 1 == *b).map(run_of_bundles).collect();
    if runs.len() > MOST_RUNS {
        runs.splice(MOST_RUNS.., ["…".to_owned()]);
    }
    let (noun, verb) = if gap.bundles.len() == 1 { ("bundle", "has") } else { ("bundles", "have") };
    format!("{noun} {} {verb} {held}", runs.join(", "))
}

fn run_of_bundles(run: &[usize]) -> String {
    if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() }
}

fn remedies<'a>(gaps: impl IntoIterator<Item = &'a Gap>) -> BTreeSet<String> {
    gaps.into_iter().filter_map(remedy).collect()
}

fn remedy(gap: &Gap) -> Option<String> {
    match (&gap.offload_arch, &gap.missing_archives[..]) {
        (Some(target), _) => Some(format!("build with --offload-arch={target}")),
        _ if gap.table_too_long => Some("build for fewer targets, or with --offload-compress".to_owned()),
        (None, []) => None,
        (None, missing) => {
            Some(format!("install the missing {}", joined(missing.iter().map(|it| it.display()), " or ")))
        }
    }
}

fn override_advice(Override { gpu, sibling, version, .. }: &Override) -> String {
    format!(
        "{OVERRIDE_VARIABLE}={version} would load the code for {} on {}, at your risk: it was not built or tested for \
         that GPU, and can hang it or compute wrong results",
        sibling.processor_name(),
        gpu.processor_name()
    )
}

/// A line for each runtime that was taken.
fn assumed_runtimes(verdicts: &[Verdict]) -> Vec<String> {
    let mut lines = Vec::new();
    for release in verdicts.iter().map(|verdict| verdict.rocm).collect::<BTreeSet<_>>() {
        let own = verdicts.iter().filter(|verdict| verdict.rocm == release);
        let sources: BTreeSet<_> = own.clone().map(|verdict| verdict.rocm_source).collect();
        let why = joined(sources.into_iter().filter_map(reason_for_runtime), ", or ");
        let why = if why.is_empty() { "as for the libraries nearby" } else { &why };
        let oldest = own.filter_map(|verdict| verdict.oldest_rocm).max();
        let oldest = oldest.map(|oldest| format!("; the oldest that loads this code is {oldest}")).unwrap_or_default();
        lines.push(format!("judged for ROCm {release}, {why}{oldest}"));
    }
    lines
}

/// Loose code has the reason of its library.
fn reason_for_runtime(source: RocmSource) -> Option<&'static str> {
    Some(match source {
        RocmSource::Asked => "as asked",
        RocmSource::OwnCopy => "whose runtime comes with it",
        RocmSource::Machine => "which this machine has",
        RocmSource::Linked => "the newest of the version that it is linked to",
        RocmSource::Newest => "the newest that hsaco knows",
        _ => return None,
    })
}
