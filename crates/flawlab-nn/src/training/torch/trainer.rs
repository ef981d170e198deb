//! The trainer whose weights are in PyTorch's workers.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::path::Path;

use flawlab_core::{Cancel, ModelError, seed};
use flawlab_optim::{StepResult, StepSettings};
use flawlab_run::trained::Method;
use flawlab_store::StoreError;
use flawlab_torch::{Evaluated, Lora, TrainerSpec, TrainingGroup};

use super::plan;
use crate::checkpoint::{ADAPTER_CONFIG, ADAPTER_WEIGHTS, WEIGHTS, memory_left_after};
use crate::classifier;
use crate::error::{Error, Result};
use crate::options::Dtype;
use crate::torch::TorchCheckpoint;
use crate::training::{FineTuningSetup, MemoryOptions, Trainer, TrainingExample};

/// The bytes of a trainable weight, with its gradient and its two moments.
const BYTES_IF_TRAINED: u64 = 16;
/// Weights that would fill more than this share of a GPU leave too little for the activations.
const MOST_OF_ONE_GPU: f64 = 0.7;
/// Validation examples are sorted by length this many at a time, so that its progress shows.
const EVALUATED_TOGETHER: usize = 256;
/// Workers write here first. The output folder removes what a kill leaves under such a name.
const DRAFT: &str = ".flawlab-draft";

pub(in crate::training) struct TorchTrainer {
    setup: FineTuningSetup,
    group: RefCell<TrainingGroup>,
}

impl TorchTrainer {
    pub(in crate::training) fn load(
        setup: FineTuningSetup,
        torch: &TorchCheckpoint,
        examples: &[&TrainingExample],
        memory: MemoryOptions,
        cancel: &Cancel,
    ) -> Result<Self> {
        let settings = &setup.settings;
        let processes = settings.process_count();
        let lora =
            settings.lora_rank.zip(settings.lora_alpha).map(|(rank, alpha)| Lora { rank, alpha });
        let (dtype, bytes) = match lora {
            Some(_) => (torch.dtype, torch.weight_bytes()),
            None => (Dtype::F32, BYTES_IF_TRAINED * torch.description.parameters),
        };
        let environment = torch.engine.environment()?;
        let is_too_large = match environment.memory {
            Some(memory) => bytes as f64 > MOST_OF_ONE_GPU * memory as f64,
            None => memory_left_after(bytes * processes as u64).is_err(),
        };
        if !environment.is_gpu() {
            memory_left_after(bytes).map_err(Error::TrainingMemory)?;
        }
        let can_shard = processes > 1 && dtype != Dtype::Nf4;
        let spec = TrainerSpec {
            model: torch.model.files.clone(),
            dtype: dtype.into(),
            seed: seed::number(settings.seed, &["weights"]),
            lora,
            adds_decoder: setup.adds_decoder(),
            dropout: settings.dropout,
            has_head_dropout: settings.method != Method::Svuld,
            weight_decay: settings.weight_decay,
            clip: settings.clip,
            checkpoints_activations: memory.checkpoints_activations,
            is_sharded: memory.shards_weights || (can_shard && is_too_large),
        };
        let mut longest = examples.to_vec();
        longest.sort_by_key(|example| Reverse(example.tokens()));
        longest.truncate(settings.batch_size as usize * processes);
        let (batches, trial) =
            ([longest], StepSettings { number: 0, learning_rate: 0.0, class_weights: &[] });
        let heaviest = |limits: &_| plan::step(&setup, &batches, &trial, limits);
        let group = TrainingGroup::load(torch.engine.clone(), spec, processes, &heaviest, cancel)?;
        torch.tensors.check_unchanged()?;
        Ok(Self { setup, group: group.into() })
    }

