//! One JSON object as cells. Columns that nobody wants are checked and never copied.

use std::fmt;
use std::sync::Arc;

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::raw_row::Selection;
use super::spans::value_length;
use crate::error::RowError;
use crate::options::MAX_COLUMNS;
use crate::text::{column_key, excerpt};
use crate::value::Cells;

/// A parsed list takes many times the memory of its text, and no real cell comes near this.
const MAX_NESTED_BYTES: usize = 4 << 20;

/// Reads the selected members of one object. Standard JSON is tried first, since it needs no copy.
pub fn parse(text: &str, selection: &Selection) -> Result<Cells, RowError> {
    if !text.starts_with('{') {
        return Err(RowError::NotAnObject { shown: excerpt(text) });
    }
    let strictly = |text: &str| {
        let mut json = serde_json::Deserializer::from_str(text);
        let cells = json.deserialize_map(CellsVisitor { selection })?;
        json.end().map(|()| cells)
    };
    strictly(text).or_else(|cause: serde_json::Error| {
        strictly(&standardize(text)).map_err(|_| RowError::Json(Arc::new(cause)))
    })
}

struct CellsVisitor<'a, 'r> {
    selection: &'a Selection<'r>,
}

impl<'de> Visitor<'de> for CellsVisitor<'_, '_> {
    type Value = Cells;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Cells, A::Error> {
        let mut cells = Cells::new();
        while let Some((name, raw)) = members.next_entry::<String, &RawValue>()? {
            let key = column_key(&name);
            if !self.selection.wants(&key) {
                continue;
            }
            let refuse = |cause: &str| A::Error::custom(format!("{} {cause}", excerpt(&name)));
            let raw = if self.selection.wants_value(&key) { raw.get() } else { "null" };
            if cells.len() >= MAX_COLUMNS || (raw.len() > MAX_NESTED_BYTES && !raw.starts_with('"'))
            {
                return Err(refuse("holds too many values"));
            }
            let value =
                exact_value(raw).map_err(|cause| refuse(&format!("is unreadable: {cause}")))?;
            if self.selection.columns.is_some() && cells.iter().any(|(earlier, _)| **earlier == key)
            {
                return Err(refuse("is given twice"));
            }
            cells.push((key.into(), value));
        }
        Ok(cells)
    }
}

/// Data sets use 39-digit integers as ids, which a float would round into one another.
fn exact_value(raw: &str) -> serde_json::Result<Value> {
    let is_integer = raw.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    if is_integer && raw.parse::<i64>().is_err() && raw.parse::<u64>().is_err() {
        return Ok(Value::String(raw.to_owned()));
    }
    serde_json::from_str(raw)
}

/// Rewrites what Python and people write and JSON forbids: `NaN`, `Infinity`, a comma after the
/// last item, and half of a surrogate pair.
fn standardize(mut rest: &str) -> String {
    let mut out = String::with_capacity(rest.len());
    while let Some(first) = rest.chars().next() {
        let not_a_number =
            ["NaN", "Infinity", "-Infinity"].into_iter().find(|w| rest.starts_with(w));
        let mut length = first.len_utf8();
        if let Some(word) = not_a_number {
            // Pandas writes `NaN` for a missing value. An infinity is a value, and no field allows it.
            out.push_str(&if word == "NaN" { "null".to_owned() } else { format!("\"{word}\"") });
            length = word.len();
        } else if first == '"' {
            length = value_length(rest.as_bytes()).unwrap_or(rest.len());
            push_without_lone_surrogates(&rest[..length], &mut out);
        } else if first != ','
            || !matches!(rest[1..].trim_start().bytes().next(), None | Some(b'}' | b']'))
        {
            out.push(first);
        }
        rest = &rest[length..];
    }
    out
}

fn push_without_lone_surrogates(mut string: &str, out: &mut String) {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    while let Some(backslash) = string.find('\\') {
        let (plain, escape) = string.split_at(backslash);
        out.push_str(plain);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, false),
            (Some(0xd800..=0xdfff), _) => (6, true),
            _ => (1 + usize::from(escape.starts_with("\\\\")), false),
        };
        out.push_str(if is_lone { "\u{fffd}" } else { &escape[..length] });
        string = &escape[length..];
    }
    out.push_str(string);
}
