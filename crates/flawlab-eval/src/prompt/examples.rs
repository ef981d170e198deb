//! Few-shot examples: drawn once for each seed and task.

use std::collections::HashSet;

use flawlab_code::normalize;
use flawlab_core::predictor::Context;
use flawlab_core::run::{SeriesKey, Settings};
use flawlab_core::{Task, seed};
use rand::seq::SliceRandom;

use super::{NO, YES};
use crate::Selection;
use crate::selection::Grouped;

/// Longer functions serve as examples only when there are no others: they crowd out the question.
const SHORT_BYTES: usize = 800;

pub struct Example {
    group: u32,
    pub code: String,
    pub context: Option<Context>,
    pub answer: String,
}

pub struct Examples {
    /// Each example, and the one that takes its place when its own group is under test.
    slots: Vec<(Example, Option<Example>)>,
}

impl Examples {
    pub fn draw(selection: &Selection, key: &SeriesKey, settings: &Settings) -> Self {
        let task = key.task;
        let (mut candidates, _) = selection.example_source(task);
        candidates.sort_by_cached_key(|known| {
            let sample = &known.sample;
            (
                sample.code.len().max(SHORT_BYTES),
                seed::number(settings.seed, &["example", task.name(), &sample.id]),
            )
        });

        // The classes take turns, so that the examples favour no answer more than they must.
        let mut stream = seed::stream(settings.seed, &["example classes", task.name()]);
        let mut classes: Vec<_> = candidates.iter().map(|known| class(known, task)).collect();
        classes.sort_unstable();
        classes.dedup();
        classes.shuffle(&mut stream);
        let mut wanted: Vec<_> = classes
            .iter()
            .copied()
            .cycle()
            .take(settings.shots_for(task).min(candidates.len()))
            .collect();
        wanted.shuffle(&mut stream);

        let mut used = HashSet::new();
        let mut next = |wanted: Option<&str>| {
            let unused = || candidates.iter().filter(|known| !used.contains(&known.group));
            let usable = |known: &&Grouped| example(known, key, selection);
            let of_class = unused().filter(|known| class(known, task) == wanted).find_map(usable);
            let found = of_class.or_else(|| unused().find_map(usable))?;
            used.insert(found.group);
            Some(found)
        };
        let chosen: Vec<_> = wanted.iter().map_while(|&class| next(class)).collect();
        Self {
            slots: chosen
                .into_iter()
                .zip(wanted)
                .map(|(example, class)| (example, next(class)))
                .collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn drop_last(&mut self) {
        self.slots.pop();
    }

    /// The examples for a sample of `group`.
    pub fn outside(&self, group: Option<u32>) -> impl Iterator<Item = &Example> {
        self.slots.iter().filter_map(move |(example, substitute)| {
            if Some(example.group) == group { substitute.as_ref() } else { Some(example) }
        })
    }
}

/// The answer, for tasks that have only a few.
fn class(known: &Grouped, task: Task) -> Option<&'static str> {
    match task {
        Task::Detect => known.sample.label.map(|vulnerable| if vulnerable { YES } else { NO }),
        Task::Assess => known.sample.rating().map(|rating| rating.name()),
        Task::Locate | Task::Describe | Task::Complete => None,
    }
}

/// `None` if normalising leaves nothing to answer.
fn example(known: &Grouped, key: &SeriesKey, selection: &Selection) -> Option<Example> {
    let sample = &known.sample;
    let code = normalize(&sample.code, selection.normalize);
    let answer = match key.task {
        Task::Detect | Task::Assess => class(known, key.task)?.to_owned(),
        Task::Locate => {
            let shown =
                sample.lines.iter().filter_map(|line| code.line_map.binary_search(line).ok());
            shown.map(|at| (at + 1).to_string()).collect::<Vec<_>>().join(", ")
        }
        Task::Describe => sample.description.clone()?,
        Task::Complete => return None,
    };
    let context = key.variant.as_ref().map(|_| Context::of(sample));
    (!answer.is_empty() && !code.text.is_empty()).then_some(Example {
        group: known.group,
        code: code.text,
        context,
        answer,
    })
}
