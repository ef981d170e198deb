//! The section on one probed model.

use flawlab_score::{ProbeResult, Report, SteeringResult};
use flawlab_tasks::scoring::detection::PAIR_RANKS;

use super::block::{Block, Table};
use crate::probed::{BY_LAYER, choices, condition, controls, site_name};

pub fn full(report: &Report, probed: &ProbeResult) -> Vec<Block> {
    let mut blocks = findings(report, probed, |_| true);
    let rows: Vec<_> =
        probed.layers.iter().map(|layer| (site_name(layer.site), &layer.metrics)).collect();
    let table = Table::of_metrics("A probe held to each layer", "layer", &rows, BY_LAYER);
    blocks.extend(table.map(Block::Table));
    blocks.extend(Block::list([choices(probed)]));
    blocks
}

/// This leaves out the layers and the random directions of steering.
pub fn brief(report: &Report, probed: &ProbeResult) -> Vec<Block> {
    let mut blocks = findings(report, probed, |steering| {
        matches!(&*steering.direction, SteeringResult::NONE | SteeringResult::PROBE)
    });
    blocks.extend(Block::list([choices(probed)]));
    blocks
}

fn findings(
    report: &Report,
    probed: &ProbeResult,
    is_shown: fn(&SteeringResult) -> bool,
) -> Vec<Block> {
    let readouts = report.readouts(probed);
    let heading = format!("probing {} on {}", probed.model, probed.data);
    let mut blocks = vec![Block::Heading(heading), Block::Paragraph(probed.findings.clone())];

    let rows: Vec<_> = readouts
        .iter()
        .filter_map(|result| Some((result.readout?.to_string(), &result.metrics)))
        .chain(controls(&readouts).map(|(name, metrics)| (name.to_owned(), metrics)))
        .collect();
    let caption = "How often the vulnerable half ranks above its fix";
    blocks.extend(Table::of_metrics(caption, "way", &rows, PAIR_RANKS).map(Block::Table));

    let rows: Vec<_> = probed
        .steering
        .iter()
        .filter(|steering| is_shown(steering))
        .map(|steering| (condition(steering), &steering.metrics))
        .collect();
    let table = Table::of_metrics("Steering", "direction", &rows, SteeringResult::METRICS);
    blocks.extend(table.map(Block::Table));
    blocks
}
