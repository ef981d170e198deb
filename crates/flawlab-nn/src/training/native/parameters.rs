//! Which of a model's weights are trained, and how each is initialised.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use flawlab_core::seed;
use flawlab_kernels::{Kernels, Matrix};
use flawlab_optim::ParameterSpec;
use rand::RngExt;

use super::dropout::rates;
use crate::backend::Backend;
use crate::backend::tape::{AdaptedWeight, LoraUpdate, Parameter, Tape, Weight};
use crate::error::Result;
use crate::model::{Config, FINAL_BIAS, Loader, Network, TensorSpec, stored_name, tensor_specs};
use crate::options::Dtype;
use crate::training::FineTuningSetup;
use crate::training::design::is_of_class_head;

/// A new matrix is drawn uniformly within this distance of zero. That gives a standard deviation of
/// 0.02, as in Transformers.
const FRESH_SPREAD: f32 = 0.034_641;
/// The bytes of a trainable weight, with its gradient and its two moments.
const BYTES_IF_TRAINED: u64 = 4 * size_of::<f32>() as u64;

/// The loaded weights, each with its place in a checkpoint.
#[derive(Default)]
pub(crate) struct Parameters {
    pub trained: Vec<(TensorSpec, Arc<Parameter>)>,
    pub matrices: Vec<(TensorSpec, AdaptedWeight)>,
    pub vectors: Vec<(TensorSpec, Arc<Parameter>)>,
}

impl Parameters {
    pub(super) fn trained_at(&self, index: usize) -> &Parameter {
        let (_, parameter) = &self.trained[index];
        parameter
    }

    /// How the state file holds each trained parameter. The parts of a fused tensor have one name
    /// in a checkpoint, so they are numbered here.
    pub(super) fn optimizer_specs(&self) -> Vec<ParameterSpec> {
        let mut parts_seen = HashMap::<&str, usize>::new();
        let mut specs = Vec::new();
        for (spec, parameter) in &self.trained {
            let part = parts_seen.entry(&spec.name).or_default();
            let name = format!("{}#{part}", spec.name);
            *part += 1;
            let shape = vec![parameter.values().values().len()];
            specs.push(ParameterSpec { weights_name: format!("{name}/weights"), name, shape });
        }
        specs
    }
}

/// How training treats a tensor.
#[derive(PartialEq)]
enum Role {
    Trained,
    Frozen,
    Adapted { rank: usize },
}

/// A setup with the architecture that the native engine has read.
pub(in crate::training) struct NativeSetup<'a> {
    pub setup: &'a FineTuningSetup,
    pub config: &'a Config,
}

