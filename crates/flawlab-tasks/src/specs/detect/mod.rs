//! The task `detect`: is the function vulnerable?

mod scoring;

use flawlab_core::generator::OutputConstraint;
use flawlab_core::{Answer, Sample, sigmoid};
use rand::RngExt;

use crate::read::{self, Ending, NoAnswer};
use crate::scoring::TaskScoring;
use crate::scoring::detection::DEFAULT_THRESHOLD;
use crate::spec::{RuleBaseline, TaskSpec, Template};
use crate::vote::{self, Ballot};

/// The reply that means vulnerable.
pub const YES: &str = "Yes";
/// The reply that means safe.
pub const NO: &str = "No";

pub struct Detect;

impl TaskSpec for Detect {
    fn truth_field(&self) -> &'static str {
        "label"
    }

    fn truth(&self, sample: &Sample) -> Option<Answer> {
        sample.label.map(Answer::verdict)
    }

    fn correct(&self, sample: &mut Sample, corrected: &Sample) {
        sample.label = corrected.label.or(sample.label);
    }

    fn answer_field(&self) -> &'static str {
        "label"
    }

    fn templates(&self) -> &'static [Template] {
        &[Template {
            key: "detect",
            text: "Does the {language} function below contain a security vulnerability? \
                   Answer Yes or No.\n\
                   // Code Start\n{code}\n// Code End\n// Detection",
            has_context: false,
        }]
    }

    fn read(&self, text: &str, ending: Ending, _code: &str) -> Result<Answer, NoAnswer> {
        read::verdict(text, ending).map(Answer::verdict)
    }

    fn nothing_found(&self) -> &'static str {
        "the reply holds no verdict"
    }

    fn reply_text(&self, answer: &Answer) -> Option<String> {
        Some(if answer.label? { YES } else { NO }.to_owned())
    }

    fn scoring(&self) -> &'static dyn TaskScoring {
        &scoring::SCORING
    }

    fn default_baselines(&self, has_pairs: bool) -> &'static [&'static str] {
        if has_pairs { &["all", "coin", "shorter"] } else { &["all", "coin"] }
    }

    fn rule_baselines(&self) -> &'static [RuleBaseline] {
        &[
            RuleBaseline {
                name: "all",
                method: "flags everything",
                answer: |_, _| Answer::verdict(true),
            },
            RuleBaseline {
                name: "none",
                method: "flags nothing",
                answer: |_, _| Answer::verdict(false),
            },
            RuleBaseline {
                name: "coin",
                method: "answers at random",
                answer: |_, random| Answer::verdict(random().random_bool(0.5)),
            },
        ]
    }

    fn has_classes(&self) -> bool {
        true
    }

    fn constraint(&self, _code: &str, _: &[String]) -> Option<OutputConstraint> {
        Some(OutputConstraint::one_of([YES, NO]))
    }

    fn vote(&self, ballots: &[Ballot]) -> Option<Answer> {
        let is_flagged = |answer: &Answer| {
            answer.label.unwrap_or(answer.score.is_some_and(|score| score >= DEFAULT_THRESHOLD))
        };
        let winner = vote::plurality(ballots, is_flagged)?;
        let (label, score) = (Some(is_flagged(winner)), Some(vote::share(ballots, is_flagged)));
        Some(Answer { label, score, ..winner.clone() })
    }

    fn score_words(&self) -> &'static [&'static str] {
        &[YES, NO]
    }

    fn add_log_probs(&self, answer: &mut Answer, log_probs: &[f64]) {
        if let [yes, no] = log_probs {
            answer.score = Some(sigmoid(yes - no)).filter(|score| score.is_finite());
        }
    }
}
