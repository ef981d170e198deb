//! Which lessons each step takes, and at what rate. Both follow from the step's number alone.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use flawlab_core::seed;
use flawlab_core::trained::{Balance, Decay, Settings};
use rand::seq::SliceRandom;

/// Lessons are sorted by length within this many batches: alike in a batch, mixed in an epoch.
const BATCHES_SORTED_TOGETHER: usize = 16;

pub(crate) struct Schedule<'a> {
    settings: &'a Settings,
    /// The length and the class of each lesson.
    lessons: Vec<(usize, u32)>,
    pub steps_in_epoch: usize,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(settings: &'a Settings, lessons: Vec<(usize, u32)>) -> Self {
        let mut schedule = Self { settings, lessons, steps_in_epoch: 0 };
        schedule.steps_in_epoch = schedule.batches(0).len().div_ceil(settings.accumulate as usize);
        schedule
    }

    pub(crate) fn steps(&self) -> usize {
        self.steps_in_epoch * self.settings.epochs as usize
    }

    /// The positions of an epoch's lessons. Undersampling draws anew for each epoch.
    pub(crate) fn batches(&self, epoch: usize) -> Vec<Vec<usize>> {
        let mut stream = seed::stream(self.settings.seed, &["batches", &epoch.to_string()]);
        let mut order: Vec<_> = (0..self.lessons.len()).collect();
        order.shuffle(&mut stream);
        if self.settings.balance == Balance::Undersample {
            let mut classes = BTreeMap::<_, Vec<_>>::new();
            order.iter().for_each(|&at| classes.entry(self.lessons[at].1).or_default().push(at));
            let rarest = classes.values().map(Vec::len).min().unwrap_or(0);
            order =
                classes.into_values().flat_map(|class| class.into_iter().take(rarest)).collect();
            order.shuffle(&mut stream);
        }
        let size = self.settings.batch_size as usize;
        for pool in order.chunks_mut(size * BATCHES_SORTED_TOGETHER) {
            pool.sort_by_key(|&at| self.lessons[at].0);
        }
        let mut batches: Vec<_> = order.chunks(size).map(<[usize]>::to_vec).collect();
        batches.shuffle(&mut stream);
        batches
    }

    /// `step` counts from 1. No step has a rate of zero.
    pub(crate) fn rate(&self, step: usize) -> f64 {
        let (step, steps) = (step as f64, self.steps() as f64);
        let warmup = (self.settings.warmup * steps).round();
        let past = (step - 1.0 - warmup) / (steps - warmup);
        self.settings.learning_rate
            * match self.settings.decay {
                _ if step <= warmup => step / warmup,
                Decay::Linear => 1.0 - past,
                Decay::Cosine => (1.0 + (PI * past).cos()) / 2.0,
                Decay::None => 1.0,
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(balance: &str, decay: &str) -> Settings {
        let json = serde_json::json!({
            "task": "detect", "method": "full", "normalize": "full", "max_input": 512, "paired": false,
            "seed": 0, "epochs": 2, "patience": 0, "batch_size": 4, "accumulate": 2, "learning_rate": 1.0,
            "warmup": 0.2, "decay": decay, "weight_decay": 0.0, "clip": 1.0, "balance": balance,
        });
        serde_json::from_value(json).unwrap()
    }

    /// A quarter of them are of class 1.
    fn lessons() -> Vec<(usize, u32)> {
        (0..40).map(|at| (at * 7 % 40, u32::from(at % 4 == 0))).collect()
    }

    #[test]
    fn an_epoch_has_each_lesson_once_in_batches_of_like_length() {
        let (settings, lessons) = (settings("none", "linear"), lessons());
        let schedule = Schedule::new(&settings, lessons.clone());
        let batches = schedule.batches(0);
        let mut all = batches.concat();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..40));
        assert!(batches.iter().all(|batch| lessons[batch[3]].0 - lessons[batch[0]].0 == 3));
        assert_ne!(batches, schedule.batches(1));
    }

    #[test]
    fn undersampling_reaches_parity_with_other_lessons_in_each_epoch() {
        let settings = settings("undersample", "linear");
        let schedule = Schedule::new(&settings, lessons());
        let [first, second] = [0, 1].map(|epoch| schedule.batches(epoch).concat());
        assert_eq!((first.len(), first.iter().filter(|&at| at % 4 == 0).count()), (20, 10));
        assert!(second.iter().any(|at| !first.contains(at)));
        assert_eq!(schedule.steps_in_epoch, 3);
    }

    #[test]
    fn the_rate_rises_and_then_falls() {
        let rates = |decay| {
            let settings = settings("none", decay);
            [1, 2, 3, 7, 10]
                .map(|step| (Schedule::new(&settings, lessons()).rate(step) * 1e3).round())
        };
        assert_eq!(rates("linear"), [500.0, 1000.0, 1000.0, 500.0, 125.0]);
        assert_eq!(rates("cosine"), [500.0, 1000.0, 1000.0, 500.0, 38.0]);
        assert_eq!(rates("none"), [500.0, 1000.0, 1000.0, 1000.0, 1000.0]);
    }
}
