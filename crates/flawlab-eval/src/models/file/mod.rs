//! `file:`, answers made elsewhere. `docs/answer-files.md` states the rules.
//!
//! A `table` is read before the data. Then `ids` matches its rows with `samples`, `choice` picks
//! each `column` that holds a prediction, and `reading` makes answers of their cells.

mod choice;
mod column;
mod conventions;
mod echo;
mod ids;
mod map;
mod matching;
mod names;
mod predictor;
mod reading;
mod samples;
mod scores;
mod table;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use flawlab_core::predictor::Predictor;
use flawlab_core::run::{ContextMode, Protocol, Settings, Warning};
use flawlab_core::{Outcome, Task, printable, seed};
use flawlab_data::Limits;

use super::external::{External, Field};
use super::{Answerer, Readiness};
use crate::{EvalError, Selection};
use column::Reading;
pub use map::AnswerMap;
use predictor::FilePredictor;
use reading::{Answers, Reader};
use samples::Samples;
use table::Table;

pub struct AnswerFile {
    path: PathBuf,
    tasks: Vec<Task>,
    map: AnswerMap,
    /// The rows wait here until there is data to hold them against.
    table: Table,
    answers: Answers,
}

impl AnswerFile {
    pub fn read(
        path: &Path,
        limits: &Limits,
        tasks: &[Task],
        map: &AnswerMap,
    ) -> Result<Self, EvalError> {
        let table = Table::read(path, limits, map)?;
        let file = Self {
            path: path.to_owned(),
            tasks: tasks.to_vec(),
            map: map.clone(),
            table,
            answers: Answers::default(),
        };
        match map.pairs().find(|(_, column)| !file.table.columns.contains(*column)) {
            Some((_, column)) => Err(file.refusal(&format!(
                "--answer-map names the column `{column}`, and the columns are {}",
                map::quoted(file.table.columns.iter().map(String::as_str))
            ))),
            None => Ok(file),
        }
    }

    fn refusal(&self, cause: &str) -> EvalError {
        EvalError::Usage(printable(&format!("{}: {cause}", self.path.display())))
    }

    /// Which of two answers to one question counts would be up to the order of the rows.
    fn check_repeated(&self, selection: &Selection) -> Result<(), String> {
        let answers = &self.answers.all;
        let models: BTreeSet<_> =
            answers.iter().filter_map(|answer| answer.model.as_deref()).collect();
        if models.len() > 1 && repeated(answers) > 0 {
            let models = Vec::from_iter(models).join(", ");
            return Err(format!(
                "it holds the answers of several models ({models}); give each its own file"
            ));
        }
        for &task in &self.tasks {
            let mut first = HashMap::new();
            for answer in answers
                .iter()
                .filter(|answer| answer.is_for(task) && answer.given.outcome != Outcome::Error)
            {
                let Some(case) = selection.case_of(&answer.id) else { continue };
                let Some(earlier) =
                    first.insert((&answer.id, answer.repeat.unwrap_or(0), &answer.variant), answer)
                else {
                    continue;
                };
                let said = |external: &External| {
                    Reading::of(task, &external.answer(task, &case.sample.code))
                };
                let scores =
                    earlier.given.score.zip(answer.given.score).filter(|_| task == Task::Detect);
                if said(earlier) != said(answer)
                    || scores.is_some_and(|(one, other)| (one - other).abs() > 0.01)
                {
                    return Err(format!(
                        "it gives `{}` two different answers to {task}. Remove one, or name the column that tells them apart with --answer-map repeat=COLUMN or --answer-map variant=COLUMN. If the ids are wrong, --answer-map id= takes one row for each sample, in order",
                        answer.id
                    ));
                }
            }
        }
        Ok(())
    }
}

