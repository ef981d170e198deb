//! Other programs' ways of writing an answer, rewritten as flawlab's.

use serde_json::{Value, json};

use super::map::AnswerMap;
use super::matching::{Matcher, Matching};
use super::names::{self, Role, Subject};
use super::sample_index::SampleIndex;
use super::table::{Row, Table};
use crate::models::external::{Field, value};

/// Fewer rows may fit a convention by chance.
const FEWEST_ROWS: usize = 3;

impl Table {
    fn rewrite(&mut self, column: &str, change: impl Fn(&Value) -> Option<Value>) {
        for cell in self.rows.iter_mut().filter_map(|row| row.cells.get_mut(column)) {
            if let Some(changed) = change(cell) {
                *cell = changed;
            }
        }
    }

    /// Makes one column of `prob_0` and `prob_1`, under the second name. A probability of being
    /// safe that stands alone becomes such a pair too.
    pub fn join_class_scores(&mut self, map: &AnswerMap) {
        let holds_scores = |column: &&String| {
            let mut numbers = self.cells(column).map(value::number);
            names::role(column) != Role::Detail
                && numbers.clone().all(|number| number.is_some())
                && numbers.any(|number| number.is_some_and(|number| number.fract() != 0.0))
        };
        let scores: Vec<_> = self.columns.iter().filter(holds_scores).cloned().collect();
        for safe in scores.iter().filter(|column| !map.uses(column)) {
            let partner = scores.iter().find(|other| self.are_class_scores(safe, other));
            let is_unnamed_pair = names::is_made_up(safe) && partner.is_some();
            if !names::is_of_safe_class(safe) && !is_unnamed_pair {
                continue;
            }
            for row in &mut self.rows {
                let Some(of_safe) = number_in(row, safe) else { continue };
                let rest = if (0.0..=1.0).contains(&of_safe) { 1.0 - of_safe } else { 0.0 };
                let other = partner.and_then(|partner| number_in(row, partner)).unwrap_or(rest);
                row.cells.remove(safe);
                row.cells.insert(partner.unwrap_or(safe).clone(), json!([of_safe, other]));
            }
            if partner.is_some() {
                self.columns.remove(safe);
            }
        }
    }

    /// Whether two columns could score the two classes. With no header, only their sum shows it.
    fn are_class_scores(&self, safe: &str, vulnerable: &str) -> bool {
        if !names::is_made_up(safe) {
            return !names::is_of_safe_class(vulnerable)
                && names::without_class(vulnerable) == names::without_class(safe);
        }
        let sums_to_one = |row: &Row| {
            let both = number_in(row, safe).zip(number_in(row, vulnerable));
            both.is_some_and(|(first, second)| value::sum_to_one(first, second))
        };
        vulnerable > safe && self.rows.iter().all(sums_to_one)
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
            let is_signed_label = |cell: &Value| is_minus_one(cell) || value::label(cell).is_some();
            if has(-1.0) && self.cells(&column).all(is_signed_label) {
                // Beside 0, -1 stands for no answer. Beside 1 alone it is the negative class.
                let meaning = if has(1.0) && !has(0.0) { 0.into() } else { Value::Null };
                self.rewrite(&column, |cell| is_minus_one(cell).then(|| meaning.clone()));
            }
            if names::affirms_safety(&column) {
                // The name of a class, such as "safe", means the same in any column.
                let bare =
                    |cell: &Value| value::label(cell).filter(|_| !value::is_class_name(cell));
                self.rewrite(&column, |cell| Some((!bare(cell)?).into()));
            }
        }
    }

    /// Counts lines from 1, in a file whose names or whose copy of the flaw lines count from 0.
    pub fn unify_lines(&mut self, data: &SampleIndex<'_>, map: &AnswerMap) {
        let is_lines = |column: &&String| {
            matches!(names::subject(column), Subject::Answer(Field::Lines) | Subject::Ranking)
        };
        let columns = Vec::from_iter(self.columns.iter().filter(is_lines).cloned());
        let Ok(matching) = (Matcher { table: self, data, map }).choose() else { return };
        // A model that is always one line early is not corrected.
        let may_be_truth =
            |column: &&String| columns.len() > 1 && names::role(column) != Role::Prediction;
        let all_count_from_zero = columns
            .iter()
            .filter(may_be_truth)
            .any(|column| self.holds_truth_from_zero(column, &matching, data));
        for column in &columns {
            if all_count_from_zero || names::has_word(column, "index indices idx") {
                self.rewrite(column, |cell| Some(counted_from_one(cell)?.into()));
            }
        }
    }

    /// Whether nine rows in ten hold their sample's flaw lines in `column`, counted from 0.
    fn holds_truth_from_zero(
        &self,
        column: &str,
        matching: &Matching<'_>,
        data: &SampleIndex<'_>,
    ) -> bool {
        let (mut compared, mut equal) = (0, 0);
        for (row, sample) in self.rows.iter().zip(&matching.samples) {
            let truth = sample.map(|at| &data.all[at].lines).filter(|lines| !lines.is_empty());
            if let Some((lines, truth)) = row.get(column).and_then(counted_from_one).zip(truth) {
                compared += 1;
                equal += usize::from(lines == *truth);
            }
        }
        compared >= FEWEST_ROWS && equal * 10 >= compared * 9
    }

    /// A column of ratings that holds the numbers of classes, whose order only its author knows.
    pub fn numbered_ratings(&self) -> Option<&str> {
        let is_class = |cell: &Value| {
            value::is_numbered_class(cell)
                || value::whole_number(cell).is_some_and(|number| number <= 4)
        };
        let is_numbered = |column: &&String| {
            let is_rating = names::subject(column) == Subject::Answer(Field::Severity)
                || self.cells(column).any(|cell| cell == "LABEL_2");
            is_rating
                && names::role(column) != Role::Truth
                && self.cells(column).count() > FEWEST_ROWS
                && self.cells(column).all(is_class)
        };
        self.columns.iter().find(is_numbered).map(String::as_str)
    }
}

fn number_in(row: &Row, column: &str) -> Option<f64> {
    value::number(row.get(column)?)
}

fn counted_from_one(cell: &Value) -> Option<Vec<u32>> {
    value::whole_numbers(cell)?.into_iter().map(|index| index.checked_add(1)).collect()
}
