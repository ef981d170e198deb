//! Scores, intervals and comparisons, as pure functions of stored runs.
//!
//! Each task turns its answers into marks, and marks into sums by group, as
//! [`flawlab_tasks::scoring`] explains. The bootstrap reweights the groups of many such sums at once,
//! so every interval and every difference between two models comes from the same resamples.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod agreement;
mod answers;
mod averaged;
mod bootstrap;
mod breakdown;
mod collections;
mod compare;
mod cutoff;
mod effects;
mod entry;
mod estimate;
mod leaks;
pub mod model_name;
mod probing;
mod related;
mod report;
mod result;
mod robustness;
mod seeds;
mod series;
mod settings;
mod spread;
pub mod stats;
mod unanswered;
mod verdict;
mod vote;
mod warnings;

use std::collections::BTreeSet;

use flawlab_core::Task;
use flawlab_run::Run;

pub use answers::{MarkedAnswer, answers_behind};
pub use collections::{OrderedMap, grouped};
pub use entry::{Entry, Score};
pub use estimate::{Estimate, Metrics, number};
pub use report::*;
pub use spread::Spread;
pub use vote::voted;

use crate::bootstrap::Bootstrap;
use crate::compare::PlannedComparison;
use crate::cutoff::PlannedCutoff;
use crate::leaks::PlannedLeakCheck;
use crate::result::PlannedResult;
use crate::series::MarkedSeries;

pub const DEFAULT_RESAMPLES: usize = 2000;

/// Scores each run under the protocol in its manifest. The runs must have been [`voted`].
pub fn score(runs: &[Run], resamples: usize) -> Report {
    score_comparing(runs, resamples, &[])
}

/// Does the same, and compares the models on these `metrics` as well as on each task's usual ones.
pub fn score_comparing(runs: &[Run], resamples: usize, metrics: &[String]) -> Report {
    let mut report = Report { format: FORMAT, resamples, ..Report::default() };
    let all_series = runs.iter().flat_map(|run| &run.manifest.series);
    for task in BTreeSet::from_iter(all_series.map(|series| series.key.task)) {
        score_task(task, runs, metrics, &mut report);
    }
    compare::correct_for_multiple_tests(&mut report.comparisons, &report.results);
    report.related = related::effects(&report);
    seeds::add_to(&mut report, runs);
    probing::add_to(&mut report, runs);
    report.warnings.extend(unanswered::warnings(&report.results));
    report.leading_warnings = report.warnings.len();
    report.warnings.extend(flawlab_run::test_warnings(runs));
    report.warnings.extend(warnings::about(runs, &report.results, !report.summaries.is_empty()));
    let minor = unanswered::minor_warnings(&report.results);
    report.minor_warnings = minor.len();
    report.warnings.extend(minor);
    report
}

/// Adds the results of one task to the report, with all that compares them.
fn score_task(task: Task, runs: &[Run], metrics: &[String], report: &mut Report) {
    let cases_by_run: Vec<_> =
        runs.iter().map(|run| flawlab_tasks::scored_cases(run, task)).collect();
    let all: Vec<_> = cases_by_run
        .iter()
        .enumerate()
        .flat_map(|(run_index, cases)| MarkedSeries::all_of(task, run_index, cases))
        .collect();
    let named: Vec<_> = all.iter().filter(|marked| marked.series.named).collect();
    let variants = settings::distinct_variants(&named);
    tracing::info!(%task, models = named.len(), resamples = report.resamples, "scoring");

    let first = report.results.len();
    let mut differences = Vec::new();
    for (run_index, cases) in cases_by_run.iter().enumerate() {
        let in_run = all.iter().filter(|marked| marked.run_index == run_index);
        let in_run = Vec::from_iter(in_run);
        let mut bootstrap = Bootstrap::default();
        let leak_checks =
            in_run.iter().filter_map(|control| PlannedLeakCheck::plan(control, &mut bootstrap));
        let leak_checks = Vec::from_iter(leak_checks);
        let (mut results, mut comparisons) = (Vec::new(), Vec::new());
        for (a, model) in named.iter().enumerate().filter(|(_, it)| it.run_index == run_index) {
            let result = PlannedResult::plan(model, &in_run, &mut bootstrap);
            results.push((a, result, PlannedCutoff::plan(model, &mut bootstrap)));
            for (b, other) in named.iter().enumerate().skip(a + 1) {
                let sides = (first + a, first + b);
                comparisons.extend(PlannedComparison::plan(
                    sides,
                    model,
                    other,
                    metrics,
                    &mut bootstrap,
                ));
            }
        }
        let resamples =
            bootstrap.run(cases.groups, report.resamples, cases.run.manifest.settings.seed);
        for (position, result, cutoff) in results {
            let result = result.finish(variants[position].clone(), &resamples);
            report
                .cutoff
                .extend(cutoff.map(|cutoff| cutoff.finish(&result, first + position, &resamples)));
            report.results.push(result);
        }
        report.warnings.extend(leak_checks.iter().filter_map(|check| check.warning(&resamples)));
        differences.extend(comparisons.into_iter().map(|planned| planned.finish(&resamples)));
    }

    // A comparison can be named only now, since its second model may be in a later run.
    for pair_of_models in differences {
        report.comparisons.extend(pair_of_models.into_comparisons(&report.results));
    }
    let results = &report.results[first..];
    report.agreement.extend(agreement::across_data_sets(task, results));
    report.protocol_effects.extend(effects::of(task, &named, results));
}
