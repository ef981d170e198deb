//! What `config.json` says, in the same terms for every family.

mod families;
mod head;
mod json;

use flawlab_core::embedder::Shape;
use flawlab_kernels::Activation;
use serde_json::Value;

pub(crate) use head::{ClassToken, Head, class_labels};
use json::ConfigJson;

use super::buckets::RelativeBuckets;
use super::names::TensorNames;
use super::rope::Rope;
use crate::error::{Error, Result, Unsupported};

/// A model's architecture.
#[derive(Debug, Clone)]
pub(crate) struct Config {
    pub vocab_size: usize,
    /// The context window, in tokens.
    pub window: usize,
    /// The name of the token embeddings.
    pub embeddings: &'static str,
    /// The name of the encoder's embeddings, where the stacks do not share them.
    pub encoder_embeddings: Option<&'static str>,
    /// An encoder-decoder's encoder.
    pub encoder: Option<StackConfig>,
    /// The stack that the head reads.
    pub stack: StackConfig,
    pub head: Head,
}

/// The architecture of a decoder or an encoder.
#[derive(Debug, Clone)]
pub(crate) struct StackConfig {
    /// What the names of its tensors start with.
    pub(super) root: &'static str,
    pub(super) names: &'static TensorNames,
    pub(super) qkv_layout: QkvLayout,
    pub(super) width: usize,
    pub(super) mlp_width: usize,
    pub(super) heads: usize,
    /// The number of heads of keys and values, which is fewer than `heads` in grouped-query
    /// attention.
    pub(super) key_heads: usize,
    pub(super) head_size: usize,
    pub(super) layers: Vec<LayerConfig>,
    /// Whether a token attends only to itself and earlier tokens.
    pub(super) causal: bool,
    pub(super) embedding_scale: Option<f32>,
    /// The rows of a table of token types, of which the first is always added.
    pub(super) token_types: Option<usize>,
    pub(super) positions: Positions,
    pub(super) norm: NormKind,
    pub(super) epsilon: f32,
    pub(super) norm_placement: NormPlacement,
    /// Whether each head's query and key are normalised.
    pub(super) head_norms: bool,
    pub(super) activation: Activation,
    pub(super) gated: bool,
    pub(super) biases: Biases,
}

/// The settings that can differ between the layers of a stack.
#[derive(Debug, Clone, Copy)]
pub(super) struct LayerConfig {
    /// How many of the latest tokens it attends to, if not all.
    pub sliding_window: Option<usize>,
    /// The factor of its attention scores.
    pub scale: f32,
}

/// How a stack knows the positions of its tokens.
#[derive(Debug, Clone)]
pub(super) enum Positions {
    Rotary(Rope),
    /// A table of embeddings, in which the first token has row `first`.
    Learned {
        rows: usize,
        first: usize,
    },
    Relative(RelativeBuckets),
}

/// Whether a stack uses RMSNorm or LayerNorm.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum NormKind {
    Rms,
    Layer,
}

/// Where the norms stand in a layer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum NormPlacement {
    /// `x + block(norm(x))`
    PreNorm,
    /// `norm(x + block(x))`
    PostNorm,
    /// `x + attention(norm(x)) + mlp(norm(x))`
    Parallel,
}

/// Which of a layer's linear layers have a bias.
#[derive(Debug, Clone, Copy)]
pub(super) struct Biases {
    pub query_key_value: bool,
    pub output: bool,
    pub mlp: bool,
}

/// How the checkpoint holds the projections of queries, keys and values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum QkvLayout {
    Separate,
    /// One matrix has the queries, keys and values, for one key head after another.
    FusedByHead,
    /// GPT-2's `Conv1D`: transposed, and with all queries, all keys and all values in one.
    Conv1d,
}

