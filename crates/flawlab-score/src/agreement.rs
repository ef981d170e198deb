//! Whether data sets agree on which model is best.

use flawlab_core::Task;
use flawlab_tasks::scoring::Metric;

use crate::collections::grouped;
use crate::report::{Agreement, Scored};
use crate::stats;

/// Takes the results of `task`, and measures their agreement on each metric that it compares.
pub fn across_data_sets(task: Task, results: &[Scored]) -> Vec<Agreement> {
    let data_sets = grouped(results, |result| &result.data_hash);
    let compared = results.first().map_or(&[][..], |first| first.descriptor().compared);
    compared.iter().filter_map(|metric| on(task, metric, &data_sets)).collect()
}

/// Returns `None` unless at least two models have the metric on at least two data sets.
fn on(task: Task, metric: &'static Metric, data_sets: &[Vec<&Scored>]) -> Option<Agreement> {
    let data_sets: Vec<_> = data_sets
        .iter()
        .filter(|set| set.iter().any(|result| result.metrics.value(metric).is_some()))
        .collect();
    let score = |set: &[&Scored], model: &String| {
        set.iter().find(|result| result.title() == *model)?.metrics.value(metric)
    };
    let mut models: Vec<_> = data_sets.first()?.iter().map(|result| result.title()).collect();
    models.retain(|model| data_sets.iter().all(|set| score(set, model).is_some()));
    if data_sets.len() < 2 || models.len() < 2 {
        return None;
    }
    let rows: Vec<_> = data_sets
        .iter()
        .map(|set| models.iter().filter_map(|model| score(set, model)).collect())
        .collect();
    let (kendall_w, p) = stats::kendall_w(&rows).unzip();
    let data = data_sets.iter().map(|set| set[0].data.clone()).collect();
    Some(Agreement { task, metric, models, data, kendall_w, p })
}
