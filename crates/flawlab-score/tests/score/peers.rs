//! Agreement with scikit-learn, SciPy and the ROUGE packages. `scripts/make_score_fixtures.py`
//! writes the fixture.

use flawlab_core::{Answer, Sample, Severity, Task};
use flawlab_score::{Scored, stats};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::runs::*;

fn fixtures(kind: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../fixtures/peers.json")).unwrap();
    let cases: Vec<Value> = field(&all, kind);
    assert!(!cases.is_empty());
    cases
}

fn field<T: DeserializeOwned>(fixture: &Value, name: &str) -> T {
    serde_json::from_value(fixture[name].clone()).unwrap()
}

#[track_caller]
fn assert_expected(result: &Scored, fixture: &Value) {
    let expected = fixture["expected"].as_object().unwrap();
    let expected: Vec<_> =
        expected.iter().map(|(name, value)| (name.as_str(), value.as_f64().unwrap())).collect();
    assert_metrics(&result.metrics, &expected);
}

#[test]
fn detection_matches_scikit_learn() {
    for fixture in fixtures("detect") {
        let cases =
            labelled(field::<Vec<u8>>(&fixture, "truth").into_iter().map(|label| label == 1));
        let answer = |score| Answer { score: Some(score), ..Answer::default() };
        let answers = field::<Vec<f64>>(&fixture, "scores").into_iter().map(answer).collect();
        assert_expected(&result_of(cases, answers), &fixture);
    }
}

#[test]
fn assessment_matches_scikit_learn() {
    for fixture in fixtures("assess") {
        let ratings = |name| {
            field::<Vec<usize>>(&fixture, name).into_iter().map(|class| Some(Severity::ALL[class]))
        };
        let rated = |(number, severity)| {
            case(Task::Assess, number, Sample { severity, ..Sample::default() })
        };
        let answers =
            ratings("said").map(|severity| Answer { severity, ..Answer::default() }).collect();
        assert_expected(
            &result_of(ratings("truth").enumerate().map(rated).collect(), answers),
            &fixture,
        );
    }
}

#[test]
fn location_matches_scikit_learn() {
    for fixture in fixtures("locate") {
        let functions: Vec<Value> = field(&fixture, "functions");
        let cases = functions
            .iter()
            .enumerate()
            .map(|(number, f)| function(number, field(f, "length"), field(f, "truth")));
        let answers =
            functions.iter().map(|f| Answer { lines: field(f, "said"), ..Answer::default() });
        assert_expected(&result_of(cases.collect(), answers.collect()), &fixture);
    }
}

fn described(reference: &str, answer: Answer) -> Scored {
    let sample = Sample { description: Some(reference.into()), ..Sample::default() };
    result_of(vec![case(Task::Describe, 0, sample)], vec![answer])
}

#[test]
fn rouge_matches_both_packages() {
    for fixture in fixtures("describe") {
        let answer = Answer { description: field(&fixture, "output"), ..Answer::default() };
        assert_expected(&described(&field::<String>(&fixture, "reference"), answer), &fixture);
    }
}

#[test]
fn untrimmed_rouge_scores_the_raw_text_without_its_reasoning() {
    let text = Some("<think>heap overflow</think>heap overflow and then some".into());
    let result = described(
        "heap overflow",
        Answer { text, description: Some("heap overflow".into()), ..Answer::default() },
    );
    assert_metrics(&result.metrics, &[("rouge_1", 1.0), ("rouge_1_untrimmed", 4.0 / 7.0)]);
}

#[test]
fn mcnemar_and_kendall_match_scipy() {
    for fixture in fixtures("mcnemar") {
        let p = stats::mcnemar(field(&fixture, "a"), field(&fixture, "b"));
        assert!((p / field::<f64>(&fixture, "p") - 1.0).abs() < 1e-6, "{p} for {fixture}");
    }
    assert_eq!(stats::mcnemar(0, 0), 1.0);
    for fixture in fixtures("kendall") {
        let (w, p) = stats::kendall_w(&field::<Vec<_>>(&fixture, "rows")).unwrap();
        assert!(
            (w - field::<f64>(&fixture, "w")).abs() < 1e-9
                && (p - field::<f64>(&fixture, "p")).abs() < 1e-9
        );
    }
}

#[test]
fn the_interval_matches_scipys_bootstrap_over_groups() {
    for fixture in fixtures("interval") {
        let (sizes, right): (Vec<usize>, Vec<usize>) =
            (field(&fixture, "sizes"), field(&fixture, "right"));
        let members =
            (0..sizes.len()).flat_map(|group| (0..sizes[group]).map(move |member| (group, member)));
        let mut cases = labelled(members.clone().map(|_| true));
        cases
            .iter_mut()
            .zip(members.clone())
            .for_each(|(case, (group, _))| case.group = group as u32);
        let answers = members.map(|(group, member)| verdict(member < right[group])).collect();
        let report = flawlab_score::score(&[run(cases, vec![("model", answers)])], 20_000);
        let accuracy = report.results[0].metrics.get("accuracy").unwrap();
        for (found, end) in [(accuracy.low, "low"), (accuracy.high, "high")] {
            assert!((found.unwrap() - field::<f64>(&fixture, end)).abs() < 0.004, "{accuracy}");
        }
    }
}
