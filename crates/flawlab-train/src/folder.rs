//! The output folder. It holds the best model so far, and until the run ends also `state/`, from
//! which the same command goes on.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use flawlab_run::trained::{Epoch, FORMAT, GROUPS, RECORD, TrainingRecord};
use flawlab_store::{
    Durability, Lock, StoreError, read_manifest, write_atomically, write_manifest,
};
use serde::{Deserialize, Serialize};

use crate::error::TrainError;
use crate::trainable::TrainableModel;

const STATE: &str = "state";
const PROGRESS: &str = "progress.json";
/// The lock's name starts with this, and so do drafts of atomic writes.
const PRIVATE_PREFIX: &str = ".flawlab";

/// The output folder of a run, locked for as long as this value lives.
pub(crate) struct OutputFolder {
    pub path: PathBuf,
    _lock: Lock,
}

/// How far a run is. The weights after its last step are in a file that is named by that step.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct TrainingState {
    format: u32,
    pub steps: Vec<StepLog>,
    pub epochs: Vec<Epoch>,
}

/// What one step measured, and the learning rate that it had.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StepLog {
    pub loss: f64,
    pub learning_rate: f64,
    pub gradient_norm: f64,
}

fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    found.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

/// Removes a file, or a folder in which PyTorch was writing.
fn remove(path: &Path) -> Result<(), StoreError> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.map_err(StoreError::writing(path))
}

/// Describes each way in which the `stored` run differs from the `wanted` one.
fn differences(stored: &TrainingRecord, wanted: &TrainingRecord) -> Vec<String> {
    let old = serde_json::json!(stored.settings);
    let new = serde_json::json!(wanted.settings);
    let mut found = Vec::new();
    for (key, value) in old.as_object().into_iter().flatten() {
        if new[key] != *value {
            found.push(format!("--{} {value}", key.replace('_', "-")));
        }
    }
    if stored.settings.processes.is_none() && wanted.settings.processes.is_some() {
        found.push("--processes 1".to_owned());
    }
    // Each engine has a state file of its own kind.
    if stored.engine_name() != wanted.engine_name() {
        found.push(format!("--engine {}", stored.engine_name()));
    }
    if stored.data_hash != wanted.data_hash {
        found.push("other data".to_owned());
    }
    if stored.base_hash != wanted.base_hash {
        found.push("another base".to_owned());
    }
    if let Some(builder) = &stored.graph_builder
        && stored.graph_builder != wanted.graph_builder
    {
        found.push(builder.to_string());
    }
    found
}

impl OutputFolder {
    /// Locks the folder, and waits if another run has it. Also returns the record of the same run,
    /// if that was begun here.
    pub(crate) fn open(
        path: &Path,
        wanted: &TrainingRecord,
    ) -> Result<(Self, Option<TrainingRecord>), TrainError> {
        if !path.join(RECORD).exists()
            && entries(path).any(|(name, _)| !name.starts_with(PRIVATE_PREFIX))
        {
            return Err(TrainError::ForeignFolder { folder: path.to_owned() });
        }
        fs::create_dir_all(path).map_err(StoreError::writing(path))?;
        let _lock = Lock::acquire(&path.join(format!("{PRIVATE_PREFIX}.lock")))?;
        let stored: Option<TrainingRecord> = read_manifest(&path.join(RECORD), FORMAT)?;
        let differences: Vec<_> =
            stored.iter().flat_map(|stored| differences(stored, wanted)).collect();
        if !differences.is_empty() {
            return Err(TrainError::OtherRun { folder: path.to_owned(), differences });
        }
        // A kill leaves a draft, which can be as large as the model.
        for (_, draft) in
            entries(path).filter(|(name, _)| name.starts_with(&format!("{PRIVATE_PREFIX}-")))
        {
            remove(&draft)?;
        }
        Ok((Self { path: path.to_owned(), _lock }, stored))
    }

    /// Writes the files that every run has. The record comes first, since it marks the folder as
    /// this run's.
    pub(crate) fn begin(
        &self,
        record: &TrainingRecord,
        links: &BTreeSet<u64>,
    ) -> Result<(), StoreError> {
        if !self.path.join(RECORD).exists() {
            self.write_record(record)?;
        }
        self.write(GROUPS, &links.iter().map(|link| format!("{link:016x}\n")).collect::<String>())
    }

    pub(crate) fn write_record(&self, record: &TrainingRecord) -> Result<(), StoreError> {
        write_manifest(&self.path.join(RECORD), record)
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> Result<(), StoreError> {
        write_atomically(&self.path.join(name), Durability::Synced, |out| {
            out.write_all(text.as_bytes())
        })
    }

    fn weights_of(&self, progress: &TrainingState) -> PathBuf {
        self.path.join(STATE).join(format!("step-{}.safetensors", progress.steps.len()))
    }

    /// Saves the state to resume from. The older state is removed only once the newer is whole.
    pub(crate) fn save(
        &self,
        model: &dyn TrainableModel,
        progress: &TrainingState,
    ) -> Result<(), TrainError> {
        let state = self.path.join(STATE);
        let weights = self.weights_of(progress);
        tracing::info!(steps = progress.steps.len(), "saving the training state");
        model.save_state(&weights)?;
        let TrainingState { steps, epochs, .. } = progress;
        write_manifest(
            &state.join(PROGRESS),
            &TrainingState { format: FORMAT, steps: steps.clone(), epochs: epochs.clone() },
        )?;
        for (_, old) in entries(&state).filter(|(name, path)| name != PROGRESS && *path != weights)
        {
            remove(&old)?;
        }
        Ok(())
    }

    pub(crate) fn progress(&self) -> Result<Option<TrainingState>, StoreError> {
        read_manifest(&self.path.join(STATE).join(PROGRESS), FORMAT)
    }

    /// Loads the saved state into `model`, if there is one.
    pub(crate) fn restore(
        &self,
        model: &mut dyn TrainableModel,
    ) -> Result<TrainingState, TrainError> {
        let Some(progress) = self.progress()? else {
            return Ok(TrainingState::default());
        };
        tracing::info!(steps = progress.steps.len(), "resuming from the saved training state");
        model.restore_state(&self.weights_of(&progress))?;
        Ok(progress)
    }

    pub(crate) fn remove_state(&self) -> Result<(), StoreError> {
        let state = self.path.join(STATE);
        if state.exists() {
            fs::remove_dir_all(&state).map_err(StoreError::writing(&state))
        } else {
            Ok(())
        }
    }
}
