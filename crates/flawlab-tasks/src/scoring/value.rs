//! The value of a metric in one resample.

use super::metric::Metric;

/// How many resamples are summed side by side. One group's weights then fill one cache line.
pub const LANES: usize = 8;
/// Holds one number for each of the resamples that are summed side by side.
pub type Lanes = [f64; LANES];

/// Counts the things that a metric is measured on, such as 320 samples.
#[derive(Debug, Clone, Copy)]
pub struct Count {
    pub n: f64,
    /// What is counted, in the plural.
    pub of: &'static str,
}

impl Count {
    pub fn new(n: f64, of: &'static str) -> Self {
        Self { n, of }
    }
}

/// A formula returns one of these for each metric.
#[derive(Debug, Clone, Copy)]
pub struct MetricValue {
    pub metric: &'static Metric,
    /// It is `None` where the metric is undefined.
    pub value: Option<f64>,
    pub denominator: Count,
    /// An optional metric is left out of a result in which its denominator is zero.
    pub is_optional: bool,
    /// How many things the value depends on. That is the denominator, except where the rarer class
    /// decides the value.
    pub support: f64,
    /// The least and the most that the value can be. A mean may have no bounds.
    pub bounds: Option<(f64, f64)>,
}

impl MetricValue {
    /// Its bounds are those of the metric, if that has both.
    pub fn new(metric: &'static Metric, value: Option<f64>, denominator: Count) -> Self {
        let (support, bounds) =
            (denominator.n, Some(metric.range).filter(|(_, most)| most.is_finite()));
        Self { metric, value, denominator, is_optional: false, support, bounds }
    }

    /// `part` divided by `whole`, which is a share or a mean.
    pub fn share(metric: &'static Metric, part: f64, whole: Count) -> Self {
        Self::new(metric, ratio(part, whole.n), whole)
    }

    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub fn supported_by(self, support: f64) -> Self {
        Self { support, ..self }
    }

    pub fn within(self, bounds: Option<(f64, f64)>) -> Self {
        Self { bounds, ..self }
    }
}

/// Divides `part` by `whole`, unless there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
