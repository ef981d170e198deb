//! Finds the records of a JSON file one at a time, without holding the file.

use std::ops::ControlFlow;

use flawlab_store::text::{decode, decode_lossy, decode_part};

use super::buffer::ReadBuffer;
use super::json_record;
use super::json_table::{self, Orient};
use super::raw_row::{RawRow, Selection, Sink};
use super::spans::{first_lines, line_length, value_length};
use crate::error::{FileError, Place, RowError};
use crate::text::column_key;

/// DOS programs end a text file with this byte.
const END_OF_FILE: u8 = 0x1a;

/// How a JSON file holds its rows.
#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// Each line is a record.
    Lines,
    /// Indented objects, or arrays of objects, follow one another.
    Values,
    /// The members of one object are arrays of records.
    Sections,
    /// One object is a whole table.
    Table(Orient),
}

impl Shape {
    /// Returns where the JSON starts and how it is laid out, or `None` if `head` is not JSON.
    pub fn of(head: &[u8], selection: &Selection) -> Option<(usize, Self)> {
        let (start, line) = first_lines(head).find(|(_, line)| !is_comment(line))?;
        let text = head[start..].trim_ascii_start();
        let shape = match text {
            [b'[', rest @ ..] => match rest.trim_ascii_start().first() {
                // A table's title may stand in brackets.
                Some(byte) if byte.is_ascii_alphabetic() => return None,
                _ => Self::Values,
            },
            [b'{', ..] if let Some(orient) = Orient::of(text, selection) => Self::Table(orient),
            [b'{', ..] if has_sections(text, selection) => Self::Sections,
            [b'{', ..] if is_indented(line.trim_ascii(), text) => Self::Values,
            [b'{', ..] => Self::Lines,
            _ => return None,
        };
        Some((start, shape))
    }
}

/// Whether `line` is a comment, or the fence of a Markdown block that the records were pasted in.
fn is_comment(line: &[u8]) -> bool {
    ["#", "//", "```"].iter().any(|mark| line.trim_ascii_start().starts_with(mark.as_bytes()))
}

/// Whether the first object runs over several lines, and is not just a line cut short.
fn is_indented(first_line: &[u8], text: &[u8]) -> bool {
    let spans_lines = |length| {
        length > first_line.len()
            && serde_json::from_slice::<serde::de::IgnoredAny>(&text[..length]).is_ok()
    };
    first_line == b"{" || value_length(text).is_some_and(spans_lines)
}

fn has_sections(object: &[u8], selection: &Selection) -> bool {
    let (mut keys, mut holds_records) = (Vec::new(), false);
    let mut rest = object[1..].trim_ascii_start();
    while let (Some(b'"'), Some(length)) = (rest.first(), value_length(rest)) {
        keys.push(column_key(&decode_lossy(&rest[1..length - 1])));
        let Some(value) = rest[length..].trim_ascii_start().strip_prefix(b":") else { break };
        let value = value.trim_ascii_start();
        holds_records |= starts_records(value);
        let Some(length) = value_length(value) else { break };
        rest = value[length..].trim_ascii_start();
        rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
    }
    let more_objects = rest.starts_with(b"}") && rest[1..].trim_ascii_start().starts_with(b"{");
    holds_records && !more_objects && !(selection.is_header)(&keys)
}

fn starts_records(value: &[u8]) -> bool {
    value.strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"))
}

pub fn scan(
    buffer: ReadBuffer,
    shape: Shape,
    selection: &Selection,
    sink: &mut Sink,
) -> Result<(), FileError> {
    let mut reader = Reader { buffer, selection, sink };
    while let Some(first) = reader.next_byte()? {
        let flow = match (shape, first) {
            (_, b'#' | b'/' | b'`' | END_OF_FILE) => {
                let length = reader.line()?;
                if first != END_OF_FILE && !is_comment(&reader.buffer.rest()[..length]) {
                    reader.record(length, None)?
                } else {
                    reader.buffer.advance(length);
                    ControlFlow::Continue(())
                }
            }
            (Shape::Lines, _) => {
                let length = reader.line()?;
                reader.record(length, None)?
            }
            (Shape::Values, b'[') => reader.array(None)?,
            (Shape::Sections, b'{') => reader.members(Reader::section)?,
            (Shape::Table(Orient::Rows), b'{') => reader.members(Reader::keyed_row)?,
            (Shape::Table(Orient::Columns), b'{') => reader.columns()?,
            _ => {
                let length = reader.value()?;
                reader.record(length, None)?
            }
        };
        if flow.is_break() {
            break;
        }
    }
    Ok(())
}

struct Reader<'a, 'w, 'r, 's> {
    buffer: ReadBuffer<'w>,
    selection: &'a Selection<'r>,
    sink: &'a mut Sink<'s>,
}

