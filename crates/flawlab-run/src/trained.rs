//! Models that flawlab fine-tuned, and the record that they carry. The record is a stored format:
//! add fields with defaults, and rename nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use flawlab_core::Task;
use flawlab_lang::{Normalize, Transform};
use serde::{Deserialize, Serialize};

/// The version of the record's format.
pub const FORMAT: u32 = 1;
/// The file that holds the [`TrainingRecord`].
pub const RECORD: &str = "flawlab.json";
/// The file that lists the groups that a model was trained on. Each line is the hash of something
/// that joins a sample to one of them.
pub const GROUPS: &str = "training-groups.txt";
/// LineVul and GNNExplainer only rank lines. This many of the best count as flagged, as in
/// LineVul's paper.
pub const LINES_READ: usize = 10;
/// The widths that a graph network can have.
pub const WIDTHS: RangeInclusive<u32> = 4..=1024;

/// A task that a model can be trained for. Each is stored under the name of its [`Task`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TrainTask {
    Detect,
    Assess,
    Locate,
    Describe,
    Classify,
}

impl From<TrainTask> for Task {
    fn from(task: TrainTask) -> Self {
        match task {
            TrainTask::Detect => Self::Detect,
            TrainTask::Assess => Self::Assess,
            TrainTask::Locate => Self::Locate,
            TrainTask::Describe => Self::Describe,
            TrainTask::Classify => Self::Classify,
        }
    }
}

/// How a model is trained.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// Every weight of a language model is fine-tuned.
    Full,
    /// Low-rank updates and the head are trained, over frozen weights.
    Lora,
    /// An encoder learns detection, and its attention ranks the lines.
    LineVul,
    /// An encoder learns detection with a contrastive term in its loss.
    Svuld,
    Devign,
    Reveal,
    IvDetect,
}

/// The term that SVulD adds to the cross-entropy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Contrast {
    RDrop,
    SimDfe,
    SimCl,
}

/// How training makes up for classes of unequal size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Balance {
    None,
    /// Each class is weighted in the loss by the inverse of its size.
    Weights,
    /// Each epoch draws as many examples of every class as the rarest has.
    Undersample,
}

/// How the learning rate falls after its warm-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decay {
    Linear,
    Cosine,
    None,
}

/// Which hidden states stand for a function that is classified.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Pooling {
    /// The token that Transformers' class for the family reads.
    Token,
    /// The mean over all the tokens.
    Mean,
}

impl Method {
    /// Whether it learns from code graphs, and so has no base.
    pub fn reads_graphs(self) -> bool {
        matches!(self, Self::Devign | Self::Reveal | Self::IvDetect)
    }
}

/// Everything that decides the weights, apart from the data and the base model. Each field is the
/// flag of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrainSettings {
    pub task: TrainTask,
    pub method: Method,
    pub normalize: Normalize,
    pub max_input: u32,
    pub paired: bool,
    pub limit: Option<u32>,
    pub seed: u64,
    pub epochs: u32,
    /// Training stops after this many epochs without a better validation score. 0 turns that off.
    pub patience: u32,
    pub batch_size: u32,
    /// How many batches' gradients make one step.
    pub accumulate: u32,
    pub learning_rate: f64,
    /// The share of all steps over which the learning rate rises.
    pub warmup: f64,
    pub decay: Decay,
    pub weight_decay: f64,
    /// Gradients are clipped to this norm. 0 turns that off.
    pub clip: f64,
    pub balance: Balance,
    /// If set, this replaces all the dropout rates of the base model.
    pub dropout: Option<f64>,
    // The rest are `None` where they do not apply.
    pub pooling: Option<Pooling>,
    pub contrast: Option<Contrast>,
    pub lora_rank: Option<u32>,
    pub lora_alpha: Option<f64>,
    /// The precision of the weights that LoRA leaves frozen.
    pub dtype: Option<String>,
    pub max_output: Option<u32>,
    pub decoder_layers: Option<u32>,
    /// The width of a graph network. Settings are hashed as JSON, so it must be left out when
    /// absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
    /// How many processes each take `batch_size` samples of a batch, if more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processes: Option<u32>,
    /// Each adds a rewritten copy of every training sample.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transforms: Vec<Transform>,
    /// The CWEs that a classifier chooses between. They come from its training samples, and no flag.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cwes: Vec<String>,
}

