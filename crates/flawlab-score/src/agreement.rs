//! Whether data sets agree on which model is best.

use crate::report::grouped;
use crate::{Agreement, Scored, stats};

/// Takes the results of one task.
pub fn across_data_sets(results: &[Scored], metrics: &[&'static str]) -> Vec<Agreement> {
    let data_sets = grouped(results, |result| result.data_hash.clone());
    let on_metric = |&metric: &&'static str| {
        let has_metric =
            |set: &&Vec<&Scored>| set.iter().any(|result| result.metrics.value(metric).is_some());
        let data_sets: Vec<_> = data_sets.iter().filter(has_metric).collect();
        let score = |set: &[&Scored], model: &String| {
            set.iter().find(|result| result.title() == *model)?.metrics.value(metric)
        };
        let first = data_sets.first()?;
        let mut models: Vec<_> = first.iter().map(|result| result.title()).collect();
        models.retain(|model| data_sets.iter().all(|set| score(set, model).is_some()));
        if data_sets.len() < 2 || models.len() < 2 {
            return None;
        }
        let row =
            |set: &&Vec<&Scored>| models.iter().filter_map(|model| score(set, model)).collect();
        let found = stats::kendall_w(&data_sets.iter().map(row).collect::<Vec<_>>());
        Some(Agreement {
            task: first[0].task,
            metric,
            data: data_sets.iter().map(|set| set[0].data.clone()).collect(),
            models,
            kendall_w: found.map(|(w, _)| w),
            p: found.map(|(_, p)| p),
        })
    };
    metrics.iter().filter_map(on_metric).collect()
}
