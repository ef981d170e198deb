//! An answer file, from its rows to answers that are matched with the data.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use flawlab_core::{Outcome, Task};
use flawlab_data::Limits;
use flawlab_run::{Protocol, RunSettings};

use super::cell_answer::CellAnswer;
use super::error::AnswerFileError;
use super::imported::ImportedAnswers;
use super::map::AnswerMap;
use super::reader::{FileAnswers, TableReader};
use super::sample_index::SampleIndex;
use super::table::Table;
use super::{names, records};
use crate::error::EvalError;
use crate::models::external::{ExternalAnswer, Field};
use crate::selection::Selection;

/// Two scores for one question count as the same answer if they are no further apart than this.
const SCORE_TOLERANCE: f64 = 0.01;

/// The rows of an answer file. They become answers once there is data to compare them with.
pub struct AnswerFile {
    path: PathBuf,
    tasks: Vec<Task>,
    map: AnswerMap,
    table: Table,
}

impl AnswerFile {
    /// Reads the rows at `path`, which should answer `tasks`.
    pub fn read(
        path: &Path,
        limits: &Limits,
        tasks: &[Task],
        map: &AnswerMap,
    ) -> Result<Self, EvalError> {
        let is_column =
            |name: &str| names::is_usual(name) || (map.uses(name) && !names::is_made_up(name));
        let records = flawlab_data::read_predictions(path, limits, &is_column)?;
        let mut table = records::to_table(records, &is_column).map_err(in_file(path))?;
        table.join_class_scores(map);
        check_mapped_columns(&table, map).map_err(in_file(path))?;
        Ok(Self { path: path.to_owned(), tasks: tasks.to_vec(), map: map.clone(), table })
    }

    /// Finds each row's sample and each task's column, by comparing the rows with the data.
    pub(crate) fn match_with(
        mut self,
        selection: &Selection,
        settings: &RunSettings,
        protocol: &Protocol,
    ) -> Result<ImportedAnswers, EvalError> {
        let answers = self.read_answers(selection, protocol).map_err(in_file(&self.path))?;
        tracing::info!(
            "read {} answers from {}; their samples: {}",
            answers.all.len(),
            self.path.display(),
            flawlab_core::printable(&answers.matching)
        );
        let warnings = warnings(&answers, selection, settings);
        Ok(ImportedAnswers { answers, warnings })
    }

    fn read_answers(
        &mut self,
        selection: &Selection,
        protocol: &Protocol,
    ) -> Result<FileAnswers, AnswerFileError> {
        let Self { tasks, map, table, .. } = self;
        let data = SampleIndex::new(selection);
        let is_wanted = |field| tasks.iter().any(|&task| Field::answering(task) == field);
        if is_wanted(Field::Label) {
            table.unify_verdicts();
        }
        if is_wanted(Field::Lines) {
            table.unify_lines(&data, map);
        }
        if is_wanted(Field::Severity)
            && !map.mentions(Field::Severity)
            && let Some(column) = table.numbered_ratings()
        {
            return Err(AnswerFileError::NumberedRatings { column: column.to_owned() });
        }
        let mut answers = TableReader { table, data: &data, map, tasks, protocol }.read()?;
        count_repeats_from_zero(&mut answers.all);
        check_one_model(&answers.all)?;
        for &task in tasks.iter() {
            check_duplicates_agree(&answers.all, task, selection)?;
        }
        Ok(answers)
    }
}

/// Adds the file's path to one of its errors.
fn in_file(path: &Path) -> impl Fn(AnswerFileError) -> EvalError {
    move |source| EvalError::AnswerFile { path: path.to_owned(), source: Box::new(source) }
}

fn check_mapped_columns(table: &Table, map: &AnswerMap) -> Result<(), AnswerFileError> {
    match map.entries().find(|(_, column)| !table.columns.contains(*column)) {
        Some((_, column)) => Err(AnswerFileError::UnknownColumn {
            column: column.to_owned(),
            columns: table.column_names(),
        }),
        None => Ok(()),
    }
}

