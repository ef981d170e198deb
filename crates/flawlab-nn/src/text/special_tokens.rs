//! The special tokens that a checkpoint's JSON files name.

use serde_json::Value;

use crate::error::{Error, Result};

/// The token that `tokenizer_config.json` gives for a role such as `bos_token`.
pub(super) fn named_token<'a>(tokenizer_config: &'a Value, role: &str) -> Option<&'a str> {
    tokenizer_config[role].as_str().or(tokenizer_config[role]["content"].as_str())
}

/// The tokens that a decoder starts from, according to the first of `configs` that names each.
pub(crate) fn decoder_start(configs: &[&Value]) -> Result<Vec<u32>> {
    let token =
        |key: &str| configs.iter().find_map(|config| u32::try_from(config[key].as_u64()?).ok());
    // T5 has no start token of its own, and uses its padding.
    let first =
        ["decoder_start_token_id", "bos_token_id", "pad_token_id"].into_iter().find_map(token);
    let mut start =
        vec![first.ok_or_else(|| Error::bad_config("it has no decoder_start_token_id"))?];
    start.extend(token("forced_bos_token_id"));
    Ok(start)
}