impl Config {
    pub(crate) fn read(json: &Value) -> Result<Self> {
        let mut config = families::read(ConfigJson { value: json })?;
        // An encoder-decoder labels tokens with its encoder alone.
        if let Some(encoder) = config.encoder.take_if(|_| config.head.labels_tokens()) {
            config.stack = encoder;
        }
        if !json["quantization_config"].is_null() {
            return Err(Unsupported::Quantised.into());
        }
        if config.stacks().any(|stack| !stack.heads.is_multiple_of(stack.key_heads)) {
            return Err(Error::bad_config(
                "num_key_value_heads does not divide num_attention_heads",
            ));
        }
        if config.window == 0 {
            return Err(Error::bad_config("it has no positions for tokens"));
        }
        Ok(config)
    }

    /// Reads only the stack that reads a text, of a model with any head or none. The logits of the
    /// result mean nothing.
    pub(crate) fn read_body(json: &Value) -> Result<Self> {
        let mut config = Self::read(json).or_else(|_| Self::read(&with_any_head(json.clone())))?;
        config.stack = config.encoder.take().unwrap_or(config.stack);
        config.embeddings = config.encoder_embeddings.take().unwrap_or(config.embeddings);
        Ok(Self { head: Head::Lm(head::LmHead::TIED), ..config })
    }

    /// The layers and the width of the stack that reads a text.
    pub(crate) fn shape(&self) -> Shape {
        let stack = self.encoder.as_ref().unwrap_or(&self.stack);
        Shape { layers: stack.layers.len(), width: stack.width }
    }

    fn stacks(&self) -> impl Iterator<Item = &StackConfig> {
        self.encoder.iter().chain([&self.stack])
    }

    /// Whether a text can be run a part at a time.
    pub(crate) fn is_causal(&self) -> bool {
        self.stack.causal
    }

    /// What the names of each stack's next layer would start with.
    pub(crate) fn absent_layers(&self) -> impl Iterator<Item = String> {
        self.stacks().map(|stack| stack.layer_prefix(stack.layers.len()))
    }

    /// About how many weights are in one layer's matrices.
    pub(crate) fn layer_size(&self) -> usize {
        let stack = &self.stack;
        let attention = 2 * (stack.heads + stack.key_heads) * stack.head_size;
        stack.width * (attention + (2 + usize::from(stack.gated)) * stack.mlp_width)
    }

    /// About the memory that training takes for one token's activations: first without gradient
    /// checkpointing, and then with it.
    pub(crate) fn training_bytes_per_token(&self) -> [usize; 2] {
        let (mut kept, mut inputs, mut widest) = (0, 0, 0);
        for stack in self.stacks() {
            let attentions = 1 + usize::from(stack.names.cross_attention.is_some());
            let layer = (2 + 6 * attentions) * stack.width
                + (2 + usize::from(stack.gated)) * stack.mlp_width;
            kept += stack.layers.len() * layer;
            inputs += stack.layers.len() * stack.width;
            widest = widest.max(layer);
        }
        // Gradients, and the copies that products read, come on top.
        let bytes = |numbers: usize| numbers * size_of::<f32>();
        [bytes(kept + 2 * widest), bytes(inputs + 4 * widest)]
    }

    /// The memory that one token takes in the KV cache.
    pub(crate) fn bytes_per_token(&self) -> usize {
        let stack = &self.stack;
        2 * stack.cached_layers() * stack.key_heads * stack.head_size * size_of::<f32>()
    }
}

/// The same `config.json` with a head that every family can have.
pub(crate) fn with_any_head(mut json: Value) -> Value {
    if let Some(fields) = json.as_object_mut() {
        fields.insert("architectures".into(), serde_json::json!(["AnyForSequenceClassification"]));
        fields.remove("problem_type");
    }
    json
}

impl StackConfig {
    pub(super) fn layer_prefix(&self, index: usize) -> String {
        format!("{}{}.{index}.", self.root, self.names.layers)
    }

    /// How many layers the KV cache has. An encoder needs no keys of a layer once that is done, so
    /// its layers all use one.
    pub(super) fn cached_layers(&self) -> usize {
        if self.causal { self.layers.len() } else { 1 }
    }
}
