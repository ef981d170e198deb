//! The results of one task on one data set, which is what can be ranked together.

use std::cmp::Reverse;

use flawlab_core::Task;
use flawlab_score::{Control, Estimate, Metrics, Report, Scored, grouped, metric};

use super::names::{Name, Names};
use super::words;

pub struct Board<'a> {
    pub task: Task,
    pub data_hash: &'a str,
    /// The data set's short name.
    pub data: String,
    /// The task, with the data set if the report has several.
    pub title: String,
    /// In the order in which they were named.
    pub models: Vec<Model<'a>>,
}

pub struct Model<'a> {
    pub name: Name,
    pub result: &'a Scored,
}

/// A model or a baseline.
pub struct Contender<'a> {
    pub name: Name,
    pub metrics: &'a Metrics,
    /// The result that a baseline was scored beside, or else the model's own.
    pub result: &'a Scored,
    pub is_named: bool,
}

impl<'a> Board<'a> {
    pub fn all(report: &'a Report, names: &Names) -> Vec<Self> {
        let board = |results: Vec<&'a Scored>| {
            let (task, data) = (results[0].task, names.data(results[0]));
            let title = match names.has_many_data_sets() {
                true => format!("{} on {data}", words::task(task)),
                false => words::task(task).to_owned(),
            };
            let models = results.iter().map(|&result| Model { name: names.model(result), result });
            Self { task, data_hash: &results[0].data_hash, data, title, models: models.collect() }
        };
        let groups = grouped(&report.results, |result| (result.task, &result.data_hash));
        groups.into_iter().map(board).collect()
    }

    pub fn has(&self, metric: &str) -> bool {
        self.models.iter().any(|model| model.result.metrics.value(metric).is_some())
    }

    /// The metric that ranks: for detection, one that flagging more cannot raise.
    pub fn lead(&self) -> &'static str {
        let mut leads = self
            .models
            .iter()
            .map(|model| model.result)
            .filter(|result| result.scored > 0)
            .map(Scored::lead);
        leads.find(|metric| self.has(metric)).unwrap_or(metric::headline(self.task))
    }

    /// The models and the baselines, best first. Each model has its own copy of a baseline, scored
    /// on the samples that it answered; the copy with the most samples stands for them all.
    pub fn contenders(&self) -> Vec<Contender<'a>> {
        let named = |model: &Model<'a>| Contender {
            name: model.name.clone(),
            metrics: &model.result.metrics,
            result: model.result,
            is_named: true,
        };
        let mut all: Vec<_> = self.models.iter().map(named).collect();
        let mut fullest_first: Vec<_> = self.models.iter().map(|model| model.result).collect();
        fullest_first.sort_by_key(|result| Reverse(result.scored));
        for result in fullest_first.into_iter().filter(|result| result.scored > 0) {
            for (name, metrics) in result.baselines.iter() {
                if name != Control::of(self.task).name
                    && all.iter().all(|known| known.name.full != name)
                {
                    let name = Name::of_baseline(name);
                    all.push(Contender { name, metrics, result, is_named: false });
                }
            }
        }
        let score = |one: &Contender| one.metrics.value(self.lead()).unwrap_or(f64::NEG_INFINITY);
        all.sort_by(|a, b| score(b).total_cmp(&score(a)));
        all
    }

    /// The baseline that does best on `metric`, with its score.
    pub fn strongest_baseline(&self, metric: &str) -> Option<(Name, f64)> {
        let baselines = self.contenders().into_iter().filter(Contender::is_null);
        let scores = baselines.filter_map(|one| Some((one.name, one.metrics.value(metric)?)));
        scores.max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl<'a> Contender<'a> {
    pub fn is_null(&self) -> bool {
        self.name.style.is_null()
    }

    /// The metric, where it is defined.
    pub fn estimate(&self, metric: &str) -> Option<Estimate> {
        self.metrics.get(metric).copied().filter(|estimate| estimate.value.is_some())
    }

    /// The scores of this model's own answers, given with no regard to the code.
    pub fn control(&self) -> Option<&'a Metrics> {
        let is_useful = !self.is_null() && self.result.scored > 0;
        self.result
            .baselines
            .get(Control::of(self.result.task).name)
            .filter(|_| is_useful && self.result.has_useful_control())
    }
}
