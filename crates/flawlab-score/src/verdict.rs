//! What a result means, in plain sentences.

use flawlab_core::Task;

use crate::metric::{self, label, number};
use crate::{Control, Detection, Scored, Standing};

pub fn standing(result: &Scored) -> Standing {
    let metric = metric::headline(result.task);
    Standing::of(match result.task {
        // Flagging at any rate without reading the code gets zero on both.
        Task::Detect => result.metrics.get("net").or(result.metrics.get("mcc")),
        _ => strongest(result, metric).and_then(|baseline| result.gaps.get(baseline)?.get(metric)),
    })
}

pub fn on(result: &Scored) -> Vec<String> {
    let title = result.title();
    if result.scored == 0 {
        return vec![format!("{title} has no answer that can be scored.")];
    }
    let mut sentences = Vec::new();
    match &result.detection {
        Some(_) => sentences.extend(on_detection(result)),
        None => sentences.extend(against_strongest(result, metric::headline(result.task), &title)),
    }
    if result.task == Task::Locate {
        sentences.extend(against_strongest(result, "top_10", "It"));
    }
    if let Some(class) = result.one_class {
        sentences.push(format!("One class predicted: every answer is \"{class}\"."));
    }
    sentences
        .extend(result.detection.as_ref().and_then(|detection| on_threshold(result, detection)));
    sentences
}

fn on_detection(result: &Scored) -> Vec<String> {
    let mut sentences = Vec::new();
    let title = result.title();
    let (metric, ignored) =
        if result.metrics.get("net").is_some() { ("net", "patch") } else { ("mcc", "code") };
    match result.metrics.get(metric).filter(|estimate| estimate.value.is_some()) {
        Some(estimate) => {
            let relation = relation(standing(result));
            sentences.push(format!("{title} {relation} a detector that ignores the {ignored}: {} {estimate}.", label(metric)));
            let shorter = against(result, "null:shorter", "net", "It");
            sentences.extend(shorter.filter(|_| standing(result) == Standing::Better));
        }
        None => sentences.push(format!(
            "{title} was scored on one class only, where a constant answer is perfect. Add the other class, for example with --paired."
        )),
    }
    sentences.extend(against(result, "null:all", "f1", "It"));

    let same =
        result.metrics.get("same_answer").zip(result.metrics.value("same_answer_independent"));
    if let Some((same, by_chance)) = same.filter(|(same, by_chance)| same.low > Some(*by_chance)) {
        sentences.push(format!(
            "It gives a function and its fix the same answer in {:.0}% of pairs, where independent answers would agree in {:.0}%.",
            100.0 * same.value.unwrap_or_default(),
            100.0 * by_chance
        ));
    }
    sentences
}

fn on_threshold(result: &Scored, detection: &Detection) -> Option<String> {
    let auc = result.metrics.get("auc")?;
    if let Some(threshold) = detection.validation_threshold {
        return Some(format!(
            "The validation samples get their best F1 with --threshold {threshold}."
        ));
    }
    (result.one_class.is_some() && auc.low > Some(0.5)).then(|| format!(
        "Its scores do rank the classes (AUC {auc}). A run with --split validation offers a threshold to pass here as --threshold."
    ))
}

fn relation(standing: Standing) -> &'static str {
    match standing {
        Standing::Better => "does better than",
        Standing::Level | Standing::Unknown => "cannot be told apart from",
        Standing::Worse => "does worse than",
    }
}

fn strongest<'a>(result: &'a Scored, metric: &str) -> Option<&'a str> {
    let others = result.baselines.iter().filter(|(name, _)| *name != result.model);
    let scores = others.filter_map(|(name, metrics)| Some((name, metrics.value(metric)?)));
    scores.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(name, _)| name)
}

fn against_strongest(result: &Scored, metric: &str, subject: &str) -> Option<String> {
    against(result, strongest(result, metric)?, metric, subject)
}

fn against(result: &Scored, baseline: &str, metric: &str, subject: &str) -> Option<String> {
    let gap = result.gaps.get(baseline).filter(|_| baseline != result.model)?.get(metric)?;
    let (own, other) =
        (result.metrics.value(metric)?, result.baselines.get(baseline)?.value(metric)?);
    Some(format!(
        "{subject} {} {} on {}: {} against {}.",
        relation(Standing::of(Some(gap))),
        in_words(baseline, Control::of(result.task)),
        label(metric),
        number(Some(own)),
        number(Some(other))
    ))
}

fn in_words(baseline: &str, control: Control) -> &str {
    match baseline {
        "null:all" => "flagging everything",
        "null:shorter" => "calling the shorter half vulnerable",
        "null:majority" => "always giving the commonest rating",
        "null:nearest" => "copying from the nearest training function",
        "null:random-lines" => "naming random lines",
        "null:longest-lines" => "naming the longest lines",
        _ if baseline == control.name => control.words,
        other => other,
    }
}
