//! Cppcheck

use std::collections::BTreeMap;

use flawlab_core::finding::{Cwe, Finding};
use roxmltree::{Document, Node};

use super::run::{CANARY, Job, Said, Trouble};
use super::tool::Installed;
use crate::Trust;

/// Records of the severity `error` that say that Cppcheck stopped, and nothing about the code.
const GAVE_UP: [&str; 7] = [
    "syntaxError",
    "unknownMacro",
    "preprocessorErrorDirective",
    "internalAstError",
    "internalError",
    "cppcheckError",
    "cppcheckLimit",
];
/// "Poor code quality", which is no flaw.
const MERE_STYLE: Cwe = Cwe(398);
/// It fires on every `assert(0 && "why")`.
const IDIOM: &str = "incorrectStringBooleanError";

pub(super) fn analyse(cppcheck: &Installed, job: &Job<'_>) -> Result<Said, Trouble> {
    let ran = job
        .folder(CANARY)?
        .run(&cppcheck.program, arguments(job, &["--xml", "--enable=warning"]))?;
    let document = ran.stderr.find("<?xml").and_then(|at| Document::parse(&ran.stderr[at..]).ok());
    let document = document
        .filter(|_| ran.succeeded)
        .ok_or_else(|| ran.failure("its output could not be read"))?;
    let records = || document.descendants().filter(|node| node.has_tag_name("error"));
    let gave_up =
        |record: &Node<'_, '_>| GAVE_UP.contains(&record.attribute("id").unwrap_or_default());
    let mut said =
        job.past_canary(records().filter(|own| !gave_up(own)).filter_map(finding).collect());
    if let Some(record) = records().find(gave_up) {
        let place = record
            .children()
            .find_map(|own| Some((own.attribute("file")?, own.attribute("line")?.parse().ok()?)));
        let (file, line) = place.unwrap_or((job.file_name(), 1));
        let cause = job.error(file, line, record.attribute("msg").unwrap_or_default());
        said.trouble = Some(Trouble::Failed(format!("it could not parse the file: {cause}")));
    }
    Ok(said)
}

pub(super) fn arguments(job: &Job<'_>, own: &[&str]) -> Vec<String> {
    let context = job.context;
    let fixed = ["--quiet", "--library=posix", "-D__GNUC__=4", "-D__STDC__=1"];
    // Any -D keeps it to one configuration, and these make that the compiler's.
    let system = if cfg!(target_os = "macos") { "-D__APPLE__=1" } else { "-D__linux__=1" };
    let mut arguments: Vec<_> =
        own.iter().copied().chain(fixed).chain([system]).map(str::to_owned).collect();
    arguments.push(format!("--language={}", context.language.flag()));
    arguments.extend((context.trust == Trust::Suppressions).then(|| "--inline-suppr".to_owned()));
    arguments.extend(context.include_folders().map(|folder| format!("-I{}", folder.display())));
    // A compiler obeys the last flag that names a macro, and Cppcheck does not.
    let mut macros = BTreeMap::new();
    for (flag, value) in &context.flags {
        match *flag {
            "-D" | "-U" => {
                _ = macros.insert(value.split(['=', '(']).next(), format!("{flag}{value}"))
            }
            "-include" | "-imacros" => {
                let mut places = context.include_folders().map(|folder| folder.join(value));
                let header = places.find(|path| path.is_file());
                arguments.extend(header.map(|path| format!("--include={}", path.display())));
            }
            _ => {}
        }
    }
    arguments.extend(macros.into_values());
    arguments.push(job.file_name().to_owned());
    arguments
}

/// A record with no location is about the run. Of several, the first is the fault.
fn finding(record: Node<'_, '_>) -> Option<Finding> {
    let place = record.children().find(|own| own.has_tag_name("location"))?;
    let number = |node: Node<'_, '_>, name| node.attribute(name).and_then(|own| own.parse().ok());
    let rule = record.attribute("id")?;
    // It files `gets` under obsolete functions.
    let cwe = if rule == "getsCalled" { Some(Cwe(242)) } else { number(record, "cwe").map(Cwe) };
    let counts = matches!(record.attribute("severity")?, "error" | "warning")
        && cwe != Some(MERE_STYLE)
        && rule != IDIOM;
    counts.then(|| Finding {
        file: place.attribute("file").map(str::to_owned),
        line: number(place, "line").unwrap_or(0),
        column: number(place, "column").unwrap_or(0),
        cwe,
        message: record.attribute("msg").unwrap_or_default().to_owned(),
        rule: rule.to_owned(),
        ..Finding::default()
    })
}
