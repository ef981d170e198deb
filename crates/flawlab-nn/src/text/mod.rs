//! From messages to tokens, and from tokens to a reply's text.

mod template;
mod vocabulary;

use flawlab_core::generator::Message;
use serde_json::Value;

use template::Layout;
pub(crate) use vocabulary::{NumberTokens, Vocabulary};

use crate::error::Result;

pub(crate) struct Chat {
    pub vocabulary: Vocabulary,
    layout: Layout,
}

impl Chat {
    /// `settings` is `tokenizer_config.json`.
    pub(crate) fn new(
        vocabulary: Vocabulary,
        template: Option<&str>,
        settings: &Value,
    ) -> Result<Self> {
        Ok(Self { vocabulary, layout: Layout::new(template, settings)? })
    }

    pub(crate) fn render(&self, messages: &[Message]) -> Result<String> {
        self.layout.render(messages)
    }

    pub(crate) fn encode(&self, messages: &[Message]) -> Result<Vec<u32>> {
        let (messages, guard) = self.vocabulary.disarm(messages);
        self.vocabulary.encode_prompt(&self.layout.render(&messages)?, guard)
    }

    /// The tokens of a reply that starts with `text`, spaced as the model expects it.
    pub(crate) fn encode_reply(&self, text: &str) -> Result<Vec<u32>> {
        self.vocabulary.encode_continuation(&format!("{}{text}", self.layout.reply_lead()))
    }
}

/// The token that `tokenizer_config.json` gives for a role such as `bos_token`.
fn named_token<'a>(settings: &'a Value, role: &str) -> Option<&'a str> {
    settings[role].as_str().or(settings[role]["content"].as_str())
}
