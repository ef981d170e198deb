//! An answer that another program wrote.

mod field;
pub mod reply;
pub mod value;

use flawlab_core::generator::{Reply, Stop};
use flawlab_core::read::{self, Ending};
use flawlab_core::{Answer, Outcome, Task};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::ask::answer_from;
pub use field::Field;

#[derive(Debug, Clone, Default, Serialize)]
pub struct External {
    pub id: String,
    pub task: Option<Task>,
    pub repeat: Option<u32>,
    pub model: Option<String>,
    pub variant: Option<String>,
    /// The fields as they were given.
    pub given: Answer,
    /// Set where more than the text is known of the reply, such as why it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Reply>,
}

/// Gives the cell that holds a field, with the name of its column.
pub struct Cells<'a>(pub &'a dyn Fn(Field) -> Option<(&'a str, &'a Value)>);

impl Cells<'_> {
    fn read<T>(
        &self,
        field: Field,
        expected: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let is_text = matches!(field, Field::Text | Field::Description | Field::Variant);
        let is_absent = if is_text { value::is_blank } else { value::is_missing };
        let Some((column, cell)) = self.0(field).filter(|(_, cell)| !is_absent(cell)) else {
            return Ok(None);
        };
        let invalid = || format!("`{column}` is {:.60}, not {expected}", cell.to_string());
        read(cell).map(Some).ok_or_else(invalid)
    }

    fn text(&self, field: Field) -> Option<String> {
        value::text(self.0(field)?.1)
    }
}

impl External {
    /// Reads a record whose keys are the names of the fields, with no other record to go by.
    pub fn parse(record: &Map<String, Value>) -> Result<Self, String> {
        let id = id_of(record).ok_or("the answer has no `id`")?;
        let cell = |field: Field| Some((field.name(), record.get(field.name())?));
        let mut external = Self::from_cells(id, &Cells(&cell))?;
        let given = &mut external.given;
        if let Some(reason) = failure_in(record).filter(|_| given.outcome == Outcome::Answered) {
            (given.outcome, given.reason) = (Outcome::Error, Some(reason));
        }
        let number = |field| value::number(cell(field)?.1);
        let has_class_name = record.get("label").is_some_and(value::is_class_name);
        let confidence = match given.score {
            Some(score) => Some(score).filter(|_| has_class_name),
            None => number(Field::Confidence),
        };
        if let Some((label, sure @ 0.5..=1.0)) = given.label.zip(confidence) {
            given.score = Some(value::toward(label, sure));
        }
        given.score = given.score.or_else(|| number(Field::Logit).map(value::sigmoid));
        Ok(external)
    }

    pub fn from_cells(id: String, cells: &Cells<'_>) -> Result<Self, String> {
        const LINES: &str = "a list of line numbers from 1";
        let outcome = |cell: &Value| {
            serde_json::from_value(value::text(cell)?.trim().to_lowercase().into()).ok()
        };
        let task = |cell: &Value| Task::from_name(&cell.as_str()?.trim().to_lowercase());
        let mut reply = cells.0(Field::Text).and_then(|(_, cell)| reply::from_server(cell));
        let text = match &reply {
            Some(reply) => Some(reply.text.clone()),
            None => cells.read(Field::Text, "text", reply::text)?,
        };
        let mut given = Answer {
            outcome: cells
                .read(Field::Outcome, "an outcome such as refused", outcome)?
                .unwrap_or_default(),
            reason: cells.text(Field::Reason),
            label: cells.read(Field::Label, "1 or 0", value::label)?,
            score: cells.read(
                Field::Score,
                "a finite number or the scores of two classes",
                value::score,
            )?,
            severity: cells.read(
                Field::Severity,
                "low, medium, high or a CVSS score",
                value::severity,
            )?,
            lines: cells.read(Field::Lines, LINES, value::lines)?,
            ranking: cells.read(Field::Ranking, LINES, value::lines)?,
            description: cells.read(Field::Description, "text", value::text)?,
            code: cells.text(Field::Code),
            text,
            ..Answer::default()
        };
        if let Some(reply) = &mut reply {
            if let [yes, no] = std::mem::take(&mut reply.log_probs)[..] {
                given.score.get_or_insert(value::sigmoid(yes - no));
            }
            if let Stop::Failed(cause) = &reply.stop {
                (given.outcome, given.reason) = (Outcome::Error, Some(cause.clone()));
            }
        }
        let unfinished =
            || reply::unfinished(given.text.as_deref(), &cells.text(Field::FinishReason)?);
        Ok(Self {
            id,
            task: cells.read(Field::Task, "detect, assess, locate, describe or complete", task)?,
            repeat: cells.read(Field::Repeat, "a whole number", value::whole_number)?,
            model: cells.text(Field::Model),
            variant: cells.read(Field::Variant, "text", value::text)?,
            reply: reply.or_else(unfinished),
            given,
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
            (Outcome::Answered, _) if is_bare && self.reply.is_some() => {
                self.read_reply(task, code)
            }
            (Outcome::Answered, Some(text)) if is_bare => {
                read::answer(task, text, Ending::Finished, code)
            }
            (Outcome::Answered, _) if self.has_field_for(task) => answer,
            (Outcome::Answered, _) => Answer::failed(
                Outcome::Unparsable,
                format!(
                    "it holds no `{}` and no `text` to answer {task} with",
                    Field::answering(task).name()
                ),
            ),
            (outcome, _) => Answer { outcome, reason: given.reason.clone(), ..Answer::default() },
        };
        Answer {
            text: given.text.clone(),
            score: given.score.filter(|_| task == Task::Detect),
            ..answer
        }
    }

    fn read_reply(&self, task: Task, code: &str) -> Answer {
        let reply = self.reply.clone().unwrap_or_default();
        Answer { seconds: None, ..answer_from(reply, false, task, code) }
    }
}

pub fn id_of(record: &Map<String, Value>) -> Option<String> {
    value::id(record.get("id")?)
}

/// The error that a record notes in place of an answer.
pub fn failure_in(record: &Map<String, Value>) -> Option<String> {
    let text = |name: &str| record.get(name).filter(|cell| !value::is_missing(cell));
    // An `error` of 0 or 1 says whether the verdict was wrong.
    let is_message = |cell: &&Value| value::number(cell).is_none() && value::label(cell).is_none();
    let is_failed = |status: &&str| {
        ["error", "failed", "failure", "timeout"].contains(&&*status.trim().to_lowercase())
    };
    let message =
        ["error", "error_message", "exception"].into_iter().filter_map(text).find(is_message);
    let message = message.and_then(Value::as_str).filter(|message| !["-", "ok"].contains(message));
    message.or_else(|| text("status")?.as_str().filter(is_failed)).map(str::to_owned)
}
