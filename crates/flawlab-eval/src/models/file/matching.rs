//! The ways in which the rows of an answer file may be matched with samples.

use std::collections::{HashMap, HashSet};

use super::map::{AnswerMap, Pair};
use super::samples::Samples;
use super::table::Table;
use crate::models::external::{Field, value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key<'a> {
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
    pub key: Key<'a>,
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

    pub fn flag(&self) -> Pair<'a> {
        let field = if matches!(self.key, Key::Position(..)) { Field::Position } else { Field::Id };
        Pair(field, self.column().unwrap_or_default())
    }

    pub fn unknown(&self) -> usize {
        self.samples.iter().filter(|sample| sample.is_none()).count()
    }

    /// How many of `wanted` it has no row for.
    pub fn lacks(&self, wanted: &[usize]) -> usize {
        let found: HashSet<_> = self.samples.iter().flatten().collect();
        wanted.iter().filter(|at| !found.contains(at)).count()
    }

    pub fn stays_within(&self, allowed: &[usize]) -> bool {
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
    pub fn ways_to_read(&self, column: &'a str) -> Vec<Matching<'a>> {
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

    pub fn by_id(&self, column: &'a str) -> Matching<'a> {
        let samples =
            self.table.rows.iter().map(|row| self.data.with_id(&value::id(row.get(column)?)?));
        Matching { key: Key::Id(column), samples: samples.collect() }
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
        Some(Matching { key: Key::Prefixed(column), samples })
    }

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
        self.counting(column, numbers, first, order)
    }

    /// `None` unless each number is a place in `order`.
    pub fn counting(
        &self,
        column: &'a str,
        numbers: &[u32],
        first: u32,
        order: &[usize],
    ) -> Option<Matching<'a>> {
        let sample =
            |number: &u32| order.get(number.checked_sub(first)? as usize).map(|at| Some(*at));
        let samples = numbers.iter().map(sample).collect::<Option<_>>()?;
        Some(Matching { key: Key::Position(column, first), samples })
    }

    /// The numbers as rows of the data's file, from 0. Made-up ids count dropped rows too.
    pub fn by_row(&self, column: &'a str, numbers: &[u32]) -> Matching<'a> {
        let sample = |&number: &u32| match self.data.numbers_rows {
            true => self.data.with_id(&(u64::from(number) + 1).to_string()),
            false => Some(number as usize).filter(|at| *at < self.data.all.len()),
        };
        Matching { key: Key::Position(column, 0), samples: numbers.iter().map(sample).collect() }
    }

    pub fn by_order(&self) -> Option<Matching<'a>> {
        let order = self.data.orders.iter().find(|order| order.len() == self.table.rows.len())?;
        Some(Matching { key: Key::Order, samples: order.iter().copied().map(Some).collect() })
    }

    /// Samples with the same code take their rows in turn.
    pub fn by_code(&self, column: &'a str) -> Matching<'a> {
        let mut turns = HashMap::<usize, usize>::new();
        let samples = self.table.rows.iter().map(|row| {
            let alike = self.data.with_code(row.get(column)?);
            let turn = turns.entry(*alike.first()?).or_default();
            *turn += 1;
            Some(alike[(*turn - 1) % alike.len()])
        });
        Matching { key: Key::Code(column), samples: samples.collect() }
    }
}
