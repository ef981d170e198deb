//! Finds the records of a JSON file one at a time, without holding the file.

use std::ops::ControlFlow;

use super::json_table::{self, Orient};
use super::window::Window;
use super::{Record, Request, Sink, first_lines, json_record, line_length};
use crate::error::{Fault, Place};
use crate::text::{column_key, decode};

#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// JSON Lines.
    Lines,
    /// Indented objects, or arrays of objects, one after another.
    Values,
    /// One object whose members are arrays of records.
    Sections,
    /// One object that is a whole table.
    Table(Orient),
}

impl Shape {
    /// Where the JSON starts and how it is laid out. `None` if `head` is not JSON.
    pub fn of(head: &[u8], request: &Request) -> Option<(usize, Self)> {
        let (start, line) = first_lines(head).find(|(_, line)| !is_remark(line))?;
        let text = head[start..].trim_ascii_start();
        let shape = match text {
            [b'[', rest @ ..] => match rest.trim_ascii_start().first() {
                // A table's title may stand in brackets.
                Some(byte) if byte.is_ascii_alphabetic() => return None,
                _ => Self::Values,
            },
            [b'{', ..] if let Some(orient) = Orient::of(text, request) => Self::Table(orient),
            [b'{', ..] if has_sections(text, request) => Self::Sections,
            [b'{', ..] if is_indented(line.trim_ascii(), text) => Self::Values,
            [b'{', ..] => Self::Lines,
            _ => return None,
        };
        Some((start, shape))
    }
}

