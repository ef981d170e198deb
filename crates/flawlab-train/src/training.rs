//! The training loop.

use std::collections::BTreeMap;
use std::time::Instant;

use flawlab_core::Sample;
use flawlab_nn::FineTuningSetup;
use flawlab_optim::StepSettings;
use flawlab_run::trained::{FORMAT, TrainSettings, TrainingRecord};

use crate::error::TrainError;
use crate::folder::{OutputFolder, StepLog, TrainingState};
use crate::schedule::Schedule;
use crate::trainable::{TrainableModel, TrainingSession, TrainingSet};
use crate::validation::{best_epoch, metric};
use crate::{card, curve, graph_network, language_model};

/// What a run learns from, as the user named it, with hashes of both. A graph network has no base.
#[derive(Default)]
pub struct Provenance {
    pub data: String,
    pub data_hash: String,
    pub base: String,
    pub base_hash: String,
    /// The flags that the data was read with.
    pub flags: Vec<String>,
    /// The data sets whose relatives were removed from the data.
    pub excluded: Vec<String>,
}

/// How a run ended, if it did not fail.
pub enum TrainingOutcome {
    Finished(Box<TrainingRecord>),
    /// It was cancelled, and has saved this many steps to resume from.
    Stopped {
        steps: usize,
    },
}

/// A run whose settings and data have been checked. No weights are loaded yet.
pub struct Training {
    training_set: TrainingSet,
    record: TrainingRecord,
}

/// A run that is under way.
struct TrainingLoop<'a> {
    model: Box<dyn TrainableModel>,
    schedule: Schedule<'a>,
    class_weights: Vec<f32>,
    session: &'a TrainingSession<'a>,
    folder: OutputFolder,
    record: TrainingRecord,
    progress: TrainingState,
    saved: Instant,
}

impl Training {
    /// Prepares the fine-tuning of a language model.
    pub fn plan(
        setup: FineTuningSetup,
        samples: &[Sample],
        provenance: Provenance,
    ) -> Result<Self, TrainError> {
        let (settings, engine) = (setup.settings().clone(), setup.engine());
        let mut training =
            Self::new(language_model::training_set(setup, samples)?, settings, provenance);
        training.record.engine = engine;
        Ok(training)
    }

    /// Prepares the training of a graph network.
    pub fn plan_graphs(
        settings: TrainSettings,
        samples: &[Sample],
        provenance: Provenance,
    ) -> Result<Self, TrainError> {
        Ok(Self::new(graph_network::training_set(&settings, samples)?, settings, provenance))
    }

    fn new(training_set: TrainingSet, settings: TrainSettings, provenance: Provenance) -> Self {
        let Provenance { data, data_hash, base, base_hash, flags, excluded } = provenance;
        let record = TrainingRecord {
            format: FORMAT,
            flawlab: env!("CARGO_PKG_VERSION").to_owned(),
            data,
            base,
            source_flags: flags,
            data_hash,
            base_hash,
            excluded,
            training_samples: training_set.training.len(),
            validation_samples: training_set.validation_count,
            warnings: training_set.warnings.clone(),
            metric: metric(settings.task).to_owned(),
            epochs: Vec::new(),
            best_epoch: None,
            finished: false,
            graph_builder: settings.method.reads_graphs().then(flawlab_gnn::builder),
            second_stage: None,
            engine: BTreeMap::new(),
            settings,
        };
        Self { training_set, record }
    }

