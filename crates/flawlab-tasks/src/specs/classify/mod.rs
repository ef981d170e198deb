//! The task `classify`: which CWE is the function's flaw?

mod scoring;

use std::collections::BTreeSet;

use flawlab_core::generator::OutputConstraint;
use flawlab_core::{Answer, Sample};

use crate::cwe;
use crate::read::{self, Ending, NoAnswer};
use crate::scoring::TaskScoring;
use crate::spec::{TaskSpec, Template};

pub struct Classify;

impl TaskSpec for Classify {
    fn truth_field(&self) -> &'static str {
        "cwe"
    }

    fn truth(&self, sample: &Sample) -> Option<Answer> {
        cwe::of(sample).next().map(Answer::naming_cwe)
    }

    fn truth_beside(&self, sample: &Sample, answer: &Answer) -> Option<Answer> {
        let named = cwe::of(sample).find(|&id| Some(id) == answer.cwe.as_deref());
        named.map(Answer::naming_cwe).or_else(|| self.truth(sample))
    }

    fn correct(&self, sample: &mut Sample, corrected: &Sample) {
        if !corrected.cwe.is_empty() {
            sample.cwe.clone_from(&corrected.cwe);
        }
    }

    fn answer_field(&self) -> &'static str {
        "cwe"
    }

    fn templates(&self) -> &'static [Template] {
        &[Template {
            key: "classify",
            text: "The {language} function below contains a security vulnerability. \
                   Which CWE is it? Answer with one CWE identifier.\n\
                   // Code Start\n{code}\n// Code End\n// Classification",
            has_context: false,
        }]
    }

    fn read(&self, text: &str, ending: Ending, _code: &str) -> Result<Answer, NoAnswer> {
        read::weakness(text, ending).map(cwe::id).map(Answer::naming_cwe)
    }

    fn nothing_found(&self) -> &'static str {
        "the reply names no CWE"
    }

    fn reply_text(&self, answer: &Answer) -> Option<String> {
        answer.cwe.clone()
    }

    fn scoring(&self) -> &'static dyn TaskScoring {
        &scoring::SCORING
    }

    fn default_baselines(&self, _has_pairs: bool) -> &'static [&'static str] {
        &["majority", "nearest"]
    }

    fn has_classes(&self) -> bool {
        true
    }

    /// The data's own CWEs keep every right answer within reach. NVD's stand beside them, or a data
    /// set with few CWEs would give its answers away.
    fn open_classes(&self, samples: &mut dyn Iterator<Item = &Sample>) -> Vec<String> {
        let in_data = samples.flat_map(cwe::of).filter_map(cwe::number);
        let numbers = BTreeSet::from_iter(in_data.chain(cwe::usual().map(|(number, _)| number)));
        numbers.into_iter().map(cwe::id).collect()
    }

    fn constraint(&self, _code: &str, open_classes: &[String]) -> Option<OutputConstraint> {
        Some(OutputConstraint::Choice(open_classes.to_vec()))
    }
}
