//! A model's reply in the wrapping that a server or a library gave it.

use flawlab_core::generator::{Reply, Stop};
use flawlab_endpoint::stored_reply;
use flawlab_tasks::{NO, YES};
use serde_json::Value;

/// The text in a plain cell, in a pipeline's `generated_text`, or in the last turn of a chat.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::Array(items) => match (items.first(), items.last()) {
            (_, Some(last)) if last["role"] == "assistant" => text(last),
            (Some(first), _) if first.is_array() || first.get("generated_text").is_some() => {
                text(first)
            }
            // vLLM lists the outputs of one prompt.
            (Some(first), _) if items.len() == 1 => super::value::text(first.get("text")?),
            _ => None,
        },
        Value::Object(_) if value["role"] == "assistant" => super::value::text(&value["content"]),
        Value::Object(members) => text(members.get("generated_text")?),
        plain => super::value::text(plain),
    }
}

/// A server's body, alone or as the `response` or `result` of a batch's line.
pub fn from_server(value: &Value) -> Option<Reply> {
    const BAD_REQUEST: u16 = 400;
    let words = [YES.to_owned(), NO.to_owned()];
    match (value["status_code"].as_u64(), value["type"].as_str()) {
        (Some(status), _) => stored_reply(status.try_into().ok()?, &value["body"], &words),
        (_, Some("succeeded")) => from_server(&value["message"]),
        (_, Some("errored")) => stored_reply(BAD_REQUEST, &value["error"], &words),
        (_, Some(end @ ("canceled" | "expired"))) => Some(Reply {
            stop: Stop::Failed(format!("the batch's request {end}")),
            ..Reply::default()
        }),
        _ => stored_reply(200, value.get("body").unwrap_or(value), &words),
    }
}

/// The reply of a row that gives the server's `finish_reason` beside its text, unless it finished.
pub fn unfinished(text: Option<&str>, finish_reason: &str) -> Option<Reply> {
    let stop = match finish_reason.trim().to_lowercase().as_str() {
        "length" | "max_tokens" | "max_output_tokens" => Stop::Length,
        "content_filter" | "refusal" => Stop::Refused("the provider ended the reply".into()),
        _ => return None,
    };
    Some(Reply { text: text.unwrap_or_default().to_owned(), stop, ..Reply::default() })
}
