//! What a trained model or a probe learnt from, beside what it is tested on.

use std::collections::HashSet;

use flawlab_code::Normalize;
use flawlab_core::Task;
use flawlab_core::run::{Case, Warning};

use crate::Selection;

pub struct Learnt<'a> {
    pub links: HashSet<u64>,
    normalize: &'a str,
}

impl<'a> Learnt<'a> {
    /// Takes [links](flawlab_leaks::links) in hexadecimal.
    pub fn new<'h>(hashes: impl Iterator<Item = &'h str>, normalize: &'a str) -> Self {
        let links = hashes.filter_map(|hash| u64::from_str_radix(hash, 16).ok()).collect();
        Self { links, normalize }
    }

    pub fn warnings(
        &self,
        name: &str,
        tested_with: Normalize,
        selection: &Selection,
        answers: impl Fn(Task) -> bool,
    ) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if self.normalize.parse().ok() != Some(tested_with) {
            warnings.push(Warning::general(format!(
                "{name}: it was trained with --normalize {}, and is tested with {tested_with}.",
                self.normalize
            )));
        }
        let is_linked = |case: &&Case| {
            flawlab_leaks::links(&case.sample).iter().any(|link| self.links.contains(link))
        };
        let groups: HashSet<_> =
            selection.cases.iter().filter(is_linked).map(|case| case.group).collect();
        for &task in selection.tasks.iter().filter(|&&task| answers(task)) {
            let asked = || selection.cases.iter().filter(|case| case.tasks.contains(&task));
            let seen = asked().filter(|case| groups.contains(&case.group)).count();
            if seen > 0 {
                let text = format!(
                    "{name}: {seen} of {} test samples are in groups that it was trained or validated on, so its score may come from memory.",
                    asked().count()
                );
                warnings.push(Warning::on(task, text));
            }
        }
        warnings
    }
}
