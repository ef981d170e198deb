//! A request under way.

use flawlab_core::Usage;
use flawlab_core::generator::Reply;

use super::queue::Job;
use crate::error::Result;
use crate::model::Piece;
use crate::reply::{Logits, Writer, Written, failed};

pub(super) struct Sequence<'a, Cache> {
    index: usize,
    writer: Box<dyn Writer + 'a>,
    /// The prompt, and the reply so far.
    tokens: Vec<u32>,
    prompt_length: usize,
    /// See [`Piece::source`].
    source: usize,
    prompt_done: bool,
    cache: Cache,
    /// How many of the tokens the cache holds.
    known: usize,
    /// Its share of the time of each step that it was in.
    seconds: f64,
    pub footprint: usize,
}

impl<'a, Cache> Sequence<'a, Cache> {
    pub(super) fn new(job: Job<'a>, cache: Cache, known: usize, source: usize) -> Self {
        Self {
            index: job.index,
            footprint: job.footprint(known),
            prompt_length: job.prompt.len(),
            source,
            prompt_done: false,
            writer: job.writer,
            tokens: job.prompt,
            cache,
            known,
            seconds: 0.0,
        }
    }

    pub(super) fn index(&self) -> usize {
        self.index
    }

    /// The prompt, while others that start alike should wait for it.
    pub(super) fn unfinished_prompt(&self) -> Option<&[u32]> {
        (!self.prompt_done && self.source == 0).then_some(&self.tokens)
    }

    /// The last token is the tree's root, so it is computed with the tree even if the cache has it.
    fn first_to_compute(&self) -> usize {
        self.known.min(self.before_tree())
    }

    fn before_tree(&self) -> usize {
        self.tokens.len() - usize::from(!self.writer.tree().keeps_root())
    }

    pub(super) fn rows_wanted(&self) -> usize {
        self.before_tree() - self.first_to_compute() + self.writer.tree().new_nodes()
    }

    /// At most `room` of the tokens that the cache lacks, and the tree if those are the last.
    /// An encoder's tokens come all at once.
    pub(super) fn piece(&mut self, room: usize) -> Piece<'_, Cache> {
        self.known = self.first_to_compute();
        let end = self.tokens.len().min(self.known + room).max(self.source + 1);
        Piece {
            cache: &mut self.cache,
            source: self.source,
            known: self.known,
            tokens: &self.tokens[self.known..end],
            tree: (end == self.tokens.len()).then(|| self.writer.tree()),
        }
    }

    /// Notes that a piece of `tokens` has run. If that ended a prompt that others can share,
    /// returns it and its cache.
    pub(super) fn computed(&mut self, tokens: usize, seconds: f64) -> Option<(&[u32], &Cache)> {
        self.known += tokens;
        self.seconds += seconds;
        let just_done = !self.prompt_done && self.known == self.prompt_length;
        self.prompt_done |= just_done;
        (just_done && self.source == 0).then_some((&self.tokens, &self.cache))
    }

    /// Takes the logits of the writer's tree. Returns the reply once it is whole.
    pub(super) fn advance(&mut self, logits: Result<Vec<Logits<'_>>>) -> Option<Reply> {
        let written = logits.and_then(|logits| self.writer.advance(&mut self.tokens, &logits));
        let Written { text, stop, log_probs, tokens } = written.unwrap_or_else(|error| {
            Some(Written { text: String::new(), stop: failed(error), log_probs: vec![], tokens: 0 })
        })?;
        let usage = Usage { input_tokens: self.prompt_length as u64, output_tokens: tokens as u64 };
        let (usage, seconds) = (Some(usage), self.seconds);
        Some(Reply { text, stop, log_probs, usage, seconds, ..Reply::default() })
    }
}
