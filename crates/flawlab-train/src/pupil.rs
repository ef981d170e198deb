//! What the loop needs of a model that learns.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use flawlab_core::Cancel;
use flawlab_core::trained::{Record, SecondStage, Step};

use crate::TrainError;
use crate::card::Usage;
use crate::validation::Answers;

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

/// The lessons of a run, made and checked before any weights are.
pub(crate) struct Course {
    /// The length and the first target of each training lesson.
    pub training: Vec<(usize, u32)>,
    pub validation: usize,
    pub links: BTreeSet<u64>,
    pub warnings: Vec<String>,
    pub begin: Begin,
}

pub(crate) type Begin = Box<dyn FnOnce(&Session<'_>) -> Result<Box<dyn Pupil>, TrainError>>;

/// A model with its weights and its lessons.
pub(crate) trait Pupil {
    fn trained_numbers(&self) -> usize;

    /// Takes the places of training lessons. Unless it succeeds, the weights stay as they were.
    fn step(
        &mut self,
        batches: &[Vec<usize>],
        number: usize,
        rate: f64,
        cancel: &Cancel,
    ) -> Result<Step, TrainError>;

    /// Answers the validation lessons.
    fn check(&self, session: &Session<'_>) -> Result<Answers, TrainError>;

    /// Writes all that further steps depend on, apart from their number.
    fn save_state(&self, path: &Path) -> Result<(), TrainError>;

    fn restore_state(&mut self, path: &Path) -> Result<(), TrainError>;

    /// Writes the model as it is now.
    fn export(&self, folder: &Path) -> Result<(), TrainError>;

    /// After the last epoch, improves the model that was exported to `session.out`.
    fn second_stage(&self, _session: &Session<'_>) -> Result<Option<SecondStage>, TrainError> {
        Ok(None)
    }

    fn usage(&self, record: &Record) -> Usage;
}
