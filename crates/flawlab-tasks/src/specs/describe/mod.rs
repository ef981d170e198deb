//! The task `describe`: what would the flaw's CVE entry say?

mod scoring;

use flawlab_core::{Answer, Sample};

use crate::read::{self, Ending, NoAnswer};
use crate::scoring::TaskScoring;
use crate::spec::{TaskSpec, Template};

pub struct Describe;

impl TaskSpec for Describe {
    fn truth_field(&self) -> &'static str {
        "description"
    }

    fn truth(&self, sample: &Sample) -> Option<Answer> {
        sample.description.as_ref().filter(|_| sample.may_be_flawed()).cloned().map(described)
    }

    fn correct(&self, sample: &mut Sample, corrected: &Sample) {
        if corrected.description.is_some() {
            sample.description.clone_from(&corrected.description);
        }
    }

    fn answer_field(&self) -> &'static str {
        "description"
    }

    fn templates(&self) -> &'static [Template] {
        &[Template {
            key: "describe",
            text: "The {language} function below contains a security vulnerability. \
                   Describe it in one or two sentences, as its CVE entry would.\n\
                   // Code Start\n{code}\n// Code End\n// Description",
            has_context: false,
        }]
    }

    fn read(&self, text: &str, ending: Ending, _code: &str) -> Result<Answer, NoAnswer> {
        read::description(text, ending).map(described)
    }

    fn nothing_found(&self) -> &'static str {
        "the reply holds no description"
    }

    fn reply_text(&self, answer: &Answer) -> Option<String> {
        answer.description.clone()
    }

    fn scoring(&self) -> &'static dyn TaskScoring {
        &scoring::SCORING
    }

    fn default_baselines(&self, _has_pairs: bool) -> &'static [&'static str] {
        &["nearest"]
    }

    fn reply_tokens(&self) -> u32 {
        128
    }
}

fn described(description: String) -> Answer {
    Answer { description: Some(description), ..Answer::default() }
}
