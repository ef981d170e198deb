//! A checkpoint as an [`Embedder`].

mod pass;
mod text;
mod torch;

use std::collections::BTreeMap;

use flawlab_core::embedder::{Activations, EmbedRequest, Embedder, Shape};
use flawlab_core::generator::Generator;
use flawlab_core::{Cancel, ModelError};
use rayon::prelude::*;

use self::pass::HookedNetwork;
use self::text::EmbedInput;
use crate::backend::ChosenBackend;
use crate::checkpoint::{Checkpoint, Downloader, fetch_base};
use crate::error::{CheckpointError, RequestError, Result};
use crate::lazy::LazyExclusive;
use crate::local::LocalModel;
use crate::opened::{OpenedCheckpoint, Purpose, Runner};
use crate::options::{LocalOptions, ModelSource};
use crate::text::Vocabulary;

/// A local model, with any head or none, that gives its activations. Its weights load when they are
/// first needed.
pub struct LocalEmbedder {
    backbone: Backbone,
    /// The network, and the most tokens of one text that memory can hold.
    network: LazyExclusive<(Box<dyn HookedNetwork>, usize)>,
}

/// The model whose activations are read: one that takes prompts, or one that reads bare code.
enum Backbone {
    Prompted(Box<LocalModel>),
    Bare(Box<BareModel>),
}

struct BareModel {
    opened: OpenedCheckpoint,
    vocabulary: Vocabulary,
    identity: BTreeMap<String, String>,
}

impl LocalEmbedder {
    /// Downloads what is missing, and checks every file. No weights are loaded yet.
    pub fn open(source: &ModelSource, options: &LocalOptions) -> Result<Self, ModelError> {
        Ok(Self::read(&fetch_base(source, options)?, options)?)
    }

    /// Opens the base model of `source` under `adapter`, which replaces any adapter that `source`
    /// has.
    pub fn open_under(
        source: &ModelSource,
        adapter: &ModelSource,
        options: &LocalOptions,
    ) -> Result<Self, ModelError> {
        let checkpoint =
            fetch_base(source, options)?.under(adapter, &Downloader::from_environment(), options);
        Ok(Self::read(&checkpoint?, options)?)
    }

    fn read(checkpoint: &Checkpoint, options: &LocalOptions) -> Result<Self> {
        let opened = OpenedCheckpoint::read(checkpoint, options, Purpose::Activations)?;
        if opened.outline.shape.layers == 0 {
            return Err(CheckpointError::NoLayers.into());
        }
        let backbone = if opened.takes_prompts {
            Backbone::Prompted(LocalModel::new(checkpoint, opened)?.into())
        } else {
            let vocabulary = Vocabulary::read(checkpoint)?;
            let identity = opened.identity(checkpoint, &vocabulary)?;
            Backbone::Bare(BareModel { opened, vocabulary, identity }.into())
        };
        Ok(Self { backbone, network: LazyExclusive::new() })
    }

    fn parts(&self) -> (&OpenedCheckpoint, &Vocabulary) {
        match &self.backbone {
            Backbone::Prompted(model) => (&model.opened, &model.decoding.prompts.vocabulary),
            Backbone::Bare(body) => (&body.opened, &body.vocabulary),
        }
    }

    fn load(&self, cancel: &Cancel) -> Result<(Box<dyn HookedNetwork>, usize)> {
        let (opened, _) = self.parts();
        let native = match &opened.runner {
            Runner::Native(native) => native,
            // PyTorch finds out by trying what fits.
            Runner::Torch(torch) => return Ok((torch.clone(), usize::MAX)),
        };
        let backend = ChosenBackend::from_environment()?;
        let longest = native.limits()?.longest_prompt;
        Ok(match backend {
            ChosenBackend::Fast(backend) => (Box::new(native.network(backend, cancel)?), longest),
            ChosenBackend::Plain(backend) => (Box::new(native.network(backend, cancel)?), longest),
        })
    }
}

impl Embedder for LocalEmbedder {
    fn identity(&self) -> BTreeMap<String, String> {
        match &self.backbone {
            Backbone::Prompted(model) => model.identity(),
            Backbone::Bare(body) => body.identity.clone(),
        }
    }

    fn shape(&self) -> Shape {
        let (opened, _) = self.parts();
        opened.outline.shape
    }

    fn generator(&self) -> Option<&dyn Generator> {
        match &self.backbone {
            Backbone::Prompted(model) => Some(&**model),
            Backbone::Bare(_) => None,
        }
    }

    fn bytes_that_fit(&self, code: &str, max_tokens: Option<u32>) -> Result<usize, ModelError> {
        let (OpenedCheckpoint { outline, .. }, vocabulary) = self.parts();
        let most = max_tokens.map_or(outline.window, |most| outline.window.min(most as usize));
        Ok(vocabulary.encode_text(code, most)?.bytes_read)
    }

    fn embed(
        &self,
        embed_requests: &[EmbedRequest],
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Activations) + Sync),
    ) -> Result<(), ModelError> {
        let (OpenedCheckpoint { outline, .. }, vocabulary) = self.parts();
        let decoding = match &self.backbone {
            Backbone::Prompted(model) => Some(&model.decoding),
            Backbone::Bare(_) => None,
        };
        let texts = embed_requests.par_iter().enumerate().map(|(index, embed_request)| {
            EmbedInput::new(
                index,
                embed_request,
                decoding.map(|decoding| &decoding.prompts),
                vocabulary,
                outline,
            )
        });
        let mut texts = texts.collect::<Result<Vec<_>>>()?;
        texts.sort_by(|a, b| a.tokens.cmp(&b.tokens));
        let Some(needed) = texts.iter().map(|text| text.tokens.len()).max() else { return Ok(()) };
        let work = |(network, longest): &mut (Box<dyn HookedNetwork>, usize)| {
            if needed > *longest {
                return Err(RequestError::InputExceedsMemory { room: *longest, needed }.into());
            }
            network.run(&texts, decoding, cancel, sink)
        };
        Ok(self.network.run(cancel, || self.load(cancel), work)?)
    }
}
