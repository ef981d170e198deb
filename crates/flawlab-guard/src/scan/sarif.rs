//! A scan's report as SARIF 2.1.0, with all that GitHub's code scanning requires.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use flawlab_core::finding::{Cwe, Family, Finding};
use flawlab_core::seed;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Opinion, Report, Skipped, UnreadBranch};
use crate::Failure;

/// It drops the rest, so the gravest come first.
pub const MOST_KEPT_BY_GITHUB: usize = 5000;
/// It refuses a file with more.
const MOST_TAKEN_BY_GITHUB: usize = 25_000;
/// GitHub's uploader computes its `primaryLocationLineHash` itself, and warns of any other value
/// under that key.
const FINGERPRINT: &str = "flawlab/v1";
/// The weaknesses by which input becomes a command or a query.
const INJECTIONS: [Option<Cwe>; 2] = [Some(Cwe(78)), Some(Cwe(89))];
const MODEL: &str = "model";
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// In tenths of a CVSS score. It is a guess by the kind of flaw, as no analyzer gives one.
fn gravity(finding: &Finding) -> u32 {
    match finding.family() {
        _ if finding.analyzer == MODEL => 10,
        _ if INJECTIONS.contains(&finding.cwe) => 88,
        Family::Bounds | Family::Lifetime => 81,
        Family::Format => 70,
        Family::Null | Family::Uninitialised | Family::Number => 55,
        Family::Other => 40,
        Family::Leak => 33,
    }
}

/// From the root of its repository, or else from the current folder.
fn uri(path: &str) -> String {
    let real = Path::new(path).canonicalize().unwrap_or_else(|_| path.into());
    let root = real.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
    let root = root.or_else(|| Path::new(".").canonicalize().ok()).unwrap_or_default();
    let (scheme, path) = real
        .strip_prefix(root)
        .map_or((if real.is_absolute() { "file://" } else { "" }, &*real), |own| ("", own));
    format!(
        "{scheme}{}",
        utf8_percent_encode(
            &path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            IN_A_PATH
        )
    )
}

/// Square brackets would make links, and braces placeholders.
fn plain(text: &str) -> String {
    let text = if text.trim().is_empty() { "No message was given." } else { text };
    text.replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}")
}

fn as_finding(opinion: &Opinion) -> Finding {
    let description = opinion.description.as_deref().unwrap_or_default();
    Finding {
        line: opinion.lines.first().copied().unwrap_or(opinion.line),
        column: 1,
        message: format!("A model flags {}. {description}", opinion.function).trim_end().to_owned(),
        analyzer: MODEL.into(),
        rule: "flagged".into(),
        ..Finding::default()
    }
}

fn rule_id(finding: &Finding) -> String {
    let cwe = finding.cwe.map_or(String::new(), |cwe| format!("/{cwe}"));
    format!("{}/{}{cwe}", finding.analyzer, finding.rule.trim_start_matches("-W"))
}

fn rule(id: &str, finding: &Finding) -> Value {
    let what = match finding.family() {
        _ if finding.analyzer == MODEL => "A model calls this function vulnerable",
        _ if INJECTIONS.contains(&finding.cwe) => "Input that becomes part of a command or a query",
        Family::Bounds => "Access outside a buffer",
        Family::Lifetime => "Use or release of what is no longer valid",
        Family::Format => "A format that does not fit its arguments",
        Family::Null => "Use of a null pointer",
        Family::Uninitialised => "Use of a value that was never set",
        Family::Number => "Arithmetic that overflows or is undefined",
        Family::Leak => "Memory or a file that is never released",
        Family::Other => "Undefined or unsafe behaviour",
    };
    let full = format!("{what}, as {} reports it under {:.200}.", finding.analyzer, finding.rule);
    let tags = ["security".to_owned()]
        .into_iter()
        .chain(finding.cwe.map(|cwe| format!("external/cwe/cwe-{}", cwe.0)));
    let mut rule = json!({
        "id": id,
        "shortDescription": {"text": what},
        "fullDescription": {"text": full},
        "help": {"text": finding.cwe.map_or(full.clone(), |cwe| format!("{full} See {}", cwe.link()))},
        "properties": {
            "tags": Vec::from_iter(tags),
            "security-severity": format!("{:.1}", f64::from(gravity(finding)) / 10.0),
            "precision": if finding.analyzer == MODEL { "low" } else { "medium" },
        },
    });
    if let Some(cwe) = finding.cwe {
        rule["helpUri"] = cwe.link().into();
    }
    rule
}

