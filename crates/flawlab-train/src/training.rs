//! The loop.

use std::path::Path;
use std::time::{Duration, Instant};

use flawlab_core::trained::{Epoch, FORMAT, Record};
use flawlab_core::{Cancel, Sample};
use flawlab_nn::{Learner, Pace, Student};

use crate::course::Course;
use crate::folder::{Folder, Logged, Progress};
use crate::schedule::Schedule;
use crate::validation::{Answers, metric};
use crate::{TrainError, card, curve};

/// What a run learns from, as the user named it, with hashes of both.
pub struct Sources {
    pub data: String,
    pub data_hash: String,
    pub base: String,
    pub base_hash: String,
    /// The flags that the data was read with.
    pub flags: Vec<String>,
}

/// How this process does the work. None of it changes the result.
pub struct Session<'a> {
    pub out: &'a Path,
    /// Saves memory, even where there is enough.
    pub recompute: bool,
    pub save_every: Duration,
    pub cancel: &'a Cancel,
    pub progress: &'a dyn flawlab_core::Progress,
    pub say: &'a dyn Fn(&str),
}

pub enum Outcome {
    Finished(Box<Record>),
    /// It was cancelled, and has saved this many steps.
    Stopped {
        steps: usize,
    },
}

/// A run whose settings and data were found fit.
pub struct Training {
    student: Student,
    course: Course,
    record: Record,
}

struct Loop<'a> {
    learner: Learner,
    course: &'a Course,
    schedule: Schedule<'a>,
    session: &'a Session<'a>,
    folder: Folder,
    record: Record,
    progress: Progress,
    saved: Instant,
}

impl Training {
    pub fn plan(
        student: Student,
        samples: &[Sample],
        sources: Sources,
    ) -> Result<Self, TrainError> {
        let course = Course::new(&student, samples)?;
        let Sources { data, data_hash, base, base_hash, flags } = sources;
        let record = Record {
            format: FORMAT,
            flawlab: env!("CARGO_PKG_VERSION").to_owned(),
            data,
            base,
            source_flags: flags,
            data_hash,
            base_hash,
            settings: student.settings().clone(),
            training_samples: course.training.len(),
            validation_samples: course.validation.len(),
            warnings: course.warnings.clone(),
            metric: metric(student.settings().task).to_owned(),
            epochs: Vec::new(),
            best_epoch: None,
            finished: false,
        };
        Ok(Self { student, course, record })
    }

    pub fn run(self, session: &Session<'_>) -> Result<Outcome, TrainError> {
        let Self { student, course, record } = self;
        let (folder, stored) = Folder::open(session.out, &record)?;
        if let Some(finished) = stored.filter(|stored| stored.finished) {
            (session.say)(&format!("{} is trained already", session.out.display()));
            folder.remove_state()?;
            return Ok(Outcome::Finished(Box::new(finished)));
        }
        course.warnings.iter().for_each(|warning| (session.say)(&format!("warning: {warning}")));
        let mut learner =
            student.load(course.training.iter().chain(&course.validation), session.recompute)?;
        folder.begin(&record, &course.links)?;
        let progress = folder.restore(&mut learner)?;

        let settings = record.settings.clone();
        let lessons = course.training.iter().map(|lesson| (lesson.tokens(), lesson.targets()[0]));
        let schedule = Schedule::new(&settings, lessons.collect());
        (session.say)(&format!(
            "training {} weights on {} samples, in at most {} steps; {} samples validate{}",
            learner.trained_numbers(),
            course.training.len(),
            schedule.steps(),
            course.validation.len(),
            if learner.recomputes() {
                "; activations are computed twice to save memory"
            } else {
                ""
            },
        ));
        Loop {
            learner,
            course: &course,
            schedule,
            session,
            folder,
            record,
            progress,
            saved: Instant::now(),
        }
        .run()
    }
}

/// Counted from 1. Between equal scores the lower loss decides, and then the earlier epoch.
fn best_epoch(epochs: &[Epoch]) -> Option<usize> {
    let worse = |a: &Epoch, b: &Epoch| {
        b.validation_score
            .total_cmp(&a.validation_score)
            .then(a.validation_loss.total_cmp(&b.validation_loss))
    };
    (1..).zip(epochs).min_by(|a, b| worse(a.1, b.1)).map(|(number, _)| number)
}

