//! The codes and phrases by which servers' errors are recognised, in lower case.

pub const QUOTA: &[&str] = &[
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
pub const LIKELY_QUOTA: &[&str] =
    &["quota exceeded", "quota_exceeded", "exceeded your current quota", "quota exhausted"];
/// The account is barred, whatever the prompt. Such errors often cite a policy, as refusals do.
pub const ACCOUNT_LIMITED: &[&str] = &[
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
pub const RATE_LIMIT: &[&str] =
    &["rate_limit", "rate limit", "too many requests", "resource_exhausted", "throttl"];
pub const OVERLOAD: &[&str] = &[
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
pub const AMBIGUOUS_REFUSAL: &[&str] =
    &["cyber_policy", "bio_policy", "usage polic", "usage_polic"];
/// These codes always blame the prompt.
pub const CERTAIN_REFUSAL: &[&str] = &["invalid_prompt", "content_policy", "content_filter"];
pub const REFUSAL: &[&str] = &[
    "content filter",
    "content management policy",
    "policy_violation",
    "moderation",
    "was flagged",
    "guardrail",
];
pub const OVERFLOW: &[&str] = &[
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
pub const LIKELY_OVERFLOW: &[&str] = &[
    "context length",
    "context size",
    "context window",
    "context limit",
    "input token count",
    "reduce the length",
    "string_above_max_length",
];
/// The reply did not come to an end: OpenAI's words, then those of servers that met half a tool call.
pub const UNFINISHED: &[&str] = &[
    "model output limit was reached",
    "failed to parse tool call",
    "error parsing tool call",
    "tool_use_failed",
];
pub const BAD_KEY: &[&str] =
    &["invalid_api_key", "authentication_error", "api key not valid", "incorrect api key"];
pub const UNKNOWN_MODEL: &[&str] =
    &["model_not_found", "not a valid model", "invalid model", "unknown model", "model not found"];
/// llama.cpp reports what a chat template cannot do as its own failure.
pub const UNSUPPORTED: &[&str] = &[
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
pub const NOT_FOR_CHAT: &[&str] = &[
    "/responses",
    "responses api",
    "responses endpoint",
    "not a chat model",
    "unsupported_api_for_model",
    "chatcompletion operation does not work",
    "not supported in the v1/chat/completions",
    "not accessible via the /chat/completions",
];
