//! What became of one question.

use serde::{Deserialize, Serialize};

use crate::Severity;
use crate::finding::Checked;
use crate::sample::zero_or_one;
use crate::testing::Tested;

/// How a question ended. Only `Answered` is ever scored as the model's opinion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    #[default]
    Answered,
    /// The reply holds no answer that can be read.
    Unparsable,
    /// The model, or its provider, declined to answer.
    Refused,
    /// The token limit came before the answer.
    OutOfTokens,
    /// The function does not fit the model's input.
    TooLong,
    /// The model could not look at the function, as when it does not compile for an analyzer.
    NotAnalysed,
    /// Asking failed. This is the only outcome that is asked again when a run resumes.
    Error,
}

impl Outcome {
    /// Its name in files and reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The tokens that a reply cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    /// Visible and reasoning tokens together.
    pub output_tokens: u64,
}

impl Usage {
    /// The sum of the two.
    pub fn plus(self, more: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(more.input_tokens),
            output_tokens: self.output_tokens.saturating_add(more.output_tokens),
        }
    }

    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// A model's answer to one question, with the raw text it was read from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub outcome: Outcome,
    /// Why there is no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Reasoning that a server sent apart from the text. It is kept and never read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    #[serde(with = "zero_or_one", skip_serializing_if = "Option::is_none")]
    pub label: Option<bool>,
    /// Higher means more vulnerable. From logits, it is P(yes) / (P(yes) + P(no)).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The lines called flawed, most suspect first. 0 stands for a line that a transformation added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<u32>>,
    /// Lines from most to least suspect, where the model ranks more than it flags.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranking: Option<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The kind of flaw, such as `CWE-787`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwe: Option<String>,
    /// The whole text that a completion ended as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The text of the first reply, if a repair changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_code: Option<String>,
    /// What the task's tests made of both. It comes from the run's own log of tests, so no model can
    /// claim it.
    #[serde(skip)]
    pub tested: Option<Box<Tested>>,
    /// What the analyzers made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<Box<Checked>>,
    /// A hash of what was left of code that was cut, to find pairs whose halves became the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<String>,
    /// flawlab cut the code to fit the prompt.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// The server reported reading far fewer tokens than the prompt holds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub probably_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// How long the model took when it was first asked, even if this copy came from the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cached: bool,
}

impl Answer {
    /// An answer to detection, where `true` means vulnerable.
    pub fn verdict(is_flagged: bool) -> Self {
        Self { label: Some(is_flagged), ..Self::default() }
    }

    /// The answer to detection of a model that gives only a score from 0 to 1.
    pub fn scored(score: f64) -> Self {
        Self { score: Some(score), ..Self::verdict(score > 0.5) }
    }

    /// An answer to location, with the most suspect line first.
    pub fn flagging(lines: Vec<u32>) -> Self {
        Self { lines: Some(lines), ..Self::default() }
    }

    /// An answer to classification.
    pub fn naming_cwe(cwe: impl Into<String>) -> Self {
        Self { cwe: Some(cwe.into()), ..Self::default() }
    }

    /// What is stored in place of an answer.
    pub fn failed(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: Some(reason.into()), ..Self::default() }
    }
}

/// Turns a logit into a score from 0 to 1.
pub fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}
