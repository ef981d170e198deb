//! The report. Its JSON form is a contract: add keys, and rename none.

use std::collections::BTreeMap;

use flawlab_core::embedder::Site;
use flawlab_core::probe::Way;
use flawlab_core::run::{Protocol, SeriesKey, Warning};
use flawlab_core::{Outcome, Task, Usage};
use serde::{Serialize, Serializer};

pub const FORMAT: u32 = 1;

/// The baseline that every model gets for itself: its own answers, with no regard to the code.
#[derive(Debug, Clone, Copy)]
pub struct Control {
    pub name: &'static str,
    /// Fit to follow "does better than".
    pub words: &'static str,
    pub method: &'static str,
}

impl Control {
    /// The control that is an expected value, and not a set of answers.
    pub const RATE: &str = "null:rate";

    pub fn of(task: Task) -> Self {
        let rate = |words, method| Self { name: Self::RATE, words, method };
        match task {
            Task::Detect => rate(
                "as many flags at random",
                "ignores the code and flags at the model's own rate",
            ),
            Task::Assess => rate(
                "the same ratings at random",
                "ignores the code and gives each rating as often as the model does",
            ),
            Task::Locate => {
                rate("as many lines at random", "names as many lines as the model does, at random")
            }
            Task::Describe => Self {
                name: "null:shuffled",
                words: "its descriptions of other functions",
                method: "scores the model's descriptions against those of unrelated functions",
            },
            Task::Complete => Self {
                name: "null:unrepaired",
                words: "its first replies as they came",
                method: "is a guard that repairs nothing, and keeps the model's first reply",
            },
        }
    }
}

/// Where the interval of a lead lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Better,
    Level,
    Worse,
    /// There is no interval, or too few groups to trust one.
    Unknown,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    pub format: u32,
    /// By task, then in the order that the runs and their models were named.
    pub results: Vec<Scored>,
    /// Where those are against other labels: the same, against the labels that the runs were made with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub original_results: Vec<Scored>,
    pub comparisons: Vec<Comparison>,
    pub agreement: Vec<Agreement>,
    pub protocol_effects: Vec<Effect>,
    /// One for each run of `probe` that has fitted its probes.
    pub probes: Vec<Probed>,
    pub warnings: Vec<Warning>,
    /// So many of the first warnings belong above the scores, whichever task they are about.
    #[serde(skip)]
    pub leading_warnings: usize,
    pub resamples: usize,
}

/// One model on one task and data set.
#[derive(Debug, Clone, Serialize)]
pub struct Scored {
    pub task: Task,
    pub model: String,
    pub data: String,
    pub variant: Option<String>,
    /// How `probe` asked it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub way: Option<Way>,
    /// Samples asked about, with an answer or not.
    pub n: usize,
    pub groups: usize,
    /// How many groups of equal size would hold as much information.
    pub effective_groups: f64,
    pub repeats: u32,
    /// The answers that the metrics are made from, of `n × repeats`.
    pub scored: usize,
    pub outcomes: BTreeMap<Outcome, usize>,
    /// Questions that an unfinished run has yet to ask.
    pub pending: usize,
    pub metrics: Metrics,
    /// Each scored on the samples that this model was scored on.
    pub baselines: Named<Metrics>,
    /// This model minus each baseline, on the main metrics.
    pub gaps: Named<Metrics>,
    /// What the figures say, in plain sentences, the most important first.
    pub verdict: Vec<String>,
    /// The first of those sentences in one word.
    pub standing: Standing,
    /// The only class that the model ever gave.
    pub one_class: Option<&'static str>,
    #[serde(flatten)]
    pub detection: Option<Detection>,
    /// How the model and each baseline came by their answers.
    pub methods: Named<String>,
    pub protocol: Protocol,
    /// Answers to code that was cut to fit the prompt.
    pub cut: usize,
    pub probably_truncated: usize,
    pub usage: Usage,
    pub seconds: f64,
    /// `cwe`, `length`, `project` and `date`, where the data has them.
    pub breakdowns: Named<Vec<Slice>>,
    pub run: String,
    pub data_hash: String,
    /// Whether any of its answers came with a score.
    #[serde(skip)]
    pub has_scores: bool,
    /// Where its answers are among the runs that were scored.
    #[serde(skip)]
    pub source: (usize, SeriesKey),
}

impl Scored {
    /// The model with its variant.
    pub fn title(&self) -> String {
        title(&self.model, self.variant.as_deref())
    }

    /// The control of a completion that nothing repaired is the same result again.
    pub fn has_useful_control(&self) -> bool {
        let is_repaired =
            self.metrics.value("rounds") > Some(1.0) || self.metrics.value("fixes") > Some(0.0);
        self.task != Task::Complete || is_repaired
    }

    pub fn answered(&self) -> usize {
        self.outcomes.get(&Outcome::Answered).copied().unwrap_or(0)
    }

    /// Answers that the same command would still ask for.
    pub fn unfinished(&self) -> usize {
        self.pending + self.outcomes.get(&Outcome::Error).copied().unwrap_or(0)
    }
}

pub fn title(model: &str, variant: Option<&str>) -> String {
    variant.map_or_else(|| model.to_owned(), |variant| format!("{model} ({variant})"))
}

