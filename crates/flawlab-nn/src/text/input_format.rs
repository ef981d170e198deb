//! How code is put before a fine-tuned model, which needs no prompt.

use super::{Encoded, Vocabulary};
use crate::error::{RequestError, Result};

/// The tokens that surround the code in a fine-tuned model's input, and the limit on its length.
#[derive(Debug, Clone)]
pub(crate) struct InputFormat {
    /// The longest input, counting the special tokens and those below.
    pub most_tokens: usize,
    /// What comes between the leading special tokens and the code.
    pub before: Vec<u32>,
    /// What comes after the trailing special tokens.
    pub after: Vec<u32>,
}

impl InputFormat {
    /// Refuses a limit that leaves no room for code.
    pub(crate) fn check(&self, vocabulary: &Vocabulary) -> Result<()> {
        let parts = [vocabulary.leading(), &self.before, vocabulary.trailing(), &self.after];
        if parts.iter().map(|part| part.len()).sum::<usize>() >= self.most_tokens {
            return Err(RequestError::NoRoomForCode { max_input: self.most_tokens }.into());
        }
        Ok(())
    }

    pub(crate) fn encode(&self, vocabulary: &Vocabulary, code: &str) -> Result<Encoded> {
        let room = self.most_tokens.saturating_sub(self.before.len() + self.after.len());
        let mut encoded = vocabulary.encode_text(code, room)?;
        let at = vocabulary.leading().len();
        encoded.tokens.splice(at..at, self.before.iter().copied());
        encoded.spans.splice(at..at, self.before.iter().map(|_| 0..0));
        encoded.tokens.extend(&self.after);
        Ok(encoded)
    }
}
