//! The tokens that the settings put on top of a vocabulary.

use std::collections::BTreeMap;

use serde_json::Value;
use tokenizers::{AddedToken, Result, Tokenizer};

use super::TokenizerClass;

/// In the order in which Transformers gives them ids, if they have none.
const ROLES: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// Adds the tokens that come with an id: those of `tokenizer_config`, and those of
/// `added_tokens.json`.
pub(super) fn add_listed(
    tokenizer: &mut Tokenizer,
    tokenizer_config: &Value,
    added: &Value,
) -> Result<()> {
    fn entries(json: &Value) -> impl Iterator<Item = (&String, &Value)> {
        json.as_object().into_iter().flatten()
    }
    let plain = entries(added)
        .filter_map(|(text, id)| Some((id.as_u64()?, AddedToken::from(text.clone(), false))));
    let described = entries(&tokenizer_config["added_tokens_decoder"])
        .filter_map(|(id, token)| Some((id.parse().ok()?, described(token)?)));
    let mut listed: BTreeMap<u64, AddedToken> = plain.chain(described).collect();
    let known = tokenizer.get_added_vocabulary().get_vocab();
    listed.retain(|_, token| !known.contains_key(&token.content));

    tokenizer.add_tokens(listed.values().cloned())?;
    for (id, AddedToken { content, .. }) in listed {
        // The library numbers them itself. Another number would be another row of the weights.
        if let Some(given) = tokenizer.token_to_id(&content).filter(|&given| u64::from(given) != id)
        {
            return Err(format!("{content} is listed as token {id}, and comes at {given}").into());
        }
    }
    Ok(())
}

/// Marks the tokens that have a role as special, and adds those that the vocabulary lacks.
pub(super) fn add_special(
    tokenizer: &mut Tokenizer,
    tokenizer_config: &Value,
    class: TokenizerClass,
) -> Result<()> {
    let with_role = ROLES.into_iter().filter_map(|role| {
        described(&tokenizer_config[role])
            .or_else(|| Some(AddedToken::from(class.token(tokenizer_config, role)?, true)))
    });
    let further = ["additional_special_tokens", "extra_special_tokens"]
        .into_iter()
        .flat_map(|key| tokenizer_config[key].as_array().into_iter().flatten())
        .filter_map(|token| described(token).or(Some(AddedToken::from(token.as_str()?, true))));
    let tokens: Vec<_> = with_role.chain(further).map(|token| token.special(true)).collect();
    tokenizer.add_special_tokens(tokens).map(drop)
}

/// A token that is written as an object. Older files leave some of its fields out.
fn described(json: &Value) -> Option<AddedToken> {
    let token = AddedToken::from(json["content"].as_str()?, json["special"] == true);
    let normalized = json["normalized"].as_bool().unwrap_or(token.normalized);
    let token = token.lstrip(json["lstrip"] == true).rstrip(json["rstrip"] == true);
    Some(token.single_word(json["single_word"] == true).normalized(normalized))
}
