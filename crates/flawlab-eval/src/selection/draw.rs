//! Drawing the cases of each task from the split under test.

use std::collections::BTreeMap;

use flawlab_core::{Task, limited, seed};
use flawlab_lang::{Language, Normalize, Source};
use flawlab_run::{Case, RunSettings, Warning};
use flawlab_tasks::spec;
use rayon::prelude::*;

use super::error::{SelectionError, no_truth};
use super::samples::Grouped;

/// A case's code as models see it.
pub(super) struct ShownCode {
    pub text: String,
    pub language: Language,
}

pub(super) struct Drawn {
    pub cases: Vec<Case>,
    /// There is one for each case.
    pub shown: Vec<ShownCode>,
    /// The tasks that have cases.
    pub tasks: Vec<Task>,
    /// They say what was left out.
    pub warnings: Vec<Warning>,
}

/// `label_hint` says how to get labels, for data that lacks them.
pub(super) fn draw_cases(
    tested: &[&Grouped],
    settings: &RunSettings,
    only_pairs: bool,
    label_hint: Option<String>,
) -> Result<Drawn, SelectionError> {
    let unlabelled = tested.iter().filter(|known| known.sample.label.is_none()).count();
    if let Some(hint) = &label_hint
        && settings.tasks == [Task::Detect]
        && unlabelled == tested.len()
    {
        return Err(SelectionError::NoLabels { hint: hint.clone() });
    }
    let (mut tasks, mut warnings) = (Vec::new(), Vec::new());
    if settings.tasks.contains(&Task::Detect) && unlabelled > 0 {
        let mut text = format!("Samples left out because they have no label: {unlabelled}.");
        if let Some(hint) = label_hint {
            text = format!("{text} {hint}");
        }
        warnings.push(Warning::general(text));
    }

    let mut tasks_of_row = BTreeMap::<usize, Vec<Task>>::new();
    for &task in &settings.tasks {
        let mut rows = usable_rows(tested, task, settings.normalize, only_pairs, &mut warnings)?;
        if rows.is_empty() {
            if settings.tasks.len() == 1 {
                return Err(SelectionError::NoTruth { task });
            }
            warnings.push(Warning::general(format!("Left out {task}: {}.", no_truth(task))));
            continue;
        }
        if let Some(limit) = settings.limit {
            rows =
                limited(rows.iter().map(|&row| (row, &tested[row].sample)), limit, settings.seed);
            if rows.is_empty() {
                return Err(SelectionError::LimitBelowPair { limit });
            }
        }
        for row in rows {
            tasks_of_row.entry(row).or_default().push(task);
        }
        tasks.push(task);
    }
    if tasks.is_empty() {
        return Err(SelectionError::NoTruthForAnyTask);
    }
    let (cases, shown) = tasks_of_row
        .into_par_iter()
        .map(|(row, tasks)| prepare(tested[row], tasks, settings.normalize))
        .unzip();
    Ok(Drawn { cases, shown, tasks, warnings })
}

/// The positions in `tested` of the samples that `task` can ask about.
fn usable_rows(
    tested: &[&Grouped],
    task: Task,
    steps: Normalize,
    only_pairs: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<usize>, SelectionError> {
    let spec = spec(task);
    let mut rows: Vec<_> =
        (0..tested.len()).filter(|&row| spec.has_truth(&tested[row].sample)).collect();
    let with_truth = rows.len();
    if only_pairs {
        let pairs = flawlab_core::pairs(tested.iter().map(|known| &known.sample));
        if pairs.is_empty() {
            return Err(SelectionError::NoPairs);
        }
        rows = pairs.into_iter().flat_map(|(flawed, fixed)| [flawed, fixed]).collect();
        if let lost @ 1.. = with_truth.saturating_sub(rows.len()) {
            let text = format!("Samples left out because they are in no pair: {lost}.");
            warnings.push(Warning::general(text));
        }
    }
    if spec.answers_with_lines() {
        let before = rows.len();
        let keeps_truth = |&row: &usize| {
            let (case, _) = prepare(tested[row], Vec::new(), steps);
            spec.has_truth_in(&case)
        };
        rows = rows.into_par_iter().filter(keeps_truth).collect();
        if let lost @ 1.. = before - rows.len() {
            let text = format!(
                "Samples left out because normalising removes all their flaw lines: {lost}."
            );
            warnings.push(Warning::on(task, text));
        }
    }
    Ok(rows)
}

/// Makes a case of a sample, with the code that models will see.
pub(super) fn prepare(known: &Grouped, tasks: Vec<Task>, steps: Normalize) -> (Case, ShownCode) {
    let language = known.sample.detect_language();
    let code = Source::new(&known.sample.code, language).normalize(steps);
    let case = Case {
        sample: known.sample.clone(),
        group: known.group,
        tasks,
        line_map: code.line_map,
        tokens: Source::new(&code.text, language).tokens().count() as u32,
        bytes: Some(code.text.len()),
        normalized: seed::short_hash(&code.text),
        untransformed: BTreeMap::new(),
    };
    (case, ShownCode { text: code.text, language })
}
