//! A scan's report as SARIF 2.1.0, with all that GitHub's code scanning requires.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use flawlab_core::finding::{Cwe, Family, Finding};
use flawlab_core::seed;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use serde_sarif::sarif::{
    ArtifactLocation, CodeFlow, Invocation, Location, Message, MultiformatMessageString,
    Notification, NotificationLevel, PhysicalLocation, PropertyBag, Region, ReportingDescriptor,
    Result as SarifResult, ResultColumnKind, ResultLevel, Run, Sarif, Suppression, ThreadFlow,
    ThreadFlowLocation, Tool, ToolComponent, Version,
};

use super::branches::UnreadBranch;
use super::paths::repository_of;
use super::report::{Opinion, Report};
use crate::{AnalyzerFailure, Skipped};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// GitHub keeps this many results of a log and drops the rest, so the gravest come first.
pub const MOST_KEPT_BY_GITHUB: usize = 5000;
/// GitHub refuses a log with more results than this.
const MOST_TAKEN_BY_GITHUB: usize = 25_000;
/// GitHub's uploader computes its `primaryLocationLineHash` itself, and warns of any other value
/// under that key.
const FINGERPRINT: &str = "flawlab/v1";
/// The key of a finding's own `fingerprint`, which also survives a new layout.
const MOVABLE: &str = "flawlab/v2";
const MODEL: &str = "model";
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The severity in tenths of a CVSS score. It is a guess by the kind of flaw, as no analyzer gives
/// one.
fn security_severity(finding: &Finding) -> u32 {
    match finding.family() {
        _ if finding.analyzer == MODEL => 10,
        Family::Injection => 88,
        Family::Bounds | Family::Lifetime => 81,
        Family::Credential => 75,
        Family::Format => 70,
        Family::Crypto => 59,
        Family::Null | Family::Uninitialised | Family::Number => 55,
        Family::Other => 40,
        Family::Leak => 33,
    }
}

/// A file's URI, relative to the root of its repository or else to the current folder.
fn uri(path: &str) -> String {
    let real = Path::new(path).canonicalize().unwrap_or_else(|_| path.into());
    let root =
        repository_of(&real).map(Path::to_owned).or_else(|| Path::new(".").canonicalize().ok());
    let path = real.strip_prefix(root.unwrap_or_default());
    let scheme = if path.is_err() && real.is_absolute() { "file://" } else { "" };
    let path = path.unwrap_or(&real).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("{scheme}{}", utf8_percent_encode(&path, IN_A_PATH))
}

