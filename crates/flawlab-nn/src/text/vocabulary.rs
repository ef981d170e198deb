//! The tokenizer, kept from reading special tokens in untrusted text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use flawlab_core::generator::{Message, Role};
use parking_lot::Mutex;
use serde_json::Value;
use tokenizers::{
    AddedToken, AddedVocabulary, Model, NormalizedString, OffsetReferential, OffsetType,
    PreTokenizedString, PreTokenizer, Token, Tokenizer,
};

use super::special_tokens::named_token;
use super::tokenizer;
use crate::checkpoint::Checkpoint;
use crate::error::{Error, Result};

/// The most bytes of text whose tokens are cached.
const MOST_CACHED_BYTES: usize = 8 << 20;

/// A model's tokenizer, which never reads the text of a special token in a message as that token.
pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    /// The texts of the tokens that structure a chat.
    markup: Vec<String>,
    identity: String,
    /// The added tokens that plain text may hold: those that are not special.
    in_plain_text: AddedVocabulary,
    /// The special tokens that the model expects before a text, and after it.
    leading: Vec<u32>,
    trailing: Vec<u32>,
    unknown: Option<u32>,
    token_cache: Mutex<TokenCache>,
    number_tokens: OnceLock<NumberTokens>,
}

/// The tokens of the segments between special tokens. Prompts repeat their examples, and each
/// prompt is counted several times before it runs.
#[derive(Default)]
struct TokenCache {
    /// The key says whether the text starts its prompt, which some tokenizers treat differently.
    tokens: HashMap<(bool, String), Vec<u32>>,
    bytes: usize,
}

/// A text between the model's leading and trailing special tokens.
#[derive(Debug, PartialEq)]
pub(crate) struct Encoded {
    pub tokens: Vec<u32>,
    /// The bytes of the text that each token stands for: none for a special one.
    pub spans: Vec<Range<usize>>,
    /// How many bytes of the text the tokens cover, which is all unless it was cut.
    pub bytes_read: usize,
    /// How many tokens stand for text outside the vocabulary.
    pub unknown: usize,
}

/// The tokens that can go on with a list of numbers.
#[derive(Default)]
pub(crate) struct NumberTokens {
    pub starting_with_digit: Vec<u32>,
    pub starting_with_comma: Vec<u32>,
}

impl Vocabulary {
    pub(crate) fn read(checkpoint: &Checkpoint) -> Result<Self> {
        let tokenizer_config = checkpoint.tokenizer_config()?;
        let (tokenizer, identity) = tokenizer::read(checkpoint, &tokenizer_config)?;
        let id_of = |role| {
            named_token(&tokenizer_config, role).and_then(|text| tokenizer.token_to_id(text))
        };

        let sample = tokenizer.encode("a", true).map_err(Error::Tokenizer)?;
        let ids = sample.get_ids();
        let special = sample.get_special_tokens_mask();
        let start = special.iter().position(|&special| special == 0).unwrap_or(0);
        let end = special.iter().rposition(|&special| special == 0).map_or(0, |last| last + 1);
        let mut leading = ids[..start].to_vec();
        let trailing = ids[end..].to_vec();
        if leading.is_empty() && tokenizer_config["add_bos_token"] == true {
            leading.extend(id_of("bos_token"));
        }
        let usual_unknown = ["<unk>", "[UNK]"].iter().find_map(|text| tokenizer.token_to_id(text));

        let added = tokenizer.get_added_tokens_decoder().into_values();
        let mut in_plain_text = tokenizer.get_added_vocabulary().clone();
        in_plain_text.set_encode_special_tokens(true);
        Ok(Self {
            markup: added.filter(is_markup).map(|token| token.content).collect(),
            // GPT-2 has no unknown text, and gives its end token that role.
            unknown: id_of("unk_token")
                .or(usual_unknown)
                .filter(|&id| Some(id) != id_of("eos_token")),
            tokenizer,
            identity,
            in_plain_text,
            leading,
            trailing,
            token_cache: Mutex::default(),
            number_tokens: OnceLock::new(),
        })
    }

