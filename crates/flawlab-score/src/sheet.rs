//! Sums by group, and the formula that makes metrics of them.

use crate::curve::{Areas, Curve};

/// Resamples that are summed side by side. One group's weights fill one cache line.
pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];

/// A metric in one resample.
#[derive(Debug, Clone, Copy)]
pub struct Figure {
    pub name: &'static str,
    pub value: Option<f64>,
    pub n: f64,
    pub of: &'static str,
    /// It does not apply, and is left out, where `n` is zero.
    pub optional: bool,
    /// How many things its value hangs on. That is `n`, except where the rarer class decides it.
    pub support: f64,
    /// The least and the most that it can be; `None` for a mean that has no bound.
    pub bounds: Option<(f64, f64)>,
}

impl Figure {
    pub fn new(name: &'static str, value: Option<f64>, (n, of): (f64, &'static str)) -> Self {
        Self { name, value, n, of, optional: false, support: n, bounds: Some((0.0, 1.0)) }
    }

    pub fn share(name: &'static str, part: f64, whole: (f64, &'static str)) -> Self {
        Self::new(name, ratio(part, whole.0), whole)
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn supported_by(self, support: f64) -> Self {
        Self { support, ..self }
    }

    pub fn within(self, bounds: Option<(f64, f64)>) -> Self {
        Self { bounds, ..self }
    }
}

pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// A sheet in one resample.
pub struct Totals<'a> {
    pub sums: &'a [f64],
    pub areas: Areas,
}

/// Returns the same metrics in the same order whatever the totals.
pub type Formula = fn(&Totals<'_>) -> Vec<Figure>;

#[derive(Clone)]
pub struct Sheet {
    /// For each sum, the groups that add to it and how much.
    columns: Vec<Vec<(u32, f64)>>,
    pub curve: Curve,
    formula: Formula,
    only: Option<&'static [&'static str]>,
}

impl Sheet {
    pub fn new(columns: usize, formula: Formula) -> Self {
        Self { columns: vec![Vec::new(); columns], curve: Curve::default(), formula, only: None }
    }

    pub fn add(&mut self, column: usize, group: u32, amount: f64) {
        let entries = &mut self.columns[column];
        match entries.last_mut() {
            Some((last, sum)) if *last == group => *sum += amount,
            _ if amount == 0.0 => {}
            _ => entries.push((group, amount)),
        }
    }

    /// Keeps only these metrics, none of which may need the curve.
    pub fn only(self, metrics: &'static [&'static str]) -> Self {
        Self { only: Some(metrics), curve: Curve::default(), ..self }
    }

    /// The metrics on the data as it is.
    pub fn figures(&self, groups: usize) -> Vec<Figure> {
        let [first, ..] = self.evaluate(&vec![[1.0; LANES]; groups]);
        first
    }

    /// The metrics in each lane, where `weights` says how often the lane drew each group.
    pub fn evaluate(&self, weights: &[Lanes]) -> [Vec<Figure>; LANES] {
        let sum = |entries: &Vec<(u32, f64)>| {
            let mut sum = [0.0; LANES];
            for &(group, amount) in entries {
                let weight = &weights[group as usize];
                for lane in 0..LANES {
                    sum[lane] += amount * weight[lane];
                }
            }
            sum
        };
        let sums: Vec<Lanes> = self.columns.iter().map(sum).collect();
        let areas = self.curve.areas(weights);
        std::array::from_fn(|lane| {
            let sums: Vec<f64> = sums.iter().map(|sum| sum[lane]).collect();
            let mut figures = (self.formula)(&Totals { sums: &sums, areas: areas[lane] });
            figures.retain(|figure| self.only.is_none_or(|only| only.contains(&figure.name)));
            figures
        })
    }
}
