//! What a result means, in plain sentences.

use flawlab_core::Task;

use crate::metric::{self, label, number};
use crate::{Control, Detection, Estimate, Scored, Standing, stats};

/// With fewer effective groups, an interval that is clear of zero means little.
const LEAST_GROUPS: f64 = 10.0;
const SIGNIFICANT: f64 = 0.05;

impl Scored {
    /// The metric that its verdict rests on. In detection, ignoring the code gets zero on it at any
    /// flag rate: net where most samples are in pairs, and else MCC.
    pub fn lead(&self) -> &'static str {
        match self.metrics.get("net") {
            Some(net) if 4 * net.n >= self.scored as u64 => "net",
            _ if self.task == Task::Detect => "mcc",
            _ => metric::headline(self.task),
        }
    }

    /// Where it stands beside one of its baselines.
    pub fn standing_beside(&self, baseline: &str, metric: &str) -> Standing {
        self.standing_by(self.gaps.get(baseline).and_then(|gaps| gaps.get(metric)))
    }

    pub(crate) fn standing_by(&self, lead: Option<&Estimate>) -> Standing {
        match lead
            .and_then(|lead| lead.low.zip(lead.high))
            .filter(|_| self.effective_groups >= LEAST_GROUPS)
        {
            Some((low, _)) if low > 0.0 => Standing::Better,
            Some((_, high)) if high < 0.0 => Standing::Worse,
            Some(_) => Standing::Level,
            None => Standing::Unknown,
        }
    }
}

pub fn standing(result: &Scored) -> Standing {
    let lead = result.lead();
    if result.answered() == 0 {
        return Standing::Unknown;
    }
    if result.task != Task::Detect {
        return strongest(result, lead)
            .map_or(Standing::Unknown, |baseline| result.standing_beside(baseline, lead));
    }
    match result.standing_by(result.metrics.get(lead)) {
        // Resampling four lucky pairs never draws an unlucky one, so an exact test has to agree.
        Standing::Better | Standing::Worse if exact_p(result).is_some_and(|p| p >= SIGNIFICANT) => {
            Standing::Level
        }
        standing => standing,
    }
}

/// The chance of such a lead if every sample were independent, on the counts of one repeat.
fn exact_p(result: &Scored) -> Option<f64> {
    let once = |count: f64| (count / f64::from(result.repeats)).round() as u64;
    if result.lead() == "net" {
        let pairs = result.detection.as_ref()?.pairs.as_ref()?;
        return Some(stats::mcnemar(once(pairs.correct as f64), once(pairs.reversed as f64)));
    }
    let (recall, flagged) = (result.metrics.get("recall")?, result.metrics.get("precision")?.n);
    let counts =
        [recall.value? * recall.n as f64, recall.n as f64, flagged as f64, result.scored as f64];
    let [hits, vulnerable, flagged, all] = counts.map(once);
    stats::fisher(hits, vulnerable, flagged, all)
}

pub fn on(result: &Scored) -> Vec<String> {
    let title = result.title();
    if result.scored == 0 || result.answered() == 0 {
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
    let (clean, control) = (metric::headline(Task::Complete), Control::of(Task::Complete).name);
    let gain = result.gaps.get(control).and_then(|gaps| gaps.value(clean));
    if gain.is_some_and(|gain| gain != 0.0) && strongest(result, clean) != Some(control) {
        sentences.extend(against(result, control, clean, "It"));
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
    let metric = result.lead();
    let ignored = if metric == "net" { "patch" } else { "code" };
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

pub fn relation(standing: Standing) -> &'static str {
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
    if baseline == result.model {
        return None;
    }
    let (own, other) =
        (result.metrics.value(metric)?, result.baselines.get(baseline)?.value(metric)?);
    Some(format!(
        "{subject} {} {} on {}: {} against {}.",
        relation(result.standing_beside(baseline, metric)),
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
        "null:stub" => "closing the prompt's brackets",
        _ if baseline == control.name => control.words,
        other => other,
    }
}
