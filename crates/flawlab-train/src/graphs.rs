//! The course of a graph network.

use std::collections::BTreeMap;
use std::path::Path;

use flawlab_code::normalize;
use flawlab_core::trained::{Epoch, Pace, Record, SecondStage, Settings, Step};
use flawlab_core::{Cancel, Sample, Task};
use flawlab_gnn::{Architecture, Learner, Lesson, Student};
use rayon::prelude::*;

use crate::card::Usage;
use crate::pupil::{Course, Pupil, Session};
use crate::splits::Splits;
use crate::validation::{Answers, best_epoch};
use crate::{TrainError, classes, contradictions, settings};

/// The most epochs of ReVeal's second stage, and how many may pass without a better score.
const SECOND_EPOCHS: usize = 100;
const SECOND_PATIENCE: usize = 5;

struct GraphPupil {
    learner: Learner,
    training: Vec<Lesson>,
    validation: Vec<Lesson>,
    class_weights: Vec<f32>,
    unit: &'static str,
}

fn targets(lesson: &Lesson) -> &'static [u32] {
    if lesson.vulnerable { &[1] } else { &[0] }
}

pub(crate) fn course(settings: &Settings, samples: &[Sample]) -> Result<Course, TrainError> {
    let steps = settings::normalizing(settings)?;
    let Splits { training, validation, links, mut warnings } = Splits::of(samples, settings)?;
    let [training, validation] = [training, validation].map(|rows| -> Vec<_> {
        let own = rows.into_par_iter().map(|row| &samples[row]);
        own.map(|own| (normalize(&own.code, steps).text, own.label == Some(true))).collect()
    });
    let student =
        Student::new(settings, &Vec::from_iter(training.iter().map(|(code, _)| &**code)))?;
    let mut training = lessons(&student, &training, "training", &mut warnings)?;
    let read = |lesson: &Lesson| (lesson.input(), lesson.vulnerable);
    warnings.extend(contradictions::leave_out(&mut training, read)?);
    let validation = lessons(&student, &validation, "validation", &mut warnings)?;
    let both = [&training, &validation].map(|own| own.iter().map(targets).collect());
    let class_weights = classes::weights(both, settings)?;

    let unit = Architecture::of(settings.method).map_or("nodes", Architecture::unit);
    let cut = training.iter().filter(|lesson| lesson.is_cut()).count();
    if cut > 0 {
        let (all, most) = (training.len(), settings.max_input);
        warnings.push(format!(
            "{cut} of {all} training functions are cut: --max-input is {most} {unit}."
        ));
    }
    Ok(Course {
        training: training.iter().map(|own| (own.nodes(), own.vulnerable.into())).collect(),
        validation: validation.len(),
        links,
        warnings,
        begin: Box::new(move |session| {
            (session.say)("learning the words' vectors from the training split");
            let learner = student.begin(&training, session.cancel)?;
            Ok(Box::new(GraphPupil { learner, training, validation, class_weights, unit }))
        }),
    })
}

/// Functions without a graph are counted by class, since a gap between the two is a shortcut.
fn lessons(
    student: &Student,
    functions: &[(String, bool)],
    split: &str,
    warnings: &mut Vec<String>,
) -> Result<Vec<Lesson>, TrainError> {
    let made: Vec<_> =
        functions.par_iter().map(|(code, label)| student.lesson(code, *label)).collect();
    let (mut lessons, mut causes, mut vulnerable) = (Vec::new(), BTreeMap::<_, usize>::new(), 0);
    for (made, (_, label)) in made.into_iter().zip(functions) {
        match made {
            Ok(lesson) => lessons.push(lesson),
            Err(cause) => {
                *causes.entry(cause.to_string()).or_default() += 1;
                vulnerable += usize::from(*label);
            }
        }
    }
    let causes = Vec::from_iter(causes.iter().map(|(cause, count)| format!("{cause} ({count})")));
    let (causes, all) = (causes.join("; "), functions.len());
    match all - lessons.len() {
        0 => {}
        failed if failed == all => {
            return Err(TrainError::Usage(format!("none of the {split} functions has a graph: {causes}")));
        }
        failed => warnings.push(format!(
            "{failed} of {all} {split} functions have no graph and are left out, {vulnerable} of them vulnerable: {causes}."
        )),
    }
    Ok(lessons)
}

impl GraphPupil {
    fn answers(&self, checked: Vec<[f64; 2]>) -> Answers {
        let mut answers = Answers::default();
        for (lesson, [loss, chance]) in self.validation.iter().zip(checked) {
            answers.add(targets(lesson), loss, vec![vec![1.0 - chance, chance]]);
        }
        answers
    }
}

impl Pupil for GraphPupil {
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
        let lessons = Vec::from_iter(batches.iter().flatten().map(|&at| &self.training[at]));
        let pace = Pace { number, rate, class_weights: &self.class_weights };
        Ok(self.learner.step(&lessons, &pace, cancel)?)
    }

    fn check(&self, session: &Session<'_>) -> Result<Answers, TrainError> {
        Ok(self.answers(self.learner.check(&self.validation, session.cancel)?))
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

    fn second_stage(&self, session: &Session<'_>) -> Result<Option<SecondStage>, TrainError> {
        let lessons = [&self.training[..], &self.validation];
        let Some(mut stage) = self.learner.second_stage(session.out, lessons, session.cancel)?
        else {
            return Ok(None);
        };
        let (mut epochs, mut best) = (Vec::<Epoch>::new(), 0);
        while epochs.len() < SECOND_EPOCHS.min(best + SECOND_PATIENCE) {
            let training_loss = stage.epoch(session.cancel)?;
            epochs.push(self.answers(stage.check()?).epoch(
                Task::Detect,
                stage.steps(),
                training_loss,
            ));
            if best_epoch(&epochs) == Some(epochs.len()) {
                best = epochs.len();
                stage.export(session.out)?;
            }
        }
        let (all, auc) = (epochs.len(), epochs[best - 1].validation_score);
        (session.say)(&format!("second stage: epoch {best} of {all} is kept, auc {auc:.3}"));
        Ok(Some(SecondStage { epochs, best_epoch: best }))
    }

    fn usage(&self, record: &Record) -> Usage {
        let builder = record.graph_builder.clone().unwrap_or_else(flawlab_gnn::builder);
        Usage {
            library: "flawlab",
            text: format!("It reads the graphs of {builder}, and also answers `--task locate`."),
            unit: self.unit,
        }
    }
}
