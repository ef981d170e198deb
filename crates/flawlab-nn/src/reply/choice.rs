//! A reply that is one of a few texts.

use flawlab_core::generator::Stop;

use super::logits::Sampler;
use super::probe::Probe;
use super::{Logits, Writer, Written};
use crate::error::Result;
use crate::model::Tree;

pub(super) struct Choice<'a> {
    choices: &'a [String],
    probe: Probe<'a>,
    sampler: Sampler,
}

impl<'a> Choice<'a> {
    /// `paths` has the tokens of each choice.
    pub(super) fn new(choices: &'a [String], paths: Vec<Vec<u32>>, sampler: Sampler) -> Self {
        Self { choices, probe: Probe::new(paths, None), sampler }
    }
}

impl Writer for Choice<'_> {
    fn tree(&self) -> &Tree {
        self.probe.tree()
    }

    fn advance(&mut self, _: &mut Vec<u32>, logits: &[Logits<'_>]) -> Result<Option<Written>> {
        Ok(self.probe.advance(logits).map(|log_probs| {
            let chosen = self.sampler.pick(log_probs.iter().copied());
            let (text, tokens) = (self.choices[chosen].clone(), self.probe.path(chosen).len());
            Written { text, stop: Stop::Finished, log_probs, tokens }
        }))
    }
}
