//! A checkpoint as a [`Generator`].

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use flawlab_core::generator::{
    Generator, Message, NEUTRAL_SYSTEM, Observed, Reply, ReplySink, Request,
};
use flawlab_core::{Cancel, ModelError, seed};
use serde_json::Value;

use crate::checkpoint::Folder;
use crate::engine::Run;
use crate::error::{Error, Result};
use crate::opened::{InTurns, Opened};
use crate::reply::Language;
use crate::text::{Chat, Vocabulary};
use crate::{Local, LocalOptions, Source};

/// A prompt is garbled if one token in this many is unknown. A C function's braces are more.
const ONE_UNKNOWN_IN: usize = 100;

/// A language model that runs in this process. Its weights load when the first reply is wanted.
pub struct LocalModel {
    pub(crate) opened: Opened,
    pub(crate) language: Language,
    identity: BTreeMap<String, String>,
    engine: InTurns<Box<dyn Run>>,
    /// Whether a prompt that was answered was garbled.
    garbled: AtomicBool,
}

impl LocalModel {
    /// Like [`open`](crate::open), where only a model that writes text will do.
    pub fn open(source: &Source, options: &LocalOptions) -> Result<Self, ModelError> {
        match crate::open(source, options)? {
            Local::Generator(model) => Ok(model),
            Local::Classifier(_) => {
                Err(ModelError::Invalid("it is a classifier, which writes no text".into()))
            }
            Local::Specialist(_) => {
                Err(ModelError::Invalid("it was fine-tuned to read bare code".into()))
            }
        }
    }

    pub(crate) fn new(folder: &Folder, opened: Opened) -> Result<Self> {
        let (written, generation) = (folder.config()?, folder.generation_config()?);
        let settings = folder.tokenizer_config()?;
        let template = folder.chat_template(&settings)?;
        let vocabulary = Vocabulary::read(folder)?;
        let mut identity = opened.identity(folder, &vocabulary)?;
        let hash = template.as_deref().map_or("none".to_owned(), |template| seed::hash([template]));
        identity.insert("template".to_owned(), hash);

        let end_tokens = vocabulary.end_tokens(&settings, [&written, &generation]);
        let mut chat = Chat::new(vocabulary, template.as_deref(), &settings)?;
        if chat.replaces_system() {
            identity.insert("system".to_owned(), NEUTRAL_SYSTEM.to_owned());
        }
        let config = &opened.config;
        if config.source.is_some() {
            chat = chat.for_encoder(decoder_start([&generation, &written])?);
        }
        let language = Language {
            chat,
            end_tokens,
            vocabulary_size: config.vocabulary,
            window: config.window,
        };
        Ok(Self { opened, language, identity, engine: InTurns::new(), garbled: false.into() })
    }

    fn note_unknown_tokens(&self, messages: &[Message]) {
        let chat = &self.language.chat;
        let Ok(tokens) = chat.encode(messages) else { return };
        let unknown = chat.vocabulary.unknown_in(&tokens);
        if unknown > 0 && unknown * ONE_UNKNOWN_IN >= tokens.len() {
            self.garbled.store(true, Ordering::Relaxed);
        }
    }
}

/// The tokens that a decoder starts from, by the first of `configs` that says.
pub(crate) fn decoder_start(configs: [&Value; 2]) -> Result<Vec<u32>> {
    let token =
        |key: &str| configs.iter().find_map(|config| u32::try_from(config[key].as_u64()?).ok());
    // T5 has no start token of its own, and uses its padding.
    let first =
        ["decoder_start_token_id", "bos_token_id", "pad_token_id"].into_iter().find_map(token);
    let missing = || Error::damaged("config.json".as_ref(), "it has no decoder_start_token_id");
    Ok([first.ok_or_else(missing)?].into_iter().chain(token("forced_bos_token_id")).collect())
}

impl Generator for LocalModel {
    fn identity(&self) -> BTreeMap<String, String> {
        self.identity.clone()
    }

    fn is_local(&self) -> bool {
        true
    }

    fn takes_instructions(&self) -> bool {
        self.language.chat.takes_instructions()
    }

    fn fills_middle(&self) -> bool {
        self.language.chat.vocabulary.fill_marks().is_some()
    }

    fn window(&self) -> Option<u32> {
        Some(u32::try_from(self.language.window).unwrap_or(u32::MAX))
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
        requests.iter().try_for_each(|request| self.language.check(request))?;
        if requests.is_empty() {
            return Ok(());
        }
        let noting = |index: usize, reply: Reply| {
            if reply.usage.is_some() {
                self.note_unknown_tokens(&requests[index].messages);
            }
            sink(index, reply);
        };
        let work =
            |engine: &mut Box<dyn Run>| engine.run(&self.language, requests, cancel, &noting);
        Ok(self.engine.run(cancel, || self.opened.engine(cancel), work)?)
    }

    fn observed(&self) -> Observed {
        // It holds no count, since a run keeps every different text that it is given.
        let warning = self.garbled.load(Ordering::Relaxed).then(|| {
            format!(
                "its tokenizer lacks some of the characters in the prompts, so the model could not \
                 see them: in at least one, 1 token in {ONE_UNKNOWN_IN} or more was unknown."
            )
        });
        let replaced = self.language.chat.replaces_system().then(|| {
            format!(
                "its chat template's own system message tells it to refuse some questions, so prompts \
                 without one got \"{NEUTRAL_SYSTEM}\""
            )
        });
        Observed { warnings: warning.into_iter().chain(replaced).collect(), ..Observed::default() }
    }
}
