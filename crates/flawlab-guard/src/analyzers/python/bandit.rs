//! Bandit, which parses Python with the interpreter that it is installed in.

use flawlab_core::finding::{Cwe, Finding};
use flawlab_lang::Language;
use serde::Deserialize;
use serde_json::Value;

use super::checks::flaws;
use crate::analyzers::analyzer::{Analyzer, KnownAnalyzer, SelfTest};
use crate::analyzers::error::AnalyzerError;
use crate::analyzers::job::{AnalysisJob, AnalyzerReport};
use crate::analyzers::json::{number, text};
use crate::analyzers::program::{Program, WorkDir, install_advice};
use crate::{CompileError, Trust};

const REPORT: &str = "report.json";
/// It logs this when one of its checks crashes, and then reports as if nothing had happened.
const CRASHED_CHECK: &str = "Bandit internal error";

pub(in crate::analyzers) struct Bandit {
    program: Program,
}

#[derive(Deserialize)]
struct Report {
    /// The files that it could not parse. They do not change its exit status.
    errors: Vec<Value>,
    results: Vec<Value>,
}

impl KnownAnalyzer for Bandit {
    const NAME: &'static str = "bandit";
    const LANGUAGES: &'static [Language] = &[Language::Python];

    fn how_to_install() -> String {
        install_advice(Self::NAME, "Install it with `pipx install bandit` or `pip install bandit`")
    }

    fn find() -> Option<Self> {
        Some(Self { program: Program::find(Self::NAME)? })
    }
}

impl Analyzer for Bandit {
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
        let Report { errors, results } = folder
            .read_json(REPORT)
            .ok_or_else(|| AnalyzerError::NoReport { first_line: output.first_line() })?;
        if let Some(error) = errors.first() {
            let message = text(&error["reason"]).to_owned();
            return Err(AnalyzerError::CannotParse(CompileError { line: None, message }));
        }
        let crash = output.stderr.lines().find(|line| line.contains(CRASHED_CHECK));
        let error =
            crash.map(|line| AnalyzerError::Failed { first_line: Some(format!("{line:.200}")) });
        Ok(AnalyzerReport { findings: flaws(results.iter().map(finding).collect(), job), error })
    }

    fn follows_flags(&self) -> bool {
        false
    }

    fn self_test(&self) -> Option<SelfTest> {
        Some(super::self_test())
    }
}

fn arguments(job: &AnalysisJob<'_>) -> Vec<String> {
    let mut arguments = vec!["--quiet", "--exit-zero", "--format", "json", "--output", REPORT];
    if job.context.trust != Trust::Suppressions {
        arguments.push("--ignore-nosec");
    }
    arguments.push(job.file_name());
    arguments.into_iter().map(str::to_owned).collect()
}

fn finding(result: &Value) -> Finding {
    let cwe = number(&result["issue_cwe"]["id"]);
    // For these it names the line of an argument, and the column of the call.
    let is_of_call = matches!(text(&result["test_id"]).get(..3), Some("B20" | "B50"))
        || matches!(text(&result["test_id"]), "B602" | "B609");
    let start = result["line_range"].get(0).filter(|_| is_of_call);
    Finding {
        line: number(start.unwrap_or(&result["line_number"])),
        column: number(&result["col_offset"]).saturating_add(1),
        cwe: (cwe > 0).then_some(Cwe(cwe)),
        message: text(&result["issue_text"]).to_owned(),
        rule: text(&result["test_id"]).to_owned(),
        ..Finding::default()
    }
}
