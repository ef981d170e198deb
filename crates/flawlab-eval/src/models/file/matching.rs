//! The ways in which the rows of an answer file may be matched with samples.

use std::collections::{HashMap, HashSet};

use super::map::AnswerMap;
use super::mapping::Mapping;
use super::sample_index::SampleIndex;
use super::table::Table;
use crate::models::external::{Field, value};

/// What tells which sample a row is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatchKey<'a> {
    /// The column holds ids.
    Id(&'a str),
    /// The column holds ids after a prefix, as in `request-17`.
    PrefixedId(&'a str),
    /// The column counts the samples from `first`, which is 0 or 1.
    Position { column: &'a str, first: u32 },
    /// The column holds the functions themselves.
    Code(&'a str),
    /// There is one row for each sample, in order.
    Order,
}

/// One way to match the rows with samples.
#[derive(Clone)]
pub struct Matching<'a> {
    pub key: MatchKey<'a>,
    /// For each row, its sample's position among all samples.
    pub samples: Vec<Option<usize>>,
}

impl<'a> Matching<'a> {
    /// The column that holds the ids or positions, if the rows are matched by one.
    pub fn column(&self) -> Option<&'a str> {
        match self.key {
            MatchKey::Id(column)
            | MatchKey::PrefixedId(column)
            | MatchKey::Position { column, .. } => Some(column),
            MatchKey::Code(_) | MatchKey::Order => None,
        }
    }

    /// Says how the rows were matched, for the record of a run.
    pub fn describe(&self) -> String {
        match self.key {
            MatchKey::Position { column, first: 1 } => format!("position={column} from 1"),
            MatchKey::Code(column) => format!("matched by the code in {column}"),
            MatchKey::Order => "in the data's order".into(),
            _ => self.mapping().to_string(),
        }
    }

    /// The entry of `--answer-map` that asks for this matching.
    pub fn mapping(&self) -> Mapping {
        let field =
            if matches!(self.key, MatchKey::Position { .. }) { Field::Position } else { Field::Id };
        Mapping::new(field, self.column().unwrap_or_default())
    }

    pub fn matched_rows(&self) -> usize {
        self.samples.iter().flatten().count()
    }

    pub fn unmatched_rows(&self) -> usize {
        self.samples.iter().filter(|sample| sample.is_none()).count()
    }

    /// How many of `wanted` it has no row for.
    pub fn count_missing(&self, wanted: &[usize]) -> usize {
        let found: HashSet<_> = self.samples.iter().flatten().collect();
        wanted.iter().filter(|at| !found.contains(at)).count()
    }

    /// Whether every matched sample is one of `allowed`.
    pub fn stays_within(&self, allowed: &[usize]) -> bool {
        let allowed: HashSet<_> = allowed.iter().collect();
        self.samples.iter().flatten().all(|at| allowed.contains(at))
    }
}

/// Matches the rows of a table with the samples of the data.
pub struct Matcher<'a> {
    pub table: &'a Table,
    pub data: &'a SampleIndex<'a>,
    pub map: &'a AnswerMap,
}

impl<'a> Matcher<'a> {
    /// Every way to read `column` as ids or positions.
    pub fn matchings_of(&self, column: &'a str) -> Vec<Matching<'a>> {
        let mut matchings = vec![self.by_id(column)];
        matchings.extend(self.by_prefixed_id(column));
        if let Some(numbers) = self.numbers(column) {
            matchings.extend(
                [0, 1].into_iter().filter_map(|first| self.by_position(column, &numbers, first)),
            );
            if self.data.numbers_rows {
                matchings.push(self.by_row(column, &numbers));
            }
        }
        matchings
    }

    pub fn by_id(&self, column: &'a str) -> Matching<'a> {
        let samples =
            self.table.rows.iter().map(|row| self.data.with_id(&value::id(row.get(column)?)?));
        Matching { key: MatchKey::Id(column), samples: samples.collect() }
    }

    /// The ids without a first word that all of them share, such as `request-`.
    pub fn unprefixed(&self, column: &str) -> Option<Vec<String>> {
        let ids: Vec<_> =
            self.table.rows.iter().map(|row| value::id(row.get(column)?)).collect::<Option<_>>()?;
        let first = ids.first()?;
        let word = first.find(|c: char| !c.is_alphabetic()).filter(|length| *length > 0)?;
        let prefix = &first[..word + usize::from(first[word..].starts_with(['-', '_', ':']))];
        ids.iter().map(|id| id.strip_prefix(prefix).map(str::to_owned)).collect()
    }

    pub fn by_prefixed_id(&self, column: &'a str) -> Option<Matching<'a>> {
        let samples = self.unprefixed(column)?.iter().map(|id| self.data.with_id(id)).collect();
        Some(Matching { key: MatchKey::PrefixedId(column), samples })
    }

    /// The whole number in each row of `column`, after any prefix. `None` if a row has none.
    pub fn numbers(&self, column: &str) -> Option<Vec<u32>> {
        let plain: Option<_> =
            self.table.rows.iter().map(|row| value::whole_number(row.get(column)?)).collect();
        plain.or_else(|| self.unprefixed(column)?.iter().map(|id| id.parse().ok()).collect())
    }

    /// `None` unless the numbers count exactly the samples of the split, or of all the data.
    pub fn by_position(
        &self,
        column: &'a str,
        numbers: &[u32],
        first: u32,
    ) -> Option<Matching<'a>> {
        let distinct = numbers.iter().collect::<HashSet<_>>().len();
        let order = self.data.orders.iter().find(|order| order.len() == distinct)?;
        self.by_position_in(column, numbers, first, order)
    }

    /// `None` unless each number is a place in `order`.
    pub fn by_position_in(
        &self,
        column: &'a str,
        numbers: &[u32],
        first: u32,
        order: &[usize],
    ) -> Option<Matching<'a>> {
        let sample =
            |number: &u32| order.get(number.checked_sub(first)? as usize).map(|at| Some(*at));
        let samples = numbers.iter().map(sample).collect::<Option<_>>()?;
        Some(Matching { key: MatchKey::Position { column, first }, samples })
    }

    /// The numbers as rows of the data's file, from 0. Made-up ids count dropped rows too.
    pub fn by_row(&self, column: &'a str, numbers: &[u32]) -> Matching<'a> {
        let sample = |&number: &u32| {
            if self.data.numbers_rows {
                self.data.with_id(&(u64::from(number) + 1).to_string())
            } else {
                Some(number as usize).filter(|at| *at < self.data.all.len())
            }
        };
        Matching {
            key: MatchKey::Position { column, first: 0 },
            samples: numbers.iter().map(sample).collect(),
        }
    }

    /// `None` unless there are as many rows as the split, or all the data, has samples.
    pub fn by_order(&self) -> Option<Matching<'a>> {
        let order = self.data.orders.iter().find(|order| order.len() == self.table.rows.len())?;
        Some(Matching { key: MatchKey::Order, samples: order.iter().copied().map(Some).collect() })
    }

    /// Samples with the same code take their rows in turn.
    pub fn by_code(&self, column: &'a str) -> Matching<'a> {
        let mut rows_taken = HashMap::<usize, usize>::new();
        let samples = self.table.rows.iter().map(|row| {
            let alike = self.data.with_code(row.get(column)?);
            let taken = rows_taken.entry(*alike.first()?).or_default();
            let sample = alike[*taken % alike.len()];
            *taken += 1;
            Some(sample)
        });
        Matching { key: MatchKey::Code(column), samples: samples.collect() }
    }
}
