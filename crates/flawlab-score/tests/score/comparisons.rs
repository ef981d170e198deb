//! Differences between models, and the warnings about runs that are not alike.

use flawlab_core::{Answer, Outcome};
use flawlab_run::Run;
use flawlab_score::{Comparison, Report, stats};

use crate::runs::*;

fn accuracy(report: &Report) -> Vec<&Comparison> {
    report.comparisons.iter().filter(|comparison| comparison.metric.name == "accuracy").collect()
}

fn warns(report: &Report, words: &str) -> bool {
    report.warnings.iter().any(|warning| warning.text.contains(words))
}

/// A model that is right about the first `right` of 100 samples.
fn right_about(right: usize) -> Vec<Answer> {
    (0..100).map(|number| verdict((number % 2 == 0) == (number < right))).collect()
}

fn run_of(models: &[(&'static str, usize)]) -> Run {
    let models = models.iter().map(|&(name, right)| (name, right_about(right)));
    run(labelled((0..100).map(|number| number % 2 == 0)), models.collect())
}

#[test]
fn holm_multiplies_by_rank_and_never_falls() {
    let adjusted = stats::holm(&[0.04, 0.01, 0.03, 0.6, 0.7]);
    assert_eq!(
        adjusted.iter().map(|p| (p * 100.0).round() as u32).collect::<Vec<_>>(),
        [12, 5, 12, 100, 100]
    );
}

#[test]
fn three_models_get_paired_differences_and_corrected_tests() {
    let report = score(&[run_of(&[("a", 70), ("b", 60), ("c", 60)])]);
    let [ab, _, bc] = accuracy(&report)[..] else { panic!() };
    assert_eq!((&*ab.a, &*ab.b, ab.n), ("a", "b", 100));
    // The models' own intervals overlap; the paired one is clear of zero.
    assert!((ab.difference.value.unwrap() - 0.1).abs() < 1e-9 && ab.difference.low > Some(0.0));
    assert!((ab.mcnemar_p.unwrap() - 2.0 / 1024.0).abs() < 1e-12);
    assert!((ab.mcnemar_holm_p.unwrap() - 6.0 / 1024.0).abs() < 1e-12);
    // The standard error of a share of 0.1 in 100 is 0.03.
    assert!((ab.detectable.unwrap() - 2.83 * 0.03).abs() < 0.01);
    assert_eq!((bc.difference.value, bc.mcnemar_p, bc.p), (Some(0.0), Some(1.0), Some(1.0)));
    // Agreeing on 100 samples leaves room for 3.6% that differ.
    assert!((bc.difference.high.unwrap() - 0.0362).abs() < 1e-4);
}

#[test]
fn runs_are_joined_by_id_on_the_samples_that_both_answered() {
    let (a, mut b) = (run_of(&[("a", 70)]), run_of(&[("b", 70)]));
    b.cases.reverse();
    b.cases.truncate(90);
    b.records[99].answer = Answer::failed(Outcome::NotAnalysed, "no graph");
    b.manifest.protocol.missing = flawlab_run::Missing::Drop;
    let report = score(&[a, b]);
    assert_eq!(
        accuracy(&report).iter().map(|found| (found.n, found.difference.value)).collect::<Vec<_>>(),
        [(89, Some(0.0))]
    );
}

#[test]
fn an_interval_depends_neither_on_row_order_nor_on_other_runs() {
    let (alone, mut reversed) = (run_of(&[("a", 70)]), run_of(&[("a", 70)]));
    reversed.cases.reverse();
    assert_eq!(
        score(&[alone]).results[0].metrics,
        score(&[run_of(&[("b", 50)]), reversed]).results[1].metrics
    );
}

#[test]
fn other_prompts_draw_a_warning_and_tell_one_models_runs_apart() {
    let (few, mut many) = (run_of(&[("a", 70)]), run_of(&[("a", 60)]));
    assert!(!warns(&score(&[few.clone(), run_of(&[("b", 60)])]), "different"));
    many.manifest.settings.shots = 8;
    let report = score(&[few, many]);
    assert!(warns(&report, "different prompts") && warns(&report, "shots"));
    assert_eq!(
        report.results.iter().map(|result| result.title()).collect::<Vec<_>>(),
        ["a (shots=0)", "a (shots=8)"]
    );
}

#[test]
fn other_data_draws_a_warning_and_is_ranked_instead_of_joined() {
    let (first, mut second) =
        (run_of(&[("a", 90), ("b", 70), ("c", 50)]), run_of(&[("a", 80), ("b", 40), ("c", 60)]));
    second.manifest.settings.data_hash = "other".into();
    second
        .cases
        .iter_mut()
        .for_each(|case| (case.sample.code, case.normalized) = ("other".into(), "other".into()));
    let report = score(&[first, second]);
    assert!(warns(&report, "different data"));
    assert_eq!(accuracy(&report).len(), 6);
    assert_eq!(
        report.agreement.iter().find(|found| found.metric.name == "accuracy").unwrap().kendall_w,
        Some(0.75)
    );
}

#[test]
fn few_effective_groups_draw_a_warning_and_one_gives_no_interval() {
    let mut run = run_of(&[("a", 70)]);
    assert!(!warns(&score(&[run.clone()]), "effective groups"));
    run.cases[..40].iter_mut().for_each(|case| case.group = 0);
    assert!(warns(&score(&[run.clone()]), "only 6 effective groups"));
    run.cases.iter_mut().for_each(|case| case.group = 0);
    assert_eq!(
        score(&[run]).results[0].metrics.get("accuracy").map(|found| (found.value, found.low)),
        Some((Some(0.7), None))
    );
}

#[test]
fn with_repeats_mcnemar_counts_each_sample_once_for_whoever_was_right_more_often() {
    let mut run = run_of(&[("a", 70), ("b", 60)]);
    run.manifest.settings.repeats = 3;
    for repeat in [1, 2] {
        let later = run_of(&[("a", 57), ("b", 60)]).records.into_iter();
        run.records.extend(later.map(|record| flawlab_run::Record { repeat, ..record }));
    }
    assert_eq!(accuracy(&score(&[run]))[0].mcnemar_p, Some(stats::mcnemar(10, 3)));
}

#[test]
fn runs_scored_by_other_rules_draw_a_warning() {
    let mut strict = run_of(&[("b", 70)]);
    strict.manifest.protocol.missing = flawlab_run::Missing::Wrong;
    assert!(warns(&score(&[run_of(&[("a", 70)]), strict]), "differ in missing"));
}

#[test]
fn a_changed_copy_of_the_data_is_compared_on_all_its_ids_or_not_at_all() {
    let with_code = |right, code: &dyn Fn(usize) -> String| {
        let mut run = run_of(&[("a", right)]);
        for (number, case) in run.cases.iter_mut().enumerate() {
            (case.sample.code, case.normalized) = (code(number), code(number));
        }
        run.manifest.settings.data_hash = code(99);
        run
    };
    // The change leaves the first 20 functions alone, and the model still gets those right.
    let changed = |name: &'static str| {
        with_code(40, &|number| format!("{}({number});", if number < 20 { "f" } else { name }))
    };
    let original = with_code(90, &|number| format!("f({number});"));
    let renamed = score(&[original.clone(), changed("g")]);
    let [found] = accuracy(&renamed)[..] else { panic!() };
    assert!(found.n == 100 && found.difference.value == Some(0.5) && found.p < Some(0.001));
    assert!(score(&[original, changed("if (x) g")]).comparisons.is_empty());
}
