//! What every format says of a probed model.

use flawlab_core::embedder::Site;
use flawlab_run::probe::{SHUFFLED, TOKENS};
use flawlab_score::{ChosenProbe, Metrics, ProbeResult, Scored, SteeringResult, grouped};
use flawlab_tasks::scoring::Metric;
use flawlab_tasks::scoring::baseline::SHORTER;
use flawlab_tasks::scoring::detection::{PAIR_RANK, PAIR_RANK_BALANCED};

const CONTROLS: [&str; 3] = [SHORTER, TOKENS, SHUFFLED];
/// The metrics that are shown for each layer.
pub const BY_LAYER: &[&Metric] = &[PAIR_RANK_BALANCED, PAIR_RANK];

/// The scores of the controls on the pairs of the probe, which is the last of the `readouts`.
pub fn controls<'a>(readouts: &[&'a Scored]) -> impl Iterator<Item = (&'static str, &'a Metrics)> {
    let probe = readouts.last().copied();
    CONTROLS.into_iter().filter_map(move |name| Some((name, probe?.baselines.get(name)?)))
}

/// Says in a sentence which layers and penalties the folds chose.
pub fn choices(probed: &ProbeResult) -> String {
    let in_words = |ChosenProbe { site, c }: &ChosenProbe| {
        format!("layer {} ({}, C = {c})", site.layer, site.pooling)
    };
    let with_count = |same: Vec<&ChosenProbe>| match same.len() {
        1 => in_words(same[0]),
        count => format!("{} in {count} folds", in_words(same[0])),
    };
    let all: Vec<_> = grouped(&probed.chosen, in_words).into_iter().map(with_count).collect();
    format!("Chosen without the pairs under test: {}.", all.join("; "))
}

pub fn site_name(site: Site) -> String {
    format!("{} {}", site.layer, site.pooling)
}

/// Names a direction and strength of steering.
pub fn condition(steering: &SteeringResult) -> String {
    match &*steering.direction {
        SteeringResult::NONE => "unsteered".to_owned(),
        direction => format!("{direction} at {:+}", steering.strength),
    }
}
