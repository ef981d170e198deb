//! What a server's error means. Servers agree on neither shape nor status, so the wording counts.

use std::time::Duration;

use serde_json::Value;

use crate::http::Response;
use crate::wait;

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
    "insufficient balance",
    "insufficient_balance",
    "out of credits",
    "arrearage",
    "budget has been exceeded",
    "spending limit",
];
/// Under status 429 these may mean a quota for the minute, as they do at Gemini.
const LIKELY_QUOTA: &[&str] =
    &["quota exceeded", "quota_exceeded", "exceeded your current quota", "quota exhausted"];
/// The account is barred, whatever the prompt. Such errors often cite a policy, as refusals do.
const ACCOUNT_LIMITED: &[&str] = &[
    "temporarily limited",
    "temporarily revoked",
    "temporarily restricted",
    "temporarily blocked",
    "been suspended",
    "is suspended",
    "_suspended",
    "been deactivated",
    "been banned",
    "account_deactivated",
    "account_disabled",
    "access_terminated",
    "access was terminated",
    "organization_restricted",
    "organization has been disabled",
    "organization has been restricted",
    "account has been disabled",
    "account has been restricted",
    "account is not active",
    "identifier blocked",
];
const RATE_LIMIT: &[&str] =
    &["rate_limit", "rate limit", "too many requests", "resource_exhausted", "throttl"];
const OVERLOAD: &[&str] = &[
    "overloaded",
    "is busy",
    "at capacity",
    "over capacity",
    "temporarily unavailable",
    "service unavailable",
    "service_unavailable",
    "try again later",
];
/// Policy errors that a provider also gives to every request of an account that it has barred.
const DOUBTFUL_REFUSAL: &[&str] = &["cyber_policy", "bio_policy", "usage polic", "usage_polic"];
/// These codes always blame the prompt.
const CERTAIN_REFUSAL: &[&str] = &["invalid_prompt", "content_policy", "content_filter"];
const REFUSAL: &[&str] = &[
    "content filter",
    "content management policy",
    "policy_violation",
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
    "longer than the context length",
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
/// The reply did not come to an end: OpenAI's words, then those of servers that met half a tool call.
const UNFINISHED: &[&str] = &[
    "model output limit was reached",
    "failed to parse tool call",
    "error parsing tool call",
    "tool_use_failed",
];
const BAD_KEY: &[&str] =
    &["invalid_api_key", "authentication_error", "api key not valid", "incorrect api key"];
const UNKNOWN_MODEL: &[&str] =
    &["model_not_found", "not a valid model", "invalid model", "unknown model", "model not found"];
/// llama.cpp reports what a chat template cannot do as its own failure.
const UNSUPPORTED: &[&str] = &[
    "invalid_request",
    "not supported",
    "unsupported",
    "roles must alternate",
    "roles are supported",
    "jinja",
    "chat template",
    "templateerror",
];
/// The model, or this kind of request, is served only by the Responses API.
const NOT_FOR_CHAT: &[&str] = &[
    "/responses",
    "responses api",
    "responses endpoint",
    "not a chat model",
    "unsupported_api_for_model",
    "chatcompletion operation does not work",
    "not supported in the v1/chat/completions",
    "not accessible via the /chat/completions",
];

/// Whether the text of a reply is no model's, but a gateway's notice of a failure behind it.
pub(crate) fn is_outage_notice(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let causes = [OVERLOAD, RATE_LIMIT, QUOTA, &["upstream", "timed out", "internal server error"]];
    text.len() <= TELLING_CHARACTERS
        && ["error", "api error", "an error"].iter().any(|opening| text.starts_with(opening))
        && causes.concat().iter().any(|cause| text.contains(cause))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    QuotaSpent,
    AccountLimited,
    RateLimited,
    Refused,
    /// Either this prompt is refused, or every prompt is.
    RefusedOrLimited,
    TooLong,
    /// The output budget ran out, which some servers report as an error.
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
    /// The wait that the body asks for.
    pub wait: Option<Duration>,
    /// Google names the quota that ran out, and asks for a short wait even if it is the day's.
    is_daily_quota: bool,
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
        let places = ["/code", "/type", "/status", "/details/error_code", "/innererror/code"];
        let codes = texts(&places).join(" ");
        let details = error["details"].as_array().map_or(&[][..], Vec::as_slice);
        let mut quotas =
            details.iter().filter_map(|detail| detail["violations"].as_array()).flatten();
        let start: String = message.chars().take(TELLING_CHARACTERS).collect();
        let inner_status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        Some(Self {
            status: inner_status
                .filter(|code| response.is_success() && (400..600).contains(code))
                .unwrap_or(response.status),
            message: message.chars().take(KEPT_CHARACTERS).collect(),
            parameter: error["param"].as_str().map(str::to_lowercase),
            wording: format!("{codes} {start}").to_lowercase(),
            wait: wait::asked_for(&message, details),
            is_daily_quota: quotas
                .any(|quota| quota["quotaId"].as_str().is_some_and(|id| id.contains("PerDay"))),
        })
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.wording.contains(phrase))
    }

    pub fn is_about_a_parameter(&self) -> bool {
        self.says(&["support", "parameter", "not allowed", "max_tokens", "max_completion_tokens"])
    }

    /// Whether a request for a chat completion may succeed at the Responses API.
    pub fn points_to_responses(&self) -> bool {
        self.says(NOT_FOR_CHAT)
    }

    /// Whether the route is unknown, and not the model.
    pub fn lacks_the_route(&self) -> bool {
        matches!(self.status, 404 | 405) && !self.says(&["model", "deployment", "not_found_error"])
    }

    pub fn meaning(&self) -> Meaning {
        let blames_request = self.status < 500;
        match self.status {
            429 if self.wait.is_some() && !self.is_daily_quota => Meaning::RateLimited,
            _ if self.says(ACCOUNT_LIMITED) => Meaning::AccountLimited,
            _ if self.says(QUOTA) || self.is_daily_quota => Meaning::QuotaSpent,
            401 | 407 => Meaning::BadKey,
            402 => Meaning::QuotaSpent,
            429 => Meaning::RateLimited,
            _ if self.says(OVERFLOW) => Meaning::TooLong,
            // Groq gives status 413 to a request that is over the tokens allowed in a minute.
            _ if self.says(RATE_LIMIT) => Meaning::RateLimited,
            _ if self.says(LIKELY_QUOTA) => Meaning::QuotaSpent,
            _ if self.says(OVERLOAD) && !self.says(CERTAIN_REFUSAL) => Meaning::Passing,
            404 | 405 | 410 => Meaning::NotFound,
            413 => Meaning::TooLong,
            _ if blames_request && self.says(LIKELY_OVERFLOW) => Meaning::TooLong,
            _ if blames_request && self.says(CERTAIN_REFUSAL) => Meaning::Refused,
            _ if blames_request && self.says(DOUBTFUL_REFUSAL) => Meaning::RefusedOrLimited,
            // A filter that is out of order has refused nothing.
            _ if self.says(&["server_error", "timed out", "timeout"]) && self.status < 300 => {
                Meaning::Passing
            }
            _ if blames_request && self.says(REFUSAL) => Meaning::Refused,
            _ if self.says(UNFINISHED) => Meaning::OutOfTokens,
            _ if blames_request && self.says(BAD_KEY) => Meaning::BadKey,
            _ if self.says(UNKNOWN_MODEL) => Meaning::NotFound,
            403 => Meaning::Forbidden,
            408 | 409 | 425 => Meaning::Passing,
            400..500 => Meaning::BadRequest,
            _ if self.says(UNSUPPORTED) => Meaning::BadRequest,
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
