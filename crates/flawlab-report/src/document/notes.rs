//! The notes under the tables: how the answers ended, and how they were obtained.

use flawlab_core::Outcome;
use flawlab_run::{Missing, Protocol, VerdictSource, Warning};
use flawlab_score::{Scored, number};
use flawlab_tasks::scoring::detection::{Detection, PairCounts};

pub fn warning(warning: &Warning) -> String {
    format!("Warning: {}", warning.text)
}

fn count((outcome, count): (&Outcome, &usize)) -> String {
    format!("{count} {}", outcome.name())
}

/// Gives the outcomes of a model's answers, and says how it was asked.
pub fn about_answers(result: &Scored) -> String {
    let mut outcomes: Vec<_> = result.outcomes.iter().map(count).collect();
    if result.pending > 0 {
        outcomes.push(format!("{} not yet asked", result.pending));
    }
    let mut parts = vec![outcomes.join(", ")];
    let asked = result.n * result.repeats as usize;
    if result.outcomes.get(&Outcome::Answered) != Some(&asked) {
        let rule = match result.protocol.missing {
            Missing::Abstain => "given no credit",
            Missing::Drop => "dropped",
            Missing::Safe => "counted as safe",
            Missing::Wrong => "counted as wrong",
        };
        parts.push(format!("{} scored, the unanswered being {rule}", result.scored));
    }
    if let Some(detection) = &result.detection {
        parts.extend(about_detection(detection, &result.protocol));
    }
    if result.repeats > 1 {
        parts.push(format!("{} repeats", result.repeats));
    }
    if result.cut > 0 {
        parts.push(format!("{} cut to fit the prompt", result.cut));
    }
    parts.extend(result.methods.get(&result.model).cloned());
    if result.usage.total() > 0 {
        parts.push(format!("{} tokens", result.usage.total()));
    }
    format!("{}: {}.", result.title(), parts.join("; "))
}

fn about_detection(detection: &Detection, protocol: &Protocol) -> Vec<String> {
    let mut parts = Vec::new();
    for (class, outcomes) in detection.outcomes_by_class.named() {
        let failures = outcomes.iter().filter(|&(&outcome, _)| outcome != Outcome::Answered);
        let failures: Vec<_> = failures.map(count).collect();
        if !failures.is_empty() {
            parts.push(format!("of the {class} samples {}", failures.join(", ")));
        }
    }
    parts.push(format!("prevalence {}", number(detection.prevalence)));
    parts.extend(detection.pairs.as_ref().map(about_pairs));
    if protocol.read != VerdictSource::Text {
        parts.push(format!("--read {}", protocol.read));
    }
    parts.extend(protocol.threshold.map(|threshold| format!("--threshold {threshold}")));
    parts
}

fn about_pairs(pairs: &PairCounts) -> String {
    let PairCounts { correct, reversed, both_flagged, both_cleared, unanswered, .. } = pairs;
    let mut text = format!(
        "pairs {correct} correct, {reversed} reversed, {both_flagged} both flagged, {both_cleared} \
         both cleared"
    );
    if *unanswered > 0 {
        text += &format!(", {unanswered} with an unanswered half");
    }
    text
}

/// Says how each baseline came by its answers. `fullest` is the result with the most scored answers.
pub fn about_baselines(results: &[&Scored], fullest: &Scored) -> Vec<String> {
    let mut notes = Vec::new();
    let controls = results.iter().flat_map(|result| {
        result
            .methods
            .iter()
            .filter(|(name, _)| result.leak_controls.iter().any(|control| control == name))
    });
    for (name, method) in fullest.methods.iter().chain(controls) {
        let note = format!("{name} {method}.");
        if results.iter().all(|result| result.model != name) && !notes.contains(&note) {
            notes.push(note);
        }
    }
    if results.iter().any(|result| result.scored != fullest.scored) {
        notes.push(format!(
            "The shared baselines are shown on the samples of {}. Each verdict uses them on its own \
             model's samples.",
            fullest.title()
        ));
    }
    notes
}
