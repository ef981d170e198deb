//! The lessons of a run, checked before any weights load.

use std::collections::{BTreeSet, HashMap};

use flawlab_code::{Normalize, normalize};
use flawlab_core::trained::{Balance, Contrast};
use flawlab_core::{Sample, Task};
use flawlab_nn::{Lesson, Student, Truth, class_names};
use rayon::prelude::*;

use crate::TrainError;
use crate::splits::Splits;

pub(crate) struct Course {
    pub training: Vec<Lesson>,
    pub validation: Vec<Lesson>,
    /// Empty where all classes count alike.
    pub class_weights: Vec<f32>,
    pub links: BTreeSet<u64>,
    pub warnings: Vec<String>,
}

impl Course {
    pub(crate) fn new(student: &Student, samples: &[Sample]) -> Result<Self, TrainError> {
        let settings = student.settings();
        let steps = settings
            .normalize
            .parse::<Normalize>()
            .map_err(|cause| TrainError::Usage(cause.to_string()))?;
        let Splits { training, validation, links, mut warnings } = Splits::of(samples, settings)?;
        let contrasts_fixes = settings.contrast == Some(Contrast::SimCl);
        let fixes = if contrasts_fixes { fixes(samples, &training) } else { HashMap::new() };
        if contrasts_fixes && fixes.is_empty() {
            return Err(TrainError::Usage(
                "simcl contrasts a function with its fix, and no training sample has one".into(),
            ));
        }
        let lessons = |rows: &[usize]| -> Result<Vec<Lesson>, TrainError> {
            let made = rows
                .par_iter()
                .map(|row| lesson(student, &samples[*row], fixes.get(row).copied(), steps));
            Ok(made.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        };
        let (training, validation) = (lessons(&training)?, lessons(&validation)?);

        let counts = class_counts(&training, "training", settings.task)?;
        class_counts(&validation, "validation", settings.task)?;
        let parity = counts.iter().sum::<usize>() as f32 / counts.len() as f32;
        let weighted = counts.iter().filter(|_| settings.balance == Balance::Weights);
        let class_weights = weighted.map(|&count| parity / count as f32).collect();
        warnings.extend(unread(&training, settings.max_input));
        Ok(Self { training, validation, class_weights, links, warnings })
    }
}

/// The fix of each vulnerable one of `rows`: its other half among them, or its `fixed` text.
fn fixes<'a>(samples: &'a [Sample], rows: &[usize]) -> HashMap<usize, &'a str> {
    let flawed = rows.iter().filter(|&&row| samples[row].label == Some(true));
    let own = flawed.filter_map(|&row| Some((row, samples[row].fixed.as_deref()?)));
    let pairs = flawlab_core::pairs(rows.iter().map(|&row| &samples[row]));
    own.chain(pairs.into_iter().map(|(flawed, fix)| (rows[flawed], &*samples[rows[fix]].code)))
        .collect()
}

/// `None` if the model gets to read nothing that has a target.
fn lesson(
    student: &Student,
    sample: &Sample,
    fix: Option<&str>,
    steps: Normalize,
) -> Result<Option<Lesson>, TrainError> {
    let (code, fix) = (normalize(&sample.code, steps), fix.map(|fix| normalize(fix, steps).text));
    let flawed = (1..).zip(&code.line_map).filter(|(_, original)| sample.lines.contains(original));
    let lines: Vec<u32> = flawed.map(|(line, _)| line).collect();
    let truth = match student.settings().task {
        Task::Detect => {
            sample.label.map(|vulnerable| Truth::Verdict { vulnerable, fix: fix.as_deref() })
        }
        Task::Assess => sample.rating().map(Truth::Rating),
        Task::Locate => (!lines.is_empty()).then_some(Truth::Lines(&lines)),
        Task::Describe => sample.description.as_deref().map(Truth::Description),
    };
    let lesson = truth.map(|truth| student.lesson(&code.text, truth)).transpose()?;
    Ok(lesson.filter(|lesson| !lesson.targets().is_empty()))
}

/// The targets of each class. Training needs every class, and validation two.
fn class_counts(lessons: &[Lesson], split: &str, task: Task) -> Result<Vec<usize>, TrainError> {
    if lessons.is_empty() {
        return Err(TrainError::Usage(format!(
            "nothing is left of the {split} samples after --limit, --normalize and --max-input"
        )));
    }
    let names = class_names(task);
    let count =
        |class| lessons.iter().flat_map(Lesson::targets).filter(|&&target| target == class).count();
    let counts: Vec<_> = (0..names.len() as u32).map(count).collect();
    let present = counts.iter().filter(|&&count| count > 0).count();
    let missing = names.iter().zip(&counts).find(|&(_, &count)| count == 0);
    let Some((name, _)) = missing.filter(|_| split == "training" || present < 2) else {
        return Ok(counts);
    };
    Err(TrainError::Usage(match task {
        Task::Locate => format!("the {split} samples have no {name} line within --max-input"),
        Task::Detect if counts[0] == 0 => {
            format!("the {split} samples have no {name} function; --paired adds each fix as one")
        }
        _ => format!("the {split} samples have no function of the class {name}"),
    }))
}

/// What the model will not see of its training samples.
fn unread(lessons: &[Lesson], max_input: u32) -> Vec<String> {
    let (cut, all) = (lessons.iter().filter(|lesson| lesson.is_cut()).count(), lessons.len());
    let [unknown, tokens] =
        [0, 1].map(|at| lessons.iter().map(|lesson| lesson.unknown_tokens()[at] as u64).sum());
    let cut = (cut > 0)
        .then(|| format!("{cut} of {all} training functions are cut to {max_input} tokens."));
    let unknown = flawlab_core::classifier::unknown_warning(unknown, tokens)
        .map(|text| format!("The base: {text}"));
    cut.into_iter().chain(unknown).collect()
}
