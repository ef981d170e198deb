//! Generation on PyTorch, with the same decoding strategies as the native engine.
//!
//! A strategy either scores a tree of continuations, which needs no state in the worker, or grows
//! token by token in a batch whose KV cache the worker keeps.

use std::time::Instant;

use flawlab_core::Cancel;
use flawlab_core::generator::{OutputConstraint, ReplySink, Request};
use flawlab_kernels::Kernels;
use flawlab_torch::{Batch, Decoder, GrowingRow, LoadedModel, NextLogits};

use super::GenerationEngine;
use super::queue::{Queue, SORTED_TOGETHER};
use super::sequence::Sequence;
use crate::decoding::{DecodingContext, Logits, Needs, beams};
use crate::error::{Error, Result};
use crate::torch::{TorchCheckpoint, TreeLogits};

/// The requests that are under way, and where their replies go.
struct Generation<'a, 'm> {
    model: LoadedModel<'m>,
    requests: &'a [Request],
    /// A sequence is taken out when its reply is whole.
    sequences: Vec<Option<Sequence<'a, ()>>>,
    sink: &'a ReplySink<'a>,
}

impl GenerationEngine for TorchCheckpoint {
    fn run(
        &mut self,
        decoding: &DecodingContext,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<()> {
        let mut queue = Queue::new(decoding, requests, usize::MAX, cancel, sink);
        let model = self.load(cancel)?;
        let mut generation = Generation { model, requests, sequences: Vec::new(), sink };
        while queue.peek()?.is_some() {
            generation.sequences.clear();
            while generation.sequences.len() < SORTED_TOGETHER
                && queue.peek()?.is_some()
                && let Some(job) = queue.pop()
            {
                let encoder_len = decoding.prompts.encoder_tokens(&job.prompt);
                generation.sequences.push(Some(Sequence::new(job, (), 0, encoder_len)));
            }
            generation.finish_all()?;
        }
        Ok(())
    }
}

impl<'a> Generation<'a, '_> {
    fn finish_all(&mut self) -> Result<()> {
        let is_choice = |sequence: &Sequence<'_, ()>| {
            matches!(self.requests[sequence.index()].constraint, Some(OutputConstraint::Choice(_)))
        };
        let all = Vec::from_iter(0..self.sequences.len());
        let choices = self.those(&all, is_choice);
        self.finish(&choices, &Batch::default())?;

        let growing = self.those(&all, |_| true);
        let sequences = || self.sequences.iter().flatten();
        let prompts = Vec::from_iter(sequences().map(Sequence::tokens));
        let most_output =
            sequences().map(|sequence| self.requests[sequence.index()].max_output).max();
        for batch in self.model.decoding_batches(&prompts, most_output.unwrap_or(0) as usize) {
            self.finish(&Vec::from_iter(batch.rows.iter().map(|&row| growing[row])), &batch)?;
        }
        Ok(())
    }

    /// Those of the sequences at `places` that are still open, and that `wanted` accepts.
    fn those(&self, places: &[usize], wanted: impl Fn(&Sequence<'a, ()>) -> bool) -> Vec<usize> {
        let is_wanted = |&place: &usize| self.sequences[place].as_ref().is_some_and(&wanted);
        places.iter().copied().filter(is_wanted).collect()
    }

    /// Works on the sequences at `places` until all have their replies.
    fn finish(&mut self, places: &[usize], batch: &Batch) -> Result<()> {
        loop {
            let growing = self.those(places, |sequence| sequence.needs() != Needs::Tree);
            let open = self.those(places, |_| true);
            if !growing.is_empty() {
                self.grow(growing, batch)?;
            } else if !open.is_empty() {
                self.score_trees(&open)?;
            } else {
                return Ok(());
            }
        }
    }

    fn score_trees(&mut self, places: &[usize]) -> Result<()> {
        let (mut rows, mut owners, mut trees) = (Vec::new(), Vec::new(), Vec::new());
        for sequence in places.iter().filter_map(|&place| self.sequences[place].as_ref()) {
            let (tree, leaves) =
                TreeLogits::new(sequence.tokens(), sequence.encoder_len(), sequence.tree());
            owners.extend((0..leaves.len()).map(|leaf| (trees.len(), leaf)));
            rows.extend(leaves);
            trees.push(tree);
        }
        let Self { model, sequences, sink, .. } = self;
        model.read(&rows, |row, output| {
            let (tree, leaf) = owners[row];
            let sequence = &mut sequences[places[tree]];
            sequence.iter_mut().for_each(|sequence| sequence.add_time(output.seconds));
            trees[tree].add(leaf, &output.logits, |logits| advance(sequence, logits, sink));
            Ok::<_, Error>(())
        })
    }

    /// Decodes as many of the first sequences as fit in a step, until they end or want a tree scored.
    fn grow(&mut self, mut places: Vec<usize>, batch: &Batch) -> Result<()> {
        let mut decoder = Decoder::new(batch);
        while !places.is_empty() {
            let (mut rows, mut counts, mut tops, mut width) =
                (Vec::new(), Vec::new(), Vec::new(), 0);
            for (owner, sequence) in
                places.iter().filter_map(|&at| Some((at, self.sequences[at].as_ref()?)))
            {
                width += beams(&self.requests[sequence.index()]);
                if width > self.model.rows_in_step() && !rows.is_empty() {
                    break;
                }
                rows.extend(growing_rows(owner, sequence));
                counts.push(sequence.tree().new_nodes());
                tops.push(sequence.needs().top());
            }
            places.truncate(counts.len());
            let top = tops.into_iter().try_fold(1, |most, top| Some(top?.max(most)));

            let started = Instant::now();
            let mut logits = decoder.step(&mut self.model, &rows, top)?.into_iter();
            let seconds = started.elapsed().as_secs_f64() / places.len() as f64;
            for (&place, count) in places.iter().zip(counts) {
                let sequence = &mut self.sequences[place];
                sequence.iter_mut().for_each(|sequence| sequence.add_time(seconds));
                let beams = Vec::from_iter(logits.by_ref().take(count));
                if let Some(beams) = beams.into_iter().collect::<Option<Vec<_>>>() {
                    advance(sequence, beams.iter().map(checked).collect(), self.sink);
                }
            }
            places = self.those(&places, |sequence| sequence.needs() != Needs::Tree);
        }
        Ok(())
    }
}

/// One row for each of a sequence's beams.
fn growing_rows<'s>(
    owner: usize,
    sequence: &'s Sequence<'_, ()>,
) -> impl Iterator<Item = GrowingRow> + 's {
    let tree = sequence.tree();
    let (encoder, tokens) = sequence.tokens().split_at(sequence.encoder_len());
    (tree.nodes() - tree.new_nodes()..tree.nodes()).map(move |node| GrowingRow {
        owner,
        encoder: encoder.to_vec(),
        tokens: [tokens, &tree.tokens_to(node)].concat(),
    })
}

fn checked(next: &NextLogits) -> Result<Logits<'_>> {
    match &next.tokens {
        Some(tokens) => Logits::of_top(Kernels::fastest(), tokens, &next.values),
        None => Logits::new(Kernels::fastest(), &next.values),
    }
}

fn advance(
    open: &mut Option<Sequence<'_, ()>>,
    logits: Result<Vec<Logits<'_>>>,
    sink: &ReplySink<'_>,
) {
    if let Some(sequence) = open
        && let Some(reply) = sequence.advance(logits)
    {
        sink(sequence.index(), reply);
        *open = None;
    }
}
