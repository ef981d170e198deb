//! The names under which Transformers saves things, and which of them flawlab prefers.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use flawlab_run::trained::{GROUPS, RECORD};

use super::Directory;
use crate::error::{CheckpointError, Result, Unsupported};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const GENERATION: &str = "generation_config.json";
pub(super) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(super) const SPECIAL_TOKENS: &str = "special_tokens_map.json";
pub(super) const TEMPLATE: &str = "chat_template.jinja";
pub(crate) const ADDED_TOKENS: &str = "added_tokens.json";
pub(crate) const ADAPTER_CONFIG: &str = "adapter_config.json";
/// The files that are read if they exist.
pub(super) const OPTIONAL: [&str; 7] =
    [GENERATION, TOKENIZER_CONFIG, SPECIAL_TOKENS, TEMPLATE, ADDED_TOKENS, RECORD, GROUPS];
/// The weights or an index of their shards, best first.
pub(crate) const WEIGHTS: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];
pub(crate) const ADAPTER_WEIGHTS: [&str; 2] = ["adapter_model.safetensors", "adapter_model.bin"];

/// The files that a tokenizer can be published as.
#[derive(Clone, Copy)]
pub(crate) enum TokenizerFiles {
    Whole(&'static str),
    Merges { vocabulary: &'static str, merges: &'static str },
    SentencePiece(&'static str),
    WordPieces(&'static str),
}

impl TokenizerFiles {
    const BEST_FIRST: [Self; 6] = [
        Self::Whole("tokenizer.json"),
        Self::Merges { vocabulary: "vocab.json", merges: "merges.txt" },
        Self::SentencePiece("tokenizer.model"),
        Self::SentencePiece("spiece.model"),
        Self::SentencePiece("sentencepiece.bpe.model"),
        Self::WordPieces("vocab.txt"),
    ];

    pub(crate) fn names(self) -> Vec<&'static str> {
        match self {
            Self::Merges { vocabulary, merges } => vec![vocabulary, merges],
            Self::Whole(name) | Self::SentencePiece(name) | Self::WordPieces(name) => vec![name],
        }
    }
}

impl Directory {
    /// Checks by the names of its files alone that this is a model.
    pub(super) fn check_is_model(&self) -> Result<()> {
        if !self.lists(CONFIG) && !self.lists_gguf() {
            if self.lists(ADAPTER_CONFIG) {
                return Err(CheckpointError::BaseIsAdapter.into());
            }
            return Err(CheckpointError::NoConfig.into());
        }
        self.weights().map(drop)
    }

    /// The names of its Python files, in order.
    pub(super) fn code_names(&self) -> Vec<&str> {
        let names = self.names.iter().map(String::as_str);
        let mut code =
            Vec::from_iter(names.filter(|name| name.ends_with(".py") && !name.contains('/')));
        code.sort_unstable();
        code
    }

    /// Whether its config names classes of its own.
    pub(super) fn names_own_classes(&self) -> Result<bool> {
        Ok(self.json(CONFIG)?["auto_map"].as_object().is_some_and(|classes| !classes.is_empty()))
    }

    fn lists_gguf(&self) -> bool {
        self.names.iter().any(|name| name.ends_with(".gguf"))
    }

    /// Whether this is an adapter. A merged model can have its adapter's config left beside it.
    pub(super) fn is_adapter(&self) -> bool {
        self.lists(ADAPTER_CONFIG) && (self.adapter_weights().is_ok() || self.weights().is_err())
    }

    pub(super) fn adapter_weights(&self) -> Result<&'static str> {
        ADAPTER_WEIGHTS
            .into_iter()
            .find(|name| self.lists(name))
            .ok_or_else(|| CheckpointError::NoAdapterWeights { expected: &ADAPTER_WEIGHTS }.into())
    }

    pub(super) fn tokenizer(&self) -> Option<TokenizerFiles> {
        let present = |files: &TokenizerFiles| files.names().iter().all(|name| self.lists(name));
        TokenizerFiles::BEST_FIRST.into_iter().find(present)
    }

    /// The file that holds the weights, or their index.
    pub(super) fn weights(&self) -> Result<&'static str> {
        WEIGHTS.into_iter().find(|name| self.lists(name)).ok_or_else(|| {
            let cause =
                if self.lists_gguf() { Unsupported::GgufWeights } else { Unsupported::NoWeights };
            cause.into()
        })
    }

    /// The names of the files that hold the weights, in order.
    pub(super) fn weight_files(&self) -> Result<Vec<String>> {
        let entry = self.weights()?;
        if !entry.ends_with(".json") {
            return Ok(vec![entry.to_owned()]);
        }
        let damaged = |cause| self.damaged(entry, cause);
        let index = self.json(entry)?;
        let locations = index["weight_map"].as_object().filter(|locations| !locations.is_empty());
        let mut files = BTreeSet::new();
        for file in locations.ok_or_else(|| damaged("it has no weight_map".to_owned()))?.values() {
            let inside = |name: &&str| {
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
            };
            let name = file.as_str().filter(inside);
            files.insert(name.ok_or_else(|| damaged(format!("{file} is not in the folder")))?);
        }
        Ok(files.into_iter().map(str::to_owned).collect())
    }
}
