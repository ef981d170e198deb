//! `POST /v1/responses`. It has no seed and no stop texts.

use flawlab_core::Usage;
use flawlab_core::generator::{Message, Role, Stop, ToolCall, ToolDefinition, ToolUse};
use serde_json::{Value, json};

use super::body::{Body, BodyParts, sanitize_arguments, sendable_arguments, split_system};
use super::completion::{Completion, broken_off, content_filtered, served_by, tool_call, tool_use};
use super::json::{first_text, list};
use super::openai;
use crate::parameters::Parameter;

pub(super) fn write(body: &mut Body, parts: &BodyParts<'_>) {
    let BodyParts { request, capabilities, .. } = parts;
    let (system, mut messages) = split_system(parts);
    if let Some(system) = system {
        messages.insert(0, Message::new(Role::System, system));
        body.parameters.push(Parameter::SystemRole);
    }
    body.json["input"] = messages.iter().flat_map(items).collect();
    // Otherwise the provider keeps the user's code.
    body.json["store"] = json!(false);
    let mut include = Vec::new();
    if !request.tools.is_empty() {
        body.json["tools"] = request.tools.iter().map(tool).collect();
        if capabilities.takes(Parameter::EncryptedReasoning) {
            body.parameters.push(Parameter::EncryptedReasoning);
            include.push("reasoning.encrypted_content");
        }
    }
    if !request.score_words.is_empty() && capabilities.takes(Parameter::Logprobs) {
        body.add_optional(
            capabilities,
            Parameter::Logprobs,
            "top_logprobs",
            json!(capabilities.alternatives),
        );
        include.push("message.output_text.logprobs");
    }
    if !include.is_empty() {
        body.json["include"] = json!(include);
    }
    if let Some(effort) = parts.reasoning_effort {
        body.add_optional(
            capabilities,
            Parameter::ReasoningEffort,
            "reasoning",
            json!({ "effort": effort }),
        );
    }
}

fn items(Message { role, content, tool_use }: &Message) -> Vec<Value> {
    let text = json!({"role": role, "content": content});
    match tool_use {
        None => vec![text],
        Some(ToolUse::Result(id)) => {
            vec![json!({"type": "function_call_output", "call_id": id, "output": content})]
        }
        Some(ToolUse::Calls { as_sent, .. }) if of_type(as_sent, "function_call").count() > 0 => {
            output_to_send(list(as_sent))
        }
        // The turn came through another interface.
        Some(ToolUse::Calls { calls, .. }) => {
            let calls = calls.iter().map(|ToolCall { id, name, arguments }| {
                let arguments = sendable_arguments(arguments);
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
            });
            (!content.is_empty()).then_some(text).into_iter().chain(calls).collect()
        }
    }
}

/// Returns an earlier turn's output, reasoning included. Nothing is stored on the server, so
/// reasoning that is only an id cannot go back, and neither can the ids that tie other items to it.
fn output_to_send(output: &[Value]) -> Vec<Value> {
    let is_only_an_id = |item: &Value| {
        item["type"] == "reasoning"
            && item["encrypted_content"].is_null()
            && list(&item["content"]).is_empty()
    };
    let mut items: Vec<_> = output.iter().filter(|item| !is_only_an_id(item)).cloned().collect();
    items.iter_mut().for_each(sanitize_arguments);
    if items.len() < output.len() {
        for fields in items.iter_mut().filter_map(Value::as_object_mut) {
            fields.remove("id");
        }
    }
    items
}

/// Strict schemas, the default here, cannot have optional arguments.
fn tool(ToolDefinition { name, description, schema }: &ToolDefinition) -> Value {
    json!({
        "type": "function", "name": name, "description": description, "parameters": schema,
        "strict": false,
    })
}

pub(super) fn read(body: &Value) -> Option<Completion> {
    let output = body.get("output").filter(|output| output.is_array())?;
    // Commentary is what a model says while it works, and so is no answer.
    let (commentary, answers): (Vec<_>, Vec<_>) =
        of_type(output, "message").partition(|message| message["phase"] == "commentary");
    let parts = |kind| answers.iter().flat_map(move |message| of_type(&message["content"], kind));
    let thoughts = of_type(output, "reasoning").chain(commentary);
    let thoughts =
        thoughts.flat_map(|item| list(&item["summary"]).iter().chain(list(&item["content"])));
    let calls = of_type(output, "function_call")
        .map(|call| tool_call(&call["call_id"], &call["name"], &call["arguments"]));
    let refusal = first_text(parts("refusal").map(|part| &part["refusal"]));
    let tokens = parts("output_text").flat_map(|part| list(&part["logprobs"]));
    Some(Completion {
        tool_use: tool_use(calls.collect(), output),
        text: joined(parts("output_text")),
        reasoning: joined(thoughts),
        stop: refusal.map_or_else(|| stop(body), Stop::Refused),
        tokens: tokens.map(openai::token).collect(),
        usage: usage(&body["usage"]),
        served_by: served_by(body),
    })
}

fn stop(body: &Value) -> Stop {
    match (body["status"].as_str(), body["incomplete_details"]["reason"].as_str()) {
        (_, Some("max_output_tokens" | "max_tokens" | "max_messages"))
        | (Some("incomplete"), None) => Stop::Length,
        (_, Some("content_filter")) => content_filtered(),
        (Some("completed") | None, None) => Stop::Finished,
        (_, Some(reason)) | (Some(reason), None) => broken_off(reason),
    }
}

fn of_type<'a>(items: &'a Value, kind: &'static str) -> impl Iterator<Item = &'a Value> {
    list(items).iter().filter(move |item| item["type"] == kind)
}

fn joined<'a>(parts: impl Iterator<Item = &'a Value>) -> String {
    parts.filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n\n")
}

fn usage(usage: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: usage["input_tokens"].as_u64()?,
        output_tokens: usage["output_tokens"].as_u64().unwrap_or(0),
    })
}
