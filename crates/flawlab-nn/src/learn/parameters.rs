//! Which of a student's weights are trained, and where each of them starts.

use std::cell::RefCell;
use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use flawlab_core::seed;
use flawlab_kernels::{Kernels, Matrix};
use rand::RngExt;

use super::Student;
use super::design::is_of_class_head;
use super::dropout::rates;
use crate::Dtype;
use crate::backend::Backend;
use crate::backend::tape::{Adapted, LowRank, Parameter, Tape, Weight};
use crate::error::{Error, Result};
use crate::model::{FINAL_BIAS, Loader, Network, Stored, stored_name, stored_tensors};

/// A new matrix is drawn evenly within this of zero: a deviation of 0.02, as in Transformers.
const FRESH_SPREAD: f32 = 0.034_641;
/// A trained number comes with its gradient and two moments.
const BYTES_IF_TRAINED: u64 = 4 * size_of::<f32>() as u64;

/// The loaded weights, each with its place in a checkpoint.
#[derive(Default)]
pub(crate) struct Parameters {
    pub trained: Vec<(Stored, Arc<Parameter>)>,
    pub matrices: Vec<(Stored, Adapted)>,
    pub vectors: Vec<(Stored, Arc<Parameter>)>,
}

#[derive(PartialEq)]
enum Role {
    Trained,
    Frozen,
    Adapted { rank: usize },
}

impl Student {
    /// Whether the base may lack it.
    fn is_added(&self, name: &str) -> bool {
        is_of_class_head(&self.config, name)
            || (self.adds_decoder() && name.starts_with("decoder."))
    }

    fn role(&self, stored: &Stored) -> Role {
        match self.settings.lora_rank {
            _ if stored.name == FINAL_BIAS => Role::Frozen,
            None => Role::Trained,
            Some(_) if self.is_added(&stored.name) => Role::Trained,
            Some(rank) if stored.is_linear => Role::Adapted { rank: rank as usize },
            Some(_) => Role::Frozen,
        }
    }

    /// The base's tensor that it starts as; `None` if it is new.
    fn origin(&self, Stored { name, shape, .. }: &Stored) -> Option<String> {
        let side = name.split_once('.').filter(|_| self.adds_decoder());
        let tensors = &self.base.tensors;
        let origin = stored_name(side.map_or(name, |(_, rest)| rest), |name| tensors.has(name));
        (!self.is_added(name) || tensors.shape(&origin) == Some(shape)).then_some(origin)
    }

    /// The memory that the weights take in training. It fails if the base lacks one.
    pub(super) fn weight_bytes(&self) -> Result<u64> {
        let (mut total, mut largest) = (0, 0);
        let count = |stored: &Stored| stored.shape.iter().product::<usize>() as u64;
        for stored in stored_tensors(&self.config)?.values() {
            let size =
                |origin: String| self.base.tensors.size(&origin, &stored.shape, self.base.dtype);
            let frozen = self.origin(stored).map_or(Ok(0), size)?;
            total += match self.role(stored) {
                Role::Trained => BYTES_IF_TRAINED * count(stored),
                Role::Frozen => frozen,
                Role::Adapted { rank } => {
                    frozen
                        + BYTES_IF_TRAINED
                            * stored.low_rank_factors(rank).iter().map(count).sum::<u64>()
                }
            };
            largest = largest.max(count(stored));
        }
        // One at a time is copied twice, to be packed or written.
        Ok(total + 2 * size_of::<f32>() as u64 * largest)
    }

    fn start(&self, stored: &Stored, dtype: Dtype) -> Result<Tensor> {
        let Some(origin) = self.origin(stored) else {
            return match (&stored.shape[..], stored.name.ends_with("bias")) {
                ([_], true) => self.fresh(stored, 0.0, 0.0),
                ([_], false) => self.fresh(stored, 1.0, 0.0),
                _ => self.fresh(stored, 0.0, FRESH_SPREAD),
            };
        };
        stored.take(self.base.tensors.read(&origin, &stored.shape, dtype)?)
    }

    fn fresh(&self, stored: &Stored, mean: f32, spread: f32) -> Result<Tensor> {
        let mut stream = seed::stream(self.settings.seed, &["weights", &stored.name]);
        let numbers = (0..stored.shape.iter().product())
            .map(|_: usize| mean + spread * stream.random_range(-1.0..1.0));
        stored.take(Tensor::from_vec(numbers.collect(), &*stored.shape, &Device::Cpu)?)
    }

    pub(super) fn network(&self, kernels: Kernels) -> Result<(Network<Tape>, Parameters)> {
        let new_tape = || Tape::new(kernels, rates(&self.base.json, &self.config, &self.settings));
        let (tape, all) = (new_tape(), RefCell::new(Parameters::default()));
        let trained = |stored: Stored, start: Tensor| -> Result<_> {
            let columns = start.dims().last().copied().unwrap_or(1);
            let numbers = start.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?;
            let parameter = Arc::new(Parameter::learnt(Matrix::new(numbers, columns)));
            all.borrow_mut().trained.push((stored, parameter.clone()));
            Ok(parameter)
        };
        let low_rank = |stored: &Stored, rank: usize| -> Result<_> {
            let [down, up] = stored.low_rank_factors(rank);
            // The parts of a fused matrix share the first factor.
            let known = all
                .borrow()
                .trained
                .iter()
                .find(|(other, _)| other.name == down.name)
                .map(|(_, own)| own.clone());
            let spread = (down.shape[1] as f32).sqrt().recip();
            Ok(LowRank {
                down: known.map_or_else(
                    || trained(down.clone(), self.fresh(&down, 0.0, spread)?),
                    Ok::<_, Error>,
                )?,
                up: trained(up.clone(), self.fresh(&up, 0.0, 0.0)?)?,
                scale: (self.settings.lora_alpha.unwrap_or(0.0) / rank as f64) as f32,
            })
        };
        let matrix = |stored: Stored| {
            let frozen = || tape.weights(self.start(&stored, self.base.dtype)?);
            let weights = match self.role(&stored) {
                Role::Frozen => frozen()?,
                Role::Adapted { rank } => {
                    Adapted { update: Some(low_rank(&stored, rank)?), ..frozen()? }
                }
                Role::Trained => {
                    let own = trained(stored.clone(), self.start(&stored, Dtype::F32)?)?;
                    Adapted { base: Weight::Learnt(own), update: None }
                }
            };
            all.borrow_mut().matrices.push((stored, weights.clone()));
            Ok(weights)
        };
        let vector = |stored: Stored| {
            let start = self.start(&stored, Dtype::F32)?.flatten_all()?;
            let vector = if self.role(&stored) == Role::Trained {
                trained(stored.clone(), start)?
            } else {
                tape.vector(start)?
            };
            all.borrow_mut().vectors.push((stored, vector.clone()));
            Ok(vector)
        };
        let network = Network::assemble(
            new_tape(),
            self.config.clone(),
            &Loader { matrix: &matrix, vector: &vector },
        )?;
        Ok((network, all.into_inner()))
    }
}
