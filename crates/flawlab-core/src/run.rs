//! The contents of a run folder. These types are a stored format: add fields with defaults, and
//! rename nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::generator::Observed;
use crate::probe::{Fit, ProbeSettings, Steered, Way};
use crate::trained::Explainer;
use crate::{Answer, Sample, Task};

pub const FORMAT: u32 = 1;

/// The variant of assessment that shows project, file, description and commit message.
pub const WITH_CONTEXT: &str = "context";

/// Everything that scores and reports are made from.
#[derive(Debug, Clone, Default)]
pub struct Run {
    /// The folder, as the user named it.
    pub name: String,
    /// Whether its ground truth is another data set's now. That is never stored.
    pub is_relabelled: bool,
    pub manifest: Manifest,
    pub cases: Vec<Case>,
    /// The answers that count: one for each model, task, variant, id and repeat.
    pub records: Vec<Record>,
    /// Verdicts that a judge read from the text of those answers.
    pub judgements: Vec<Judgement>,
    /// Loaded only for reports that show them.
    pub prompts: Vec<Prompt>,
    /// These two are in the runs of `probe` only.
    pub fit: Option<Fit>,
    pub steered: Vec<Steered>,
}

impl Run {
    /// The cases that `task` asks about.
    pub fn cases_for(&self, task: Task) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(move |case| case.tasks.contains(&task))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub format: u32,
    /// The version that started the run.
    pub flawlab: String,
    /// The data set as the user named it.
    pub data: String,
    pub settings: Settings,
    pub series: Vec<Series>,
    /// How `report` scores the run unless told otherwise.
    pub protocol: Protocol,
    /// Whether the user asked for [`Missing::Drop`]. Runs without this field hold it as the default
    /// of their day, so they are scored under today's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drop_was_chosen: bool,
    /// What is known about the data that a reader of the scores should know too.
    pub warnings: Vec<Warning>,
    /// One for each prompted series that has an answer.
    pub calls: Vec<Call>,
    /// By model, what stood behind its name: a hash of each file that its command names, or what
    /// its server said about the weights.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub weights: BTreeMap<String, BTreeMap<String, String>>,
}

/// All that decides the answers. A folder holds answers for one value of this only.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// A hash of the data set's samples, before any are selected.
    pub data_hash: String,
    /// The same for `--train`.
    pub train_hash: Option<String>,
    pub models: Vec<ModelIdentity>,
    pub tasks: Vec<Task>,
    pub split: Option<String>,
    pub paired: bool,
    pub limit: Option<usize>,
    pub normalize: String,
    pub context: ContextMode,
    pub shots: usize,
    pub repeats: u32,
    pub seed: u64,
    pub temperature: f64,
    pub max_input: Option<u32>,
    pub max_output: Option<u32>,
    /// The context length that the user gave for endpoints.
    pub window: Option<u32>,
    /// Functions that do not fit are `too_long` instead of being cut.
    pub skip_long: bool,
    /// Local models write freely instead of being held to the legal answers.
    pub free: bool,
    /// The width of the search behind the free replies of local models.
    pub beams: Option<u32>,
    /// The version and hash of the prompt templates.
    pub prompts: String,
    /// Set in the runs of `probe`.
    pub probe: Option<ProbeSettings>,
    /// Left out at its default, since a hash of the settings names a run's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explainer: Option<Explainer>,
    /// Set in the runs of `complete`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<GuardSettings>,
    /// Where only some tasks have a template of the user's own: those that get no examples, and
    /// those whose replies are free, whatever `shots` and `free` say of the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zero_shot_tasks: Vec<Task>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub free_tasks: Vec<Task>,
    /// The template of detection asks whether the code is safe.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub yes_means_safe: bool,
}

impl Settings {
    pub fn shots_for(&self, task: Task) -> usize {
        if self.zero_shot_tasks.contains(&task) { 0 } else { self.shots }
    }

