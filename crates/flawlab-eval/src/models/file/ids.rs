//! Which sample each row of an answer file is about.
//!
//! Every way to match rows with samples is tried. The code and the true labels that a file repeats
//! rule some out, and the file is refused unless one is left. Predictions are never evidence, since
//! the match with the best score would flatter the model.

use std::collections::HashSet;

use super::map::{choose_from, quoted};
use super::matching::{Key, Matcher, Matching};
use super::names::{self, Role};
use crate::models::external::{Field, value};

impl<'a> Matcher<'a> {
    pub fn choose(&self) -> Result<Matching<'a>, String> {
        if self.map.settles(Field::Id) || self.map.settles(Field::Position) {
            return self.as_told();
        }
        let columns = self.id_columns();
        let mut ways: Vec<_> =
            columns.iter().flat_map(|column| self.ways_to_read(column)).collect();
        let is_code = |column: &&String| self.data.is_code(self.table.cells(column));
        let mut code: Vec<_> = self.table.columns.iter().filter(is_code).collect();
        // A column of fixes holds functions of the data too, though not the row's own.
        code.sort_by_key(|column| names::has_word(column, "after fixed fix patched"));
        if columns.is_empty() || !code.is_empty() {
            ways.extend(self.by_order());
        }
        let chosen = if code.is_empty() {
            self.without_code(ways, &columns)?
        } else {
            ways.extend(code.iter().map(|column| self.by_code(column)));
            let merit = |way: &Matching<'_>| {
                code.iter().map(|column| self.rows_with_its_code(way, column)).max().unwrap_or(0)
            };
            best(ways, merit).swap_remove(0)
        };
        self.check_coverage(&chosen)?;
        self.check_labels(&chosen)?;
        Ok(chosen)
    }

    fn as_told(&self) -> Result<Matching<'a>, String> {
        let way = match (self.map.column(Field::Id), self.map.column(Field::Position)) {
            (Some(column), _) => {
                let mut ways = vec![self.by_id(column)];
                ways.extend(self.by_prefixed_id(column));
                best(ways, |way| way.samples.len() - way.unknown()).swap_remove(0)
            }
            (_, Some(column)) => {
                let numbers = self.numbers(column).ok_or_else(|| {
                    format!("`{column}` must hold whole numbers to be a position")
                })?;
                self.by_position(column, &numbers, 0)
                    .unwrap_or_else(|| self.by_row(column, &numbers))
            }
            _ => return self.by_order().ok_or_else(|| self.without_ids()),
        };
        if way.unknown() * 2 > way.samples.len() && way.lacks(&self.data.orders[0]) > 0 {
            return Err(self.unmatched(&way));
        }
        Ok(way)
    }

    /// The columns that are named as ids, else those that count rows, else any that hold ids.
    fn id_columns(&self) -> Vec<&'a str> {
        let table = self.table;
        let columns = || {
            table
                .columns
                .iter()
                .map(String::as_str)
                .filter(|column| !self.map.uses(column) && table.cells(column).next().is_some())
        };
        // Numbers are left out here, since a label is a row's number by chance.
        let holds_ids = |column: &str| {
            let ids = table
                .cells(column)
                .filter(|cell| value::number(cell).is_none())
                .filter_map(value::id);
            ids.filter(|id| self.data.with_id(id).is_some()).count() * 2 > table.rows.len()
        };
        let is_first_of_several = |column: &str| {
            let is_answer = |cell| {
                value::label(cell).is_some()
                    || value::number(cell).is_some_and(|number| number.fract() != 0.0)
            };
            column == "column_1"
                && table.columns.len() > 1
                && (table.rows.len() <= 2 || !table.cells(column).all(is_answer))
        };
        let is_id = |column: &&str| {
            names::is_id(column) || is_first_of_several(column) || holds_ids(column)
        };
        let mut found: Vec<_> = columns().filter(is_id).collect();
        found.sort_by_key(|column| *column != "id");
        found.extend(columns().filter(|column| names::is_counter(column)));
        if found.is_empty() {
            // Rows that carry a key of their own may be in any order.
            found.extend(columns().filter(|column| {
                names::has_word(column, "id idx key number no sample")
                    && names::subject(column) == names::Subject::Any
                    && !names::has_word(column, "commit cve cwe")
            }));
        }
        if found.is_empty() {
            found.extend(columns().filter(|column| self.names_each_sample_once(column)));
        }
        found
    }

    /// Whether a column has another id or position in each row, and not in their order.
    fn names_each_sample_once(&self, column: &str) -> bool {
        let Some(numbers) = self.numbers(column) else { return false };
        let distinct = numbers.iter().collect::<HashSet<_>>().len();
        let is_id = |number: &u32| self.data.with_id(&number.to_string()).is_some();
        !names::has_word(column, "rank ranking order")
            && distinct == numbers.len()
            && distinct > 3
            && !numbers.is_sorted()
            && (numbers.iter().all(is_id)
                || numbers.iter().all(|&number| number as usize <= distinct))
    }

    fn rows_with_its_code(&self, way: &Matching<'_>, column: &str) -> usize {
        let rows = self.table.rows.iter().zip(&way.samples);
        let cells = rows.filter_map(|(row, sample)| row.get(column).zip(*sample));
        cells.filter(|(cell, sample)| self.data.with_code(cell).contains(sample)).count()
    }

    fn without_code(
        &self,
        mut ways: Vec<Matching<'a>>,
        columns: &[&'a str],
    ) -> Result<Matching<'a>, String> {
        // A match that gives every row its true label needs no other evidence.
        if let Some(truth) = self.truth_column() {
            let has_both = [false, true]
                .map(|label| self.table.cells(truth).any(|cell| value::label(cell) == Some(label)))
                == [true; 2];
            let is_borne_out =
                |way: &Matching<'_>| way.unknown() == 0 && self.label_agreement(way, truth) == 1.0;
            if has_both && ways.iter().any(is_borne_out) {
                ways.retain(is_borne_out);
                if ways.iter().all(|way| way.samples == ways[0].samples) {
                    return Ok(ways.swap_remove(0));
                }
            }
        }
        let [column, ..] = columns else { return ways.pop().ok_or_else(|| self.without_ids()) };
        let is_doubtful = |column: &str| {
            self.numbers(column).is_some() && (self.data.numbers_rows || names::is_counter(column))
        };
        let is_plain_id = |way: &Matching<'_>| matches!(way.key, Key::Id(column) if !is_doubtful(column) && way.unknown() < way.samples.len());
        let is_whole = |way: &Matching<'_>| {
            let is_order = |order: &Vec<usize>| way.lacks(order) == 0 && way.stays_within(order);
            self.strays(way) == 0 && self.data.orders.iter().any(is_order)
        };
        if ways.iter().any(is_plain_id) {
            ways.retain(is_plain_id);
            return only(best(ways, |way| way.samples.len() - way.unknown()));
        }
        // Ids that match nothing may be those of another data set, unless they only count rows.
        ways.retain(|way| match way.key {
            Key::Position(column, _) => is_doubtful(column) || self.unprefixed(column).is_some(),
            _ => true,
        });
        // A counter that pandas added says nothing where the rows also have ids.
        if !names::is_counter(column) && is_doubtful(column) {
            ways.retain(|way| !way.column().is_some_and(names::is_counter));
        }
        let keeps: [&dyn Fn(&Matching<'_>) -> bool; 3] = [
            &is_whole,
            &|way| self.strays(way) == 0 && way.unknown() < way.samples.len(),
            &|way| matches!(way.key, Key::Prefixed(_)) && way.unknown() < way.samples.len(),
        ];
        let keep = keeps
            .into_iter()
            .find(|keep| ways.iter().any(keep))
            .ok_or_else(|| self.unmatched(&self.by_id(column)))?;
        ways.retain(keep);
        // A part of a file numbered within the split would seem to be about the data's first rows.
        if ways.iter().any(|way| {
            matches!(way.key, Key::Position(..))
                && !is_whole(way)
                && !way.stays_within(&self.data.tested)
        }) {
            return Err(self.unmatched(&self.by_id(column)));
        }
        // A counter beside other ids may have been reset after the rows were sorted.
        if !names::is_counter(column)
            && ways.iter().all(
                |way| matches!(way.key, Key::Position(counter, _) if names::is_counter(counter)),
            )
        {
            return Err(self.unmatched(&self.by_id(column)));
        }
        let chosen = only(ways)?;
        match self.as_count(&chosen).filter(|_| !is_whole(&chosen)) {
            Some(rival) => only(vec![chosen, rival]),
            None => Ok(chosen),
        }
    }

    /// Another reading of numbers that may only count requests or rows, as in `request-3`.
    fn as_count(&self, way: &Matching<'a>) -> Option<Matching<'a>> {
        let (column, firsts) = match way.key {
            Key::Prefixed(column) => (column, 0..=1),
            Key::Id(column) if names::is_counter(column) => (column, 0..=0),
            _ => return None,
        };
        let numbers = self.numbers(column)?;
        let mut rivals =
            firsts.filter_map(|first| self.counting(column, &numbers, first, &self.data.tested));
        rivals.find(|rival| rival.samples != way.samples)
    }

    /// The rows that name no sample, apart from those for rows that were dropped from the data.
    fn strays(&self, way: &Matching<'_>) -> usize {
        let numbers =
            way.column().filter(|_| self.data.numbers_rows).and_then(|column| self.numbers(column));
        let Some(numbers) = numbers else { return way.unknown() };
        let last: Option<u32> =
            self.data.all.iter().filter_map(|sample| sample.id.parse().ok()).max();
        let shift = u32::from(matches!(way.key, Key::Position(_, 0)));
        let is_row = |number: u32| (1..=last.unwrap_or(0)).contains(&number.saturating_add(shift));
        numbers
            .into_iter()
            .zip(&way.samples)
            .filter(|(number, sample)| sample.is_none() && !is_row(*number))
            .count()
    }

    /// A sample with no answer counts against the model, so a misread id must not pass for one.
    fn check_coverage(&self, way: &Matching<'a>) -> Result<(), String> {
        let (asked, rows) = (&self.data.orders[0], way.samples.len());
        let (strays, lacking) = (self.strays(way), way.lacks(asked));
        let numbers = way.column().and_then(|column| Some((column, self.numbers(column)?)));
        let is_shifted = numbers.is_some_and(|(column, numbers)| {
            let fits_shifted = |shift: i64| {
                numbers.iter().all(|&number| {
                    self.data.with_id(&(i64::from(number) + shift).to_string()).is_some()
                })
            };
            let counts_samples =
                [0, 1].into_iter().any(|first| self.by_position(column, &numbers, first).is_some());
            (strays > 0 && (fits_shifted(1) || fits_shifted(-1)))
                || (counts_samples && !way.stays_within(&self.data.tested))
        });
        let has_misread_ids = strays * 2 > rows || strays.min(lacking) > 1 || strays == lacking;
        if lacking == asked.len() || (lacking > 0 && (is_shifted || has_misread_ids)) {
            return Err(self.unmatched(way));
        }
        Ok(())
    }

    /// A column of labels that its name, or a prediction beside it, shows to be the truth.
    fn truth_column(&self) -> Option<&'a str> {
        let table = self.table;
        let has_labels = |column: &&String| {
            let mut cells = table.cells(column).peekable();
            !self.map.uses(column)
                && cells.peek().is_some()
                && cells.all(|cell| value::label(cell).is_some())
        };
        let labels = || table.columns.iter().filter(has_labels);
        let named = labels().find(|column| {
            names::role(column) == Role::Truth
                && !matches!(names::subject(column), names::Subject::Of(_))
        });
        let has_prediction = labels().any(|column| {
            names::role(column) == Role::Prediction && table.cells(column).ne(table.cells("label"))
        });
        let is_alone = table
            .columns
            .iter()
            .all(|column| Some(column) == named || names::role(column) == Role::Detail);
        named
            .filter(|_| !is_alone)
            .or_else(|| labels().find(|column| has_prediction && *column == "label"))
            .map(String::as_str)
    }

    /// The share of rows that have their sample's label, in the class where it is lowest.
    fn label_agreement(&self, way: &Matching<'_>, column: &str) -> f64 {
        let mut counts = [[0.0; 2]; 2];
        for (row, sample) in self.table.rows.iter().zip(&way.samples) {
            let truth = sample.and_then(|at| self.data.all[at].label);
            if let Some((truth, label)) = truth.zip(row.get(column).and_then(value::label)) {
                counts[usize::from(label)][usize::from(label == truth)] += 1.0;
            }
        }
        // A class with no rows gives NaN, which `min` passes over.
        counts.iter().map(|[wrong, right]| right / (wrong + right)).fold(1.0, f64::min)
    }

    fn check_labels(&self, way: &Matching<'a>) -> Result<(), String> {
        let is_settled = matches!(way.key, Key::Code(_)) || self.map.settles(Field::Label);
        match self.truth_column().filter(|_| !is_settled) {
            Some(truth) if self.label_agreement(way, truth) < 0.8 => Err(format!(
                "`{truth}` looks like the true label, but with the rows read as {} it often differs from the data's. The rows may be those of other samples. If they are matched rightly, name the prediction with --answer-map label=COLUMN; the columns are {}",
                way.describe(),
                quoted(self.table.columns.iter().map(String::as_str)),
            )),
            _ => Ok(()),
        }
    }

    fn without_ids(&self) -> String {
        format!(
            "it has no `id`, and its {} rows are not one for each of the {} samples. Name the column of ids with --answer-map id=COLUMN; the columns are {}",
            self.table.rows.len(),
            self.data.orders[0].len(),
            quoted(self.table.columns.iter().map(String::as_str)),
        )
    }

    fn unmatched(&self, way: &Matching<'a>) -> String {
        let (asked, column) = (&self.data.orders[0], way.column().unwrap_or_default());
        let column = if let Key::Code(code) = way.key { code } else { column };
        let rows = self.table.rows.iter().zip(&way.samples);
        let stray = rows
            .filter(|(_, sample)| sample.is_none())
            .find_map(|(row, _)| value::id(row.get(column)?));
        format!(
            "its ids do not fit the data: {} of {} in `{column}` name no sample{}, and {} of the {} samples under test have no answer. The data's ids are {}such as `{}`. Check --data, --split and --paired. --answer-map id=COLUMN takes a column's ids as they stand, --answer-map position=COLUMN counts the samples from 0, and --answer-map id= takes one row for each sample, in order",
            way.unknown(),
            way.samples.len(),
            stray.map(|id| format!(", such as `{id:.40}`")).unwrap_or_default(),
            way.lacks(asked),
            asked.len(),
            if self.data.numbers_rows { "its row numbers from 1, " } else { "" },
            asked.first().map_or("", |at| &self.data.all[*at].id),
        )
    }
}

