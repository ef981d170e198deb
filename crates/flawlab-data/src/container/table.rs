//! CSV and TSV.
//!
//! The `csv` crate is not used here because it takes any quoting without complaint. One stray
//! quote in a function would turn into thousands of wrong rows, where it must be an error.

mod headerless;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use flawlab_store::text::{decode_lossy, decode_part};
use serde_json::Value;

use super::buffer::ReadBuffer;
use super::raw_row::{RawRow, Selection, Sink};
use super::spans::{first_lines, line_length};
use crate::error::{FileError, RowError};
use crate::options::MAX_COLUMNS;
use crate::text::column_key;

const PANDAS_INDEX: &str = "unnamed:_0";
const SEPARATORS: [u8; 4] = [b',', b'\t', b';', b'|'];

#[derive(Clone, Copy)]
struct Dialect {
    separator: u8,
    /// Whether spaces follow each separator. Otherwise they are a function's indentation.
    padded: bool,
}

struct Cell {
    bytes: Range<usize>,
    /// Whether it is quoted and has doubled quotes within.
    escaped: bool,
}

/// What came of splitting the start of a text into cells.
enum Split {
    /// It is a whole row, of this length without its line end.
    Row(usize),
    /// The text ends before the row does.
    Unfinished,
    Broken(RowError),
}

/// A selected column.
struct Column {
    position: usize,
    name: Arc<str>,
    wants_value: bool,
}

pub fn scan(
    mut buffer: ReadBuffer,
    selection: &Selection,
    sink: &mut Sink,
) -> Result<(), FileError> {
    let Some(header) = Header::find(buffer.rest(), selection) else {
        // With no line end in sight, the likelier error is a record past the limit.
        buffer.skip(|byte| byte.is_ascii_whitespace())?;
        buffer.measure(|text, _| line_length(text))?;
        return match buffer.rest() {
            [] => Ok(()),
            _ => Err(FileError::NoHeader),
        };
    };
    scan_rows(buffer, header, selection, sink)
}

/// Passes the rows below `header` to `sink`.
pub fn scan_rows(
    mut buffer: ReadBuffer,
    Header { end, dialect, names, named }: Header,
    selection: &Selection,
    sink: &mut Sink,
) -> Result<(), FileError> {
    if end == buffer.rest().len() {
        buffer.measure(|text, _| line_length(text))?;
    }
    buffer.advance(end);
    let mut columns = Vec::new();
    for (position, name) in names.iter().enumerate() {
        if name.is_empty() || !selection.wants(name) {
            continue;
        }
        if selection.columns.is_some() && names[..position].contains(name) {
            return Err(FileError::RepeatedColumn { name: name.clone() });
        }
        let wants_value = selection.wants_value(name);
        columns.push(Column { position, name: name.as_str().into(), wants_value });
    }

    let mut cells = Vec::new();
    while buffer.skip(|byte| matches!(byte, b'\n' | b'\r'))?.is_some() {
        let mut broken = RowError::UnclosedQuote;
        let length =
            buffer.measure(|text, ended| match dialect.split(text, ended, &mut cells) {
                Split::Row(length) => Some(length),
                Split::Unfinished => None,
                Split::Broken(cause) => {
                    broken = cause;
                    Some(0)
                }
            })?;
        let length = length.filter(|length| *length > 0).ok_or_else(|| buffer.error(broken))?;
        let text = buffer.rest();
        let last_filled = cells.iter().rposition(|cell| !cell.is_blank(text));
        let Some(last_filled) = last_filled.filter(|_| &text[..length] != b"```") else {
            buffer.advance(length);
            continue;
        };

        let mut is_not_utf8 = false;
        let row = if cells.len() < named || last_filled >= names.len() {
            Err(RowError::WrongWidth { header: named, row: cells.len() })
        } else {
            let present =
                columns.iter().map_while(|column| Some((column, cells.get(column.position)?)));
            present
                .map(|(column, cell)| {
                    let value = column.wants_value.then(|| cell.text(text, &mut is_not_utf8));
                    Ok((Arc::clone(&column.name), Value::from(value.transpose()?)))
                })
                .collect()
        };
        if sink(RawRow { place: buffer.place(), heading: None, cells: row, is_not_utf8 })?
            .is_break()
        {
            break;
        }
        buffer.advance_row(length);
    }
    Ok(())
}

