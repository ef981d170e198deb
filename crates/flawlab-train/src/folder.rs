//! The output folder. It holds the best model so far, and until the run ends also `state/`, from
//! which the same command goes on.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use flawlab_core::trained::{Epoch, FORMAT, GROUPS, RECORD, Record};
use flawlab_store::{
    Durability, Lock, StoreError, read_manifest, write_atomically, write_manifest,
};
use serde::{Deserialize, Serialize};

use crate::TrainError;
use crate::pupil::Pupil;

const STATE: &str = "state";
const PROGRESS: &str = "progress.json";
/// The lock's name starts with this, and so do drafts of atomic writes.
const OWN_PREFIX: &str = ".flawlab";

pub(crate) struct Folder {
    pub path: PathBuf,
    _lock: Lock,
}

/// How far a run is. The weights after its last step are in a file that is named by that step.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    format: u32,
    pub steps: Vec<Logged>,
    pub epochs: Vec<Epoch>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Logged {
    pub loss: f64,
    pub learning_rate: f64,
    pub gradient_norm: f64,
}

fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    found.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

/// What the run in a folder has that `wanted` has not.
fn differences(stored: &Record, wanted: &Record) -> Vec<String> {
    let [old, new] = [stored, wanted].map(|record| serde_json::json!(record.settings));
    let changed = old.as_object().into_iter().flatten().filter(|(key, value)| new[key] != **value);
    let mut found: Vec<_> =
        changed.map(|(key, value)| format!("--{} {value}", key.replace('_', "-"))).collect();
    found.extend((stored.data_hash != wanted.data_hash).then(|| "other data".to_owned()));
    found.extend((stored.base_hash != wanted.base_hash).then(|| "another base".to_owned()));
    let builder =
        stored.graph_builder.as_ref().filter(|_| stored.graph_builder != wanted.graph_builder);
    found.extend(builder.map(ToString::to_string));
    found
}

impl Folder {
    /// Also returns the record of the same run, if one was begun here. Waits for one that is under way.
    pub(crate) fn open(path: &Path, wanted: &Record) -> Result<(Self, Option<Record>), TrainError> {
        let refuse = |cause: String| {
            Err(TrainError::Usage(format!("{} {cause}; choose another --out", path.display())))
        };
        if !path.join(RECORD).exists()
            && entries(path).any(|(name, _)| !name.starts_with(OWN_PREFIX))
        {
            return refuse("holds files that `flawlab train` did not write".into());
        }
        fs::create_dir_all(path).map_err(StoreError::writing(path))?;
        let _lock = Lock::acquire(&path.join(format!("{OWN_PREFIX}.lock")))?;
        let stored: Option<Record> = read_manifest(&path.join(RECORD), FORMAT)?;
        let differences: Vec<_> =
            stored.iter().flat_map(|stored| differences(stored, wanted)).collect();
        if !differences.is_empty() {
            return refuse(format!("holds a run with {}", differences.join(", ")));
        }
        // A kill leaves a draft, which can be as large as the model.
        for (_, draft) in
            entries(path).filter(|(name, _)| name.starts_with(&format!("{OWN_PREFIX}-")))
        {
            fs::remove_file(&draft).map_err(StoreError::writing(&draft))?;
        }
        Ok((Self { path: path.to_owned(), _lock }, stored))
    }

    /// The record comes first: it is what makes the folder this run's.
    pub(crate) fn begin(&self, record: &Record, links: &BTreeSet<u64>) -> Result<(), StoreError> {
        if !self.path.join(RECORD).exists() {
            self.write_record(record)?;
        }
        self.write(GROUPS, &links.iter().map(|link| format!("{link:016x}\n")).collect::<String>())
    }

    pub(crate) fn write_record(&self, record: &Record) -> Result<(), StoreError> {
        write_manifest(&self.path.join(RECORD), record)
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> Result<(), StoreError> {
        write_atomically(&self.path.join(name), Durability::Synced, |out| {
            out.write_all(text.as_bytes())
        })
    }

    fn weights_of(&self, progress: &Progress) -> PathBuf {
        self.path.join(STATE).join(format!("step-{}.safetensors", progress.steps.len()))
    }

    /// The older state goes only once the newer is whole.
    pub(crate) fn save(&self, pupil: &dyn Pupil, progress: &Progress) -> Result<(), TrainError> {
        let (state, weights) = (self.path.join(STATE), self.weights_of(progress));
        pupil.save_state(&weights)?;
        let Progress { steps, epochs, .. } = progress;
        write_manifest(
            &state.join(PROGRESS),
            &Progress { format: FORMAT, steps: steps.clone(), epochs: epochs.clone() },
        )?;
        for (_, old) in entries(&state).filter(|(name, path)| name != PROGRESS && *path != weights)
        {
            fs::remove_file(&old).map_err(StoreError::writing(&old))?;
        }
        Ok(())
    }

    pub(crate) fn progress(&self) -> Result<Option<Progress>, StoreError> {
        read_manifest(&self.path.join(STATE).join(PROGRESS), FORMAT)
    }

    pub(crate) fn restore(&self, pupil: &mut dyn Pupil) -> Result<Progress, TrainError> {
        let Some(progress) = self.progress()? else {
            return Ok(Progress::default());
        };
        pupil.restore_state(&self.weights_of(&progress))?;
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
