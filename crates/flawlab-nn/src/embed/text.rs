//! A stimulus as tokens.

use std::ops::Range;

use flawlab_core::embedder::{Change, SEGMENT_TOKENS, Stimulus};

use crate::engine::shared_length;
use crate::error::{Error, Result};
use crate::model::Config;
use crate::text::{Chat, Vocabulary};

pub(super) struct Text<'a> {
    pub index: usize,
    pub stimulus: &'a Stimulus,
    pub tokens: Vec<u32>,
    /// See [`crate::model::Piece::source`].
    pub source: usize,
    /// The tokens that hold a part of the marked bytes; at least one.
    pub marked: Range<usize>,
    pub unknown: usize,
}

impl<'a> Text<'a> {
    /// A model that takes prompts has a `chat`.
    pub(super) fn new(
        index: usize,
        stimulus: &'a Stimulus,
        chat: Option<&Chat>,
        vocabulary: &Vocabulary,
        config: &Config,
    ) -> Result<Self> {
        let (mut tokens, marked) = match chat {
            Some(chat) => in_prompt(stimulus, chat)?,
            None => {
                let code = stimulus.messages.last().map_or("", |last| &last.content);
                let tokens = vocabulary.encode_text(code, config.window)?.tokens;
                let end = tokens.len() - vocabulary.trailing().len();
                (tokens, vocabulary.leading().len()..end)
            }
        };
        // A tokenizer that puts nothing around a text gives no token for an empty one.
        if tokens.is_empty() {
            tokens.push(0);
        }
        if let Some(token) = tokens.iter().find(|&&token| token as usize >= config.vocabulary) {
            return Err(Error::Invalid(format!("the weights lack the tokenizer's token {token}")));
        }
        let source = chat.map_or(0, |chat| chat.encoder_tokens(&tokens));
        let unknown = vocabulary.unknown_in(&tokens);
        let mut text = Self { index, stimulus, tokens, source, marked, unknown };
        if text.marked.is_empty() {
            text.marked = text.end() - 1..text.end();
        }
        if let Some(Change::Inject { vectors, .. }) = &stimulus.change
            && vectors.len() != text.marked.len() * config.shape().width
        {
            let cause = "its tokenizer does not read each placeholder as one token";
            return Err(Error::Invalid(cause.into()));
        }
        Ok(text)
    }

    /// How many of the tokens go through the stack that reads the text.
    pub(super) fn end(&self) -> usize {
        if self.source > 0 { self.source } else { self.tokens.len() }
    }

    /// How many first tokens leave the same states and sums in both texts, if a decoder reads them.
    pub(super) fn shared_with(&self, other: &Self) -> usize {
        let (a, b) = (&self.marked, &other.marked);
        let is_alike = a.start == b.start && self.stimulus.change == other.stimulus.change;
        let marked_alike = if is_alike { a.end.min(b.end) } else { a.start.min(b.start) };
        let before_segments = self.end().min(other.end()).saturating_sub(SEGMENT_TOKENS);
        shared_length(&self.tokens, &other.tokens).min(marked_alike).min(before_segments)
    }
}

/// A chat template may move or trim what it is given, so offsets would be lost in it. The marked
/// tokens are those that change when a digit takes the place of the marked bytes.
fn in_prompt(stimulus: &Stimulus, chat: &Chat) -> Result<(Vec<u32>, Range<usize>)> {
    let mut messages = stimulus.messages.clone();
    let tokens = chat.encode(&messages)?;
    if let Some(last) = messages.last_mut()
        && let Some(marked) = last.content.get(stimulus.marked.clone()).map(str::trim)
    {
        let differs = |digit: &&str| !marked.starts_with(digit) && !marked.ends_with(digit);
        let digit = ["0", "1"].into_iter().find(differs).unwrap_or("2");
        last.content.replace_range(stimulus.marked.clone(), digit);
    }
    let frame = chat.encode(&messages)?;
    let start = shared_length(&tokens, &frame);
    let from_the_end = tokens[start..].iter().rev().zip(frame[start..].iter().rev());
    let end = tokens.len() - from_the_end.take_while(|(a, b)| a == b).count();
    Ok((tokens, start..end))
}
