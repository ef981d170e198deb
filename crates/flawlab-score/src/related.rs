//! Whether related code helps a model more than as much unrelated code does.

use flawlab_core::Variant;
use flawlab_core::variant::AddedCode;
use flawlab_run::SeriesKey;

use crate::estimate::Estimate;
use crate::report::{RelatedEffect, Report, Scored, Standing};

/// There is one for each result with related code whose run also asked without it and with its control.
pub fn effects(report: &Report) -> Vec<RelatedEffect> {
    let with_related = report.results.iter().enumerate();
    let with_related = with_related
        .filter(|(_, result)| result.key.variant.added_code == Some(AddedCode::Related));
    with_related.filter_map(|(index, result)| effect(report, index, result)).collect()
}

fn effect(report: &Report, index: usize, result: &Scored) -> Option<RelatedEffect> {
    let metric = result.ranking_metric();
    let gain_over = |added_code| {
        let key = SeriesKey {
            variant: Variant { added_code, ..result.key.variant.clone() },
            ..result.key.clone()
        };
        let other = report
            .results
            .iter()
            .position(|it| it.run_index == result.run_index && it.key == key)?;
        let mut on_metric = report.comparisons.iter().filter(|it| it.metric == metric);
        on_metric.find_map(|it| match (it.a_index, it.b_index) {
            sides if sides == (index, other) => Some(it.difference),
            sides if sides == (other, index) => Some(negated(it.difference)),
            _ => None,
        })
    };
    let (over_none, over_unrelated) = (gain_over(None)?, gain_over(Some(AddedCode::Unrelated))?);
    let standings =
        [over_none, over_unrelated].map(|gain| result.standing_by(Some(&gain)).on(metric));
    let verdict = match standings {
        [Standing::Unknown, _] | [_, Standing::Unknown] => "too few groups to tell",
        [Standing::Better, Standing::Better] => "helps beyond its length",
        [Standing::Better, _] => "helps no more than its length",
        [Standing::Worse, _] => "hurts",
        [Standing::Level, _] => "does not clearly help",
    };
    Some(RelatedEffect {
        task: result.task,
        model: result.model.clone(),
        name: result.name.clone(),
        variant: result.variant.clone(),
        data: result.data.clone(),
        metric,
        over_none,
        over_unrelated,
        helps: (!standings.contains(&Standing::Unknown))
            .then_some(standings == [Standing::Better; 2]),
        verdict,
        result_index: index,
    })
}

fn negated(estimate: Estimate) -> Estimate {
    // Subtracting from zero gives no negative zero.
    let minus = |value: Option<f64>| value.map(|value| 0.0 - value);
    Estimate {
        value: minus(estimate.value),
        low: minus(estimate.high),
        high: minus(estimate.low),
        ..estimate
    }
}
