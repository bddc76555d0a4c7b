use std::io::{self, Write};
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use hsaco::analysis::{Check, Gap, Inputs, Verdict};
use hsaco::{TargetId, analysis};
use hsaco_analysis::{OVERRIDE_VARIABLE, TOPOLOGY};
use hsaco_io::text::printable;
use serde::Serialize;

use crate::progress::Progress;
use crate::selection::{confirm_gpus, joined};
use crate::terminal::{Error, Outcome, Terminal, answer};

/// How many runs of bundles a line names. The JSON has all.
const MOST_RUNS: usize = 8;

/// Tell whether files have code for a GPU
///
/// Exits with 0 if the HIP runtime would find code for every GPU in every bundle, with 1 if not, and with 2 if a file
/// cannot be read.
#[derive(clap::Args)]
pub struct Options {
    /// Code objects, bundles, libraries, archives, wheels or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// A GPU such as gfx90a:xnack- or MI300X. Repeat it, or separate with commas [default: those of this machine]
    #[arg(long = "gpu", value_name = "GPU", value_delimiter = ',', value_parser = hsaco_gpu::target::parse_any)]
    gpus: Vec<TargetId>,

    /// Where the driver lists a machine's GPUs
    #[arg(long, value_name = "DIR", default_value = TOPOLOGY, conflicts_with = "gpus")]
    topology: PathBuf,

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
        let gpus = if self.gpus.is_empty() { self.machine_gpus(terminal)? } else { self.gpus.clone() };
        let progress = Progress::start("reading");
        let check = analysis::check(
            &Inputs::paths(&self.paths).watched_by(&|file: &_, size| progress.reach(file, size)),
            &gpus,
        );
        drop(progress);
        check.damage.iter().for_each(|damage| terminal.damage(damage));
        let passes = check.passes();
        answer(
            passes,
            if self.json { terminal.json(&Report { passes, check: &check }) } else { print(terminal, &check) },
        )
    }

    fn machine_gpus(&self, terminal: &mut Terminal) -> Result<Vec<TargetId>, Error> {
        let gpus = hsaco_analysis::gpus_in(&self.topology);
        let gpus = gpus.map_err(|error| Error::Message(format!("{error}; name one with --gpu")))?;
        if std::env::var_os(OVERRIDE_VARIABLE).is_some_and(|text| !text.is_empty()) {
            terminal.note(format_args!("{OVERRIDE_VARIABLE} makes the runtime look for {}", joined(&gpus, ", ")));
        }
        Ok(gpus)
    }
}

fn print(terminal: &mut Terminal, check: &Check) -> io::Result<()> {
    let [yes, no] = [AnsiColor::Green, AnsiColor::Red].map(|colour| terminal.style(colour.on_default().bold()));
    let bold = terminal.style(Style::new().bold());
    for verdicts in check.verdicts.chunk_by(|a, b| a.origin == b.origin) {
        writeln!(terminal.out, "{bold}{}{bold:#}", printable(&verdicts[0].origin.to_string()))?;
        for verdict in verdicts {
            let (style, word) = if verdict.runs { (yes, "yes") } else { (no, "no") };
            writeln!(terminal.out, "  {}: {style}{word}{style:#}, {}", verdict.gpu, printable(&reason(verdict)))?;
            for line in verdict.gaps.iter().map(contents).chain(remedies(&verdict.gaps)) {
                writeln!(terminal.out, "    {}", printable(&line))?;
            }
        }
    }
    for path in &check.without_code {
        let path = path.to_string_lossy();
        writeln!(terminal.out, "{bold}{}{bold:#}\n  {no}no{no:#}, there is no AMD GPU code in it", printable(&path))?;
    }
    Ok(())
}

fn reason(verdict: &Verdict) -> String {
    let Verdict { runs, only_as, bundles, loads, gaps, .. } = verdict;
    if !runs {
        let lacking: usize = gaps.iter().map(|gap| gap.bundles.len()).sum();
        return match *bundles {
            1 => "there is no code for it".to_owned(),
            _ => format!("{lacking} of {bundles} bundles {} no code for it", if lacking == 1 { "has" } else { "have" }),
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
fn contents(gap: &Gap) -> String {
    let run = |run: &[usize]| if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() };
    let mut runs: Vec<String> = gap.bundles.chunk_by(|a, b| a + 1 == *b).map(run).collect();
    if runs.len() > MOST_RUNS {
        runs.splice(MOST_RUNS.., ["…".to_owned()]);
    }
    let (noun, verb) = if gap.bundles.len() == 1 { ("bundle", "has") } else { ("bundles", "have") };
    let held = match &gap.holds[..] {
        _ if gap.table_too_long => "a table of over 4096 bytes, which the runtime cannot read".to_owned(),
        [] => "no GPU code".to_owned(),
        targets => format!("only {}", joined(targets, ", ")),
    };
    format!("{noun} {} {verb} {held}", runs.join(", "))
}

fn remedies(gaps: &[Gap]) -> Vec<String> {
    let remedy = |gap: &Gap| match &gap.offload_arch {
        Some(target) => format!("build with --offload-arch={target}"),
        None if gap.table_too_long => "build for fewer targets, or with --offload-compress".to_owned(),
        None => format!("install the missing {}", joined(gap.missing_archives.iter().map(|it| it.display()), " or ")),
    };
    let mut remedies: Vec<String> = gaps.iter().map(remedy).collect();
    remedies.sort();
    remedies.dedup();
    remedies
}
