//! A checkpoint's files on disk: a model's, and perhaps an adapter's on top.

use std::sync::Arc;

use flawlab_run::trained::{self, GROUPS, RECORD, TrainingRecord};
use serde_json::Value;

use super::adapter::Adapter;
use super::listing::{
    ADDED_TOKENS, CONFIG, GENERATION, SPECIAL_TOKENS, TEMPLATE, TOKENIZER_CONFIG, TokenizerFiles,
};
use super::{Directory, Downloader};
use crate::error::{CheckpointError, Error, Result};
use crate::options::{LocalOptions, ModelSource};

/// The files of a model, and of an adapter over it if there is one.
pub(crate) struct Checkpoint {
    /// Where the model is. For an adapter, that is its base.
    pub source: ModelSource,
    pub(super) model: Directory,
    pub(super) adapter: Option<Arc<Adapter>>,
}

fn find(
    source: &ModelSource,
    under: Option<&Adapter>,
    hub: &Downloader,
    options: &LocalOptions,
) -> Result<Directory> {
    match source {
        ModelSource::Folder(path) => Directory::open(path),
        ModelSource::Hub { repo, revision } => hub.fetch(repo, revision.as_deref(), under, options),
    }
}

impl Checkpoint {
    pub(crate) fn find(
        source: &ModelSource,
        hub: &Downloader,
        options: &LocalOptions,
    ) -> Result<Self> {
        let find =
            |source: &ModelSource, under: Option<&Adapter>| find(source, under, hub, options);
        let named = find(source, None)?;
        if named.lists(RECORD) && named.weights().is_err() && named.adapter_weights().is_err() {
            return Err(CheckpointError::NoEpochYet.into());
        }
        if !named.is_adapter() {
            named.check_is_model()?;
            return Ok(Self { source: source.clone(), model: named, adapter: None });
        }
        let adapter = Adapter::open(named)?;
        let source = adapter.base(matches!(source, ModelSource::Folder(_)))?;
        let model = find(&source, Some(&adapter))
            .and_then(|base| base.check_is_model().map(|()| base))
            .map_err(|error| Error::InBaseModel {
                name: adapter.base_name().to_owned(),
                source: error.into(),
            })?;
        Ok(Self { source, model, adapter: Some(Arc::new(adapter)) })
    }

    /// Puts the same base model under another adapter, whatever base that one names.
    pub(crate) fn under(
        self,
        adapter: &ModelSource,
        hub: &Downloader,
        options: &LocalOptions,
    ) -> Result<Self> {
        let named = find(adapter, None, hub, options)?;
        if !named.is_adapter() {
            return Err(CheckpointError::NotAnAdapter.into());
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

    /// The record that `flawlab train` wrote, if it made this checkpoint.
    pub(crate) fn record(&self) -> Result<Option<TrainingRecord>> {
        Ok(flawlab_store::read_manifest(&self.named().path(RECORD), trained::FORMAT)?)
    }

    pub(crate) fn training_groups(&self) -> Result<Option<String>> {
        self.named().has(GROUPS).then(|| self.named().text(GROUPS)).transpose()
    }

    /// The content of `config.json`, changed to describe the adapted model if there is an adapter.
    pub(crate) fn config(&self) -> Result<Value> {
        // An adapter that flawlab trained describes the whole model.
        if self.named().has(RECORD) {
            return self.named().json(CONFIG);
        }
        let mut config = self.model.json(CONFIG)?;
        if let Some(adapter) = &self.adapter {
            adapter.fit(&mut config)?;
        }
        Ok(config)
    }

    pub(crate) fn generation_config(&self) -> Result<Value> {
        let directory = if self.named().has(RECORD) { self.named() } else { &self.model };
        directory.json(GENERATION)
    }

    /// The name and content of each file that the tokenizer is made from.
    pub(crate) fn tokenizer_files(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let (directory, files) = self.tokenizer()?;
        let names =
            files.names().into_iter().chain([TOKENIZER_CONFIG, SPECIAL_TOKENS, ADDED_TOKENS]);
        names
            .filter(|name| directory.has(name))
            .map(|name| Ok((name, directory.bytes(name)?)))
            .collect()
    }

    /// Where the tokenizer is. An adapter may bring its own, with more tokens or another template.
    pub(crate) fn tokenizer(&self) -> Result<(&Directory, TokenizerFiles)> {
        let mut directories =
            self.adapter.iter().map(|adapter| &adapter.directory).chain([&self.model]);
        directories
            .find_map(|directory| Some((directory, directory.tokenizer()?)))
            .ok_or(CheckpointError::NoTokenizer.into())
    }

    /// The content of `tokenizer_config.json`, with the special tokens that older checkpoints name
    /// only in `special_tokens_map.json`.
    pub(crate) fn tokenizer_config(&self) -> Result<Value> {
        let (files, _) = self.tokenizer()?;
        let mut tokenizer_config = files.json(TOKENIZER_CONFIG)?;
        for (name, token) in files.json(SPECIAL_TOKENS)?.as_object().into_iter().flatten() {
            if tokenizer_config[name].is_null() {
                tokenizer_config[name] = token.clone();
            }
        }
        Ok(tokenizer_config)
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
        let from_file = files.has(TEMPLATE).then(|| files.text(TEMPLATE)).transpose()?;
        // Jinja reads every line ending as a line feed.
        let template =
            from_file.as_deref().or(inline).map(|template| template.replace("\r\n", "\n"));
        Ok(template.filter(|template| !template.trim().is_empty()))
    }
}
