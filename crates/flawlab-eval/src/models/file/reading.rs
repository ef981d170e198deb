//! From a table and the data to answers: which rows, which columns, and then each cell.

use std::collections::{BTreeMap, BTreeSet};

use flawlab_core::Task;
use flawlab_core::run::{Protocol, Read};

use super::choice::Choice;
use super::column::{Column, Form, Matched};
use super::map::{AnswerMap, Pair, quoted};
use super::matching::Matcher;
use super::names::{self, Role, Subject};
use super::samples::Samples;
use super::table::Table;
use super::{echo, scores};
use crate::models::external::{Cells, External, Field, value};

/// Fields that are found by their own name alone.
const NOTES: [Field; 7] = [
    Field::Task,
    Field::Repeat,
    Field::Variant,
    Field::Outcome,
    Field::Reason,
    Field::FinishReason,
    Field::Model,
];

pub struct Reader<'a> {
    pub table: &'a Table,
    pub data: &'a Samples<'a>,
    pub map: &'a AnswerMap,
    pub tasks: &'a [Task],
    pub protocol: &'a Protocol,
}

#[derive(Default)]
pub struct Answers {
    /// In the file's order, each with the id that its sample has in the data.
    pub all: Vec<External>,
    /// How rows were matched with samples.
    pub matching: String,
    /// The columns that answer each task.
    pub columns: BTreeMap<Task, BTreeSet<String>>,
    /// The rows whose `text` is scored, and gives the opposite verdict to their `label`.
    pub overruled_labels: usize,
}

impl<'a> Reader<'a> {
    pub fn read(&self) -> Result<Answers, String> {
        let matching = Matcher { table: self.table, data: self.data, map: self.map }.choose();
        let matching = matching.map_err(|cause| self.fault_of_form().unwrap_or(cause))?;
        // Rows that name their task may use the same columns for different things.
        let mut by_task = BTreeMap::<Option<Task>, (Vec<usize>, Vec<Matched<'_>>)>::new();
        for (at, (row, sample)) in self.table.rows.iter().zip(&matching.samples).enumerate() {
            let task = self.note(Field::Task).and_then(|column| row.get(column)?.as_str());
            let (places, rows) = by_task
                .entry(task.and_then(|name| Task::from_name(&name.trim().to_lowercase())))
                .or_default();
            places.push(at);
            rows.push(Matched { row, sample: sample.map(|at| self.data.all[at]) });
        }
        let mut read = Answers { matching: matching.describe(), ..Answers::default() };
        let mut placed = Vec::new();
        for (named, (places, rows)) in by_task {
            let tasks: Vec<_> = self
                .tasks
                .iter()
                .copied()
                .filter(|task| named.is_none_or(|named| named == *task))
                .collect();
            let mut columns = self.map.clone();
            for &task in &tasks {
                let pairs = self.columns_for(task, tasks.len() == 1, &rows, matching.column())?;
                read.columns.entry(task).or_default().extend(pairs.iter().map(Pair::to_string));
                pairs.into_iter().for_each(|Pair(field, column)| columns.set(field, column));
            }
            if tasks.contains(&Task::Detect)
                && !self.map.settles(Field::Text)
                && !columns.uses("label")
                && columns.column(Field::Text) == Some("text")
            {
                let [text, label] = [("text", Form::Text), ("label", Form::Value)]
                    .map(|(name, form)| Column::new(name, form, Task::Detect, &rows));
                read.overruled_labels +=
                    label.cells().next().map_or(0, |_| label.against(&text).different);
            }
            self.add_unscored(&mut columns, &tasks, &rows);
            placed.extend(places.into_iter().zip(self.parse(
                &rows,
                &columns,
                matching.column(),
            )?));
        }
        if read.columns.values().all(BTreeSet::is_empty) && self.note(Field::Outcome).is_none() {
            let task = self.tasks.first().copied().unwrap_or(Task::Detect);
            return Err(format!(
                "it holds no answers to {task}. Name their column with --answer-map {}=COLUMN or --answer-map text=COLUMN; the columns are {}",
                Field::answering(task).name(),
                quoted(self.table.columns.iter().map(String::as_str))
            ));
        }
        placed.sort_by_key(|(place, _)| *place);
        read.all = placed.into_iter().map(|(_, answer)| answer).collect();
        Ok(read)
    }

    /// What is wrong with a file in flawlab's own form, whichever data it is for.
    fn fault_of_form(&self) -> Option<String> {
        let mut columns = AnswerMap::default();
        for column in &self.table.columns {
            let (field, _) = Field::NAMED
                .into_iter()
                .find(|(field, _)| field.name() == column && !self.map.settles(*field))?;
            columns.set(field, column);
        }
        let rows: Vec<_> =
            self.table.rows.iter().map(|row| Matched { row, sample: None }).collect();
        self.parse(&rows, &columns, None).err()
    }

    /// The column of a field that needs no evidence.
    fn note(&self, field: Field) -> Option<&'a str> {
        let usual = self
            .table
            .columns
            .get(field.name())
            .filter(|name| !self.map.settles(field) && !self.map.uses(name));
        self.map.column(field).or(usual.map(String::as_str))
    }

