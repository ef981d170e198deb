//! The bodies of requests and replies, for each interface.

mod anthropic;
pub(crate) mod fill;
mod openai;
mod responses;

use flawlab_core::Usage;
use flawlab_core::generator::{Message, Request, Role, Stop, ToolCall, ToolUse};
use serde_json::{Value, json};

use crate::parameters::{Dialect, Parameter};
use crate::word_scores::Token;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interface {
    /// OpenAI's chat completions.
    Chat,
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's messages.
    Messages,
}

impl Interface {
    /// Its route under the base URL.
    pub fn route(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Messages => "/messages",
        }
    }
}

/// Everything that goes into the body of one request.
pub(crate) struct Question<'a> {
    pub model: &'a str,
    pub request: &'a Request,
    pub reasoning_effort: Option<&'a str>,
    pub dialect: &'a Dialect,
}

pub(crate) struct Body {
    pub route: &'static str,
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
    pub served_by: ServedBy,
}

pub(crate) struct ServedBy {
    pub model: Option<String>,
    /// The build of the server.
    pub fingerprint: Option<String>,
    /// Whom a gateway passed the request to.
    pub provider: Option<String>,
}

pub(crate) fn write(question: &Question<'_>) -> Body {
    let Question { model, request, dialect, .. } = question;
    let route = dialect.interface.route();
    let mut body = Body { route, json: json!({ "model": model }), parameters: Vec::new() };
    body.offer(dialect, Parameter::OutputLimit, dialect.limit_name, json!(request.max_output));
    body.offer_temperature(question);
    match dialect.interface {
        Interface::Chat => openai::write(&mut body, question),
        Interface::Responses => responses::write(&mut body, question),
        Interface::Messages => anthropic::write(&mut body, question),
    }
    body
}

/// `None` if `body` is not a reply of this interface.
pub(crate) fn read(interface: Interface, body: &Value) -> Option<Completion> {
    match interface {
        Interface::Chat => openai::read(body),
        Interface::Responses => responses::read(body),
        Interface::Messages => anthropic::read(body),
    }
}

impl Body {
    /// A temperature that the user chose is sent even where the default has been rejected.
    fn offer_temperature(&mut self, Question { request, dialect, .. }: &Question<'_>) {
        let is_chosen = request.temperature > 0.0 && !request.temperature_is_optional;
        let parameter =
            if is_chosen { Parameter::ChosenTemperature } else { Parameter::Temperature };
        self.offer(dialect, parameter, "temperature", json!(request.temperature));
    }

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

/// A call's arguments, to be sent back. Servers reject a whole conversation for arguments that
/// are no JSON object, such as those of a call that was cut off.
fn sendable_arguments(arguments: &str) -> &str {
    let is_object = serde_json::from_str::<Value>(arguments).is_ok_and(|json| json.is_object());
    if is_object { arguments } else { "{}" }
}

/// Mends the `arguments` of a call as its server sent it.
fn mend_arguments(call: &mut Value) {
    if let Some(Value::String(arguments)) = call.get_mut("arguments") {
        *arguments = sendable_arguments(arguments).to_owned();
    }
}

fn served_by(body: &Value) -> ServedBy {
    let [model, fingerprint, provider] =
        ["model", "system_fingerprint", "provider"].map(|name| first_text([&body[name]]));
    ServedBy { model, fingerprint, provider }
}

/// Whether the reason for which a reply ended is a fault of the server.
fn is_breakdown(reason: &str) -> bool {
    let faults = ["error", "abort", "fail", "timeout", "cancel", "overload", "insufficient"];
    faults.iter().any(|fault| reason.contains(fault))
}

fn broken_off(reason: &str) -> Stop {
    Stop::Failed(format!("the server broke off its reply ({reason})"))
}

fn filtered() -> Stop {
    Stop::Refused("the provider's content filter ended the reply".to_owned())
}
