//! One column of an answer file, read as answers to one task and held against the truth.

use std::cell::OnceCell;

use flawlab_core::{Answer, Outcome, Sample, Task};
use rayon::prelude::*;
use serde_json::Value;

use super::names::{self, Role, Subject};
use super::samples::squeezed;
use super::table::Row;
use crate::models::external::{Cells, External, Field, reply, value};

/// A row, and the sample that it is about if the data has it.
#[derive(Clone, Copy)]
pub struct Matched<'a> {
    pub row: &'a Row,
    pub sample: Option<&'a Sample>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The answer itself, such as a label or a list of lines.
    Value,
    Text,
    Score,
}

/// What a cell says, in a form that can be compared.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reading {
    Blank,
    Unread,
    /// The model refused, or the reply did not end.
    Failed,
    Says(String),
}

impl Reading {
    pub fn of(task: Task, answer: &Answer) -> Self {
        let flagged = || answer.score.map(|score| score >= 0.5);
        let said = match task {
            Task::Detect => answer.label.or_else(flagged).map(|label| label.to_string()),
            Task::Assess => answer.severity.map(|rating| rating.name().to_owned()),
            Task::Locate => answer.lines.clone().map(|mut lines| {
                lines.sort_unstable();
                format!("{lines:?}")
            }),
            Task::Describe => answer.description.as_deref().map(|text| {
                // A reference is often saved in lower case, or split into tokens.
                text.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
            }),
            Task::Complete => answer.code.as_deref().or(answer.text.as_deref()).map(squeezed),
        };
        match answer.outcome {
            Outcome::Answered | Outcome::Unparsable => said.map_or(Self::Unread, Self::Says),
            _ => Self::Failed,
        }
    }

    fn truth(task: Task, sample: Option<&Sample>) -> Self {
        let Some(sample) = sample.filter(|sample| task != Task::Complete && sample.has_truth(task))
        else {
            return Self::Blank;
        };
        let truth = Answer {
            label: sample.label,
            severity: sample.rating(),
            lines: Some(sample.lines.clone()),
            description: sample.description.clone(),
            ..Answer::default()
        };
        Self::of(task, &truth)
    }
}

/// How a column compares with the truth, in rows where both have something.
#[derive(Debug, Clone, Copy, Default)]
pub struct Agreement {
    pub same: usize,
    pub different: usize,
    pub unread: usize,
}

impl Agreement {
    fn of<'r>(pairs: impl Iterator<Item = (&'r Reading, &'r Reading)>) -> Self {
        let mut counts = Self::default();
        for pair in pairs {
            match pair {
                (Reading::Blank, _) | (_, Reading::Blank | Reading::Unread | Reading::Failed) => {}
                (Reading::Unread, _) => counts.unread += 1,
                (one, other) if one == other => counts.same += 1,
                _ => counts.different += 1,
            }
        }
        counts
    }

    pub fn rows(self) -> usize {
        self.same + self.different + self.unread
    }

    pub fn is_exact(self) -> bool {
        self.same > 0 && self.same == self.rows()
    }

    /// Whether it is right wherever it can be read.
    pub fn is_never_wrong(self) -> bool {
        self.same > 0 && self.different == 0
    }

    /// A copy of the truth stays this close when some of the data's labels were corrected since.
    pub fn is_close(self) -> bool {
        self.same > 0 && self.different * 10 <= self.same + self.different
    }
}

pub struct Column<'a> {
    pub name: &'a str,
    pub role: Role,
    pub form: Form,
    pub task: Task,
    pub rows: &'a [Matched<'a>],
    readings: OnceCell<Vec<Reading>>,
}