pub fn sarif(report: &Report) -> Value {
    let (mut rules, mut results) = (BTreeMap::new(), Vec::new());
    for file in &report.files {
        let (uri, lines, mut seen) =
            (uri(&file.path), Vec::from_iter(file.text.lines()), HashMap::new());
        let flagged = report
            .functions
            .iter()
            .flatten()
            .filter(|own| own.flagged == Some(true) && own.path == file.path);
        for finding in file.findings.iter().cloned().chain(flagged.map(as_finding)) {
            let (id, line) = (
                rule_id(&finding),
                lines.get(finding.line.saturating_sub(1) as usize).unwrap_or(&""),
            );
            rules.entry(id.clone()).or_insert_with(|| rule(&id, &finding));
            // Of the line's text and not its number, so that an alert outlives edits above it.
            let hash = seed::short_hash(&format!("{id} {}", line.trim()));
            let occurrence = seen.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(1);
            let rest: String =
                line.chars().skip(finding.column.saturating_sub(1) as usize).collect();
            let width = flawlab_code::tokens(&rest).next().map_or(1, |token| token.chars().count());
            let result = json!({
                "ruleId": id,
                "level": match gravity(&finding) { 70.. => "error", 40.. => "warning", _ => "note" },
                "message": {"text": plain(&finding.with_advice(&finding.message))},
                "locations": [{"physicalLocation": {
                    "artifactLocation": {"uri": uri},
                    "region": {
                        "startLine": finding.line, "startColumn": finding.column,
                        "endLine": finding.line, "endColumn": finding.column as usize + width,
                    },
                }}],
                "partialFingerprints": {FINGERPRINT: format!("{hash}:{occurrence}")},
            });
            results.push((Reverse(gravity(&finding)), result));
        }
    }
    results.sort_by_key(|(gravity, _)| *gravity);
    let results =
        Vec::from_iter(results.into_iter().take(MOST_TAKEN_BY_GITHUB).map(|(_, result)| result));
    let is_successful = report.files.iter().all(|file| file.write_error.is_none());
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "flawlab", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules.into_values())}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": is_successful, "toolExecutionNotifications": notifications(report)}],
            "results": results,
        }],
    })
}

/// All that the scan did not read, or could not write.
fn notifications(report: &Report) -> Vec<Value> {
    let notification = |level: &str, path: &str, text: &str| {
        json!({
            "level": level,
            "message": {"text": plain(text)},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri(path)}}}],
        })
    };
    let mut all = Vec::new();
    for file in &report.files {
        all.extend(file.write_error.iter().map(|cause| notification("error", &file.path, cause)));
        all.extend(file.failures.iter().map(|Failure { analyzer, reason }| {
            notification("warning", &file.path, &format!("Not analysed by {analyzer}: {reason}"))
        }));
    }
    for UnreadBranch { path, line, end_line, condition } in &report.unread_branches {
        let text = format!("Not read: the preprocessor left out the branch {condition}");
        let mut branch = notification("note", path, &text);
        branch["locations"][0]["physicalLocation"]["region"] =
            json!({"startLine": line, "endLine": end_line});
        all.push(branch);
    }
    let skipped = |Skipped { path, reason }: &Skipped| {
        notification("note", path, &format!("Skipped: {reason}"))
    };
    all.extend(report.skipped.iter().map(skipped));
    all
}
