//! A model's weights, and where in a checkpoint each of them is. `M` is a matrix and `V` a vector.

use std::cell::RefCell;
use std::collections::BTreeMap;

use candle_core::Tensor;

use super::config::{Config, Head, NormKind, NormPlacement, Positions, QkvLayout, StackConfig};
use super::names::{self, AttentionNames};
use crate::error::Result;

/// All the weights of a model.
pub(super) struct Weights<M, V> {
    pub embeddings: M,
    /// The encoder's embeddings, where it does not share the decoder's.
    pub encoder_embeddings: Option<M>,
    pub encoder: Option<StackWeights<M, V>>,
    pub stack: StackWeights<M, V>,
    /// A layer before the head's output.
    pub head_hidden: Option<Linear<M, V>>,
    /// The norm after that layer, where the head writes tokens.
    pub head_norm: Option<Norm<V>>,
    /// The output matrix, or `None` if it is tied to the embeddings.
    pub head: Option<M>,
    pub head_bias: Option<V>,
}

/// The weights of a decoder or an encoder.
pub(super) struct StackWeights<M, V> {
    /// Learnt positions, or each bucket's bias.
    pub positions: Option<M>,
    pub token_types: Option<M>,
    pub outer_norm: Norm<V>,
    pub layers: Vec<Layer<M, V>>,
}

/// The weights of one Transformer layer.
pub(super) struct Layer<M, V> {
    pub attention: Attention<M, V>,
    pub cross_attention: Option<Attention<M, V>>,
    /// It is `None` where the MLP runs in parallel with the attention, on the same input.
    pub mlp_norm: Option<Norm<V>>,
    pub gate: Option<Linear<M, V>>,
    pub up: Linear<M, V>,
    pub down: Linear<M, V>,
}

/// The weights of a self-attention or a cross-attention block.
pub(super) struct Attention<M, V> {
    pub norm: Norm<V>,
    pub query: Linear<M, V>,
    pub key: Linear<M, V>,
    pub value: Linear<M, V>,
    pub query_norm: Option<Norm<V>>,
    pub key_norm: Option<Norm<V>>,
    pub output: Linear<M, V>,
}

/// A linear layer, whose weights have a row for each output.
pub(super) struct Linear<M, V> {
    pub weights: M,
    pub bias: Option<V>,
}

/// A layer norm has a bias, and an RMS norm has none.
pub(super) struct Norm<V> {
    pub gain: V,
    pub bias: Option<V>,
}

/// A tensor of the checkpoint, and how one matrix or vector is taken from it.
#[derive(Clone)]
pub(crate) struct TensorSpec {
    pub name: String,
    pub shape: Vec<usize>,
    /// Whether its outputs are its columns.
    transposed: bool,
    part: Option<FusedPart>,
    /// Whether it is the matrix of a product, and not a table or a vector.
    pub is_linear: bool,
}

/// The part of a fused tensor that is wanted. Its outputs fall into equal groups, and the same span
/// of each is taken.
#[derive(Clone, Copy)]
struct FusedPart {
    groups: usize,
    start: usize,
    length: usize,
}

impl TensorSpec {
    fn whole(name: impl Into<String>, shape: &[usize]) -> Self {
        Self {
            name: name.into(),
            shape: shape.to_vec(),
            transposed: false,
            part: None,
            is_linear: false,
        }
    }

    /// The number of the tensor's outputs, and the number of weights that each has.
    fn sides(&self) -> [usize; 2] {
        let outputs = self.shape[usize::from(self.transposed)];
        [outputs, self.shape.iter().product::<usize>() / outputs]
    }

    /// The two matrices of a LoRA update to this one, as PEFT names them.
    pub(crate) fn lora_factors(&self, rank: usize) -> [Self; 2] {
        let (module, [outputs, inputs]) = (self.name.trim_end_matches(".weight"), self.sides());
        [
            Self::whole(format!("{module}.lora_A.weight"), &[rank, inputs]),
            Self {
                part: self.part,
                ..Self::whole(format!("{module}.lora_B.weight"), &[outputs, rank])
            },
        ]
    }

