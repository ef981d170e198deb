//! What a reader of `eval`'s scores should know about the data.

use std::collections::{HashMap, HashSet};

use flawlab_core::{Sample, Task, counted};
use flawlab_lang::{Normalize, Source};
use flawlab_run::Warning;
use flawlab_tasks::spec;
use rayon::prelude::*;
use strum::VariantArray;

use crate::keys::{Key, Keys};
use crate::links::{Entry, Link, Links};
use crate::models::{
    Estimate, Example, GroupedExamples, Shortcut, cross_validate, held_out, shorter_half,
};
use crate::reservoir::{Priority, Reservoir};
use crate::wording::percent_of;

/// A fault in a smaller share of the test functions moves a score by less than a point.
const NOTABLE_SHARE: f64 = 0.01;
/// Unrelated CVEs share stock descriptions now and then, whatever the split.
const NOTABLE_DESCRIPTION_SHARE: f64 = 0.05;
/// The most functions of each side that the shortcut models see, to keep `eval` quick to start.
const MAX_EXAMPLES: usize = 3_000;

/// Returns the leaks that could explain a score on `test`. `train` may be empty.
pub fn warnings(
    test: &[&Sample],
    train: &[&Sample],
    normalize: Normalize,
    seed: u64,
) -> Vec<Warning> {
    let data = TestAndTrain::new(test, train);
    let mut warnings: Vec<Warning> = Vec::new();
    // A task that writes its own prompts has no one right answer that could leak.
    for task in Task::iter().filter(|&task| !spec(task).templates().is_empty()) {
        let Some(text) = data.overlap(task) else { continue };
        match warnings.iter_mut().find(|warning| warning.text == text) {
            Some(same) => same.tasks.push(task),
            None => warnings.push(Warning { tasks: vec![task], text }),
        }
    }
    let detection = data.shortcuts(normalize, seed).into_iter();
    let detection = detection.chain(data.shorter_half()).chain(data.contradictions());
    warnings.extend(detection.map(|text| Warning { tasks: vec![Task::Detect], text }));
    warnings
}

/// The test rows and then the training rows, with their links.
struct TestAndTrain<'a> {
    samples: Vec<&'a Sample>,
    test_rows: usize,
    keys: Vec<Keys>,
    links: Links,
    groups: Vec<u32>,
}

impl<'a> TestAndTrain<'a> {
    fn new(test: &[&'a Sample], train: &[&'a Sample]) -> Self {
        let samples = [test, train].concat();
        let mut keys: Vec<_> = samples.par_iter().map(|sample| Keys::of(sample, 0)).collect();
        // A pair has two halves. More under one name mean that two files number their pairs alike.
        let mut halves = HashMap::<Key, usize>::new();
        for pair in keys.iter().filter_map(|keys| keys.pair) {
            *halves.entry(pair).or_default() += 1;
        }
        for keys in &mut keys[test.len()..] {
            keys.pair = keys.pair.map(|pair| if halves[&pair] > 2 { !pair } else { pair });
        }
        let links = Links::of(&keys);
        Self { samples, test_rows: test.len(), keys, groups: links.groups(), links }
    }

    /// Returns the test and the training rows that serve `task`.
    fn rows(&self, task: Task) -> (Vec<usize>, Vec<usize>) {
        let rows = (0..self.samples.len()).filter(|&row| spec(task).has_truth(self.samples[row]));
        rows.partition(|&row| row < self.test_rows)
    }

    /// Returns the test rows that share a value of `link` with a training row, among those serving
    /// `task`.
    fn also_in_training(&self, link: Link, task: Task) -> HashSet<usize> {
        let mut found = HashSet::new();
        for entries in self.links.sharing(link) {
            let rows = entries
                .iter()
                .map(Entry::row)
                .filter(|&row| spec(task).has_truth(self.samples[row]));
            if rows.clone().any(|row| row >= self.test_rows) {
                found.extend(rows.filter(|&row| row < self.test_rows));
            }
        }
        found
    }

    fn overlap(&self, task: Task) -> Option<String> {
        let (test, train) = self.rows(task);
        let trained: HashSet<_> = train.iter().map(|&row| self.groups[row]).collect();
        let mut related: HashSet<_> =
            test.iter().copied().filter(|&row| trained.contains(&self.groups[row])).collect();
        let by_group = is_notable(related.len(), test.len(), NOTABLE_SHARE);

        let mut links = vec![
            (Link::Cve, "CVE"),
            (Link::Commit, "commit"),
            (Link::Body, "body"),
            (Link::Pair, "pair"),
        ];
        // What a CVE entry says of a flaw is the same for all the samples that share the entry.
        if !matches!(task, Task::Detect | Task::Locate) {
            links.push((Link::Description, "description"));
            related.extend(self.also_in_training(Link::Description, task));
        }
        let has_copies = !self.also_in_training(Link::Body, task).is_empty();
        let by_group = by_group || has_copies;
        if !by_group && !is_notable(related.len(), test.len(), NOTABLE_DESCRIPTION_SHARE) {
            return None;
        }
        let shared = links.into_iter().filter_map(|(link, name)| {
            let count = self.also_in_training(link, task).len();
            (count > 0).then(|| format!("; same {name}: {count}"))
        });
        let advice = " `flawlab data split --by group --resplit` keeps related functions together.";
        Some(format!(
            "The split leaks: the training data holds a relative of {} of {} ({}{}), so a model \
             that learns from it can score by copying.{}",
            related.len(),
            counted(test.len(), "test function"),
            percent_of(related.len(), test.len()),
            shared.collect::<String>(),
            if by_group { advice } else { "" },
        ))
    }

