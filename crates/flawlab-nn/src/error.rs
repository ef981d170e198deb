//! What can go wrong, and what the user can do about it.

mod checkpoint;
mod request;
mod unsupported;

use std::path::{Path, PathBuf};

use candle_core::Error as CandleError;
use flawlab_core::ModelError;
use flawlab_store::StoreError;
use flawlab_store::hub::HubError;
use flawlab_torch::TorchError;

use crate::options::ModelSource;

pub(crate) use self::checkpoint::{AdapterMisfit, CheckpointError, WeightsMisfit};
pub(crate) use self::request::RequestError;
pub(crate) use self::unsupported::{MemoryShortage, Unsupported, UnsupportedAdapter};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What is wrong with a file, in the terms of whichever parser read it.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a local model could not be opened, run or trained.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(
        "{0}. {advice} the model with llama.cpp, Ollama or vLLM, and name it as openai:NAME@URL",
        advice = if .0.is_only_native() { "Use --engine torch, or serve" } else { "Serve" }
    )]
    Unsupported(#[from] Unsupported),
    #[error(transparent)]
    Files(#[from] CheckpointError),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error("{path} is damaged: {cause}. Replace it, or in the hub's cache just delete it")]
    Damaged {
        path: PathBuf,
        #[source]
        cause: Cause,
    },
    #[error("its base model {name}: {source}")]
    InBaseModel { name: String, source: Box<Error> },
    #[error("{}", hub_message(.0))]
    Hub(#[from] HubError),
    #[error("a model on the hub is named hf:ORG/NAME[@REVISION]")]
    BadHubName,
    #[error("HF_HUB_OFFLINE is set, and {cache} lacks it")]
    Offline { cache: PathBuf },
    #[error("{0}. HF_HOME moves the cache")]
    HubCache(#[source] StoreError),
    #[error("FLAWLAB_KERNELS is {wanted}; this machine has {}", available.join(", "))]
    UnknownKernels { wanted: String, available: Vec<&'static str> },
    #[error(transparent)]
    Torch(TorchError),
    #[error("{cause}. PyTorch may run it, but {absent}")]
    NoEngine { cause: Unsupported, absent: TorchError },
    #[error(
        "{cause}, and it comes with Python code of its own. If you have read that code and trust it, \
         pass --trust-remote-code {model}"
    )]
    UntrustedCode { model: ModelSource, cause: TorchError },
    #[error("{0}. --method lora, a lower --max-input or a smaller base needs less")]
    TrainingMemory(#[source] MemoryShortage),
    #[error("its {0} are not finite: its weights are broken, or too large for this --dtype")]
    NotFinite(&'static str),
    #[error("its tokenizer failed: {0}")]
    Tokenizer(#[source] Cause),
    #[error("weights must be contiguous and in main memory")]
    NotContiguous,
    #[error("layer {layer} has no keys to attend to")]
    EmptyKvCache { layer: usize },
    #[error("training takes whole sequences only")]
    PartialSequence,
    #[error("a training example has no target")]
    NoTarget,
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Tensor(#[from] CandleError),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn damaged(path: &Path, cause: impl Into<Cause>) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.into() }
    }

    /// The error for a `config.json` that describes no possible model.
    pub(crate) fn bad_config(cause: impl Into<Cause>) -> Self {
        Self::damaged("config.json".as_ref(), cause)
    }

    /// Converts the worker's errors about the checkpoint at `source`.
    pub(crate) fn of_model(source: &ModelSource) -> impl Fn(TorchError) -> Self {
        |cause| match cause {
            TorchError::NeedsCode(_) => Self::UntrustedCode { model: source.clone(), cause },
            _ => cause.into(),
        }
    }

    /// Whether the same command can finish later.
    fn is_resumable(&self) -> bool {
        match self {
            Self::Cancelled | Self::Offline { .. } => true,
            Self::Torch(cause) => cause.is_resumable(),
            Self::Hub(cause) => !cause.is_bad_request(),
            Self::Store(cause) | Self::HubCache(cause) => cause.is_out_of_space(),
            Self::InBaseModel { source, .. } => source.is_resumable(),
            _ => false,
        }
    }
}

impl From<TorchError> for Error {
    fn from(cause: TorchError) -> Self {
        match cause {
            TorchError::Cancelled => Self::Cancelled,
            _ => Self::Torch(cause),
        }
    }
}

impl From<UnsupportedAdapter> for Error {
    fn from(cause: UnsupportedAdapter) -> Self {
        Unsupported::Adapter(cause).into()
    }
}

impl From<AdapterMisfit> for Error {
    fn from(cause: AdapterMisfit) -> Self {
        CheckpointError::AdapterMisfit(cause).into()
    }
}

impl From<WeightsMisfit> for Error {
    fn from(cause: WeightsMisfit) -> Self {
        CheckpointError::WeightsMisfit(cause).into()
    }
}

fn hub_message(error: &HubError) -> String {
    match error {
        HubError::NotFound(_) => "the hub has no such model or revision".into(),
        HubError::Denied(_) => {
            "the hub has no such model, or it is gated or private. Check the name, \
            accept the model's terms on its page and set HF_TOKEN, or use an endpoint \
            (openai:NAME@URL)"
                .into()
        }
        HubError::Storage(_) => error.to_string(),
        _ if error.is_bad_request() => error.to_string(),
        _ => format!("cannot download it: {error}"),
    }
}

/// The caller puts the model's name before the message.
impl From<Error> for ModelError {
    fn from(error: Error) -> Self {
        if error.is_resumable() { Self::unavailable(error) } else { Self::invalid(error) }
    }
}
