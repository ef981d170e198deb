//! Where each family drops activations out, and how many, as Transformers has it.

use flawlab_core::trained::{Method, Settings};
use serde_json::Value;

use crate::backend::Site;
use crate::backend::tape::Rates;
use crate::model::{Config, Head};

/// `base` is the base model's `config.json`.
pub(super) fn rates(base: &Value, config: &Config, settings: &Settings) -> Rates {
    let family = base["model_type"].as_str().unwrap_or_default().to_owned();
    let (labels_tokens, classifies) =
        (config.head.labels_tokens(), matches!(config.head, Head::Classes(_)));
    let (base, chosen, is_svuld) =
        (base.clone(), settings.dropout, settings.method == Method::Svuld);
    Box::new(move |site| {
        let (key, usual) = match (&*family, site) {
            (_, Site::BeforeHead | Site::InsideHead) if !classifies || is_svuld => return 0.0,
            ("bert", Site::BeforeHead) if !labels_tokens => return 0.0,
            ("bert" | "roberta", Site::BeforeHead | Site::InsideHead) => {
                ("classifier_dropout", base["hidden_dropout_prob"].as_f64().unwrap_or(0.1))
            }
            ("t5" | "bart" | "plbart", Site::BeforeHead | Site::InsideHead) => {
                ("classifier_dropout", 0.0)
            }
            (_, Site::BeforeHead) if labels_tokens => ("classifier_dropout", 0.1),
            ("bert" | "roberta", Site::Embeddings | Site::Block) => ("hidden_dropout_prob", 0.1),
            ("bert" | "roberta", Site::Attention) => ("attention_probs_dropout_prob", 0.1),
            ("gpt2" | "gpt_bigcode", Site::Embeddings) => ("embd_pdrop", 0.1),
            ("gpt2" | "gpt_bigcode", Site::Attention) => ("attn_pdrop", 0.1),
            ("gpt2" | "gpt_bigcode", Site::Block) => ("resid_pdrop", 0.1),
            ("t5", _) => ("dropout_rate", 0.1),
            ("bart" | "plbart", Site::Embeddings | Site::Block) => ("dropout", 0.1),
            ("bart" | "plbart", Site::InsideMlp) => ("activation_dropout", 0.0),
            ("phi", Site::Embeddings) => ("embd_pdrop", 0.0),
            ("phi", Site::Block) => ("resid_pdrop", 0.0),
            (_, Site::Attention) => ("attention_dropout", 0.0),
            _ => return 0.0,
        };
        chosen.or(base[key].as_f64()).unwrap_or(usual).clamp(0.0, 0.99) as f32
    })
}
