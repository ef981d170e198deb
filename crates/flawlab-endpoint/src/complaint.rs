//! What a server's error means. Servers agree on neither shape nor status, so the wording counts.

use serde_json::Value;

use crate::http::Response;

/// Further on, a message tends to quote the request, whose code may hold any phrase.
const TELLING_CHARACTERS: usize = 400;
const KEPT_CHARACTERS: usize = 2000;

const QUOTA: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit",
    "billing_not_active",
    "enforced_spend_limit",
    "budget_exceeded",
    "credit balance is too low",
    "insufficient credits",
    "api usage limit",
    "spend limit",
    "key limit exceeded",
];
const REFUSAL: &[&str] = &[
    "invalid_prompt",
    "cyber_policy",
    "content_policy",
    "content_filter",
    "content filter",
    "content management policy",
    "usage policy",
    "moderation",
    "was flagged",
    "guardrail",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "exceeds the context",
    "exceeds the available context",
    "maximum model length",
];
/// These mean an overflow only when the request is blamed: a full shared cache uses them too.
const LIKELY_OVERFLOW: &[&str] = &[
    "context length",
    "context size",
    "context window",
    "context limit",
    "input token count",
    "reduce the length",
    "string_above_max_length",
];
const BAD_KEY: &[&str] =
    &["invalid_api_key", "authentication_error", "api key not valid", "incorrect api key"];
const UNKNOWN_MODEL: &[&str] =
    &["model_not_found", "not a valid model", "invalid model", "unknown model", "model not found"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    QuotaSpent,
    RateLimited,
    Refused,
    TooLong,
    /// Reasoning used the whole output budget, which OpenAI may report as an error.
    OutOfTokens,
    BadKey,
    Forbidden,
    NotFound,
    /// Something else is wrong with the request, perhaps a parameter.
    BadRequest,
    Passing,
}

pub(crate) struct Complaint {
    pub status: u16,
    /// Not yet redacted.
    pub message: String,
    /// The parameter that the server blames, in lower case.
    pub parameter: Option<String>,
    /// The codes and the start of the message, in lower case.
    pub wording: String,
}

impl Complaint {
    /// The complaint in a response, if it holds one: some come with status 200.
    pub fn find(response: &Response, body: Option<&Value>) -> Option<Self> {
        let error = body.and_then(error_in);
        if response.is_success() && error.is_none() {
            return None;
        }
        let error = error.or(body).unwrap_or(&Value::Null);
        let texts = |pointers: &[&str]| -> Vec<&str> {
            pointers.iter().filter_map(|at| error.pointer(at)?.as_str()).collect()
        };
        // A gateway puts its upstream's own words under `metadata.raw`.
        let mut message = texts(&["", "/message", "/detail", "/metadata/raw"]).join(": ");
        if message.is_empty() {
            message = if error.is_null() { plain(&response.body) } else { error.to_string() };
        }
        let codes = texts(&["/code", "/type", "/details/error_code", "/innererror/code"]).join(" ");
        let start: String = message.chars().take(TELLING_CHARACTERS).collect();
        let inner_status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        Some(Self {
            status: inner_status
                .filter(|code| response.is_success() && (400..600).contains(code))
                .unwrap_or(response.status),
            message: message.chars().take(KEPT_CHARACTERS).collect(),
            parameter: error["param"].as_str().map(str::to_lowercase),
            wording: format!("{codes} {start}").to_lowercase(),
        })
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.wording.contains(phrase))
    }

    pub fn is_about_a_parameter(&self) -> bool {
        self.says(&["support", "parameter", "not allowed", "max_tokens", "max_completion_tokens"])
    }

    pub fn meaning(&self) -> Meaning {
        let blames_request = self.status < 500;
        match self.status {
            401 | 407 => Meaning::BadKey,
            _ if self.says(QUOTA) => Meaning::QuotaSpent,
            402 => Meaning::QuotaSpent,
            429 => Meaning::RateLimited,
            404 | 405 | 410 => Meaning::NotFound,
            413 => Meaning::TooLong,
            _ if self.says(OVERFLOW) => Meaning::TooLong,
            _ if blames_request && self.says(LIKELY_OVERFLOW) => Meaning::TooLong,
            _ if blames_request && self.says(REFUSAL) => Meaning::Refused,
            _ if self.says(&["model output limit was reached"]) => Meaning::OutOfTokens,
            _ if blames_request && self.says(BAD_KEY) => Meaning::BadKey,
            _ if self.says(UNKNOWN_MODEL) => Meaning::NotFound,
            403 => Meaning::Forbidden,
            408 | 409 | 425 => Meaning::Passing,
            400..500 => Meaning::BadRequest,
            _ if self.says(&["rate_limit"]) => Meaning::RateLimited,
            // llama.cpp reports what a chat template cannot do as its own failure.
            _ if self.says(&["invalid_request", "not supported", "unsupported"]) => {
                Meaning::BadRequest
            }
            _ => Meaning::Passing,
        }
    }
}

fn error_in(body: &Value) -> Option<&Value> {
    let is_flat = body["object"] == "error" || body["type"] == "error";
    ["/error", "/0/error", "/choices/0/error"]
        .into_iter()
        .filter_map(|at| body.pointer(at))
        .find(|error| match error {
            Value::Object(fields) => !fields.is_empty(),
            Value::String(message) => !message.is_empty(),
            _ => false,
        })
        .or(is_flat.then_some(body))
}

/// A body that is not JSON, for a message: a web page is known by its title.
pub(crate) fn plain(body: &str) -> String {
    let start: String = body.trim().chars().take(KEPT_CHARACTERS).collect();
    if start.is_empty() {
        return "an empty body".to_owned();
    }
    if !start.starts_with('<') {
        return start;
    }
    let title = start.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    title.map_or("an HTML page".to_owned(), |(title, _)| format!("an HTML page titled \"{title}\""))
}
