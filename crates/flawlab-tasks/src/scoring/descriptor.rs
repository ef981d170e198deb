//! What scores and reports must know about a task, as data.

use super::baseline::{self, Control, MAJORITY};
use super::breakdown::Breakdown;
use super::metric::Metric;

/// Gives the two metrics of k tries, if there are any for that k.
pub type MetricsAtK = fn(usize) -> Option<[&'static Metric; 2]>;

type MetricList = &'static [&'static Metric];

/// Describes a task to the code that scores and reports it. Start from [`Descriptor::new`], and set
/// only what differs.
#[derive(Debug, Clone, Copy)]
pub struct Descriptor {
    /// The task's name in headings, such as "Detection".
    pub title: &'static str,
    /// What the task asks, which stands under that heading.
    pub question: &'static str,
    pub control: Control,
    /// What `null:majority` does, in words that fit after "does better than".
    pub majority_words: &'static str,
    /// Whether answers are yes-or-no verdicts, to which `--read`, `--judge` and `--threshold` apply.
    pub has_verdicts: bool,

    /// The metric that stands for the task where there is room for only one.
    pub headline: &'static Metric,
    /// The metrics on which models are compared, with each other and with baselines, and which are
    /// broken down. They must include the headline.
    pub compared: MetricList,
    /// The metric that is the share of right answers. It also gets McNemar's test.
    pub share_right: Option<&'static Metric>,
    /// The metrics that papers report as "the score" of this task.
    pub published: MetricList,
    /// The compared metrics that get a sentence of the verdict, besides the headline.
    pub also_in_verdict: MetricList,
    pub breakdowns: &'static [Breakdown],

    /// The tables of a full report. Without any, one table shows the leaderboard's metrics.
    pub tables: &'static [MetricTable],
    /// The columns of the brief report and of the page's leaderboard, starting with the metric that ranks.
    pub leaderboard: MetricList,
    /// The columns that it has instead where models are ranked by the paired test.
    pub paired_leaderboard: MetricList,
    /// The leaderboard shows the denominator of the first of these that a result has.
    pub counted_by: MetricList,
    /// The compared metric whose breakdowns are charted, besides the one that ranks.
    pub also_charted: Option<&'static Metric>,
    /// The spokes that the task adds to a radar chart, the most important first. Each must run from
    /// 0 to 1.
    pub radar: MetricList,
    /// For a task that ranks lines, top-k accuracy for each k from 1 up, which is drawn as a curve.
    pub top_k: MetricList,
    /// For a task that is scored on the best of k repeats, its metrics at that k.
    pub at_k: Option<MetricsAtK>,

    /// Explains the signs that stand for answers in the page's list of samples.
    pub legend: &'static str,
    /// What the partial credit of one answer is called.
    pub credit_label: &'static str,
}

impl Descriptor {
    /// Describes a task whose `metrics` are all compared and shown. The first is the headline.
    pub const fn new(
        title: &'static str,
        question: &'static str,
        metrics: MetricList,
        control: Control,
    ) -> Self {
        Self {
            title,
            question,
            control,
            majority_words: "always giving the commonest answer",
            has_verdicts: false,
            headline: metrics[0],
            compared: metrics,
            share_right: None,
            published: metrics,
            also_in_verdict: &[],
            breakdowns: &[
                Breakdown::CWE,
                Breakdown::LENGTH,
                Breakdown::PROJECT,
                Breakdown::YEAR,
                Breakdown::LANGUAGE,
            ],
            tables: &[],
            leaderboard: metrics,
            paired_leaderboard: &[],
            counted_by: metrics,
            also_charted: None,
            radar: &[],
            top_k: &[],
            at_k: None,
            legend: "✓ if right, ✗ if wrong",
            credit_label: "Credit",
        }
    }

    /// What the baseline of this name does, in words that fit after "does better than". Where there
    /// are no such words, it is the name.
    pub fn baseline_words<'a>(&self, name: &'a str) -> &'a str {
        match name {
            _ if name == self.control.name => self.control.words,
            MAJORITY => self.majority_words,
            _ => baseline::in_words(name).unwrap_or(name),
        }
    }

    /// The tables of a full report.
    pub fn all_tables(&self) -> Vec<MetricTable> {
        if self.tables.is_empty() {
            return vec![MetricTable::new("Scores", self.leaderboard)];
        }
        self.tables.to_vec()
    }
}

/// Describes a table with a row for each model and a column for each metric.
#[derive(Debug, Clone, Copy)]
pub struct MetricTable {
    pub caption: &'static str,
    pub metrics: MetricList,
}

impl MetricTable {
    pub const fn new(caption: &'static str, metrics: MetricList) -> Self {
        Self { caption, metrics }
    }
}
