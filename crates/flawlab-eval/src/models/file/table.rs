//! The rows of an answer file, with the wrapping of other programs taken off.

use std::collections::BTreeSet;
use std::path::Path;

use flawlab_data::{Limits, Place, column_key, unpacked};
use serde_json::{Map, Value, json};

use super::conventions;
use super::map::AnswerMap;
use super::names::{self, Role};
use crate::EvalError;
use crate::models::external::{reply, value};

/// Each column is held against the data, so a file with more is refused.
const MAX_COLUMNS: usize = 500;

pub struct Row {
    pub place: Place,
    pub cells: Map<String, Value>,
}

impl Row {
    /// The cell, unless it is blank.
    pub fn get(&self, column: &str) -> Option<&Value> {
        self.cells.get(column).filter(|cell| !value::is_blank(cell))
    }
}

#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    pub columns: BTreeSet<String>,
}

impl Table {
    pub fn read(path: &Path, limits: &Limits, map: &AnswerMap) -> Result<Self, EvalError> {
        let is_column =
            |name: &str| names::is_usual(name) || (map.uses(name) && !names::is_made_up(name));
        let mut table = Self::default();
        let mut records = flawlab_data::read_predictions(path, limits, &is_column)?;
        if let [(place, only)] = &records[..]
            && let Some(rows) = rows_within(only, &is_column)
        {
            records =
                (1..).zip(rows).map(|(row, cells)| (Place { row, ..*place }, cells)).collect();
        }
        for (place, cells) in records {
            let mut cells = flattened(unwrapped(cells));
            conventions::mark_failure(&mut cells);
            table.columns.extend(cells.keys().cloned());
            table.rows.push(Row { place, cells });
            if table.columns.len() > MAX_COLUMNS {
                let cause =
                    format!("it has more than {MAX_COLUMNS} columns; give each answer a row");
                return Err(EvalError::Usage(format!("{}: {cause}", path.display())));
            }
        }
        table.join_class_scores(map);
        Ok(table)
    }

    pub fn cells<'a>(&'a self, column: &'a str) -> impl Iterator<Item = &'a Value> + Clone {
        self.rows.iter().filter_map(move |row| row.get(column))
    }

    /// Makes one column of `prob_0` and `prob_1`, under the second name. A probability of being safe
    /// that stands alone becomes such a pair too.
    fn join_class_scores(&mut self, map: &AnswerMap) {
        let number = |row: &Row, column: &str| value::number(row.get(column)?);
        let is_score = |column: &&String| {
            let mut numbers = self.cells(column).map(value::number);
            names::role(column) != Role::Detail
                && numbers.clone().all(|number| number.is_some())
                && numbers.any(|number| number.is_some_and(|number| number.fract() != 0.0))
        };
        let scores: Vec<_> = self.columns.iter().filter(is_score).cloned().collect();
        for safe in scores.iter().filter(|column| !map.uses(column)) {
            let is_partner = |other: &&String| match names::is_made_up(safe) {
                true => {
                    *other > safe
                        && self.rows.iter().all(|row| {
                            let both = number(row, safe).zip(number(row, other));
                            both.is_some_and(|(first, second)| (first + second - 1.0).abs() < 0.02)
                        })
                }
                false => {
                    !names::is_of_safe_class(other)
                        && names::without_class(other) == names::without_class(safe)
                }
            };
            let partner = scores.iter().find(is_partner);
            if !(names::is_of_safe_class(safe) || names::is_made_up(safe) && partner.is_some()) {
                continue;
            }
            for row in &mut self.rows {
                let Some(of_safe) = number(row, safe) else { continue };
                let rest = if (0.0..=1.0).contains(&of_safe) { 1.0 - of_safe } else { 0.0 };
                let other = partner.and_then(|partner| number(row, partner)).unwrap_or(rest);
                row.cells.remove(safe);
                row.cells.insert(partner.unwrap_or(safe).clone(), json!([of_safe, other]));
            }
            if partner.is_some() {
                self.columns.remove(safe);
            }
        }
    }
}

/// The rows of a file that is one JSON object: of a list for each column, or of an answer for each id.
fn rows_within(
    object: &Map<String, Value>,
    is_column: &dyn Fn(&str) -> bool,
) -> Option<Vec<Map<String, Value>>> {
    if object.keys().any(|name| is_column(name)) {
        let lists: Vec<_> =
            object.iter().filter_map(|(name, list)| Some((name, list.as_array()?))).collect();
        let length = lists.first()?.1.len();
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
            cell => _ = flat.insert(name, cell),
        }
    }
    flat
}
