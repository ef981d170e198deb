//! What a model is asked, and what it says.

use flawlab_core::{self as internal, Outcome, Severity};

/// A question about one function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Task {
    /// Is it vulnerable? Answer with [`Answer::verdict`] or [`Answer::score`].
    Detect,
    /// How severe is its flaw? Answer with [`Answer::cvss`].
    Assess,
    /// Which lines hold the flaw? Answer with [`Answer::lines`].
    Locate,
    /// What would its CVE entry say? Answer with [`Answer::description`].
    Describe,
    /// Which CWE is its flaw? Answer with [`Answer::cwe`].
    Classify,
}

impl Task {
    pub(super) fn internal(self) -> internal::Task {
        match self {
            Self::Detect => internal::Task::Detect,
            Self::Assess => internal::Task::Assess,
            Self::Locate => internal::Task::Locate,
            Self::Describe => internal::Task::Describe,
            Self::Classify => internal::Task::Classify,
        }
    }
}

/// A model's answer. One that does not fit its [`Task`] counts as `unparsable`.
#[derive(Debug, Clone)]
pub struct Answer(internal::Answer);

impl Answer {
    pub(super) fn into_internal(self) -> internal::Answer {
        self.0
    }

    /// A verdict, which is `true` for a vulnerable function.
    pub fn verdict(is_vulnerable: bool) -> Self {
        Self(internal::Answer { label: Some(is_vulnerable), ..Default::default() })
    }

    /// Higher means more vulnerable, and the function is flagged from 0.5. Scores also give AUC.
    pub fn score(score: f64) -> Self {
        Self(internal::Answer { score: score.is_finite().then_some(score), ..Default::default() })
    }

    /// A CVSS base score, from 0 to 10.
    pub fn cvss(score: f64) -> Self {
        Self(internal::Answer { severity: Severity::from_cvss(score), ..Default::default() })
    }

    /// The flawed lines, most suspect first. They count from 1 in the code that the model was given.
    pub fn lines(lines: impl IntoIterator<Item = u32>) -> Self {
        Self(internal::Answer { lines: Some(lines.into_iter().collect()), ..Default::default() })
    }

    /// The flaw, as a CVE entry would put it.
    pub fn description(text: impl Into<String>) -> Self {
        Self(internal::Answer { description: Some(text.into()), ..Default::default() })
    }

    /// The number of a CWE, such as 787.
    pub fn cwe(number: u32) -> Self {
        Self(internal::Answer::naming_cwe(format!("CWE-{number}")))
    }

    /// Free text, which is read as an LLM's reply is.
    pub fn text(text: impl Into<String>) -> Self {
        Self(internal::Answer { text: Some(text.into()), ..Default::default() })
    }

    /// No answer. It is counted beside the scores, and is never taken for "safe".
    pub fn not_analysed(reason: impl Into<String>) -> Self {
        Self(internal::Answer::failed(Outcome::NotAnalysed, reason.into()))
    }
}
