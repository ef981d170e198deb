//! A checkpoint that the native engine runs.

use candle_core::Tensor;
use flawlab_core::Cancel;

use crate::backend::{Backend, ChosenBackend};
use crate::checkpoint::{Checkpoint, Tensors, spare_memory};
use crate::engine::{Engine, EngineLimits, GenerationEngine};
use crate::error::{Error, Result};
use crate::model::{Config, Head, Network, spellings, stored_name, tensor_specs};
use crate::options::Dtype;

/// Memory must at least hold the KV cache of a prompt this long.
const USUAL_PROMPT: usize = 2048;

/// A checkpoint whose tensors were found to fit its architecture.
pub(crate) struct NativeCheckpoint {
    pub config: Config,
    pub dtype: Dtype,
    pub tensors: Tensors,
    /// The bytes that the weights take in memory.
    pub size: u64,
}

impl NativeCheckpoint {
    pub(crate) fn read(mut config: Config, checkpoint: &Checkpoint, dtype: Dtype) -> Result<Self> {
        let tensors = Tensors::open(checkpoint)?;
        let stored = |name: &str| stored_name(name, |name| tensors.has(name));
        fit(&mut config, &tensors)?;
        let needed = tensor_specs(&config)?;
        let sizes =
            needed.iter().map(|(name, spec)| tensors.size(&stored(name), &spec.shape, dtype));
        let size = sizes.sum::<Result<u64>>()?;
        Ok(Self { config, dtype, tensors, size })
    }

    pub(crate) fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self.tensors.read(&stored_name(name, |name| self.tensors.has(name)), shape, self.dtype)
    }

    /// The engine's limits for the memory that is free. A model that does not fit is refused.
    pub(crate) fn limits(&self) -> Result<EngineLimits> {
        let prompt = (self.config.bytes_per_token() * USUAL_PROMPT.min(self.config.window)) as u64;
        Ok(EngineLimits::new(&self.config, spare_memory(self.size + prompt)? + prompt))
    }

    pub(crate) fn engine(&self, cancel: &Cancel) -> Result<Box<dyn GenerationEngine>> {
        let backend = ChosenBackend::from_environment()?;
        let limits = self.limits()?;
        Ok(match backend {
            ChosenBackend::Fast(backend) => {
                Box::new(Engine::new(self.network(backend, cancel)?, limits))
            }
            ChosenBackend::Plain(backend) => {
                Box::new(Engine::new(self.network(backend, cancel)?, limits))
            }
        })
    }

    pub(crate) fn network<B: Backend>(&self, backend: B, cancel: &Cancel) -> Result<Network<B>> {
        tracing::info!(bytes = self.size, dtype = %self.dtype, "loading a model's weights");
        Network::load(backend, self.config.clone(), |name, shape| {
            if cancel.is_cancelled() {
                return Err(Error::Cancelled);
            }
            self.tensor(name, shape)
        })
    }
}

/// Follows the tensors where `config` allows a choice, and refuses layers that it has no place for.
pub(crate) fn fit(config: &mut Config, tensors: &Tensors) -> Result<()> {
    let stored = |name: &str| stored_name(name, |name| tensors.has(name));
    if let Head::Lm(head) = &mut config.head {
        // A .bin file names a tied head too, and one copy in memory is enough.
        let embeddings = stored(config.embeddings);
        head.fit(
            |name| tensors.has(&stored(name)),
            |name| tensors.same(&stored(name), &embeddings),
        );
    }
    // Otherwise a part of the model would run as if it were the whole.
    let prefixes: Vec<_> = config.absent_layers().collect();
    prefixes
        .iter()
        .flat_map(|layer| spellings(layer))
        .try_for_each(|prefix| tensors.check_none_start_with(&prefix))
}
