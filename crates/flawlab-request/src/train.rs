//! The request of `flawlab train`.

use std::path::PathBuf;

use flawlab_core::ModelSpec;
use flawlab_lang::Normalize;
use flawlab_nn::{Dtype, ModelKind};
use flawlab_run::trained::{Balance, Contrast, Decay, Method, Pooling, TrainTask, WIDTHS};
use flawlab_train::{RequestedSettings, default_base};
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice;
use crate::error::RequestError;
use crate::list::one_or_many;
use crate::options::{DataOptions, EngineFlags, EngineName, TransformChoice};

/// A request to fine-tune a model or to train a graph network.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct TrainRequest {
    /// A file, a folder, hf://datasets/… or a short name. Its train and validation splits are used
    #[arg(long)]
    pub data: String,
    /// What to learn
    #[arg(long, default_value_t = default_task(), value_parser = choice::parser::<TrainTask>())]
    #[serde(default = "default_task")]
    pub task: TrainTask,
    /// All the weights, a LoRA adapter, a published fine-tuning, or a published graph network
    #[arg(long, default_value_t = default_method(), value_parser = choice::parser::<Method>())]
    #[serde(default = "default_method")]
    pub method: Method,
    /// hf:ORG/NAME[@REV] or a folder [default: CodeBERT; UniXcoder for svuld; none for graph networks]
    #[arg(long, value_name = "MODEL")]
    pub base: Option<ModelSpec>,
    /// The model's folder. The same command goes on in it after a kill
    #[arg(short, long, alias = "output", value_name = "DIR")]
    #[serde(alias = "output")]
    pub out: PathBuf,
    /// Add each function's fix as a safe sample
    #[arg(long)]
    #[serde(default)]
    pub paired: bool,
    /// Leave out whatever overlaps this data set, such as the one to test on. It may be repeated
    #[arg(long, value_name = "DATA")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub exclude: Vec<String>,
    /// Also train on a copy of each sample that is rewritten in these ways
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = choice::parser::<TransformChoice>())]
    #[serde(default, deserialize_with = "choice::list")]
    pub transform: Vec<TransformChoice>,
    /// Draw at most this many training samples, and as many to validate, in whole pairs
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
    /// full, none, or some of comments,blank-lines,whitespace: what to remove from the code
    #[arg(long, value_name = "STEPS", default_value_t = default_normalize())]
    #[serde(default = "default_normalize")]
    pub normalize: Normalize,
    /// Longer functions are cut [default: 512; 400 for svuld; 2000 syntax nodes for devign; 500
    /// statements for reveal and ivdetect]
    #[arg(long, value_name = "TOKENS")]
    pub max_input: Option<u32>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub seed: u64,
    /// Print the model's record as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,

    // A base is always local, but scripts pass these three wherever they name a model.
    #[arg(long, hide = true)]
    pub base_url: Option<String>,
    #[arg(long, hide = true)]
    pub concurrency: Option<u32>,
    #[arg(long, hide = true)]
    #[serde(default)]
    pub no_cache: bool,

    #[command(flatten)]
    #[serde(flatten)]
    pub learning: LearningOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub architecture: ArchitectureOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub resources: ResourceOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

fn default_task() -> TrainTask {
    TrainTask::Detect
}

fn default_method() -> Method {
    Method::Full
}

fn default_normalize() -> Normalize {
    Normalize::FULL
}

impl TrainRequest {
    /// The model that training starts from, named or not. A graph network has none.
    pub fn base_model(&self) -> Option<ModelSpec> {
        if self.method.reads_graphs() {
            return None;
        }
        Some(self.base.clone().unwrap_or_else(|| ModelSpec::parse(default_base(self.method))))
    }

    /// The settings that were asked for, to which the method adds its defaults.
    pub fn settings(&self) -> RequestedSettings {
        let Self { learning, architecture, .. } = self;
        RequestedSettings {
            task: self.task,
            method: self.method,
            normalize: self.normalize,
            max_input: self.max_input,
            paired: self.paired,
            limit: self.limit,
            seed: self.seed,
            epochs: learning.epochs,
            patience: learning.patience,
            batch_size: learning.batch_size,
            accumulate: learning.accumulate,
            learning_rate: learning.learning_rate,
            warmup: learning.warmup,
            decay: learning.decay,
            weight_decay: learning.weight_decay,
            clip: learning.clip,
            balance: learning.balance,
            dropout: learning.dropout,
            pooling: architecture.pooling,
            contrast: architecture.contrast,
            lora_rank: architecture.lora_rank,
            lora_alpha: architecture.lora_alpha,
            dtype: self.resources.dtype.map(|dtype| dtype.to_string()),
            max_output: architecture.max_output,
            decoder_layers: architecture.decoder_layers,
            width: architecture.width,
            processes: self.resources.processes,
            transforms: TransformChoice::resolve(&self.transform),
        }
    }

