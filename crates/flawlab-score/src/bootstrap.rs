//! The percentile bootstrap over whole groups.

use flawlab_core::seed;
use flawlab_tasks::scoring::{GroupSums, LANES, Lanes, Metric, MetricValue, baseline, ratio};
use rand::distr::{Distribution, Uniform};
use rayon::prelude::*;
use statrs::statistics::Statistics;

use crate::estimate::{Estimate, Metrics};
use crate::stats;

/// The share of the resamples that lies beyond each end of an interval.
const TAIL: f64 = 0.025;
/// Resampled values that are closer than this differ only by rounding.
const ROUNDING: f64 = 1e-9;

/// Collects sums over the same groups, to resample them together.
#[derive(Default)]
pub struct Bootstrap {
    sums: Vec<GroupSums>,
}

/// Refers to sums that were added to a [`Bootstrap`], to find them in its [`Resamples`].
#[derive(Debug, Clone, Copy)]
pub struct SumsId(usize);

/// Holds the outcome of a [`Bootstrap`].
pub struct Resamples {
    by_sums: Vec<Vec<ResampledMetric>>,
}

/// Holds one metric's value on the data as it is, and in every resample.
pub struct ResampledMetric {
    observed: MetricValue,
    /// A value is NaN where the metric is undefined in that resample.
    resampled: Vec<f64>,
    /// The effective number of groups among the things that support the value.
    groups: f64,
}

/// Holds one metric in a block of resamples that were summed side by side.
struct InBlock {
    values: Lanes,
    supports: Lanes,
}

impl Bootstrap {
    pub fn add(&mut self, sums: GroupSums) -> SumsId {
        self.sums.push(sums);
        SumsId(self.sums.len() - 1)
    }

    pub fn run(self, groups: usize, resamples: usize, seed: u64) -> Resamples {
        // One group resamples only to itself, which would pass for certainty.
        let resamples = if groups < 2 || self.sums.is_empty() { 0 } else { resamples };
        let evaluate_block = |block: usize| -> Vec<Vec<InBlock>> {
            let weights = draw_weights(groups, seed, block);
            let evaluate = |sums: &GroupSums| {
                let lanes = sums.evaluate(&weights);
                let across_lanes = |metric: usize| InBlock {
                    values: lanes.each_ref().map(|lane| lane[metric].value.unwrap_or(f64::NAN)),
                    supports: lanes.each_ref().map(|lane| lane[metric].support),
                };
                (0..lanes[0].len()).map(across_lanes).collect()
            };
            self.sums.iter().map(evaluate).collect()
        };
        let blocks: Vec<_> =
            (0..resamples.div_ceil(LANES)).into_par_iter().map(evaluate_block).collect();

        let gather = |(index, sums): (usize, &GroupSums)| {
            let resampled = |(metric, observed): (usize, MetricValue)| {
                let in_blocks = || blocks.iter().map(|block| &block[index][metric]);
                let values = in_blocks().flat_map(|block| block.values).take(resamples);
                let supports = in_blocks().flat_map(|block| block.supports);
                let groups = supporting_groups(observed.support, supports, groups);
                ResampledMetric { observed, resampled: values.collect(), groups }
            };
            sums.observed(groups)
                .into_iter()
                .enumerate()
                .filter(|(_, observed)| !observed.is_optional || observed.denominator.n > 0.0)
                .map(resampled)
                .collect()
        };
        Resamples { by_sums: self.sums.par_iter().enumerate().map(gather).collect() }
    }
}

