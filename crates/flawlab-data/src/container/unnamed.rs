//! Text whose values have no names: a table with no header, or JSON that is a bare list of results.

use std::ops::ControlFlow;

use serde_json::Value;

use super::json::value_length;
use super::table::{self, Header};
use super::window::Window;
use super::{Record, Request, Sink};
use crate::error::Fault;
use crate::source::{Content, Input};
use crate::text::{decode, excerpt};
use crate::value;

/// The column that holds each item of a bare list.
const ITEM: &str = "prediction";

/// As [`super::scan`], for files whose values may have no names.
pub fn scan(input: &Input, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let mut has_names = true;
    input.open(|content| {
        let Content::Text(reader) = content else { return Ok(()) };
        let window = Window::new(reader, input.limits.record_bytes)?;
        let head = window.rest().trim_ascii_start();
        if let Some(list) = List::of(head) {
            has_names = false;
            list.scan(window, sink)
        } else if super::json::Shape::of(head, request).is_none()
            && let Some(header) = Header::made_up(window.rest(), request.is_header)
        {
            has_names = false;
            table::scan_rows(window, header, request, sink)
        } else {
            Ok(())
        }
    })?;
    if has_names { super::scan(input, request, sink) } else { Ok(()) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum List {
    /// One array, with an item for each sample.
    Whole,
    /// An array on each line, with all that a model gave for one sample.
    Lines,
}

impl List {
    fn of(head: &[u8]) -> Option<Self> {
        let inner = head.strip_prefix(b"[")?.trim_ascii_start();
        let first = parse(&inner[..value_length(inner)?])?;
        let after = value_length(head).map_or(&[][..], |length| head[length..].trim_ascii_start());
        // Arrays of whole records may follow one another too.
        let is_result = |key: &String| ["label", "score", "generated_text"].contains(&key.as_str());
        match (first.as_object(), after.first()) {
            (Some(members), Some(b'[')) => members.keys().all(is_result).then_some(Self::Lines),
            (None, Some(b'[')) => Some(Self::Lines),
            (None, None) => Some(Self::Whole),
            _ => None,
        }
    }

    fn scan(self, mut window: Window<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
        const CUT_SHORT: &str = "the file ends in the middle of the JSON";
        let is_filler = |byte: u8| byte.is_ascii_whitespace() || byte == b',';
        if self == Self::Whole {
            window.skip(is_filler)?;
            window.advance(1);
        }
        loop {
            match (window.skip(is_filler)?, self) {
                (None, Self::Lines) | (Some(b']'), Self::Whole) => return Ok(()),
                (None, Self::Whole) => return Err(window.fault(CUT_SHORT)),
                _ => {}
            }
            let length = window.measure(|text, _| value_length(text))?;
            let length = length.ok_or_else(|| window.fault(CUT_SHORT))?;
            let text = &window.rest()[..length];
            let cells = parse(text)
                .map(|item| vec![(ITEM.into(), item)])
                .ok_or_else(|| format!("{} is not valid JSON", excerpt(&decode(text))));
            let record = Record { place: window.place(), heading: None, cells, recoded: false };
            if sink(record)? == ControlFlow::Break(()) {
                return Ok(());
            }
            window.advance_row(length);
        }
    }
}

/// Reads one item as JSON, or as Python prints it.
fn parse(item: &[u8]) -> Option<Value> {
    let list = Value::from(format!("[{}]", decode(item)));
    value::unpacked(&list).get(0).cloned()
}
