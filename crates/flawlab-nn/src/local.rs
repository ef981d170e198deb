//! A checkpoint as a [`Generator`].

use std::collections::BTreeMap;
use std::env;
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

use candle_core::Device;
use flawlab_core::generator::{Generator, Message, ReplySink, Request};
use flawlab_core::{Cancel, ModelError, seed};
use flawlab_kernels::Kernels;

use crate::backend::{Backend, Fast, Plain};
use crate::checkpoint::{self, Folder, Tensors, spare_memory};
use crate::engine::{Engine, Limits, Run};
use crate::error::{Error, Result};
use crate::model::{Config, Decoder, tensor_shapes};
use crate::reply::Language;
use crate::text::{Chat, Vocabulary};
use crate::{Dtype, LocalOptions, Source};

/// Raise this when the same files and request come to give another reply, by more than rounding.
/// It is part of the identity, so that stored answers of the old kind are not reused.
const BEHAVIOUR: &str = "1";
/// Memory must hold the keys and values of one prompt this long, at least.
const USUAL_PROMPT: usize = 2048;

/// A language model that runs in this process. Its weights load when the first reply is wanted.
pub struct LocalModel {
    dtype: Dtype,
    identity: BTreeMap<String, String>,
    pub(crate) config: Config,
    pub(crate) language: Language,
    tensors: Tensors,
    /// The bytes that the weights take in memory.
    size: u64,
    engine: Mutex<Option<Box<dyn Run>>>,
}

impl LocalModel {
    /// Downloads what is missing, and checks every file.
    pub fn open(source: &Source, options: &LocalOptions) -> Result<Self, ModelError> {
        Ok(Self::read(&checkpoint::fetch(source, options)?, options.dtype)?)
    }

    pub(crate) fn read(folder: &Folder, dtype: Dtype) -> Result<Self> {
        let (written, generation) = (folder.config()?, folder.generation_config()?);
        let mut config = Config::read(&written)?;
        let tensors = Tensors::open(folder)?;
        // Fine-tuning can untie the head and leave the setting as it was.
        config.tied_embeddings &= !tensors.has("lm_head.weight");
        // Otherwise a part of the model would run as if it were the whole.
        tensors.check_none_start_with(&format!("model.layers.{}.", config.spans.len()))?;
        let shapes = tensor_shapes(&config)?;
        let sizes = shapes.iter().map(|(name, shape)| tensors.size(name, shape, dtype));
        let size = sizes.sum::<Result<u64>>()?;

        let settings = folder.tokenizer_config()?;
        let template = folder.chat_template(&settings)?;
        let vocabulary = Vocabulary::read(folder)?;
        let language = Language {
            end_tokens: vocabulary.end_tokens(&settings, [&written, &generation]),
            chat: Chat::new(vocabulary, template.as_deref(), &settings)?,
            vocabulary_size: config.vocabulary,
            window: config.window,
        };

        let identity = [
            ("weights", tensors.hash(&flawlab_store::cache_dir())?),
            ("config", seed::hash([&*canonical(written), &canonical(generation)])),
            ("tokenizer", language.chat.vocabulary.identity()),
            ("template", template.map_or("none".to_owned(), |template| seed::hash([&*template]))),
            ("dtype", dtype.name().to_owned()),
            ("runtime", BEHAVIOUR.to_owned()),
        ];
        let identity = identity.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Ok(Self { dtype, identity, config, language, tensors, size, engine: Mutex::new(None) })
    }

    pub(crate) fn decoder<B: Backend>(&self, backend: B, cancel: &Cancel) -> Result<Decoder<B>> {
        Decoder::load(backend, self.config.clone(), |name, shape| match cancel.is_cancelled() {
            true => Err(Error::Cancelled),
            false => self.tensors.read(name, shape, self.dtype),
        })
    }

    fn load(&self, cancel: &Cancel) -> Result<Box<dyn Run>> {
        let prompt = (self.config.bytes_per_token() * USUAL_PROMPT.min(self.config.window)) as u64;
        let limits = Limits::new(&self.config, spare_memory(self.size + prompt)? + prompt);
        let wanted = env::var("FLAWLAB_KERNELS").unwrap_or_default();
        if wanted == "plain" {
            return Ok(Box::new(Engine::new(self.decoder(Plain(Device::Cpu), cancel)?, limits)));
        }
        let available = Kernels::available();
        let kernels =
            available.iter().find(|kernels| wanted.is_empty() || kernels.name() == wanted);
        let kernels = kernels.ok_or_else(|| {
            let names: Vec<_> = available.iter().map(|kernels| kernels.name()).collect();
            let names = names.join(", ");
            Error::Invalid(format!("FLAWLAB_KERNELS is {wanted}; this machine has {names}, plain"))
        })?;
        Ok(Box::new(Engine::new(self.decoder(Fast(*kernels), cancel)?, limits)))
    }

    /// Calls from several threads take turns, since one of them keeps every core busy.
    fn take_turn(&self, cancel: &Cancel) -> Result<MutexGuard<'_, Option<Box<dyn Run>>>> {
        loop {
            match self.engine.try_lock() {
                Ok(engine) => return Ok(engine),
                Err(TryLockError::Poisoned(engine)) => return Ok(engine.into_inner()),
                Err(TryLockError::WouldBlock) if cancel.sleep(Duration::from_millis(10)) => {}
                Err(TryLockError::WouldBlock) => return Err(Error::Cancelled),
            }
        }
    }

    fn run(&self, requests: &[Request], cancel: &Cancel, sink: &ReplySink<'_>) -> Result<()> {
        requests.iter().try_for_each(|request| self.language.check(request))?;
        if requests.is_empty() {
            return Ok(());
        }
        let mut turn = self.take_turn(cancel)?;
        let engine = match &mut *turn {
            Some(engine) => engine,
            empty => empty.insert(self.load(cancel)?),
        };
        engine.run(&self.language, requests, cancel, sink)
    }
}

/// The same text however the file orders and spaces its keys.
fn canonical(mut json: serde_json::Value) -> String {
    json.sort_all_objects();
    json.to_string()
}

impl Generator for LocalModel {
    fn identity(&self) -> BTreeMap<String, String> {
        self.identity.clone()
    }

    fn is_local(&self) -> bool {
        true
    }

    fn window(&self) -> Option<u32> {
        Some(u32::try_from(self.config.window).unwrap_or(u32::MAX))
    }

    fn render(&self, messages: &[Message]) -> Result<String, ModelError> {
        Ok(self.language.chat.render(messages)?)
    }

    fn count_tokens(&self, messages: &[Message]) -> Result<u32, ModelError> {
        let tokens = self.language.chat.encode(messages)?;
        Ok(u32::try_from(tokens.len()).unwrap_or(u32::MAX))
    }

    fn generate(
        &self,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<(), ModelError> {
        match self.run(requests, cancel, sink) {
            Ok(()) | Err(Error::Cancelled) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
