//! Asking a loaded model, in batches that fit the device.

use std::collections::VecDeque;
use std::time::Instant;

use flawlab_core::Cancel;
use parking_lot::MutexGuard;
use serde::Deserialize;

use crate::batching::{self, Batch, Budget};
use crate::engine::{HeldModel, Slot, Torch};
use crate::error::{Result, TorchError};
use crate::protocol::{BatchingRules, Description, ModelToLoad, Request, Row};
use crate::worker::Reply;

const SMALLER_WEIGHTS: &str = "--dtype bf16 or nf4 needs less, and so does a smaller model";
const SHORTER_INPUT: &str = "lower --max-input, or make the weights smaller with --dtype";

/// The model that the worker holds. No other thread uses the worker while this lives.
pub struct LoadedModel<'a> {
    torch: &'a Torch,
    slot: MutexGuard<'a, Slot>,
    description: &'a Description,
    cancel: &'a Cancel,
    pub(crate) rules: BatchingRules,
    pub(crate) budget: Budget,
}

/// What a model gives for one row.
pub struct RowOutput<'a> {
    /// The logits of each read.
    pub logits: Vec<&'a [f32]>,
    /// For a probe, the last token's and the mean state of each layer in turn.
    pub pooled: &'a [f32],
    /// For a probe, the state of each token of its segment.
    pub segment: &'a [f32],
    /// Its share of its batch's time.
    pub seconds: f64,
}

#[derive(Deserialize)]
struct ReadReply {
    columns: usize,
}

impl Torch {
    /// Waits for the worker, and has it load `model` unless it holds that already.
    pub fn load<'a>(
        &'a self,
        model: &ModelToLoad,
        description: &'a Description,
        cancel: &'a Cancel,
    ) -> Result<LoadedModel<'a>> {
        let environment = self.environment()?;
        let mut slot = self.wait_for_slot(cancel)?;
        let held = match slot.held.take().filter(|held| held.model == *model) {
            Some(held) => held,
            None => {
                tracing::info!(dtype = model.dtype, "loading a model's weights into PyTorch");
                let rules = match self.call(&mut slot, &Request::Load(model), cancel) {
                    Err(TorchError::OutOfMemory(_)) => {
                        return Err(self.device_full("the model's weights".into(), SMALLER_WEIGHTS));
                    }
                    reply => reply?.value()?,
                };
                HeldModel { model: model.clone(), rules, budget: Budget::for_device(&environment) }
            }
        };
        let (rules, budget) = (held.rules, held.budget);
        slot.held = Some(held);
        Ok(LoadedModel { torch: self, slot, description, cancel, rules, budget })
    }

    pub(crate) fn device_full(&self, work: String, cure: &'static str) -> TorchError {
        match self.environment() {
            Ok(environment) => {
                TorchError::DeviceFull { device: environment.device_name, work, cure }
            }
            Err(error) => error,
        }
    }
}

impl LoadedModel<'_> {
    /// Runs `rows`, and passes `sink` the index and the output of each as soon as its batch is done.
    pub fn read<E: From<TorchError>>(
        &mut self,
        rows: &[Row],
        mut sink: impl FnMut(usize, RowOutput<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let starts =
            rows.iter().map(|row| self.shareable(batching::unread_start(row), row.length()));
        let length = |row: usize| rows[row].length();
        let mut groups = batching::groups(&Vec::from_iter(starts), length, self.budget.pass_cost);
        while let Some(group) = groups.front() {
            let (lengths, prefix) =
                (group.rows.iter().map(|&row| length(row)), group.prefix_length());
            let count =
                batching::rows_in_pass(lengths, prefix, &self.budget, self.rules.longest_batched);
            let indices = &group.rows[..count];
            let sent = Vec::from_iter(
                indices.iter().map(|&row| batching::after_prefix(&rows[row], prefix)),
            );
            let started = Instant::now();
            match self.call(&Request::Read { prefix: &group.prefix, rows: &sent }) {
                Ok(reply) => {
                    let seconds = started.elapsed().as_secs_f64() / count as f64;
                    self.split(reply, &sent, seconds, |at, output| sink(indices[at], output))?;
                    take_rows(&mut groups, count);
                }
                Err(TorchError::OutOfMemory(_)) => {
                    let longest = length(indices[count - 1]);
                    if count == 1 {
                        return Err(self.too_long(longest).into());
                    }
                    self.halve_tokens(count * (longest - prefix + prefix / 4));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// For each of an encoder's tokens, the attention that it receives in the first layer.
    pub fn attention_received(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let row = Row { tokens: tokens.to_vec(), ..Row::default() };
        match self.call(&Request::Attend { row: &row }) {
            Err(TorchError::OutOfMemory(_)) => Err(self.too_long(tokens.len())),
            reply => reply?.exactly(tokens.len()),
        }
    }

    /// The part of `start` that a sequence of this length may share with others.
    pub(crate) fn shareable<'r>(&self, start: &'r [u32], length: usize) -> &'r [u32] {
        if self.reads_in_parts(length) { start } else { &[] }
    }

    /// Whether a sequence of this length gives the same when it is read on from the cache of its start.
    pub(crate) fn reads_in_parts(&self, length: usize) -> bool {
        self.rules.shares_prefixes
            && self.rules.longest_batched.is_none_or(|longest| length <= longest)
    }

    pub(crate) fn call(&mut self, request: &Request<'_>) -> Result<Reply> {
        self.torch.call(&mut self.slot, request, self.cancel)
    }

    /// Notes that a pass of this many tokens does not fit.
    pub(crate) fn halve_tokens(&mut self, tokens: usize) {
        self.budget.tokens = self.budget.tokens.min(tokens) / 2;
        tracing::info!("memory has run out: passes now take {} tokens", self.budget.tokens);
    }

    pub(crate) fn too_long(&self, length: usize) -> TorchError {
        self.torch.device_full(format!("a single text of {length} tokens"), SHORTER_INPUT)
    }

    /// Cuts a reply's numbers, which are all the logits and then all the activations, into rows.
    fn split<E: From<TorchError>>(
        &self,
        reply: Reply,
        rows: &[Row],
        seconds: f64,
        mut sink: impl FnMut(usize, RowOutput<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let ReadReply { columns } = reply.value()?;
        let Description { layers, width, .. } = self.description;
        let probed = |row: &Row| {
            row.probe
                .as_ref()
                .map_or([0, 0], |probe| [2 * layers * width, probe.segment.len() * width])
        };
        let logit_count: usize = rows.iter().map(|row| row.reads.len() * columns).sum();
        let numbers = reply.exactly(logit_count + rows.iter().flat_map(probed).sum::<usize>())?;
        let (logits, mut activations) = numbers.split_at(logit_count);
        let mut logits = logits.chunks(columns.max(1));
        for (at, row) in rows.iter().enumerate() {
            let [pooled, segment] =
                probed(row).map(|count| activations.split_off(..count).unwrap_or_default());
            let logits = logits.by_ref().take(row.reads.len()).collect();
            sink(at, RowOutput { logits, pooled, segment, seconds })?;
        }
        Ok(())
    }
}

/// What was learnt of the device's memory holds for the model's later batches too.
impl Drop for LoadedModel<'_> {
    fn drop(&mut self) {
        if let Some(held) = &mut self.slot.held {
            held.budget = self.budget;
        }
    }
}

/// Removes the first `count` rows of the first group, and the group with its last row.
fn take_rows(groups: &mut VecDeque<Batch>, count: usize) {
    if let Some(group) = groups.front_mut().filter(|group| group.rows.len() > count) {
        group.rows.drain(..count);
    } else {
        groups.pop_front();
    }
}
