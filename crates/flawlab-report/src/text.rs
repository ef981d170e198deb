//! Plain text for a terminal.

use std::io::{self, Write};

use flawlab_core::printable;
use flawlab_score::metric::number;

use crate::document::{Block, Cell, Column, Table};

const WIDTH: usize = 110;
/// A longer row name gets a line of its own, so that it does not widen every row.
const NAME_WIDTH: usize = 32;

pub fn write(blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    for (index, block) in blocks.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        match block {
            Block::Heading(text) => {
                let text = printable(text);
                writeln!(out, "{text}\n{}", "=".repeat(width(&text).min(WIDTH)))?;
            }
            Block::Paragraph(sentences) => {
                sentences.iter().try_for_each(|text| writeln!(out, "{}", printable(text)))?
            }
            Block::List(items) => {
                items.iter().try_for_each(|text| writeln!(out, "- {}", printable(text)))?
            }
            Block::Table(table) => write_table(table, out)?,
        }
    }
    Ok(())
}

fn width(text: &str) -> usize {
    text.chars().count()
}

/// A cell takes two lines: the value with its denominator, and the interval.
fn lines_of(cell: &Cell) -> [String; 2] {
    match cell {
        Cell::Text(text) => [printable(text), String::new()],
        Cell::Figure(estimate) => [
            format!("{} ({})", number(estimate.value), estimate.n),
            estimate
                .interval()
                .unwrap_or_default()
                .replace("[0.", "[.")
                .replace(" 0.", " .")
                .replace("-0.", "-."),
        ],
    }
}

fn write_table(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let head = |column: &Column| {
        let of = column.of.map(|of| format!("({})", of.strip_suffix(" samples").unwrap_or(of)));
        [printable(&column.name), of.unwrap_or_default()]
    };
    let header: Vec<_> = table.columns.iter().map(head).collect();
    let body = table.rows.iter().map(|row| row.iter().map(lines_of).collect());
    let rows: Vec<Vec<_>> = [header].into_iter().chain(body).collect();
    let column_width = |column: usize| {
        let widths = rows.iter().flat_map(|row| &row[column]).map(|text| width(text));
        widths.filter(|&width| column > 0 || width <= NAME_WIDTH).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..table.columns.len()).map(column_width).collect();

    writeln!(out, "{}", printable(&table.caption))?;
    for (index, mut row) in rows.into_iter().enumerate() {
        if width(&row[0][0]) > widths[0] {
            writeln!(out, "  {}", std::mem::take(&mut row[0][0]))?;
        }
        for line in 0..2 {
            let text: String = row
                .iter()
                .zip(&widths)
                .map(|(cell, &width)| format!("  {:width$}", cell[line]))
                .collect();
            if !text.trim().is_empty() {
                writeln!(out, "{}", text.trim_end())?;
            }
        }
        if index == 0 {
            let rule: usize = widths.iter().map(|width| width + 2).sum();
            writeln!(out, "  {}", "-".repeat(rule - 2))?;
        }
    }
    Ok(())
}
