//! Plain text for a terminal.

use std::io::{self, Write};

use flawlab_core::printable;
use flawlab_score::number;
use unicode_width::UnicodeWidthStr;

use crate::document::{Block, Cell, Column, Table, without_leading_zeros};

/// The rule under a heading is at most this wide.
const RULE_WIDTH: usize = 110;
/// A wider row name gets a line of its own, so that it does not widen every row.
const NAME_WIDTH: usize = 32;
const LEAST_NAME_WIDTH: usize = 15;
/// This stands before each column.
const GAP: &str = "  ";

/// With a `width`, sentences are wrapped to it, and names give way to keep tables within it.
pub fn write(blocks: &[Block], width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let sentence = |text: &str, start: &str, out: &mut dyn Write| {
        let indent = " ".repeat(start.len());
        let layout = textwrap::Options::new(width.unwrap_or(usize::MAX))
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(start)
            .subsequent_indent(&indent);
        writeln!(out, "{}", textwrap::fill(&printable(text), layout))
    };
    for (index, block) in blocks.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        match block {
            Block::Heading(text) => {
                sentence(text, "", out)?;
                writeln!(
                    out,
                    "{}",
                    "=".repeat(printable(text).width().min(width.unwrap_or(RULE_WIDTH)))
                )?;
            }
            Block::Paragraph(texts) => texts.iter().try_for_each(|text| sentence(text, "", out))?,
            Block::List(items) => items.iter().try_for_each(|text| sentence(text, "- ", out))?,
            Block::Table(table) => {
                sentence(&table.caption, "", out)?;
                write_table(table, width, out)?;
            }
        }
    }
    Ok(())
}

/// The number of lines that the blocks take at this width.
pub fn height(blocks: &[Block], width: usize) -> usize {
    let mut text = Vec::new();
    write(blocks, Some(width), &mut text)
        .map_or(0, |()| text.iter().filter(|&&byte| byte == b'\n').count())
}

/// A column's head takes two lines: its name, and what its denominators count.
fn head_lines(column: &Column) -> (String, String) {
    let of = column.of.map(|of| format!("({})", of.strip_suffix(" samples").unwrap_or(of)));
    (printable(&column.name), of.unwrap_or_default())
}

/// A cell takes two lines: the value with its denominator, and the interval without leading zeros.
fn cell_lines(cell: &Cell) -> (String, String) {
    match cell {
        Cell::Text(text) => (printable(text), String::new()),
        Cell::Lines(upper, lower) => (printable(upper), printable(lower)),
        Cell::Estimate(estimate) => {
            let interval = without_leading_zeros(&estimate.interval().unwrap_or_default());
            (format!("{} ({})", number(estimate.value), estimate.n), interval)
        }
    }
}

/// How wide all but the first column are, with the gaps before them.
fn width_of_figures(table: &Table) -> usize {
    let widest = |column: usize| {
        let cells = table.rows.iter().map(|row| cell_lines(&row[column]));
        let all = cells.chain([head_lines(&table.columns[column])]);
        all.map(|(upper, lower)| upper.width().max(lower.width())).max().unwrap_or(0)
    };
    (1..table.columns.len()).map(|column| GAP.len() + widest(column)).sum()
}

fn write_table(table: &Table, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let room = |width: usize| width.saturating_sub(GAP.len() + width_of_figures(table));
    let name_width = width.map_or(NAME_WIDTH, room).max(LEAST_NAME_WIDTH);
    // Each row of the grid is one line of text, so the rule and the long names can go between them.
    let mut grid = comfy_table::Table::new();
    grid.load_style(comfy_table::presets::NOTHING);
    add_lines(&mut grid, table.columns.iter().map(head_lines).unzip());
    let head_height = grid.row_count();
    let mut long_names = Vec::new();
    for row in &table.rows {
        let (mut upper, lower): (Vec<_>, Vec<_>) = row.iter().map(cell_lines).unzip();
        if upper[0].width() > name_width {
            long_names.push((grid.row_count(), std::mem::take(&mut upper[0])));
        }
        add_lines(&mut grid, (upper, lower));
    }
    for column in grid.column_iter_mut() {
        column.set_padding((GAP.len() as u16, 0));
    }

    let mut long_names = long_names.into_iter().peekable();
    for (position, line) in grid.lines().enumerate() {
        if let Some((_, name)) = long_names.next_if(|&(above, _)| above == position) {
            writeln!(out, "{GAP}{name}")?;
        }
        writeln!(out, "{}", line.trim_end())?;
        if position + 1 == head_height {
            writeln!(out, "{GAP}{}", "-".repeat(line.width() - GAP.len()))?;
        }
    }
    Ok(())
}

/// Adds the two lines of a row, unless the lower one is empty.
fn add_lines(grid: &mut comfy_table::Table, (upper, lower): (Vec<String>, Vec<String>)) {
    grid.add_row(upper);
    if lower.iter().any(|text| !text.is_empty()) {
        grid.add_row(lower);
    }
}
