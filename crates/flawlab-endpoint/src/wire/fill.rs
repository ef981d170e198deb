//! Bare code around a gap: llama.cpp's `POST /infill`, and `POST /v1/completions` with a `suffix`.

use flawlab_core::Usage;
use flawlab_core::generator::Stop;
use serde_json::{Value, json};

use super::body::{Body, BodyParts};
use super::completion::{Completion, served_by};
use super::openai;
use crate::parameters::Parameter;

/// These fields hold the user's code, and so are kept out of a run's record.
pub(crate) const CODE_FIELDS: [&str; 4] = ["prompt", "suffix", "input_prefix", "input_suffix"];

/// This route stands beside `/v1`, not under it.
pub(crate) const INFILL_ROUTE: &str = "/infill";

pub(crate) fn write(parts: &BodyParts<'_>, is_infill: bool) -> Body {
    let BodyParts { model, request, capabilities, .. } = parts;
    let [before, after] = request.gap().unwrap_or_default();
    let mut json = json!({ "model": model });
    if is_infill {
        json["input_prefix"] = json!(before);
        json["input_suffix"] = json!(after);
        json["n_predict"] = json!(request.max_output);
    } else {
        json["prompt"] = json!(before);
        if !after.is_empty() {
            json["suffix"] = json!(after);
        }
        json["max_tokens"] = json!(request.max_output);
    }
    let route = if is_infill { INFILL_ROUTE } else { "/completions" };
    let mut body = Body { route, json, parameters: Vec::new() };
    body.add_temperature(parts);
    if let Some(seed) = request.seed {
        body.add_optional(capabilities, Parameter::Seed, "seed", json!(seed % openai::SEED_RANGE));
    }
    body
}

/// Returns `None` if `body` is a reply of neither route.
pub(crate) fn read(body: &Value) -> Option<Completion> {
    let choice = &body["choices"][0];
    let counts = body["tokens_evaluated"].as_u64().zip(body["tokens_predicted"].as_u64());
    Some(Completion {
        tool_use: None,
        text: choice["text"].as_str().or(body["content"].as_str())?.to_owned(),
        reasoning: String::new(),
        stop: if body["stop_type"] == "limit" { Stop::Length } else { openai::stop(choice) },
        tokens: Vec::new(),
        usage: openai::usage(&body["usage"])
            .or(counts.map(|(input_tokens, output_tokens)| Usage { input_tokens, output_tokens })),
        served_by: served_by(body),
    })
}