impl Loop<'_> {
    fn run(mut self) -> Result<Outcome, TrainError> {
        while !self.is_over() {
            let done = self.epoch();
            self.session.progress.end();
            match done {
                // The weights are still those of the last whole step.
                Err(TrainError::Model(_)) if self.session.cancel.is_cancelled() => {
                    self.save()?;
                    return Ok(Outcome::Stopped { steps: self.progress.steps.len() });
                }
                done => done?,
            }
            self.publish()?;
            if !self.record.finished {
                self.save()?;
            }
        }
        self.folder.remove_state()?;
        Ok(Outcome::Finished(Box::new(self.record)))
    }

    fn is_over(&self) -> bool {
        let (settings, epochs) = (&self.record.settings, &self.progress.epochs);
        let since_best = epochs.len() - best_epoch(epochs).unwrap_or(0);
        epochs.len() >= settings.epochs as usize
            || (settings.patience > 0 && since_best >= settings.patience as usize)
    }

    fn epoch(&mut self) -> Result<(), TrainError> {
        let (course, session, index) = (self.course, self.session, self.progress.epochs.len());
        let (first, batches) = (index * self.schedule.steps_in_epoch, self.schedule.batches(index));
        let done = self.progress.steps.len().saturating_sub(first);
        let name = format!("steps of epoch {} of {}", index + 1, self.record.settings.epochs);
        session.progress.begin(&name, done, self.schedule.steps_in_epoch.saturating_sub(done));
        for batches in batches.chunks(self.record.settings.accumulate as usize).skip(done) {
            let lessons =
                |batch: &Vec<usize>| batch.iter().map(|&at| &course.training[at]).collect();
            let number = self.progress.steps.len() + 1;
            let pace = Pace {
                number,
                rate: self.schedule.rate(number),
                class_weights: &course.class_weights,
            };
            let step = self.learner.step(
                &Vec::from_iter(batches.iter().map(lessons)),
                &pace,
                session.cancel,
            )?;
            if !step.is_finite() {
                return Err(self.diverged(number));
            }
            self.progress.steps.push(Logged {
                loss: step.loss,
                learning_rate: pace.rate,
                gradient_norm: step.gradient_length,
            });
            session.progress.advance(false);
            if self.saved.elapsed() >= session.save_every {
                self.save()?;
            }
        }
        session.progress.end();
        self.validate(first)
    }

    /// Ends the epoch that began after `first` steps.
    fn validate(&mut self, first: usize) -> Result<(), TrainError> {
        let (lessons, session) = (Vec::from_iter(&self.course.validation), self.session);
        let (mut answers, mut asked) = (Answers::default(), lessons.iter());
        session.progress.begin("validation", 0, lessons.len());
        self.learner.check(&lessons, session.cancel, |loss, chances| {
            answers.add(asked.next().map_or(&[], |lesson| lesson.targets()), loss, chances);
            session.progress.advance(false);
        })?;
        let steps = &self.progress.steps;
        if !answers.loss().is_finite() {
            return Err(self.diverged(steps.len()));
        }
        let (validation_score, threshold) = answers.score(self.record.settings.task);
        let training_loss = steps.iter().skip(first).map(|step| step.loss).sum::<f64>()
            / self.schedule.steps_in_epoch as f64;
        let epoch = Epoch {
            steps: steps.len(),
            training_loss,
            validation_loss: answers.loss(),
            validation_score,
            threshold,
        };
        self.progress.epochs.push(epoch);
        (session.say)(&format!(
            "epoch {}: training loss {training_loss:.4}, validation loss {:.4}, {} {validation_score:.3}",
            self.progress.epochs.len(),
            epoch.validation_loss,
            self.record.metric
        ));
        Ok(())
    }

    /// Brings the folder up to the epoch that has just ended. After a kill in here, that epoch
    /// ends once more, and writes the same files.
    fn publish(&mut self) -> Result<(), TrainError> {
        let epochs = &self.progress.epochs;
        self.record = Record {
            epochs: epochs.clone(),
            best_epoch: best_epoch(epochs),
            finished: self.is_over(),
            ..self.record.clone()
        };
        if self.record.best_epoch == Some(epochs.len()) {
            self.learner.export(&self.folder.path)?;
        }
        self.folder.write("README.md", &card::write(&self.record, self.learner.student()))?;
        self.write_curve()?;
        Ok(self.folder.write_record(&self.record)?)
    }

    fn write_curve(&self) -> Result<(), TrainError> {
        self.folder.write("loss.csv", &curve::table(&self.progress.steps))?;
        Ok(self
            .folder
            .write("loss.svg", &curve::chart(&self.progress.steps, &self.progress.epochs))?)
    }

    fn save(&mut self) -> Result<(), TrainError> {
        self.folder.save(&self.learner, &self.progress)?;
        self.saved = Instant::now();
        self.write_curve()
    }

    fn diverged(&self, step: usize) -> TrainError {
        if let Err(cause) = self.write_curve() {
            return cause;
        }
        let kept = match best_epoch(&self.progress.epochs) {
            Some(epoch) => {
                format!("{} keeps the model of epoch {epoch}", self.folder.path.display())
            }
            None => "No epoch had ended, so there is no model".to_owned(),
        };
        TrainError::Diverged { step, kept }
    }
}
