//! A checkpoint's files on disk: a model's, and perhaps an adapter's on top.

use std::sync::Arc;

use serde_json::Value;

use super::adapter::Adapter;
use super::listing::{
    CONFIG, GENERATION, SPECIAL_TOKENS, TEMPLATE, TOKENIZER_CONFIG, TokenizerFiles, no_tokenizer,
};
use super::{Directory, Hub};
use crate::error::Result;
use crate::{LocalOptions, Source};

pub(crate) struct Folder {
    pub(super) model: Directory,
    pub(super) adapter: Option<Arc<Adapter>>,
}

impl Folder {
    pub(crate) fn find(source: &Source, hub: &Hub, options: &LocalOptions) -> Result<Self> {
        let find = |source: &Source, under: Option<&Adapter>| match source {
            Source::Folder(path) => Directory::open(path),
            Source::Hub { repo, revision } => hub.fetch(repo, revision.as_deref(), under, options),
        };
        let named = find(source, None)?;
        if !named.is_adapter() {
            return named.check_is_model().map(|()| Self { model: named, adapter: None });
        }
        let adapter = Adapter::open(named)?;
        let model = find(&adapter.base(matches!(source, Source::Folder(_)))?, Some(&adapter))
            .and_then(|base| base.check_is_model().map(|()| base))
            .map_err(|error| error.about(&format!("its base model {}", adapter.base_name())))?;
        Ok(Self { model, adapter: Some(Arc::new(adapter)) })
    }

    pub(crate) fn config(&self) -> Result<Value> {
        let mut config = self.model.json(CONFIG)?;
        self.adapter.iter().try_for_each(|adapter| adapter.fit(&mut config))?;
        Ok(config)
    }

    pub(crate) fn generation_config(&self) -> Result<Value> {
        self.model.json(GENERATION)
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
