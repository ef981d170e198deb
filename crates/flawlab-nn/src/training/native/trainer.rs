//! The native trainer, which takes one optimizer step at a time.

use std::path::Path;

use flawlab_core::{Cancel, ModelError, seed};
use flawlab_kernels::Matrix;
use flawlab_optim::{Optimizer, StepResult, StepSettings, WeightDecay};
use flawlab_run::trained::TrainTask;

use super::contrast::ContrastiveLoss;
use super::export::Export;
use super::loss::cross_entropy;

use super::parameters::{NativeSetup, Parameters};
use crate::backend::ChosenBackend;
use crate::backend::tape::{Tape, Value};
use crate::checkpoint::memory_left_after;
use crate::classifier;
use crate::error::{Error, Result};
use crate::model::{Config, Network, PASS_TOKENS, passes};
use crate::training::pass::{PassInputs, target_weights};
use crate::training::{FineTuningSetup, MemoryOptions, Trainer, TrainingExample};
use crate::tuned::{EncodedFunction, Readout};

/// A model that is being fine-tuned, with its weights and its optimizer.
pub(crate) struct NativeTrainer {
    pub(crate) setup: FineTuningSetup,
    pub(crate) parameters: Parameters,
    pub(crate) optimizer: Optimizer,
    pub(super) network: Network<Tape>,
    uses_checkpointing: bool,
}

impl FineTuningSetup {
    /// The tokens that an example takes in a pass: SVulD reads a function twice, and perhaps its
    /// fix.
    fn tokens_in_pass(&self, example: &TrainingExample) -> usize {
        let views = 1 + usize::from(self.settings.contrast.is_some());
        views * example.tokens() + example.fix.as_ref().map_or(0, |fix| fix.tokens.len())
    }
}

impl NativeTrainer {
    /// Gradient checkpointing is used if it is asked for, or if the model fits only with it.
    pub(crate) fn load(
        setup: FineTuningSetup,
        config: Config,
        examples: &[&TrainingExample],
        gradient_checkpointing: bool,
    ) -> Result<Self> {
        let native = NativeSetup { setup: &setup, config: &config };
        let longest =
            examples.iter().map(|example| setup.tokens_in_pass(example)).max().unwrap_or(0);
        let tokens = if setup.needs_whole_batches() {
            longest * setup.settings.batch_size as usize
        } else {
            longest.max(PASS_TOKENS)
        };
        // Each token has its logits, their means and their gradient.
        let logits = if setup.settings.task == TrainTask::Describe {
            3 * config.vocab_size * size_of::<f32>()
        } else {
            0
        };
        let weights = native.weight_bytes()?;
        let bytes_needed = |per_token: usize| weights + (tokens * (per_token + logits)) as u64;
        let [without_checkpointing, with_checkpointing] = config.training_bytes_per_token();
        memory_left_after(bytes_needed(with_checkpointing)).map_err(Error::TrainingMemory)?;
        let uses_checkpointing = gradient_checkpointing
            || memory_left_after(bytes_needed(without_checkpointing)).is_err();
        tracing::info!(
            bytes = weights,
            gradient_checkpointing = uses_checkpointing,
            "loading a model to train"
        );

        let kernels = ChosenBackend::kernels_from_environment()?;
        let (network, parameters) = native.network(kernels)?;
        let weight_decay = WeightDecay::Decoupled(setup.settings.weight_decay);
        let optimizer = Optimizer::new(
            kernels,
            parameters.optimizer_specs(),
            weight_decay,
            setup.settings.clip,
        );
        Ok(Self { setup, parameters, optimizer, network, uses_checkpointing })
    }

