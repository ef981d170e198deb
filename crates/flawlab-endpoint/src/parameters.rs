//! The parameters that a server takes, learnt from its rejections.

use crate::api_error::ApiError;
use crate::error::UserSetting;
use crate::interface::Interface;

/// The most alternatives for a token that OpenAI lists, and the most that stricter servers do.
const MANY_ALTERNATIVES: u32 = 20;
const FEW_ALTERNATIVES: u32 = 5;

/// Wording that blames a number's size, not the parameter.
const OUT_OF_RANGE: &[&str] = &[
    "too large",
    "at most",
    "less than",
    "greater than",
    "max allowed",
    "maximum",
    "range",
    "between",
    "exceed",
    "<=",
];

/// A part of a request that a server may reject.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Parameter {
    OutputLimit,
    /// The default of 0, or another temperature that the user did not choose.
    Temperature,
    ChosenTemperature,
    Seed,
    Stop,
    Logprobs,
    ReasoningEffort,
    SystemRole,
    /// Earlier turns' reasoning, which goes back with their tool calls.
    PastReasoning,
    /// The wish for reasoning in a form that can be sent back to the Responses API.
    EncryptedReasoning,
}

impl Parameter {
    /// Returns what servers call it. The first name is the one in a run's record.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::OutputLimit => &["max_tokens", "max_completion_tokens", "max_output_tokens"],
            Self::Temperature | Self::ChosenTemperature => &["temperature"],
            Self::Seed => &["seed", "random_seed"],
            Self::Stop => &["stop", "stop_sequences"],
            Self::Logprobs => &["logprobs", "top_logprobs"],
            Self::ReasoningEffort => {
                &["reasoning_effort", "effort", "output_config", "thinking", "reasoning", "think"]
            }
            Self::SystemRole => &["system", "developer instruction", "role", "roles"],
            Self::PastReasoning => &["reasoning_content", "reasoning_details", "reasoning"],
            Self::EncryptedReasoning => &["encrypted_content", "encrypted content"],
        }
    }

    /// Returns where `text` first names it, as a whole word.
    fn position(self, text: &str) -> Option<usize> {
        let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let mentions = self.names().iter().flat_map(|name| text.match_indices(name));
        mentions
            .filter(|(at, name)| {
                !text[..*at].ends_with(in_word) && !text[at + name.len()..].starts_with(in_word)
            })
            .map(|(at, _)| at)
            .min()
    }

    /// Returns the one of `sent` that an error is about. Later mentions are mostly explanation, as
    /// in "temperature is not supported with reasoning_effort". The user chose the effort, so
    /// anything else that is named is blamed first.
    pub fn blamed(error: &ApiError, sent: &[Self]) -> Option<Self> {
        let texts = error.parameter.iter().chain([&error.wording]).enumerate();
        let mentions = texts.flat_map(|(rank, text)| {
            sent.iter().filter_map(move |&parameter| {
                let is_effort = parameter == Self::ReasoningEffort;
                Some((is_effort, rank, parameter.position(text)?, parameter))
            })
        });
        mentions.min().map(|(.., parameter)| parameter)
    }
}

/// What one server is known to accept. It only ever moves towards fewer demands.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Capabilities {
    pub interface: Interface,
    /// The name of the parameter that limits the output.
    pub limit_name: &'static str,
    /// The name to try if that one is rejected.
    other_limit_name: Option<&'static str>,
    /// How many alternatives are asked for at each token.
    pub alternatives: u32,
    left_out: Vec<Parameter>,
    /// The names of what was rejected, for the run's record.
    pub rejected: Vec<&'static str>,
}

impl Capabilities {
    pub fn new(interface: Interface, is_hosted: bool) -> Self {
        let (limit_name, other_limit_name) = match interface {
            Interface::Chat if is_hosted => ("max_completion_tokens", Some("max_tokens")),
            // Ollama ignores the newer name without a word.
            Interface::Chat => ("max_tokens", Some("max_completion_tokens")),
            Interface::Responses => ("max_output_tokens", None),
            Interface::Messages => ("max_tokens", None),
        };
        Self {
            interface,
            limit_name,
            other_limit_name,
            alternatives: MANY_ALTERNATIVES,
            left_out: Vec::new(),
            rejected: Vec::new(),
        }
    }

    pub fn takes(&self, parameter: Parameter) -> bool {
        !self.left_out.contains(&parameter)
    }

    /// Changes or drops the rejected `parameter`, and returns a warning if that affects the run. It
    /// fails where only the user can choose.
    pub fn adapt(
        &mut self,
        parameter: Parameter,
        error: &ApiError,
    ) -> Result<Option<&'static str>, UserSetting> {
        let out_of_range = error.mentions(OUT_OF_RANGE);
        let consequence = match parameter {
            Parameter::OutputLimit => {
                let other = self.other_limit_name.take_if(|_| !out_of_range);
                let other = other.ok_or(UserSetting::MaxOutput)?;
                tracing::info!("the server rejected `{}`, so `{other}` is sent", self.limit_name);
                self.rejected.push(std::mem::replace(&mut self.limit_name, other));
                return Ok(None);
            }
            Parameter::Logprobs if out_of_range && self.alternatives > FEW_ALTERNATIVES => {
                tracing::info!(
                    "lowering `top_logprobs` to {FEW_ALTERNATIVES}, as the server demands"
                );
                self.alternatives = FEW_ALTERNATIVES;
                return Ok(None);
            }
            Parameter::ChosenTemperature => return Err(UserSetting::Temperature),
            Parameter::ReasoningEffort => return Err(UserSetting::ReasoningEffort),
            Parameter::Temperature => {
                Some("the server rejected `temperature`, so it sampled at its own default")
            }
            Parameter::Seed => Some("the server rejected `seed`, so its samples cannot be redrawn"),
            Parameter::Logprobs => {
                Some("the server rejected `logprobs`, so answers have no scores")
            }
            Parameter::PastReasoning => {
                Some("the server rejected earlier turns' reasoning, so it was left out")
            }
            // A model that does not reason has nothing to send back.
            Parameter::EncryptedReasoning => None,
            Parameter::SystemRole => {
                Some("the server rejected the system role, so its text opened the first user turn")
            }
            // Replies are cut on this side too.
            Parameter::Stop => None,
        };
        self.left_out.push(parameter);
        if let Some(&name) = parameter.names().first() {
            tracing::info!("the server rejected `{name}`, so it is dropped from later requests");
            self.rejected.push(name);
        }
        Ok(consequence)
    }
}
