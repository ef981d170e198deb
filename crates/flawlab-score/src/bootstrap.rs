//! The percentile bootstrap over whole groups.

use flawlab_core::seed;
use rand::distr::{Distribution, Uniform};
use rayon::prelude::*;

use crate::sheet::{Figure, LANES, Lanes, Sheet, ratio};
use crate::{Control, Estimate, Metrics};

const TAIL: f64 = 0.025;
/// Resampled values that are closer than this differ only by rounding.
const ROUNDING: f64 = 1e-9;

/// Sheets over the same groups, which are resampled together.
#[derive(Default)]
pub struct Bootstrap {
    sheets: Vec<Sheet>,
}

#[derive(Debug, Clone, Copy)]
pub struct SheetId(usize);

/// For each sheet, each metric with its value in every resample.
pub struct Draws(Vec<Vec<Drawn>>);

pub struct Drawn {
    figure: Figure,
    /// NaN where the metric is undefined in that resample.
    resampled: Vec<f64>,
    /// The effective number of groups among the things that support the figure.
    groups: f64,
}

/// One metric in the resamples of one block.
struct InBlock {
    values: Lanes,
    supports: Lanes,
}

impl Bootstrap {
    pub fn add(&mut self, sheet: Sheet) -> SheetId {
        self.sheets.push(sheet);
        SheetId(self.sheets.len() - 1)
    }

    pub fn run(self, groups: usize, resamples: usize, seed: u64) -> Draws {
        // One group resamples only to itself, which would pass for certainty.
        let resamples = if groups < 2 || self.sheets.is_empty() { 0 } else { resamples };
        let evaluate_block = |block: usize| -> Vec<Vec<InBlock>> {
            let weights = draw_weights(groups, seed, block);
            let values = |sheet: &Sheet| {
                let lanes = sheet.evaluate(&weights);
                let across = |metric: usize| InBlock {
                    values: lanes.each_ref().map(|lane| lane[metric].value.unwrap_or(f64::NAN)),
                    supports: lanes.each_ref().map(|lane| lane[metric].support),
                };
                (0..lanes[0].len()).map(across).collect()
            };
            self.sheets.iter().map(values).collect()
        };
        let blocks: Vec<_> =
            (0..resamples.div_ceil(LANES)).into_par_iter().map(evaluate_block).collect();

        let gather = |(index, sheet): (usize, &Sheet)| {
            let figures = sheet.figures(groups).into_iter().enumerate();
            let applicable = figures.filter(|(_, figure)| !figure.optional || figure.n > 0.0);
            let drawn = |(metric, figure): (usize, Figure)| {
                let in_blocks = || blocks.iter().map(|block| &block[index][metric]);
                let values = in_blocks().flat_map(|block| block.values).take(resamples);
                let supports = in_blocks().flat_map(|block| block.supports);
                let groups = supporting_groups(figure.support, supports, groups);
                Drawn { figure, resampled: values.collect(), groups }
            };
            applicable.map(drawn).collect()
        };
        Draws(self.sheets.par_iter().enumerate().map(gather).collect())
    }
}

/// Kish's effective number of groups, (Σn)² / Σn², for things whose total is `support`. The variance
/// of that total across resamples is Σn² − (Σn)² / `groups`, which gives the denominator.
fn supporting_groups(support: f64, resampled: impl Iterator<Item = f64>, groups: usize) -> f64 {
    let variance = statrs::statistics::Statistics::population_variance(resampled);
    let squares = variance + support * support / groups as f64;
    ratio(support * support, squares).unwrap_or(1.0).max(1.0)
}

