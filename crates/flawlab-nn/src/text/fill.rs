//! Prompts that are bare code around a gap.

use super::Vocabulary;
use crate::error::{Error, Result};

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
    pub(crate) fn fill_marks(&self) -> Option<Vec<u32>> {
        SCHEMES.iter().find_map(|scheme| scheme.iter().map(|mark| self.id(mark)).collect())
    }

    pub(crate) fn fill_ends(&self) -> Vec<u32> {
        ENDS.iter().filter_map(|end| self.id(end)).collect()
    }

    /// With nothing `after`, or no marks for it, the model simply goes on from `before`.
    pub(super) fn encode_gap(&self, before: &str, after: &str) -> Result<Vec<u32>> {
        let (leading, prefix) = (self.leading(), self.encode_bare(before)?);
        match self.fill_marks().filter(|_| !after.is_empty()).as_deref() {
            Some(&[first, second, third]) => Ok([
                leading,
                &[first],
                &prefix,
                &[second],
                &self.encode_continuation(after)?,
                &[third],
            ]
            .concat()),
            _ if leading.is_empty() && prefix.is_empty() => {
                Err(Error::Invalid("there is no code to go on from".into()))
            }
            _ => Ok([leading, &prefix].concat()),
        }
    }
}
