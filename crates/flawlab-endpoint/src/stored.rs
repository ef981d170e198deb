//! A server's response that another program saved, such as a line of a batch's output.

use flawlab_core::generator::{Reply, Stop};
use flawlab_tasks::read::without_reasoning;
use serde_json::Value;

use crate::api_error::{ApiError, ApiErrorKind};
use crate::http::Response;
use crate::interface::Interface;
use crate::wire;
use crate::word_scores::word_scores;

/// Reads `body` as if it had just arrived with `status`, and scores `words` where it holds
/// log-probabilities. `None` if it is neither a reply nor an error.
pub fn stored_reply(status: u16, body: &Value, words: &[String]) -> Option<Reply> {
    let response = Response { status, headers: Default::default(), body: String::new() };
    if let Some(error) = ApiError::find(&response, Some(body)) {
        let stop = match error.kind() {
            ApiErrorKind::Refused => Stop::Refused(error.message),
            ApiErrorKind::TooLong => Stop::TooLong(error.message),
            ApiErrorKind::OutOfTokens => Stop::Length,
            _ => Stop::Failed(error.message),
        };
        return Some(Reply { stop, ..Reply::default() });
    }
    let completion = if body["choices"].is_array() {
        wire::read(Interface::Chat, body)
    } else if body["output"].is_array() {
        wire::read(Interface::Responses, body)
    } else if body["content"].is_array() {
        wire::read(Interface::Messages, body)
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
