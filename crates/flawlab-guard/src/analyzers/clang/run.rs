//! One run of clang's analyzer.

use flawlab_core::finding::Finding;

use crate::analyzers::doubt::is_doubtful;
use crate::analyzers::error::AnalyzerError;
use crate::analyzers::job::AnalysisJob;
use crate::analyzers::program::{Program, WorkDir};
use crate::analyzers::sarif::Log;

/// Runs the analyzer, with `flags` for the compiler and `options` for the analyzer itself.
pub(super) fn run_analyzer(
    clang: &Program,
    job: &AnalysisJob<'_>,
    folder: &WorkDir<'_>,
    flags: &[&str],
    options: &[String],
) -> Result<Vec<Finding>, AnalyzerError> {
    let mut all = vec![
        "--analyze",
        "-fno-caret-diagnostics",
        "--analyzer-output",
        "sarif",
        "-o",
        "log.sarif",
    ];
    all.extend(flags);
    all.extend(options.iter().flat_map(|option| ["-Xanalyzer", option]));
    let output = folder.run(clang, &job.compiler_arguments(&all))?;
    output.require_success(job)?;
    let diagnostics = folder
        .read_json::<Log>("log.sarif")
        .and_then(|log| log.diagnostics(job))
        .ok_or_else(|| AnalyzerError::NoReport { first_line: output.first_line() })?;
    let likely = diagnostics.into_iter().filter(|it| !is_doubtful(&it.finding, it.guesses, job));
    Ok(likely.map(|diagnostic| diagnostic.finding).collect())
}
