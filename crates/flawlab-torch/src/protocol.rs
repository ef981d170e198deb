//! What is sent to a worker, and what comes back. `worker/flawlab_worker/protocol.py` is its twin.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The libraries and the device that a worker found.
#[derive(Debug, Clone, Deserialize)]
pub struct Environment {
    /// The kind of device, such as `cpu`, `cuda` or `mps`.
    pub device: String,
    /// The kind, with the GPU's model where that is known.
    pub device_name: String,
    /// Whether the device is a GPU with arithmetic in bf16.
    pub has_bf16: bool,
    /// The bytes of one GPU's memory, where that is known.
    pub memory: Option<u64>,
    /// The version of each library, by its name.
    pub versions: BTreeMap<String, String>,
}

impl Environment {
    pub fn is_gpu(&self) -> bool {
        self.device != "cpu"
    }
}

/// A model on disk.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ModelFiles {
    pub folder: PathBuf,
    pub adapter: Option<PathBuf>,
    /// It takes the place of the folder's `config.json`, and its class decides the head.
    pub config: serde_json::Value,
    /// Whether the folder's Python files may be run.
    pub trusts_code: bool,
}

/// A model as it is loaded to answer.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ModelToLoad {
    #[serde(rename = "model")]
    pub files: ModelFiles,
    /// `f32`, `bf16`, `f16` or `nf4`.
    pub dtype: &'static str,
    /// Without this only activations are read, so the weights may lack a head.
    pub needs_head: bool,
}

/// What Transformers makes of a `config.json`.
#[derive(Debug, Clone, Deserialize)]
pub struct Description {
    /// The name of its class in Transformers.
    pub class: String,
    pub kind: Kind,
    pub head: Head,
    pub vocab_size: usize,
    /// The context window, in tokens.
    pub window: usize,
    /// The layers and the width of the stack that reads the text.
    pub layers: usize,
    pub width: usize,
    pub parameters: u64,
}

/// Which stacks a model has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Decoder,
    Encoder,
    EncoderDecoder,
}

/// What a model makes of its last layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Head {
    Language,
    SequenceClasses,
    TokenClasses,
    None,
}

/// The ways of batching that leave a model's results as they are.
#[derive(Debug, Clone, Copy, Deserialize)]
pub(crate) struct BatchingRules {
    /// Whether several tokens can be read on from the KV cache of a prefix.
    pub shares_prefixes: bool,
    /// Whether prompts of different lengths can be decoded together.
    pub pads_on_left: bool,
    /// The longest sequence that may have padding between its prefix and the rest.
    pub longest_with_gap: Option<usize>,
    /// A longer sequence must run alone, and without a prefix.
    pub longest_batched: Option<usize>,
}

/// One sequence of a batch.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Row {
    /// What an encoder-decoder that writes gives its encoder. It is empty for any other model.
    pub encoder: Vec<u32>,
    pub tokens: Vec<u32>,
    /// Each output is the mean of the logits after these tokens. They are in ascending order. A
    /// language model reads one token for each, and a sequence classifier has exactly one read.
    pub reads: Vec<Range<usize>>,
    pub probe: Option<Probe>,
}

impl Row {
    /// The tokens of both stacks.
    pub fn length(&self) -> usize {
        self.encoder.len() + self.tokens.len()
    }
}

/// Which activations are wanted of a row. Its places are in the stack that reads the text.
#[derive(Debug, Clone, Serialize)]
pub struct Probe {
    /// The tokens whose mean is taken in each layer.
    pub marked: Range<usize>,
    /// Where the text ends. The token before is the one that is taken in each layer.
    pub end: usize,
    /// The tokens that are taken one by one, in `segment_layer`.
    pub segment: Range<usize>,
    pub segment_layer: usize,
    pub change: Option<Change>,
}

/// What is added to one layer's output, from the first marked token on.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub layer: usize,
    pub vectors: Vec<f32>,
    /// Whether there is a vector for each marked token, scaled to that token's state. Otherwise one
    /// vector is added up to the end of the text.
    pub is_injected: bool,
}

/// How a model is made ready for training.
#[derive(Debug, Clone, Serialize)]
pub struct TrainerSpec {
    pub model: ModelFiles,
    /// The number type of the weights that stay frozen.
    pub dtype: &'static str,
    /// It decides the new weights.
    pub seed: u64,
    pub lora: Option<Lora>,
    /// Whether the base is an encoder, of whose first layers a decoder is made.
    pub adds_decoder: bool,
    /// If set, this replaces all the model's dropout rates.
    pub dropout: Option<f64>,
    pub has_head_dropout: bool,
    pub weight_decay: f64,
    /// Gradients are clipped to this norm, unless it is 0.
    pub clip: f64,
    pub checkpoints_activations: bool,
    /// Whether each process holds only a part of the weights, with FSDP.
    pub is_sharded: bool,
}

/// The size of LoRA's updates.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Lora {
    pub rank: u32,
    pub alpha: f64,
}

/// One forward and backward pass of one process.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Pass {
    pub rows: Vec<Row>,
    /// The right class or token for each read of each row, and its weight in the step's loss.
    pub targets: Vec<u32>,
    pub weights: Vec<f32>,
    pub contrast: Option<Contrast>,
    /// It decides the dropout masks.
    pub seed: u64,
}

/// SVulD's term of the loss. The pass's rows are each function, each function again, and the fixes.
#[derive(Debug, Clone, Serialize)]
pub struct Contrast {
    /// `rdrop`, `simdfe` or `simcl`.
    pub kind: &'static str,
    pub vulnerable: Vec<bool>,
    /// The function that each fix belongs to.
    pub fixed: Vec<u32>,
    /// Where the pass's first function stands in the whole batch, and that batch's size.
    pub first_in_batch: usize,
    pub batch_size: usize,
    /// The batch's share of the step.
    pub weight: f64,
}

/// A call of the worker's method of the same name.
#[derive(Serialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub(crate) enum Request<'a> {
    Describe { model: &'a ModelFiles },
    Load(&'a ModelToLoad),
    Recover,
    Read { prefix: &'a [Vec<u32>], rows: &'a [Row] },
    Attend { row: &'a Row },
    Start { prefix: &'a [Vec<u32>], rows: &'a [Row], columns: usize, top: Option<usize> },
    Step { parents: &'a [usize], tokens: &'a [u32], top: Option<usize> },
    Join { rank: usize, size: usize },
    LoadTrainer { spec: &'a TrainerSpec },
    CheckpointActivations,
    Accumulate { work: &'a Pass, is_last: bool },
    Update { learning_rate: f64, is_loss_finite: bool },
    Evaluate { rows: &'a [Row], targets: &'a [u32] },
    SaveState { path: &'a Path },
    RestoreState { path: &'a Path },
    Export { folder: &'a Path },
}
