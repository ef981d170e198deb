//! The trainer, which takes one optimizer step at a time.

use std::path::Path;

use flawlab_core::{Cancel, seed};
use flawlab_kernels::Matrix;
use flawlab_optim::{Optimizer, StepResult, StepSettings};
use flawlab_run::trained::TrainSettings;
use rayon::prelude::*;

use super::example::{Evaluation, GraphExample};
use super::optimizer::{new_optimizer, update};
use super::second_stage::SecondStage;
use crate::error::{GnnError, Result};
use crate::input_graph::Architecture;
use crate::model::{Model, passes};
use crate::networks::{Batch, BinaryLogits};
use crate::tape::{Tape, accumulate};

/// How many passes each thread runs before their gradients are summed. Each holds a whole set of
/// gradients until then.
const PASSES_PER_THREAD: usize = 8;

/// A graph network that is being trained, with its optimizer.
pub struct GraphTrainer {
    pub(crate) model: Model,
    optimizer: Optimizer,
    seed: u64,
}

impl GraphTrainer {
    pub(super) fn new(model: Model, settings: &TrainSettings) -> Self {
        let optimizer = new_optimizer(&model.layout, settings.weight_decay, settings.clip);
        Self { model, optimizer, seed: settings.seed }
    }

    /// The number of weights that training changes.
    pub fn trainable_parameters(&self) -> usize {
        self.model.weights.iter().map(|weight| weight.values().len()).sum()
    }

    /// Takes one optimizer step on the mean loss of `examples`. If the step is cancelled or not
    /// finite, the weights stay as they were.
    pub fn step(
        &mut self,
        examples: &[&GraphExample],
        step_settings: &StepSettings<'_>,
        cancel: &Cancel,
    ) -> Result<StepResult> {
        let class_weight = |example: &GraphExample| {
            step_settings
                .class_weights
                .get(usize::from(example.vulnerable))
                .map_or(1.0, |&weight| f64::from(weight))
        };
        let total: f64 = examples.iter().map(|example| class_weight(example)).sum();
        let (model, prepared) = (&self.model, self.model.prepared());
        let pass = |&(number, examples): &(usize, &[&GraphExample])| {
            if cancel.is_cancelled() {
                return Err(GnnError::Cancelled);
            }
            let place = format!("{}/{number}", step_settings.number);
            let mut tape = Tape::training(&prepared, seed::number(self.seed, &["dropout", &place]));
            let input_graphs = Vec::from_iter(examples.iter().map(|example| &example.input_graph));
            let logits =
                model.network.logits(&mut tape, &Batch::new(&input_graphs, &model.vectors));
            let (mut loss, mut grads) = (0.0, Vec::new());
            for (prediction, example) in BinaryLogits::of_each(&logits).into_iter().zip(examples) {
                let weight = class_weight(example) / total;
                loss += weight * prediction.loss(example.vulnerable);
                grads.extend(prediction.grads(example.vulnerable, weight));
            }
            Ok((loss, tape.backward([(&logits, Matrix::new(grads, logits.columns()))]).of_weights))
        };

        // Passes run side by side and are summed in their order, so threads change no bit.
        let passes =
            Vec::from_iter(passes(examples, |example| example.nodes()).into_iter().enumerate());
        let mut loss = 0.0;
        let mut sums = Vec::from_iter(model.weights.iter().map(|_| None));
        for together in passes.chunks(PASSES_PER_THREAD * rayon::current_num_threads()) {
            let results = together.par_iter().map(pass).collect::<Result<Vec<_>>>()?;
            for (pass_loss, gradients) in results {
                loss += pass_loss;
                for (sum, gradient) in sums.iter_mut().zip(gradients) {
                    if let Some(gradient) = gradient {
                        accumulate(prepared.kernels, sum, gradient);
                    }
                }
            }
        }
        let gradient_norm =
            update(&mut self.optimizer, &mut self.model.weights, sums, step_settings);
        Ok(StepResult { loss, gradient_norm })
    }

    /// Runs the network on each of `examples`, without dropout.
    pub fn evaluate(&self, examples: &[GraphExample], cancel: &Cancel) -> Result<Vec<Evaluation>> {
        let input_graphs = Vec::from_iter(examples.iter().map(|example| &example.input_graph));
        let predictions = self.model.predictions(&input_graphs, cancel)?.into_iter().zip(examples);
        Ok(predictions
            .map(|(prediction, example)| Evaluation::of(prediction, example.vulnerable))
            .collect())
    }

    /// Writes the weights and the optimizer's moments.
    pub fn save_state(&self, path: &Path) -> Result<()> {
        Ok(self.optimizer.save(path, |index| self.model.weights[index].values().to_vec())?)
    }

    /// Reads what [`Self::save_state`] wrote.
    pub fn restore_state(&mut self, path: &Path) -> Result<()> {
        let set_weights = |index: usize, saved: &[f32]| {
            self.model.weights[index].values_mut().copy_from_slice(saved)
        };
        Ok(self.optimizer.restore(path, set_weights)?)
    }

    /// Writes the model to `folder`.
    pub fn export(&self, folder: &Path) -> Result<()> {
        self.model.write(folder)
    }

    /// Starts ReVeal's second stage from the model that was exported to `folder`. Other
    /// architectures have none.
    pub fn second_stage(
        &self,
        folder: &Path,
        training: &[GraphExample],
        validation: &[GraphExample],
        cancel: &Cancel,
    ) -> Result<Option<SecondStage>> {
        if self.model.config.architecture != Architecture::Reveal {
            return Ok(None);
        }
        let best = Model::read(folder, self.model.config)?;
        SecondStage::new(best, training, validation, self.seed, cancel).map(Some)
    }
}