impl<'a> Column<'a> {
    pub fn new(name: &'a str, form: Form, task: Task, rows: &'a [Matched<'a>]) -> Self {
        Self { name, role: names::role(name), form, task, rows, readings: OnceCell::new() }
    }

    /// `None` if the column cannot answer `task`. With `is_only_task`, a column need not name it.
    pub fn candidate(
        name: &'a str,
        task: Task,
        is_only_task: bool,
        rows: &'a [Matched<'a>],
    ) -> Option<Self> {
        let mut column = Self::new(name, Form::Value, task, rows);
        column.form = column.form_of_cells(is_only_task)?;
        // Only a model gives a server's reply or a score for each class.
        let is_models = |cell: &Value| match column.form {
            Form::Text => reply::from_server(cell).is_some() || cell["role"] == "assistant",
            _ => value::class_scores(cell)
                .is_some_and(|classes| classes.iter().any(|(name, _)| name.is_some())),
        };
        if column.cells().any(is_models) {
            column.role = Role::Prediction;
        } else if column.form == Form::Text
            && column.role == Role::Detail
            && column.cells().all(Value::is_array)
        {
            // The last turn of a conversation may be the model's, or the reply that the data wants.
            column.role = Role::Either;
        }
        Some(column).filter(|column| column.role != Role::Detail)
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a Value> + Clone + use<'a> {
        let name = self.name;
        self.rows.iter().filter_map(move |matched| matched.row.get(name))
    }

    fn form_of_cells(&self, is_only_task: bool) -> Option<Form> {
        let (task, subject) = (self.task, names::subject(self.name));
        let mut cells = self.cells().filter(|cell| !value::is_missing(cell)).peekable();
        cells.peek()?;
        let all = |is: &dyn Fn(&Value) -> bool| cells.clone().all(is);
        let most = |is: &dyn Fn(&Value) -> bool| {
            cells.clone().filter(|cell| is(cell)).count() * 2 > cells.clone().count()
        };
        let is_label = |cell: &Value| value::label(cell).is_some();
        let is_score = |cell: &Value| value::score(cell).is_some();
        let is_text = |cell: &Value| {
            reply::from_server(cell).is_some()
                || (value::number(cell).is_none()
                    && value::class_scores(cell).is_none()
                    && reply::text(cell).is_some())
        };
        let may_be_text = matches!(subject, Subject::Text | Subject::Any)
            || (subject == Subject::Label && self.role != Role::Either)
            || (subject == Subject::Of(task) && self.role == Role::Prediction);
        let is_general = matches!(subject, Subject::Text | Subject::Label | Subject::Any);
        // A label or a class's number would pass for a CVSS score or a line.
        let is_class = |cell: &Value| {
            is_label(cell) || value::whole_number(cell).is_some_and(|number| number <= 2)
        };
        let is_ours =
            subject == Subject::Of(task) || (is_general && is_only_task && !all(&is_class));
        let holds_values = match task {
            Task::Detect => is_general && all(&is_label),
            Task::Assess => {
                is_ours && all(&|cell| value::severity(cell).is_some()) && !all(&is_class)
            }
            Task::Locate => is_ours && all(&|cell| value::lines(cell).is_some()),
            Task::Describe => {
                subject == Subject::Of(task) || (is_ours && subject == Subject::Label)
            }
            Task::Complete => subject == Subject::Of(task),
        };
        let holds_scores =
            task == Task::Detect && (subject == Subject::Score || is_general) && most(&is_score);
        let is_class_number =
            |cell: &Value| value::number(cell).is_some_and(|number| number.fract() == 0.0);
        if self.name == "text" {
            Some(Form::Text)
        } else if self.name == "score" {
            (task == Task::Detect).then_some(Form::Score)
        } else if holds_values {
            Some(Form::Value)
        } else if holds_scores
            && (subject == Subject::Score
                || cells.clone().any(|cell| is_score(cell) && !is_class_number(cell)))
        {
            Some(Form::Score)
        } else if may_be_text
            && self.name != Field::answering(task).name()
            && cells.clone().any(is_text)
            && all(&|cell| reply::text(cell).is_some() || is_text(cell))
        {
            Some(Form::Text)
        } else {
            // A bad value in a column that should be the answer is reported with its row.
            let is_named = self.role == Role::Prediction
                && if task == Task::Detect {
                    is_general && (is_only_task || most(&is_label)) && all(&is_class_number)
                } else {
                    subject == Subject::Of(task) && !all(&is_class)
                };
            (is_named || self.name == Field::answering(task).name()).then_some(Form::Value)
        }
    }

    pub fn field(&self) -> Field {
        match self.form {
            Form::Value => Field::answering(self.task),
            Form::Text => Field::Text,
            Form::Score if names::has_word(self.name, "confidence conf") => Field::Confidence,
            Form::Score
                if names::has_word(self.name, "logit logits") && !self.holds_probabilities() =>
            {
                Field::Logit
            }
            Form::Score => Field::Score,
        }
    }

