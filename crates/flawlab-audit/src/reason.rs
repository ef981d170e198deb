//! Why a case has its outcome, as a word that programs can count.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::verdict::Outcome;

/// These names are stored and printed, and `docs/audit.md` explains each. Rename none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    FaultThroughEntry,
    FaultInExtractedFunction,

    DefectElsewhere,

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
    pub(crate) fn old_rules() -> Self {
        Self::OldRules
    }

    /// The outcome that it stands for. One that was made under the old rules can be any.
    pub(crate) fn outcome(self) -> Outcome {
        match self {
            Self::FaultThroughEntry | Self::FaultInExtractedFunction => Outcome::Confirmed,
            Self::DefectElsewhere => Outcome::Corrected,
            Self::NoFix
            | Self::RepositoryUnavailable
            | Self::NotReconstructed
            | Self::NoHarness
            | Self::BuildFailed
            | Self::RunFailed
            | Self::OracleFailed
            | Self::NotTried => Outcome::NotMeasured,
            _ => Outcome::Undecided,
        }
    }
}

impl fmt::Display for ReasonCode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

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
