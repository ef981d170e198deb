//! From a table and the data to answers: which rows, which columns, and then each cell.

use std::collections::{BTreeMap, BTreeSet};

use flawlab_core::Task;
use flawlab_run::{Protocol, VerdictSource};

use super::chooser::ColumnChooser;
use super::column::{Column, ColumnKind, MatchedRow};
use super::error::AnswerFileError;
use super::map::AnswerMap;
use super::mapping::Mapping;
use super::matching::{Matcher, Matching};
use super::names::{self, Role, Subject};
use super::sample_index::SampleIndex;
use super::table::Table;
use super::{echo, scores};
use crate::models::external::{ExternalAnswer, Field, FieldCells, value};

/// The fields that describe an answer. Their columns are found by name alone.
const METADATA: [Field; 7] = [
    Field::Task,
    Field::Repeat,
    Field::Variant,
    Field::Outcome,
    Field::Reason,
    Field::FinishReason,
    Field::Model,
];

/// The fields that are read even if no task of the run asks for them, with a field's stand-in after
/// it. They count in a run's identity, so the list must not grow with the tasks.
const ALWAYS_READ: [&[Field]; 4] = [
    &[Field::Label, Field::Score],
    &[Field::Severity],
    &[Field::Lines, Field::Ranking],
    &[Field::Description],
];

/// Makes answers of a table's rows.
pub struct TableReader<'a> {
    pub table: &'a Table,
    pub data: &'a SampleIndex<'a>,
    pub map: &'a AnswerMap,
    pub tasks: &'a [Task],
    pub protocol: &'a Protocol,
}

/// The answers of a file, and how they were read.
#[derive(Default)]
pub struct FileAnswers {
    /// The answers in the file's order, each with the id that its sample has in the data.
    pub all: Vec<ExternalAnswer>,
    /// How rows were matched with samples.
    pub matching: String,
    /// The columns that answer each task, as `--answer-map` would name them.
    pub columns: BTreeMap<Task, BTreeSet<String>>,
    /// How many rows have a `text` that is scored, and that contradicts their `label`.
    pub overruled_labels: usize,
}

/// The rows that name the same task, or none.
#[derive(Default)]
struct RowGroup<'a> {
    /// The position of each row in the table.
    positions: Vec<usize>,
    rows: Vec<MatchedRow<'a>>,
}

impl<'a> TableReader<'a> {
    pub fn read(&self) -> Result<FileAnswers, AnswerFileError> {
        let matcher = Matcher { table: self.table, data: self.data, map: self.map };
        let matching = matcher.choose().map_err(|error| self.format_error().unwrap_or(error))?;
        let id_column = matching.column();
        let mut answers = FileAnswers { matching: matching.describe(), ..FileAnswers::default() };
        let mut by_position = Vec::new();
        // Rows that name their task may use the same columns for different things.
        for (named, RowGroup { positions, rows }) in self.rows_by_task(&matching) {
            let mut tasks = self.tasks.to_vec();
            tasks.retain(|task| named.is_none_or(|named| named == *task));
            let mut columns = self.map.clone();
            for &task in &tasks {
                let recorded = answers.columns.entry(task).or_default();
                for mapping in self.columns_for(task, tasks.len() == 1, &rows, id_column)? {
                    recorded.insert(mapping.to_string());
                    columns.set(mapping.field, &mapping.column);
                }
            }
            if tasks.contains(&Task::Detect) {
                answers.overruled_labels += self.count_overruled_labels(&columns, &rows);
            }
            self.add_unscored(&mut columns, &tasks, &rows);
            by_position.extend(positions.into_iter().zip(self.parse(&rows, &columns, id_column)?));
        }
        let has_no_answers = answers.columns.values().all(BTreeSet::is_empty);
        if has_no_answers && self.named_column(Field::Outcome).is_none() {
            let task = self.tasks.first().copied().unwrap_or(Task::Detect);
            return Err(AnswerFileError::NoAnswers { task, columns: self.table.column_names() });
        }
        by_position.sort_by_key(|(position, _)| *position);
        answers.all = by_position.into_iter().map(|(_, answer)| answer).collect();
        Ok(answers)
    }

