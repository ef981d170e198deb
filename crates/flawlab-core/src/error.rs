//! The error that every model trait returns.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

/// A fault that stops a whole model. A fault of one request is a [`Stop`](crate::generator::Stop)
/// instead.
///
/// Each engine has typed errors of its own. This keeps one of them as its source, and adds the one
/// thing that callers need to know: whether trying again can help.
#[derive(Debug, Clone)]
pub struct ModelError {
    source: Arc<dyn Error + Send + Sync>,
    is_resumable: bool,
}

impl ModelError {
    /// The user must change something: an unknown model, a rejected key, a damaged checkpoint.
    pub fn invalid(source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { source: source.into().into(), is_resumable: false }
    }

    /// The same command can finish later: a dead server, a spent quota, a full disk.
    pub fn unavailable(source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { source: source.into().into(), is_resumable: true }
    }

    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        self.is_resumable
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(out)
    }
}

impl Error for ModelError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.source)
    }
}
