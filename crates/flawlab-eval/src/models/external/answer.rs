//! From the fields of a record to the answer to one task.

use std::collections::BTreeMap;

use flawlab_core::generator::{Reply, Stop};
use flawlab_core::{Answer, Outcome, Task, sigmoid};
use flawlab_tasks::read::Ending;
use flawlab_tasks::{read_reply, read_text, spec};
use serde::Serialize;
use serde_json::{Map, Value};

use super::cells::{FieldCells, InvalidCell};
use super::field::Field;
use super::{reply, value};

/// Why a line of a program's output is no answer.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("the answer has no `id`")]
    NoId,
    #[error(transparent)]
    InvalidCell(#[from] InvalidCell),
}

/// An answer as another program gave it, which may serve several tasks.
///
/// Its serialised form is hashed into a run's identity, so a new field must be left out when empty.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ExternalAnswer {
    pub id: String,
    /// The one task that it answers, if it names one.
    pub task: Option<Task>,
    pub repeat: Option<u32>,
    pub model: Option<String>,
    pub variant: Option<String>,
    /// The fields as they were given.
    pub given: Answer,
    /// The whole reply, if more than its text is known, such as why it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Reply>,
    /// The text of each [`Field::TaskSpecific`] that was given, by the field's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub task_specific: BTreeMap<&'static str, String>,
}

impl ExternalAnswer {
    /// Reads a record whose keys are the names of the fields, with no other record to go by.
    pub fn parse(record: &Map<String, Value>) -> Result<Self, RecordError> {
        let id = id_of(record).ok_or(RecordError::NoId)?;
        let find = |field: Field| Some((field.name(), record.get(field.name())?));
        let cells = FieldCells { find: &find };
        let mut external = Self::from_cells(id, &cells)?;
        let given = &mut external.given;
        if given.outcome == Outcome::Answered
            && let Some(reason) = failure_in(record)
        {
            given.outcome = Outcome::Error;
            given.reason = Some(reason);
        }
        let number = |field| value::number(cells.cell(field)?);
        // Beside the name of a class, a classifier's score is its confidence in that class.
        let has_class_name = cells.cell(Field::Label).is_some_and(value::is_class_name);
        let confidence = match given.score {
            Some(score) if has_class_name => Some(score),
            Some(_) => None,
            None => number(Field::Confidence),
        };
        if let Some((label, confidence @ 0.5..=1.0)) = given.label.zip(confidence) {
            given.score = Some(value::toward(label, confidence));
        }
        given.score = given.score.or_else(|| number(Field::Logit).map(sigmoid));
        Ok(external)
    }

    /// Reads a record that has nothing but `cell`, which stands in `column` and holds `field`.
    pub fn from_cell(field: Field, column: &str, cell: &Value) -> Result<Self, InvalidCell> {
        let find = |wanted| (wanted == field).then_some((column, cell));
        Self::from_cells(String::new(), &FieldCells { find: &find })
    }

    /// Reads every field but a confidence and a logit, whose meaning depends on other cells.
    pub fn from_cells(id: String, cells: &FieldCells<'_>) -> Result<Self, InvalidCell> {
        let mut reply = cells.cell(Field::Text).and_then(reply::from_server);
        let text = match &reply {
            Some(reply) => Some(reply.text.clone()),
            None => cells.parse(Field::Text, reply::text)?,
        };
        let mut given = Answer {
            outcome: cells.parse(Field::Outcome, value::outcome)?.unwrap_or_default(),
            reason: cells.text(Field::Reason),
            label: cells.parse(Field::Label, value::label)?,
            score: cells.parse(Field::Score, value::score)?,
            severity: cells.parse(Field::Severity, value::severity)?,
            lines: cells.parse(Field::Lines, value::lines)?,
            ranking: cells.parse(Field::Ranking, value::lines)?,
            description: cells.parse(Field::Description, value::text)?,
            code: cells.text(Field::Code),
            text,
            ..Answer::default()
        };
        if let Some(reply) = &mut reply {
            if let [yes, no] = std::mem::take(&mut reply.log_probs)[..] {
                given.score.get_or_insert(sigmoid(yes - no));
            }
            if let Stop::Failed(cause) = &reply.stop {
                given.outcome = Outcome::Error;
                given.reason = Some(cause.clone());
            }
        }
        let unfinished =
            || reply::unfinished(given.text.as_deref(), &cells.text(Field::FinishReason)?);
        let task_specific = Field::task_specific().filter_map(|field| {
            let cell = cells.cell(field).filter(|cell| !value::is_missing(cell))?;
            Some((field.name(), value::as_reply(cell)))
        });
        Ok(Self {
            id,
            task: cells.parse(Field::Task, value::task)?,
            repeat: cells.parse(Field::Repeat, value::whole_number)?,
            model: cells.text(Field::Model),
            variant: cells.parse(Field::Variant, value::text)?,
            reply: reply.or_else(unfinished),
            task_specific: task_specific.collect(),
            given,
        })
    }

