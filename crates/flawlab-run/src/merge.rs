//! Which of a run's records count, when several attempts or shards have written them.

use std::collections::HashMap;
use std::hash::Hash;

use flawlab_core::Outcome;

use crate::format::{Record, Run};
use crate::tested::attach_results;

/// Leaves one answer and one judgement for each question.
pub(crate) fn keep_answers_that_count(run: &mut Run) {
    let counts = earliest(run.records.iter().map(|record| (record.place(), record)));
    retain_marked(&mut run.records, counts);
    if run.has_tests() {
        attach_results(run);
    }

    // Where one name stood for several judges, it stands for the latest.
    run.judgements.sort_by_key(|judged| judged.record.time);
    let latest: HashMap<_, _> = run
        .judgements
        .iter()
        .map(|judged| (judged.judge.clone(), judged.identity.clone()))
        .collect();
    run.judgements.retain(|judged| latest[&judged.judge] == judged.identity);
    let counts = earliest(
        run.judgements
            .iter()
            .map(|judged| ((&judged.judge, judged.record.place()), &judged.record)),
    );
    retain_marked(&mut run.judgements, counts);
}

/// For each record, whether it is the earliest in its place that is not an error, or else the
/// earliest error.
fn earliest<'a, K: Hash + Eq>(
    records: impl ExactSizeIterator<Item = (K, &'a Record)>,
) -> Vec<bool> {
    let mut counts = vec![false; records.len()];
    let mut best = HashMap::with_capacity(records.len());
    for (position, (place, record)) in records.enumerate() {
        let rank =
            (record.answer.outcome == Outcome::Error, record.time.unwrap_or(u64::MAX), position);
        let earliest = best.entry(place).or_insert(rank);
        *earliest = rank.min(*earliest);
    }
    for (.., position) in best.into_values() {
        counts[position] = true;
    }
    counts
}

fn retain_marked<T>(items: &mut Vec<T>, marks: Vec<bool>) {
    let mut marks = marks.into_iter();
    items.retain(|_| marks.next().unwrap_or(false));
}

/// Joins the folders that hold parts of one run. Two whole runs with the same settings stay two.
pub fn merge_shards(runs: Vec<Run>) -> Vec<Run> {
    let is_partial = |run: &Run| {
        let asked: usize =
            run.manifest.series.iter().map(|series| run.cases_in(series).count()).sum();
        let answered =
            run.records.iter().filter(|record| record.answer.outcome != Outcome::Error).count();
        answered < asked * run.manifest.settings.repeats as usize
    };
    let mut merged: Vec<Run> = Vec::new();
    for run in runs {
        let belongs = |whole: &&mut Run| {
            let has_other_weights = whole.manifest.weights.iter().any(|(model, weights)| {
                run.manifest.weights.get(model).is_some_and(|other| other != weights)
            });
            whole.manifest.settings == run.manifest.settings
                && !has_other_weights
                && (whole.name == run.name || is_partial(whole) || is_partial(&run))
        };
        match merged.iter_mut().find(belongs) {
            Some(whole) => {
                whole.records.extend(run.records);
                whole.judgements.extend(run.judgements);
                whole.tests.join(run.tests);
                whole.fit = whole.fit.take().or(run.fit);
                whole.steered.extend(run.steered);
                whole.prompts.extend(run.prompts);
                whole.manifest.calls.extend(run.manifest.calls);
                keep_answers_that_count(whole);
            }
            None => merged.push(run),
        }
    }
    merged
}
