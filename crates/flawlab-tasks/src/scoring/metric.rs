//! What a metric is called and what it means, and the metrics that several tasks share.

use serde::{Serialize, Serializer};

/// Describes a metric to readers of a report. Two metrics are equal if their names are.
#[derive(Debug, Clone, Copy)]
pub struct Metric {
    /// The key in JSON and CSV, which must never change.
    pub name: &'static str,
    /// The name in tables and sentences.
    pub label: &'static str,
    /// A sentence or two for a reader who may not know the metric.
    pub meaning: Option<&'static str>,
    pub direction: Direction,
    /// The least and the most that it can be.
    pub range: (f64, f64),
}

/// Says which values of a metric are the better ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    HigherIsBetter,
    LowerIsBetter,
    /// The metric describes a model's behaviour, and ranks nothing.
    Neutral,
}

impl Metric {
    /// A metric from 0 to 1, on which higher is better.
    pub const fn new(name: &'static str, label: &'static str) -> Self {
        Self { name, label, meaning: None, direction: Direction::HigherIsBetter, range: (0.0, 1.0) }
    }

    pub const fn means(self, meaning: &'static str) -> Self {
        Self { meaning: Some(meaning), ..self }
    }

    pub const fn lower_is_better(self) -> Self {
        Self { direction: Direction::LowerIsBetter, ..self }
    }

    pub const fn neutral(self) -> Self {
        Self { direction: Direction::Neutral, ..self }
    }

    /// The same metric from -1 to 1.
    pub const fn signed(self) -> Self {
        Self { range: (-1.0, 1.0), ..self }
    }

    /// The same metric as an amount, which has no upper end.
    pub const fn unbounded(self) -> Self {
        Self { range: (0.0, f64::INFINITY), ..self }
    }

    /// Whether some of its values are better than others.
    pub fn ranks(&self) -> bool {
        self.direction != Direction::Neutral
    }

    /// Turns a value or a difference so that higher is better.
    pub fn merit(&self, value: f64) -> f64 {
        if self.direction == Direction::LowerIsBetter { -value } else { value }
    }
}

impl PartialEq for Metric {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl AsRef<str> for Metric {
    fn as_ref(&self) -> &str {
        self.name
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

pub const F1: &Metric = &Metric::new("f1", "F1")
    .means("The harmonic mean of precision and recall. It can be raised by flagging more.");
pub const PRECISION: &Metric = &Metric::new("precision", "precision");
pub const RECALL: &Metric = &Metric::new("recall", "recall");
pub const ACCURACY: &Metric = &Metric::new("accuracy", "accuracy");
pub const FPR: &Metric = &Metric::new("fpr", "FPR")
    .means("The share of safe samples, or of clean lines, that were flagged.")
    .lower_is_better();
pub const FLAG_RATE: &Metric = &Metric::new("flag_rate", "flag rate")
    .means("The share of all samples, or of all lines, that were called flawed.")
    .neutral();
pub const FLIP_RATE: &Metric = &Metric::new("flip_rate", "flip rate")
    .means("The share of answers that change when the code is transformed.")
    .lower_is_better();
pub const REPEAT_FLIP_RATE: &Metric = &Metric::new("repeat_flip_rate", "flip rate of repeats")
    .means("The share of answers that change when the original code is only asked about again.")
    .neutral();
