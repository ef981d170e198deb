//! The verdict on a detector, which is held against one that ignores the code or the patch.

use flawlab_core::percent;
use flawlab_tasks::scoring::baseline::{FLAG_ALL, SHORTER};
use flawlab_tasks::scoring::detection::{AUC, NET, SAME_ANSWER, SAME_ANSWER_INDEPENDENT};
use flawlab_tasks::scoring::metric::{F1, PRECISION, RECALL};

use super::sentence::{against, relation};
use crate::report::{Scored, Standing};
use crate::stats;

const SIGNIFICANT: f64 = 0.05;

pub fn standing(result: &Scored) -> Standing {
    match result.standing_by(result.metrics.get(result.ranking_metric())) {
        // Resampling four lucky pairs never draws an unlucky one, so an exact test has to agree.
        Standing::Better | Standing::Worse if exact_p(result).is_some_and(|p| p >= SIGNIFICANT) => {
            Standing::Level
        }
        standing => standing,
    }
}

/// The chance of such a score if every sample were independent, on the counts of one repeat.
fn exact_p(result: &Scored) -> Option<f64> {
    let once = |count: f64| (count / f64::from(result.repeats)).round() as u64;
    if result.ranking_metric() == NET {
        let pairs = result.pairs()?;
        return Some(stats::mcnemar(once(pairs.correct as f64), once(pairs.reversed as f64)));
    }
    let recall = result.metrics.get(RECALL)?;
    let vulnerable = recall.n as f64;
    let flagged = result.metrics.get(PRECISION)?.n as f64;
    let true_positives = recall.value? * vulnerable;
    stats::fisher(once(true_positives), once(vulnerable), once(flagged), once(result.scored as f64))
}

pub fn sentences(result: &Scored) -> Vec<String> {
    let (title, metric) = (result.title(), result.ranking_metric());
    let mut sentences = Vec::new();
    match result.metrics.get(metric).filter(|estimate| estimate.value.is_some()) {
        Some(estimate) => {
            let standing = standing(result);
            let ignored = if metric == NET { "patch" } else { "code" };
            sentences.push(format!(
                "{title} {} a detector that ignores the {ignored}: {} {estimate}.",
                relation(standing),
                metric.label
            ));
            if standing == Standing::Better {
                sentences.extend(against(result, SHORTER, NET, "It"));
            }
        }
        None => sentences.push(format!(
            "{title} was scored on one class only, where a constant answer is perfect. Add the \
             other class, for example with --paired."
        )),
    }
    sentences.extend(against(result, FLAG_ALL, F1, "It"));
    sentences.extend(on_same_answers(result));
    sentences
}

/// Says so if the two halves of a pair get the same answer more often than chance would have it.
fn on_same_answers(result: &Scored) -> Option<String> {
    let same = result.metrics.get(SAME_ANSWER)?;
    let by_chance = result.metrics.value(SAME_ANSWER_INDEPENDENT)?;
    if same.low? <= by_chance {
        return None;
    }
    Some(format!(
        "It gives a function and its fix the same answer in {} of pairs, where independent answers \
         would agree in {}.",
        percent(same.value?),
        percent(by_chance)
    ))
}

/// Advises on `--threshold`, for a detector that gives scores.
pub fn on_threshold(result: &Scored) -> Option<String> {
    let (detection, auc) = (result.detection.as_ref()?, result.metrics.get(AUC)?);
    if let Some(threshold) = detection.validation_threshold {
        return Some(format!(
            "The validation samples get their best F1 with --threshold {threshold}."
        ));
    }
    (result.one_class.is_some() && auc.low > Some(0.5)).then(|| {
        format!(
            "Its scores do rank the classes (AUC {auc}). A run with --split validation offers a \
             threshold to pass here as --threshold."
        )
    })
}
