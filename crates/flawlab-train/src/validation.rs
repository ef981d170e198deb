//! Scoring an epoch on the validation samples, and choosing its threshold there.

use flawlab_run::trained::{Epoch, TrainTask};
use flawlab_tasks::scoring::{Curve, Point};

/// What the model made of the validation examples.
#[derive(Default)]
pub(crate) struct ValidationResults {
    losses: f64,
    count: usize,
    /// Each target that is a class, and the probability of each class.
    classes: Vec<(u32, Vec<f64>)>,
}

/// The name of the metric that chooses the epoch. F1 would choose an epoch that flags everything,
/// so two classes are judged by how they are ranked.
pub(crate) fn metric(task: TrainTask) -> &'static str {
    match task {
        TrainTask::Detect => "auc",
        TrainTask::Assess | TrainTask::Classify => "f1",
        TrainTask::Locate => "pr_auc",
        TrainTask::Describe => "token_probability",
    }
}

/// The best epoch, counted from 1. Between equal scores the lower loss wins, and then the earlier
/// epoch.
pub(crate) fn best_epoch(epochs: &[Epoch]) -> Option<usize> {
    let best_first = |a: &Epoch, b: &Epoch| {
        b.validation_score
            .total_cmp(&a.validation_score)
            .then(a.validation_loss.total_cmp(&b.validation_loss))
    };
    (1..).zip(epochs).min_by(|(_, a), (_, b)| best_first(a, b)).map(|(number, _)| number)
}

impl ValidationResults {
    /// Adds one example: its targets, the sum of their losses, and each target's class
    /// probabilities.
    pub(crate) fn add(&mut self, targets: &[u32], loss: f64, probabilities: Vec<Vec<f64>>) {
        self.losses += loss;
        self.count += targets.len();
        self.classes.extend(targets.iter().copied().zip(probabilities));
    }

    /// The mean loss of a target.
    pub(crate) fn loss(&self) -> f64 {
        self.losses / self.count as f64
    }

    /// The epoch that these answers end.
    pub(crate) fn epoch(&self, task: TrainTask, steps: usize, training_loss: f64) -> Epoch {
        let (validation_score, threshold) = self.score(task);
        Epoch { steps, training_loss, validation_loss: self.loss(), validation_score, threshold }
    }

    /// The [`metric`], for which higher is better, and the threshold.
    fn score(&self, task: TrainTask) -> (f64, Option<f64>) {
        let point = |(target, probabilities): &(u32, Vec<f64>)| Point {
            score: probabilities[1],
            vulnerable: *target == 1,
            group: 0,
        };
        let curve = Curve::new(self.classes.iter().map(point).collect());
        let (score, lowest_flagged) = match task {
            TrainTask::Detect => (curve.plain_areas().auc, curve.best_threshold_by_mcc()),
            TrainTask::Locate => (curve.plain_areas().average_precision, curve.best_threshold()),
            TrainTask::Assess | TrainTask::Classify => (Some(self.macro_f1()), None),
            TrainTask::Describe => (Some((-self.loss()).exp()), None),
        };
        // Halfway to the next score leaves room on both sides.
        let scores = || self.classes.iter().map(|(_, probabilities)| probabilities[1]);
        let halfway = |flagged: f64| {
            flagged.midpoint(scores().filter(|&score| score < flagged).fold(0.0, f64::max))
        };
        (score.unwrap_or(0.0), lowest_flagged.map(halfway))
    }

    /// The mean F1 of the classes that occur or are predicted.
    fn macro_f1(&self) -> f64 {
        let classes = self.classes.first().map_or(0, |(_, probabilities)| probabilities.len());
        let (mut hits, mut mentions) = (vec![0.0; classes], vec![0.0; classes]);
        for (target, probabilities) in &self.classes {
            let predicted = (0..probabilities.len())
                .max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))
                .unwrap_or(0);
            hits[predicted] += f64::from(predicted == *target as usize);
            mentions[predicted] += 1.0;
            mentions[*target as usize] += 1.0;
        }
        let each: Vec<_> = hits
            .iter()
            .zip(mentions)
            .filter(|&(_, all)| all > 0.0)
            .map(|(hits, all)| 2.0 * hits / all)
            .collect();
        each.iter().sum::<f64>() / each.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_detector_is_not_told_to_flag_everything_where_f1_would_like_that() {
        let mut results = ValidationResults::default();
        for (target, score) in
            [(1, 0.875), (1, 0.75), (0, 0.5), (0, 0.4), (0, 0.3), (1, 0.25), (0, 0.2), (1, 0.125)]
        {
            results.add(&[target], 1.0, vec![vec![1.0 - score, score]]);
        }
        assert_eq!(results.score(TrainTask::Detect), (9.0 / 16.0, Some(0.625)));
        assert_eq!(results.score(TrainTask::Locate).1, Some(0.0625));
    }

    #[test]
    fn severity_is_scored_by_the_mean_f1_of_its_classes() {
        let mut results = ValidationResults::default();
        results.add(&[0, 1, 1, 1], 1.0, vec![vec![0.1, 0.8, 0.1]; 4]);
        assert_eq!(results.score(TrainTask::Assess), (3.0 / 7.0, None));
    }
}
