//! The tables on robustness, on a cutoff and on seeds.

use flawlab_score::Report;

use crate::document;
use crate::document::contrasts::{self, Contrast};
use crate::html::leaderboard::Leaderboard;
use crate::html::names::Names;
use crate::html::view::{Cell, Column, Part, Table};
use crate::html::words::capitalised;

pub fn parts(report: &Report, board: &Leaderboard, names: &Names) -> Vec<Part> {
    let results = Vec::from_iter(board.models.iter().map(|model| model.result));
    let all = contrasts::of(report, &results, &|result| names.model(result).short);
    let parts = |Contrast { table, note }| {
        [Part::Heading(table.caption.clone()), Part::Table(on_page(table)), Part::Note(note)]
    };
    all.into_iter().flat_map(parts).collect()
}

pub fn over_seeds(report: &Report, names: &Names) -> Vec<Part> {
    let parts = |table: document::Table| {
        [Part::Heading(capitalised(&table.caption)), Part::Table(on_page(table))]
    };
    document::seeds::tables(report, &names.titles).into_iter().flat_map(parts).collect()
}

fn on_page(document::Table { caption, columns, rows }: document::Table) -> Table {
    let column = |(position, column): (usize, &document::Column)| Column {
        numeric: position > 0,
        ..Column::text(capitalised(&column.name))
    };
    let cell = |(position, cell)| match cell {
        document::Cell::Text(text) => Cell { head: position == 0, ..Cell::text(text) },
        document::Cell::Lines(upper, lower) => Cell::text(upper).with_notes([lower]),
        document::Cell::Estimate(estimate) => Cell::with_denominator(Some(&estimate)),
    };
    let rows = rows.into_iter().map(|row| row.into_iter().enumerate().map(cell).collect());
    Table::new(&caption, columns.iter().enumerate().map(column).collect(), rows)
}
