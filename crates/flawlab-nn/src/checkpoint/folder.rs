//! A checkpoint's files on disk.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use serde_json::Value;

use super::Directory;
use super::listing::{
    CONFIG, GENERATION, Listing, SPECIAL_TOKENS, TEMPLATE, TOKENIZER_CONFIG, TokenizerFiles,
};
use crate::error::{Error, Result};

pub(crate) struct Folder {
    pub(super) files: Directory,
    /// What the folder has, or will have once it is downloaded.
    pub(super) listing: Listing,
}

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            return Err(match path.extension().is_some_and(|ending| ending == "gguf") {
                true => Error::Unsupported("flawlab does not read GGUF files".into()),
                false => Error::Invalid("this is a file: name the model's folder".into()),
            });
        }
        let files = Directory(path.to_owned());
        let listing = Listing(files.names()?);
        listing.check()?;
        Ok(Self { files, listing })
    }

    pub(crate) fn config(&self) -> Result<Value> {
        self.files.json(CONFIG)
    }

    pub(crate) fn generation_config(&self) -> Result<Value> {
        self.files.json(GENERATION)
    }

    pub(crate) fn tokenizer(&self) -> Result<(&Directory, TokenizerFiles)> {
        Ok((&self.files, self.listing.tokenizer()?))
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

    /// The names of the files that hold the weights, in order.
    pub(super) fn weight_files(&self) -> Result<Vec<String>> {
        let entry = self.listing.weights()?;
        if !entry.ends_with(".json") {
            return Ok(vec![entry.to_owned()]);
        }
        let damaged = |cause| self.files.damaged(entry, cause);
        let index = self.files.json(entry)?;
        let places = index["weight_map"].as_object().filter(|places| !places.is_empty());
        let mut files = BTreeSet::new();
        for file in places.ok_or_else(|| damaged("it has no weight_map".to_owned()))?.values() {
            let inside = |name: &&str| {
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
            };
            let name = file.as_str().filter(inside);
            files.insert(name.ok_or_else(|| damaged(format!("{file} is not in the folder")))?);
        }
        Ok(files.into_iter().map(str::to_owned).collect())
    }
}
