//! The tokenizer, kept from reading special tokens in untrusted text.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use flawlab_core::generator::{Message, Role};
use serde::Deserialize;
use serde_json::Value;
use tokenizers::{
    AddedToken, Model, NormalizedString, OffsetReferential, OffsetType, PreTokenizedString,
    PreTokenizer, Tokenizer,
};

use super::named_token;
use crate::error::{Error, Result};

/// The bytes of text whose tokens are remembered.
const MOST_REMEMBERED: usize = 8 << 20;

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    /// The texts of the tokens that structure a chat.
    markup: Vec<String>,
    /// The token that every prompt starts with, where the tokenizer asks for one.
    start: Option<u32>,
    remembered: Mutex<Remembered>,
    number_tokens: OnceLock<NumberTokens>,
}

/// The tokens of the stretches between special tokens. Prompts repeat their examples, and each is
/// counted several times before it runs.
#[derive(Default)]
struct Remembered {
    /// By whether the text starts its prompt, which some tokenizers treat apart.
    tokens: HashMap<(bool, String), Vec<u32>>,
    bytes: usize,
}

/// The tokens that can go on with a list of numbers.
#[derive(Default)]
pub(crate) struct NumberTokens {
    pub starting_with_digit: Vec<u32>,
    pub starting_with_comma: Vec<u32>,
}

impl Vocabulary {
    /// From the text of `tokenizer.json` at `path`, and `tokenizer_config.json`.
    pub(crate) fn new(path: &Path, json: &str, settings: &Value) -> Result<Self> {
        let damaged = |cause: tokenizers::Error| Error::damaged(path, cause);
        // The library panics on some files that are not JSON.
        serde_json::from_str::<serde::de::IgnoredAny>(json)
            .map_err(|cause| damaged(cause.into()))?;
        let mut tokenizer = Tokenizer::from_bytes(json).map_err(damaged)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(damaged)?;
        let missing = tokens_only_in(settings, &tokenizer);
        tokenizer.add_tokens(missing).map_err(damaged)?;

        let id_of = |role| named_token(settings, role).and_then(|text| tokenizer.token_to_id(text));
        let sample = tokenizer.encode("a", true).map_err(damaged)?;
        let start = match (sample.get_special_tokens_mask(), sample.get_ids()) {
            ([1, _, ..], [first, ..]) => Some(*first),
            _ => id_of("bos_token").filter(|_| settings["add_bos_token"] == true),
        };
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let markup = added.filter(is_markup).map(|token| token.content).collect();
        let (remembered, number_tokens) = Default::default();
        Ok(Self { tokenizer, markup, start, remembered, number_tokens })
    }

    /// The tokens that end a reply. Each of `configs` may name one or several.
    pub(crate) fn end_tokens(&self, settings: &Value, configs: [&Value; 2]) -> Vec<u32> {
        let ids = configs.into_iter().flat_map(|config| match &config["eos_token_id"] {
            Value::Array(several) => several.as_slice(),
            one => std::slice::from_ref(one),
        });
        let own =
            named_token(settings, "eos_token").and_then(|end| self.tokenizer.token_to_id(end));
        ids.filter_map(|id| u32::try_from(id.as_u64()?).ok()).chain(own).collect()
    }

    /// Puts a guard character inside each special token's text, so that neither the template nor
    /// the tokenizer finds it. [`Self::encode_prompt`] takes the guards out again.
    pub(super) fn disarm(&self, messages: &[Message]) -> (Vec<Message>, Option<char>) {
        let mut messages = messages.to_vec();
        let present = |text: &&String| messages.iter().any(|turn| turn.content.contains(*text));
        let found: Vec<_> = self.markup.iter().filter(present).collect();
        if found.is_empty() {
            return (messages, None);
        }
        let used: HashSet<char> = messages.iter().flat_map(|turn| turn.content.chars()).collect();
        let mut private_use = ('\u{f0000}'..=char::MAX).rev();
        let guard = private_use.find(|letter| !used.contains(letter)).unwrap_or(char::MAX);
        for text in found {
            let mut guarded = text.clone();
            guarded.insert(text.ceil_char_boundary(1), guard);
            for turn in &mut messages {
                // Twice, for a text that overlaps itself.
                turn.content = turn.content.replace(text, &guarded).replace(text, &guarded);
            }
        }
        (messages, Some(guard))
    }

    pub(super) fn encode_prompt(&self, text: &str, guard: Option<char>) -> Result<Vec<u32>> {
        let mut tokens = self.encode(text, guard)?;
        // The template may have written the start token already.
        if let Some(start) = self.start.filter(|start| tokens.first() != Some(start)) {
            tokens.insert(0, start);
        }
        Ok(tokens)
    }