/// Kish's effective number of groups, (Σn)² / Σn², for things whose total is `support`. The variance
/// of that total across resamples is Σn² − (Σn)² / `groups`, which gives the denominator.
fn supporting_groups(support: f64, resampled: impl Iterator<Item = f64>, groups: usize) -> f64 {
    let squares = resampled.population_variance() + support * support / groups as f64;
    f64::max(ratio(support * support, squares).unwrap_or(1.0), 1.0)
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

impl Resamples {
    fn of(&self, SumsId(index): SumsId) -> impl Iterator<Item = &ResampledMetric> {
        self.by_sums[index].iter()
    }

    /// The metrics that these sums give.
    pub fn metrics_of(&self, sums: SumsId) -> impl Iterator<Item = &'static Metric> {
        self.of(sums).map(|resampled| resampled.observed.metric)
    }

    pub fn metrics(&self, sums: SumsId) -> Metrics {
        self.of(sums).map(|resampled| (resampled.observed.metric, resampled.estimate())).collect()
    }

    /// The metrics of the baseline with this name. Those of [`baseline::RATE`] are expected values,
    /// so one that no resample moves is exact.
    pub fn baseline_metrics(&self, name: &str, sums: SumsId) -> Metrics {
        if name != baseline::RATE {
            return self.metrics(sums);
        }
        self.of(sums)
            .map(|resampled| (resampled.observed.metric, resampled.percentiles()))
            .collect()
    }

    /// Subtracts `b` from `a`, resample by resample, if both have the metric.
    pub fn difference(&self, a: SumsId, b: SumsId, metric: &Metric) -> Option<ResampledMetric> {
        let find = |sums| self.of(sums).find(|resampled| resampled.observed.metric == metric);
        let (a, b) = (find(a)?, find(b)?);
        // Two formulas for one quantity differ by rounding, which must not count as a difference.
        let minus = |a: f64, b: f64| if (a - b).abs() < 1e-12 { 0.0 } else { a - b };
        let value = a.observed.value.zip(b.observed.value).map(|(a, b)| minus(a, b));
        let resampled = a.resampled.iter().zip(&b.resampled).map(|(&a, &b)| minus(a, b)).collect();
        let bounds = a.observed.bounds.map(|(least, most)| (least - most, most - least));
        let observed = MetricValue { value, bounds, ..a.observed };
        Some(ResampledMetric { observed, resampled, groups: f64::min(a.groups, b.groups) })
    }

    /// Estimates `a` minus `b` on those of `metrics` that both have.
    pub fn differences(&self, a: SumsId, b: SumsId, metrics: &[&'static Metric]) -> Metrics {
        let estimate = |metric| Some(self.difference(a, b, metric)?.estimate());
        metrics.iter().filter_map(|&metric| Some((metric, estimate(metric)?))).collect()
    }
}

impl ResampledMetric {
    /// The values that are defined, or none if they are too few to stand for the whole.
    fn defined(&self) -> Vec<f64> {
        let defined: Vec<_> =
            self.resampled.iter().copied().filter(|value| value.is_finite()).collect();
        // A value that rests on one group is missing from over a third of the resamples.
        let is_enough =
            self.observed.value.is_some() && defined.len() * 10 >= self.resampled.len() * 8;
        if is_enough { defined } else { Vec::new() }
    }

    /// The value with its interval. Resampling groups that all came out alike never draws one that
    /// differs, so the interval then allows for as many of those as could have gone unseen.
    pub fn estimate(&self) -> Estimate {
        let estimate = self.percentiles();
        let has_no_width = |&(low, high): &(f64, f64)| high - low < ROUNDING;
        let Some((value, _)) = estimate.low.zip(estimate.high).filter(has_no_width) else {
            return estimate;
        };
        let unseen = stats::unseen_share(self.groups);
        let towards = |bound: f64| value + unseen * (bound - value);
        let (low, high) =
            self.observed.bounds.map(|(least, most)| (towards(least), towards(most))).unzip();
        Estimate { low, high, ..estimate }
    }

    fn percentiles(&self) -> Estimate {
        let mut sorted = self.defined();
        sorted.sort_unstable_by(f64::total_cmp);
        // Resamples lose rare classes, so nearly all macro averages may lie to one side of the value.
        let end = |share| stats::quantile(&sorted, share).zip(self.observed.value);
        Estimate {
            value: self.observed.value,
            low: end(TAIL).map(|(low, value)| low.min(value)),
            high: end(1.0 - TAIL).map(|(high, value)| high.max(value)),
            n: self.observed.denominator.n.round() as u64,
            of: self.observed.denominator.of,
        }
    }

    pub fn standard_error(&self) -> Option<f64> {
        let values = self.defined();
        (values.len() > 1).then(|| values.std_dev())
    }
}
