//! The result of one model on one task and data set.

use std::collections::BTreeMap;

use flawlab_core::variant::Readout;
use flawlab_core::{Outcome, Task, Usage};
use flawlab_lang::Transform;
use flawlab_run::{Protocol, SeriesKey};
use flawlab_tasks::scoring::detection::{Detection, MCC, NET, PairCounts};
use flawlab_tasks::scoring::{Descriptor, Direction, Metric};
use serde::Serialize;

use crate::collections::OrderedMap;
use crate::estimate::{Estimate, Metrics};
use crate::model_name;

/// With fewer effective groups than this, an interval that is clear of zero means little.
const LEAST_GROUPS: f64 = 10.0;

/// What scores and reports know about `task`.
pub fn descriptor(task: Task) -> &'static Descriptor {
    flawlab_tasks::spec(task).scoring().descriptor()
}

/// Says how a model compares with a baseline, by where the interval of their difference lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Better,
    /// The two cannot be told apart.
    Level,
    Worse,
    /// There is no interval, or too few groups to trust one.
    Unknown,
}

impl Standing {
    /// Takes the standing of a difference in `metric` as if higher were better, and gives the true one.
    pub(crate) fn on(self, metric: &Metric) -> Self {
        match (self, metric.direction) {
            (Self::Better, Direction::LowerIsBetter) => Self::Worse,
            (Self::Worse, Direction::LowerIsBetter) => Self::Better,
            _ => self,
        }
    }
}

/// Holds the scores of one model on one task and data set.
#[derive(Debug, Clone, Serialize)]
pub struct Scored {
    pub task: Task,
    pub model: String,
    /// What `--name` calls the model, or else `model`.
    pub name: String,
    pub data: String,
    /// The name of its variant, with any settings that tell it from the model's other results.
    pub variant: Option<String>,
    /// How `probe` read the model's verdicts.
    #[serde(rename = "way", skip_serializing_if = "Option::is_none")]
    pub readout: Option<Readout>,
    /// The number of samples asked about, with an answer or not.
    pub n: usize,
    pub groups: usize,
    /// How many groups of equal size would hold as much information.
    pub effective_groups: f64,
    pub repeats: u32,
    /// How many of the `n × repeats` answers the metrics are made from.
    pub scored: usize,
    pub outcomes: BTreeMap<Outcome, usize>,
    /// The number of questions that an unfinished run has yet to ask.
    pub pending: usize,
    pub metrics: Metrics,
    /// Each baseline is scored on the samples that this model was scored on.
    pub baselines: OrderedMap<Metrics>,
    /// This model minus each baseline, on the metrics that the task compares.
    pub gaps: OrderedMap<Metrics>,
    /// What the scores say, in plain sentences, the most important first.
    pub verdict: Vec<String>,
    /// The first of those sentences in one word.
    pub standing: Standing,
    /// The only class that the model ever gave, if it gave only one.
    pub one_class: Option<String>,
    #[serde(flatten)]
    pub detection: Option<Detection>,
    /// How often each true class got each answer, in a task that has many classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confusion_matrix: Option<ConfusionMatrix>,
    /// It is set where the variant transforms the code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub robustness: Option<Robustness>,
    /// The names of those baselines that see only what was added to its prompts.
    #[serde(skip)]
    pub leak_controls: Vec<String>,
    /// How the model and each baseline came by their answers.
    pub methods: OrderedMap<String>,
    pub protocol: Protocol,
    /// The number of answers to code that was cut to fit the prompt.
    pub cut: usize,
    pub probably_truncated: usize,
    pub usage: Usage,
    pub seconds: f64,
    /// The slices of each of the task's breakdowns, where the data has any.
    pub breakdowns: OrderedMap<Vec<Slice>>,
    pub run: String,
    pub data_hash: String,
    /// Whether any of its answers came with a score.
    #[serde(skip)]
    pub has_scores: bool,
    /// Whether its template asks if the code is safe.
    #[serde(skip)]
    pub yes_means_safe: bool,
    /// What reports know about its task, given the samples of its run.
    #[serde(skip)]
    pub(crate) descriptor: &'static Descriptor,
    /// The tasks that no model is scored on, since their own solutions fail their tests, with the reasons.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, String>,
    /// The position of its run among those that were scored.
    #[serde(skip)]
    pub run_index: usize,
    /// The key of its answers in that run.
    #[serde(skip)]
    pub key: SeriesKey,
}

