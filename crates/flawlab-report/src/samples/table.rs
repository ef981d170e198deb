//! The columns and rows of the table of answers.

use std::collections::HashMap;

use flawlab_core::{Answer, Outcome, Task};
use flawlab_run::{Case, Run};
use flawlab_score::{MarkedAnswer, Report, Scored, answers_behind};
use flawlab_tasks::scoring::detection::DEFAULT_THRESHOLD;
use flawlab_tasks::spec;
use serde_json::{Value, json};

/// What the cells of a column hold, where they are not null.
#[derive(Clone, Copy)]
pub enum CellType {
    Text,
    Integer,
    Float,
    /// The type depends on the task.
    ByTask,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    pub cell_type: CellType,
}

const fn column(name: &'static str, cell_type: CellType) -> Column {
    Column { name, cell_type }
}

const COLUMNS: [Column; 13] = [
    column("id", CellType::Text),
    column("name", CellType::Text),
    column("model", CellType::Text),
    column("task", CellType::Text),
    column("variant", CellType::Text),
    column("repeat", CellType::Integer),
    column("outcome", CellType::Text),
    column("truth", CellType::ByTask),
    column("answer", CellType::ByTask),
    column("score", CellType::Float),
    column("pair", CellType::Text),
    column("group", CellType::Integer),
    column("text", CellType::Text),
];
/// This follows the others in a report on several data sets, whose ids may be the same.
const DATA: Column = column("data", CellType::Text);

/// These follow in a report on completions that were tested.
const TESTS: [Column; 2] =
    [column("tests", CellType::Text), column("test_failure", CellType::Text)];

pub struct Table {
    pub columns: Vec<Column>,
    /// Each row has a cell for each column.
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// The answers behind each result, in the order of the data.
    pub fn of(report: &Report, runs: &[Run]) -> Self {
        let results = &report.results;
        let names_data = results.iter().any(|result| result.data_hash != results[0].data_hash);
        let has_tests = runs.iter().any(Run::has_tests);
        let mut rows = Vec::new();
        for result in results {
            let cases = runs.get(result.run_index).into_iter().flat_map(|run| &run.cases);
            let positions: HashMap<_, usize> = cases.map(|case| &case.sample.id).zip(0..).collect();
            let mut answers = answers_behind(result, runs);
            answers.sort_by_cached_key(|marked| positions.get(&marked.case.sample.id));
            for marked in &answers {
                let Some(mut row) = row(result, marked) else { continue };
                row.extend(names_data.then(|| json!(result.data)));
                if has_tests {
                    let tested = marked
                        .answer
                        .and_then(|answer| answer.tested.as_ref())
                        .map(|tested| &tested.result);
                    row.extend([
                        json!(tested.map(|it| it.outcome)),
                        json!(tested.map(|it| &it.failure)),
                    ]);
                }
                rows.push(row);
            }
        }
        let columns = COLUMNS.into_iter().chain(names_data.then_some(DATA));
        Self { columns: columns.chain(TESTS.into_iter().filter(|_| has_tests)).collect(), rows }
    }
}

/// The cells of [`COLUMNS`]. A question that is yet to be asked has no row.
fn row(result: &Scored, marked: &MarkedAnswer<'_>) -> Option<Vec<Value>> {
    let (outcome, case, task) = (marked.outcome?, marked.case, result.task);
    let scored = marked.as_read.as_ref().filter(|_| outcome == Outcome::Answered);
    Some(vec![
        json!(case.sample.id),
        json!(result.name),
        json!(result.model),
        json!(task),
        json!(result.variant),
        json!(marked.repeat),
        json!(outcome),
        truth(task, case, scored),
        scored.map_or(Value::Null, |answer| field_for(task, answer.clone())),
        json!(scored.and_then(|answer| answer.score)),
        json!(case.sample.pair),
        json!(case.group),
        json!(marked.answer?.text),
    ])
}

/// Flaw lines that normalising removed are left out, as they are in the scores.
fn truth(task: Task, case: &Case, answer: Option<&Answer>) -> Value {
    let truth = spec(task).truth_beside(&case.sample, answer.unwrap_or(&Answer::default()));
    let Some(mut truth) = truth else { return Value::Null };
    if let Some(lines) = &mut truth.lines {
        lines.retain(|line| case.line_map.binary_search(line).is_ok());
    }
    field_for(task, truth)
}

/// The field of `answer` that answers `task`, as answer files have it.
fn field_for(task: Task, mut answer: Answer) -> Value {
    answer.label = answer.label.or(answer.score.map(|score| score >= DEFAULT_THRESHOLD));
    json!(answer)[spec(task).answer_field()].take()
}

/// A cell in a file that has no lists. A list is written as JSON, and null gives `None`.
pub fn as_text(cell: &Value) -> Option<String> {
    match cell {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
