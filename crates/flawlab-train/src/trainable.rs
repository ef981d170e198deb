//! What the training loop needs of a model, whichever engine runs it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use flawlab_core::Cancel;
use flawlab_nn::MemoryOptions;
use flawlab_optim::{StepResult, StepSettings};
use flawlab_run::trained::{SecondStage, TrainingRecord};

use crate::card::CardUsage;
use crate::error::TrainError;
use crate::validation::ValidationResults;

/// Where a run writes, and how this process does the work. None of it changes the trained model.
pub struct TrainingSession<'a> {
    /// The output folder.
    pub out: &'a Path,
    /// The ways to save memory that are used even where it would suffice.
    pub memory: MemoryOptions,
    /// How often the state is saved within an epoch.
    pub save_every: Duration,
    pub cancel: &'a Cancel,
    pub progress: &'a dyn flawlab_core::Progress,
    /// Takes each line that the user is told.
    pub log: &'a dyn Fn(&str),
}

/// The examples of a run, which are made and checked before any weights are loaded.
pub(crate) struct TrainingSet {
    pub training: Vec<ExampleSummary>,
    pub validation_count: usize,
    /// The weight of each class in the loss. It is empty where all classes count alike.
    pub class_weights: Vec<f32>,
    /// The hashes that join any sample to the groups that this run learns from.
    pub links: BTreeSet<u64>,
    pub warnings: Vec<String>,
    pub load_model: LoadModel,
}

/// What the schedule needs to know of a training example.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ExampleSummary {
    /// Its tokens or its nodes.
    pub length: usize,
    /// Its first target, which is its class where the task has one for each function.
    pub class: u32,
}

/// Loads or initialises the weights, which is put off until the output folder has been checked.
pub(crate) type LoadModel =
    Box<dyn FnOnce(&TrainingSession<'_>) -> Result<Box<dyn TrainableModel>, TrainError>>;

/// A model with its weights, its optimizer and its examples.
pub(crate) trait TrainableModel {
    /// The number of weights that training changes.
    fn trainable_parameters(&self) -> usize;

    /// Takes one optimizer step on `batches`, which hold indices of training examples. Unless it
    /// succeeds, the weights stay as they were.
    fn step(
        &mut self,
        batches: &[Vec<usize>],
        step_settings: &StepSettings<'_>,
        cancel: &Cancel,
    ) -> Result<StepResult, TrainError>;

    /// Runs the model on the validation examples.
    fn validate(&self, session: &TrainingSession<'_>) -> Result<ValidationResults, TrainError>;

    /// Writes all that further steps depend on, apart from their number.
    fn save_state(&self, path: &Path) -> Result<(), TrainError>;

    fn restore_state(&mut self, path: &Path) -> Result<(), TrainError>;

    /// Writes the model as it is now.
    fn export(&self, folder: &Path) -> Result<(), TrainError>;

    /// After the last epoch, improves the model that was exported to `session.out`.
    fn second_stage(
        &self,
        _session: &TrainingSession<'_>,
    ) -> Result<Option<SecondStage>, TrainError> {
        Ok(None)
    }

    /// What the model card says about using the model.
    fn usage(&self, record: &TrainingRecord) -> CardUsage;
}
