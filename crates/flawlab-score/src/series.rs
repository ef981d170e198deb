//! One model's answers to one task, marked under a protocol.

use std::borrow::Cow;

use flawlab_core::variant::Readout;
use flawlab_core::{Answer, Outcome, Task};
use flawlab_run::{Missing, Protocol, Series, VerdictSource};
use flawlab_tasks::scoring::detection::DEFAULT_THRESHOLD;
use flawlab_tasks::scoring::{AnyMark, GroupSums, MarkView, TaskCases, TaskScoring};
use rayon::prelude::*;

use crate::model_name;

/// Says what became of one question, before `--missing` is applied.
#[derive(Clone)]
pub enum Response {
    Marked(AnyMark),
    /// The question was asked, and ended without an answer.
    Failed(Outcome),
    /// The question is yet to be asked, or its answer is yet to be judged or tested.
    Pending,
    /// The series does not ask the question, since its transformation refused the code.
    LeftOut,
}

impl Response {
    pub fn mark(&self) -> Option<&AnyMark> {
        match self {
            Self::Marked(mark) => Some(mark),
            Self::Failed(_) | Self::Pending | Self::LeftOut => None,
        }
    }

    pub fn outcome(&self) -> Option<Outcome> {
        match self {
            Self::Marked(_) => Some(Outcome::Answered),
            Self::Failed(outcome) => Some(*outcome),
            Self::Pending | Self::LeftOut => None,
        }
    }
}

/// Holds the answers of one series with their marks. Its lists have one item for each slot.
pub struct MarkedSeries<'a> {
    pub scoring: &'static dyn TaskScoring,
    /// The position of its run among those that are scored.
    pub run_index: usize,
    pub cases: &'a TaskCases<'a>,
    pub series: &'a Series,
    /// The run's protocol, as far as it applies to this series.
    pub protocol: Protocol,
    pub answers: Vec<Option<&'a Answer>>,
    judgements: Vec<Option<&'a Answer>>,
    pub responses: Vec<Response>,
    /// The marks that count, with those that stand in for missing answers.
    marks: Vec<Option<AnyMark>>,
}

impl<'a> MarkedSeries<'a> {
    /// Marks every series of `task` in the run that `cases` belong to.
    pub fn all_of(task: Task, run_index: usize, cases: &'a TaskCases<'a>) -> Vec<Self> {
        let all = cases.run.manifest.series.par_iter();
        all.filter(|series| series.key.task == task)
            .map(|series| Self::new(run_index, cases, series))
            .collect()
    }

    pub fn new(run_index: usize, cases: &'a TaskCases<'a>, series: &'a Series) -> Self {
        let (run, scoring) =
            (cases.run, flawlab_tasks::spec(series.key.task).scoring_in(cases.run));
        let mut protocol = run.manifest.protocol.clone();
        if !scoring.descriptor().has_verdicts || model_name::is_null(&series.key.model) {
            // There is only one way to read these answers.
            protocol =
                Protocol { read: VerdictSource::Text, judge: None, threshold: None, ..protocol };
        }
        if !series.named && protocol.missing == Missing::Abstain {
            // `null:shorter` has nothing to say outside pairs, which must not make it easy to beat.
            protocol.missing = Missing::Drop;
        }
        let judged = run
            .judgements
            .iter()
            .filter(|judgement| Some(&judgement.judge) == protocol.judge.as_ref())
            .map(|judgement| &judgement.record);
        let mut marked = Self {
            scoring,
            run_index,
            cases,
            series,
            answers: cases.answers(run.records.iter(), &series.key),
            judgements: cases.answers(judged, &series.key),
            protocol,
            responses: Vec::new(),
            marks: Vec::new(),
        };
        marked.responses = marked.read(marked.protocol.read);
        marked.marks = marked.fill(&marked.responses, marked.protocol.missing);
        marked
    }

