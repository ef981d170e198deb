//! A table with one row for each answer, for pandas and spreadsheets.

mod parquet;
mod table;

use std::io::{self, Write};

use flawlab_core::spreadsheet_text;
use flawlab_run::Run;
use flawlab_score::Report;
use serde::Serializer;
use serde_json::Value;

use self::table::{Table, as_text};

/// The kind of file that holds the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SampleFormat {
    JsonLines,
    Csv,
    Parquet,
}

pub fn write(
    format: SampleFormat,
    report: &Report,
    runs: &[Run],
    out: &mut dyn Write,
) -> io::Result<()> {
    let table = Table::of(report, runs);
    match format {
        SampleFormat::JsonLines => write_json_lines(&table, out),
        SampleFormat::Csv => write_csv(&table, out),
        SampleFormat::Parquet => {
            out.write_all(&parquet::bytes_of(&table).map_err(io::Error::other)?)
        }
    }
}

fn write_json_lines(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    for row in &table.rows {
        let cells = table.columns.iter().map(|column| column.name).zip(row);
        serde_json::Serializer::new(&mut *out).collect_map(cells)?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_csv(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let cell = |value: &Value| match value {
        Value::String(text) => spreadsheet_text(text),
        other => as_text(other).unwrap_or_default(),
    };
    let header = table.columns.iter().map(|column| column.name.to_owned()).collect();
    let rows = table.rows.iter().map(|row| row.iter().map(cell).collect());
    crate::csv::write_rows(std::iter::once(header).chain(rows), out)
}
