//! What the scores of a probe mean, in plain sentences.

use flawlab_run::probe::{SHUFFLED, TOKENS};
use flawlab_tasks::scoring::Metric;
use flawlab_tasks::scoring::baseline::SHORTER;
use flawlab_tasks::scoring::detection::{
    NET, PAIR_RANK, PAIR_RANK_ADDED, PAIR_RANK_BALANCED, PAIR_RANK_REMOVED,
};
use flawlab_tasks::scoring::metric::FLAG_RATE;

use crate::estimate::{Estimate, number};
use crate::report::{Scored, Standing, SteeringResult};
use crate::verdict::sentence::relation;

/// With fewer pairs in a stratum, the balanced rank's interval cannot be trusted.
const LEAST_IN_A_STRATUM: u64 = 10;

/// How a rank compares with the 0.5 of guessing.
fn beside_chance(result: &Scored, rank: &Estimate) -> Standing {
    let lead = |bound: Option<f64>| Some(bound? - 0.5);
    result.standing_by(Some(&Estimate { low: lead(rank.low), high: lead(rank.high), ..*rank }))
}

pub fn on_ranks(probe: &Scored, logits: Option<&Scored>) -> Option<String> {
    let rank = probe.metrics.get(PAIR_RANK)?;
    let shorter = probe.baselines.get(SHORTER)?.get(PAIR_RANK)?;
    let logits = match logits.and_then(|logits| logits.metrics.get(PAIR_RANK)) {
        Some(rank) => format!(", and the model's own logits in {rank}"),
        None => String::new(),
    };
    Some(format!(
        "The probe ranks the vulnerable half above its fix in {rank} of pairs{logits}. Calling the \
         shorter half vulnerable gets {shorter}."
    ))
}

/// `lead_over_tokens` is the probe's balanced pair rank minus that of a bag of tokens.
pub fn on_length(probe: &Scored, lead_over_tokens: Option<Estimate>) -> Option<String> {
    let pairs = |stratum| probe.metrics.get(stratum).map_or(0, |rank| rank.n);
    let (added, removed) = (pairs(PAIR_RANK_ADDED), pairs(PAIR_RANK_REMOVED));
    if added.min(removed) < LEAST_IN_A_STRATUM {
        return Some(format!(
            "These pairs cannot show whether the probe reads more than length: the fix added code \
             in {added} and removed code in {removed}."
        ));
    }
    let balanced = probe.metrics.get(PAIR_RANK_BALANCED)?;
    Some(format!(
        "With fixes that add code and fixes that remove it weighed alike, the probe gets \
         {balanced}. So it {} the 0.5 of length alone, and it {} a bag of tokens, which gets {}.",
        relation(beside_chance(probe, balanced)),
        relation(probe.standing_by(Some(&lead_over_tokens?))),
        probe.baselines.get(TOKENS)?.get(PAIR_RANK_BALANCED)?
    ))
}

pub fn on_shuffled_labels(probe: &Scored) -> Option<String> {
    let rank = probe.baselines.get(SHUFFLED)?.get(PAIR_RANK)?;
    Some(match beside_chance(probe, rank) {
        Standing::Better => format!(
            "With shuffled labels it still gets {rank}: doubt a lead of that size, and try another \
             --seed."
        ),
        _ => format!("With shuffled labels it gets {rank}."),
    })
}

pub fn on_steering(all: &[SteeringResult]) -> Option<String> {
    let (unsteered, steered) = all.split_first()?;
    let (along_probe, random): (Vec<_>, Vec<_>) =
        steered.iter().partition(|result| result.direction == SteeringResult::PROBE);
    let span = |results: &[&SteeringResult], metric: &Metric| {
        let values = || results.iter().filter_map(|result| result.metrics.value(metric));
        format!("{} to {}", number(values().reduce(f64::min)), number(values().reduce(f64::max)))
    };
    let movement = |metric| {
        format!(
            "{} unsteered, {} along the probe's direction, and {} along random ones",
            number(unsteered.metrics.value(metric)),
            span(&along_probe, metric),
            span(&random, metric)
        )
    };
    let pairs = unsteered.metrics.get(NET)?.n;
    Some(format!(
        "On {pairs} held-out pairs, the flag rate is {}. Net is {}.",
        movement(FLAG_RATE),
        movement(NET)
    ))
}
