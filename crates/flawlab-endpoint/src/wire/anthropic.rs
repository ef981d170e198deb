//! `POST /v1/messages`. It has no seed and no log-probabilities.

use flawlab_core::Usage;
use flawlab_core::generator::{Message, Stop, ToolDefinition, ToolUse};
use serde_json::{Value, json};

use super::body::{Body, BodyParts, split_system};
use super::completion::{
    Completion, broken_off, is_server_failure, served_by, tool_call, tool_use,
};
use super::json::{first_text, list, text_of, thinking_of};
use crate::parameters::Parameter;

pub(super) fn write(body: &mut Body, parts: &BodyParts<'_>) {
    let BodyParts { request, capabilities, .. } = parts;
    let (system, messages) = split_system(parts);
    let both_results = |a: &Message, b: &Message| result(a).and(result(b)).is_some();
    body.json["messages"] = messages.chunk_by(both_results).filter_map(turn).collect();
    if !request.tools.is_empty() {
        body.json["tools"] = request.tools.iter().map(tool).collect();
    }
    if let Some(system) = system {
        body.add_optional(capabilities, Parameter::SystemRole, "system", json!(system));
    }
    // A stop text of whitespace alone is rejected.
    let stop: Vec<_> = request.stop.iter().filter(|text| !text.trim().is_empty()).collect();
    if !stop.is_empty() {
        body.add_optional(capabilities, Parameter::Stop, "stop_sequences", json!(stop));
    }
    if let Some(effort) = parts.reasoning_effort {
        let config = json!({ "effort": effort });
        body.add_optional(capabilities, Parameter::ReasoningEffort, "output_config", config);
    }
}

/// The results of one turn's calls go back together.
fn turn(messages: &[Message]) -> Option<Value> {
    let first = messages.first()?;
    let content = match &first.tool_use {
        None => json!(first.content),
        Some(ToolUse::Calls { as_sent, .. }) => as_sent.clone(),
        Some(ToolUse::Result(_)) => messages.iter().filter_map(result).collect(),
    };
    Some(json!({"role": first.role, "content": content}))
}

fn result(message: &Message) -> Option<Value> {
    let Some(ToolUse::Result(id)) = &message.tool_use else { return None };
    Some(json!({"type": "tool_result", "tool_use_id": id, "content": message.content}))
}

fn tool(ToolDefinition { name, description, schema }: &ToolDefinition) -> Value {
    json!({"name": name, "description": description, "input_schema": schema})
}

pub(super) fn read(body: &Value) -> Option<Completion> {
    let content = &body["content"];
    let stop = match body["stop_reason"].as_str() {
        Some("refusal") => {
            let details = &body["stop_details"];
            let mut reason = vec!["the provider refused".to_owned()];
            reason.extend(first_text([&details["category"]]));
            reason.extend(first_text([&details["explanation"]]));
            Stop::Refused(reason.join(": "))
        }
        Some("max_tokens" | "model_context_window_exceeded") => Stop::Length,
        Some("pause_turn") => Stop::Failed("the server paused its reply".to_owned()),
        None if content.is_null() || *content == json!([]) => return None,
        Some(reason) if is_server_failure(reason) => broken_off(reason),
        _ => Stop::Finished,
    };
    let calls = list(content).iter().filter(|block| block["type"] == "tool_use");
    let calls = calls.map(|block| tool_call(&block["id"], &block["name"], &block["input"]));
    Some(Completion {
        tool_use: tool_use(calls.collect(), content),
        text: text_of(content),
        reasoning: thinking_of(content),
        stop,
        tokens: Vec::new(),
        usage: usage(&body["usage"]),
        served_by: served_by(body),
    })
}

fn usage(usage: &Value) -> Option<Usage> {
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Some(Usage {
        input_tokens: inputs
            .iter()
            .filter_map(|name| usage[name].as_u64())
            .reduce(u64::saturating_add)?,
        output_tokens: usage["output_tokens"].as_u64().unwrap_or(0),
    })
}
