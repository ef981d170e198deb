//! flawlab's own static analyzer of C and C++. It needs no headers and no build.
//!
//! Internal to flawlab: nothing here is a stable interface.

use flawlab_core::Cancel;
use flawlab_core::finding::Finding;
use serde::{Deserialize, Serialize};

/// The version of the analyzer and its rules. It is raised whenever a text gets other findings.
pub const VERSION: &str = "1";

/// The rules that a user adds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {}

/// Why a text was not analysed.
#[derive(Debug, thiserror::Error)]
pub enum SastError {
    #[error("it was cancelled")]
    Cancelled,
}

/// The analyzer, with its own rules and the user's.
pub struct Sast {}

impl Sast {
    pub fn new(_added: &Rules) -> Self {
        Self {}
    }

    /// The findings in `text`, by line. Their columns count characters.
    pub fn analyse(&self, _text: &str, _cancel: &Cancel) -> Result<Vec<Finding>, SastError> {
        Ok(Vec::new())
    }
}
