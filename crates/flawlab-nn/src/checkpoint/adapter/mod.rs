//! PEFT's LoRA adapters, which are added to their base model's tensors as those are read.

mod recipes;
mod settings;

use std::collections::BTreeMap;
use std::path::Path;

use flawlab_core::seed;
use serde_json::{Value, json};

pub(super) use self::recipes::{Origin, Recipe, Update};
pub(super) use self::settings::Settings;
use self::settings::unsupported;
use super::Directory;
use super::listing::{ADAPTER_CONFIG, CONFIG};
use super::weights::Weights;
use crate::Source;
use crate::error::{Error, Result};

/// The last matrix of each family's classifier.
const CLASS_MATRICES: [&str; 4] = [
    "score.weight",
    "classifier.weight",
    "classifier.out_proj.weight",
    "classification_head.out_proj.weight",
];
const TOKEN_TABLES: [&str; 4] =
    ["embed_tokens.weight", "wte.weight", "word_embeddings.weight", "shared.weight"];

pub(super) struct Adapter {
    pub directory: Directory,
    pub weights: Weights,
    settings: Settings,
    /// Whole tensors: each one's name in the model, and in the adapter's file.
    replacements: BTreeMap<String, String>,
    /// By the module that they change.
    factors: BTreeMap<String, Factors>,
}

/// The names of the two matrices whose product is added.
#[derive(Default)]
struct Factors {
    down: String,
    up: String,
    of_embedding: bool,
}

impl Adapter {
    pub(super) fn open(directory: Directory) -> Result<Self> {
        let settings = Settings::read(&directory)?;
        let weights = Weights::open(&directory, &[directory.adapter_weights()?.to_owned()])?;
        let (mut replacements, mut factors) = (BTreeMap::new(), BTreeMap::<_, Factors>::new());
        for stored in weights.names().filter(|name| !name.contains(".original_module.")) {
            // PEFT's wrappers leave these in some names.
            let parts = stored.strip_prefix("base_model.model.").unwrap_or(stored).split('.');
            let parts =
                parts.filter(|part| !["base_layer", "default", "modules_to_save"].contains(part));
            let name = parts.collect::<Vec<_>>().join(".");
            let Some((module, factor)) = name.split_once(".lora_") else {
                replacements.insert(name, stored.to_owned());
                continue;
            };
            let factors = factors.entry(module.to_owned()).or_default();
            factors.of_embedding = factor.starts_with("embedding");
            match factor {
                "A.weight" | "embedding_A" => factors.down = stored.to_owned(),
                "B.weight" | "embedding_B" => factors.up = stored.to_owned(),
                _ => return Err(unsupported(format!("plain LoRA has no tensor such as {stored}"))),
            }
        }
        if replacements.is_empty() && factors.is_empty() {
            return Err(directory.damaged(directory.adapter_weights()?, "it has no tensors"));
        }
        Ok(Self { directory, weights, settings, replacements, factors })
    }

    /// The base as the settings name it.
    pub(super) fn base_name(&self) -> &str {
        &self.settings.base
    }

    /// An adapter from the hub is not `local`, and gets to name no folder of this machine.
    pub(super) fn base(&self, local: bool) -> Result<Source> {
        let name = self.base_name();
        // PEFT starts from the working directory. A path from the adapter survives a move.
        let folders = [Path::new(name).to_owned(), self.directory.path(name)];
        if let Some(folder) = folders.into_iter().find(|folder| local && folder.is_dir()) {
            return Ok(Source::Folder(folder));
        }
        if name.starts_with(['/', '.', '~'])
            || name.contains(['\\', ':'])
            || name.split('/').count() > 2
        {
            return Err(Error::Invalid(format!(
                "its base model was at {name} when it was trained. In a local copy of \
                 {ADAPTER_CONFIG}, set base_model_name_or_path to that model's folder or hub name"
            )));
        }
        let revision = self.settings.json["revision"].as_str().map(str::to_owned);
        Ok(Source::Hub { repo: name.to_owned(), revision })
    }

    /// Changes the base's `config.json` to describe the adapted model.
    pub(super) fn fit(&self, config: &mut Value) -> Result<()> {
        let rows = |stored: &String| self.weights.shape(stored)?.first().copied();
        let table = self.replacements.iter().find(|(name, _)| is_token_table(name));
        if let Some(tokens) = table.and_then(|(_, stored)| rows(stored)) {
            config["vocab_size"] = tokens.into();
        }
        let head = CLASS_MATRICES.iter().find_map(|&name| self.replacements.get(name));
        if head.is_some() || self.settings.json["task_type"] == "SEQ_CLS" {
            config["architectures"] = json!(["PeftModelForSequenceClassification"]);
        }
        let Some(head) = head else { return Ok(()) };
        // A tensor that can be read is no larger than its file, which bounds the labels below.
        self.weights.dtype(head)?;
        let classes = rows(head)
            .filter(|_| self.weights.shape(head).is_some_and(|shape| !shape.contains(&0)));
        let classes = classes.unwrap_or(0);
        // PEFT does not save the names of the classes, but some people put a config.json beside it.
        let named = [&self.directory.json(CONFIG)?["id2label"], &config["id2label"]]
            .into_iter()
            .find(|labels| labels.as_object().is_some_and(|labels| labels.len() == classes))
            .cloned();
        let numbered =
            || (0..classes).map(|class| (class.to_string(), format!("LABEL_{class}"))).collect();
        config["id2label"] = named.unwrap_or_else(numbered);
        config["num_labels"] = classes.into();
        Ok(())
    }

    /// All that decides what it does to a base, wherever that base is.
    pub(super) fn hash(&self, cache: &Path) -> Result<String> {
        let mut settings = self.settings.json.clone();
        settings["base_model_name_or_path"] = Value::Null;
        settings.sort_all_objects();
        Ok(seed::hash([&*self.weights.hash(cache)?, &settings.to_string()]))
    }
}

fn is_token_table(name: &str) -> bool {
    TOKEN_TABLES.iter().any(|table| name.ends_with(table))
}