    /// The tokens of `text` in the middle of a document, where no space is put before it.
    pub(crate) fn encode_continuation(&self, text: &str) -> Result<Vec<u32>> {
        let encode = |text: &str| {
            let (turns, guard) = self.disarm(&[Message::new(Role::Assistant, text)]);
            self.encode(&turns[0].content, guard)
        };
        for anchor in ["\n", "0", ":"] {
            if let Some(tokens) =
                encode(&format!("{anchor}{text}"))?.strip_prefix(&*encode(anchor)?)
            {
                return Ok(tokens.to_vec());
            }
        }
        encode(text)
    }

    /// The text of a reply's tokens, without the special ones and with any space at its start.
    pub(crate) fn decode_continuation(&self, tokens: &[u32]) -> Result<String> {
        let anchor = self.tokenizer.token_to_id("0");
        let anchored: Vec<u32> = anchor.iter().chain(tokens).copied().collect();
        let text = self.tokenizer.decode(&anchored, true).map_err(failed)?;
        Ok(anchor.and_then(|_| text.strip_prefix('0')).unwrap_or(&text).to_owned())
    }

    pub(crate) fn number_tokens(&self) -> &NumberTokens {
        self.number_tokens.get_or_init(|| {
            let mut found = NumberTokens::default();
            for (text, id) in self.tokenizer.get_model().get_vocab() {
                match text.bytes().next() {
                    Some(b'0'..=b'9') => found.starting_with_digit.push(id),
                    Some(b',') => found.starting_with_comma.push(id),
                    _ => {}
                }
            }
            // The order of a sum decides its rounding.
            found.starting_with_comma.sort_unstable();
            found
        })
    }

    /// The library's own steps, with the guards taken out after the special tokens are found.
    fn encode(&self, text: &str, guard: Option<char>) -> Result<Vec<u32>> {
        let added = self.tokenizer.get_added_vocabulary();
        let mut parts = added.extract_and_normalize(self.tokenizer.get_normalizer(), text);
        let mut stretches = Vec::new();
        let encode_stretch = |_, stretch: NormalizedString| {
            stretches.push(self.encode_stretch(&stretch, guard)?);
            Ok([stretch])
        };
        parts.split(encode_stretch).map_err(failed)?;
        let mut stretches = stretches.into_iter();
        let mut tokens = Vec::new();
        for (_, _, special) in parts.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match special {
                Some(special) => tokens.extend(special.iter().map(|token| token.id)),
                None => tokens.extend(stretches.next().unwrap_or_default()),
            }
        }
        Ok(tokens)
    }

    fn encode_stretch(
        &self,
        stretch: &NormalizedString,
        guard: Option<char>,
    ) -> tokenizers::Result<Vec<u32>> {
        let text = stretch.get().chars().filter(|&letter| Some(letter) != guard).collect();
        let key: (bool, String) = (stretch.offsets_original().0 == 0, text);
        let remembered = || self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tokens) = remembered().tokens.get(&key) {
            return Ok(tokens.clone());
        }

        let mut stretch = stretch.clone();
        if let Some(guard) = guard {
            stretch.filter(|letter| letter != guard);
        }
        let mut words = PreTokenizedString::from(stretch);
        if let Some(splitter) = self.tokenizer.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut words)?;
        }
        let mut tokens = Vec::new();
        for (word, ..) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            tokens.extend(self.tokenizer.get_model().tokenize(word)?.iter().map(|token| token.id));
        }

        let mut remembered = remembered();
        if remembered.bytes > MOST_REMEMBERED {
            *remembered = Remembered::default();
        }
        remembered.bytes += key.1.len();
        remembered.tokens.insert(key, tokens.clone());
        Ok(tokens)
    }
}

fn failed(cause: tokenizers::Error) -> Error {
    Error::Invalid(format!("its tokenizer failed: {cause}"))
}

/// Some tokenizers do not mark their role tokens, or `<think>`, as special. Other added tokens,
/// such as runs of spaces, are ordinary text.
fn is_markup(token: &AddedToken) -> bool {
    let bracketed = matches!(token.content.as_bytes(), [b'<', _, .., b'>'] | [b'[', _, .., b']']);
    (token.special || bracketed) && token.content.chars().nth(1).is_some()
}

/// The added tokens that `tokenizer_config.json` has and `tokenizer.json` lacks, by id.
fn tokens_only_in(settings: &Value, tokenizer: &Tokenizer) -> Vec<AddedToken> {
    let listed = settings["added_tokens_decoder"].as_object().into_iter().flatten();
    let mut tokens: Vec<(u32, AddedToken)> = listed
        .filter_map(|(id, token)| Some((id.parse().ok()?, AddedToken::deserialize(token).ok()?)))
        .collect();
    let known = tokenizer.get_added_vocabulary().get_vocab();
    tokens.retain(|(_, token)| !known.contains_key(&token.content));
    tokens.sort_by_key(|&(id, _)| id);
    tokens.into_iter().map(|(_, token)| token).collect()
}
