//! Training on our own CPU kernels: operations are recorded, and then run backwards.
//!
//! Candle's autograd would keep every intermediate tensor, and compute gradients of frozen weights.

mod linear;
mod op;
mod recording;
mod weights;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candle_core::Tensor;
use flawlab_kernels::{Activation, Dropout, Kernels, Matrix, Passage, Scoring, Sight};

use op::{Attend, Op};
use recording::Recording;
pub(crate) use weights::{Adapted, LowRank, Parameter, Weight};

use super::{Attending, Backend, Fast, Site};
use crate::error::{Error, Result};

/// The share of activations that is dropped at each site.
pub(crate) type Rates = Box<dyn Fn(Site) -> f32 + Send + Sync>;

/// Outside a [pass](Self::begin) it records nothing and drops nothing out.
pub(crate) struct Tape {
    pub kernels: Kernels,
    rates: Rates,
    pass: Mutex<Option<Pass>>,
}

struct Pass {
    recording: Recording,
    seed: u64,
}

#[derive(Clone)]
pub(crate) struct Value {
    pub matrix: Arc<Matrix>,
    /// The step of the recording that made it.
    step: usize,
}

/// It takes whole texts only, so all of a text's keys in a layer come at once.
#[derive(Clone)]
pub(crate) struct TapeCache {
    head_size: usize,
    /// A decoder's layer has its source's, and then its own.
    layers: Vec<Vec<Stretch>>,
}

#[derive(Clone)]
struct Stretch {
    /// Those of the whole batch.
    keys_and_values: [Value; 2],
    first_row: usize,
    first_slot: usize,
    slots: usize,
}

impl Tape {
    pub(crate) fn new(kernels: Kernels, rates: Rates) -> Self {
        Self { kernels, rates, pass: Mutex::new(None) }
    }

    fn pass(&self) -> MutexGuard<'_, Option<Pass>> {
        self.pass.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts to record. `seed` decides what is dropped out. A pass that `recomputes` takes far
    /// less memory and a third more time, for the same gradients.
    pub(crate) fn begin(&self, seed: u64, recomputes: bool) {
        *self.pass() = Some(Pass { recording: Recording::new(self.kernels, recomputes), seed });
    }

    /// Ends the pass. Takes the gradients of some of its values, and adds to those of the weights.
    pub(crate) fn backward(&self, gradients: Vec<(Value, Matrix)>) {
        let gradients = gradients.into_iter().map(|(value, own)| (value.step, own)).collect();
        let pass = self.pass().take();
        if let Some(Pass { recording, .. }) = pass {
            recording.backward(gradients);
        }
    }

    fn run(&self, op: Op, inputs: Vec<Value>) -> Value {
        match &mut *self.pass() {
            Some(pass) => pass.recording.run(op, inputs),
            None => {
                let inputs = inputs.into_iter().map(|input| input.matrix).collect();
                Value { matrix: Arc::new(op.forward(self.kernels, inputs)), step: 0 }
            }
        }
    }

    /// That of the next operation.
    fn dropout(&self, site: Site) -> Dropout {
        match &*self.pass() {
            Some(Pass { recording, seed }) => {
                Dropout { rate: (self.rates)(site), seed: *seed }.of_part(recording.next_step())
            }
            None => Dropout { rate: 0.0, seed: 0 },
        }
    }
}

impl Backend for Tape {
    type Rows = Value;
    type Weights = Adapted;
    type Vector = Arc<Parameter>;
    type Cache = TapeCache;

    /// Frozen ones.
    fn weights(&self, tensor: Tensor) -> Result<Adapted> {
        let base = Weight::Frozen(Arc::new(Fast(self.kernels).weights(tensor)?));
        Ok(Adapted { base, update: None })
    }

    /// A frozen one.
    fn vector(&self, tensor: Tensor) -> Result<Arc<Parameter>> {
        let length = tensor.elem_count();
        Ok(Arc::new(Parameter::frozen(Matrix::new(Fast(self.kernels).vector(tensor)?, length))))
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

    /// The next write drops what is past it.
    fn truncate(&self, _cache: &mut TapeCache, _slots: usize) {}

    fn embed(&self, table: &Adapted, tokens: &[u32]) -> Result<Value> {
        Ok(self.run(Op::Embed { table: table.base.clone(), tokens: tokens.to_vec() }, Vec::new()))
    }

    fn select(&self, input: &Value, rows: &[usize]) -> Result<Value> {
        Ok(self
            .run(Op::Select { rows: rows.to_vec(), of: input.matrix.rows() }, vec![input.clone()]))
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

    fn rotate(&self, target: Value, head_size: usize, turns: &Value) -> Result<Value> {
        Ok(self.run(Op::Rotate { head_size, turns: turns.matrix.clone() }, vec![target]))
    }

    fn linear(
        &self,
        input: &Value,
        weights: &Adapted,
        bias: Option<&Arc<Parameter>>,
    ) -> Result<Value> {
        let op = Op::Linear { weights: weights.clone(), bias: bias.cloned() };
        Ok(self.run(op, vec![input.clone()]))
    }

    fn store(
        &self,
        layer: usize,
        keys_and_values: [&Value; 2],
        sequences: &mut [Attending<'_, Self>],
    ) -> Result<()> {
        let mut first_row = 0;
        for Attending { cache, first_slot, sights } in sequences {
            let (first_slot, slots, stretches) =
                (*first_slot, sights.len(), &mut cache.layers[layer]);
            stretches.retain(|earlier| earlier.first_slot < first_slot);
            stretches.push(Stretch {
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
        sequences: &[Attending<'_, Self>],
        scoring: &Scoring<'_, Value>,
    ) -> Result<Value> {
        let (mut inputs, mut passages) = (vec![queries.clone()], Vec::new());
        let mut head_size = 0;
        for Attending { cache, sights, .. } in sequences {
            let holds = |stretch: &&Stretch| {
                let slots = stretch.first_slot..=stretch.first_slot + stretch.slots;
                sights.iter().all(|Sight { range, branch, .. }| {
                    slots.contains(&range.start) && slots.contains(&range.end) && branch.is_empty()
                })
            };
            let stretch = cache.layers[layer].iter().find(holds);
            let &Stretch { ref keys_and_values, first_row, first_slot, slots } =
                stretch.ok_or_else(|| Error::Invalid("training takes whole texts only".into()))?;
            if passages.is_empty() {
                inputs.extend_from_slice(keys_and_values);
                head_size = cache.head_size;
            }
            let from_start = |Sight { range, position, .. }: &Sight| Sight {
                range: range.start - first_slot..range.end - first_slot,
                branch: Vec::new(),
                position: position - first_slot,
            };
            passages.push(Passage {
                keys: first_row..first_row + slots,
                sights: sights.iter().map(from_start).collect(),
            });
        }
        inputs.extend(scoring.bias.cloned());
        let dropout = self.dropout(Site::Attention);
        Ok(self
            .run(Op::Attend(Attend { head_size, passages, scale: scoring.scale, dropout }), inputs))
    }

    fn drop_out(&self, target: Value, site: Site) -> Value {
        let dropout = self.dropout(site);
        if dropout.rate > 0.0 { self.run(Op::Dropout(dropout), vec![target]) } else { target }
    }

    fn checkpoint(&self, input: &Value) {
        if let Some(pass) = &mut *self.pass() {
            pass.recording.checkpoint(input);
        }
    }
}
