//! ReVeal's second stage, an epoch at a time. It learns from the same split as the first.

use std::path::Path;

use flawlab_core::{Cancel, seed};
use flawlab_kernels::Matrix;
use flawlab_optim::{Optimizer, StepSettings};
use rand::seq::{IndexedRandom, SliceRandom};

use super::example::{Evaluation, GraphExample};
use super::optimizer::{new_optimizer, update};
use super::smote::oversample;
use super::triplet::triplet_loss;
use crate::error::{GnnError, Result};
use crate::model::Model;
use crate::networks::{BinaryLogits, Network, Reveal};
use crate::tape::{Tape, Value};

const BATCH: usize = 128;
const LEARNING_RATE: f64 = 1e-3;

/// The training of ReVeal's second stage, with a triplet loss, over the frozen output of the first.
pub struct SecondStage {
    model: Model,
    optimizer: Optimizer,
    /// The pooled states of the safe and of the vulnerable training functions. SMOTE makes the two
    /// equal in number.
    classes: [Vec<Vec<f32>>; 2],
    validation: Vec<(Vec<f32>, bool)>,
    seed: u64,
    steps: usize,
}

fn network(model: &Model) -> Result<&Reveal> {
    match &model.network {
        Network::Reveal(network) => Ok(network),
        _ => Err(GnnError::NoSecondStage),
    }
}

impl SecondStage {
    pub(super) fn new(
        mut model: Model,
        training: &[GraphExample],
        validation: &[GraphExample],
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
        let sums = |examples: &[GraphExample]| -> Result<Vec<(Vec<f32>, bool)>> {
            let input_graphs = Vec::from_iter(examples.iter().map(|example| &example.input_graph));
            let sums = model.each(&input_graphs, cancel, |tape, batch| {
                let sums = reveal.sums(tape, batch);
                (0..sums.rows()).map(|row| sums.matrix.row(row).to_vec()).collect()
            })?;
            Ok(sums.into_iter().zip(examples.iter().map(|example| example.vulnerable)).collect())
        };
        let mut classes = [Vec::new(), Vec::new()];
        let validation = sums(validation)?;
        for (sum, vulnerable) in sums(training)? {
            classes[usize::from(vulnerable)].push(sum);
        }
        let parity = classes[0].len().max(classes[1].len());
        for class in classes.iter_mut().filter(|class| class.len() < parity) {
            class.extend(oversample(
                class,
                parity - class.len(),
                &mut seed::stream(seed, &["smote"]),
            ));
        }
        let optimizer = new_optimizer(&model.layout, 0.0, 0.0);
        Ok(Self { model, optimizer, classes, validation, seed, steps: 0 })
    }

    /// The number of steps taken so far.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Trains for one epoch, and returns the mean loss.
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
            // A positive from its own class for each anchor, and then a negative from the other.
            for other in [0, 1] {
                let drawn = batch
                    .iter()
                    .flat_map(|(_, class)| self.classes[class ^ other].choose(&mut stream));
                rows.extend(drawn.flatten());
            }
            self.steps += 1;
            let prepared = self.model.prepared();
            let dropout = seed::number(self.seed, &["second dropout", &self.steps.to_string()]);
            let mut tape = Tape::training(&prepared, dropout);
            let sums = Value::constant(Matrix::new(rows, self.model.config.width));
            let [hidden, logits] = network(&self.model)?.second_stage(&mut tape, &sums);

            let (contrast, of_hidden) = triplet_loss(&hidden.matrix);
            let mut grads = Vec::new();
            for (prediction, &(_, class)) in BinaryLogits::of_each(&logits).into_iter().zip(batch) {
                total += contrast + prediction.loss(class == 1);
                grads.extend(prediction.grads(class == 1, (batch.len() as f64).recip()));
            }
            grads.resize(logits.matrix.values().len(), 0.0);
            let of_logits = Matrix::new(grads, logits.columns());
            let gradients = tape.backward([(&hidden, of_hidden), (&logits, of_logits)]).of_weights;
            let step = StepSettings {
                number: self.steps,
                learning_rate: LEARNING_RATE,
                class_weights: &[],
            };
            update(&mut self.optimizer, &mut self.model.weights, gradients, &step);
        }
        Ok(total / anchors.len() as f64)
    }

    /// Runs the network on each validation example, without dropout.
    pub fn evaluate(&self) -> Result<Vec<Evaluation>> {
        let rows = self.validation.iter().flat_map(|(sum, _)| sum).copied().collect();
        let sums = Value::constant(Matrix::new(rows, self.model.config.width));
        let prepared = self.model.prepared();
        let [_, logits] = network(&self.model)?.second_stage(&mut Tape::frozen(&prepared), &sums);
        let predictions = BinaryLogits::of_each(&logits).into_iter().zip(&self.validation);
        Ok(predictions
            .map(|(prediction, &(_, vulnerable))| Evaluation::of(prediction, vulnerable))
            .collect())
    }

    /// Writes the model, with both its stages, to `folder`.
    pub fn export(&self, folder: &Path) -> Result<()> {
        self.model.write(folder)
    }
}