impl Scored {
    pub fn descriptor(&self) -> &'static Descriptor {
        self.descriptor
    }

    /// The model's name with its variant.
    pub fn title(&self) -> String {
        model_name::title(&self.name, self.variant.as_deref())
    }

    /// The scores of its control, unless they would only be its own again.
    pub fn shown_control(&self) -> Option<&Metrics> {
        let control = &self.descriptor().control;
        let limits = control.shown_above;
        let is_shown = limits.is_empty()
            || limits.iter().any(|&(metric, limit)| self.metrics.value(metric) > Some(limit));
        self.baselines.get(control.name).filter(|_| is_shown)
    }

    /// The counts of the paired test, for a detector on data that has pairs.
    pub fn pairs(&self) -> Option<&PairCounts> {
        self.detection.as_ref()?.pairs.as_ref()
    }

    /// The number of questions that the model answered.
    pub fn answered(&self) -> usize {
        self.outcomes.get(&Outcome::Answered).copied().unwrap_or(0)
    }

    /// The number of answers that the same command would still ask for.
    pub fn unfinished(&self) -> usize {
        self.pending + self.outcomes.get(&Outcome::Error).copied().unwrap_or(0)
    }

    /// The metric that its verdict rests on, which is usually the task's headline. A detector is
    /// judged on a metric where ignoring the code gets zero at any flag rate: net if most samples
    /// are in pairs, and else MCC.
    pub fn ranking_metric(&self) -> &'static Metric {
        if self.detection.is_none() {
            return self.descriptor().headline;
        }
        let is_paired = self.metrics.get(NET).is_some_and(|net| 4 * net.n >= self.scored as u64);
        if is_paired { NET } else { MCC }
    }

    /// The metrics of a table with few columns, starting with the one that ranks.
    pub fn main_metrics(&self) -> &'static [&'static Metric] {
        let descriptor = self.descriptor();
        if self.ranking_metric() == NET {
            descriptor.paired_leaderboard
        } else {
            descriptor.leaderboard
        }
    }

    /// The metrics that count the best of several repeats: at 5, 10 and 100, and at all of them.
    pub fn best_of_repeats(&self) -> Vec<&'static Metric> {
        let repeats = self.repeats as usize;
        let shown = [5, 10, 100]
            .into_iter()
            .filter(|&k| k < repeats)
            .chain(Some(repeats).filter(|&k| k > 1));
        shown.filter_map(|k| self.descriptor.at_k?(k)).flatten().collect()
    }

    /// How it compares with one of its baselines on `metric`.
    pub fn standing_beside(&self, baseline: &str, metric: &Metric) -> Standing {
        let gap = self.gaps.get(baseline).and_then(|gaps| gaps.get(metric));
        self.standing_by(gap).on(metric)
    }

    /// The baseline that does best on `metric`. A control that is the model's own first replies is none.
    pub fn strongest_baseline(&self, metric: &Metric) -> Option<&str> {
        let control = &self.descriptor.control;
        self.baselines
            .iter()
            .filter(|(name, _)| {
                *name != self.model && !(control.is_always_in_verdict && *name == control.name)
            })
            .filter_map(|(name, metrics)| Some((name, metric.merit(metrics.value(metric)?))))
            .max_by(|(_, a), (_, b)| a.total_cmp(b))
            .map(|(name, _)| name)
    }

    /// Takes an estimate that is above zero where this model is the better one.
    pub(crate) fn standing_by(&self, advantage: Option<&Estimate>) -> Standing {
        if self.effective_groups < LEAST_GROUPS {
            return Standing::Unknown;
        }
        match advantage.and_then(|advantage| advantage.low.zip(advantage.high)) {
            Some((low, _)) if low > 0.0 => Standing::Better,
            Some((_, high)) if high < 0.0 => Standing::Worse,
            Some(_) => Standing::Level,
            None => Standing::Unknown,
        }
    }
}

/// Holds the scores on the samples that share a property, such as a CWE or a year.
#[derive(Debug, Clone, Serialize)]
pub struct Slice {
    pub name: String,
    /// The number of answers scored.
    pub n: usize,
    pub metrics: Metrics,
    /// The scores of the model's control on the same samples.
    pub baselines: OrderedMap<Metrics>,
}

/// For each true class, it counts the answers by the class that they gave, or as [`UNANSWERED`].
pub type ConfusionMatrix = BTreeMap<String, BTreeMap<String, usize>>;
/// The column of a [`ConfusionMatrix`] for the questions without an answer.
pub const UNANSWERED: &str = "unanswered";

/// Compares a model on transformed code with itself on the original. Its flip rates are among its
/// metrics.
#[derive(Debug, Clone, Serialize)]
pub struct Robustness {
    pub transform: Transform,
    /// How many samples could not be rewritten, for each reason.
    pub left_out: BTreeMap<String, usize>,
    /// The transformed score minus the original one, on the samples that were rewritten.
    pub change: Metrics,
}
