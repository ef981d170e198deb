//! What every format says of a probed model.

use flawlab_core::embedder::Site;
use flawlab_core::probe::{SHUFFLED, TOKENS};
use flawlab_score::{Metrics, Probed, Scored, Steer, grouped};

const CONTROLS: [&str; 3] = ["null:shorter", TOKENS, SHUFFLED];

/// The controls, on the pairs of the probe, which is the last of the `ways`.
pub fn controls<'a>(ways: &[&'a Scored]) -> impl Iterator<Item = (&'static str, &'a Metrics)> {
    let probe = ways.last().copied();
    CONTROLS.into_iter().filter_map(move |name| Some((name, probe?.baselines.get(name)?)))
}

pub fn choices(probed: &Probed) -> String {
    let spelt: Vec<_> = probed
        .chosen
        .iter()
        .map(|own| format!("layer {} ({}, C = {})", own.site.layer, own.site.pooling.name(), own.c))
        .collect();
    let counted = |same: Vec<&String>| match same.len() {
        1 => same[0].clone(),
        count => format!("{} in {count} folds", same[0]),
    };
    let all: Vec<_> = grouped(&spelt, |own| own).into_iter().map(counted).collect();
    format!("Chosen without the pairs under test: {}.", all.join("; "))
}

pub fn site_name(site: Site) -> String {
    format!("{} {}", site.layer, site.pooling.name())
}

pub fn condition(steer: &Steer) -> String {
    match &*steer.direction {
        Steer::NONE => "unsteered".to_owned(),
        direction => format!("{direction} at {:+}", steer.strength),
    }
}
