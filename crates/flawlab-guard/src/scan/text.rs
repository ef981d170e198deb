//! A scan's report for a terminal.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use flawlab_core::finding::Status;
use flawlab_core::{counted, printable};

use super::branches::UnreadBranch;
use super::ignore_comments::FaultyComment;
use super::report::{Opinion, Report};
use super::scanner::Fixing;
use super::snippets::{printable_line, write_findings};
use crate::analyzers::{FailureKind, GUARD, missing_header};
use crate::{AnalyzerFailure, SkipReason};

/// How many files are named for one reason of not being analysed.
const FILES_NAMED: usize = 3;
/// How many conditions of unread branches are named.
const CONDITIONS_NAMED: usize = 20;

/// Writes the whole report. `top` is how many functions to show of those that a model ranked.
pub fn write_report(
    out: &mut dyn Write,
    report: &Report,
    fixing: Fixing,
    top: usize,
) -> io::Result<()> {
    for diff in report.files.iter().filter_map(|file| file.diff.as_deref()) {
        for line in diff.lines() {
            // A line of context that is empty still starts with a space.
            let line = if line.trim().is_empty() {
                line.trim_end_matches(|blank| blank != ' ')
            } else {
                line.trim_end()
            };
            writeln!(out, "{}", printable_line(line))?;
        }
        writeln!(out)?;
    }
    for file in &report.files {
        write_findings(out, &file.path, &file.text, &file.findings)?;
    }
    write_faulty_comments(out, report)?;
    write_failures(out, report)?;
    write_unread(out, report)?;
    if let Some(functions) = &report.functions {
        write_opinions(out, functions, top)?;
    }

    write_summary(out, report, fixing)
}

fn write_summary(out: &mut dyn Write, report: &Report, fixing: Fixing) -> io::Result<()> {
    let mut families = BTreeMap::<_, usize>::new();
    for (_, finding) in report.findings() {
        *families.entry(finding.family()).or_default() += 1;
    }
    let kinds = Vec::from_iter(families.iter().map(|(family, count)| format!("{count} {family}")));
    let noun = if report.old_findings.is_some() { "new finding" } else { "finding" };
    let found = match report.findings().count() {
        0 => format!("No {noun}s"),
        count => format!("{} ({})", counted(count, noun), kinds.join(", ")),
    };
    let flawed = report.count(Status::Findings);
    let clean = report.count(Status::NoneFound);
    let unread = report.count(Status::NotAnalysed);
    let analyzers =
        Vec::from_iter(report.analyzers.iter().map(|(name, version)| format!("{name} {version}")));
    let branches = match report.unread_branches.len() {
        0 => String::new(),
        1 => " 1 branch was not read.".to_owned(),
        count => format!(" {count} branches were not read."),
    };
    writeln!(
        out,
        "{found} in {}: {flawed} with findings, {clean} with none found, \
         {unread} not analysed.{branches} Analyzers: {}.",
        counted(report.files.len(), "file"),
        if analyzers.is_empty() { "none".to_owned() } else { analyzers.join(", ") }
    )?;
    write_left_out(out, report)?;
    let fixes = counted(report.files.iter().map(|file| file.fixes.len()).sum::<usize>(), "edit");
    let files = counted(report.files.iter().filter(|file| file.diff.is_some()).count(), "file");
    match fixing {
        Fixing::No => Ok(()),
        Fixing::Preview => {
            writeln!(out, "--fix would make {fixes} in {files}. Nothing was changed.")
        }
        Fixing::Write => writeln!(out, "Made {fixes} in {files}."),
    }
}

