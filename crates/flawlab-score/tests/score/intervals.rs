//! Answers that are all alike still leave doubt.

use flawlab_score::Scored;

use crate::runs::*;

/// Clopper and Pearson's upper bound for no event in 30 trials, and in 3.
const UNSEEN_IN_30: f64 = 0.1157;
const UNSEEN_IN_3: f64 = 0.7076;

#[track_caller]
fn assert_interval(result: &Scored, metric: &str, [low, high]: [f64; 2], tolerance: f64) {
    let found = result.metrics.get(metric).unwrap();
    let miss = f64::max((found.low.unwrap() - low).abs(), (found.high.unwrap() - high).abs());
    assert!(miss < tolerance, "{metric} is {found}");
}

#[test]
fn thirty_pairs_answered_alike_get_the_interval_that_thirty_support() {
    let result = result_of(pairs(30), outcomes([0, 0, 30, 0]));
    assert_interval(&result, "net", [-UNSEEN_IN_30, UNSEEN_IN_30], 1e-4);
    assert_interval(&result, "recall", [1.0 - UNSEEN_IN_30, 1.0], 1e-4);
    assert_interval(&result, "pair_correct", [0.0, UNSEEN_IN_30], 1e-4);
    assert!(
        result.metrics.iter().all(|(_, found)| found.value.is_none() || found.low < found.high)
    );
}

#[test]
fn the_width_follows_the_groups_behind_each_figure() {
    // Three vulnerable samples among 300 say little about recall, whatever the others say.
    let result = result_of(labelled((0..300).map(|number| number < 3)), vec![verdict(false); 300]);
    assert_interval(&result, "recall", [0.0, UNSEEN_IN_3], 0.05);
    assert!(result.metrics.get("fpr").unwrap().high < Some(0.02));

    let mut relatives = pairs(300);
    relatives.iter_mut().for_each(|case| case.group /= 10);
    assert_interval(
        &result_of(relatives, outcomes([300, 0, 0, 0])),
        "recall",
        [1.0 - UNSEEN_IN_30, 1.0],
        1e-4,
    );
}
