//! The contents of a run folder. These types are a stored format: add fields with defaults, and
//! rename nothing.

use std::collections::BTreeMap;
use std::time::SystemTime;

use flawlab_core::generator::Observed;
use flawlab_core::variant::Readout;
use flawlab_core::{Answer, Sample, Task, Usage, Variant};
use flawlab_lang::Transform;
use serde::{Deserialize, Serialize};

use crate::origins::Origins;
use crate::probe::{Fit, Steered};
use crate::settings::{Protocol, RunSettings};
use crate::tested::TestRound;

/// The version of the format that this release writes.
pub const FORMAT: u32 = 1;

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
    /// What the tests of completions said. Each answer also holds its own part.
    pub tests: TestRound,
    /// They are loaded only for reports that show them.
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

    /// Whether its completions are judged by running them.
    pub fn has_tests(&self) -> bool {
        self.cases_for(Task::Complete).any(|case| case.sample.tests.is_some())
    }

    /// The cases that `series` asks about.
    pub fn cases_in(&self, series: &Series) -> impl Iterator<Item = &Case> {
        self.cases_for(series.key.task).filter(|case| series.why_left_out(case).is_none())
    }
}

/// The file `manifest.json`: what a run asks, of whom, and how that went.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub format: u32,
    /// The version that started the run.
    pub flawlab: String,
    /// The data set as the user named it.
    pub data: String,
    pub settings: RunSettings,
    pub series: Vec<Series>,
    /// How `report` scores the run unless told otherwise.
    pub protocol: Protocol,
    /// Whether the user asked for `--missing drop`. Runs without this field hold it as the default
    /// of their day, so they are scored under today's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drop_was_chosen: bool,
    /// What is known about the data that a reader of the scores should know too.
    pub warnings: Vec<Warning>,
    /// How each model was really called, for the series that have something to record.
    pub calls: Vec<Call>,
    /// By model, what stood behind its name: a hash of each file that its command names, or what
    /// its server said about the weights.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub weights: BTreeMap<String, BTreeMap<String, String>>,
    /// What `--name` calls each model.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Origins::is_empty")]
    pub origins: Origins,
    /// By shard and model, all the tokens that `--max-cost` has counted. They include those that left
    /// no answer, such as the checks of a model.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub charged: BTreeMap<String, BTreeMap<String, Usage>>,
}

impl Manifest {
    /// What reports call `model`.
    pub fn name_of<'a>(&'a self, model: &'a str) -> &'a str {
        self.names.get(model).map_or(model, String::as_str)
    }
}

/// The name of a series: the answers of one model to one task in one variant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SeriesKey {
    pub model: String,
    pub task: Task,
    #[serde(default)]
    pub variant: Variant,
}

/// The plan for the answers of one model to one task in one variant.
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
    /// How the model under study is read out, in a run of `probe`.
    #[serde(rename = "way", default, skip_serializing_if = "Option::is_none")]
    pub readout: Option<Readout>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transformed: Option<Transformed>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leak_control: Option<LeakControl>,
}

impl Series {
    /// The series of a model that the user named.
    pub fn named(key: SeriesKey) -> Self {
        Self {
            key,
            named: true,
            baseline: false,
            method: None,
            readout: None,
            transformed: None,
            leak_control: None,
        }
    }

    /// Why it does not ask about a case of its task, which is that its transformation refused the code.
    pub fn why_left_out<'a>(&self, case: &'a Case) -> Option<&'a str> {
        case.untransformed.get(&self.transformed.as_ref()?.by).map(String::as_str)
    }

    /// Whether this baseline stands beside `model`.
    pub fn stands_beside(&self, model: &Self) -> bool {
        let serves = |control: &LeakControl| control.beside.contains(&model.key);
        self.baseline && self.leak_control.as_ref().is_none_or(serves)
    }
}

/// Says that a series asks about transformed code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transformed {
    pub by: Transform,
    /// The variant that asks the same questions about the original code.
    pub original: Variant,
}

/// Says that a baseline sees only something that was added to prompts, to measure what that gives away.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LeakControl {
    /// What it sees, such as "the column `cwe`".
    pub sees: String,
    /// The series whose prompts hold that.
    pub beside: Vec<SeriesKey>,
}

/// Something that a reader of the scores should know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    /// The tasks it bears on; empty for all.
    #[serde(default)]
    pub tasks: Vec<Task>,
    pub text: String,
}

impl Warning {
    /// A warning that bears on every task.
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
    /// Samples that share a commit, a CVE or their code are in one group.
    pub group: u32,
    /// The tasks that ask about it.
    pub tasks: Vec<Task>,
    /// The original numbers of the lines that normalising left: the lines that location scores.
    pub line_map: Vec<u32>,
    /// Its length in its language's tokens, which is the same for every model.
    pub tokens: u32,
    /// Its length after normalising, which `null:shorter` goes by.
    #[serde(default)]
    pub bytes: Option<usize>,
    /// A hash of the normalised code, to find pairs whose halves became the same.
    pub normalized: String,
    /// The run's transformations that could not rewrite it, each with the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub untransformed: BTreeMap<Transform, String>,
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
    /// An answer that has just come.
    pub fn now(id: &str, key: &SeriesKey, repeat: u32, answer: Answer) -> Self {
        let time = SystemTime::UNIX_EPOCH.elapsed().ok().map(|since| since.as_micros() as u64);
        Self { id: id.to_owned(), key: key.clone(), repeat, time, answer }
    }

    /// The question that it answers. Of several records in one place, only one counts.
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
