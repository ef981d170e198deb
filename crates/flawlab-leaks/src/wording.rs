//! Small pieces of the text that users read.

use comfy_table::{CellAlignment, Table, presets};

/// Writes `part` as a percentage of `whole`.
pub(crate) fn percent_of(part: usize, whole: usize) -> String {
    flawlab_core::percent(part as f64 / whole.max(1) as f64)
}

/// Writes `id` as it stands among the ids of several data sets.
pub(crate) fn qualified(data_set: &str, id: &str) -> String {
    match id.strip_prefix(data_set) {
        Some(rest) if rest.starts_with(':') => id.to_owned(),
        _ => format!("{data_set}:{id}"),
    }
}

/// Lays out `rows` as an indented table without borders, with one of `alignments` for each column.
pub(crate) fn table(alignments: &[CellAlignment], rows: Vec<Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for (column, &alignment) in table.column_iter_mut().zip(alignments) {
        column.set_padding((2, 0)).set_cell_alignment(alignment);
    }
    table.trim_fmt()
}
