//! The report. Its JSON form is a contract: add keys, and rename none.

mod across;
mod probe;
mod scored;
mod summary;

use flawlab_run::Warning;
use serde::Serialize;

pub use across::{Agreement, AroundCutoff, Choice, Comparison, Effect, RelatedEffect, Sweep};
pub use probe::{ChosenProbe, LayerResult, ProbeResult, SteeringResult};
pub use scored::{ConfusionMatrix, Robustness, Scored, Slice, Standing, UNANSWERED, descriptor};
pub use summary::{Summary, SummaryComparison};

/// The version of the report's JSON form.
pub const FORMAT: u32 = 1;

/// Holds all that was computed from some runs.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    pub format: u32,
    /// The results by task, and then in the order in which the runs and their models were named.
    pub results: Vec<Scored>,
    /// Where `results` are scored against other labels, these are scored against the labels that the
    /// runs were made with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub original_results: Vec<Scored>,
    pub comparisons: Vec<Comparison>,
    /// There is one for each set of results that differ only by seed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub summaries: Vec<Summary>,
    /// These stand in for `comparisons` on each task and data that has a summary.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub summary_comparisons: Vec<SummaryComparison>,
    /// There is one for each result that was scored with `--cutoff`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cutoff: Vec<AroundCutoff>,
    /// There is one for each model and task that was asked with `--related compare`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<RelatedEffect>,
    pub agreement: Vec<Agreement>,
    pub protocol_effects: Vec<Effect>,
    /// There is one for each run of `probe` that has fitted its probes.
    pub probes: Vec<ProbeResult>,
    pub warnings: Vec<Warning>,
    /// So many of the first warnings belong above the scores, whichever task they are about.
    #[serde(skip)]
    pub leading_warnings: usize,
    /// So many of the last warnings seldom change a conclusion.
    #[serde(skip)]
    pub minor_warnings: usize,
    pub resamples: usize,
}

impl Report {
    /// The result of each readout of a probed model. The probe's is the last.
    pub fn readouts(&self, probed: &ProbeResult) -> Vec<&Scored> {
        let in_run = self.results.iter().filter(|result| result.run_index == probed.run_index);
        in_run.filter(|result| result.readout.is_some()).collect()
    }
}
