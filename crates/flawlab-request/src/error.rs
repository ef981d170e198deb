//! Why a request cannot be run.

use std::path::PathBuf;

use flawlab_eval::EvalError;
use flawlab_store::StoreError;
use flawlab_train::{SettingsError, TrainError};

/// A mistake that shows in a request itself. Each `key` is a flag's name without its dashes.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("invalid value '{value}' for --{key}: expected {expected}")]
    OutOfRange { key: &'static str, value: String, expected: String },
    #[error("`{key}` needs at least one value")]
    EmptyList { key: &'static str },
    #[error("--{key} cannot be used with --{other}")]
    Conflict { key: &'static str, other: &'static str },
    #[error("--{key} needs --{other}")]
    Needs { key: &'static str, other: &'static str },
    #[error("--read judge needs --judge MODEL")]
    NoJudge,
    #[error("--threshold applies to scores, not to a judge's verdicts")]
    ThresholdOnJudge,
    #[error(transparent)]
    AnswerMap(Box<EvalError>),
    #[error("--answer-map is for a model that is named as file:PATH")]
    NoAnswerFile,
    #[error("--strategy, --hold-out and --draft-model are for --task complete")]
    GuardWithoutComplete,
    #[error(
        "complete takes prompts and the other tasks take functions, so it needs a run of its own"
    )]
    CompleteAmongTasks,
    #[error("--name is given {names} times for {models} models; give one for each, in their order")]
    NameCount { names: usize, models: usize },
    #[error(transparent)]
    PriceFile(Box<StoreError>),
    #[error("{path}: {source}")]
    PriceSyntax { path: PathBuf, source: Box<toml::de::Error> },
    #[error("{path}: the prices of {model} must be numbers from 0 up")]
    NegativePrice { path: PathBuf, model: String },
    #[error("--{key} has no effect on the format {format}")]
    NotForFormat { key: &'static str, format: &'static str },
    #[error("--vote needs --repeats of 2 or more")]
    VoteWithoutRepeats,
    #[error(
        "each file of --prompts names a variant by its stem, so `{name}` must be the stem of only one, \
         and have no +"
    )]
    PromptName { name: String },
    #[error("--paired, --normalize, --max-input, --transform and --vote do not apply to complete")]
    FunctionFlagsOnComplete,
    #[error("--strategy preshot and --draft-model go together")]
    PreshotWithoutDraft,
    #[error("{method} learns from nothing but the data, and takes no --base")]
    BaseForGraphs { method: &'static str },
    #[error("--checkpoint-activations does not apply to {method}")]
    CheckpointingForGraphs { method: &'static str },
    #[error("{method} runs only on the native engine, so this --{key} does not apply")]
    TorchForGraphs { key: &'static str, method: &'static str },
    #[error("this --{key} needs PyTorch, so it cannot be used with --engine native")]
    NeedsTorch { key: &'static str },
    #[error("--fsdp cannot shard the four-bit weights of --dtype nf4")]
    FsdpOverFourBits,
    #[error("--trust-remote-code takes the model whose code you trust: hf:ORG/NAME, or a folder")]
    TrustedIsNoCheckpoint,
    #[error(transparent)]
    Training(#[from] TrainError),
    #[error(
        "--model needs tool calls, so it takes openai: or anthropic:. Serve local weights with \
         llama.cpp or vLLM"
    )]
    ControllerNotServed,
    #[error("--model is used only by --controller model; leave out one of the two flags")]
    ModelForOtherController,
    #[error("--controller model needs --model")]
    NoControllerModel,
    #[error("--sandbox {sandbox} needs --image")]
    NoImage { sandbox: &'static str },
    #[error("--json needs -o to name a file")]
    JsonBesideStream,
    #[error("--since: {0}")]
    Since(#[source] flawlab_run::InvalidCutoff),
    #[error("graph takes either a file or --data")]
    GraphInput,
    #[error(
        "{path}: what would be written is no .{ending} file; end the name in .{}",
        fitting.join(" or .")
    )]
    WrongEnding { path: PathBuf, ending: String, fitting: Vec<&'static str> },
}

impl RequestError {
    /// The keys that may be at fault, the likeliest first. A study shows the line of one of them.
    pub fn keys(&self) -> Vec<&'static str> {
        match self {
            Self::OutOfRange { key, .. } | Self::EmptyList { key } => vec![key],
            Self::Conflict { key, other } | Self::Needs { key, other } => vec![key, other],
            Self::NoJudge => vec!["read"],
            Self::ThresholdOnJudge => vec!["threshold"],
            Self::AnswerMap(_) | Self::NoAnswerFile => vec!["answer-map"],
            Self::GuardWithoutComplete => vec!["strategy", "hold-out", "draft-model"],
            Self::CompleteAmongTasks => vec!["task"],
            Self::FunctionFlagsOnComplete => {
                vec!["paired", "normalize", "max-input", "transform", "vote"]
            }
            Self::NameCount { .. } => vec!["name"],
            Self::PriceFile(_) | Self::PriceSyntax { .. } | Self::NegativePrice { .. } => {
                vec!["prices"]
            }
            Self::NotForFormat { key, .. } => vec![key],
            Self::VoteWithoutRepeats => vec!["vote"],
            Self::PromptName { .. } => vec!["prompts"],
            Self::PreshotWithoutDraft => vec!["strategy", "draft-model"],
            Self::BaseForGraphs { .. } => vec!["base"],
            Self::CheckpointingForGraphs { .. } => vec!["checkpoint-activations"],
            Self::TorchForGraphs { key, .. } | Self::NeedsTorch { key } => vec![key],
            Self::FsdpOverFourBits => vec!["fsdp", "dtype"],
            Self::TrustedIsNoCheckpoint => vec!["trust-remote-code"],
            Self::Training(TrainError::Settings(cause)) => vec![training_key(cause)],
            Self::Training(_) => Vec::new(),
            Self::ControllerNotServed | Self::ModelForOtherController => vec!["model"],
            Self::NoControllerModel => vec!["controller"],
            Self::NoImage { .. } => vec!["sandbox"],
            Self::JsonBesideStream | Self::WrongEnding { .. } => vec!["output"],
            Self::Since(_) => vec!["since"],
            Self::GraphInput => vec!["data"],
        }
    }
}

fn training_key(cause: &SettingsError) -> &'static str {
    match cause {
        SettingsError::LineVulNeedsEncoder => "base",
        SettingsError::TaskNotForLineVul
        | SettingsError::TaskNotForSvuld
        | SettingsError::TaskNotForGraphs => "task",
        SettingsError::Balance { .. } => "balance",
        SettingsError::Dropout => "dropout",
        SettingsError::Pooling => "pooling",
        SettingsError::Contrast => "contrast",
        SettingsError::LoraRank => "lora-rank",
        SettingsError::LoraAlpha => "lora-alpha",
        SettingsError::Dtype => "dtype",
        SettingsError::MaxOutput => "max-output",
        SettingsError::DecoderLayers => "decoder-layers",
        SettingsError::Width => "width",
    }
}
