//! A student with its weights, a step at a time.

use std::path::Path;

use flawlab_core::trained::{Contrast, Pace, Step};
use flawlab_core::{Cancel, ModelError, Task, seed};
use flawlab_kernels::Matrix;

use super::contrast::Terms;
use super::loss::cross_entropy;
use super::optimizer::Optimizer;
use super::parameters::Parameters;
use super::{Lesson, Student};
use crate::backend::Chosen;
use crate::backend::tape::{Tape, Value};
use crate::checkpoint::memory_left_after;
use crate::classifier::log_probs;
use crate::error::{Error, Result};
use crate::model::{Network, PASS_TOKENS, passes};
use crate::tuned::{Readout, Text};

pub struct Learner {
    pub(crate) student: Student,
    pub(crate) parameters: Parameters,
    pub(crate) optimizer: Optimizer,
    pub(super) network: Network<Tape>,
    recomputes: bool,
}

impl Student {
    /// The tokens that a lesson takes in a pass: SVulD reads a function twice, and perhaps its fix.
    fn tokens_in_pass(&self, lesson: &Lesson) -> usize {
        let views = 1 + usize::from(self.settings.contrast.is_some());
        views * lesson.tokens() + lesson.fix.as_ref().map_or(0, |fix| fix.tokens.len())
    }

    /// SimDFE compares the functions of a batch, which therefore cannot be split into passes.
    fn needs_whole_batches(&self) -> bool {
        self.settings.contrast == Some(Contrast::SimDfe)
    }

    /// Loads the weights, unless memory cannot hold them with the longest of `lessons`. Activations
    /// are computed again in the backward pass if `recompute` says so, or if only that fits.
    pub fn load<'a>(
        self,
        lessons: impl Iterator<Item = &'a Lesson>,
        recompute: bool,
    ) -> Result<Learner, ModelError> {
        let longest = lessons.map(|lesson| self.tokens_in_pass(lesson)).max().unwrap_or(0);
        let tokens = match self.needs_whole_batches() {
            true => longest * self.settings.batch_size as usize,
            false => longest.max(PASS_TOKENS),
        };
        // The logits, their means and their gradient.
        let logits = if self.settings.task == Task::Describe {
            3 * self.config.vocabulary * size_of::<f32>()
        } else {
            0
        };
        let weights = self.weight_bytes()?;
        let [keeping, recomputing] = self
            .config
            .training_bytes_per_token()
            .map(|bytes| weights + (tokens * (bytes + logits)) as u64);
        memory_left_after(recomputing).map_err(|lack| {
            ModelError::Invalid(format!(
                "{lack}. --method lora, a lower --max-input or a smaller base needs less"
            ))
        })?;
        let recomputes = recompute || memory_left_after(keeping).is_err();

        let kernels = Chosen::kernels_from_environment()?;
        let (network, parameters) = self.network(kernels)?;
        let trained =
            parameters.trained.iter().map(|(stored, own)| (stored.name.clone(), own.clone()));
        let optimizer =
            Optimizer::new(kernels, trained, self.settings.weight_decay, self.settings.clip);
        Ok(Learner { student: self, parameters, optimizer, network, recomputes })
    }
}

impl Learner {
    pub fn student(&self) -> &Student {
        &self.student
    }

    pub fn recomputes(&self) -> bool {
        self.recomputes
    }

    pub fn trained_numbers(&self) -> usize {
        self.parameters.trained.iter().map(|(_, own)| own.values().values().len()).sum()
    }

    /// One update, from the mean loss of `batches`. If it is cancelled, fails or is not finite, the
    /// weights stay as they were: they can be saved, but no further step can be taken.
    pub fn step(
        &mut self,
        batches: &[Vec<&Lesson>],
        pace: &Pace<'_>,
        cancel: &Cancel,
    ) -> Result<Step, ModelError> {
        // On one of the pool's threads, the others stay awake between the kernels.
        Ok(rayon::scope(|_| -> Result<_> {
            let loss = self.add_gradients(batches, pace, cancel)?;
            let step = Step { loss, gradient_length: self.optimizer.gradient_length() };
            if step.is_finite() {
                self.optimizer.update(pace, step.gradient_length);
            }
            Ok(step)
        })?)
    }

