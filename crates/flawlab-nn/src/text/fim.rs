//! Fill-in-the-middle (FIM) prompts, which are bare code around a gap.

use super::Vocabulary;
use crate::error::{RequestError, Result};

/// The tokens before the prefix, before the suffix and before the middle: those of DeepSeek,
/// CodeLlama, StarCoder, SantaCoder and Qwen.
const SCHEMES: [[&str; 3]; 5] = [
    ["<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"],
    ["▁<PRE>", "▁<SUF>", "▁<MID>"],
    ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"],
    ["<fim-prefix>", "<fim-suffix>", "<fim-middle>"],
    ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"],
];
/// What ends a middle, besides the model's usual end.
const ENDS: [&str; 6] = [
    "▁<EOT>",
    "<｜end▁of▁sentence｜>",
    "<|endoftext|>",
    "<file_sep>",
    "<|file_sep|>",
    "<|fim_pad|>",
];

impl Vocabulary {
    /// The tokens before the prefix, the suffix and the middle, if the model has them.
    pub(crate) fn fim_tokens(&self) -> Option<Vec<u32>> {
        SCHEMES.iter().find_map(|scheme| scheme.iter().map(|mark| self.id(mark)).collect())
    }

    pub(crate) fn fim_end_tokens(&self) -> Vec<u32> {
        ENDS.iter().filter_map(|end| self.id(end)).collect()
    }

    /// Encodes the code around a gap. With nothing `after` it, or no FIM tokens, the model simply
    /// continues `before`.
    pub(super) fn encode_fim(&self, before: &str, after: &str) -> Result<Vec<u32>> {
        let (leading, prefix) = (self.leading(), self.encode_bare(before)?);
        match self.fim_tokens().filter(|_| !after.is_empty()).as_deref() {
            Some(&[first, second, third]) => Ok([
                leading,
                &[first],
                &prefix,
                &[second],
                &self.encode_continuation(after)?,
                &[third],
            ]
            .concat()),
            _ if leading.is_empty() && prefix.is_empty() => Err(RequestError::EmptyPrefix.into()),
            _ => Ok([leading, &prefix].concat()),
        }
    }
}
