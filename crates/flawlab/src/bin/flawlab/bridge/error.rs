//! Why a call from Python fails.

use std::io;

use flawlab::commands::CommandError;

use super::call::CallError;

/// Why a call did not do all that it was asked.
#[derive(Debug, thiserror::Error)]
pub enum BridgeError {
    #[error(transparent)]
    Call(#[from] CallError),
    #[error(transparent)]
    Command(#[from] CommandError),
    #[error("cannot write the result: {0}")]
    Render(#[from] io::Error),
}
