//! What the bodies of all interfaces' requests have in common.

use flawlab_core::generator::{Message, Request, Role};
use serde_json::{Value, json};

use crate::parameters::{Capabilities, Parameter};

/// Everything that goes into the body of one request.
pub(crate) struct BodyParts<'a> {
    pub model: &'a str,
    pub request: &'a Request,
    pub reasoning_effort: Option<&'a str>,
    pub capabilities: &'a Capabilities,
}

/// A request as it is sent.
pub(crate) struct Body {
    pub route: &'static str,
    pub json: Value,
    /// Those of its parameters that a server may reject.
    pub parameters: Vec<Parameter>,
}

impl Body {
    /// A temperature that the user chose is sent even where the default has been rejected.
    pub(super) fn add_temperature(
        &mut self,
        BodyParts { request, capabilities, .. }: &BodyParts<'_>,
    ) {
        let is_chosen = request.temperature > 0.0 && !request.temperature_is_optional;
        let parameter =
            if is_chosen { Parameter::ChosenTemperature } else { Parameter::Temperature };
        self.add_optional(capabilities, parameter, "temperature", json!(request.temperature));
    }

    /// Adds a parameter, unless the server has rejected it.
    pub(super) fn add_optional(
        &mut self,
        capabilities: &Capabilities,
        parameter: Parameter,
        name: &str,
        value: Value,
    ) {
        if capabilities.takes(parameter) {
            self.json[name] = value;
            self.parameters.push(parameter);
        }
    }
}

/// Returns the system text, and the other turns. Where the server has no system role, that text
/// opens the first turn instead.
pub(super) fn split_system(parts: &BodyParts<'_>) -> (Option<String>, Vec<Message>) {
    let messages = parts.request.messages.iter().cloned();
    let (system, mut turns): (Vec<_>, Vec<_>) =
        messages.partition(|message| message.role == Role::System);
    let system =
        system.into_iter().map(|message| message.content).reduce(|a, b| format!("{a}\n\n{b}"));
    match (system, turns.first_mut()) {
        (Some(system), Some(first)) if !parts.capabilities.takes(Parameter::SystemRole) => {
            first.content = format!("{system}\n\n{}", first.content);
            (None, turns)
        }
        (system, _) => (system, turns),
    }
}

/// Returns a call's arguments in a form that can be sent back. Servers reject a whole conversation
/// for arguments that are no JSON object, such as those of a call that was cut off.
pub(super) fn sendable_arguments(arguments: &str) -> &str {
    let is_object = serde_json::from_str::<Value>(arguments).is_ok_and(|json| json.is_object());
    if is_object { arguments } else { "{}" }
}

/// Makes the `arguments` of a call, as its server sent it, fit to be sent back.
pub(super) fn sanitize_arguments(call: &mut Value) {
    if let Some(Value::String(arguments)) = call.get_mut("arguments") {
        *arguments = sendable_arguments(arguments).to_owned();
    }
}