    /// Refuses values that are out of range, and flags that do not go together whatever the base
    /// turns out to be.
    pub fn check(&self) -> Checked {
        self.check_ranges()?;
        self.resources.check()?;
        let resolve = |kind| self.settings().resolve(kind);
        if !self.method.reads_graphs() {
            resolve(Some(ModelKind::Decoder))
                .or_else(|_| resolve(Some(ModelKind::EncoderDecoder)))
                .or_else(|_| resolve(Some(ModelKind::Encoder)))?;
            return Ok(());
        }
        let method = self.method.into();
        if self.base.is_some() {
            return Err(RequestError::BaseForGraphs { method });
        }
        if self.resources.checkpoint_activations {
            return Err(RequestError::CheckpointingForGraphs { method });
        }
        if let Some(key) = self.resources.key_for_torch() {
            return Err(RequestError::TorchForGraphs { key, method });
        }
        resolve(None)?;
        Ok(())
    }

    fn check_ranges(&self) -> Checked {
        let Self { learning, architecture, .. } = self;
        let counts = [
            ("limit", self.limit),
            ("max-input", self.max_input),
            ("epochs", learning.epochs),
            ("batch-size", learning.batch_size),
            ("accumulate", Some(learning.accumulate)),
            ("max-output", architecture.max_output),
            ("decoder-layers", architecture.decoder_layers),
        ];
        for (key, count) in counts {
            check::within(key, count, 1..=100_000_000)?;
        }
        check::positive("learning-rate", learning.learning_rate)?;
        check::share("warmup", learning.warmup)?;
        check::not_negative("weight-decay", learning.weight_decay)?;
        check::not_negative("clip", learning.clip)?;
        check::share("dropout", learning.dropout)?;
        check::within("lora-rank", architecture.lora_rank, 1..=1024)?;
        check::positive("lora-alpha", architecture.lora_alpha)?;
        check::within("width", architecture.width, WIDTHS)?;
        self.data_options.check()
    }
}

/// The schedule, the optimiser and the regularisation.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[command(next_help_heading = "Learning (defaults follow the method's paper)")]
pub struct LearningOptions {
    /// The most passes over the training samples
    #[arg(long, value_name = "N")]
    pub epochs: Option<u32>,
    /// Stop after this many epochs without a better validation score; 0 never stops early
    #[arg(long, value_name = "EPOCHS")]
    pub patience: Option<u32>,
    /// Samples in a batch
    #[arg(long, value_name = "N")]
    pub batch_size: Option<u32>,
    /// Batches in a step
    #[arg(long, value_name = "N", default_value_t = default_accumulate())]
    #[serde(default = "default_accumulate")]
    pub accumulate: u32,
    /// AdamW's highest rate
    #[arg(long, value_name = "RATE")]
    pub learning_rate: Option<f64>,
    /// The share of the steps over which the rate rises
    #[arg(long, value_name = "SHARE")]
    pub warmup: Option<f64>,
    /// How the rate falls afterwards
    #[arg(long, value_parser = choice::parser::<Decay>())]
    pub decay: Option<Decay>,
    /// AdamW's decay of matrices, or a graph network's L2 penalty [default: 0; 0.001 for devign and
    /// reveal]
    #[arg(long, value_name = "RATE")]
    pub weight_decay: Option<f64>,
    /// The longest gradient; 0 for no limit
    #[arg(long, value_name = "NORM", default_value_t = default_clip())]
    #[serde(default = "default_clip")]
    pub clip: f64,
    /// How to make up for rare classes
    #[arg(long, value_parser = choice::parser::<Balance>())]
    pub balance: Option<Balance>,
    /// One rate in place of all the base's or the paper's own
    #[arg(long, value_name = "SHARE")]
    pub dropout: Option<f64>,
}

