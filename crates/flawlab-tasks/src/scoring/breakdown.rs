//! The properties of a sample by which scores are broken down.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use flawlab_run::Case;

use super::cases::TaskCases;

/// CWEs and projects have long tails of slices too small to score, so only this many are kept.
const COMMONEST: usize = 10;
/// Each range of lengths in tokens has the length at which it ends, and a name.
const LENGTHS: [(u32, &str); 5] =
    [(128, "0–128"), (256, "128–256"), (512, "256–512"), (1024, "512–1024"), (u32::MAX, "1024+")];

/// Divides the samples into slices, each of which is scored by itself.
#[derive(Debug, Clone, Copy)]
pub struct Breakdown {
    /// The key in JSON and CSV, which must never change.
    pub key: &'static str,
    /// The name of its tab on the page.
    pub title: &'static str,
    /// Its name in a caption, after "by".
    pub label: &'static str,
    pub order: SliceOrder,
    /// Names the slices that a case belongs to.
    pub slices_of: fn(&Case) -> Vec<&str>,
}

/// Says in which order the slices of a breakdown stand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SliceOrder {
    /// The largest slices come first, and the small ones are left out.
    Commonest,
    ByName,
    /// There are none where all the samples would be in one.
    ByNameIfSeveral,
    /// The ranges of lengths come from the shortest to the longest.
    ByLength,
}

impl Breakdown {
    pub const CWE: Self = Self {
        key: "cwe",
        title: "CWE",
        label: "CWE",
        order: SliceOrder::Commonest,
        slices_of: |case| case.sample.cwe.iter().map(String::as_str).collect(),
    };
    pub const LENGTH: Self = Self {
        key: "length",
        title: "Length",
        label: "length in tokens",
        order: SliceOrder::ByLength,
        slices_of: |case| Vec::from_iter(length(case)),
    };
    pub const PROJECT: Self = Self {
        key: "project",
        title: "Project",
        label: "project",
        order: SliceOrder::Commonest,
        slices_of: |case| Vec::from_iter(case.sample.project.as_deref()),
    };
    pub const YEAR: Self = Self {
        key: "date",
        title: "Year",
        label: "year",
        order: SliceOrder::ByName,
        slices_of: |case| Vec::from_iter(year(case)),
    };
    pub const LANGUAGE: Self = Self {
        key: "language",
        title: "Language",
        label: "language",
        order: SliceOrder::ByNameIfSeveral,
        slices_of: |case| vec![language(case)],
    };

    /// The name of each slice, with the positions of its cases in ascending order. A fix goes where
    /// its vulnerable function goes.
    pub fn slices<'a>(&self, cases: &TaskCases<'a>) -> Vec<(&'a str, Vec<usize>)> {
        let mut deciding_cases = cases.list.clone();
        for &(flawed, fixed) in &cases.pairs {
            deciding_cases[fixed] = cases.list[flawed];
        }
        let mut members: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (position, case) in deciding_cases.into_iter().enumerate() {
            for name in (self.slices_of)(case) {
                members.entry(name).or_default().push(position);
            }
        }
        let mut slices = Vec::from_iter(members);
        match self.order {
            SliceOrder::Commonest => {
                slices.sort_by_key(|(_, members)| Reverse(members.len()));
                slices.truncate(COMMONEST);
            }
            SliceOrder::ByNameIfSeveral if slices.len() < 2 => slices.clear(),
            SliceOrder::ByName | SliceOrder::ByNameIfSeveral => {}
            SliceOrder::ByLength => {
                slices.sort_by_key(|(name, _)| LENGTHS.iter().position(|(_, known)| known == name));
            }
        }
        slices
    }
}

/// C and C++ are told apart only where the data set does so, since a lone function seldom shows which
/// it is.
fn language(case: &Case) -> &'static str {
    case.sample.language.map_or("c/cpp", |language| language.id())
}

fn length(case: &Case) -> Option<&'static str> {
    LENGTHS.iter().find(|(end, _)| case.tokens < *end).map(|(_, name)| *name)
}

/// The year of the date, or else that of the CVE's name.
fn year(case: &Case) -> Option<&str> {
    let from_cve = || case.sample.cve.as_deref()?.strip_prefix("CVE-");
    let year = case.sample.date.as_deref().or_else(from_cve)?.get(..4)?;
    year.bytes().all(|byte| byte.is_ascii_digit()).then_some(year)
}
