//! Why a model cannot be probed.

use flawlab_eval::EvalError;
use flawlab_store::StoreError;

/// Why a run of `probe` cannot start or finish.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error(
        "the data has no pairs, and a probe is scored on pairs of a function and its fix; --map names \
         a column that holds `fixed` or `pair`"
    )]
    NoPairs,
    #[error("no pair under test fits the model's input: raise --max-input")]
    NoPairFits,
    #[error(
        "too few pairs: a probe with --folds {folds} needs pairs from {needed_groups} unrelated \
         groups, and {} has {pairs} that fit the model's input, from {groups}",
        if *in_training_data { "the training data, without the groups under test," } else { "the data" }
    )]
    TooFewPairs {
        folds: usize,
        needed_groups: usize,
        pairs: usize,
        groups: usize,
        in_training_data: bool,
    },
    #[error("--steer needs a model that answers in words, and {model} does not")]
    CannotSteer { model: String },
    #[error(transparent)]
    Eval(#[from] EvalError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl ProbeError {
    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Eval(source) => source.is_resumable(),
            Self::Store(source) => source.is_out_of_space(),
            _ => false,
        }
    }
}
