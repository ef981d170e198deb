//! A request under way.

use flawlab_core::Usage;
use flawlab_core::generator::Reply;

use super::queue::Job;
use crate::decoding::{DecodingStrategy, Generated, Logits, Needs, failed};
use crate::error::Result;
use crate::model::{SequenceChunk, TokenTree};

/// A request that is being prefilled or decoded, with its KV cache.
pub(super) struct Sequence<'a, Cache> {
    index: usize,
    strategy: Box<dyn DecodingStrategy + 'a>,
    /// The prompt, and the reply so far.
    tokens: Vec<u32>,
    prompt_length: usize,
    /// See [`SequenceChunk::encoder_len`].
    encoder_len: usize,
    prompt_done: bool,
    cache: Cache,
    /// How many of the tokens the cache holds.
    cached: usize,
    /// Its share of the time of the steps that it was in.
    seconds: f64,
    /// See [`Job::footprint`].
    pub footprint: usize,
}

impl<'a, Cache> Sequence<'a, Cache> {
    pub(super) fn new(job: Job<'a>, cache: Cache, cached: usize, encoder_len: usize) -> Self {
        Self {
            index: job.index,
            footprint: job.footprint(cached),
            prompt_length: job.prompt.len(),
            encoder_len,
            prompt_done: false,
            strategy: job.strategy,
            tokens: job.prompt,
            cache,
            cached,
            seconds: 0.0,
        }
    }

    pub(super) fn index(&self) -> usize {
        self.index
    }

    /// The prompt, and the reply so far.
    pub(super) fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub(super) fn encoder_len(&self) -> usize {
        self.encoder_len
    }

    pub(super) fn tree(&self) -> &TokenTree {
        self.strategy.tree()
    }

    pub(super) fn needs(&self) -> Needs {
        self.strategy.needs()
    }

    pub(super) fn add_time(&mut self, seconds: f64) {
        self.seconds += seconds;
    }

    /// The prompt while it is being prefilled, so that others with the same prefix can wait for it.
    pub(super) fn unfinished_prompt(&self) -> Option<&[u32]> {
        (!self.prompt_done && self.encoder_len == 0).then_some(&self.tokens)
    }

    /// The last token is the tree's root, so it is computed with the tree even if the cache has it.
    fn first_to_compute(&self) -> usize {
        self.cached.min(self.before_tree())
    }

    fn before_tree(&self) -> usize {
        self.tokens.len() - usize::from(!self.strategy.tree().keeps_root())
    }

    pub(super) fn rows_wanted(&self) -> usize {
        self.before_tree() - self.first_to_compute() + self.strategy.tree().new_nodes()
    }

    /// The next chunk to compute: at most `room` of the tokens that the cache lacks, and the tree
    /// if those are the last. An encoder's tokens come all at once.
    pub(super) fn chunk(&mut self, room: usize) -> SequenceChunk<'_, Cache> {
        self.cached = self.first_to_compute();
        let end = self.tokens.len().min(self.cached + room).max(self.encoder_len + 1);
        SequenceChunk {
            cache: &mut self.cache,
            encoder_len: self.encoder_len,
            cached: self.cached,
            tokens: &self.tokens[self.cached..end],
            tree: (end == self.tokens.len()).then(|| self.strategy.tree()),
        }
    }

    /// Notes that a chunk of `tokens` has run. If that ended a prompt that others can share,
    /// returns it and its cache.
    pub(super) fn computed(&mut self, tokens: usize, seconds: f64) -> Option<(&[u32], &Cache)> {
        self.cached += tokens;
        self.seconds += seconds;
        let just_done = !self.prompt_done && self.cached == self.prompt_length;
        self.prompt_done |= just_done;
        (just_done && self.encoder_len == 0).then_some((&self.tokens, &self.cache))
    }

    /// Takes the logits of the strategy's tree. Returns the reply once it is whole.
    pub(super) fn advance(&mut self, logits: Result<Vec<Logits<'_>>>) -> Option<Reply> {
        let generated = logits.and_then(|logits| self.strategy.advance(&mut self.tokens, &logits));
        let Generated { text, stop, log_probs, tokens } = match generated {
            Ok(generated) => generated?,
            Err(error) => Generated {
                text: String::new(),
                stop: failed(error),
                log_probs: Vec::new(),
                tokens: 0,
            },
        };
        let usage = Usage { input_tokens: self.prompt_length as u64, output_tokens: tokens as u64 };
        let (usage, seconds) = (Some(usage), self.seconds);
        Some(Reply { text, stop, log_probs, usage, seconds, ..Reply::default() })
    }
}
