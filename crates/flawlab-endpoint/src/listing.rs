//! What a server says about itself.

use std::collections::BTreeMap;

use flawlab_core::Cancel;
use serde_json::Value;

use crate::address::Address;
use crate::http::Http;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Software {
    LlamaCpp,
    /// vLLM, SGLang or Ollama.
    OtherOpen,
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Listing {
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

/// `None` if the server cannot say just now.
pub(crate) fn ask(http: &Http, address: &Address, model: &str, cancel: &Cancel) -> Option<Listing> {
    let response = http.look_up(address.route("/models"), None, cancel).ok()?;
    if matches!(response.status, 429 | 502..=504) {
        return None;
    }
    let body = response.json().unwrap_or_default();
    let models = body["data"].as_array().map_or(&[][..], Vec::as_slice);
    let named = models.iter().find(|entry| entry["id"] == model);
    let software = match named.or(models.first()).and_then(|entry| entry["owned_by"].as_str()) {
        Some("llamacpp") => Software::LlamaCpp,
        Some("vllm" | "sglang" | "library") => Software::OtherOpen,
        _ => Software::Unknown,
    };
    // llama.cpp serves its one model under any name.
    let entry = named.or(models.first().filter(|_| models.len() == 1));
    let places = ["/meta/n_ctx", "/max_model_len", "/context_length", "/context_window"];
    let mut window = entry.and_then(|entry| places.iter().find_map(|at| size(entry, at)));
    if window.is_none() && software == Software::LlamaCpp {
        let props = http.look_up(address.root_route("/props"), None, cancel).ok()?;
        window = size(&props.json().unwrap_or_default(), "/default_generation_settings/n_ctx");
    }
    let mut weights = entry.map(weights_in).unwrap_or_default();
    if let (Software::LlamaCpp, Some(id)) = (software, entry.and_then(|entry| entry["id"].as_str()))
    {
        weights.insert("id".to_owned(), id.to_owned());
    }
    // Ollama's names all end in a tag, and it has their digests on a route of its own.
    let is_tagged = |entry: &Value| entry["id"].as_str().is_some_and(|id| id.contains(':'));
    if !models.is_empty() && models.iter().all(is_tagged) {
        let tags = http.look_up(address.root_route("/api/tags"), None, cancel).ok()?;
        let tags = tags.json().unwrap_or_default();
        let names = [model.to_owned(), format!("{model}:latest")];
        let mut tagged = tags["models"].as_array().into_iter().flatten();
        let found = tagged.find(|entry| names.iter().any(|name| entry["name"] == *name));
        if let Some(digest) = found.and_then(|entry| entry["digest"].as_str()) {
            weights.insert("digest".to_owned(), digest.to_owned());
        }
    }
    Some(Listing { software, window, weights })
}

fn weights_in(entry: &Value) -> BTreeMap<String, String> {
    let field = |pointer: &str| {
        let value = match entry.pointer(pointer)? {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        Some((pointer.rsplit('/').next()?.to_owned(), value))
    };
    WEIGHT_FIELDS.into_iter().filter_map(field).collect()
}

fn size(value: &Value, pointer: &str) -> Option<u32> {
    u32::try_from(value.pointer(pointer)?.as_u64()?).ok().filter(|size| *size > 0)
}
