//! A linear layer with its LoRA update, forwards and backwards.

use std::sync::Arc;

use flawlab_kernels::{Kernels, Matrix, PackedWeights};

use super::{AdaptedWeight, LoraUpdate, Parameter, Weight};

impl AdaptedWeight {
    pub(super) fn apply(&self, kernels: Kernels, input: &Matrix, bias: Option<&[f32]>) -> Matrix {
        let mut output = match &self.base {
            Weight::Frozen(packed) => kernels.linear(input, packed, bias),
            Weight::Trainable(parameter) => kernels.linear(input, &parameter.packed(), bias),
        };
        if let Some(update) = &self.update {
            kernels.add_product(&mut output, &update.narrowed(kernels, input), &update.up.packed());
        }
        output
    }

    /// Adds to the gradients of the trainable weights, and returns the gradient of the input if
    /// that is needed. `inputs` is empty if nothing is trainable.
    pub(super) fn backward(
        &self,
        kernels: Kernels,
        gradient: &Matrix,
        inputs: &[Arc<Matrix>],
        needs_input_grad: bool,
    ) -> Option<Matrix> {
        if let Weight::Trainable(parameter) = &self.base {
            parameter.add_outer_products(kernels, gradient, &inputs[0]);
        }
        let mut of_input = needs_input_grad.then(|| {
            let back = match &self.base {
                Weight::Frozen(packed) => packed.transposed(),
                Weight::Trainable(parameter) => parameter.packed_backwards(),
            };
            kernels.linear(gradient, &back, None)
        });
        if let Some(update @ LoraUpdate { down, up, scale }) = &self.update {
            up.add_outer_products(kernels, gradient, &update.narrowed(kernels, &inputs[0]));
            let mut of_narrowed = kernels.linear(gradient, &up.packed_backwards(), None);
            kernels.scale(&mut of_narrowed, *scale);
            down.add_outer_products(kernels, &of_narrowed, &inputs[0]);
            if let Some(of_input) = &mut of_input {
                kernels.add_product(of_input, &of_narrowed, &down.packed_backwards());
            }
        }
        of_input
    }
}

impl LoraUpdate {
    /// The input, projected down to the update's rank and scaled.
    fn narrowed(&self, kernels: Kernels, input: &Matrix) -> Matrix {
        let mut narrowed = kernels.linear(input, &self.down.packed(), None);
        kernels.scale(&mut narrowed, self.scale);
        narrowed
    }
}

impl Parameter {
    fn packed(&self) -> PackedWeights {
        let values = self.values();
        PackedWeights::from_f32(values.values(), values.columns())
    }

    fn packed_backwards(&self) -> PackedWeights {
        PackedWeights::from_columns(&self.values())
    }

    /// Adds `leftᵀ × right` to its gradient.
    fn add_outer_products(&self, kernels: Kernels, left: &Matrix, right: &Matrix) {
        /// Up to this width, transposing a factor costs more than multiplying by it.
        const NARROW: usize = 32;
        let Some(mut total) = self.gradient() else { return };
        if right.columns() <= NARROW {
            let transposed =
                kernels.linear(&right.transposed(), &PackedWeights::from_columns(left), None);
            kernels.add(&mut total, &transposed.transposed());
        } else {
            kernels.add_product(
                &mut total,
                &left.transposed(),
                &PackedWeights::from_columns(right),
            );
        }
    }
}
