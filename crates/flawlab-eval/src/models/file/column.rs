//! One column of an answer file, read as answers to one task and compared with the truth.

use std::cell::OnceCell;

use flawlab_core::{Sample, Task};
use rayon::prelude::*;
use serde_json::Value;

use super::cell_answer::{Agreement, CellAnswer};
use super::mapping::Mapping;
use super::names::{self, Role, Subject};
use super::sample_index::without_whitespace;
use super::table::Row;
use crate::models::external::{ExternalAnswer, Field, value};

/// A row, and the sample that it is about if the data has it.
#[derive(Clone, Copy)]
pub struct MatchedRow<'a> {
    pub row: &'a Row,
    pub sample: Option<&'a Sample>,
}

/// How a column gives its answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    /// Each cell is the answer itself, such as a label or a list of lines.
    Value,
    /// Each cell is a reply, in which the answer must be found.
    Text,
    /// Each cell is a probability, a logit or a confidence.
    Score,
}

/// A column, taken as answers of one kind to one task.
pub struct Column<'a> {
    pub name: &'a str,
    pub role: Role,
    pub subject: Subject,
    pub kind: ColumnKind,
    pub task: Task,
    pub rows: &'a [MatchedRow<'a>],
    answers: OnceCell<Vec<CellAnswer>>,
    against_truth: OnceCell<Agreement>,
}

impl<'a> Column<'a> {
    pub fn new(name: &'a str, kind: ColumnKind, task: Task, rows: &'a [MatchedRow<'a>]) -> Self {
        let (role, subject) = names::role_and_subject(name, Field::answering(task));
        let (answers, against_truth) = (OnceCell::new(), OnceCell::new());
        Self { name, role, subject, kind, task, rows, answers, against_truth }
    }

    /// The cells that are not blank.
    pub fn cells(&self) -> impl Iterator<Item = &'a Value> + Clone + use<'a> {
        let name = self.name;
        self.rows.iter().filter_map(move |matched| matched.row.get(name))
    }

    /// The field that the column fills.
    pub fn field(&self) -> Field {
        let is_logit = || names::has_word(self.name, "logit logits") && !self.holds_probabilities();
        match self.kind {
            ColumnKind::Value => Field::answering(self.task),
            ColumnKind::Text => Field::Text,
            ColumnKind::Score if names::has_word(self.name, "confidence conf") => Field::Confidence,
            ColumnKind::Score if is_logit() => Field::Logit,
            ColumnKind::Score => Field::Score,
        }
    }

    /// The entry of `--answer-map` that would choose this column.
    pub fn mapping(&self) -> Mapping {
        Mapping::new(self.field(), self.name)
    }

    /// Whether its name speaks of what the task asks for, as `pred_lines` does for `locate`.
    pub fn is_named_for_task(&self) -> bool {
        self.subject == Subject::Answer(Field::answering(self.task))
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

    /// The column's answer in each row.
    pub fn answers(&self) -> &[CellAnswer] {
        self.answers.get_or_init(|| {
            if self.kind == ColumnKind::Score {
                let verdict =
                    |score: Option<f64>| score.map_or(CellAnswer::Blank, CellAnswer::of_score);
                return self.scores().map(verdict).collect();
            }
            let (name, task, field) = (self.name, self.task, self.field());
            let read = |&MatchedRow { row, sample }: &MatchedRow<'_>| {
                let Some(cell) = row.get(name).filter(|cell| !value::is_missing(cell)) else {
                    return CellAnswer::Blank;
                };
                let code = sample.map_or("", |sample| &sample.code);
                match ExternalAnswer::from_cell(field, name, cell) {
                    Ok(external) => CellAnswer::of(task, &external.answer(task, code)),
                    Err(_) => CellAnswer::Unreadable,
                }
            };
            self.rows.par_iter().map(read).collect()
        })
    }

    pub fn against(&self, other: &Self) -> Agreement {
        Agreement::of(self.answers(), other.answers())
    }

    pub fn against_truth(&self) -> Agreement {
        *self.against_truth.get_or_init(|| {
            let truth = |matched: &MatchedRow<'_>| match matched.sample {
                Some(sample) => CellAnswer::truth(self.task, sample),
                None => CellAnswer::Blank,
            };
            Agreement::of(self.answers(), &Vec::from_iter(self.rows.iter().map(truth)))
        })
    }

    /// Whether it holds bare answers that are the data's truth.
    pub fn copies_truth(&self) -> bool {
        if Field::answering(self.task).is_task_specific() {
            // Such a task reads a bare answer as it reads a reply, so no cell is refused for being
            // unreadable. One such cell must not make a copy pass for a prediction.
            self.against_truth().is_never_wrong()
        } else {
            self.kind == ColumnKind::Value && self.against_truth().is_exact()
        }
    }

    pub fn varies(&self) -> bool {
        let mut cells = self.cells();
        cells.next().is_some_and(|first| cells.any(|cell| cell != first))
    }

    /// Whether its cells hold the code that was asked about, as a prompt's do.
    pub fn quotes_the_code(&self) -> bool {
        const ROWS_CHECKED: usize = 50;
        /// A prompt may hold only the start of the code, but a shorter text fits by chance.
        const SHORTEST_START: usize = 20;
        let cells = self
            .rows
            .iter()
            .filter_map(|matched| matched.row.get(self.name)?.as_str().zip(matched.sample));
        let mut cells = cells.take(ROWS_CHECKED).peekable();
        cells.peek().is_some()
            && cells.all(|(text, sample)| {
                let (text, code) = (without_whitespace(text), without_whitespace(&sample.code));
                text.contains(&code) || (text.len() > SHORTEST_START && code.starts_with(&text))
            })
    }
}
