//! Ollama's own routes, which tell what its OpenAI-compatible ones do not.

use flawlab_core::Cancel;
use serde_json::{Value, json};

use crate::address::Address;
use crate::api_error::{ApiError, ApiErrorKind};
use crate::http::Http;
use crate::length::window_at;

/// What Ollama puts on every chat completion.
pub(crate) const FINGERPRINT: &str = "fp_ollama";

/// Returns the entry of `model` in the reply of `/api/tags` or `/api/ps`.
pub(crate) fn entry_of<'a>(reply: &'a Value, model: &str) -> Option<&'a Value> {
    let is_named = |entry: &&Value| {
        let name = entry["name"].as_str().or(entry["model"].as_str()).unwrap_or_default();
        [name, name.trim_end_matches(":latest")].iter().any(|name| name.eq_ignore_ascii_case(model))
    };
    reply["models"].as_array()?.iter().find(is_named)
}

/// Returns the window that `model` runs with. It depends on the server's memory, and is known only
/// once the model is loaded.
pub(crate) fn window(http: &Http, address: &Address, model: &str, cancel: &Cancel) -> Option<u32> {
    let body = json!({"model": model, "stream": false});
    tracing::info!("asking Ollama to load {model}");
    // Without a prompt this only loads the model, and undoes a window that another client chose.
    http.post(address.root_route("/api/generate"), &body, cancel).ok()?;
    let loaded = http.look_up_json(address.root_route("/api/ps"), None, cancel);
    loaded.and_then(|loaded| window_at(entry_of(&loaded, model)?, "/context_length")).or_else(
        || {
            let shown = http.look_up_json(address.root_route("/api/show"), Some(&body), cancel)?;
            let mut lines = shown["parameters"].as_str()?.lines();
            let set = lines.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
            set.filter(|window| *window > 0)
        },
    )
}

/// What Ollama says about a prompt's length.
pub(crate) enum Count {
    Tokens(u64),
    OverTheWindow,
}

/// Ollama has no tokenizer route, so the prompt is run for one token with cutting switched off.
/// The server keeps what it has computed for the real request.
pub(crate) fn count(
    http: &Http,
    address: &Address,
    model: &str,
    turns: &Value,
    cancel: &Cancel,
) -> Option<Count> {
    let body = json!({
        "model": model, "messages": turns, "stream": false, "truncate": false,
        "options": {"num_predict": 1},
    });
    let response = http.post(address.root_route("/api/chat"), &body, cancel).ok()?;
    let json = response.json().ok()?;
    match ApiError::find(&response, Some(&json)) {
        Some(error) => (error.kind() == ApiErrorKind::TooLong).then_some(Count::OverTheWindow),
        None => json["prompt_eval_count"].as_u64().map(Count::Tokens),
    }
}
