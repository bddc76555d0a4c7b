use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use hsaco::lint::{Finding, Linter, Report, Rule, Severity};
use hsaco_io::text::printable;

use crate::sarif;
use crate::selection::Selection;
use crate::terminal::{Error, Outcome, Terminal, answer};

/// How many findings of one rule and severity are drawn, and how many kernels are named for one reason, without `--all`.
const MOST_SHOWN: usize = 20;

/// Find missing waits, hazards, unset registers, and what keeps a kernel from launching
///
/// Exits with 1 if there is an error, with 0 if there is none, and with 2 if nothing could be checked or a file cannot
/// be read. In source, the comment `; lint: allow(RULE)` silences a rule on its line.
#[derive(clap::Args)]
pub struct Options {
    /// Assembly sources, code objects, bundles, libraries, archives, wheels or folders; `-` is standard input
    #[arg(required_unless_present = "rules", value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    selection: Selection,

    /// Also show notes: departures from LLVM's rules that are known to be harmless
    #[arg(long)]
    pedantic: bool,

    /// Silence a rule. Repeat it, or separate with commas
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::named)]
    allow: Vec<&'static Rule>,

    /// Make a rule's findings errors. Repeat it, or separate with commas
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::named)]
    deny: Vec<&'static Rule>,

    /// Draw every finding, and not only the first 20 of each rule
    #[arg(long)]
    all: bool,

    /// List the rules
    #[arg(long, exclusive = true)]
    rules: bool,

    #[command(flatten)]
    source: SourceFlags,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Print SARIF 2.1.0, for code scanning
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
}

/// How sources are assembled, by the commands that also read binary files.
#[derive(clap::Args)]
pub struct SourceFlags {
    /// Look for a source's included files here, after the current folder
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    include_folders: Vec<PathBuf>,

    /// Set a symbol in sources
    #[arg(long = "defsym", value_name = "NAME=NUMBER", value_parser = hsaco_link::parse_definition)]
    definitions: Vec<(String, i64)>,

    /// Assemble sources for waves of 64 lanes on gfx10 and later, whose default is 32
    #[arg(long)]
    wave64: bool,
}

impl SourceFlags {
    pub fn linter(&self) -> Linter {
        let linter = Linter::new().wave64(self.wave64).include_folders(&self.include_folders);
        self.definitions.iter().fold(linter, |linter, (name, value)| linter.define(name, *value))
    }
}

impl Options {
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        if self.rules {
            return answer(true, list_rules(terminal));
        }
        let linter = self.linter();
        let report = self.selection.read([&self.paths], |[inputs]| linter.check(&inputs));
        if report == Report::default() {
            return Err(Error::Message(self.selection.nothing_in(&self.paths)));
        }
        report.damage.iter().for_each(|damage| print_damage(damage, terminal));
        let printed = match (self.json, self.sarif) {
            (true, _) => terminal.json(&report),
            (_, true) => terminal.json(&sarif::log(&report)),
            _ => self.print(&report, terminal),
        };
        let is_clean = report.count(Severity::Error) == 0;
        let code = answer(is_clean, printed)?;
        Ok(if report.damage.is_empty() && (report.checked > 0 || !is_clean) { code } else { ExitCode::from(2) })
    }

    fn linter(&self) -> Linter {
        let linter = self.source.linter().pedantic(self.pedantic);
        let linter = self.allow.iter().copied().fold(linter, Linter::allow);
        self.deny.iter().copied().fold(linter, Linter::deny)
    }

    fn print(&self, report: &Report, terminal: &mut Terminal) -> io::Result<()> {
        let most = if self.all { usize::MAX } else { MOST_SHOWN };
        let mut counts = BTreeMap::<_, usize>::new();
        for finding in &report.findings {
            let count = counts.entry((std::cmp::Reverse(finding.severity), finding.rule.name)).or_default();
            *count += 1;
            if *count <= most {
                print_finding(finding, terminal)?;
            }
        }
        for ((severity, rule), count) in counts.into_iter().filter(|&(_, count)| count > most) {
            writeln!(terminal.out, "{}[{rule}]: {} more, which --all shows", severity.0, count - most)?;
        }
        for alike in report.unchecked.chunk_by(|a, b| (&a.file, &a.reason) == (&b.file, &b.reason)) {
            for unchecked in alike.iter().take(most) {
                writeln!(terminal.out, "{unchecked}")?;
            }
            if alike.len() > most {
                writeln!(terminal.out, "unchecked: {} more for that reason, which --all shows", alike.len() - most)?;
            }
        }
        writeln!(terminal.out, "{}", summary(report))
    }
}

fn print_damage(damage: &str, terminal: &mut Terminal) {
    // The assembler's errors say what they are, and come with their lines drawn.
    if !damage.contains(": error: ") {
        return terminal.warn(damage);
    }
    damage.lines().for_each(|line| _ = writeln!(io::stderr(), "{}", printable(line)));
}

fn print_finding(finding: &Finding, terminal: &mut Terminal) -> io::Result<()> {
    let text = if terminal.colour { hsaco_lint::coloured(finding) } else { finding.to_string() };
    writeln!(terminal.out, "{text}\n")
}

/// `checked 3 functions: 1 error, 2 warnings; 1 unchecked`
fn summary(report: &Report) -> String {
    let mut counts = Vec::new();
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        counts.extend(Some(report.count(severity)).filter(|&count| count > 0).map(|count| counted(count, severity)));
    }
    let found = if counts.is_empty() { "no findings".into() } else { counts.join(", ") };
    let mut summary = format!("checked {}: {found}", counted(report.checked, "function"));
    for (count, what) in [(report.unchecked.len(), "unchecked"), (report.damage.len(), "could not be read")] {
        if count > 0 {
            summary += &format!("; {count} {what}");
        }
    }
    summary
}

fn counted(count: usize, noun: impl std::fmt::Display) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn list_rules(terminal: &mut Terminal) -> io::Result<()> {
    for rule in Rule::all() {
        writeln!(terminal.out, "{:18} {:6} {:7} {}", rule.name, rule.kind, rule.severity, rule.summary)?;
    }
    Ok(())
}
