//! The names under which Transformers saves things, and which of them flawlab prefers.

use crate::error::{Error, Result};

pub(super) const CONFIG: &str = "config.json";
pub(super) const GENERATION: &str = "generation_config.json";
pub(super) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(super) const SPECIAL_TOKENS: &str = "special_tokens_map.json";
pub(super) const TEMPLATE: &str = "chat_template.jinja";
pub(crate) const ADDED_TOKENS: &str = "added_tokens.json";
/// Read where they exist.
pub(super) const OPTIONAL: [&str; 5] =
    [GENERATION, TOKENIZER_CONFIG, SPECIAL_TOKENS, TEMPLATE, ADDED_TOKENS];
/// The weights or an index of their shards, best first.
const WEIGHTS: [&str; 2] = ["model.safetensors", "model.safetensors.index.json"];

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

/// The files of a folder or a repository.
#[derive(Clone)]
pub(super) struct Listing(pub Vec<String>);

impl Listing {
    pub(super) fn has(&self, wanted: &str) -> bool {
        self.0.iter().any(|name| name == wanted)
    }

    /// Says from the names alone what keeps a model from running.
    pub(super) fn check(&self) -> Result<()> {
        if self.has("adapter_config.json") {
            let cause = "it is a PEFT adapter, which must first be merged into its base model";
            return Err(Error::Unsupported(cause.into()));
        }
        if !self.has(CONFIG) && !self.has_gguf() {
            return Err(Error::Invalid(format!("it has no {CONFIG}, so it is not a model")));
        }
        self.weights().map(drop)
    }

    fn has_gguf(&self) -> bool {
        self.0.iter().any(|name| name.ends_with(".gguf"))
    }

    pub(super) fn weights(&self) -> Result<&'static str> {
        WEIGHTS.into_iter().find(|name| self.has(name)).ok_or_else(|| {
            let found =
                if self.has_gguf() { "its weights are GGUF files" } else { "it has no weights" };
            let read = "model.safetensors or pytorch_model.bin, whole or sharded";
            Error::Unsupported(format!("{found}, and flawlab reads {read}"))
        })
    }

    pub(super) fn tokenizer(&self) -> Result<TokenizerFiles> {
        let present = |files: &TokenizerFiles| files.names().iter().all(|name| self.has(name));
        TokenizerFiles::BEST_FIRST.into_iter().find(present).ok_or_else(|| {
            Error::Invalid(
                "it has no tokenizer: tokenizer.json, vocab.json with merges.txt, vocab.txt or a \
                 sentencepiece model. Copy those files from the model that it was trained from"
                    .into(),
            )
        })
    }
}
