//! The course of a language model.

use std::collections::HashMap;
use std::path::Path;

use flawlab_code::{Normalize, normalize};
use flawlab_core::trained::{Contrast, Pace, Pooling, Record, Step};
use flawlab_core::{Cancel, Sample, Task};
use flawlab_nn::{Learner, Lesson, Student, Truth};
use rayon::prelude::*;

use crate::card::Usage;
use crate::pupil::{Course, Pupil, Session};
use crate::splits::Splits;
use crate::validation::Answers;
use crate::{TrainError, classes, contradictions, settings};

struct TextPupil {
    learner: Learner,
    training: Vec<Lesson>,
    validation: Vec<Lesson>,
    class_weights: Vec<f32>,
}

pub(crate) fn course(student: Student, samples: &[Sample]) -> Result<Course, TrainError> {
    let settings = student.settings();
    let steps = settings::normalizing(settings)?;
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
            .map(|row| lesson(&student, &samples[*row], fixes.get(row).copied(), steps));
        Ok(made.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    };
    let (mut training, validation) = (lessons(&training)?, lessons(&validation)?);
    if settings.task == Task::Detect {
        let read = |lesson: &Lesson| (lesson.input().to_vec(), lesson.targets() == [1]);
        warnings.extend(contradictions::leave_out(&mut training, read)?);
    }
    let both = [&training, &validation].map(|own| own.iter().map(Lesson::targets).collect());
    let class_weights = classes::weights(both, settings)?;
    warnings.extend(unread(&training, settings.max_input));
    Ok(Course {
        training: training.iter().map(|lesson| (lesson.tokens(), lesson.targets()[0])).collect(),
        validation: validation.len(),
        links,
        warnings,
        begin: Box::new(move |session| {
            let learner = student.load(training.iter().chain(&validation), session.recompute)?;
            if learner.recomputes() {
                (session.say)("activations are computed twice to save memory");
            }
            Ok(Box::new(TextPupil { learner, training, validation, class_weights }))
        }),
    })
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
        Task::Complete => None,
    };
    let lesson = truth.map(|truth| student.lesson(&code.text, truth)).transpose()?;
    Ok(lesson.filter(|lesson| !lesson.targets().is_empty()))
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

impl Pupil for TextPupil {
    fn trained_numbers(&self) -> usize {
        self.learner.trained_numbers()
    }

    fn step(
        &mut self,
        batches: &[Vec<usize>],
        number: usize,
        rate: f64,
        cancel: &Cancel,
    ) -> Result<Step, TrainError> {
        let lessons = |batch: &Vec<usize>| batch.iter().map(|&at| &self.training[at]).collect();
        let pace = Pace { number, rate, class_weights: &self.class_weights };
        Ok(self.learner.step(&Vec::from_iter(batches.iter().map(lessons)), &pace, cancel)?)
    }

    fn check(&self, session: &Session<'_>) -> Result<Answers, TrainError> {
        let lessons = Vec::from_iter(&self.validation);
        let (mut answers, mut asked) = (Answers::default(), lessons.iter());
        session.progress.begin("validation", 0, lessons.len());
        self.learner.check(&lessons, session.cancel, |loss, chances| {
            answers.add(asked.next().map_or(&[], |lesson| lesson.targets()), loss, chances);
            session.progress.advance(false);
        })?;
        Ok(answers)
    }

    fn save_state(&self, path: &Path) -> Result<(), TrainError> {
        Ok(self.learner.save_state(path)?)
    }

    fn restore_state(&mut self, path: &Path) -> Result<(), TrainError> {
        Ok(self.learner.restore_state(path)?)
    }

    fn export(&self, folder: &Path) -> Result<(), TrainError> {
        Ok(self.learner.export(folder)?)
    }

    fn usage(&self, record: &Record) -> Usage {
        usage(record, self.learner.student())
    }
}

/// How another program gets the model's answers.
fn usage(record: &Record, student: &Student) -> Usage {
    let (settings, class) = (&record.settings, student.class());
    let loading = match (class, student.saves_adapter()) {
        ("BartForTokenClassification" | "PLBartForTokenClassification", _) => {
            "Transformers has no class for it: it is the base's encoder with a linear `classifier`."
                .to_owned()
        }
        (_, true) => {
            format!("It is a LoRA adapter, which PEFT loads over the base as a `{class}`.")
        }
        (_, false) => format!("Transformers loads it as a `{class}`."),
    };
    let output = match (settings.task, settings.pooling) {
        (Task::Locate, _) => " A line's label is that of its last token.",
        (_, Some(Pooling::Mean)) => " A function's logits are the mean of its tokens' logits.",
        (Task::Describe, _) if class.ends_with("LM") || class.ends_with("LMHeadModel") => {
            " The code is followed by a line that says `// Description`."
        }
        _ => "",
    };
    let library = if student.saves_adapter() { "peft" } else { "transformers" };
    Usage { library, text: loading + output, unit: "tokens" }
}
