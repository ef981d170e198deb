//! CSV and TSV.
//!
//! The `csv` crate is not used here because it takes any quoting without complaint. One stray
//! quote in a function would turn into thousands of wrong rows, where it must be an error.

mod headerless;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::window::Window;
use super::{Cells, MAX_COLUMNS, Record, Request, Sink, first_lines};
use crate::error::Fault;
use crate::text::{column_key, decode, excerpt};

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

enum Split {
    /// A whole row, of this length without its line end.
    Row(usize),
    /// The text ends before the row does.
    Unfinished,
    Broken(&'static str),
}

pub fn scan(mut window: Window, request: &Request, sink: &mut Sink) -> Result<(), Fault> {
    let Some(header) = Header::find(window.rest(), request) else {
        // With no line end in sight, the likelier fault is a record past the limit.
        window.skip(|byte| byte.is_ascii_whitespace())?;
        window.measure(|text, _| super::line_length(text))?;
        return match window.rest() {
            [] => Ok(()),
            _ => Err(Fault::Unreadable("it does not start with a header row or JSON".into())),
        };
    };
    scan_rows(window, header, request, sink)
}

pub fn scan_rows(
    mut window: Window,
    Header { end, dialect, names, named }: Header,
    request: &Request,
    sink: &mut Sink,
) -> Result<(), Fault> {
    if end == window.rest().len() {
        window.measure(|text, _| super::line_length(text))?;
    }
    window.advance(end);
    let kept: Vec<_> = names
        .iter()
        .enumerate()
        .filter(|(_, name)| !name.is_empty() && request.wants(name))
        .collect();
    if request.columns.is_some()
        && let Some((_, name)) = kept.iter().find(|(index, name)| names[..*index].contains(name))
    {
        return Err(Fault::Unreadable(format!("two columns are named {}", excerpt(name))));
    }

    let column =
        |(index, name): (usize, &String)| (index, name.as_str().into(), request.wants_value(name));
    let kept: Vec<(usize, Arc<str>, bool)> = kept.into_iter().map(column).collect();

    let mut cells = Vec::new();
    while window.skip(|byte| matches!(byte, b'\n' | b'\r'))?.is_some() {
        let mut broken = "a quote is never closed";
        let length =
            window.measure(|text, ended| match dialect.split(text, ended, &mut cells) {
                Split::Row(length) => Some(length),
                Split::Unfinished => None,
                Split::Broken(cause) => {
                    broken = cause;
                    Some(0)
                }
            })?;
        let length = length.filter(|length| *length > 0).ok_or_else(|| window.fault(broken))?;
        let text = window.rest();
        let last_filled = cells.iter().rposition(|cell| !cell.is_blank(text));
        let Some(last_filled) = last_filled.filter(|_| &text[..length] != b"```") else {
            window.advance(length);
            continue;
        };

        let mut recoded = false;
        let row = if cells.len() < named || last_filled >= names.len() {
            Err(format!("the header has {named} columns, and this row has {}", cells.len()))
        } else {
            let mut row = Cells::with_capacity(kept.len());
            for (index, name, wants_value) in kept.iter().filter(|kept| kept.0 < cells.len()) {
                let text = wants_value.then(|| cells[*index].text(text, &mut recoded));
                row.push((Arc::clone(name), Value::from(text)));
            }
            Ok(row)
        };
        if sink(Record { place: window.place(), heading: None, cells: row, recoded })?.is_break() {
            break;
        }
        window.advance_row(length);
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
                Some(_) => {
                    return Split::Broken(
                        "a quote is broken: text follows the quote that ends a cell. Within a \
                         quoted cell, each quote must be doubled",
                    );
                }
            }
        }
        Split::Broken("it has more cells than any table has columns")
    }
}

impl Cell {
    /// The cell from `start` to its closing quote, if `text` reaches that far.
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

    fn text(&self, row: &[u8], recoded: &mut bool) -> String {
        let text = decode(&row[self.bytes.clone()]);
        *recoded |= matches!(text, Cow::Owned(_));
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

pub struct Header {
    end: usize,
    dialect: Dialect,
    names: Vec<String>,
    /// The columns up to the last that has a name. A row may stop there.
    named: usize,
}

impl Header {
    /// The first line with known column names. Failing that the widest, for the message.
    fn find(head: &[u8], request: &Request) -> Option<Self> {
        let rank = |header: &Self| match (request.is_header)(&header.names) {
            // A title may be one word that is also a column's name.
            true => (1 + usize::from(header.named > 1), 0),
            false => (0, header.named),
        };
        let mut best: Option<Self> = None;
        for (start, line) in first_lines(head) {
            // A quoted cell runs on, so the rows have begun, and what follows is code.
            if best.is_some() && memchr::memchr_iter(b'"', line).count() % 2 == 1 {
                break;
            }
            for separator in SEPARATORS {
                let header = Self::read(line, start + line.len(), separator);
                if header.as_ref().map(rank) > best.as_ref().map(rank) {
                    best = header;
                }
            }
        }
        best
    }

    fn read(line: &[u8], end: usize, separator: u8) -> Option<Self> {
        let padded = memchr::memmem::find(line, &[separator, b' ']).is_some();
        let dialect = Dialect { separator, padded };
        let mut cells = Vec::new();
        let Split::Row(_) = dialect.split(line, true, &mut cells) else { return None };
        let mut names: Vec<_> =
            cells.iter().map(|cell| column_key(&cell.text(line, &mut false))).collect();
        let named = names.iter().rposition(|name| !name.is_empty())? + 1;
        name_pandas_index(&mut names);
        Some(Self { end, dialect, names, named })
    }
}
