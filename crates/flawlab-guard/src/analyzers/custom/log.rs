//! Reading the SARIF of any analyzer. Each puts CWEs and failures in another of the places that the
//! standard allows.

use std::path::Path;

use flawlab_core::finding::{Cwe, Finding, TraceStep};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::Trust;
use crate::analyzers::columns::Columns;
use crate::analyzers::error::AnalyzerError;
use crate::analyzers::job::{AnalysisJob, AnalyzerReport};
use crate::analyzers::json::{list, number, text};

/// The kinds of result that report no problem.
const HARMLESS_KINDS: [&str; 3] = ["pass", "notApplicable", "informational"];
/// Parts of the ids of mere warnings that still mean that some code was not read.
const UNREAD: [&str; 4] = ["syntax", "parsing", "timeout", "memory"];

/// The report in a log. It is `None` if the log has no run, or a run that says neither what it
/// found nor why it failed.
pub(super) fn read(log: &Value, job: &AnalysisJob<'_>) -> Option<AnalyzerReport> {
    let runs = log["runs"].as_array().filter(|runs| !runs.is_empty())?;
    let (columns, mut report) = (Columns::of(job.text), AnalyzerReport::default());
    for run in runs {
        let failure = failure(run);
        let results = list(&run["results"]);
        if failure.is_none() && !run["results"].is_array() || !results.iter().all(Value::is_object)
        {
            return None;
        }
        report.error = report.error.or(failure);
        for result in results.iter().filter(|result| counts(result, job)) {
            let finding = finding(result, run, job);
            let is_here = finding.file.is_none();
            report.findings.push(if is_here { columns.in_bytes(finding) } else { finding });
        }
    }
    Some(report)
}

/// Why the run did not read all of the text, if it did not.
fn failure(run: &Value) -> Option<AnalyzerError> {
    list(&run["invocations"]).iter().find_map(|invocation| {
        let is_fatal = |note: &&Value| {
            let id = text(&note["descriptor"]["id"]).to_lowercase();
            note["level"] == "error" || UNREAD.iter().any(|part| id.contains(part))
        };
        let kinds = ["toolExecutionNotifications", "toolConfigurationNotifications"];
        let fatal = kinds.iter().flat_map(|kind| list(&invocation[kind])).find(is_fatal);
        let line = fatal.and_then(|note| text(&note["message"]["text"]).lines().next());
        (fatal.is_some() || invocation["executionSuccessful"] == false)
            .then(|| AnalyzerError::Failed { first_line: line.map(|line| format!("{line:.200}")) })
    })
}

fn counts(result: &Value, job: &AnalysisJob<'_>) -> bool {
    let is_suppressed = list(&result["suppressions"]).iter().any(|it| it["status"] != "rejected");
    !(HARMLESS_KINDS.contains(&text(&result["kind"]))
        || result["baselineState"] == "absent"
        || is_suppressed && job.context.trust == Trust::Suppressions)
}

fn finding(result: &Value, run: &Value, job: &AnalysisJob<'_>) -> Finding {
    let rule = rule(result, run).unwrap_or(&Value::Null);
    let location = &result["locations"][0];
    let file = other_file(location, run, job);
    let step = |location: &Value| {
        let region = &location["physicalLocation"]["region"];
        TraceStep {
            line: number(&region["startLine"]),
            column: number(&region["startColumn"]).max(1),
            message: text(&location["message"]["text"]).to_owned(),
        }
    };
    let path = list(&result["codeFlows"][0]["threadFlows"][0]["locations"]);
    let places = path.iter().map(|step| &step["location"]);
    let trace = places.filter(|place| other_file(place, run, job) == file).map(step);
    let TraceStep { line, column, .. } = step(location);
    Finding {
        trace: trace.filter(|step| step.line > 0).collect(),
        line,
        column,
        cwe: cwe(result, rule),
        message: message(&result["message"], rule),
        rule: result["ruleId"].as_str().unwrap_or(text(&rule["id"])).to_owned(),
        file,
        ..Finding::default()
    }
}

/// The description of the result's rule, which is with the tool or with one of its extensions.
fn rule<'a>(result: &Value, run: &'a Value) -> Option<&'a Value> {
    let (tool, reference) = (&run["tool"], &result["rule"]);
    let components = std::iter::once(&tool["driver"]).chain(list(&tool["extensions"]));
    let id = result.get("ruleId").or_else(|| reference.get("id"));
    let mut rules = components.flat_map(|component| list(&component["rules"]));
    rules.find(|rule| Some(&rule["id"]) == id).or_else(|| {
        let component = at(&tool["extensions"], &reference["toolComponent"]["index"]);
        let index = result.get("ruleIndex").unwrap_or(&reference["index"]);
        at(&component.unwrap_or(&tool["driver"])["rules"], index)
    })
}

fn at<'a>(array: &'a Value, index: &Value) -> Option<&'a Value> {
    array.get(usize::try_from(index.as_u64()?).ok()?)
}

