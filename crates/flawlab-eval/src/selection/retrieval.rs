//! Finding the training functions that are most like the one under test.

use flawlab_core::Task;
use flawlab_core::predictor::Input;
use flawlab_lang::{Normalize, Source};
use flawlab_leaks::Nearest;
use rayon::prelude::*;

use super::draw::prepare;
use super::samples::Grouped;

/// The samples that can serve as examples of one task, by their code as models see it.
pub(super) struct ExampleIndex {
    /// Their positions among all the samples that examples come from.
    positions: Vec<usize>,
    nearest: Nearest,
}

impl ExampleIndex {
    pub fn new(samples: &[&Grouped], task: Task, steps: Normalize) -> Self {
        let usable = samples.par_iter().enumerate().filter_map(|(position, known)| {
            let (case, shown) = prepare(known, Vec::new(), steps);
            let is_usable = !shown.text.is_empty() && flawlab_tasks::spec(task).has_truth_in(&case);
            is_usable.then_some((position, shown))
        });
        let (positions, codes): (Vec<_>, Vec<_>) = usable.unzip();
        let sources =
            Vec::from_iter(codes.iter().map(|code| Source::new(&code.text, code.language)));
        Self { positions, nearest: Nearest::fit(&sources) }
    }
}

/// Retrieves the examples of one task. Prompts and their control share it, and so get the same ones.
pub struct Retriever<'a> {
    pub(super) samples: Vec<&'a Grouped>,
    pub(super) index: &'a ExampleIndex,
    pub normalize: Normalize,
}

impl<'a> Retriever<'a> {
    /// How many samples there are to choose from.
    pub fn len(&self) -> usize {
        self.index.positions.len()
    }

    /// The `count` most similar samples outside the input's group, from the most similar down. A group
    /// holds all that share a pair, a commit, a CVE or a body.
    pub fn nearest(&self, input: &Input<'_>, count: usize) -> Vec<&'a Grouped> {
        let sample = |found: usize| self.samples[self.index.positions[found]];
        let is_allowed = |found| sample(found).group != input.group;
        self.index.nearest.top(input.source(), count, &is_allowed).into_iter().map(sample).collect()
    }
}
