//! The pages on which people read the evidence. They hold no script.

use std::io;
use std::path::Path;

use flawlab_store::{Durability, write_atomically};
use minijinja::Environment;
use serde_json::{Value, json};

use crate::attempt::Attempt;
use crate::case::{AuditCase, CaseStatus};
use crate::error::Result;
use crate::evidence::{Coverage, Trigger};
use crate::folder::AuditFolder;
use crate::outcome::CaseOutcome;
use crate::summary::AuditSummary;

const TEMPLATES: [(&str, &str); 3] = [
    ("frame.html", include_str!("../assets/frame.html")),
    ("audit.html", include_str!("../assets/audit.html")),
    ("case.html", include_str!("../assets/case.html")),
];
const INPUT_BYTES_SHOWN: usize = 96;
const REPORT_LINES: usize = 30;

fn write(folder: &Path, template: &str, values: &Value) -> Result<()> {
    let render = || {
        let mut environment = Environment::new();
        TEMPLATES.iter().try_for_each(|(name, text)| environment.add_template(name, text))?;
        environment.get_template(template)?.render(minijinja::value::Serde(values))
    };
    Ok(write_atomically(&folder.join("index.html"), Durability::Buffered, |out| {
        out.write_all(render().map_err(io::Error::other)?.as_bytes())
    })?)
}

/// Writes the audit's page and each case's, and returns the status of every case.
pub fn write_pages(audit: &AuditFolder) -> Result<Vec<CaseStatus>> {
    let mut cases = Vec::new();
    for id in audit.ids() {
        let case = audit.case(id)?;
        let modified = |name| case.path.join(name).metadata().and_then(|file| file.modified()).ok();
        let status = case.status();
        // A page of format 1 does not say that its rules are old.
        if modified("index.html") <= modified("verdict.json") || status.old_rules {
            write_case_page(&case)?;
        }
        cases.push(status);
    }
    let values = json!({
        "data": audit.data(), "cases": cases, "summary": AuditSummary::of(&cases),
        "outcomes": CaseOutcome::ALL,
    });
    write(audit.path(), "audit.html", &values)?;
    Ok(cases)
}

pub(crate) fn write_case_page(case: &AuditCase) -> Result<()> {
    let (source, best) = (case.source().ok(), case.best());
    let trigger = best.map(|attempt| &attempt.evidence.trigger);
    let witness = trigger.and_then(Trigger::witness);
    let fault = witness.map(|(_, fault)| fault);
    // Format 1 has the coverage of all inputs only where it has no witness.
    let listed = trigger.and_then(|trigger| trigger.listed_coverage.as_ref());
    let covered_input = witness.filter(|_| listed.is_none()).map(|(result, _)| &result.input);
    let coverage = listed
        .or(trigger.and_then(|trigger| trigger.coverage.as_ref()))
        .cloned()
        .unwrap_or_default();
    let logs = best.map(|attempt| attempt.files("logs")).transpose()?.unwrap_or_default();
    let log = witness.and_then(|(result, _)| logs.get(&format!("old-{}.log", result.input)));
    let report = log.map(|log| String::from_utf8_lossy(log));
    let report = report.map(|log| Vec::from_iter(log.trim().lines().take(REPORT_LINES)).join("\n"));
    let code = source.map_or(&case.sample.code, |source| &source.old);
    let lines = code
        .lines()
        .zip(1..)
        .map(|(text, number)| json!({"text": text, "ran": line_class(&coverage, number)}));
    let attempts = case.attempts.iter().map(attempt_values).collect::<Result<Vec<_>>>()?;
    let values = json!({
        "case": case.status(), "sample": case.sample, "binding": source, "fault": fault,
        "reach": trigger.and_then(Trigger::reach), "covered_input": covered_input, "report": report,
        "lines": Vec::from_iter(lines), "attempts": attempts, "best": best.map(|best| best.number),
    });
    write(&case.path, "case.html", &values)
}

/// The CSS class of a line of the function.
fn line_class(coverage: &Coverage, line: u32) -> &'static str {
    match (coverage.lines_run.contains(&line), coverage.lines_not_run.contains(&line)) {
        (true, true) => "part",
        (true, false) => "ran",
        (false, true) => "missed",
        (false, false) => "",
    }
}

fn attempt_values(attempt: &Attempt) -> Result<Value> {
    let Attempt { number, proposal, evidence, verdict, folder, .. } = attempt;
    let shown = |bytes: &[u8]| {
        let ellipsis = if bytes.len() > INPUT_BYTES_SHOWN { "…" } else { "" };
        format!("{}{ellipsis}", bytes[..bytes.len().min(INPUT_BYTES_SHOWN)].escape_ascii())
    };
    let inputs = attempt
        .files("inputs")?
        .into_iter()
        .map(|(name, bytes)| (name, json!({"size": bytes.len(), "text": shown(&bytes)})));
    Ok(json!({
        "number": number, "controller": proposal.controller, "plan": proposal.plan, "verdict": verdict,
        "folder": format!("attempts/{}", folder.file_name().unwrap_or_default().display()),
        "trigger": evidence.trigger, "attribution": evidence.attribution, "inputs": Value::from_iter(inputs),
        "logs": Vec::from_iter(attempt.files("logs")?.into_keys()),
    }))
}
