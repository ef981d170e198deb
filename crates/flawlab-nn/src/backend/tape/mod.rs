//! Training on our own CPU kernels: operations are recorded, and then run backwards.
//!
//! Candle's autograd would keep every intermediate tensor, and compute gradients of frozen weights.

mod linear;
mod op;
mod recording;
mod weights;

use parking_lot::Mutex;
use std::sync::Arc;

use candle_core::Tensor;
use flawlab_kernels::{
    Activation, AttentionMask, AttentionScoring, Dropout, Kernels, Matrix, PackedSequence,
};

use op::{Attend, Op};
use recording::Recording;
pub(crate) use weights::{AdaptedWeight, LoraUpdate, Parameter, Weight};

use super::{Backend, CachedSequence, DropoutSite, Fast};
use crate::error::{Error, Result};

/// The share of activations that is dropped at each site.
pub(crate) type DropoutRates = Box<dyn Fn(DropoutSite) -> f32 + Send + Sync>;

/// The backend for training, with reverse-mode automatic differentiation. Outside a
/// [pass](Self::begin) it records nothing and applies no dropout.
pub(crate) struct Tape {
    pub kernels: Kernels,
    rates: DropoutRates,
    pass: Mutex<Option<Pass>>,
}

struct Pass {
    recording: Recording,
    seed: u64,
}

/// Activations, with their place on the tape.
#[derive(Clone)]
pub(crate) struct Value {
    pub matrix: Arc<Matrix>,
    /// The step of the recording that made it.
    step: usize,
}

/// The KV cache of [`Tape`]. Training takes whole sequences, so the cache only refers to rows of
/// the batch.
#[derive(Clone)]
pub(crate) struct TapeCache {
    head_size: usize,
    /// The spans of each layer. In a decoder, that of the encoder's states comes before its own.
    layers: Vec<Vec<KvSpan>>,
}

/// The consecutive rows of a batch's keys and values that belong to one sequence.
#[derive(Clone)]
struct KvSpan {
    /// The keys and the values of the whole batch.
    keys_and_values: [Value; 2],
    first_row: usize,
    first_slot: usize,
    slots: usize,
}

impl Tape {
    pub(crate) fn new(kernels: Kernels, rates: DropoutRates) -> Self {
        Self { kernels, rates, pass: Mutex::new(None) }
    }

    /// Starts to record a pass. `seed` decides the dropout masks. Gradient checkpointing takes far
    /// less memory and a third more time, for the same gradients.
    pub(crate) fn begin(&self, seed: u64, uses_checkpointing: bool) {
        *self.pass.lock() =
            Some(Pass { recording: Recording::new(self.kernels, uses_checkpointing), seed });
    }

    /// Ends the pass. Takes the gradients of some of its values, and adds to the gradients of the
    /// weights.
    pub(crate) fn backward(&self, gradients: Vec<(Value, Matrix)>) {
        let gradients =
            gradients.into_iter().map(|(value, gradient)| (value.step, gradient)).collect();
        let pass = self.pass.lock().take();
        if let Some(Pass { recording, .. }) = pass {
            recording.backward(gradients);
        }
    }

    fn run(&self, op: Op, inputs: Vec<Value>) -> Value {
        match &mut *self.pass.lock() {
            Some(pass) => pass.recording.run(op, inputs),
            None => {
                let inputs = inputs.into_iter().map(|input| input.matrix).collect();
                Value { matrix: Arc::new(op.forward(self.kernels, inputs)), step: 0 }
            }
        }
    }

    /// The dropout mask of the next operation.
    fn next_dropout(&self, site: DropoutSite) -> Dropout {
        match &*self.pass.lock() {
            Some(Pass { recording, seed }) => {
                Dropout { rate: (self.rates)(site), seed: *seed }.of_part(recording.next_step())
            }
            None => Dropout { rate: 0.0, seed: 0 },
        }
    }
}

impl Backend for Tape {
    type Rows = Value;
    type Weights = AdaptedWeight;
    type Vector = Arc<Parameter>;
    type Cache = TapeCache;

    /// Makes frozen weights.
    fn weights(&self, tensor: Tensor) -> Result<AdaptedWeight> {
        let base = Weight::Frozen(Arc::new(Fast { kernels: self.kernels }.weights(tensor)?));
        Ok(AdaptedWeight { base, update: None })
    }

    /// Makes a frozen vector.
    fn vector(&self, tensor: Tensor) -> Result<Arc<Parameter>> {
        let length = tensor.elem_count();
        Ok(Arc::new(Parameter::frozen(Matrix::new(
            Fast { kernels: self.kernels }.vector(tensor)?,
            length,
        ))))
    }

    fn rows(&self, matrix: Matrix) -> Result<Value> {
        Ok(self.run(Op::Constant(Arc::new(matrix)), Vec::new()))
    }

    fn matrix(&self, rows: Value) -> Result<Matrix> {
        Ok(Arc::unwrap_or_clone(rows.matrix))
    }

    fn cache(&self, layers: usize, _heads: usize, head_size: usize) -> TapeCache {
        TapeCache { head_size, layers: vec![Vec::new(); layers] }
    }