fn count_repeats_from_zero(answers: &mut [ExternalAnswer]) {
    let counts_from_one = answers.iter().all(|answer| answer.repeat > Some(0));
    if counts_from_one {
        for answer in answers {
            answer.repeat = answer.repeat.map(|repeat| repeat - 1);
        }
    }
}

/// Several models may share a file only if no two of them answer the same question.
fn check_one_model(answers: &[ExternalAnswer]) -> Result<(), AnswerFileError> {
    let models: BTreeSet<_> = answers.iter().filter_map(|answer| answer.model.as_ref()).collect();
    if models.len() > 1 && count_duplicates(answers) > 0 {
        return Err(AnswerFileError::SeveralModels {
            models: models.into_iter().cloned().collect(),
        });
    }
    Ok(())
}

/// If two answers to one question differed, the order of the rows would decide the score.
fn check_duplicates_agree(
    answers: &[ExternalAnswer],
    task: Task,
    selection: &Selection,
) -> Result<(), AnswerFileError> {
    let counts =
        |answer: &&ExternalAnswer| answer.is_for(task) && answer.given.outcome != Outcome::Error;
    let mut seen = HashMap::new();
    for answer in answers.iter().filter(counts) {
        let Some(case) = selection.case_of(&answer.id) else { continue };
        let question = (&answer.id, answer.repeat.unwrap_or(0), &answer.variant);
        let Some(earlier) = seen.insert(question, answer) else { continue };
        let earlier = earlier.answer(task, &case.sample.code);
        let later = answer.answer(task, &case.sample.code);
        let scores = earlier.score.zip(later.score);
        let scores_differ =
            scores.is_some_and(|(one, other)| (one - other).abs() > SCORE_TOLERANCE);
        if scores_differ || CellAnswer::of(task, &earlier) != CellAnswer::of(task, &later) {
            return Err(AnswerFileError::ConflictingAnswers { id: answer.id.clone(), task });
        }
    }
    Ok(())
}

/// How many answers are to the same question as an earlier one.
fn count_duplicates(answers: &[ExternalAnswer]) -> usize {
    let mut seen = HashSet::new();
    let tasks =
        |answer: &ExternalAnswer| Vec::from_iter(Task::iter().map(|task| answer.is_for(task)));
    answers
        .iter()
        .filter(|answer| !seen.insert((&answer.id, tasks(answer), answer.repeat, &answer.variant)))
        .count()
}

/// What the user should know about the file, though it can be scored.
fn warnings(answers: &FileAnswers, selection: &Selection, settings: &RunSettings) -> Vec<String> {
    let all = &answers.all;
    let mut warnings = Vec::new();
    let mut warn = |count: usize, what: &str| {
        if count > 0 {
            warnings.push(format!("{count} of {} answers {what}.", all.len()));
        }
    };
    let ids: HashSet<_> = selection.all_samples().map(|sample| &sample.id).collect();
    let unknown: Vec<_> = all.iter().filter(|answer| !ids.contains(&answer.id)).collect();
    if let Some(ExternalAnswer { id, .. }) = unknown.first() {
        warn(unknown.len(), &format!("have an id that is not in the data, such as `{id}`"));
    }
    warn(count_duplicates(all), "repeat an earlier one; the first that is not an error counts");
    let verdicts = all.iter().filter(|answer| answer.is_for(Task::Detect));
    warn(
        verdicts.filter(|answer| answer.contradicts_itself()).count(),
        "have a `label` that contradicts their `text`; \
         the label counts, unless --answer-map names the text",
    );
    warn(
        answers.overruled_labels,
        "have a `label` that contradicts their `text`; \
         the label was taken for the truth, so the text counts",
    );
    warn(
        all.iter().filter(|answer| answer.repeat >= Some(settings.repeats)).count(),
        "are later repeats, which --repeats would include",
    );
    warnings
}
