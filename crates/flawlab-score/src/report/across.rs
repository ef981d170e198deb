//! The parts of the report that span several results.

use flawlab_core::Task;
use flawlab_run::Cutoff;
use flawlab_tasks::scoring::{Descriptor, Metric};
use serde::Serialize;

use crate::collections::OrderedMap;
use crate::estimate::{Estimate, Metrics};

/// Holds model `a` minus model `b`, on one metric and on the samples that both were scored on.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    pub task: Task,
    pub data: String,
    pub a: String,
    pub b: String,
    pub a_name: String,
    pub b_name: String,
    pub a_variant: Option<String>,
    pub b_variant: Option<String>,
    /// The data of `b`, where that is another version of the same samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub b_data: Option<String>,
    pub metric: &'static Metric,
    /// The number of answers that the two share.
    pub n: usize,
    pub difference: Estimate,
    /// The two-sided p-value, from the spread of the paired bootstrap.
    pub p: Option<f64>,
    /// The same after Holm's correction over all comparisons of this task, data set and metric.
    pub holm_p: Option<f64>,
    /// Only a metric that counts each answer as right or wrong has McNemar's test.
    pub mcnemar_p: Option<f64>,
    pub mcnemar_holm_p: Option<f64>,
    /// The smallest true difference that this many groups would show four times in five.
    pub detectable: Option<f64>,
    /// The spread of the paired bootstrap.
    #[serde(skip)]
    pub standard_error: Option<f64>,
    /// The position of `a` in the results.
    #[serde(skip)]
    pub a_index: usize,
    /// The position of `b` in the results.
    #[serde(skip)]
    pub b_index: usize,
}

/// Holds one result on the samples from before and after a date.
#[derive(Debug, Clone, Serialize)]
pub struct AroundCutoff {
    pub task: Task,
    pub model: String,
    pub name: String,
    pub variant: Option<String>,
    pub data: String,
    /// The last day that counts as before.
    pub date: Cutoff,
    pub before: Metrics,
    pub after: Metrics,
    /// After minus before.
    pub difference: Metrics,
    /// The number of samples that are on neither side.
    pub undated: usize,
    /// The position of the whole result in the results.
    #[serde(skip)]
    pub result_index: usize,
}

/// Holds what related code does to one model's score, on the metric that ranks it.
#[derive(Debug, Clone, Serialize)]
pub struct RelatedEffect {
    pub task: Task,
    pub model: String,
    pub name: String,
    pub variant: Option<String>,
    pub data: String,
    pub metric: &'static Metric,
    /// The score with related code minus that without any.
    pub over_none: Estimate,
    /// The score with related code minus that with as much unrelated code.
    pub over_unrelated: Estimate,
    /// Whether both are clear gains. It is `None` if there are too few groups to tell.
    pub helps: Option<bool>,
    /// What related code does, in a few words.
    pub verdict: &'static str,
    /// The position of the result with related code in the results.
    #[serde(skip)]
    pub result_index: usize,
}

/// Says how alike several data sets rank the models that ran on all of them.
#[derive(Debug, Clone, Serialize)]
pub struct Agreement {
    pub task: Task,
    pub metric: &'static Metric,
    pub models: Vec<String>,
    pub data: Vec<String>,
    pub kendall_w: Option<f64>,
    pub p: Option<f64>,
}

/// Names something that can be varied to see how far it moves a score.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Choice {
    /// Which metric is reported as the score.
    Metric,
    /// Where verdicts are read from.
    Read,
    /// What a missing answer counts as.
    Missing,
    /// Which repeat is scored.
    Repeat,
    /// How long an answer may be.
    #[serde(rename = "output budget")]
    #[strum(serialize = "output budget")]
    OutputBudget,
    Model,
    #[serde(rename = "data set")]
    #[strum(serialize = "data set")]
    DataSet,
}

impl Choice {
    /// Whether this is no choice of protocol, and only gives the others a scale.
    pub fn is_for_scale(self) -> bool {
        matches!(self, Self::Model | Self::DataSet)
    }
}

/// Says how far one choice moves a score while all else stays the same.
#[derive(Debug, Clone, Serialize)]
pub struct Effect {
    /// That of the results that were swept.
    #[serde(skip)]
    pub descriptor: &'static Descriptor,
    pub task: Task,
    pub choice: Choice,
    /// The metric that moves. There is none where the choice is that of the metric.
    pub metric: Option<&'static Metric>,
    pub median_range: f64,
    pub largest_range: f64,
    pub sweeps: Vec<Sweep>,
}

/// Holds the scores of one model, or on one data set, under each option of a choice.
#[derive(Debug, Clone, Serialize)]
pub struct Sweep {
    /// What is held fixed.
    pub subject: String,
    pub values: OrderedMap<f64>,
    /// The highest score minus the lowest.
    pub range: f64,
}