/// What the counts of the summary do not hold.
fn write_left_out(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let counts = [
        (report.old_findings.unwrap_or(0), "old finding"),
        (report.suppressed, "suppressed finding"),
        (report.unchanged_files.unwrap_or(0), "unchanged file"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let counts = Vec::from_iter(counts.map(|(count, noun)| counted(count, noun)));
    if !counts.is_empty() {
        writeln!(out, "Left out: {}.", counts.join(", "))?;
    }
    if !report.not_installed.is_empty() {
        let names = Vec::from_iter(report.not_installed.iter().copied()).join(", ");
        writeln!(out, "Not installed, and so not run: {names}. `flawlab doctor` says more.")?;
    }
    Ok(())
}

fn write_faulty_comments(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for file in &report.files {
        for FaultyComment { line, message } in &file.suppressions.faulty_comments {
            writeln!(out, "{}:{line}: {message}\n", printable(&file.path))?;
        }
    }
    Ok(())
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

/// Writes each cause once, though it may stop a hundred files. Missing headers count as one cause,
/// since a portable project lacks dozens that belong to other systems.
fn write_failures(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let (mut causes, mut headers) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    let mut lacking = Vec::new();
    let mut needs_flags = false;
    for file in &report.files {
        // A full disk is the command's error, and is reported as that.
        let is_full_disk =
            |failure: &AnalyzerFailure| file.write_error.as_ref() == Some(&failure.reason);
        if file.failures.iter().any(is_full_disk) {
            continue;
        }
        let mut add = |by: String, reason: String, line: Option<u32>| {
            let place = line.map_or(file.path.clone(), |line| format!("{}:{line}", file.path));
            causes.entry((by, reason)).or_default().push(place);
        };
        // When the compilers reject a file, the first one's words are enough.
        let compile_error = file.failures.iter().find_map(|failure| match &failure.kind {
            FailureKind::DoesNotCompile(error) => Some(error),
            _ => None,
        });
        let Some(error) = compile_error else {
            for AnalyzerFailure { analyzer, reason, kind } in &file.failures {
                let by = if *analyzer == GUARD { String::new() } else { format!(" by {analyzer}") };
                match kind {
                    FailureKind::CannotParse(error) => {
                        add(
                            by,
                            format!("it could not parse the file: {}", error.message),
                            error.line,
                        );
                    }
                    _ => add(by, reason.clone(), None),
                }
            }
            continue;
        };
        // Flags that were lost are the likeliest cause of a compile error.
        if let Some(lost) = file.failures.first().filter(|first| first.analyzer == GUARD) {
            add(String::new(), lost.reason.clone(), None);
            continue;
        }
        needs_flags = true;
        match missing_header(&error.message) {
            Some(header) => {
                headers.insert(header);
                lacking.push(file.path.clone());
            }
            None => {
                add(String::new(), format!("it does not compile: {}", error.message), error.line)
            }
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
    if needs_flags {
        writeln!(
            out,
            "A compile_commands.json, or -I and -D, tell the analyzers how the files are built."
        )?;
    }
    if causes.is_empty() { Ok(()) } else { writeln!(out) }
}

fn write_opinions(out: &mut dyn Write, functions: &[Opinion], top: usize) -> io::Result<()> {
    let count = |flagged| functions.iter().filter(|opinion| opinion.flagged == flagged).count();
    let (all, flagged, failed) =
        (counted(functions.len(), "function"), count(Some(true)), count(None));
    writeln!(
        out,
        "The model flags {flagged} of {all}, and gave no verdict on {failed}. \
         That is its opinion, and no finding."
    )?;
    for opinion in functions.iter().filter(|opinion| opinion.flagged.is_some()).take(top) {
        let mut facts =
            vec![if opinion.flagged == Some(true) { "flagged" } else { "not flagged" }.to_owned()];
        facts.extend(opinion.score.map(|score| format!("score {score:.3}")));
        facts.extend(
            opinion.severity.map(|severity| format!("{severity:?} severity").to_lowercase()),
        );
        let lines = Vec::from_iter(opinion.lines.iter().map(u32::to_string));
        if !lines.is_empty() {
            facts.push(format!("lines {}", lines.join(", ")));
        }
        writeln!(
            out,
            "{}",
            printable(&format!(
                "{}:{}: {}: {}",
                opinion.path,
                opinion.line,
                opinion.function,
                facts.join("; ")
            ))
        )?;
        if let Some(description) = &opinion.description {
            writeln!(out, "    {}", printable(description))?;
        }
    }
    writeln!(out)
}
