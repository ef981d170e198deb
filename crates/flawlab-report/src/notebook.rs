//! A piece of HTML for a notebook's cell. It has no script, and takes its style from the notebook.

use std::io::{self, Write};

use flawlab_score::number;
use minijinja::HtmlEscape;

use crate::document::{Block, Cell, Table};

pub fn write(blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    // The two classes keep MathJax from reading what stands between dollar signs as a formula.
    writeln!(out, "<div class=\"tex2jax_ignore mathjax_ignore\">")?;
    for block in blocks {
        match block {
            Block::Heading(text) => writeln!(out, "<h4>{}</h4>", HtmlEscape(text))?,
            Block::Paragraph(sentences) => {
                writeln!(out, "<p>{}</p>", HtmlEscape(&sentences.join(" ")))?
            }
            Block::List(items) => {
                writeln!(out, "<ul>")?;
                items.iter().try_for_each(|text| writeln!(out, "<li>{}</li>", HtmlEscape(text)))?;
                writeln!(out, "</ul>")?;
            }
            Block::Table(table) => write_table(table, out)?,
        }
    }
    writeln!(out, "</div>")
}

fn write_table(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<p><b>{}</b></p>", HtmlEscape(&table.caption))?;
    write!(out, "<table style=\"margin-left: 0\">\n<thead><tr>")?;
    for column in &table.columns {
        let of = column.of.map(|of| second_line(&format!("({of})"))).unwrap_or_default();
        write!(out, "<th style=\"text-align: left\">{}{of}</th>", HtmlEscape(&column.name))?;
    }
    writeln!(out, "</tr></thead>\n<tbody>")?;
    for row in &table.rows {
        write!(out, "<tr>")?;
        for cell in row {
            write!(out, "<td style=\"text-align: left\">{}</td>", content(cell))?;
        }
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</tbody>\n</table>")
}

fn content(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) => HtmlEscape(text).to_string(),
        Cell::Lines(upper, lower) => format!("{}{}", HtmlEscape(upper), second_line(lower)),
        Cell::Estimate(estimate) => {
            let interval = estimate.interval().map(|text| second_line(&text)).unwrap_or_default();
            format!("{} <small>({})</small>{interval}", number(estimate.value), estimate.n)
        }
    }
}

fn second_line(text: &str) -> String {
    format!("<br><small style=\"opacity: 0.7; white-space: nowrap\">{}</small>", HtmlEscape(text))
}
