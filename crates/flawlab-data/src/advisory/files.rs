//! Finding the advisories in files, whose content tells their format.

use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use flawlab_store::SizeLimit;
use flawlab_store::text::decode;
use serde_json::Value;

use super::table::{self, Row};
use super::{Record, cve, osv};
use crate::container::{self, RawRow, Selection};
use crate::error::{DataError, FileError};
use crate::options::Limits;
use crate::source::{self, Content, DataFile};
use crate::text::column_key;

/// A record as JSON, or why it cannot be read, with its place.
type Document = (String, Result<Value, String>);

pub fn read(path: &Path) -> Result<Vec<Record>, DataError> {
    let mut records = Vec::new();
    for file in source::files_under(path)? {
        let shown = file.display().to_string();
        match source::inputs_in(&shown, "", &file, Limits::default()) {
            Ok(inputs) => records.extend(inputs.iter().flat_map(records_in)),
            Err(DataError::File { cause, .. }) => {
                records.push(Record::Unreadable { place: shown, cause: cause.to_string() })
            }
            Err(other) => return Err(other),
        }
    }
    if records.iter().any(|record| matches!(record, Record::Advisory(_))) {
        return Ok(records);
    }
    let first_failure = records.into_iter().find_map(|record| match record {
        Record::Unreadable { place, cause } => Some(format!("{place}: {cause}")),
        _ => None,
    });
    Err(DataError::NoAdvisories { path: path.to_owned(), first_failure })
}

fn records_in(input: &DataFile) -> Vec<Record> {
    let (mut records, mut rows) = (Vec::new(), Vec::new());
    let mut add = |(place, document): Document| match document {
        Ok(record) if cve::is_record(&record) => {
            records.push(Record::Advisory(Box::new(cve::read(&record))))
        }
        Ok(record) if osv::is_record(&record) => {
            records.push(Record::Advisory(Box::new(osv::read(&record))))
        }
        Ok(Value::Object(row)) => {
            rows.push((
                place,
                Ok(row.into_iter().map(|(name, cell)| (column_key(&name).into(), cell)).collect()),
            ));
        }
        Ok(_) => rows.push((place, Err("it is no object".into()))),
        Err(cause) => rows.push((place, Err(cause))),
    };
    let read = match documents(input) {
        Ok(Some(documents)) => {
            documents.into_iter().flat_map(unwrapped).for_each(&mut add);
            Ok(())
        }
        Ok(None) => scan_table(input, &mut rows),
        Err(cause) => Err(cause),
    };
    records.extend(table::read(rows));
    records.extend(
        read.err().map(|cause| Record::Unreadable {
            place: input.shown.clone(),
            cause: cause.to_string(),
        }),
    );
    records
}

/// The values of a file of JSON, JSON Lines or YAML. It is `None` for any other file.
fn documents(input: &DataFile) -> Result<Option<Vec<Document>>, FileError> {
    let mut bytes = Vec::new();
    input.open(|content| {
        if let Content::Text(reader) = content {
            reader.take(SizeLimit::TABLE.0).read_to_end(&mut bytes)?;
        }
        Ok(())
    })?;
    let place = input.shown.clone();
    let is_yaml = source::is_yaml(&input.name);
    if !is_yaml && !matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'[')) {
        return Ok(None);
    }
    let text = match decode(&bytes) {
        Ok(decoded) => decoded.text,
        Err(cause) => return Ok(Some(vec![(place, Err(cause.to_string()))])),
    };
    let first_line = |cause: &dyn std::fmt::Display| {
        cause.to_string().lines().next().unwrap_or_default().to_owned()
    };
    if is_yaml {
        let all = serde_saphyr::from_multiple::<Value>(&text);
        return Ok(Some(vec![(place, all.map(Value::from).map_err(|cause| first_line(&cause)))]));
    }
    let whole =
        serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Value>, _>>();
    let is_record =
        |line: &str| line.starts_with('{') && serde_json::from_str::<Value>(line).is_ok();
    if whole.is_ok() || !text.lines().any(is_record) {
        return Ok(Some(vec![(place, whole.map(Value::from).map_err(|cause| first_line(&cause)))]));
    }
    // A broken line of JSON Lines spoils no other.
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let document = |(number, line): (u64, &str)| {
        (
            format!("{place}, line {number}"),
            serde_json::from_str(line).map_err(|cause| first_line(&cause)),
        )
    };
    Ok(Some(lines.map(document).collect()))
}

/// The records in a list, or in the reply of OSV's API.
fn unwrapped((place, document): Document) -> Vec<Document> {
    let mut list = match document {
        Ok(Value::Array(list)) => list,
        Ok(mut reply) if reply["vulns"].is_array() => vec![reply["vulns"].take()],
        other => return vec![(place, other)],
    };
    if list.len() == 1 {
        return unwrapped((place, Ok(list.remove(0))));
    }
    (1..)
        .zip(list)
        .flat_map(|(number, item): (u64, _)| {
            unwrapped((format!("{place}, record {number}"), Ok(item)))
        })
        .collect()
}

fn scan_table(input: &DataFile, rows: &mut Vec<Row>) -> Result<(), FileError> {
    let selection = Selection { columns: None, values: None, is_header: &table::is_header };
    container::scan(input, &selection, &mut |RawRow { place, cells, .. }| {
        rows.push((
            format!("{}, row {}", input.shown, place.row),
            cells.map_err(|cause| cause.to_string()),
        ));
        Ok(ControlFlow::Continue(()))
    })
}
