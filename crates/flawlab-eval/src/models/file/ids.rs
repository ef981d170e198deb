//! Which sample each row of an answer file is about.
//!
//! Every way to match rows with samples is tried. The code and the true labels that a file repeats
//! rule some out, and the file is refused unless one is left. Predictions are never evidence, since
//! the match with the best score would flatter the model.

use super::error::AnswerFileError;
use super::matching::{MatchKey, Matcher, Matching};
use super::names;
use crate::models::external::{Field, value};

impl<'a> Matcher<'a> {
    /// The one matching that the file supports.
    pub fn choose(&self) -> Result<Matching<'a>, AnswerFileError> {
        if self.map.mentions(Field::Id) || self.map.mentions(Field::Position) {
            return self.as_mapped();
        }
        let id_columns = self.id_columns();
        let mut candidates: Vec<_> =
            id_columns.iter().flat_map(|column| self.matchings_of(column)).collect();
        let code_columns = self.code_columns();
        if id_columns.is_empty() || !code_columns.is_empty() {
            candidates.extend(self.by_order());
        }
        let chosen = if code_columns.is_empty() {
            self.choose_without_code(candidates, id_columns.first().copied())?
        } else {
            candidates.extend(code_columns.iter().map(|column| self.by_code(column)));
            let rows_confirmed = |matching: &Matching<'_>| {
                let counts =
                    code_columns.iter().map(|column| self.rows_with_code(matching, column));
                counts.max().unwrap_or(0)
            };
            best(candidates, rows_confirmed).swap_remove(0)
        };
        self.check_coverage(&chosen)?;
        self.check_labels(&chosen)?;
        Ok(chosen)
    }

    /// The matching that `--answer-map` asks for.
    fn as_mapped(&self) -> Result<Matching<'a>, AnswerFileError> {
        let matching = if let Some(column) = self.map.column(Field::Id) {
            let mut candidates = vec![self.by_id(column)];
            candidates.extend(self.by_prefixed_id(column));
            best(candidates, Matching::matched_rows).swap_remove(0)
        } else if let Some(column) = self.map.column(Field::Position) {
            let numbers = self
                .numbers(column)
                .ok_or_else(|| AnswerFileError::InvalidPositions { column: column.to_owned() })?;
            self.by_position(column, &numbers, 0).unwrap_or_else(|| self.by_row(column, &numbers))
        } else {
            return self.by_order().ok_or_else(|| self.wrong_row_count());
        };
        let is_mostly_unmatched = matching.unmatched_rows() > matching.matched_rows();
        if is_mostly_unmatched && matching.count_missing(self.data.asked()) > 0 {
            return Err(self.unmatched_ids(&matching));
        }
        Ok(matching)
    }

    /// How many rows hold, in `column`, the code of the sample that they are matched with.
    fn rows_with_code(&self, matching: &Matching<'_>, column: &str) -> usize {
        let rows = self.table.rows.iter().zip(&matching.samples);
        let cells = rows.filter_map(|(row, sample)| row.get(column).zip(*sample));
        cells.filter(|(cell, sample)| self.data.with_code(cell).contains(sample)).count()
    }

    /// Chooses among `candidates` in a file that does not repeat the code. `id_column` is the
    /// column that most likely holds the ids.
    fn choose_without_code(
        &self,
        mut candidates: Vec<Matching<'a>>,
        id_column: Option<&'a str>,
    ) -> Result<Matching<'a>, AnswerFileError> {
        // A match that gives every row its true label needs no other evidence.
        if let Some(truth) = self.truth_column() {
            let has = |label| self.table.cells(truth).any(|cell| value::label(cell) == Some(label));
            let is_confirmed = |matching: &Matching<'_>| {
                matching.unmatched_rows() == 0 && self.label_agreement(matching, truth) == 1.0
            };
            if has(false) && has(true) && candidates.iter().any(is_confirmed) {
                candidates.retain(is_confirmed);
                if candidates.iter().all(|matching| matching.samples == candidates[0].samples) {
                    return Ok(candidates.swap_remove(0));
                }
            }
        }
        let Some(id_column) = id_column else {
            return candidates.pop().ok_or_else(|| self.wrong_row_count());
        };
        let is_by_plain_id = |matching: &Matching<'_>| match matching.key {
            MatchKey::Id(column) => !self.may_only_count(column) && matching.matched_rows() > 0,
            _ => false,
        };
        if candidates.iter().any(is_by_plain_id) {
            candidates.retain(is_by_plain_id);
            return first_if_all_agree(best(candidates, Matching::matched_rows));
        }
        self.choose_among_numbers(candidates, id_column)
    }

    /// Chooses among `candidates` when the file's ids may only count rows or requests.
    fn choose_among_numbers(
        &self,
        mut candidates: Vec<Matching<'a>>,
        id_column: &'a str,
    ) -> Result<Matching<'a>, AnswerFileError> {
        let unmatched_ids = || self.unmatched_ids(&self.by_id(id_column));
        // Ids that match nothing may be those of another data set, unless they only count rows.
        candidates.retain(|matching| match matching.key {
            MatchKey::Position { column, .. } => {
                self.may_only_count(column) || self.unprefixed(column).is_some()
            }
            _ => true,
        });
        // A counter that pandas added says nothing where the rows also have ids.
        let has_real_ids = !names::is_counter(id_column);
        if has_real_ids && self.may_only_count(id_column) {
            candidates.retain(|matching| !matching.column().is_some_and(names::is_counter));
        }

        let is_complete = |matching: &Matching<'_>| self.is_complete(matching);
        let has_no_strays =
            |matching: &Matching<'_>| self.stray_rows(matching) == 0 && matching.matched_rows() > 0;
        let has_prefixed_ids = |matching: &Matching<'_>| {
            matches!(matching.key, MatchKey::PrefixedId(_)) && matching.matched_rows() > 0
        };
        let strictest_first: [&dyn Fn(&Matching<'_>) -> bool; 3] =
            [&is_complete, &has_no_strays, &has_prefixed_ids];
        let test = strictest_first.into_iter().find(|test| candidates.iter().any(test));
        candidates.retain(test.ok_or_else(unmatched_ids)?);

        // A part of a file numbered within the split would seem to be about the data's first rows.
        let counts_outside_split = |matching: &Matching<'_>| {
            matches!(matching.key, MatchKey::Position { .. })
                && !is_complete(matching)
                && !matching.stays_within(&self.data.tested)
        };
        // A counter beside other ids may have been reset after the rows were sorted.
        let is_by_counter = |matching: &Matching<'_>| match matching.key {
            MatchKey::Position { column, .. } => names::is_counter(column),
            _ => false,
        };
        if candidates.iter().any(counts_outside_split)
            || (has_real_ids && candidates.iter().all(is_by_counter))
        {
            return Err(unmatched_ids());
        }
        let chosen = first_if_all_agree(candidates)?;
        match self.rival_count(&chosen) {
            Some(rival) if !is_complete(&chosen) => Err(ambiguity(&chosen, &rival)),
            _ => Ok(chosen),
        }
    }

    /// Whether the numbers in `column` could count rows just as well as be ids.
    fn may_only_count(&self, column: &str) -> bool {
        self.numbers(column).is_some() && (self.data.numbers_rows || names::is_counter(column))
    }

    /// Whether the rows are exactly the samples of one of the lists that a program may go through.
    fn is_complete(&self, matching: &Matching<'_>) -> bool {
        let is_covered =
            |order: &Vec<usize>| matching.count_missing(order) == 0 && matching.stays_within(order);
        self.stray_rows(matching) == 0 && self.data.orders.iter().any(is_covered)
    }

    /// A different matching for numbers that may only count requests or rows, as in `request-3`.
    fn rival_count(&self, matching: &Matching<'a>) -> Option<Matching<'a>> {
        let (column, firsts) = match matching.key {
            MatchKey::PrefixedId(column) => (column, 0..=1),
            MatchKey::Id(column) if names::is_counter(column) => (column, 0..=0),
            _ => return None,
        };
        let numbers = self.numbers(column)?;
        firsts
            .filter_map(|first| self.by_position_in(column, &numbers, first, &self.data.tested))
            .find(|rival| rival.samples != matching.samples)
    }
}

