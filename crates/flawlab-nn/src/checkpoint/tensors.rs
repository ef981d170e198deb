//! A model's tensors by name, whatever files they come from.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use candle_core::{DType, Tensor};
use flawlab_core::seed;

use super::Checkpoint;
use super::adapter::{Adapter, LoraDelta, Origin, TensorPlan};
use super::weights::Weights;
use crate::error::{Result, WeightsMisfit};
use crate::options::Dtype;

/// A model's tensors, with an adapter's changes applied as each is read.
pub(crate) struct Tensors {
    base: Weights,
    adapter: Option<Arc<Adapter>>,
    plans: BTreeMap<String, TensorPlan>,
}

impl Tensors {
    pub(crate) fn open(folder: &Checkpoint) -> Result<Self> {
        let mut tensors = Self::as_stored(folder)?;
        if let Some(adapter) = &folder.adapter {
            adapter.check_is_plain()?;
            adapter.apply(&mut tensors.plans, &tensors.base, &folder.config()?)?;
        }
        Ok(tensors)
    }

    /// Like [`Self::open`], for an engine that applies the adapter itself.
    pub(crate) fn as_stored(folder: &Checkpoint) -> Result<Self> {
        let base = Weights::open(&folder.model, &folder.model.weight_files()?)?;
        let as_stored =
            |name: &str| (name.to_owned(), TensorPlan::plain(Origin::Base(name.to_owned())));
        let plans = base.names().map(as_stored).collect();
        Ok(Self { base, adapter: folder.adapter.clone(), plans })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.plans.contains_key(name)
    }

    pub(crate) fn shape(&self, name: &str) -> Option<&[usize]> {
        let (weights, stored) = self.locate(&self.plans.get(name)?.origin);
        weights.shape(stored)
    }

    /// Whether two names stand for one tensor.
    pub(crate) fn same(&self, a: &str, b: &str) -> bool {
        let unchanged = |name| self.plans.get(name).filter(|plan| plan.update.is_none());
        let origin = |name| unchanged(name).map(|plan| &plan.origin);
        match (origin(a), origin(b)) {
            (Some(Origin::Base(a)), Some(Origin::Base(b))) => self.base.same(a, b),
            (a, b) => a.is_some() && a == b,
        }
    }

    pub(crate) fn check_none_start_with(&self, prefix: &str) -> Result<()> {
        match self.plans.keys().find(|name| name.starts_with(prefix)) {
            Some(extra) => Err(WeightsMisfit::Extra(extra.clone()).into()),
            None => Ok(()),
        }
    }

    /// Refuses files that are no longer those that were hashed.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        self.base.check_unchanged()?;
        self.adapter.iter().try_for_each(|adapter| adapter.weights.check_unchanged())
    }

    pub(crate) fn base_hash(&self, cache: &Path) -> Result<String> {
        self.base.hash(cache)
    }

    /// One hash of all the files, an adapter's too.
    pub(crate) fn hash(&self, cache: &Path) -> Result<String> {
        let base = self.base.hash(cache)?;
        match &self.adapter {
            Some(adapter) => Ok(seed::hash([&*base, &adapter.hash(cache)?])),
            None => Ok(base),
        }
    }

    /// Checks that a tensor is there, and returns the bytes that it takes once read.
    pub(crate) fn size(&self, name: &str, shape: &[usize], dtype: Dtype) -> Result<u64> {
        let (_, kept) = self.find(name, shape, dtype)?;
        Ok((shape.iter().product::<usize>() * kept.size_in_bytes()) as u64)
    }

    pub(crate) fn read(&self, name: &str, shape: &[usize], dtype: Dtype) -> Result<Tensor> {
        let (plan, kept) = self.find(name, shape, dtype)?;
        let (weights, stored) = self.locate(&plan.origin);
        let mut tensor = weights.read(stored)?;
        if let Some((update, adapter)) = plan.update.as_ref().zip(self.adapter.as_ref()) {
            tensor = (tensor.to_dtype(DType::F32)? + product(update, &adapter.weights)?)?;
        }
        Ok(tensor.to_dtype(kept)?)
    }

    fn locate<'a>(&'a self, origin: &'a Origin) -> (&'a Weights, &'a str) {
        match (origin, &self.adapter) {
            (Origin::Adapter(name), Some(adapter)) => (&adapter.weights, name),
            (Origin::Base(name) | Origin::Adapter(name), _) => (&self.base, name),
        }
    }

    /// Returns a tensor's plan, and the type that it is kept in.
    fn find(&self, name: &str, shape: &[usize], dtype: Dtype) -> Result<(&TensorPlan, DType)> {
        let plan = self.plans.get(name).ok_or_else(|| WeightsMisfit::Missing(name.to_owned()))?;
        let (weights, stored) = self.locate(&plan.origin);
        let stored = weights.dtype(stored)?;
        if let Some(found) = self.shape(name).filter(|&found| found != shape) {
            let (found, expected) = (found.to_vec(), shape.to_vec());
            return Err(WeightsMisfit::Shape { name: name.to_owned(), found, expected }.into());
        }
        // Norms and biases are small, and never rounded.
        let kept = match dtype {
            Dtype::Bf16 if shape.len() > 1 => DType::BF16,
            Dtype::F16 if shape.len() > 1 => DType::F16,
            // Sixteen bits would lose much of a small update.
            _ if plan.update.is_some() => DType::F32,
            _ => stored,
        };
        Ok((plan, kept))
    }
}

fn product(update: &LoraDelta, weights: &Weights) -> Result<Tensor> {
    let down = weights.read(&update.down)?.to_dtype(DType::F32)?;
    let up = (weights.read(&update.up)?.to_dtype(DType::F32)? * update.scale)?;
    Ok(if update.transposed { down.t()?.matmul(&up.t()?)? } else { up.matmul(&down)? })
}
