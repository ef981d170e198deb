//! What a server's error means. Servers agree on neither shape nor status, so the wording counts.

mod phrases;

use std::time::Duration;

use serde_json::Value;

use crate::http::Response;
use crate::wait;
use phrases::*;

/// Further on, a message tends to quote the request, whose code may hold any phrase.
const INSPECTED_CHARACTERS: usize = 400;
const KEPT_CHARACTERS: usize = 2000;

/// Whether the text of a reply is no model's, but a gateway's notice of a failure behind it.
pub(crate) fn is_outage_notice(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let causes = [OVERLOAD, RATE_LIMIT, QUOTA, &["upstream", "timed out", "internal server error"]];
    text.len() <= INSPECTED_CHARACTERS
        && ["error", "api error", "an error"].iter().any(|opening| text.starts_with(opening))
        && causes.concat().iter().any(|cause| text.contains(cause))
}

/// What an API error means for the request and for the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ApiErrorKind {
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
    Transient,
}

/// An error that a server answered with.
pub(crate) struct ApiError {
    pub status: u16,
    /// The server's own words, not yet redacted.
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

impl ApiError {
    /// Returns the error in a response, if it holds one. Some come with status 200.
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
            message =
                if error.is_null() { describe_body(&response.body) } else { error.to_string() };
        }
        let places = ["/code", "/type", "/status", "/details/error_code", "/innererror/code"];
        let codes = texts(&places).join(" ");
        let details = error["details"].as_array().map_or(&[][..], Vec::as_slice);
        let mut quotas =
            details.iter().filter_map(|detail| detail["violations"].as_array()).flatten();
        let start: String = message.chars().take(INSPECTED_CHARACTERS).collect();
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

    /// Whether the codes or the start of the message hold one of `phrases`.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.wording.contains(phrase))
    }

    pub fn is_about_a_parameter(&self) -> bool {
        self.mentions(&[
            "support",
            "parameter",
            "not allowed",
            "max_tokens",
            "max_completion_tokens",
        ])
    }

    /// Whether a request for a chat completion may succeed at the Responses API.
    pub fn points_to_responses(&self) -> bool {
        self.mentions(NOT_FOR_CHAT)
    }

    /// Whether the route is unknown, and not the model.
    pub fn lacks_the_route(&self) -> bool {
        matches!(self.status, 404 | 405)
            && !self.mentions(&["model", "deployment", "not_found_error"])
    }

    pub fn kind(&self) -> ApiErrorKind {
        let blames_request = self.status < 500;
        match self.status {
            429 if self.wait.is_some() && !self.is_daily_quota => ApiErrorKind::RateLimited,
            _ if self.mentions(ACCOUNT_LIMITED) => ApiErrorKind::AccountLimited,
            _ if self.mentions(QUOTA) || self.is_daily_quota => ApiErrorKind::QuotaSpent,
            401 | 407 => ApiErrorKind::BadKey,
            402 => ApiErrorKind::QuotaSpent,
            429 => ApiErrorKind::RateLimited,
            _ if self.mentions(OVERFLOW) => ApiErrorKind::TooLong,
            // Groq gives status 413 to a request that is over the tokens allowed in a minute.
            _ if self.mentions(RATE_LIMIT) => ApiErrorKind::RateLimited,
            _ if self.mentions(LIKELY_QUOTA) => ApiErrorKind::QuotaSpent,
            _ if self.mentions(OVERLOAD) && !self.mentions(CERTAIN_REFUSAL) => {
                ApiErrorKind::Transient
            }
            404 | 405 | 410 => ApiErrorKind::NotFound,
            413 => ApiErrorKind::TooLong,
            _ if blames_request && self.mentions(LIKELY_OVERFLOW) => ApiErrorKind::TooLong,
            _ if blames_request && self.mentions(CERTAIN_REFUSAL) => ApiErrorKind::Refused,
            _ if blames_request && self.mentions(AMBIGUOUS_REFUSAL) => {
                ApiErrorKind::RefusedOrLimited
            }
            // A filter that is out of order has refused nothing.
            _ if self.mentions(&["server_error", "timed out", "timeout"]) && self.status < 300 => {
                ApiErrorKind::Transient
            }
            _ if blames_request && self.mentions(REFUSAL) => ApiErrorKind::Refused,
            _ if self.mentions(UNFINISHED) => ApiErrorKind::OutOfTokens,
            _ if blames_request && self.mentions(BAD_KEY) => ApiErrorKind::BadKey,
            _ if self.mentions(UNKNOWN_MODEL) => ApiErrorKind::NotFound,
            403 => ApiErrorKind::Forbidden,
            408 | 409 | 425 => ApiErrorKind::Transient,
            400..500 => ApiErrorKind::BadRequest,
            _ if self.mentions(UNSUPPORTED) => ApiErrorKind::BadRequest,
            _ => ApiErrorKind::Transient,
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

/// Describes a body that is not JSON, for a message. A web page is known by its title.
pub(crate) fn describe_body(body: &str) -> String {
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