/// How often each of a block's resamples draws each group.
fn draw_weights(groups: usize, seed: u64, block: usize) -> Vec<Lanes> {
    let mut weights = vec![[0.0; LANES]; groups];
    let Ok(any_group) = Uniform::new(0, groups as u32) else { return weights };
    let mut stream = seed::stream(seed, &["bootstrap", &block.to_string()]);
    // Counting in a small array first keeps the random writes inside the processor's cache.
    let mut counts = vec![0_u16; groups];
    for lane in 0..LANES {
        for _ in 0..groups {
            counts[any_group.sample(&mut stream) as usize] += 1;
        }
        for (weight, count) in weights.iter_mut().zip(&mut counts) {
            weight[lane] = f64::from(std::mem::take(count));
        }
    }
    weights
}

impl Draws {
    pub fn metrics(&self, sheet: SheetId) -> Metrics {
        self.0[sheet.0].iter().map(|drawn| (drawn.figure.name, drawn.estimate())).collect()
    }

    /// The figures of [`Control::RATE`] are expected values, so one that no resample moves is exact.
    pub fn of_baseline(&self, name: &str, sheet: SheetId) -> Metrics {
        if name != Control::RATE {
            return self.metrics(sheet);
        }
        self.0[sheet.0].iter().map(|drawn| (drawn.figure.name, drawn.percentiles())).collect()
    }

    /// Sheet `a` minus sheet `b`, resample by resample, if both have the metric.
    pub fn difference(&self, a: SheetId, b: SheetId, metric: &str) -> Option<Drawn> {
        let find =
            |sheet: SheetId| self.0[sheet.0].iter().find(|drawn| drawn.figure.name == metric);
        let (a, b) = (find(a)?, find(b)?);
        // Two formulas for one quantity differ by rounding, which must not count as a lead.
        let minus = |a: f64, b: f64| if (a - b).abs() < 1e-12 { 0.0 } else { a - b };
        let value = a.figure.value.zip(b.figure.value).map(|(a, b)| minus(a, b));
        let resampled = a.resampled.iter().zip(&b.resampled).map(|(&a, &b)| minus(a, b)).collect();
        let bounds = a.figure.bounds.map(|(least, most)| (least - most, most - least));
        let figure = Figure { value, bounds, ..a.figure };
        Some(Drawn { figure, resampled, groups: a.groups.min(b.groups) })
    }
}

impl Drawn {
    /// The defined resamples; none where they are too few to stand for the whole.
    fn defined(&self) -> Vec<f64> {
        let defined: Vec<_> = self.resampled.iter().copied().filter(|v| v.is_finite()).collect();
        // A figure that rests on one group is missing from over a third of the resamples.
        let is_enough =
            self.figure.value.is_some() && defined.len() * 10 >= self.resampled.len() * 8;
        if is_enough { defined } else { Vec::new() }
    }

    /// The figure with its interval. Resampling groups that all came out alike never draws one that
    /// differs, so the interval then allows for as many of those as could have gone unseen.
    pub fn estimate(&self) -> Estimate {
        let estimate = self.percentiles();
        let has_no_width = |&(low, high): &(f64, f64)| high - low < ROUNDING;
        let Some((value, _)) = estimate.low.zip(estimate.high).filter(has_no_width) else {
            return estimate;
        };
        let unseen = crate::stats::unseen_share(self.groups);
        let towards = |bound: f64| value + unseen * (bound - value);
        let (low, high) =
            self.figure.bounds.map(|(least, most)| (towards(least), towards(most))).unzip();
        Estimate { low, high, ..estimate }
    }

    fn percentiles(&self) -> Estimate {
        let mut sorted = self.defined();
        sorted.sort_unstable_by(f64::total_cmp);
        Estimate {
            value: self.figure.value,
            low: crate::stats::quantile(&sorted, TAIL),
            high: crate::stats::quantile(&sorted, 1.0 - TAIL),
            n: self.figure.n.round() as u64,
            of: self.figure.of,
        }
    }

    pub fn standard_error(&self) -> Option<f64> {
        let values = self.defined();
        (values.len() > 1).then(|| statrs::statistics::Statistics::std_dev(values))
    }
}
