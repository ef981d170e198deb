//! A network's weights, and their file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flawlab_core::seed;
use flawlab_kernels::{Kernels, Matrix, Packed};
use flawlab_store::{Durability, SizeLimit, read_bounded, write_atomically};
use rand::RngExt;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::error::{GnnError, Result};

/// The places of a layer's weights, which have a row for each output, and of its bias.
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

pub(crate) struct Tensor {
    pub name: String,
    pub shape: [usize; 2],
    /// Its first values are drawn evenly from this far around zero.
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

    /// For inputs that are sums over hundreds of nodes, whose first logits would be far too sure.
    pub(crate) fn blank(&mut self, name: &str, inputs: usize, outputs: usize) -> Linear {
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
        self.tensors.iter().map(|tensor| file.read(&tensor.name, tensor.shape)).collect()
    }

    pub(crate) fn named<'a>(
        &self,
        weights: &'a [Matrix],
    ) -> impl Iterator<Item = (String, &'a Matrix)> {
        self.tensors.iter().map(|tensor| tensor.name.clone()).zip(weights)
    }
}

/// Weights in the order in which products read them, for all the passes of one step.
pub(crate) struct Ready<'a> {
    pub kernels: Kernels,
    pub plain: &'a [Matrix],
    pub forwards: Vec<Packed>,
    pub backwards: Vec<Packed>,
}

impl<'a> Ready<'a> {
    pub(crate) fn new(kernels: Kernels, plain: &'a [Matrix]) -> Self {
        let forwards = plain.iter().map(|own| Packed::from_f32(own.values(), own.columns()));
        let backwards = plain.iter().map(Packed::from_columns);
        Self { kernels, plain, forwards: forwards.collect(), backwards: backwards.collect() }
    }
}

pub(crate) struct TensorFile {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl TensorFile {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let bytes = read_bounded(path, SizeLimit::BULK)?;
        Ok(Self { path: path.to_owned(), bytes })
    }

    pub(crate) fn read(&self, name: &str, shape: [usize; 2]) -> Result<Matrix> {
        let damaged = |cause: String| GnnError::damaged(&self.path, cause);
        let all = SafeTensors::deserialize(&self.bytes).map_err(|own| damaged(own.to_string()))?;
        let tensor = all.tensor(name).map_err(|_| damaged(format!("it has no {name}")))?;
        if tensor.dtype() != Dtype::F32 || tensor.shape() != shape {
            return Err(damaged(format!("{name} should be f32 numbers of the shape {shape:?}")));
        }
        let values = tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        Ok(Matrix::new(values.collect(), shape[1]))
    }

    pub(crate) fn write<'a>(
        path: &Path,
        tensors: impl Iterator<Item = (String, &'a Matrix)>,
    ) -> Result<()> {
        let encode = |(name, own): (String, &Matrix)| {
            let bytes = own.values().iter().flat_map(|value| value.to_le_bytes());
            (name, (vec![own.rows(), own.columns()], Vec::from_iter(bytes)))
        };
        let encoded: BTreeMap<_, _> = tensors.map(encode).collect();
        Ok(write_atomically(path, Durability::Synced, |out| {
            let views = encoded.iter().map(|(name, (shape, bytes))| {
                Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?))
            });
            let views: std::result::Result<Vec<_>, _> = views.collect();
            let file = views.and_then(|views| safetensors::serialize(views, None));
            out.write_all(&file.map_err(std::io::Error::other)?)
        })?)
    }
}
