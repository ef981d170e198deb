//! Each operation as data, with its forward and its backward pass.

use std::sync::Arc;

use flawlab_kernels::{Activation, Dropout, Kernels, Matrix, Passage, Scoring, WholeAttention};

use super::{Adapted, Parameter, Weight};

/// The comments name the inputs where there are several.
pub(super) enum Op {
    Constant(Arc<Matrix>),
    Embed {
        table: Weight,
        tokens: Vec<u32>,
    },
    Select {
        rows: Vec<usize>,
        of: usize,
    },
    /// Two terms.
    Add,
    Scale(f32),
    Dropout(Dropout),
    /// The argument, and perhaps the factors.
    Activate(Activation),
    Norm {
        gain: Arc<Parameter>,
        bias: Option<Arc<Parameter>>,
        epsilon: f32,
    },
    Rotate {
        head_size: usize,
        turns: Arc<Matrix>,
    },
    Linear {
        weights: Adapted,
        bias: Option<Arc<Parameter>>,
    },
    /// Queries, keys, values, and perhaps the table of biases.
    Attend(Attend),
}

pub(super) struct Attend {
    pub head_size: usize,
    pub passages: Vec<Passage>,
    pub scale: f32,
    pub dropout: Dropout,
}

impl Attend {
    fn of<'a>(&'a self, kernels: Kernels, inputs: &'a [Arc<Matrix>]) -> WholeAttention<'a> {
        WholeAttention {
            kernels,
            queries: &inputs[0],
            keys: &inputs[1],
            head_size: self.head_size,
            passages: &self.passages,
            scoring: Scoring { scale: self.scale, bias: inputs.get(3).map(|table| &**table) },
            dropout: self.dropout,
        }
    }
}

impl Op {
    /// Whether it has weights of its own to train. A bias is never trained without its weights.
    pub(super) fn learns(&self) -> bool {
        match self {
            Self::Embed { table, .. } => table.learns(),
            Self::Linear { weights, .. } => weights.base.learns() || weights.update.is_some(),
            Self::Norm { gain, .. } => gain.learns(),
            _ => false,
        }
    }

    pub(super) fn backward_reads_inputs(&self) -> bool {
        match self {
            Self::Activate(_) | Self::Norm { .. } | Self::Attend(_) => true,
            _ => self.learns(),
        }
    }

    /// The same every time. It works in place on a first input that nothing else holds.
    pub(super) fn forward(&self, kernels: Kernels, mut inputs: Vec<Arc<Matrix>>) -> Matrix {
        let mut in_place = |change: &dyn Fn(&mut Matrix, Option<&Matrix>)| {
            let mut target = Arc::unwrap_or_clone(inputs.remove(0));
            change(&mut target, inputs.first().map(|other| &**other));
            target
        };
        match self {
            Self::Add => {
                in_place(&|sum, term| term.into_iter().for_each(|term| kernels.add(sum, term)))
            }
            &Self::Scale(factor) => in_place(&|target, _| kernels.scale(target, factor)),
            &Self::Dropout(dropout) => in_place(&|target, _| kernels.drop_out(target, dropout)),
            &Self::Activate(activation) => {
                in_place(&|target, factors| kernels.activate(target, activation, factors))
            }
            Self::Rotate { head_size, turns } => {
                in_place(&|target, _| kernels.rotate(target, *head_size, turns))
            }
            Self::Constant(matrix) => Matrix::clone(matrix),
            Self::Embed { table: Weight::Frozen(table), tokens } => table.rows(tokens),
            Self::Embed { table: Weight::Learnt(table), tokens } => {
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

    /// Adds to the gradients of its own weights, and returns those of its inputs, unless none of
    /// them `is_wanted`. `inputs` is empty unless it [reads them](Self::backward_reads_inputs).
    pub(super) fn backward(
        &self,
        kernels: Kernels,
        mut gradient: Matrix,
        inputs: &[Arc<Matrix>],
        is_wanted: bool,
    ) -> Vec<Matrix> {
        match self {
            Self::Constant(_) | Self::Embed { table: Weight::Frozen(_), .. } => return Vec::new(),
            Self::Embed { table: Weight::Learnt(table), tokens } => {
                if let Some(mut total) = table.gradient() {
                    scatter(&mut total, tokens.iter().map(|&token| token as usize), &gradient);
                }
                return Vec::new();
            }
            Self::Select { rows, of } => {
                let mut all = Matrix::zeros(*of, gradient.columns());
                scatter(&mut all, rows.iter().copied(), &gradient);
                gradient = all;
            }
            Self::Add => return vec![gradient.clone(), gradient],
            &Self::Scale(factor) => kernels.scale(&mut gradient, factor),
            &Self::Dropout(dropout) => kernels.drop_out(&mut gradient, dropout),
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
                let own = kernels.norm_gradient(
                    &mut gradient,
                    &inputs[0],
                    gain.values().values(),
                    bias.is_some(),
                    *epsilon,
                );
                add_to_vector(Some(gain), || own.gain);
                add_to_vector(bias.as_ref(), || own.bias);
            }
            Self::Rotate { head_size, turns } => {
                let mut back = Matrix::clone(turns);
                for row in back.values_mut().chunks_mut(turns.columns()) {
                    row[turns.columns() / 2..].iter_mut().for_each(|sine| *sine = -*sine);
                }
                kernels.rotate(&mut gradient, *head_size, &back);
            }
            Self::Linear { weights, bias } => {
                add_to_vector(bias.as_ref(), || gradient.column_sums());
                return Vec::from_iter(weights.backward(kernels, &gradient, inputs, is_wanted));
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
