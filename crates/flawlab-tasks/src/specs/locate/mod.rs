//! The task `locate`: which lines hold the flaw?

mod baselines;
mod scoring;

use std::collections::HashSet;

use flawlab_core::generator::OutputConstraint;
use flawlab_core::predictor::Input;
use flawlab_core::{Answer, Sample};

use crate::read::{self, Ending, NoAnswer};
use crate::scoring::TaskScoring;
use crate::spec::{RuleBaseline, TaskSpec, Template};
use crate::vote::{self, Ballot};

/// The most lines that a model may flag under constrained decoding. It ranks all the others too.
const MOST_LINES: u32 = 5;

pub struct Locate;

impl TaskSpec for Locate {
    fn truth_field(&self) -> &'static str {
        "lines"
    }

    fn truth(&self, sample: &Sample) -> Option<Answer> {
        (sample.may_be_flawed() && !sample.lines.is_empty())
            .then(|| Answer::flagging(sample.lines.clone()))
    }

    fn correct(&self, sample: &mut Sample, corrected: &Sample) {
        if !corrected.lines.is_empty() {
            sample.lines.clone_from(&corrected.lines);
        }
    }

    fn answer_field(&self) -> &'static str {
        "lines"
    }

    fn templates(&self) -> &'static [Template] {
        &[Template {
            key: "locate",
            text: "The {language} function below contains a security vulnerability. \
                   Which lines hold it? Answer with line numbers only, the most suspect first, \
                   separated by commas.\n\
                   // Code Start\n{code}\n// Code End\n// Location",
            has_context: false,
        }]
    }

    fn read(&self, text: &str, ending: Ending, code: &str) -> Result<Answer, NoAnswer> {
        read::lines(text, ending, code).map(Answer::flagging)
    }

    fn nothing_found(&self) -> &'static str {
        "the reply names no line"
    }

    fn reply_text(&self, answer: &Answer) -> Option<String> {
        let numbers: Vec<_> = answer.lines.as_ref()?.iter().map(u32::to_string).collect();
        Some(numbers.join(", "))
    }

    fn scoring(&self) -> &'static dyn TaskScoring {
        &scoring::SCORING
    }

    fn default_baselines(&self, _has_pairs: bool) -> &'static [&'static str] {
        &["random-lines", "longest-lines"]
    }

    fn rule_baselines(&self) -> &'static [RuleBaseline] {
        baselines::RULES
    }

    fn answers_with_lines(&self) -> bool {
        true
    }

    fn constraint(&self, code: &str, _: &[String]) -> Option<OutputConstraint> {
        let last = code.lines().count().max(1) as u32;
        Some(OutputConstraint::Numbers { last, most: MOST_LINES })
    }

    /// The lines that the model did not name are ranked by how likely each was to be named first.
    fn add_log_probs(&self, answer: &mut Answer, log_probs: &[f64]) {
        if log_probs.is_empty() {
            return;
        }
        let mut ranking = answer.lines.clone().unwrap_or_default();
        let mut others: Vec<_> =
            (1..).zip(log_probs).filter(|(line, _)| !ranking.contains(line)).collect();
        others.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        ranking.extend(others.into_iter().map(|(line, _)| line));
        answer.ranking = Some(ranking);
    }

    /// The lines that most ballots flag are flagged, and all that any names are ranked by their votes.
    fn vote(&self, ballots: &[Ballot]) -> Option<Answer> {
        let support = |line: &u32| {
            vote::share(ballots, |answer| answer.lines.iter().flatten().any(|other| other == line))
        };
        let mut seen = HashSet::new();
        let lists =
            ballots.iter().flat_map(|ballot| [&ballot.answer.lines, &ballot.answer.ranking]);
        let mut ranking: Vec<u32> = lists.flatten().flatten().copied().collect();
        ranking.retain(|&line| seen.insert(line));
        ranking.sort_by(|one, other| support(other).total_cmp(&support(one)));
        let first = &ballots.first()?.answer;
        let is_elected = |line: &u32| {
            let wins_tie = first.lines.iter().flatten().any(|other| other == line);
            support(line) > 0.5 || support(line) == 0.5 && wins_tie
        };
        let lines = Some(ranking.iter().copied().filter(is_elected).collect());
        Some(Answer { lines, ranking: Some(ranking), ..first.clone() })
    }

    fn answer_like(&self, neighbour: &Sample, input: &Input<'_>) -> Option<Answer> {
        Some(baselines::lines_like(neighbour, input))
    }

    fn answer_by_hint(&self, hint: &str, input: &Input<'_>) -> Option<Answer> {
        baselines::lines_named_by(hint, input)
    }
}
