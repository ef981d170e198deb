//! Sequences that grow token by token, with their KV cache in the worker.

use serde::Deserialize;

use crate::batching::{self, Batch};
use crate::error::{Result, TorchError};
use crate::model::LoadedModel;
use crate::protocol::{Request, Row};
use crate::worker::Reply;

/// A sequence whose next token's logits are wanted.
#[derive(Debug, Clone)]
pub struct GrowingRow {
    /// The reply that it belongs to. A reply has one row for each of its beams.
    pub owner: usize,
    /// See [`Row::encoder`].
    pub encoder: Vec<u32>,
    pub tokens: Vec<u32>,
}

/// The logits of a row's next token.
pub struct NextLogits {
    pub values: Vec<f32>,
    /// If only the likeliest tokens were asked for, these are they, and the values are their
    /// log-probabilities.
    pub tokens: Option<Vec<u32>>,
}

#[derive(Deserialize)]
struct StepReply {
    tokens: Option<Vec<Vec<u32>>>,
}

/// The decoding of one batch.
pub struct Decoder<'b> {
    batch: &'b Batch,
    /// What the worker's cache holds of each of its rows.
    cached: Vec<GrowingRow>,
}

impl LoadedModel<'_> {
    /// Cuts `prompts` into the batches that are decoded together. `most_output` is the longest that a
    /// reply can become.
    pub fn decoding_batches(&self, prompts: &[&[u32]], most_output: usize) -> Vec<Batch> {
        let longest = prompts.iter().map(|prompt| prompt.len()).max().unwrap_or(0);
        let allows_gap =
            self.rules.longest_with_gap.is_none_or(|most| longest + most_output <= most);
        let starts = prompts.iter().map(|prompt| {
            let start = if allows_gap { &prompt[..prompt.len().saturating_sub(1)] } else { &[] };
            self.shareable(start, prompt.len() + most_output)
        });
        // A batch that is split costs a further pass for each token of its replies.
        let pass_cost = self.budget.pass_cost * most_output.max(1);
        let length = |row: usize| prompts[row].len();
        let mut batches = Vec::new();
        for Batch { prefix, rows } in batching::groups(&Vec::from_iter(starts), length, pass_cost) {
            let is_batched = |row: usize| {
                let fits = |longest| length(row) + most_output <= longest;
                self.rules.pads_on_left && self.rules.longest_batched.is_none_or(fits)
            };
            for alike in rows.chunk_by(|_, &next| is_batched(next)) {
                let size = alike.len().div_ceil(alike.len().div_ceil(self.budget.sequences));
                let batch = |rows: &[usize]| Batch { prefix: prefix.clone(), rows: rows.to_vec() };
                batches.extend(alike.chunks(size).map(batch));
            }
        }
        batches
    }

    /// The most rows that a step should have. It falls whenever memory runs out.
    pub fn rows_in_step(&self) -> usize {
        self.budget.sequences
    }
}

impl<'b> Decoder<'b> {
    pub fn new(batch: &'b Batch) -> Self {
        Self { batch, cached: Vec::new() }
    }

    /// Takes one step. A row gets no logits while the cache is still more than one token behind it.
    /// None gets any if memory ran out, and the caller then asks for [fewer](LoadedModel::rows_in_step).
    pub fn step(
        &mut self,
        model: &mut LoadedModel<'_>,
        rows: &[GrowingRow],
        top: Option<usize>,
    ) -> Result<Vec<Option<NextLogits>>> {
        let parent = |row: &GrowingRow| {
            self.cached.iter().position(|cached| {
                cached.owner == row.owner
                    && cached.tokens.len() < row.tokens.len()
                    && row.tokens.starts_with(&cached.tokens)
            })
        };
        let (reply, lengths) = match rows.iter().map(parent).collect::<Option<Vec<_>>>() {
            Some(parents) => self.extend(model, rows, &parents, top),
            None => self.start(model, rows, top),
        };
        let reply = match reply {
            Err(TorchError::OutOfMemory(_)) => {
                self.cached.clear();
                shrink(model, rows)?;
                return Ok(rows.iter().map(|_| None).collect());
            }
            reply => reply?,
        };
        self.cached = rows.to_vec();
        let StepReply { tokens } = reply.value()?;
        let mut tokens = tokens.map(Vec::into_iter);
        let columns = (reply.numbers.len() / rows.len().max(1)).max(1);
        let numbers = reply.exactly(rows.len() * columns)?;
        let mut logits = Vec::new();
        for ((cached, length), values) in
            self.cached.iter_mut().zip(lengths).zip(numbers.chunks(columns))
        {
            let tokens = tokens.as_mut().and_then(Iterator::next);
            let is_whole = length == cached.tokens.len();
            logits.push(is_whole.then(|| NextLogits { values: values.to_vec(), tokens }));
            cached.tokens.truncate(length);
        }
        Ok(logits)
    }

    /// Adds one token to each parent. Also returns how much of each row the cache then holds.
    fn extend(
        &self,
        model: &mut LoadedModel<'_>,
        rows: &[GrowingRow],
        parents: &[usize],
        top: Option<usize>,
    ) -> (Result<Reply>, Vec<usize>) {
        let lengths =
            Vec::from_iter(parents.iter().map(|&parent| self.cached[parent].tokens.len() + 1));
        let tokens =
            Vec::from_iter(rows.iter().zip(&lengths).map(|(row, length)| row.tokens[length - 1]));
        (model.call(&Request::Step { parents, tokens: &tokens, top }), lengths)
    }

    /// Like [`Self::extend`], but reads the rows afresh.
    fn start(
        &self,
        model: &mut LoadedModel<'_>,
        rows: &[GrowingRow],
        top: Option<usize>,
    ) -> (Result<Reply>, Vec<usize>) {
        // An encoder-decoder counts its decoder's padding as positions, so it must get none.
        let shortest = rows.iter().map(|row| row.tokens.len()).min().unwrap_or(0);
        let length =
            |row: &GrowingRow| if row.encoder.is_empty() { row.tokens.len() } else { shortest };
        let prefix = self.batch.prefix_length();
        let sent = Vec::from_iter(rows.iter().map(|row| Row {
            encoder: row.encoder.clone(),
            tokens: row.tokens[prefix..length(row)].to_vec(),
            ..Row::default()
        }));
        let longest = sent.iter().map(Row::length).max().unwrap_or(1);
        let is_read_in_parts = model.reads_in_parts(prefix + longest);
        let columns =
            if is_read_in_parts { model.budget.tokens / rows.len().max(1) } else { longest };
        let request = Request::Start {
            prefix: &self.batch.prefix,
            rows: &sent,
            columns: columns.max(1),
            top,
        };
        (model.call(&request), rows.iter().map(length).collect())
    }
}

/// Lowers the budget after `rows` did not fit. It fails if they are all of one reply.
fn shrink(model: &mut LoadedModel<'_>, rows: &[GrowingRow]) -> Result<()> {
    /// Reading a prompt in smaller parts than this saves nothing worth having.
    const FEWEST_TOKENS: usize = 16;
    let longest = rows.iter().map(|row| row.encoder.len() + row.tokens.len()).max().unwrap_or(0);
    let is_one_reply = rows.windows(2).all(|two| two[0].owner == two[1].owner);
    if is_one_reply && model.budget.tokens <= FEWEST_TOKENS {
        return Err(model.too_long(longest));
    }
    model.budget.sequences = (model.budget.sequences.min(rows.len()) / 2).max(1);
    model.halve_tokens(rows.len() * longest);
    Ok(())
}
