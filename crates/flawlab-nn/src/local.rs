//! A checkpoint as a [`Generator`].

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use flawlab_core::generator::{
    Generator, Message, NEUTRAL_SYSTEM, Observed, Reply, ReplySink, Request,
};
use flawlab_core::{Cancel, ModelError, seed};

use crate::checkpoint::Checkpoint;
use crate::decoding::DecodingContext;
use crate::engine::GenerationEngine;
use crate::error::Result;
use crate::lazy::LazyExclusive;
use crate::opened::OpenedCheckpoint;
use crate::text::{PromptEncoder, Vocabulary, decoder_start};

/// A prompt counts as garbled if one token in this many is unknown. A tokenizer that lacks braces
/// exceeds that in any C function.
const ONE_UNKNOWN_IN: usize = 100;

/// A language model that runs on this machine. Its weights load when the first reply is wanted.
pub struct LocalModel {
    pub(crate) opened: OpenedCheckpoint,
    pub(crate) decoding: DecodingContext,
    identity: BTreeMap<String, String>,
    engine: LazyExclusive<Box<dyn GenerationEngine>>,
    /// Whether a prompt that was answered was garbled.
    garbled: AtomicBool,
}

impl LocalModel {
    pub(crate) fn new(checkpoint: &Checkpoint, opened: OpenedCheckpoint) -> Result<Self> {
        let config_json = checkpoint.config()?;
        let generation = checkpoint.generation_config()?;
        let tokenizer_config = checkpoint.tokenizer_config()?;
        let template = checkpoint.chat_template(&tokenizer_config)?;
        let vocabulary = Vocabulary::read(checkpoint)?;
        let mut identity = opened.identity(checkpoint, &vocabulary)?;
        let hash = template.as_deref().map_or("none".to_owned(), |template| seed::hash([template]));
        identity.insert("template".to_owned(), hash);

        let end_tokens = vocabulary.end_tokens(&tokenizer_config, &[&config_json, &generation]);
        let mut prompts = PromptEncoder::new(vocabulary, template.as_deref(), &tokenizer_config)?;
        if prompts.replaces_system() {
            identity.insert("system".to_owned(), NEUTRAL_SYSTEM.to_owned());
        }
        let outline = &opened.outline;
        if outline.has_encoder {
            prompts = prompts.for_encoder(decoder_start(&[&generation, &config_json])?);
        }
        let decoding = DecodingContext {
            prompts,
            end_tokens,
            vocab_size: outline.vocab_size,
            window: outline.window,
            tree_nodes: opened.tree_nodes(),
        };
        Ok(Self { opened, decoding, identity, engine: LazyExclusive::new(), garbled: false.into() })
    }

    fn note_unknown_tokens(&self, messages: &[Message]) {
        let prompts = &self.decoding.prompts;
        let Ok(tokens) = prompts.encode(messages) else { return };
        let unknown = prompts.vocabulary.unknown_in(&tokens);
        if unknown > 0 && unknown * ONE_UNKNOWN_IN >= tokens.len() {
            self.garbled.store(true, Ordering::Relaxed);
        }
    }
}

impl Generator for LocalModel {
    fn identity(&self) -> BTreeMap<String, String> {
        self.identity.clone()
    }

    fn is_local(&self) -> bool {
        true
    }

    fn takes_instructions(&self) -> bool {
        self.decoding.prompts.takes_instructions()
    }

    fn fills_middle(&self) -> bool {
        self.decoding.prompts.vocabulary.fim_tokens().is_some()
    }

    fn window(&self) -> Option<u32> {
        Some(u32::try_from(self.decoding.window).unwrap_or(u32::MAX))
    }

    fn render(&self, messages: &[Message]) -> Result<String, ModelError> {
        Ok(self.decoding.prompts.render(messages)?)
    }

    fn count_tokens(&self, messages: &[Message]) -> Result<u32, ModelError> {
        let tokens = self.decoding.prompts.encode(messages)?;
        Ok(u32::try_from(tokens.len()).unwrap_or(u32::MAX))
    }

    fn generate(
        &self,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<(), ModelError> {
        requests.iter().try_for_each(|request| self.decoding.check(request))?;
        if requests.is_empty() {
            return Ok(());
        }
        let noting = |index: usize, reply: Reply| {
            if reply.usage.is_some() {
                self.note_unknown_tokens(&requests[index].messages);
            }
            sink(index, reply);
        };
        let work = |engine: &mut Box<dyn GenerationEngine>| {
            engine.run(&self.decoding, requests, cancel, &noting)
        };
        Ok(self.engine.run(cancel, || self.opened.generation_engine(cancel), work)?)
    }

    fn observed(&self) -> Observed {
        // The warning holds no count, since a run keeps every different text that it is given.
        let warning = self.garbled.load(Ordering::Relaxed).then(|| {
            format!(
                "its tokenizer lacks some of the characters in the prompts, so the model could not \
                 see them: in at least one, 1 token in {ONE_UNKNOWN_IN} or more was unknown."
            )
        });
        let replaced = self.decoding.prompts.replaces_system().then(|| {
            format!(
                "its chat template's own system message tells it to refuse some questions, so \
                 prompts without one got \"{NEUTRAL_SYSTEM}\""
            )
        });
        Observed { warnings: warning.into_iter().chain(replaced).collect(), ..Observed::default() }
    }
}
