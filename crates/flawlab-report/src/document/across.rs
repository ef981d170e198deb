//! The sections that span results.

use flawlab_score::metric::{label, number};
use flawlab_score::{Agreement, Effect, Report, Sweep, grouped};

use super::{Block, Cell, Column, Table, list, p_value};

pub fn agreement(report: &Report) -> Vec<Block> {
    let sentence = |found: &Agreement| {
        format!(
            "{}, {}: Kendall's W is {} (p {}) for {} models on {} data sets.",
            found.task,
            label(found.metric),
            number(found.kendall_w),
            p_value(found.p),
            found.models.len(),
            found.data.len()
        )
    };
    let heading = Block::Heading("Do the data sets rank the models alike?".into());
    list(report.agreement.iter().map(sentence)).map_or_else(Vec::new, |list| vec![heading, list])
}

pub fn protocol_effects(report: &Report) -> Vec<Block> {
    let row = |effect: &Effect| {
        let widest = effect.sweeps.iter().max_by(|a, b| a.range.total_cmp(&b.range));
        let cells = [
            effect.choice.to_owned(),
            effect.metric.map_or("the score".into(), label),
            number(Some(effect.median_range)),
            number(Some(effect.largest_range)),
            widest.filter(|sweep| sweep.range > 0.0).map_or_else(String::new, extremes),
        ];
        cells.into_iter().map(Cell::Text).collect()
    };
    let table = |effects: Vec<&Effect>| {
        Block::Table(Table {
            caption: format!(
                "{}: the range of the score over each choice, with the outputs fixed",
                effects[0].task
            ),
            columns: ["choice", "moves", "median", "largest", "where it is largest"]
                .map(Column::plain)
                .into(),
            rows: effects.into_iter().map(row).collect(),
        })
    };
    let tables = grouped(&report.protocol_effects, |effect| effect.task).into_iter().map(table);
    let heading =
        (!report.protocol_effects.is_empty()).then(|| Block::Heading("Protocol effects".into()));
    heading.into_iter().chain(tables).collect()
}

fn extremes(sweep: &Sweep) -> String {
    let mut options: Vec<_> = sweep.values.iter().collect();
    options.sort_by(|a, b| a.1.total_cmp(b.1));
    let ends = [options.first(), options.last()].into_iter().flatten();
    let ends: Vec<_> =
        ends.map(|&(option, &value)| format!("{} for {option}", number(Some(value)))).collect();
    format!("{}: {}", sweep.subject, ends.join(" to "))
}
