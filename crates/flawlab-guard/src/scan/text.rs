//! A scan's report for a terminal.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use flawlab_core::finding::{Finding, Status};
use flawlab_core::printable;

use super::{Fixing, Opinion, Report, SkipReason, UnreadBranch};
use crate::Failure;
use crate::analyzers::missing_header;

/// The characters of a source line that are shown, around the finding.
const WIDTH: usize = 110;
/// The files that are named for one reason of not being analysed.
const FILES_NAMED: usize = 3;
/// The conditions of unread branches that are named.
const CONDITIONS_NAMED: usize = 20;

/// Keeps tabs, which move no cursor backwards.
fn shown(line: &str) -> String {
    Vec::from_iter(line.trim_end().split('\t').map(printable)).join("\t")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Each with the line that it is on, and the one where its pointer came from.
pub fn write_findings(
    out: &mut dyn Write,
    path: &str,
    text: &str,
    findings: &[Finding],
) -> io::Result<()> {
    let lines: Vec<_> = text.lines().collect();
    for finding in findings {
        let Finding { file, line, column, message, .. } = finding;
        let cwe = finding.cwe.map_or(String::new(), |cwe| format!("{cwe} "));
        let analyzers =
            Vec::from_iter([&finding.analyzer].into_iter().chain(&finding.also).map(|own| &**own))
                .join(", ");
        let path = file.as_deref().unwrap_or(path);
        writeln!(
            out,
            "{}",
            printable(&format!("{path}:{line}:{column}: {cwe}{message} [{analyzers}]"))
        )?;
        let source =
            |number: u32| lines.get((number as usize).checked_sub(1)?).filter(|_| file.is_none());
        if let Some((number, origin)) =
            finding.origin.filter(|own| own != line).and_then(|own| Some((own, source(own)?)))
        {
            writeln!(out, "{number:>6} | {:.WIDTH$}  <- it comes from here", shown(origin))?;
        }
        if let Some(own) = source(*line) {
            let before = column.saturating_sub(1) as usize;
            let skipped = if before < WIDTH { 0 } else { before - WIDTH / 2 };
            let part: String = own.chars().skip(skipped).take(WIDTH).collect();
            let margin: String = part
                .chars()
                .take(before - skipped)
                .map(|own| if own == '\t' { own } else { ' ' })
                .collect();
            writeln!(out, "{line:>6} | {}\n       | {margin}^", shown(&part))?;
        }
        if let Some(advice) = &finding.advice {
            writeln!(out, "       = {}", printable(advice))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// `top` is the most functions to show of those that a model ranked.
pub fn write_report(
    out: &mut dyn Write,
    report: &Report,
    fixing: Fixing,
    top: usize,
) -> io::Result<()> {
    for diff in report.files.iter().filter_map(|file| file.diff.as_deref()) {
        diff.lines().try_for_each(|line| {
            writeln!(out, "{}", if line.trim().is_empty() { line.to_owned() } else { shown(line) })
        })?;
        writeln!(out)?;
    }
    report
        .files
        .iter()
        .try_for_each(|file| write_findings(out, &file.path, &file.text, &file.findings))?;
    write_failures(out, report)?;
    write_unread(out, report)?;
    if let Some(functions) = &report.functions {
        write_opinions(out, functions, top)?;
    }

    let mut families = BTreeMap::<_, usize>::new();
    report.findings().for_each(|(_, finding)| *families.entry(finding.family()).or_default() += 1);
    let kinds =
        Vec::from_iter(families.iter().map(|(family, count)| format!("{count} {}", family.name())));
    let found = match report.findings().count() {
        0 => "No findings".to_owned(),
        count => format!("{} ({})", counted(count, "finding"), kinds.join(", ")),
    };
    let [flawed, clean, unread] =
        [Status::Findings, Status::NoneFound, Status::NotAnalysed].map(|own| report.count(own));
    let analyzers =
        Vec::from_iter(report.analyzers.iter().map(|(name, version)| format!("{name} {version}")));
    let branches = match report.unread_branches.len() {
        0 => String::new(),
        1 => " 1 branch was not read.".to_owned(),
        count => format!(" {count} branches were not read."),
    };
    writeln!(
        out,
        "{found} in {}: {flawed} with findings, {clean} with none found, {unread} not analysed.{branches} Analyzers: {}.",
        counted(report.files.len(), "file"),
        if analyzers.is_empty() { "none".to_owned() } else { analyzers.join(", ") }
    )?;
    let fixes = counted(report.files.iter().map(|file| file.fixes.len()).sum(), "edit");
    let files = counted(report.files.iter().filter(|file| file.diff.is_some()).count(), "file");
    match fixing {
        Fixing::No => Ok(()),
        Fixing::Preview => {
            writeln!(out, "--fix would make {fixes} in {files}. Nothing was changed.")
        }
        Fixing::Write => writeln!(out, "Made {fixes} in {files}."),
    }
}

/// The first few, and how many more there are.
fn some_of(places: &[String]) -> String {
    let named = places[..places.len().min(FILES_NAMED)].join(", ");
    match places.len().saturating_sub(FILES_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// The branches that the preprocessor left out, by their conditions, and the headers that no file included.
fn write_unread(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for UnreadBranch { path, line, end_line, condition } in &report.unread_branches {
        places.entry(condition).or_default().push(format!("{path}:{line}-{end_line}"));
    }
    let mut places = Vec::from_iter(places);
    places.sort_by_key(|(_, places)| Reverse(places.len()));
    if !places.is_empty() {
        writeln!(out, "Not read, since the preprocessor left them out:")?;
        for (condition, places) in places.iter().take(CONDITIONS_NAMED) {
            writeln!(out, "    {}", printable(&format!("{}: {condition}", some_of(places))))?;
        }
        if places.len() > CONDITIONS_NAMED {
            let more = counted(places.len() - CONDITIONS_NAMED, "more condition");
            writeln!(out, "    and the branches of {more}, which --json lists")?;
        }
        writeln!(out, "Scan again with -D or -U to choose other branches.\n")?;
    }
    let headers = report.skipped.iter().filter(|file| file.reason == SkipReason::NotIncluded);
    let headers = Vec::from_iter(headers.map(|header| header.path.clone()));
    if !headers.is_empty() {
        writeln!(
            out,
            "Not read: {}\n    {}\n",
            printable(&some_of(&headers)),
            SkipReason::NotIncluded
        )?;
    }
    Ok(())
}

/// One cause can stop a hundred files, and is said once. Missing headers count as one cause: a
/// portable project lacks dozens, of other systems.
fn write_failures(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let (mut causes, mut headers) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    let mut lacking = Vec::new();
    for file in &report.files {
        // A full disk is the command's error, and is said as that.
        let is_full_disk = |failure: &Failure| file.write_error.as_ref() == Some(&failure.reason);
        if file.failures.iter().any(is_full_disk) {
            continue;
        }
        // When the compilers reject a file, the first one's words are enough.
        let is_rejection = |reason: &str| reason.starts_with("it does not compile");
        let rejection = file.failures.iter().find(|own| is_rejection(&own.reason));
        // Flags that were lost are the likeliest cause of any other failure.
        if let Some(lost) =
            file.failures.first().filter(|first| first.analyzer == "flawlab" && rejection.is_some())
        {
            causes.entry((String::new(), lost.reason.clone())).or_default().push(file.path.clone());
            continue;
        }
        if let Some(header) = rejection.and_then(|own| missing_header(&own.reason)) {
            headers.insert(header);
            lacking.push(file.path.clone());
            continue;
        }
        for failure in rejection.map_or(&file.failures[..], std::slice::from_ref) {
            let (reason, line) = match failure
                .reason
                .split_once(": line ")
                .and_then(|(what, rest)| Some((what, rest.split_once(": ")?)))
            {
                Some((what, (line, detail))) => (format!("{what}: {detail}"), format!(":{line}")),
                None => (failure.reason.clone(), String::new()),
            };
            let by = if rejection.is_some() || failure.analyzer == "flawlab" {
                String::new()
            } else {
                format!(" by {}", failure.analyzer)
            };
            causes.entry((by, reason)).or_default().push(format!("{}{line}", file.path));
        }
    }
    if !lacking.is_empty() {
        let headers = Vec::from_iter(headers).join(", ");
        causes.insert((String::new(), format!("it does not compile without {headers}")), lacking);
    }
    for ((by, reason), files) in &causes {
        writeln!(
            out,
            "{}\n    {}",
            printable(&format!("Not analysed{by}: {}", some_of(files))),
            printable(reason)
        )?;
    }
    if causes.keys().any(|(_, reason)| reason.starts_with("it does not compile")) {
        writeln!(
            out,
            "A compile_commands.json, or -I and -D, tell the analyzers how the files are built."
        )?;
    }
    if causes.is_empty() { Ok(()) } else { writeln!(out) }
}

fn write_opinions(out: &mut dyn Write, functions: &[Opinion], top: usize) -> io::Result<()> {
    let count = |flagged| functions.iter().filter(|own| own.flagged == flagged).count();
    let (all, flagged, failed) =
        (counted(functions.len(), "function"), count(Some(true)), count(None));
    writeln!(
        out,
        "The model flags {flagged} of {all}, and gave no verdict on {failed}. That is its opinion, and no finding."
    )?;
    for own in functions.iter().filter(|own| own.flagged.is_some()).take(top) {
        let mut facts =
            vec![if own.flagged == Some(true) { "flagged" } else { "not flagged" }.to_owned()];
        facts.extend(own.score.map(|score| format!("score {score:.3}")));
        facts.extend(own.severity.map(|severity| format!("{severity:?} severity").to_lowercase()));
        let lines = Vec::from_iter(own.lines.iter().map(u32::to_string));
        facts.extend((!lines.is_empty()).then(|| format!("lines {}", lines.join(", "))));
        writeln!(
            out,
            "{}",
            printable(&format!(
                "{}:{}: {}: {}",
                own.path,
                own.line,
                own.function,
                facts.join("; ")
            ))
        )?;
        own.description.iter().try_for_each(|text| writeln!(out, "    {}", printable(text)))?;
    }
    writeln!(out)
}
