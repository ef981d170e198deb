//! Which examples each step takes, and at what rate. Both follow from the step's number alone.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use flawlab_core::seed;
use flawlab_run::trained::{Balance, Decay, TrainSettings};
use rand::seq::SliceRandom;

use crate::trainable::ExampleSummary;

/// Examples are sorted by length within this many batches, so that lengths are alike in a batch and
/// mixed in an epoch.
const BATCHES_SORTED_TOGETHER: usize = 16;

/// The order of the examples and the learning rate, for a whole run.
pub(crate) struct Schedule<'a> {
    settings: &'a TrainSettings,

    examples: Vec<ExampleSummary>,
    pub steps_in_epoch: usize,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(settings: &'a TrainSettings, examples: Vec<ExampleSummary>) -> Self {
        let mut schedule = Self { settings, examples, steps_in_epoch: 0 };
        schedule.steps_in_epoch = schedule.batches(0).len().div_ceil(settings.accumulate as usize);
        schedule
    }

    /// The number of steps in the run, unless it stops early.
    pub(crate) fn steps(&self) -> usize {
        self.steps_in_epoch * self.settings.epochs as usize
    }

    /// The batches of an epoch, as indices of examples. Undersampling draws anew for each epoch.
    pub(crate) fn batches(&self, epoch: usize) -> Vec<Vec<usize>> {
        let mut stream = seed::stream(self.settings.seed, &["batches", &epoch.to_string()]);
        let mut order: Vec<_> = (0..self.examples.len()).collect();
        order.shuffle(&mut stream);
        if self.settings.balance == Balance::Undersample {
            let mut classes = BTreeMap::<_, Vec<_>>::new();
            for &at in &order {
                classes.entry(self.examples[at].class).or_default().push(at);
            }
            let rarest = classes.values().map(Vec::len).min().unwrap_or(0);
            order =
                classes.into_values().flat_map(|class| class.into_iter().take(rarest)).collect();
            order.shuffle(&mut stream);
        }
        let size = self.settings.batch_size as usize * self.settings.process_count();
        for pool in order.chunks_mut(size * BATCHES_SORTED_TOGETHER) {
            pool.sort_by_key(|&at| self.examples[at].length);
        }
        let mut batches: Vec<_> = order.chunks(size).map(<[usize]>::to_vec).collect();
        batches.shuffle(&mut stream);
        batches
    }

    /// The learning rate of `step`, which counts from 1. It is never zero.
    pub(crate) fn learning_rate(&self, step: usize) -> f64 {
        let (step, steps) = (step as f64, self.steps() as f64);
        let warmup = (self.settings.warmup * steps).round();
        let past = (step - 1.0 - warmup) / (steps - warmup);
        let factor = if step <= warmup {
            step / warmup
        } else {
            match self.settings.decay {
                Decay::Linear => 1.0 - past,
                Decay::Cosine => (1.0 + (PI * past).cos()) / 2.0,
                Decay::None => 1.0,
            }
        };
        self.settings.learning_rate * factor
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(balance: &str, decay: &str) -> TrainSettings {
        let json = serde_json::json!({
            "task": "detect", "method": "full", "normalize": "full", "max_input": 512, "paired": false,
            "seed": 0, "epochs": 2, "patience": 0, "batch_size": 4, "accumulate": 2, "learning_rate": 1.0,
            "warmup": 0.2, "decay": decay, "weight_decay": 0.0, "clip": 1.0, "balance": balance,
        });
        serde_json::from_value(json).unwrap()
    }

    /// A quarter of them are of class 1.
    fn examples() -> Vec<ExampleSummary> {
        (0..40)
            .map(|at| ExampleSummary { length: at * 7 % 40, class: u32::from(at % 4 == 0) })
            .collect()
    }

    #[test]
    fn an_epoch_has_each_example_once_in_batches_of_like_length() {
        let (settings, examples) = (settings("none", "linear"), examples());
        let schedule = Schedule::new(&settings, examples.clone());
        let batches = schedule.batches(0);
        let mut all = batches.concat();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..40));
        assert!(
            batches.iter().all(|batch| examples[batch[3]].length - examples[batch[0]].length == 3)
        );
        assert_ne!(batches, schedule.batches(1));
    }

    #[test]
    fn undersampling_reaches_parity_with_other_examples_in_each_epoch() {
        let settings = settings("undersample", "linear");
        let schedule = Schedule::new(&settings, examples());
        let [first, second] = [0, 1].map(|epoch| schedule.batches(epoch).concat());
        assert_eq!((first.len(), first.iter().filter(|&at| at % 4 == 0).count()), (20, 10));
        assert!(second.iter().any(|at| !first.contains(at)));
        assert_eq!(schedule.steps_in_epoch, 3);
    }

    #[test]
    fn the_rate_rises_and_then_falls() {
        let rates = |decay| {
            let settings = settings("none", decay);
            [1, 2, 3, 7, 10].map(|step| {
                (Schedule::new(&settings, examples()).learning_rate(step) * 1e3).round()
            })
        };
        assert_eq!(rates("linear"), [500.0, 1000.0, 1000.0, 500.0, 125.0]);
        assert_eq!(rates("cosine"), [500.0, 1000.0, 1000.0, 500.0, 38.0]);
        assert_eq!(rates("none"), [500.0, 1000.0, 1000.0, 1000.0, 1000.0]);
    }
}
