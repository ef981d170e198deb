//! The metrics of location, against counts made by hand.

use flawlab_core::Answer;

use crate::runs::*;

fn ranked(lines: &[u32], ranking: &[u32]) -> Answer {
    Answer { lines: Some(lines.into()), ranking: Some(ranking.into()), ..Answer::default() }
}

#[test]
fn ranking_metrics_match_a_count_by_hand() {
    let cases = vec![function(0, 50, vec![1, 50]), function(1, 50, vec![10, 20, 30])];
    // The first finds a flawed line third; the second names two clean lines and no more.
    let result = result_of(cases, vec![ranked(&[7], &[7, 8, 50]), ranked(&[2, 3], &[])]);
    assert_metrics(
        &result.metrics,
        &[
            ("top_2", 0.0),
            ("top_3", 0.5),
            ("top_20", 0.5),
            // After two clean lines, 45 more lie around three flawed ones.
            ("ifa", (2.0 + (2.0 + 45.0 / 4.0)) / 2.0),
            // One of five flawed lines is reached with the fifth line read.
            ("effort_at_20_recall", 0.05),
            ("recall_at_1_loc", 0.0),
        ],
    );
}

#[test]
fn lines_that_are_repeated_or_not_shown_gain_and_cost_nothing() {
    let mut case = function(0, 0, vec![2, 4]);
    case.line_map = vec![1, 4, 5];
    let result = result_of(vec![case], vec![ranked(&[2, 99, 4, 4], &[])]);
    assert_metrics(&result.metrics, &[("f1", 1.0), ("top_1", 1.0), ("accuracy", 1.0)]);
}

#[test]
fn the_control_is_the_mean_over_every_way_to_name_as_many_lines() {
    let answers: Vec<_> = (1..=5)
        .flat_map(|a| (1..=5).filter(move |&b| b != a).map(move |b| ranked(&[a, b], &[])))
        .collect();
    let result = result_of(
        (0..answers.len()).map(|number| function(number, 5, vec![1, 2])).collect(),
        answers,
    );
    let mean = ["f1", "fpr", "top_1", "top_2", "top_5", "ifa"]
        .map(|name| (name, result.metrics.value(name).unwrap()));
    assert_metrics(result.baselines.get("null:rate").unwrap(), &mean);
    assert_metrics(&result.metrics, &[("top_2", 0.7)]);
}
