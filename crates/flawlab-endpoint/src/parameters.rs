//! The parameters that a server takes, learnt from its rejections.

use crate::complaint::Complaint;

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Parameter {
    OutputLimit,
    Temperature,
    Seed,
    Stop,
    Logprobs,
    ReasoningEffort,
    SystemRole,
}

impl Parameter {
    /// What servers call it. The first name is the one in a run's record.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::OutputLimit => &["max_tokens", "max_completion_tokens"],
            Self::Temperature => &["temperature"],
            Self::Seed => &["seed", "random_seed"],
            Self::Stop => &["stop", "stop_sequences"],
            Self::Logprobs => &["logprobs", "top_logprobs"],
            Self::ReasoningEffort => &["reasoning_effort", "effort", "output_config", "thinking"],
            Self::SystemRole => &["system", "developer instruction", "roles must alternate"],
        }
    }

    /// Where `text` first names it, as a whole word.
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

    /// The one of `sent` that a complaint is about. Later mentions are mostly explanation, as in
    /// "temperature is not supported with reasoning_effort".
    pub fn blamed(complaint: &Complaint, sent: &[Self]) -> Option<Self> {
        let first_in = |text: &str| {
            let mentioned = sent.iter().filter_map(|it| Some((it.position(text)?, *it)));
            mentioned.min().map(|(_, parameter)| parameter)
        };
        complaint.parameter.as_deref().and_then(first_in).or_else(|| first_in(&complaint.wording))
    }
}

/// How requests are written for one server. It only ever moves towards fewer demands.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Dialect {
    pub limit_name: &'static str,
    /// The name to try if that one is rejected.
    other_limit_name: Option<&'static str>,
    pub alternatives: u32,
    left_out: Vec<Parameter>,
    /// The names of what was rejected, for the run's record.
    pub rejected: Vec<&'static str>,
}

impl Dialect {
    pub fn new(limit_name: &'static str, other_limit_name: Option<&'static str>) -> Self {
        Self {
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

    /// Gives way on `parameter`. Returns what that means for the run, if anything; or, where only
    /// the user can choose, the flag to change.
    pub fn give_way(
        &mut self,
        parameter: Parameter,
        complaint: &Complaint,
    ) -> Result<Option<&'static str>, &'static str> {
        let out_of_range = complaint.says(OUT_OF_RANGE);
        let bad_value = ["invalid_value", "unsupported_value", "input should be", "must be one of"];
        let consequence = match parameter {
            Parameter::OutputLimit => {
                let other = self.other_limit_name.take_if(|_| !out_of_range);
                let other = other.ok_or("--max-output")?;
                self.rejected.push(std::mem::replace(&mut self.limit_name, other));
                return Ok(None);
            }
            Parameter::Logprobs if out_of_range && self.alternatives > FEW_ALTERNATIVES => {
                self.alternatives = FEW_ALTERNATIVES;
                return Ok(None);
            }
            Parameter::Temperature if out_of_range => return Err("--temperature"),
            Parameter::ReasoningEffort if complaint.says(&bad_value) => {
                return Err("--reasoning-effort");
            }
            Parameter::Temperature => {
                Some("the server rejected `temperature`, so it sampled at its own default")
            }
            Parameter::Seed => Some("the server rejected `seed`, so its samples cannot be redrawn"),
            Parameter::Logprobs => {
                Some("the server rejected `logprobs`, so answers have no scores")
            }
            Parameter::ReasoningEffort => Some("the server rejected --reasoning-effort"),
            Parameter::SystemRole => {
                Some("the server rejected the system role, so its text opened the first user turn")
            }
            // Replies are cut on this side too.
            Parameter::Stop => None,
        };
        self.left_out.push(parameter);
        self.rejected.extend(parameter.names().first());
        Ok(consequence)
    }
}
