//! GitHub's Markdown.

use std::io::{self, Write};

use crate::document::{Block, Cell};

pub fn write(blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    for (index, block) in blocks.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        match block {
            Block::Heading(text) => writeln!(out, "## {}", escape(text))?,
            Block::Paragraph(sentences) => writeln!(out, "{}", escape(&sentences.join(" ")))?,
            Block::List(items) => {
                items.iter().try_for_each(|text| writeln!(out, "- {}", escape(text)))?
            }
            Block::Table(table) => {
                writeln!(out, "**{}**\n", escape(&table.caption))?;
                write_row(table.columns.iter().map(|column| escape(&column.title())), out)?;
                write_row(table.columns.iter().map(|_| "---".into()), out)?;
                table.rows.iter().try_for_each(|row| write_row(row.iter().map(cell), out))?;
            }
        }
    }
    Ok(())
}

pub fn write_row(cells: impl Iterator<Item = String>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "| {} |", cells.collect::<Vec<_>>().join(" | "))
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) => escape(text),
        Cell::Lines(upper, lower) => escape(format!("{upper} {lower}").trim_end()),
        Cell::Estimate(estimate) => format!("{estimate} ({})", estimate.n),
    }
}

pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            // These become entities, since not every renderer lets a backslash disarm HTML.
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', c]),
            _ if c.is_control() => escaped.push(' '),
            _ => escaped.push(c),
        }
    }
    escaped
}
