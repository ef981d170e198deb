//! The sections that span results.

use flawlab_score::{Agreement, Effect, Report, Sweep, grouped, number};

use super::block::{Block, Cell, Column, Table, p_value};

pub fn agreement(report: &Report) -> Vec<Block> {
    let sentence = |agreement: &Agreement| {
        format!(
            "{}, {}: Kendall's W is {} (p {}) for {} models on {} data sets.",
            agreement.task,
            agreement.metric.label,
            number(agreement.kendall_w),
            p_value(agreement.p),
            agreement.models.len(),
            agreement.data.len()
        )
    };
    match Block::list(report.agreement.iter().map(sentence)) {
        Some(list) => vec![Block::Heading("Do the data sets rank the models alike?".into()), list],
        None => Vec::new(),
    }
}

pub fn protocol_effects(report: &Report) -> Vec<Block> {
    if report.protocol_effects.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![Block::Heading("Protocol effects".into())];
    for effects in grouped(&report.protocol_effects, |effect| effect.task) {
        let heads = ["choice", "moves", "median", "largest", "where it is largest"];
        blocks.push(Block::Table(Table {
            caption: format!(
                "{}: the range of the score over each choice, with the outputs fixed",
                effects[0].task
            ),
            columns: heads.into_iter().map(Column::plain).collect(),
            rows: effects.into_iter().map(row).collect(),
        }));
    }
    blocks
}

fn row(effect: &Effect) -> Vec<Cell> {
    let widest = effect.sweeps.iter().max_by(|a, b| a.range.total_cmp(&b.range));
    let cells = [
        effect.choice.to_string(),
        effect.metric.map_or("the score", |metric| metric.label).to_owned(),
        number(Some(effect.median_range)),
        number(Some(effect.largest_range)),
        widest.filter(|sweep| sweep.range > 0.0).and_then(extremes).unwrap_or_default(),
    ];
    cells.into_iter().map(Cell::Text).collect()
}

/// Names the options with the lowest and with the highest score.
fn extremes(sweep: &Sweep) -> Option<String> {
    let (worst, &lowest) = sweep.values.iter().min_by(|(_, a), (_, b)| a.total_cmp(b))?;
    let (best, &highest) = sweep.values.iter().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    let (lowest, highest) = (number(Some(lowest)), number(Some(highest)));
    Some(format!("{}: {lowest} for {worst} to {highest} for {best}", sweep.subject))
}
