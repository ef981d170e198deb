//! One text to analyse, and what an analyzer reports on it.

use std::path::Path;

use flawlab_core::Cancel;
use flawlab_core::finding::Finding;
use flawlab_lang::Language;
use flawlab_process::Bounds;

use super::columns::Columns;
use super::error::AnalyzerError;
use crate::{BuildContext, CompileError};

/// A flaw that is added after the text for analyzers that can fail in silence. One that does not
/// report it has not read the file.
pub(super) const CANARY: &str =
    "\n\nint flawlab_canary(void) { int *flawlab_null = 0; return *flawlab_null; }\n";

/// A text to analyse, with its flags and its limits.
#[derive(Clone, Copy)]
pub(super) struct AnalysisJob<'a> {
    /// Its suppressions have been stripped already.
    pub text: &'a str,
    pub context: &'a BuildContext,
    /// The flags that choose the language's standard. They come before the context's flags.
    pub standard_flags: &'a [String],
    pub bounds: Bounds,
    pub cancel: &'a Cancel,
}

/// What one analyzer found in one text.
#[derive(Default)]
pub(super) struct AnalyzerReport {
    /// Their columns count bytes, and their files are named as the analyzer spelt them.
    pub findings: Vec<Finding>,
    /// Why these may not be all the findings.
    pub error: Option<AnalyzerError>,
}

impl From<AnalyzerError> for AnalyzerReport {
    fn from(error: AnalyzerError) -> Self {
        Self { findings: Vec::new(), error: Some(error) }
    }
}

impl<'a> AnalysisJob<'a> {
    pub(super) fn new(
        text: &'a str,
        context: &'a BuildContext,
        bounds: Bounds,
        cancel: &'a Cancel,
    ) -> Self {
        Self { text, context, standard_flags: &[], bounds, cancel }
    }

    /// The name under which analyzers see the text.
    pub(super) fn file_name(&self) -> &'static str {
        match self.context.language() {
            Language::Python => "flawlab-unit.py",
            Language::Cpp => "flawlab-unit.cpp",
            _ => "flawlab-unit.c",
        }
    }

    /// Whether a path that an analyzer printed names the text, and not a header.
    pub(super) fn is_main_file(&self, file: &str) -> bool {
        Path::new(file).file_name() == Some(self.file_name().as_ref())
    }

    /// Whether the finding lies in the text, and not in a header.
    pub(super) fn holds(&self, finding: &Finding) -> bool {
        finding.file.as_ref().is_some_and(|file| self.is_main_file(file))
    }

    /// The arguments with which gcc or clang reads the text, with `flags` among them.
    pub(super) fn compiler_arguments(&self, flags: &[&str]) -> Vec<String> {
        let input = ["-x", self.context.language_flag(), self.file_name()];
        let mut arguments = self.standard_flags.to_vec();
        arguments.extend(self.context.compiler_flags());
        arguments.extend(flags.iter().chain(&input).map(|&flag| flag.to_owned()));
        arguments
    }

    pub(super) fn compile_error(&self, file: &str, line: u32, message: &str) -> CompileError {
        if self.is_main_file(file) {
            CompileError { line: Some(line), message: message.to_owned() }
        } else {
            CompileError { line: None, message: format!("{file}:{line}: {message}") }
        }
    }

    /// Takes the [`CANARY`] out of `findings`. If it is not among them, the report is incomplete.
    pub(super) fn without_canary(&self, mut findings: Vec<Finding>) -> AnalyzerReport {
        let last_line = self.text.lines().count() as u32;
        let count_with_canary = findings.len();
        findings.retain(|finding| finding.line <= last_line || !self.holds(finding));
        let error = (findings.len() == count_with_canary).then_some(AnalyzerError::MissedCanary);
        AnalyzerReport { findings, error }
    }

    /// Restates a finding in terms of the `original` text, with its column in characters.
    pub(super) fn in_original(
        &self,
        mut finding: Finding,
        analyzer: &str,
        original: &Columns<'_>,
    ) -> Finding {
        finding.file.take_if(|file| self.is_main_file(file));
        if finding.file.is_none() {
            finding = original.in_characters(finding);
        }
        Finding {
            analyzer: analyzer.to_owned(),
            line: finding.line.max(1),
            column: finding.column.max(1),
            ..finding
        }
    }
}
