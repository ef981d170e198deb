//! Why a command did not do all that it was asked.

// Each variant's message says what it stands for.
#![allow(missing_docs)]

use std::path::PathBuf;

use flawlab_audit::{AuditError, PlanError};
use flawlab_codegen::CodegenError;
use flawlab_core::finding::Status;
use flawlab_data::DataError;
use flawlab_eval::EvalError;
use flawlab_exec::{ExecError, IsolationError};
use flawlab_graph::GraphError;
use flawlab_guard::GuardError;
use flawlab_guard::hook::EventError;
use flawlab_guard::scan::ScanError;
use flawlab_leaks::SplitError;
use flawlab_probe::ProbeError;
use flawlab_request::RequestError;
use flawlab_run::RunError;
use flawlab_store::StoreError;
use flawlab_study::{Mistake, StudyError};
use flawlab_train::TrainError;

/// How to get all that an audit needs.
pub(crate) const AUDIT_TOOLS: &str =
    "on Debian and Ubuntu: apt-get install bubblewrap clang llvm libclang-rt-dev valgrind git";

/// Why a command did not do all that it was asked. Its `Display` is the whole message.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Unfinished(#[from] Unfinished),
    #[error(transparent)]
    NotAnalysed(#[from] NotAnalysed),
    #[error(transparent)]
    Audit(#[from] AuditError),
    #[error(transparent)]
    Codegen(#[from] CodegenError),
    #[error(transparent)]
    Data(#[from] DataError),
    #[error(transparent)]
    Eval(Box<EvalError>),
    #[error(transparent)]
    Exec(#[from] ExecError),
    #[error(transparent)]
    Guard(#[from] GuardError),
    #[error(transparent)]
    Probe(Box<ProbeError>),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error(transparent)]
    Split(#[from] SplitError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Study(#[from] StudyError),
    #[error(transparent)]
    Train(#[from] TrainError),
}

// These two are boxed, since they would make every result of this crate large.
impl From<EvalError> for CommandError {
    fn from(cause: EvalError) -> Self {
        Self::Eval(Box::new(cause))
    }
}

impl From<ProbeError> for CommandError {
    fn from(cause: ProbeError) -> Self {
        Self::Probe(Box::new(cause))
    }
}

/// What a caller can do about a [`CommandError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request or its input must change.
    Invalid,
    /// The same request can finish later.
    Unfinished,
    /// Nothing was found, but not everything was looked at.
    NotAnalysed,
}

impl CommandError {
    /// What a caller can do about it.
    pub fn kind(&self) -> ErrorKind {
        let is_resumable = match self {
            Self::NotAnalysed(_) => return ErrorKind::NotAnalysed,
            Self::Unfinished(_) => true,
            Self::Request(_) | Self::Input(_) | Self::Split(_) => false,
            Self::Codegen(cause) => cause.is_resumable(),
            Self::Exec(cause) => cause.is_resumable(),
            Self::Audit(cause) => cause.is_resumable(),
            Self::Data(cause) => cause.is_resumable(),
            Self::Eval(cause) => cause.is_resumable(),
            Self::Guard(cause) => cause.is_resumable(),
            Self::Probe(cause) => cause.is_resumable(),
            Self::Run(cause) => cause.is_resumable(),
            Self::Scan(cause) => cause.is_resumable(),
            Self::Train(cause) => cause.is_resumable(),
            Self::Store(cause) | Self::Study(StudyError::Store(cause)) => cause.is_out_of_space(),
            Self::Study(_) => false,
        };
        if is_resumable { ErrorKind::Unfinished } else { ErrorKind::Invalid }
    }

    /// The failures of single models that left a run unfinished. The message does not repeat them.
    pub fn model_failures(&self) -> &[EvalError] {
        match self {
            Self::Unfinished(Unfinished::Run { failures, .. }) => failures,
            _ => &[],
        }
    }
}

/// A request that does not fit the models, data or files that it names.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    // Models.
    #[error("{flag} has no effect here: {reason}")]
    UnusedFlag { flag: &'static str, reason: String },
    #[error("{flag} needs a model that generates: hf:, a folder, openai: or anthropic:")]
    NoGenerator { flag: &'static str },
    #[error("--name is given {names} times, and needs one name for each of: {}", models.join(", "))]
    NameCount { names: usize, models: Vec<String> },
    #[error(transparent)]
    Content(flawlab_report::ContentError),
    #[error("every sample overlaps {other}, so --exclude leaves none")]
    AllExcluded { other: String },
    #[error("--{key} has no effect here: it is for the task complete, on samples that have tests")]
    NoTests { key: &'static str },
    #[error("no advisory gave a pair, so nothing is written")]
    NothingMined,
    #[error("--related found related code for no sample, so nothing is written")]
    NothingRelated,
    #[error("--keep: {data} has no column `{column}`")]
    UnknownColumn { data: String, column: String },
    #[error("two files of --prompts have a `judge` of their own, and a run has one judge")]
    SeveralJudges,
    #[error(
        "a probe reads one prompt with no examples, so its template cannot have columns, turns or shots"
    )]
    TemplateNotForProbes,
    #[error("{model} is named twice; --repeats asks a model more than once")]
    RepeatedModel { model: String },
    #[error(
        "--shard cannot be used with the function {model}, whose answers no other call may reuse"
    )]
    ShardedFunction { model: String },
    #[error("{model}: Anthropic's interface has no logits to read; use --read text")]
    NoLogits { model: String },
    #[error(
        "{model} has changed since it gave the answers in {folder}: {sign}. Those answers are kept; \
         choose another --out for the new model, or pass --no-recheck if it is the same one"
    )]
    ChangedModel { model: String, folder: PathBuf, sign: String },
    #[error(
        "{model} has no activations to probe: only local weights do, as hf:ORG/NAME or a folder that \
         exists. `flawlab eval --paired` scores an endpoint's verdicts and logits"
    )]
    NoActivations { model: String },
    #[error("--oracle takes an adapter: hf:ORG/NAME, or a folder that exists")]
    NoAdapter,
    #[error("--free: {model} writes no text")]
    NoText { model: String },
    #[error("{model}: no such folder; --base is hf:ORG/NAME[@REV] or a folder")]
    NoBase { model: String },
    #[error("Choose one in the editor's settings, or start the server with {flag}.")]
    NoModelChosen { flag: &'static str },

    // Data.
    #[error("{hint}")]
    NoLabels { hint: String },
    #[error("{data} is named twice")]
    RepeatedData { data: String },
    #[error("that would overwrite {path}, which is being read; choose another file for -o")]
    OverwritesInput { path: PathBuf },
    #[error(
        "--paired adds each function's fix, and {data} has none; name the column of fixes with --map \
         fixed=COLUMN"
    )]
    NoFixes { data: String },
    #[error(
        "every sample of {data} has a split already, so {flag} would do nothing; add --resplit to \
         replace the splits"
    )]
    AlreadySplit { data: String, flag: &'static str },
    #[error(
        "--undersample levels two classes, and {data} has {vulnerable} vulnerable and {safe} safe \
         samples"
    )]
    OneClass { data: String, vulnerable: u64, safe: u64 },
    #[error("-o names the posts themselves, which would be lost")]
    OverwritesPosts,
    #[error("no prompt is left. {counts}")]
    NoPrompts { counts: String },

    // Source files.
    #[error("{0} (--max-function-bytes)")]
    FileTooLarge(#[source] StoreError),
    #[error("{path}: {source}")]
    NoGraph { path: PathBuf, source: GraphError },
    #[error("no function in {data} got a graph")]
    NoGraphs { data: String },
    #[error("{path} is empty; write a comment or some code to go on from")]
    EmptyFile { path: PathBuf },
    #[error("--at: {path} has no line {line}")]
    NoLine { path: PathBuf, line: usize },
    #[error("{}", causes.join("; "))]
    RepairsNotWritten { causes: Vec<String> },
    #[error("-o and {flag} name the same file, and one would overwrite the other")]
    OverwritesBaseline { flag: &'static str },
    #[error(transparent)]
    Event(#[from] EventError),

    // Audits.
    #[error(
        "{0}\nThe audit runs untrusted code, and never without isolation. Bubblewrap needs Linux with \
         user namespaces ({AUDIT_TOOLS}); or use --sandbox docker or podman."
    )]
    NoIsolation(#[source] IsolationError),
    #[error(
        "the sandbox has no clang. Install it ({AUDIT_TOOLS}), or name its folder with --toolchain"
    )]
    NoCompiler,
    #[error("{path}: {source}")]
    Plan { path: PathBuf, source: PlanError },
    #[error("-o names the original data set, whose labels would be lost")]
    OverwritesLabels,
    #[error("no case was measured, so there is none to review")]
    NothingToReview,
    #[error("{path} is there already, and may hold a reviewer's labels")]
    OverwritesReview { path: PathBuf },
    #[error("{path} has no column `{column}`; name it with --column")]
    NoLabelColumn { path: PathBuf, column: String },
    #[error("{path} has none of the ids of {data}")]
    NoSharedIds { path: PathBuf, data: String },

    // Studies.
    /// `excerpt` is the line at fault, unless that may hold a secret.
    #[error(
        "{path}:{}: {}{}",
        source.line,
        source.problem,
        excerpt.as_ref().map_or(String::new(), |text| format!("\n  {} | {text}", source.line))
    )]
    StudyFile { path: PathBuf, excerpt: Option<String>, source: Mistake },
    #[error("--redo: the study has no step `{step}`")]
    NoStep { step: String },
    #[error("the plan has no task {task}")]
    NoTask { task: String },
    #[error("{reason}")]
    JobFailed { reason: String },
}

