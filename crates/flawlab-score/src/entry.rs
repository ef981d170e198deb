//! One model's answers to one task, read under a protocol.

use std::borrow::Cow;

use flawlab_core::probe::Way;
use flawlab_core::run::{Case, Missing, Protocol, Read, Run, Series};
use flawlab_core::{Answer, Outcome, Task};
use rayon::prelude::*;

use crate::Scored;
use crate::frame::{Frame, View};
use crate::tasks::{Assess, Complete, Describe, Detect, Locate, Scoring};

/// A mark, or the outcome that stands in its place: `None` while the question is yet to be asked.
pub type Reading<M> = Result<M, Option<Outcome>>;

pub struct Entry<'a, T: Scoring> {
    pub frame: &'a Frame<'a>,
    pub series: &'a Series,
    pub protocol: Protocol,
    /// These four have one item for each slot of the frame.
    pub answers: Vec<Option<&'a Answer>>,
    judgements: Vec<Option<&'a Answer>>,
    pub readings: Vec<Reading<T::Mark>>,
    marks: Vec<Option<T::Mark>>,
}

impl<'a, T: Scoring> Entry<'a, T> {
    pub fn all_of(frame: &'a Frame<'a>) -> Vec<Self> {
        let series = frame.run.manifest.series.par_iter();
        series
            .filter(|series| series.key.task == T::TASK)
            .map(|series| Self::new(frame, series))
            .collect()
    }

    fn new(frame: &'a Frame<'a>, series: &'a Series) -> Self {
        let mut protocol = frame.run.manifest.protocol.clone();
        if T::TASK != Task::Detect || series.key.model.starts_with("null:") {
            // There is only one way to read these.
            protocol = Protocol { missing: protocol.missing, ..Protocol::default() };
        }
        if !series.named && protocol.missing == Missing::Abstain {
            // `null:shorter` has nothing to say outside pairs, which must not make it easy to beat.
            protocol.missing = Missing::Drop;
        }
        let judged = frame.run.judgements.iter();
        let judged = judged.filter(|judgement| Some(&judgement.judge) == protocol.judge.as_ref());
        let mut entry = Self {
            frame,
            series,
            answers: frame.by_slot(frame.run.records.iter(), &series.key),
            judgements: frame.by_slot(judged.map(|judgement| &judgement.record), &series.key),
            protocol,
            readings: Vec::new(),
            marks: Vec::new(),
        };
        entry.readings = entry.read(entry.protocol.read);
        entry.marks = entry.fill(&entry.readings, entry.protocol.missing);
        entry
    }

    pub fn case(&self, slot: usize) -> &'a Case {
        self.frame.cases[self.frame.case_of(slot)]
    }

    pub fn is_judged(&self) -> bool {
        self.judgements.iter().any(Option::is_some)
    }

    pub fn read(&self, read: Read) -> Vec<Reading<T::Mark>> {
        let reading = |slot: usize| {
            let answer = self.answers[slot].ok_or(None)?;
            let mut answer =
                interpret(answer, self.judgements[slot], read, self.protocol.threshold)
                    .ok_or(None)?;
            if self.series.way == Some(Way::Text) {
                // Its logits are a way of their own.
                answer.to_mut().score = None;
            }
            match answer.outcome {
                Outcome::Answered => {
                    T::mark(self.case(slot), &answer).ok_or(Some(Outcome::Unparsable))
                }
                failure => Err(Some(failure)),
            }
        };
        (0..self.frame.slots()).into_par_iter().map(reading).collect()
    }

    /// Settles what the slots without an answer count as. Questions not yet asked never count,
    /// and a model whose every request failed has no score yet.
    pub fn fill(&self, readings: &[Reading<T::Mark>], missing: Missing) -> Vec<Option<T::Mark>> {
        if readings.iter().all(|reading| matches!(reading, Err(None | Some(Outcome::Error)))) {
            return vec![None; readings.len()];
        }
        let mark = |(slot, reading): (usize, &Reading<T::Mark>)| match reading {
            Ok(mark) => Some(mark.clone()),
            Err(Some(_)) if missing != Missing::Drop => Some(T::blank(self.case(slot), missing)),
            Err(_) => None,
        };
        let mut marks: Vec<_> = readings.iter().enumerate().map(mark).collect();
        for (flawed, fixed) in self.frame.paired_slots() {
            if marks[flawed].is_none() || marks[fixed].is_none() {
                (marks[flawed], marks[fixed]) = (None, None);
            }
        }
        marks
    }

    pub fn view(&self) -> View<'_, T::Mark> {
        self.view_of(&self.marks)
    }

    pub fn view_of<'b>(&'b self, marks: &'b [Option<T::Mark>]) -> View<'b, T::Mark> {
        View { frame: self.frame, marks: marks.iter().map(Option::as_ref).collect() }
    }

    pub fn outcome(&self, slot: usize) -> Option<Outcome> {
        self.readings[slot].as_ref().map_or_else(|outcome| *outcome, |_| Some(Outcome::Answered))
    }
}

