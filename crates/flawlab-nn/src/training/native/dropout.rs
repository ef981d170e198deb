//! Each family's dropout rates, as Transformers applies them.

use flawlab_run::trained::{Method, TrainSettings};
use serde_json::Value;

use crate::backend::DropoutSite;
use crate::backend::tape::DropoutRates;
use crate::model::{Config, Head};

/// The dropout rate at each site. `base` is the base model's `config.json`.
pub(super) fn rates(base: &Value, config: &Config, settings: &TrainSettings) -> DropoutRates {
    let family = base["model_type"].as_str().unwrap_or_default().to_owned();
    let labels_tokens = config.head.labels_tokens();
    let classifies = matches!(config.head, Head::Classifier(_));
    let base = base.clone();
    let chosen = settings.dropout;
    let is_svuld = settings.method == Method::Svuld;
    Box::new(move |site| {
        let (key, usual) = match (&*family, site) {
            (_, DropoutSite::BeforeHead | DropoutSite::InsideHead) if !classifies || is_svuld => {
                return 0.0;
            }
            ("bert", DropoutSite::BeforeHead) if !labels_tokens => return 0.0,
            ("bert" | "roberta", DropoutSite::BeforeHead | DropoutSite::InsideHead) => {
                ("classifier_dropout", base["hidden_dropout_prob"].as_f64().unwrap_or(0.1))
            }
            ("t5" | "bart" | "plbart", DropoutSite::BeforeHead | DropoutSite::InsideHead) => {
                ("classifier_dropout", 0.0)
            }
            (_, DropoutSite::BeforeHead) if labels_tokens => ("classifier_dropout", 0.1),
            ("bert" | "roberta", DropoutSite::Embeddings | DropoutSite::Block) => {
                ("hidden_dropout_prob", 0.1)
            }
            ("bert" | "roberta", DropoutSite::Attention) => ("attention_probs_dropout_prob", 0.1),
            ("gpt2" | "gpt_bigcode", DropoutSite::Embeddings) => ("embd_pdrop", 0.1),
            ("gpt2" | "gpt_bigcode", DropoutSite::Attention) => ("attn_pdrop", 0.1),
            ("gpt2" | "gpt_bigcode", DropoutSite::Block) => ("resid_pdrop", 0.1),
            ("t5", _) => ("dropout_rate", 0.1),
            ("bart" | "plbart", DropoutSite::Embeddings | DropoutSite::Block) => ("dropout", 0.1),
            ("bart" | "plbart", DropoutSite::InsideMlp) => ("activation_dropout", 0.0),
            ("phi", DropoutSite::Embeddings) => ("embd_pdrop", 0.0),
            ("phi", DropoutSite::Block) => ("resid_pdrop", 0.0),
            (_, DropoutSite::Attention) => ("attention_dropout", 0.0),
            _ => return 0.0,
        };
        chosen.or(base[key].as_f64()).unwrap_or(usual).clamp(0.0, 0.99) as f32
    })
}
