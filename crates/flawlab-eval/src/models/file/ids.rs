//! Which sample each row of an answer file is about.
//!
//! Every way to match rows with samples is tried. The code and the true labels that a file repeats
//! rule some out, and the file is refused unless one is left. Predictions are never evidence, since
//! the match with the best score would flatter the model.

use std::collections::{HashMap, HashSet};

use super::map::{AnswerMap, Pair, choose_from, quoted};
use super::names::{self, Role};
use super::samples::Samples;
use super::table::Table;
use crate::models::external::{Field, value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Key<'a> {
    /// The column holds ids.
    Id(&'a str),
    /// It holds ids after a prefix, as in `request-17`.
    Prefixed(&'a str),
    /// It counts the samples, from 0 or from 1.
    Position(&'a str, u32),
    /// It holds the functions themselves.
    Code(&'a str),
    /// There is one row for each sample, in order.
    Order,
}

#[derive(Clone)]
pub struct Matching<'a> {
    key: Key<'a>,
    /// For each row, its sample's position among all samples.
    pub samples: Vec<Option<usize>>,
}

impl<'a> Matching<'a> {
    pub fn column(&self) -> Option<&'a str> {
        match self.key {
            Key::Id(column) | Key::Prefixed(column) | Key::Position(column, _) => Some(column),
            Key::Code(_) | Key::Order => None,
        }
    }

    /// For the record of how the answers were read.
    pub fn describe(&self) -> String {
        match self.key {
            Key::Position(column, 1) => format!("position={column} from 1"),
            Key::Code(column) => format!("matched by the code in {column}"),
            Key::Order => "in the data's order".into(),
            _ => self.flag().to_string(),
        }
    }

    fn flag(&self) -> Pair<'a> {
        let field = if matches!(self.key, Key::Position(..)) { Field::Position } else { Field::Id };
        Pair(field, self.column().unwrap_or_default())
    }

    fn unknown(&self) -> usize {
        self.samples.iter().filter(|sample| sample.is_none()).count()
    }

    /// How many of `wanted` it has no row for.
    fn lacks(&self, wanted: &[usize]) -> usize {
        let found: HashSet<_> = self.samples.iter().flatten().collect();
        wanted.iter().filter(|at| !found.contains(at)).count()
    }

    fn stays_within(&self, allowed: &[usize]) -> bool {
        let allowed: HashSet<_> = allowed.iter().collect();
        self.samples.iter().flatten().all(|at| allowed.contains(at))
    }
}

pub struct Matcher<'a> {
    pub table: &'a Table,
    pub data: &'a Samples<'a>,
    pub map: &'a AnswerMap,
}

