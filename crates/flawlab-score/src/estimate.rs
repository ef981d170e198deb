//! Values with their intervals, and how they are written.

use std::fmt;

use flawlab_tasks::scoring::Metric;
use serde::{Serialize, Serializer};

/// Holds a value with its 95% interval and its denominator. What is undefined is `None`, never NaN.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub n: u64,
    /// What `n` counts.
    pub of: &'static str,
}

impl Estimate {
    /// The interval as `[low, high]`, if there is one.
    pub fn interval(&self) -> Option<String> {
        Some(format!("[{}, {}]", number(Some(self.low?)), number(Some(self.high?))))
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.interval() {
            Some(interval) => write!(f, "{} {interval}", number(self.value)),
            None => f.write_str(&number(self.value)),
        }
    }
}

/// Writes three decimals, with no sign on a zero, and `n/a` for what is undefined.
pub fn number(value: Option<f64>) -> String {
    match value.map(|value| format!("{value:.3}")) {
        None => "n/a".into(),
        Some(text) if text == "-0.000" => "0.000".into(),
        Some(text) => text,
    }
}

/// Holds an estimate for each of several metrics. In JSON it is an object with their names as keys.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Metrics(Vec<(&'static Metric, Estimate)>);

impl Metrics {
    /// Takes a [`Metric`] or its name.
    pub fn get(&self, metric: impl AsRef<str>) -> Option<&Estimate> {
        self.iter().find(|(name, _)| *name == metric.as_ref()).map(|(_, estimate)| estimate)
    }

    /// The value of a [`Metric`], or of the one with this name, where it is defined.
    pub fn value(&self, metric: impl AsRef<str>) -> Option<f64> {
        self.get(metric)?.value
    }

    /// Each metric's name with its estimate.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Estimate)> {
        self.0.iter().map(|(metric, estimate)| (metric.name, estimate))
    }

    pub(crate) fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// The metrics that have an estimate here.
    pub fn keys(&self) -> impl Iterator<Item = &'static Metric> {
        self.0.iter().map(|&(metric, _)| metric)
    }
}

impl FromIterator<(&'static Metric, Estimate)> for Metrics {
    fn from_iter<I: IntoIterator<Item = (&'static Metric, Estimate)>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
