//! `POST /v1/chat/completions`, as OpenAI and those who follow it speak it.

use flawlab_core::Usage;
use flawlab_core::generator::{Message, Role, Stop, ToolCall, ToolDefinition, ToolUse};
use serde_json::{Value, json};

use super::body::{Body, BodyParts, sanitize_arguments, sendable_arguments, split_system};
use super::completion::{
    Completion, broken_off, content_filtered, is_server_failure, served_by, tool_call, tool_use,
};
use super::json::{first_text, list, text_of, thinking_of};
use crate::parameters::Parameter;
use crate::word_scores::Token;

const MAX_STOP_TEXTS: usize = 4;
/// Where servers put a turn's reasoning. DeepSeek and others need it back beside the tool calls.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];
/// Servers hold a seed in as little as 32 bits, and take -1 to mean "random".
pub(super) const SEED_RANGE: u64 = 1 << 31;

pub(super) fn write(body: &mut Body, parts: &BodyParts<'_>) {
    let BodyParts { request, capabilities, .. } = parts;
    let (system, mut messages) = split_system(parts);
    if let Some(system) = system {
        messages.insert(0, Message::new(Role::System, system));
        body.parameters.push(Parameter::SystemRole);
    }
    let with_reasoning = capabilities.takes(Parameter::PastReasoning);
    let turns: Vec<_> = messages.iter().map(|message| turn(message, with_reasoning)).collect();
    if turns.iter().any(|turn| REASONING_FIELDS.iter().any(|name| turn.get(name).is_some())) {
        body.parameters.push(Parameter::PastReasoning);
    }
    body.json["messages"] = turns.into();
    if !request.tools.is_empty() {
        body.json["tools"] = request.tools.iter().map(tool).collect();
    }
    if let Some(seed) = request.seed {
        body.add_optional(capabilities, Parameter::Seed, "seed", json!(seed % SEED_RANGE));
    }
    let stop: Vec<_> =
        request.stop.iter().filter(|text| !text.is_empty()).take(MAX_STOP_TEXTS).collect();
    if !stop.is_empty() {
        body.add_optional(capabilities, Parameter::Stop, "stop", json!(stop));
    }
    if !request.score_words.is_empty() {
        body.add_optional(capabilities, Parameter::Logprobs, "logprobs", json!(true));
        body.add_optional(
            capabilities,
            Parameter::Logprobs,
            "top_logprobs",
            json!(capabilities.alternatives),
        );
    }
    if let Some(effort) = parts.reasoning_effort {
        body.add_optional(
            capabilities,
            Parameter::ReasoningEffort,
            "reasoning_effort",
            json!(effort),
        );
    }
}

fn turn(Message { role, content, tool_use }: &Message, with_reasoning: bool) -> Value {
    let mut turn = json!({"role": role, "content": content});
    match tool_use {
        None => {}
        Some(ToolUse::Calls { calls, as_sent }) => {
            turn["tool_calls"] = calls_to_send(calls, as_sent);
            for name in REASONING_FIELDS.into_iter().filter(|_| with_reasoning) {
                if !as_sent[name].is_null() {
                    turn[name] = as_sent[name].clone();
                }
            }
        }
        Some(ToolUse::Result(id)) => {
            turn["role"] = json!("tool");
            turn["tool_call_id"] = json!(id);
        }
    }
    turn
}

/// Returns the calls as the server sent them, since Gemini signs them. Calls that came through
/// another interface are written anew.
fn calls_to_send(calls: &[ToolCall], as_sent: &Value) -> Value {
    let sent = list(as_sent.get("tool_calls").unwrap_or(as_sent));
    if sent.iter().all(|call| call["function"].is_object()) {
        let mut sent = sent.to_vec();
        sent.iter_mut().for_each(|call| sanitize_arguments(&mut call["function"]));
        return sent.into();
    }
    let written = calls.iter().map(|ToolCall { id, name, arguments }| {
        let function = json!({"name": name, "arguments": sendable_arguments(arguments)});
        json!({"id": id, "type": "function", "function": function})
    });
    written.collect()
}

fn tool(ToolDefinition { name, description, schema }: &ToolDefinition) -> Value {
    let function = json!({"name": name, "description": description, "parameters": schema});
    json!({"type": "function", "function": function})
}

pub(super) fn read(body: &Value) -> Option<Completion> {
    let choice = body.pointer("/choices/0")?;
    let message = &choice["message"];
    let stop = first_text([&message["refusal"]]).map_or_else(|| stop(choice), Stop::Refused);
    let text = text_of(&message["content"]);
    let reasoning = first_text([&message["reasoning_content"], &message["reasoning"]]);
    let calls = list(&message["tool_calls"]).iter().map(|call| {
        tool_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
    });
    let tool_use = tool_use(calls.collect(), message);
    // A gateway whose provider fell silent sends no text, and no reason for the end.
    let has_not_ended = choice["finish_reason"].is_null() && text.is_empty() && tool_use.is_none();
    if stop == Stop::Finished && (has_not_ended || !message.is_object()) {
        return None;
    }
    Some(Completion {
        tool_use,
        text,
        reasoning: reasoning.unwrap_or_else(|| thinking_of(&message["content"])),
        stop,
        tokens: list(&choice["logprobs"]["content"]).iter().map(token).collect(),
        usage: usage(&body["usage"]),
        served_by: served_by(body),
    })
}

pub(super) fn stop(choice: &Value) -> Stop {
    let reason = |name: &str| choice[name].as_str().unwrap_or_default().to_ascii_lowercase();
    // OpenRouter calls a reason that it does not know `stop`, and passes on the provider's own.
    let (finish, native) = (reason("finish_reason"), reason("native_finish_reason"));
    match finish.as_str() {
        "length" | "model_length" | "max_tokens" | "model_context_window_exceeded" => Stop::Length,
        "sensitive" | "safety" | "refusal" | "prohibited_content" => content_filtered(),
        _ if is_server_failure(&finish) => broken_off(&finish),
        _ if finish.starts_with("content_filter") => content_filtered(),
        _ if is_server_failure(&native) => broken_off(&native),
        _ => Stop::Finished,
    }
}

pub(super) fn usage(usage: &Value) -> Option<Usage> {
    let count = |name: &str| usage[name].as_u64();
    let input_tokens = count("prompt_tokens")?;
    // Some servers count reasoning only in the total.
    let rest = count("total_tokens").map(|total| total.saturating_sub(input_tokens));
    let output_tokens = count("completion_tokens").max(rest).unwrap_or(0);
    Some(Usage { input_tokens, output_tokens })
}

pub(super) fn token(entry: &Value) -> Token {
    let scored =
        |entry: &Value| Some((entry["token"].as_str()?.to_owned(), entry["logprob"].as_f64()?));
    let mut alternatives: Vec<_> = list(&entry["top_logprobs"]).iter().filter_map(scored).collect();
    let text = entry["token"].as_str().unwrap_or_default().to_owned();
    // A sampled token need not be among the likeliest.
    if !alternatives.is_empty() && alternatives.iter().all(|(other, _)| *other != text) {
        alternatives.extend(scored(entry));
    }
    // Only the bytes are right where a token holds part of a character.
    let bytes: Vec<u8> =
        list(&entry["bytes"]).iter().filter_map(|byte| u8::try_from(byte.as_u64()?).ok()).collect();
    Token { bytes: if bytes.is_empty() { text.into_bytes() } else { bytes }, alternatives }
}
