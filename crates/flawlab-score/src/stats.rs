//! Classical tests and summaries.

use flawlab_tasks::scoring::ratio;
use statrs::distribution::{
    Binomial, ChiSquared, ContinuousCDF, DiscreteCDF, Hypergeometric, StudentsT,
};

/// The quantile of sorted values. It interpolates between neighbours, as NumPy does by default.
pub fn quantile(sorted: &[f64], share: f64) -> Option<f64> {
    let position = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}

/// Kish's effective number of groups, given their sizes.
pub fn effective_groups(sizes: &[usize]) -> f64 {
    let total: f64 = sizes.iter().map(|&size| size as f64).sum();
    let squares: f64 = sizes.iter().map(|&size| (size as f64).powi(2)).sum();
    if squares > 0.0 { total * total / squares } else { 0.0 }
}

/// The largest share that an event may have if it happened in none of `trials`: the upper end of
/// Clopper and Pearson's 95% interval.
pub fn unseen_share(trials: f64) -> f64 {
    1.0 - 0.025_f64.powf(1.0 / trials)
}

/// McNemar's exact two-sided test, given how often only the one or only the other model was right.
pub fn mcnemar(only_a: u64, only_b: u64) -> f64 {
    let tail =
        Binomial::new(0.5, only_a + only_b).map_or(1.0, |flips| flips.cdf(only_a.min(only_b)));
    (2.0 * tail).min(1.0)
}

/// Fisher's exact test, as twice the smaller tail. Of `all` samples, so many are `vulnerable`, so many
/// were `flagged`, and `true_positives` are both.
pub fn fisher(true_positives: u64, vulnerable: u64, flagged: u64, all: u64) -> Option<f64> {
    let by_chance = Hypergeometric::new(all, vulnerable, flagged).ok()?;
    let at_least = true_positives.checked_sub(1).map_or(1.0, |fewer| by_chance.sf(fewer));
    Some((2.0 * at_least.min(by_chance.cdf(true_positives))).min(1.0))
}

/// Holm's step-down adjustment, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut floor = 0.0_f64;
    for (rank, test) in order.into_iter().enumerate() {
        floor = floor.max(p_values[test] * (p_values.len() - rank) as f64).min(1.0);
        adjusted[test] = floor;
    }
    adjusted
}

/// Holds the outcome of Student's t-test.
#[derive(Debug, Clone, Copy)]
pub struct TTest {
    pub p: f64,
    /// The true difference that gives p < 0.05 with 80% power. It is `None` without any spread.
    pub detectable: Option<f64>,
}

/// Tests a difference by its standard error over `groups` groups.
pub fn t_test(difference: f64, standard_error: f64, groups: f64) -> Option<TTest> {
    let t = StudentsT::new(0.0, 1.0, groups - 1.0).ok()?;
    if standard_error < 1e-12 {
        // Every group agrees, so all that is left to chance is the side that each one took.
        let p = if difference == 0.0 { 1.0 } else { 0.5_f64.powf(groups - 1.0) };
        return Some(TTest { p, detectable: None });
    }
    Some(TTest {
        p: 2.0 * t.sf(difference.abs() / standard_error),
        detectable: Some((t.inverse_cdf(0.975) + t.inverse_cdf(0.8)) * standard_error),
    })
}

/// Kendall's W with the correction for ties, and Friedman's p. Each row holds one data set's
/// scores of the same models. `None` if no data set tells any two of them apart.
pub fn kendall_w(rows: &[Vec<f64>]) -> Option<(f64, f64)> {
    let models = rows.first()?.len();
    let mut rank_sums = vec![0.0; models];
    let mut spread_within = 0.0;
    for row in rows {
        for (sum, score) in rank_sums.iter_mut().zip(row) {
            let below = row.iter().filter(|other| *other < score).count() as f64;
            let above = row.iter().filter(|other| *other > score).count() as f64;
            let centred_rank = (below - above) / 2.0;
            *sum += centred_rank;
            spread_within += centred_rank * centred_rank;
        }
    }
    let spread_between: f64 = rank_sums.iter().map(|sum| sum * sum).sum();
    let w = ratio(spread_between, rows.len() as f64 * spread_within)?;
    let freedom = models as f64 - 1.0;
    Some((w, ChiSquared::new(freedom).ok()?.sf(rows.len() as f64 * freedom * w)))
}
