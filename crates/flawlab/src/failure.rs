//! Why a command did not finish, and the exit status that says so.

use std::fmt::Display;
use std::process::ExitCode;

use flawlab_audit::AuditError;
use flawlab_data::DataError;
use flawlab_eval::EvalError;
use flawlab_guard::GuardError;
use flawlab_store::StoreError;
use flawlab_train::TrainError;

#[derive(Debug)]
pub enum Failure {
    /// The work is done, and has said what it found.
    Findings,
    /// Bad input or usage.
    Invalid(String),
    /// The same command can finish later.
    Unfinished(String),
    /// Nothing was found, but not everything was looked at.
    NotAnalysed(String),
}

impl Failure {
    fn new(is_resumable: bool, cause: impl Display) -> Self {
        if is_resumable { Self::Unfinished(cause.to_string()) } else { Self::invalid(cause) }
    }

    pub fn invalid(cause: impl Display) -> Self {
        Self::Invalid(cause.to_string())
    }

    pub fn status(&self) -> ExitCode {
        ExitCode::from(match self {
            Self::Findings => 1,
            Self::Invalid(_) => 2,
            Self::Unfinished(_) => 3,
            Self::NotAnalysed(_) => 4,
        })
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Findings => Ok(()),
            Self::Invalid(cause) | Self::Unfinished(cause) | Self::NotAnalysed(cause) => {
                out.write_str(cause)
            }
        }
    }
}

impl From<EvalError> for Failure {
    fn from(cause: EvalError) -> Self {
        Self::new(cause.is_resumable(), cause)
    }
}

impl From<TrainError> for Failure {
    fn from(cause: TrainError) -> Self {
        Self::new(cause.is_resumable(), cause)
    }
}

impl From<AuditError> for Failure {
    fn from(cause: AuditError) -> Self {
        Self::new(cause.is_resumable(), cause)
    }
}

impl From<GuardError> for Failure {
    fn from(cause: GuardError) -> Self {
        Self::new(cause.is_resumable(), cause)
    }
}

impl From<DataError> for Failure {
    fn from(cause: DataError) -> Self {
        EvalError::from(cause).into()
    }
}

impl From<StoreError> for Failure {
    fn from(cause: StoreError) -> Self {
        EvalError::from(cause).into()
    }
}
