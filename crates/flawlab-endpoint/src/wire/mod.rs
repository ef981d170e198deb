//! The bodies of requests and replies, for each interface.

mod anthropic;
mod body;
mod completion;
pub(crate) mod fill;
mod json;
mod openai;
mod responses;

use serde_json::{Value, json};

use crate::interface::Interface;
use crate::parameters::Parameter;
pub(crate) use body::{Body, BodyParts};
pub(crate) use completion::{Completion, ServedBy};

/// Writes the body of a chat request, in the interface that the server takes.
pub(crate) fn write(parts: &BodyParts<'_>) -> Body {
    let BodyParts { model, request, capabilities, .. } = parts;
    let route = capabilities.interface.route();
    let mut body = Body { route, json: json!({ "model": model }), parameters: Vec::new() };
    body.add_optional(
        capabilities,
        Parameter::OutputLimit,
        capabilities.limit_name,
        json!(request.max_output),
    );
    body.add_temperature(parts);
    match capabilities.interface {
        Interface::Chat => openai::write(&mut body, parts),
        Interface::Responses => responses::write(&mut body, parts),
        Interface::Messages => anthropic::write(&mut body, parts),
    }
    body
}

/// Returns `None` if `body` is not a reply of this interface.
pub(crate) fn read(interface: Interface, body: &Value) -> Option<Completion> {
    match interface {
        Interface::Chat => openai::read(body),
        Interface::Responses => responses::read(body),
        Interface::Messages => anthropic::read(body),
    }
}
