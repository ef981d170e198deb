//! The cases of one run and task, and views of the marks that a model got on them.

use std::collections::HashMap;

use flawlab_core::{Answer, Task};
use flawlab_run::{Case, Record, Run, SeriesKey};

/// Holds the cases that one run scores for one task, with their groups and pairs.
///
/// A *slot* is one repeat of one case. Lists of answers and of marks have one item for each slot.
pub struct TaskCases<'a> {
    pub run: &'a Run,
    /// The cases by group, in an order that depends on their ids and not on the order of the file.
    pub list: Vec<&'a Case>,
    /// The number of groups. Related samples form a group, and are resampled together.
    pub groups: usize,
    /// The positions in `list` of the vulnerable and the fixed case of each pair.
    pub pairs: Vec<(usize, usize)>,
    pub repeats: usize,
    /// The group of each case, counted from zero.
    group_of: Vec<u32>,
    position_by_id: HashMap<&'a str, usize>,
}

impl<'a> TaskCases<'a> {
    /// Takes the cases that `task` asks about, and that still have its truth under the labels of now.
    pub fn new(run: &'a Run, task: Task, has_truth: impl Fn(&Case) -> bool) -> Self {
        let mut list: Vec<_> = run.cases_for(task).filter(|case| has_truth(case)).collect();
        list.sort_by_key(|&case| &case.sample.id);
        let mut numbers = HashMap::new();
        for case in &list {
            let next = numbers.len() as u32;
            numbers.entry(case.group).or_insert(next);
        }
        list.sort_by_cached_key(|case| numbers[&case.group]);
        Self {
            run,
            group_of: list.iter().map(|case| numbers[&case.group]).collect(),
            groups: numbers.len(),
            pairs: flawlab_core::pairs(list.iter().map(|case| &case.sample)),
            position_by_id: list.iter().map(|&case| case.sample.id.as_str()).zip(0..).collect(),
            repeats: run.manifest.settings.repeats.max(1) as usize,
            list,
        }
    }

    /// The number of slots.
    pub fn slots(&self) -> usize {
        self.list.len() * self.repeats
    }

    /// The slot of this repeat of the sample with this id, if the run has one.
    pub fn find_slot(&self, id: &str, repeat: usize) -> Option<usize> {
        let position = *self.position_by_id.get(id)?;
        (repeat < self.repeats).then(|| position * self.repeats + repeat)
    }

    /// The position in `list` of the slot's case.
    pub fn position(&self, slot: usize) -> usize {
        slot / self.repeats
    }

    pub fn case(&self, slot: usize) -> &'a Case {
        self.list[self.position(slot)]
    }

    pub fn repeat(&self, slot: usize) -> usize {
        slot % self.repeats
    }

    pub fn group(&self, slot: usize) -> u32 {
        self.group_of[self.position(slot)]
    }

    /// The answer in each slot, from those of `records` that belong to `key`.
    pub fn answers(
        &self,
        records: impl Iterator<Item = &'a Record>,
        key: &SeriesKey,
    ) -> Vec<Option<&'a Answer>> {
        let mut answers = vec![None; self.slots()];
        for record in records.filter(|record| record.key == *key) {
            if let Some(slot) = self.find_slot(&record.id, record.repeat as usize) {
                answers[slot] = Some(&record.answer);
            }
        }
        answers
    }

    /// The vulnerable and the fixed slot of each pair in each repeat.
    pub fn paired_slots(&self) -> impl Iterator<Item = (usize, usize)> {
        let repeats = self.repeats;
        self.pairs.iter().flat_map(move |&(flawed, fixed)| {
            (0..repeats).map(move |repeat| (flawed * repeats + repeat, fixed * repeats + repeat))
        })
    }
}

/// Selects the marks that one score is computed from.
pub struct MarkView<'a, M> {
    pub cases: &'a TaskCases<'a>,
    /// For each slot, its mark, or `None` if the slot is not scored.
    pub marks: Vec<Option<&'a M>>,
}

impl<'a, M> MarkView<'a, M> {
    pub fn new(cases: &'a TaskCases<'a>, marks: &'a [Option<M>]) -> Self {
        Self { cases, marks: marks.iter().map(Option::as_ref).collect() }
    }

    /// Keeps the marks of the slots that pass `keep`.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let marks = self.marks.iter().enumerate().map(|(slot, mark)| mark.filter(|_| keep(slot)));
        Self { cases: self.cases, marks: marks.collect() }
    }

    /// Keeps the marks of the slots that `other` scores too.
    pub fn shared_with(&self, other: &Self) -> Self {
        self.filter(|slot| other.marks[slot].is_some())
    }

    /// The number of slots that are scored.
    pub fn count(&self) -> usize {
        self.marks.iter().flatten().count()
    }

    /// Each mark with its slot.
    pub fn by_slot(&self) -> impl Iterator<Item = (usize, &'a M)> {
        self.marks.iter().enumerate().filter_map(|(slot, mark)| Some((slot, (*mark)?)))
    }

    /// Each mark with its group.
    pub fn by_group(&self) -> impl Iterator<Item = (u32, &'a M)> {
        self.by_slot().map(|(slot, mark)| (self.cases.group(slot), mark))
    }

    /// The slot and mark of the vulnerable and of the fixed half of each pair that has both marks.
    pub fn pairs(&self) -> impl Iterator<Item = [(usize, &'a M); 2]> {
        let marked = |slot: usize| Some((slot, self.marks[slot]?));
        self.cases
            .paired_slots()
            .filter_map(move |(flawed, fixed)| Some([marked(flawed)?, marked(fixed)?]))
    }

    /// The number of marks in each group.
    pub fn group_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.cases.groups];
        self.by_group().for_each(|(group, _)| sizes[group as usize] += 1);
        sizes
    }
}
