//! The task `assess`: how severe is the function's flaw?

mod scoring;

use flawlab_core::generator::OutputConstraint;
use flawlab_core::{Answer, Sample, Severity};
use rand::seq::IndexedRandom;

use crate::read::{self, Ending, NoAnswer};
use crate::scoring::TaskScoring;
use crate::spec::{RuleBaseline, TaskSpec, Template};

pub struct Assess;

impl TaskSpec for Assess {
    fn truth_field(&self) -> &'static str {
        "cvss"
    }

    fn truth(&self, sample: &Sample) -> Option<Answer> {
        sample.rating().filter(|_| sample.may_be_flawed()).map(rated)
    }

    fn correct(&self, sample: &mut Sample, corrected: &Sample) {
        if corrected.rating().is_some() {
            (sample.cvss, sample.severity) = (corrected.cvss, corrected.severity);
        }
    }

    fn answer_field(&self) -> &'static str {
        "severity"
    }

    fn templates(&self) -> &'static [Template] {
        &[
            Template {
                key: "assess",
                text: "The {language} function below contains a security vulnerability. \
                   How severe is it under CVSS v2? Answer Low, Medium or High.\n\
                   // Code Start\n{code}\n// Code End\n// Assessment",
                has_context: false,
            },
            Template {
                key: "assess_with_context",
                text: "The {language} function below contains a security vulnerability. \
                   How severe is it under CVSS v2? Answer Low, Medium or High.\n\
                   {context}\n// Code Start\n{code}\n// Code End\n// Assessment",
                has_context: true,
            },
        ]
    }

    fn read(&self, text: &str, ending: Ending, _code: &str) -> Result<Answer, NoAnswer> {
        read::severity(text, ending).map(rated)
    }

    fn nothing_found(&self) -> &'static str {
        "the reply holds no severity"
    }

    fn reply_text(&self, answer: &Answer) -> Option<String> {
        Some(answer.severity?.name().to_owned())
    }

    fn scoring(&self) -> &'static dyn TaskScoring {
        &scoring::SCORING
    }

    fn default_baselines(&self, _has_pairs: bool) -> &'static [&'static str] {
        &["majority", "nearest"]
    }

    fn rule_baselines(&self) -> &'static [RuleBaseline] {
        &[RuleBaseline {
            name: "coin",
            method: "answers at random",
            answer: |_, random| {
                let severity = Severity::ALL.choose(&mut random()).copied();
                Answer { severity, ..Answer::default() }
            },
        }]
    }

    fn has_classes(&self) -> bool {
        true
    }

    fn constraint(&self, _code: &str, _: &[String]) -> Option<OutputConstraint> {
        Some(OutputConstraint::one_of(Severity::ALL.map(Severity::name)))
    }
}

fn rated(severity: Severity) -> Answer {
    Answer { severity: Some(severity), ..Answer::default() }
}
