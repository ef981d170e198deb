//! Each operation as data, with its forward and its backward pass.

use std::sync::Arc;

use flawlab_kernels::{
    Activation, AttentionScoring, Dropout, FullSequenceAttention, Kernels, Matrix, PackedSequence,
};

use super::{AdaptedWeight, Parameter, Weight};

/// An operation on the tape. Where it has several inputs, its comment lists them in order.
pub(super) enum Op {
    Constant(Arc<Matrix>),
    Embed {
        table: Weight,
        tokens: Vec<u32>,
    },
    Select {
        rows: Vec<usize>,
        input_rows: usize,
    },
    /// Its inputs are the two terms.
    Add,
    Scale(f32),
    Dropout(Dropout),
    /// Its inputs are the argument and, in a gated MLP, the factors.
    Activate(Activation),
    Norm {
        gain: Arc<Parameter>,
        bias: Option<Arc<Parameter>>,
        epsilon: f32,
    },
    Rope {
        head_size: usize,
        rope_angles: Arc<Matrix>,
    },
    Linear {
        weights: AdaptedWeight,
        bias: Option<Arc<Parameter>>,
    },
    /// Its inputs are the queries, the keys, the values, and perhaps a table of position biases.
    Attend(Attend),
}

/// The settings of an attention operation.
pub(super) struct Attend {
    pub head_size: usize,
    pub packed_sequences: Vec<PackedSequence>,
    pub scale: f32,
    pub dropout: Dropout,
}

impl Attend {
    fn of<'a>(&'a self, kernels: Kernels, inputs: &'a [Arc<Matrix>]) -> FullSequenceAttention<'a> {
        FullSequenceAttention {
            kernels,
            queries: &inputs[0],
            keys: &inputs[1],
            head_size: self.head_size,
            packed_sequences: &self.packed_sequences,
            scoring: AttentionScoring {
                scale: self.scale,
                bias: inputs.get(3).map(|table| &**table),
            },
            dropout: self.dropout,
        }
    }
}

impl Op {
    /// Whether it has trainable weights. A bias is never trained without its weights.
    pub(super) fn requires_grad(&self) -> bool {
        match self {
            Self::Embed { table, .. } => table.requires_grad(),
            Self::Linear { weights, .. } => {
                weights.base.requires_grad() || weights.update.is_some()
            }
            Self::Norm { gain, .. } => gain.requires_grad(),
            _ => false,
        }
    }

    pub(super) fn backward_reads_inputs(&self) -> bool {
        match self {
            Self::Activate(_) | Self::Norm { .. } | Self::Attend(_) => true,
            _ => self.requires_grad(),
        }
    }

    /// Computes the output, which is the same every time. It works in place on a first input that
    /// nothing else holds.
    pub(super) fn forward(&self, kernels: Kernels, mut inputs: Vec<Arc<Matrix>>) -> Matrix {
        let mut in_place = |change: &dyn Fn(&mut Matrix, Option<&Matrix>)| {
            let mut target = Arc::unwrap_or_clone(inputs.remove(0));
            change(&mut target, inputs.first().map(|other| &**other));
            target
        };
        match self {
            Self::Add => in_place(&|sum, term| {
                if let Some(term) = term {
                    kernels.add(sum, term);
                }
            }),
            &Self::Scale(factor) => in_place(&|target, _| kernels.scale(target, factor)),
            &Self::Dropout(dropout) => in_place(&|target, _| kernels.dropout(target, dropout)),
            &Self::Activate(activation) => {
                in_place(&|target, factors| kernels.activate(target, activation, factors))
            }
            Self::Rope { head_size, rope_angles } => {
                in_place(&|target, _| kernels.apply_rope(target, *head_size, rope_angles))
            }
            Self::Constant(matrix) => Matrix::clone(matrix),
            Self::Embed { table: Weight::Frozen(table), tokens } => table.rows(tokens),
            Self::Embed { table: Weight::Trainable(table), tokens } => {
                table.values().select(&Vec::from_iter(tokens.iter().map(|&token| token as usize)))
            }
            Self::Select { rows, .. } => inputs[0].select(rows),
            Self::Norm { gain, bias: None, epsilon } => {
                kernels.rms_norm(&inputs[0], gain.values().values(), *epsilon)
            }
            Self::Norm { gain, bias: Some(bias), epsilon } => kernels.layer_norm(
                &inputs[0],
                gain.values().values(),
                bias.values().values(),
                *epsilon,
            ),
            Self::Linear { weights, bias } => {
                let bias = bias.as_ref().map(|bias| bias.values());
                weights.apply(kernels, &inputs[0], bias.as_ref().map(|bias| bias.values()))
            }
            Self::Attend(attend) => attend.of(kernels, &inputs).output(&inputs[2]),
        }
    }

