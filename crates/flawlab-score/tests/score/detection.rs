//! The metrics and the verdict of detection.

use flawlab_core::{Answer, Outcome, VALIDATION};
use flawlab_run::{Judgement, Missing, VerdictSource};
use flawlab_score::{Choice, Standing};

use crate::runs::*;

fn says(result: &flawlab_score::Scored, words: &str) -> bool {
    result.verdict.iter().any(|sentence| sentence.contains(words))
}

#[test]
fn the_paired_test_and_its_control_follow_from_the_four_counts() {
    let result = result_of(pairs(100), outcomes([20, 10, 30, 40]));
    assert_metrics(
        &result.metrics,
        &[
            ("pair_correct", 0.2),
            ("pair_reversed", 0.1),
            ("both_flagged", 0.3),
            ("both_cleared", 0.4),
            ("net", 0.1),
            ("pair_rank", 0.55),
            ("same_answer", 0.7),
            ("same_answer_independent", 0.5 * 0.4 + 0.5 * 0.6),
            ("flag_rate", 0.45),
        ],
    );
    let p = 0.45;
    let control = result.baselines.get("null:rate").unwrap();
    assert_metrics(
        control,
        &[("pair_correct", p * (1.0 - p)), ("f1", p / (p + 0.5)), ("net", 0.0), ("mcc", 0.0)],
    );
    assert_eq!(result.metrics.get("net").map(|net| (net.n, net.of)), Some((100, "pairs")));
    let blind = result_of(pairs(100), outcomes([16, 14, 30, 40]));
    assert!(says(&blind, "cannot be told apart from a detector that ignores the patch"));
    assert!(says(&result_of(pairs(100), outcomes([40, 5, 25, 30])), "does better than a detector"));
    assert!(says(&result_of(pairs(100), outcomes([5, 40, 25, 30])), "does worse than a detector"));
}

#[test]
fn flagging_everything_scores_by_prevalence_alone() {
    for (vulnerable, all, f1) in [(1055, 18_864, 0.106), (1255, 2732, 0.630)] {
        let result = result_of(
            labelled((0..all).map(|number| number < vulnerable)),
            vec![verdict(true); all],
        );
        assert!((result.metrics.value("f1").unwrap() - f1).abs() < 5e-4);
        assert_eq!(
            (result.metrics.value("mcc"), result.one_class.as_deref()),
            (Some(0.0), Some("vulnerable"))
        );
        assert_eq!(result.detection.unwrap().prevalence, Some(vulnerable as f64 / all as f64));
    }
}

#[test]
fn bare_verdicts_give_no_curve_metrics_even_dressed_as_scores() {
    let dressed = outcomes([20, 10, 30, 40])
        .into_iter()
        .map(|answer| Answer { score: answer.label.map(f64::from), ..answer });
    for answers in [outcomes([20, 10, 30, 40]), dressed.collect()] {
        let metrics = result_of(pairs(100), answers).metrics;
        assert_eq!(["auc", "pr_auc", "vd_s"].map(|name| metrics.get(name)), [None; 3]);
    }
}

#[test]
fn low_scores_that_rank_perfectly_are_one_class_with_a_threshold_from_validation_only() {
    let mut cases = labelled((0..80).map(|number| number % 2 == 0));
    let score_of = |number: usize| [0.3, 0.1, 0.2, 0.1][number % 4];
    let answers: Vec<_> = (0..80)
        .map(|number| Answer { score: Some(score_of(number)), ..Answer::default() })
        .collect();
    let result = result_of(cases.clone(), answers.clone());
    assert_metrics(&result.metrics, &[("auc", 1.0), ("f1", 0.0)]);
    assert_eq!(result.metrics.value("precision"), None);
    assert!(says(&result, "One class predicted") && says(&result, "--split validation"));

    // The test samples would ask for 0.2.
    cases
        .iter_mut()
        .enumerate()
        .filter(|(number, _)| number % 4 < 2)
        .for_each(|(_, case)| case.sample.split = Some(VALIDATION.into()));
    let mut run = run(cases, vec![("model", answers)]);
    assert!(says(&score(&[run.clone()]).results[0], "--threshold 0.3"));
    run.manifest.protocol.threshold = Some(0.3);
    assert_metrics(&score(&[run]).results[0].metrics, &[("precision", 1.0), ("recall", 0.5)]);
}

#[test]
fn a_missing_answer_drops_its_pair_or_counts_as_safe_or_wrong() {
    let mut answers = outcomes([10, 0, 0, 0]);
    (answers[0], answers[3]) =
        (Answer::failed(Outcome::Refused, "no"), Answer::failed(Outcome::OutOfTokens, "cut"));
    let mut run = run(pairs(10), vec![("model", answers), ("null:all", vec![verdict(true); 20])]);
    for (missing, scored, accuracy) in
        [(Missing::Drop, 16, 1.0), (Missing::Safe, 20, 0.95), (Missing::Wrong, 20, 0.9)]
    {
        run.manifest.protocol.missing = missing;
        let result = score(&[run.clone()]).results.remove(0);
        assert_eq!(
            (result.n, result.scored, result.outcomes[&Outcome::Answered]),
            (20, scored, 18)
        );
        assert_metrics(&result.metrics, &[("accuracy", accuracy)]);
        assert_eq!(result.baselines.get("null:all").unwrap().get("f1").unwrap().n, scored as u64);
        assert_eq!(result.detection.unwrap().outcomes_by_class.vulnerable[&Outcome::Refused], 1);
    }
}