/// A comment, or the fence of a Markdown block that the records were pasted in.
fn is_remark(line: &[u8]) -> bool {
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

fn has_sections(object: &[u8], request: &Request) -> bool {
    let (mut keys, mut holds_records) = (Vec::new(), false);
    let mut rest = object[1..].trim_ascii_start();
    while let (Some(b'"'), Some(length)) = (rest.first(), value_length(rest)) {
        keys.push(column_key(&decode(&rest[1..length - 1])));
        let Some(value) = rest[length..].trim_ascii_start().strip_prefix(b":") else { break };
        let value = value.trim_ascii_start();
        holds_records |= starts_records(value);
        let Some(length) = value_length(value) else { break };
        rest = value[length..].trim_ascii_start();
        rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
    }
    let more_objects = rest.starts_with(b"}") && rest[1..].trim_ascii_start().starts_with(b"{");
    holds_records && !more_objects && !(request.is_header)(&keys)
}

fn starts_records(value: &[u8]) -> bool {
    value.strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"))
}

/// The length of the value that starts `text`, if it ends there. Its syntax is checked later.
pub fn value_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match text.get(at)? {
            b'"' => loop {
                at += 1;
                at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
                if text[at] == b'"' {
                    break;
                }
                at += 1;
            },
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ => {
                let ends_word = |byte: &u8| b",]}".contains(byte) || byte.is_ascii_whitespace();
                return text[1..].iter().position(ends_word).map(|length| length + 1);
            }
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}

pub fn scan(window: Window, shape: Shape, request: &Request, sink: &mut Sink) -> Result<(), Fault> {
    let mut reader = Reader { window, request, sink };
    while let Some(first) = reader.next_byte()? {
        let flow = match (shape, first) {
            (_, b'#' | b'/' | b'`' | 0x1a) => {
                let length = reader.line()?;
                if first != 0x1a && !is_remark(&reader.window.rest()[..length]) {
                    reader.record(length, None)?
                } else {
                    reader.window.advance(length);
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
    window: Window<'w>,
    request: &'a Request<'r>,
    sink: &'a mut Sink<'s>,
}

const CUT_SHORT: &str = "the file ends in the middle of the JSON";

impl Reader<'_, '_, '_, '_> {
    /// Passes what may stand between records, with the byte-order marks of joined files.
    fn next_byte(&mut self) -> Result<Option<u8>, Fault> {
        self.window.skip(|byte| byte.is_ascii_whitespace() || b",\xef\xbb\xbf".contains(&byte))
    }

    fn next_inner_byte(&mut self) -> Result<u8, Fault> {
        self.next_byte()?.ok_or_else(|| self.window.fault(CUT_SHORT))
    }

    fn line(&mut self) -> Result<usize, Fault> {
        let length = self.window.measure(|text, _| line_length(text))?;
        Ok(length.unwrap_or(self.window.rest().len()))
    }

    fn value(&mut self) -> Result<usize, Fault> {
        self.window
            .measure(|text, _| value_length(text))?
            .ok_or_else(|| self.window.fault(CUT_SHORT))
    }

    fn record(&mut self, length: usize, heading: Option<&str>) -> Result<ControlFlow<()>, Fault> {
        let text = &self.window.rest()[..length];
        let positional = text.starts_with(b"[").then(|| json_table::positional_row(text));
        let mut record =
            parse(positional.as_deref().unwrap_or(text), self.window.place(), self.request);
        record.heading = heading.map(str::to_owned);
        self.window.advance_row(length);
        (self.sink)(record)
    }

    fn array(&mut self, heading: Option<&str>) -> Result<ControlFlow<()>, Fault> {
        self.window.advance(1);
        while self.next_inner_byte()? != b']' {
            let length = self.value()?;
            if self.record(length, heading)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.window.advance(1);
        Ok(ControlFlow::Continue(()))
    }

    /// Has `read` pass the value of each member of the object that starts here.
    fn members(
        &mut self,
        read: fn(&mut Self, String) -> Result<ControlFlow<()>, Fault>,
    ) -> Result<ControlFlow<()>, Fault> {
        self.window.advance(1);
        while self.next_inner_byte()? != b'}' {
            let length = self.value()?;
            let key = serde_json::from_str::<String>(&decode(&self.window.rest()[..length]));
            self.window.advance(length);
            let (Ok(key), b':') = (key, self.next_inner_byte()?) else {
                return Err(self.window.fault("it is not valid JSON: a key was expected"));
            };
            self.window.advance(1);
            self.next_inner_byte()?;
            if read(self, key)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.window.advance(1);
        Ok(ControlFlow::Continue(()))
    }

    fn section(&mut self, heading: String) -> Result<ControlFlow<()>, Fault> {
        // Far enough to see past the bracket, wherever the window happens to end.
        self.window.measure(|text, _| text[1..].iter().position(|b| !b.is_ascii_whitespace()))?;
        if starts_records(self.window.rest()) {
            return self.array(Some(&heading));
        }
        let length = self.value()?;
        self.window.advance(length);
        Ok(ControlFlow::Continue(()))
    }

    fn keyed_row(&mut self, key: String) -> Result<ControlFlow<()>, Fault> {
        let length = self.value()?;
        let record = parse(&self.window.rest()[..length], self.window.place(), self.request);
        self.window.advance_row(length);
        (self.sink)(with_index(record, Some(key), self.request))
    }

    /// No row is whole before the last column, so the table is held as one record.
    fn columns(&mut self) -> Result<ControlFlow<()>, Fault> {
        let length = self.value().map_err(|fault| match fault {
            Fault::RecordTooLarge { limit, .. } => Fault::Unreadable(format!(
                "JSON that holds whole columns is read at once, and this is longer than {limit} \
                 bytes. Raise --max-record-bytes, or save it from pandas with orient=\"records\""
            )),
            fault => fault,
        })?;
        for (row, found) in (1..).zip(json_table::rows(&self.window.rest()[..length])?) {
            let record = parse(&found.object, Place { row, line: None }, self.request);
            if (self.sink)(with_index(record, found.index, self.request))?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.window.advance(length);
        Ok(ControlFlow::Continue(()))
    }
}

fn parse(object: &[u8], place: Place, request: &Request) -> Record {
    let text = decode(object);
    let recoded = matches!(text, std::borrow::Cow::Owned(_));
    Record { place, heading: None, cells: json_record::parse(&text, request), recoded }
}

/// Makes a row's key its id, unless it has one of its own.
fn with_index(mut record: Record, key: Option<String>, request: &Request) -> Record {
    if let (Ok(cells), Some(key)) = (&mut record.cells, key)
        && request.wants("id")
        && !cells.iter().any(|(column, _)| ["id", "idx", "index"].contains(&&**column))
    {
        cells.push(("id".into(), key.into()));
    }
    record
}
