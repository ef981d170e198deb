//! What a model was trained on, beside what it is tested on.

use std::collections::HashSet;

use flawlab_core::Task;
use flawlab_lang::Normalize;
use flawlab_run::{Case, Warning};

use crate::selection::Selection;

/// What a model remembers of its training data.
pub struct TrainedOn {
    /// The [links](flawlab_leaks::links) of the samples that it was trained or validated on.
    links: HashSet<u64>,
    normalize: Normalize,
}

impl TrainedOn {
    /// Takes [links](flawlab_leaks::links) in hexadecimal, and how the code was normalised.
    pub fn new<'a>(links: impl Iterator<Item = &'a str>, normalize: Normalize) -> Self {
        let links = links.filter_map(|link| u64::from_str_radix(link, 16).ok()).collect();
        Self { links, normalize }
    }

    /// Whether nothing is known of the samples.
    pub(crate) fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// What a reader of the model's scores on `selection` should know.
    pub(crate) fn warnings(
        &self,
        name: &str,
        tested_with: Option<Normalize>,
        selection: &Selection,
        answers: impl Fn(Task) -> bool,
    ) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if let Some(tested_with) = tested_with.filter(|&steps| steps != self.normalize) {
            warnings.push(Warning::general(format!(
                "{name}: it was trained with --normalize {}, and is tested with {tested_with}.",
                self.normalize
            )));
        }
        let cases = selection.cases();
        let is_linked = |case: &&Case| {
            flawlab_leaks::links(&case.sample).iter().any(|link| self.links.contains(link))
        };
        let groups: HashSet<_> = cases.iter().filter(is_linked).map(|case| case.group).collect();
        for &task in selection.tasks().iter().filter(|&&task| answers(task)) {
            let seen =
                selection.asked(task).filter(|&case| groups.contains(&cases[case].group)).count();
            if seen > 0 {
                let text = format!(
                    "{name}: {seen} of {} test samples are in groups that it was trained or \
                     validated on, so its score may come from memory.",
                    selection.asked(task).count()
                );
                warnings.push(Warning::on(task, text));
            }
        }
        warnings
    }
}