#[test]
fn no_answers_at_all_earn_nothing_and_say_so() {
    let result = result_of(pairs(3), vec![Answer::failed(Outcome::Unparsable, "?"); 6]);
    assert_metrics(&result.metrics, &[("accuracy", 0.0), ("f1", 0.0), ("net", 0.0)]);
    assert!(says(&result, "no answer that can be scored") && result.standing == Standing::Unknown);
}

#[test]
fn pairs_with_the_same_text_are_counted_by_cause() {
    let (mut cases, mut answers) = (pairs(3), outcomes([0, 0, 3, 0]));
    cases[1].normalized = cases[0].normalized.clone();
    answers[2..4].iter_mut().for_each(|answer| answer.seen = Some("same head".into()));
    let counts = result_of(cases, answers).detection.unwrap().pairs.unwrap();
    assert_eq!((counts.n, counts.identical, counts.identical_after_truncation), (3, 2, 1));
}

#[test]
fn one_set_of_outputs_is_read_three_ways() {
    // The text flags everything, the logits are right, and the judge clears everything.
    let answer =
        |score| Answer { text: Some("Yes".repeat(500)), score: Some(score), ..verdict(true) };
    let mut run =
        run(pairs(10), vec![("model", [0.9, 0.1].repeat(10).into_iter().map(answer).collect())]);
    let judged = |record: &flawlab_run::Record| flawlab_run::Record {
        answer: verdict(false),
        ..record.clone()
    };
    run.judgements = run
        .records
        .iter()
        .map(|record| Judgement {
            judge: "judge".into(),
            identity: String::new(),
            record: judged(record),
        })
        .collect();
    run.manifest.protocol.judge = Some("judge".into());
    let expected = [
        (VerdictSource::Text, 2.0 / 3.0),
        (VerdictSource::Logits, 1.0),
        (VerdictSource::Judge, 0.0),
    ];
    for (read, f1) in expected {
        run.manifest.protocol.read = read;
        let report = score(&[run.clone()]);
        assert_metrics(&report.results[0].metrics, &[("f1", f1)]);
        let effect =
            report.protocol_effects.iter().find(|effect| effect.choice == Choice::Read).unwrap();
        assert_eq!(
            effect.sweeps[0].values,
            expected.map(|(read, f1)| (read.to_string(), f1)).into_iter().collect()
        );
    }
}

#[test]
fn an_output_budget_loses_the_answers_that_are_longer() {
    let mut answers = outcomes([5, 5, 0, 0]);
    answers[..10].iter_mut().for_each(|answer| {
        answer.usage = Some(flawlab_core::Usage { input_tokens: 0, output_tokens: 300 })
    });
    let report = score(&[run(pairs(10), vec![("model", answers)])]);
    let effect = report
        .protocol_effects
        .iter()
        .find(|effect| effect.choice == Choice::OutputBudget)
        .unwrap();
    assert_eq!(
        effect.sweeps[0].values,
        [("256 tokens (50.0% lost)", 0.0), ("as run", 0.5)].into_iter().collect()
    );
}

#[test]
fn slices_keep_pairs_whole_and_accept_several_cwes() {
    let mut cases = pairs(2);
    (cases[0].sample.cwe, cases[2].sample.cwe) =
        (vec!["CWE-1".into(), "CWE-2".into()], vec!["CWE-2".into()]);
    (cases[0].tokens, cases[1].tokens, cases[2].tokens) = (127, 130, 128);
    cases[0].sample.cve = Some("CVE-2016-1".into());
    let result = result_of(cases, outcomes([1, 1, 0, 0]));
    let slices =
        |by| {
            Vec::from_iter(
                result.breakdowns.get(by).unwrap().iter().map(|slice| {
                    (slice.name.as_str(), slice.n, slice.metrics.value("net").unwrap())
                }),
            )
        };
    assert_eq!(slices("cwe"), [("CWE-2", 4, 0.0), ("CWE-1", 2, 1.0)]);
    assert_eq!(slices("length"), [("0–128", 2, 1.0), ("128–256", 2, -1.0)]);
    assert_eq!(slices("date"), [("2016", 2, 1.0)]);
}

#[test]
fn a_few_lucky_answers_earn_no_praise() {
    let standing =
        |counts: [usize; 4]| result_of(pairs(counts.iter().sum()), outcomes(counts)).standing;
    assert_eq!(
        [[2, 0, 0, 0], [5, 0, 0, 35], [9, 0, 0, 31]].map(standing),
        [Standing::Unknown, Standing::Level, Standing::Better]
    );
    let unpaired = |flagged: usize| {
        let answers = (0..100).map(|number| verdict(number < flagged)).collect();
        result_of(labelled((0..100).map(|number| number < 50)), answers).standing
    };
    assert_eq!([5, 9].map(unpaired), [Standing::Level, Standing::Better]);
}

#[test]
fn a_few_pairs_do_not_decide_the_verdict_on_unpaired_data() {
    let mut cases = labelled([true, false].repeat(100));
    cases[..4].clone_from_slice(&pairs(2));
    let result = result_of(cases, outcomes([2, 98, 0, 0]));
    assert_eq!(
        (result.metrics.value("net"), result.ranking_metric().name, result.standing),
        (Some(1.0), "mcc", Standing::Worse)
    );
}
