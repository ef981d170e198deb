//! Sharing a run out among processes.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use flawlab_core::{Outcome, Sample, seed};
use serde::{Deserialize, Serialize};

use crate::format::{Record, Run, Series};

/// One of several parts of a run, written as `1/4`. The halves of a pair are in the same part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    /// It is counted from one.
    number: u64,
    count: u64,
}

/// A text that names no shard.
#[derive(Debug, Clone, thiserror::Error)]
#[error("expected I/N with I from 1 to N, such as 1/4")]
pub struct InvalidShard;

impl Shard {
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// Part `number` of `count`, counted from one.
    pub fn new(number: u64, count: u64) -> Result<Self, InvalidShard> {
        if (1..=count).contains(&number) { Ok(Self { number, count }) } else { Err(InvalidShard) }
    }

    /// Whether `run` lacks one of this shard's answers, or has only an error for it.
    pub fn is_lacking_in(self, run: &Run) -> bool {
        let kept = run.records.iter().filter(|record| record.answer.outcome != Outcome::Error);
        let kept: HashSet<_> = kept.map(Record::place).collect();
        run.manifest.series.iter().any(|series @ Series { key, .. }| {
            run.cases_in(series).filter(|case| self.holds(&case.sample)).any(|case| {
                (0..run.manifest.settings.repeats)
                    .any(|repeat| !kept.contains(&(key, &*case.sample.id, repeat)))
            })
        })
    }

    /// The number of parts that the run has.
    pub fn count(self) -> u64 {
        self.count
    }

    pub fn holds(self, sample: &Sample) -> bool {
        seed::number(0, &["shard", sample.unit()]) % self.count == self.number - 1
    }
}

impl FromStr for Shard {
    type Err = InvalidShard;

    fn from_str(text: &str) -> Result<Self, InvalidShard> {
        let (number, count) = text.split_once('/').ok_or(InvalidShard)?;
        let parse = |digits: &str| digits.parse().map_err(|_| InvalidShard);
        Self::new(parse(number)?, parse(count)?)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = InvalidShard;

    fn try_from(text: String) -> Result<Self, InvalidShard> {
        text.parse()
    }
}