fn default_accumulate() -> u32 {
    1
}

fn default_clip() -> f64 {
    1.0
}

/// The shape of the model that is trained.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[command(next_help_heading = "The model")]
pub struct ArchitectureOptions {
    /// Classify a function by one token, or by the mean of all [default: token; mean for svuld]
    #[arg(long, value_parser = choice::parser::<Pooling>())]
    pub pooling: Option<Pooling>,
    /// The variant of svuld [default: rdrop]
    #[arg(long, value_parser = choice::parser::<Contrast>())]
    pub contrast: Option<Contrast>,
    /// The rank of each LoRA update [default: 8]
    #[arg(long, value_name = "N")]
    pub lora_rank: Option<u32>,
    /// Updates are scaled by this over the rank [default: twice the rank]
    #[arg(long, value_name = "ALPHA")]
    pub lora_alpha: Option<f64>,
    /// Longer descriptions are cut [default: 128]
    #[arg(long, value_name = "TOKENS")]
    pub max_output: Option<u32>,
    /// The depth of the decoder that an encoder gets, to describe [default: 6]
    #[arg(long, value_name = "N")]
    pub decoder_layers: Option<u32>,
    /// The size of a graph network's states [default: 200; 128 for ivdetect]
    #[arg(long, value_name = "N")]
    pub width: Option<u32>,
}

/// Where training runs, and what it takes of memory and disk.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Devices, memory and disk")]
pub struct ResourceOptions {
    /// What runs a local model: flawlab's own CPU engine, PyTorch, or PyTorch only where it sees a GPU
    /// or the other lacks the model
    #[arg(long, default_value_t, value_parser = choice::parser::<EngineName>())]
    pub engine: EngineName,
    /// PyTorch's device, such as cpu, cuda, cuda:1 or mps [default: a GPU if there is one]
    #[arg(long)]
    pub device: Option<String>,
    /// Run the Python code that comes with this checkpoint. Repeat it for each one that you trust
    #[arg(long, value_name = "MODEL")]
    #[serde(deserialize_with = "one_or_many")]
    pub trust_remote_code: Vec<ModelSpec>,
    /// Train with PyTorch in this many processes, one for each GPU. Each takes --batch-size samples
    #[arg(long, value_name = "N", default_value_t = Self::default().processes)]
    pub processes: u32,
    /// Give each process only a part of the weights [default: only if they do not fit]
    #[arg(long)]
    pub fsdp: bool,
    /// Compute activations twice instead of keeping them [default: only if memory is short]
    #[arg(long)]
    pub checkpoint_activations: bool,
    /// The number type of the weights that LoRA leaves frozen; nf4 has four bits [default: bf16 on a GPU
    /// that has it, else f32]
    #[arg(long, value_parser = choice::parser::<Dtype>())]
    #[serde(deserialize_with = "choice::optional")]
    pub dtype: Option<Dtype>,
    /// Save the state this often, and after each epoch
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().save_every)]
    pub save_every: u32,
}

impl Default for ResourceOptions {
    fn default() -> Self {
        Self {
            engine: EngineName::Auto,
            device: None,
            trust_remote_code: Vec::new(),
            processes: 1,
            fsdp: false,
            checkpoint_activations: false,
            dtype: None,
            save_every: 600,
        }
    }
}

impl ResourceOptions {
    pub fn engine_flags(&self) -> EngineFlags<'_> {
        let Self { engine, device, dtype, trust_remote_code, .. } = self;
        EngineFlags { engine: *engine, device: device.as_deref(), dtype: *dtype, trust_remote_code }
    }

    /// The first key that only PyTorch can honour.
    fn key_for_torch(&self) -> Option<&'static str> {
        self.engine_flags().key_for_torch().or((self.processes > 1).then_some("processes"))
    }

    fn check(&self) -> Checked {
        check::within("processes", self.processes, 1..=1024)?;
        check::needs(("fsdp", self.fsdp), ("processes", self.processes > 1))?;
        if self.fsdp && self.dtype == Some(Dtype::Nf4) {
            return Err(RequestError::FsdpOverFourBits);
        }
        if self.processes > 1 && self.engine == EngineName::Native {
            return Err(RequestError::NeedsTorch { key: "processes" });
        }
        self.engine_flags().check()
    }
}
