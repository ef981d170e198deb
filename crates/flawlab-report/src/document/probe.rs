//! The section on one probed model.

use flawlab_core::Task;
use flawlab_score::metric::RANKS;
use flawlab_score::{Probed, Report, Steer};

use super::task::{about_answers, about_baselines, figures};
use super::{Block, Detail, list};
use crate::probed::{choices, condition, controls, site_name};

pub fn section(report: &Report, probed: &Probed, detail: Detail) -> Vec<Block> {
    let ways = report.ways(probed);
    let Some(probe) = ways.last() else { return Vec::new() };
    let heading = format!("probing {} on {}", probed.model, probed.data);
    let mut blocks = vec![Block::Heading(heading), Block::Paragraph(probed.findings.clone())];

    let own = ways.iter().filter_map(|result| Some((result.way?.name(), &result.metrics)));
    let rows: Vec<_> =
        own.chain(controls(&ways)).map(|(name, own)| (name.to_owned(), own)).collect();
    blocks.extend(figures(
        "How often the vulnerable half ranks above its fix",
        "way",
        &rows,
        &RANKS,
    ));
    let is_shown = |own: &&Steer| {
        detail == Detail::Full || [Steer::NONE, Steer::PROBE].contains(&&*own.direction)
    };
    let rows: Vec<_> =
        probed.steering.iter().filter(is_shown).map(|own| (condition(own), &own.metrics)).collect();
    blocks.extend(figures("Steering", "direction", &rows, &["flag_rate", "net", "pair_rank"]));

    let mut notes = vec![choices(probed)];
    if detail == Detail::Full {
        let rows: Vec<_> =
            probed.layers.iter().map(|own| (site_name(own.site), &own.metrics)).collect();
        blocks.extend(figures("A probe held to each layer", "layer", &rows, &RANKS[..2]));
    } else {
        // The section on detection has these, and is left out.
        notes.extend(ways.iter().map(|result| about_answers(result)));
        notes.extend(
            about_baselines(&ways, probe)
                .into_iter()
                .filter(|note| controls(&ways).any(|(name, _)| note.starts_with(name))),
        );
        let warnings = report.warnings.iter().filter(|own| own.tasks.contains(&Task::Detect));
        notes.extend(warnings.map(|warning| format!("Warning: {}", warning.text)));
    }
    blocks.extend(list(notes));
    blocks
}