    /// Trains, or resumes the same run if `session.out` holds it.
    pub fn run(self, session: &TrainingSession<'_>) -> Result<TrainingOutcome, TrainError> {
        let Self { training_set, record } = self;
        let (folder, stored) = OutputFolder::open(session.out, &record)?;
        if let Some(finished) = stored.filter(|stored| stored.finished) {
            (session.log)(&format!("{} is trained already", session.out.display()));
            folder.remove_state()?;
            return Ok(TrainingOutcome::Finished(Box::new(finished)));
        }
        for warning in &training_set.warnings {
            (session.log)(&format!("warning: {warning}"));
        }
        let mut model = match (training_set.load_model)(session) {
            Err(TrainError::Model(_)) if session.cancel.is_cancelled() => {
                return stopped(&folder);
            }
            begun => begun?,
        };
        folder.begin(&record, &training_set.links)?;
        let progress = folder.restore(&mut *model)?;

        let settings = record.settings.clone();
        let schedule = Schedule::new(&settings, training_set.training);
        (session.log)(&format!(
            "training {} weights on {} samples, in at most {} steps; {} samples validate",
            model.trainable_parameters(),
            record.training_samples,
            schedule.steps(),
            record.validation_samples,
        ));
        let class_weights = training_set.class_weights;
        TrainingLoop {
            model,
            schedule,
            class_weights,
            session,
            folder,
            record,
            progress,
            saved: Instant::now(),
        }
        .run()
    }
}

fn stopped(folder: &OutputFolder) -> Result<TrainingOutcome, TrainError> {
    Ok(TrainingOutcome::Stopped { steps: folder.progress()?.map_or(0, |saved| saved.steps.len()) })
}

impl TrainingLoop<'_> {
    fn run(mut self) -> Result<TrainingOutcome, TrainError> {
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
        Ok(TrainingOutcome::Finished(Box::new(self.record)))
    }

    /// Whether the last epoch has ended, or early stopping ends the run.
    fn is_over(&self) -> bool {
        let settings = &self.record.settings;
        let epochs = &self.progress.epochs;
        let since_best = epochs.len() - best_epoch(epochs).unwrap_or(0);
        epochs.len() >= settings.epochs as usize
            || (settings.patience > 0 && since_best >= settings.patience as usize)
    }

    /// Takes the steps that are left of the current epoch, and then validates.
    fn epoch(&mut self) -> Result<(), TrainError> {
        let (session, index) = (self.session, self.progress.epochs.len());
        let first = index * self.schedule.steps_in_epoch;
        let batches = self.schedule.batches(index);
        let done = self.progress.steps.len().saturating_sub(first);
        let name = format!("steps of epoch {} of {}", index + 1, self.record.settings.epochs);
        session.progress.begin(&name, done, self.schedule.steps_in_epoch.saturating_sub(done));
        for batches in batches.chunks(self.record.settings.accumulate as usize).skip(done) {
            let number = self.progress.steps.len() + 1;
            let learning_rate = self.schedule.learning_rate(number);
            let step_settings =
                StepSettings { number, learning_rate, class_weights: &self.class_weights };
            let step = self.model.step(batches, &step_settings, session.cancel)?;
            if !step.is_finite() {
                return Err(self.diverged(number));
            }
            self.progress.steps.push(StepLog {
                loss: step.loss,
                learning_rate,
                gradient_norm: step.gradient_norm,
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
        let results = self.model.validate(self.session)?;
        let steps = &self.progress.steps;
        if !results.loss().is_finite() {
            return Err(self.diverged(steps.len()));
        }
        let training_loss = steps.iter().skip(first).map(|step| step.loss).sum::<f64>()
            / self.schedule.steps_in_epoch as f64;
        let epoch = results.epoch(self.record.settings.task, steps.len(), training_loss);
        self.progress.epochs.push(epoch);
        (self.session.log)(&format!(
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
        self.record = TrainingRecord {
            epochs: epochs.clone(),
            best_epoch: best_epoch(epochs),
            finished: self.is_over(),
            ..self.record.clone()
        };
        if self.record.best_epoch == Some(epochs.len()) {
            self.model.export(&self.folder.path)?;
        }
        if self.record.finished {
            self.record.second_stage = self.model.second_stage(self.session)?;
        }
        self.folder
            .write("README.md", &card::write(&self.record, &self.model.usage(&self.record)))?;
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
        self.folder.save(&*self.model, &self.progress)?;
        self.saved = Instant::now();
        self.write_curve()
    }

    fn diverged(&self, step: usize) -> TrainError {
        if let Err(cause) = self.write_curve() {
            return cause;
        }
        let kept_epoch = best_epoch(&self.progress.epochs);
        TrainError::Diverged { step, folder: self.folder.path.clone(), kept_epoch }
    }
}
