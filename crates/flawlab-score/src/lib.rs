//! Scores, intervals and comparisons, as pure functions of stored runs.
//!
//! Each task turns an answer into a *mark*, and marks into a *sheet* of sums by group. The
//! bootstrap reweights the groups of many sheets at once, so every interval and every difference
//! between two models comes from the same resamples.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod agreement;
mod bootstrap;
mod breakdown;
mod compare;
mod curve;
mod effects;
mod entry;
mod frame;
pub mod metric;
mod probing;
mod report;
mod result;
pub mod rouge;
mod sheet;
pub mod stats;
mod tasks;
mod unanswered;
mod verdict;
mod warnings;

use flawlab_core::Task;
use flawlab_core::run::Run;

pub use curve::{Areas, Curve, Point};
pub use entry::{Marked, answers_behind};
pub use report::*;

use crate::bootstrap::Bootstrap;
use crate::compare::Contest;
use crate::entry::Entry;
use crate::frame::Frame;
use crate::result::Pending;
use crate::tasks::{Assess, Complete, Describe, Detect, Locate, Scoring};

pub const DEFAULT_RESAMPLES: usize = 2000;

/// Scores each run under the protocol in its manifest.
pub fn score(runs: &[Run], resamples: usize) -> Report {
    let mut report = Report { format: FORMAT, resamples, ..Report::default() };
    for task in Task::EVERY {
        match task {
            Task::Detect => score_task::<Detect>(runs, &mut report),
            Task::Assess => score_task::<Assess>(runs, &mut report),
            Task::Locate => score_task::<Locate>(runs, &mut report),
            Task::Describe => score_task::<Describe>(runs, &mut report),
            Task::Complete => score_task::<Complete>(runs, &mut report),
        }
    }
    compare::correct_for_multiple_tests(&mut report.comparisons, &report.results);
    probing::add_to(&mut report, runs);
    report.warnings = unanswered::warnings(&report.results);
    report.leading_warnings = report.warnings.len();
    report.warnings.extend(warnings::about(runs, &report.results));
    report
}

fn score_task<T: Scoring>(runs: &[Run], report: &mut Report) {
    let frames: Vec<_> = (0..runs.len()).map(|run| Frame::new(runs, run, T::TASK)).collect();
    let entries: Vec<Entry<T>> = frames.iter().flat_map(Entry::all_of).collect();
    let named: Vec<_> = entries.iter().filter(|entry| entry.series.named).collect();
    let variants = warnings::distinct_variants(&named);

    let first = report.results.len();
    let mut contests = Vec::new();
    for frame in &frames {
        let is_here = |entry: &Entry<T>| entry.frame.run_index == frame.run_index;
        let baselines: Vec<_> =
            entries.iter().filter(|e| e.series.baseline && is_here(e)).collect();
        let mut bootstrap = Bootstrap::default();
        let (mut results, mut planned) = (Vec::new(), Vec::new());
        for (a, entry) in named.iter().enumerate().filter(|(_, entry)| is_here(entry)) {
            results.push((a, Pending::plan(entry, &baselines, &mut bootstrap)));
            for (b, other) in named.iter().enumerate().skip(a + 1) {
                planned.extend(Contest::plan(
                    (first + a, entry),
                    (first + b, other),
                    &mut bootstrap,
                ));
            }
        }
        let draws = bootstrap.run(frame.groups, report.resamples, frame.run.manifest.settings.seed);
        for (a, pending) in results {
            report.results.push(pending.finish(variants[a].clone(), &draws));
        }
        contests.extend(planned.into_iter().map(|contest| contest.finish(&draws)));
    }

    for contest in contests {
        report.comparisons.extend(compare::name_sides(contest, &report.results));
    }
    let results = &report.results[first..];
    report.agreement.extend(agreement::across_data_sets(results, T::COMPARED));
    report.protocol_effects.extend(effects::of(&named, results));
}
