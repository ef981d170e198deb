//! The samples of one run and task, in groups and pairs.

use std::collections::HashMap;

use flawlab_core::run::{Case, Record, Run, SeriesKey};
use flawlab_core::{Answer, Task};

use crate::stats;

pub struct Frame<'a> {
    pub run: &'a Run,
    pub run_index: usize,
    /// By group, in an order that depends on the ids and not on the order of the file.
    pub cases: Vec<&'a Case>,
    /// The group of each case, counted from zero.
    pub group_of: Vec<u32>,
    pub groups: usize,
    /// The vulnerable and the fixed case of each pair.
    pub pairs: Vec<(usize, usize)>,
    pub position: HashMap<&'a str, usize>,
    pub repeats: usize,
}

impl<'a> Frame<'a> {
    pub fn new(runs: &'a [Run], run_index: usize, task: Task) -> Self {
        let run = &runs[run_index];
        let mut cases: Vec<_> = run.cases_for(task).filter(|case| case.has_truth(task)).collect();
        cases.sort_by_key(|&case| &case.sample.id);
        let mut numbers = HashMap::new();
        for case in &cases {
            let next = numbers.len() as u32;
            numbers.entry(case.group).or_insert(next);
        }
        cases.sort_by_cached_key(|case| numbers[&case.group]);
        Self {
            run,
            run_index,
            group_of: cases.iter().map(|case| numbers[&case.group]).collect(),
            groups: numbers.len(),
            pairs: flawlab_core::pairs(cases.iter().map(|case| &case.sample)),
            position: cases.iter().enumerate().map(|(at, &case)| (&*case.sample.id, at)).collect(),
            repeats: run.manifest.settings.repeats.max(1) as usize,
            cases,
        }
    }

    /// A slot is one repeat of one case.
    pub fn slots(&self) -> usize {
        self.cases.len() * self.repeats
    }

    pub fn slot(&self, case: usize, repeat: usize) -> usize {
        case * self.repeats + repeat
    }

    pub fn case_of(&self, slot: usize) -> usize {
        slot / self.repeats
    }

    pub fn repeat_of(&self, slot: usize) -> usize {
        slot % self.repeats
    }

    /// The answer in each slot, from those of `records` that belong to `key`.
    pub fn by_slot(
        &self,
        records: impl Iterator<Item = &'a Record>,
        key: &SeriesKey,
    ) -> Vec<Option<&'a Answer>> {
        let mut answers = vec![None; self.slots()];
        for record in records.filter(|record| record.key == *key) {
            let repeat = record.repeat as usize;
            if let Some(&case) = self.position.get(&*record.id).filter(|_| repeat < self.repeats) {
                answers[self.slot(case, repeat)] = Some(&record.answer);
            }
        }
        answers
    }

    /// The vulnerable and the fixed slot of each pair in each repeat.
    pub fn paired_slots(&self) -> impl Iterator<Item = (usize, usize)> {
        self.pairs.iter().flat_map(move |&(flawed, fixed)| {
            (0..self.repeats)
                .map(move |repeat| (self.slot(flawed, repeat), self.slot(fixed, repeat)))
        })
    }
}

/// The marks that one score is made from: for each slot of a frame, a mark or nothing.
pub struct View<'a, M> {
    pub frame: &'a Frame<'a>,
    pub marks: Vec<Option<&'a M>>,
}

impl<'a, M> View<'a, M> {
    /// The marks of the slots that pass `keep`.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let marks = self.marks.iter().enumerate().map(|(slot, mark)| mark.filter(|_| keep(slot)));
        Self { frame: self.frame, marks: marks.collect() }
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        self.filter(|slot| other.marks[slot].is_some())
    }

    pub fn len(&self) -> usize {
        self.marks.iter().flatten().count()
    }

    pub fn group(&self, slot: usize) -> u32 {
        self.frame.group_of[self.frame.case_of(slot)]
    }

    /// Each mark with its slot.
    pub fn marked(&self) -> impl Iterator<Item = (usize, &'a M)> {
        self.marks.iter().enumerate().filter_map(|(slot, mark)| Some((slot, (*mark)?)))
    }

    /// Each mark with its group.
    pub fn grouped(&self) -> impl Iterator<Item = (u32, &'a M)> {
        self.marked().map(|(slot, mark)| (self.group(slot), mark))
    }

    /// The slots and marks of the pairs that have both.
    pub fn pairs(&self) -> impl Iterator<Item = [(usize, &'a M); 2]> {
        let marked = |slot: usize| Some((slot, self.marks[slot]?));
        self.frame
            .paired_slots()
            .filter_map(move |(flawed, fixed)| Some([marked(flawed)?, marked(fixed)?]))
    }

    pub fn effective_groups(&self) -> f64 {
        let mut sizes = vec![0; self.frame.groups];
        self.grouped().for_each(|(group, _)| sizes[group as usize] += 1);
        stats::effective_groups(&sizes)
    }
}
