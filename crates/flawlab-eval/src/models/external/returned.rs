//! What a function returned for one piece of code: a record of fields, or a bare value.

use flawlab_core::{Answer, Outcome, Task};
use serde_json::{Map, Value};

use super::answer::ExternalAnswer;
use super::field::Field;
use super::value;

/// The answer to `task` about `code`, with lines that count in `code`.
pub fn returned_answer(returned: &Value, task: Task, code: &str) -> Answer {
    let mut record = match returned {
        Value::Null => {
            return Answer::failed(Outcome::NotAnalysed, "it returned None, NaN or an infinity");
        }
        Value::Object(record) if !is_score_by_class(returned, record) => record.clone(),
        bare => Map::from_iter([(field_of(bare, task).name().to_owned(), bare.clone())]),
    };
    // A function answers by position, so an id of its own means nothing.
    record.insert(Field::Id.name().to_owned(), 0.into());
    match ExternalAnswer::parse(&record) {
        Ok(external) => external.answer(task, code),
        Err(error) => Answer::failed(Outcome::Unparsable, error.to_string()),
    }
}

/// Whether it is like `{"safe": 0.2, "vulnerable": 0.8}`.
fn is_score_by_class(returned: &Value, record: &Map<String, Value>) -> bool {
    record.keys().all(|key| Field::from_name(key).is_none())
        && value::class_scores(returned).is_some()
}

/// The field that a bare value stands for. Text that fits no field is read as a model's reply is.
fn field_of(bare: &Value, task: Task) -> Field {
    let field = Field::answering(task);
    let fits = match field {
        Field::Label if is_score(bare) => return Field::Score,
        Field::Label => value::label(bare).is_some(),
        Field::Severity => value::severity(bare).is_some(),
        Field::Lines => value::lines(bare).is_some_and(|lines| !lines.is_empty()),
        _ => true,
    };
    if bare.is_string() && !fits { Field::Text } else { field }
}

fn is_score(bare: &Value) -> bool {
    match bare {
        Value::String(_) => value::number(bare).is_some() && value::label(bare).is_none(),
        // This may be a verdict with its score, which must not pass for the logits of two classes.
        Value::Array(items)
            if items.iter().any(Value::is_i64) && items.iter().any(Value::is_f64) =>
        {
            false
        }
        _ => value::score(bare).is_some(),
    }
}
