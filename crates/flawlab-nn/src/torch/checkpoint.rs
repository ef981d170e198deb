//! A checkpoint that Transformers has described.

use std::collections::BTreeMap;
use std::sync::Arc;

use flawlab_core::Cancel;
use flawlab_core::embedder::Shape;
use flawlab_torch::{Description, Head, Kind, LoadedModel, ModelToLoad, Torch};
use serde_json::Value;

use crate::checkpoint::{Checkpoint, Tensors, memory_left_after};
use crate::error::{CheckpointError, Error, Result, Unsupported};
use crate::model::{ClassToken, class_labels};
use crate::options::{Dtype, LocalOptions};
use crate::outline::{Classes, Outline};

/// A checkpoint with the engine that will load it.
#[derive(Clone)]
pub(crate) struct TorchCheckpoint {
    pub engine: Arc<Torch>,
    pub model: ModelToLoad,
    pub description: Description,
    pub dtype: Dtype,
    pub tensors: Arc<Tensors>,
    /// The engine, its device and its libraries, and a hash of any code of the checkpoint's own.
    pub engine_identity: BTreeMap<String, String>,
}

impl TorchCheckpoint {
    /// `config` stands for the checkpoint's `config.json`. No weights are loaded.
    pub(crate) fn read(
        engine: &Arc<Torch>,
        checkpoint: &Checkpoint,
        config: Value,
        options: &LocalOptions,
        dtype: Option<Dtype>,
    ) -> Result<Self> {
        // This also finds files that are cut short, and pickles that hold more than tensors.
        let tensors = Arc::new(Tensors::as_stored(checkpoint)?);
        let environment = engine.environment()?;
        let files = checkpoint.files_for_torch(config, options)?;
        let description = engine.describe(&files).map_err(Error::of_model(&checkpoint.source))?;
        let dtype = dtype.unwrap_or(if environment.has_bf16 { Dtype::Bf16 } else { Dtype::F32 });

        let mut engine_identity = environment.versions;
        engine_identity.insert("engine".into(), "torch".into());
        engine_identity.insert("device".into(), environment.device_name);
        if files.trusts_code {
            engine_identity.insert("code".into(), checkpoint.code_hash()?);
        }
        let model = ModelToLoad { files, dtype: dtype.into(), needs_head: true };
        Ok(Self { engine: Arc::clone(engine), model, description, dtype, tensors, engine_identity })
    }

    pub(crate) fn writes(&self) -> bool {
        self.description.head == Head::Language
    }

    /// The outline of a model that writes or classifies. Any other is refused.
    pub(crate) fn outline(&self) -> Result<Outline> {
        let Description { kind, head, .. } = self.description;
        let config = &self.model.files.config;
        let token = match (head, kind) {
            (Head::Language, _) => None,
            (Head::TokenClasses, _) => Some(ClassToken::EachToken),
            (Head::SequenceClasses, Kind::Decoder) => {
                let padding = config["pad_token_id"].as_u64().and_then(|id| id.try_into().ok());
                Some(ClassToken::LastBut { padding })
            }
            // Transformers takes the text as it is, and makes an encoder-decoder's other input itself.
            (Head::SequenceClasses, _) => Some(ClassToken::First),
            (Head::None, _) => {
                let class =
                    config["architectures"][0].as_str().unwrap_or("of no named class").to_owned();
                return Err(match kind {
                    Kind::Encoder => CheckpointError::HeadlessEncoder { class }.into(),
                    _ => Unsupported::Head { class }.into(),
                });
            }
        };
        let classes =
            token.map(|token| Ok::<_, Error>(Classes { labels: class_labels(config)?, token }));
        let runs_decoder = kind == Kind::EncoderDecoder && head != Head::TokenClasses;
        Ok(Outline {
            is_causal: kind == Kind::Decoder || runs_decoder,
            has_encoder: kind == Kind::EncoderDecoder && self.writes(),
            classes: classes.transpose()?,
            ..self.stack_outline()
        })
    }

    /// Makes it a model of which only the stack that reads a text is run, and returns its outline.
    pub(crate) fn without_head(&mut self) -> Outline {
        self.model.needs_head = false;
        self.stack_outline()
    }

    fn stack_outline(&self) -> Outline {
        let Description { vocab_size, window, layers, width, kind, .. } = self.description;
        let (shape, is_causal) = (Shape { layers, width }, kind == Kind::Decoder);
        Outline { vocab_size, window, shape, is_causal, has_encoder: false, classes: None }
    }

    /// About the bytes that its weights take once loaded.
    pub(crate) fn weight_bytes(&self) -> u64 {
        let bits = match self.dtype {
            Dtype::F32 => 32,
            Dtype::Bf16 | Dtype::F16 => 16,
            Dtype::Nf4 => 5,
        };
        self.description.parameters * bits / 8
    }

    /// Waits for the worker, which loads the weights unless it holds them already.
    pub(crate) fn load<'a>(&'a self, cancel: &'a Cancel) -> Result<LoadedModel<'a>> {
        // A GPU says when it is full, but the system would kill a process that fills main memory.
        let is_on_cpu = !self.engine.environment()?.is_gpu();
        if is_on_cpu && self.engine.is_empty() {
            memory_left_after(self.weight_bytes()).map_err(Unsupported::Memory)?;
        }
        let loaded = self.engine.load(&self.model, &self.description, cancel)?;
        self.tensors.check_unchanged()?;
        Ok(loaded)
    }
}
