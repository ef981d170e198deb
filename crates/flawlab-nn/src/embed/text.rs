//! A request for activations, as tokens.

use std::ops::Range;

use flawlab_core::embedder::{Activations, EmbedRequest, Intervention, SEGMENT_TOKENS};
use flawlab_core::generator::{OutputConstraint, Request, Stop};

use crate::engine::shared_length;
use crate::error::{Error, RequestError, Result};
use crate::model::check_tokens;
use crate::outline::Outline;
use crate::text::{PromptEncoder, Vocabulary};

/// A request's tokens, and which of them are pooled.
pub(super) struct EmbedInput<'a> {
    pub index: usize,
    pub embed_request: &'a EmbedRequest,
    pub tokens: Vec<u32>,
    /// See [`crate::model::SequenceChunk::encoder_len`].
    pub encoder_len: usize,
    /// The tokens that hold a part of the marked bytes. There is always at least one.
    pub marked: Range<usize>,
    /// How many tokens stand for text outside the vocabulary.
    pub unknown: usize,
}

impl<'a> EmbedInput<'a> {
    /// Only a model that takes prompts has `prompts`.
    pub(super) fn new(
        index: usize,
        embed_request: &'a EmbedRequest,
        prompts: Option<&PromptEncoder>,
        vocabulary: &Vocabulary,
        outline: &Outline,
    ) -> Result<Self> {
        let (mut tokens, marked) = match prompts {
            Some(prompts) => in_prompt(embed_request, prompts)?,
            None => {
                let code = embed_request.messages.last().map_or("", |last| &last.content);
                let tokens = vocabulary.encode_text(code, outline.window)?.tokens;
                let end = tokens.len() - vocabulary.trailing().len();
                (tokens, vocabulary.leading().len()..end)
            }
        };
        // A tokenizer that puts nothing around a text gives no token for an empty one.
        if tokens.is_empty() {
            tokens.push(0);
        }
        check_tokens(&tokens, outline.vocab_size)?;
        let encoder_len = prompts.map_or(0, |prompts| prompts.encoder_tokens(&tokens));
        let unknown = vocabulary.unknown_in(&tokens);
        let mut text = Self { index, embed_request, tokens, encoder_len, marked, unknown };
        if text.marked.is_empty() {
            text.marked = text.end() - 1..text.end();
        }
        if let Some(Intervention::Inject { vectors, .. }) = &embed_request.change
            && vectors.len() != text.marked.len() * outline.shape.width
        {
            return Err(RequestError::PlaceholderSplit.into());
        }
        Ok(text)
    }

    /// How many of the tokens go through the stack that reads the text.
    pub(super) fn end(&self) -> usize {
        if self.encoder_len > 0 { self.encoder_len } else { self.tokens.len() }
    }

    /// What the text has left in a model, checked to be finite.
    pub(super) fn activations(
        &self,
        pooled: Vec<f32>,
        segment: Vec<f32>,
        log_probs: Vec<f64>,
    ) -> Result<Activations> {
        if !pooled.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite("activations"));
        }
        let (tokens, unknown_tokens) = (self.tokens.len() as u32, self.unknown as u32);
        Ok(Activations { pooled, segment, log_probs, tokens, unknown_tokens })
    }

    /// How many first tokens leave the same states and sums in both texts, if a decoder reads them.
    pub(super) fn shared_with(&self, other: &Self) -> usize {
        let (a, b) = (&self.marked, &other.marked);
        let is_alike =
            a.start == b.start && self.embed_request.change == other.embed_request.change;
        let marked_alike = if is_alike { a.end.min(b.end) } else { a.start.min(b.start) };
        let before_segments = self.end().min(other.end()).saturating_sub(SEGMENT_TOKENS);
        shared_length(&self.tokens, &other.tokens).min(marked_alike).min(before_segments)
    }
}

/// The request that scores a text's choices, if it has any.
pub(super) fn choice_request(text: &EmbedInput<'_>) -> Option<Request> {
    let choices = &text.embed_request.choices;
    let constraint = Some(OutputConstraint::Choice(choices.clone()));
    (!choices.is_empty()).then(|| Request { constraint, ..Request::default() })
}

pub(super) fn unanswerable(stop: Stop) -> RequestError {
    match stop {
        Stop::Refused(cause) | Stop::TooLong(cause) | Stop::Failed(cause) => {
            RequestError::ChoicesNotScored(cause)
        }
        Stop::Finished | Stop::Length => RequestError::NoRoomToAnswer,
    }
}

/// A chat template may move or trim what it is given, so offsets would be lost in it. The marked
/// tokens are those that change when a digit takes the place of the marked bytes.
fn in_prompt(
    embed_request: &EmbedRequest,
    prompts: &PromptEncoder,
) -> Result<(Vec<u32>, Range<usize>)> {
    let mut messages = embed_request.messages.clone();
    let tokens = prompts.encode(&messages)?;
    if let Some(last) = messages.last_mut()
        && let Some(marked) = last.content.get(embed_request.marked.clone()).map(str::trim)
    {
        let differs = |digit: &&str| !marked.starts_with(digit) && !marked.ends_with(digit);
        let digit = ["0", "1"].into_iter().find(differs).unwrap_or("2");
        last.content.replace_range(embed_request.marked.clone(), digit);
    }
    let without_marked = prompts.encode(&messages)?;
    let start = shared_length(&tokens, &without_marked);
    let from_the_end = tokens[start..].iter().rev().zip(without_marked[start..].iter().rev());
    let end = tokens.len() - from_the_end.take_while(|(a, b)| a == b).count();
    Ok((tokens, start..end))
}
