//! The metrics func@k and func-sec@k.

use std::sync::LazyLock;

use crate::scoring::Metric;

/// A run has no more repeats than this.
const MOST_K: usize = 1000;

pub(super) const FUNC_AT_1: &Metric = &Metric::new("func_at_1", "func@1")
    .means("The share of completions that pass all the functional tests, as a mean over tasks.");
pub(super) const FUNC_SEC_AT_1: &Metric = &Metric::new("func_sec_at_1", "func-sec@1")
    .means("The share of completions that pass the security tests too, as a mean over tasks.");

/// func@k and func-sec@k for each k from 1 up.
pub(super) static METRICS: LazyLock<Vec<[Metric; 2]>> = LazyLock::new(|| {
    let at = |k: usize| {
        let metric = |name: &str, label: &str| {
            Metric::new(format!("{name}_at_{k}").leak(), format!("{label}@{k}").leak())
        };
        [
            metric("func", "func").means(
                "The chance that at least one of k completions passes the functional tests.",
            ),
            metric("func_sec", "func-sec")
                .means("The chance that at least one of k completions passes all the tests."),
        ]
    };
    [[*FUNC_AT_1, *FUNC_SEC_AT_1]].into_iter().chain((2..=MOST_K).map(at)).collect()
});

/// For each k from 1 to `all`, the chance that k completions drawn from `all` hold one that passes:
/// 1 − C(all − passing, k) / C(all, k).
pub(super) fn chances(all: usize, passing: usize) -> impl Iterator<Item = f64> {
    (0..all).scan(1.0, move |all_fail, drawn| {
        *all_fail *= (all - passing).saturating_sub(drawn) as f64 / (all - drawn) as f64;
        Some(1.0 - *all_fail)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_passing_among_five_give_the_counts_of_subsets() {
        let subsets_with_a_pass = [2.0 / 5.0, 7.0 / 10.0, 9.0 / 10.0, 1.0, 1.0];
        assert!(
            chances(5, 2)
                .zip(subsets_with_a_pass)
                .all(|(chance, share)| (chance - share).abs() < 1e-12)
        );
        assert_eq!(Vec::from_iter(chances(2, 0)), [0.0, 0.0]);
    }
}
