//! Answers that ignore the code earn no praise, however well they score.

use flawlab_core::{Answer, Sample, Severity, Task};
use flawlab_score::Standing;

use crate::runs::*;

#[test]
fn guessed_ratings_are_level_with_their_control() {
    let truth = |number: usize| {
        [Severity::Low, Severity::High].get(number / 3 % 10).copied().unwrap_or(Severity::Medium)
    };
    let standing = |said: &dyn Fn(usize) -> Severity| {
        let cases = (0..600).map(|number| {
            case(
                Task::Assess,
                number,
                Sample { severity: Some(truth(number)), ..Sample::default() },
            )
        });
        let answers =
            (0..600).map(|number| Answer { severity: Some(said(number)), ..Answer::default() });
        let result = result_of(cases.collect(), answers.collect());
        (result.standing, result.gaps.get("null:rate").unwrap().value("f1") == Some(0.0))
    };
    assert_eq!(standing(&|number| Severity::ALL[number % 3]), (Standing::Level, true));
    assert_eq!(standing(&truth), (Standing::Better, false));
}

#[test]
fn stock_phrases_score_as_well_against_any_other_description() {
    let described = |said: &dyn Fn(usize) -> String| {
        let sample = |number| Sample {
            description: Some(format!("flaw{number} allows remote attackers")),
            ..Sample::default()
        };
        let cases = (0..40).map(|number| case(Task::Describe, number, sample(number)));
        result_of(
            cases.collect(),
            (0..40)
                .map(|number| Answer { description: Some(said(number)), ..Answer::default() })
                .collect(),
        )
    };
    let stock = described(&|_| "it allows remote attackers".into());
    let right = described(&|number| format!("flaw{number} allows remote attackers"));
    for (result, score, standing) in
        [(stock, 0.75, Standing::Level), (right, 1.0, Standing::Better)]
    {
        assert_metrics(&result.metrics, &[("rouge_1", score)]);
        assert_metrics(result.baselines.get("null:shuffled").unwrap(), &[("rouge_1", 0.75)]);
        assert_eq!(result.standing, standing);
    }
}
