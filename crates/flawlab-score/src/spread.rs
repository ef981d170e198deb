//! Means over seeds, whose uncertainty comes from the seeds and from the samples.

use flawlab_tasks::scoring::Metric;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::estimate::Estimate;

/// A 95% interval is this many standard errors wide.
const INTERVAL_WIDTH: f64 = 2.0 * 1.96;

/// Holds a metric's mean over seeds. All of it is `None` if the metric is undefined for one seed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Spread {
    pub mean: Option<f64>,
    /// The sample standard deviation.
    pub sd: Option<f64>,
    /// The ends of the mean's 95% interval.
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Spread {
    /// Takes each seed's estimate, on so many effective `groups`.
    pub(crate) fn of(estimates: &[Estimate], groups: f64) -> Self {
        let values: Option<Vec<_>> = estimates.iter().map(|estimate| estimate.value).collect();
        let Some(values) = values else { return Self::default() };
        let error = |estimate: &Estimate| Some((estimate.high? - estimate.low?) / INTERVAL_WIDTH);
        let errors: Option<Vec<_>> = estimates.iter().map(error).collect();
        let mean = values.iter().mean();
        let margin = errors.and_then(|errors| {
            Variance::sum(&[Variance::of_seeds(&values), Variance::of_samples(&errors, groups)])
                .margin()
        });
        Self {
            mean: Some(mean),
            sd: Some(values.iter().std_dev()),
            low: margin.map(|margin| mean - margin),
            high: margin.map(|margin| mean + margin),
        }
    }

    /// Ends the interval where the values of `metric` end.
    pub(crate) fn within(self, metric: &Metric) -> Self {
        let (least, most) = metric.range;
        Self {
            low: self.low.map(|low| low.max(least)),
            high: self.high.map(|high| high.min(most)),
            ..self
        }
    }
}

/// The variance of a mean, with the degrees of freedom on which it was estimated.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Variance {
    value: f64,
    freedom: f64,
}

impl Variance {
    /// What the choice of seeds adds to the mean of `values`. One value shows none of it.
    pub fn of_seeds(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let value = if values.len() > 1 { values.variance() / count } else { 0.0 };
        Self { value, freedom: count - 1.0 }
    }

    /// What the choice of samples adds, given each seed's standard error. The seeds share their
    /// samples, so more of them do not make this smaller.
    pub fn of_samples(standard_errors: &[f64], groups: f64) -> Self {
        Self {
            value: standard_errors.iter().map(|error| error * error).mean(),
            freedom: groups - 1.0,
        }
    }

    /// Adds independent parts, with Welch and Satterthwaite's degrees of freedom.
    pub fn sum(parts: &[Self]) -> Self {
        let parts = || parts.iter().filter(|part| part.value > 0.0);
        let value: f64 = parts().map(|part| part.value).sum();
        let weights: f64 = parts().map(|part| part.value.powi(2) / part.freedom).sum();
        Self { value, freedom: value.powi(2) / weights }
    }

    /// Half the width of the 95% interval. It is `None` where nothing varies.
    pub fn margin(self) -> Option<f64> {
        Some(self.distribution()?.inverse_cdf(0.975) * self.value.sqrt())
    }

    /// The two-sided p-value of a `difference` that has this variance.
    pub fn p(self, difference: f64) -> Option<f64> {
        Some(2.0 * self.distribution()?.sf(difference.abs() / self.value.sqrt()))
    }

    fn distribution(self) -> Option<StudentsT> {
        StudentsT::new(0.0, 1.0, self.freedom).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_exact_scores_it_is_welchs_test() {
        // This p was computed apart, from the incomplete beta function.
        let (a, b) = ([0.61, 0.66, 0.70], [0.55, 0.58, 0.52, 0.60]);
        let samples = Variance::of_samples(&[0.0], 100.0);
        let variance = Variance::sum(&[Variance::of_seeds(&a), Variance::of_seeds(&b), samples]);
        let p = variance.p(a.mean() - b.mean()).unwrap();
        assert!((p - 0.043887).abs() < 1e-6, "{p}");
    }

    #[test]
    fn equal_seeds_keep_the_uncertainty_of_the_samples() {
        let estimate = Estimate { value: Some(0.5), low: Some(0.4), high: Some(0.6), n: 9, of: "" };
        let spread = Spread::of(&[estimate; 5], 1000.0);
        assert_eq!((spread.mean, spread.sd), (Some(0.5), Some(0.0)));
        assert!((spread.low.unwrap() - 0.4).abs() < 1e-3, "{spread:?}");
    }
}
