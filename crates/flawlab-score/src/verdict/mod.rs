//! What a result means, in plain sentences.

mod detection;
pub mod sentence;

use flawlab_core::percent;
use flawlab_tasks::scoring::metric::{FLIP_RATE, REPEAT_FLIP_RATE};

use self::sentence::against;
use crate::report::{Scored, Standing};

/// The first sentence of the verdict in one word.
pub fn standing(result: &Scored) -> Standing {
    if result.answered() == 0 {
        return Standing::Unknown;
    }
    if result.detection.is_some() {
        return detection::standing(result);
    }
    let metric = result.ranking_metric();
    match result.strongest_baseline(metric) {
        Some(baseline) => result.standing_beside(baseline, metric),
        None => Standing::Unknown,
    }
}

/// The sentences of the verdict, the most important first.
pub fn sentences(result: &Scored) -> Vec<String> {
    if result.scored == 0 || result.answered() == 0 {
        return vec![format!("{} has no answer that can be scored.", result.title())];
    }
    if let Some(sentences) = on_robustness(result) {
        return sentences;
    }
    let mut sentences = if result.detection.is_some() {
        detection::sentences(result)
    } else {
        against_baselines(result)
    };
    if result.detection.is_some() {
        // In the other tasks, the verdict already speaks of the strongest baseline.
        let beside = |control: &String| against(result, control, result.ranking_metric(), "It");
        sentences.extend(result.leak_controls.iter().filter_map(beside));
    }
    if let Some(class) = &result.one_class {
        sentences.push(format!("One class predicted: every answer is \"{class}\"."));
    }
    sentences.extend(detection::on_threshold(result));
    sentences
}

/// What matters about transformed code is how the answers differ from those about the original.
fn on_robustness(result: &Scored) -> Option<Vec<String>> {
    let (robustness, metric) = (result.robustness.as_ref()?, result.ranking_metric());
    let repeats = match result.metrics.value(REPEAT_FLIP_RATE) {
        Some(rate) => format!(", where asking again changes {}", percent(rate)),
        None => String::new(),
    };
    let flips = percent(result.metrics.value(FLIP_RATE)?);
    let mut sentences =
        vec![format!("{} changes {flips} of its answers{repeats}.", result.title())];
    let change = robustness.change.get(metric).filter(|change| change.value.is_some());
    sentences.extend(change.map(|change| format!("Its {} changes by {change}.", metric.label)));
    Some(sentences)
}

fn against_baselines(result: &Scored) -> Vec<String> {
    let descriptor = result.descriptor();
    let (headline, control) = (descriptor.headline, &descriptor.control);
    let against_strongest =
        |metric, subject| against(result, result.strongest_baseline(metric)?, metric, subject);
    let title = result.title();
    let mut sentences = Vec::from_iter(against_strongest(headline, &title));
    for metric in descriptor.also_in_verdict {
        sentences.extend(against_strongest(metric, "It"));
    }
    let gap_to_control = result.gaps.get(control.name).and_then(|gaps| gaps.value(headline));
    if control.is_always_in_verdict
        && gap_to_control.is_some_and(|gap| gap != 0.0)
        && result.strongest_baseline(headline) != Some(control.name)
    {
        sentences.extend(against(result, control.name, headline, "It"));
    }
    sentences
}