/// A message of plain text. Unescaped, square brackets would make links, and braces placeholders.
fn message(text: &str) -> Message {
    let text = if text.trim().is_empty() { "No message was given." } else { text };
    let escaped = text
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    Message::builder().text(escaped).build()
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

fn rule(id: &str, finding: &Finding) -> ReportingDescriptor {
    let what = match finding.family() {
        _ if finding.analyzer == MODEL => "A model calls this function vulnerable",
        Family::Injection => "Input that becomes part of a command, a query, a path or code",
        Family::Crypto => "Weak cryptography or randomness",
        Family::Credential => "A password or a key in the code",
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
    let help = finding.cwe.map_or(full.clone(), |cwe| format!("{full} See {}", cwe.link()));
    let mut tags = vec!["security".to_owned()];
    tags.extend(finding.cwe.map(|Cwe(number)| format!("external/cwe/cwe-{number}")));
    let severity = format!("{:.1}", f64::from(security_severity(finding)) / 10.0);
    let precision = if finding.analyzer == MODEL { "low" } else { "medium" };
    let additional_properties = BTreeMap::from([
        ("security-severity".to_owned(), severity.into()),
        ("precision".to_owned(), precision.into()),
    ]);
    let text = |text: &str| MultiformatMessageString::builder().text(text).build();
    let mut rule = ReportingDescriptor::builder()
        .id(id)
        .short_description(text(what))
        .full_description(text(&full))
        .help(text(&help))
        .properties(PropertyBag { tags: Some(tags), additional_properties })
        .build();
    rule.help_uri = finding.cwe.map(Cwe::link);
    rule
}

fn location(uri: &str, region: Option<Region>) -> Location {
    let file = ArtifactLocation::builder().uri(uri).build();
    let place =
        PhysicalLocation { region, ..PhysicalLocation::builder().artifact_location(file).build() };
    Location::builder().physical_location(place).build()
}

/// The region of the token that a finding points at. `line` is the text of its line.
fn region(finding: &Finding, line: &str) -> Region {
    let rest: String = line.chars().skip(finding.column.saturating_sub(1) as usize).collect();
    let width = flawlab_lang::c::tokens(&rest).next().map_or(1, |token| token.chars().count());
    Region::builder()
        .start_line(finding.line)
        .start_column(finding.column)
        .end_line(finding.line)
        .end_column(i64::from(finding.column) + width as i64)
        .build()
}

/// The way that a finding's data takes, if it has one.
fn code_flow(uri: &str, finding: &Finding) -> Option<CodeFlow> {
    let steps = finding.trace.iter().map(|step| {
        let region = Region::builder().start_line(step.line).start_column(step.column).build();
        let place =
            Location { message: Some(message(&step.message)), ..location(uri, Some(region)) };
        ThreadFlowLocation::builder().location(place).build()
    });
    let thread = ThreadFlow::builder().locations(Vec::from_iter(steps)).build();
    (!finding.trace.is_empty()).then(|| CodeFlow::builder().thread_flows([thread]).build())
}

/// The report as a SARIF log. Functions that a model flagged are among its results.
pub fn sarif(report: &Report) -> Value {
    let (rules, results) = rules_and_results(report);
    let driver = ToolComponent::builder()
        .name("flawlab")
        .version(env!("CARGO_PKG_VERSION"))
        .rules(rules)
        .build();
    let invocation = Invocation::builder()
        .execution_successful(report.files.iter().all(|file| file.write_error.is_none()))
        .tool_execution_notifications(notifications(report))
        .build();
    let run = Run::builder()
        .tool(Tool::builder().driver(driver).build())
        .column_kind(ResultColumnKind::UnicodeCodePoints.to_string())
        .invocations([invocation])
        .results(results)
        .build();
    json!(Sarif::builder().schema(SCHEMA).version(Version::V2_1_0.to_string()).runs([run]).build())
}

/// The rules, sorted by id, and the results, with the gravest first.
fn rules_and_results(report: &Report) -> (Vec<ReportingDescriptor>, Vec<SarifResult>) {
    let (mut rules, mut results) = (BTreeMap::new(), Vec::new());
    for file in &report.files {
        let uri = uri(&file.path);
        let lines = Vec::from_iter(file.text.lines());
        let mut occurrences = HashMap::<String, u32>::new();
        let opinions = report.functions.iter().flatten();
        let flagged =
            opinions.filter(|opinion| opinion.flagged == Some(true) && opinion.path == file.path);
        let findings = file.findings.iter().cloned().chain(flagged.map(as_finding));
        let suppressed = file.suppressions.suppressed.iter();
        let suppressed = suppressed.map(|it| (it.finding.clone(), Some(&it.reason)));
        for (finding, reason) in findings.map(|finding| (finding, None)).chain(suppressed) {
            let id = rule_id(&finding);
            rules.entry(id.clone()).or_insert_with(|| rule(&id, &finding));
            let line = lines.get(finding.line.saturating_sub(1) as usize).unwrap_or(&"");
            // The hash is of the line's text and not its number, so that an alert outlives edits above it.
            let hash = seed::short_hash(&format!("{id} {}", line.trim()));
            let occurrence = occurrences.entry(hash.clone()).or_default();
            *occurrence += 1;
            let level = match security_severity(&finding) {
                70.. => ResultLevel::Error,
                40.. => ResultLevel::Warning,
                _ => ResultLevel::Note,
            };
            let mut result = SarifResult::builder()
                .rule_id(id)
                .level(level)
                .message(message(&finding.with_advice(&finding.message)))
                .locations([location(&uri, Some(region(&finding, line)))])
                .partial_fingerprints([(FINGERPRINT.to_owned(), format!("{hash}:{occurrence}"))])
                .build();
            result.fingerprints =
                finding.fingerprint.clone().map(|it| [(MOVABLE.to_owned(), it)].into());
            result.code_flows = code_flow(&uri, &finding).map(|flow| vec![flow]);
            result.suppressions = reason.map(|reason| {
                vec![Suppression::builder().kind("inSource").justification(reason).build()]
            });
            results.push((security_severity(&finding), result));
        }
    }
    results.sort_by_cached_key(|(severity, _)| Reverse(*severity));
    let results = results.into_iter().take(MOST_TAKEN_BY_GITHUB).map(|(_, result)| result);
    (rules.into_values().collect(), results.collect())
}

/// All that the scan did not read, or could not write.
fn notifications(report: &Report) -> Vec<Notification> {
    let mut all = Vec::new();
    let mut add = |level: NotificationLevel, path: &str, region, text: &str| {
        let notification = Notification::builder()
            .level(level.to_string())
            .message(message(text))
            .locations([location(&uri(path), region)]);
        all.push(notification.build());
    };
    for file in &report.files {
        if let Some(cause) = &file.write_error {
            add(NotificationLevel::Error, &file.path, None, cause);
        }
        for AnalyzerFailure { analyzer, reason, .. } in &file.failures {
            let text = format!("Not analysed by {analyzer}: {reason}");
            add(NotificationLevel::Warning, &file.path, None, &text);
        }
        for comment in &file.suppressions.faulty_comments {
            let region = Region::builder().start_line(comment.line).build();
            add(NotificationLevel::Warning, &file.path, Some(region), comment.message);
        }
    }
    for UnreadBranch { path, line, end_line, condition } in &report.unread_branches {
        let text = format!("Not read: the preprocessor left out the branch {condition}");
        let region = Region::builder().start_line(*line).end_line(*end_line).build();
        add(NotificationLevel::Note, path, Some(region), &text);
    }
    for Skipped { path, reason } in &report.skipped {
        add(NotificationLevel::Note, path, None, &format!("Skipped: {reason}"));
    }
    for analyzer in &report.not_installed {
        let text = message(&format!("Not installed, and so not run: {analyzer}"));
        let level = NotificationLevel::Note.to_string();
        all.push(Notification::builder().level(level).message(text).build());
    }
    all
}
