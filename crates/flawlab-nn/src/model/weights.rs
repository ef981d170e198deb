//! A decoder's weights, by the names and shapes that checkpoints give them.

use std::cell::RefCell;

use super::Config;
use crate::error::Result;

/// `M` is a matrix and `V` a vector.
pub(super) struct Weights<M, V> {
    pub embeddings: M,
    pub layers: Vec<Layer<M, V>>,
    pub final_norm: V,
    /// `None` where the embeddings serve.
    pub head: Option<M>,
}

pub(super) struct Layer<M, V> {
    pub attention_norm: V,
    pub query: Linear<M, V>,
    pub key: Linear<M, V>,
    pub value: Linear<M, V>,
    pub query_norm: Option<V>,
    pub key_norm: Option<V>,
    pub output: Linear<M, V>,
    pub mlp_norm: V,
    pub gate: Linear<M, V>,
    pub up: Linear<M, V>,
    pub down: Linear<M, V>,
}

pub(super) struct Linear<M, V> {
    pub weights: M,
    pub bias: Option<V>,
}

impl<M, V> Weights<M, V> {
    pub(super) fn gather(
        config: &Config,
        matrix: impl Fn(&str, &[usize]) -> Result<M>,
        vector: impl Fn(&str, &[usize]) -> Result<V>,
    ) -> Result<Self> {
        let &Config { vocabulary, width, mlp_width, head_size, qkv_bias, mlp_bias, .. } = config;
        let (queries, keys) = (config.heads * head_size, config.key_heads * head_size);
        let layer = |index: usize| {
            let name = |part: &str, kind: &str| format!("model.layers.{index}.{part}.{kind}");
            let norm = |part, size| vector(&name(part, "weight"), &[size]);
            let head_norm = |part| config.qk_norm.then(|| norm(part, head_size)).transpose();
            let linear = |part, outputs, inputs, biased: bool| -> Result<_> {
                let weights = matrix(&name(part, "weight"), &[outputs, inputs])?;
                let bias = biased.then(|| vector(&name(part, "bias"), &[outputs])).transpose()?;
                Ok(Linear { weights, bias })
            };
            Ok(Layer {
                attention_norm: norm("input_layernorm", width)?,
                query: linear("self_attn.q_proj", queries, width, qkv_bias)?,
                key: linear("self_attn.k_proj", keys, width, qkv_bias)?,
                value: linear("self_attn.v_proj", keys, width, qkv_bias)?,
                query_norm: head_norm("self_attn.q_norm")?,
                key_norm: head_norm("self_attn.k_norm")?,
                output: linear("self_attn.o_proj", width, queries, config.output_bias)?,
                mlp_norm: norm("post_attention_layernorm", width)?,
                gate: linear("mlp.gate_proj", mlp_width, width, mlp_bias)?,
                up: linear("mlp.up_proj", mlp_width, width, mlp_bias)?,
                down: linear("mlp.down_proj", width, mlp_width, mlp_bias)?,
            })
        };
        // The two largest come first, while there is most room for their copies.
        let table = |name| matrix(name, &[vocabulary, width]);
        Ok(Self {
            embeddings: table("model.embed_tokens.weight")?,
            head: (!config.tied_embeddings).then(|| table("lm_head.weight")).transpose()?,
            layers: (0..config.spans.len()).map(layer).collect::<Result<_>>()?,
            final_norm: vector("model.norm.weight", &[width])?,
        })
    }
}

/// The name and shape of every tensor that the model needs.
pub(crate) fn tensor_shapes(config: &Config) -> Result<Vec<(String, Vec<usize>)>> {
    let shapes = RefCell::new(Vec::new());
    let note = |name: &str, shape: &[usize]| {
        shapes.borrow_mut().push((name.to_owned(), shape.to_vec()));
        Ok(())
    };
    Weights::gather(config, note, note)?;
    Ok(shapes.into_inner())
}
