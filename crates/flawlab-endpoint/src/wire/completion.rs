//! What the replies of all interfaces have in common.

use flawlab_core::Usage;
use flawlab_core::generator::{Stop, ToolCall, ToolUse};
use serde_json::Value;

use super::json::first_text;
use crate::word_scores::Token;

/// A reply as the server gave it: not yet cut, scored or redacted.
pub(crate) struct Completion {
    pub text: String,
    pub reasoning: String,
    pub stop: Stop,
    pub tokens: Vec<Token>,
    pub usage: Option<Usage>,
    pub tool_use: Option<ToolUse>,
    pub served_by: ServedBy,
}

/// What a reply says about who wrote it.
pub(crate) struct ServedBy {
    pub model: Option<String>,
    /// The build of the server.
    pub fingerprint: Option<String>,
    /// Whom a gateway passed the request to.
    pub provider: Option<String>,
}

/// Servers give a call's arguments as JSON or as its text.
pub(super) fn tool_call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    ToolCall { id: text(id), name: text(name), arguments }
}

pub(super) fn tool_use(calls: Vec<ToolCall>, as_sent: &Value) -> Option<ToolUse> {
    (!calls.is_empty()).then(|| ToolUse::Calls { calls, as_sent: as_sent.clone() })
}

pub(super) fn served_by(body: &Value) -> ServedBy {
    let text = |name: &str| first_text([&body[name]]);
    ServedBy {
        model: text("model"),
        fingerprint: text("system_fingerprint"),
        provider: text("provider"),
    }
}

/// Whether the reason for which a reply ended is a fault of the server.
pub(super) fn is_server_failure(reason: &str) -> bool {
    let faults = ["error", "abort", "fail", "timeout", "cancel", "overload", "insufficient"];
    faults.iter().any(|fault| reason.contains(fault))
}

pub(super) fn broken_off(reason: &str) -> Stop {
    Stop::Failed(format!("the server broke off its reply ({reason})"))
}

pub(super) fn content_filtered() -> Stop {
    Stop::Refused("the provider's content filter ended the reply".to_owned())
}