    pub(crate) fn add_gradients(
        &self,
        batches: &[Vec<&Lesson>],
        pace: &Pace<'_>,
        cancel: &Cancel,
    ) -> Result<f64> {
        let weight = |target: u32| pace.class_weights.get(target as usize).copied().unwrap_or(1.0);
        let targets = batches.iter().flatten().flat_map(|lesson| &lesson.targets);
        let total: f32 = targets.map(|&target| weight(target)).sum();
        let (mut loss, mut number) = (0.0, 0);
        for batch in batches {
            let parts = match self.student.needs_whole_batches() {
                true => vec![&batch[..]],
                false => passes(batch, |lesson| self.student.tokens_in_pass(lesson)),
            };
            for lessons in parts {
                number += 1;
                let place = format!("{}/{number}", pace.number);
                self.network.backend.begin(
                    seed::number(self.student.settings.seed, &["dropout", &place]),
                    self.recomputes,
                );
                loss += self.pass(
                    lessons,
                    &|target| weight(target) / total,
                    [batch.len(), batches.len()],
                    cancel,
                )?;
            }
        }
        Ok(loss)
    }

    fn pass(
        &self,
        lessons: &[&Lesson],
        weight: &dyn Fn(u32) -> f32,
        [batch_size, batches]: [usize; 2],
        cancel: &Cancel,
    ) -> Result<f64> {
        let (tape, contrast) = (&self.network.backend, self.student.settings.contrast);
        let (mut texts, mut targets) = (Vec::new(), Vec::new());
        // Each view's share of the cross-entropy.
        let views: &[f32] = match contrast {
            None => &[1.0],
            Some(Contrast::RDrop) => &[0.5, 0.5],
            Some(_) => &[1.0, 0.0],
        };
        for (share, lesson) in
            views.iter().flat_map(|share| lessons.iter().map(move |lesson| (share, lesson)))
        {
            texts.push(&lesson.text);
            targets.extend(lesson.targets.iter().map(|&target| (target, share * weight(target))));
        }
        let (fixed, fixes): (Vec<u32>, Vec<&Text>) =
            (0..).zip(lessons).filter_map(|(at, lesson)| Some((at, lesson.fix.as_ref()?))).unzip();
        targets.extend(fixes.iter().map(|_| (0, 0.0)));
        texts.extend(fixes);

        let readout = self.readout(&texts, cancel)?;
        let logits = self.network.head(readout.states.clone())?;
        let mut outputs = readout.means(&logits.matrix);
        let vulnerable: Vec<_> = lessons.iter().map(|lesson| lesson.targets == [1]).collect();
        let terms = contrast.map(|contrast| Terms {
            contrast,
            vulnerable: &vulnerable,
            fixed: &fixed,
            batch_size,
            batches,
        });
        let added = terms
            .map(|terms| terms.of(&outputs, &readout.means(&readout.states.matrix)))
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

    fn readout(&self, texts: &[&Text], cancel: &Cancel) -> Result<Readout<Value>> {
        Readout::of(&self.network, texts, cancel)?
            .ok_or_else(|| Error::Invalid("a lesson has no target".into()))
    }

    /// Answers without dropout. For each lesson in turn, `sink` gets the sum of its targets'
    /// losses, and for each target the probability of each class, if the task has classes.
    pub fn check(
        &self,
        lessons: &[&Lesson],
        cancel: &Cancel,
        mut sink: impl FnMut(f64, Vec<Vec<f64>>),
    ) -> Result<(), ModelError> {
        let (kernels, has_classes) =
            (self.network.backend.kernels, self.student.settings.task != Task::Describe);
        for pass in passes(lessons, |lesson| lesson.tokens()) {
            let texts: Vec<_> = pass.iter().map(|lesson| &lesson.text).collect();
            let logits = rayon::scope(|_| -> Result<Matrix> {
                let readout = self.readout(&texts, cancel)?;
                Ok(readout.means(&self.network.head(readout.states.clone())?.matrix))
            })?;
            let mut rows = logits.values().chunks(logits.columns());
            for lesson in pass {
                let (mut loss, mut chances) = (0.0, Vec::new());
                for (&target, row) in lesson.targets.iter().zip(rows.by_ref()) {
                    loss += kernels.log_sum_exp(row) - f64::from(row[target as usize]);
                    if has_classes && loss.is_finite() {
                        chances.push(log_probs(row)?.into_iter().map(f64::exp).collect());
                    }
                }
                sink(loss, chances);
            }
        }
        Ok(())
    }

    /// Writes all that further steps depend on, apart from their number.
    pub fn save_state(&self, path: &Path) -> Result<(), ModelError> {
        Ok(self.optimizer.save(path)?)
    }

    pub fn restore_state(&mut self, path: &Path) -> Result<(), ModelError> {
        Ok(self.optimizer.restore(path)?)
    }
}
