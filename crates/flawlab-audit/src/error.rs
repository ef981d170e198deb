//! What can go wrong in an audit.

use std::io;
use std::path::PathBuf;

use flawlab_core::{ModelError, percent};
use flawlab_lang::Language;
use flawlab_repo::RepoError;
use flawlab_store::StoreError;

use crate::format::MANIFEST;
use crate::oracle::Oracle;
use crate::outcome::CaseOutcome;

/// A case stores only the message of its failure, and its reason code is found from that.
pub(crate) const NO_FIX: &str = "it has neither a `repo` with a `commit`, nor a `fixed` function";
pub(crate) const NO_REPOSITORY: &str =
    "flawlab knows no repository that it can build for its project; name one in --repos";

pub(crate) type Result<T, E = AuditError> = std::result::Result<T, E>;

/// Why an audit, or an operation on one of its cases, did not finish.
#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot work in the temporary folder: {0}")]
    Scratch(#[from] io::Error),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("interrupted")]
    Cancelled,
    /// It ends an experiment, which keeps what it has seen so far.
    #[error("the case's time is spent (--case-seconds)")]
    OutOfTime,
    /// The work on several cases stopped at this one.
    #[error("{id}: {source}{}", resume_hint(.source))]
    InCase { id: String, source: Box<AuditError> },
}

fn resume_hint(cause: &AuditError) -> &'static str {
    if cause.is_resumable() { "; the same command goes on from there" } else { "" }
}

impl AuditError {
    /// Whether the same command could finish the work if it were repeated.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Folder(_) | Self::Request(_) | Self::Plan(_) | Self::Source(_) => false,
            Self::Model(cause) => cause.is_resumable(),
            Self::Store(cause) => cause.is_out_of_space(),
            Self::InCase { source, .. } => source.is_resumable(),
            Self::Scratch(_) | Self::Cancelled | Self::OutOfTime => true,
        }
    }

    /// Whether only one request was refused, so that a controller can go on with another.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Request(_) | Self::Plan(_) | Self::Source(_))
    }
}

/// Why a folder cannot hold the audit that was asked for.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{path} holds other files, and no audit; choose another --out")]
    NotEmpty { path: PathBuf },
    /// `flags` are the stored settings, as the command line spells them.
    #[error(
        "{path} holds an audit of other data or with other settings ({data} as it was, {flags}); \
         choose another --out"
    )]
    OtherAudit { path: PathBuf, data: String, flags: String },
    #[error("that would overwrite {path}; choose another --out")]
    WouldOverwrite { path: PathBuf },
    #[error("{path} is no audit's folder: it has no {}", MANIFEST)]
    NoAudit { path: PathBuf },
}

/// Why the user or a controller must ask for something else.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("no sample is labelled vulnerable, so there is nothing to audit")]
    NothingToAudit,
    #[error("--case {id}: no vulnerable sample has that id")]
    NoVulnerableSample { id: String },
    #[error("this audit has no case {id:?}")]
    NoCase { id: String },
    /// `failure` is the stored message of the attempt to reconstruct the case.
    #[error("not reconstructed: {}", .failure.as_deref().unwrap_or("the audit has not come to it"))]
    NotReconstructed { failure: Option<String> },
    #[error("the case is {0} already")]
    AlreadyDecided(CaseOutcome),
    #[error("the case's attempts are spent (--attempts)")]
    AttemptsSpent,
    #[error("the case's time is spent (--case-seconds)")]
    TimeSpent,
    #[error("this case has no repository, so its only route is `function`")]
    NoProjectRoute,
    #[error("this case has no repository: its function is all there is")]
    NoRepository,
    #[error("this revision has no file or folder {path:?}")]
    NoPath { path: String },
    #[error("a plan needs the sandbox")]
    NeedsSandbox,
    #[error("that call needs a `case`")]
    CallWithoutCase,
    #[error("the arguments are not JSON: {0}")]
    ArgumentsNotJson(#[source] serde_json::Error),
    #[error("that call is wrong: {0}")]
    WrongCall(#[source] serde_json::Error),
}

/// Why a plan, or a table of plans, is not accepted.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("that is no plan: {0}")]
    Json(#[from] serde_json::Error),
    #[error("that is no plan: {0}")]
    Toml(#[source] Box<toml::de::Error>),
    #[error("a plan needs a `hypothesis` and its calling `conditions`")]
    NoHypothesis,
    #[error("{name:?} is no plain file name, such as harness.c")]
    FileName { name: String },
    #[error("a plan with a `program` has no `build` and no `files`")]
    ProgramWithHarness,
    #[error("a plan needs a `program`, a `build`, or harness.c or harness.cc among its `files`")]
    NothingToBuild,
    #[error("a plan may not hold `{text}`: the oracle and the source are flawlab's to set up")]
    Tampering { text: String },
    #[error("the oracle `output` and a `forbidden` text go together")]
    UnpairedForbiddenText,
    #[error("`search` does not work with the oracle {0}")]
    CannotFuzz(Oracle),
    #[error("`program`, `arguments` and `forbidden` cannot hold a null character")]
    NullCharacter,
    #[error("a plan holds {most_inputs} inputs and {most_bytes} bytes at most")]
    TooLarge { most_inputs: usize, most_bytes: usize },
    /// `number` counts from one.
    #[error("hex input {number} is not pairs of hexadecimal digits")]
    NotHex { number: usize },
    #[error("no sample has the id {id:?}")]
    NoSample { id: String },
    #[error("{id}: {source}")]
    InTable { id: String, source: Box<PlanError> },
}

/// Why the source of a sample cannot be had. Its case is then not measured.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error("only C and C++ can be audited, and its code is {}", .0.name())]
    UnsupportedLanguage(Language),
    #[error("its code is no function's definition")]
    NoFunction,
    #[error("{}", NO_FIX)]
    NoFix,
    #[error("{}", NO_REPOSITORY)]
    NoRepository,
    #[error("its `fixed` is the same code")]
    FixChangesNothing,
    #[error("{function} is not defined in its `file`, nor in one that {commit} changed")]
    NotDefined { function: String, commit: String },
    #[error("its code is the function after the fix")]
    AlreadyFixed,
    #[error("its code shares only {} with {function} before the fix", percent(*.similarity))]
    Dissimilar { function: String, similarity: f64 },
    #[error("the function is not in both revisions")]
    NotInBothRevisions,
    #[error("its source is over {mebibytes} MiB")]
    TooLarge { mebibytes: u64 },
    #[error(transparent)]
    Repository(RepoError),
}

impl From<RepoError> for AuditError {
    fn from(cause: RepoError) -> Self {
        match cause {
            RepoError::Cancelled => Self::Cancelled,
            RepoError::Store(cause) => Self::Store(cause),
            other => Self::Source(SourceError::Repository(other)),
        }
    }
}
