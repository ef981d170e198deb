//! The loop.

use std::time::Instant;

use flawlab_core::Sample;
use flawlab_core::trained::{FORMAT, Record, Settings};
use flawlab_nn::Student;

use crate::folder::{Folder, Logged, Progress};
use crate::pupil::{Course, Pupil, Session};
use crate::schedule::Schedule;
use crate::validation::{best_epoch, metric};
use crate::{TrainError, card, curve, graphs, texts};

/// What a run learns from, as the user named it, with hashes of both. A graph network has no base.
#[derive(Default)]
pub struct Sources {
    pub data: String,
    pub data_hash: String,
    pub base: String,
    pub base_hash: String,
    /// The flags that the data was read with.
    pub flags: Vec<String>,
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
    course: Course,
    record: Record,
}

struct Loop<'a> {
    pupil: Box<dyn Pupil>,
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
        let settings = student.settings().clone();
        Ok(Self::new(texts::course(student, samples)?, settings, sources))
    }

    pub fn plan_graphs(
        settings: Settings,
        samples: &[Sample],
        sources: Sources,
    ) -> Result<Self, TrainError> {
        Ok(Self::new(graphs::course(&settings, samples)?, settings, sources))
    }

    fn new(course: Course, settings: Settings, sources: Sources) -> Self {
        let Sources { data, data_hash, base, base_hash, flags } = sources;
        let record = Record {
            format: FORMAT,
            flawlab: env!("CARGO_PKG_VERSION").to_owned(),
            data,
            base,
            source_flags: flags,
            data_hash,
            base_hash,
            training_samples: course.training.len(),
            validation_samples: course.validation,
            warnings: course.warnings.clone(),
            metric: metric(settings.task).to_owned(),
            epochs: Vec::new(),
            best_epoch: None,
            finished: false,
            graph_builder: settings.method.reads_graphs().then(flawlab_gnn::builder),
            second_stage: None,
            settings,
        };
        Self { course, record }
    }

    pub fn run(self, session: &Session<'_>) -> Result<Outcome, TrainError> {
        let Self { course, record } = self;
        let (folder, stored) = Folder::open(session.out, &record)?;
        if let Some(finished) = stored.filter(|stored| stored.finished) {
            (session.say)(&format!("{} is trained already", session.out.display()));
            folder.remove_state()?;
            return Ok(Outcome::Finished(Box::new(finished)));
        }
        course.warnings.iter().for_each(|warning| (session.say)(&format!("warning: {warning}")));
        let mut pupil = match (course.begin)(session) {
            Err(TrainError::Model(_)) if session.cancel.is_cancelled() => {
                return stopped(&folder);
            }
            begun => begun?,
        };
        folder.begin(&record, &course.links)?;
        let progress = folder.restore(&mut *pupil)?;

        let settings = record.settings.clone();
        let schedule = Schedule::new(&settings, course.training);
        (session.say)(&format!(
            "training {} weights on {} samples, in at most {} steps; {} samples validate",
            pupil.trained_numbers(),
            record.training_samples,
            schedule.steps(),
            record.validation_samples,
        ));
        Loop { pupil, schedule, session, folder, record, progress, saved: Instant::now() }.run()
    }
}

fn stopped(folder: &Folder) -> Result<Outcome, TrainError> {
    Ok(Outcome::Stopped { steps: folder.progress()?.map_or(0, |saved| saved.steps.len()) })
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
                    return stopped(&self.folder);
                }
                done => done?,
            }
            match self.publish() {
                // The state on disk is that of an earlier step, so this epoch will end once more.
                Err(TrainError::Model(_)) if self.session.cancel.is_cancelled() => {
                    return stopped(&self.folder);
                }
                published => published?,
            }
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
        let (session, index) = (self.session, self.progress.epochs.len());
        let (first, batches) = (index * self.schedule.steps_in_epoch, self.schedule.batches(index));
        let done = self.progress.steps.len().saturating_sub(first);
        let name = format!("steps of epoch {} of {}", index + 1, self.record.settings.epochs);
        session.progress.begin(&name, done, self.schedule.steps_in_epoch.saturating_sub(done));
        for batches in batches.chunks(self.record.settings.accumulate as usize).skip(done) {
            let number = self.progress.steps.len() + 1;
            let rate = self.schedule.rate(number);
            let step = self.pupil.step(batches, number, rate, session.cancel)?;
            if !step.is_finite() {
                return Err(self.diverged(number));
            }
            self.progress.steps.push(Logged {
                loss: step.loss,
                learning_rate: rate,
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
        let (answers, steps) = (self.pupil.check(self.session)?, &self.progress.steps);
        if !answers.loss().is_finite() {
            return Err(self.diverged(steps.len()));
        }
        let training_loss = steps.iter().skip(first).map(|step| step.loss).sum::<f64>()
            / self.schedule.steps_in_epoch as f64;
        let epoch = answers.epoch(self.record.settings.task, steps.len(), training_loss);
        self.progress.epochs.push(epoch);
        (self.session.say)(&format!(
            "epoch {}: training loss {training_loss:.4}, validation loss {:.4}, {} {:.3}",
            self.progress.epochs.len(),
            epoch.validation_loss,
            self.record.metric,
            epoch.validation_score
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
            self.pupil.export(&self.folder.path)?;
        }
        if self.record.finished {
            self.record.second_stage = self.pupil.second_stage(self.session)?;
        }
        self.folder
            .write("README.md", &card::write(&self.record, &self.pupil.usage(&self.record)))?;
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
        self.folder.save(&*self.pupil, &self.progress)?;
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