impl Dialect {
    fn split(self, text: &[u8], ended: bool, cells: &mut Vec<Cell>) -> Split {
        let after_spaces = |at: usize| at + text[at..].iter().take_while(|b| **b == b' ').count();
        cells.clear();
        let mut at = 0;
        while cells.len() < MAX_COLUMNS {
            if self.padded {
                at = after_spaces(at);
            }
            if text.get(at) == Some(&b'"') {
                let Some(cell) = Cell::quoted(text, at + 1) else { return Split::Unfinished };
                at = after_spaces(cell.bytes.end + 1);
                cells.push(cell);
            } else {
                let length = memchr::memchr3(self.separator, b'\n', b'\r', &text[at..]);
                let end = length.map_or(text.len(), |length| at + length);
                cells.push(Cell { bytes: at..end, escaped: false });
                at = end;
            }
            match text.get(at) {
                None if !ended => return Split::Unfinished,
                None | Some(b'\n' | b'\r') => return Split::Row(at),
                Some(byte) if *byte == self.separator => at += 1,
                Some(_) => return Split::Broken(RowError::BrokenQuote),
            }
        }
        Split::Broken(RowError::TooManyCells)
    }
}

impl Cell {
    /// Returns the cell from `start` to its closing quote, if `text` reaches that far.
    fn quoted(text: &[u8], start: usize) -> Option<Self> {
        let mut from = start;
        loop {
            let quote = from + memchr::memchr(b'"', &text[from..])?;
            if text.get(quote + 1) != Some(&b'"') {
                return Some(Self { bytes: start..quote, escaped: from > start });
            }
            from = quote + 2;
        }
    }

    fn is_blank(&self, row: &[u8]) -> bool {
        row[self.bytes.clone()].trim_ascii().is_empty()
    }

    /// Decodes the cell, and sets `is_not_utf8` if its encoding had to be guessed.
    fn text(&self, row: &[u8], is_not_utf8: &mut bool) -> Result<String, RowError> {
        let decoded = decode_part(&row[self.bytes.clone()])?;
        *is_not_utf8 |= !decoded.was_utf8();
        Ok(self.unescaped(decoded.text))
    }

    /// The cell's text while the header is still looked for, when its line may be a mere title.
    fn lossy_text(&self, row: &[u8]) -> String {
        self.unescaped(decode_lossy(&row[self.bytes.clone()]))
    }

    fn unescaped(&self, text: Cow<'_, str>) -> String {
        if !self.escaped {
            return text.into();
        }
        let (mut plain, mut from) = (String::with_capacity(text.len()), 0);
        for first_of_two in memchr::memchr_iter(b'"', text.as_bytes()).step_by(2) {
            plain.push_str(&text[from..first_of_two]);
            from = first_of_two + 1;
        }
        plain + &text[from..]
    }
}

/// pandas saves its index under no name, and calls that `Unnamed: 0` when it reads it back.
pub fn name_pandas_index(names: &mut [String]) {
    if !names.iter().any(|name| name == PANDAS_INDEX)
        && let Some(name) = names.iter_mut().find(|name| name.is_empty())
    {
        PANDAS_INDEX.clone_into(name);
    }
}

/// The names of a table's columns, and how its rows are written.
pub struct Header {
    /// The offset at which the rows start.
    end: usize,
    dialect: Dialect,
    names: Vec<String>,
    /// How many columns there are up to the last that has a name. A row may stop there.
    named: usize,
}

impl Header {
    /// Finds the first line with known column names, or else the widest, for the message.
    fn find(head: &[u8], selection: &Selection) -> Option<Self> {
        let rank = |header: &Self| {
            if (selection.is_header)(&header.names) {
                // A title may be one word that is also a column's name.
                (1 + usize::from(header.named > 1), 0)
            } else {
                (0, header.named)
            }
        };
        let mut best: Option<Self> = None;
        for (start, line) in first_lines(head) {
            // A quoted cell runs on, so the rows have begun, and what follows is code.
            if best.is_some() && memchr::memchr_iter(b'"', line).count() % 2 == 1 {
                break;
            }
            // The code in a row may hold more of another separator than the header has columns.
            let is_row = best.as_ref().is_some_and(|header| header.fits_row(line));
            for separator in SEPARATORS {
                let header = Self::read(line, start + line.len(), separator)
                    .filter(|header| !is_row || (selection.is_header)(&header.names));
                if header.as_ref().map(rank) > best.as_ref().map(rank) {
                    best = header;
                }
            }
        }
        best
    }

    /// Whether `line` has one cell for each of several columns.
    fn fits_row(&self, line: &[u8]) -> bool {
        let mut cells = Vec::new();
        let is_whole = matches!(self.dialect.split(line, true, &mut cells), Split::Row(_));
        is_whole && self.named > 1 && cells.len() == self.named
    }

    fn read(line: &[u8], end: usize, separator: u8) -> Option<Self> {
        let padded = memchr::memmem::find(line, &[separator, b' ']).is_some();
        let dialect = Dialect { separator, padded };
        let mut cells = Vec::new();
        let Split::Row(_) = dialect.split(line, true, &mut cells) else { return None };
        let mut names: Vec<_> =
            cells.iter().map(|cell| column_key(&cell.lossy_text(line))).collect();
        let named = names.iter().rposition(|name| !name.is_empty())? + 1;
        name_pandas_index(&mut names);
        Some(Self { end, dialect, names, named })
    }
}
