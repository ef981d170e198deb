//! Scoring an epoch on the validation samples, and choosing its threshold there.

use flawlab_core::Task;
use flawlab_core::trained::Epoch;
use flawlab_score::{Curve, Point};

/// The model's answers to the validation lessons.
#[derive(Default)]
pub(crate) struct Answers {
    losses: f64,
    count: usize,
    /// Each target that is a class, and the probability of each class.
    classes: Vec<(u32, Vec<f64>)>,
}

/// F1 would choose the epoch that flags everything, so classes are judged by their order.
pub(crate) fn metric(task: Task) -> &'static str {
    match task {
        Task::Detect => "auc",
        Task::Assess => "f1",
        Task::Locate => "pr_auc",
        Task::Describe | Task::Complete => "token_probability",
    }
}

/// Counted from 1. Between equal scores the lower loss decides, and then the earlier epoch.
pub(crate) fn best_epoch(epochs: &[Epoch]) -> Option<usize> {
    let worse = |a: &Epoch, b: &Epoch| {
        b.validation_score
            .total_cmp(&a.validation_score)
            .then(a.validation_loss.total_cmp(&b.validation_loss))
    };
    (1..).zip(epochs).min_by(|a, b| worse(a.1, b.1)).map(|(number, _)| number)
}

impl Answers {
    pub(crate) fn add(&mut self, targets: &[u32], loss: f64, chances: Vec<Vec<f64>>) {
        self.losses += loss;
        self.count += targets.len();
        self.classes.extend(targets.iter().copied().zip(chances));
    }

    pub(crate) fn loss(&self) -> f64 {
        self.losses / self.count as f64
    }

    /// The epoch that these answers end.
    pub(crate) fn epoch(&self, task: Task, steps: usize, training_loss: f64) -> Epoch {
        let (validation_score, threshold) = self.score(task);
        Epoch { steps, training_loss, validation_loss: self.loss(), validation_score, threshold }
    }

    /// The [`metric`], for which higher is better, and the threshold.
    fn score(&self, task: Task) -> (f64, Option<f64>) {
        let point = |(target, chances): &(u32, Vec<f64>)| Point {
            score: chances[1],
            vulnerable: *target == 1,
            group: 0,
        };
        let curve = Curve::new(self.classes.iter().map(point).collect());
        let (score, lowest_flagged) = match task {
            Task::Detect => (curve.plain_areas().auc, curve.best_threshold_by_mcc()),
            Task::Locate => (curve.plain_areas().average_precision, curve.best_threshold()),
            Task::Assess => (Some(self.macro_f1()), None),
            Task::Describe | Task::Complete => (Some((-self.loss()).exp()), None),
        };
        // Halfway to the next score leaves room on both sides.
        let scores = || self.classes.iter().map(|(_, chances)| chances[1]);
        let halfway = |flagged: f64| {
            flagged.midpoint(scores().filter(|&score| score < flagged).fold(0.0, f64::max))
        };
        (score.unwrap_or(0.0), lowest_flagged.map(halfway))
    }

    /// Over the classes that occur or are predicted.
    fn macro_f1(&self) -> f64 {
        let (mut hits, mut mentions) = ([0.0; 3], [0.0; 3]);
        for (target, chances) in &self.classes {
            let predicted =
                (0..chances.len()).max_by(|&a, &b| chances[a].total_cmp(&chances[b])).unwrap_or(0);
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
        let mut answers = Answers::default();
        for (target, score) in
            [(1, 0.875), (1, 0.75), (0, 0.5), (0, 0.4), (0, 0.3), (1, 0.25), (0, 0.2), (1, 0.125)]
        {
            answers.add(&[target], 1.0, vec![vec![1.0 - score, score]]);
        }
        assert_eq!(answers.score(Task::Detect), (9.0 / 16.0, Some(0.625)));
        assert_eq!(answers.score(Task::Locate).1, Some(0.0625));
    }

    #[test]
    fn severity_is_scored_by_the_mean_f1_of_its_classes() {
        let mut answers = Answers::default();
        answers.add(&[0, 1, 1, 1], 1.0, vec![vec![0.1, 0.8, 0.1]; 4]);
        assert_eq!(answers.score(Task::Assess), (3.0 / 7.0, None));
    }
}