impl<'a> Matcher<'a> {
    pub fn choose(&self) -> Result<Matching<'a>, String> {
        if self.map.settles(Field::Id) || self.map.settles(Field::Position) {
            return self.as_told();
        }
        let columns = self.id_columns();
        let mut ways: Vec<_> =
            columns.iter().flat_map(|column| self.ways_to_read(column)).collect();
        let code =
            self.table.columns.iter().find(|column| self.data.is_code(self.table.cells(column)));
        if columns.is_empty() || code.is_some() {
            ways.extend(self.by_order());
        }
        let chosen = match code {
            Some(code) => {
                ways.push(self.by_code(code));
                best(ways, |way| self.rows_with_its_code(way, code)).swap_remove(0)
            }
            None => self.without_code(ways, &columns)?,
        };
        if code.is_none() {
            self.check_coverage(&chosen)?;
        }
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
        found
    }

    fn ways_to_read(&self, column: &'a str) -> Vec<Matching<'a>> {
        let mut ways = vec![self.by_id(column)];
        ways.extend(self.by_prefixed_id(column));
        if let Some(numbers) = self.numbers(column) {
            ways.extend(
                [0, 1].into_iter().filter_map(|first| self.by_position(column, &numbers, first)),
            );
            ways.extend(self.data.numbers_rows.then(|| self.by_row(column, &numbers)));
        }
        ways
    }

    fn by_id(&self, column: &'a str) -> Matching<'a> {
        let samples =
            self.table.rows.iter().map(|row| self.data.with_id(&value::id(row.get(column)?)?));
        Matching { key: Key::Id(column), samples: samples.collect() }
    }

    /// The ids without a first word that all of them share, such as `request-`.
    fn unprefixed(&self, column: &str) -> Option<Vec<String>> {
        let ids: Vec<_> =
            self.table.rows.iter().map(|row| value::id(row.get(column)?)).collect::<Option<_>>()?;
        let first = ids.first()?;
        let word = first.find(|c: char| !c.is_alphabetic()).filter(|length| *length > 0)?;
        let prefix = &first[..word + usize::from(first[word..].starts_with(['-', '_', ':']))];
        ids.iter().map(|id| id.strip_prefix(prefix).map(str::to_owned)).collect()
    }

    fn by_prefixed_id(&self, column: &'a str) -> Option<Matching<'a>> {
        let samples = self.unprefixed(column)?.iter().map(|id| self.data.with_id(id)).collect();
        Some(Matching { key: Key::Prefixed(column), samples })
    }

    fn numbers(&self, column: &str) -> Option<Vec<u32>> {
        let plain: Option<_> =
            self.table.rows.iter().map(|row| value::whole_number(row.get(column)?)).collect();
        plain.or_else(|| self.unprefixed(column)?.iter().map(|id| id.parse().ok()).collect())
    }

    /// `None` unless the numbers count exactly the samples of the split, or of all the data.
    fn by_position(&self, column: &'a str, numbers: &[u32], first: u32) -> Option<Matching<'a>> {
        let distinct = numbers.iter().collect::<HashSet<_>>().len();
        let order = self.data.orders.iter().find(|order| order.len() == distinct)?;
        let sample =
            |number: &u32| order.get(number.checked_sub(first)? as usize).map(|at| Some(*at));
        let samples = numbers.iter().map(sample).collect::<Option<_>>()?;
        Some(Matching { key: Key::Position(column, first), samples })
    }

    /// The numbers as rows of the data's file, from 0. Made-up ids count dropped rows too.
    fn by_row(&self, column: &'a str, numbers: &[u32]) -> Matching<'a> {
        let sample = |&number: &u32| match self.data.numbers_rows {
            true => self.data.with_id(&(u64::from(number) + 1).to_string()),
            false => Some(number as usize).filter(|at| *at < self.data.all.len()),
        };
        Matching { key: Key::Position(column, 0), samples: numbers.iter().map(sample).collect() }
    }

    fn by_order(&self) -> Option<Matching<'a>> {
        let order = self.data.orders.iter().find(|order| order.len() == self.table.rows.len())?;
        Some(Matching { key: Key::Order, samples: order.iter().copied().map(Some).collect() })
    }

    /// Samples with the same code take their rows in turn.
    fn by_code(&self, column: &'a str) -> Matching<'a> {
        let mut turns = HashMap::<usize, usize>::new();
        let samples = self.table.rows.iter().map(|row| {
            let alike = self.data.with_code(row.get(column)?);
            let turn = turns.entry(*alike.first()?).or_default();
            *turn += 1;
            Some(alike[(*turn - 1) % alike.len()])
        });
        Matching { key: Key::Code(column), samples: samples.collect() }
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
        only(ways)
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
        let is_mostly_unknown = strays * 2 > rows || strays.min(lacking) > (rows / 20).max(1);
        if lacking == asked.len() || (lacking > 0 && (is_shifted || is_mostly_unknown)) {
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
                "`{column}` may hold the data's ids, or count its rows from 0, and nothing in the file tells which"
            )
        }
        (one, another) => format!(
            "{} both fit the data as ids, and name different samples",
            quoted(one.into_iter().chain(another))
        ),
    };
    Err(format!("{cause}. {}", choose_from([first.flag(), other.flag()])))
}