    pub fn holds_probabilities(&self) -> bool {
        self.cells().filter_map(value::score).all(|score| (0.0..=1.0).contains(&score))
    }

    /// The column's score in each row. Logits become probabilities.
    pub fn scores(&self) -> impl Iterator<Item = Option<f64>> {
        let is_logit = self.field() == Field::Logit;
        self.rows.iter().map(move |matched| {
            let cell = matched.row.get(self.name)?;
            if is_logit { value::from_logits(cell) } else { value::score(cell) }
        })
    }

    pub fn readings(&self) -> &[Reading] {
        self.readings.get_or_init(|| {
            let (name, task) = (self.name, self.task);
            if self.form == Form::Score {
                let reading = |score: Option<f64>| {
                    score.map_or(Reading::Blank, |score| Reading::Says((score >= 0.5).to_string()))
                };
                return self.scores().map(reading).collect();
            }
            let field = self.field();
            let read = |&Matched { row, sample }: &Matched<'_>| {
                let Some(cell) = row.get(name).filter(|cell| !value::is_missing(cell)) else {
                    return Reading::Blank;
                };
                let only = |wanted| (wanted == field).then_some((name, cell));
                let code = sample.map_or("", |sample| &sample.code);
                External::from_cells(String::new(), &Cells(&only))
                    .map_or(Reading::Unread, |external| {
                        Reading::of(task, &external.answer(task, code))
                    })
            };
            self.rows.par_iter().map(read).collect()
        })
    }

    pub fn against(&self, other: &Self) -> Agreement {
        Agreement::of(self.readings().iter().zip(other.readings()))
    }

    pub fn against_truth(&self) -> Agreement {
        let truth: Vec<_> =
            self.rows.iter().map(|matched| Reading::truth(self.task, matched.sample)).collect();
        Agreement::of(self.readings().iter().zip(&truth))
    }

    pub fn varies(&self) -> bool {
        let mut cells = self.cells();
        cells.next().is_some_and(|first| cells.any(|cell| cell != first))
    }

    /// Whether a column that is no candidate might be an answer all the same, in an unknown form or
    /// under a misleading name.
    pub fn may_hide_an_answer(&self) -> bool {
        let subject = names::subject(self.name);
        let is_elsewhere = matches!(subject, Subject::Of(_) | Subject::Ranking)
            && subject != Subject::Of(self.task);
        let is_verdict = |cell| {
            value::label(cell).is_some()
                || value::score(cell).is_some_and(|score| (0.0..=1.0).contains(&score))
        };
        let is_nested = self.cells().any(|cell| cell.is_array() || cell.is_object());
        let could_answer = match self.role {
            // A model that gave no answer at all leaves its column blank.
            Role::Prediction => {
                return !is_elsewhere
                    && self.rows.iter().any(|matched| matched.row.cells.contains_key(self.name));
            }
            Role::Unknown => !is_elsewhere,
            Role::Either if self.task == Task::Assess && subject == Subject::Score => {
                !self.holds_probabilities()
            }
            Role::Either if names::is_made_up(self.name) => true,
            Role::Either if subject == Subject::Of(self.task) || subject == Subject::Text => {
                is_nested
            }
            Role::Detail if names::tells_of_a_prediction(self.name) => !is_elsewhere,
            Role::Detail => {
                self.task == Task::Detect
                    && !names::is_measure(self.name)
                    && !names::has_word(self.name, "id idx index repeat")
                    && self.cells().all(is_verdict)
            }
            Role::Either | Role::Truth => false,
        };
        let has_gaps = self.role == Role::Detail && self.cells().count() < self.rows.len();
        could_answer && (self.varies() || is_nested || has_gaps && self.cells().next().is_some())
    }

    /// Whether its cells hold the code that was asked about, as a prompt's do.
    pub fn quotes_the_code(&self) -> bool {
        let cells = self
            .rows
            .iter()
            .filter_map(|matched| matched.row.get(self.name)?.as_str().zip(matched.sample));
        let mut cells = cells.take(50).peekable();
        cells.peek().is_some()
            && cells.all(|(text, sample)| {
                let (text, code) = (squeezed(text), squeezed(&sample.code));
                text.contains(&code) || (text.len() > 20 && code.starts_with(&text))
            })
    }
}