    fn evaluate_together(
        &self,
        examples: &[&TrainingExample],
        cancel: &Cancel,
    ) -> Result<Vec<(f64, Vec<Vec<f64>>)>> {
        let mut group = self.group.borrow_mut();
        let rounds = plan::deal(examples, group.processes(), Some(group.limits()), 1);
        let classes = self.setup.settings.class_names().len();
        let mut results = vec![(0.0, Vec::new()); examples.len()];
        for round in rounds {
            let passes = round.iter().map(|indices| plan::pass(examples, indices, None, &|_| 1.0));
            let passes = Vec::from_iter(passes.map(|(pass, _)| pass));
            for (indices, Evaluated { losses, logits }) in
                round.iter().zip(group.evaluate(&passes, cancel)?)
            {
                let (mut losses, mut logits) = (losses.into_iter(), logits.chunks(classes.max(1)));
                for &at in indices {
                    let (count, (loss, probabilities)) =
                        (examples[at].targets.len(), &mut results[at]);
                    *loss = losses.by_ref().take(count).map(f64::from).sum();
                    for logits in logits.by_ref().take(count).filter(|_| loss.is_finite()) {
                        probabilities.push(classifier::probabilities(logits)?);
                    }
                }
            }
        }
        Ok(results)
    }

    /// Lends `write_and_keep` a folder inside `folder`, and removes it with all that was not kept.
    fn with_draft(folder: &Path, write_and_keep: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let draft = std::path::absolute(folder.join(DRAFT))?;
        fs_err::create_dir_all(&draft).map_err(StoreError::writing(&draft))?;
        let kept = write_and_keep(&draft);
        fs_err::remove_dir_all(&draft).map_err(StoreError::writing(&draft))?;
        kept
    }
}

/// Moves a finished file to its place, once it is safely on disk.
fn keep(draft: &Path, path: &Path) -> Result<()> {
    let moved = std::fs::File::open(draft).and_then(|file| file.sync_all());
    Ok(moved.and_then(|()| std::fs::rename(draft, path)).map_err(StoreError::writing(path))?)
}

impl Trainer for TorchTrainer {
    fn setup(&self) -> &FineTuningSetup {
        &self.setup
    }

    fn memory_options(&self) -> MemoryOptions {
        let &TrainerSpec { checkpoints_activations, is_sharded, .. } = self.group.borrow().spec();
        MemoryOptions { checkpoints_activations, shards_weights: is_sharded }
    }

    fn trainable_parameters(&self) -> usize {
        self.group.borrow().trainable_parameters()
    }

    fn step(
        &mut self,
        batches: &[Vec<&TrainingExample>],
        step_settings: &StepSettings<'_>,
        cancel: &Cancel,
    ) -> Result<StepResult, ModelError> {
        let plan = |limits: &_| plan::step(&self.setup, batches, step_settings, limits);
        let step = self.group.get_mut().step(&plan, step_settings.learning_rate, cancel);
        let (loss, gradient_norm) = step.map_err(Error::from)?;
        Ok(StepResult { loss, gradient_norm })
    }

    fn evaluate(
        &self,
        examples: &[&TrainingExample],
        cancel: &Cancel,
        sink: &mut dyn FnMut(f64, Vec<Vec<f64>>),
    ) -> Result<(), ModelError> {
        for together in examples.chunks(EVALUATED_TOGETHER) {
            for (loss, probabilities) in self.evaluate_together(together, cancel)? {
                sink(loss, probabilities);
            }
        }
        Ok(())
    }

    fn save_state(&self, path: &Path) -> Result<(), ModelError> {
        Ok(Self::with_draft(path.parent().unwrap_or(path), |draft| {
            let state = draft.join("state.safetensors");
            self.group.borrow_mut().save_state(&state)?;
            keep(&state, path)
        })?)
    }

    fn restore_state(&mut self, path: &Path) -> Result<(), ModelError> {
        let path = std::path::absolute(path).map_err(Error::from)?;
        Ok(self.group.get_mut().restore_state(&path).map_err(Error::from)?)
    }

    fn export(&self, folder: &Path) -> Result<(), ModelError> {
        let setup = &self.setup;
        Ok(Self::with_draft(folder, |draft| {
            let mut group = self.group.borrow_mut();
            group.export(draft)?;
            setup.write_all_but_weights(
                folder,
                group.spec().model.trusts_code && !setup.saves_adapter(),
            )?;
            let mut weights = WEIGHTS[0];
            if setup.saves_adapter() {
                let path = draft.join(ADAPTER_CONFIG);
                let config = serde_json::from_slice(&fs_err::read(&path)?);
                setup.write_adapter_config(
                    folder,
                    config.map_err(|cause| Error::damaged(&path, cause))?,
                )?;
                weights = ADAPTER_WEIGHTS[0];
            }
            keep(&draft.join(weights), &folder.join(weights))
        })?)
    }
}
