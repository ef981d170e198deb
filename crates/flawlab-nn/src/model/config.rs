//! `config.json`, as old and new versions of Transformers write it.

use serde::Deserialize;
use serde_json::Value;

use super::rope::Rope;
use crate::error::{Error, Result};

/// Far above any real model, and low enough that no product of sizes overflows.
const LARGEST_SIZE: usize = 1 << 20;
const MOST_LAYERS: usize = 1 << 10;

#[derive(Debug, Clone)]
pub(crate) struct Config {
    pub vocabulary: usize,
    pub width: usize,
    pub mlp_width: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub head_size: usize,
    /// For each layer, how many of the latest tokens it attends to, if not all.
    pub spans: Vec<Option<usize>>,
    pub window: usize,
    pub epsilon: f32,
    pub rope: Rope,
    pub tied_embeddings: bool,
    pub qkv_bias: bool,
    pub output_bias: bool,
    pub mlp_bias: bool,
    /// Whether each head's query and key are normalised.
    pub qk_norm: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Llama,
    Mistral,
    Qwen2,
    Qwen3,
}

#[derive(Deserialize)]
struct Written {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: Option<usize>,
    rms_norm_eps: Option<f32>,
    hidden_act: Option<String>,
    tie_word_embeddings: Option<bool>,
    attention_bias: Option<bool>,
    mlp_bias: Option<bool>,
    sliding_window: Option<usize>,
    use_sliding_window: Option<bool>,
    max_window_layers: Option<usize>,
    layer_types: Option<Vec<String>>,
}

impl Config {
    pub(crate) fn read(json: &Value) -> Result<Self> {
        let family = Family::of(json)?;
        let written = Written::deserialize(json).map_err(wrong)?;
        if let Some(activation) = written.hidden_act.as_deref().filter(|&name| name != "silu") {
            return Err(Error::Unsupported(format!("flawlab lacks its activation, {activation}")));
        }
        if !(1..=MOST_LAYERS).contains(&written.num_hidden_layers) {
            return Err(wrong(format!("it has {} layers", written.num_hidden_layers)));
        }
        let heads = written.num_attention_heads;
        let head_size = written.head_dim.unwrap_or(match family {
            Family::Qwen3 => 128,
            _ => written.hidden_size / heads.max(1),
        });
        let biased =
            matches!(family, Family::Llama | Family::Qwen3) && written.attention_bias == Some(true);
        let config = Self {
            vocabulary: written.vocab_size,
            width: written.hidden_size,
            mlp_width: written.intermediate_size,
            heads,
            key_heads: written.num_key_value_heads.unwrap_or(heads),
            head_size,
            spans: (0..written.num_hidden_layers).map(|at| written.span(family, at)).collect(),
            window: written.max_position_embeddings.unwrap_or(2048),
            epsilon: written.rms_norm_eps.unwrap_or(1e-6),
            rope: Rope::read(json)?,
            tied_embeddings: written.tie_word_embeddings == Some(true),
            qkv_bias: biased || family == Family::Qwen2,
            output_bias: biased,
            mlp_bias: family == Family::Llama && written.mlp_bias == Some(true),
            qk_norm: family == Family::Qwen3,
        };
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        let sizes = [
            ("vocab_size", self.vocabulary),
            ("hidden_size", self.width),
            ("intermediate_size", self.mlp_width),
            ("num_attention_heads", self.heads),
            ("num_key_value_heads", self.key_heads),
            ("head_dim", self.head_size),
        ];
        if let Some((name, size)) =
            sizes.iter().find(|(_, size)| !(1..=LARGEST_SIZE).contains(size))
        {
            return Err(wrong(format!("{name} is {size}")));
        }
        if !self.heads.is_multiple_of(self.key_heads) {
            return Err(wrong("num_key_value_heads does not divide num_attention_heads"));
        }
        if !self.head_size.is_multiple_of(2) {
            return Err(wrong("head_dim is odd"));
        }
        if self.window == 0 || self.spans.contains(&Some(0)) {
            return Err(wrong("max_position_embeddings or sliding_window is 0"));
        }
        Ok(())
    }

    /// The weights in one layer's matrices.
    pub(crate) fn layer_size(&self) -> usize {
        let attention = 2 * (self.heads + self.key_heads) * self.head_size;
        self.width * (attention + 3 * self.mlp_width)
    }

    /// The memory that one token's keys and values take.
    pub(crate) fn bytes_per_token(&self) -> usize {
        2 * self.spans.len() * self.key_heads * self.head_size * size_of::<f32>()
    }
}

pub(super) fn wrong(cause: impl ToString) -> Error {
    Error::damaged("config.json".as_ref(), cause)
}

impl Family {
    fn of(json: &Value) -> Result<Self> {
        let family = match json["model_type"].as_str() {
            Some("llama") => Self::Llama,
            Some("mistral") => Self::Mistral,
            Some("qwen2") => Self::Qwen2,
            Some("qwen3") => Self::Qwen3,
            Some(other) => {
                return Err(Error::Unsupported(format!(
                    "its architecture is {other}, and flawlab runs llama, mistral, qwen2 and qwen3"
                )));
            }
            None => return Err(wrong("it has no model_type")),
        };
        if !json["quantization_config"].is_null() {
            return Err(Error::Unsupported("its weights are quantised".into()));
        }
        match json["architectures"][0].as_str() {
            Some(class) if !class.ends_with("ForCausalLM") => {
                Err(Error::Unsupported(format!("it is a {class}, which does not write text")))
            }
            _ => Ok(family),
        }
    }
}

impl Written {
    fn span(&self, family: Family, layer: usize) -> Option<usize> {
        let slides = match (family, &self.layer_types) {
            (Family::Llama, _) => false,
            (Family::Mistral, _) => true,
            _ if self.use_sliding_window != Some(true) => false,
            (_, Some(types)) => types.get(layer).is_some_and(|kind| kind == "sliding_attention"),
            (_, None) => layer >= self.max_window_layers.unwrap_or(28),
        };
        self.sliding_window.filter(|_| slides)
    }
}
