//! A network's weights, and their file.

use std::collections::BTreeMap;
use std::path::Path;

use flawlab_core::seed;
use flawlab_kernels::{Kernels, Matrix, PackedWeights};
use flawlab_optim::TensorFile;
use flawlab_store::{Durability, write_atomically};
use rand::RngExt;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::error::Result;

/// A linear layer, as the indices of its weights and its bias. The weights have a row for each
/// output.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Linear {
    pub weight: usize,
    pub bias: Option<usize>,
}

/// The names and shapes of all the weights. A network adds its own as it is put together.
#[derive(Default)]
pub(crate) struct Layout {
    pub tensors: Vec<Tensor>,
}

/// The name, the shape and the initialisation of one weight matrix.
pub(crate) struct Tensor {
    pub name: String,
    pub shape: [usize; 2],
    /// Its initial values are drawn uniformly within this distance of zero.
    spread: f32,
}

impl Layout {
    fn add(&mut self, name: String, shape: [usize; 2], spread: f32) -> usize {
        self.tensors.push(Tensor { name, shape, spread });
        self.tensors.len() - 1
    }

    pub(crate) fn unbiased(&mut self, name: &str, inputs: usize, outputs: usize) -> Linear {
        // Glorot's rule keeps a signal's size through stacks that have no norm layers.
        let spread = (6.0 / (inputs + outputs) as f32).sqrt();
        Linear { weight: self.add(format!("{name}.weight"), [outputs, inputs], spread), bias: None }
    }

    pub(crate) fn linear(&mut self, name: &str, inputs: usize, outputs: usize) -> Linear {
        let layer = self.unbiased(name, inputs, outputs);
        Linear { bias: Some(self.add(format!("{name}.bias"), [1, outputs], 0.0)), ..layer }
    }

    /// A layer that starts at zero. It suits inputs that are sums over hundreds of nodes, whose
    /// first logits would else be far too confident.
    pub(crate) fn zeroed(&mut self, name: &str, inputs: usize, outputs: usize) -> Linear {
        let layer = self.linear(name, inputs, outputs);
        self.tensors[layer.weight].spread = 0.0;
        layer
    }

    pub(crate) fn random(&self, seed: u64) -> Vec<Matrix> {
        let draw = |Tensor { name, shape: [rows, columns], spread }: &Tensor| {
            let mut stream = seed::stream(seed, &["graph weights", name]);
            let values = (0..rows * columns).map(|_| spread * stream.random_range(-1.0..1.0));
            Matrix::new(values.collect(), *columns)
        };
        self.tensors.iter().map(draw).collect()
    }

    pub(crate) fn read(&self, file: &TensorFile) -> Result<Vec<Matrix>> {
        self.tensors.iter().map(|tensor| read_matrix(file, &tensor.name, tensor.shape)).collect()
    }

    pub(crate) fn named<'a>(
        &self,
        weights: &'a [Matrix],
    ) -> impl Iterator<Item = (String, &'a Matrix)> {
        self.tensors.iter().map(|tensor| tensor.name.clone()).zip(weights)
    }
}

/// The weights, packed for the forward and backward products of all the passes of one step.
pub(crate) struct PreparedWeights<'a> {
    pub kernels: Kernels,
    pub plain: &'a [Matrix],
    pub forwards: Vec<PackedWeights>,
    pub backwards: Vec<PackedWeights>,
}

impl<'a> PreparedWeights<'a> {
    pub(crate) fn new(kernels: Kernels, plain: &'a [Matrix]) -> Self {
        let forwards =
            plain.iter().map(|matrix| PackedWeights::from_f32(matrix.values(), matrix.columns()));
        let backwards = plain.iter().map(PackedWeights::from_columns);
        Self { kernels, plain, forwards: forwards.collect(), backwards: backwards.collect() }
    }
}

pub(crate) fn read_matrix(file: &TensorFile, name: &str, shape: [usize; 2]) -> Result<Matrix> {
    let [_, columns] = shape;
    Ok(Matrix::new(file.read(name, &shape)?, columns))
}

/// Writes a model's file as the `safetensors` library lays it out. The file's hash is part of the
/// model's identity, so the same weights must keep giving the same bytes.
pub(crate) fn write_weights<'a>(
    path: &Path,
    tensors: impl Iterator<Item = (String, &'a Matrix)>,
) -> Result<()> {
    let encode = |(name, matrix): (String, &Matrix)| {
        let bytes = matrix.values().iter().flat_map(|value| value.to_le_bytes());
        (name, (vec![matrix.rows(), matrix.columns()], Vec::from_iter(bytes)))
    };
    let encoded: BTreeMap<_, _> = tensors.map(encode).collect();
    Ok(write_atomically(path, Durability::Synced, |out| {
        let mut views = Vec::new();
        for (name, (shape, bytes)) in &encoded {
            let view =
                TensorView::new(Dtype::F32, shape.clone(), bytes).map_err(std::io::Error::other)?;
            views.push((name, view));
        }
        out.write_all(&safetensors::serialize(views, None).map_err(std::io::Error::other)?)
    })?)
}
