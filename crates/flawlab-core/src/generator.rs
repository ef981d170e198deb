//! Models that write text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cost::Range;
use crate::{Cancel, ModelError, Usage};

/// Who speaks a turn of a chat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

/// The system turn for a model whose chat template, given none, tells it to refuse questions about
/// security, as DeepSeek-Coder-Instruct's does.
pub const NEUTRAL_SYSTEM: &str = "You are an AI programming assistant.";

/// One turn of a chat. Its content is untrusted text: nothing in it is a special token.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_use: Option<ToolUse>,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), tool_use: None }
    }
}

/// A function that a model on a server may call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// A JSON Schema of its arguments.
    pub schema: serde_json::Value,
}

/// A model's call of one [tool](ToolDefinition).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// It is JSON, unless the model got that wrong.
    pub arguments: String,
}

/// What makes a turn part of a call of tools.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolUse {
    /// A model's turn. `as_sent` goes back to its server unchanged, since it may be signed.
    Calls { calls: Vec<ToolCall>, as_sent: serde_json::Value },
    /// The turn's content is the result of the call with this id.
    Result(String),
}

/// The legal replies under constrained decoding, which only [local](Generator::is_local) models do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputConstraint {
    /// Exactly one of these texts.
    Choice(Vec<String>),
    /// One to `most` distinct numbers from 1 to `last`, written as `3, 12, 7`.
    Numbers { last: u32, most: u32 },
}

impl OutputConstraint {
    /// The reply must be exactly one of these words.
    pub fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Choice(words.into_iter().map(str::to_owned).collect())
    }
}

/// One request to a generator.
///
/// All that is written is part of the cache key. A new field is not written where it has its default,
/// so that older keys still hit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub messages: Vec<Message>,
    /// The legal replies, under constrained decoding.
    #[serde(rename = "legal")]
    pub constraint: Option<OutputConstraint>,
    /// Words whose log-probabilities are wanted where a free reply gives one of them as its answer.
    pub score_words: Vec<String>,
    pub max_output: u32,
    pub temperature: f64,
    /// The temperature is flawlab's choice and not the user's, so a server may use its own.
    #[serde(skip)]
    pub temperature_is_optional: bool,
    /// The seed for sampling; `None` at temperature 0.
    pub seed: Option<u64>,
    /// Texts that end the reply and are left out of it.
    pub stop: Vec<String>,
    /// A free reply of a local model is the best of a search this wide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub beams: Option<u32>,
    /// The two messages are bare code, and the reply is what belongs between them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fills: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolDefinition>,
}

impl Request {
    /// The code before and after the gap, if it [fills](Self::fills) one.
    pub fn gap(&self) -> Option<[&str; 2]> {
        match &self.messages[..] {
            [before, after] if self.fills => Some([&before.content, &after.content]),
            _ => None,
        }
    }
}

/// Why a reply ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    Finished,
    /// It reached the output budget or the end of the window.
    Length,
    Refused(String),
    /// The prompt does not fit the window.
    TooLong(String),
    /// This request failed, and may succeed another time.
    Failed(String),
}

/// A generator's reply to one request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    /// Reasoning that arrived apart from the text.
    pub reasoning: Option<String>,
    pub stop: Stop,
    /// Finite log-probabilities, in the order of the request's `OutputConstraint::Choice` or `score_words`.
    /// For `OutputConstraint::Numbers`, that of each number from 1 up standing first. Empty when unknown.
    pub log_probs: Vec<f64>,
    pub usage: Option<Usage>,
    pub seconds: f64,
    /// The server read only a part of the prompt.
    pub probably_truncated: bool,
    /// It [failed](Stop::Failed) because of the request, which would fail in the same way again.
    #[serde(skip)]
    pub is_rejected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use: Option<ToolUse>,
    /// The model name that the server put on this reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_by: Option<String>,
    /// The server's mark of its build and its weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

/// Takes the index of a request and its reply. The reply is stored when the call returns.
pub type ReplySink<'a> = dyn Fn(usize, Reply) + Sync + 'a;

/// A model that writes text, in this process or on a server.
pub trait Generator: Send + Sync {
    /// All that decides the replies, apart from the request: a hash of the weights, the URL,
    /// the number type. Never a key. Part of the cache key, so it needs no server.
    fn identity(&self) -> BTreeMap<String, String>;

    /// What a server says about the weights behind the name, or `None` if it cannot be reached.
    /// The values outlast a restart of the same model, and asking generates nothing.
    fn reported(&self) -> Option<BTreeMap<String, String>> {
        Some(BTreeMap::new())
    }

    /// Whether the server has rejected `temperature`, so that it samples whatever was asked.
    fn samples_regardless(&self) -> bool {
        false
    }

    /// Whether it runs in this process, and so obeys [`Request::constraint`].
    fn is_local(&self) -> bool;

    /// Whether it follows instructions. A base model only goes on with a text.
    fn takes_instructions(&self) -> bool {
        true
    }

    /// Whether it is known to read the code after a [gap](Request::gap) too.
    fn fills_middle(&self) -> bool {
        false
    }

    /// Tokens that fit in prompt and reply together, if known.
    fn window(&self) -> Option<u32>;

    /// The prompt as text, after the chat template where there is one at hand.
    fn render(&self, messages: &[Message]) -> Result<String, ModelError>;

    /// The prompt's length: exact where there is a tokenizer, else a high estimate.
    fn count_tokens(&self, messages: &[Message]) -> Result<u32, ModelError>;

    /// How many tokens the prompt may be billed for.
    fn billed_tokens(&self, messages: &[Message]) -> Result<Range<u64>, ModelError> {
        Ok(Range::exactly(self.count_tokens(messages)?.into()))
    }

    /// Passes each reply to `sink` as soon as it is whole, in any order. Once `cancel` is set it
    /// returns `Ok` promptly, leaving the rest unanswered.
    fn generate(
        &self,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<(), ModelError>;

    /// What was learnt while generating, for the run's record.
    fn observed(&self) -> Observed {
        Observed::default()
    }
}

/// How a model was really called.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observed {
    /// The parameters of the last accepted request, without its messages.
    pub sent: BTreeMap<String, serde_json::Value>,
    /// Parameters that the server rejected, and that were left out from then on.
    pub dropped: Vec<String>,
    /// The model names that the replies carried.
    pub served_by: Vec<String>,
    /// The fingerprints that the replies carried. They name builds of the server, of which
    /// a provider has many.
    pub fingerprints: Vec<String>,
    /// The routes that answered, such as `/chat/completions` or `/responses`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<String>,
    /// The providers to which a gateway such as OpenRouter passed the requests.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<String>,
    pub warnings: Vec<String>,
    /// Whether a program's scores were found to be its confidence in each verdict, and were turned
    /// into the probability of "vulnerable".
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub scores_are_confidences: bool,
}

impl Observed {
    /// A warning, if a gateway spread the requests over several providers.
    pub fn mixed_providers(&self) -> Option<String> {
        (self.providers.len() > 1).then(|| {
            format!(
                "the replies came from different providers ({}), whose copies of the model may \
                 differ in quantisation; allow only one in the gateway's settings.",
                self.providers.join(", ")
            )
        })
    }
}
