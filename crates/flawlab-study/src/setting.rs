//! One value of one key of a job.

use serde::{Deserialize, Serialize};

/// One value of one key, as the study's file writes it and with the line that it stands on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub key: String,
    pub value: String,
    pub line: usize,
    /// The index of the job that makes what the value names.
    pub maker: Option<usize>,
}
