//! `gcc -fanalyzer`, and those of gcc's warnings that mean a flaw.
//!
//! Its analyzer is made for C, and misreads the standard library of C++. There it is asked only
//! about what clang does not check: the use of memory from `malloc` that may be null.

use std::sync::OnceLock;

use flawlab_core::finding::{Cwe, Finding};
use flawlab_lang::Language;
use serde::Deserialize;
use serde_json::Value;

use super::analyzer::{Analyzer, KnownAnalyzer};
use super::doubt::{guesses_in, is_doubtful};
use super::error::AnalyzerError;
use super::job::{AnalysisJob, AnalyzerReport};
use super::json::{list, number, text};
use super::origin::is_origin;
use super::program::{Program, WorkDir, install_advice, version_in};
use super::sarif::{Diagnostic, Log};
use super::standards::standards;
use crate::BuildContext;

/// The first version that is asked for SARIF. Before it, SARIF can hide one diagnostic in another,
/// and after it JSON is gone.
const FIRST_WITH_SARIF: u32 = 15;
/// Before this version, gcc only warns of implicit declarations and conversions, and has no flag to
/// allow them.
const FIRST_STRICT: u32 = 14;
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

pub(super) struct Gcc {
    program: Program,
    version: String,
    /// gcc is often installed without its compiler of C++.
    has_cpp: OnceLock<bool>,
}

impl KnownAnalyzer for Gcc {
    const NAME: &'static str = "gcc";
    const IS_COMPILER: bool = true;

    fn how_to_install() -> String {
        install_advice(
            Self::NAME,
            "Install version 10 or later with `apt install gcc`, `dnf install gcc` or \
             `brew install gcc`",
        )
    }

    fn find() -> Option<Self> {
        let program = Program::find(Self::NAME)?;
        let line = program.version_line();
        // On macOS, `gcc` is another name for clang.
        if line.contains("clang") {
            return None;
        }
        Some(Self { program, version: gcc_version_in(&line), has_cpp: OnceLock::new() })
    }
}

impl Analyzer for Gcc {
    fn version(&self) -> &str {
        &self.version
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.program)
    }

    fn reads(&self, language: Language) -> bool {
        let has_cpp =
            || self.program.query(&["-x", "c++", "-E", "-dM", "-"]).contains("__cplusplus");
        language != Language::Cpp || *self.has_cpp.get_or_init(has_cpp)
    }

    fn standards(&self, context: &BuildContext) -> Vec<Vec<String>> {
        if self.major_version() < FIRST_STRICT {
            standards(context, &[])
        } else {
            standards(context, &["-fpermissive".to_owned()])
        }
    }

    fn analyse(&self, job: &AnalysisJob<'_>) -> Result<AnalyzerReport, AnalyzerError> {
        let output = WorkDir::new(job)?.run(&self.program, &self.arguments(job))?;
        let diagnostics = self
            .parse(&output.stderr, job)
            .ok_or_else(|| AnalyzerError::UnreadableOutput { first_line: output.first_line() })?;
        if !output.succeeded {
            let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error);
            return Err(output.failure(errors.map(|Diagnostic { finding, .. }| {
                let file = finding.file.as_deref().unwrap_or_default();
                job.compile_error(file, finding.line, &finding.message)
            })));
        }
        Ok(report(diagnostics, job))
    }

    fn preprocessor_arguments(&self, job: &AnalysisJob<'_>) -> Option<Vec<String>> {
        Some(job.compiler_arguments(&["-E", "-w"]))
    }
}

