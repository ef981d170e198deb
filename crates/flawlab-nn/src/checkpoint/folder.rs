//! The files that Transformers saves, and which of them flawlab reads.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, Result};

pub(super) const CONFIG: &str = "config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const WEIGHTS: &str = "model.safetensors";
pub(super) const INDEX: &str = "model.safetensors.index.json";
const GENERATION: &str = "generation_config.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const SPECIAL_TOKENS: &str = "special_tokens_map.json";
const TEMPLATE: &str = "chat_template.jinja";
pub(super) const OPTIONAL: [&str; 4] = [GENERATION, TOKENIZER_CONFIG, SPECIAL_TOKENS, TEMPLATE];

/// Says from the names of a model's files what keeps it from running.
pub(super) fn check_listing(names: &[String]) -> Result<()> {
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let has_kind = |ending: &str| names.iter().any(|name| name.ends_with(ending));
    let unsupported = |cause: &str| Err(Error::Unsupported(cause.to_owned()));
    if has("adapter_config.json") {
        return unsupported("it is a PEFT adapter, which must first be merged into its base model");
    }
    if !has(WEIGHTS) && !has(INDEX) {
        if has_kind(".gguf") {
            return unsupported("its weights are GGUF files, and flawlab reads safetensors");
        }
        if names.iter().any(|name| name.starts_with("pytorch_model")) {
            return unsupported("its weights are .bin files, and flawlab reads safetensors");
        }
    }
    if !has(CONFIG) {
        return Err(Error::Invalid(format!("it has no {CONFIG}, so it is not a model")));
    }
    if !has(WEIGHTS) && !has(INDEX) {
        return unsupported(&format!("it has neither {WEIGHTS} nor {INDEX}"));
    }
    if !has(TOKENIZER) {
        return unsupported(&format!("it has no {TOKENIZER}"));
    }
    Ok(())
}

pub(crate) struct Folder(pub(super) PathBuf);

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            return Err(match path.extension().is_some_and(|ending| ending == "gguf") {
                true => Error::Unsupported("flawlab does not read GGUF files".into()),
                false => Error::Invalid("this is a file: name the model's folder".into()),
            });
        }
        let mut names = Vec::new();
        for entry in fs_err::read_dir(path)? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        check_listing(&names)?;
        Ok(Self(path.to_owned()))
    }

    pub(crate) fn config(&self) -> Result<Value> {
        self.json(CONFIG)
    }

    pub(crate) fn generation_config(&self) -> Result<Value> {
        self.json(GENERATION)
    }

    /// With the special tokens that older checkpoints name only in a file of their own.
    pub(crate) fn tokenizer_config(&self) -> Result<Value> {
        let mut settings = self.json(TOKENIZER_CONFIG)?;
        for (name, token) in self.json(SPECIAL_TOKENS)?.as_object().into_iter().flatten() {
            if settings[name].is_null() {
                settings[name] = token.clone();
            }
        }
        Ok(settings)
    }

    /// The path and the text.
    pub(crate) fn tokenizer(&self) -> Result<(PathBuf, String)> {
        let path = self.0.join(TOKENIZER);
        let text = self.text(TOKENIZER)?.ok_or_else(|| Error::damaged(&path, "it is missing"))?;
        Ok((path, text))
    }

    pub(crate) fn chat_template(&self, tokenizer_config: &Value) -> Result<Option<String>> {
        let inline = match &tokenizer_config["chat_template"] {
            Value::Array(named) => {
                let default = named.iter().find(|entry| entry["name"] == "default");
                default.and_then(|entry| entry["template"].as_str())
            }
            other => other.as_str(),
        };
        let template = self.text(TEMPLATE)?.or(inline.map(str::to_owned));
        // Jinja reads every line ending as a line feed.
        let template = template.map(|template| template.replace("\r\n", "\n"));
        Ok(template.filter(|template| !template.trim().is_empty()))
    }

    /// The names of the safetensors files, in order.
    pub(super) fn weight_files(&self) -> Result<Vec<String>> {
        if self.0.join(WEIGHTS).exists() || !self.0.join(INDEX).exists() {
            return Ok(vec![WEIGHTS.to_owned()]);
        }
        let damaged = |cause| Error::damaged(&self.0.join(INDEX), cause);
        let index = self.json(INDEX)?;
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

    /// A JSON object, empty if there is no such file.
    fn json(&self, name: &str) -> Result<Value> {
        let text = self.text(name)?;
        let object = serde_json::from_str(text.as_deref().unwrap_or("{}"));
        object.map(Value::Object).map_err(|cause| Error::damaged(&self.0.join(name), cause))
    }

    fn text(&self, name: &str) -> Result<Option<String>> {
        match fs_err::read_to_string(self.0.join(name)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            text => Ok(Some(text?.trim_start_matches('\u{feff}').to_owned())),
        }
    }
}
