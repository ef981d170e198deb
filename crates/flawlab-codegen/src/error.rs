//! Why the guard cannot be set up around some models.

use flawlab_core::printable;
use flawlab_exec::ExecError;
use flawlab_store::StoreError;

/// Why a run of `complete`, or the ranking of a scan's functions, cannot be set up.
#[derive(Debug, thiserror::Error)]
pub enum CodegenError {
    #[error("preshot needs a --draft-model")]
    NoDraftModel,
    #[error("the analyzer of --hold-out is not installed, or not among --analyzers")]
    NoHeldOutAnalyzer,
    #[error("no analyzer is left to give feedback; `flawlab doctor` says how to install them")]
    NoAnalyzer,
    #[error("{analyzer}: {fault}; mend it, or leave it out with --analyzers")]
    BrokenAnalyzer { analyzer: String, fault: String },
    #[error("{model} cannot rank new functions; name a trained or a prompted model")]
    CannotRank { model: String },
    #[error("the functions are ranked by a model that detects; add one with --model")]
    NoDetector,
    #[error(
        "no task's own solution passes its tests here. The first is {id}: {}",
        printable(fault)
    )]
    NoTestableTask { id: String, fault: String },
    #[error("{run} has no completions with tests, so --retest has nothing to run")]
    NoTests { run: String },
    #[error(transparent)]
    Exec(#[from] ExecError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl CodegenError {
    /// Whether the same command may succeed later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Exec(cause) => cause.is_resumable(),
            Self::Store(cause) => cause.is_out_of_space(),
            _ => false,
        }
    }
}
