//! Runs many requests at once.
//!
//! Prompts are taken in sorted order, so each starts from the keys and values of the one that
//! shares most with it. A step is one forward pass: a row or a tree for every reply under way,
//! and as much of the next prompts as there is room for. Replies thus ride along with the prompts,
//! which have to read every weight anyway.
//!
//! An encoder reads a prompt in both directions, so an encoder-decoder's prompts share nothing.

mod prefixes;
mod queue;
mod sequence;

use std::time::Instant;

use flawlab_core::Cancel;
use flawlab_core::generator::{ReplySink, Request};
use flawlab_kernels::Kernels;

use prefixes::Prefixes;
pub(crate) use prefixes::shared_length;
use queue::Queue;
use sequence::Sequence;

use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Config, Network};
use crate::reply::{Language, Logits};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// The rows that a step aims at.
    pub rows: usize,
    /// The replies under way.
    pub sequences: usize,
    /// The tokens whose keys and values are held for those replies, and again for later prompts.
    pub tokens: usize,
    /// The tokens of one prompt that memory can hold at all.
    pub longest_prompt: usize,
}

impl Limits {
    pub(crate) fn new(config: &Config, spare_memory: u64) -> Self {
        /// A step can be cancelled between layers: this many multiplications take a moment.
        const WORK_IN_A_LAYER: usize = 10 << 30;
        let tokens_in = |bytes: u64| (bytes / config.bytes_per_token() as u64) as usize;
        Self {
            rows: (WORK_IN_A_LAYER / config.layer_size()).clamp(48, 384),
            sequences: 32,
            tokens: tokens_in((spare_memory / 4).min(8 << 30)),
            longest_prompt: tokens_in(spare_memory),
        }
    }
}

/// An [`Engine`] on any backend.
pub(crate) trait Run: Send {
    fn run(
        &mut self,
        language: &Language,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<()>;
}

pub(crate) struct Engine<B: Backend> {
    network: Network<B>,
    limits: Limits,
    prefixes: Prefixes<B::Cache>,
    /// For the sums over logits, which are in main memory whatever the backend.
    kernels: Kernels,
    /// The rows of all steps so far.
    pub rows_computed: usize,
}

impl<B: Backend> Run for Engine<B> {
    fn run(
        &mut self,
        language: &Language,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<()> {
        let mut queue = Queue::new(language, requests, self.limits.longest_prompt, cancel, sink);
        let mut active = Vec::new();
        loop {
            self.admit(language, &mut queue, &mut active)?;
            if active.is_empty() {
                return Ok(());
            }
            self.step(&mut active, cancel, sink)?;
        }
    }
}

impl<B: Backend> Engine<B> {
    pub(crate) fn new(network: Network<B>, limits: Limits) -> Self {
        let prefixes = Prefixes::new(limits.tokens);
        Self { network, limits, prefixes, kernels: Kernels::fastest(), rows_computed: 0 }
    }

    /// Starts requests while the next step has room for them.
    fn admit<'a>(
        &self,
        language: &Language,
        queue: &mut Queue<'a>,
        active: &mut Vec<Sequence<'a, B::Cache>>,
    ) -> Result<()> {
        while active.len() < self.limits.sequences
            && active.iter().map(Sequence::rows_wanted).sum::<usize>() < self.limits.rows
            && let Some(job) = queue.peek()?
        {
            let (known, cache) = self.prefixes.longest(&job.prompt).unzip();
            let known = known.unwrap_or(0);
            // What an unfinished prompt is about to compute is not computed twice.
            let mut unfinished = active.iter().filter_map(Sequence::unfinished_prompt);
            let wait = unfinished.any(|other| shared_length(other, &job.prompt) > known);
            let held: usize = active.iter().map(|sequence| sequence.footprint).sum();
            if wait || (!active.is_empty() && held + job.footprint(known) > self.limits.tokens) {
                break;
            }
            let mut cache = cache.cloned().unwrap_or_else(|| self.network.empty_cache());
            self.network.backend.truncate(&mut cache, known);
            let source = language.chat.encoder_tokens(&job.prompt);
            active.extend(queue.pop().map(|job| Sequence::new(job, cache, known, source)));
        }
        Ok(())
    }

    fn step(
        &mut self,
        active: &mut Vec<Sequence<'_, B::Cache>>,
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<()> {
        let started = Instant::now();
        // The oldest come first, so replies under way are never held up by a new prompt.
        let mut pieces = Vec::new();
        let mut rows = 0;
        for sequence in active.iter_mut() {
            if rows < self.limits.rows {
                let piece = sequence.piece(self.limits.rows - rows);
                rows += piece.rows();
                pieces.push(piece);
            }
        }
        // On one of the pool's threads, the others stay awake between the kernels.
        let network = &self.network;
        let logits = rayon::scope(|_| network.forward(&mut pieces, cancel))?;
        self.rows_computed += rows;
        let seconds_per_row = started.elapsed().as_secs_f64() / rows as f64;

        let sizes: Vec<_> = pieces
            .iter()
            .map(|piece| (piece.tokens.len(), piece.rows(), piece.rows_read()))
            .collect();
        let mut sizes = sizes.into_iter();
        let mut logits = logits.values().chunks(logits.columns());
        active.retain_mut(|sequence| {
            let Some((fed, rows, read)) = sizes.next() else { return true };
            if let Some((prompt, cache)) = sequence.computed(fed, seconds_per_row * rows as f64) {
                self.prefixes.keep(prompt, cache);
            }
            if read == 0 {
                return true;
            }
            let own: Vec<_> = logits.by_ref().take(read).collect();
            let own = own.into_iter().map(|row| Logits::new(self.kernels, row)).collect();
            sequence.advance(own).map(|reply| sink(sequence.index(), reply)).is_none()
        });
        Ok(())
    }
}