    fn rows_by_task(&self, matching: &Matching<'_>) -> BTreeMap<Option<Task>, RowGroup<'a>> {
        let task_column = self.named_column(Field::Task);
        let mut groups = BTreeMap::<_, RowGroup<'_>>::new();
        for (position, (row, sample)) in self.table.rows.iter().zip(&matching.samples).enumerate() {
            let task = task_column.and_then(|column| value::task(row.get(column)?));
            let group = groups.entry(task).or_default();
            group.positions.push(position);
            group.rows.push(MatchedRow { row, sample: sample.map(|at| self.data.all[at]) });
        }
        groups
    }

    /// What is wrong with a file in flawlab's own format, whichever data it is for.
    fn format_error(&self) -> Option<AnswerFileError> {
        let mut columns = AnswerMap::default();
        for column in &self.table.columns {
            let field = Field::from_name(column).filter(|field| !self.map.mentions(*field))?;
            columns.set(field, column);
        }
        let rows: Vec<_> =
            self.table.rows.iter().map(|row| MatchedRow { row, sample: None }).collect();
        self.parse(&rows, &columns, None).err()
    }

    /// The column that `--answer-map` gives for `field`, or else the one with the field's name.
    fn named_column(&self, field: Field) -> Option<&'a str> {
        if self.map.mentions(field) {
            return self.map.column(field);
        }
        let column = self.table.columns.get(field.name())?;
        (!self.map.uses(column)).then_some(column)
    }

