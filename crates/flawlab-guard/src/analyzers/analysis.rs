//! What all the analyzers together report on one text.

use flawlab_core::finding::{Finding, Status};
use flawlab_lang::{Language, Source};
use serde::Serialize;

use super::error::AnalyzerError;
use super::merge::merge;
use crate::CompileError;
use crate::statements::Statements;

/// The name under which a failure is reported if it is no single analyzer's.
pub(crate) const GUARD: &str = "guard";

/// Why one analyzer did not read all of a text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AnalyzerFailure {
    pub analyzer: &'static str,
    pub reason: String,
    #[serde(skip)]
    pub(crate) kind: FailureKind,
}

/// The failures that a report treats specially.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// A compiler rejected the text, with this first error.
    DoesNotCompile(CompileError),
    /// An analyzer that is no compiler could not parse the text.
    CannotParse(CompileError),
    Other,
}

impl AnalyzerFailure {
    pub(super) fn of_guard(reason: impl ToString) -> Self {
        Self { analyzer: GUARD, reason: reason.to_string(), kind: FailureKind::Other }
    }

    pub(super) fn of_analyzer(analyzer: &'static str, error: &AnalyzerError) -> Self {
        let kind = match error {
            AnalyzerError::DoesNotCompile { first, .. } => {
                FailureKind::DoesNotCompile(first.clone())
            }
            AnalyzerError::CannotParse(cause) | AnalyzerError::InvalidPython(cause) => {
                FailureKind::CannotParse(cause.clone())
            }
            _ => FailureKind::Other,
        };
        Self { analyzer, reason: error.to_string(), kind }
    }
}

/// The findings on one text, and what kept any analyzer from reading it.
#[derive(Debug, Clone, Default)]
pub struct Analysis {
    /// The findings are sorted by file, line and column.
    pub findings: Vec<Finding>,
    /// The analyzers that read the whole text.
    pub analysed_by: Vec<&'static str>,
    pub failures: Vec<AnalyzerFailure>,
    /// The errors of gcc, or of clang where gcc did not read the text. In Python they are Ruff's.
    pub errors: Vec<CompileError>,
    /// Why an analyzer could not write its temporary files. It is among the failures too.
    pub lack_of_space: Option<String>,
}

impl Analysis {
    /// The analysis of a text that no analyzer could be given.
    pub fn failed(reason: impl ToString) -> Self {
        Self { failures: vec![AnalyzerFailure::of_guard(reason)], ..Self::default() }
    }

    /// One failure is enough to withhold a pass, since that analyzer may be the only one that can
    /// find a flaw.
    pub fn status(&self) -> Status {
        match (self.findings.is_empty(), self.failures.is_empty()) {
            (false, _) => Status::Findings,
            (true, false) => Status::NotAnalysed,
            (true, true) => Status::NoneFound,
        }
    }

    /// Combines two analyses of the same text, by other analyzers or under other flags.
    pub fn joined(mut self, mut other: Self) -> Self {
        other.analysed_by.retain(|analyzer| !self.analysed_by.contains(analyzer));
        other.failures.retain(|failure| !self.failures.contains(failure));
        self.findings.extend(other.findings);
        self.analysed_by.extend(other.analysed_by);
        self.failures.extend(other.failures);
        let errors = if self.errors.is_empty() { other.errors } else { self.errors };
        let lack_of_space = self.lack_of_space.or(other.lack_of_space);
        let findings = merge(self.findings, None);
        Self { findings, errors, lack_of_space, ..self }
    }

    /// Also merges the findings that analyzers put on different lines of one statement of `text`.
    pub fn merged_in(self, text: &str, language: Language) -> Self {
        let statements =
            (self.findings.len() > 1).then(|| Statements::of(Source::new(text, language)));
        Self { findings: merge(self.findings, statements.as_ref()), ..self }
    }
}
