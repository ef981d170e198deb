//! An answer that another program wrote.

use flawlab_core::read::{self, Ending};
use flawlab_core::{Answer, Outcome, Severity, Task};
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Debug, Clone, Default, Serialize)]
pub struct External {
    pub id: String,
    pub task: Option<Task>,
    pub repeat: Option<u32>,
    pub model: Option<String>,
    pub variant: Option<String>,
    /// The fields as they were given.
    pub given: Answer,
}

impl External {
    /// Values may be text where numbers are meant, as spreadsheets save them.
    pub fn parse(record: &Map<String, Value>) -> Result<Self, String> {
        fn field<T>(
            record: &Map<String, Value>,
            name: &str,
            expected: &str,
            read: impl Fn(&Value) -> Option<T>,
        ) -> Result<Option<T>, String> {
            let is_given = |value: &&Value| {
                !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty())
            };
            let invalid =
                |value: &Value| format!("`{name}` is {:.60}, not {expected}", value.to_string());
            record
                .get(name)
                .filter(is_given)
                .map(|value| read(value).ok_or_else(|| invalid(value)))
                .transpose()
        }
        let outcome =
            |value: &Value| serde_json::from_value(text(value)?.trim().to_lowercase().into()).ok();
        Ok(Self {
            id: id_of(record).ok_or("the answer has no `id`")?,
            task: field(record, "task", "detect, assess, locate, describe or complete", |value| {
                Task::from_name(value.as_str()?)
            })?,
            repeat: field(record, "repeat", "a whole number", whole_number)?,
            model: record.get("model").and_then(text),
            variant: field(record, "variant", "text", text)?,
            given: Answer {
                outcome: field(record, "outcome", "an outcome such as refused", outcome)?
                    .unwrap_or_default(),
                reason: record.get("reason").and_then(text),
                text: field(record, "text", "text", text)?,
                label: field(record, "label", "1 or 0", label)?,
                score: field(record, "score", "a finite number", number)?,
                severity: field(record, "severity", "low, medium, high or a CVSS score", severity)?,
                lines: field(record, "lines", "a list of line numbers from 1", lines)?,
                ranking: field(record, "ranking", "a list of line numbers from 1", lines)?,
                description: field(record, "description", "text", text)?,
                code: record.get("code").and_then(text),
                ..Answer::default()
            },
        })
    }

    /// Whether it has the field that answers `task`.
    pub fn has_field_for(&self, task: Task) -> bool {
        let given = &self.given;
        match task {
            Task::Detect => given.label.is_some() || given.score.is_some(),
            Task::Assess => given.severity.is_some(),
            Task::Locate => given.lines.is_some() || given.ranking.is_some(),
            Task::Describe => given.description.is_some(),
            Task::Complete => given.code.is_some(),
        }
    }

    pub fn is_for(&self, task: Task) -> bool {
        let has_no_field = || !Task::ALL.into_iter().any(|other| self.has_field_for(other));
        self.task.map_or_else(|| self.has_field_for(task) || has_no_field(), |named| named == task)
    }

    /// Whether its text gives the opposite verdict to its label, as when that is the ground truth.
    pub fn contradicts_itself(&self) -> bool {
        let (Some(label), Some(text)) = (self.given.label, &self.given.text) else { return false };
        read::answer(Task::Detect, text, Ending::Finished, "").label == Some(!label)
    }

    /// The answer to `task` about `code`. A field that is given counts before the text.
    pub fn answer(&self, task: Task, code: &str) -> Answer {
        let given = &self.given;
        let mut answer = Answer::default();
        match task {
            Task::Detect => answer.label = given.label,
            Task::Assess => answer.severity = given.severity,
            Task::Locate => {
                answer.lines = given.lines.clone().or(given.ranking.as_ref().map(|_| Vec::new()));
                answer.ranking = given.ranking.clone();
            }
            Task::Describe => answer.description = given.description.clone(),
            Task::Complete => answer.code = given.code.clone(),
        }
        let is_bare = answer == Answer::default();
        let answer = match (given.outcome, &given.text) {
            (Outcome::Answered, Some(text)) if is_bare => {
                read::answer(task, text, Ending::Finished, code)
            }
            (Outcome::Answered, _) if self.has_field_for(task) => answer,
            (Outcome::Answered, _) => {
                Answer::failed(Outcome::Unparsable, format!("it holds no answer to {task}"))
            }
            (outcome, _) => Answer { outcome, reason: given.reason.clone(), ..Answer::default() },
        };
        Answer {
            text: given.text.clone(),
            score: given.score.filter(|_| task == Task::Detect),
            ..answer
        }
    }
}

/// Data sets lose the blanks around their ids too.
pub fn id_of(record: &Map<String, Value>) -> Option<String> {
    Some(text(record.get("id")?)?.trim().to_owned()).filter(|id| !id.is_empty())
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    // Spreadsheets in much of the world write a decimal comma.
    let parsed = || value.as_str()?.trim().replace(',', ".").parse().ok();
    value.as_f64().or_else(parsed).filter(|number| number.is_finite())
}

fn whole_number(value: &Value) -> Option<u32> {
    number(value).filter(|&number| f64::from(number as u32) == number).map(|number| number as u32)
}

fn label(value: &Value) -> Option<bool> {
    match (whole_number(value), text(value)?.trim().to_lowercase().as_str()) {
        (Some(1), _) | (_, "true" | "yes" | "vulnerable") => Some(true),
        (Some(0), _) | (_, "false" | "no" | "safe") => Some(false),
        _ => None,
    }
}

fn severity(value: &Value) -> Option<Severity> {
    value.as_str().and_then(Severity::from_name).or_else(|| Severity::from_cvss(number(value)?))
}

fn lines(value: &Value) -> Option<Vec<u32>> {
    let line = |value: &Value| whole_number(value).filter(|&line| line > 0);
    match value {
        Value::Array(items) => items.iter().map(line).collect(),
        Value::String(list) => {
            let items = list.split(|c: char| c.is_whitespace() || "[],;".contains(c));
            items.filter(|item| !item.is_empty()).map(|item| line(&item.into())).collect()
        }
        single => Some(vec![line(single)?]),
    }
}
