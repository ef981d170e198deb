//! Why a training run could not start or go on.

use std::path::{Path, PathBuf};

use flawlab_core::{ModelError, TRAIN, Task};
use flawlab_gnn::GnnError;
use flawlab_run::trained::{Balance, TrainTask};
use flawlab_store::StoreError;

/// Why a training run could not start or go on.
#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Samples(#[from] SamplesError),
    #[error("{folder} holds files that `flawlab train` did not write; choose another --out")]
    ForeignFolder { folder: PathBuf },
    #[error("{folder} holds a run with {}; choose another --out", differences.join(", "))]
    OtherRun { folder: PathBuf, differences: Vec<String> },
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(
        "the loss is not a finite number at step {step}. {}. Try a lower --learning-rate, with \
         another --out",
        what_is_kept(folder, *kept_epoch)
    )]
    Diverged { step: usize, folder: PathBuf, kept_epoch: Option<usize> },
}

/// A setting that the method, the task or the base model has no use for.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("linevul ranks lines by an encoder's attention, so --base must be a roberta or a bert")]
    LineVulNeedsEncoder,
    #[error("linevul is for detect and locate; full and lora do every task")]
    TaskNotForLineVul,
    #[error("svuld is for detect; full and lora do every task")]
    TaskNotForSvuld,
    #[error("graph networks are for detect and locate; full and lora do every task")]
    TaskNotForGraphs,
    #[error("--balance {balance} does not apply to {task}")]
    Balance { balance: Balance, task: TrainTask },
    #[error("--dropout does not apply to devign")]
    Dropout,
    #[error("--pooling is for detect, assess and classify, by a language model")]
    Pooling,
    #[error("--contrast needs --method svuld")]
    Contrast,
    #[error("--lora-rank needs --method lora")]
    LoraRank,
    #[error("--lora-alpha needs --method lora")]
    LoraAlpha,
    #[error("--dtype needs --method lora: weights that are trained are always f32")]
    Dtype,
    #[error("--max-output is for describe")]
    MaxOutput,
    #[error("--decoder-layers is for an encoder that learns to describe")]
    DecoderLayers,
    #[error("--width is for devign, reveal and ivdetect")]
    Width,
}

/// Why the samples give too little to learn from or to validate on.
#[derive(Debug, thiserror::Error)]
pub enum SamplesError {
    #[error(
        "no sample has the `{}` that {task} learns from; --map names a column that holds it",
        flawlab_tasks::spec(*task).truth_field()
    )]
    NoTruth { task: Task },
    #[error(
        "no sample with a `{}` is in a split named `{TRAIN}`; `flawlab data split` makes one",
        flawlab_tasks::spec(*task).truth_field()
    )]
    NoTrainingSplit { task: Task },
    #[error("the samples are all of one group, so none can be kept apart for validation")]
    OneGroup,
    #[error("nothing is left of the {split} samples after --limit, --normalize and --max-input")]
    NothingLeft { split: Split },
    #[error("the {split} samples have no {class} line within --max-input")]
    NoLineOfClass { split: Split, class: String },
    #[error("the {split} samples have no safe function; --paired adds each fix as one")]
    NoSafeFunction { split: Split },
    #[error("the {split} samples have no function of the class {class}")]
    NoFunctionOfClass { split: Split, class: String },
    #[error("every training sample is {cwe}, and a classifier needs two CWEs")]
    OneCwe { cwe: String },
    #[error(
        "--transform adds nothing: it can rewrite no training sample, or --normalize removes what it adds"
    )]
    NothingTransformed,
    #[error("simcl contrasts a function with its fix, and no training sample has one")]
    NoFixes,
    #[error("none of the {split} functions has a graph: {}", causes.join("; "))]
    NoGraphs { split: Split, causes: Vec<String> },
    #[error(transparent)]
    OnlyContradictions(Contradictions),
}

/// Examples that were left out because the model would read the same input under both labels. It is
/// a warning while other examples remain.
#[derive(Debug, thiserror::Error)]
#[error(
    "{left_out} of {all} training functions are left out: they form {pairs} pairs that are identical \
     as the model reads them, with both labels. Where the fix lies past the cut, a larger --max-input \
     keeps them."
)]
pub struct Contradictions {
    pub left_out: usize,
    pub all: usize,
    pub pairs: usize,
}

/// One of the two parts of the data that training uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Split {
    Training,
    Validation,
}

fn what_is_kept(folder: &Path, epoch: Option<usize>) -> String {
    match epoch {
        Some(epoch) => format!("{} keeps the model of epoch {epoch}", folder.display()),
        None => "No epoch had ended, so there is no model".to_owned(),
    }
}

impl From<GnnError> for TrainError {
    fn from(cause: GnnError) -> Self {
        Self::Model(cause.into())
    }
}

impl TrainError {
    /// Whether the same command can finish later.
    pub fn is_resumable(&self) -> bool {
        match self {
            Self::Model(cause) => cause.is_resumable(),
            Self::Store(cause) => cause.is_out_of_space(),
            _ => false,
        }
    }
}
