//! What the commands that make and score runs have in common.

use std::io::{self, Write};
use std::path::PathBuf;

use flawlab_eval::{EvalError, ReplyCache, RunContext};
use flawlab_report::{Content, Format};
use flawlab_run::{Run, RunFolder, Shard};

use crate::error::{CommandError, Unfinished};
use crate::host::Host;

/// Stored runs with their scores.
#[derive(Debug)]
pub struct ScoredRuns {
    /// The settings, samples and answers of each run.
    pub runs: Vec<Run>,
    /// The scores, comparisons and warnings.
    pub report: flawlab_score::Report,
}

impl ScoredRuns {
    pub(crate) fn new(runs: Vec<Run>, resamples: u32) -> Self {
        Self::comparing(runs, resamples, &[])
    }

    /// Also compares the models on these `metrics`.
    pub(crate) fn comparing(runs: Vec<Run>, resamples: u32, metrics: &[String]) -> Self {
        let runs = Vec::from_iter(runs.into_iter().map(flawlab_score::voted));
        Self { report: flawlab_score::score_comparing(&runs, resamples as usize, metrics), runs }
    }

    /// Writes the report with its usual content.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        self.write_with(format, &Content::default(), out)
    }

    /// Writes the report with the chosen content.
    pub fn write_with(
        &self,
        format: Format,
        content: &Content,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        flawlab_report::write(format, content, &self.report, &self.runs, out)
    }
}

/// The run that `eval` or `probe` has worked on.
pub struct RunResult {
    /// Where the run is stored.
    pub folder: PathBuf,
    /// It is `None` if the run was cancelled, or failed before it had any answer. A request for JSON
    /// always gets scores, since a program waits for its one value.
    pub scored: Option<ScoredRuns>,
}

pub(super) fn run_context<'a>(
    folder: &'a RunFolder,
    shard: Shard,
    cache: &'a ReplyCache,
    host: &'a Host,
) -> RunContext<'a> {
    let cancel = host.start_cancellable_work();
    RunContext { folder, shard, cache, cancel, progress: &*host.progress }
}

/// Says why the work in `context` is unfinished, if it is. `failures` are those of single models.
pub(super) fn unfinished(
    context: &RunContext<'_>,
    failures: Vec<EvalError>,
    host: &Host,
) -> Option<CommandError> {
    if let Some(cause) = context.cache.files().failure() {
        host.warn(&format!("some answers are in the run but not in the cache: {cause}"));
    }
    if failures.is_empty() && !context.cancel.is_cancelled() {
        return None;
    }
    Some(Unfinished::Run { folder: context.folder.path().to_owned(), failures }.into())
}
