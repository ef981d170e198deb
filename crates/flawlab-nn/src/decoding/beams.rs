//! Beam search, as Transformers does it with `length_penalty` 1 and no `early_stopping`.
//!
//! The beams are the newest nodes of one tree, so what they have in common is held once.

use flawlab_core::generator::Stop;

use super::Logits;
use crate::error::Result;
use crate::model::TokenTree;

/// A beam search that is under way.
pub(super) struct BeamSearch<'a> {
    width: usize,
    budget: usize,
    end_tokens: &'a [u32],
    tree: TokenTree,
    /// The beams that are still open, the likeliest first.
    beams: Vec<Beam>,
    /// The best `width` finished replies, the best first.
    finished: Vec<Hypothesis>,
}

#[derive(Default)]
struct Beam {
    node: usize,
    tokens: Vec<u32>,
    log_prob: f64,
}

/// A whole reply.
pub(super) struct Hypothesis {
    /// Its tokens, without the end token.
    pub reply: Vec<u32>,
    pub stop: Stop,
    /// How many tokens it took, with the end token.
    pub spent: usize,
    /// The log-probability per token.
    score: f64,
}

/// One way to extend a beam by a token.
struct Candidate {
    log_prob: f64,
    parent: usize,
    token: u32,
}

impl<'a> BeamSearch<'a> {
    pub(super) fn new(width: usize, budget: usize, end_tokens: &'a [u32]) -> Self {
        Self {
            width,
            budget,
            end_tokens,
            tree: TokenTree::default(),
            beams: vec![Beam::default()],
            finished: Vec::new(),
        }
    }

    pub(super) fn tree(&self) -> &TokenTree {
        &self.tree
    }

    /// Takes the logits after each beam. Returns the best reply once the search is over.
    pub(super) fn advance(
        &mut self,
        logits: &[Logits<'_>],
        has_stop_string: impl Fn(&[u32]) -> Result<bool>,
    ) -> Result<Option<Hypothesis>> {
        let candidates = self.candidates(logits);
        let parents = std::mem::take(&mut self.beams);
        let spent = parents[0].tokens.len() + 1;
        self.tree.keep_computed();
        for (rank, Candidate { log_prob, parent, token }) in candidates.into_iter().enumerate() {
            if self.beams.len() == self.width {
                break;
            }
            let ended = self.end_tokens.contains(&token);
            let mut reply = parents[parent].tokens.clone();
            if !ended {
                reply.push(token);
            }
            let stop = if ended || has_stop_string(&reply)? {
                Stop::Finished
            } else if spent >= self.budget {
                Stop::Length
            } else {
                let node = self.tree.child(parents[parent].node, token);
                self.beams.push(Beam { node, tokens: reply, log_prob });
                continue;
            };
            // The candidates past the width are only there to replace those that end.
            if rank < self.width {
                self.finished.push(Hypothesis {
                    reply,
                    stop,
                    spent,
                    score: log_prob / spent as f64,
                });
            }
        }
        self.finished.sort_by(|a, b| b.score.total_cmp(&a.score));
        self.finished.truncate(self.width);

        let to_beat = self.finished.get(self.width - 1).map_or(f64::MIN, |worst| worst.score);
        if self.beams.first().is_some_and(|best| best.log_prob / spent as f64 > to_beat) {
            return Ok(None);
        }
        Ok(Some(self.finished.swap_remove(0)))
    }

    /// This many candidates fill the width even if every beam could end with every end token.
    pub(super) fn candidates_wanted(&self) -> usize {
        self.width * (1 + self.end_tokens.len().max(1))
    }

    /// The likeliest ways to extend the beams, the best first.
    fn candidates(&self, logits: &[Logits<'_>]) -> Vec<Candidate> {
        let wanted = self.candidates_wanted();
        let mut candidates = Vec::new();
        for (index, (beam, logits)) in self.beams.iter().zip(logits).enumerate() {
            let tokens = logits.top_k(wanted).into_iter();
            candidates.extend(tokens.map(|token| Candidate {
                log_prob: beam.log_prob + logits.log_prob(token),
                parent: index,
                token,
            }));
        }
        candidates.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob));
        candidates.truncate(wanted);
        candidates
    }
}