/// Those with the highest merit, in their order.
fn best<'a>(ways: Vec<Matching<'a>>, merit: impl Fn(&Matching<'a>) -> usize) -> Vec<Matching<'a>> {
    let merits: Vec<_> = ways.iter().map(merit).collect();
    let most = merits.iter().copied().max();
    ways.into_iter()
        .zip(merits)
        .filter(|(_, merit)| Some(*merit) == most)
        .map(|(way, _)| way)
        .collect()
}

/// The first way, if all the others match the same samples.
fn only(ways: Vec<Matching<'_>>) -> Result<Matching<'_>, String> {
    let mut ways = ways.into_iter();
    let first = ways.next().ok_or("no column holds ids")?;
    let Some(other) = ways.find(|way| way.samples != first.samples) else { return Ok(first) };
    let cause = match (first.column(), other.column()) {
        (Some(column), Some(same)) if column == same => {
            format!(
                "`{column}` may hold the data's ids, or only count the samples, and nothing in the file tells which"
            )
        }
        (one, another) => format!(
            "{} both fit the data as ids, and name different samples",
            quoted(one.into_iter().chain(another))
        ),
    };
    // `position` counts from 0, so a count from 1 has no flag.
    let ways = [first, other].into_iter().filter(|way| !matches!(way.key, Key::Position(_, 1)));
    let flags: Vec<_> = ways.map(|way| way.flag()).collect();
    match flags[..] {
        [flag] => Err(format!(
            "{cause}. Give --answer-map {flag} if that is right; else write each sample's id"
        )),
        _ => Err(format!("{cause}. {}", choose_from(flags))),
    }
}
