//! A server's response that another program saved, such as a line of a batch's output.

use flawlab_core::generator::{Reply, Stop};
use flawlab_core::read::without_reasoning;
use serde_json::{Value, json};

use crate::complaint::{Complaint, Meaning};
use crate::http::Response;
use crate::word_scores::word_scores;
use crate::{Provider, wire};

/// Reads `body` as if it had just arrived with `status`, and scores `words` where it holds
/// log-probabilities. `None` if it is neither a reply nor an error.
pub fn stored_reply(status: u16, body: &Value, words: &[String]) -> Option<Reply> {
    let response = Response { status, headers: Default::default(), body: String::new() };
    if let Some(complaint) = Complaint::find(&response, Some(body)) {
        let stop = match complaint.meaning() {
            Meaning::Refused => Stop::Refused(complaint.message),
            Meaning::TooLong => Stop::TooLong(complaint.message),
            Meaning::OutOfTokens => Stop::Length,
            _ => Stop::Failed(complaint.message),
        };
        return Some(Reply { stop, ..Reply::default() });
    }
    let completion = if body["choices"].is_array() {
        wire::read(Provider::OpenAi, body)
    } else if body["output"].is_array() {
        wire::read(Provider::OpenAi, &as_chat_completion(body))
    } else if body["content"].is_array() {
        wire::read(Provider::Anthropic, body)
    } else {
        None
    }?;
    let log_probs = match (&completion.stop, without_reasoning(&completion.text)) {
        (Stop::Finished | Stop::Length, Some(visible)) => {
            word_scores(visible, &completion.tokens, words)
        }
        _ => Vec::new(),
    };
    Some(Reply {
        reasoning: Some(completion.reasoning).filter(|reasoning| !reasoning.is_empty()),
        text: completion.text,
        stop: completion.stop,
        usage: completion.usage,
        log_probs,
        ..Reply::default()
    })
}

/// A body of the Responses API holds the same things as a chat completion, under other names.
fn as_chat_completion(body: &Value) -> Value {
    fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
        list.as_array().into_iter().flatten()
    }
    let messages = items(&body["output"]).filter(|item| item["type"] == "message");
    let parts = messages.flat_map(|message| items(&message["content"]));
    let joined = |key| parts.clone().filter_map(|part| part[key].as_str()).collect::<String>();
    let finish = match (body["status"].as_str(), body["incomplete_details"]["reason"].as_str()) {
        (_, Some("content_filter")) => "content_filter",
        (Some("incomplete"), _) => "length",
        (Some("completed") | None, _) => "stop",
        _ => "error",
    };
    let tokens: Vec<_> = parts.clone().flat_map(|part| items(&part["logprobs"])).collect();
    let usage = &body["usage"];
    json!({
        "choices": [{
            "message": {"content": joined("text"), "refusal": joined("refusal")},
            "finish_reason": finish,
            "logprobs": {"content": tokens},
        }],
        "usage": {"prompt_tokens": usage["input_tokens"], "completion_tokens": usage["output_tokens"]},
    })
}
