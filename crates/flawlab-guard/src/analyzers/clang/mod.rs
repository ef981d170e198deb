//! `clang --analyze`, which is run once for its usual checkers and once for taint analysis.

mod checkers;
mod instrument;
mod review;
mod run;
mod taint;

use std::sync::OnceLock;

use flawlab_core::finding::{Cwe, Finding};

use self::checkers::Checkers;
use self::run::run_analyzer;
use super::analyzer::{Analyzer, KnownAnalyzer};
use super::error::AnalyzerError;
use super::job::{AnalysisJob, AnalyzerReport};
use super::program::{Program, WorkDir, install_advice};
use super::standards::clang_standards;
use crate::{BuildContext, parallel};

/// clang names no CWE, so one is chosen by a part of the checker's name and a part of the message.
/// The first row that fits counts.
const CWES: [(&str, &str, u32); 28] = [
    ("", "Potential leak", 401),
    ("", "Potential memory leak", 401),
    ("", "never closed", 775),
    ("Stream", "already closed", 910),
    ("", "after it is freed", 416),
    ("", "after it is released", 416),
    ("", "released memory", 415),
    ("", "should be deallocated by", 762),
    ("", "is offset by", 761),
    ("", "not memory allocated", 590),
    ("", "garbage", 457),
    ("", "ninitialized", 457),
    ("uninitialized", "", 457),
    ("Null", "", 476),
    ("", "null pointer", 476),
    ("", "null dereference", 476),
    ("", "might be NULL", 476),
    ("DivideZero", "", 369),
    ("StackAddressEscape", "", 562),
    ("ArrayBound", "", 119),
    ("cstring.OutOfBounds", "", 119),
    ("insecureAPI.gets", "", 242),
    ("insecureAPI.mk", "", 377),
    ("insecureAPI", "", 676),
    ("MallocSizeof", "", 131),
    ("VLASize", "", 129),
    ("", "shift", 1335),
    ("InnerPointer", "", 416),
];

pub(super) struct Clang {
    program: Program,
    checkers: OnceLock<Checkers>,
}

impl KnownAnalyzer for Clang {
    const NAME: &'static str = "clang";
    const IS_COMPILER: bool = true;

    fn how_to_install() -> String {
        install_advice(
            Self::NAME,
            "Install it with `apt install clang`, `dnf install clang` or `xcode-select --install`",
        )
    }

    fn find() -> Option<Self> {
        Some(Self { program: Program::find(Self::NAME)?, checkers: OnceLock::new() })
    }
}

impl Analyzer for Clang {
    fn version(&self) -> &str {
        self.program.version()
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.program)
    }

    fn standards(&self, context: &BuildContext) -> Vec<Vec<String>> {
        clang_standards(context)
    }

    fn analyse(&self, job: &AnalysisJob<'_>) -> Result<AnalyzerReport, AnalyzerError> {
        let checkers = self.checkers.get_or_init(|| Checkers::of(&self.program));
        let (flaws, tainted) = parallel::join(
            || flaws(&self.program, checkers, job),
            || taint::analyse(&self.program, checkers, job),
        );
        let mut report = AnalyzerReport { findings: flaws?, error: None };
        match tainted {
            Ok(findings) => report.findings.extend(findings),
            Err(error) => report.error = Some(error.or_lack_of_space()),
        }
        Ok(report)
    }

    fn preprocessor_arguments(&self, job: &AnalysisJob<'_>) -> Option<Vec<String>> {
        Some(job.compiler_arguments(&["-E", "-w"]))
    }
}

/// The findings of every checker but that of taint.
fn flaws(
    clang: &Program,
    checkers: &Checkers,
    job: &AnalysisJob<'_>,
) -> Result<Vec<Finding>, AnalyzerError> {
    let options = [
        format!("-analyzer-checker={}", checkers.wanted.join(",")),
        format!("-analyzer-disable-checker={}", checkers.unwanted.join(",")),
    ];
    let reports = run_analyzer(clang, job, &WorkDir::new(job)?, &[], &options)?;
    let mut findings = Vec::from_iter(reports.into_iter().map(with_cwe));
    // The rest of that checker is about reading on after the end of a file, which is harmless.
    findings.retain(|finding| finding.cwe.is_some() || !finding.rule.ends_with("unix.Stream"));
    // A call on a descriptor that was never opened merely fails.
    findings.retain(|finding| !finding.message.contains("is -1 but should be"));
    Ok(findings)
}

fn with_cwe(finding: Finding) -> Finding {
    let fits = |(checker, words, _): &&(&str, &str, u32)| {
        finding.rule.contains(checker) && finding.message.contains(words)
    };
    Finding { cwe: CWES.iter().find(fits).map(|&(.., cwe)| Cwe(cwe)), ..finding }
}
