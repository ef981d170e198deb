//! A flag is honoured or refused, and never accepted and ignored.

use flawlab_core::Task;
use flawlab_request::options::ScoringOptions;
use flawlab_run::{VerdictSource, Warning};
use flawlab_score::{AroundCutoff, Report, Scored};

use crate::error::InputError;

/// The flags of a request that ask for something which nothing in it can do.
#[derive(Default)]
pub(crate) struct UnusedFlags(Vec<InputError>);

impl UnusedFlags {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, flag: &'static str, reason: String) {
        self.0.push(InputError::UnusedFlag { flag, reason });
    }

    /// Adds a flag that `is_asked` for and that nothing honours. `purpose` says what it is for, such
    /// as "a model on a server".
    pub fn check(&mut self, flag: &'static str, is_asked: bool, is_honoured: bool, purpose: &str) {
        if is_asked && !is_honoured {
            self.add(flag, format!("it is for {purpose}"));
        }
    }

    /// Adds the flags that only detection reads, if it is not among the `tasks`.
    pub fn check_scoring(&mut self, scoring: &ScoringOptions, tasks: &[Task]) {
        let (detects, purpose) = (tasks.contains(&Task::Detect), "the task detect");
        let reads_otherwise = scoring.read.is_some_and(|read| read != VerdictSource::Text);
        self.check("--judge", scoring.judge.is_some(), detects, purpose);
        self.check("--read", reads_otherwise, detects, purpose);
        self.check("--threshold", scoring.threshold.is_some(), detects, purpose);
    }

    /// Only the answers show whether a model has scores for a threshold to apply to.
    pub fn in_report(scoring: &ScoringOptions, report: &Report) -> Self {
        let mut unused = Self::default();
        unused.check_scoring(
            scoring,
            &Vec::from_iter(report.results.iter().map(|result| result.task)),
        );
        let has_voted = report.results.iter().any(|result| result.protocol.vote);
        unused.check("--vote", scoring.vote, has_voted, "a run with --repeats of 2 or more");
        let has_both_sides = |around: &AroundCutoff| {
            around.difference.iter().any(|(_, change)| change.value.is_some())
        };
        unused.check(
            "--cutoff",
            scoring.cutoff.is_some()
                && report
                    .results
                    .iter()
                    .all(|result| result.unfinished() == 0 && result.scored > 0),
            report.cutoff.iter().any(has_both_sides),
            "samples with dates on both sides of it",
        );
        let may_apply = |result: &Scored| {
            result.protocol.threshold.is_some() && (result.has_scores || result.answered() == 0)
        };
        unused.check(
            "--threshold",
            scoring.threshold.is_some(),
            report.results.iter().any(may_apply),
            "a model that gives scores and is no baseline",
        );
        unused
    }

    /// Refuses the first of the flags. A study gives one set of flags to all the models of a step, so
    /// where they `are_shared` this returns a warning for each instead.
    pub fn refuse(mut self, are_shared: bool) -> Result<Vec<Warning>, InputError> {
        if !are_shared && !self.is_empty() {
            return Err(self.0.remove(0));
        }
        Ok(self.0.iter().map(|unused| Warning::general(format!("{unused}."))).collect())
    }
}
