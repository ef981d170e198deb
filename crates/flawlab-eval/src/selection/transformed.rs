//! The cases of a run, as each of its transformations rewrites them.

use std::collections::BTreeMap;

use flawlab_core::seed;
use flawlab_lang::{Aligned, Source, Transform};
use flawlab_run::{Case, Warning};
use rayon::prelude::*;

use super::draw::ShownCode;
use super::error::SelectionError;

/// For each transformation, the code of each case that it could rewrite, with its original lines.
#[derive(Default)]
pub(super) struct TransformedCode(BTreeMap<Transform, Vec<Option<Aligned>>>);

impl TransformedCode {
    /// Rewrites the code after normalising, which would undo some transformations. A case that cannot
    /// be rewritten gets the reason, and a transformation that can rewrite none is left out.
    pub fn new(
        cases: &mut [Case],
        shown: &[ShownCode],
        transforms: &[Transform],
        seed: u64,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, SelectionError> {
        let units = flawlab_core::units(&Vec::from_iter(cases.iter().map(|case| &case.sample)));
        let (mut all, mut unusable) = (BTreeMap::new(), Vec::new());
        for &transform in transforms {
            let rewrite = |unit: &Vec<usize>| {
                let seed = seed::number(
                    seed,
                    &["transform", transform.into(), cases[unit[0]].sample.unit()],
                );
                // A fix can hide the one sign by which its function was taken for C++.
                let language = shown[unit[0]].language;
                let sources = unit.iter().map(|&case| Source::new(&shown[case].text, language));
                flawlab_transform::rewrite(transform, &Vec::from_iter(sources), seed)
            };
            let outcomes: Vec<_> = units.par_iter().map(rewrite).collect();
            if let Some(Err(refusal)) =
                outcomes.first().filter(|_| outcomes.iter().all(Result::is_err))
            {
                unusable.push(format!(
                    "{transform} can rewrite no sample; the first is refused because {refusal}"
                ));
                continue;
            }
            let mut codes = vec![None; cases.len()];
            for (unit, outcome) in units.iter().zip(outcomes) {
                match outcome {
                    Ok(halves) => {
                        for (&case, half) in unit.iter().zip(halves) {
                            codes[case] = Some(in_original_lines(half, &cases[case].line_map));
                        }
                    }
                    Err(refusal) => {
                        for &case in unit {
                            cases[case].untransformed.insert(transform, refusal.to_string());
                        }
                    }
                }
            }
            all.insert(transform, codes);
        }
        if all.is_empty() && !unusable.is_empty() {
            return Err(SelectionError::NothingTransformed { causes: unusable });
        }
        warnings
            .extend(unusable.iter().map(|cause| Warning::general(format!("Left out: {cause}."))));
        Ok(Self(all))
    }

    pub fn transforms(&self) -> impl Iterator<Item = Transform> {
        self.0.keys().copied()
    }

    pub fn get(&self, transform: Transform, case: usize) -> Option<&Aligned> {
        self.0.get(&transform)?.get(case)?.as_ref()
    }

    /// It is `None` for a run without transformations.
    pub fn hash(&self) -> Option<String> {
        let texts =
            self.0.values().flatten().map(|code| code.as_ref().map_or("", |code| &code.text));
        (!self.0.is_empty()).then(|| seed::hash(texts))
    }
}

/// `normalized` has the original number of each line that was rewritten.
fn in_original_lines(rewritten: Aligned, normalized: &[u32]) -> Aligned {
    let original = |line: u32| normalized.get(line.checked_sub(1)? as usize).copied();
    let line_map = rewritten.line_map.iter().map(|&line| original(line).unwrap_or(Aligned::ADDED));
    Aligned { line_map: line_map.collect(), text: rewritten.text }
}