    /// What reports call its model.
    pub fn name(&self) -> &'a str {
        self.cases.run.manifest.name_of(&self.series.key.model)
    }

    pub fn is_judged(&self) -> bool {
        self.judgements.iter().any(Option::is_some)
    }

    /// Marks every answer, with verdicts taken from `source`.
    pub fn read(&self, source: VerdictSource) -> Vec<Response> {
        (0..self.cases.slots()).into_par_iter().map(|slot| self.response(slot, source)).collect()
    }

    /// The slot's answer with its verdict taken from `source`, or `None` while it is pending.
    pub fn as_read(&self, slot: usize, source: VerdictSource) -> Option<Cow<'a, Answer>> {
        // The answers were read before they were put to the vote.
        let source = if self.protocol.vote { VerdictSource::Text } else { source };
        let mut answer =
            interpret(self.answers[slot]?, self.judgements[slot], source, self.protocol.threshold)?;
        if self.series.readout == Some(Readout::Text) {
            // The logits behind the text are a readout of their own.
            answer.to_mut().score = None;
        }
        Some(answer)
    }

    fn response(&self, slot: usize, source: VerdictSource) -> Response {
        if self.series.why_left_out(self.cases.case(slot)).is_some() {
            return Response::LeftOut;
        }
        let Some(answer) = self.as_read(slot, source) else { return Response::Pending };
        if self.cases.case(slot).awaits_tests(&answer) {
            return Response::Pending;
        }
        if answer.outcome != Outcome::Answered {
            return Response::Failed(answer.outcome);
        }
        match self.scoring.mark(self.cases.case(slot), &answer) {
            Some(mark) => Response::Marked(mark),
            None => Response::Failed(Outcome::Unparsable),
        }
    }

    /// Settles what the slots without an answer count as. Questions not yet asked never count,
    /// and a model whose every request failed has no score yet.
    pub fn fill(&self, responses: &[Response], missing: Missing) -> Vec<Option<AnyMark>> {
        if responses
            .iter()
            .all(|response| matches!(response.outcome(), None | Some(Outcome::Error)))
        {
            return vec![None; responses.len()];
        }
        let mark = |(slot, response): (usize, &Response)| match response {
            Response::Marked(mark) => Some(mark.clone()),
            Response::Failed(_) if missing != Missing::Drop => {
                Some(self.scoring.mark_missing(self.cases.case(slot), missing))
            }
            Response::Failed(_) | Response::Pending | Response::LeftOut => None,
        };
        let mut marks: Vec<_> = responses.iter().enumerate().map(mark).collect();
        for (flawed, fixed) in self.cases.paired_slots() {
            if marks[flawed].is_none() || marks[fixed].is_none() {
                (marks[flawed], marks[fixed]) = (None, None);
            }
        }
        marks
    }

    /// The marks that count under its protocol.
    pub fn view(&self) -> MarkView<'_, AnyMark> {
        MarkView::new(self.cases, &self.marks)
    }

    /// Sums `view` for only the metrics that the task compares, which are quicker to resample.
    pub fn compared_sums(&self, view: &MarkView<'_, AnyMark>) -> GroupSums {
        self.scoring.sums(view).only(self.scoring.descriptor().compared)
    }
}

/// The answer with its verdict taken from `source`, or `None` if the judge has yet to read it.
fn interpret<'a>(
    answer: &'a Answer,
    judgement: Option<&Answer>,
    source: VerdictSource,
    threshold: Option<f64>,
) -> Option<Cow<'a, Answer>> {
    if !matches!(answer.outcome, Outcome::Answered | Outcome::Unparsable) {
        return Some(Cow::Borrowed(answer));
    }
    let verdict = |outcome, label| {
        Cow::Owned(Answer { outcome, label, score: answer.score, ..Answer::default() })
    };
    match (source, answer.score) {
        (_, Some(score)) if source == VerdictSource::Logits || threshold.is_some() => {
            let is_flagged = score >= threshold.unwrap_or(DEFAULT_THRESHOLD);
            Some(verdict(Outcome::Answered, Some(is_flagged)))
        }
        (VerdictSource::Logits, _) => Some(verdict(Outcome::NotAnalysed, None)),
        (VerdictSource::Judge, _) if flawlab_tasks::read::text_to_judge(answer).is_some() => {
            judgement.map(|judgement| verdict(judgement.outcome, judgement.label))
        }
        _ => Some(Cow::Borrowed(answer)),
    }
}
