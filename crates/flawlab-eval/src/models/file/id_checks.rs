//! Checks that the rows are matched with the right samples, and the errors if they are not.

use super::error::AnswerFileError;
use super::matching::{MatchKey, Matcher, Matching};
use crate::models::external::{Field, value};

/// A file's true labels may differ from the data's this little, since labels get corrected.
const LEAST_LABEL_AGREEMENT: f64 = 0.8;

impl<'a> Matcher<'a> {
    /// A sample with no answer counts against the model, so a misread id must not pass for one.
    pub fn check_coverage(&self, matching: &Matching<'a>) -> Result<(), AnswerFileError> {
        let asked = self.data.asked();
        let unanswered = matching.count_missing(asked);
        let strays = self.stray_rows(matching);
        let has_misread_ids = strays * 2 > matching.samples.len()
            || strays.min(unanswered) > 1
            || strays == unanswered;
        let answers_none = unanswered == asked.len();
        if answers_none
            || (unanswered > 0 && (has_misread_ids || self.is_shifted(matching, strays)))
        {
            return Err(self.unmatched_ids(matching));
        }
        Ok(())
    }

    /// Whether the matching's numbers would fit better if they were off by one, or were positions.
    fn is_shifted(&self, matching: &Matching<'a>, strays: usize) -> bool {
        let Some(column) = matching.column() else { return false };
        let Some(numbers) = self.numbers(column) else { return false };
        let fits_shifted = |shift: i64| {
            let is_id = |number: i64| self.data.with_id(&number.to_string()).is_some();
            numbers.iter().all(|&number| is_id(i64::from(number) + shift))
        };
        let counts_samples =
            (0..=1).any(|first| self.by_position(column, &numbers, first).is_some());
        (strays > 0 && (fits_shifted(1) || fits_shifted(-1)))
            || (counts_samples && !matching.stays_within(&self.data.tested))
    }

    /// How many rows name no sample, apart from those for rows that were dropped from the data.
    pub fn stray_rows(&self, matching: &Matching<'_>) -> usize {
        let column = matching.column().filter(|_| self.data.numbers_rows);
        let Some(numbers) = column.and_then(|column| self.numbers(column)) else {
            return matching.unmatched_rows();
        };
        let row_numbers = self.data.all.iter().filter_map(|sample| sample.id.parse::<u32>().ok());
        let last_row = row_numbers.max().unwrap_or(0);
        let shift = u32::from(matches!(matching.key, MatchKey::Position { first: 0, .. }));
        let is_row = |number: u32| (1..=last_row).contains(&number.saturating_add(shift));
        numbers
            .into_iter()
            .zip(&matching.samples)
            .filter(|(number, sample)| sample.is_none() && !is_row(*number))
            .count()
    }

    /// If the file repeats the true labels, they must be those of the matched samples.
    pub fn check_labels(&self, matching: &Matching<'a>) -> Result<(), AnswerFileError> {
        if matches!(matching.key, MatchKey::Code(_)) || self.map.mentions(Field::Label) {
            return Ok(());
        }
        match self.truth_column() {
            Some(truth) if self.label_agreement(matching, truth) < LEAST_LABEL_AGREEMENT => {
                Err(AnswerFileError::TrueLabelsDiffer {
                    column: truth.to_owned(),
                    matching: matching.describe(),
                    columns: self.table.column_names(),
                })
            }
            _ => Ok(()),
        }
    }

    /// The share of rows that have their sample's label, in the class where it is lowest.
    pub fn label_agreement(&self, matching: &Matching<'_>, column: &str) -> f64 {
        let (mut rows, mut right) = ([0.0; 2], [0.0; 2]);
        for (row, sample) in self.table.rows.iter().zip(&matching.samples) {
            let truth = sample.and_then(|at| self.data.all[at].label);
            if let Some((truth, label)) = truth.zip(row.get(column).and_then(value::label)) {
                let class = usize::from(label);
                rows[class] += 1.0;
                right[class] += f64::from(label == truth);
            }
        }
        // A class with no rows gives NaN, which `min` passes over.
        right.iter().zip(rows).map(|(right, rows)| right / rows).fold(1.0, f64::min)
    }

    pub fn wrong_row_count(&self) -> AnswerFileError {
        AnswerFileError::WrongRowCount {
            rows: self.table.rows.len(),
            samples: self.data.asked().len(),
            columns: self.table.column_names(),
        }
    }

    pub fn unmatched_ids(&self, matching: &Matching<'a>) -> AnswerFileError {
        let column = match matching.key {
            MatchKey::Code(column) => column,
            _ => matching.column().unwrap_or_default(),
        };
        let asked = self.data.asked();
        let rows = self.table.rows.iter().zip(&matching.samples);
        let mut unmatched = rows.filter(|(_, sample)| sample.is_none());
        AnswerFileError::UnmatchedIds {
            column: column.to_owned(),
            rows: matching.samples.len(),
            unmatched_rows: matching.unmatched_rows(),
            samples: asked.len(),
            unanswered: matching.count_missing(asked),
            example_in_file: unmatched.find_map(|(row, _)| value::id(row.get(column)?)),
            example_in_data: asked.first().map_or("", |at| &self.data.all[*at].id).to_owned(),
            ids_are_row_numbers: self.data.numbers_rows,
        }
    }
}
