//! The findings about code that was just assembled, at their lines in its source.

use hsaco_asm::{Assembled, Assembler, Diagnostic, Location, SourceMap};
use hsaco_io::text::printable;
use hsaco_lint::{Finding, Kind, Report, Settings, Severity, Site, SourceLine};

use crate::{Error, Linker};

/// A build warns of no more than these. One slip in a macro can make thousands.
const MOST_WARNINGS: usize = 50;
/// What a comment says to silence its line, before the names of rules and `)`.
const ALLOW: &str = "lint: allow(";

/// Checks a source: linked, or as an object file if it needs others to link.
pub fn lint_source(
    assembler: &Assembler,
    (name, source): (&str, &[u8]),
    settings: &Settings,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<(Report, Vec<u8>), Error> {
    let (Assembled { object, .. }, map) = SourceMap::assemble(assembler, name, source).map_err(|error| Error {
        errors: Vec::new(),
        warnings: Vec::new(),
        diagnostics: error.diagnostics,
    })?;
    let code_object = Linker::new().link(&[(name, &object)]).map_or(object, |linked| linked.code_object);
    let mut report = hsaco_lint::lint_only(&code_object, settings, wanted).map_err(Error::of)?;
    report.findings.retain_mut(|finding| locate(finding, &map));
    hsaco_lint::set_file(&mut report, name, &[]);
    Ok((report, code_object))
}

/// Assembles a source to an object file, with the findings about it among the warnings.
pub fn assemble_and_lint(
    assembler: &Assembler,
    name: &str,
    source: &[u8],
) -> Result<(Assembled, Vec<String>), hsaco_asm::Error> {
    let (mut assembled, map) = SourceMap::assemble(assembler, name, source)?;
    let mut unplaced = Vec::new();
    warn(&assembled.object, &[map], false, &mut assembled.warnings, &mut unplaced);
    Ok((assembled, unplaced))
}

/// Makes a warning of each finding, at its line if it is about instructions that have one. Returns the findings.
pub(crate) fn warn(
    code_object: &[u8],
    maps: &[SourceMap],
    allows_undefined: bool,
    diagnostics: &mut Vec<Diagnostic>,
    unplaced: &mut Vec<String>,
) -> Vec<Finding> {
    let mut findings = match hsaco_lint::lint(code_object, &Settings::default()) {
        Ok(report) => report.findings,
        Err(error) => {
            unplaced.push(format!("the runtime may not be able to read this code object: {error}"));
            return Vec::new();
        }
    };
    // The only warning of that rule is of an undefined symbol.
    findings.retain(|it| !(allows_undefined && it.rule.name == "relocation" && it.severity == Severity::Warning));
    findings.retain_mut(|finding| map_of(finding, maps).is_none_or(|map| locate(finding, map)));
    for finding in findings.iter().take(MOST_WARNINGS) {
        match map_of(finding, maps).and_then(|map| diagnostic(finding, map)) {
            Some(diagnostic) => diagnostics.push(diagnostic),
            None => unplaced.push(in_one_line(finding)),
        }
    }
    if findings.len() > MOST_WARNINGS {
        unplaced.push(format!("`hsaco lint` shows {} more findings", findings.len() - MOST_WARNINGS));
    }
    findings
}

/// That of the source which has the finding's instruction. Sources may share the name of a local function.
fn map_of<'m>(finding: &Finding, maps: &'m [SourceMap]) -> Option<&'m SourceMap> {
    let (function, site) = finding.kernel.as_ref().zip(finding.site.as_ref())?;
    let mut fitting = maps.iter().filter(|map| map.find(function.as_bytes(), site.offset).is_some());
    fitting.next().filter(|_| fitting.next().is_none())
}

/// Gives a finding its lines. False if a comment on one of them silences it.
fn locate(finding: &mut Finding, map: &SourceMap) -> bool {
    let Some(function) = &finding.kernel else { return true };
    for site in [&mut finding.site, &mut finding.cause].into_iter().flatten() {
        site.lines = locations(site, function, map).into_iter().map(source_line).collect();
    }
    !finding.site.iter().flat_map(|site| &site.lines).any(|line| allows(&line.text, finding.rule.name))
}

fn locations(site: &Site, function: &str, map: &SourceMap) -> Vec<Location> {
    map.find(function.as_bytes(), site.offset).map_or(Vec::new(), |place| map.locations(place))
}

fn source_line(location: Location) -> SourceLine {
    let text = hsaco_asm::excerpt(&location).to_owned();
    hsaco_lint::source_line(location.file, location.line, location.column, text)
}

fn allows(line: &str, rule: &str) -> bool {
    let lists = line.split(ALLOW).skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    lists.flat_map(|list| list.split(',')).any(|name| name.trim() == rule)
}

fn diagnostic(finding: &Finding, map: &SourceMap) -> Option<Diagnostic> {
    // Those about launching are about the whole kernel, and stay together.
    let (function, site) =
        finding.kernel.as_ref().zip(finding.site.as_ref()).filter(|_| finding.rule.kind != Kind::Launch)?;
    let cause =
        finding.cause.as_ref().and_then(|it| Some((it.label, locations(it, function, map).into_iter().next()?)));
    let message = format!("{} [{}]", finding.message, finding.rule.name);
    Some(map.warning(map.find(function.as_bytes(), site.offset)?, message, finding.help.clone(), cause))
}

fn in_one_line(finding: &Finding) -> String {
    let place = match (&finding.site, &finding.kernel) {
        (Some(Site { lines, .. }), _) if !lines.is_empty() => format!("{}:{}: ", lines[0].file, lines[0].line),
        (Some(site), Some(function)) => format!("'{}' at {:#x}: ", printable(function), site.address),
        _ => String::new(),
    };
    let help = finding.help.as_ref().map(|help| format!(": {help}")).unwrap_or_default();
    format!("{place}{}{help} [{}]", finding.message, finding.rule.name)
}
