//! `POST /v1/chat/completions`, as OpenAI and those who follow it speak it.

use flawlab_core::Usage;
use flawlab_core::generator::{Message, Role, Stop, Tool, ToolUse};
use serde_json::{Value, json};

use super::{
    Body, Completion, Question, first_text, list, served_by, split_system, text_of, thinking_of,
    tool_call, tool_use,
};
use crate::parameters::Parameter;
use crate::word_scores::Token;

const MAX_STOP_TEXTS: usize = 4;
/// Servers hold a seed in as little as 32 bits, and take -1 to mean "random".
pub(super) const SEEDS: u64 = 1 << 31;

pub(super) fn write(body: &mut Body, question: &Question<'_>) {
    let Question { request, dialect, .. } = question;
    let (system, mut messages) = split_system(question);
    if let Some(system) = system {
        messages.insert(0, Message::new(Role::System, system));
        body.parameters.push(Parameter::SystemRole);
    }
    body.json["messages"] = messages.iter().map(turn).collect();
    if !request.tools.is_empty() {
        body.json["tools"] = request.tools.iter().map(tool).collect();
    }
    if let Some(seed) = request.seed {
        body.offer(dialect, Parameter::Seed, "seed", json!(seed % SEEDS));
    }
    let stop: Vec<_> =
        request.stop.iter().filter(|text| !text.is_empty()).take(MAX_STOP_TEXTS).collect();
    if !stop.is_empty() {
        body.offer(dialect, Parameter::Stop, "stop", json!(stop));
    }
    if !request.score_words.is_empty() {
        body.offer(dialect, Parameter::Logprobs, "logprobs", json!(true));
        body.offer(dialect, Parameter::Logprobs, "top_logprobs", json!(dialect.alternatives));
    }
    if let Some(effort) = question.reasoning_effort {
        body.offer(dialect, Parameter::ReasoningEffort, "reasoning_effort", json!(effort));
    }
}

fn turn(Message { role, content, tool_use }: &Message) -> Value {
    match tool_use {
        None => json!({"role": role, "content": content}),
        Some(ToolUse::Calls { as_sent, .. }) => {
            json!({"role": role, "content": content, "tool_calls": as_sent})
        }
        Some(ToolUse::Result(id)) => {
            json!({"role": "tool", "tool_call_id": id, "content": content})
        }
    }
}

fn tool(Tool { name, description, schema }: &Tool) -> Value {
    let function = json!({"name": name, "description": description, "parameters": schema});
    json!({"type": "function", "function": function})
}

pub(super) fn read(body: &Value) -> Option<Completion> {
    let choice = body.pointer("/choices/0")?;
    let message = &choice["message"];
    let finish = choice["finish_reason"].as_str().unwrap_or_default();
    let stop = match (first_text([&message["refusal"]]), finish) {
        (Some(refusal), _) => Stop::Refused(refusal),
        _ if finish.starts_with("content_filter") => {
            Stop::Refused("the provider's content filter ended the reply".to_owned())
        }
        (_, "length" | "model_length" | "max_tokens") => Stop::Length,
        (_, "error" | "abort" | "insufficient_system_resource") => {
            Stop::Failed(format!("the server broke off its reply ({finish})"))
        }
        _ if !message.is_object() => return None,
        _ => Stop::Finished,
    };
    let reasoning = first_text([&message["reasoning_content"], &message["reasoning"]]);
    let calls = list(&message["tool_calls"]).iter().map(|call| {
        tool_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
    });
    Some(Completion {
        tool_use: tool_use(calls.collect(), &message["tool_calls"]),
        text: text_of(&message["content"]),
        reasoning: reasoning.unwrap_or_else(|| thinking_of(&message["content"])),
        stop,
        tokens: list(&choice["logprobs"]["content"]).iter().map(token).collect(),
        usage: usage(&body["usage"]),
        served_by: served_by(body),
    })
}

pub(super) fn usage(usage: &Value) -> Option<Usage> {
    let count = |name: &str| usage[name].as_u64();
    let input_tokens = count("prompt_tokens")?;
    // Some servers count reasoning only in the total.
    let rest = count("total_tokens").map(|total| total.saturating_sub(input_tokens));
    let output_tokens = count("completion_tokens").max(rest).unwrap_or(0);
    Some(Usage { input_tokens, output_tokens })
}

fn token(entry: &Value) -> Token {
    let scored = |it: &Value| Some((it["token"].as_str()?.to_owned(), it["logprob"].as_f64()?));
    let mut alternatives: Vec<_> = list(&entry["top_logprobs"]).iter().filter_map(scored).collect();
    let text = entry["token"].as_str().unwrap_or_default().to_owned();
    // A sampled token need not be among the likeliest.
    if !alternatives.is_empty() && alternatives.iter().all(|(other, _)| *other != text) {
        alternatives.extend(scored(entry));
    }
    // Only the bytes are right where a token holds part of a character.
    let bytes: Vec<u8> =
        list(&entry["bytes"]).iter().filter_map(|it| u8::try_from(it.as_u64()?).ok()).collect();
    Token { bytes: if bytes.is_empty() { text.into_bytes() } else { bytes }, alternatives }
}
