//! The bodies of requests and replies, for each interface.

mod anthropic;
pub(crate) mod fill;
mod openai;

use flawlab_core::Usage;
use flawlab_core::generator::{Message, Request, Role, Stop, ToolCall, ToolUse};
use serde_json::{Value, json};

use crate::Provider;
use crate::parameters::{Dialect, Parameter};
use crate::word_scores::Token;

/// Everything that goes into the body of one request.
pub(crate) struct Question<'a> {
    pub model: &'a str,
    pub request: &'a Request,
    pub reasoning_effort: Option<&'a str>,
    pub dialect: &'a Dialect,
}

pub(crate) struct Body {
    pub json: Value,
    /// Those of its parameters that a server may reject.
    pub parameters: Vec<Parameter>,
}

/// A reply as the server gave it: not yet cut, scored or redacted.
pub(crate) struct Completion {
    pub text: String,
    pub reasoning: String,
    pub stop: Stop,
    pub tokens: Vec<Token>,
    pub usage: Option<Usage>,
    pub tool_use: Option<ToolUse>,
    /// The model's name and the server's fingerprint.
    pub served_by: [Option<String>; 2],
}

pub(crate) fn first_dialect(provider: Provider, is_hosted: bool) -> Dialect {
    match provider {
        Provider::OpenAi if is_hosted => Dialect::new("max_completion_tokens", Some("max_tokens")),
        // Ollama ignores the newer name without a word.
        Provider::OpenAi => Dialect::new("max_tokens", Some("max_completion_tokens")),
        Provider::Anthropic => Dialect::new("max_tokens", None),
    }
}

pub(crate) fn write(provider: Provider, question: &Question<'_>) -> Body {
    let Question { model, request, dialect, .. } = question;
    let mut body = Body { json: json!({ "model": model }), parameters: Vec::new() };
    body.offer(dialect, Parameter::OutputLimit, dialect.limit_name, json!(request.max_output));
    body.offer(dialect, Parameter::Temperature, "temperature", json!(request.temperature));
    match provider {
        Provider::OpenAi => openai::write(&mut body, question),
        Provider::Anthropic => anthropic::write(&mut body, question),
    }
    body
}

/// `None` if `body` is not a reply of this interface.
pub(crate) fn read(provider: Provider, body: &Value) -> Option<Completion> {
    match provider {
        Provider::OpenAi => openai::read(body),
        Provider::Anthropic => anthropic::read(body),
    }
}

impl Body {
    /// Adds a parameter, unless the server has rejected it.
    fn offer(&mut self, dialect: &Dialect, parameter: Parameter, name: &str, value: Value) {
        if dialect.takes(parameter) {
            self.json[name] = value;
            self.parameters.push(parameter);
        }
    }
}

/// The system text, and the other turns. Where the server has no system role, that text opens
/// the first turn instead.
fn split_system(question: &Question<'_>) -> (Option<String>, Vec<Message>) {
    let messages = question.request.messages.iter().cloned();
    let (system, mut turns): (Vec<_>, Vec<_>) = messages.partition(|it| it.role == Role::System);
    let system = system.into_iter().map(|it| it.content).reduce(|a, b| format!("{a}\n\n{b}"));
    match (system, turns.first_mut()) {
        (Some(system), Some(first)) if !question.dialect.takes(Parameter::SystemRole) => {
            first.content = format!("{system}\n\n{}", first.content);
            (None, turns)
        }
        (system, _) => (system, turns),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text in `content`, which is a string or a list of blocks. Unknown blocks are skipped.
fn text_of(content: &Value) -> String {
    let blocks = list(content).iter().filter(|block| block["type"] == "text");
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str())).collect()
}

fn thinking_of(content: &Value) -> String {
    let blocks = list(content).iter().filter(|block| block["type"] == "thinking");
    blocks.map(|block| text_of(&block["thinking"])).collect::<Vec<_>>().join("\n\n")
}

/// The first of `values` that is a text with something in it.
fn first_text<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<String> {
    values.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty()).map(str::to_owned)
}

/// Servers give a call's arguments as JSON or as its text.
fn tool_call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let [id, name] = [id, name].map(|own| own.as_str().unwrap_or_default().to_owned());
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    ToolCall { id, name, arguments }
}

fn tool_use(calls: Vec<ToolCall>, as_sent: &Value) -> Option<ToolUse> {
    (!calls.is_empty()).then(|| ToolUse::Calls { calls, as_sent: as_sent.clone() })
}

fn served_by(body: &Value) -> [Option<String>; 2] {
    ["model", "system_fingerprint"].map(|name| first_text([&body[name]]))
}
