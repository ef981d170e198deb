//! ReVeal's second stage, an epoch at a time. It learns from the same split as the first.

use std::path::Path;

use flawlab_core::{Cancel, seed};
use flawlab_kernels::Matrix;
use rand::seq::{IndexedRandom, SliceRandom};

use super::Lesson;
use super::optimizer::Optimizer;
use super::smote::more_like;
use super::triplet::triplet_loss;
use crate::error::{GnnError, Result};
use crate::model::Model;
use crate::networks::{Network, Reveal, Verdict};
use crate::tape::{Tape, Value};

const BATCH: usize = 128;
const RATE: f64 = 1e-3;

pub struct SecondStage {
    model: Model,
    optimizer: Optimizer,
    /// The sums of the safe and of the vulnerable training functions, as many of each.
    classes: [Vec<Vec<f32>>; 2],
    validation: Vec<(Vec<f32>, bool)>,
    seed: u64,
    steps: usize,
}

fn network(model: &Model) -> Result<&Reveal> {
    match &model.network {
        Network::Reveal(network) => Ok(network),
        _ => Err(GnnError::Invalid("only ReVeal has a second stage".into())),
    }
}

impl SecondStage {
    pub(super) fn new(
        mut model: Model,
        [training, validation]: [&[Lesson]; 2],
        seed: u64,
        cancel: &Cancel,
    ) -> Result<Self> {
        // After a kill, the folder may hold this stage's weights already.
        let fresh = model.layout.tensors.iter().zip(model.layout.random(seed));
        for ((tensor, fresh), weight) in fresh.zip(&mut model.weights) {
            if tensor.name.starts_with(Reveal::SECOND_STAGE) {
                *weight = fresh;
            }
        }
        let reveal = network(&model)?;
        let sums = |lessons: &[Lesson]| -> Result<Vec<(Vec<f32>, bool)>> {
            let outlines = Vec::from_iter(lessons.iter().map(|lesson| &lesson.outline));
            let sums = model.each(&outlines, cancel, |tape, batch| {
                let sums = reveal.sums(tape, batch);
                (0..sums.rows()).map(|row| sums.matrix.row(row).to_vec()).collect()
            })?;
            Ok(sums.into_iter().zip(lessons.iter().map(|lesson| lesson.vulnerable)).collect())
        };
        let (mut classes, validation) = ([Vec::new(), Vec::new()], sums(validation)?);
        sums(training)?.into_iter().for_each(|(sum, class)| classes[usize::from(class)].push(sum));
        let parity = classes[0].len().max(classes[1].len());
        for class in classes.iter_mut().filter(|class| class.len() < parity) {
            class.extend(more_like(
                class,
                parity - class.len(),
                &mut seed::stream(seed, &["smote"]),
            ));
        }
        let optimizer = Optimizer::new(&model.weights, 0.0, 0.0);
        Ok(Self { model, optimizer, classes, validation, seed, steps: 0 })
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Returns the mean loss.
    pub fn epoch(&mut self, cancel: &Cancel) -> Result<f64> {
        let mut stream = seed::stream(self.seed, &["triplets", &self.steps.to_string()]);
        let members = |class: usize| self.classes[class].iter().map(move |sum| (sum, class));
        let mut anchors = Vec::from_iter(members(0).chain(members(1)));
        anchors.shuffle(&mut stream);
        let mut total = 0.0;
        for batch in anchors.chunks(BATCH) {
            if cancel.is_cancelled() {
                return Err(GnnError::Cancelled);
            }
            let mut rows = Vec::from_iter(batch.iter().flat_map(|(sum, _)| *sum).copied());
            for other in [0, 1] {
                let drawn =
                    batch.iter().flat_map(|(_, own)| self.classes[own ^ other].choose(&mut stream));
                rows.extend(drawn.flatten());
            }
            self.steps += 1;
            let ready = self.model.ready();
            let dropout = seed::number(self.seed, &["second dropout", &self.steps.to_string()]);
            let mut tape = Tape::learning(&ready, dropout);
            let sums = Value::constant(Matrix::new(rows, self.model.design.width));
            let [hidden, logits] = network(&self.model)?.second_stage(&mut tape, &sums);

            let ((contrast, of_hidden), mut slopes) = (triplet_loss(&hidden.matrix), Vec::new());
            for (verdict, &(_, class)) in Verdict::of_each(&logits).into_iter().zip(batch) {
                total += contrast + verdict.loss(class == 1);
                slopes.extend(verdict.slopes(class == 1, (batch.len() as f64).recip()));
            }
            slopes.resize(logits.matrix.values().len(), 0.0);
            let of_logits = Matrix::new(slopes, logits.columns());
            let gradients = tape.backward([(&hidden, of_hidden), (&logits, of_logits)]).of_weights;
            self.optimizer.update(&mut self.model.weights, gradients, self.steps, RATE);
        }
        Ok(total / anchors.len() as f64)
    }

    /// For each validation lesson, its cross-entropy and the probability of vulnerable.
    pub fn check(&self) -> Result<Vec<[f64; 2]>> {
        let rows = self.validation.iter().flat_map(|(sum, _)| sum).copied().collect();
        let (sums, ready) =
            (Value::constant(Matrix::new(rows, self.model.design.width)), self.model.ready());
        let [_, logits] = network(&self.model)?.second_stage(&mut Tape::frozen(&ready), &sums);
        let verdicts = Verdict::of_each(&logits).into_iter().zip(&self.validation);
        Ok(verdicts.map(|(own, &(_, vulnerable))| [own.loss(vulnerable), own.chance()]).collect())
    }

    pub fn export(&self, folder: &Path) -> Result<()> {
        self.model.write(folder)
    }
}
