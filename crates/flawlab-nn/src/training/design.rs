//! The model that a base becomes for a task, in the terms of Transformers' `config.json`.

use flawlab_run::trained::{Pooling, TrainSettings, TrainTask};
use serde_json::{Value, json};

use crate::error::{CheckpointError, Result, Unsupported};
use crate::model::{Config, Head};
use crate::text::Vocabulary;

/// Which stacks a language model has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelKind {
    Decoder,
    Encoder,
    EncoderDecoder,
}

/// Each `model_type` that the native engine trains, with the prefix of its classes in Transformers.
const FAMILIES: [(&str, &str, ModelKind); 12] = [
    ("llama", "Llama", ModelKind::Decoder),
    ("mistral", "Mistral", ModelKind::Decoder),
    ("qwen2", "Qwen2", ModelKind::Decoder),
    ("qwen3", "Qwen3", ModelKind::Decoder),
    ("phi", "Phi", ModelKind::Decoder),
    ("gpt2", "GPT2", ModelKind::Decoder),
    ("gpt_bigcode", "GPTBigCode", ModelKind::Decoder),
    ("roberta", "Roberta", ModelKind::Encoder),
    ("bert", "Bert", ModelKind::Encoder),
    ("t5", "T5", ModelKind::EncoderDecoder),
    ("bart", "Bart", ModelKind::EncoderDecoder),
    ("plbart", "PLBart", ModelKind::EncoderDecoder),
];

/// A family of architectures that can be trained.
#[derive(Clone, Copy)]
pub(super) struct Family {
    class: &'static str,
    pub kind: ModelKind,
}

/// The name under which Transformers has a tensor. T5 moves its body when it classifies.
pub(super) fn saved_name(json: &Value, config: &Config, name: &str) -> String {
    let is_moved = json["model_type"] == "t5"
        && matches!(config.head, Head::Classifier(_))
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
            let known = FAMILIES.iter().map(|&(name, ..)| name).collect();
            Unsupported::NotTrainable { model_type: base["model_type"].clone(), known }.into()
        })
    }

    /// A family that only PyTorch has. Transformers finds its classes by how their names end.
    pub(super) fn other(kind: ModelKind) -> Self {
        Self { class: "", kind }
    }

    /// The `config.json` of the model that is to be trained.
    pub(super) fn design(
        self,
        base: &Value,
        settings: &TrainSettings,
        vocabulary: &Vocabulary,
        end: Option<u32>,
    ) -> Result<Value> {
        let mut json = base.clone();
        if let Some(keys) = json.as_object_mut() {
            const STALE: [&str; 9] = [
                "_name_or_path",
                "_num_labels",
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
        let names = settings.class_names();
        if !names.is_empty() {
            json["id2label"] =
                (0..).zip(&names).map(|(id, &name)| (id.to_string(), name)).collect();
            json["label2id"] = (0..).zip(&names).map(|(id, &name)| (name, id)).collect();
        }
        // Transformers finds a text's last token by the padding after it.
        if json["pad_token_id"].is_null() && self.kind == ModelKind::Decoder {
            json["pad_token_id"] = end.into();
        }
        let ending = match (settings.task, self.kind) {
            (TrainTask::Describe, ModelKind::Encoder) => {
                return self.with_decoder(json, settings, vocabulary);
            }
            (TrainTask::Describe, ModelKind::Decoder) if self.class == "GPT2" => "LMHeadModel",
            (TrainTask::Describe, ModelKind::Decoder) => "ForCausalLM",
            (TrainTask::Describe, ModelKind::EncoderDecoder) => "ForConditionalGeneration",
            // A linear head on the mean of the states is the mean of one on each state.
            (task, _) if task == TrainTask::Locate || settings.pooling == Some(Pooling::Mean) => {
                "ForTokenClassification"
            }
            _ => "ForSequenceClassification",
        };
        json["architectures"] = json!([format!("{}{ending}", self.class)]);
        Ok(json)
    }

    /// The `config.json` of an encoder with an added decoder, which starts as a copy of the
    /// encoder's first layers.
    fn with_decoder(
        self,
        mut encoder: Value,
        settings: &TrainSettings,
        vocabulary: &Vocabulary,
    ) -> Result<Value> {
        if self.class.is_empty() {
            return Err(CheckpointError::NoDecoderForEncoder.into());
        }
        let (Some(start), Some(end)) =
            (vocabulary.leading().first(), vocabulary.trailing().first())
        else {
            return Err(CheckpointError::NoBosAndEos.into());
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
            "architectures": ["EncoderDecoderModel"],
            "model_type": "encoder-decoder",
            "is_encoder_decoder": true,
            "dtype": "float32",
            "tokenizer_class": tokenizer,
            "decoder_start_token_id": start,
            "eos_token_id": end,
            "pad_token_id": encoder["pad_token_id"],
            "encoder": encoder,
            "decoder": decoder,
        }))
    }
}