    /// There is nothing to do: the next write drops what lies past it.
    fn truncate(&self, _cache: &mut TapeCache, _slots: usize) {}

    fn embed(&self, table: &AdaptedWeight, tokens: &[u32]) -> Result<Value> {
        Ok(self.run(Op::Embed { table: table.base.clone(), tokens: tokens.to_vec() }, Vec::new()))
    }

    fn select(&self, input: &Value, rows: &[usize]) -> Result<Value> {
        Ok(self.run(
            Op::Select { rows: rows.to_vec(), input_rows: input.matrix.rows() },
            vec![input.clone()],
        ))
    }

    fn add(&self, target: Value, other: &Value) -> Result<Value> {
        Ok(self.run(Op::Add, vec![target, other.clone()]))
    }

    fn scale(&self, target: Value, factor: f32) -> Result<Value> {
        Ok(self.run(Op::Scale(factor), vec![target]))
    }

    fn activate(
        &self,
        target: Value,
        activation: Activation,
        factors: Option<&Value>,
    ) -> Result<Value> {
        Ok(self
            .run(Op::Activate(activation), [target].into_iter().chain(factors.cloned()).collect()))
    }

    fn rms_norm(&self, input: &Value, gain: &Arc<Parameter>, epsilon: f32) -> Result<Value> {
        Ok(self.run(Op::Norm { gain: gain.clone(), bias: None, epsilon }, vec![input.clone()]))
    }

    fn layer_norm(
        &self,
        input: &Value,
        [gain, bias]: [&Arc<Parameter>; 2],
        epsilon: f32,
    ) -> Result<Value> {
        Ok(self.run(
            Op::Norm { gain: gain.clone(), bias: Some(bias.clone()), epsilon },
            vec![input.clone()],
        ))
    }

    fn apply_rope(&self, target: Value, head_size: usize, rope_angles: &Value) -> Result<Value> {
        Ok(self.run(Op::Rope { head_size, rope_angles: rope_angles.matrix.clone() }, vec![target]))
    }

    fn linear(
        &self,
        input: &Value,
        weights: &AdaptedWeight,
        bias: Option<&Arc<Parameter>>,
    ) -> Result<Value> {
        let op = Op::Linear { weights: weights.clone(), bias: bias.cloned() };
        Ok(self.run(op, vec![input.clone()]))
    }

    fn store(
        &self,
        layer: usize,
        keys_and_values: [&Value; 2],
        sequences: &mut [CachedSequence<'_, Self>],
    ) -> Result<()> {
        let mut first_row = 0;
        for CachedSequence { cache, first_slot, masks } in sequences {
            let first_slot = *first_slot;
            let slots = masks.len();
            let spans = &mut cache.layers[layer];
            spans.retain(|earlier| earlier.first_slot < first_slot);
            spans.push(KvSpan {
                keys_and_values: keys_and_values.map(Value::clone),
                first_row,
                first_slot,
                slots,
            });
            first_row += slots;
        }
        Ok(())
    }

    fn attend(
        &self,
        layer: usize,
        queries: &Value,
        sequences: &[CachedSequence<'_, Self>],
        scoring: &AttentionScoring<'_, Value>,
    ) -> Result<Value> {
        let mut inputs = vec![queries.clone()];
        let mut packed_sequences = Vec::new();
        let mut head_size = 0;
        for CachedSequence { cache, masks, .. } in sequences {
            let holds = |span: &&KvSpan| {
                let slots = span.first_slot..=span.first_slot + span.slots;
                masks.iter().all(|AttentionMask { range, branch, .. }| {
                    slots.contains(&range.start) && slots.contains(&range.end) && branch.is_empty()
                })
            };
            let span = cache.layers[layer].iter().find(holds);
            let &KvSpan { ref keys_and_values, first_row, first_slot, slots } =
                span.ok_or(Error::PartialSequence)?;
            if packed_sequences.is_empty() {
                inputs.extend_from_slice(keys_and_values);
                head_size = cache.head_size;
            }
            let from_start =
                |AttentionMask { range, position, .. }: &AttentionMask| AttentionMask {
                    range: range.start - first_slot..range.end - first_slot,
                    branch: Vec::new(),
                    position: position - first_slot,
                };
            packed_sequences.push(PackedSequence {
                keys: first_row..first_row + slots,
                masks: masks.iter().map(from_start).collect(),
            });
        }
        inputs.extend(scoring.bias.cloned());
        let dropout = self.next_dropout(DropoutSite::Attention);
        Ok(self.run(
            Op::Attend(Attend { head_size, packed_sequences, scale: scoring.scale, dropout }),
            inputs,
        ))
    }

    fn dropout(&self, target: Value, site: DropoutSite) -> Value {
        let dropout = self.next_dropout(site);
        if dropout.rate > 0.0 { self.run(Op::Dropout(dropout), vec![target]) } else { target }
    }

    fn checkpoint(&self, input: &Value) {
        if let Some(pass) = &mut *self.pass.lock() {
            pass.recording.checkpoint(input);
        }
    }
}
