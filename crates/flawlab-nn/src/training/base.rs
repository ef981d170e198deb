//! The checkpoint that training starts from, and the engine that will train it.

use std::sync::Arc;

use flawlab_core::ModelError;
use flawlab_torch::Kind;
use serde_json::Value;

use super::design::{Family, ModelKind};
use crate::checkpoint::{Checkpoint, Tensors, fetch_base};
use crate::error::Result;
use crate::model::{Config, with_any_head};
use crate::options::{Dtype, EngineChoice, LocalOptions, ModelSource};
use crate::text::Vocabulary;
use crate::torch::TorchCheckpoint;

/// A checkpoint to start from, with any head or none.
pub struct BaseModel {
    pub(super) checkpoint: Checkpoint,
    /// The base model's `config.json`.
    pub(super) json: Value,
    pub(super) tensors: Arc<Tensors>,
    /// The precision of the weights that stay frozen.
    pub(super) dtype: Dtype,
    pub(super) family: Family,
    pub(super) vocabulary: Vocabulary,
    /// It is there if PyTorch trains the model.
    pub(super) torch: Option<TorchCheckpoint>,
    pub(super) options: LocalOptions,
}

impl BaseModel {
    /// Downloads what is missing. No weights are loaded yet.
    pub fn open(source: &ModelSource, options: &LocalOptions) -> Result<Self, ModelError> {
        Ok(Self::read(fetch_base(source, options)?, options)?)
    }

    pub(super) fn read(checkpoint: Checkpoint, options: &LocalOptions) -> Result<Self> {
        let json = checkpoint.config()?;
        let native = || {
            let family = Family::of(&json)?;
            Config::read(&with_any_head(json.clone()))?;
            Ok((family, Tensors::open(&checkpoint)?.into(), None))
        };
        let needs_torch = checkpoint.runs_own_code(options)?;
        let (family, tensors, torch) = options.open_on_engine(needs_torch, native, |engine| {
            let torch =
                TorchCheckpoint::read(engine, &checkpoint, json.clone(), options, options.dtype)?;
            let kind = match torch.description.kind {
                Kind::Decoder => ModelKind::Decoder,
                Kind::Encoder => ModelKind::Encoder,
                Kind::EncoderDecoder => ModelKind::EncoderDecoder,
            };
            let family = Family::of(&json).unwrap_or(Family::other(kind));
            Ok((family, torch.tensors.clone(), Some(torch)))
        })?;
        let dtype = torch.as_ref().map_or(options.dtype.unwrap_or_default(), |torch| torch.dtype);
        let (vocabulary, options) = (Vocabulary::read(&checkpoint)?, options.clone());
        Ok(Self { checkpoint, json, tensors, dtype, family, vocabulary, torch, options })
    }

    pub fn kind(&self) -> ModelKind {
        self.family.kind
    }

    /// The precision that LoRA would leave its weights in: the user's choice, or the device's.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// A hash of its weights.
    pub fn hash(&self) -> Result<String, ModelError> {
        Ok(self.tensors.hash(&flawlab_store::cache_dir())?)
    }

    /// Whether PyTorch was taken only for its GPU.
    pub(super) fn may_fall_back(&self) -> bool {
        matches!(&self.options.engine, EngineChoice::Auto(engine) if !engine.is_given_gpu())
    }

    /// The token that ends a text.
    pub(super) fn end(&self) -> Result<Option<u32>> {
        let named = self.vocabulary.end_tokens(&self.checkpoint.tokenizer_config()?, &[&self.json]);
        let trailing =
            self.vocabulary.trailing().first().filter(|_| self.kind() != ModelKind::Decoder);
        Ok(trailing.or(named.last()).copied())
    }
}
