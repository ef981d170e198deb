//! Why a case has its outcome, as a word that programs can count.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::outcome::CaseOutcome;

/// Why a case has its outcome. These names are stored and printed, so none may change, and
/// `docs/audit.md` explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    // Confirmed
    FaultThroughEntry,
    FaultInExtractedFunction,

    // Corrected
    DefectElsewhere,

    // Undecided
    NoFault,
    FaultInBoth,
    Flaky,
    FaultInHarness,
    FunctionNotEntered,
    BuiltDifferently,
    NoEntry,
    StaticFunction,
    NoReturnType,
    PrivateAccess,
    ConditionBroken,
    ConditionUnchecked,
    NotAttributed,
    RedundantFix,
    NeedsExplanation,
    CorrectionUnproven,
    OutOfTime,
    ControllerStopped,

    // Not measured
    NoFix,
    RepositoryUnavailable,
    NotReconstructed,
    NoHarness,
    BuildFailed,
    RunFailed,
    OracleFailed,
    NotTried,

    /// The outcome was stored in format 1, whose rules asked for no entry.
    OldRules,
}

impl ReasonCode {
    /// The code of a stored verdict or note that has none.
    pub(crate) fn old_rules() -> Self {
        Self::OldRules
    }

    /// The outcome that it stands for. One that was made under the old rules can be any.
    pub(crate) fn outcome(self) -> CaseOutcome {
        match self {
            Self::FaultThroughEntry | Self::FaultInExtractedFunction => CaseOutcome::Confirmed,
            Self::DefectElsewhere => CaseOutcome::Corrected,
            Self::NoFix
            | Self::RepositoryUnavailable
            | Self::NotReconstructed
            | Self::NoHarness
            | Self::BuildFailed
            | Self::RunFailed
            | Self::OracleFailed
            | Self::NotTried => CaseOutcome::NotMeasured,
            _ => CaseOutcome::Undecided,
        }
    }
}

impl fmt::Display for ReasonCode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// A reason as a code for programs and a text for people.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub code: ReasonCode,
    pub text: String,
}

impl Reason {
    pub(crate) fn new(code: ReasonCode, text: impl Into<String>) -> Self {
        Self { code, text: text.into() }
    }
}