/// The answer as `read` sees it; `None` if the judge has yet to read it.
fn interpret<'a>(
    answer: &'a Answer,
    judgement: Option<&Answer>,
    read: Read,
    threshold: Option<f64>,
) -> Option<Cow<'a, Answer>> {
    let verdict = |outcome, label| {
        Some(Cow::Owned(Answer { outcome, label, score: answer.score, ..Answer::default() }))
    };
    let has_replied = matches!(answer.outcome, Outcome::Answered | Outcome::Unparsable);
    match (read, answer.score) {
        _ if !has_replied => Some(Cow::Borrowed(answer)),
        (_, Some(score)) if read == Read::Logits || threshold.is_some() => {
            verdict(Outcome::Answered, Some(score >= threshold.unwrap_or(Detect::THRESHOLD)))
        }
        (Read::Logits, _) => verdict(Outcome::NotAnalysed, None),
        (Read::Judge, _) if answer.text_to_judge().is_some() => {
            judgement.and_then(|judgement| verdict(judgement.outcome, judgement.label))
        }
        _ => Some(Cow::Borrowed(answer)),
    }
}

/// One answer as a result counted it.
#[derive(Debug, Clone)]
pub struct Marked<'a> {
    pub case: &'a Case,
    pub repeat: u32,
    /// `None` while the question is yet to be asked.
    pub answer: Option<&'a Answer>,
    pub outcome: Option<Outcome>,
    /// The detection verdict under the result's protocol.
    pub flagged: Option<bool>,
    /// For location, whether the first line named is flawed. Descriptions are never either.
    pub right: Option<bool>,
    /// The sample's own F1 over lines, or its ROUGE-1.
    pub credit: Option<f64>,
}

/// The answers that `result` was scored from, for showing them one by one.
pub fn answers_behind<'a>(result: &Scored, runs: &'a [Run]) -> Vec<Marked<'a>> {
    match result.task {
        Task::Detect => marked::<Detect>(result, runs),
        Task::Assess => marked::<Assess>(result, runs),
        Task::Locate => marked::<Locate>(result, runs),
        Task::Describe => marked::<Describe>(result, runs),
        Task::Complete => marked::<Complete>(result, runs),
    }
}

fn marked<'a, T: Scoring>(result: &Scored, runs: &'a [Run]) -> Vec<Marked<'a>> {
    let (run_index, key) = &result.source;
    let Some(run) = runs.get(*run_index) else { return Vec::new() };
    let Some(series) = run.manifest.series.iter().find(|series| series.key == *key) else {
        return Vec::new();
    };
    let frame = Frame::new(runs, *run_index, T::TASK);
    let entry = Entry::<T>::new(&frame, series);
    let answers = frame.by_slot(run.records.iter(), key);
    let marked = |slot: usize| {
        let mark = entry.readings[slot].as_ref().ok();
        let (case, right) = (frame.cases[frame.case_of(slot)], mark.and_then(T::is_right));
        let truth = case.sample.label.filter(|_| T::TASK == Task::Detect);
        Marked {
            case,
            repeat: frame.repeat_of(slot) as u32,
            answer: answers[slot],
            outcome: entry.outcome(slot),
            flagged: truth.zip(right).map(|(vulnerable, right)| vulnerable == right),
            right,
            credit: mark.and_then(T::credit),
        }
    };
    (0..frame.slots()).map(marked).collect()
}
