//! The findings of `lint` as SARIF 2.1.0.

use std::fmt::Write;

use hsaco::lint::{Finding, Report, Rule, Site};
use serde_json::{Value, json};

pub fn log(report: &Report) -> Value {
    let unchecked = report.unchecked.iter().map(|it| notification("warning", &it.to_string()));
    let damage = report.damage.iter().map(|damage| notification("error", damage));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "hsaco",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(Rule::all().iter().copied().map(rule)),
            }},
            "invocations": [{
                "executionSuccessful": report.damage.is_empty(),
                "toolExecutionNotifications": Vec::from_iter(unchecked.chain(damage)),
            }],
            "results": Vec::from_iter(report.findings.iter().map(result)),
        }],
    })
}

fn notification(level: &str, text: &str) -> Value {
    json!({"level": level, "message": {"text": text}})
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": [rule.kind]},
    })
}

fn result(finding: &Finding) -> Value {
    let parts = [Some(&*finding.message), finding.help.as_deref(), finding.note];
    let mut result = json!({
        "ruleId": finding.rule.name,
        "level": finding.severity,
        "message": {"text": Vec::from_iter(parts.into_iter().flatten()).join("; ")},
        "locations": [location(finding, finding.site.as_ref())],
        "properties": {"target": finding.target, "members": finding.members},
    });
    if let Some(cause) = &finding.cause {
        result["relatedLocations"] = json!([location(finding, Some(cause))]);
    }
    result
}

fn location(finding: &Finding, site: Option<&Site>) -> Value {
    let line = site.and_then(|site| site.lines.first());
    let file = line.map_or(&finding.file, |line| &line.file);
    let mut location = json!({"physicalLocation": {"artifactLocation": {"uri": uri(file)}}});
    if let Some(site) = site {
        location["message"] = json!({"text": format!("{}: {}", site.label, site.instruction)});
        match line {
            Some(line) => location["physicalLocation"]["region"] = json!({"startLine": line.line}),
            None => location["physicalLocation"]["address"] = json!({"absoluteAddress": site.address}),
        }
    }
    if let Some(kernel) = &finding.kernel {
        location["logicalLocations"] = json!([{"name": kernel, "kind": "function"}]);
    }
    location
}

/// A path as a relative reference.
fn uri(path: &str) -> String {
    let mut uri = String::new();
    for byte in path.replace(std::path::MAIN_SEPARATOR, "/").bytes() {
        match byte {
            b'/' | b'-' | b'.' | b'_' | b'~' => uri.push(byte.into()),
            _ if byte.is_ascii_alphanumeric() => uri.push(byte.into()),
            // Writing to a string cannot fail.
            _ => _ = write!(uri, "%{byte:02X}"),
        }
    }
    uri
}