/// What only detection has.
#[derive(Debug, Clone, Serialize)]
pub struct Detection {
    /// The vulnerable share of the scored answers.
    pub prevalence: Option<f64>,
    /// The outcomes of `vulnerable` and of `safe` samples: failures are seldom even.
    pub outcomes_by_class: Named<BTreeMap<Outcome, usize>>,
    pub pairs: Option<PairCounts>,
    /// The threshold with the best F1 on the validation samples, if the run has any.
    pub validation_threshold: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct PairCounts {
    /// Pairs with both halves scored, once for each repeat.
    pub n: usize,
    pub correct: usize,
    pub reversed: usize,
    pub both_flagged: usize,
    pub both_cleared: usize,
    /// Pairs with a half that has no answer.
    pub unanswered: usize,
    /// Pairs that no model can tell apart, whatever the cause.
    pub identical: usize,
    /// Those of them that differ until they are cut to fit the prompt.
    pub identical_after_truncation: usize,
}

pub type Metrics = Named<Estimate>;

/// A figure with its 95% interval and its denominator. What is undefined is `None`, never NaN.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub n: u64,
    /// What `n` counts.
    pub of: &'static str,
}

/// The samples that share a CWE, a length, a project or a year.
#[derive(Debug, Clone, Serialize)]
pub struct Slice {
    pub name: String,
    /// Answers scored.
    pub n: usize,
    pub metrics: Metrics,
    pub baselines: Named<Metrics>,
}

/// Model `a` minus model `b` on the samples that both were scored on.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    pub task: Task,
    pub data: String,
    pub a: String,
    pub b: String,
    pub a_variant: Option<String>,
    pub b_variant: Option<String>,
    /// The data of `b`, where that is another version of the same samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub b_data: Option<String>,
    pub metric: &'static str,
    /// Answers shared.
    pub n: usize,
    pub difference: Estimate,
    /// Two-sided, from the spread of the paired bootstrap.
    pub p: Option<f64>,
    /// After Holm's correction over all comparisons of this task, data set and metric.
    pub holm_p: Option<f64>,
    /// For metrics that count each sample or pair as right or wrong.
    pub mcnemar_p: Option<f64>,
    pub mcnemar_holm_p: Option<f64>,
    /// The smallest true difference that this many groups would show four times in five.
    pub detectable: Option<f64>,
    /// The positions of `a` and `b` in the results.
    #[serde(skip)]
    pub sides: (usize, usize),
}

/// How alike several data sets rank the models that ran on all of them.
#[derive(Debug, Clone, Serialize)]
pub struct Agreement {
    pub task: Task,
    pub metric: &'static str,
    pub models: Vec<String>,
    pub data: Vec<String>,
    pub kendall_w: Option<f64>,
    pub p: Option<f64>,
}

/// How far one choice moves a score while all else stays the same.
#[derive(Debug, Clone, Serialize)]
pub struct Effect {
    pub task: Task,
    /// `metric`, `read`, `missing`, `repeat` or `output budget`; and for scale, `model` and `data set`.
    pub choice: &'static str,
    /// The metric that moves; `None` where the choice is the metric.
    pub metric: Option<&'static str>,
    pub median_range: f64,
    pub largest_range: f64,
    pub sweeps: Vec<Sweep>,
}

/// The scores of one thing under each option of a choice.
#[derive(Debug, Clone, Serialize)]
pub struct Sweep {
    /// What is held fixed.
    pub subject: String,
    pub values: Named<f64>,
    pub range: f64,
}

/// What a run of `probe` found, beside the results of its ways.
#[derive(Debug, Clone, Serialize)]
pub struct Probed {
    pub model: String,
    pub data: String,
    pub run: String,
    /// What the figures say, in plain sentences.
    pub findings: Vec<String>,
    /// What each fold chose; only one where there is training data.
    pub chosen: Vec<Chosen>,
    /// A probe that is held to each layer and pooling.
    pub layers: Vec<AtSite>,
    /// The unsteered model first.
    pub steering: Vec<Steer>,
    /// Steered answers that an unfinished run has yet to ask for.
    pub pending: usize,
    /// The position of the run among those that were scored.
    #[serde(skip)]
    pub source: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct Chosen {
    #[serde(flatten)]
    pub site: Site,
    pub c: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct AtSite {
    #[serde(flatten)]
    pub site: Site,
    pub metrics: Metrics,
}

/// The model's verdicts with one vector added to its residual stream.
#[derive(Debug, Clone, Serialize)]
pub struct Steer {
    /// `none`, `probe`, or `random 1` and so on.
    pub direction: String,
    pub strength: f64,
    pub metrics: Metrics,
    /// This minus the unsteered model.
    pub changes: Metrics,
}

impl Steer {
    pub const NONE: &str = "none";
    pub const PROBE: &str = "probe";
}

impl Report {
    /// The results of the ways in which a probed model was asked, in their usual order.
    pub fn ways(&self, probed: &Probed) -> Vec<&Scored> {
        let own = |result: &&Scored| result.source.0 == probed.source && result.way.is_some();
        self.results.iter().filter(own).collect()
    }
}

/// A JSON object that keeps its order.
#[derive(Debug, Clone, PartialEq)]
pub struct Named<T>(pub Vec<(String, T)>);

impl<T> Named<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.iter().find(|(found, _)| *found == name).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}

impl Metrics {
    pub fn value(&self, metric: &str) -> Option<f64> {
        self.get(metric)?.value
    }
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<S: Into<String>, T> FromIterator<(S, T)> for Named<T> {
    fn from_iter<I: IntoIterator<Item = (S, T)>>(items: I) -> Self {
        Self(items.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl<T: Serialize> Serialize for Named<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

/// The items with equal keys together, in the order in which each key first appears. No group is
/// empty.
pub fn grouped<'a, T, K: PartialEq>(
    items: impl IntoIterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> Vec<Vec<&'a T>> {
    let mut groups: Vec<(K, Vec<&T>)> = Vec::new();
    for item in items {
        let key = key(item);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}
