//! Models that are sound, but that flawlab or its native engine cannot run.

use std::path::PathBuf;

/// What the engine lacks to run a model. Another runtime may well have it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unsupported {
    #[error("its architecture is {model_type}, and the native engine runs {}", known.join(", "))]
    Architecture { model_type: String, known: Vec<&'static str> },
    #[error("its architecture is {model_type}, and the native engine trains {}", known.join(", "))]
    NotTrainable { model_type: serde_json::Value, known: Vec<&'static str> },
    #[error(
        "the native engine runs an encoder-decoder only if both its parts are bert or roberta of one \
         size"
    )]
    MixedEncoderDecoder,
    #[error("its encoder and decoder do not share their embeddings")]
    UnsharedEmbeddings,
    #[error("it is a {class}, which neither writes nor classifies a text")]
    Head { class: String },
    #[error(
        "it is a ForTokenClassification model that `flawlab train` did not make, so it neither \
         writes nor classifies a text"
    )]
    TokenClassifier,
    #[error("the native engine lacks its setting {0}")]
    Setting(String),
    #[error("the native engine lacks its activation, {0}")]
    Activation(String),
    #[error("the native engine lacks its positions, {0}")]
    Positions(String),
    #[error("the native engine lacks its partial rotary embedding")]
    PartialRope,
    #[error("the native engine lacks its RoPE scaling, {0}")]
    RopeScaling(String),
    #[error("its weights are quantised")]
    Quantised,
    #[error("{tensor} is {dtype}, and the native engine reads F32, BF16 and F16")]
    TensorDtype { tensor: String, dtype: String },
    #[error("its weights are {0:?}")]
    WeightsDtype(candle_core::DType),
    #[error("flawlab does not read GGUF files")]
    GgufFile,
    #[error("its weights are GGUF files, and flawlab reads {READABLE_WEIGHTS}")]
    GgufWeights,
    #[error("it has no weights under the usual names, and flawlab reads {READABLE_WEIGHTS}")]
    NoWeights,
    #[error("{path} {source}")]
    PytorchFile { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("flawlab needs a tokenizer.json for its tokenizer, {0}")]
    TokenizerClass(String),
    #[error("flawlab cannot run its chat template: {0}")]
    ChatTemplate(#[source] minijinja::Error),
    #[error("{0}. PEFT's merge_and_unload() turns most adapters into a model that flawlab can run")]
    Adapter(#[source] UnsupportedAdapter),
    #[error("the adapter is for {0}: it neither writes nor classifies a text")]
    AdapterTask(String),
    #[error(transparent)]
    Memory(MemoryShortage),
}

impl Unsupported {
    /// Whether it is the native engine that lacks this, and not flawlab's reading of the files.
    pub(crate) fn is_only_native(&self) -> bool {
        match self {
            Self::Architecture { .. }
            | Self::NotTrainable { .. }
            | Self::MixedEncoderDecoder
            | Self::UnsharedEmbeddings
            | Self::Setting(_)
            | Self::Activation(_)
            | Self::Positions(_)
            | Self::PartialRope
            | Self::RopeScaling(_)
            | Self::Quantised
            | Self::TensorDtype { .. } => true,
            Self::Adapter(cause) => !matches!(cause, UnsupportedAdapter::PeftType(_)),
            _ => false,
        }
    }
}

const READABLE_WEIGHTS: &str = "model.safetensors or pytorch_model.bin, whole or sharded";

/// What makes an adapter more than plain LoRA.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UnsupportedAdapter {
    #[error("its peft_type is {0:?}, and flawlab reads \"LORA\"")]
    PeftType(String),
    #[error("the adapter sets {0}, which the native engine lacks")]
    Setting(&'static str),
    #[error("the adapter was started by {0}, which changes its base")]
    Initialization(String),
    #[error("plain LoRA has no tensor such as {0}")]
    Tensor(String),
    #[error("the adapter changes an encoder-decoder's embeddings")]
    EncoderDecoderEmbeddings,
}

/// More memory is needed than is free. Both figures are in bytes.
#[derive(Debug, thiserror::Error)]
#[error("it needs {:.1} GiB of memory, and {:.1} GiB are free", gib(*needed), gib(*free))]
pub(crate) struct MemoryShortage {
    pub needed: u64,
    pub free: u64,
}

fn gib(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 30)
}