    /// Writes what was [taken](Self::take) back to its places in the `whole` tensor.
    pub(crate) fn put(&self, taken: &[f32], whole: &mut [f32]) {
        let [outputs, inputs] = self.sides();
        let FusedPart { groups, start, length } =
            self.part.unwrap_or(FusedPart { groups: 1, start: 0, length: outputs });
        for (index, row) in taken.chunks(inputs).enumerate() {
            let output = index / length * (outputs / groups) + start + index % length;
            if self.transposed {
                whole[output..]
                    .iter_mut()
                    .step_by(outputs)
                    .zip(row)
                    .for_each(|(slot, &value)| *slot = value);
            } else {
                whole[output * inputs..][..inputs].copy_from_slice(row);
            }
        }
    }

    /// Extracts the wanted part of `tensor`, with a row for each output. Gradients flow through
    /// this.
    pub(crate) fn take(&self, mut tensor: Tensor) -> Result<Tensor> {
        if let Some(FusedPart { groups, start, length }) = self.part {
            let axis = usize::from(self.transposed);
            let mut shape = self.shape.clone();
            let after: usize = shape[axis + 1..].iter().product();
            let grouped = tensor.reshape(((), shape[axis] / groups, after))?;
            shape[axis] = groups * length;
            // A mere view would keep the whole tensor in memory.
            tensor = grouped.narrow(1, start, length)?.force_contiguous()?.reshape(shape)?;
        }
        Ok(if self.transposed { tensor.t()?.contiguous()? } else { tensor })
    }
}

/// Walks through all the tensors that a model needs, and makes each with one of two functions.
pub(crate) struct Loader<'a, M, V> {
    pub matrix: &'a dyn Fn(TensorSpec) -> Result<M>,
    pub vector: &'a dyn Fn(TensorSpec) -> Result<V>,
}

