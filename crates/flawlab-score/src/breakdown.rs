//! Scores by CWE, input length, project and year.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use flawlab_core::run::Case;

use crate::bootstrap::{Bootstrap, Draws, SheetId};
use crate::frame::{Frame, View};
use crate::tasks::Scoring;
use crate::{Control, Named, Slice};

/// CWEs and projects have long tails of slices too small to score.
const COMMONEST: usize = 10;
const LENGTHS: [(u32, &str); 5] =
    [(128, "0–128"), (256, "128–256"), (512, "256–512"), (1024, "512–1024"), (u32::MAX, "1024+")];

pub struct PendingSlice {
    name: String,
    n: usize,
    sheet: SheetId,
    control: (&'static str, SheetId),
}

impl PendingSlice {
    pub fn finish(&self, draws: &Draws) -> Slice {
        Slice {
            name: self.name.clone(),
            n: self.n,
            metrics: draws.metrics(self.sheet),
            baselines: Named::from_iter([(
                self.control.0,
                draws.of_baseline(self.control.0, self.control.1),
            )]),
        }
    }
}

/// Each slice stands beside the model's own control.
pub fn plan<T: Scoring>(
    view: &View<'_, T::Mark>,
    bootstrap: &mut Bootstrap,
) -> Named<Vec<PendingSlice>> {
    let frame = view.frame;
    let mut plan_slice = |(name, members): (&str, Vec<usize>)| {
        let slice = view.filter(|slot| members.binary_search(&frame.case_of(slot)).is_ok());
        PendingSlice {
            name: name.to_owned(),
            n: slice.len(),
            sheet: bootstrap.add(T::sheet(&slice).only(T::COMPARED)),
            control: (
                Control::of(T::TASK).name,
                bootstrap.add(T::control(&slice).only(T::COMPARED)),
            ),
        }
    };
    let mut lengths = slices(frame, |case| length(case).into_iter().collect());
    lengths.sort_by_key(|(name, _)| LENGTHS.iter().position(|(_, known)| known == name));
    let ways = [
        (
            "cwe",
            commonest(slices(frame, |case| case.sample.cwe.iter().map(String::as_str).collect())),
        ),
        ("length", lengths),
        (
            "project",
            commonest(slices(frame, |case| case.sample.project.as_deref().into_iter().collect())),
        ),
        ("date", slices(frame, |case| year(case).into_iter().collect())),
    ];
    let ways = ways.into_iter().filter(|(_, slices)| !slices.is_empty());
    ways.map(|(by, slices)| (by, slices.into_iter().map(&mut plan_slice).collect())).collect()
}

/// The cases under each name, by name. A fix goes where its vulnerable function goes.
fn slices<'a>(
    frame: &Frame<'a>,
    names: impl Fn(&'a Case) -> Vec<&'a str>,
) -> Vec<(&'a str, Vec<usize>)> {
    let mut leaders = frame.cases.clone();
    frame.pairs.iter().for_each(|&(flawed, fixed)| leaders[fixed] = frame.cases[flawed]);
    let mut members: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (position, leader) in leaders.into_iter().enumerate() {
        names(leader).into_iter().for_each(|name| members.entry(name).or_default().push(position));
    }
    members.into_iter().collect()
}

fn commonest(mut slices: Vec<(&str, Vec<usize>)>) -> Vec<(&str, Vec<usize>)> {
    slices.sort_by_key(|(_, members)| Reverse(members.len()));
    slices.truncate(COMMONEST);
    slices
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
