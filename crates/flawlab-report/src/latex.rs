//! A LaTeX fragment that needs no package.

use std::io::{self, Write};

use flawlab_score::metric::number;

use crate::document::{Block, Cell, Column};

pub fn write(blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    for block in blocks {
        match block {
            Block::Heading(text) => writeln!(out, "\\subsection*{{{}}}", escape(text))?,
            Block::Paragraph(sentences) => writeln!(out, "{}", escape(&sentences.join(" ")))?,
            Block::List(items) => {
                writeln!(out, "\\begin{{itemize}}")?;
                items.iter().try_for_each(|text| writeln!(out, "\\item {}", escape(text)))?;
                writeln!(out, "\\end{{itemize}}")?;
            }
            Block::Table(table) => {
                writeln!(out, "\\begin{{center}}\\footnotesize\\setlength{{\\tabcolsep}}{{3pt}}")?;
                writeln!(
                    out,
                    "\\textbf{{{}}}\\par\\nopagebreak\\smallskip",
                    escape(&table.caption)
                )?;
                writeln!(
                    out,
                    "\\begin{{tabular}}{{l{}}}\n\\hline",
                    "c".repeat(table.columns.len() - 1)
                )?;
                write_row(table.columns.iter().map(head), out)?;
                writeln!(out, "\\hline")?;
                table.rows.iter().try_for_each(|row| write_row(row.iter().map(cell), out))?;
                writeln!(out, "\\hline\n\\end{{tabular}}\n\\end{{center}}")?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_row(cells: impl Iterator<Item = String>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{} \\\\", cells.collect::<Vec<_>>().join(" & "))
}

fn stacked(top: &str, below: &str) -> String {
    format!("\\shortstack{{\\strut {}\\\\\\scriptsize {}}}", escape(top), escape(below))
}

fn head(column: &Column) -> String {
    column.of.map_or_else(|| escape(&column.name), |of| stacked(&column.name, &format!("({of})")))
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) => escape(text),
        Cell::Figure(estimate) => stacked(
            &format!("{} ({})", number(estimate.value), estimate.n),
            &estimate.interval().unwrap_or_default(),
        ),
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\\' => escaped.push_str("\\textbackslash{}"),
            '~' => escaped.push_str("\\textasciitilde{}"),
            '^' => escaped.push_str("\\textasciicircum{}"),
            '<' => escaped.push_str("\\textless{}"),
            '>' => escaped.push_str("\\textgreater{}"),
            '|' => escaped.push_str("\\textbar{}"),
            '–' => escaped.push_str("--"),
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', c]),
            // After `\\` or `\item`, these would be read as an argument.
            '[' | ']' | '*' => escaped.extend(['{', c, '}']),
            _ if c.is_control() => escaped.push(' '),
            _ => escaped.push(c),
        }
    }
    escaped
}
