//! Scoring a run against other labels than it was made with.

use std::collections::HashMap;

use flawlab_core::Sample;
use flawlab_core::run::{Run, Warning};

use crate::EvalError;

/// Takes the ground truth from `labels`, by id. Samples that it lacks are left out, as a corrected
/// data set leaves out the rows that nobody could decide.
pub fn relabel(run: &mut Run, source: &str, mut labels: Vec<Sample>) -> Result<(), EvalError> {
    if run.manifest.settings.paired {
        labels = flawlab_data::add_fixes(labels)?;
    }
    let mut labels: HashMap<_, _> =
        labels.into_iter().map(|sample| (sample.id.clone(), sample)).collect();
    let (before, mut changed, mut other_code) = (run.cases.len(), 0, 0);
    run.cases.retain_mut(|case| {
        let Some(new) = labels.remove(&case.sample.id) else { return false };
        let (sample, old) = (&mut case.sample.clone(), &mut case.sample);
        other_code +=
            usize::from(flawlab_code::body_hash(&new.code) != flawlab_code::body_hash(&old.code));
        sample.label = new.label.or(old.label);
        if new.rating().is_some() {
            (sample.cvss, sample.severity) = (new.cvss, new.severity);
        }
        if !new.lines.is_empty() {
            sample.lines = new.lines;
        }
        if new.description.is_some() {
            sample.description = new.description;
        }
        changed += usize::from(sample != old);
        std::mem::swap(old, sample);
        true
    });
    if run.cases.is_empty() {
        return Err(EvalError::Usage(format!("{source} has none of the ids of {}", run.name)));
    }
    run.is_relabelled = true;
    let left_out = before - run.cases.len();
    let mut text = format!(
        "Scored against {source}: of {before} samples, {changed} have a new ground truth and {left_out} are not in it and left out."
    );
    if other_code > 0 {
        text += &format!(
            " {other_code} have other code there under the same id: check that it is the same data set."
        );
    }
    run.manifest.warnings.push(Warning::general(text));
    Ok(())
}