/// The candidates with the highest merit, in their order.
fn best<'a>(
    candidates: Vec<Matching<'a>>,
    merit: impl Fn(&Matching<'a>) -> usize,
) -> Vec<Matching<'a>> {
    let merits: Vec<_> = candidates.iter().map(merit).collect();
    let highest = merits.iter().copied().max();
    candidates
        .into_iter()
        .zip(merits)
        .filter(|(_, merit)| Some(*merit) == highest)
        .map(|(matching, _)| matching)
        .collect()
}

/// The first candidate. It is an error if another matches the rows with other samples.
fn first_if_all_agree(candidates: Vec<Matching<'_>>) -> Result<Matching<'_>, AnswerFileError> {
    let mut candidates = candidates.into_iter();
    let first = candidates.next().ok_or(AnswerFileError::NoIdColumn)?;
    match candidates.find(|other| other.samples != first.samples) {
        Some(other) => Err(ambiguity(&first, &other)),
        None => Ok(first),
    }
}

fn ambiguity(one: &Matching<'_>, other: &Matching<'_>) -> AnswerFileError {
    // `position` counts from 0, so a count from 1 has no flag.
    let has_flag =
        |matching: &&Matching<'_>| !matches!(matching.key, MatchKey::Position { first: 1, .. });
    let choices = [one, other].into_iter().filter(has_flag).map(Matching::mapping).collect();
    match one.column() {
        Some(column) if other.column() == Some(column) => {
            AnswerFileError::IdsOrPositions { column: column.to_owned(), choices }
        }
        _ => {
            let columns = one.column().into_iter().chain(other.column()).map(str::to_owned);
            AnswerFileError::RivalIdColumns { columns: columns.collect(), choices }
        }
    }
}
