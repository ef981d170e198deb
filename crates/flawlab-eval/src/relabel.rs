//! Scoring a run against other labels than it was made with.

use std::collections::HashMap;

use flawlab_core::{Sample, Task};
use flawlab_run::{Run, Warning};
use flawlab_tasks::spec;

use crate::error::EvalError;

/// Takes the ground truth from `labels`, by id. Samples that it lacks are left out, as a corrected
/// data set leaves out the rows that nobody could decide.
pub fn relabel(run: &mut Run, source: &str, mut labels: Vec<Sample>) -> Result<(), EvalError> {
    if run.manifest.settings.paired {
        labels = flawlab_data::add_fixes(labels)?;
    }
    let mut labels: HashMap<_, _> =
        labels.into_iter().map(|sample| (sample.id.clone(), sample)).collect();
    let (before, mut changed, mut other_code) = (run.cases.len(), 0, 0);
    // The page shows the truth of the standard tasks, whichever of them the run has.
    let is_used =
        |task: &Task| Task::STANDARD.contains(task) || run.manifest.settings.tasks.contains(task);
    let tasks: Vec<_> = Task::iter().filter(is_used).collect();
    run.cases.retain_mut(|case| {
        let Some(new) = labels.remove(&case.sample.id) else { return false };
        let (old, sample) = (case.sample.clone(), &mut case.sample);
        other_code += usize::from(new.source().body_hash() != old.source().body_hash());
        for &task in &tasks {
            spec(task).correct(sample, &new);
        }
        changed += usize::from(*sample != old);
        true
    });
    if run.cases.is_empty() {
        return Err(EvalError::NoSharedIds { labels: source.to_owned(), run: run.name.clone() });
    }
    run.is_relabelled = true;
    let left_out = before - run.cases.len();
    let mut text = format!(
        "Scored against {source}: of {before} samples, {changed} have a new ground truth and \
         {left_out} are not in it and left out."
    );
    if other_code > 0 {
        text += &format!(
            " {other_code} have other code there under the same id: check that it is the \
             same data set."
        );
    }
    run.manifest.warnings.push(Warning::general(text));
    Ok(())
}
