//! The model that a base becomes for a task, in the terms of Transformers' `config.json`.

use flawlab_core::Task;
use flawlab_core::trained::{Pooling, Settings};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::model::{Config, Head};
use crate::text::Vocabulary;
use crate::tuned::class_names;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Decoder,
    Encoder,
    EncoderDecoder,
}

/// Each `model_type`, with what the names of its classes start with.
const FAMILIES: [(&str, &str, Kind); 12] = [
    ("llama", "Llama", Kind::Decoder),
    ("mistral", "Mistral", Kind::Decoder),
    ("qwen2", "Qwen2", Kind::Decoder),
    ("qwen3", "Qwen3", Kind::Decoder),
    ("phi", "Phi", Kind::Decoder),
    ("gpt2", "GPT2", Kind::Decoder),
    ("gpt_bigcode", "GPTBigCode", Kind::Decoder),
    ("roberta", "Roberta", Kind::Encoder),
    ("bert", "Bert", Kind::Encoder),
    ("t5", "T5", Kind::EncoderDecoder),
    ("bart", "Bart", Kind::EncoderDecoder),
    ("plbart", "PLBart", Kind::EncoderDecoder),
];

#[derive(Clone, Copy)]
pub(super) struct Family {
    class: &'static str,
    pub kind: Kind,
}

/// The name under which Transformers has a tensor. T5 moves its body when it classifies.
pub(super) fn saved_name(json: &Value, config: &Config, name: &str) -> String {
    let is_moved = json["model_type"] == "t5"
        && matches!(config.head, Head::Classes(_))
        && !is_of_class_head(config, name);
    if is_moved { format!("transformer.{name}") } else { name.to_owned() }
}

pub(super) fn is_of_class_head(config: &Config, name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(module, _)| config.head.class_modules().contains(&module))
}

impl Family {
    pub(super) fn of(base: &Value) -> Result<Self> {
        let found = FAMILIES.iter().find(|(name, ..)| base["model_type"] == *name);
        found.map(|&(_, class, kind)| Self { class, kind }).ok_or_else(|| {
            let known = FAMILIES.map(|(name, ..)| name).join(", ");
            Error::Invalid(format!(
                "its architecture is {}, and flawlab trains {known}",
                base["model_type"]
            ))
        })
    }

    /// The `config.json` of the model to be.
    pub(super) fn design(
        self,
        base: &Value,
        settings: &Settings,
        vocabulary: &Vocabulary,
        end: Option<u32>,
    ) -> Result<Value> {
        let mut json = base.clone();
        if let Some(keys) = json.as_object_mut() {
            const STALE: [&str; 10] = [
                "_name_or_path",
                "_num_labels",
                "auto_map",
                "id2label",
                "label2id",
                "num_labels",
                "problem_type",
                "task_specific_params",
                "torch_dtype",
                "transformers_version",
            ];
            keys.retain(|key, _| !STALE.contains(&&**key));
        }
        json["dtype"] = "float32".into();
        let names = class_names(settings.task);
        if !names.is_empty() {
            json["id2label"] = (0..).zip(names).map(|(id, &name)| (id.to_string(), name)).collect();
            json["label2id"] = (0..).zip(names).map(|(id, &name)| (name, id)).collect();
        }
        // Transformers finds a text's last token by the padding after it.
        if json["pad_token_id"].is_null() && self.kind == Kind::Decoder {
            json["pad_token_id"] = end.into();
        }
        let ending = match (settings.task, self.kind) {
            (Task::Describe, Kind::Encoder) => {
                return self.with_decoder(json, settings, vocabulary);
            }
            (Task::Describe, Kind::Decoder) if self.class == "GPT2" => "LMHeadModel",
            (Task::Describe, Kind::Decoder) => "ForCausalLM",
            (Task::Describe, Kind::EncoderDecoder) => "ForConditionalGeneration",
            // A linear head on the mean of the states is the mean of one on each state.
            (task, _) if task == Task::Locate || settings.pooling == Some(Pooling::Mean) => {
                "ForTokenClassification"
            }
            _ => "ForSequenceClassification",
        };
        // The class is about to be replaced, and it may say what cannot be run.
        if base["architectures"][0] == "GPT2LMHeadCustomModel" {
            Config::read(base)?;
        }
        json["architectures"] = json!([format!("{}{ending}", self.class)]);
        Ok(json)
    }

    /// The decoder starts as a copy of the encoder's first layers.
    fn with_decoder(
        self,
        mut encoder: Value,
        settings: &Settings,
        vocabulary: &Vocabulary,
    ) -> Result<Value> {
        let (Some(start), Some(end)) =
            (vocabulary.leading().first(), vocabulary.trailing().first())
        else {
            return Err(Error::Invalid(
                "its tokenizer has no tokens that start and end a text".into(),
            ));
        };
        encoder["architectures"] = Value::Null;
        let mut decoder = encoder.clone();
        let layers = encoder["num_hidden_layers"].as_u64().unwrap_or(0);
        decoder["num_hidden_layers"] =
            settings.decoder_layers.map_or(layers, |wanted| layers.min(wanted.into())).into();
        for setting in ["is_decoder", "add_cross_attention", "tie_word_embeddings"] {
            decoder[setting] = true.into();
        }
        let tokenizer = encoder["tokenizer_class"]
            .as_str()
            .map_or(format!("{}Tokenizer", self.class), str::to_owned);
        Ok(json!({
            "architectures": ["EncoderDecoderModel"], "model_type": "encoder-decoder", "is_encoder_decoder": true,
            "dtype": "float32", "tokenizer_class": tokenizer, "decoder_start_token_id": start, "eos_token_id": end,
            "pad_token_id": encoder["pad_token_id"], "encoder": encoder, "decoder": decoder,
        }))
    }
}
