//! `gcc -fanalyzer`, and those of gcc's warnings that mean a flaw.
//!
//! Its analyzer is made for C, and misreads the standard library of C++. There it is asked only
//! about what clang does not check: the use of memory from `malloc` that may be null.

use flawlab_core::finding::{Cwe, Finding};
use serde_json::Value;

use super::run::{Job, Said, Trouble, is_origin, list, number, text};
use super::sarif;
use super::tool::Installed;
use crate::Language;

/// The first version that is asked for SARIF. Before it, SARIF can hide one diagnostic in another,
/// and after it JSON is gone.
const FIRST_WITH_SARIF: u32 = 15;
/// Shared among a file's lines, it gives the states that the analyzer may keep for each block.
const BUDGET_IN_LINES: usize = 30_000;
const ALLOCATORS: [&str; 5] = ["malloc", "calloc", "realloc", "strdup", "strndup"];
/// A call on a descriptor that is not ready merely fails. Only later versions report that, and they
/// would fail programs that earlier ones pass.
const HARMLESS: [&str; 2] = ["-Wanalyzer-fd-use-without-check", "-Wanalyzer-fd-phase-mismatch"];
const TOO_COMPLEX: &str = "-Wanalyzer-too-complex";

/// The compiler's own warnings that mean a flaw, and the analyzer's for which it names no CWE.
const CWES: [(&str, u32); 11] = [
    ("-Wstringop-overflow", 787),
    ("-Wstringop-overread", 125),
    ("-Wformat-overflow", 787),
    ("-Warray-bounds", 788),
    ("-Wreturn-local-addr", 562),
    ("-Wfree-nonheap-object", 590),
    ("-Wformat-security", 134),
    ("-Wanalyzer-use-of-pointer-in-stale-stack-frame", 562),
    ("-Wanalyzer-double-fclose", 1341),
    ("-Wanalyzer-shift-count", 1335),
    ("-Wanalyzer-overlapping-buffers", 475),
];

pub(super) fn analyse(gcc: &Installed, job: &Job<'_>) -> Result<Said, Trouble> {
    let is_sarif = gcc.major_version() >= FIRST_WITH_SARIF;
    let format = format!("-fdiagnostics-format={}", if is_sarif { "sarif-stderr" } else { "json" });
    // With its own budget of 5 it gives up on one small program in eight. A large file cannot afford more.
    let budget = (BUDGET_IN_LINES / job.text.lines().count().max(1)).clamp(10, 200);
    let budget = format!("--param=analyzer-bb-explosion-factor={budget}");
    let is_c = job.context.language == Language::C;
    let analyzer = match is_c {
        true => &["-fanalyzer", &budget, TOO_COMPLEX][..],
        false if allocates(job.text) => &["-fanalyzer"],
        false => &[],
    };
    // `-fsyntax-only` would turn the analyzer off, and `-c` would let `.incbin` read any file.
    let output = if cfg!(unix) { "/dev/null" } else { "unit.s" };
    let flags =
        [analyzer, &["-Wformat", "-Wformat-security", &format, "-S", "-o", output]].concat();
    let ran = job.folder("")?.run(&gcc.program, job.compiler_arguments(&flags))?;

    // Plain lines such as "compilation terminated." can stand around the JSON.
    let start = ran
        .stderr
        .match_indices(['[', '{'])
        .map(|(at, _)| at)
        .find(|&at| at == 0 || ran.stderr[..at].ends_with('\n'));
    let json = start.and_then(|at| {
        serde_json::Deserializer::from_str(&ran.stderr[at..]).into_iter::<Value>().next()?.ok()
    });
    let all = json
        .and_then(|json| if is_sarif { sarif::results(&json, job) } else { diagnostics(&json) });
    let all = all.ok_or_else(|| ran.failure("its output could not be read"))?;
    if !ran.succeeded {
        let errors = all.iter().filter(|(_, is_error)| *is_error);
        return Err(ran.rejection(errors.map(|(own, _)| {
            job.error(own.file.as_deref().unwrap_or_default(), own.line, &own.message)
        })));
    }

    let mut said = Said::default();
    for (mut finding, _) in all {
        let known = CWES.iter().find(|(option, _)| finding.rule.starts_with(option));
        finding.cwe = finding.cwe.or(known.map(|&(_, cwe)| Cwe(cwe)));
        if finding.rule == TOO_COMPLEX {
            // Leaving one path is part of any analysis, but this leaves whole functions unread.
            if finding.message.contains("bailed out") {
                said.trouble = Some(Trouble::Failed(
                    "it gave up part of the way, as the file is too complex".into(),
                ));
            }
        } else if finding.rule.starts_with("-Wanalyzer-") {
            if is_c && !HARMLESS.contains(&&*finding.rule) || is_unchecked_allocation(&finding, job)
            {
                said.findings.push(finding);
            }
        } else if known.is_some() && (is_c || !is_in_cpp_library(&finding)) {
            said.findings.push(finding);
        }
    }
    Ok(said)
}

fn allocates(code: &str) -> bool {
    flawlab_code::tokens(code).any(|name| ALLOCATORS.contains(&name))
}

fn is_unchecked_allocation(finding: &Finding, job: &Job<'_>) -> bool {
    let origin =
        finding.origin.and_then(|line| job.text.lines().nth(line.checked_sub(1)? as usize));
    finding.rule.contains("possible-null") && job.holds(finding) && origin.is_some_and(allocates)
}

fn is_in_cpp_library(finding: &Finding) -> bool {
    finding.file.as_ref().is_some_and(|file| file.contains("/include/c++/"))
}

/// Each diagnostic, and whether it is an error.
fn diagnostics(json: &Value) -> Option<Vec<(Finding, bool)>> {
    let read = |diagnostic: &Value| {
        let caret = &diagnostic["locations"][0]["caret"];
        let origin =
            list(&diagnostic["path"]).iter().rev().find(|own| is_origin(text(&own["description"])));
        let finding = Finding {
            file: caret["file"].as_str().map(str::to_owned),
            line: number(&caret["line"]),
            column: number(caret.get("byte-column").unwrap_or(&caret["column"])),
            cwe: Some(Cwe(number(&diagnostic["metadata"]["cwe"]))).filter(|cwe| cwe.0 > 0),
            message: text(&diagnostic["message"]).to_owned(),
            rule: text(&diagnostic["option"]).trim_end_matches('=').to_owned(),
            origin: origin.map(|event| number(&event["location"]["line"])),
            ..Finding::default()
        };
        (finding, text(&diagnostic["kind"]).ends_with("error"))
    };
    // A diagnostic that gcc gives in one group with another is written as that one's child.
    let all =
        json.as_array()?.iter().flat_map(|own| std::iter::once(own).chain(list(&own["children"])));
    Some(all.map(read).collect())
}
