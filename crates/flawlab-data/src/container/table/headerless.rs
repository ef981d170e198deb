//! Tables with no header row, such as CodeXGLUE's `predictions.txt`.

use super::{Dialect, Header, Split};
use crate::container::spans::first_lines;
use crate::text::column_key;
use crate::value;

/// A comma may be a decimal comma and a space may be part of a cell, so they come last.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];

impl Header {
    /// Names the columns `column_1`, `column_2` and so on, if the table starts with a row of values.
    pub(in crate::container) fn numbered(
        head: &[u8],
        is_header: &dyn Fn(&[String]) -> bool,
    ) -> Option<Self> {
        let is_comment = |line: &[u8]| {
            line.starts_with(b"#") && line.contains(&b' ') || line.starts_with(b"```")
        };
        let lines = first_lines(head).filter(|(_, line)| !is_comment(line));
        let mut lines = lines.map_while(|(start, line)| Some((start, cells_of(line)?))).peekable();
        let mut titles = Vec::new();
        let (start, dialect, cells) = loop {
            let (start, (dialect, cells)) = lines.next()?;
            let is_prose =
                dialect.separator == b' ' && !cells.iter().skip(1).all(|cell| is_value(cell));
            let names = cells.iter().filter(|cell| !is_value(cell)).map(|cell| column_key(cell));
            if is_header(&names.collect::<Vec<_>>()) && !is_prose {
                return None;
            }
            // `vulnerable` is a column's name if numbers stand below it.
            let below = lines.peek().map_or(&cells, |(_, (_, below))| below);
            let is_verdict =
                |(cell, below): (&String, &String)| is_value(cell) && !is_number(below);
            if !is_prose
                && (cells.iter().any(|cell| is_number(cell))
                    || cells.iter().zip(below).any(is_verdict))
            {
                break (start, dialect, cells);
            }
            titles.push((dialect.separator, cells));
        };
        // A line of the same shape above the values is a header, whatever its names. So is a line
        // that starts with a blank, which is how pandas heads its index beside numbered columns.
        let has_same_shape = |(separator, title): &(u8, Vec<String>)| {
            let is_full = title.last().is_some_and(|cell| !cell.is_empty());
            *separator == dialect.separator && title.len() == cells.len() && is_full
        };
        let is_numbering = cells.iter().skip(1).zip(0..).all(|(cell, n)| cell.parse() == Ok(n));
        if titles.iter().any(has_same_shape) || (cells[0].is_empty() && is_numbering) {
            return None;
        }
        // The last cell of the first row may be blank.
        let next_row = lines.next().map(|(_, (_, cells))| cells).unwrap_or_default();
        let filled = |cells: &Vec<String>| cells.iter().rposition(|cell| !cell.is_empty());
        let named = filled(&cells).max(filled(&next_row))? + 1;
        let names = (1..=named).map(|number| format!("column_{number}")).collect();
        Some(Self { end: start, dialect, names, named })
    }
}

fn is_number(cell: &str) -> bool {
    matches!(value::number(&cell.into()), Ok(Some(_)))
}

fn is_value(cell: &str) -> bool {
    is_number(cell) || value::predicted_label(&cell.into()).is_some()
}

fn cells_of(line: &[u8]) -> Option<(Dialect, Vec<String>)> {
    let found = SEPARATORS.into_iter().find(|separator| {
        let text = if *separator == b' ' { line.trim_ascii() } else { line };
        text.contains(separator)
    });
    let dialect = Dialect { separator: found.unwrap_or(b'\t'), padded: true };
    let mut cells = Vec::new();
    let Split::Row(_) = dialect.split(line, true, &mut cells) else { return None };
    let texts = cells.iter().map(|cell| cell.lossy_text(line).trim().to_owned());
    let mut texts: Vec<_> = texts.collect();
    if dialect.separator == b' ' {
        texts.retain(|text| !text.is_empty());
    }
    Some((dialect, texts)).filter(|(_, texts)| !texts.is_empty())
}
