//! Constrained decoding of a reply that is one of a few texts.

use flawlab_core::generator::Stop;

use super::logits::Sampler;
use super::scorer::ContinuationScorer;
use super::{DecodingContext, DecodingStrategy, Generated, Logits, Needs};
use crate::error::Result;
use crate::model::TokenTree;

/// The strategy that scores each of the allowed texts, and picks one.
pub(super) struct ConstrainedChoice<'a> {
    choices: &'a [String],
    scorer: ContinuationScorer<'a>,
    sampler: Sampler,
}

impl<'a> ConstrainedChoice<'a> {
    /// `paths` has the tokens of each choice.
    pub(super) fn new(
        decoding: &'a DecodingContext,
        choices: &'a [String],
        paths: Vec<Vec<u32>>,
        sampler: Sampler,
    ) -> Self {
        // Unless it has to end there, `CWE-12` would always be likelier than `CWE-125`.
        let ends_in_digit = |choice: &String| choice.ends_with(|last: char| last.is_ascii_digit());
        let digits = || &decoding.prompts.vocabulary.number_tokens().starting_with_digit[..];
        let not_followed_by = choices.iter().all(ends_in_digit).then(digits);
        let scorer = ContinuationScorer::new(paths, not_followed_by, decoding.tree_nodes);
        Self { choices, scorer, sampler }
    }
}

impl DecodingStrategy for ConstrainedChoice<'_> {
    fn tree(&self) -> &TokenTree {
        self.scorer.tree()
    }

    fn needs(&self) -> Needs {
        Needs::Tree
    }

    fn advance(&mut self, _: &mut Vec<u32>, logits: &[Logits<'_>]) -> Result<Option<Generated>> {
        Ok(self.scorer.advance(logits).map(|log_probs| {
            let chosen = self.sampler.pick(log_probs.iter().copied());
            let text = self.choices[chosen].clone();
            let tokens = self.scorer.path(chosen).len();
            Generated { text, stop: Stop::Finished, log_probs, tokens }
        }))
    }
}