    /// Adds to the gradients of its weights, and returns the gradients of its inputs if they are
    /// needed. `inputs` is empty unless it [reads them](Self::backward_reads_inputs).
    pub(super) fn backward(
        &self,
        kernels: Kernels,
        mut gradient: Matrix,
        inputs: &[Arc<Matrix>],
        needs_input_grad: bool,
    ) -> Vec<Matrix> {
        match self {
            Self::Constant(_) | Self::Embed { table: Weight::Frozen(_), .. } => return Vec::new(),
            Self::Embed { table: Weight::Trainable(table), tokens } => {
                if let Some(mut total) = table.gradient() {
                    scatter(&mut total, tokens.iter().map(|&token| token as usize), &gradient);
                }
                return Vec::new();
            }
            Self::Select { rows, input_rows } => {
                let mut all = Matrix::zeros(*input_rows, gradient.columns());
                scatter(&mut all, rows.iter().copied(), &gradient);
                gradient = all;
            }
            Self::Add => return vec![gradient.clone(), gradient],
            &Self::Scale(factor) => kernels.scale(&mut gradient, factor),
            &Self::Dropout(dropout) => kernels.dropout(&mut gradient, dropout),
            &Self::Activate(activation) => {
                let factors = inputs.get(1).map(|factors| &**factors);
                let of_factors = factors.map(|_| {
                    let mut active = Matrix::clone(&inputs[0]);
                    kernels.activate(&mut active, activation, Some(&gradient));
                    active
                });
                kernels.activation_gradient(&mut gradient, &inputs[0], activation, factors);
                return [gradient].into_iter().chain(of_factors).collect();
            }
            Self::Norm { gain, bias, epsilon } => {
                let of_weights = kernels.norm_gradient(
                    &mut gradient,
                    &inputs[0],
                    gain.values().values(),
                    bias.is_some(),
                    *epsilon,
                );
                add_to_vector(Some(gain), || of_weights.gain);
                add_to_vector(bias.as_ref(), || of_weights.bias);
            }
            Self::Rope { head_size, rope_angles } => {
                let mut back = Matrix::clone(rope_angles);
                for row in back.values_mut().chunks_mut(rope_angles.columns()) {
                    row[rope_angles.columns() / 2..].iter_mut().for_each(|sine| *sine = -*sine);
                }
                kernels.apply_rope(&mut gradient, *head_size, &back);
            }
            Self::Linear { weights, bias } => {
                add_to_vector(bias.as_ref(), || gradient.column_sums());
                return Vec::from_iter(weights.backward(
                    kernels,
                    &gradient,
                    inputs,
                    needs_input_grad,
                ));
            }
            Self::Attend(attend) => {
                let all = attend.of(kernels, inputs).gradients(&inputs[2], &gradient);
                return [all.queries, all.keys, all.values].into_iter().chain(all.bias).collect();
            }
        }
        vec![gradient]
    }
}

fn scatter(target: &mut Matrix, rows: impl Iterator<Item = usize>, terms: &Matrix) {
    for (row, terms) in rows.zip(terms.values().chunks(terms.columns())) {
        target.add_to_row(row, terms);
    }
}

fn add_to_vector(vector: Option<&Arc<Parameter>>, terms: impl FnOnce() -> Vec<f32>) {
    if let Some(mut total) = vector.and_then(|vector| vector.gradient()) {
        total.add_to_row(0, &terms());
    }
}
