//! Why a message from the editor has no result.

use std::error::Error;

use flawlab_core::ModelError;
use flawlab_guard::scan::ScanError;
use gen_lsp_types::Uri;
use lsp_server::ErrorCode;
use serde_json::Value;

/// Why a request failed, or a notification was ignored. The editor may show the message to the user.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RequestError {
    #[error("a message may have {limit_mib} MiB at most")]
    TooLarge { limit_mib: u64 },
    #[error(transparent)]
    NotJson(serde_json::Error),
    #[error("it is no JSON-RPC message")]
    NotJsonRpc(#[source] serde_json::Error),
    #[error("`initialize` comes first.")]
    NotInitialized,
    #[error("The server has shut down.")]
    ShutDown,
    #[error("flawlab does not answer {method}.")]
    UnknownMethod { method: String },
    #[error("flawlab has no command {command}.")]
    UnknownCommand { command: Value },
    #[error(transparent)]
    InvalidParams(#[from] serde_json::Error),
    #[error("the document has no text")]
    NoText,
    #[error("{uri} is not open as C or C++.")]
    NotOpen { uri: Uri },
    #[error("The file changed in the meantime, so nothing was applied.")]
    Outdated,
    #[error("It was cancelled.")]
    Cancelled,
    #[error("There is no {noun} to ask. {cause}")]
    NoModel {
        noun: &'static str,
        #[source]
        cause: Box<dyn Error + Send + Sync>,
    },
    /// The model was asked and gave no reply, for the reason that its client recorded.
    #[error("{reason}")]
    NoReply { reason: String },
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Guard(#[from] ScanError),
}

impl RequestError {
    pub(crate) fn code(&self) -> ErrorCode {
        match self {
            Self::NotJson(_) => ErrorCode::ParseError,
            Self::TooLarge { .. } | Self::NotJsonRpc(_) | Self::ShutDown => {
                ErrorCode::InvalidRequest
            }
            Self::NotInitialized => ErrorCode::ServerNotInitialized,
            Self::UnknownMethod { .. } => ErrorCode::MethodNotFound,
            Self::UnknownCommand { .. } | Self::InvalidParams(_) => ErrorCode::InvalidParams,
            Self::Outdated => ErrorCode::ContentModified,
            Self::Cancelled => ErrorCode::RequestCanceled,
            Self::NoText
            | Self::NotOpen { .. }
            | Self::NoModel { .. }
            | Self::NoReply { .. }
            | Self::Model(_)
            | Self::Guard(_) => ErrorCode::RequestFailed,
        }
    }
}
