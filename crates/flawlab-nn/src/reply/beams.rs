//! Beam search, as Transformers does it with `length_penalty` 1 and no `early_stopping`.
//!
//! The beams are the newest nodes of one tree, so what they have in common is held once.

use flawlab_core::generator::Stop;

use super::Logits;
use crate::error::Result;
use crate::model::Tree;

pub(super) struct Search<'a> {
    width: usize,
    budget: usize,
    end_tokens: &'a [u32],
    tree: Tree,
    /// The likeliest first.
    beams: Vec<Beam>,
    /// At most `width`, the best first, each with its log-probability per token.
    finished: Vec<(f64, Ended)>,
}

#[derive(Default)]
struct Beam {
    node: usize,
    tokens: Vec<u32>,
    log_prob: f64,
}

/// A whole reply.
pub(super) struct Ended {
    /// Without the end token.
    pub reply: Vec<u32>,
    pub stop: Stop,
    /// With the end token.
    pub spent: usize,
}

impl<'a> Search<'a> {
    pub(super) fn new(width: usize, budget: usize, end_tokens: &'a [u32]) -> Self {
        let (tree, finished) = Default::default();
        Self { width, budget, end_tokens, tree, beams: vec![Beam::default()], finished }
    }

    pub(super) fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Takes the logits after each beam. Returns the best reply once the search is over.
    pub(super) fn advance(
        &mut self,
        logits: &[Logits<'_>],
        has_stop_string: impl Fn(&[u32]) -> Result<bool>,
    ) -> Result<Option<Ended>> {
        let candidates = self.candidates(logits);
        let parents = std::mem::take(&mut self.beams);
        let spent = parents[0].tokens.len() + 1;
        self.tree.keep_computed();
        for (rank, (log_prob, parent, token)) in candidates.into_iter().enumerate() {
            if self.beams.len() == self.width {
                break;
            }
            let ended = self.end_tokens.contains(&token);
            let mut reply = parents[parent].tokens.clone();
            reply.extend((!ended).then_some(token));
            let stop = match ended || has_stop_string(&reply)? {
                true => Stop::Finished,
                false if spent >= self.budget => Stop::Length,
                false => {
                    let node = self.tree.child(parents[parent].node, token);
                    self.beams.push(Beam { node, tokens: reply, log_prob });
                    continue;
                }
            };
            // The candidates past the width are only there to replace those that end.
            if rank < self.width {
                self.finished.push((log_prob / spent as f64, Ended { reply, stop, spent }));
            }
        }
        self.finished.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.finished.truncate(self.width);

        let to_beat = self.finished.get(self.width - 1).map_or(f64::MIN, |&(score, _)| score);
        if self.beams.first().is_some_and(|best| best.log_prob / spent as f64 > to_beat) {
            return Ok(None);
        }
        Ok(Some(self.finished.swap_remove(0).1))
    }

    /// The likeliest ways to go on: each one's log-probability, beam and token.
    fn candidates(&self, logits: &[Logits<'_>]) -> Vec<(f64, usize, u32)> {
        // Enough to fill the width if every beam could end with every end token.
        let wanted = self.width * (1 + self.end_tokens.len().max(1));
        let mut candidates = Vec::new();
        for (index, (beam, logits)) in self.beams.iter().zip(logits).enumerate() {
            let tokens = logits.likeliest(wanted).into_iter();
            candidates
                .extend(tokens.map(|token| (beam.log_prob + logits.log_prob(token), index, token)));
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        candidates.truncate(wanted);
        candidates
    }
}
