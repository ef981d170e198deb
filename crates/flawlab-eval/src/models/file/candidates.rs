//! Whether a column could answer a task, going by its name and by the shape of its cells.

use flawlab_core::Task;
use serde_json::Value;

use super::column::{Column, ColumnKind, MatchedRow};
use super::names::{self, Role, Subject};
use crate::models::external::{Field, reply, value};

impl<'a> Column<'a> {
    /// `None` if the column cannot answer `task`. With `is_only_task`, a column need not name it.
    pub fn candidate(
        name: &'a str,
        task: Task,
        is_only_task: bool,
        rows: &'a [MatchedRow<'a>],
    ) -> Option<Self> {
        let mut column = Self::new(name, ColumnKind::Value, task, rows);
        column.kind = column.kind_of_cells(is_only_task)?;
        let is_text = column.kind == ColumnKind::Text;
        let only_a_model_gives = if is_text { is_model_reply } else { has_named_class_scores };
        if column.cells().any(only_a_model_gives) {
            column.role = Role::Prediction;
        } else if is_text && column.role == Role::Detail && column.cells().all(Value::is_array) {
            // The last turn of a conversation may be the model's, or the reply that the data wants.
            column.role = Role::Either;
        }
        (column.role != Role::Detail).then_some(column)
    }

    fn kind_of_cells(&self, is_only_task: bool) -> Option<ColumnKind> {
        self.given_cells().next()?;
        let field = Field::answering(self.task);
        let has_fields_name = self.name == field.name();
        if self.name == "text" {
            Some(ColumnKind::Text)
        } else if self.name == "score" {
            (field == Field::Label).then_some(ColumnKind::Score)
        } else if self.holds_values(is_only_task) {
            Some(ColumnKind::Value)
        } else if field == Field::Label && self.holds_scores() {
            Some(ColumnKind::Score)
        } else if !has_fields_name && self.holds_replies() {
            Some(ColumnKind::Text)
        } else if has_fields_name || self.is_meant_as_prediction(is_only_task) {
            // A bad value in a column that should be the answer is reported with its row.
            Some(ColumnKind::Value)
        } else {
            None
        }
    }

    /// The cells that are neither blank nor a placeholder such as "NaN".
    fn given_cells(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.cells().filter(|cell| !value::is_missing(cell))
    }

    fn all_cells(&self, test: impl Fn(&Value) -> bool) -> bool {
        self.given_cells().all(test)
    }

    fn most_cells(&self, test: impl Fn(&Value) -> bool) -> bool {
        self.given_cells().filter(|cell| test(cell)).count() * 2 > self.given_cells().count()
    }

    /// Whether its name would suit the answers to any task.
    fn has_general_name(&self) -> bool {
        matches!(self.subject, Subject::Text | Subject::Label | Subject::Any)
    }

    fn holds_values(&self, is_only_task: bool) -> bool {
        let is_for_task = || {
            self.is_named_for_task()
                || (self.has_general_name() && is_only_task && !self.all_cells(is_class))
        };
        match Field::answering(self.task) {
            Field::Label => self.has_general_name() && self.all_cells(is_label),
            Field::Severity => {
                is_for_task()
                    && self.all_cells(|cell| value::severity(cell).is_some())
                    && !self.all_cells(is_class)
            }
            Field::Lines => is_for_task() && self.all_cells(|cell| value::lines(cell).is_some()),
            Field::Description => {
                self.is_named_for_task() || (self.subject == Subject::Label && is_for_task())
            }
            _ => self.is_named_for_task(),
        }
    }

    fn holds_scores(&self) -> bool {
        if self.subject == Subject::Score {
            return self.most_cells(is_score);
        }
        // Under any other name, whole numbers are more likely the numbers of classes.
        self.has_general_name()
            && self.most_cells(is_score)
            && self.given_cells().any(|cell| is_score(cell) && !is_integer(cell))
    }

    fn holds_replies(&self) -> bool {
        let name_fits = match self.subject {
            Subject::Text | Subject::Any => true,
            Subject::Label => self.role != Role::Either,
            _ => self.is_named_for_task() && self.role == Role::Prediction,
        };
        name_fits
            && self.given_cells().any(is_reply)
            && self.all_cells(|cell| reply::text(cell).is_some() || is_reply(cell))
    }

    /// Whether it is named as the task's prediction, though some of its cells are no answers.
    fn is_meant_as_prediction(&self, is_only_task: bool) -> bool {
        if self.role != Role::Prediction {
            return false;
        }
        if Field::answering(self.task) == Field::Label {
            self.has_general_name()
                && (is_only_task || self.most_cells(is_label))
                && self.all_cells(is_integer)
        } else {
            self.is_named_for_task() && !self.all_cells(is_class)
        }
    }

    /// Whether a column that is no candidate might be an answer all the same, in an unknown form or
    /// under a misleading name.
    pub fn may_hide_an_answer(&self) -> bool {
        let field = Field::answering(self.task);
        let is_for_other_task = matches!(self.subject, Subject::Answer(_) | Subject::Ranking)
            && !self.is_named_for_task();
        let is_nested = self.cells().any(|cell| cell.is_array() || cell.is_object());
        let could_answer = match self.role {
            // A model that gave no answer at all leaves its column blank.
            Role::Prediction => {
                return !is_for_other_task
                    && self.rows.iter().any(|matched| matched.row.cells.contains_key(self.name));
            }
            Role::Unknown => !is_for_other_task,
            Role::Either if field == Field::Severity && self.subject == Subject::Score => {
                !self.holds_probabilities()
            }
            Role::Either if names::is_made_up(self.name) => true,
            Role::Either if self.is_named_for_task() || self.subject == Subject::Text => is_nested,
            Role::Detail if names::tells_of_a_prediction(self.name) => !is_for_other_task,
            Role::Detail => {
                field == Field::Label
                    && !names::is_measure(self.name)
                    && !names::has_word(self.name, "id idx index repeat")
                    && self.cells().all(|cell| is_label(cell) || is_probability(cell))
            }
            Role::Either | Role::Truth => false,
        };
        let is_partly_filled =
            self.role == Role::Detail && (1..self.rows.len()).contains(&self.cells().count());
        could_answer && (self.varies() || is_nested || is_partly_filled)
    }
}

fn is_label(cell: &Value) -> bool {
    value::label(cell).is_some()
}

fn is_score(cell: &Value) -> bool {
    value::score(cell).is_some()
}

fn is_probability(cell: &Value) -> bool {
    value::score(cell).is_some_and(|score| (0.0..=1.0).contains(&score))
}

fn is_integer(cell: &Value) -> bool {
    value::number(cell).is_some_and(|number| number.fract() == 0.0)
}

/// Whether it is a label or the number of a class, which would pass for a CVSS score or a line.
fn is_class(cell: &Value) -> bool {
    is_label(cell) || value::whole_number(cell).is_some_and(|number| number <= 2)
}

/// Whether it holds words, and no number or scores written as text.
fn is_reply(cell: &Value) -> bool {
    reply::from_server(cell).is_some()
        || (value::number(cell).is_none()
            && value::class_scores(cell).is_none()
            && reply::text(cell).is_some())
}

fn is_model_reply(cell: &Value) -> bool {
    reply::from_server(cell).is_some() || cell["role"] == "assistant"
}

fn has_named_class_scores(cell: &Value) -> bool {
    value::class_scores(cell).is_some_and(|classes| classes.iter().any(|(name, _)| name.is_some()))
}
