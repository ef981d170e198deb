//! A table as one JSON object, in the forms that pandas writes. Each row is put back together as
//! an object, and is then read like any other.

use std::collections::HashMap;

use flawlab_store::text::decode_lossy;

use super::raw_row::Selection;
use super::spans::value_length;
use crate::error::FileError;
use crate::options::MAX_COLUMNS;
use crate::text::column_key;

/// The keys that pandas writes with `orient="split"`.
const SPLIT_KEYS: [&str; 3] = ["columns", "data", "index"];
/// Joining columns takes memory for each cell, however short it is.
const MAX_CELLS: usize = 10_000_000;

/// A member of an object, or an item of an array, as it is written.
#[derive(Clone, Copy)]
struct Entry<'a> {
    /// The key with its quotes. It is empty in an array.
    key: &'a [u8],
    /// The value, or as much of it as there is if the text ends early.
    value: &'a [u8],
}

impl Entry<'_> {
    fn name(&self) -> String {
        serde_json::from_str(&decode_lossy(self.key)).unwrap_or_default()
    }

    fn is_numbered(&self) -> bool {
        self.name().parse::<u64>().is_ok()
    }
}

/// The entries of the object or array that starts `text`. A value that is neither has none.
fn entries(text: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    let is_object = text.starts_with(b"{");
    let mut rest = if is_object || text.starts_with(b"[") { &text[1..] } else { &[] };
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
        let mut key: &[u8] = &[];
        if is_object && rest.starts_with(b"\"") {
            (key, rest) = rest.split_at(value_length(rest)?);
            rest = rest.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
        } else if is_object || matches!(rest.first()?, b']' | b'}') {
            return None;
        }
        let value;
        (value, rest) = rest.split_at(value_length(rest).unwrap_or(rest.len()));
        Some(Entry { key, value })
    })
}

/// Which way round a table is written. pandas calls that its `orient`.
#[derive(Debug, Clone, Copy)]
pub enum Orient {
    /// `{"0": {"code": …}, "1": …}`
    Rows,
    /// `{"code": {"0": …}}`, `{"code": […]}`, or `{"columns": […], "data": [[…]]}`
    Columns,
}

impl Orient {
    /// Returns `None` if the object that starts `head` is a row, and not a table.
    pub fn of(head: &[u8], selection: &Selection) -> Option<Self> {
        let length = value_length(head);
        if length.is_some_and(|length| head[length..].trim_ascii_start().starts_with(b"{")) {
            return None;
        }
        let members: Vec<_> = entries(head).take(MAX_COLUMNS).collect();
        let all_open_with = |bracket| {
            members.iter().all(|member| member.value.first().is_none_or(|first| *first == bracket))
        };
        let first = members.first()?;
        let inner: Vec<_> = entries(first.value).take(MAX_COLUMNS).collect();
        let has_several = members.len() > 1 || length.is_none();
        let is_header = |entries: &[Entry]| (selection.is_header)(&keys(entries));
        if all_open_with(b'[') {
            let holds_objects = |member: &Entry| {
                entries(member.value).next().is_some_and(|item| item.value.starts_with(b"{"))
            };
            let is_table = is_split(&members) || has_several || is_header(&members);
            (is_table && !members.iter().any(holds_objects)).then_some(Self::Columns)
        } else if !all_open_with(b'{') {
            None
        } else if first.is_numbered() {
            Some(Self::Rows)
        } else if is_header(&members) || inner.first()?.is_numbered() {
            Some(Self::Columns)
        } else {
            (is_header(&inner) || has_several).then_some(Self::Rows)
        }
    }
}

fn keys(members: &[Entry]) -> Vec<String> {
    members.iter().map(|member| column_key(&member.name())).collect()
}

fn is_split(members: &[Entry]) -> bool {
    let keys = keys(members);
    keys.len() > 1 && keys.iter().all(|key| SPLIT_KEYS.contains(&key.as_str()))
}

/// A row as the text of an object, and its label in the table's index.
pub struct Row {
    pub object: Vec<u8>,
    pub index: Option<String>,
}

/// Returns the rows of a whole table of [`Orient::Columns`].
pub fn rows(table: &[u8]) -> Result<Box<dyn Iterator<Item = Row> + '_>, FileError> {
    let members: Vec<_> = entries(table).take(MAX_COLUMNS).collect();
    if is_split(&members) {
        let part = |name: &str| members.iter().find(|member| member.name() == name);
        let (Some(names), Some(data)) = (part("columns"), part("data")) else {
            return Err(FileError::NotRows);
        };
        let names: Vec<_> = entries(names.value).take(MAX_COLUMNS).map(quoted).collect();
        if entries(data.value).any(|row| entries(row.value).count() != names.len()) {
            return Err(FileError::NotRows);
        }
        let mut index = entries(part("index").map_or(&[], |index| index.value));
        return Ok(Box::new(entries(data.value).map(move |row| Row {
            object: object(names.iter().zip(entries(row.value))),
            index: index.next().and_then(|label| serde_json::from_slice(&quoted(label)).ok()),
        })));
    }

    let cells = members.iter().flat_map(|column| entries(column.value));
    if cells.count() > MAX_CELLS {
        return Err(FileError::TooManyCells { limit: MAX_CELLS });
    }
    // Cells are joined by their keys, or in lists by their positions.
    let (mut rows, mut positions) = (Vec::<(Entry, Vec<_>)>::new(), HashMap::new());
    for column in &members {
        for (position, cell) in entries(column.value).enumerate() {
            let next = rows.len();
            let row = match cell.key {
                [] => position,
                key => *positions.entry(key).or_insert(next),
            };
            if row == next {
                rows.push((cell, Vec::new()));
            }
            let (_, cells) = &mut rows[row];
            cells.push((column.key, cell));
        }
    }
    if positions.is_empty() && rows.iter().any(|(_, cells)| cells.len() != members.len()) {
        return Err(FileError::NotRows);
    }
    Ok(Box::new(rows.into_iter().map(|(first, cells)| Row {
        object: object(cells.into_iter()),
        index: (!first.key.is_empty()).then(|| first.name()),
    })))
}

/// Rewrites a row of `orient="values"` as an object, with positions for the names of columns.
pub fn positional_row(array: &[u8]) -> Vec<u8> {
    let names = (0..=MAX_COLUMNS).map(|position| format!("\"{position}\""));
    object(names.zip(entries(array)))
}

/// Returns a column's name or a row's label as a JSON string, though pandas may have written a
/// number.
fn quoted(name: Entry) -> Vec<u8> {
    if name.value.starts_with(b"\"") {
        name.value.to_vec()
    } else {
        [b"\"", name.value, b"\""].concat()
    }
}

fn object<'a>(cells: impl Iterator<Item = (impl AsRef<[u8]>, Entry<'a>)>) -> Vec<u8> {
    let members = cells.map(|(key, cell)| [key.as_ref(), b":", cell.value].concat());
    [b"{", &members.collect::<Vec<_>>().join(&b',')[..], b"}"].concat()
}
