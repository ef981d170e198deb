//! Other programs' ways of writing an answer, rewritten as flawlab's.

use flawlab_core::Task;
use serde_json::{Map, Value};

use super::map::AnswerMap;
use super::matching::Matcher;
use super::names::{self, Role, Subject};
use super::samples::Samples;
use super::table::Table;
use crate::models::external::{failure_in, value};

/// Fewer rows may fit a convention by chance.
const FEWEST_ROWS: usize = 3;

/// A row that notes an error holds no answer, whatever default was written beside it.
pub fn mark_failure(cells: &mut Map<String, Value>) {
    if let Some(reason) = failure_in(cells).filter(|_| !cells.contains_key("outcome")) {
        cells.insert("outcome".into(), "not_analysed".into());
        cells.insert("reason".into(), reason.into());
    }
}

impl Table {
    fn rewrite(&mut self, column: &str, change: impl Fn(&Value) -> Option<Value>) {
        for cell in self.rows.iter_mut().filter_map(|row| row.cells.get_mut(column)) {
            if let Some(changed) = change(cell) {
                *cell = changed;
            }
        }
    }

    /// Makes 1 mean vulnerable and 0 safe in every column of verdicts.
    pub fn unify_verdicts(&mut self) {
        for column in self.columns.clone() {
            let is_verdict =
                matches!(names::subject(&column), Subject::Any | Subject::Label | Subject::Text);
            if !is_verdict || names::role(&column) == Role::Detail {
                continue;
            }
            let has = |number| self.cells(&column).any(|cell| value::number(cell) == Some(number));
            let is_minus_one = |cell: &Value| value::number(cell) == Some(-1.0);
            if has(-1.0)
                && self
                    .cells(&column)
                    .all(|cell| is_minus_one(cell) || value::label(cell).is_some())
            {
                // Beside 0, -1 stands for no answer. Beside 1 alone it is the negative class.
                let meaning = if has(1.0) && !has(0.0) { 0.into() } else { Value::Null };
                self.rewrite(&column, |cell| is_minus_one(cell).then(|| meaning.clone()));
            }
            if names::affirms_safety(&column) {
                let bare =
                    |cell: &Value| value::label(cell).filter(|_| !value::is_class_name(cell));
                self.rewrite(&column, |cell| Some((!bare(cell)?).into()));
            }
        }
    }

    /// Counts lines from 1, in a file whose names or whose copy of the flaw lines count from 0.
    pub fn unify_lines(&mut self, data: &Samples<'_>, map: &AnswerMap) {
        let is_lines = |column: &&String| {
            matches!(names::subject(column), Subject::Of(Task::Locate) | Subject::Ranking)
        };
        let columns = Vec::from_iter(self.columns.iter().filter(is_lines).cloned());
        let Ok(matching) = (Matcher { table: self, data, map }).choose() else { return };
        let copies_truth_from_zero = |column: &String| {
            let rows = self.rows.iter().zip(&matching.samples);
            let pairs = rows.filter_map(|(row, sample)| {
                Some((from_one(row.get(column)?)?, &data.all[(*sample)?].lines))
            });
            let fits = Vec::from_iter(
                pairs.filter(|(_, truth)| !truth.is_empty()).map(|(lines, truth)| lines == *truth),
            );
            // A model that is always one line early is not corrected.
            let is_truth = columns.len() > 1 && names::role(column) != Role::Prediction;
            is_truth
                && fits.len() >= FEWEST_ROWS
                && fits.iter().filter(|fits| **fits).count() * 10 >= fits.len() * 9
        };
        let is_all = columns.iter().any(copies_truth_from_zero);
        for column in
            columns.iter().filter(|column| is_all || names::has_word(column, "index indices idx"))
        {
            self.rewrite(column, |cell| Some(from_one(cell)?.into()));
        }
    }

    /// A column of ratings that holds the numbers of classes, whose order only its author knows.
    pub fn numbered_ratings(&self) -> Option<&str> {
        let is_class = |cell: &Value| {
            let is_named =
                cell.as_str().is_some_and(|name| name.to_lowercase().starts_with("label_"));
            is_named || value::whole_number(cell).is_some_and(|number| number <= 4)
        };
        let is_numbered = |column: &&String| {
            let is_rating = names::subject(column) == Subject::Of(Task::Assess)
                || self.cells(column).any(|cell| cell == "LABEL_2");
            is_rating
                && names::role(column) != Role::Truth
                && self.cells(column).count() > FEWEST_ROWS
                && self.cells(column).all(is_class)
        };
        self.columns.iter().find(is_numbered).map(String::as_str)
    }
}

fn from_one(cell: &Value) -> Option<Vec<u32>> {
    value::whole_numbers(cell)?.into_iter().map(|index| index.checked_add(1)).collect()
}
