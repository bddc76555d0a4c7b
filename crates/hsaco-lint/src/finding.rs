//! What a check reports.

use serde::Serialize;

use crate::{Kind, Rule, Settings, Severity};

/// The answer for some code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// In the order of the files, and of the code in each.
    pub findings: Vec<Finding>,
    /// What could not be checked in full, and so may have faults that `findings` lacks.
    pub unchecked: Vec<Unchecked>,
    /// How many kernels and other functions were checked in full.
    pub checked: usize,
    /// Why some inputs, or parts of them, could not be read or assembled.
    pub damage: Vec<String>,
}

impl Report {
    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// Whether something was checked, nothing is damaged, and there is no error. `hsaco lint` then exits with 0.
    pub fn passes(&self) -> bool {
        self.checked > 0 && self.damage.is_empty() && self.count(Severity::Error) == 0
    }
}

impl Extend<Report> for Report {
    fn extend<T: IntoIterator<Item = Report>>(&mut self, reports: T) {
        for other in reports {
            self.findings.extend(other.findings);
            self.unchecked.extend(other.unchecked);
            self.checked += other.checked;
            self.damage.extend(other.damage);
        }
    }
}

/// Says which file all of a report is about.
pub fn set_file(report: &mut Report, file: &str, members: &[String]) {
    for finding in &mut report.findings {
        (finding.file, finding.members) = (file.into(), members.into());
    }
    for unchecked in &mut report.unchecked {
        (unchecked.file, unchecked.members) = (file.into(), members.into());
    }
}

/// One broken rule. It displays as `hsaco lint` prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that is broken.
    pub rule: &'static Rule,
    /// How much it matters here.
    pub severity: Severity,
    /// The file on disk, or the name that was given for it.
    pub file: String,
    /// The way from there through zips and archives, outermost first.
    pub members: Vec<String>,
    /// The target ID of the code.
    pub target: Option<String>,
    /// The mangled name of the kernel or other function, unless it is about the whole code object.
    pub kernel: Option<String>,
    /// What is wrong, in one line.
    pub message: String,
    /// The register that it is about.
    pub register: Option<String>,
    /// The fix.
    pub help: Option<String>,
    /// More to know, such as why it is less severe than its rule.
    pub note: Option<&'static str>,
    /// The instruction at fault.
    pub site: Option<Site>,
    /// The earlier instruction that it conflicts with.
    pub cause: Option<Site>,
}

impl Finding {
    /// With the severity that some settings give it, unless they leave it out.
    pub(crate) fn shown_by(self, settings: &Settings) -> Option<Self> {
        let severity = settings.severity(self.rule, self.severity)?;
        Some(Self { severity, note: self.note.filter(|_| severity == self.severity), ..self })
    }

    pub(crate) fn new(rule: &'static Rule, message: String, help: Option<String>) -> Self {
        Self {
            rule,
            severity: rule.severity,
            file: String::new(),
            members: Vec::new(),
            target: None,
            kernel: None,
            message,
            register: None,
            help,
            note: None,
            site: None,
            cause: None,
        }
    }
}

/// An instruction that a finding points to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// As `disasm` shows it.
    pub address: u64,
    /// In bytes from the start of its function.
    pub offset: u64,
    /// The instruction, disassembled.
    pub instruction: String,
    /// Its part in the finding.
    pub label: &'static str,
    /// Its line, then the macro calls and includes that led there, innermost first. Empty without source.
    pub lines: Vec<SourceLine>,
}

/// A line of assembly source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The source, or a file that it includes.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    /// The whole line, fit for a terminal.
    pub text: String,
}

pub fn source_line(file: String, line: u32, column: u32, text: String) -> SourceLine {
    SourceLine { file, line, column, text }
}

/// Code that was not checked, or not in full.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unchecked {
    /// The file on disk, or the name that was given for it.
    pub file: String,
    /// The way from there through zips and archives, outermost first.
    pub members: Vec<String>,
    /// The target ID of the code.
    pub target: Option<String>,
    /// The mangled name of the kernel or other function, unless it is a whole entry of a bundle.
    pub kernel: Option<String>,
    /// Why.
    pub reason: String,
}

pub fn unchecked(target: Option<String>, kernel: Option<String>, reason: String) -> Unchecked {
    Unchecked { file: String::new(), members: Vec::new(), target, kernel, reason }
}

/// A finding as JSON, which is a promise: fields may be added, never changed.
#[derive(Serialize)]
struct Fields<'a> {
    kind: Kind,
    rule: &'a str,
    severity: Severity,
    file: &'a str,
    members: &'a [String],
    target: Option<&'a str>,
    kernel: Option<&'a str>,
    address: Option<u64>,
    cause_address: Option<u64>,
    line: Option<u32>,
    cause_line: Option<u32>,
    source_file: Option<&'a str>,
    instruction: Option<&'a str>,
    cause_instruction: Option<&'a str>,
    register: Option<&'a str>,
    message: &'a str,
    help: Option<&'a str>,
    note: Option<&'a str>,
}

impl Serialize for Finding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (site, cause) = (self.site.as_ref(), self.cause.as_ref());
        let line = site.and_then(|site| site.lines.first());
        let fields = Fields {
            kind: self.rule.kind,
            rule: self.rule.name,
            severity: self.severity,
            file: &self.file,
            members: &self.members,
            target: self.target.as_deref(),
            kernel: self.kernel.as_deref(),
            address: site.map(|site| site.address),
            cause_address: cause.map(|cause| cause.address),
            line: line.map(|line| line.line),
            cause_line: cause.and_then(|cause| cause.lines.first()).map(|line| line.line),
            source_file: line.map(|line| &*line.file),
            instruction: site.map(|site| &*site.instruction),
            cause_instruction: cause.map(|cause| &*cause.instruction),
            register: self.register.as_deref(),
            message: &self.message,
            help: self.help.as_deref(),
            note: self.note,
        };
        fields.serialize(serializer)
    }
}