    /// Whether it has the field that answers `task`, or one that can stand in for that field.
    fn has_field_for(&self, task: Task) -> bool {
        let given = &self.given;
        match Field::answering(task) {
            Field::Label => given.label.is_some() || given.score.is_some(),
            Field::Severity => given.severity.is_some(),
            Field::Lines => given.lines.is_some() || given.ranking.is_some(),
            Field::Description => given.description.is_some(),
            Field::Code => given.code.is_some(),
            field => {
                self.task_specific.contains_key(field.name())
                    || spec(task).reply_text(given).is_some()
            }
        }
    }

    /// Whether a field shows which task it answers. `code` does not, since it may be the question.
    pub fn has_answer_field(&self) -> bool {
        Task::iter().any(|task| self.has_field_for(task) && Field::answering(task) != Field::Code)
    }

    /// Whether it answers `task`. One that neither names a task nor shows one answers them all.
    pub fn is_for(&self, task: Task) -> bool {
        match self.task {
            Some(named) => named == task,
            None => self.has_field_for(task) || !self.has_answer_field(),
        }
    }

    /// Whether its text gives the opposite verdict to its label, as when that is the ground truth.
    pub fn contradicts_itself(&self) -> bool {
        let (Some(label), Some(text)) = (self.given.label, &self.given.text) else { return false };
        read_text(Task::Detect, text, Ending::Finished, "").label == Some(!label)
    }

    /// The answer to `task` about `code`. A field that is given counts before the text.
    pub fn answer(&self, task: Task, code: &str) -> Answer {
        let given = &self.given;
        let field = Field::answering(task);
        let score = given.score.filter(|_| field == Field::Label);
        let answer = if given.outcome != Outcome::Answered {
            Answer { outcome: given.outcome, reason: given.reason.clone(), ..Answer::default() }
        } else if let Some(answer) = self.answer_in_field(task, code) {
            answer
        } else if let Some(reply) = &self.reply {
            Answer { seconds: None, ..read_reply(task, reply.clone(), code) }
        } else if let Some(text) = &given.text {
            read_text(task, text, Ending::Finished, code)
        } else if score.is_some() {
            Answer::default()
        } else {
            let reason =
                format!("it holds no `{}` and no `text` to answer {task} with", field.name());
            Answer::failed(Outcome::Unparsable, reason)
        };
        Answer { text: given.text.clone().or(answer.text), score, ..answer }
    }

    /// The answer in the field that answers `task`, if that field was given.
    fn answer_in_field(&self, task: Task, code: &str) -> Option<Answer> {
        let given = &self.given;
        let mut answer = Answer::default();
        match Field::answering(task) {
            Field::Label => answer.label = Some(given.label?),
            Field::Severity => answer.severity = Some(given.severity?),
            Field::Description => answer.description = Some(given.description.clone()?),
            Field::Code => answer.code = Some(given.code.clone()?),
            Field::Lines if self.has_field_for(task) => {
                // A ranking alone flags no line.
                answer.lines = Some(given.lines.clone().unwrap_or_default());
                answer.ranking = given.ranking.clone();
            }
            Field::Lines => return None,
            field => match self.task_specific.get(field.name()) {
                Some(text) => answer = read_text(task, text, Ending::Finished, code),
                // A function of a library's user fills in the task's own field of `Answer`.
                None if self.has_field_for(task) => answer = given.clone(),
                None => return None,
            },
        }
        Some(answer)
    }
}

/// The `id` of a record as text, whether it was written as text or as a number.
pub fn id_of(record: &Map<String, Value>) -> Option<String> {
    value::id(record.get("id")?)
}

/// The error that a record notes in place of an answer.
pub fn failure_in(record: &Map<String, Value>) -> Option<String> {
    let cell = |name: &str| record.get(name).filter(|cell| !value::is_missing(cell));
    // An `error` of 0 or 1 says whether the verdict was wrong.
    let is_message = |cell: &&Value| value::number(cell).is_none() && value::label(cell).is_none();
    let is_failed = |status: &&str| {
        ["error", "failed", "failure", "timeout"].contains(&&*status.trim().to_lowercase())
    };
    let message =
        ["error", "error_message", "exception"].into_iter().filter_map(cell).find(is_message);
    let message = message.and_then(Value::as_str).filter(|message| !["-", "ok"].contains(message));
    message.or_else(|| cell("status")?.as_str().filter(is_failed)).map(str::to_owned)
}
