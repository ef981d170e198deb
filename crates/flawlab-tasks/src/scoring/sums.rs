//! Sums by group, and the formula that computes metrics from them.

use super::curve::{Areas, Curve};
use super::metric::Metric;
use super::value::{LANES, Lanes, MetricValue};

/// Holds what [`GroupSums`] add up to in one resample.
pub struct Totals<'a> {
    /// The total of each column.
    pub sums: &'a [f64],
    /// The areas under the curve, where there is one.
    pub areas: Areas,
}

/// Computes metrics. It must return the same metrics in the same order whatever the totals.
pub type Formula = fn(&Totals<'_>) -> Vec<MetricValue>;

/// Holds the sufficient statistics of some metrics: columns of sums, with one sum for each group of
/// related samples. A resample only has to weight the groups, and never looks at an answer.
#[derive(Clone)]
pub struct GroupSums {
    /// For each column, the groups that add to it and how much they add.
    columns: Vec<Vec<(u32, f64)>>,
    curve: Curve,
    formula: Formula,
    only: Option<&'static [&'static Metric]>,
}

impl GroupSums {
    pub fn new(columns: usize, formula: Formula) -> Self {
        Self { columns: vec![Vec::new(); columns], curve: Curve::default(), formula, only: None }
    }

    pub fn add(&mut self, column: usize, group: u32, amount: f64) {
        let entries = &mut self.columns[column];
        match entries.last_mut() {
            Some((last_group, sum)) if *last_group == group => *sum += amount,
            _ if amount == 0.0 => {}
            _ => entries.push((group, amount)),
        }
    }

    /// Makes room for more columns, with a formula that knows them.
    pub fn widened(mut self, columns: usize, formula: Formula) -> Self {
        self.columns.resize(columns, Vec::new());
        Self { formula, ..self }
    }

    /// Adds the curve from which [`Totals::areas`] are computed.
    pub fn with_curve(self, curve: Curve) -> Self {
        Self { curve, ..self }
    }

    /// Keeps only these metrics, none of which may need the curve.
    pub fn only(self, metrics: &'static [&'static Metric]) -> Self {
        Self { only: Some(metrics), curve: Curve::default(), ..self }
    }

    /// Computes the metrics on the data as it is, with each of the `groups` counted once.
    pub fn observed(&self, groups: usize) -> Vec<MetricValue> {
        let [first, ..] = self.evaluate(&vec![[1.0; LANES]; groups]);
        first
    }

    /// Computes the metrics in each lane, where `weights` says how often the lane drew each group.
    pub fn evaluate(&self, weights: &[Lanes]) -> [Vec<MetricValue>; LANES] {
        let weighted_sum = |entries: &Vec<(u32, f64)>| {
            let mut sum = [0.0; LANES];
            for &(group, amount) in entries {
                let weight = &weights[group as usize];
                for lane in 0..LANES {
                    sum[lane] += amount * weight[lane];
                }
            }
            sum
        };
        let sums: Vec<Lanes> = self.columns.iter().map(weighted_sum).collect();
        let areas = self.curve.areas(weights);
        std::array::from_fn(|lane| {
            let sums: Vec<f64> = sums.iter().map(|sum| sum[lane]).collect();
            let mut values = (self.formula)(&Totals { sums: &sums, areas: areas[lane] });
            if let Some(only) = self.only {
                values.retain(|value| only.contains(&value.metric));
            }
            values
        })
    }
}
