//! PEFT's LoRA adapters, which are added to their base model's tensors as those are read.

mod config;
mod plans;

use std::collections::BTreeMap;
use std::path::Path;

use flawlab_core::seed;
use serde_json::{Value, json};

pub(super) use self::config::AdapterConfig;
pub(super) use self::plans::{LoraDelta, Origin, TensorPlan};

use super::Directory;
use super::listing::CONFIG;
use super::weights::Weights;
use crate::error::{CheckpointError, Result, UnsupportedAdapter};
use crate::options::ModelSource;

/// The names of the output matrix of each family's classification head.
const CLASS_MATRICES: [&str; 4] = [
    "score.weight",
    "classifier.weight",
    "classifier.out_proj.weight",
    "classification_head.out_proj.weight",
];
/// How the names of token embeddings end.
const TOKEN_TABLES: [&str; 4] =
    ["embed_tokens.weight", "wte.weight", "word_embeddings.weight", "shared.weight"];

/// A PEFT adapter's files, with its tensors sorted by what they do.
pub(super) struct Adapter {
    pub directory: Directory,
    pub weights: Weights,
    settings: AdapterConfig,
    /// The tensors that replace the base's. Each name in the model maps to the name in the
    /// adapter's file.
    replacements: BTreeMap<String, String>,
    /// The LoRA factors, by the module that they change.
    factors: BTreeMap<String, Factors>,
    /// A tensor that plain LoRA does not have, if there is one.
    other_tensor: Option<String>,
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
        let settings = AdapterConfig::read(&directory)?;
        let weights = Weights::open(&directory, &[directory.adapter_weights()?.to_owned()])?;
        let (mut replacements, mut factors) = (BTreeMap::new(), BTreeMap::<_, Factors>::new());
        let mut other_tensor = None;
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
                _ => other_tensor = Some(stored.to_owned()),
            }
        }
        if replacements.is_empty() && factors.is_empty() {
            return Err(directory.damaged(directory.adapter_weights()?, "it has no tensors"));
        }
        Ok(Self { directory, weights, settings, replacements, factors, other_tensor })
    }

    /// Refuses an adapter that is more than a sum of low-rank products.
    pub(super) fn check_is_plain(&self) -> Result<()> {
        self.settings.check_is_plain()?;
        match &self.other_tensor {
            Some(tensor) => Err(UnsupportedAdapter::Tensor(tensor.clone()).into()),
            None => Ok(()),
        }
    }

    /// The base model as `adapter_config.json` names it.
    pub(super) fn base_name(&self) -> &str {
        &self.settings.base
    }

    /// Where the base model is. Only a `local` adapter may name a folder on this machine.
    pub(super) fn base(&self, local: bool) -> Result<ModelSource> {
        let name = self.base_name();
        // PEFT starts from the working directory. A path from the adapter survives a move.
        let folders = [Path::new(name).to_owned(), self.directory.path(name)];
        if let Some(folder) = folders.into_iter().find(|folder| local && folder.is_dir()) {
            return Ok(ModelSource::Folder(folder));
        }
        if name.starts_with(['/', '.', '~'])
            || name.contains(['\\', ':'])
            || name.split('/').count() > 2
        {
            return Err(CheckpointError::BaseMoved { path: name.to_owned() }.into());
        }
        let revision = self.settings.json["revision"].as_str().map(str::to_owned);
        Ok(ModelSource::Hub { repo: name.to_owned(), revision })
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

    /// A hash of all that the adapter does to a base, wherever that base is.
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
