//! `--vote`: one answer for each question, elected by its repeats.

use flawlab_core::{Answer, Outcome, Usage};
use flawlab_run::{Record, Run, Series};
use flawlab_tasks::{Ballot, spec};

use crate::model_name;
use crate::series::{MarkedSeries, Response};

/// Where its protocol asks for a vote, returns the run as if each question had been asked once and had
/// got the answer of the majority. Any other run comes back as it is.
pub fn voted(mut run: Run) -> Run {
    let repeats = run.manifest.settings.repeats;
    if !run.manifest.protocol.vote || repeats < 2 {
        run.manifest.protocol.vote = false;
        return run;
    }
    // A threshold applies to the share of the votes, and not to the single repeats.
    let protocol = run.manifest.protocol.clone();
    (run.manifest.protocol.vote, run.manifest.protocol.threshold) = (false, None);
    run.records = run.manifest.series.iter().flat_map(|series| elect_all(&run, series)).collect();
    run.judgements.clear();
    (run.manifest.protocol, run.manifest.settings.repeats) = (protocol, 1);
    for series in run.manifest.series.iter_mut().filter(|series| votes(series)) {
        let method =
            series.method.iter().cloned().chain([format!("by a vote of {repeats} repeats")]);
        series.method = Some(Vec::from_iter(method).join(", "));
    }
    run
}

/// A fitted baseline repeats itself, and a vote would only round its scores to 0 and 1.
fn votes(series: &Series) -> bool {
    !model_name::is_null(&series.key.model)
}

fn elect_all(run: &Run, series: &Series) -> Vec<Record> {
    let cases = flawlab_tasks::scored_cases(run, series.key.task);
    let marked = MarkedSeries::new(0, &cases, series);
    let record = |position: usize| {
        let first = position * cases.repeats;
        let answer = if votes(series) {
            elect(&marked, first..first + cases.repeats)?
        } else {
            marked.answers[first]?.clone()
        };
        let id = cases.list[position].sample.id.clone();
        Some(Record { id, key: series.key.clone(), repeat: 0, time: None, answer })
    };
    (0..cases.list.len()).filter_map(record).collect()
}

/// The repeats that gave no answer do not vote. It is `None` while one is yet to be asked.
fn elect(marked: &MarkedSeries<'_>, slots: std::ops::Range<usize>) -> Option<Answer> {
    let (mut ballots, mut failures, mut usage, mut seconds) = (Vec::new(), Vec::new(), None, None);
    for slot in slots {
        let stored = marked.answers[slot]?;
        usage = [usage, stored.usage].into_iter().flatten().reduce(Usage::plus);
        seconds = [seconds, stored.seconds].into_iter().flatten().reduce(|sum, more| sum + more);
        match marked.responses[slot] {
            Response::Marked(_) => {
                let label = marked.as_read(slot, marked.protocol.read)?.label;
                let answer =
                    Answer { outcome: Outcome::Answered, reason: None, label, ..stored.clone() };
                ballots.push(Ballot { answer, weight: 1.0 });
            }
            Response::Failed(outcome) => {
                failures.push(Answer { outcome, score: None, ..stored.clone() })
            }
            Response::Pending | Response::LeftOut => return None,
        }
    }
    // An error leaves the question open, as it does without a vote.
    let error = failures.iter().find(|failure| failure.outcome == Outcome::Error).cloned();
    let elected = error.or_else(|| spec(marked.series.key.task).vote(&ballots));
    Some(Answer { usage, seconds, ..elected.or_else(|| failures.into_iter().next())? })
}