    /// A hash of all that decides the tokens.
    pub(crate) fn identity(&self) -> String {
        self.identity.clone()
    }

    pub(crate) fn id(&self, text: &str) -> Option<u32> {
        self.tokenizer.token_to_id(text)
    }

    /// As much of `text` as fits in `most_tokens`, which count the special tokens around it too.
    pub(crate) fn encode_text(&self, text: &str, most_tokens: usize) -> Result<Encoded> {
        let mut words =
            self.in_plain_text.extract_and_normalize(self.tokenizer.get_normalizer(), text);
        if let Some(splitter) = self.tokenizer.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut words).map_err(Error::Tokenizer)?;
        }
        words.tokenize(|word| self.tokenize(word.get())).map_err(Error::Tokenizer)?;
        let whole = words.into_encoding(None, 0, OffsetType::Byte).map_err(Error::Tokenizer)?;

        let room = most_tokens.saturating_sub(self.leading.len() + self.trailing.len());
        let kept = &whole.get_ids()[..room.min(whole.len())];
        let first_left_out = whole.get_offsets().get(room);
        let special = |tokens: &[u32]| vec![0..0; tokens.len()];
        let spans = whole.get_offsets()[..kept.len()].iter().map(|&(start, end)| start..end);
        Ok(Encoded {
            spans: [special(&self.leading), spans.collect(), special(&self.trailing)].concat(),
            tokens: [&self.leading, kept, &self.trailing].concat(),
            bytes_read: first_left_out.map_or(text.len(), |&(at, _)| text.floor_char_boundary(at)),
            unknown: self.unknown_in(kept),
        })
    }

    /// How many of `tokens` stand for text outside the vocabulary.
    pub(crate) fn unknown_in(&self, tokens: &[u32]) -> usize {
        tokens.iter().filter(|&&token| Some(token) == self.unknown).count()
    }

    /// The tokens that end a reply. Each of `configs` may name one or several.
    pub(crate) fn end_tokens(&self, tokenizer_config: &Value, configs: &[&Value]) -> Vec<u32> {
        let ids = configs.iter().flat_map(|config| match &config["eos_token_id"] {
            Value::Array(several) => several.as_slice(),
            one => std::slice::from_ref(one),
        });
        let of_tokenizer = named_token(tokenizer_config, "eos_token").and_then(|end| self.id(end));
        ids.filter_map(|id| u32::try_from(id.as_u64()?).ok()).chain(of_tokenizer).collect()
    }

    /// Puts a guard character inside each special token's text, so that neither the template nor
    /// the tokenizer finds it. [`Self::encode_prompt`] takes the guards out again.
    pub(super) fn escape_special_tokens(
        &self,
        messages: &[Message],
    ) -> (Vec<Message>, Option<char>) {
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
        let tokens = self.encode(text, guard)?;
        // The template may have written the start token already.
        Ok([&self.leading, tokens.strip_prefix(&*self.leading).unwrap_or(&tokens)].concat())
    }

    pub(crate) fn leading(&self) -> &[u32] {
        &self.leading
    }

    pub(crate) fn trailing(&self) -> &[u32] {
        &self.trailing
    }

    /// The tokens of `text` at the start of a document, with no special ones.
    pub(super) fn encode_bare(&self, text: &str) -> Result<Vec<u32>> {
        let (turns, guard) = self.escape_special_tokens(&[Message::new(Role::Assistant, text)]);
        self.encode(&turns[0].content, guard)
    }

    /// The tokens of `text` in the middle of a document, where no space is put before it.
    pub(crate) fn encode_continuation(&self, text: &str) -> Result<Vec<u32>> {
        for anchor in ["\n", "0", ":"] {
            let before = self.encode_bare(anchor)?;
            let joined = self.encode_bare(&format!("{anchor}{text}"))?;
            // A tokenizer that drops the anchor takes the text for a document's start.
            if let Some(tokens) = joined.strip_prefix(&*before).filter(|_| !before.is_empty()) {
                return Ok(tokens.to_vec());
            }
        }
        self.encode_bare(text)
    }

    /// The text of a reply's tokens, without the special ones and with any space at its start.
    pub(crate) fn decode_continuation(&self, tokens: &[u32]) -> Result<String> {
        let anchor = self.tokenizer.token_to_id("0");
        let anchored: Vec<u32> = anchor.iter().chain(tokens).copied().collect();
        let text = self.tokenizer.decode(&anchored, true).map_err(Error::Tokenizer)?;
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

    /// Runs the library's steps, and takes the guards out after the special tokens are found.
    fn encode(&self, text: &str, guard: Option<char>) -> Result<Vec<u32>> {
        let added = self.tokenizer.get_added_vocabulary();
        let mut parts = added.extract_and_normalize(self.tokenizer.get_normalizer(), text);
        let mut segments = Vec::new();
        let encode_segment = |_, segment: NormalizedString| {
            segments.push(self.encode_segment(&segment, guard)?);
            Ok([segment])
        };
        parts.split(encode_segment).map_err(Error::Tokenizer)?;
        let mut segments = segments.into_iter();
        let mut tokens = Vec::new();
        for (_, _, special) in parts.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match special {
                Some(special) => tokens.extend(special.iter().map(|token| token.id)),
                None => tokens.extend(segments.next().unwrap_or_default()),
            }
        }
        Ok(tokens)
    }

    fn encode_segment(
        &self,
        segment: &NormalizedString,
        guard: Option<char>,
    ) -> tokenizers::Result<Vec<u32>> {
        let text: String = segment.get().chars().filter(|&letter| Some(letter) != guard).collect();
        let (start, _) = segment.offsets_original();
        let length = text.len();
        let key = (start == 0, text);
        if let Some(tokens) = self.token_cache.lock().tokens.get(&key) {
            return Ok(tokens.clone());
        }

        let mut segment = segment.clone();
        if let Some(guard) = guard {
            segment.filter(|letter| letter != guard);
        }
        let mut words = PreTokenizedString::from(segment);
        if let Some(splitter) = self.tokenizer.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut words)?;
        }
        let mut tokens = Vec::new();
        for (word, ..) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            tokens.extend(self.tokenize(word)?.iter().map(|token| token.id));
        }

        let mut token_cache = self.token_cache.lock();
        if token_cache.bytes > MOST_CACHED_BYTES {
            *token_cache = TokenCache::default();
        }
        token_cache.bytes += length;
        token_cache.tokens.insert(key, tokens.clone());
        Ok(tokens)
    }

    /// Tokenises one word. A unigram model has the special tokens among its pieces and finds them
    /// inside a word, so those are split in two.
    fn tokenize(&self, word: &str) -> tokenizers::Result<Vec<Token>> {
        let model = self.tokenizer.get_model();
        let added = self.tokenizer.get_added_vocabulary();
        let mut tokens = Vec::new();
        for token in model.tokenize(word)? {
            let (start, end) = token.offsets;
            let text = word.get(start..end).filter(|text| added.is_special_token(text));
            let Some(text) = text.filter(|text| self.id(text) == Some(token.id)) else {
                tokens.push(token);
                continue;
            };
            let cut = start + text.ceil_char_boundary(1);
            for (from, to) in [(start, cut), (cut, end)] {
                for part in model.tokenize(&word[from..to])? {
                    let (part_start, part_end) = part.offsets;
                    tokens.push(Token { offsets: (from + part_start, from + part_end), ..part });
                }
            }
        }
        Ok(tokens)
    }
}

/// Some tokenizers do not mark their role tokens, or `<think>`, as special. Other added tokens,
/// such as runs of spaces, are ordinary text.
fn is_markup(token: &AddedToken) -> bool {
    let bracketed = matches!(token.content.as_bytes(), [b'<', _, .., b'>'] | [b'[', _, .., b']']);
    (token.special || bracketed) && token.content.chars().nth(1).is_some()
}