impl Gcc {
    fn major_version(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    fn writes_sarif(&self) -> bool {
        self.major_version() >= FIRST_WITH_SARIF
    }

    fn arguments(&self, job: &AnalysisJob<'_>) -> Vec<String> {
        let format = if self.writes_sarif() { "sarif-stderr" } else { "json" };
        let format = format!("-fdiagnostics-format={format}");
        // With its default budget of 5 it gives up on one small program in eight. A large file
        // cannot afford much more.
        let budget = (BUDGET_IN_LINES / job.text.lines().count().max(1)).clamp(10, 200);
        let budget = format!("--param=analyzer-bb-explosion-factor={budget}");
        let mut flags = Vec::new();
        if !job.context.dialect.is_cpp() {
            flags.extend(["-fanalyzer", &budget, TOO_COMPLEX]);
        } else if allocates(job.text) {
            flags.push("-fanalyzer");
        }
        // `-fsyntax-only` would turn the analyzer off, and `-c` would let `.incbin` read any file.
        let output = if cfg!(unix) { "/dev/null" } else { "unit.s" };
        flags.extend(["-Wformat", "-Wformat-security", &format, "-S", "-o", output]);
        job.compiler_arguments(&flags)
    }

    fn parse(&self, stderr: &str, job: &AnalysisJob<'_>) -> Option<Vec<Diagnostic>> {
        // Plain lines such as "compilation terminated." can stand around the JSON.
        let mut brackets = stderr.match_indices(['[', '{']).map(|(at, _)| at);
        let start = brackets.find(|&at| at == 0 || stderr[..at].ends_with('\n'))?;
        let mut json = serde_json::Deserializer::from_str(&stderr[start..]);
        if self.writes_sarif() {
            return Log::deserialize(&mut json).ok()?.diagnostics(job);
        }
        let groups = Vec::<Value>::deserialize(&mut json).ok()?;
        // A diagnostic that gcc gives in one group with another is written as that one's child.
        let all =
            groups.iter().flat_map(|first| std::iter::once(first).chain(list(&first["children"])));
        Some(all.map(diagnostic).collect())
    }
}

/// gcc puts its version after its packager's, which is in brackets.
fn gcc_version_in(line: &str) -> String {
    version_in(line.rsplit_once(") ").map_or(line, |(_, rest)| rest))
}

/// Keeps the diagnostics that mean a flaw.
fn report(diagnostics: Vec<Diagnostic>, job: &AnalysisJob<'_>) -> AnalyzerReport {
    let is_cpp = job.context.dialect.is_cpp();
    let mut report = AnalyzerReport::default();
    for Diagnostic { mut finding, guesses, .. } in diagnostics {
        if finding.rule == TOO_COMPLEX {
            // Leaving one path is part of any analysis, but this leaves whole functions unread.
            if finding.message.contains("bailed out") {
                report.error = Some(AnalyzerError::TooComplex);
            }
            continue;
        }
        let known = CWES.iter().find(|(option, _)| finding.rule.starts_with(option));
        finding.cwe = finding.cwe.or(known.map(|&(_, cwe)| Cwe(cwe)));
        let is_flaw = if finding.rule.starts_with("-Wanalyzer-") {
            !is_cpp && !HARMLESS.contains(&&*finding.rule) || is_unchecked_allocation(&finding, job)
        } else {
            known.is_some() && !(is_cpp && is_in_cpp_library(&finding))
        };
        if is_flaw && !is_doubtful(&finding, guesses, job) {
            report.findings.push(finding);
        }
    }
    report
}

fn allocates(code: &str) -> bool {
    flawlab_lang::c::tokens(code).any(|name| ALLOCATORS.contains(&name))
}

fn is_unchecked_allocation(finding: &Finding, job: &AnalysisJob<'_>) -> bool {
    let origin =
        finding.origin.and_then(|line| job.text.lines().nth(line.checked_sub(1)? as usize));
    finding.rule.contains("possible-null") && job.holds(finding) && origin.is_some_and(allocates)
}

fn is_in_cpp_library(finding: &Finding) -> bool {
    finding.file.as_ref().is_some_and(|file| file.contains("/include/c++/"))
}

/// Reads one diagnostic in gcc's JSON format.
fn diagnostic(json: &Value) -> Diagnostic {
    let caret = &json["locations"][0]["caret"];
    let origin = list(&json["path"]).iter().rfind(|step| is_origin(text(&step["description"])));
    let cwe = number(&json["metadata"]["cwe"]);
    let finding = Finding {
        file: caret["file"].as_str().map(str::to_owned),
        line: number(&caret["line"]),
        column: number(caret.get("byte-column").unwrap_or(&caret["column"])),
        cwe: (cwe > 0).then_some(Cwe(cwe)),
        message: text(&json["message"]).to_owned(),
        rule: text(&json["option"]).trim_end_matches('=').to_owned(),
        origin: origin.map(|step| number(&step["location"]["line"])),
        ..Finding::default()
    };
    let guesses =
        list(&json["path"]).iter().map(|step| guesses_in(text(&step["description"]))).sum();
    Diagnostic { finding, is_error: text(&json["kind"]).ends_with("error"), guesses }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_not_the_packagers() {
        assert_eq!(gcc_version_in("gcc-12 (Debian 12.2.0-14+deb12u1) 12.2.0"), "12.2.0");
        assert_eq!(gcc_version_in("gcc (GCC) 15.1.1 20250425 (Red Hat 15.1.1-1)"), "15.1.1");
    }
}