    pub(crate) fn to_export(&self) -> Export<'_> {
        Export { setup: &self.setup, parameters: &self.parameters, network: &self.network }
    }

    /// Accumulates the gradients of `batches`, and returns their mean loss.
    pub(crate) fn add_gradients(
        &self,
        batches: &[Vec<&TrainingExample>],
        step_settings: &StepSettings<'_>,
        cancel: &Cancel,
    ) -> Result<f64> {
        let weight = target_weights(batches, step_settings);
        let (mut loss, mut number) = (0.0, 0);
        for batch in batches {
            let parts = if self.setup.needs_whole_batches() {
                vec![&batch[..]]
            } else {
                passes(batch, |example| self.setup.tokens_in_pass(example))
            };
            for examples in parts {
                number += 1;
                let pass_name = format!("{}/{number}", step_settings.number);
                self.network.backend.begin(
                    seed::number(self.setup.settings.seed, &["dropout", &pass_name]),
                    self.uses_checkpointing,
                );
                loss += self.pass(examples, &weight, batch.len(), batches.len(), cancel)?;
            }
        }
        Ok(loss)
    }

    /// Runs one forward and backward pass, adds to the gradients, and returns its share of the
    /// loss.
    fn pass(
        &self,
        examples: &[&TrainingExample],
        weight: &dyn Fn(u32) -> f32,
        batch_size: usize,
        batches: usize,
        cancel: &Cancel,
    ) -> Result<f64> {
        let tape = &self.network.backend;
        let contrast = self.setup.settings.contrast;
        let PassInputs { texts, targets, vulnerable, fixed } =
            PassInputs::new(examples, contrast, weight);
        let readout = self.readout(&texts, cancel)?;
        let logits = self.network.head(readout.states.clone())?;
        let mut outputs = readout.means(&logits.matrix);
        let contrastive = contrast.map(|contrast| ContrastiveLoss {
            contrast,
            vulnerable: &vulnerable,
            fixed: &fixed,
            batch_size,
            batches,
        });
        let added = contrastive
            .map(|contrastive| contrastive.of(&outputs, &readout.means(&readout.states.matrix)))
            .transpose()?;
        let mut loss = cross_entropy(tape.kernels, &mut outputs, &targets);
        let mut gradients = Vec::new();
        if let Some((sum, [of_outputs, of_states])) = added {
            loss += sum;
            tape.kernels.add(&mut outputs, &of_outputs);
            gradients.push((readout.states.clone(), readout.spread(of_states)));
        }
        gradients.push((logits, readout.spread(outputs)));
        tape.backward(gradients);
        Ok(loss)
    }

    fn readout(&self, texts: &[&EncodedFunction], cancel: &Cancel) -> Result<Readout<Value>> {
        Readout::of(&self.network, texts, cancel)?.ok_or(Error::NoTarget)
    }
}

impl Trainer for NativeTrainer {
    fn setup(&self) -> &FineTuningSetup {
        &self.setup
    }

    fn memory_options(&self) -> MemoryOptions {
        MemoryOptions { checkpoints_activations: self.uses_checkpointing, shards_weights: false }
    }

    fn trainable_parameters(&self) -> usize {
        self.parameters.trained.iter().map(|(_, parameter)| parameter.values().values().len()).sum()
    }

    fn step(
        &mut self,
        batches: &[Vec<&TrainingExample>],
        step_settings: &StepSettings<'_>,
        cancel: &Cancel,
    ) -> Result<StepResult, ModelError> {
        // Running on one of the pool's threads keeps the others awake between kernels.
        Ok(rayon::scope(|_| -> Result<_> {
            let loss = self.add_gradients(batches, step_settings, cancel)?;
            let trained = || self.parameters.trained.iter().map(|(_, parameter)| parameter);
            let gradient_norm = self
                .optimizer
                .gradient_norm(trained().filter_map(|parameter| parameter.gradient()));
            let result = StepResult { loss, gradient_norm };
            if result.is_finite() {
                for (index, parameter) in trained().enumerate() {
                    let Some(mut gradient) = parameter.gradient() else { continue };
                    self.optimizer.update(
                        index,
                        &mut parameter.values_mut(),
                        &mut gradient,
                        step_settings,
                        gradient_norm,
                    );
                }
            }
            Ok(result)
        })?)
    }

    fn evaluate(
        &self,
        examples: &[&TrainingExample],
        cancel: &Cancel,
        sink: &mut dyn FnMut(f64, Vec<Vec<f64>>),
    ) -> Result<(), ModelError> {
        let kernels = self.network.backend.kernels;
        let has_classes = self.setup.settings.task != TrainTask::Describe;
        for pass in passes(examples, |example| example.tokens()) {
            let texts: Vec<_> = pass.iter().map(|example| &example.text).collect();
            let logits = rayon::scope(|_| -> Result<Matrix> {
                let readout = self.readout(&texts, cancel)?;
                Ok(readout.means(&self.network.head(readout.states.clone())?.matrix))
            })?;
            let mut rows = logits.values().chunks(logits.columns());
            for example in pass {
                let (mut loss, mut probabilities) = (0.0, Vec::new());
                for (&target, row) in example.targets.iter().zip(rows.by_ref()) {
                    loss += kernels.log_sum_exp(row) - f64::from(row[target as usize]);
                    if has_classes && loss.is_finite() {
                        probabilities.push(classifier::probabilities(row)?);
                    }
                }
                sink(loss, probabilities);
            }
        }
        Ok(())
    }

    fn save_state(&self, path: &Path) -> Result<(), ModelError> {
        let weights_of =
            |index: usize| self.parameters.trained_at(index).values().values().to_vec();
        Ok(self.optimizer.save(path, weights_of).map_err(Error::Store)?)
    }

    fn restore_state(&mut self, path: &Path) -> Result<(), ModelError> {
        let set_weights = |index: usize, saved: &[f32]| {
            self.parameters.trained_at(index).values_mut().values_mut().copy_from_slice(saved);
        };
        Ok(self.optimizer.restore(path, set_weights).map_err(Error::Store)?)
    }

    fn export(&self, folder: &Path) -> Result<(), ModelError> {
        Ok(self.to_export().write_files(folder)?)
    }
}
