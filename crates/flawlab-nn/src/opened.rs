//! What generators and classifiers share: a checked checkpoint whose weights load on first use.

use std::collections::BTreeMap;
use std::sync::{Mutex, TryLockError};
use std::time::Duration;

use candle_core::Tensor;
use flawlab_core::{Cancel, seed};

use crate::Dtype;
use crate::backend::{Backend, Chosen};
use crate::checkpoint::{Folder, Tensors, spare_memory};
use crate::engine::{Engine, Limits, Run};
use crate::error::{Error, Result};
use crate::model::{Config, Head, Network, spellings, stored_name, stored_tensors};
use crate::text::Vocabulary;

/// Raise this when the same files and request come to give another reply, by more than rounding.
/// It is part of the identity, so that stored answers of the old kind are not reused.
const BEHAVIOUR: &str = "1";
/// Memory must hold the keys and values of one prompt this long, at least.
const USUAL_PROMPT: usize = 2048;

pub(crate) struct Opened {
    pub config: Config,
    dtype: Dtype,
    pub tensors: Tensors,
    /// The bytes that the weights take in memory.
    pub size: u64,
}

impl Opened {
    pub(crate) fn read(folder: &Folder, dtype: Dtype) -> Result<Self> {
        Self::read_as(Config::read(&folder.config()?)?, folder, dtype)
    }

    pub(crate) fn read_as(mut config: Config, folder: &Folder, dtype: Dtype) -> Result<Self> {
        let tensors = Tensors::open(folder)?;
        let stored = |name: &str| stored_name(name, |name| tensors.has(name));
        fit(&mut config, &tensors)?;
        let needed = stored_tensors(&config)?;
        let sizes = needed.iter().map(|(name, own)| tensors.size(&stored(name), &own.shape, dtype));
        let size = sizes.sum::<Result<u64>>()?;
        Ok(Self { config, dtype, tensors, size })
    }

    pub(crate) fn identity(
        &self,
        folder: &Folder,
        vocabulary: &Vocabulary,
    ) -> Result<BTreeMap<String, String>> {
        let configs = [folder.config()?, folder.generation_config()?].map(canonical);
        let identity = [
            ("weights", self.tensors.hash(&flawlab_store::cache_dir())?),
            ("config", seed::hash(configs.iter().map(String::as_str))),
            ("tokenizer", vocabulary.identity()),
            ("dtype", self.dtype.name().to_owned()),
            ("runtime", BEHAVIOUR.to_owned()),
        ];
        Ok(identity.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub(crate) fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self.tensors.read(&stored_name(name, |name| self.tensors.has(name)), shape, self.dtype)
    }

    /// Refuses a model that memory cannot hold.
    pub(crate) fn limits(&self, backend: &Chosen) -> Result<Limits> {
        let prompt = (self.config.bytes_per_token() * USUAL_PROMPT.min(self.config.window)) as u64;
        let weights = if backend.is_on_gpu() { 0 } else { self.size };
        Ok(Limits::new(&self.config, spare_memory(weights + prompt)? + prompt))
    }

    pub(crate) fn engine(&self, cancel: &Cancel) -> Result<Box<dyn Run>> {
        let backend = Chosen::from_environment()?;
        let limits = self.limits(&backend)?;
        Ok(match backend {
            Chosen::Fast(backend) => Box::new(Engine::new(self.network(backend, cancel)?, limits)),
            Chosen::Plain(backend) => Box::new(Engine::new(self.network(backend, cancel)?, limits)),
        })
    }

    pub(crate) fn network<B: Backend>(&self, backend: B, cancel: &Cancel) -> Result<Network<B>> {
        Network::load(backend, self.config.clone(), |name, shape| match cancel.is_cancelled() {
            true => Err(Error::Cancelled),
            false => self.tensor(name, shape),
        })
    }
}

/// Follows the tensors where `config` allows a choice, and refuses layers that it has no place for.
pub(crate) fn fit(config: &mut Config, tensors: &Tensors) -> Result<()> {
    let stored = |name: &str| stored_name(name, |name| tensors.has(name));
    if let Head::Tokens(head) = &mut config.head {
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

/// The same text however the file orders and spaces its keys.
fn canonical(mut json: serde_json::Value) -> String {
    json.sort_all_objects();
    json.to_string()
}

/// Something that is loaded when it is first wanted, and used by one thread at a time, since one
/// of them keeps every core busy.
pub(crate) struct InTurns<T>(Mutex<Option<T>>);

impl<T> InTurns<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Being cancelled is no error.
    pub(crate) fn run(
        &self,
        cancel: &Cancel,
        load: impl FnOnce() -> Result<T>,
        work: impl FnOnce(&mut T) -> Result<()>,
    ) -> Result<()> {
        let mut turn = loop {
            match self.0.try_lock() {
                Ok(turn) => break turn,
                Err(TryLockError::Poisoned(turn)) => break turn.into_inner(),
                Err(TryLockError::WouldBlock) if cancel.sleep(Duration::from_millis(10)) => {}
                Err(TryLockError::WouldBlock) => return Ok(()),
            }
        };
        let result = match &mut *turn {
            Some(loaded) => work(loaded),
            empty => load().and_then(|loaded| work(empty.insert(loaded))),
        };
        if matches!(result, Err(Error::Cancelled)) { Ok(()) } else { result }
    }
}