    fn contradictions(&self) -> Option<String> {
        let mut disputed = 0;
        for entries in self.links.sharing(Link::Body) {
            // A fix that was not made a sample of its own is shown to no model.
            let shown: Vec<_> = entries.iter().copied().filter(|entry| !entry.is_fix).collect();
            if Entry::disagree(&shown, |row| self.samples[row].label) {
                let is_scored =
                    |&row: &usize| row < self.test_rows && self.samples[row].label.is_some();
                disputed += shown.iter().map(Entry::row).filter(is_scored).count();
            }
        }
        let (test, _) = self.rows(Task::Detect);
        let total = test.len();
        is_notable(disputed, total, NOTABLE_SHARE).then(|| {
            format!(
                "Labels contradict each other: for {disputed} of {} ({}), the same body also \
                 appears with the opposite label.",
                counted(total, "test function"),
                percent_of(disputed, total),
            )
        })
    }

    fn shorter_half(&self) -> Option<String> {
        let length = |row: usize| self.samples[row].source().tokens().count() as u32;
        let pairs = self.links.sharing(Link::Pair);
        let pairs =
            pairs.filter_map(|entries| Entry::halves(entries, |row| self.samples[row].label));
        let tested = pairs.filter(|&(flawed, fixed)| flawed.max(fixed) < self.test_rows);
        let lengths: Vec<_> =
            tested.map(|(flawed, fixed)| (length(flawed), length(fixed))).collect();
        let share = shorter_half(&lengths).filter(|share| share.is_strong())?;
        Some(format!(
            "Length is a shortcut on pairs: calling the shorter half vulnerable is right for \
             {:.0}% of {}, with no understanding of the code.",
            100.0 * share.value,
            counted(lengths.len(), "pair"),
        ))
    }

    fn shortcuts(&self, steps: Normalize, seed: u64) -> Vec<String> {
        let (test, train) = self.rows(Task::Detect);
        let (test, train) = (self.draw(&test, steps, seed), self.draw(&train, steps, seed));
        let (test, train) = (self.grouped(&test), self.grouped(&train));
        let is_plain_text =
            test.examples.iter().all(|example| example.source.language.is_plain_text());
        let warn = |shortcut: &Shortcut| {
            let is_strong = |auc: &Estimate| auc.is_strong();
            let (auc, how) = match held_out(*shortcut, &train, &test).filter(is_strong) {
                Some(auc) => (auc, "fitted on the training data"),
                None => {
                    let auc = cross_validate(*shortcut, &test, seed).filter(is_strong)?;
                    (auc, "cross-validated by group")
                }
            };
            let removable =
                *shortcut == Shortcut::Whitespace && steps != Normalize::FULL && !is_plain_text;
            Some(format!(
                "The labels have a shortcut: a model that sees only {} (null:{}, {how}) gets AUC \
                 {:.2} on {}.{}",
                shortcut.sees(),
                shortcut.name(),
                auc.value,
                counted(test.examples.len(), "test function"),
                if removable {
                    " `--normalize full` removes indentation and blank lines."
                } else {
                    ""
                },
            ))
        };
        Shortcut::VARIANTS.par_iter().filter_map(warn).collect()
    }

    /// Returns a seeded sample of `rows`, with their code as the model sees it.
    fn draw(&self, rows: &[usize], steps: Normalize, seed: u64) -> Vec<(usize, String)> {
        let mut reservoir = Reservoir::new(MAX_EXAMPLES);
        for &row in rows {
            let source = self.samples[row].source();
            reservoir.offer(Priority::new(&self.keys[row], row, seed), source, source.text.len());
        }
        reservoir.drawn().map(|(row, source)| (row, source.normalize(steps).text)).collect()
    }

    fn grouped<'b>(&'b self, drawn: &'b [(usize, String)]) -> GroupedExamples<'b> {
        let mut grouped = GroupedExamples::default();
        for (row, text) in drawn {
            let sample = self.samples[*row];
            grouped.examples.push(Example {
                source: Source { text, ..sample.source() },
                project: sample.project.as_deref(),
                label: sample.label == Some(true),
            });
            grouped.groups.push(self.groups[*row]);
        }
        grouped
    }
}

fn is_notable(count: usize, total: usize, share: f64) -> bool {
    count > 0 && count as f64 >= share * total as f64
}
