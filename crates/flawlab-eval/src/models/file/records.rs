//! From a file's records to a table, with the wrapping of other programs taken off.

use flawlab_data::{Place, column_key, unpacked};
use serde_json::{Map, Value, json};

use super::error::AnswerFileError;
use super::names;
use super::table::{Row, Table};
use crate::models::external::{failure_in, reply, value};

/// Each column is compared with the data, so a file with more is refused.
const MAX_COLUMNS: usize = 500;

/// `is_column` tells the name of a column from the id of a sample.
pub fn to_table(
    mut records: Vec<(Place, Map<String, Value>)>,
    is_column: &dyn Fn(&str) -> bool,
) -> Result<Table, AnswerFileError> {
    if let [(place, only)] = &records[..]
        && let Some(rows) = rows_within(only, is_column)
    {
        records = (1..).zip(rows).map(|(row, cells)| (Place { row, ..*place }, cells)).collect();
    }
    let mut table = Table::default();
    for (place, cells) in records {
        let mut cells = flattened(unwrapped(cells));
        mark_failure(&mut cells);
        table.columns.extend(cells.keys().cloned());
        table.rows.push(Row { place, cells });
        if table.columns.len() > MAX_COLUMNS {
            return Err(AnswerFileError::TooManyColumns { limit: MAX_COLUMNS });
        }
    }
    Ok(table)
}

/// The rows of a file that is one JSON object: of a list for each column, or of an answer for each id.
fn rows_within(
    object: &Map<String, Value>,
    is_column: &dyn Fn(&str) -> bool,
) -> Option<Vec<Map<String, Value>>> {
    if object.keys().any(|name| is_column(name)) {
        let lists: Vec<_> =
            object.iter().filter_map(|(name, list)| Some((name, list.as_array()?))).collect();
        let length = lists.first().map(|(_, list)| list.len())?;
        let has_one_id = object.iter().any(|(name, cell)| names::is_id(name) && !cell.is_array());
        let row = |at: usize| {
            lists.iter().map(|(name, list)| ((*name).clone(), list[at].clone())).collect()
        };
        let is_table =
            !has_one_id && length > 2 && lists.iter().all(|(_, list)| list.len() == length);
        return is_table.then(|| (0..length).map(row).collect());
    }
    let row = |(id, answer): (&String, &Value)| {
        let mut row = match answer {
            Value::Object(members) => {
                members.iter().map(|(name, cell)| (column_key(name), cell.clone())).collect()
            }
            _ => Map::from_iter([("prediction".to_owned(), answer.clone())]),
        };
        row.entry("id").or_insert_with(|| id.as_str().into());
        row
    };
    (object.len() > 2).then(|| object.iter().map(row).collect())
}

/// Puts the reply or the result into one cell, where a program spreads it over a row.
fn unwrapped(mut cells: Map<String, Value>) -> Map<String, Value> {
    for cell in cells.values_mut() {
        // A table holds a server's body or a pipeline's list as text.
        let nested = unpacked(cell);
        if cell.is_string() && !nested.is_string() && is_reply(&nested) {
            *cell = nested.into_owned();
        }
    }
    // These are Ollama's and Anthropic's names for it.
    if let Some(reason) = cells.get("done_reason").or(cells.get("stop_reason")).cloned() {
        cells.entry("finish_reason").or_insert(reason);
    }
    let has = |name: &str, is: fn(&Value) -> bool| cells.get(name).is_some_and(is);
    if cells.contains_key("custom_id")
        && (has("response", Value::is_object) || has("error", Value::is_object))
    {
        // The `id` of a line of OpenAI's batch output names the request, and no sample.
        cells.retain(|name, cell| {
            name != "id" || !cell.as_str().is_some_and(|id| id.contains("batch_req"))
        });
        if let Some(error) = cells.remove("error").filter(Value::is_object) {
            cells.insert("response".into(), json!({"status_code": 400, "body": {"error": error}}));
        }
    } else if has("choices", |choices| choices[0].get("message").is_some()) {
        let body = json!({"choices": cells.remove("choices"), "usage": cells.remove("usage")});
        cells.insert("response".into(), body);
    } else if let (Some(Value::Array(labels)), Some(Value::Array(scores))) =
        (cells.get("labels"), cells.get("scores"))
    {
        // A zero-shot pipeline lists its classes from the likeliest down.
        let classes =
            labels.iter().zip(scores).map(|(label, score)| json!({"label": label, "score": score}));
        cells.insert("scores".into(), classes.collect());
        cells.remove("labels");
    }
    cells
}

fn is_reply(nested: &Value) -> bool {
    reply::text(nested).is_some() || reply::from_server(nested).is_some()
}

/// The members of any other object become columns such as `prediction.label`.
fn flattened(cells: Map<String, Value>) -> Map<String, Value> {
    let mut flat = Map::new();
    for (name, cell) in cells {
        let is_one_value =
            cell.is_object() && (is_reply(&cell) || value::class_scores(&cell).is_some());
        match cell {
            Value::Object(members) if !is_one_value && members.len() < MAX_COLUMNS / 10 => {
                let named = |(key, member): (String, Value)| {
                    (format!("{name}.{}", column_key(&key)), member)
                };
                flat.extend(members.into_iter().map(named));
            }
            cell => {
                flat.insert(name, cell);
            }
        }
    }
    flat
}

/// A row that notes an error holds no answer, whatever default was written beside it.
fn mark_failure(cells: &mut Map<String, Value>) {
    if !cells.contains_key("outcome")
        && let Some(reason) = failure_in(cells)
    {
        cells.insert("outcome".into(), "not_analysed".into());
        cells.insert("reason".into(), reason.into());
    }
}
