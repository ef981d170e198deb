//! A model that one or more workers train, in passes that fit their memory.

use std::path::Path;
use std::sync::Arc;

use flawlab_core::Cancel;
use serde::Deserialize;

use crate::batching::{self, Budget};
use crate::engine::Torch;
use crate::error::{Result, TorchError};
use crate::group::Group;
use crate::protocol::{Pass, Request, Row, TrainerSpec};

const LESS_MEMORY: &str = "--method lora, --dtype nf4, a lower --max-input, or --processes over more \
                           GPUs needs less";

/// The workers that train one model. A request that has begun is never given up, so that the
/// state can still be saved after a cancel.
pub struct TrainingGroup {
    torch: Arc<Torch>,
    group: Group,
    processes: usize,
    spec: TrainerSpec,
    limits: PassLimits,
    trainable_parameters: usize,
}

/// What decides how a process's examples are cut into passes.
#[derive(Debug, Clone, Copy)]
pub struct PassLimits {
    budget: Budget,
    longest_batched: Option<usize>,
}

/// What a pass without dropout gives for each of its targets.
pub struct Evaluated {
    pub losses: Vec<f32>,
    /// A classifier's logits, for one target after another.
    pub logits: Vec<f32>,
}

#[derive(Deserialize)]
struct Summary {
    trainable_parameters: usize,
    longest_batched: Option<usize>,
}

impl PassLimits {
    /// How many of the first `lengths`, which ascend, make one pass. Each is read `copies` times.
    pub fn rows_in_pass(&self, lengths: impl Iterator<Item = usize>, copies: usize) -> usize {
        let Budget { tokens, pass_cost, .. } = self.budget;
        let budget =
            Budget { tokens: tokens / copies, pass_cost: pass_cost / copies, ..self.budget };
        batching::rows_in_pass(lengths, 0, &budget, self.longest_batched)
    }
}

impl TrainingGroup {
    /// Starts the workers, and has them load the model.
    ///
    /// When one of several workers runs out of memory, all must start again. So they first try the
    /// passes that `heaviest` plans, and take less at a time until those fit.
    pub fn load(
        torch: Arc<Torch>,
        spec: TrainerSpec,
        processes: usize,
        heaviest: &dyn Fn(&PassLimits) -> Vec<Vec<Pass>>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let budget = Budget::for_device(&torch.environment()?);
        // A pass that keeps its activations takes far more memory than one that answers.
        let budget = Budget { tokens: budget.tokens / 2, ..budget };
        let group = Group::start(&torch, processes, cancel)?;
        let limits = PassLimits { budget, longest_batched: None };
        let mut training = Self { torch, group, processes, spec, limits, trainable_parameters: 0 };
        loop {
            let mut tried = Vec::new();
            let loaded = training.load_weights(cancel).and_then(|()| {
                if processes > 1 {
                    tried = heaviest(&training.limits);
                    training.accumulate(&tried, cancel)?;
                    training.call(|_| Request::Recover)?;
                }
                Ok(())
            });
            match loaded {
                Err(TorchError::OutOfMemory(_)) => training.take_less(&tried)?,
                loaded => return loaded.map(|()| training),
            }
            // The old workers must free the devices first.
            training.group.end();
            training.group = Group::start(&training.torch, processes, cancel)?;
        }
    }

    pub fn processes(&self) -> usize {
        self.processes
    }

    pub fn trainable_parameters(&self) -> usize {
        self.trainable_parameters
    }

    /// How the model is held, which may have changed to make it fit.
    pub fn spec(&self) -> &TrainerSpec {
        &self.spec
    }

    /// Takes one optimizer step, and returns its loss and the norm of its gradients. `plan` gives
    /// rounds of one pass for each process. If the step fails or is not finite, no weight changes.
    pub fn step(
        &mut self,
        plan: &dyn Fn(&PassLimits) -> Vec<Vec<Pass>>,
        learning_rate: f64,
        cancel: &Cancel,
    ) -> Result<(f64, f64)> {
        let loss = loop {
            let rounds = plan(&self.limits);
            match self.accumulate(&rounds, cancel) {
                Err(TorchError::OutOfMemory(_)) if self.processes == 1 => {
                    self.take_less(&rounds)?;
                    self.call(|_| Request::Recover)?;
                    if self.spec.checkpoints_activations {
                        self.call(|_| Request::CheckpointActivations)?;
                    }
                }
                Err(TorchError::OutOfMemory(_)) => return Err(self.full()),
                loss => break loss?,
            }
        };
        let norm =
            self.call(|_| Request::Update { learning_rate, is_loss_finite: loss.is_finite() })?;
        Ok((loss, norm[0].first().map_or(f64::NAN, |&norm| norm.into())))
    }