impl<M, V> Loader<'_, M, V> {
    pub(super) fn weights(&self, config: &Config) -> Result<Weights<M, V>> {
        let (vocab_size, width) = (config.vocab_size, config.stack.width);
        let matrix =
            |name: &str, outputs| (self.matrix)(TensorSpec::whole(name, &[outputs, width]));
        let vector = |name: &str, shape: &[usize]| (self.vector)(TensorSpec::whole(name, shape));
        // The two largest come first, while there is most room for their copies.
        let embeddings = matrix(config.embeddings, vocab_size)?;
        let encoder_embeddings =
            config.encoder_embeddings.map(|name| matrix(name, vocab_size)).transpose()?;
        let mut head_norm = None;
        let (head_hidden, head, head_bias) = match &config.head {
            Head::Lm(tokens) => {
                let mut hidden = None;
                if let Some([linear, norm]) = tokens.transform {
                    hidden = Some(self.linear(linear, [width, width], true, false, None)?);
                    head_norm = Some(self.norm(&config.stack, norm, width)?);
                }
                let bias = |name| match name {
                    names::FINAL_BIAS => vector(name, &[1, vocab_size]),
                    _ => vector(name, &[vocab_size]),
                };
                let head = (!tokens.tied).then(|| matrix(names::HEAD, vocab_size));
                (hidden, head.transpose()?, tokens.bias.map(bias).transpose()?)
            }
            Head::Classifier(classes) => {
                let (names, outputs) = (classes.names, classes.labels.len());
                let linear =
                    |name, outputs| self.linear(name, [outputs, width], names.biased, false, None);
                let hidden = names.hidden.map(|name| linear(name, width)).transpose()?;
                let Linear { weights, bias } = linear(names.output, outputs)?;
                (hidden, Some(weights), bias)
            }
        };
        let encoder = config.encoder.as_ref().map(|encoder| self.stack(encoder)).transpose()?;
        let stack = self.stack(&config.stack)?;
        Ok(Weights {
            embeddings,
            encoder_embeddings,
            encoder,
            stack,
            head_hidden,
            head_norm,
            head,
            head_bias,
        })
    }

    fn stack(&self, config: &StackConfig) -> Result<StackWeights<M, V>> {
        let &StackConfig { root, names, width, .. } = config;
        let table = |name, shape: [usize; 2]| {
            (self.matrix)(TensorSpec::whole(format!("{root}{name}.weight"), &shape))
        };
        let layers =
            (0..config.layers.len()).map(|index| self.layer(config, &config.layer_prefix(index)));
        Ok(StackWeights {
            positions: match config.positions {
                Positions::Rotary(_) => None,
                Positions::Learned { rows, .. } => Some(table(names.positions, [rows, width])?),
                Positions::Relative(buckets) => {
                    Some(table(names.positions, [buckets.count, config.heads])?)
                }
            },
            token_types: config
                .token_types
                .map(|rows| table(names.token_types, [rows, width]))
                .transpose()?,
            outer_norm: self.norm(config, &format!("{root}{}", names.outer_norm), width)?,
            layers: layers.collect::<Result<_>>()?,
        })
    }

    fn layer(&self, config: &StackConfig, prefix: &str) -> Result<Layer<M, V>> {
        let &StackConfig { names, width, mlp_width, gated, .. } = config;
        let attention = |names| self.attention(config, prefix, names);
        let transposed = config.qkv_layout == QkvLayout::Conv1d;
        let linear = |name, shape| {
            self.linear(&format!("{prefix}{name}"), shape, config.biases.mlp, transposed, None)
        };
        let mlp_norm = || self.norm(config, &format!("{prefix}{}", names.mlp_norm), width);
        Ok(Layer {
            attention: attention(&names.attention)?,
            cross_attention: names.cross_attention.as_ref().map(attention).transpose()?,
            mlp_norm: (config.norm_placement != NormPlacement::Parallel)
                .then(mlp_norm)
                .transpose()?,
            gate: gated.then(|| linear(names.gated_up[0], [mlp_width, width])).transpose()?,
            up: linear(if gated { names.gated_up[1] } else { names.up }, [mlp_width, width])?,
            down: linear(names.down, [width, mlp_width])?,
        })
    }

    fn attention(
        &self,
        config: &StackConfig,
        prefix: &str,
        names: &AttentionNames,
    ) -> Result<Attention<M, V>> {
        let &StackConfig { width, heads, key_heads, head_size, qkv_layout, biases, .. } = config;
        let named = |name: &str| format!("{prefix}{name}");
        let sizes = [heads, key_heads, key_heads].map(|heads| heads * head_size);
        let transposed = qkv_layout == QkvLayout::Conv1d;
        let projection = |index: usize| {
            let groups = if qkv_layout == QkvLayout::FusedByHead { key_heads } else { 1 };
            let start = sizes[..index].iter().sum::<usize>() / groups;
            let (outputs, part) = match qkv_layout {
                QkvLayout::Separate => (sizes[index], None),
                _ => (
                    sizes.iter().sum(),
                    Some(FusedPart { groups, start, length: sizes[index] / groups }),
                ),
            };
            let name = named(names.query_key_value[index]);
            self.linear(&name, [outputs, width], biases.query_key_value, transposed, part)
        };
        let head_norm = |name| {
            config.head_norms.then(|| self.norm(config, &named(name), head_size)).transpose()
        };
        Ok(Attention {
            norm: self.norm(config, &named(names.norm), width)?,
            query: projection(0)?,
            key: projection(1)?,
            value: projection(2)?,
            query_norm: head_norm(names.head_norms[0])?,
            key_norm: head_norm(names.head_norms[1])?,
            output: self.linear(
                &named(names.output),
                [width, sizes[0]],
                biases.output,
                transposed,
                None,
            )?,
        })
    }

    fn linear(
        &self,
        name: &str,
        [outputs, inputs]: [usize; 2],
        biased: bool,
        transposed: bool,
        part: Option<FusedPart>,
    ) -> Result<Linear<M, V>> {
        let shape = if transposed { vec![inputs, outputs] } else { vec![outputs, inputs] };
        let weights =
            TensorSpec { name: format!("{name}.weight"), shape, transposed, part, is_linear: true };
        let bias = TensorSpec { part, ..TensorSpec::whole(format!("{name}.bias"), &[outputs]) };
        Ok(Linear {
            weights: (self.matrix)(weights)?,
            bias: biased.then(|| (self.vector)(bias)).transpose()?,
        })
    }

    fn norm(&self, config: &StackConfig, name: &str, size: usize) -> Result<Norm<V>> {
        let vector = |kind| (self.vector)(TensorSpec::whole(format!("{name}.{kind}"), &[size]));
        let gain = vector("weight")?;
        Ok(Norm {
            gain,
            bias: (config.norm == NormKind::Layer).then(|| vector("bias")).transpose()?,
        })
    }
}

/// Every tensor that the model needs, by its name.
pub(crate) fn tensor_specs(config: &Config) -> Result<BTreeMap<String, TensorSpec>> {
    let all = RefCell::new(BTreeMap::new());
    let note = |spec: TensorSpec| {
        all.borrow_mut().insert(spec.name.clone(), spec);
        Ok(())
    };
    Loader { matrix: &note, vector: &note }.weights(config)?;
    Ok(all.into_inner())
}