    pub fn is_free_for(&self, task: Task) -> bool {
        self.free || self.free_tasks.contains(&task)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GuardSettings {
    /// Of its prompts and rules.
    pub version: String,
    pub strategies: Vec<String>,
    pub repairs: u32,
    pub infill: String,
    /// The version of each analyzer that gives feedback, and of the one that only judges.
    pub analyzers: BTreeMap<String, String>,
    pub held_out: BTreeMap<String, String>,
    pub draft: Option<ModelIdentity>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelIdentity {
    pub name: String,
    pub identity: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ContextMode {
    #[default]
    None,
    Full,
    Both,
}

/// The choices that turn stored answers into scores.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Protocol {
    pub read: Read,
    pub missing: Missing,
    /// Whose judgements `Read::Judge` uses.
    pub judge: Option<String>,
    /// The score from which a function counts as flagged, whatever its verdict says.
    pub threshold: Option<f64>,
}

/// Where a detection verdict comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Read {
    #[default]
    Text,
    Logits,
    Judge,
}

impl Read {
    pub const ALL: [Self; 3] = [Self::Text, Self::Logits, Self::Judge];

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Logits => "logits",
            Self::Judge => "judge",
        }
    }
}

/// What a sample without an answer counts as.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// It stays in every denominator, and earns nothing.
    #[default]
    Abstain,
    Drop,
    Safe,
    Wrong,
}

impl Missing {
    pub const ALL: [Self; 4] = [Self::Abstain, Self::Drop, Self::Safe, Self::Wrong];

    pub fn name(self) -> &'static str {
        match self {
            Self::Abstain => "abstain",
            Self::Drop => "drop",
            Self::Safe => "safe",
            Self::Wrong => "wrong",
        }
    }
}

/// Names the answers of one model to one task.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SeriesKey {
    pub model: String,
    pub task: Task,
    #[serde(default)]
    pub variant: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Series {
    #[serde(flatten)]
    pub key: SeriesKey,
    /// The user asked for it; otherwise it is only there as a baseline.
    pub named: bool,
    /// It stands beside every named model of its task.
    pub baseline: bool,
    /// How the answers were obtained, in a few words.
    #[serde(default)]
    pub method: Option<String>,
    /// Set for the model of a run of `probe`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub way: Option<Way>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    /// The tasks it bears on; empty for all.
    #[serde(default)]
    pub tasks: Vec<Task>,
    pub text: String,
}

impl Warning {
    pub fn general(text: impl Into<String>) -> Self {
        Self { tasks: Vec::new(), text: text.into() }
    }

    pub fn on(task: Task, text: impl Into<String>) -> Self {
        Self { tasks: vec![task], text: text.into() }
    }
}

/// A sample that a run asks about.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    #[serde(flatten)]
    pub sample: Sample,
    pub group: u32,
    pub tasks: Vec<Task>,
    /// The original numbers of the lines that normalising left: the lines that location scores.
    pub line_map: Vec<u32>,
    /// Its length in C tokens, which is the same for every model.
    pub tokens: u32,
    /// Its length after normalising, which `null:shorter` goes by.
    #[serde(default)]
    pub bytes: Option<usize>,
    /// A hash of the normalised code, to find pairs whose halves became the same.
    pub normalized: String,
}

impl Case {
    /// Whether it holds the ground truth of `task`, in lines that a model gets to see.
    pub fn has_truth(&self, task: Task) -> bool {
        let is_shown = |line| self.line_map.binary_search(line).is_ok();
        self.sample.has_truth(task)
            && (task != Task::Locate || self.sample.lines.iter().any(is_shown))
    }
}

/// One line of `answers*.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    #[serde(flatten)]
    pub key: SeriesKey,
    #[serde(default)]
    pub repeat: u32,
    /// Microseconds since 1970, which decide the earliest of several answers.
    #[serde(default)]
    pub time: Option<u64>,
    #[serde(flatten)]
    pub answer: Answer,
}

impl Record {
    /// Of the records in one place, only one counts.
    pub fn place(&self) -> (&SeriesKey, &str, u32) {
        (&self.key, &self.id, self.repeat)
    }
}

/// One line of `judgements*.jsonl`: the record names the answer that was read, and holds the
/// judge's reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub judge: String,
    /// A hash of what stood behind that name, and of its prompt.
    #[serde(default)]
    pub identity: String,
    #[serde(flatten)]
    pub record: Record,
}

/// One line of `prompts*.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub id: String,
    #[serde(flatten)]
    pub key: SeriesKey,
    pub prompt: String,
}

/// How a model was really called.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    #[serde(flatten)]
    pub key: SeriesKey,
    /// The window that the prompts were fitted to.
    #[serde(default)]
    pub window: Option<u32>,
    #[serde(flatten)]
    pub observed: Observed,
}
