//! A full report as headings, sentences and tables, which text, Markdown and LaTeX each write their way.

mod across;
mod block;
pub mod contrasts;
mod notes;
pub mod probe;
pub mod seeds;
mod task;

use flawlab_score::{Report, grouped};

pub use self::block::{Block, Cell, Column, Table, uncertainty, without_leading_zeros};
use crate::short_names::Titles;

pub fn of(report: &Report) -> Vec<Block> {
    let (mut blocks, titles) = (Vec::new(), Titles::new(report));
    let (leading, others) = report.warnings.split_at(report.leading_warnings);
    let general = leading.iter().chain(others.iter().filter(|warning| warning.tasks.is_empty()));
    blocks.extend(Block::list(general.map(notes::warning)));
    blocks.extend(report.probes.iter().flat_map(|probed| probe::full(report, probed)));
    if !report.summaries.is_empty() {
        blocks.push(Block::Heading("Over seeds".into()));
        blocks.extend(seeds::tables(report, &titles).into_iter().map(Block::Table));
    }
    for results in grouped(&report.results, |result| (result.task, &result.data_hash)) {
        blocks.extend(task::section(report, &results, &titles));
    }
    blocks.extend(across::agreement(report));
    blocks.extend(across::protocol_effects(report));
    blocks.push(Block::Paragraph(vec![
        format!(
            "Each figure has its denominator and a 95% interval from {} resamples of whole groups.",
            report.resamples
        ),
        "The null: models understand nothing.".into(),
    ]));
    blocks
}
