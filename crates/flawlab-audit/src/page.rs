//! The pages on which people read the evidence. They hold no script.

use std::io;
use std::path::Path;

use flawlab_store::{Durability, write_atomically};
use minijinja::Environment;
use serde_json::{Value, json};

use crate::case::{Case, Standing};
use crate::error::Result;
use crate::folder::Folder;
use crate::preserve::Attempt;
use crate::verdict::Outcome;

const TEMPLATES: [(&str, &str); 3] = [
    ("frame.html", include_str!("../assets/frame.html")),
    ("audit.html", include_str!("../assets/audit.html")),
    ("case.html", include_str!("../assets/case.html")),
];
const INPUT_BYTES_SHOWN: usize = 96;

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
        if page <= verdict {
            write_case_page(&case)?;
        }
        cases.push(case.standing());
    }
    let counts = Outcome::ALL
        .map(|outcome| (outcome, cases.iter().filter(|case| case.outcome == outcome).count()));
    write(
        audit.path(),
        "audit.html",
        &json!({"data": audit.data(), "cases": cases, "counts": counts}),
    )?;
    Ok(cases)
}

pub(crate) fn write_case_page(case: &Case<'_>) -> Result<()> {
    let (binding, best) = (case.binding().ok(), case.best());
    let coverage = best.and_then(|own| own.evidence.widest_coverage().cloned()).unwrap_or_default();
    let fault = best.and_then(|own| own.evidence.trigger.witness()).map(|(_, fault)| fault);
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
