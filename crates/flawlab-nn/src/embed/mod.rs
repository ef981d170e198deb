//! A checkpoint as an [`Embedder`].

mod pass;
mod text;

use std::collections::BTreeMap;

use flawlab_core::embedder::{Activations, Embedder, Shape, Stimulus};
use flawlab_core::generator::Generator;
use flawlab_core::{Cancel, ModelError};
use rayon::prelude::*;

use self::pass::Passes;
use self::text::Text;
use crate::backend::Chosen;
use crate::checkpoint::{Folder, Hub, fetch_base};
use crate::error::{Error, Result};
use crate::model::{Config, Head};
use crate::opened::{InTurns, Opened};
use crate::text::Vocabulary;
use crate::{LocalModel, LocalOptions, Source};

/// Any local model, with any head or none. Its weights load when they are first needed.
pub struct LocalEmbedder {
    reader: Reader,
    /// With the most tokens of one text that memory can hold.
    network: InTurns<(Box<dyn Passes>, usize)>,
}

enum Reader {
    Prompted(Box<LocalModel>),
    Bare(Box<Body>),
}

struct Body {
    opened: Opened,
    vocabulary: Vocabulary,
    identity: BTreeMap<String, String>,
}

impl LocalEmbedder {
    pub fn open(source: &Source, options: &LocalOptions) -> Result<Self, ModelError> {
        Ok(Self::read(&fetch_base(source, options)?, options)?)
    }

    /// The base of `source` under `adapter`, which takes the place of any adapter of its own.
    pub fn open_under(
        source: &Source,
        adapter: &Source,
        options: &LocalOptions,
    ) -> Result<Self, ModelError> {
        let folder = fetch_base(source, options)?.under(adapter, &Hub::from_environment(), options);
        Ok(Self::read(&folder?, options)?)
    }

    fn read(folder: &Folder, options: &LocalOptions) -> Result<Self> {
        let json = folder.config()?;
        let writes = Config::read(&json).is_ok_and(|config| matches!(config.head, Head::Tokens(_)));
        let reader = if writes && folder.record()?.is_none() {
            Reader::Prompted(LocalModel::new(folder, Opened::read(folder, options.dtype)?)?.into())
        } else {
            let opened = Opened::read_as(Config::read_body(&json)?, folder, options.dtype)?;
            let vocabulary = Vocabulary::read(folder)?;
            let identity = opened.identity(folder, &vocabulary)?;
            Reader::Bare(Body { opened, vocabulary, identity }.into())
        };
        Ok(Self { reader, network: InTurns::new() })
    }

    fn parts(&self) -> (&Opened, &Vocabulary) {
        match &self.reader {
            Reader::Prompted(model) => (&model.opened, &model.language.chat.vocabulary),
            Reader::Bare(body) => (&body.opened, &body.vocabulary),
        }
    }

    fn load(&self, cancel: &Cancel) -> Result<(Box<dyn Passes>, usize)> {
        let (backend, (opened, _)) = (Chosen::from_environment()?, self.parts());
        let longest = opened.limits(&backend)?.longest_prompt;
        Ok(match backend {
            Chosen::Fast(backend) => (Box::new(opened.network(backend, cancel)?), longest),
            Chosen::Plain(backend) => (Box::new(opened.network(backend, cancel)?), longest),
        })
    }
}

impl Embedder for LocalEmbedder {
    fn identity(&self) -> BTreeMap<String, String> {
        match &self.reader {
            Reader::Prompted(model) => model.identity(),
            Reader::Bare(body) => body.identity.clone(),
        }
    }

    fn shape(&self) -> Shape {
        self.parts().0.config.shape()
    }

    fn generator(&self) -> Option<&dyn Generator> {
        match &self.reader {
            Reader::Prompted(model) => Some(&**model),
            Reader::Bare(_) => None,
        }
    }

    fn bytes_that_fit(&self, code: &str, max_tokens: Option<u32>) -> Result<usize, ModelError> {
        let (Opened { config, .. }, vocabulary) = self.parts();
        let most = max_tokens.map_or(config.window, |most| config.window.min(most as usize));
        Ok(vocabulary.encode_text(code, most)?.bytes_read)
    }

    fn embed(
        &self,
        stimuli: &[Stimulus],
        cancel: &Cancel,
        sink: &(dyn Fn(usize, Activations) + Sync),
    ) -> Result<(), ModelError> {
        let (Opened { config, .. }, vocabulary) = self.parts();
        let language = match &self.reader {
            Reader::Prompted(model) => Some(&model.language),
            Reader::Bare(_) => None,
        };
        let texts = stimuli.par_iter().enumerate().map(|(index, stimulus)| {
            Text::new(index, stimulus, language.map(|own| &own.chat), vocabulary, config)
        });
        let mut texts = texts.collect::<Result<Vec<_>>>()?;
        texts.sort_by(|a, b| a.tokens.cmp(&b.tokens));
        let Some(needed) = texts.iter().map(|text| text.tokens.len()).max() else { return Ok(()) };
        let work = |(network, longest): &mut (Box<dyn Passes>, usize)| match needed > *longest {
            true => Err(Error::Invalid(format!(
                "memory has room for {longest} tokens, not {needed}: lower --max-input"
            ))),
            false => network.run(&texts, language, cancel, sink),
        };
        Ok(self.network.run(cancel, || self.load(cancel), work)?)
    }
}
