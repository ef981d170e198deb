//! A product with weights and their LoRA update, forwards and backwards.

use std::sync::Arc;

use flawlab_kernels::{Kernels, Matrix, Packed};

use super::{Adapted, LowRank, Parameter, Weight};

impl Adapted {
    pub(super) fn apply(&self, kernels: Kernels, input: &Matrix, bias: Option<&[f32]>) -> Matrix {
        let mut output = match &self.base {
            Weight::Frozen(packed) => kernels.linear(input, packed, bias),
            Weight::Learnt(own) => kernels.linear(input, &own.packed(), bias),
        };
        if let Some(update) = &self.update {
            kernels.add_product(&mut output, &update.narrowed(kernels, input), &update.up.packed());
        }
        output
    }

    /// Adds to the gradients of what is trained, and returns that of the input if it `is_wanted`.
    /// `inputs` is empty if nothing is trained.
    pub(super) fn backward(
        &self,
        kernels: Kernels,
        gradient: &Matrix,
        inputs: &[Arc<Matrix>],
        is_wanted: bool,
    ) -> Option<Matrix> {
        if let Weight::Learnt(own) = &self.base {
            own.add_outer_products(kernels, gradient, &inputs[0]);
        }
        let mut of_input = is_wanted.then(|| {
            let back = match &self.base {
                Weight::Frozen(packed) => packed.transposed(),
                Weight::Learnt(own) => own.packed_backwards(),
            };
            kernels.linear(gradient, &back, None)
        });
        if let Some(update @ LowRank { down, up, scale }) = &self.update {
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

impl LowRank {
    fn narrowed(&self, kernels: Kernels, input: &Matrix) -> Matrix {
        let mut narrowed = kernels.linear(input, &self.down.packed(), None);
        kernels.scale(&mut narrowed, self.scale);
        narrowed
    }
}

impl Parameter {
    fn packed(&self) -> Packed {
        let values = self.values();
        Packed::from_f32(values.values(), values.columns())
    }

    fn packed_backwards(&self) -> Packed {
        Packed::from_columns(&self.values())
    }

    /// Adds `leftᵀ × right` to its gradient.
    fn add_outer_products(&self, kernels: Kernels, left: &Matrix, right: &Matrix) {
        /// Up to this width, transposing a factor costs more than multiplying by it.
        const NARROW: usize = 32;
        let Some(mut total) = self.gradient() else { return };
        if right.columns() <= NARROW {
            let turned = kernels.linear(&right.transposed(), &Packed::from_columns(left), None);
            kernels.add(&mut total, &turned.transposed());
        } else {
            kernels.add_product(&mut total, &left.transposed(), &Packed::from_columns(right));
        }
    }
}