    fn columns_for<'r>(
        &'r self,
        task: Task,
        is_only_task: bool,
        rows: &'r [Matched<'r>],
        id: Option<&str>,
    ) -> Result<Vec<Pair<'r>>, String> {
        let told = self.map.pairs().filter_map(|(field, column)| {
            let form = match field {
                Field::Text => Form::Text,
                _ if field == Field::answering(task) => Form::Value,
                _ if task == Task::Detect && Field::SCORES.contains(&field) => Form::Score,
                _ => return None,
            };
            Some((Pair(field, column), Column::new(column, form, task, rows)))
        });
        let (mut pairs, mut candidates): (Vec<_>, Vec<_>) = told.unzip();
        let (mut copies_data, mut unexplained) = (false, Vec::new());
        for name in self
            .table
            .columns
            .iter()
            .filter(|name| Some(name.as_str()) != id && !self.map.uses(name))
        {
            let column = Column::new(name, Form::Text, task, rows);
            if self.data.is_code(column.cells()) {
                copies_data = true;
            } else if let Some(column) = Column::candidate(name, task, is_only_task, rows) {
                candidates.push(column);
            } else if (is_only_task
                || task == Task::Detect
                || names::subject(name) == Subject::Of(task))
                && column.may_hide_an_answer()
            {
                unexplained.push(name.as_str());
            }
        }
        // A file that keeps the true label beside a prediction keeps the other truths too.
        let has_role = |role| self.table.columns.iter().any(|name| names::role(name) == role);
        copies_data |= task != Task::Detect
            && has_role(Role::Prediction)
            && self.table.columns.contains("label");
        pairs.extend(
            Choice { task, map: self.map, candidates, unexplained, copies_data }.columns()?,
        );
        if task == Task::Locate {
            let is_ranking = |name: &&String| {
                names::subject(name) == Subject::Ranking && names::role(name) == Role::Prediction
            };
            let ranking = self.note(Field::Ranking).or(self
                .table
                .columns
                .iter()
                .find(is_ranking)
                .map(String::as_str));
            if let Some(ranking) = ranking.filter(|_| !self.map.settles(Field::Lines)) {
                pairs.retain(|&Pair(field, column)| {
                    field != Field::Lines || !is_truth_beside_ranking(column, ranking, rows)
                });
            }
            pairs.extend(ranking.map(|column| Pair(Field::Ranking, column)));
        }
        Ok(pairs)
    }

    /// Adds the fields that describe an answer, and the well-formed answers to tasks that do not
    /// run. Those keep a row from passing for an answer to another task, and count in the identity.
    fn add_unscored(&self, columns: &mut AnswerMap, tasks: &[Task], rows: &[Matched<'_>]) {
        let idle = Task::ALL.into_iter().filter(|task| !tasks.contains(task));
        let answering = idle.flat_map(|task| match task {
            Task::Detect => vec![Field::Label, Field::Score],
            Task::Locate => vec![Field::Lines, Field::Ranking],
            _ => vec![Field::answering(task)],
        });
        for field in answering.chain(tasks.is_empty().then_some(Field::Text)).chain(NOTES) {
            let Some(column) = self.note(field).filter(|column| !columns.uses(column)) else {
                continue;
            };
            let is_readable = |matched: &Matched<'_>| {
                let only = |wanted| {
                    matched.row.get(column).filter(|_| wanted == field).map(|cell| (column, cell))
                };
                External::from_cells(String::new(), &Cells(&only)).is_ok()
            };
            if NOTES.contains(&field) || rows.iter().all(is_readable) {
                columns.set(field, column);
            }
        }
    }

    fn parse(
        &self,
        rows: &[Matched<'_>],
        columns: &AnswerMap,
        id: Option<&str>,
    ) -> Result<Vec<External>, String> {
        let mut answers = Vec::new();
        for Matched { row, sample } in rows {
            let fault = |cause: String| format!("{}: {cause}", row.place);
            let given = id
                .map(|column| {
                    row.get(column)
                        .and_then(value::id)
                        .ok_or_else(|| fault(format!("the answer has no `{column}`")))
                })
                .transpose()?;
            let id = sample
                .map(|sample| sample.id.clone())
                // The position of a row that the data dropped may be the id of another.
                .or(given.filter(|given| self.data.with_id(given).is_none()))
                .unwrap_or_else(|| row.place.to_string());
            let cell = |field| {
                columns.column(field).and_then(|column| Some((column, row.cells.get(column)?)))
            };
            let mut answer = External::from_cells(id, &Cells(&cell)).map_err(|cause| {
                fault(format!("{cause}. If that column is not the model's, see --answer-map"))
            })?;
            // A column of verdicts is read as text when some of its cells are not verdicts.
            if columns.column(Field::Text).is_some_and(|column| column != "text")
                && answer.reply.is_none()
                && answer.given.label.is_none()
            {
                answer.given.label =
                    answer.given.text.as_deref().and_then(|text| value::label(&text.into()));
            }
            let has_field = Task::ALL.into_iter().any(|task| answer.has_field_for(task));
            match self.tasks {
                _ if answer.task.is_some() || answer.given.text.is_none() => {}
                [only] => answer.task = Some(*only),
                _ if has_field => {}
                _ => return Err(fault("`text` needs a `task` when several tasks run".into())),
            }
            answers.push(answer);
        }
        if let Some(column) = columns.column(Field::Text).filter(|_| self.tasks != [Task::Complete])
        {
            echo::remove_prompts(&mut answers, rows, column);
        }
        for field in [Field::Confidence, Field::Logit] {
            columns.column(field).map_or(Ok(()), |column| {
                scores::convert(&mut answers, rows, Pair(field, column))
            })?;
        }
        if let Some(column) = columns
            .column(Field::Score)
            .filter(|_| self.tasks.contains(&Task::Detect) && self.protocol.threshold.is_none())
        {
            scores::check_probabilities(&answers, self.protocol.read == Read::Logits, column)?;
        }
        Ok(answers)
    }
}

/// Whether `lines` are the data's flaw lines, and not those that the model's ranking starts with.
fn is_truth_beside_ranking(lines: &str, ranking: &str, rows: &[Matched<'_>]) -> bool {
    let is_at_odds = |matched: &Matched<'_>| {
        let [lines, ranking] =
            [lines, ranking].map(|column| matched.row.get(column).and_then(value::lines));
        lines.zip(ranking).is_some_and(|(lines, ranking)| {
            ranking.iter().take(lines.len()).any(|line| !lines.contains(line))
        })
    };
    rows.iter().any(is_at_odds)
        && Column::new(lines, Form::Value, Task::Locate, rows).against_truth().is_exact()
}
