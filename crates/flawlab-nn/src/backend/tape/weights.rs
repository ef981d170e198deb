//! Weights as training holds them.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use flawlab_kernels::{Kernels, Matrix, PackedWeights};

/// A weight matrix, or a vector as one row, with its gradient if it is trainable.
pub(crate) struct Parameter {
    values: RwLock<Matrix>,
    /// The gradient, accumulated over the passes of a step. A frozen parameter has none.
    gradient: Option<Mutex<Matrix>>,
}

impl Parameter {
    pub(crate) fn frozen(values: Matrix) -> Self {
        Self { values: RwLock::new(values), gradient: None }
    }

    pub(crate) fn trainable(values: Matrix) -> Self {
        let zeros = Matrix::new(vec![0.0; values.values().len()], values.columns());
        Self { values: RwLock::new(values), gradient: Some(Mutex::new(zeros)) }
    }

    pub(crate) fn requires_grad(&self) -> bool {
        self.gradient.is_some()
    }

    pub(crate) fn values(&self) -> RwLockReadGuard<'_, Matrix> {
        self.values.read()
    }

    pub(crate) fn values_mut(&self) -> RwLockWriteGuard<'_, Matrix> {
        self.values.write()
    }

    pub(crate) fn gradient(&self) -> Option<MutexGuard<'_, Matrix>> {
        Some(self.gradient.as_ref()?.lock())
    }
}

/// A matrix with one row for each output.
#[derive(Clone)]
pub(crate) enum Weight {
    Trainable(Arc<Parameter>),
    /// Frozen weights keep the checkpoint's precision.
    Frozen(Arc<PackedWeights>),
}

impl Weight {
    pub(super) fn requires_grad(&self) -> bool {
        matches!(self, Self::Trainable(_))
    }
}

/// A weight matrix, and perhaps a LoRA update to it.
#[derive(Clone)]
pub(crate) struct AdaptedWeight {
    pub base: Weight,
    pub update: Option<LoraUpdate>,
}

/// LoRA's update to a weight matrix: `scale × up × down`. PEFT calls `down` A and `up` B.
#[derive(Clone)]
pub(crate) struct LoraUpdate {
    pub down: Arc<Parameter>,
    pub up: Arc<Parameter>,
    pub scale: f32,
}

impl AdaptedWeight {
    /// The weights with the update added, as PEFT's `merge_and_unload` gives them.
    pub(crate) fn merged(&self, kernels: Kernels) -> Matrix {
        let mut merged = match &self.base {
            Weight::Trainable(parameter) => parameter.values().clone(),
            Weight::Frozen(packed) => packed.unpacked(),
        };
        if let Some(LoraUpdate { down, up, scale }) = &self.update {
            let mut up = up.values().clone();
            kernels.scale(&mut up, *scale);
            kernels.add_product(&mut merged, &up, &PackedWeights::from_columns(&down.values()));
        }
        merged
    }
}
