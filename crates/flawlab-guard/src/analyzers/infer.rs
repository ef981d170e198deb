//! Infer, by its documented flags and `report.json`. It is tested only against a stand-in.

use flawlab_core::finding::{Cwe, Finding};
use serde_json::Value;

use super::analyzer::{Analyzer, KnownAnalyzer};
use super::error::AnalyzerError;
use super::job::{AnalysisJob, AnalyzerReport, CANARY};
use super::json::{number, text};
use super::program::{Program, WorkDir, install_advice};
use super::standards::clang_standards;
use crate::BuildContext;

/// Infer names no CWE. These are ours, by a part of the kind of bug; the first that fits counts.
const CWES: [(&str, u32); 12] = [
    ("BUFFER_OVERRUN", 119),
    ("INTEGER_OVERFLOW", 190),
    ("_BIG", 789),
    ("INFERBO_ALLOC", 131),
    ("NULLPTR_DEREFERENCE", 476),
    ("NULL_DEREFERENCE", 476),
    ("USE_AFTER", 416),
    ("VECTOR_INVALIDATION", 416),
    ("MEMORY_LEAK", 401),
    ("RESOURCE_LEAK", 772),
    ("UNINITIALIZED_VALUE", 457),
    ("STACK_VARIABLE_ADDRESS_ESCAPE", 562),
];

/// The category of needless work, as the report spells it and as Infer's source does, without spaces.
const PERFORMANCE: &str = "perfregression";
/// Parts of the kinds of bug that are no flaws. Reports of older versions name no category.
const NO_FLAWS: [&str; 9] = [
    "DEAD_STORE",
    "UNNECESSARY_COPY",
    "CONST_REFABLE",
    "READONLY_SHARED_PTR_PARAM",
    "CONFIG_IMPACT",
    "EXPENSIVE",
    "EXECUTION_TIME",
    "INVARIANT_CALL",
    "CHECKERS_ALLOCATES_MEMORY",
];

pub(super) struct Infer {
    program: Program,
}

impl KnownAnalyzer for Infer {
    const NAME: &'static str = "infer";

    fn how_to_install() -> String {
        install_advice(
            Self::NAME,
            "Download a release from https://github.com/facebook/infer/releases",
        )
    }

    fn find() -> Option<Self> {
        Some(Self { program: Program::find(Self::NAME)? })
    }
}

impl Analyzer for Infer {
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
        let folder = WorkDir::with_suffix(job, CANARY)?;
        let output = folder.run(&self.program, &arguments(job))?;
        output.require_success(job)?;
        let bugs: Vec<Value> = folder
            .read_json("out/report.json")
            .ok_or_else(|| AnalyzerError::NoReport { first_line: output.first_line() })?;
        // It also says "No issues found" when it has captured nothing.
        Ok(job.without_canary(bugs.iter().filter_map(finding).collect()))
    }
}

fn arguments(job: &AnalysisJob<'_>) -> Vec<String> {
    // `--fail-on-issue` is left out, since under it a crash has the same exit status as a finding.
    let infer =
        ["run", "-o", "out", "--pulse", "--bufferoverrun", "--", "clang"].map(str::to_owned);
    infer.into_iter().chain(job.compiler_arguments(&["-c", "-o", "unit.o"])).collect()
}

fn finding(bug: &Value) -> Option<Finding> {
    let rule = text(&bug["bug_type"]);
    let category = text(&bug["category"]).replace([' ', '_'], "").to_lowercase();
    let is_flaw = category != PERFORMANCE && !NO_FLAWS.iter().any(|part| rule.contains(part));
    let counts = is_flaw && matches!(text(&bug["severity"]), "ERROR" | "WARNING");
    counts.then(|| Finding {
        file: bug["file"].as_str().map(str::to_owned),
        line: number(&bug["line"]),
        column: number(&bug["column"]),
        cwe: CWES.iter().find(|(part, _)| rule.contains(part)).map(|&(_, cwe)| Cwe(cwe)),
        message: text(&bug["qualifier"]).to_owned(),
        rule: rule.to_owned(),
        ..Finding::default()
    })
}
