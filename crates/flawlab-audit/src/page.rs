//! The pages on which people read the evidence. They hold no script.

use std::io;
use std::path::Path;

use flawlab_store::{Durability, write_atomically};
use minijinja::Environment;
use serde_json::{Value, json};

use crate::case::{Case, Standing};
use crate::error::Result;
use crate::evidence::Trigger;
use crate::folder::Folder;
use crate::preserve::Attempt;
use crate::summary::Summary;
use crate::verdict::Outcome;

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

/// The audit's page and each case's. Gives where every case stands.
pub fn write_pages(audit: &Folder) -> Result<Vec<Standing>> {
    let mut cases = Vec::new();
    for id in audit.ids() {
        let case = audit.case(id)?;
        let [page, verdict] = ["index.html", "verdict.json"]
            .map(|name| case.path.join(name).metadata().and_then(|own| own.modified()).ok());
        let standing = case.standing();
        // A page of format 1 does not say that its rules are old.
        if page <= verdict || standing.old_rules {
            write_case_page(&case)?;
        }
        cases.push(standing);
    }
    let values = json!({"data": audit.data(), "cases": cases, "summary": Summary::of(&cases), "outcomes": Outcome::ALL});
    write(audit.path(), "audit.html", &values)?;
    Ok(cases)
}

pub(crate) fn write_case_page(case: &Case<'_>) -> Result<()> {
    let (binding, best) = (case.binding().ok(), case.best());
    let trigger = best.map(|attempt| &attempt.evidence.trigger);
    let witness = trigger.and_then(Trigger::witness);
    let fault = witness.map(|(_, fault)| fault);
    // Format 1 has the coverage of all inputs only where it has no witness.
    let listed = trigger.and_then(|trigger| trigger.listed_coverage.as_ref());
    let covered_input = witness.filter(|_| listed.is_none()).map(|(probe, _)| &probe.input);
    let coverage =
        listed.or(trigger.and_then(|it| it.coverage.as_ref())).cloned().unwrap_or_default();
    let logs =
        best.map(|attempt| attempt.files(&case.path, "logs")).transpose()?.unwrap_or_default();
    let log = witness.and_then(|(probe, _)| logs.get(&format!("old-{}.log", probe.input)));
    let report = log.map(|log| String::from_utf8_lossy(log));
    let report = report.map(|log| Vec::from_iter(log.trim().lines().take(REPORT_LINES)).join("\n"));
    let lines =
        binding.map_or(&case.sample.code, |own| &own.old).lines().zip(1..).map(|(text, number)| {
            let ran = match [&coverage.lines_run, &coverage.lines_not_run]
                .map(|own| own.contains(&number))
            {
                [true, true] => "part",
                [true, false] => "ran",
                [false, true] => "missed",
                [false, false] => "",
            };
            json!({"text": text, "ran": ran})
        });
    let attempts =
        case.attempts.iter().map(|own| attempt(case, own)).collect::<Result<Vec<_>>>()?;
    let values = json!({
        "case": case.standing(), "sample": case.sample, "binding": binding, "fault": fault,
        "reach": trigger.and_then(Trigger::reach), "covered_input": covered_input, "report": report,
        "lines": Vec::from_iter(lines), "attempts": attempts, "best": best.map(|own| own.number),
    });
    write(&case.path, "case.html", &values)
}

fn attempt(case: &Case<'_>, attempt: &Attempt) -> Result<Value> {
    let Attempt { number, proposal, evidence, verdict, .. } = attempt;
    let shown = |bytes: &[u8]| {
        format!(
            "{}{}",
            bytes[..bytes.len().min(INPUT_BYTES_SHOWN)].escape_ascii(),
            if bytes.len() > INPUT_BYTES_SHOWN { "…" } else { "" }
        )
    };
    let inputs = attempt
        .files(&case.path, "inputs")?
        .into_iter()
        .map(|(name, bytes)| (name, json!({"size": bytes.len(), "text": shown(&bytes)})));
    Ok(json!({
        "number": number, "controller": proposal.controller, "plan": proposal.plan, "verdict": verdict,
        "folder": format!("attempts/{}", case.folder_of(attempt).file_name().unwrap_or_default().display()),
        "trigger": evidence.trigger, "attribution": evidence.attribution, "inputs": Value::from_iter(inputs),
        "logs": Vec::from_iter(attempt.files(&case.path, "logs")?.into_keys()),
    }))
}
