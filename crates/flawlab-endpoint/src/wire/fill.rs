//! Bare code around a gap: llama.cpp's `POST /infill`, and `POST /v1/completions` with a `suffix`.

use flawlab_core::Usage;
use flawlab_core::generator::Stop;
use serde_json::{Value, json};

use super::{Body, Completion, Question, openai, served_by};
use crate::parameters::Parameter;

/// Which of its fields hold the user's code, and so are kept out of a run's record.
pub(crate) const CODE_FIELDS: [&str; 4] = ["prompt", "suffix", "input_prefix", "input_suffix"];

/// It stands beside `/v1`, not under it.
pub(crate) const INFILL_ROUTE: &str = "/infill";

pub(crate) fn write(question: &Question<'_>, is_infill: bool) -> Body {
    let Question { model, request, dialect, .. } = question;
    let [before, after] = request.gap().unwrap_or_default();
    let json = match (is_infill, after) {
        (true, _) => {
            json!({"model": model, "input_prefix": before, "input_suffix": after, "n_predict": request.max_output})
        }
        (false, "") => json!({"model": model, "prompt": before, "max_tokens": request.max_output}),
        (false, _) => {
            json!({"model": model, "prompt": before, "suffix": after, "max_tokens": request.max_output})
        }
    };
    let route = if is_infill { INFILL_ROUTE } else { "/completions" };
    let mut body = Body { route, json, parameters: Vec::new() };
    body.offer_temperature(question);
    if let Some(seed) = request.seed {
        body.offer(dialect, Parameter::Seed, "seed", json!(seed % openai::SEEDS));
    }
    body
}

/// `None` if `body` is a reply of neither.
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