impl Answerer for AnswerFile {
    fn prepare(&mut self, selection: &Selection, protocol: &Protocol) -> Result<(), EvalError> {
        let (mut table, data) = (std::mem::take(&mut self.table), Samples::new(selection));
        if self.tasks.contains(&Task::Detect) {
            table.unify_verdicts();
        }
        if self.tasks.contains(&Task::Locate) {
            table.unify_lines(&data, &self.map);
        }
        if self.tasks.contains(&Task::Assess)
            && !self.map.settles(Field::Severity)
            && let Some(column) = table.numbered_ratings()
        {
            return Err(self.refusal(&format!(
                "`{column}` seems to hold the numbers of classes, and nothing says which is which. Write low, medium or high there; if they are CVSS scores, give --answer-map severity={column}"
            )));
        }
        let reader =
            Reader { table: &table, data: &data, map: &self.map, tasks: &self.tasks, protocol };
        self.answers = reader.read().map_err(|cause| self.refusal(&cause))?;
        let answers = &mut self.answers.all;
        if answers.iter().all(|answer| answer.repeat > Some(0)) {
            // The file counts its repeats from one.
            answers
                .iter_mut()
                .for_each(|answer| answer.repeat = answer.repeat.map(|repeat| repeat - 1));
        }
        self.check_repeated(selection).map_err(|cause| self.refusal(&cause))
    }

    /// A hash of the answers and not of the bytes, so that saving the file another way changes nothing.
    fn identity(&self) -> BTreeMap<String, String> {
        let lines: Vec<_> = self
            .answers
            .all
            .iter()
            .filter_map(|answer| serde_json::to_string(answer).ok())
            .collect();
        BTreeMap::from([("answers".into(), seed::hash(lines.iter().map(String::as_str)))])
    }

    fn answers(&self, _: Task) -> bool {
        true
    }

    fn method(&self, task: Task) -> String {
        let columns = self.answers.columns.get(&task).into_iter().flatten();
        let parts: Vec<_> =
            [&self.answers.matching].into_iter().chain(columns).map(String::as_str).collect();
        printable(&format!("answers made elsewhere ({})", parts.join(", ")))
    }

    fn ready<'a>(&'a self, readiness: &Readiness<'a>) -> Box<dyn Predictor + 'a> {
        Box::new(FilePredictor::new(&self.answers.all, readiness.key, readiness.selection))
    }

    fn ranks_new_functions(&self) -> bool {
        false
    }

    /// The variants that it has for `task`, in order; the plain one if it has no answers for it.
    fn variants(&self, task: Task, _: ContextMode) -> Vec<Option<&str>> {
        let answers = self.answers.all.iter().filter(|answer| answer.is_for(task));
        let variants: BTreeSet<_> = answers.map(|answer| answer.variant.as_deref()).collect();
        if variants.is_empty() { vec![None] } else { variants.into_iter().collect() }
    }

    /// What is odd about the file, held against the data.
    fn warnings(&self, name: &str, selection: &Selection, settings: &Settings) -> Vec<Warning> {
        let answers = &self.answers.all;
        let known: HashSet<_> = selection.all_samples().map(|sample| &sample.id).collect();
        let unknown: Vec<_> = answers.iter().filter(|answer| !known.contains(&answer.id)).collect();
        let count =
            |is: &dyn Fn(&External) -> bool| answers.iter().filter(|answer| is(answer)).count();
        let example = unknown.first().map_or("", |answer| &answer.id);
        [
            (unknown.len(), format!("have an id that is not in the data, such as `{example}`")),
            (repeated(answers), "repeat an earlier one; the first that is not an error counts".into()),
            (count(&|answer| answer.is_for(Task::Detect) && answer.contradicts_itself()), "have a `label` that contradicts their `text`; the label counts, unless --answer-map names the text".into()),
            (self.answers.overruled_labels, "have a `label` that contradicts their `text`; the label was taken for the truth, so the text counts".into()),
            (count(&|answer| answer.repeat >= Some(settings.repeats)), "are later repeats, which --repeats would include".into()),
        ]
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, fault)| Warning::general(format!("{name}: {count} of {} answers {fault}.", answers.len())))
        .collect()
    }
}

fn repeated(answers: &[External]) -> usize {
    let mut seen = HashSet::new();
    let tasks = |answer: &External| Task::EVERY.map(|task| answer.is_for(task));
    answers
        .iter()
        .filter(|answer| !seen.insert((&answer.id, tasks(answer), answer.repeat, &answer.variant)))
        .count()
}
