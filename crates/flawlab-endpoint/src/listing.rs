//! What a server says about itself.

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

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Listing {
    pub software: Software,
    pub window: Option<u32>,
}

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
    Some(Listing { software, window })
}

fn size(value: &Value, pointer: &str) -> Option<u32> {
    u32::try_from(value.pointer(pointer)?.as_u64()?).ok().filter(|size| *size > 0)
}
