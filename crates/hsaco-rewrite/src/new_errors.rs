//! The errors that `lint` finds in a code object and not in the one that it is to replace.

use std::collections::HashMap;

use hsaco_io::{Fault, Region};
use hsaco_lint::{Finding, Settings, Severity, Site};

/// What stays the same about an error when code moves or gets other registers: its kernel, rule and mnemonics.
type Identity<'a> = (Option<&'a str>, &'a str, [Option<&'a str>; 2]);

/// The first of them, and how many there are.
pub(crate) fn new_errors(old: &Region, new: &Region) -> Result<Option<String>, Fault> {
    let found = errors(new)?;
    if found.is_empty() {
        return Ok(None);
    }
    // An old object that cannot be checked excuses nothing.
    let known = errors(old).unwrap_or_default();
    let mut allowance = HashMap::<Identity, usize>::new();
    known.iter().for_each(|finding| *allowance.entry(identity(finding)).or_default() += 1);
    let mut added = Vec::new();
    for finding in &found {
        match allowance.get_mut(&identity(finding)) {
            Some(left @ 1..) => *left -= 1,
            _ => added.push(finding),
        }
    }
    Ok(added.first().map(|first| describe(first, added.len())))
}

fn errors(object: &Region) -> Result<Vec<Finding>, Fault> {
    let settings = Settings { uses_threads: true, ..Settings::default() };
    let mut findings = object.with_bytes(|bytes| hsaco_lint::lint(bytes, &settings))??.findings;
    findings.retain(|finding| finding.severity == Severity::Error);
    Ok(findings)
}

fn identity(finding: &Finding) -> Identity<'_> {
    (finding.kernel.as_deref(), finding.rule.name, [&finding.site, &finding.cause].map(mnemonic))
}

fn mnemonic(site: &Option<Site>) -> Option<&str> {
    site.as_ref()?.instruction.split(' ').next()
}

fn describe(first: &Finding, count: usize) -> String {
    let errors = if count == 1 { "an error".into() } else { format!("{count} errors") };
    let place = first.site.as_ref().map(|site| format!("at {:#x}, ", site.address)).unwrap_or_default();
    format!(
        "`hsaco lint` finds {errors} that the old one does not have: {place}{} [{}]",
        first.message, first.rule.name
    )
}
