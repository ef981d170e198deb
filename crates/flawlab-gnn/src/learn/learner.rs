//! A graph network, a step at a time.

use std::path::Path;

use flawlab_core::trained::{Pace, Settings, Step};
use flawlab_core::{Cancel, seed};
use flawlab_kernels::Matrix;
use rayon::prelude::*;

use super::optimizer::Optimizer;
use super::{Lesson, SecondStage};
use crate::error::{GnnError, Result};
use crate::model::{Model, passes};
use crate::networks::{Batch, Verdict};
use crate::outline::Architecture;
use crate::tape::{Tape, accumulate};

/// Each pass holds a whole set of gradients until it is added to the rest.
const PASSES_PER_THREAD: usize = 8;

pub struct Learner {
    pub(crate) model: Model,
    optimizer: Optimizer,
    seed: u64,
}

impl Learner {
    pub(super) fn new(model: Model, settings: &Settings) -> Self {
        let optimizer = Optimizer::new(&model.weights, settings.weight_decay, settings.clip);
        Self { model, optimizer, seed: settings.seed }
    }

    pub fn trained_numbers(&self) -> usize {
        self.model.weights.iter().map(|own| own.values().len()).sum()
    }

    /// One update, from the mean loss of `lessons`. If it is cancelled or not finite, the weights
    /// stay as they were.
    pub fn step(&mut self, lessons: &[&Lesson], pace: &Pace<'_>, cancel: &Cancel) -> Result<Step> {
        let class_weight = |lesson: &Lesson| {
            pace.class_weights
                .get(usize::from(lesson.vulnerable))
                .map_or(1.0, |&own| f64::from(own))
        };
        let total: f64 = lessons.iter().map(|lesson| class_weight(lesson)).sum();
        let (model, ready) = (&self.model, self.model.ready());
        let pass = |&(number, lessons): &(usize, &[&Lesson])| {
            if cancel.is_cancelled() {
                return Err(GnnError::Cancelled);
            }
            let place = format!("{}/{number}", pace.number);
            let mut tape = Tape::learning(&ready, seed::number(self.seed, &["dropout", &place]));
            let outlines = Vec::from_iter(lessons.iter().map(|lesson| &lesson.outline));
            let logits = model.network.logits(&mut tape, &Batch::new(&outlines, &model.vectors));
            let (mut loss, mut slopes) = (0.0, Vec::new());
            for (verdict, lesson) in Verdict::of_each(&logits).into_iter().zip(lessons) {
                let weight = class_weight(lesson) / total;
                loss += weight * verdict.loss(lesson.vulnerable);
                slopes.extend(verdict.slopes(lesson.vulnerable, weight));
            }
            Ok((loss, tape.backward([(&logits, Matrix::new(slopes, logits.columns()))]).of_weights))
        };

        // Passes run side by side and are summed in their order, so threads change no bit.
        let passes =
            Vec::from_iter(passes(lessons, |lesson| lesson.nodes()).into_iter().enumerate());
        let (mut loss, mut sums) = (0.0, Vec::from_iter(model.weights.iter().map(|_| None)));
        for together in passes.chunks(PASSES_PER_THREAD * rayon::current_num_threads()) {
            for (own, gradients) in together.par_iter().map(pass).collect::<Result<Vec<_>>>()? {
                loss += own;
                for (sum, gradient) in sums.iter_mut().zip(gradients) {
                    gradient.into_iter().for_each(|own| accumulate(ready.kernels, sum, own));
                }
            }
        }
        let gradient_length =
            self.optimizer.update(&mut self.model.weights, sums, pace.number, pace.rate);
        Ok(Step { loss, gradient_length })
    }

    /// For each lesson, its loss and the probability of vulnerable.
    pub fn check(&self, lessons: &[Lesson], cancel: &Cancel) -> Result<Vec<[f64; 2]>> {
        let outlines = Vec::from_iter(lessons.iter().map(|lesson| &lesson.outline));
        let verdicts = self.model.verdicts(&outlines, cancel)?.into_iter().zip(lessons);
        Ok(verdicts.map(|(own, lesson)| [own.loss(lesson.vulnerable), own.chance()]).collect())
    }

    pub fn save_state(&self, path: &Path) -> Result<()> {
        self.optimizer.save(path, &self.model.layout, &self.model.weights)
    }

    pub fn restore_state(&mut self, path: &Path) -> Result<()> {
        self.model.weights = self.optimizer.restore(path, &self.model.layout)?;
        Ok(())
    }

    pub fn export(&self, folder: &Path) -> Result<()> {
        self.model.write(folder)
    }

    /// ReVeal's, which starts from the model that was exported to `folder`.
    pub fn second_stage(
        &self,
        folder: &Path,
        [training, validation]: [&[Lesson]; 2],
        cancel: &Cancel,
    ) -> Result<Option<SecondStage>> {
        if self.model.design.architecture != Architecture::Reveal {
            return Ok(None);
        }
        let best = Model::read(folder, self.model.design)?;
        SecondStage::new(best, [training, validation], self.seed, cancel).map(Some)
    }
}