impl Reader<'_, '_, '_, '_> {
    /// Skips the blanks and commas between records.
    fn next_byte(&mut self) -> Result<Option<u8>, FileError> {
        self.buffer.skip(|byte| byte.is_ascii_whitespace() || byte == b',')
    }

    fn next_inner_byte(&mut self) -> Result<u8, FileError> {
        self.next_byte()?.ok_or_else(|| self.buffer.error(RowError::JsonCutShort))
    }

    fn line(&mut self) -> Result<usize, FileError> {
        let length = self.buffer.measure(|text, _| line_length(text))?;
        Ok(length.unwrap_or(self.buffer.rest().len()))
    }

    fn value(&mut self) -> Result<usize, FileError> {
        self.buffer
            .measure(|text, _| value_length(text))?
            .ok_or_else(|| self.buffer.error(RowError::JsonCutShort))
    }

    fn record(
        &mut self,
        length: usize,
        heading: Option<&str>,
    ) -> Result<ControlFlow<()>, FileError> {
        let text = &self.buffer.rest()[..length];
        let positional = text.starts_with(b"[").then(|| json_table::positional_row(text));
        let mut record =
            parse(positional.as_deref().unwrap_or(text), self.buffer.place(), self.selection);
        record.heading = heading.map(str::to_owned);
        self.buffer.advance_row(length);
        (self.sink)(record)
    }

    fn array(&mut self, heading: Option<&str>) -> Result<ControlFlow<()>, FileError> {
        self.buffer.advance(1);
        while self.next_inner_byte()? != b']' {
            let length = self.value()?;
            if self.record(length, heading)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.buffer.advance(1);
        Ok(ControlFlow::Continue(()))
    }

    /// Calls `read` at the value of each member of the object that starts here.
    fn members(
        &mut self,
        read: fn(&mut Self, String) -> Result<ControlFlow<()>, FileError>,
    ) -> Result<ControlFlow<()>, FileError> {
        self.buffer.advance(1);
        while self.next_inner_byte()? != b'}' {
            let length = self.value()?;
            let key = decode_part(&self.buffer.rest()[..length])
                .map_err(|cause| self.buffer.error(cause.into()))?;
            let key = serde_json::from_str::<String>(&key.text);
            self.buffer.advance(length);
            let (Ok(key), b':') = (key, self.next_inner_byte()?) else {
                return Err(self.buffer.error(RowError::JsonKeyExpected));
            };
            self.buffer.advance(1);
            self.next_inner_byte()?;
            if read(self, key)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.buffer.advance(1);
        Ok(ControlFlow::Continue(()))
    }

    fn section(&mut self, heading: String) -> Result<ControlFlow<()>, FileError> {
        // This reads far enough to see past the bracket, wherever the buffer happens to end.
        self.buffer.measure(|text, _| text[1..].iter().position(|b| !b.is_ascii_whitespace()))?;
        if starts_records(self.buffer.rest()) {
            return self.array(Some(&heading));
        }
        let length = self.value()?;
        self.buffer.advance(length);
        Ok(ControlFlow::Continue(()))
    }

    fn keyed_row(&mut self, key: String) -> Result<ControlFlow<()>, FileError> {
        let length = self.value()?;
        let record = parse(&self.buffer.rest()[..length], self.buffer.place(), self.selection);
        self.buffer.advance_row(length);
        (self.sink)(with_index(record, Some(key), self.selection))
    }

    /// No row is whole before the last column, so the table is held as one record.
    fn columns(&mut self) -> Result<ControlFlow<()>, FileError> {
        let length = self.value().map_err(|error| match error {
            FileError::RecordTooLarge { limit, .. } => FileError::ColumnsTooLarge { limit },
            error => error,
        })?;
        for (row, found) in (1..).zip(json_table::rows(&self.buffer.rest()[..length])?) {
            let record = parse(&found.object, Place { row, line: None }, self.selection);
            if (self.sink)(with_index(record, found.index, self.selection))?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.buffer.advance(length);
        Ok(ControlFlow::Continue(()))
    }
}

fn parse(object: &[u8], place: Place, selection: &Selection) -> RawRow {
    // Files that were joined may have a byte-order mark before any record, so each is a whole text.
    let (cells, is_not_utf8) = match decode(object) {
        Ok(decoded) => (json_record::parse(&decoded.text, selection), !decoded.was_utf8()),
        Err(cause) => (Err(cause.into()), true),
    };
    RawRow { place, heading: None, cells, is_not_utf8 }
}

/// Makes a row's key its id, unless it has one of its own.
fn with_index(mut record: RawRow, key: Option<String>, selection: &Selection) -> RawRow {
    if let (Ok(cells), Some(key)) = (&mut record.cells, key)
        && selection.wants("id")
        && !cells.iter().any(|(column, _)| ["id", "idx", "index"].contains(&&**column))
    {
        cells.push(("id".into(), key.into()));
    }
    record
}
