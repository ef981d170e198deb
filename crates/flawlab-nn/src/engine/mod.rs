//! Generation with continuous batching. `torch` has PyTorch's way to the same replies.
//!
//! Prompts are taken in sorted order, so each starts from the KV cache of the one that shares the
//! longest prefix with it. A step is one forward pass. It holds a row or a tree for every reply
//! under way, and prefills as much of the next prompts as there is room for. Decoding thus costs
//! little beside prefilling, which has to read every weight anyway.
//!
//! An encoder reads a prompt in both directions, so an encoder-decoder's prompts share nothing.

mod prefixes;
mod queue;
mod sequence;
mod torch;

use std::time::Instant;

use flawlab_core::Cancel;
use flawlab_core::generator::{ReplySink, Request};
use flawlab_kernels::Kernels;

use prefixes::PrefixCache;
pub(crate) use prefixes::shared_length;
use queue::Queue;
use sequence::Sequence;

use crate::backend::Backend;
use crate::decoding::{DecodingContext, Logits};
use crate::error::Result;
use crate::model::{Config, Network};

/// How much work and memory an engine takes on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EngineLimits {
    /// How many rows a step aims at.
    pub rows: usize,
    /// The most replies that are under way at once.
    pub sequences: usize,
    /// The most tokens in the KV caches of those replies. The prefix cache may hold as many again.
    pub tokens: usize,
    /// The longest prompt that memory can hold at all.
    pub longest_prompt: usize,
}

impl EngineLimits {
    pub(crate) fn new(config: &Config, spare_memory: u64) -> Self {
        /// The multiplications that one layer of a step may take, since a step can only be
        /// cancelled between layers.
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

/// An [`Engine`] on any backend, or PyTorch.
pub(crate) trait GenerationEngine: Send {
    fn run(
        &mut self,
        decoding: &DecodingContext,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<()>;
}

/// A network with the scheduler that batches its requests.
pub(crate) struct Engine<B: Backend> {
    network: Network<B>,
    limits: EngineLimits,
    prefixes: PrefixCache<B::Cache>,
    /// The kernels for sums over logits, which are in main memory whatever the backend.
    kernels: Kernels,
    /// How many rows all steps so far have computed.
    pub rows_computed: usize,
}

impl<B: Backend> GenerationEngine for Engine<B> {
    fn run(
        &mut self,
        decoding: &DecodingContext,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<()> {
        let mut queue = Queue::new(decoding, requests, self.limits.longest_prompt, cancel, sink);
        let mut active = Vec::new();
        loop {
            self.admit(decoding, &mut queue, &mut active)?;
            if active.is_empty() {
                return Ok(());
            }
            self.step(&mut active, cancel, sink)?;
        }
    }
}

impl<B: Backend> Engine<B> {
    pub(crate) fn new(network: Network<B>, limits: EngineLimits) -> Self {
        let prefixes = PrefixCache::new(limits.tokens);
        Self { network, limits, prefixes, kernels: Kernels::fastest(), rows_computed: 0 }
    }

    /// Starts requests while the next step has room for them.
    fn admit<'a>(
        &self,
        decoding: &DecodingContext,
        queue: &mut Queue<'a>,
        active: &mut Vec<Sequence<'a, B::Cache>>,
    ) -> Result<()> {
        while active.len() < self.limits.sequences
            && active.iter().map(Sequence::rows_wanted).sum::<usize>() < self.limits.rows
            && let Some(job) = queue.peek()?
        {
            let (cached, cache) = self.prefixes.longest(&job.prompt).unzip();
            let cached = cached.unwrap_or(0);
            // What an unfinished prompt is about to compute is not computed twice.
            let mut unfinished = active.iter().filter_map(Sequence::unfinished_prompt);
            let wait = unfinished.any(|other| shared_length(other, &job.prompt) > cached);
            let held: usize = active.iter().map(|sequence| sequence.footprint).sum();
            if wait || (!active.is_empty() && held + job.footprint(cached) > self.limits.tokens) {
                break;
            }
            let mut cache = cache.cloned().unwrap_or_else(|| self.network.empty_cache());
            self.network.backend.truncate(&mut cache, cached);
            let encoder_len = decoding.prompts.encoder_tokens(&job.prompt);
            active.extend(queue.pop().map(|job| Sequence::new(job, cache, cached, encoder_len)));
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
        let mut chunks = Vec::new();
        let mut rows = 0;
        for sequence in active.iter_mut() {
            if rows < self.limits.rows {
                let chunk = sequence.chunk(self.limits.rows - rows);
                rows += chunk.rows();
                chunks.push(chunk);
            }
        }
        // Running on one of the pool's threads keeps the others awake between kernels.
        let network = &self.network;
        let logits = rayon::scope(|_| network.forward(&mut chunks, cancel))?;
        self.rows_computed += rows;
        let seconds_per_row = started.elapsed().as_secs_f64() / rows as f64;

        let sizes: Vec<_> = chunks
            .iter()
            .map(|chunk| (chunk.tokens.len(), chunk.rows(), chunk.rows_read()))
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
            // Collecting first uses up all of this sequence's rows, even if one of them fails.
            let rows: Vec<_> = logits.by_ref().take(read).collect();
            let checked = rows.into_iter().map(|row| Logits::new(self.kernels, row)).collect();
            let Some(reply) = sequence.advance(checked) else { return true };
            sink(sequence.index(), reply);
            false
        });
        Ok(())
    }
}
