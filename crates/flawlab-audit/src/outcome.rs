//! What an audit can conclude about a label.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What the audit concluded about one label. The variants are in order of strength.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseOutcome {
    /// The code could not be rebuilt or run.
    NotMeasured,
    /// The code ran and nothing was shown, which does not make it safe.
    Undecided,
    /// The defect that the commit fixed is in other code.
    Corrected,
    /// The function has a defect that its fix removes.
    Confirmed,
}

impl CaseOutcome {
    /// Every outcome, in the order in which reports list them.
    pub const ALL: [Self; 4] =
        [Self::Confirmed, Self::Corrected, Self::Undecided, Self::NotMeasured];

    /// The label that it establishes, where `true` is vulnerable.
    pub fn label(self) -> Option<bool> {
        match self {
            Self::Confirmed => Some(true),
            Self::Corrected => Some(false),
            Self::Undecided | Self::NotMeasured => None,
        }
    }
}

impl fmt::Display for CaseOutcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// How far a case has come. Each stage includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It is one of the audit's cases.
    Listed,
    /// Both revisions of its function were found.
    Found,
    Built,
    /// The function ran.
    Entered,
    /// Some of the code that the fix changed ran.
    ChangedCodeRun,
    Decided,
}