    /// The columns that answer `task` in these rows.
    fn columns_for<'r>(
        &'r self,
        task: Task,
        is_only_task: bool,
        rows: &'r [MatchedRow<'r>],
        id_column: Option<&str>,
    ) -> Result<Vec<Mapping>, AnswerFileError> {
        let answer_field = Field::answering(task);
        let is_verdict = answer_field == Field::Label;
        // A file that keeps the true label beside a prediction keeps the other truths too.
        let keeps_truths = !is_verdict
            && self.table.columns.contains("label")
            && self.table.columns.iter().any(|name| names::role(name) == Role::Prediction);
        let mut chooser = ColumnChooser {
            task,
            map: self.map,
            candidates: Vec::new(),
            unexplained: Vec::new(),
            copies_data: keeps_truths,
        };
        let mut mappings = Vec::new();
        for (field, name) in self.map.entries() {
            let kind = match field {
                Field::Text => ColumnKind::Text,
                _ if field == answer_field => ColumnKind::Value,
                _ if is_verdict && Field::SCORES.contains(&field) => ColumnKind::Score,
                _ => continue,
            };
            mappings.push(Mapping::new(field, name));
            chooser.candidates.push(Column::new(name, kind, task, rows));
        }
        let is_open = |name: &&String| Some(name.as_str()) != id_column && !self.map.uses(name);
        for name in self.table.columns.iter().filter(is_open) {
            let column = Column::new(name, ColumnKind::Text, task, rows);
            let may_concern_task = is_only_task || is_verdict || column.is_named_for_task();
            if self.data.is_code(column.cells()) {
                chooser.copies_data = true;
            } else if let Some(candidate) = Column::candidate(name, task, is_only_task, rows) {
                chooser.candidates.push(candidate);
            } else if may_concern_task && column.may_hide_an_answer() {
                chooser.unexplained.push(name);
            }
        }
        mappings.extend(chooser.mappings()?);
        if answer_field == Field::Lines
            && let Some(ranking) = self.ranking_column()
        {
            if !self.map.mentions(Field::Lines) {
                mappings.retain(|Mapping { field, column }| {
                    *field != Field::Lines || !is_truth_beside_ranking(column, ranking, task, rows)
                });
            }
            mappings.push(Mapping::new(Field::Ranking, ranking));
        }
        Ok(mappings)
    }

    fn ranking_column(&self) -> Option<&'a str> {
        let is_predicted_ranking = |name: &&str| {
            names::subject(name) == Subject::Ranking && names::role(name) == Role::Prediction
        };
        let mut columns = self.table.columns.iter().map(String::as_str);
        self.named_column(Field::Ranking).or_else(|| columns.find(is_predicted_ranking))
    }

    /// How often `label` contradicts `text`, if flawlab chose to score the text and not the label.
    fn count_overruled_labels(&self, columns: &AnswerMap, rows: &[MatchedRow<'_>]) -> usize {
        let label = Column::new("label", ColumnKind::Value, Task::Detect, rows);
        let text = Column::new("text", ColumnKind::Text, Task::Detect, rows);
        let chose_text =
            !self.map.mentions(Field::Text) && columns.column(Field::Text) == Some(text.name);
        let has_unused_label = !columns.uses(label.name) && label.cells().next().is_some();
        if chose_text && has_unused_label { label.against(&text).different } else { 0 }
    }

    /// Adds the fields that describe an answer, and the well-formed answers to tasks that do not
    /// run. Those keep a row from passing for an answer to another task.
    fn add_unscored(&self, columns: &mut AnswerMap, tasks: &[Task], rows: &[MatchedRow<'_>]) {
        let is_scored =
            |fields: &[Field]| tasks.iter().any(|&task| fields.contains(&Field::answering(task)));
        let mut fields: Vec<Field> = ALWAYS_READ
            .into_iter()
            .filter(|fields| !is_scored(fields))
            .flatten()
            .copied()
            .collect();
        if tasks.is_empty() {
            fields.push(Field::Text);
        }
        for field in fields.into_iter().chain(METADATA) {
            let Some(column) = self.named_column(field).filter(|column| !columns.uses(column))
            else {
                continue;
            };
            let mut cells = rows.iter().filter_map(|matched| matched.row.get(column));
            let is_readable = |cell| ExternalAnswer::from_cell(field, column, cell).is_ok();
            if METADATA.contains(&field) || cells.all(is_readable) {
                columns.set(field, column);
            }
        }
    }

    /// Makes one answer of each row.
    fn parse(
        &self,
        rows: &[MatchedRow<'_>],
        columns: &AnswerMap,
        id_column: Option<&str>,
    ) -> Result<Vec<ExternalAnswer>, AnswerFileError> {
        let answers = rows.iter().map(|matched| self.parse_row(matched, columns, id_column));
        let mut answers = answers.collect::<Result<Vec<_>, _>>()?;
        // A completion rightly repeats the code that it was given.
        if self.tasks != [Task::Complete]
            && let Some(column) = columns.column(Field::Text)
        {
            echo::remove_prompts(&mut answers, rows, column);
        }
        if let Some(column) = columns.column(Field::Confidence) {
            scores::add_confidences(&mut answers, rows, column)?;
        }
        if let Some(column) = columns.column(Field::Logit) {
            scores::add_logits(&mut answers, rows, column)?;
        }
        if self.tasks.contains(&Task::Detect)
            && self.protocol.threshold.is_none()
            && let Some(column) = columns.column(Field::Score)
        {
            let flags_by_score = self.protocol.read == VerdictSource::Logits;
            scores::check_probabilities(&answers, flags_by_score, column)?;
        }
        Ok(answers)
    }

    fn parse_row(
        &self,
        matched: &MatchedRow<'_>,
        columns: &AnswerMap,
        id_column: Option<&str>,
    ) -> Result<ExternalAnswer, AnswerFileError> {
        let (row, place) = (matched.row, matched.row.place);
        let find = |field| {
            let column = columns.column(field)?;
            Some((column, row.cells.get(column)?))
        };
        let id = self.id_of(matched, id_column)?;
        let mut answer = ExternalAnswer::from_cells(id, &FieldCells { find: &find })
            .map_err(|source| AnswerFileError::InvalidCell { place, source })?;
        // A column of verdicts is read as text when some of its cells are not verdicts.
        let may_hold_verdicts = columns.column(Field::Text).is_some_and(|column| column != "text");
        if may_hold_verdicts && answer.reply.is_none() && answer.given.label.is_none() {
            let text = answer.given.text.as_deref();
            answer.given.label = text.and_then(|text| value::label(&text.into()));
        }
        if answer.task.is_none() && answer.given.text.is_some() {
            if let [only] = self.tasks {
                answer.task = Some(*only);
            } else if !answer.has_answer_field() {
                return Err(AnswerFileError::TextWithoutTask { place });
            }
        }
        Ok(answer)
    }

    /// The id of the row's sample. A row with no sample gets an id that no sample has.
    fn id_of(
        &self,
        &MatchedRow { row, sample }: &MatchedRow<'_>,
        id_column: Option<&str>,
    ) -> Result<String, AnswerFileError> {
        let written = id_column.and_then(|column| value::id(row.get(column)?));
        if let (Some(column), None) = (id_column, &written) {
            return Err(AnswerFileError::RowWithoutId { place: row.place, column: column.into() });
        }
        if let Some(sample) = sample {
            return Ok(sample.id.clone());
        }
        // The position of a row that the data dropped may be the id of another.
        let unused = written.filter(|id| self.data.with_id(id).is_none());
        Ok(unused.unwrap_or_else(|| row.place.to_string()))
    }
}

/// Whether `lines` are the data's flaw lines, and not those that the model's ranking starts with.
fn is_truth_beside_ranking(
    lines: &str,
    ranking: &str,
    task: Task,
    rows: &[MatchedRow<'_>],
) -> bool {
    let contradicts_ranking = |matched: &MatchedRow<'_>| {
        let lines_in = |column| matched.row.get(column).and_then(value::lines);
        lines_in(lines).zip(lines_in(ranking)).is_some_and(|(lines, ranking)| {
            ranking.iter().take(lines.len()).any(|line| !lines.contains(line))
        })
    };
    rows.iter().any(contradicts_ranking)
        && Column::new(lines, ColumnKind::Value, task, rows).copies_truth()
}