    /// Runs one pass of each process without dropout, and returns their results.
    pub fn evaluate(&mut self, round: &[Pass], cancel: &Cancel) -> Result<Vec<Evaluated>> {
        if cancel.is_cancelled() {
            return Err(TorchError::Cancelled);
        }
        let request = |rank: usize| Request::Evaluate {
            rows: &round[rank].rows,
            targets: &round[rank].targets,
        };
        let replies = match self.call(request) {
            Err(TorchError::OutOfMemory(_)) => return Err(self.full()),
            replies => replies?,
        };
        let split = |(mut losses, pass): (Vec<f32>, &Pass)| {
            let logits = losses.split_off(pass.targets.len().min(losses.len()));
            Evaluated { losses, logits }
        };
        Ok(replies.into_iter().zip(round).map(split).collect())
    }

    pub fn limits(&self) -> &PassLimits {
        &self.limits
    }

    /// Writes the trained weights and the optimizer's moments, whole, however they are sharded.
    pub fn save_state(&mut self, path: &Path) -> Result<()> {
        self.call(|_| Request::SaveState { path }).map(drop)
    }

    pub fn restore_state(&mut self, path: &Path) -> Result<()> {
        self.call(|_| Request::RestoreState { path }).map(drop)
    }

    /// Has Transformers or PEFT save the model in `folder`.
    pub fn export(&mut self, folder: &Path) -> Result<()> {
        self.call(|_| Request::Export { folder }).map(drop)
    }

    fn load_weights(&mut self, cancel: &Cancel) -> Result<()> {
        let replies = self.group.call(|_| Request::LoadTrainer { spec: &self.spec }, cancel)?;
        for reply in replies {
            let summary: Summary = reply.value()?;
            self.trainable_parameters = summary.trainable_parameters;
            self.limits.longest_batched = summary.longest_batched;
        }
        Ok(())
    }

    /// Adds up the gradients of `rounds`, and returns their loss.
    fn accumulate(&mut self, rounds: &[Vec<Pass>], cancel: &Cancel) -> Result<f64> {
        let mut loss = 0.0;
        for (number, round) in (1..).zip(rounds) {
            if cancel.is_cancelled() {
                return Err(TorchError::Cancelled);
            }
            let is_last = number == rounds.len();
            let parts = self.call(|rank| Request::Accumulate { work: &round[rank], is_last })?;
            loss += parts.iter().flatten().map(|&part| f64::from(part)).sum::<f64>();
        }
        Ok(loss)
    }

    /// After `rounds` did not fit: smaller passes, then activation checkpointing, and then FSDP.
    /// No rounds mean that the weights did not fit.
    fn take_less(&mut self, rounds: &[Vec<Pass>]) -> Result<()> {
        let longest = |pass: &Pass| pass.rows.iter().map(Row::length).max().unwrap_or(0);
        let passes = || rounds.iter().flatten();
        let largest = passes().map(|pass| pass.rows.len() * longest(pass)).max().unwrap_or(0);
        let budget = &mut self.limits.budget;
        if budget.tokens > passes().map(longest).max().unwrap_or(usize::MAX) {
            budget.tokens = budget.tokens.min(largest) / 2;
            tracing::info!("memory has run out: passes now take {} tokens", budget.tokens);
        } else if !rounds.is_empty() && !self.spec.checkpoints_activations {
            tracing::info!("memory has run out: activations are now computed twice");
            self.spec.checkpoints_activations = true;
        } else if self.processes > 1 && !self.spec.is_sharded && self.spec.dtype != "nf4" {
            tracing::info!("memory has run out: the weights are now sharded");
            self.spec.is_sharded = true;
        } else {
            return Err(self.full());
        }
        Ok(())
    }

    fn full(&self) -> TorchError {
        self.torch.device_full("training this model".into(), LESS_MEMORY)
    }

    /// Returns the numbers of each worker's reply.
    fn call<'a>(&mut self, request: impl Fn(usize) -> Request<'a>) -> Result<Vec<Vec<f32>>> {
        let replies = self.group.call(request, &Cancel::default())?;
        Ok(replies.into_iter().map(|reply| reply.numbers).collect())
    }
}
