//! By default, a question without an answer earns nothing.

use flawlab_core::{Answer, Outcome, Sample, Severity, Task};

use crate::runs::*;

fn silent() -> Answer {
    Answer::failed(Outcome::OutOfTokens, "cut")
}

#[test]
fn an_unanswered_question_is_wrong_but_no_flag_and_no_half_of_a_pair() {
    // Six pairs are right. Of the others, two lack their fix, one its flaw, and one both.
    let mut answers = outcomes([10, 0, 0, 0]);
    [13, 15, 16, 18, 19].into_iter().for_each(|position| answers[position] = silent());
    let result = result_of(pairs(10), answers);
    let (tp, fn_, fp, tn) = (8.0, 2.0, 3.0, 7.0);
    assert_metrics(
        &result.metrics,
        &[
            ("accuracy", 0.75),
            ("f1", 2.0 * tp / (2.0 * tp + fn_ + fp)),
            ("fpr", 0.3),
            ("mcc", (tp * tn - fp * fn_) / f64::sqrt(10.0 * 10.0 * 11.0 * 9.0)),
            ("flag_rate", 0.4),
            ("net", 0.6),
            ("pair_correct", 0.6),
            ("pair_reversed", 0.0),
            ("both_flagged", 0.0),
            ("both_cleared", 0.0),
            ("pair_rank", 0.6),
        ],
    );
    assert_metrics(result.baselines.get("null:rate").unwrap(), &[("flag_rate", 0.4), ("mcc", 0.0)]);
    let counts = result.detection.unwrap().pairs.unwrap();
    assert_eq!((result.scored, counts.n, counts.unanswered), (20, 10, 4));
}

#[test]
fn a_ranking_places_silence_worst_and_a_bare_verdict_by_its_side() {
    let scored = |score: f64| Answer { score: Some(score), ..verdict(score > 0.5) };
    let auc = |last: [Answer; 2]| {
        let answers = [scored(0.9), scored(0.1)].into_iter().chain(last).collect();
        result_of(pairs(2), answers).metrics.value("auc").unwrap()
    };
    assert_eq!(auc([silent(), silent()]), 0.25);
    assert_eq!(auc([verdict(false), verdict(true)]), 0.5);
}

#[test]
fn in_the_other_tasks_it_stays_in_the_denominator() {
    let cases =
        |task, sample: Sample| (0..4).map(|number| case(task, number, sample.clone())).collect();
    let one_of_four = |answer| vec![answer, silent(), silent(), silent()];
    let rated = result_of(
        cases(Task::Assess, Sample { cvss: Some(2.0), ..Sample::default() }),
        one_of_four(Answer { severity: Some(Severity::Low), ..Answer::default() }),
    );
    let text = Some("a heap overflow".to_owned());
    let described = result_of(
        cases(Task::Describe, Sample { description: text.clone(), ..Sample::default() }),
        one_of_four(Answer { description: text, ..Answer::default() }),
    );
    let located = result_of(
        (0..4).map(|number| function(number, 5, vec![2])).collect(),
        one_of_four(Answer { lines: Some(vec![2]), ..Answer::default() }),
    );
    assert_metrics(&rated.metrics, &[("accuracy", 0.25)]);
    assert_metrics(&described.metrics, &[("rouge_1", 0.25)]);
    assert_metrics(&located.metrics, &[("recall", 0.25), ("top_10", 0.25)]);
}

#[test]
fn a_comparison_covers_the_questions_that_one_side_left_out() {
    let mut quiet = outcomes([40, 0, 0, 0]);
    quiet[20..].fill(silent());
    let report =
        score(&[run(pairs(40), vec![("full", outcomes([40, 0, 0, 0])), ("quiet", quiet)])]);
    let net = report.comparisons.iter().find(|comparison| comparison.metric.name == "net").unwrap();
    assert_eq!((net.n, net.difference.value), (80, Some(0.75)));
    assert!(report.warnings[0].text.starts_with("quiet left 60 of 80"));
}
