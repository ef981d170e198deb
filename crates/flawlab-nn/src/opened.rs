//! A checked checkpoint on one of the two engines. Its weights load on first use.

use std::collections::BTreeMap;

use flawlab_core::{Cancel, seed};
use flawlab_run::trained::TrainingRecord;

use crate::checkpoint::{Checkpoint, Tensors};
use crate::engine::GenerationEngine;
use crate::error::Result;
use crate::model::{Config, Head};
use crate::native::NativeCheckpoint;
use crate::options::{Dtype, LocalOptions};
use crate::outline::Outline;
use crate::text::Vocabulary;
use crate::torch::TorchCheckpoint;

/// Raise this when the same files and request come to give another reply, by more than rounding.
/// It is part of the identity, so that stored answers of the old kind are not reused.
const BEHAVIOUR: &str = "1";

/// A checkpoint that its engine has accepted.
pub(crate) struct OpenedCheckpoint {
    pub outline: Outline,
    pub runner: Runner,
    /// Whether it is a language model that takes prompts.
    pub takes_prompts: bool,
}

/// The engine that runs a checkpoint.
pub(crate) enum Runner {
    Native(Box<NativeCheckpoint>),
    Torch(Box<TorchCheckpoint>),
}

/// What a checkpoint is opened for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Answers,
    /// A model with any head or none will do.
    Activations,
}

impl OpenedCheckpoint {
    pub(crate) fn read(
        checkpoint: &Checkpoint,
        options: &LocalOptions,
        purpose: Purpose,
    ) -> Result<Self> {
        let (json, record) = (checkpoint.config()?, checkpoint.record()?);
        let native = || {
            let writes = Config::read(&json).is_ok_and(|config| matches!(config.head, Head::Lm(_)));
            let takes_prompts = writes && record.is_none();
            let config = if takes_prompts || purpose == Purpose::Answers {
                Config::read(&json)?
            } else {
                Config::read_body(&json)?
            };
            let native =
                NativeCheckpoint::read(config, checkpoint, options.dtype.unwrap_or_default())?;
            let outline = Outline::of(&native.config);
            Ok(Self { outline, runner: Runner::Native(native.into()), takes_prompts })
        };
        // The threshold of a model that was trained over four bits was chosen for those weights.
        let dtype = options.dtype.or(record.as_ref().and_then(four_bits));
        let needs_torch = dtype == Some(Dtype::Nf4) || checkpoint.runs_own_code(options)?;
        options.open_on_engine(needs_torch, native, |engine| {
            let mut torch =
                TorchCheckpoint::read(engine, checkpoint, json.clone(), options, dtype)?;
            let takes_prompts = torch.writes() && record.is_none();
            let outline = if takes_prompts || purpose == Purpose::Answers {
                torch.outline()?
            } else {
                torch.without_head()
            };
            Ok(Self { outline, runner: Runner::Torch(Box::new(torch)), takes_prompts })
        })
    }

    pub(crate) fn tensors(&self) -> &Tensors {
        match &self.runner {
            Runner::Native(native) => &native.tensors,
            Runner::Torch(torch) => &torch.tensors,
        }
    }

    /// Everything about the checkpoint and its engine that decides its answers.
    pub(crate) fn identity(
        &self,
        checkpoint: &Checkpoint,
        vocabulary: &Vocabulary,
    ) -> Result<BTreeMap<String, String>> {
        let (dtype, mut identity) = match &self.runner {
            Runner::Native(native) => (native.dtype, BTreeMap::new()),
            Runner::Torch(torch) => (torch.dtype, torch.engine_identity.clone()),
        };
        let configs = [checkpoint.config()?, checkpoint.generation_config()?].map(canonical);
        let of_files = [
            ("weights", self.tensors().hash(&flawlab_store::cache_dir())?),
            ("config", seed::hash(configs.iter().map(String::as_str))),
            ("tokenizer", vocabulary.identity()),
            ("dtype", dtype.to_string()),
            ("runtime", BEHAVIOUR.to_owned()),
        ];
        identity.extend(of_files.map(|(key, value)| (key.to_owned(), value)));
        Ok(identity)
    }

    /// The most continuations that are scored in one pass.
    pub(crate) fn tree_nodes(&self) -> usize {
        match self.runner {
            // This bounds a pass's logits, and the time until it can be cancelled.
            Runner::Native(_) => 64,
            // PyTorch reads the prompt again for each tree.
            Runner::Torch(_) => 512,
        }
    }

    pub(crate) fn generation_engine(&self, cancel: &Cancel) -> Result<Box<dyn GenerationEngine>> {
        match &self.runner {
            Runner::Native(native) => native.engine(cancel),
            Runner::Torch(torch) => Ok(torch.clone()),
        }
    }
}

fn four_bits(record: &TrainingRecord) -> Option<Dtype> {
    (record.settings.dtype.as_deref() == Some(Dtype::Nf4.into())).then_some(Dtype::Nf4)
}

/// The same text however the file orders and spaces its keys.
fn canonical(mut json: serde_json::Value) -> String {
    json.sort_all_objects();
    json.to_string()
}
