//! The answers behind a result, for showing them one by one.

use std::borrow::Cow;

use flawlab_core::{Answer, Outcome};
use flawlab_run::{Case, Run};
use flawlab_tasks::scoring::ShownAnswer;

use crate::report::Scored;
use crate::series::MarkedSeries;

/// Holds one answer as a result read it, before `--missing` was applied.
#[derive(Debug, Clone)]
pub struct MarkedAnswer<'a> {
    pub case: &'a Case,
    pub repeat: u32,
    /// There is no answer, and no outcome, while the question is yet to be asked.
    pub answer: Option<&'a Answer>,
    pub outcome: Option<Outcome>,
    /// The answer with the verdict that the protocol takes from it, such as by a threshold.
    pub as_read: Option<Answer>,
    /// These three are set only where the model answered, and as far as the task has them.
    pub is_right: Option<bool>,
    pub credit: Option<f64>,
    pub shown: Option<ShownAnswer>,
}

/// Takes a result and the runs that it was scored from.
pub fn answers_behind<'a>(result: &Scored, runs: &'a [Run]) -> Vec<MarkedAnswer<'a>> {
    let Some(run) = runs.get(result.run_index) else { return Vec::new() };
    let Some(series) = run.manifest.series.iter().find(|series| series.key == result.key) else {
        return Vec::new();
    };
    let cases = flawlab_tasks::scored_cases(run, result.task);
    let answers = cases.answers(run.records.iter(), &result.key);
    let marked_series = MarkedSeries::new(result.run_index, &cases, series);
    let MarkedSeries { scoring, responses, protocol, .. } = &marked_series;
    let marked = |slot: usize| {
        let mark = responses[slot].mark();
        let grade = mark.map(|mark| scoring.grade(mark)).unwrap_or_default();
        MarkedAnswer {
            case: cases.case(slot),
            repeat: cases.repeat(slot) as u32,
            answer: answers[slot],
            outcome: responses[slot].outcome(),
            as_read: marked_series.as_read(slot, protocol.read).map(Cow::into_owned),
            is_right: grade.is_right,
            credit: grade.credit,
            shown: mark.map(|mark| scoring.show_answer(mark)),
        }
    };
    (0..cases.slots()).map(marked).collect()
}
