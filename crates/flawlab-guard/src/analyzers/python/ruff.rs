//! Ruff's security rules.

use flawlab_core::finding::Finding;
use flawlab_lang::Language;
use serde_json::Value;

use super::checks::flaws;
use crate::Trust;
use crate::analyzers::analyzer::{Analyzer, KnownAnalyzer, SelfTest};
use crate::analyzers::columns::Columns;
use crate::analyzers::error::AnalyzerError;
use crate::analyzers::job::{AnalysisJob, AnalyzerReport};
use crate::analyzers::json::{number, text};
use crate::analyzers::program::{Program, WorkDir, install_advice};

const REPORT: &str = "report.json";

pub(in crate::analyzers) struct Ruff {
    program: Program,
}

impl KnownAnalyzer for Ruff {
    const NAME: &'static str = "ruff";
    const LANGUAGES: &'static [Language] = &[Language::Python];

    fn how_to_install() -> String {
        install_advice(Self::NAME, "Install it with `pipx install ruff` or `pip install ruff`")
    }

    fn find() -> Option<Self> {
        Some(Self { program: Program::find(Self::NAME)? })
    }
}

impl Analyzer for Ruff {
    fn version(&self) -> &str {
        self.program.version()
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.program)
    }

    fn analyse(&self, job: &AnalysisJob<'_>) -> Result<AnalyzerReport, AnalyzerError> {
        let folder = WorkDir::new(job)?;
        let output = folder.run(&self.program, &arguments(job))?;
        if !output.succeeded {
            return Err(AnalyzerError::Failed { first_line: output.first_line() });
        }
        let records: Vec<Value> = folder
            .read_json(REPORT)
            .ok_or_else(|| AnalyzerError::NoReport { first_line: output.first_line() })?;
        let columns = Columns::of(job.text);
        let findings = Vec::from_iter(records.iter().map(|it| columns.in_bytes(finding(it))));
        // Each version has another code for a syntax error, and none starts as a rule's does.
        if let Some(error) = findings.iter().find(|finding| !finding.rule.starts_with('S')) {
            let error = job.compile_error(job.file_name(), error.line, &error.message);
            return Err(AnalyzerError::InvalidPython(error));
        }
        Ok(AnalyzerReport { findings: flaws(findings, job), error: None })
    }

    fn follows_flags(&self) -> bool {
        false
    }

    fn self_test(&self) -> Option<SelfTest> {
        Some(super::self_test())
    }
}

fn arguments(job: &AnalysisJob<'_>) -> Vec<String> {
    let mut arguments = vec!["check", "--isolated", "--no-cache", "--exit-zero", "--select", "S"];
    if job.context.trust != Trust::Suppressions {
        arguments.push("--ignore-noqa");
    }
    arguments.extend(["--output-format", "json", "--output-file", REPORT, job.file_name()]);
    arguments.into_iter().map(str::to_owned).collect()
}

fn finding(record: &Value) -> Finding {
    Finding {
        line: number(&record["location"]["row"]),
        column: number(&record["location"]["column"]),
        message: text(&record["message"]).to_owned(),
        rule: text(&record["code"]).to_owned(),
        ..Finding::default()
    }
}
