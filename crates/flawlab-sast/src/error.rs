//! Why a text was not analysed.

use flawlab_graph::GraphError;

/// Why a text was not analysed.
#[derive(Debug, thiserror::Error)]
pub enum SastError {
    #[error("it was cancelled")]
    Cancelled,
    #[error(transparent)]
    Syntax(#[from] GraphError),
}
