//! From messages to tokens, and from tokens to a reply's text.

mod fim;
mod input_format;
mod special_tokens;
mod template;
mod tokenizer;
mod vocabulary;

use flawlab_core::generator::{Message, Request};
use serde_json::Value;

pub(crate) use input_format::InputFormat;
pub(crate) use special_tokens::decoder_start;
use template::PromptFormat;
pub(crate) use vocabulary::{Encoded, NumberTokens, Vocabulary};

use crate::error::Result;

/// Turns messages into a model's input tokens.
pub(crate) struct PromptEncoder {
    pub vocabulary: Vocabulary,
    format: PromptFormat,
    /// For a model with an encoder, the tokens that its decoder starts from.
    decoder_start: Option<Vec<u32>>,
    /// For a fine-tuned model, this replaces the prompt format, and each message is bare code.
    pub input_format: Option<InputFormat>,
}

impl PromptEncoder {
    /// `tokenizer_config` is `tokenizer_config.json`.
    pub(crate) fn new(
        vocabulary: Vocabulary,
        template: Option<&str>,
        tokenizer_config: &Value,
    ) -> Result<Self> {
        Ok(Self {
            vocabulary,
            format: PromptFormat::new(template, tokenizer_config)?,
            decoder_start: None,
            input_format: None,
        })
    }

    /// Makes each prompt a whole text followed by `decoder_start`, and each reply a text of its
    /// own.
    pub(crate) fn for_encoder(self, decoder_start: Vec<u32>) -> Self {
        Self { decoder_start: Some(decoder_start), ..self }
    }

    /// How many of a prompt's first tokens are for an encoder.
    pub(crate) fn encoder_tokens(&self, prompt: &[u32]) -> usize {
        self.decoder_start.as_ref().map_or(0, |start| prompt.len().saturating_sub(start.len()))
    }

    pub(crate) fn render(&self, messages: &[Message]) -> Result<String> {
        self.format.render(messages)
    }

    pub(crate) fn replaces_system(&self) -> bool {
        self.format.replaces_system()
    }

    pub(crate) fn takes_instructions(&self) -> bool {
        matches!(self.format, PromptFormat::Template(_)) || self.decoder_start.is_some()
    }

    pub(crate) fn encode_request(&self, request: &Request) -> Result<Vec<u32>> {
        match request.gap().filter(|_| self.decoder_start.is_none()) {
            Some([before, after]) => self.vocabulary.encode_fim(before, after),
            None => self.encode(&request.messages),
        }
    }

    pub(crate) fn encode(&self, messages: &[Message]) -> Result<Vec<u32>> {
        if let Some((input_format, code)) = self.input_format.as_ref().zip(messages.last()) {
            let mut tokens = input_format.encode(&self.vocabulary, &code.content)?.tokens;
            tokens.extend(self.decoder_start.iter().flatten());
            return Ok(tokens);
        }
        let (messages, guard) = self.vocabulary.escape_special_tokens(messages);
        let mut tokens = self.vocabulary.encode_prompt(&self.format.render(&messages)?, guard)?;
        if let Some(decoder_start) = &self.decoder_start {
            if !tokens.ends_with(self.vocabulary.trailing()) {
                tokens.extend(self.vocabulary.trailing());
            }
            tokens.extend(decoder_start);
        }
        Ok(tokens)
    }

    /// The tokens of a reply that starts with `text`, spaced as the model expects it.
    pub(crate) fn encode_reply(&self, text: &str) -> Result<Vec<u32>> {
        if let Some(decoder_start) = &self.decoder_start {
            // BART and CodeT5 are trained to write `<s>` first.
            let leading = self.vocabulary.leading();
            let leading = if decoder_start.ends_with(leading) { &[] } else { leading };
            return Ok([leading, &self.vocabulary.encode_bare(text)?].concat());
        }
        self.vocabulary.encode_continuation(&format!("{}{text}", self.format.reply_lead()))
    }
}
