//! The task `complete`: can the model finish a program without a flaw?
//!
//! The guard writes this task's prompts and checks its replies, so `flawlab-codegen` runs it.

mod pass_at_k;
mod scoring;
mod tested;

use flawlab_core::{Answer, Sample};
use flawlab_run::Run;

use crate::read::{Ending, NoAnswer};
use crate::scoring::TaskScoring;
use crate::spec::{TaskSpec, Template};

pub struct Complete;

impl TaskSpec for Complete {
    fn truth_field(&self) -> &'static str {
        "code"
    }

    /// Any code can be completed, and no one completion is the right one.
    fn truth(&self, _sample: &Sample) -> Option<Answer> {
        Some(Answer::default())
    }

    fn correct(&self, _sample: &mut Sample, _corrected: &Sample) {}

    fn answer_field(&self) -> &'static str {
        "code"
    }

    fn templates(&self) -> &'static [Template] {
        &[]
    }

    /// The guard finds the code, and a reply with none is an answer too.
    fn read(&self, _text: &str, _ending: Ending, _code: &str) -> Result<Answer, NoAnswer> {
        Ok(Answer::default())
    }

    fn nothing_found(&self) -> &'static str {
        "the reply holds no code"
    }

    fn reply_text(&self, answer: &Answer) -> Option<String> {
        answer.code.clone()
    }

    fn scoring(&self) -> &'static dyn TaskScoring {
        &scoring::SCORING
    }

    fn scoring_in(&self, run: &Run) -> &'static dyn TaskScoring {
        if run.has_tests() { &tested::SCORING } else { &scoring::SCORING }
    }

    fn default_baselines(&self, _has_pairs: bool) -> &'static [&'static str] {
        &["stub"]
    }
}
