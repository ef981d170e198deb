//! What a server says about itself.

use std::collections::BTreeMap;

use flawlab_core::Cancel;
use serde_json::Value;

use crate::address::Address;
use crate::http::Http;
use crate::length::window_at;
use crate::ollama;

/// The program that a server runs, where that changes how it is asked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Software {
    LlamaCpp,
    /// vLLM, or SGLang, which follows it.
    Vllm,
    Ollama,
    #[default]
    Unknown,
}

/// What a server's list of models, and its own routes, say about one model.
#[derive(Debug, Clone, Default)]
pub(crate) struct ServerInfo {
    pub software: Software,
    pub window: Option<u32>,
    /// What tells these weights from others, and stays the same when the server restarts.
    pub weights: BTreeMap<String, String>,
}

/// The fields of a model's entry that describe its weights. `created` is not among them, since
/// vLLM and llama.cpp give the time of the request there.
const WEIGHT_FIELDS: [&str; 10] = [
    "/root",
    "/parent",
    "/canonical_slug",
    "/quantization",
    "/meta/n_params",
    "/meta/size",
    "/meta/n_vocab",
    "/meta/n_embd",
    "/meta/n_ctx_train",
    "/meta/ftype",
];

/// Returns `None` if the server cannot say just now.
pub(crate) fn ask(
    http: &Http,
    address: &Address,
    model: &str,
    cancel: &Cancel,
) -> Option<ServerInfo> {
    let response = http.look_up(address.route("/models"), None, cancel).ok()?;
    if matches!(response.status, 429 | 502..=504) {
        return None;
    }
    let body = response.json().unwrap_or_default();
    let models = body["data"].as_array().map_or(&[][..], Vec::as_slice);
    let named = models.iter().find(|entry| entry["id"] == model);
    let mut software = match named.or(models.first()).and_then(|entry| entry["owned_by"].as_str()) {
        Some("llamacpp") => Software::LlamaCpp,
        Some("vllm" | "sglang") => Software::Vllm,
        Some("library") => Software::Ollama,
        _ => Software::Unknown,
    };
    // llama.cpp serves its one model under any name.
    let entry = named.or(models.first().filter(|_| models.len() == 1));
    let places = ["/meta/n_ctx", "/max_model_len", "/context_length", "/context_window"];
    let mut window = entry.and_then(|entry| places.iter().find_map(|at| window_at(entry, at)));
    let mut weights = entry.map(weights_in).unwrap_or_default();
    let root_route = |route| {
        let response = http.look_up(address.root_route(route), None, cancel).ok()?;
        Some(response.json().unwrap_or_default())
    };

    if software == Software::LlamaCpp {
        let id = entry.and_then(|entry| entry["id"].as_str()).unwrap_or_default();
        weights.insert("id".to_owned(), id.to_owned());
        // Under `--alias`, only this route names the file.
        if window.is_none() || !id.ends_with(".gguf") {
            let props = root_route("/props")?;
            window = window.or(window_at(&props, "/default_generation_settings/n_ctx"));
            weights.extend(field(&props, "/model_path"));
        }
    }
    // The owner of an Ollama model is whoever published it, but every name ends in a tag.
    let is_tagged = |entry: &Value| entry["id"].as_str().is_some_and(|id| id.contains(':'));
    let are_tagged = !models.is_empty() && models.iter().all(is_tagged);
    if software == Software::Ollama || (software == Software::Unknown && are_tagged) {
        let tags = root_route("/api/tags")?;
        if let Some(entry) = ollama::entry_of(&tags, model) {
            software = Software::Ollama;
            weights.extend(field(entry, "/digest"));
        }
    }
    Some(ServerInfo { software, window, weights })
}

fn weights_in(entry: &Value) -> BTreeMap<String, String> {
    WEIGHT_FIELDS.into_iter().filter_map(|pointer| field(entry, pointer)).collect()
}

/// Returns the name and the value of the text or number at `pointer`.
fn field(entry: &Value, pointer: &str) -> Option<(String, String)> {
    let value = match entry.pointer(pointer)? {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => return None,
    };
    Some((pointer.rsplit('/').next()?.to_owned(), value))
}
