//! Models that flawlab fine-tuned, and the record that they carry. The record is a stored format:
//! add fields with defaults, and rename nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Answer, Cancel, ModelError, Task};

pub const FORMAT: u32 = 1;
/// The file that holds the [`Record`].
pub const RECORD: &str = "flawlab.json";
/// The file that holds a hash on each line, of what joins a sample to the groups that were learnt.
pub const GROUPS: &str = "training-groups.txt";
/// LineVul and GNNExplainer only rank lines. LineVul's paper reads this many, so they count as flagged.
pub const LINES_READ: usize = 10;
/// The widths that a graph network can have.
pub const WIDTHS: RangeInclusive<u32> = 4..=1024;

/// An enum whose variants have one name each, in files and on the command line.
macro_rules! named {
    ($(#[$doc:meta])* $kind:ident { $($(#[$about:meta])* $variant:ident = $name:literal),+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $kind { $($(#[$about])* #[serde(rename = $name)] $variant),+ }

        impl $kind {
            pub const NAMED: [(&str, Self); [$($name),+].len()] = [$(($name, Self::$variant)),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }
        }
    };
}
pub(crate) use named;

named!(Method {
    Full = "full",
    Lora = "lora",
    LineVul = "linevul",
    Svuld = "svuld",
    Devign = "devign",
    Reveal = "reveal",
    IvDetect = "ivdetect"
});
named!(
    /// How GNNExplainer learns its mask.
    #[derive(Default)]
    Explainer {
        /// With no random start, one step size for all edges, and towards the verdict "vulnerable".
        #[default]
        Steady = "steady",
        Published = "published"
    }
);
named!(
    /// What SVulD adds to the cross-entropy.
    Contrast { RDrop = "rdrop", SimDfe = "simdfe", SimCl = "simcl" }
);
named!(Balance { None = "none", Weights = "weights", Undersample = "undersample" });
named!(
    /// How the learning rate falls after its warm-up.
    Decay { Linear = "linear", Cosine = "cosine", None = "none" }
);
named!(
    /// What stands for a function that is classified.
    Pooling {
        /// The token that Transformers' class for the family reads.
        Token = "token",
        Mean = "mean"
    }
);

impl Method {
    /// Whether it learns from code graphs, and so has no base.
    pub fn reads_graphs(self) -> bool {
        matches!(self, Self::Devign | Self::Reveal | Self::IvDetect)
    }
}

/// All that decides the weights, apart from the data and the base. Each is a flag of its name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub task: Task,
    pub method: Method,
    pub normalize: String,
    pub max_input: u32,
    pub paired: bool,
    pub limit: Option<u32>,
    pub seed: u64,
    pub epochs: u32,
    /// Epochs without a better validation score that end the run; 0 for no such end.
    pub patience: u32,
    pub batch_size: u32,
    pub accumulate: u32,
    pub learning_rate: f64,
    pub warmup: f64,
    pub decay: Decay,
    pub weight_decay: f64,
    pub clip: f64,
    pub balance: Balance,
    /// In place of all the base's own rates.
    pub dropout: Option<f64>,
    // The rest are `None` where they do not apply.
    pub pooling: Option<Pooling>,
    pub contrast: Option<Contrast>,
    pub lora_rank: Option<u32>,
    pub lora_alpha: Option<f64>,
    /// That of the weights which LoRA leaves frozen.
    pub dtype: Option<String>,
    pub max_output: Option<u32>,
    pub decoder_layers: Option<u32>,
    /// Of a graph network. Settings are hashed as JSON, so one that is absent must stay out of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// The version that started the run.
    pub flawlab: String,
    /// The data set and the base model as the user named them. A graph network's base is empty.
    pub data: String,
    pub base: String,
    /// The flags that the data was read with.
    pub source_flags: Vec<String>,
    pub data_hash: String,
    pub base_hash: String,
    pub settings: Settings,
    pub training_samples: usize,
    pub validation_samples: usize,
    pub warnings: Vec<String>,
    /// What the epochs' scores are.
    pub metric: String,
    pub epochs: Vec<Epoch>,
    /// The epoch whose weights the folder holds, counted from 1.
    pub best_epoch: Option<usize>,
    pub finished: bool,
    /// What made the graphs that it learnt from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graph_builder: Option<GraphBuilder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_stage: Option<SecondStage>,
}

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

/// ReVeal's, which learns from the best epoch of the first and then gives the answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SecondStage {
    pub epochs: Vec<Epoch>,
    /// Counted from 1.
    pub best_epoch: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The steps from the start of the run to its end.
    pub steps: usize,
    pub training_loss: f64,
    pub validation_loss: f64,
    pub validation_score: f64,
    /// The probability from which a function or a line is flagged.
    pub threshold: Option<f64>,
}

impl Record {
    pub fn best(&self) -> Option<&Epoch> {
        match &self.second_stage {
            Some(stage) => stage.epochs.get(stage.best_epoch.checked_sub(1)?),
            None => self.epochs.get(self.best_epoch?.checked_sub(1)?),
        }
    }

    pub fn answers(&self, task: Task) -> bool {
        let method = self.settings.method;
        let ranks_lines = method == Method::LineVul || method.reads_graphs();
        task == self.settings.task || (ranks_lines && task == Task::Locate)
    }
}

/// How one step is taken.
pub struct Pace<'a> {
    /// Counted from 1. It also decides what is dropped out.
    pub number: usize,
    pub rate: f64,
    /// Empty where all count alike.
    pub class_weights: &'a [f32],
}

#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub loss: f64,
    /// Before clipping.
    pub gradient_length: f64,
}

impl Step {
    pub fn is_finite(self) -> bool {
        self.loss.is_finite() && self.gradient_length.is_finite()
    }
}

/// What a trained model is asked of each function. It is part of the cache key.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Question {
    pub task: Task,
    /// In place of the lengths that it was trained with.
    pub max_input: Option<u32>,
    pub max_output: Option<u32>,
    pub beams: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explainer: Option<Explainer>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reading {
    /// Its lines are one-based in the code that was given.
    pub answer: Answer,
    /// The input's tokens that stand for text outside the vocabulary.
    pub unknown_tokens: u32,
}

/// A model that was fine-tuned to answer from the code alone.
pub trait Specialist: Send + Sync {
    /// All that decides the answers, apart from the code and the question.
    fn identity(&self) -> BTreeMap<String, String>;

    fn record(&self) -> &Record;

    /// The text of its [`GROUPS`] file, if it still has one.
    fn groups(&self) -> Option<&str>;

    /// Passes the index of each function and its reading to `sink` as soon as that is known, in any
    /// order. Once `cancel` is set it returns `Ok` promptly, leaving the rest unanswered.
    fn read(
        &self,
        codes: &[&str],
        question: Question,
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Reading) + Sync),
    ) -> Result<(), ModelError>;
}