/// Work that stopped early, and that the same request can go on with.
#[derive(Debug, thiserror::Error)]
pub enum Unfinished {
    #[error("interrupted; the same command adds the other pairs")]
    Mining,
    /// With no `failures`, the run was cancelled.
    #[error("the answers so far are in {folder}; the same command goes on from there")]
    Run { folder: PathBuf, failures: Vec<EvalError> },
    /// Each of the `gaps` says what one run lacks.
    #[error("{}\nThe same command asks for the rest.", gaps.join("\n"))]
    StoredRuns { gaps: Vec<String> },
    #[error("{steps} steps are saved in {folder}; the same command goes on from there")]
    Training { steps: usize, folder: PathBuf },
    #[error("nothing was written; the model's replies so far are in the cache")]
    Prompts,
    #[error("the scan was interrupted, after {changed_files} files were changed")]
    Scan { changed_files: usize },
    #[error("{}", causes.join("; "))]
    RepairsNotWritten { causes: Vec<String> },
    #[error("it was interrupted")]
    Interrupted,
    #[error("{reason}; the same command goes on from there")]
    Completion { reason: String },
    #[error("the study was interrupted; the same command goes on from there")]
    StudyInterrupted,
    /// `may_be_outdated` is set if a job failed on a folder that an earlier attempt had made.
    #[error(
        "{} of {all} jobs are not done:\n  {}\nTheir logs are in {logs}. The same command tries them \
         again{}.",
        open.len(),
        open.join("\n  "),
        if *may_be_outdated { ", and --redo STEP starts a changed step afresh" } else { "" }
    )]
    Jobs { open: Vec<String>, all: usize, logs: PathBuf, may_be_outdated: bool },
    #[error("{reason}")]
    Job { reason: String },
}

/// Code that could not be looked at, which must not pass for code without findings.
#[derive(Debug, thiserror::Error)]
pub enum NotAnalysed {
    #[error("{model} could analyse none of the {functions} functions. One reason: {reason}")]
    Functions { model: String, functions: usize, reason: String },
    #[error("{unread} of {all} files")]
    Files { unread: usize, all: usize },
    #[error("{status}, after {requests} requests")]
    Completion { status: Status, requests: u32 },
}
