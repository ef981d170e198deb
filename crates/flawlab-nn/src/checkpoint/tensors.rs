//! A model's tensors by name, whatever files they come from.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use candle_core::{DType, Tensor};
use flawlab_core::seed;

use super::Folder;
use super::adapter::{Adapter, Origin, Recipe, Update};
use super::weights::Weights;
use crate::Dtype;
use crate::error::{Error, Result};

pub(crate) struct Tensors {
    base: Weights,
    adapter: Option<Arc<Adapter>>,
    recipes: BTreeMap<String, Recipe>,
}

impl Tensors {
    pub(crate) fn open(folder: &Folder) -> Result<Self> {
        let base = Weights::open(&folder.model, &folder.model.weight_files()?)?;
        let as_stored =
            |name: &str| (name.to_owned(), Recipe::plain(Origin::Base(name.to_owned())));
        let mut recipes = base.names().map(as_stored).collect();
        if let Some(adapter) = &folder.adapter {
            adapter.apply(&mut recipes, &base, &folder.config()?)?;
        }
        Ok(Self { base, adapter: folder.adapter.clone(), recipes })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.recipes.contains_key(name)
    }

    pub(crate) fn shape(&self, name: &str) -> Option<&[usize]> {
        let (weights, stored) = self.locate(&self.recipes.get(name)?.origin);
        weights.shape(stored)
    }

    /// Whether two names stand for one tensor.
    pub(crate) fn same(&self, a: &str, b: &str) -> bool {
        let unchanged = |name| self.recipes.get(name).filter(|recipe| recipe.update.is_none());
        match [a, b].map(|name| unchanged(name).map(|recipe| &recipe.origin)) {
            [Some(Origin::Base(a)), Some(Origin::Base(b))] => self.base.same(a, b),
            [a, b] => a.is_some() && a == b,
        }
    }

    pub(crate) fn check_none_start_with(&self, prefix: &str) -> Result<()> {
        let extra = self.recipes.keys().find(|name| name.starts_with(prefix));
        extra.map_or(Ok(()), |name| Err(misfit(format!("{name} has no place"))))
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
        let (recipe, kept) = self.find(name, shape, dtype)?;
        let (weights, stored) = self.locate(&recipe.origin);
        let mut tensor = weights.read(stored)?;
        if let Some((update, adapter)) = recipe.update.as_ref().zip(self.adapter.as_ref()) {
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

    /// A tensor's recipe, and the type that it is kept as.
    fn find(&self, name: &str, shape: &[usize], dtype: Dtype) -> Result<(&Recipe, DType)> {
        let recipe = self.recipes.get(name).ok_or_else(|| misfit(format!("no {name}")))?;
        let (weights, stored) = self.locate(&recipe.origin);
        let stored = weights.dtype(stored)?;
        if let Some(found) = self.shape(name).filter(|&found| found != shape) {
            return Err(misfit(format!("{name} is {found:?} and should be {shape:?}")));
        }
        // Norms and biases are small, and never rounded.
        let kept = match dtype {
            Dtype::Bf16 if shape.len() > 1 => DType::BF16,
            Dtype::F16 if shape.len() > 1 => DType::F16,
            // Sixteen bits would lose much of a small update.
            _ if recipe.update.is_some() => DType::F32,
            _ => stored,
        };
        Ok((recipe, kept))
    }
}

fn product(update: &Update, weights: &Weights) -> Result<Tensor> {
    let down = weights.read(&update.down)?.to_dtype(DType::F32)?;
    let up = (weights.read(&update.up)?.to_dtype(DType::F32)? * update.scale)?;
    Ok(if update.transposed { down.t()?.matmul(&up.t()?)? } else { up.matmul(&down)? })
}

fn misfit(cause: String) -> Error {
    Error::Invalid(format!("its weights do not fit config.json: {cause}"))
}
