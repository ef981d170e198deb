//! An audit's settings and budget. Both are stored in its folder.

use serde::{Deserialize, Serialize};

/// The settings that decide the evidence. A folder holds evidence for one value of this only.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AuditSettings {
    /// The fingerprint of the data set's samples.
    pub data_hash: String,
    /// Whether repositories are ignored, so that every case is built from its function's text.
    pub functions_only: bool,
    /// How often each build is run on each input.
    pub repeats: u32,
    pub seed: u64,
}

/// What may be spent on each case. A later command may raise it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct CaseBudget {
    pub attempts: usize,
    /// The time of all its builds and runs.
    pub seconds: u64,
    /// The tokens of a model that proposes its plans.
    pub tokens: u64,
}

impl Default for CaseBudget {
    fn default() -> Self {
        Self { attempts: 12, seconds: 1800, tokens: 500_000 }
    }
}

/// Changes to what may be spent on each case. `None` keeps the stored value, or else the default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct BudgetChanges {
    pub attempts: Option<usize>,
    pub seconds: Option<u64>,
    pub tokens: Option<u64>,
}

impl BudgetChanges {
    pub(crate) fn applied_to(self, stored: CaseBudget) -> CaseBudget {
        CaseBudget {
            attempts: self.attempts.unwrap_or(stored.attempts),
            seconds: self.seconds.unwrap_or(stored.seconds),
            tokens: self.tokens.unwrap_or(stored.tokens),
        }
    }
}
