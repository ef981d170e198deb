//! A confusion matrix, cut down to the classes that fit a table or a chart.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use flawlab_score::{ConfusionMatrix, UNANSWERED};

/// The name of the row and of the column that hold all the classes that are not shown.
const OTHER: &str = "other";
/// The column for the right answers to those classes.
const ITS_OWN: &str = "its own";

/// Holds the counts of a confusion matrix, with a row for each true class and a column for each answer.
pub struct Grid<'a> {
    pub rows: Vec<&'a str>,
    /// They start with the classes of the rows, so that the right answers are on the diagonal.
    pub columns: Vec<&'a str>,
    pub counts: Vec<Vec<usize>>,
}

impl<'a> Grid<'a> {
    /// Shows the `most` commonest true classes, and the two commonest other answers.
    pub fn new(matrix: &'a ConfusionMatrix, most: usize) -> Self {
        let cells = || {
            let of_row = |(truth, row): (&'a String, &'a BTreeMap<String, usize>)| {
                row.iter().map(move |(answer, &count)| (truth.as_str(), answer.as_str(), count))
            };
            matrix.iter().flat_map(of_row)
        };
        let mut rows = commonest(cells().map(|(truth, _, count)| (truth, count)), most);
        let is_new = |&(answer, _): &(&str, usize)| !rows.contains(&answer) && answer != UNANSWERED;
        let answers = cells().map(|(_, answer, count)| (answer, count));
        // An answer that is also a true class needs its row, or its right answers would look wrong.
        let (true_too, only_answers): (Vec<_>, Vec<_>) = commonest(answers.filter(is_new), 2)
            .into_iter()
            .partition(|&it| matrix.contains_key(it));
        rows.extend(true_too);
        let shown = rows.clone();
        let cells = || {
            cells().map(|(truth, answer, count)| {
                (
                    truth,
                    if truth == answer && !shown.contains(&truth) { ITS_OWN } else { answer },
                    count,
                )
            })
        };
        let mut columns = rows.clone();
        columns.extend(cells().map(|(_, answer, _)| answer).find(|&answer| answer == ITS_OWN));
        columns.extend(only_answers);
        if cells().any(|(_, answer, _)| answer == UNANSWERED) {
            columns.push(UNANSWERED);
        }
        if cells().any(|(_, answer, _)| !columns.contains(&answer)) {
            columns.push(OTHER);
        }
        if rows.len() < matrix.len() {
            rows.push(OTHER);
        }
        let place = |names: &[&str], name| {
            names.iter().position(|&known| known == name).unwrap_or(names.len() - 1)
        };
        let mut counts = vec![vec![0; columns.len()]; rows.len()];
        for (truth, answer, count) in cells() {
            counts[place(&rows, truth)][place(&columns, answer)] += count;
        }
        Self { rows, columns, counts }
    }

    /// Whether this cell holds only right answers.
    pub fn is_right(&self, row: usize, column: usize) -> bool {
        self.columns[column] == if self.rows[row] == OTHER { ITS_OWN } else { self.rows[row] }
    }
}

fn commonest<'a>(counts: impl Iterator<Item = (&'a str, usize)>, most: usize) -> Vec<&'a str> {
    let mut totals = BTreeMap::<&str, usize>::new();
    for (name, count) in counts {
        *totals.entry(name).or_default() += count;
    }
    let mut names = Vec::from_iter(totals.keys().copied());
    names.sort_by_key(|name| Reverse(totals[name]));
    names.truncate(most);
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_answer_is_lost_when_classes_are_left_out() {
        let matrix = serde_json::from_str(
            r#"{"a": {"a": 5, "x": 3, "unanswered": 1}, "b": {"a": 1, "y": 2}, "c": {"c": 1}}"#,
        );
        let matrix = matrix.unwrap();
        let grid = Grid::new(&matrix, 1);
        assert_eq!(grid.rows, ["a", "other"]);
        assert_eq!(grid.columns, ["a", "its own", "x", "y", "unanswered"]);
        assert_eq!(grid.counts, [[5, 0, 3, 0, 1], [1, 1, 0, 2, 0]]);
    }

    #[test]
    fn a_perfect_model_has_only_the_diagonal() {
        let one = |class: char| (class.to_string(), BTreeMap::from([(class.to_string(), 1)]));
        let matrix = ('a'..='e').map(one).collect();
        let grid = Grid::new(&matrix, 1);
        assert_eq!(grid.counts, [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 2]]);
        assert!((0..4).all(|class| grid.is_right(class, class)));
    }
}