impl NativeSetup<'_> {
    /// Whether a tensor belongs to a part that fine-tuning adds, so that the base may lack it.
    fn is_added(&self, name: &str) -> bool {
        is_of_class_head(self.config, name)
            || (self.setup.adds_decoder() && name.starts_with("decoder."))
    }

    fn role(&self, spec: &TensorSpec) -> Role {
        match self.setup.settings.lora_rank {
            _ if spec.name == FINAL_BIAS => Role::Frozen,
            None => Role::Trained,
            Some(_) if self.is_added(&spec.name) => Role::Trained,
            Some(rank) if spec.is_linear => Role::Adapted { rank: rank as usize },
            Some(_) => Role::Frozen,
        }
    }

    /// The name of the base's tensor that it is initialised from, or `None` if it is new.
    fn origin(&self, TensorSpec { name, shape, .. }: &TensorSpec) -> Option<String> {
        let side = name.split_once('.').filter(|_| self.setup.adds_decoder());
        let tensors = &self.setup.base.tensors;
        let origin = stored_name(side.map_or(name, |(_, rest)| rest), |name| tensors.has(name));
        (!self.is_added(name) || tensors.shape(&origin) == Some(shape)).then_some(origin)
    }

    /// The memory that the weights take in training. It fails if the base lacks one.
    pub(in crate::training) fn weight_bytes(&self) -> Result<u64> {
        let (mut total, mut largest) = (0, 0);
        let count = |spec: &TensorSpec| spec.shape.iter().product::<usize>() as u64;
        for spec in tensor_specs(self.config)?.values() {
            let size = |origin: String| {
                self.setup.base.tensors.size(&origin, &spec.shape, self.setup.base.dtype)
            };
            let frozen = self.origin(spec).map_or(Ok(0), size)?;
            total += match self.role(spec) {
                Role::Trained => BYTES_IF_TRAINED * count(spec),
                Role::Frozen => frozen,
                Role::Adapted { rank } => {
                    frozen
                        + BYTES_IF_TRAINED * spec.lora_factors(rank).iter().map(count).sum::<u64>()
                }
            };
            largest = largest.max(count(spec));
        }
        // One at a time is copied twice, to be packed or written.
        Ok(total + 2 * size_of::<f32>() as u64 * largest)
    }

    /// The initial values of a tensor.
    fn start(&self, spec: &TensorSpec, dtype: Dtype) -> Result<Tensor> {
        let Some(origin) = self.origin(spec) else {
            return match (&spec.shape[..], spec.name.ends_with("bias")) {
                ([_], true) => self.fresh(spec, 0.0, 0.0),
                ([_], false) => self.fresh(spec, 1.0, 0.0),
                _ => self.fresh(spec, 0.0, FRESH_SPREAD),
            };
        };
        spec.take(self.setup.base.tensors.read(&origin, &spec.shape, dtype)?)
    }

    /// A tensor that is drawn uniformly within `spread` of `mean`.
    fn fresh(&self, spec: &TensorSpec, mean: f32, spread: f32) -> Result<Tensor> {
        let mut stream = seed::stream(self.setup.settings.seed, &["weights", &spec.name]);
        let numbers = (0..spec.shape.iter().product())
            .map(|_: usize| mean + spread * stream.random_range(-1.0..1.0));
        spec.take(Tensor::from_vec(numbers.collect(), &*spec.shape, &Device::Cpu)?)
    }

    pub(super) fn network(&self, kernels: Kernels) -> Result<(Network<Tape>, Parameters)> {
        let new_tape =
            || Tape::new(kernels, rates(&self.setup.base.json, self.config, &self.setup.settings));
        let (tape, all) = (new_tape(), RefCell::new(Parameters::default()));
        let trained = |spec: TensorSpec, start: Tensor| -> Result<_> {
            let columns = start.dims().last().copied().unwrap_or(1);
            let numbers = start.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?;
            let parameter = Arc::new(Parameter::trainable(Matrix::new(numbers, columns)));
            all.borrow_mut().trained.push((spec, parameter.clone()));
            Ok(parameter)
        };
        let lora_update = |spec: &TensorSpec, rank: usize| -> Result<_> {
            let [down, up] = spec.lora_factors(rank);
            // The parts of a fused matrix share the first factor.
            let known = all
                .borrow()
                .trained
                .iter()
                .find(|(other, _)| other.name == down.name)
                .map(|(_, parameter)| parameter.clone());
            let spread = (down.shape[1] as f32).sqrt().recip();
            Ok(LoraUpdate {
                down: match known {
                    Some(shared) => shared,
                    None => trained(down.clone(), self.fresh(&down, 0.0, spread)?)?,
                },
                up: trained(up.clone(), self.fresh(&up, 0.0, 0.0)?)?,
                scale: (self.setup.settings.lora_alpha.unwrap_or(0.0) / rank as f64) as f32,
            })
        };
        let matrix = |spec: TensorSpec| {
            let frozen = || tape.weights(self.start(&spec, self.setup.base.dtype)?);
            let weights = match self.role(&spec) {
                Role::Frozen => frozen()?,
                Role::Adapted { rank } => {
                    AdaptedWeight { update: Some(lora_update(&spec, rank)?), ..frozen()? }
                }
                Role::Trained => {
                    let parameter = trained(spec.clone(), self.start(&spec, Dtype::F32)?)?;
                    AdaptedWeight { base: Weight::Trainable(parameter), update: None }
                }
            };
            all.borrow_mut().matrices.push((spec, weights.clone()));
            Ok(weights)
        };
        let vector = |spec: TensorSpec| {
            let start = self.start(&spec, Dtype::F32)?.flatten_all()?;
            let vector = if self.role(&spec) == Role::Trained {
                trained(spec.clone(), start)?
            } else {
                tape.vector(start)?
            };
            all.borrow_mut().vectors.push((spec, vector.clone()));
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
