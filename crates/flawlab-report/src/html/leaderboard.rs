//! The results of one task on one data set, which is what can be ranked together.

use std::cmp::Reverse;

use flawlab_core::Task;
use flawlab_score::{Estimate, Metrics, Report, Scored, grouped};
use flawlab_tasks::scoring::{Descriptor, Metric};

use super::chart::Medium;
use super::names::{Name, Names};
use super::style::Style;
use crate::short_names::baseline_label;

/// Holds the models that ran on one task and data set.
pub struct Leaderboard<'a> {
    pub task: Task,
    pub descriptor: &'static Descriptor,
    pub data_hash: &'a str,
    /// The data set's short name.
    pub data: String,
    /// The task's title, with the data set if the report has several.
    pub title: String,
    /// Where its charts are to stand.
    pub medium: Medium,
    /// The models stand in the order in which they were named.
    pub models: Vec<Model<'a>>,
}

/// Holds the result of a model that the user named.
pub struct Model<'a> {
    pub name: Name,
    pub result: &'a Scored,
}

/// Holds one row of a leaderboard, which is a model or a baseline.
pub struct Entry<'a> {
    pub name: Name,
    pub metrics: &'a Metrics,
    /// The result that a baseline was scored beside, or else the model's own.
    pub result: &'a Scored,
    pub is_named: bool,
}

impl<'a> Leaderboard<'a> {
    pub fn all(report: &'a Report, names: &Names, medium: Medium) -> Vec<Self> {
        let groups = grouped(&report.results, |result| (result.task, &result.data_hash));
        groups.iter().map(|results| Self::new(results, names, medium)).collect()
    }

    fn new(results: &[&'a Scored], names: &Names, medium: Medium) -> Self {
        let first = results[0];
        let (descriptor, data) = (first.descriptor(), names.data(first));
        let title = if names.has_many_data_sets() {
            format!("{} on {data}", descriptor.title)
        } else {
            descriptor.title.to_owned()
        };
        let models =
            results.iter().map(|&result| Model { name: names.model(result), result }).collect();
        Self {
            task: first.task,
            descriptor,
            data_hash: &first.data_hash,
            data,
            title,
            medium,
            models,
        }
    }

    /// Whether the metric is defined for any of its models.
    pub fn has(&self, metric: &Metric) -> bool {
        self.models.iter().any(|model| model.result.metrics.value(metric).is_some())
    }

    pub fn ranking_metric(&self) -> &'static Metric {
        self.models
            .iter()
            .filter(|model| model.result.scored > 0)
            .map(|model| model.result.ranking_metric())
            .find(|metric| self.has(metric))
            .unwrap_or(self.descriptor.headline)
    }

    /// The models and the baselines, best first. Each model has its own copy of a baseline, scored
    /// on the samples that it answered; the copy with the most samples stands for them all.
    pub fn entries(&self) -> Vec<Entry<'a>> {
        let named = |model: &Model<'a>| Entry {
            name: model.name.clone(),
            metrics: &model.result.metrics,
            result: model.result,
            is_named: true,
        };
        let mut entries: Vec<_> = self.models.iter().map(named).collect();
        let mut fullest_first: Vec<_> = self.models.iter().map(|model| model.result).collect();
        fullest_first.sort_by_key(|result| Reverse(result.scored));
        for result in fullest_first.into_iter().filter(|result| result.scored > 0) {
            for (name, metrics) in result.baselines.iter() {
                let is_known = |known: &Entry| {
                    known.name.full == name || known.is_named && known.result.model == name
                };
                let is_new = !entries.iter().any(is_known);
                if is_new && name != self.descriptor.control.name {
                    let name = Name::of_baseline(name);
                    entries.push(Entry { name, metrics, result, is_named: false });
                }
            }
        }
        for (position, baseline) in entries.iter_mut().filter(|entry| entry.is_null()).enumerate() {
            baseline.name.style = Style::nth_null(position);
            if self.medium == Medium::Paper {
                baseline.name.short = baseline_label(&baseline.name.short);
            }
        }
        let metric = self.ranking_metric();
        let merit = |entry: &Entry| entry.merit(metric).unwrap_or(f64::NEG_INFINITY);
        entries.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        entries
    }

    /// The baseline that does best on `metric`, with its score.
    pub fn strongest_baseline(&self, metric: &Metric) -> Option<(Name, f64)> {
        self.entries()
            .into_iter()
            .filter(Entry::is_null)
            .filter_map(|baseline| Some((baseline.name, baseline.metrics.value(metric)?)))
            .max_by(|&(_, a), &(_, b)| metric.merit(a).total_cmp(&metric.merit(b)))
    }
}

impl<'a> Entry<'a> {
    pub fn is_null(&self) -> bool {
        self.name.style.is_null()
    }

    /// The estimate of the metric, where it is defined.
    pub fn estimate(&self, metric: &Metric) -> Option<Estimate> {
        self.metrics.get(metric).copied().filter(|estimate| estimate.value.is_some())
    }

    /// The value of the metric, turned so that higher is better.
    pub fn merit(&self, metric: &Metric) -> Option<f64> {
        self.metrics.value(metric).map(|value| metric.merit(value))
    }

    /// The scores of this model's own answers, given with no regard to the code.
    pub fn control(&self) -> Option<&'a Metrics> {
        self.result.shown_control().filter(|_| !self.is_null() && self.result.scored > 0)
    }
}
