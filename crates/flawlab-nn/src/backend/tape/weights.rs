//! Weights as training holds them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use flawlab_kernels::{Kernels, Matrix, Packed};

/// A matrix, or a vector as one row.
pub(crate) struct Parameter {
    values: RwLock<Matrix>,
    /// The sum over the passes of a step. `None` if it is frozen.
    gradient: Option<Mutex<Matrix>>,
}

impl Parameter {
    pub(crate) fn frozen(values: Matrix) -> Self {
        Self { values: RwLock::new(values), gradient: None }
    }

    pub(crate) fn learnt(values: Matrix) -> Self {
        let zeros = Matrix::new(vec![0.0; values.values().len()], values.columns());
        Self { values: RwLock::new(values), gradient: Some(Mutex::new(zeros)) }
    }

    pub(crate) fn learns(&self) -> bool {
        self.gradient.is_some()
    }

    pub(crate) fn values(&self) -> RwLockReadGuard<'_, Matrix> {
        self.values.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn values_mut(&self) -> RwLockWriteGuard<'_, Matrix> {
        self.values.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn gradient(&self) -> Option<MutexGuard<'_, Matrix>> {
        Some(self.gradient.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A matrix with one row for each output.
#[derive(Clone)]
pub(crate) enum Weight {
    Learnt(Arc<Parameter>),
    /// As small as the checkpoint has it.
    Frozen(Arc<Packed>),
}

impl Weight {
    pub(super) fn learns(&self) -> bool {
        matches!(self, Self::Learnt(_))
    }
}

/// A weight, and perhaps LoRA's `scale × up × down` to add to it.
#[derive(Clone)]
pub(crate) struct Adapted {
    pub base: Weight,
    pub update: Option<LowRank>,
}

#[derive(Clone)]
pub(crate) struct LowRank {
    pub down: Arc<Parameter>,
    pub up: Arc<Parameter>,
    pub scale: f32,
}

impl Adapted {
    pub(crate) fn merged(&self, kernels: Kernels) -> Matrix {
        let mut merged = match &self.base {
            Weight::Learnt(parameter) => parameter.values().clone(),
            Weight::Frozen(packed) => packed.unpacked(),
        };
        if let Some(LowRank { down, up, scale }) = &self.update {
            let mut up = up.values().clone();
            kernels.scale(&mut up, *scale);
            kernels.add_product(&mut merged, &up, &Packed::from_columns(&down.values()));
        }
        merged
    }
}
