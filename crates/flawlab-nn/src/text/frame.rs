//! How code is put before a fine-tuned model, which needs no prompt.

use super::{Encoded, Vocabulary};
use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub(crate) struct Frame {
    /// With the special tokens and those below.
    pub most_tokens: usize,
    /// What comes between the leading special tokens and the code.
    pub before: Vec<u32>,
    pub after: Vec<u32>,
}

impl Frame {
    pub(crate) fn check(&self, vocabulary: &Vocabulary) -> Result<()> {
        let parts = [vocabulary.leading(), &self.before, vocabulary.trailing(), &self.after];
        if parts.iter().map(|part| part.len()).sum::<usize>() >= self.most_tokens {
            return Err(Error::Invalid(format!(
                "{} tokens leave no room for code: raise --max-input",
                self.most_tokens
            )));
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