/// The file of a location, unless it is the text. The analyzer was given only the text, so any
/// other file is one that the text includes, and has a full path.
fn other_file(location: &Value, run: &Value, job: &AnalysisJob<'_>) -> Option<String> {
    let artifact = &location["physicalLocation"]["artifactLocation"];
    let listed = || at(&run["artifacts"], &artifact["index"])?["location"]["uri"].as_str();
    let uri = artifact["uri"].as_str().or_else(listed)?;
    let path = percent_decode_str(uri.trim_start_matches("file://")).decode_utf8_lossy();
    let is_other = Path::new(&*path).is_absolute() && !job.is_main_file(&path);
    is_other.then(|| path.into_owned())
}

/// A message is a text, or names one of its rule's, with arguments for its `{0}` and so on.
fn message(message: &Value, rule: &Value) -> String {
    let named = &rule["messageStrings"][text(&message["id"])];
    let sources = [message, named, &rule["shortDescription"]];
    let template = sources.iter().find_map(|source| source["text"].as_str()).unwrap_or_default();
    let arguments = list(&message["arguments"]).iter().enumerate();
    arguments.fold(template.to_owned(), |filled, (index, argument)| {
        filled.replace(&format!("{{{index}}}"), text(argument))
    })
}

/// The first CWE among the result's taxa, the rule's relationships, and the tags of both.
fn cwe(result: &Value, rule: &Value) -> Option<Cwe> {
    let targets = list(&rule["relationships"]).iter().map(|relation| &relation["target"]);
    let of_taxon = |taxon: &Value| {
        let is_cwe = text(&taxon["toolComponent"]["name"]).eq_ignore_ascii_case("cwe");
        let id = text(&taxon["id"]);
        cwe_in(id).or_else(|| id.parse().ok().filter(|_| is_cwe).map(Cwe))
    };
    list(&result["taxa"]).iter().chain(targets).find_map(of_taxon).or_else(|| {
        let properties = [&result["properties"], &rule["properties"]];
        let values = properties.into_iter().flat_map(|bag| [&bag["cwe"], &bag["tags"]]);
        let mut tags = values.flat_map(|value| std::iter::once(value).chain(list(value)));
        tags.find_map(|tag| cwe_in(text(tag)))
    })
}

/// Reads a tag such as `external/cwe/cwe-078` or `CWE-78: OS Command Injection`.
fn cwe_in(tag: &str) -> Option<Cwe> {
    let tag = tag.to_lowercase();
    let (_, rest) = tag.split_once("cwe-")?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok().map(Cwe)
}

#[cfg(test)]
mod tests {
    use flawlab_core::Cancel;
    use serde_json::json;

    use super::*;
    use crate::{BuildContext, DEFAULT_BOUNDS};

    fn report(run: Value) -> Option<AnalyzerReport> {
        let (context, cancel) = (BuildContext::default(), Cancel::default());
        let job = AnalysisJob::new("a;\né = b;\n", &context, DEFAULT_BOUNDS, &cancel);
        read(&json!({"runs": [run]}), &job)
    }

    #[test]
    fn a_cwe_is_found_wherever_the_standard_allows_one() {
        let taxon = json!({"id": "78", "toolComponent": {"name": "CWE"}});
        for (result, rule) in [
            (json!({"taxa": [taxon]}), json!({})),
            (json!({"ruleIndex": 0}), json!({"relationships": [{"target": taxon}]})),
            (
                json!({"ruleId": "r"}),
                json!({"id": "r", "properties": {"tags": ["a", "CWE-78: OS"]}}),
            ),
            (
                json!({"rule": {"index": 0}}),
                json!({"properties": {"tags": ["external/cwe/cwe-078"]}}),
            ),
        ] {
            let run = json!({"tool": {"driver": {"rules": [rule]}}, "results": [result]});
            assert_eq!(report(run).unwrap().findings[0].cwe, Some(Cwe(78)), "{result}");
        }
    }

    #[test]
    fn a_code_flow_becomes_a_trace_within_the_file() {
        let place = |uri: &str, line: u32| {
            let region = json!({"startLine": line, "startColumn": 5});
            let place = json!({"artifactLocation": {"uri": uri}, "region": region});
            json!({"location": {"physicalLocation": place, "message": {"text": "here"}}})
        };
        let steps = [place("file:///usr/a.h", 9), place("flawlab-unit.c", 2)];
        let result = json!({
            "message": {"text": "{0} is run", "arguments": ["b"]},
            "locations": [steps[1]["location"]],
            "codeFlows": [{"threadFlows": [{"locations": steps}]}],
        });
        let found = report(json!({"results": [result, {"kind": "pass"}]})).unwrap().findings;
        assert_eq!((found.len(), found[0].line, &*found[0].message), (1, 2, "b is run"));
        assert_eq!(found[0].trace, [TraceStep { line: 2, column: 6, message: "here".into() }]);
    }

    #[test]
    fn a_run_that_failed_or_has_no_results_is_no_pass() {
        assert!(report(json!({})).is_none());
        assert!(report(json!({"results": [7]})).is_none());
        assert!(report(json!({"results": []})).unwrap().error.is_none());
        for invocation in [
            json!({"executionSuccessful": false}),
            json!({"toolExecutionNotifications": [{"level": "error"}]}),
            json!({"toolExecutionNotifications": [{"descriptor": {"id": "Syntax error"}}]}),
        ] {
            let run = json!({"results": [], "invocations": [invocation]});
            assert!(report(run).unwrap().error.is_some(), "{invocation}");
        }
    }
}
