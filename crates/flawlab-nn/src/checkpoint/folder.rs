//! A checkpoint's files on disk: a model's, and perhaps an adapter's on top.

use std::sync::Arc;

use flawlab_core::trained::{self, GROUPS, RECORD, Record};
use serde_json::Value;

use super::adapter::Adapter;
use super::listing::{
    ADAPTER_CONFIG, ADDED_TOKENS, CONFIG, GENERATION, SPECIAL_TOKENS, TEMPLATE, TOKENIZER_CONFIG,
    TokenizerFiles, no_tokenizer,
};
use super::{Directory, Hub};
use crate::error::{Error, Result};
use crate::{LocalOptions, Source};

pub(crate) struct Folder {
    pub(super) model: Directory,
    pub(super) adapter: Option<Arc<Adapter>>,
}

fn find(
    source: &Source,
    under: Option<&Adapter>,
    hub: &Hub,
    options: &LocalOptions,
) -> Result<Directory> {
    match source {
        Source::Folder(path) => Directory::open(path),
        Source::Hub { repo, revision } => hub.fetch(repo, revision.as_deref(), under, options),
    }
}

impl Folder {
    pub(crate) fn find(source: &Source, hub: &Hub, options: &LocalOptions) -> Result<Self> {
        let find = |source: &Source, under: Option<&Adapter>| find(source, under, hub, options);
        let named = find(source, None)?;
        if named.lists(RECORD) && named.weights().is_err() && named.adapter_weights().is_err() {
            let cause = "its training has not finished an epoch: run that `flawlab train` again";
            return Err(Error::Invalid(cause.into()));
        }
        if !named.is_adapter() {
            return named.check_is_model().map(|()| Self { model: named, adapter: None });
        }
        let adapter = Adapter::open(named)?;
        let model = find(&adapter.base(matches!(source, Source::Folder(_)))?, Some(&adapter))
            .and_then(|base| base.check_is_model().map(|()| base))
            .map_err(|error| error.about(&format!("its base model {}", adapter.base_name())))?;
        Ok(Self { model, adapter: Some(Arc::new(adapter)) })
    }

    /// The same base model under another adapter, whatever base that one names.
    pub(crate) fn under(self, adapter: &Source, hub: &Hub, options: &LocalOptions) -> Result<Self> {
        let named = find(adapter, None, hub, options)?;
        if !named.is_adapter() {
            return Err(Error::Invalid(format!("it has no {ADAPTER_CONFIG}, so it is no adapter")));
        }
        Ok(Self { adapter: Some(Arc::new(Adapter::open(named)?)), ..self })
    }

    pub(crate) fn is_adapter(&self) -> bool {
        self.adapter.is_some()
    }

    /// The directory that the user named.
    fn named(&self) -> &Directory {
        self.adapter.as_ref().map_or(&self.model, |adapter| &adapter.directory)
    }

    /// What `flawlab train` noted, if it made this.
    pub(crate) fn record(&self) -> Result<Option<Record>> {
        Ok(flawlab_store::read_manifest(&self.named().path(RECORD), trained::FORMAT)?)
    }

    pub(crate) fn training_groups(&self) -> Result<Option<String>> {
        self.named().has(GROUPS).then(|| self.named().text(GROUPS)).transpose()
    }

    pub(crate) fn config(&self) -> Result<Value> {
        // An adapter that flawlab trained describes the whole model.
        if self.named().has(RECORD) {
            return self.named().json(CONFIG);
        }
        let mut config = self.model.json(CONFIG)?;
        self.adapter.iter().try_for_each(|adapter| adapter.fit(&mut config))?;
        Ok(config)
    }

    pub(crate) fn generation_config(&self) -> Result<Value> {
        if self.named().has(RECORD) { self.named() } else { &self.model }.json(GENERATION)
    }

    /// The name and content of each file that the tokenizer is made from.
    pub(crate) fn tokenizer_files(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let (home, files) = self.tokenizer()?;
        let names =
            files.names().into_iter().chain([TOKENIZER_CONFIG, SPECIAL_TOKENS, ADDED_TOKENS]);
        names.filter(|name| home.has(name)).map(|name| Ok((name, home.bytes(name)?))).collect()
    }

    /// An adapter may bring its own, with more tokens or another template.
    pub(crate) fn tokenizer(&self) -> Result<(&Directory, TokenizerFiles)> {
        let mut homes = self.adapter.iter().map(|adapter| &adapter.directory).chain([&self.model]);
        homes.find_map(|home| Some((home, home.tokenizer()?))).ok_or_else(no_tokenizer)
    }

    /// With the special tokens that older checkpoints name only in a file of their own.
    pub(crate) fn tokenizer_config(&self) -> Result<Value> {
        let (files, _) = self.tokenizer()?;
        let mut settings = files.json(TOKENIZER_CONFIG)?;
        for (name, token) in files.json(SPECIAL_TOKENS)?.as_object().into_iter().flatten() {
            if settings[name].is_null() {
                settings[name] = token.clone();
            }
        }
        Ok(settings)
    }

    pub(crate) fn chat_template(&self, tokenizer_config: &Value) -> Result<Option<String>> {
        let inline = match &tokenizer_config["chat_template"] {
            Value::Array(named) => {
                let default = named.iter().find(|entry| entry["name"] == "default");
                default.and_then(|entry| entry["template"].as_str())
            }
            other => other.as_str(),
        };
        let (files, _) = self.tokenizer()?;
        let own = files.has(TEMPLATE).then(|| files.text(TEMPLATE)).transpose()?;
        // Jinja reads every line ending as a line feed.
        let template = own.as_deref().or(inline).map(|template| template.replace("\r\n", "\n"));
        Ok(template.filter(|template| !template.trim().is_empty()))
    }
}
