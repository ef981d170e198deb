//! What is known of a model before it is loaded, whichever engine runs it.

use flawlab_core::embedder::Shape;

use crate::model::{ClassToken, Config, Head};

/// As much of an architecture as tokenising and decoding need.
#[derive(Debug, Clone)]
pub(crate) struct Outline {
    pub vocab_size: usize,
    /// The context window, in tokens.
    pub window: usize,
    /// The layers and the width of the stack that reads a text.
    pub shape: Shape,
    /// Whether the tokens that the head reads attend only to earlier ones.
    pub is_causal: bool,
    /// Whether a sequence's first tokens go to an encoder, and the rest to a decoder.
    pub has_encoder: bool,
    /// A model that writes has none.
    pub classes: Option<Classes>,
}

/// What a classifier chooses between, and for which token.
#[derive(Debug, Clone)]
pub(crate) struct Classes {
    /// The name of each output.
    pub labels: Vec<String>,
    pub token: ClassToken,
}

impl Outline {
    pub(crate) fn of(config: &Config) -> Self {
        let classes = match &config.head {
            Head::Classifier(head) => {
                Some(Classes { labels: head.labels.clone(), token: head.class_token })
            }
            Head::Lm(_) => None,
        };
        Self {
            vocab_size: config.vocab_size,
            window: config.window,
            shape: config.shape(),
            is_causal: config.is_causal(),
            has_encoder: config.encoder.is_some(),
            classes,
        }
    }

    /// Returns the sequence to run for a text's tokens, and how many of its tokens go to an
    /// [encoder](crate::model::SequenceChunk::encoder_len).
    pub(crate) fn sequence(&self, tokens: Vec<u32>) -> (Vec<u32>, usize) {
        let encoder_len = if self.has_encoder { tokens.len() } else { 0 };
        match &self.classes {
            Some(classes) => classes.token.sequence(tokens),
            None => (tokens, encoder_len),
        }
    }
}