impl TrainSettings {
    /// The classes that the model's head chooses between, in order. A model that writes has none.
    pub fn class_names(&self) -> Vec<&str> {
        match self.task {
            TrainTask::Detect | TrainTask::Locate => vec!["safe", "vulnerable"],
            TrainTask::Assess => vec!["Low", "Medium", "High"],
            TrainTask::Classify => self.cwes.iter().map(String::as_str).collect(),
            TrainTask::Describe => Vec::new(),
        }
    }

    pub fn process_count(&self) -> usize {
        self.processes.unwrap_or(1) as usize
    }
}

/// What a trained model was made from, and how its training went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrainingRecord {
    pub format: u32,
    /// The version of flawlab that started the run.
    pub flawlab: String,
    /// The data set and the base model as the user named them. A graph network's base is empty.
    pub data: String,
    pub base: String,
    /// The flags that the data was read with.
    pub source_flags: Vec<String>,
    pub data_hash: String,
    pub base_hash: String,
    /// The data sets of `--exclude`. `data_hash` is that of the samples that they left.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excluded: Vec<String>,
    pub settings: TrainSettings,
    pub training_samples: usize,
    pub validation_samples: usize,
    pub warnings: Vec<String>,
    /// The name of the metric that each epoch's validation score is in.
    pub metric: String,
    pub epochs: Vec<Epoch>,
    /// The epoch whose weights the folder holds, counted from 1.
    pub best_epoch: Option<usize>,
    pub finished: bool,
    /// The builder of the graphs that a graph network learnt from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graph_builder: Option<GraphBuilder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_stage: Option<SecondStage>,
    /// For PyTorch, the keys `engine` and `device`, and each library's version. It is empty for the
    /// native engine.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub engine: BTreeMap<String, String>,
}

/// The program that makes graphs of code. A model only works on graphs from the same builder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GraphBuilder {
    pub name: String,
    pub version: u32,
}

impl fmt::Display for GraphBuilder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the graph builder {} {}", self.name, self.version)
    }
}

/// ReVeal's second stage, which learns from the best epoch of the first and then gives the answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SecondStage {
    pub epochs: Vec<Epoch>,
    /// The epoch that was kept, counted from 1.
    pub best_epoch: usize,
}

/// The losses and the validation score at the end of one epoch.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The number of steps from the start of the run to the end of this epoch.
    pub steps: usize,
    pub training_loss: f64,
    pub validation_loss: f64,
    pub validation_score: f64,
    /// The probability from which a function or a line is flagged.
    pub threshold: Option<f64>,
}

impl TrainingRecord {
    /// The epoch whose weights give the answers, if one has ended.
    pub fn best(&self) -> Option<&Epoch> {
        match &self.second_stage {
            Some(stage) => stage.epochs.get(stage.best_epoch.checked_sub(1)?),
            None => self.epochs.get(self.best_epoch?.checked_sub(1)?),
        }
    }

    /// The name of the engine that trained it, as `--engine` takes it.
    pub fn engine_name(&self) -> &str {
        self.engine.get("engine").map_or("native", String::as_str)
    }

    /// Whether the model can answer `task`. Some detectors also rank lines.
    pub fn answers(&self, task: Task) -> bool {
        let method = self.settings.method;
        let ranks_lines = method == Method::LineVul || method.reads_graphs();
        task == self.settings.task.into() || (ranks_lines && task == Task::Locate)
    }
}
