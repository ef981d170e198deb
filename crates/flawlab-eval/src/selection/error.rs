//! Why a data set gives a run nothing to ask.

use flawlab_core::Task;
use flawlab_data::DataError;
use flawlab_run::Cutoff;
use flawlab_tasks::spec;

/// Why the samples of a run cannot be selected.
#[derive(Debug, thiserror::Error)]
pub enum SelectionError {
    #[error(
        "--related needs samples that have `related` code, which `flawlab data mine` and `flawlab data \
         convert --related` give them"
    )]
    NoRelatedCode,
    #[error("the data has no split `{wanted}`; --split can be {}", known.join(", "))]
    UnknownSplit { wanted: String, known: Vec<String> },
    /// The hint comes from the reader of the data, and says how to get labels.
    #[error("{hint}")]
    NoLabels { hint: String },
    #[error("{}; --map names a column that holds it", no_truth(*task))]
    NoTruth { task: Task },
    #[error("no sample has the ground truth of any task")]
    NoTruthForAnyTask,
    #[error("the data has no pairs; --map names a column that holds `fixed` or `pair`")]
    NoPairs,
    #[error("--limit {limit} has no room for a whole pair")]
    LimitBelowPair { limit: usize },
    #[error("--transform has nothing to compare: {}", causes.join(". "))]
    NothingTransformed { causes: Vec<String> },
    #[error(
        "--cutoff {cutoff} needs samples on both sides, and {before} are before it, {after} after it and {undated} of unknown date; --map names a column that holds `date`"
    )]
    OneSided { cutoff: Cutoff, before: usize, after: usize, undated: usize },
    #[error(transparent)]
    Data(#[from] DataError),
}

pub(super) fn no_truth(task: Task) -> String {
    format!("no sample has the `{}` that {task} is scored against", spec(task).truth_field())
}
