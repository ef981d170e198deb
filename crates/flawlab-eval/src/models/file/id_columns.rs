//! The columns that may show which sample a row is about: its id, its code and its true label.

use std::collections::HashSet;

use super::matching::Matcher;
use super::names::{self, Role, Subject};
use crate::models::external::value;

impl<'a> Matcher<'a> {
    /// The columns that may hold ids, the likeliest first: those that are named as ids or hold the
    /// data's, then those that count rows. Weaker signs count only if there are none of these.
    pub fn id_columns(&self) -> Vec<&'a str> {
        let table = self.table;
        let columns = table.columns.iter().map(String::as_str);
        let columns =
            columns.filter(|column| !self.map.uses(column) && table.cells(column).next().is_some());
        let is_id = |column: &&str| {
            names::is_id(column) || self.is_unnamed_id(column) || self.holds_known_ids(column)
        };
        let mut found: Vec<_> = columns.clone().filter(is_id).collect();
        found.sort_by_key(|column| *column != "id");
        found.extend(columns.clone().filter(|column| names::is_counter(column)));
        if found.is_empty() {
            // Rows that carry a key of their own may be in any order.
            found.extend(columns.clone().filter(|column| names::may_be_key(column)));
        }
        if found.is_empty() {
            found.extend(columns.filter(|column| self.names_each_sample_once(column)));
        }
        found
    }

    /// Whether most rows hold one of the data's ids in `column`. Numbers are left out here, since a
    /// label is a row's number by chance.
    fn holds_known_ids(&self, column: &str) -> bool {
        let texts = self.table.cells(column).filter(|cell| value::number(cell).is_none());
        let known = texts.filter_map(value::id).filter(|id| self.data.with_id(id).is_some());
        known.count() * 2 > self.table.rows.len()
    }

    /// Whether `column` is the first of several in a table with no header, and holds no answers.
    fn is_unnamed_id(&self, column: &str) -> bool {
        let is_answer = |cell| {
            value::label(cell).is_some()
                || value::number(cell).is_some_and(|number| number.fract() != 0.0)
        };
        // The ids of two rows may well be 0 and 1.
        let holds_answers = || self.table.rows.len() > 2 && self.table.cells(column).all(is_answer);
        column == "column_1" && self.table.columns.len() > 1 && !holds_answers()
    }

    /// Whether a column has another id or position in each row, and not in their order.
    fn names_each_sample_once(&self, column: &str) -> bool {
        let Some(numbers) = self.numbers(column) else { return false };
        let distinct = numbers.iter().collect::<HashSet<_>>().len();
        let is_shuffled = distinct == numbers.len() && distinct > 3 && !numbers.is_sorted();
        let is_id = |number: &u32| self.data.with_id(&number.to_string()).is_some();
        let is_position = |&number: &u32| number as usize <= distinct;
        is_shuffled
            && !names::has_word(column, "rank ranking order")
            && (numbers.iter().all(is_id) || numbers.iter().all(is_position))
    }

    /// The columns that hold functions of the data.
    pub fn code_columns(&self) -> Vec<&'a str> {
        let columns = self.table.columns.iter().map(String::as_str);
        let mut found: Vec<_> =
            columns.filter(|column| self.data.is_code(self.table.cells(column))).collect();
        // A column of fixes holds functions of the data too, though not the row's own.
        found.sort_by_key(|column| names::has_word(column, "after fixed fix patched"));
        found
    }

    /// A column of labels that its name, or a prediction beside it, shows to be the truth.
    pub fn truth_column(&self) -> Option<&'a str> {
        let table = self.table;
        let holds_labels = |column: &&str| {
            let mut cells = table.cells(column).peekable();
            !self.map.uses(column)
                && cells.peek().is_some()
                && cells.all(|cell| value::label(cell).is_some())
        };
        let labels: Vec<_> =
            table.columns.iter().map(String::as_str).filter(holds_labels).collect();
        let named = labels.iter().copied().find(|column| {
            names::role(column) == Role::Truth
                && !matches!(names::subject(column), Subject::Answer(_))
        });
        // With no other column that could be the answer, even `target` may be the prediction.
        let has_rival = |named: &&str| {
            table
                .columns
                .iter()
                .any(|column| column != named && names::role(column) != Role::Detail)
        };
        let has_prediction = labels.iter().any(|column| {
            names::role(column) == Role::Prediction && table.cells(column).ne(table.cells("label"))
        });
        let beside_prediction = (has_prediction && labels.contains(&"label")).then_some("label");
        named.filter(has_rival).or(beside_prediction)
    }
}
